//! What a report says of a review.

use counterfoil_format::object::Address;
use serde::{Deserialize, Serialize};

use super::{ItemReport, SuiteReport};
use crate::stats::{Score, wilson};
use crate::suite::Statistic;
use crate::v2::review::estimate::Estimate;

/// What stands beside the verdict of a run that no person reviewed.
pub const MACHINE_ONLY: &str = "graded by machine only";

/// The review as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewSummary {
    /// The machine-graded run of the same evidence.
    pub run: Address,
    /// The cap on the rows that were drawn, if there was one.
    pub sample: Option<usize>,
    pub reviewers: Vec<String>,
    /// How many marks several reviewers judged, and on how many of those they all agreed.
    pub shared: usize,
    pub unanimous: usize,
}

/// The review of one suite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reviewed {
    /// The estimate of what reviewing every answer would give, and its 95% interval.
    pub score: f64,
    pub low: f64,
    pub high: f64,
    /// Whether reviewing every answer could put the score on either side of the floor.
    pub straddles_floor: bool,
    /// How many marks were drawn, and with how many of those the reviewers agreed.
    pub drawn: usize,
    pub agreed: usize,
    pub overruled_to_pass: Vec<String>,
    pub overruled_to_fail: Vec<String>,
    pub disputed: Vec<String>,
    pub skipped: Vec<String>,
    pub altered: Vec<String>,
    /// The items that a reviewer judged although they were not drawn.
    pub added: Vec<String>,
}

/// What the reviewers together made of one mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Pass,
    Fail,
    /// They differ, so the machine's mark stands.
    Disputed,
    /// It was drawn, and nobody gave a verdict.
    Skipped,
    /// It came back only with other text than the sealed one.
    Altered,
}

impl Reviewed {
    pub(super) fn new(estimate: Estimate, suite: &SuiteReport<Vec<ItemReport>>) -> Self {
        let Estimate { score, low, high } = estimate;
        let ids = |keep: &dyn Fn(&ItemReport) -> bool| {
            suite.items.iter().filter(|item| keep(item)).map(|item| item.id.to_string()).collect()
        };
        let ruled = |ruling| ids(&|item| item.review == Some(ruling));
        let drawn = suite.items.iter().filter(|item| item.review.is_some() && !item.added);
        let agreed = |item: &&ItemReport| item.reviewers_passed() == item.machine_passed();
        Self {
            score: score.shown(6),
            low: low.shown(6),
            high: high.shown(6),
            straddles_floor: low < Score::of(suite.floor) && Score::of(suite.floor) <= high,
            drawn: drawn.clone().count(),
            agreed: drawn.filter(agreed).count(),
            overruled_to_pass: ids(&|item| item.overruled_to() == Some(true)),
            overruled_to_fail: ids(&|item| item.overruled_to() == Some(false)),
            disputed: ruled(Ruling::Disputed),
            skipped: ruled(Ruling::Skipped),
            altered: ruled(Ruling::Altered),
            added: ids(&|item| item.added),
        }
    }

    /// The marks on which a reviewer differs from the machine, with what became of them.
    pub fn differing(&self) -> [(&'static str, &[String]); 3] {
        [
            ("overruled to pass", &self.overruled_to_pass),
            ("overruled to fail", &self.overruled_to_fail),
            ("disputed", &self.disputed),
        ]
    }

    /// The rows in which the review is not the draw, with how.
    pub fn irregular(&self) -> [(&'static str, &[String]); 3] {
        [
            ("drawn but skipped", &self.skipped),
            ("altered on the sheet", &self.altered),
            ("added by a reviewer", &self.added),
        ]
    }

    /// The 95% interval for the score on other questions like these. It allows both for the choice
    /// of questions and for the answers that nobody read, so runs can be compared by it.
    pub(super) fn beyond_these<Items>(&self, suite: &SuiteReport<Items>) -> [f64; 2] {
        let [lower, upper] = match (suite.statistic, suite.score.zip(suite.ci)) {
            (Statistic::Gap, Some((score, ci))) => {
                [ci.lower, ci.upper].map(|end| end - score + self.score)
            }
            _ => wilson(self.score, suite.n.max(1) as f64),
        };
        let length = |a: f64, b: f64| (a * a + b * b).sqrt();
        let down = length(self.score - lower, self.score - self.low);
        let up = length(upper - self.score, self.high - self.score);
        [self.score - down, self.score + up].map(|bound| Score::of(bound).shown(6))
    }
}

impl ItemReport<'_> {
    /// `None` if the item is unverifiable.
    pub fn machine_passed(&self) -> Option<bool> {
        self.score.map(|score| score >= 1.0)
    }

    /// `None` unless the reviewers who judged it all agree.
    pub fn reviewers_passed(&self) -> Option<bool> {
        match self.review? {
            Ruling::Pass => Some(true),
            Ruling::Fail => Some(false),
            _ => None,
        }
    }

    /// Whether the reviewers passed it, if that is not what the machine said.
    pub fn overruled_to(&self) -> Option<bool> {
        self.reviewers_passed().filter(|passed| Some(*passed) != self.machine_passed())
    }
}
