//! What a run asked, what it was told, what is right, and why an answer failed.

mod exchange;
mod texts;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{Kind, notice};
use counterfoil_format::scores::{SuiteScore, Summary};
use counterfoil_rules::evidence::Source;
use counterfoil_rules::partial::Cause;
use counterfoil_rules::report::{self, Full};
use counterfoil_rules::{Place, Reason};
use counterfoil_verify::harness::{Evidence, Harnesses, builtin};
use counterfoil_verify::release_state::ReleaseState;

pub use exchange::{Absent, Exchange, Mark, Outcome, Quote, Turn};
use texts::Texts;

/// Every item of a run, with nothing of what its release leaves out.
#[derive(Debug, Clone, Default)]
pub struct Story {
    /// In the dataset's order, except that a question's translations follow it.
    pub items: Vec<Exchange>,
    pub sources: Vec<Source>,
}

/// The built-in grader's reason for a mark, its place, and whether a reviewer reversed it.
type Why = (Option<Reason>, Option<Place>, bool);

impl Story {
    /// What is absent or beyond this build is left empty. Wrong bytes are an error.
    pub fn of(evidence: &Evidence, harnesses: Harnesses, release: &ReleaseState) -> Result<Self> {
        let (report, rows) =
            rayon::join(|| read_report(evidence, harnesses), || texts::rows(evidence, harnesses));
        let (summary, reasons) = match report {
            Err(Error::Unfinished(_) | Error::Input(_)) => Default::default(),
            read => read?,
        };
        let failed = summary.items.iter().filter(|item| item.failed);
        let failed = HashSet::<_>::from_iter(failed.map(|item| &*item.id));
        let Texts { items, sources } = match rows {
            Some(rows) => Texts::of_rows(evidence, rows, |id| failed.contains(id)),
            None => Texts::of_transcript(evidence, harnesses)?,
        };
        let mut story = Self { items, sources };
        story.add_marks(summary, reasons, release.withheld_items.keys());
        story.leave_out(evidence, release);
        story.gather_families();
        Ok(story)
    }

    /// Each question with its translations.
    pub fn families(&self) -> impl Iterator<Item = &[Exchange]> {
        self.items.chunk_by(|a, b| a.family == b.family)
    }

    /// An item that is marked or `named`, and whose text is not here, is still an item.
    fn add_marks<'a>(
        &mut self,
        summary: Summary,
        reasons: Vec<Why>,
        named: impl Iterator<Item = &'a String>,
    ) {
        let ids = self.items.iter().enumerate().map(|(at, item)| (item.id.clone(), at));
        let mut places = HashMap::<_, _>::from_iter(ids);
        let mut place = |id: String, items: &mut Vec<Exchange>| {
            *places.entry(id).or_insert_with_key(|id| {
                items.push(Exchange { id: id.clone(), ..Exchange::default() });
                items.len() - 1
            })
        };
        let suite = |suite: &SuiteScore| (Arc::<str>::from(&*suite.suite), suite.falls_short());
        let suites = Vec::from_iter(summary.scores.suites.iter().map(suite));
        let reasons = reasons.into_iter().chain(std::iter::repeat(Why::default()));
        for (item, (reason, at, overruled)) in summary.items.into_iter().zip(reasons) {
            let Some((suite, falls_short)) = suites.get(item.suite).cloned() else { continue };
            let result = match (item.failed, item.score) {
                (true, _) if item.hard_failure => Outcome::HardFailure,
                (true, _) if falls_short => Outcome::Failing,
                (true, _) => Outcome::Low,
                (false, Some(_)) => Outcome::Passed,
                (false, None) => Outcome::NotScored,
            };
            let (score, rate, answer) = (item.score, item.rate, item.answer);
            let own = place(item.id, &mut self.items);
            let mark = Mark { suite, score, rate, result, reason, at, answer, overruled };
            self.items[own].marks.push(mark);
        }
        for id in named {
            place(id.clone(), &mut self.items);
        }
    }

    /// The source may hold what the release leaves out, as the auditor's own ledger does.
    fn leave_out(&mut self, evidence: &Evidence, release: &ReleaseState) {
        let [questions, answers] =
            [Kind::Dataset, Kind::Recording].map(|it| release.withheld.get(&it));
        for item in &mut self.items {
            let lacking = evidence.withheld().and_then(|withheld| withheld.get(&item.id));
            let lacking = lacking.map(|item| item.cause.to_string());
            let alone = release.withheld_items.get(&item.id).or(lacking.as_ref());
            if alone.or(questions).is_some() {
                (item.question, item.reference, item.passages) = Default::default();
            }
            if alone.or(answers).is_some() {
                item.response = None;
            }
            item.absent = alone.or(answers).or(questions).map(|reason| Absent::of(reason));
            if item.absent.is_some() {
                item.rest.clear();
            }
        }
        if questions.is_some() {
            self.sources.clear();
        }
    }

    /// A family is joined by a shared fact, or by one question's being a translation of another.
    fn gather_families(&mut self) {
        let asked = || self.items.iter().filter_map(|item| item.question.as_ref());
        let facts = HashMap::<_, _>::from_iter(asked().map(|item| (&item.id, &item.fact_id)));
        let mut numbers = HashMap::new();
        let families = Vec::from_iter(self.items.iter().map(|item| {
            let original =
                item.question.as_ref().and_then(|it| it.translation.as_ref()?.of.as_ref());
            let original = original.unwrap_or(&item.id);
            let fact = [original, &item.id].into_iter().find_map(|id| facts.get(id)?.as_ref());
            let next = numbers.len();
            *numbers.entry((fact.is_some(), fact.unwrap_or(original))).or_insert(next)
        }));
        self.items.iter_mut().zip(families).for_each(|(item, family)| item.family = family);
        self.items.sort_by_key(|item| item.family);
    }
}

impl Absent {
    /// From the reason that a [`ReleaseState`] gives for an item or an object.
    pub fn of(reason: &str) -> Self {
        match reason.strip_prefix(&Cause::Erased(String::new()).to_string()) {
            Some(reason) => Self::Erased(reason.into()),
            None if reason == notice::Withheld::Erased.to_string() => Self::Erased(String::new()),
            None => Self::Withheld(reason.into()),
        }
    }
}

/// The marks, and for the built-in grader the reason for each.
fn read_report(evidence: &Evidence, harnesses: Harnesses) -> Result<(Summary, Vec<Why>)> {
    if builtin::rules(evidence.trees.get(&Kind::Harness)).is_none() {
        return Ok((harnesses.of(evidence)?.summary(evidence)?, Vec::new()));
    }
    let bytes = evidence.bytes(Kind::Report, report::JSON)?;
    let report = Full::parse(&bytes)?;
    let items = report.suites.iter().flat_map(|suite| &suite.items);
    let reasons = items.map(|item| (item.reason, item.at, item.overruled_to().is_some())).collect();
    Ok((report.summary(), reasons))
}
