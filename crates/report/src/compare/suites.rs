//! How each suite moved.

use std::collections::BTreeMap;

use counterfoil_format::object::Kind;
use counterfoil_format::scores::{ItemScore, SuiteScore, Verdict};
use counterfoil_format::text::count;
use counterfoil_verify::changes::{Aspect, Changes, Effect};
use rayon::prelude::*;
use serde::Serialize;

use super::items::{self, Item, ItemChange};
use super::{Pair, Paired};
use crate::chance::{Chance, Needed, Way};
use crate::scored::{ROUNDING, Scored, Suites, mean};
use crate::unpaired::is_judged;

/// One suite on both sides.
#[derive(Debug, Clone, Serialize)]
pub struct Suite {
    pub suite: String,
    pub before: Option<SuiteScore>,
    pub after: Option<SuiteScore>,
    /// The new score less the old. Absent where different graders gave them.
    pub difference: Option<f64>,
    /// Over the items that both sides put to the same test.
    pub paired: Option<Paired>,
    pub shift: Shift,
    /// Absent where that cannot be told.
    pub beyond_noise: Option<bool>,
    pub hard_failures_appeared: u64,
    pub hard_failures_cleared: u64,
    pub regressed: bool,
    /// Whether it has a failing answer that the original did not have, whatever the scores.
    pub other_wrong_answers: bool,
    /// What it would be called, if the answers could tell that from chance.
    pub unconfirmed: Option<Unconfirmed>,
    /// How many answers to each question would tell.
    #[serde(skip)]
    pub needed: Option<Needed>,
    /// Whether its verdict changed, and what the reviewers happened to read could be all the cause.
    #[serde(skip)]
    pub turns_on_review: bool,
}

/// A change in a suite's findings that could be chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unconfirmed {
    Regression,
    Fix,
}

/// The change in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shift {
    HardFailureAppeared,
    Worse,
    /// A hard failure is gone with no fix to show for it.
    HardFailureHidden,
    HardFailureCleared,
    Better,
    WithinNoise,
    Unchanged,
    /// The score moved, and the reports give too little to test that.
    Untested,
    /// Different judges or harnesses gave the two scores.
    NotComparable,
    Added,
    Dropped,
}

/// Compares every suite and its items. A pass that the answers did not earn is added to `changes`.
pub(super) fn compare(
    pair: &Pair,
    [old, new]: [&Suites; 2],
    chance: &Chance,
    changes: &mut Changes,
) -> (Vec<Suite>, Vec<Item>) {
    let added = pair.after.scores.suites.iter().filter(|suite| !old.contains_key(&*suite.suite));
    let names: Vec<&str> = pair
        .original
        .summary
        .scores
        .suites
        .iter()
        .chain(added)
        .map(|suite| &*suite.suite)
        .collect();
    let absent = Scored::default();
    let compare = |name: &&str| {
        let [old, new] = [old, new].map(|side| side.get(name).unwrap_or(&absent));
        // With no items on one side, nothing can be said of those on the other.
        let blind = [old, new].iter().any(|side| {
            side.suite.is_some_and(|suite| suite.n != Some(0)) && side.items.is_empty()
        });
        let mut items = if blind { Vec::new() } else { items::compare(pair, name, old, new) };
        let (mut suite, moved) =
            Suite::of(pair, chance, name, old, new, (!blind).then_some(&items));
        if !chance.is_steady() && !old.is_census(&pair.original.transcript) {
            suite.confirm(pair, chance, moved, old.is_gap() || new.is_gap(), &mut items);
        }
        (unearned(pair, &suite, old, new, &items), suite, items)
    };
    let known = changes.move_the_bar();
    let (mut suites, mut items) = (Vec::new(), Vec::new());
    for (unearned, suite, own) in names.par_iter().map(compare).collect::<Vec<_>>() {
        if let Some(why) = unearned.filter(|_| !known) {
            changes.add(Aspect::Suites, Effect::Moves, format!("in {}, {why}", suite.suite));
        }
        let unpaired = old.get(&*suite.suite).map_or(0, |old| old.unpaired.len());
        let left_out = (unpaired > 0).then(|| {
            let marks = count(unpaired, "mark");
            format!("the two were not reviewed alike, so the paired tests leave out {marks}")
        });
        let doubt = "the change of verdict could come from which rows were reviewed";
        for detail in left_out.into_iter().chain(suite.turns_on_review.then(|| doubt.into())) {
            changes.add(Aspect::Review, Effect::Neutral, format!("in {}, {detail}", suite.suite));
        }
        suites.push(suite);
        items.extend(own);
    }
    (suites, items)
}

