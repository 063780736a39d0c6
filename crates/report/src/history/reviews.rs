//! Which runs people reviewed, and which machine-graded runs those take the place of.

use std::collections::{HashMap, HashSet};

use counterfoil_format::log::Logged;
use counterfoil_format::object::{Kind, Run};
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::review::is_reviewed;
use counterfoil_verify::source::Source;

use super::Event;

pub(super) fn mark(source: &dyn Source, entries: &[Logged], events: &mut [Event]) {
    const METHOD: [Kind; 2] = [Kind::Judge, Kind::Harness];
    let read =
        |run: &Run, kinds: &[Kind]| is_reviewed(&Evidence::readable(source, &run.objects, kinds));
    let (mut by_method, mut judges) = (HashMap::new(), HashSet::new());
    for event in events.iter_mut() {
        let Some(run) = &event.run else { continue };
        let method = METHOD.map(|kind| run.objects.get(&kind).copied());
        let known = *by_method.entry(method).or_insert_with(|| read(run, &METHOD));
        event.reviewed = known.or_else(|| read(run, &[Kind::Report]));
        judges.extend(method[0].filter(|_| event.reviewed == Some(true) && !event.is_retracted()));
    }
    // A judge that holds a review is logged about the run that was reviewed.
    let reviews = entries.iter().filter(|logged| judges.contains(&logged.subject));
    let runs = entries.iter().filter(|logged| logged.kind == Kind::Run);
    let indexes = HashMap::<_, _>::from_iter(runs.map(|logged| (logged.subject, logged.index)));
    let reviewed = entries.iter().filter(|logged| logged.kind == Kind::Judge);
    let reviewed =
        reviewed.filter_map(|logged| Some((logged.subject, *indexes.get(&logged.about?)?)));
    let places = HashMap::<_, _>::from_iter(reviewed);
    for event in events.iter_mut() {
        let judge = event.run.as_ref().and_then(|run| run.objects.get(&Kind::Judge));
        event.place = judge.and_then(|judge| places.get(judge).copied()).unwrap_or(event.place);
    }
    let superseded = HashSet::<_>::from_iter(reviews.filter_map(|logged| logged.about));
    events
        .iter_mut()
        .for_each(|event| event.superseded = superseded.contains(&event.entry.address));
}
