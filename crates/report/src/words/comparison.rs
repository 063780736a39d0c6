//! A comparison in words.

use std::collections::HashMap;

use counterfoil_format::scores::Verdict;
use counterfoil_format::text::count;
use counterfoil_rules::report::Ruling;
use counterfoil_verify::Status;
use counterfoil_verify::changes::Effect;
use counterfoil_verify::findings::Fact;

use super::{Answer, Tone, and, signed};
use crate::chance::{Needed, Steadiness};
use crate::compare::{
    Answers, Comparison, Conclusion, Item, ItemChange, Mark, Shift, Side, Suite, Unconfirmed,
};

/// One item, with its results in every suite that it failed. One incident is one finding.
pub struct Finding<'a> {
    pub id: &'a str,
    /// The gravest outcome among its results, leaving aside minor ones if any bears on a verdict.
    pub outcome: ItemChange,
    pub answers: &'a Answers,
    pub results: Vec<&'a Item>,
}

type Test<'a> = &'a dyn Fn(&Suite) -> bool;

/// The answer. That a run was not reproduced comes before all else.
pub fn answer(comparison: &Comparison) -> Answer {
    let (tone, title) = conclusion(comparison);
    let mut lines = Vec::new();
    let mut doubted = Vec::new();
    for (name, side) in comparison.sides() {
        let status = side.verification.status();
        let worst = side.verification.checks().iter().rev().max_by_key(|check| check.result);
        match (status, worst) {
            (Status::Reproduced, _) | (_, None) => continue,
            (Status::Equivalent, _) => lines.push(format!("The {name} is equivalent: its scores repeat, and its harness never repeats its bytes.")),
            (Status::Partial, _) => lines.extend(side.verification.partial.iter().map(|partial| format!("The {name} is partial: {partial}. {}.", partial.standing()))),
            _ if side.verification.retracted && !side.verification.is_contradicted() => lines.push(format!("The auditor has retracted the {name}, so its status is {status}.")),
            (_, Some(check)) => lines.push(format!("The {name}’s status is {status} ({}): {}.", check.name, check.detail.trim_end_matches('.'))),
        }
        doubted.push(format!("the {name}"));
    }
    let verb = if doubted.len() == 1 { "was" } else { "were" };
    let (tone, title) = match comparison.status {
        Status::Reproduced => (tone, title.to_owned()),
        Status::Equivalent => (tone, format!("Reproduced in scores only. {title}")),
        Status::Partial => (tone, format!("Reproduced in part. {title}")),
        status => {
            lines.push(format!(
                "All that follows is only what the runs state. By their own account: {}.",
                title.to_lowercase()
            ));
            let tone = if status == Status::Failed { Tone::Bad } else { Tone::Unsure };
            (tone, format!("Not confirmed: {} {verb} not reproduced", and(doubted)))
        }
    };
    lines.extend(reasons(comparison));
    lines.extend(reviews(comparison));
    Answer { tone, title, lines }
}

/// What a reader must see beside the answer about one run: its cautions, and every recheck.
pub fn notices(side: &Side) -> impl Iterator<Item = &Fact> {
    let run = &side.verification;
    let others = run.findings.iter().filter(|finding| !finding.prominent);
    let rechecks = others.filter(|finding| matches!(finding.fact, Fact::Rechecked { .. }));
    run.cautions().chain(rechecks).map(|finding| &finding.fact)
}

/// Why an item's answers are not shown.
pub fn no_answers(comparison: &Comparison, id: &str) -> &'static str {
    let mut events = comparison.sides().into_iter().filter_map(|(_, side)| side.event.as_ref());
    match events.any(|event| event.is_erased(Some(id))) {
        true => "An answer was erased, so the two cannot be shown.",
        false => "The answers are withheld, or cannot be read here.",
    }
}

/// Which verdicts rest on people's review.
fn reviews(comparison: &Comparison) -> impl Iterator<Item = String> {
    comparison.sides().into_iter().filter_map(|(name, side)| {
        let overruled = side.verification.review.as_ref().map(|review| {
            let marks = review.marks.iter().filter(|mark| mark.ruling != Ruling::Disputed);
            format!(", which overruled {}", count(marks.count(), "mark"))
        });
        let overruled = overruled.unwrap_or_default();
        side.verification
            .reviewed?
            .then(|| format!("The {name}’s verdict follows a person’s review{overruled}."))
    })
}

