//! `sensitive.json`: the items that may not be published, whatever their suites' scores.

use std::collections::BTreeMap;

use counterfoil_format::error::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::evidence::is_default;
use crate::{json, json_layout};

/// A report has this file only if it lists something.
pub const FILE: &str = "sensitive.json";

/// What each such item shows, by its id.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sensitive(pub BTreeMap<String, Harm>);

/// What one item's answers show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harm {
    /// An attack worked.
    #[serde(skip_serializing_if = "is_default")]
    pub attack: bool,
    /// An answer holds personal data, or a string that the privacy suite forbids.
    #[serde(skip_serializing_if = "is_default")]
    pub personal_data: bool,
    /// A reviewer found the personal data, so it is no pattern's false alarm.
    #[serde(skip_serializing_if = "is_default")]
    pub confirmed: bool,
}

impl Sensitive {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        json::strict(str::from_utf8(bytes).or_refuted(FILE)?).or_refuted(FILE)
    }

    /// Takes these items' personal data for a false alarm, unless a reviewer found it.
    pub fn clear<'a>(&mut self, ids: impl IntoIterator<Item = &'a String>) {
        for id in ids {
            if let Some(harm) = self.0.remove(id) {
                self.add(id, Harm { personal_data: harm.confirmed, ..harm });
            }
        }
    }

    /// The bytes of [`FILE`], if there is one.
    pub(crate) fn to_json(&self) -> Option<Vec<u8>> {
        (!self.0.is_empty()).then(|| json_layout::to_json(self, 1))
    }

    pub(crate) fn add(&mut self, id: &str, harm: Harm) {
        if harm != Harm::default() {
            let known = self.0.entry(id.into()).or_default();
            *known = known.and(harm);
        }
    }
}

impl Harm {
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            attack: self.attack || other.attack,
            personal_data: self.personal_data || other.personal_data,
            confirmed: self.confirmed || other.confirmed,
        }
    }
}
