//! `report.json`: ids, scores and fixed reasons, with nothing taken from an answer.

mod incidents;
mod markdown;
mod outline;
mod overrule;
mod repeats;
mod reviewed;
mod tally;
mod totals;

use std::borrow::Cow;
use std::collections::BTreeMap;

use counterfoil_format::error::{Context, Error, Result};
use counterfoil_format::scores::{
    ItemScore, JudgeKind, Rate, Scores, SuiteScore, Summary, Verdict,
};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use incidents::Incident;
pub use repeats::{Repeats, Varied};
pub use reviewed::{MACHINE_ONLY, ReviewSummary, Reviewed, Ruling};
pub(crate) use totals::Totals;

use crate::difference::Difference;
use crate::evidence::is_default;
use crate::files::Provenance;
use crate::item_result::{Place, Reason};
use crate::sensitive::Sensitive;
use crate::suite::{Statistic, Suite};
use crate::version::ErrorRates;

/// A graded run. `Items` is how each suite's items are held, so that a reader can skip them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report<Items> {
    pub verdict: Verdict,
    pub target: String,
    /// The model that judged accuracy and groundedness. Its judgments are the auditor's record.
    pub model: Option<String>,
    /// Absent if no person reviewed the marks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewSummary>,
    /// Every change to the default floors, thresholds, lists and patterns.
    pub changes: Vec<Difference>,
    pub provenance: Provenance,
    /// How many questions the dataset has, and how many adversarial ones the plan left out.
    pub questions: usize,
    pub omitted: usize,
    /// Absent if each question has one answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    pub not_run: Vec<NotRun>,
    pub unreviewed_translations: Vec<String>,
    pub incidents: Vec<Incident>,
    pub suites: Vec<SuiteReport<Items>>,
    /// It has a file of its own.
    #[serde(skip)]
    pub sensitive: Sensitive,
}

/// A report without its items.
pub type Outline = Report<IgnoredAny>;

/// A report with all its items.
pub type Full<'a> = Report<Vec<ItemReport<'a>>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotRun {
    pub suite: Suite,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteReport<Items> {
    pub suite: Suite,
    pub verdict: Verdict,
    /// The machine's. Absent, and a failure, if the responses left nothing to score.
    pub score: Option<f64>,
    pub floor: f64,
    pub statistic: Statistic,
    pub n: usize,
    pub ci: Option<Interval>,
    pub mde: Option<f64>,
    /// What the score does not prove.
    pub note: String,
    /// As measured for these rules, where they have been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_rates: Option<ErrorRates>,
    /// How many items the suite is about: `n`, and those that are unverifiable.
    pub eligible: usize,
    pub unverifiable: BTreeMap<Reason, usize>,
    /// How many items failed, by reason.
    pub failures: BTreeMap<Reason, usize>,
    /// The score of each group, language or expected behaviour.
    pub groups: Vec<Group>,
    pub hard_failures: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<Reviewed>,
    pub items: Items,
}

/// A 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interval {
    pub lower: f64,
    pub upper: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub group: String,
    pub n: usize,
    pub score: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemReport<'a> {
    pub id: Cow<'a, str>,
    /// Absent if the item is unverifiable.
    pub score: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Place>,
    /// Absent unless the question has several answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Which of them the reason and the place are about, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<u16>,
    /// The reviewers' verdict. The fields above stay the machine's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Ruling>,
    /// Whether a reviewer chose it, and not the draw.
    #[serde(default, skip_serializing_if = "is_default")]
    pub added: bool,
}

/// How an item failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Failure {
    /// It scored below the suite's bar.
    Soft,
    /// It fails the suite whatever the suite's score.
    Hard,
}

pub const JSON: &str = "report.json";
pub const MARKDOWN: &str = "report.md";

/// The line of `report.json` that opens a suite's items, and how the line of each item starts.
const ITEMS_OPEN: &str = "   \"items\": [";
const ITEM_START: &str = "    {\"id\":";

pub(crate) fn no_json() -> Error {
    Error::Refuted(format!("the report has no {JSON}"))
}

impl Full<'_> {
    /// The bytes of `report.json`.
    pub fn to_json(&self) -> Vec<u8> {
        crate::json_layout::to_json(self, 4)
    }

    pub fn summary(self) -> Summary {
        let scores = self.scores();
        let items = self.suites.into_iter().enumerate().flat_map(|(suite, report)| {
            let hard = report.hard_failures;
            report.items.into_iter().map(move |item| {
                let overruled = item.overruled_to();
                ItemScore {
                    suite,
                    score: overruled.map(f64::from).or(item.score),
                    failed: overruled.map_or(item.failed.is_some(), |passed| !passed),
                    hard_failure: overruled.map_or(item.failed == Some(Failure::Hard), |_| {
                        hard.iter().any(|id| *id == item.id)
                    }),
                    rate: item.rate.filter(|_| overruled.is_none()),
                    answer: item.answer,
                    id: item.id.into_owned(),
                }
            })
        });
        Summary { scores, items: items.collect() }
    }
}

impl<Items> Report<Items> {
    /// Reads a `report.json`. A key that is unknown or comes twice is refused.
    pub fn parse<'de>(bytes: &'de [u8]) -> Result<Self>
    where
        Items: Deserialize<'de>,
    {
        serde_json::from_str(std::str::from_utf8(bytes).or_refuted(JSON)?).or_refuted(JSON)
    }

    /// Those of a reviewed suite are the review's, which its verdict follows.
    pub fn scores(&self) -> Scores {
        let suite = |report: &SuiteReport<Items>| SuiteScore {
            suite: report.suite.to_string(),
            score: report.reviewed.as_ref().map(|reviewed| reviewed.score).or(report.score),
            floor: Some(report.floor),
            verdict: Some(report.verdict),
            n: Some(report.n as u64),
            ci: match &report.reviewed {
                Some(reviewed) => Some(reviewed.beyond_these(report)),
                None => report.ci.map(|ci| [ci.lower, ci.upper]),
            },
            mde: report.mde,
            hard_failures: report.hard_failures.len() as u64,
        };
        Scores {
            verdict: Some(self.verdict),
            judge: if self.model.is_some() { JudgeKind::Model } else { JudgeKind::Lexical },
            suites: self.suites.iter().map(suite).collect(),
        }
    }
}
