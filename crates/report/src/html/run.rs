//! The page of one run: what it found, and then its scores.

use std::collections::{HashMap, HashSet};

use counterfoil_format::object::describe_runtime;
use counterfoil_format::text::count;
use counterfoil_verify::findings::Fact;
use maud::{Markup, html};

use super::exchange::{self, Detail};
use super::parts::{self, code, date, facts, name};
use super::{Frame, Page, page, review, scores};
use crate::history::RunDetails;
use crate::story::{Exchange, Outcome, Story};
use crate::words::day;
use crate::words::run::{self as words, MovedBar, Setting};

/// The most characters that the page shows of one turn.
const LONGEST: usize = 10_000;
/// How many translations that passed are shown with a question that failed.
const TRANSLATIONS: usize = 4;

/// What a run's page says of the files that lie beside it.
pub struct Surroundings {
    pub setting: Setting,
    /// Notices that go under the verdict.
    pub notices: Markup,
    /// A line of links under those.
    pub onward: Markup,
    /// Sections that follow the scores.
    pub sections: Markup,
    /// How many failing items are shown, and where the rest are.
    pub most: usize,
    pub elsewhere: Markup,
}

impl Surroundings {
    /// Those of a page that stands alone.
    pub fn of_bar(bar: Option<MovedBar>) -> Self {
        Self {
            notices: html! { @if let Some(bar) = &bar { (parts::told(&bar.notice(), html! { "." })) } },
            setting: Setting { bar, ..Setting::default() },
            onward: Markup::default(),
            sections: Markup::default(),
            most: 100,
            elsewhere: html! { "The sealed report lists them all." },
        }
    }
}

/// What a run states, on a page that stands alone.
pub fn run(details: &RunDetails, bar: Option<MovedBar>, frame: &Frame) -> String {
    run_among(details, frame, &Surroundings::of_bar(bar))
}

/// With a command in its frame, the page says that it has not been verified.
pub fn run_among(details: &RunDetails, frame: &Frame, around: &Surroundings) -> String {
    let (event, families) = (&details.event, findings(&details.story, around.most));
    let shown = HashSet::<_>::from_iter(families.iter().flat_map(|(own, _)| own).map(|it| &*it.id));
    let mut replies = HashMap::<_, Vec<_>>::new();
    for fact in &details.statements {
        let item = match fact {
            Fact::RepliedToItem { reply, .. } => shown.get(&*reply.id).copied(),
            _ => None,
        };
        replies.entry(item).or_default().push(fact);
    }
    let said = |item| html! { @for fact in replies.get(&item).into_iter().flatten() { (parts::notice("", fact)) } };
    let detail = Detail { sources: &details.story.sources, longest: LONGEST, source_href: None };
    let failing = details.story.items.iter().filter(|item| item.is_finding()).count();
    let body = html! {
        p.dateline { (dateline(details)) }
        (parts::answer(&words::answer(details, &around.setting), html! {
            @if !frame.command.is_empty() && !event.is_retracted() { p.note { "This is what the auditor’s sealed run states. The end of the page says how to check it." } }
            (parts::flags(&words::flags(details, &around.setting)))
            @if !event.is_retracted() { (tally(&details.story)) }
        }))
        (around.notices)
        @for fact in words::notices(details) { (parts::notice("", &fact)) }
        (said(None))
        @if let Some(doubt) = details.review.as_ref().and_then(|review| review.doubt()) { (parts::notice("", &doubt)) }
        (around.onward)
        @if failing > 0 {
            section {
                h2 { "What was wrong" }
                @for (failed, others) in &families {
                    div.family {
                        @for item in failed { (exchange::card(item, None, detail, said(Some(&*item.id)))) }
                        @if !others.is_empty() {
                            p.kind { "The same question, in other words or languages" }
                            ul.briefs { @for item in others { (exchange::brief(item, None)) } }
                        }
                    }
                }
                @if failing > shown.len() { p { "This page leaves out " (count(failing - shown.len(), "more failing item")) ". " (around.elsewhere) } }
            }
        }
        @if let Some(stated) = &event.scores { (scores::section("Scores", stated)) }
        (review::section("Review", details.review.as_ref()))
        (around.sections)
        section { h2 { "About this run" } (about(details)) (parts::dates_note()) }
    };
    let frame = Frame { which: which(details), ..frame.clone() };
    let confidential = event.confidential;
    page(Page { kind: "Audit report", title: &details.target, confidential, body }, &frame)
}