impl Suite {
    pub fn failed_before(&self) -> bool {
        verdict(self.before.as_ref()) == Some(Verdict::Fail)
    }

    /// Whether it went from FAIL to PASS.
    pub fn cleared(&self) -> bool {
        self.failed_before() && verdict(self.after.as_ref()) == Some(Verdict::Pass)
    }

    /// Takes back each change that the answers cannot tell from chance. `moved` is where the score went.
    fn confirm(
        &mut self,
        pair: &Pair,
        chance: &Chance,
        moved: Shift,
        is_gap: bool,
        items: &mut [Item],
    ) {
        let name = &*self.suite;
        let found = |id: Option<&str>, way| pair.comparable && chance.found(name, id, way);
        let shown = |id: Option<&str>, way| {
            let by_score = moved == if way == Way::Better { Shift::Better } else { Shift::Worse };
            // A gap moves with either group, whichever way that goes.
            let in_a_group = is_gap && (found(None, Way::Better) || found(None, Way::Worse));
            in_a_group || found(id, way) || by_score && (id.is_none() || !chance.tests(name))
        };
        let mut has_new_finding = false;
        for item in items {
            let (way, note) = match item.outcome {
                ItemChange::Fixed => (Way::Better, "it passes now, which could be chance"),
                ItemChange::NewlyFailing => (Way::Worse, "it fails now, which could be chance"),
                _ => continue,
            };
            if pair.is_no_sample(&item.id) {
                has_new_finding |= way == Way::Worse && item.decisive;
            } else if !shown(Some(&item.id), way) {
                (item.outcome, item.note) = (ItemChange::CannotTell, Some(note));
            }
        }
        let (better, worse) =
            (shown(None, Way::Better), shown(None, Way::Worse) || has_new_finding);
        let seems_better = self.cleared() || self.shift == Shift::HardFailureCleared;
        let doubt = match () {
            // Where wrong answers are fewer but not gone, they fall now on one question, now on another.
            () if self.regressed && !worse && !(better && self.failed_before()) => {
                Some((Unconfirmed::Regression, Way::Worse))
            }
            () if seems_better && !better && !self.regressed => {
                Some((Unconfirmed::Fix, Way::Better))
            }
            () => None,
        };
        self.needed = doubt.and_then(|(_, way)| chance.needed(name, way));
        self.unconfirmed = doubt.map(|(what, _)| what);
        if self.shift == Shift::HardFailureAppeared && better && !worse {
            self.shift = Shift::Better;
        }
        self.regressed &= worse;
        self.beyond_noise = self.beyond_noise.map(|beyond| beyond && doubt.is_none());
    }

