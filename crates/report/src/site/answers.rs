//! Every question, answer and source of a run, in pages, with a ready-made list for each filter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use counterfoil_verify::findings::Fact;
use maud::{Markup, html};

use super::catalog::{Catalog, Listed};
use super::paths::{self, beside};
use super::publication::{Content, File};
use crate::history::RunDetails;
use crate::html::exchange::{self, Detail};
use crate::html::parts::{self, name};
use crate::html::{Frame, Page, page, which};
use crate::story::{Exchange, Outcome, Story};
use crate::table;
use crate::words::story::{language, title};
use crate::words::{capital, suite};

/// How many cards make a page, and how many lines of a filter's list.
const CARDS: usize = 100;
const LINES: usize = 500;
/// The most filters by suite, and by language. Another tool may report hundreds of scores.
const FILTERS: usize = 40;

const SEARCH: &str = include_str!("search.js");

type Test = fn(&Exchange) -> bool;

/// Some items or sources, over one page or more.
struct List {
    /// Its part of a file's name. No text of the evidence goes into one.
    name: String,
    group: &'static str,
    label: String,
    members: Vec<usize>,
    pages: Vec<Range<usize>>,
}

struct Reader<'a> {
    run: Address,
    details: &'a RunDetails,
    frame: Frame,
    /// The first is of every item, and the second of every source.
    lists: Vec<List>,
}

/// Nothing, if no item can be read.
pub fn files(catalog: &Catalog, run: &Listed) -> Result<Vec<File>> {
    let details = &catalog.details(run)?;
    if details.story.items.is_empty() {
        return Ok(Vec::new());
    }
    let mut frame = Frame {
        script: Some(SEARCH),
        stylesheet: Some(paths::STYLE),
        ..catalog.frame_of(run, None)
    };
    frame.links.push(("This audit’s report".into(), beside(run.address(), paths::REPORT)));
    let reader = Reader { run: *run.address(), details, frame, lists: lists(&details.story) };
    let sheet = Content::Spreadsheet(table::answers(details));
    let mut files = vec![(paths::of_run(&reader.run, paths::SPREADSHEET), sheet)];
    for list in &reader.lists {
        for number in 0..list.pages.len() {
            let path = paths::of_run(&reader.run, &paths::list(&list.name, number));
            files.push((path, Content::Text(reader.page(list, number))));
        }
    }
    Ok(files)
}

fn lists(story: &Story) -> Vec<List> {
    let list = |name: &str, group, label: &str, members: Vec<usize>, size: usize| {
        let starts = (0..members.len()).step_by(size);
        let pages = starts.map(|start| start..members.len().min(start + size)).collect();
        List { name: name.into(), group, label: label.into(), members, pages }
    };
    let all = list("all", "Read", "Every answer", (0..story.items.len()).collect(), CARDS);
    let mut lists = vec![
        List { pages: whole_families(story), ..all },
        list("sources", "Read", "Every source", (0..story.sources.len()).collect(), CARDS),
    ];
    let results: [(_, _, Test); 4] = [
        ("failing", "Failing", Exchange::is_finding),
        ("low", "Low score", |item| item.outcome() == Outcome::Low),
        ("blocked", "Blocked", |item| {
            item.answers().iter().any(|(it, _)| it.blocked || !it.blocked_turns.is_empty())
        }),
        ("absent", "Withheld or erased", |item| item.absent.is_some()),
    ];
    for (name, label, keep) in results {
        let members = (0..story.items.len()).filter(|at| keep(&story.items[*at]));
        lists.push(list(name, "By result", label, members.collect(), LINES));
    }
    let [mut suites, mut languages] = [const { BTreeMap::<&str, Vec<usize>>::new() }; 2];
    for (at, item) in story.items.iter().enumerate() {
        for own in BTreeSet::from_iter(item.faults().into_iter().map(|mark| &*mark.suite)) {
            suites.entry(own).or_default().push(at);
        }
        item.lang().into_iter().for_each(|lang| languages.entry(lang).or_default().push(at));
    }
    for (number, (own, members)) in (1..=FILTERS).zip(suites) {
        let label = capital(&suite(own));
        lists.push(list(&format!("suite{number}"), "Marked down in", &label, members, LINES));
    }
    let most = if languages.len() > 1 { FILTERS } else { 0 };
    for (number, (own, members)) in (1..=most).zip(languages) {
        lists.push(list(
            &format!("language{number}"),
            "By language",
            language(own),
            members,
            LINES,
        ));
    }
    lists
}

/// Pages that part no question from its translations, unless those alone would fill one.
fn whole_families(story: &Story) -> Vec<Range<usize>> {
    let mut pages: Vec<Range<usize>> = Vec::new();
    for size in story.families().flat_map(|family| family.chunks(CARDS)).map(<[_]>::len) {
        match pages.last_mut() {
            Some(page) if page.len() + size <= CARDS => page.end += size,
            last => {
                let start = last.map_or(0, |page| page.end);
                pages.push(start..start + size);
            }
        }
    }
    pages
}

