//! What became of each failing item.

use std::sync::Arc;

use counterfoil_format::object::Kind;
use counterfoil_format::scores::{ItemScore, JudgeKind, Rate, SuiteScore};
use counterfoil_verify::harness::Transcript;
use serde::{Serialize, Serializer};

use super::Pair;
use super::answers::{self, Answers};
use crate::scored::{Scored, failing_answers};

/// One item that fails one suite, in either run.
#[derive(Debug, Clone, Serialize)]
pub struct Item {
    pub id: String,
    pub suite: String,
    pub outcome: ItemChange,
    /// Whether it bears on a verdict. A low score in a suite that passed both times does not.
    pub decisive: bool,
    pub before: Option<Mark>,
    pub after: Option<Mark>,
    /// Why, where the marks alone would mislead.
    pub note: Option<&'static str>,
    /// Shared by the item's results in every suite.
    #[serde(flatten, serialize_with = "shared")]
    pub answers: Arc<Answers>,
}

/// What became of an item, from the gravest to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemChange {
    NewlyFailing,
    NoLongerTested,
    StillFailing,
    /// It passes in one run and fails in the other, which could be chance or how they were reviewed.
    CannotTell,
    Fixed,
}

/// An item's result on one side.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Mark {
    pub score: Option<f64>,
    pub hard_failure: bool,
    /// Absent unless the question has several answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Which of them shows the failure.
    #[serde(skip)]
    answer: Option<u16>,
}

pub(super) const SAME_ANSWER: &str = "the answer is the one that failed; only its grading changed";
const ALTERED: &str = "its question, reference or sources changed";

/// The failing items of one suite.
pub(super) fn compare(pair: &Pair, suite: &str, old: &Scored, new: &Scored) -> Vec<Item> {
    let fails = |scored: &Scored| scored.suite.is_some_and(SuiteScore::falls_short);
    // An item can be mended through another, as when two languages must agree. A model may
    // simply judge the same answer differently the next time, as may another seed or interpreter.
    let (first, second) = (&pair.original.run, &pair.rerun.run);
    let alike = first.seed == second.seed && first.runtime == second.runtime;
    let steady = alike && pair.after.scores.judge != JudgeKind::Model || suite == "cross_language";
    let explained = pair.comparable
        && steady
        && old.items.iter().any(|item| item.failed && !pair.same_answer(&item.id));
    let case =
        Case { pair, old, new, explained, floor_is_bar: old.floor_is_bar(), gap: new.is_gap() };
    let unquoted = Arc::<Answers>::default();
    let added = new.items.iter().filter(|item| old.get(&item.id).is_none());
    let item = |item: &&ItemScore| {
        let (before, after) = (old.get(&item.id), new.get(&item.id));
        let (outcome, note) = case.outcome(&item.id, before, after)?;
        let hard = before.iter().chain(&after).any(|item| item.hard_failure);
        let mark = |&ItemScore { score, hard_failure, rate, answer, .. }: &ItemScore| Mark {
            score,
            hard_failure,
            rate,
            answer,
        };
        Some(Item {
            id: item.id.clone(),
            suite: suite.into(),
            outcome,
            decisive: hard
                || [(old, before), (new, after)]
                    .iter()
                    .any(|(suite, item)| fails(suite) && item.is_some_and(|item| item.failed)),
            before: before.map(mark),
            after: after.map(mark),
            note,
            answers: unquoted.clone(),
        })
    };
    old.items.iter().chain(added).filter_map(item).collect()
}

/// Gives each item its question and its answers, as far as they may be shown.
pub(super) fn quote(items: &mut [Item], runs: [Transcript; 2], shows: impl Fn(Kind, &str) -> bool) {
    let gravest = |mark: fn(&Item) -> Option<Mark>| {
        failing_answers(items.iter().filter_map(|item| {
            let mark = mark(item)?;
            Some((&*item.id, mark.hard_failure, mark.answer?))
        }))
    };
    let failing = [gravest(|item| item.before), gravest(|item| item.after)];
    let decisive_first = items.iter().filter(|item| item.decisive).chain(&*items);
    let shared = answers::take(decisive_first.map(|item| &*item.id), runs, failing, shows);
    for item in items {
        item.answers = shared.get(&item.id).cloned().unwrap_or_default();
    }
}

impl Pair<'_> {
    /// Whether an item's two results are not two answers to one question: it is new, or was altered,
    /// or is a check of the interface.
    pub(super) fn is_no_sample(&self, id: &str) -> bool {
        let (old, new) = (&self.original.transcript, &self.rerun.transcript);
        let is_new = !old.questions.is_empty() && !old.questions.contains_key(id);
        let is_check = old.interface != new.interface;
        self.altered.contains(id) || is_new && (new.questions.contains_key(id) || is_check)
    }

    /// Whether both answers to an item can be read, and have different words.
    pub(super) fn answer_changed(&self, id: &str) -> bool {
        let [old, new] = [self.original, self.rerun].map(|run| run.transcript.answers.get(id));
        old.zip(new).is_some_and(|(old, new)| !old.says_the_same(new))
    }

    /// Whether the target is known to have given the same thing for an item both times.
    pub(super) fn same_answer(&self, id: &str) -> bool {
        self.original.same_answer(self.rerun, id)
    }
}