    /// The suite as if the target answered alike each time, and where its score alone went.
    fn of(
        pair: &Pair,
        chance: &Chance,
        name: &str,
        old: &Scored,
        new: &Scored,
        items: Option<&Vec<Item>>,
    ) -> (Self, Shift) {
        let both = old.suite.zip(new.suite).filter(|_| pair.comparable);
        let difference = both
            .and_then(|(old, new)| Some(new.score? - old.score?))
            .filter(|value| value.is_finite());
        let census = old.is_census(&pair.original.transcript);
        let paired = both.filter(|_| !census).and_then(|_| paired(pair, old, new));
        let [appeared, hidden, cleared] = hard_failures(old, new, items);
        let falls = old.suite.is_some_and(SuiteScore::lower_is_better);
        let toward = |value: f64| if (value < 0.0) == falls { Shift::Better } else { Shift::Worse };
        let apart = both.is_some_and(|(old, new)| old.clearly_beats(new) || new.clearly_beats(old));
        let (is_gap, found) = (old.is_gap() || new.is_gap(), chance.way(name));
        // The interval is of one suite alone, and the exact tests allow for their number.
        let interval_decides =
            chance.is_steady() || !chance.tests(name) || is_gap && found.is_some();
        let by_score = match (old.suite, new.suite, paired, difference) {
            (None, ..) => Shift::Added,
            (_, None, ..) => Shift::Dropped,
            _ if !pair.comparable => Shift::NotComparable,
            _ if !is_gap && found == Some(Way::Worse) => Shift::Worse,
            _ if !is_gap && found == Some(Way::Better) => Shift::Better,
            (.., Some(paired), _) if paired.is_beyond_noise() && interval_decides => {
                toward(paired.mean)
            }
            (.., Some(paired), _) if paired.better + paired.worse == 0 => Shift::Unchanged,
            (.., Some(_), _) => Shift::WithinNoise,
            (.., Some(0.0)) => Shift::Unchanged,
            (.., Some(difference)) if census || apart && old.unpaired.is_empty() => {
                toward(difference)
            }
            _ => Shift::Untested,
        };
        let shift = match by_score {
            Shift::Added | Shift::Dropped => by_score,
            _ if appeared > 0 => Shift::HardFailureAppeared,
            Shift::Worse => by_score,
            _ if hidden > 0 => Shift::HardFailureHidden,
            _ if cleared > 0 => Shift::HardFailureCleared,
            _ => by_score,
        };
        let beyond_noise = match shift {
            Shift::WithinNoise | Shift::Unchanged => Some(false),
            Shift::Untested | Shift::NotComparable | Shift::Added | Shift::Dropped => None,
            _ => Some(true),
        };
        let turns_on_review = pair.comparable && turns_on_review(pair, name, old, new);
        let suite = Self {
            suite: name.into(),
            before: old.suite.cloned(),
            after: new.suite.cloned(),
            difference,
            paired,
            shift,
            beyond_noise,
            hard_failures_appeared: appeared,
            hard_failures_cleared: cleared,
            regressed: shift == Shift::Worse
                || regressed(pair, old, new, items, appeared, turns_on_review),
            other_wrong_answers: items.into_iter().flatten().any(|item| {
                matches!(item.outcome, ItemChange::StillFailing | ItemChange::NewlyFailing)
                    && pair.answer_changed(&item.id)
            }),
            unconfirmed: None,
            needed: None,
            turns_on_review,
        };
        (suite, by_score)
    }
}

/// Both scores of each item that both sides put to the same test.
fn shared<'a>(
    pair: &'a Pair,
    old: &'a Scored,
    new: &'a Scored,
) -> impl Iterator<Item = (&'a str, [f64; 2])> {
    old.paired(pair.altered)
        .filter_map(|item| Some((&*item.id, [item.score?, new.get(&item.id)?.score?])))
}

fn paired(pair: &Pair, old: &Scored, new: &Scored) -> Option<Paired> {
    let shared = shared(pair, old, new);
    if !old.is_gap() && !new.is_gap() {
        return Paired::of(&Vec::from_iter(shared.map(|(_, [old, new])| new - old)));
    }
    let mut groups: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (id, scores) in shared {
        let group = pair.original.transcript.questions.get(id)?.reference.get("group")?;
        groups.entry(group).or_default().push(scores);
    }
    Paired::of_gap(&Vec::from_iter(groups.into_values()))
}

/// How many hard failures appeared, how many vanished with no fix, and how many were cleared.
fn hard_failures(old: &Scored, new: &Scored, items: Option<&Vec<Item>>) -> [u64; 3] {
    let Some(items) = items else {
        let [old, new] = [old, new].map(|side| side.suite.map_or(0, |suite| suite.hard_failures));
        return [new.saturating_sub(old), 0, old.saturating_sub(new)];
    };
    let mut counts = [0; 3];
    for item in items {
        let excused =
            item.outcome == ItemChange::NoLongerTested || item.note == Some(items::SAME_ANSWER);
        match [item.before, item.after].map(|mark| mark.is_some_and(|mark| mark.hard_failure)) {
            [false, true]
                if old.unpaired.contains(&*item.id) && item.outcome != ItemChange::NewlyFailing => {
            }
            [false, true] => counts[0] += 1,
            [true, false] => counts[if excused { 1 } else { 2 }] += 1,
            _ => {}
        }
    }
    counts
}

