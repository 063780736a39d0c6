//! A re-run against its original: are the findings fixed, or did the bar move?

mod answers;
mod items;
mod paired;
mod regrade;
mod sides;
mod suites;
mod timeline;

use std::collections::{BTreeSet, HashSet};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::object::{Kind, Run};
use counterfoil_format::scores::{Scores, SuiteScore, Summary, Verdict};
use counterfoil_verify::changes::{Aspect, Change, Changes, Effect, RunContents};
use counterfoil_verify::harness::{Harnesses, ReplayOptions, builtin};
use counterfoil_verify::{Status, Verification};
use serde::Serialize;

pub use answers::Answers;
pub use items::{Item, ItemChange, Mark};
pub use paired::Paired;
pub use sides::{Verified, verify_both};
pub use suites::{Shift, Suite, Unconfirmed};

use crate::chance::{self, Chance, Needed, Steadiness};
use crate::history::Event;
use crate::scored::by_suite;
use crate::unpaired;

/// How to compare.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The two targets are one system, whatever their names.
    pub renamed: bool,
    /// Grade the re-run's answers under the original's method, in this way.
    pub regrade: Option<ReplayOptions>,
}

/// All that differs between two runs, and what follows from it.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// The worse of the two verifications. Unless it is good, all else is only stated.
    pub status: Status,
    pub conclusion: Conclusion,
    pub regressed: bool,
    pub bar_moved: bool,
    /// Whether one judge and harness gave the scores on both sides, so that they were subtracted.
    pub comparable: bool,
    /// Whether the target was seen to answer alike each time.
    pub steadiness: Steadiness,
    /// Whether a fix or a regression is not claimed, because it could be chance.
    pub could_be_chance: bool,
    /// How many answers to each question would then tell.
    pub answers_needed: Option<Needed>,
    pub confidential: bool,
    pub original: Side,
    pub rerun: Side,
    /// What the re-run's answers score under the original's method, if that was asked for.
    pub regraded: Option<Scores>,
    pub changed: BTreeSet<Aspect>,
    pub unchanged: BTreeSet<Aspect>,
    /// What could not be compared.
    pub unknown: BTreeSet<Aspect>,
    pub changes: Vec<Change>,
    pub suites: Vec<Suite>,
    /// Each item that fails a suite in either run.
    pub items: Vec<Item>,
    /// The other recordings that were logged between the two. Absent if the log cannot show them.
    pub between: Option<Vec<Event>>,
}

/// One of the two runs.
#[derive(Debug, Clone, Serialize)]
pub struct Side {
    #[serde(flatten)]
    pub verification: Verification,
    /// Its place and standing in its log, if that can be read.
    pub event: Option<Event>,
}

/// The answer in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Regressed,
    /// The re-run was held to a lower bar, or to another one.
    BarMoved,
    /// The two cannot be compared as they stand, or their answers are too few to tell.
    Undecided,
    /// Every suite that failed now passes.
    Fixed,
    /// Something got better, and not everything was fixed or nothing had failed.
    Improved,
    /// Nothing got better or worse, beyond noise.
    Unchanged,
}

/// What the scores on the two sides are measured against.
struct Pair<'a> {
    original: &'a RunContents<'a>,
    rerun: &'a RunContents<'a>,
    /// The re-run's own summary, or the regraded one.
    after: &'a Summary,
    is_regraded: bool,
    comparable: bool,
    /// The items that the two sides did not put to the same test.
    altered: &'a HashSet<String>,
}