impl Reader<'_> {
    fn page(&self, list: &List, number: usize) -> String {
        let (story, members) = (&self.details.story, &list.members[list.pages[number].clone()]);
        let is_note = |fact: &Fact| matches!(fact, Fact::Corrected { .. } | Fact::Retracted { .. });
        let heading = match list.group {
            "Marked down in" => format!("Marked down in: {}", list.label),
            _ => list.label.clone(),
        };
        let body = html! {
            p.dateline { "From " a href=(beside(&self.run, paths::REPORT)) { "the audit of " (which(self.details)) } }
            @for fact in self.details.event.notices().filter(is_note) { (parts::notice("", &fact)) }
            (self.search())
            (self.filters(list))
            section #found hidden { h2 { "Search results" } div {} }
            section #listed {
                h2 { (name(&heading)) }
                (self.pager(list, number, "Pages"))
                @match &*list.name {
                    "all" => { @for family in members.chunk_by(|a, b| story.items[*a].family == story.items[*b].family) {
                        div.family { @for &at in family { (self.card(at)) } }
                    } }
                    "sources" => { @for &at in members {
                        article.card id={ "s" (at + 1) } aria-label=(title(&story.sources[at]).replace(counterfoil_format::text::is_control, " ")) {
                            (exchange::source(&format!("Source {}", at + 1), &story.sources[at], usize::MAX, html! {
                                @if let Some(id) = &story.sources[at].id { p.note { (parts::code(id)) } }
                            }))
                        }
                    } }
                    _ => ul.briefs { @for &at in members { (exchange::brief(&story.items[at], Some(self.href(0, 'q', at)))) } },
                }
                (self.pager(list, number, "Pages, again"))
            }
        };
        let which = format!("{}, {heading}, page {}", which(self.details), number + 1);
        let (kind, title) = ("Questions and answers", &*self.details.target);
        page(
            Page { kind, title, confidential: false, body },
            &Frame { which, ..self.frame.clone() },
        )
    }

    fn card(&self, at: usize) -> Markup {
        let (story, source_href) = (&self.details.story, |at| self.href(1, 's', at));
        let detail = Detail {
            sources: &story.sources,
            longest: usize::MAX,
            source_href: Some(&source_href),
        };
        let replies = self.details.statements.iter().filter(
            |fact| matches!(fact, Fact::RepliedToItem { reply, .. } if reply.id == story.items[at].id),
        );
        let after = html! {
            @for fact in replies { (parts::notice("", fact)) }
            p.permalink { a href=(self.href(0, 'q', at)) { "Link to answer " (at + 1) } }
        };
        exchange::card(&story.items[at], Some(format!("q{}", at + 1)), detail, after)
    }

    /// Where a member of one of the first two lists has its card.
    fn href(&self, list: usize, letter: char, at: usize) -> String {
        let list = &self.lists[list];
        let number = list.pages.partition_point(|page| page.end <= at);
        format!("{}#{letter}{}", self.link(list, number), at + 1)
    }

    fn link(&self, list: &List, number: usize) -> String {
        beside(&self.run, &paths::list(&list.name, number))
    }

    /// The script shows the form, and reads the pages that it names.
    fn search(&self) -> Markup {
        html! {
            form #search hidden role="search" data-stem=(beside(&self.run, paths::ANSWERS)) data-all=(self.lists[0].pages.len()) data-sources=(self.lists[1].pages.len()) {
                label for="words" { "Search every question, answer and source" }
                div { input #words type="search"; button { "Search" } }
                p.note role="status" {}
            }
        }
    }

    fn filters(&self, current: &List) -> Markup {
        let lists = Vec::from_iter(self.lists.iter().filter(|list| !list.members.is_empty()));
        html! {
            nav.filters aria-label="Filters" {
                @for group in lists.chunk_by(|a, b| a.group == b.group) { div {
                    span.kind { (group[0].group) }
                    p {
                        @for list in group {
                            a href=(self.link(list, 0)) aria-current=[(list.name == current.name).then_some("true")] { (name(&list.label)) " (" (list.members.len()) ")" }
                        }
                        @if group[0].name == "all" { a href=(beside(&self.run, paths::SPREADSHEET)) { "As a spreadsheet" } }
                    }
                } }
            }
        }
    }

    /// Any page is a few steps from any other.
    fn pager(&self, list: &List, number: usize, label: &str) -> Markup {
        let last = list.pages.len() - 1;
        let near = [0, 1, 2, 10, 100]
            .into_iter()
            .flat_map(|step| [number.saturating_sub(step), last.min(number + step)]);
        let near = BTreeSet::from_iter(near.chain([0, last]));
        html! {
            @if last > 0 {
                nav.pager aria-label=(label) {
                    span { "Page " (number + 1) " of " (last + 1) }
                    @if number > 0 { a href=(self.link(list, number - 1)) rel="prev" { "Previous" } }
                    @for other in near { a href=(self.link(list, other)) aria-current=[(other == number).then_some("page")] { (other + 1) } }
                    @if number < last { a href=(self.link(list, number + 1)) rel="next" { "Next" } }
                }
            }
        }
    }
}
