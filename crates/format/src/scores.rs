//! What any harness's report says, in one shape. Comparisons, histories and pages read only this.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Ends the name of a suite whose scores are better when lower.
pub const LOWER_IS_BETTER: &str = " (lower is better)";

/// A report's scores, suite by suite and item by item.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
pub struct Summary {
    pub scores: Scores,
    /// Every scored item of every suite.
    pub items: Vec<ItemScore>,
}

/// The headline figures. They quote no answer, so a run carries a copy that can
/// be published while the report is withheld; `verify` holds that copy to the report.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scores {
    /// Absent for a harness that sets no bar.
    pub verdict: Option<Verdict>,
    pub judge: JudgeKind,
    pub suites: Vec<SuiteScore>,
}

/// One suite's result. A figure is absent where the harness gives none, or none that is finite.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteScore {
    pub suite: String,
    pub score: Option<f64>,
    pub floor: Option<f64>,
    pub verdict: Option<Verdict>,
    pub n: Option<u64>,
    /// The 95% interval, lower bound first.
    pub ci: Option<[f64; 2]>,
    /// The minimum detectable effect at 80% power.
    pub mde: Option<f64>,
    /// How many items fail the suite whatever its score.
    pub hard_failures: u64,
}

/// One item's result in one suite.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ItemScore {
    /// An index into [`Scores::suites`].
    pub suite: usize,
    pub id: String,
    /// Absent where the item was unverifiable.
    pub score: Option<f64>,
    /// Whether the item is a hard failure or scores below the suite's bar.
    pub failed: bool,
    pub hard_failure: bool,
    /// Absent unless the question was asked more than once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Which of those answers shows the failure, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<u16>,
}

/// How many of a question's answers pass, of those that a suite could score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub passed: u16,
    pub of: u16,
}

/// Whether a target met the bar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

/// What judged the answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JudgeKind {
    /// Rules over words and numbers.
    Lexical,
    /// A language model, whose judgments are the auditor's record.
    Model,
    /// The harness does not say.
    #[default]
    Unknown,
}

impl Scores {
    /// Whether a baseline, which keeps only the verdicts, scores and floors, could be of these.
    pub fn has_figures_of(&self, baseline: &Self) -> bool {
        let figures =
            |suite: &SuiteScore| (suite.suite.clone(), suite.score, suite.floor, suite.verdict);
        self.verdict == baseline.verdict
            && self.suites.iter().map(figures).eq(baseline.suites.iter().map(figures))
    }
}

impl SuiteScore {
    /// Whether it fails for its score, and not for its hard failures alone. With no verdict, it may.
    pub fn falls_short(&self) -> bool {
        let meets_floor = self.floor.is_some() && self.score >= self.floor;
        self.verdict != Some(Verdict::Pass) && !(self.hard_failures > 0 && meets_floor)
    }

    /// Whether a lower score is the better one, as for perplexity.
    pub fn lower_is_better(&self) -> bool {
        self.suite.ends_with(LOWER_IS_BETTER)
    }

    /// Whether its interval lies wholly on the better side of another's.
    pub fn clearly_beats(&self, other: &Self) -> bool {
        let (high, low) = if self.lower_is_better() { (other, self) } else { (self, other) };
        high.ci.zip(low.ci).is_some_and(|([bottom, _], [_, top])| bottom > top)
    }
}

impl Rate {
    /// Whether some answers pass and some fail.
    pub fn varies(self) -> bool {
        0 < self.passed && self.passed < self.of
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.passed, self.of)
    }
}

impl Verdict {
    /// `Pass` for `true`.
    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
        })
    }
}
