//! Changes to how answers are graded: the harness, the judge, the suites and their floors.
//! None of this reads a report or a recording.

use std::collections::BTreeMap;

use counterfoil_format::object::{File, Kind, Run, Tree};
use counterfoil_format::scores::Scores;
use counterfoil_format::text::some_of;

use super::change::{Aspect, Changes, Effect, differing, differing_files};
use super::judge::{self, Grading};
use crate::harness::{Evidence, Harnesses, builtin};
use crate::review::is_reviewed;
use crate::source::Source;

/// How a run's method differs from an earlier one's. It is quick enough for every run of a long
/// history, so any edit of the dataset's files counts as one of the questions.
pub fn of_method(source: &dyn Source, harnesses: Harnesses, before: &Run, after: &Run) -> Changes {
    let differs = |kind: &Kind| before.objects.get(kind) != after.objects.get(kind);
    let kinds: &[Kind] = match [Kind::Dataset, Kind::Judge, Kind::Harness].iter().any(differs) {
        true => &[Kind::Dataset, Kind::Judge, Kind::Harness],
        false => &[],
    };
    let [old, new] = [before, after].map(|run| Evidence::readable(source, &run.objects, kinds));
    let mut changes = Changes::default();
    compare(harnesses, Grading::of_run(before, &old), Grading::of_run(after, &new), &mut changes);
    changes.list.retain(|change| change.effect != Effect::Neutral);
    let graded = |file: &&File| !["interface.html", "DATASET.md"].contains(&&*file.path);
    let trees = old.trees.get(&Kind::Dataset).zip(new.trees.get(&Kind::Dataset));
    let same = trees.is_some_and(|(old, new)| {
        differing_files(old.files().iter().filter(graded), new.files().iter().filter(graded))
            .is_empty()
    });
    let [old_rules, new_rules] = [&old, &new]
        .map(|side| builtin::rules(side.trees.get(&Kind::Harness)).map(|rules| rules.version));
    if old_rules.is_some() && old_rules < new_rules {
        // Newer rules are not the auditor's choice.
        let harness = changes.list.iter_mut().filter(|change| change.aspect == Aspect::Harness);
        harness.for_each(|change| change.effect = Effect::Neutral);
    }
    if differs(&Kind::Dataset) && !same {
        let detail = "the questions, their right answers or their sources were edited";
        changes.add(Aspect::Questions, Effect::MayMove, detail.into());
    }
    if is_reviewed(&old).zip(is_reviewed(&new)).is_some_and(|(old, new)| old != new) {
        changes.add(Aspect::Review, Effect::Neutral, "people reviewed only one of the two".into());
    }
    changes.list.sort_by_key(|change| (change.effect, change.aspect));
    changes
}

pub(super) fn compare(
    harnesses: Harnesses,
    before: Grading,
    after: Grading,
    changes: &mut Changes,
) {
    judge::compare(harnesses, before, after, changes);
    if let Some((old, new)) = before.scores.zip(after.scores) {
        suites(old, new, changes);
    }
    let addresses = [before, after].map(|side| side.objects.get(&Kind::Harness));
    let trees = [before, after].map(|side| side.evidence.trees.get(&Kind::Harness));
    let detail = match (addresses, trees) {
        ([None, None], _) => return changes.unknown.extend([Aspect::Harness]),
        ([old, new], _) if old == new => return,
        (_, [Some(old), Some(new)]) => harness(harnesses, old, new),
        _ => "the grading code differs, and cannot be read here".into(),
    };
    changes.add(Aspect::Harness, Effect::MayMove, detail);
}

fn harness(harnesses: Harnesses, old: &Tree, new: &Tree) -> String {
    let name = |tree: &Tree| {
        harnesses.adapter(tree).map_or("an unknown harness".into(), |adapter| adapter.name())
    };
    let files = differing_files(old.files(), new.files());
    match (name(old), name(new)) {
        (old, new) if old != new => format!("graded by {old}, then by {new}"),
        _ if files.is_empty() => "the grading code is run in another way".into(),
        _ => format!("the grading code differs in {}", some_of(files)),
    }
}

fn suites(before: &Scores, after: &Scores, changes: &mut Changes) {
    let [old, new] = [before, after].map(|scores| -> BTreeMap<_, _> {
        scores.suites.iter().map(|suite| (&suite.suite, suite.floor)).collect()
    });
    for (suite, old, new) in differing(&old, &new) {
        let (aspect, effect, what) = match (old, new) {
            (None, _) => (Aspect::Suites, Effect::Raises, "was added".into()),
            (_, None) => (Aspect::Suites, Effect::Moves, "was dropped".into()),
            (Some(Some(old)), Some(Some(new))) if new > old => {
                (Aspect::Floors, Effect::Raises, format!("was raised from {old} to {new}"))
            }
            (Some(Some(old)), Some(Some(new))) => {
                (Aspect::Floors, Effect::Moves, format!("was lowered from {old} to {new}"))
            }
            (_, Some(Some(new))) => (Aspect::Floors, Effect::Raises, format!("was set at {new}")),
            _ => (Aspect::Floors, Effect::Moves, "was removed".into()),
        };
        let subject = if aspect == Aspect::Floors { "the floor of" } else { "the suite" };
        changes.add(aspect, effect, format!("{subject} {suite} {what}"));
    }
}
