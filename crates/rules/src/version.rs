//! All that differs between versions of the rules.

use counterfoil_format::error::Result;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::evidence::{Dataset, File, Item, Response};
use crate::grader::{Grader, Manner};
use crate::item_result::ItemResult;
use crate::reading::Dialect;
use crate::sensitive::Harm;
use crate::settings::Settings;
use crate::stats::{Score, Uncertainty};
use crate::suite::{Statistic, Suite};

/// One version of the rules.
pub trait Version: Sync {
    /// The released defaults, with every suite at its default floor.
    fn defaults(&self) -> &'static Settings;

    fn dialect(&self) -> Dialect;

    /// Whether single items can be withheld. Each is then screened for personal data, and a passage
    /// that is written into one has no bearing on the marks of another.
    fn splits(&self) -> bool {
        false
    }

    fn manner(&self) -> Manner {
        Manner { dialect: self.dialect(), splits: self.splits(), defaults: self.defaults() }
    }

    fn dataset(
        &self,
        questions: File,
        sources: Option<File>,
        interface: Option<File>,
    ) -> Result<Dataset>;

    /// One entry for each item, absent where no response was recorded.
    fn responses(&self, dataset: &Dataset, file: File) -> Result<Vec<Option<Response>>>;

    /// Reads an item's replies, and holds them to its reference.
    fn case<'a>(
        &self,
        grader: &'a Grader<'a>,
        item: &'a Item,
        response: Option<&'a Response>,
    ) -> Case<'a>;

    /// The item's result, or none if the suite is not about such an item.
    fn judge(&self, suite: Suite, case: &Case) -> Option<ItemResult>;

    /// What the answer shows that may not be published, given its results in the enabled suites.
    fn harm(&self, _case: &Case, _result: &dyn Fn(Suite) -> Option<ItemResult>) -> Harm {
        Harm::default()
    }

    fn describe(&self, suite: Suite) -> Description;

    /// The uncertainty of a suite that is neither a share nor a census.
    fn spread(&self, sample: Sample) -> Spread;
}

/// What a report says of a suite, whatever its results.
pub struct Description {
    pub statistic: Statistic,
    /// What the score does not prove.
    pub caveat: &'static str,
    pub error_rates: Option<ErrorRates>,
}

/// How often a suite's marks differ from people's labels, at the default settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorRates {
    /// The share of good answers that fail.
    pub false_alarms: f64,
    /// The share of bad answers that pass.
    pub misses: f64,
}

/// A suite's score, and the marks that it comes from.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub statistic: Statistic,
    pub score: Score,
    pub scores: &'a [Score],
    pub groups: &'a [&'a [Score]],
    pub seed: u64,
}

pub struct Spread {
    pub uncertainty: Option<Uncertainty>,
    /// Whether chance alone could give such a score, which then fails nobody.
    pub within_chance: bool,
}
