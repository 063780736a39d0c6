//! Each suite's scores over time.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use counterfoil_format::object::{Address, Kind};
use counterfoil_format::scores::{SuiteScore, Verdict};
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::source::Source;
use jiff::Timestamp;
use serde::Serialize;

use super::event::Event;
use crate::chance::{self, Chance, Side, Way};
use crate::scored::{Scored, by_suite};
use crate::unpaired;

/// One suite across the runs that stand.
#[derive(Debug, Clone, Serialize)]
pub struct Trend {
    pub suite: String,
    /// From the first run under the suite's latest method to the last.
    pub direction: Direction,
    /// Whether a change in its verdict or its hard failures could be chance.
    pub could_be_chance: bool,
    /// How many runs that covers.
    pub runs: usize,
    /// How many of those it failed.
    pub failed_runs: usize,
    /// Whether the latest run that stands no longer has this suite.
    pub dropped: bool,
    /// The last run that has it.
    #[serde(skip)]
    pub last: Address,
    /// The events hold the same figures.
    #[serde(skip)]
    pub points: Vec<Point>,
}

/// One suite in one run.
#[derive(Debug, Clone)]
pub struct Point {
    /// The run's place among those that stand, from zero.
    pub place: usize,
    pub claimed: Timestamp,
    pub score: SuiteScore,
    /// Whether the method changed since the point before, so that no line may join them.
    pub new_method: bool,
}

/// Where a suite has gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Its interval lies wholly on the good side of the first, or its answers show a gain.
    Better,
    /// Its interval lies wholly on the bad side of the first, or its answers show a loss.
    Worse,
    /// Every run has the same result, and no other answer is known to fail now than at first.
    Unchanged,
    /// The result is the same, and other answers fail than at first.
    OtherFailures,
    /// Its verdict changed more than once, or it moved and came back to where it began.
    Mixed,
    /// The results differ, and that could be chance.
    Unclear,
    /// Only one run has the latest method.
    TooFew,
}

/// What the answers of two runs show.
#[derive(Default)]
struct Shown {
    is_steady: bool,
    /// Where each suite went, if a test found that it moved.
    ways: HashMap<String, Way>,
    /// The suites that are checklists, and so have no noise.
    censuses: HashSet<String>,
    /// The suites that were not reviewed alike, with how their other hard failures changed.
    unlike: HashMap<String, Ordering>,
    /// The suites in which the later run has a failing answer that the earlier did not.
    other_failures: HashSet<String>,
}

/// `recordings` are the target's, oldest first.
pub(super) fn of(
    events: &[Event],
    recordings: &[Address],
    source: &dyn Source,
    harnesses: Harnesses,
) -> Vec<Trend> {
    let standing = events.iter().filter(|event| event.stands());
    let runs = Vec::from_iter(standing.filter_map(|event| Some((event, event.scores.as_ref()?))));
    let mut suites: Vec<(&str, Vec<Point>)> = Vec::new();
    let (mut places, mut method_since) = (HashMap::new(), 0);
    for (place, (event, scores)) in runs.iter().enumerate() {
        if !event.method_changed.is_empty() {
            method_since = place;
        }
        for score in &scores.suites {
            let at = *places.entry(&score.suite).or_insert_with(|| {
                suites.push((&score.suite, Vec::new()));
                suites.len() - 1
            });
            let points = &mut suites[at].1;
            let new_method = points.last().is_some_and(|last| last.place < method_since);
            points.push(Point {
                place,
                claimed: event.entry.claimed,
                score: score.clone(),
                new_method,
            });
        }
    }
    let mut shown = HashMap::new();
    let trend = |(suite, points): (&str, Vec<Point>)| {
        let latest = &points[points.iter().rposition(|point| point.new_method).unwrap_or(0)..];
        let verdicts = Vec::from_iter(latest.iter().filter_map(|point| point.score.verdict));
        let result = |point: &Point| (point.score.score, point.score.hard_failures);
        let mut shown =
            |first: &Point, last: &Point, judge: &dyn Fn(&Shown) -> (Direction, bool)| {
                let ends = [first.place, last.place];
                let read = || Shown::of(ends.map(|at| runs[at].0), recordings, source, harnesses);
                judge(shown.entry(ends).or_insert_with(|| read().unwrap_or_default()))
            };
        let (direction, could_be_chance) = match latest {
            _ if verdicts.chunk_by(|a, b| a == b).count() > 2 => (Direction::Mixed, false),
            [first, between @ .., last]
                if result(first) == result(last)
                    && between.iter().any(|own| result(own) != result(first)) =>
            {
                (Direction::Mixed, false)
            }
            [first, .., last] if first.score == last.score => {
                let recording =
                    |point: &Point| runs[point.place].0.run.as_ref()?.objects.get(&Kind::Recording);
                let is_flawless = last.score.score == Some(1.0) && last.score.hard_failures == 0;
                if is_flawless || recording(first) == recording(last) {
                    (Direction::Unchanged, false)
                } else {
                    shown(first, last, &|shown| match shown.other_failures.contains(suite) {
                        true => (Direction::OtherFailures, false),
                        false => (Direction::Unchanged, false),
                    })
                }
            }
            [first, .., last] => {
                shown(first, last, &|shown| direction(&first.score, &last.score, shown))
            }
            _ => (Direction::TooFew, false),
        };
        let last = points.last().map_or(0, |point| point.place);
        Trend {
            suite: suite.into(),
            direction,
            could_be_chance,
            runs: latest.len(),
            failed_runs: verdicts.iter().filter(|verdict| **verdict == Verdict::Fail).count(),
            dropped: last + 1 < runs.len(),
            last: runs[last].0.entry.address,
            points,
        }
    };
    suites.into_iter().map(trend).collect()
}