/// Compares two verified runs, even if they were not reproduced.
pub fn compare(
    harnesses: Harnesses,
    mut original: Verified,
    mut rerun: Verified,
    options: &Options,
) -> Result<Comparison> {
    let (first, second) =
        (|| original.read(harnesses, "original"), || rerun.read(harnesses, "re-run"));
    // Reading a recording whole takes twice the memory that keeping it does, so those go in turn.
    let (before, after) = match original.has_rows() && rerun.has_rows() {
        true => rayon::join(first, second),
        false => (first(), second()),
    };
    let (mut before, mut after) = (before?, after?);
    let (old_name, new_name) = (&before.evidence.target, &after.evidence.target);
    if old_name != new_name && !options.renamed {
        bail!(
            Input,
            "these are runs of two targets, {old_name:?} and {new_name:?}, and one target is never ranked \
             against another. If they are one system under two names, pass --renamed"
        );
    }
    let mut changes = Changes::between(harnesses, &before, &after);
    let verifications = [&original.verification, &rerun.verification];
    let versions = [&before, &after].map(|run| {
        builtin::rules(run.evidence.trees.get(&Kind::Harness)).map(|rules| rules.version)
    });
    let spans_versions = matches!(versions, [Some(old), Some(new)] if old != new);
    let upgraded = spans_versions && versions[0] < versions[1];
    if upgraded {
        for change in changes.list.iter_mut().filter(|change| change.aspect == Aspect::Harness) {
            change.effect = Effect::Neutral;
            change.detail +=
                "; newer rules do not move the bar, and the two are compared under the original's";
        }
    }
    let mut regrade = |how: &_| {
        regrade::regrade(harnesses, &before, &after, verifications, &mut changes, how, upgraded)
    };
    let regraded = match &options.regrade {
        Some(how) => Some(regrade(how).map_err(|error| error.about("cannot regrade"))?),
        // The built-in grader is our own code, so nobody need ask for it to be run.
        None => spans_versions.then(|| regrade(&ReplayOptions::default()).ok()).flatten(),
    };
    let altered = std::mem::take(&mut changes.altered);
    let pair = Pair {
        original: &before,
        rerun: &after,
        after: regraded.as_ref().map_or(&after.summary, |regraded| &regraded.summary),
        is_regraded: regraded.is_some(),
        comparable: regraded.is_some() || changes.same_grading() && !spans_versions,
        altered: regraded.as_ref().map_or(&altered, |regraded| &regraded.not_asked),
    };
    let sealed = [(&original, &before.run), (&rerun, &after.run)];
    let (suites, mut items, steadiness) = pair.compare(&mut changes, || timeline::recorded(sealed));
    changes.list.sort_by_key(|change| (change.effect, change.aspect));

    let (events, between) = timeline::read(sealed);
    let changed = changes.changed();
    let unknown = &changes.unknown - &changed;
    let complete = between.is_some() && unknown.iter().all(|aspect| *aspect == Aspect::Responses);
    let conclusion =
        Conclusion::of(&pair, &suites, &changes, complete, steadiness == Steadiness::Alike);
    let could_be_chance =
        conclusion.is_none() || suites.iter().any(|suite| suite.unconfirmed.is_some());
    let conclusion = conclusion.unwrap_or(Conclusion::Undecided);
    let conclusion = match conclusion {
        // Older rules may pass what newer ones know to be wrong, such as an outage.
        Conclusion::Fixed | Conclusion::Improved
            if upgraded && fails_only_by_its_own_rules(&pair) =>
        {
            Conclusion::Undecided
        }
        conclusion => conclusion,
    };
    let comparable = pair.comparable;

    let transcripts = [&mut before, &mut after].map(|run| std::mem::take(&mut run.transcript));
    let marks = [&mut before, &mut after].map(|run| std::mem::take(&mut run.summary.items));
    let shows = |kind| events.iter().flatten().all(|event| event.shows(kind));
    let shows_item = |kind, id: &str| {
        events.iter().flatten().all(|event| event.shows_item(kind, id))
            && !before.lacks(id)
            && !after.lacks(id)
    };
    rayon::join(|| items::quote(&mut items, transcripts, shows_item), || drop(marks));
    if !shows(Kind::Dataset)
        || !shows(Kind::Judge)
        || altered.iter().any(|id| !shows_item(Kind::Dataset, id))
    {
        changes.list.iter_mut().for_each(|change| (change.before, change.after) = (None, None));
    }
    for side in [&mut original.verification, &mut rerun.verification] {
        side.review.iter_mut().for_each(|review| review.withhold_reasons(shows_item));
    }
    let confidential = events.iter().any(Option::is_none)
        || events.iter().flatten().chain(between.iter().flatten()).any(|event| event.confidential);

    let [first, second] = events;
    Ok(Comparison {
        status: original.verification.status().max(rerun.verification.status()),
        conclusion,
        regressed: conclusion == Conclusion::Regressed,
        bar_moved: changes.move_the_bar(),
        comparable,
        steadiness,
        could_be_chance,
        answers_needed: suites.iter().filter_map(|suite| suite.needed).reduce(Needed::and),
        confidential,
        regraded: regraded.map(|regraded| regraded.summary.scores),
        unchanged: &(&BTreeSet::from(Aspect::ALL) - &changed) - &unknown,
        changed,
        unknown,
        changes: changes.list,
        suites,
        items,
        between,
        original: Side { verification: original.verification, event: first },
        rerun: Side { verification: rerun.verification, event: second },
    })
}