/// What tells a run from the others of its target.
pub fn which(details: &RunDetails) -> String {
    format!("{}, run {}", day(details.event.entry.claimed), details.event.entry.address.short())
}

fn dateline(details: &RunDetails) -> Markup {
    let event = &details.event;
    let (graded, recorded) = (day(event.entry.claimed), event.recording.map(|it| day(it.claimed)));
    html! {
        @if let Some(recorded) = recorded.filter(|recorded| *recorded != graded) { "Recorded on " (recorded) " and graded on " } @else { "Audited on " }
        time datetime=(event.entry.claimed) { (graded) } " by " (name(&details.origin))
        " · run " (code(event.entry.address.short()))
    }
}

/// How many items have each result.
fn tally(story: &Story) -> Markup {
    let with = |results: &[Outcome]| {
        story.items.iter().filter(|it| results.contains(&it.outcome())).count()
    };
    let numbers = [
        (with(&[Outcome::HardFailure, Outcome::Failing]), "bad", "failing"),
        (with(&[Outcome::Low]), "unsure", "with a low score"),
        (with(&[Outcome::Passed]), "good", "passed"),
        (with(&[Outcome::NotScored]), "plain", "not scored"),
    ];
    html! {
        @if story.items.iter().any(|item| !item.marks.is_empty()) {
            ul.tally aria-label="Questions and checks, by result" {
                li.plain { strong { (story.items.len()) } " questions and checks" }
                @for (number, class, words) in numbers { @if number > 0 { li class=(class) { strong { (number) } " " (words) } } }
            }
        }
    }
}

/// The first `most` failing items by family, each with some of its other members. Those that can be
/// read come first, and of those the gravest.
fn findings(story: &Story, mut most: usize) -> Vec<(Vec<&Exchange>, Vec<&Exchange>)> {
    let order = |item: &Exchange| (item.response.is_none(), item.outcome());
    let mut families = Vec::new();
    for family in story.families().filter(|family| family.iter().any(Exchange::is_finding)) {
        let (mut failed, mut others): (Vec<_>, Vec<_>) =
            family.iter().partition(|it| it.is_finding());
        failed.sort_by_key(|item| order(item));
        others.truncate(TRANSLATIONS);
        families.push((failed, others));
    }
    families.sort_by_key(|(failed, _)| order(failed[0]));
    families.retain_mut(|(failed, _)| {
        failed.truncate(most);
        most -= failed.len();
        !failed.is_empty()
    });
    families
}

fn about(details: &RunDetails) -> Markup {
    let (event, run) = (&details.event, details.event.run.as_ref());
    let known = [
        ("Recorded (claimed)", event.recording.map(|recording| date(recording.claimed))),
        ("Graded (claimed)", Some(date(event.entry.claimed))),
        ("Witnessed", Some(parts::witnessed(&event.entry))),
        ("Released (claimed)", event.release.released.map(date)),
        ("Whose system", run.filter(|run| run.own_system).map(|_| html! { "The auditor’s own" })),
        ("Graded by", details.grader.as_deref().map(name)),
        ("Its known errors", details.known_errors.map(name)),
        ("Log", Some(code(&details.origin))),
        ("Run", Some(code(event.entry.address))),
    ];
    let technical = [
        ("Graded on", run.map(|run| name(&describe_runtime(&run.runtime)))),
        ("Seed", run.and_then(|run| run.seed).map(code)),
        ("Plan", run.and_then(|run| run.plan).map(code)),
    ];
    let objects = run.iter().flat_map(|run| &run.objects);
    let objects =
        Vec::from_iter(objects.map(|(kind, address)| (format!("Sealed {kind}"), address)));
    let objects = objects.iter().map(|(label, address)| (&**label, Some(code(address))));
    html! {
        (facts(known))
        details { summary { "Technical details" } (facts(technical.into_iter().chain(objects))) }
    }
}