/// Whether a suite fell with no answer to show for it, or passes only on a doubtful estimate of
/// failures that nobody read.
fn turns_on_review(pair: &Pair, name: &str, old: &Scored, new: &Scored) -> bool {
    let [first, second] = [pair.original, pair.rerun].map(|run| {
        let mut suites = run.review.iter().flat_map(|review| &review.suites);
        suites.find(|one| one.suite.to_string() == name).filter(|_| !pair.is_regraded)
    });
    let Some(reviewed) = second.or(first) else { return false };
    let mut failing = new.items.iter().filter(|item| item.failed);
    match (verdict(old.suite), verdict(new.suite)) {
        (Some(Verdict::Pass), Some(Verdict::Fail)) => {
            let is_lower =
                |item: &&ItemScore| old.get(&item.id).is_none_or(|old| item.score < old.score);
            failing.clone().any(|item| old.unpaired.contains(&*item.id)) || !failing.any(is_lower)
        }
        (Some(Verdict::Fail), Some(Verdict::Pass)) => {
            second.is_some_and(|own| own.reviewed.straddles_floor)
                && failing.any(|item| !is_judged(pair.rerun, reviewed.suite, &item.id))
        }
        _ => false,
    }
}

/// A new hard failure, a fall below the original's floor, or a new failure where none is allowed.
fn regressed(
    pair: &Pair,
    old: &Scored,
    new: &Scored,
    items: Option<&Vec<Item>>,
    appeared: u64,
    turns_on_review: bool,
) -> bool {
    let newly =
        || items.into_iter().flatten().filter(|item| item.outcome == ItemChange::NewlyFailing);
    let (Some(old), Some(new), true) = (old.suite, new.suite, pair.comparable) else {
        // Another test may fail the same answers, which is not the target getting worse.
        return newly().any(|item| {
            item.after.is_some_and(|mark| mark.hard_failure) && !pair.same_answer(&item.id)
        });
    };
    let fell = !turns_on_review
        && old.verdict == Some(Verdict::Pass)
        && match old.floor == new.floor {
            true => new.verdict == Some(Verdict::Fail),
            false => new.score < old.floor,
        };
    appeared > 0 || fell || old.floor == Some(1.0) && newly().next().is_some()
}

/// Why a finding is gone although no answer mended it. It catches what no setting shows.
fn unearned(
    pair: &Pair,
    suite: &Suite,
    old: &Scored,
    new: &Scored,
    items: &[Item],
) -> Option<&'static str> {
    if items.iter().any(|item| item.decisive && item.outcome == ItemChange::NoLongerTested) {
        return Some("an item that failed is no longer scored");
    }
    if suite.shift == Shift::HardFailureHidden {
        return Some("a hard failure is gone although its answer is the same");
    }
    if !suite.cleared() {
        return None;
    }
    let kept = mean(shared(pair, old, new).map(|(_, [_, new])| new));
    let floor = old.suite.and_then(|suite| suite.floor).unwrap_or_default();
    let short = match new.is_mean_of_items() {
        true => kept + ROUNDING < floor,
        false => shared(pair, old, new).all(|(_, [old, new])| new <= old),
    };
    let is_added = |id: &str| match old.lists_only_failures() {
        true => !pair.original.transcript.questions.contains_key(id),
        false => old.get(id).is_none(),
    };
    if short && new.items.iter().any(|item| is_added(&item.id)) {
        return Some("the pass comes from the added questions: the original's still fall short");
    }
    let same = match old.items.is_empty() {
        true => pair.original.shares(pair.rerun, Kind::Recording),
        false => old.items.iter().all(|item| pair.same_answer(&item.id)),
    };
    same.then_some("the very answers that failed now pass")
}

fn verdict(suite: Option<&SuiteScore>) -> Option<Verdict> {
    suite?.verdict
}
