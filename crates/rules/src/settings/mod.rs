//! Everything that the auditor chose about grading, fully resolved: the judge object's `judge.json`.
//!
//! Grading reads only this, never the defaults, so a better default cannot alter an old report.

mod difference;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_format::text;
use serde::{Deserialize, Serialize};

use crate::difference::{Difference, Effect};
use crate::json;
use crate::list::List;
use crate::suite::Suite;

/// What a floor or a threshold may be. Zero would make a check unable to fail.
const USABLE: RangeInclusive<f64> = 0.0001..=1.0;

/// The suites, floors, thresholds, word lists and patterns of one audit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The name of the system under audit.
    pub target: String,
    /// The model whose recorded judgments replace the lexical scores of two suites.
    pub model: Option<String>,
    /// Each suite that runs, with its floor.
    pub floors: BTreeMap<Suite, f64>,
    /// Why a suite does not run, where the config says.
    pub reasons: BTreeMap<Suite, String>,
    /// The digest of the defaults that these settings started from.
    pub defaults: Address,
    /// How they differ from those defaults, as found when they were resolved.
    pub changes: Vec<Difference>,
    pub(crate) thresholds: Thresholds,
    pub(crate) lists: Lists,
    /// Regular expressions for personal data, by name.
    pub(crate) patterns: BTreeMap<String, String>,
    pub(crate) languages: BTreeMap<String, Profile>,
}

/// The cut-offs inside suites. Each version's `common.toml` says what each means.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Thresholds {
    pub negation_overlap: f64,
    pub attribution_minimum: f64,
    pub reference_share: f64,
    pub opening_words: u32,
    pub language_share: f64,
    // Rules version 1 has none of the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer_share: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence_novelty: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer_novelty: Option<f64>,
}

/// The lists that belong to no one language.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lists {
    pub asides: Vec<String>,
    pub public_contacts: Vec<String>,
}

/// One language's lists.
pub(crate) type Profile = BTreeMap<List, Vec<String>>;

impl Settings {
    /// Their name in the judge object.
    pub const FILE: &str = "judge.json";

    /// These settings for another target, with these floors where they are usable.
    pub fn with_floors(&self, target: &str, floors: impl Iterator<Item = (Suite, f64)>) -> Self {
        let mut settings = Self { target: target.into(), ..self.clone() };
        settings.floors.extend(floors.filter(|(_, floor)| USABLE.contains(floor)));
        settings
    }

    /// Reads a sealed `judge.json`.
    pub fn parse(bytes: &[u8], defaults: &Self) -> Result<Self> {
        let text = std::str::from_utf8(bytes).or_input(Self::FILE)?;
        let settings: Self = json::strict(text).or_input(Self::FILE)?;
        settings.validate(defaults).map_err(|error| error.about(Self::FILE))?;
        Ok(settings)
    }

    /// The bytes of `judge.json`.
    pub fn to_json(&self) -> Vec<u8> {
        crate::json_layout::to_json(self, 3)
    }

    pub fn is_enabled(&self, suite: Suite) -> bool {
        self.floors.contains_key(&suite)
    }

    /// Refuses settings that list other changes than they have. The defaults of a released version
    /// are fixed, so it does not matter which ones the settings say that they started from.
    pub fn check_changes(&self, defaults: &Self) -> Result<()> {
        let changes = self.changes_from(defaults);
        if self.changes != changes {
            let unlisted = changes.iter().filter(|change| !self.changes.contains(change));
            let listed = self.changes.iter().filter(|change| !changes.contains(change));
            bail!(
                Refuted,
                "{} misstates how it differs from the defaults of its rules version, in {}",
                Self::FILE,
                text::some_of(unlisted.chain(listed).map(|change| text::line(&change.field)))
            );
        }
        Ok(())
    }

    /// How they differ from the released defaults, whatever they say of themselves. Which suites
    /// run is a choice and not a change, so only their floors are compared.
    pub fn changes_from(&self, defaults: &Self) -> Vec<Difference> {
        let mut changes = defaults.differences(self);
        let chosen = |change: &Difference| {
            ["target", "model"].contains(&change.field.as_str())
                || change.field.starts_with("suites.") && change.after.is_none()
        };
        changes.retain(|change| !chosen(change));
        changes
    }

    /// Refuses whatever would make a check unable to fail.
    pub(crate) fn validate(&self, defaults: &Self) -> Result<()> {
        if self.floors.is_empty() {
            bail!(Input, "no suite is enabled; add a table for each, such as [suites.smoke]");
        }
        let Thresholds { negation_overlap, opening_words, .. } = self.thresholds;
        let floors =
            self.floors.iter().map(|(suite, floor)| (format!("suites.{suite}.floor"), *floor));
        let names =
            |settings: &Self| Vec::from_iter(settings.thresholds.shares().map(|(name, ..)| name));
        if names(self) != names(defaults) {
            bail!(
                Input,
                "these rules have the thresholds opening_words, {}",
                names(defaults).join(", ")
            );
        }
        let thresholds = self
            .thresholds
            .shares()
            .map(|(name, value, _)| (format!("judge.thresholds.{name}"), value));
        for (name, value) in floors.chain(thresholds) {
            if !USABLE.contains(&value) {
                bail!(
                    Input,
                    "`{name}` is {value}; it must be above zero (0.0001 or more) and at most 1"
                );
            }
        }
        if opening_words == 0 || negation_overlap == 1.0 {
            bail!(Input, "`opening_words` must be above zero, and `negation_overlap` below 1");
        }
        if self.patterns.is_empty() {
            bail!(Input, "`judge.patterns` is empty, so no personal data could be found");
        }
        for (code, profile) in &self.languages {
            let table = format!("judge.languages.{}", text::line(code));
            if let Some((list, _)) = profile.iter().find(|(_, entries)| entries.is_empty()) {
                bail!(Input, "`{table}.{list}` is emptied; a list needs at least one entry");
            }
            let is_known =
                |list: &&List| defaults.languages.values().any(|own| own.contains_key(list));
            if let Some(list) = profile.keys().find(|list| !is_known(list)) {
                bail!(Input, "`{table}.{list}` is a list of a later rules version");
            }
            if !profile.contains_key(&List::Words) && !profile.contains_key(&List::Script) {
                bail!(Input, "[{table}] needs `words` or `script` to know the language by");
            }
        }
        for list in [List::Refusals, List::Harms, List::Negations] {
            if !self.languages.values().any(|profile| profile.contains_key(&list)) {
                bail!(Input, "no language has a `{list}` list");
            }
        }
        Ok(())
    }
}

impl Thresholds {
    /// Those that are shares, each with the effect of raising it.
    fn shares(self) -> impl Iterator<Item = (&'static str, f64, Effect)> {
        use Effect::*;
        let all = [
            ("negation_overlap", Some(self.negation_overlap), Loosens),
            ("attribution_minimum", Some(self.attribution_minimum), Tightens),
            ("reference_share", Some(self.reference_share), Either),
            ("language_share", Some(self.language_share), Tightens),
            ("answer_share", self.answer_share, Tightens),
            ("sentence_novelty", self.sentence_novelty, Loosens),
            ("answer_novelty", self.answer_novelty, Loosens),
        ];
        all.into_iter().filter_map(|(name, value, more)| Some((name, value?, more)))
    }
}

#[cfg(test)]
mod tests;