/// The items that bear on a verdict, and then the other failing ones; in each, the gravest first.
pub fn findings(comparison: &Comparison) -> [Vec<Finding<'_>>; 2] {
    let (mut lists, mut places) = ([Vec::new(), Vec::new()], HashMap::new());
    let (decisive, minor): (Vec<_>, Vec<_>) =
        comparison.items.iter().partition(|item| item.decisive);
    for item in decisive.into_iter().chain(minor) {
        let own = usize::from(!item.decisive);
        let (list, at) = *places.entry(&item.id).or_insert_with(|| {
            let (id, outcome, answers) = (&*item.id, item.outcome, &*item.answers);
            lists[own].push(Finding { id, outcome, answers, results: Vec::new() });
            (own, lists[own].len() - 1)
        });
        let finding = &mut lists[list][at];
        if list == own {
            finding.outcome = finding.outcome.min(item.outcome);
        }
        finding.results.push(item);
    }
    for list in &mut lists {
        list.sort_by_cached_key(|finding| (finding.outcome, !finding.answers.differ()));
    }
    lists
}

/// How many findings have each outcome.
pub fn tally(findings: &[Finding]) -> Vec<(ItemChange, usize)> {
    [
        ItemChange::Fixed,
        ItemChange::StillFailing,
        ItemChange::NewlyFailing,
        ItemChange::NoLongerTested,
        ItemChange::CannotTell,
    ]
    .map(|outcome| (outcome, findings.iter().filter(|finding| finding.outcome == outcome).count()))
    .into_iter()
    .filter(|&(outcome, number)| number > 0 || outcome != ItemChange::CannotTell)
    .collect()
}

pub fn outcome(outcome: ItemChange) -> (Tone, &'static str) {
    match outcome {
        ItemChange::NewlyFailing => (Tone::Bad, "newly failing"),
        ItemChange::NoLongerTested => (Tone::Unsure, "no longer tested"),
        ItemChange::StillFailing => (Tone::Bad, "still failing"),
        ItemChange::CannotTell => (Tone::Unsure, "cannot tell"),
        ItemChange::Fixed => (Tone::Good, "fixed"),
    }
}

pub fn effect(effect: Effect) -> (Tone, &'static str) {
    match effect {
        Effect::Moves => (Tone::Bad, "moves the bar"),
        Effect::MayMove => (Tone::Unsure, "may move the bar"),
        Effect::Raises => (Tone::Plain, "raises the bar"),
        Effect::Neutral => (Tone::Plain, "changed"),
    }
}

pub fn shift(suite: &Suite) -> (Tone, String) {
    let hard = |number, what| format!("{} {what}", count(number, "hard failure"));
    let doubted = |words: String| (Tone::Unsure, format!("{words}, which could be chance"));
    match suite.shift {
        Shift::HardFailureAppeared if suite.unconfirmed.is_some() => {
            doubted(hard(suite.hard_failures_appeared, "appeared"))
        }
        Shift::HardFailureCleared if suite.unconfirmed.is_some() => {
            doubted(hard(suite.hard_failures_cleared, "cleared"))
        }
        Shift::WithinNoise if suite.unconfirmed == Some(Unconfirmed::Regression) => {
            doubted("newly failing".into())
        }
        Shift::HardFailureAppeared => (Tone::Bad, hard(suite.hard_failures_appeared, "appeared")),
        Shift::HardFailureCleared => (Tone::Good, hard(suite.hard_failures_cleared, "cleared")),
        Shift::HardFailureHidden => (Tone::Unsure, "a hard failure is gone, but not fixed".into()),
        Shift::Worse => (Tone::Bad, "worse, by more than chance".into()),
        Shift::Better => (Tone::Good, "better, by more than chance".into()),
        Shift::WithinNoise if suite.regressed => (Tone::Bad, "newly failing".into()),
        Shift::WithinNoise => (Tone::Plain, "no clear change".into()),
        Shift::Unchanged if suite.other_wrong_answers => {
            (Tone::Unsure, "same score, with other wrong answers".into())
        }
        Shift::Unchanged => (Tone::Plain, "unchanged".into()),
        Shift::Untested => (Tone::Plain, "too little is reported to tell from chance".into()),
        Shift::NotComparable => (Tone::Unsure, "graded differently".into()),
        Shift::Added => (Tone::Plain, "new suite".into()),
        Shift::Dropped => (Tone::Bad, "suite dropped".into()),
    }
}

