//! The pages of a published ledger. They are drawn from a [`Publication`], so from released objects alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Logged;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::notice::Withheld;
use counterfoil_format::object::{Address, Kind, Run, Series};
use counterfoil_format::text::{count, shell};
use counterfoil_verify::findings::Fact;
use counterfoil_verify::harness::{Harnesses, PartialCopy};
use counterfoil_verify::memory::Memory;
use counterfoil_verify::source::{Location, Source};
use counterfoil_verify::timeline::Timeline;
use maud::{Markup, html};

use crate::history::{Event, History, RunDetails};
use crate::html as pages;
use crate::html::Frame;
use crate::html::parts::{self, badge, code, command, date, name};
use crate::words::Tone;
use crate::words::review::beside;

/// How many runs the front page lists. Each target's page has all of its own.
const NEWEST: usize = 100;

/// The verifier for a browser, which lies beside the front page and in a disclosure.
pub const VERIFIER: &str = "verifier.html";

/// What may leave a ledger, and nothing else of it.
pub trait Publication: Source {
    fn origin(&self) -> &str;

    /// The runs, oldest first.
    fn runs(&self) -> &[Offered];

    /// How many of the log's runs are not released.
    fn other_runs(&self) -> usize;

    /// The entries of these runs, of their objects and of their notices, in order.
    fn entries(&self) -> Vec<&Logged>;

    /// What else the public log shows of a target: its unreleased runs and recordings, as bare entries.
    fn other_entries(&self, series: Address) -> Result<Vec<Logged>>;

    /// The length of a member that is an object or a file.
    fn size_of(&self, location: &Location) -> Option<u64>;
}

/// One run of a publication.
pub struct Offered {
    pub address: Address,
    pub run: Run,
    pub withheld: BTreeMap<Kind, Withheld>,
    /// The part of that which was barred after the release, and is not on record in it.
    pub barred_since: BTreeMap<Kind, Withheld>,
}

/// One page of the site. It is drawn only if its version is not the published one.
pub struct Page<'a> {
    pub path: String,
    pub version: Address,
    pub draw: Box<dyn Fn() -> Result<String> + Sync + 'a>,
}

struct Site<'a> {
    view: &'a dyn Publication,
    harnesses: Harnesses,
    /// The site's own address, as a word of a command.
    url: String,
    timeline: Timeline,
    targets: BTreeMap<Address, Target<'a>>,
    /// By run.
    barred_since: HashMap<Address, &'a BTreeMap<Kind, Withheld>>,
}

#[derive(Default)]
struct Target<'a> {
    name: String,
    runs: Vec<&'a Offered>,
    entries: Vec<&'a Logged>,
    /// The same entries, by the run that they are about, or else by their subject.
    concerning: HashMap<Address, Vec<&'a Logged>>,
    /// The erasures and retractions, which may bear on any of its runs.
    shared: Vec<&'a Logged>,
}

/// A page for each run and each target, how to verify, and the front page.
pub fn pages<'a>(
    view: &'a dyn Publication,
    harnesses: Harnesses,
    memory: &dyn Memory,
    key: &VerifierKey,
    url: Option<&str>,
) -> Result<Vec<Page<'a>>> {
    let mut targets = BTreeMap::new();
    for offered in view.runs() {
        let series = offered.run.series;
        let new = || {
            let name = (view as &dyn Source).object::<Series>(&series).map(|series| series.target);
            Target { name: name.unwrap_or("(name erased)".into()), ..Target::default() }
        };
        targets.entry(series).or_insert_with(new).runs.push(offered);
    }
    for logged in view.entries() {
        if logged.kind == Kind::Retraction {
            // Its evidence may be reused under another target's name.
            targets.values_mut().for_each(|target| target.add(logged));
        } else if let Some(target) = logged.series.and_then(|series| targets.get_mut(&series)) {
            target.add(logged);
        }
    }
    let url = url.map_or("URL".into(), |url| shell(url).into());
    let barred_since = view.runs().iter().map(|run| (run.address, &run.barred_since)).collect();
    let timeline = Timeline::of(view, memory, 0)?;
    let site = Arc::new(Site { view, harnesses, url, timeline, targets, barred_since });

    let mut all = Vec::new();
    for (&series, target) in &site.targets {
        for &offered in &target.runs {
            let (entries, site) = (target.entries_of(offered), site.clone());
            all.push(Page {
                path: run_path(&offered.address),
                version: site.version(target, &[offered], &entries),
                draw: Box::new(move || site.run(offered, &entries)),
            });
        }
        let mut entries = view.other_entries(series)?;
        entries.extend(target.entries.iter().copied().cloned());
        entries.sort_by_key(|logged| logged.index);
        let (version, site) =
            (site.version(target, &target.runs, &Vec::from_iter(&entries)), site.clone());
        all.push(Page {
            path: target_path(&series),
            version,
            draw: Box::new(move || site.target(series, &Vec::from_iter(&entries))),
        });
    }
    for (path, text) in [("verify.html", site.how_to_verify(key)), ("index.html", site.index()?)] {
        let version = Address::of(text.as_bytes());
        all.push(Page { path: path.into(), version, draw: Box::new(move || Ok(text.clone())) });
    }
    Ok(all)
}