/// What differs between two runs as they state it, with any pass that the answers did not earn.
pub fn stated_changes(
    harnesses: Harnesses,
    original: &RunContents,
    rerun: &RunContents,
) -> Changes {
    let mut changes = Changes::between(harnesses, original, rerun);
    let (altered, comparable) = (&std::mem::take(&mut changes.altered), changes.same_grading());
    let pair =
        Pair { original, rerun, after: &rerun.summary, is_regraded: false, comparable, altered };
    if comparable {
        pair.compare(&mut changes, Vec::new);
    }
    changes
}

impl Pair<'_> {
    /// Compares the suites and their items. `recorded` gives the target's other recordings.
    fn compare(
        &self,
        changes: &mut Changes,
        recorded: impl FnOnce() -> Vec<chance::Answers> + Send,
    ) -> (Vec<Suite>, Vec<Item>, Steadiness) {
        let (before, after) = (self.original, self.rerun);
        let (mut old, new) = rayon::join(|| by_suite(&before.summary), || by_suite(self.after));
        if !self.is_regraded {
            unpaired::mark([before, after], &mut old, &new);
        }
        let sides = [(&before.summary, &before.transcript), (self.after, &after.transcript)];
        let sides = sides.map(|(summary, transcript)| chance::Side { summary, transcript });
        let mut chance = Chance::of(sides, [&old, &new], self.altered, recorded);
        if before.shares(after, Kind::Recording) {
            // The very same answers leave nothing to chance.
            chance.steadiness = Steadiness::Alike;
        }
        let (suites, items) = suites::compare(self, [&old, &new], &chance, changes);
        (suites, items, chance.steadiness)
    }
}

fn fails_only_by_its_own_rules(pair: &Pair) -> bool {
    let fails = |suite: &&SuiteScore| suite.verdict == Some(Verdict::Fail);
    let passes_regraded = |own: &SuiteScore| {
        pair.after.scores.suites.iter().any(|suite| suite.suite == own.suite && !fails(&suite))
    };
    pair.rerun.summary.scores.suites.iter().filter(fails).any(passes_regraded)
}

impl Comparison {
    /// The status that decides the exit code: `Failed` for a regression or a bar that moved.
    pub fn outcome(&self) -> Status {
        self.status.max(match self.conclusion {
            Conclusion::Regressed | Conclusion::BarMoved => Status::Failed,
            Conclusion::Undecided => Status::Inconclusive,
            Conclusion::Fixed | Conclusion::Improved | Conclusion::Unchanged => Status::Reproduced,
        })
    }

    /// Whether nothing stands in the way of a conclusion but that the answers are too few.
    pub fn cannot_tell(&self) -> bool {
        self.conclusion == Conclusion::Undecided && self.could_be_chance && self.comparable
    }

