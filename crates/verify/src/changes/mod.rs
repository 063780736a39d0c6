//! What differs between two runs, or a run and its plan, and whether that moves the bar.

mod change;
mod dataset;
mod judge;
mod method;
pub(crate) mod plan_diff;
mod review;
mod run_contents;
mod withheld;

use counterfoil_format::object::{Kind, Run, describe_runtime};
use counterfoil_format::text;

pub use change::{Aspect, Change, Changes, Effect};
pub use method::of_method;
pub use plan_diff::Departure;
pub use run_contents::RunContents;

use crate::harness::Harnesses;
use judge::Grading;

impl Changes {
    pub fn between(harnesses: Harnesses, before: &RunContents, after: &RunContents) -> Self {
        let mut changes = Self::default();
        dataset::compare(before, after, &mut changes);
        changes.responses(before, after);
        let [old, new] = [before, after].map(|side| Grading::of_run(&side.run, &side.evidence));
        method::compare(harnesses, old, new, &mut changes);
        review::compare(before, after, &mut changes);
        let seed = |run: &Run| run.seed.map_or("none".into(), |seed| seed.to_string());
        let (old, new) = (&before.run, &after.run);
        if old.seed != new.seed {
            let detail = format!("the seed went from {} to {}", seed(old), seed(new));
            changes.add(Aspect::Seed, Effect::Neutral, detail);
        }
        if old.runtime != new.runtime {
            let [old, new] = [old, new].map(|run| describe_runtime(&run.runtime));
            changes.add(
                Aspect::Interpreter,
                Effect::Neutral,
                format!("graded on {old}, then on {new}"),
            );
        }
        changes
    }

    fn responses(&mut self, before: &RunContents, after: &RunContents) {
        let (old, new) = (&before.transcript, &after.transcript);
        if old.interface.as_ref().map(|file| file.address)
            != new.interface.as_ref().map(|file| file.address)
        {
            self.add(
                Aspect::Responses,
                Effect::Neutral,
                "the snapshot of the interface differs".into(),
            );
        }
        if old.answers.is_empty() || new.answers.is_empty() {
            // Two recordings of the same answers differ too, in their times.
            if !before.shares(after, Kind::Recording) {
                self.unknown.insert(Aspect::Responses);
            }
            return;
        }
        let asked = |id: &&String| {
            [old, new].iter().all(|run| run.questions.is_empty() || run.questions.contains_key(*id))
        };
        let withheld = withheld::ids([&before.evidence, &after.evidence]);
        if !withheld.is_empty() && !before.shares(after, Kind::Recording) {
            self.unknown.insert(Aspect::Responses);
        }
        let only_new = new.answers.keys().filter(|id| !old.answers.contains_key(*id));
        let ids: Vec<_> = old
            .answers
            .keys()
            .chain(only_new)
            .filter(asked)
            .filter(|id| !withheld.contains(id))
            .collect();
        let differing: Vec<_> =
            ids.iter().filter(|id| old.answers.get(**id) != new.answers.get(**id)).collect();
        if !differing.is_empty() {
            let (count, all) = (differing.len(), text::count(ids.len(), "answer"));
            let detail = format!("{count} of {all} changed: {}", text::some_of(differing));
            self.add(Aspect::Responses, Effect::Neutral, detail);
        }
    }
}
