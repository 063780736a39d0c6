//! Where two runs stand in their logs, and what was recorded between them.
//! A re-run that is the best of five attempts means less than one that was the first.

use std::collections::HashSet;

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Kind, Run};
use counterfoil_verify::source::{Layers, Log};

use super::Verified;
use crate::chance;
use crate::history::{self, Event, State};

type Sealed<'a> = (&'a Verified<'a>, &'a Run);

/// Each run's own event, and the other recordings between the two if the logs can show them.
pub(super) fn read(sides: [Sealed; 2]) -> ([Option<Event>; 2], Option<Vec<Event>>) {
    let origins = sides.map(|(side, _)| &side.verification.origin);
    let one_log = origins[0] == origins[1];
    let lists = match one_log.then(|| shared(sides)) {
        Some(Ok(events)) => [Some(events), None],
        // Apart, two copies of one log still give each run's own standing.
        _ => sides.map(|side| own(side).ok()),
    };
    let found = sides.map(|(side, _)| {
        let mut events = lists.iter().flatten().flatten();
        let mut event = events.find(|event| event.entry.address == side.verification.run)?.clone();
        side.withheld.apply(&mut event);
        Some(event)
    });
    let between = match (&found, &lists) {
        ([Some(a), Some(b)], [Some(events), None]) if one_log => Some(by_index(events, [a, b])),
        ([Some(a), Some(b)], [Some(first), Some(second)]) if !one_log => {
            Some(by_date([(first, a), (second, b)]))
        }
        _ => None,
    };
    let mut named: HashSet<_> =
        sides.iter().filter_map(|(_, run)| run.objects.get(&Kind::Recording).copied()).collect();
    let other =
        |event: &&Event| event.recorded().is_some_and(|recorded| named.insert(recorded.address));
    let between = between.map(|events| events.into_iter().filter(other).cloned().collect());
    (found, between)
}

/// The answers in the recordings of the re-run's target, as far as its source holds them.
pub(super) fn recorded([_, rerun]: [Sealed; 2]) -> Vec<chance::Answers> {
    chance::recorded(rerun.0.source, history::recordings(&entries(rerun).unwrap_or_default()))
}

/// The events of both runs' targets, in the longer copy of their one log.
fn shared(sides: [Sealed; 2]) -> Result<Vec<Event>> {
    let size = |side: &Verified| Log::open(side.source).map(|log| log.checkpoint().size);
    let [(first, _), (second, _)] = sides;
    let (longer, shorter) =
        if size(first)? > size(second)? { (first, second) } else { (second, first) };
    let source = Layers(vec![longer.source, shorter.source]);
    let log = Log::open(&source)?;
    let [a, b] = sides.map(|(side, run)| history::start_of(&log, &side.verification.run, run));
    let entries = history::entries(&log, &sides.map(|(_, run)| run.series), a?.min(b?))?;
    let is_side = |logged: &&Logged| {
        logged.kind == Kind::Run
            && sides.iter().any(|side| side.0.verification.run == logged.subject)
    };
    let end = entries.iter().rfind(is_side).map_or(u64::MAX, |logged| logged.index);
    let (earlier, later) = entries.split_at(entries.partition_point(|logged| logged.index <= end));
    let subjects = HashSet::<_>::from_iter(earlier.iter().map(|logged| logged.subject));
    let bears = |logged: &&Logged| {
        logged.kind == Kind::Erasure || logged.about.is_some_and(|about| subjects.contains(&about))
    };
    let so_far = Vec::from_iter(earlier.iter().chain(later.iter().filter(bears)).cloned());
    let has_later_runs = later.iter().any(|logged| logged.kind == Kind::Run);
    let events = history::events(&source, &so_far, &longer.timeline)?;
    // A later run matters only if it may grade an earlier recording, or be an earlier run's review.
    let is_ungraded = |event: &Event| event.state == State::Recorded && event.entry.index < end;
    let is_review = |logged: &Logged| {
        logged.index > end && logged.kind == Kind::Judge && logged.about.is_some()
    };
    match has_later_runs && (events.iter().any(is_ungraded) || so_far.iter().any(is_review)) {
        true => history::events(&source, &entries, &longer.timeline),
        false => Ok(events),
    }
}

/// All the events of one run's target.
fn own(side: Sealed) -> Result<Vec<Event>> {
    history::events(side.0.source, &entries(side)?, &side.0.timeline)
}

fn entries((side, run): Sealed) -> Result<Vec<Logged>> {
    let log = Log::open(side.source)?;
    history::entries(&log, &[run.series], log.find(Kind::Series, &run.series, None)?.index)
}

/// From the earlier recording to the later run: a recording may be chosen after others were seen.
fn by_index<'a>(events: &'a [Event], runs: [&Event; 2]) -> Vec<&'a Event> {
    let [a, b] = runs.map(|run| run.recording.unwrap_or(run.entry).index);
    let range = a.min(b)..runs[0].entry.index.max(runs[1].entry.index);
    events
        .iter()
        .filter(|event| event.recorded().is_some_and(|recorded| range.contains(&recorded.index)))
        .collect()
}

/// Two logs share no order, so across them the claimed dates must serve.
fn by_date<'a>(mut sides: [(&'a Vec<Event>, &Event); 2]) -> Vec<&'a Event> {
    sides.sort_by_key(|(_, run)| run.entry.claimed);
    let [(earlier, first), (later, last)] = sides;
    let start = first.recording.unwrap_or(first.entry);
    let after_start = earlier.iter().filter(|event| {
        event
            .recorded()
            .is_some_and(|own| own.index > start.index && own.claimed <= last.entry.claimed)
    });
    let before_end = later.iter().filter(|event| {
        event
            .recorded()
            .is_some_and(|own| own.index < last.entry.index && own.claimed >= start.claimed)
    });
    after_start.chain(before_end).collect()
}