    /// Whether the run that was given as the original is the later of the two.
    pub fn is_backwards(&self) -> bool {
        let one_log = self.original.verification.origin == self.rerun.verification.origin;
        let place = |side: &Side| {
            (
                side.event
                    .as_ref()
                    .filter(|_| one_log)
                    .map(|event| (event.recording.unwrap_or(event.entry).index, event.entry.index)),
                side.verification.claimed,
            )
        };
        place(&self.original) > place(&self.rerun)
    }

    /// Both runs, each with what it is called.
    pub fn sides(&self) -> [(&'static str, &Side); 2] {
        [("original", &self.original), ("re-run", &self.rerun)]
    }

    /// The headline scores that were compared: the original's, and the re-run's or the regraded.
    pub fn scores(&self) -> [Option<&Scores>; 2] {
        let [before, after] =
            [&self.original, &self.rerun].map(|side| side.verification.scores.as_ref());
        [before, self.regraded.as_ref().or(after)]
    }
}

impl<'a> Verified<'a> {
    fn read(&self, harnesses: Harnesses, name: &str) -> Result<RunContents<'a>> {
        let (address, status) = (self.verification.run, self.verification.status());
        let read = self.source.object::<Run>(&address).and_then(|run| {
            RunContents::of(self.source, harnesses, run, self.verification.copy.as_slice())
        });
        read.map_err(|error| {
            let said = format!(
                "the {name}, {}, is not reproduced ({status}) and cannot be compared: {error}",
                address.short()
            );
            if status == Status::Failed { Error::Refuted(said) } else { Error::Unfinished(said) }
        })
    }
}

impl Conclusion {
    /// `complete` says that all that could move the bar was compared. There is no conclusion if
    /// it would rest on a change that could be chance.
    fn of(
        pair: &Pair,
        suites: &[Suite],
        changes: &Changes,
        complete: bool,
        steady: bool,
    ) -> Option<Self> {
        use Verdict::{Fail, Pass};
        let verdicts = pair.original.summary.scores.verdict.zip(pair.after.scores.verdict);
        let stricter = changes.list.iter().any(|change| change.effect == Effect::Raises);
        let fell = verdicts == Some((Pass, Fail)) && pair.comparable && !stricter;
        let failed: Vec<_> = suites.iter().filter(|suite| suite.failed_before()).collect();
        let better = |suite: &Suite| {
            let seems = matches!(suite.shift, Shift::Better | Shift::HardFailureCleared);
            (seems || suite.cleared()) && suite.unconfirmed.is_none()
        };
        let doubts = |what| suites.iter().any(|suite| suite.unconfirmed == Some(what));
        let untested = |suite: &Suite| suite.shift == Shift::Untested;
        let in_both = |suite: &Suite| suite.before.is_some() && suite.after.is_some();
        let turns_on_review = suites.iter().any(|suite| suite.turns_on_review);
        Some(match verdicts {
            _ if fell && steady && !turns_on_review
                || suites.iter().any(|suite| suite.regressed) =>
            {
                Self::Regressed
            }
            _ if changes.move_the_bar() => Self::BarMoved,
            _ if !complete || !pair.comparable || turns_on_review => Self::Undecided,
            _ if fell || doubts(Unconfirmed::Regression) => return None,
            // With no verdict, a score that moved by an unknown amount of noise is all there is.
            None if !suites.iter().any(in_both) || suites.iter().any(untested) => Self::Undecided,
            Some((Fail, Pass)) if failed.is_empty() => {
                return (steady || suites.iter().any(better)).then_some(Self::Fixed);
            }
            _ if !failed.is_empty()
                && failed.iter().all(|suite| suite.cleared() && better(suite)) =>
            {
                Self::Fixed
            }
            _ if suites.iter().any(better) => Self::Improved,
            _ if doubts(Unconfirmed::Fix) => return None,
            _ => Self::Unchanged,
        })
    }
}