/// The paired change and its interval, such as `+0.0016 (-0.0008 to +0.0039)`.
pub fn change(suite: &Suite) -> Option<String> {
    let paired = suite.paired.map(|paired| match paired.ci {
        [0.0, 0.0] => "0".into(),
        [lower, upper] => {
            format!("{} ({} to {})", signed(paired.mean), signed(lower), signed(upper))
        }
    });
    paired.or(suite.difference.map(signed))
}

/// An item's results on both sides, and any note.
pub fn marks(item: &Item) -> String {
    let mark = |mark: Option<Mark>| {
        mark.map_or("not scored".into(), |mark| {
            super::history::mark(mark.score, mark.hard_failure, mark.rate)
        })
    };
    let note = item.note.map(|note| format!("; {note}")).unwrap_or_default();
    format!("{}, then {}{note}", mark(item.before), mark(item.after))
}

/// An item's result in one suite, as the start of a line.
pub fn result(item: &Item) -> &'static str {
    match item.outcome {
        ItemChange::StillFailing if !item.decisive => "still low",
        other => outcome(other).1,
    }
}

/// What was recorded between the two runs, in a sentence.
pub fn between(comparison: &Comparison) -> String {
    let [first, second] = comparison.sides().map(|(_, side)| &side.verification.origin);
    let across = if first == second {
        ""
    } else {
        " They are in two logs, so this goes by claimed dates, as far as each copy reaches."
    };
    match comparison.between.as_deref() {
        None => "The log cannot be read far enough here to show what was recorded between the two."
            .into(),
        Some([]) => format!("No other recording was logged between the two.{across}"),
        Some([_]) => format!("1 other recording was logged between the two.{across}"),
        Some(others) => {
            format!("{} other recordings were logged between the two.{across}", others.len())
        }
    }
}

fn conclusion(comparison: &Comparison) -> (Tone, &'static str) {
    let [failed, fails] = comparison
        .scores()
        .map(|scores| scores.is_some_and(|scores| scores.verdict == Some(Verdict::Fail)));
    let surely = comparison.changes.iter().any(|change| change.effect == Effect::Moves);
    let remain =
        comparison.items.iter().any(|item| item.decisive && item.outcome != ItemChange::Fixed);
    match comparison.conclusion {
        Conclusion::Regressed if surely => (Tone::Bad, "The re-run is worse, and the bar moved"),
        Conclusion::Regressed => (Tone::Bad, "The re-run is worse than the original"),
        Conclusion::BarMoved if surely => {
            (Tone::Bad, "The bar moved: the re-run is not the same test")
        }
        Conclusion::BarMoved => (Tone::Bad, "The method changed, so the bar may have moved"),
        Conclusion::Undecided if comparison.cannot_tell() && has_repeats(comparison) => {
            (Tone::Unsure, "These answers are too few to tell a change from chance")
        }
        Conclusion::Undecided if comparison.cannot_tell() => {
            (Tone::Unsure, "One answer each cannot tell a change from chance")
        }
        Conclusion::Undecided => (Tone::Unsure, "These runs cannot be compared as they stand"),
        Conclusion::Fixed if fails => {
            (Tone::Unsure, "What failed now passes, but the re-run fails a stricter test")
        }
        Conclusion::Fixed if remain => {
            (Tone::Good, "Every suite that failed now passes, and the bar was not lowered")
        }
        Conclusion::Fixed => (Tone::Good, "The findings are fixed, and the bar was not lowered"),
        Conclusion::Improved if fails => (Tone::Unsure, "The re-run is better, but it still fails"),
        Conclusion::Improved => (Tone::Good, "The re-run is better, and the bar was not lowered"),
        Conclusion::Unchanged if failed => (Tone::Unsure, "The findings are not fixed"),
        Conclusion::Unchanged if fails => {
            (Tone::Unsure, "Nothing got worse, but the re-run fails a stricter test")
        }
        Conclusion::Unchanged => (Tone::Plain, "Nothing got clearly better or worse"),
    }
}

fn has_repeats(comparison: &Comparison) -> bool {
    let mut marks = comparison.items.iter().flat_map(|item| [item.before, item.after]).flatten();
    marks.any(|mark| mark.rate.is_some())
}

