//! Which runs people reviewed, and which machine-graded runs those take the place of.

use std::collections::{HashMap, HashSet};

use counterfoil_format::log::Logged;
use counterfoil_format::object::{Kind, Run};
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::review::is_reviewed;
use counterfoil_verify::source::Source;

use super::event::Event;
use crate::order::Reviews;

pub(super) fn mark(source: &dyn Source, entries: &[Logged], events: &mut [Event]) {
    const METHOD: [Kind; 2] = [Kind::Judge, Kind::Harness];
    let read =
        |run: &Run, kinds: &[Kind]| is_reviewed(&Evidence::readable(source, &run.objects, kinds));
    let (reviews, mut by_method) = (Reviews::among(entries), HashMap::new());
    let mut superseded = HashSet::new();
    for event in events.iter_mut() {
        let address = event.entry.address;
        let audit = reviews.place(&address, event.run.as_ref()).map(|place| place.audit);
        event.place.audit = audit.unwrap_or(event.place.audit);
        let Some(run) = &event.run else { continue };
        let method = METHOD.map(|kind| run.objects.get(&kind).copied());
        let known = *by_method.entry(method).or_insert_with(|| read(run, &METHOD));
        event.reviewed = known.or_else(|| read(run, &[Kind::Report]));
        let replaces = event.reviewed == Some(true) && !event.is_retracted();
        superseded.extend(reviews.of(&address, Some(run)).filter(|_| replaces));
    }
    events
        .iter_mut()
        .for_each(|event| event.superseded = superseded.contains(&event.entry.address));
}