struct Case<'a> {
    pair: &'a Pair<'a>,
    old: &'a Scored<'a>,
    new: &'a Scored<'a>,
    /// Whether a changed answer in the suite could account for an unchanged one that now passes.
    explained: bool,
    floor_is_bar: bool,
    gap: bool,
}

impl Case<'_> {
    /// Nothing counts as fixed unless it meets the original's test.
    fn outcome(
        &self,
        id: &str,
        before: Option<&ItemScore>,
        after: Option<&ItemScore>,
    ) -> Option<(ItemChange, Option<&'static str>)> {
        use ItemChange::*;
        let floor = self.old.suite.and_then(|suite| suite.floor).filter(|_| self.pair.comparable);
        let meets_old_floor =
            |item: &ItemScore| item.score.zip(floor).map(|(score, floor)| score >= floor);
        let altered = self.pair.altered.contains(id);
        let runs = [self.pair.original, self.pair.rerun];
        let in_both = !altered && runs.iter().all(|run| run.transcript.questions.contains_key(id));
        if !altered && self.old.unpaired.contains(id) && after.is_some_and(|item| item.failed) {
            let note = match self.pair.same_answer(id) {
                true => "the answer is the same; only its review differs",
                false => "the machine marked it alike, and a reviewer judged it in only one run",
            };
            let outcome = if before?.failed { StillFailing } else { CannotTell };
            return Some((outcome, Some(note)));
        }
        let Some(before) = before.filter(|item| item.failed) else {
            let after = after.filter(|item| item.failed)?;
            if self.gap && !altered && before.is_some_and(|before| before.score <= after.score) {
                return Some((
                    StillFailing,
                    Some("it scored no better before, and its group now lags"),
                ));
            }
            let raised = self.new.suite.and_then(|suite| suite.floor) > floor;
            return Some((
                NewlyFailing,
                match before {
                    None if self.old.lists_only_failures() && in_both => {
                        Some("the original lists only failures, and not this one")
                    }
                    None => Some("the original did not test it"),
                    _ if altered => Some(ALTERED),
                    _ if raised && !after.hard_failure && meets_old_floor(after) == Some(true) => {
                        Some("it would pass under the original's floor")
                    }
                    _ => None,
                },
            ));
        };
        if after.is_none() && self.new.lists_only_failures() && in_both {
            let passes = self.new.suite.is_some_and(|suite| !suite.falls_short());
            return Some(match (self.pair.same_answer(id), passes) {
                (true, _) => (StillFailing, Some(SAME_ANSWER)),
                (_, true) => (Fixed, Some("the suite passes, and no longer lists it as failing")),
                _ => (
                    StillFailing,
                    Some("it is no longer listed, but the suite fails and may not list all"),
                ),
            });
        }
        let Some(after) = after.filter(|item| item.failed || item.score.is_some()) else {
            let questions = &self.pair.rerun.transcript.questions;
            return Some((
                NoLongerTested,
                Some(match self.new.suite {
                    None => "the suite was dropped",
                    _ if self.pair.original.transcript.questions.contains_key(id)
                        && !questions.contains_key(id) =>
                    {
                        "the question was dropped"
                    }
                    _ if altered => ALTERED,
                    _ => "the suite no longer scores it",
                }),
            ));
        };
        // A floor is a bar for the suite's mean. Where the suite meets it, the hard failure was the finding.
        let mended = before.hard_failure
            && !after.hard_failure
            && self.pair.comparable
            && after.score > before.score
            && self.new.suite.and_then(|suite| suite.score) >= floor;
        let low = after.failed || self.floor_is_bar && meets_old_floor(after) == Some(false);
        Some(match () {
            () if after.hard_failure && !before.hard_failure => {
                (NewlyFailing, Some("it scored low, and is now a hard failure"))
            }
            () if after.failed && !mended => (StillFailing, None),
            () if altered => (NoLongerTested, Some(ALTERED)),
            () if low && !mended => (StillFailing, Some("it passes only under the lowered floor")),
            () if !self.explained && self.pair.same_answer(id) => (StillFailing, Some(SAME_ANSWER)),
            () if self.pair.same_answer(id) => (Fixed, Some("through a change in another answer")),
            () if low => (
                Fixed,
                Some("the hard failure is gone, though the score is below the suite's floor"),
            ),
            () if !self.pair.comparable => {
                (Fixed, Some("by the re-run's own grading, which differs"))
            }
            () => (Fixed, None),
        })
    }
}

fn shared<S: Serializer>(answers: &Arc<Answers>, serializer: S) -> Result<S::Ok, S::Error> {
    answers.as_ref().serialize(serializer)
}