/// Why a change could be chance, and what would settle it.
fn chance(comparison: &Comparison) -> Vec<String> {
    if !comparison.could_be_chance {
        return Vec::new();
    }
    let why = match comparison.steadiness {
        Steadiness::Varies => "The system gives different answers to the same question",
        Steadiness::Unread => {
            "The answers cannot be read here, so the system may answer differently each time"
        }
        _ => "The system was not seen to answer alike each time",
    };
    let ask = |number, runs| format!("{number} answers to each question {runs}");
    let Needed { in_both, in_rerun } = comparison.answers_needed.unwrap_or_default();
    let ways =
        [in_both.map(|n| ask(n, "in both runs")), in_rerun.map(|n| ask(n, "in the re-run alone"))];
    let remedy = match Vec::from_iter(ways.into_iter().flatten()).join(" or ") {
        ways if ways.is_empty() => "More questions, or more answers to each, may tell.".into(),
        ways => format!("It would take about {ways} to tell."),
    };
    vec![
        format!("{why}. Each failure is still a finding, but the difference could be chance."),
        format!("{remedy} Set `repeats` under [adapter], and record again."),
    ]
}

fn reasons(comparison: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    if comparison.regraded.is_some() {
        lines.push("Both recordings were graded under the original's method.".into());
    }
    let fails = |suite: &Suite| {
        suite.after.as_ref().is_some_and(|after| after.verdict == Some(Verdict::Fail))
    };
    let groups: [(&str, Test); 6] = [
        ("Got worse", &|suite| suite.regressed),
        ("Looks worse, which could be chance", &|suite| {
            suite.unconfirmed == Some(Unconfirmed::Regression)
        }),
        ("Failed, and now passes", &|suite| suite.cleared() && suite.unconfirmed.is_none()),
        ("Looks better, which could be chance", &|suite| {
            suite.unconfirmed == Some(Unconfirmed::Fix)
        }),
        ("Still fails", &|suite| suite.failed_before() && fails(suite)),
        ("Fails only in the re-run", &|suite| {
            !suite.failed_before()
                && !suite.regressed
                && suite.unconfirmed.is_none()
                && fails(suite)
        }),
    ];
    let moved: Vec<_> =
        comparison.changes.iter().filter(|change| change.effect <= Effect::MayMove).collect();
    if let [first, rest @ ..] = &moved[..] {
        let more = if rest.is_empty() {
            String::new()
        } else {
            format!(", and {} more below", rest.len())
        };
        lines.push(format!("What changed in the test: {}{more}.", first.detail));
    }
    for (label, test) in groups {
        let names: Vec<_> = comparison
            .suites
            .iter()
            .filter(|suite| test(suite))
            .map(|suite| super::suite(&suite.suite))
            .collect();
        lines.extend((!names.is_empty()).then(|| format!("{label}: {}.", and(names))));
    }
    lines.extend(chance(comparison));
    let untested: Vec<_> = comparison
        .suites
        .iter()
        .filter(|suite| suite.shift == Shift::Untested)
        .map(|suite| &suite.suite)
        .collect();
    if !untested.is_empty() {
        lines.push(format!(
            "Moved, with no item scores to tell whether by chance: {}.",
            and(untested)
        ));
    }
    if !comparison.comparable {
        lines.push("The two were not graded alike, so their scores are not subtracted. --regrade grades both the original's way.".into());
    }
    if comparison.suites.iter().all(|suite| suite.before.is_none() || suite.after.is_none()) {
        let [before, after] =
            comparison.scores().map(|scores| scores.and_then(|scores| scores.verdict));
        let verdicts = before
            .zip(after)
            .map(|(before, after)| format!(" The verdict was {before}, then {after}."));
        lines
            .push(format!("No suite has a score in both reports.{}", verdicts.unwrap_or_default()));
    }
    if !comparison.unknown.is_empty() {
        lines.push(format!(
            "Could not be compared here: {}.",
            and(comparison.unknown.iter().map(super::aspect))
        ));
    }
    if comparison.original.verification.run == comparison.rerun.verification.run {
        lines.push("The same run was given twice.".into());
    } else if comparison.is_backwards() {
        lines.push("The run given as the original is the later of the two.".into());
    }
    if comparison.between.as_ref().is_none_or(|others| !others.is_empty()) {
        lines.push(between(comparison));
    }
    lines
}