impl Shown {
    fn of(
        ends: [&Event; 2],
        recordings: &[Address],
        source: &dyn Source,
        harnesses: Harnesses,
    ) -> Option<Self> {
        let read = |end: &Event| {
            RunContents::of(source, harnesses, end.run.clone()?, &end.release.copies).ok()
        };
        let (first, last) = rayon::join(|| read(ends[0]), || read(ends[1]));
        let runs = [first?, last?];
        let sides =
            runs.each_ref().map(|run| Side { summary: &run.summary, transcript: &run.transcript });
        let [mut old, new] = sides.map(|side| by_suite(side.summary));
        unpaired::mark(runs.each_ref(), &mut old, &new);
        let suites = [old, new];
        let unlike = suites[0].iter().filter(|(_, old)| !old.unpaired.is_empty());
        let unlike = unlike.filter_map(|(name, old)| {
            let hard = |side: &Scored| {
                let hard = side.items.iter().filter(|item| item.hard_failure);
                hard.filter(|item| !old.unpaired.contains(&*item.id)).count()
            };
            Some(((*name).into(), hard(suites[1].get(name)?).cmp(&hard(old))))
        });
        let recorded = || chance::recorded(source, recordings.into());
        let chance = Chance::of(sides, suites.each_ref(), &HashSet::new(), recorded);
        let means = suites[0].iter().filter(|(_, scored)| !scored.is_gap());
        let censuses = suites[0].iter().filter(|(_, own)| own.is_census(sides[0].transcript));
        let other_failures = suites[1].iter().filter(|(name, new)| {
            new.items.iter().filter(|item| item.failed).any(|item| {
                let before = suites[0].get(*name).and_then(|old| old.get(&item.id));
                let [old, new] = sides.map(|side| side.transcript.answers.get(&item.id));
                before.is_some_and(|before| !before.failed)
                    || old.zip(new).is_some_and(|(old, new)| !old.says_the_same(new))
            })
        });
        Some(Self {
            other_failures: other_failures.map(|(name, _)| (*name).into()).collect(),
            is_steady: chance.is_steady(),
            unlike: unlike.collect(),
            ways: means.filter_map(|(name, _)| Some(((*name).into(), chance.way(name)?))).collect(),
            censuses: censuses.map(|(name, _)| (*name).into()).collect(),
        })
    }
}

/// Where a suite went, and whether a change in its findings could be chance.
fn direction(first: &SuiteScore, last: &SuiteScore, shown: &Shown) -> (Direction, bool) {
    let is_sure = shown.is_steady || shown.censuses.contains(&first.suite);
    let (way, unlike) = (shown.ways.get(&first.suite), shown.unlike.get(&first.suite).copied());
    let hard = unlike.unwrap_or(last.hard_failures.cmp(&first.hard_failures));
    let beats = |one: &SuiteScore, other| unlike.is_none() && one.clearly_beats(other);
    if is_sure && hard.is_gt() || beats(first, last) || way == Some(&Way::Worse) {
        (Direction::Worse, false)
    } else if is_sure && hard.is_lt() || beats(last, first) || way == Some(&Way::Better) {
        (Direction::Better, false)
    } else if first.score == last.score && hard.is_eq() && first.verdict == last.verdict {
        let is_swapped = shown.other_failures.contains(&first.suite);
        (if is_swapped { Direction::OtherFailures } else { Direction::Unchanged }, false)
    } else {
        (Direction::Unclear, !is_sure && (hard.is_ne() || first.verdict != last.verdict))
    }
}
