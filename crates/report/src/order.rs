//! The order of a target's audits, and the earlier ones that each is held to.
//!
//! A reviewed run is the same audit as the run that was reviewed, however much later it was sealed.

use std::collections::{BTreeMap, HashMap};

use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Run};
use serde::{Deserialize, Serialize};

/// Which runs among some entries are reviews, and of what.
#[derive(Default)]
pub struct Reviews {
    /// The index of each run's first entry.
    sealed: HashMap<Address, u64>,
    /// The run that was reviewed, by the review's judge and by the run that was sealed with that.
    reviewed: HashMap<Address, Address>,
}

/// Where a run stands among others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The index of its entry or, for a review, of the run that it reviews.
    pub audit: u64,
    /// The index of its own entry.
    pub sealed: u64,
}

/// What decides whether later runs are held to this one.
#[derive(Debug, Clone, Copy)]
pub struct Graded {
    pub place: Place,
    pub failed: bool,
    pub is_retracted: bool,
}

/// Why a run is held to an earlier one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Since {
    /// It is the last audit before it that still stands.
    #[default]
    Before,
    /// It passed, and this is the last audit before it that failed.
    Failure,
    /// It passed, and this is the first of the failures in a row that end with that one. The bar may have
    /// been lowered between two of them.
    FirstFailure,
    /// It would be one of those, had it not been retracted. A retraction must not hide a lowered bar.
    Retracted,
}

/// The newest run of each audit so far, by [`Place::audit`].
#[derive(Default)]
struct Audits {
    failed: BTreeMap<u64, usize>,
    others: BTreeMap<u64, usize>,
}

impl Reviews {
    /// `entries` are in the log's order.
    pub fn among<'a>(entries: impl IntoIterator<Item = &'a Logged>) -> Self {
        let (mut reviews, mut pending) = (Self::default(), None);
        for logged in entries {
            match logged.kind {
                // A review's judge is logged about the run that it reviews, just before its own run.
                Kind::Judge => {
                    pending = logged.about.filter(|run| reviews.sealed.contains_key(run));
                    reviews.reviewed.extend(pending.map(|run| (logged.subject, run)));
                }
                Kind::Run if !reviews.sealed.contains_key(&logged.subject) => {
                    reviews.sealed.insert(logged.subject, logged.index);
                    reviews.reviewed.extend(pending.take().map(|run| (logged.subject, run)));
                }
                _ => {}
            }
        }
        reviews
    }

    /// The run that this one is a review of. Without `run`, only the order of the entries tells.
    pub fn of(&self, address: &Address, run: Option<&Run>) -> Option<Address> {
        let name = run.map_or(Some(address), |run| run.objects.get(&Kind::Judge))?;
        self.reviewed.get(name).copied().filter(|reviewed| reviewed != address)
    }

    /// Absent for a run that is not among the entries.
    pub fn place(&self, address: &Address, run: Option<&Run>) -> Option<Place> {
        let sealed = *self.sealed.get(address)?;
        let audit = self.of(address, run).map_or(sealed, |reviewed| self.sealed[&reviewed]);
        Some(Place { audit, sealed })
    }
}

impl Place {
    /// That of an entry which is no review.
    pub fn of_entry(index: u64) -> Self {
        Self { audit: index, sealed: index }
    }
}

impl Audits {
    fn add(&mut self, at: usize, run: &Graded) {
        let Self { failed, others } = self;
        let (own, rest) = if run.failed { (failed, others) } else { (others, failed) };
        own.insert(run.place.audit, at);
        rest.remove(&run.place.audit);
    }

    /// The audit before this run's. If this run did not fail, also the last and the first of the
    /// latest failures in a row.
    fn before(&self, run: &Graded) -> [Option<usize>; 3] {
        let [failure, other] =
            [&self.failed, &self.others].map(|runs| runs.range(..run.place.audit).next_back());
        let last = failure.filter(|_| !run.failed);
        let first = last.and_then(|(last, _)| {
            let since = self.others.range(..last).next_back().map_or(0, |(audit, _)| *audit);
            self.failed.range(since..).next()
        });
        [failure.max(other), last, first].map(|found| found.map(|(_, at)| *at))
    }
}

/// For each run of one target, the positions in `runs` of those that its bar is measured against.
/// Only runs that were sealed before it count.
pub fn yardsticks(runs: &[Graded]) -> Vec<Vec<(Since, usize)>> {
    let (mut standing, mut ever) = (Audits::default(), Audits::default());
    let (mut all, mut sealed) = (vec![Vec::new(); runs.len()], Vec::from_iter(0..runs.len()));
    sealed.sort_by_key(|at| runs[*at].place.sealed);
    for at in sealed {
        let run = &runs[at];
        let stand = [Since::Before, Since::Failure, Since::FirstFailure]
            .into_iter()
            .zip(standing.before(run));
        let retracted = ever.before(run).map(|it| it.filter(|other| runs[*other].is_retracted));
        for (since, other) in stand.chain(retracted.map(|other| (Since::Retracted, other))) {
            let other = other.filter(|other| all[at].iter().all(|(_, known)| known != other));
            all[at].extend(other.map(|other| (since, other)));
        }
        ever.add(at, run);
        if !run.is_retracted {
            standing.add(at, run);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::Since::*;
    use super::*;

    /// The yardsticks of the last run. Each word is an audit's number, then `f` if the run failed
    /// and `r` if it is retracted.
    fn of_last(runs: &str) -> Vec<(Since, usize)> {
        let run = |(word, sealed): (&str, u64)| Graded {
            place: Place { audit: word[..1].parse().unwrap(), sealed },
            failed: word.contains('f'),
            is_retracted: word.contains('r'),
        };
        yardsticks(&Vec::from_iter(runs.split(' ').zip(0..).map(run))).pop().unwrap()
    }

    #[test]
    fn a_pass_is_held_to_the_audit_before_and_to_the_last_failure() {
        assert_eq!(of_last("0f 1 2"), [(Before, 1), (Failure, 0)]);
        assert_eq!(of_last("0f 1 2f"), [(Before, 1)]);
        assert_eq!(of_last("0f 1"), [(Before, 0)]);
    }

    #[test]
    fn a_failure_in_between_does_not_hide_a_lowered_bar() {
        assert_eq!(of_last("0f 1f 2"), [(Before, 1), (FirstFailure, 0)]);
        assert_eq!(of_last("0f 1 2f 3f 4f 5 6"), [(Before, 5), (Failure, 4), (FirstFailure, 2)]);
    }

    #[test]
    fn a_review_stands_for_its_audit_however_late_it_comes() {
        assert_eq!(of_last("0f 0"), []);
        assert_eq!(of_last("0f 1 0 3"), [(Before, 1)]);
        assert_eq!(of_last("0 1 0 1"), [(Before, 2)]);
        assert_eq!(of_last("0 1 0 0 4"), [(Before, 1)]);
    }

    #[test]
    fn a_retraction_takes_no_yardstick_away() {
        assert_eq!(of_last("0r 1"), [(Retracted, 0)]);
        assert_eq!(of_last("0fr 1 2"), [(Before, 1), (Retracted, 0)]);
        assert_eq!(of_last("0fr 1r 2"), [(Retracted, 1), (Retracted, 0)]);
    }
}
