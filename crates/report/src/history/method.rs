//! How each run's method differs from that of the runs before it.

use counterfoil_format::object::{File, Kind};
use counterfoil_format::scores::Verdict;
use counterfoil_verify::changes::{self, Changes, Effect};
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::source::{Source, ahead};
use rayon::prelude::*;

use super::event::{BarMove, Event};
use crate::order::{self, Graded, Since};

pub(super) fn mark(source: &dyn Source, harnesses: Harnesses, events: &mut [Event]) {
    let standing = events.iter().enumerate().filter(|(_, it)| it.stands() && it.run.is_some());
    let standing = Vec::from_iter(standing.map(|(at, _)| at));
    let mut pairs = Vec::from_iter(standing.windows(2).map(|pair| (pair[0], pair[1])));
    for (at, others) in yardsticks(events).into_iter().enumerate() {
        let retracted = others.into_iter().filter(|(since, _)| *since == Since::Retracted);
        pairs.extend(retracted.filter(|_| events[at].stands()).map(|(_, other)| (other, at)));
    }
    let runs = || standing.iter().filter_map(|at| events[*at].run.as_ref());
    ahead::evidence(source, runs(), &[Kind::Dataset], |_| false);
    ahead::evidence(source, runs(), &[Kind::Judge], |file: &File| file.path.extension() != "jsonl");
    let compare = |&(other, at): &(usize, usize)| {
        let (before, after) = events[other].run.as_ref().zip(events[at].run.as_ref())?;
        Some((other, at, changes::of_method(source, harnesses, before, after)))
    };
    for (other, at, changes) in pairs.par_iter().filter_map(compare).collect::<Vec<_>>() {
        let is_retracted = events[other].is_retracted();
        add(&mut events[at], changes, is_retracted);
    }
}

/// For each event, the positions of the runs that its bar is measured against. Only runs that can
/// be read here have any, or are any.
pub fn yardsticks(events: &[Event]) -> Vec<Vec<(Since, usize)>> {
    let graded = |(at, event): (usize, &Event)| {
        let failed = event.scores.as_ref()?.verdict == Some(Verdict::Fail);
        Some((at, Graded { place: event.place, failed, is_retracted: event.is_retracted() }))
    };
    let (positions, runs): (Vec<_>, Vec<_>) = events.iter().enumerate().filter_map(graded).unzip();
    let mut all = vec![Vec::new(); events.len()];
    for (at, others) in positions.iter().zip(order::yardsticks(&runs)) {
        all[*at].extend(others.into_iter().map(|(since, other)| (since, positions[other])));
    }
    all
}

fn add(event: &mut Event, changes: Changes, since_retracted: bool) {
    if !since_retracted {
        event.method_changed = changes.changed();
    }
    let end = if since_retracted { " (since an audit that was retracted)" } else { "" };
    let known = event.bar_moved.len();
    for change in changes.list.into_iter().filter(|change| change.effect <= Effect::MayMove) {
        let is_same = |own: &BarMove| own.detail.trim_end_matches(end) == change.detail;
        if !event.bar_moved[..known].iter().any(is_same) {
            let (certain, detail) = (change.effect == Effect::Moves, change.detail + end);
            event.bar_moved.push(BarMove { certain, detail });
        }
    }
    // The first one decides how a history words them all.
    event.bar_moved.sort_by_key(|own| !own.certain);
}