impl Site<'_> {
    fn run(&self, offered: &Offered, entries: &[&Logged]) -> Result<String> {
        let target = &self.targets[&offered.run.series];
        let (history, source): (_, &dyn Source) = (self.history(target, entries)?, self.view);
        // Evidence that cannot be read as a report must not hold up a correction or an erasure.
        let details =
            RunDetails::of(source, self.harnesses, &history, offered.address).or_else(|error| {
                let mut events = history.events.into_iter();
                let event =
                    events.find(|event| event.entry.address == offered.address).ok_or(error)?;
                let (target, origin) = (history.target, history.origin);
                let statements = event.statements(source);
                Ok::<_, Error>(RunDetails {
                    statements,
                    target,
                    origin,
                    event,
                    failures: Vec::new(),
                    review: None,
                })
            })?;
        let mut frame = self.frame("../", &format!("{} --from {}", offered.address, self.url));
        let harness = offered.run.objects.get(&Kind::Harness);
        let harness = harness.and_then(|harness| source.tree(Kind::Harness, harness).ok());
        if let Some(checkout) = self.harnesses.properties(harness.as_ref()).checkout {
            frame.command += &format!(" --harness {checkout}");
        }
        frame.links.push((
            format!("History of {}", target.name),
            format!("../{}", target_path(&offered.run.series)),
        ));
        Ok(pages::run(&details, &frame))
    }

    fn target(&self, series: Address, entries: &[&Logged]) -> Result<String> {
        let (target, frame) =
            (&self.targets[&series], self.frame("../", &format!("{} --all", self.url)));
        let frame = Frame { run_href: Some(|run| format!("../{}", run_path(run))), ..frame };
        Ok(pages::history(&self.history(target, entries)?, &frame))
    }

    fn index(&self) -> Result<String> {
        let (runs, others) = (self.view.runs(), self.view.other_runs());
        let newest = runs.iter().rev().take(NEWEST).map(|offered| self.row(offered));
        let newest: Vec<Markup> = newest.collect::<Result<_>>()?;
        let mut targets = Vec::from_iter(&self.targets);
        targets.sort_by_key(|(_, target)| &target.name);
        let body = html! {
            p {
                "This ledger has released " (count(runs.len(), "audit")) " of " (count(targets.len(), "chat system")) ". "
                "Anyone can " a href="verify.html" { "reproduce them from the evidence" } "."
                @if others > 0 { " Its log also holds the hashes of " (count(others, "other run")) ", not released." }
            }
            @if !runs.is_empty() {
                section {
                    h2 { "Newest audits" }
                    table.stack {
                        thead { tr { @for title in ["System", "Graded (claimed)", "Stated result", "Notices"] { th scope="col" { (title) } } } }
                        tbody { @for row in newest { (row) } }
                    }
                }
                section {
                    h2 { "Each system over time" }
                    ul { @for (series, target) in targets {
                        li { a href=(target_path(series)) { (name(&target.name)) } ": " (count(target.runs.len(), "audit")) }
                    } }
                }
            }
        };
        Ok(self.page("Published audits", body, &self.frame("", &format!("{} --all", self.url))))
    }

    fn row(&self, offered: &Offered) -> Result<Markup> {
        let target = &self.targets[&offered.run.series];
        let entries = target.entries_of(offered);
        let history = self.history(target, &entries)?;
        let event = history.events.iter().find(|event| event.entry.address == offered.address);
        let is_listed = |fact: &Fact| {
            !matches!(
                fact,
                Fact::Withheld { .. } | Fact::ItemsWithheld { .. } | Fact::Erased { .. }
            )
        };
        let notices = Vec::from_iter(event.into_iter().flat_map(Event::notices).filter(is_listed));
        let items = event.map_or(0, |event| event.release.withheld_items.len());
        let verdict = offered.run.scores.verdict;
        let result = match event.is_some_and(Event::is_retracted) {
            true => badge((Tone::Bad, "retracted")),
            false => badge((
                verdict.into(),
                verdict.map_or("no verdict".into(), |verdict| verdict.to_string()),
            )),
        };
        Ok(html! { tr {
            th scope="row" { a href=(run_path(&offered.address)) { (name(&target.name)) " " (code(offered.address.short())) } }
            td data-label="Graded (claimed)" { @if let Some(event) = event { (date(event.entry.claimed)) } }
            td data-label="Stated result" { (result) span.note { (beside(event.and_then(|event| event.reviewed))) } }
            td data-label="Notices" {
                @for notice in &notices { (parts::notice("", notice)) }
                @if !offered.withheld.is_empty() { "Partly withheld" } @else if items > 0 { (count(items, "answer")) " withheld" } @else if notices.is_empty() { "None" }
            }
        } })
    }

    fn how_to_verify(&self, key: &VerifierKey) -> String {
        let body = html! {
            p { "These pages prove nothing. The files beside them do: a signed log, and the evidence behind each report." }
            section {
                h2 { "In a browser" }
                p {
                    "Open " a href=(VERIFIER) { "the verifier" } ", and give it the auditor’s key and the address of an audit’s page. There is nothing to install. "
                    "That copy comes from the auditor, so for a check that owes nothing to them, use " (code(VERIFIER)) " from Counterfoil’s own release."
                }
            }
            section {
                h2 { "With the command" }
                ol {
                    li { "Install " (code("counterfoil")) " from its own source, not from the auditor." }
                    li {
                        "Get the auditor’s public key by another route than this site. This site says that it is:"
                        (command(&key.to_string()))
                    }
                    li {
                        "Check every released audit, with that key in place of KEY"
                        @if self.url == "URL" { ", and this site’s address in place of URL" } ":"
                        (command(&format!("counterfoil verify {} --all --key KEY", self.url)))
                    }
                    li {
                        "To keep a copy that shows if the log is ever rewritten:"
                        (command(&format!("counterfoil pull {} --key KEY --ledger mirror", self.url)))
                    }
                }
                p { "If other code than the built-in grader graded an audit, you are shown how to read that code, and then vouch for it with " (code("--harness")) "." }
            }
            section {
                h2 { "What the answer means" }
                (parts::facts([
                    ("reproduced", "The report follows from the sealed evidence, byte for byte."),
                    ("equivalent", "The scores follow from the evidence. The grading code never repeats its bytes."),
                    ("partial", "Every published answer was graded again with the same result. Some answers are withheld, and their marks are the auditor’s word."),
                    ("inconclusive", "Nothing was found wrong, but something was withheld, erased or out of reach."),
                    ("failed", "The evidence does not bear the report out, or the auditor has retracted it."),
                ].map(|(status, meaning)| (status, Some(html! { (meaning) })))))
                p { "No replay can show that the answers came from the named system, that the questions were fair, or that no attempt was left out of the log. To test the first, ask the system again with " code { "counterfoil recheck" } "." }
            }
        };
        self.page("How to verify", body, &Frame { command: String::new(), ..self.frame("", "") })
    }

    fn history(&self, target: &Target, entries: &[&Logged]) -> Result<History> {
        let (origin, entries) =
            (self.view.origin(), Vec::from_iter(entries.iter().copied().cloned()));
        let mut history =
            History::of(self.view, self.harnesses, origin, &target.name, &entries, &self.timeline)?;
        history.confidential = false;
        for event in &mut history.events {
            let since = self.barred_since.get(&event.entry.address).copied().into_iter().flatten();
            event.release.withheld.extend(since.map(|(kind, why)| (*kind, why.to_string())));
            event.confidential = false;
        }
        Ok(history)
    }

    /// Changes whenever a page about these runs would.
    fn version(&self, target: &Target, runs: &[&Offered], entries: &[&Logged]) -> Address {
        let withheld = Vec::from_iter(runs.iter().map(|offered| &offered.withheld));
        let seen = |logged: &&Logged| {
            let sighting =
                self.timeline.earliest(logged.index).map(|seen| (seen.time, seen.trusted));
            (logged.index, self.view.size_of(&Location::Object(logged.subject)), sighting)
        };
        let inputs = (
            env!("CARGO_PKG_VERSION"),
            &self.url,
            &target.name,
            withheld,
            Vec::from_iter(entries.iter().map(seen)),
        );
        Address::of(format!("{inputs:?}").as_bytes())
    }

    fn page(&self, title: &str, body: Markup, frame: &Frame) -> String {
        pages::page(
            pages::Page { kind: self.view.origin(), title, confidential: false, body },
            frame,
        )
    }

    /// `top` leads from the page to the top of the site.
    fn frame(&self, top: &str, arguments: &str) -> Frame {
        let links = [("All audits", "index.html"), ("How to verify", "verify.html")];
        Frame {
            command: format!("counterfoil verify {arguments} --key KEY"),
            links: links.map(|(label, page)| (label.into(), format!("{top}{page}"))).into(),
            run_href: None,
        }
    }
}

impl<'a> Target<'a> {
    fn add(&mut self, logged: &'a Logged) {
        self.entries.push(logged);
        match (logged.kind, logged.about) {
            (Kind::Erasure | Kind::Retraction, _) => &mut self.shared,
            (kind, Some(run)) if !kind.is_evidence() || kind == PartialCopy::KIND => {
                self.concerning.entry(run).or_default()
            }
            // A review is about its machine-graded run, and a draw is about the recording.
            (Kind::Judge | Kind::Report, Some(of)) => self.concerning.entry(of).or_default(),
            _ => self.concerning.entry(logged.subject).or_default(),
        }
        .push(logged);
    }

    fn entries_of(&self, offered: &Offered) -> Vec<&'a Logged> {
        let own = offered.run.objects.get(&Kind::Recording).into_iter().chain([&offered.address]);
        let own = own.filter_map(|address| self.concerning.get(address)).flatten();
        let mut entries = Vec::from_iter(own.chain(&self.shared).copied());
        entries.sort_by_key(|logged| logged.index);
        entries
    }
}

fn run_path(run: &Address) -> String {
    format!("run/{run}.html")
}

fn target_path(series: &Address) -> String {
    format!("target/{series}.html")
}
