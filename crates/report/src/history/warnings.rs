//! What a page must say beside a run's result, even though nobody has verified it.

use std::collections::HashMap;

use counterfoil_format::log::Logged;
use counterfoil_format::object::{Kind, Run};
use counterfoil_verify::findings::{Fact, Finding};
use counterfoil_verify::harness::{Evidence, Harnesses};
use counterfoil_verify::retracted::RetractedRuns;
use counterfoil_verify::review::{Draw, not_applied};
use counterfoil_verify::source::Source;
use rayon::prelude::*;

use super::event::Event;

pub(super) fn add(
    source: &dyn Source,
    harnesses: Harnesses,
    entries: &[Logged],
    events: &mut [Event],
) {
    let method =
        |run: &Run| [Kind::Judge, Kind::Harness].map(|kind| run.objects.get(&kind).copied());
    let methods: HashMap<_, _> = events
        .iter()
        .filter_map(|event| event.run.as_ref())
        .map(|run| (method(run), run))
        .collect();
    let loosened: HashMap<_, _> = methods
        .into_par_iter()
        .map(|(method, run)| (method, loosened(source, harnesses, run)))
        .collect();
    let retracted = RetractedRuns::among(source, entries);
    let of_reviews = |logged: &&Logged| {
        [Kind::Judge, Draw::KIND].contains(&logged.kind) && logged.about.is_some()
    };
    let reviews = Vec::from_iter(entries.iter().filter(of_reviews));
    for event in events {
        let Some(run) = &event.run else { continue };
        let loosened = loosened[&method(run)].clone().filter(|_| event.shows(Kind::Judge));
        let facts = loosened.into_iter().chain(retracted.reused_by(event.entry.address, run));
        let unapplied = (event.reviewed == Some(false))
            .then(|| not_applied(event.entry.address, run, &reviews));
        let facts = facts.chain(unapplied.flatten());
        event.warnings = facts.filter(Fact::is_prominent).map(Finding::from).collect();
    }
}

/// How a run's bar is looser than its harness's defaults, if it is and its settings can be read.
fn loosened(source: &dyn Source, harnesses: Harnesses, run: &Run) -> Option<Fact> {
    let evidence = Evidence::readable(source, &run.objects, &[Kind::Judge, Kind::Harness]);
    let changes = harnesses.of(&evidence).ok()?.changes_from_defaults(&evidence).ok()?;
    Fact::of_settings(changes).find(Fact::is_prominent)
}
