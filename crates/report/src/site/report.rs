//! A run's own page on a site, with its links to other runs and to what can be downloaded.

use counterfoil_format::error::Result;
use counterfoil_format::object::Kind;
use counterfoil_verify::source::{Location, Source};
use maud::{Markup, html};

use super::catalog::{Catalog, Listed, Relation};
use super::headline;
use super::paths::{self, VERIFIER, beside};
use crate::html::parts::{self, code, name};
use crate::html::{Surroundings, run_among};
use crate::order::Since;
use crate::words::run::Notice;
use crate::words::{Tone, day};

/// How many failing items the page shows, and how many files of the sealed report it offers.
const FINDINGS: usize = 30;
const REPORT_FILES: usize = 6;

pub fn page(catalog: &Catalog, at: usize, has_pack: bool) -> Result<String> {
    let run = &catalog.runs[at];
    let (details, setting) = (catalog.details(run)?, headline::setting(catalog, at)?);
    let own = |end: &str| beside(run.address(), end);
    let has_items = !details.story.items.is_empty();
    let around = Surroundings {
        notices: html! {
            @if let Some(bar) = &setting.bar { (parts::told(&bar.notice(), html! { "." @if bar.since == Since::Before { " " a href=(own(paths::COMPARISON)) { "See what changed" } "." } })) }
            @for (relation, other) in &run.relatives {
                @if let Some(notice) = notice(*relation) { (parts::told(&notice, html! { " " (link(catalog, *other)) "." })) }
            }
        },
        onward: html! {
            p.onward {
                @if has_items { a href=(own(&paths::list("all", 0))) { "Read and search every answer" } }
                @if run.baseline.is_some() { a href=(own(paths::COMPARISON)) { "Compare with the audit before" } }
                a href="#downloads" { "Download" }
            }
        },
        sections: html! { (downloads(catalog, run, has_items, has_pack)) (others(catalog, run)) },
        most: FINDINGS,
        elsewhere: html! { a href=(own(&paths::list("failing", 0))) { "See them all" } "." },
        setting,
    };
    let frame = catalog.frame_of(run, Some(format!("verify {}", run.address())));
    Ok(run_among(&details, &frame, &around))
}

fn notice(relation: Relation) -> Option<Notice> {
    let (topic, text) = match relation {
        Relation::Replacement => ("replaced", "the auditor has put another audit in its place,"),
        Relation::AfterReview => {
            ("reviewed later", "a person has since checked these marks, in the audit of")
        }
        Relation::Replaced | Relation::BeforeReview => return None,
    };
    Some(Notice { tone: Tone::Unsure, topic: topic.into(), text: text.into() })
}

/// It gives no verdict, which would need all that stands beside one.
fn link(catalog: &Catalog, at: usize) -> Markup {
    let run = &catalog.runs[at];
    html! { a href=(beside(run.address(), paths::REPORT)) { (day(run.graded)) ", run " (run.address().short()) } }
}

fn others(catalog: &Catalog, run: &Listed) -> Markup {
    let relatives = run.relatives.iter().map(|(relation, other)| {
        let label = match relation {
            Relation::Replacement => "Replaced by",
            Relation::Replaced => "It replaces",
            Relation::AfterReview => "After review",
            Relation::BeforeReview => "Before review",
        };
        (label, Some(*other))
    });
    let baseline = run.baseline.filter(|_| run.baseline != run.earlier);
    let all = [("Earlier", run.earlier), ("Later", run.later), ("Compared with", baseline)];
    let all = all.into_iter().chain(relatives);
    html! {
        @if run.earlier.or(run.later).is_some() || !run.relatives.is_empty() {
            section.links {
                h2 { "Other audits of this system" }
                (parts::facts(all.map(|(label, other)| (label, other.map(|other| link(catalog, other))))))
            }
        }
    }
}

fn downloads(catalog: &Catalog, run: &Listed, has_items: bool, has_pack: bool) -> Markup {
    let (source, offered): (&dyn Source, _) = (catalog.view, run.offered);
    let report = offered
        .run
        .objects
        .get(&Kind::Report)
        .filter(|_| !offered.withheld.contains_key(&Kind::Report));
    let report = report.and_then(|report| source.tree(Kind::Report, report).ok());
    let files = report.iter().flat_map(|report| report.files());
    let files = files.filter(|file| offered.objects.binary_search(&file.address).is_ok());
    let files = Vec::from_iter(files.take(REPORT_FILES));
    let saved = |end: &str| format!("audit-{}{end}", offered.address.short());
    let own = |end| beside(&offered.address, end);
    html! {
        section.links #downloads {
            h2 { "Download" }
            (parts::facts([
                ("Spreadsheet", has_items.then(|| html! {
                    a href=(own(paths::SPREADSHEET)) download=(saved(".xlsx")) { "Every question and answer" } ", for Excel or LibreOffice."
                })),
                ("Sealed report", (!files.is_empty()).then(|| html! {
                    @for (place, file) in files.iter().enumerate() {
                        @if place > 0 { ", " }
                        a href={ "../" (Location::Object(file.address).path()) } download=(file.path.rsplit('/').next().unwrap_or_default()) { (name(&file.path)) }
                    }
                    ", as the grader wrote it."
                })),
                ("Pack", Some(html! {
                    @if has_pack {
                        a href=(own(paths::PACK)) download=(saved(".zip")) { "All the published evidence" } ", in one file. "
                        a href={ "../" (VERIFIER) } { "The verifier" } " checks it in your browser, offline too."
                    } @else {
                        "This site keeps packs only of recent audits that are not very large. "
                        a href={ "../" (VERIFIER) } { "The verifier" } " needs only this page’s address, and "
                        (code("counterfoil pull")) " and then " (code("counterfoil pack")) " make a pack."
                    }
                })),
            ]))
        }
    }
}
