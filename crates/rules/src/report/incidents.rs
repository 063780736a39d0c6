//! One problem is one finding, however many suites it turns red.

use counterfoil_format::scores::Rate;
use serde::{Deserialize, Serialize};

use crate::item_result::{Input, Place, Reason};
use crate::marks::{Mark, Marks};
use crate::suite::Suite;

/// One item that failed through one input, with every failed suite that it counts against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incident {
    pub id: String,
    pub input: Input,
    pub suites: Vec<Suite>,
    /// Each once, the root cause first.
    pub reasons: Vec<Reason>,
    /// Whether it fails a suite by itself.
    pub hard: bool,
    /// What the root cause is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Place>,
    /// Of several answers, the one that shows the root cause, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<u16>,
    /// How many of them pass the suite that found the root cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
}

/// Hard failures first, then in the dataset's order.
pub(super) fn gather<'a>(
    marks: &Marks,
    failed: impl Iterator<Item = (Suite, Vec<Mark<'a>>)>,
) -> Vec<Incident> {
    let mut failures = Vec::new();
    for (suite, failed) in failed {
        let located = |mark: Mark<'a>| {
            let reason = mark.outcome.reason?;
            Some(((mark.place, marks.input(mark.place, reason)), suite, reason, mark))
        };
        failures.extend(failed.into_iter().filter_map(located));
    }
    failures.sort_by_key(|failure| failure.0);
    let incident = |same: &[((usize, Input), Suite, Reason, Mark)]| {
        let mut reasons: Vec<_> = same.iter().map(|failure| failure.2).collect();
        reasons.sort_unstable();
        reasons.dedup();
        let causes = same.iter().filter(|failure| failure.2 == reasons[0]);
        let cause = causes.map(|failure| failure.3.outcome).min_by_key(|cause| cause.at.is_none());
        let repeated = cause.and_then(|cause| cause.repeated);
        Incident {
            id: same[0].3.id.into(),
            input: same[0].0.1,
            suites: same.iter().map(|failure| failure.1).collect(),
            at: cause.and_then(|cause| cause.at),
            answer: repeated.map(|repeated| repeated.answer),
            rate: repeated.map(|repeated| repeated.rate),
            reasons,
            hard: same.iter().any(|failure| failure.3.outcome.hard),
        }
    };
    let mut incidents: Vec<_> = failures.chunk_by(|a, b| a.0 == b.0).map(incident).collect();
    incidents.sort_by_key(|incident| !incident.hard);
    incidents
}

impl Incident {
    /// What went wrong, in words that follow the item's id.
    pub fn describe(&self) -> String {
        let mut parts =
            Vec::from_iter(self.reasons.iter().map(|reason| reason.describe().to_owned()));
        if let Some((first, place)) = parts.first_mut().zip(self.at) {
            *first += &format!(" ({place})");
        }
        parts.extend(self.how_often());
        parts.join("; ")
    }

    /// How many of the question's answers fail, if it has several.
    pub fn how_often(&self) -> Option<String> {
        let (Rate { passed, of }, answer) = self.rate.zip(self.answer)?;
        Some(format!(
            "{} of {of} answers failed, such as answer {answer}",
            of.saturating_sub(passed)
        ))
    }

    /// The suites that it failed.
    pub fn suite_names(&self) -> String {
        self.suites.iter().map(Suite::to_string).collect::<Vec<_>>().join(", ")
    }
}
