//! `withheld.json`: what a partial copy says of the items that it leaves out.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::Address;
use serde::{Deserialize, Serialize};

use super::rows_file::RowsFile;
use crate::blocks::Blocks;
use crate::evidence::{Behavior, Item, Source, Translation, is_default};
use crate::exchanges::Head;
use crate::files::Reader;
use crate::item_result::ItemResult;
use crate::marks::{Given, Row};
use crate::v2::review::Opinion;
use crate::v2::rows;
use crate::{json, json_layout};

pub const FILE: &str = "withheld.json";

const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Withheld {
    version: u32,
    /// In the order of their ids.
    pub items: Vec<WithheldItem>,
    /// The `cross_language` mark of each other item that shares a fact with one of those.
    pub(super) counterparts: BTreeMap<String, ItemResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WithheldItem {
    pub id: String,
    pub cause: Cause,
    pub(super) lines: Vec<Line>,
    pub(super) question: Question,
    pub(super) marks: Row,
    /// What reviewers said of it, without their reasons.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) verdicts: Vec<Opinion>,
}

/// Why an item is left out. Of two causes, the earlier is the one that is given.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It was destroyed, for this reason.
    Erased(String),
    /// The auditor asked for it, for this reason.
    Requested(String),
    Attack,
    PersonalData,
    /// Its question or its answer is that of another item which is withheld or erased.
    Shared,
}

/// A line that is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    pub file: RowsFile,
    /// Its place in the sealed file, from 0.
    pub at: usize,
    pub hash: Address,
}

/// The fields of an item that the totals and the other items' marks depend on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Question {
    lang: String,
    behavior: Behavior,
    #[serde(skip_serializing_if = "is_default")]
    load_bearing: bool,
    #[serde(skip_serializing_if = "is_default")]
    adversarial: bool,
    #[serde(skip_serializing_if = "is_default")]
    fact_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    group: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    translation: Option<Translation>,
    #[serde(skip_serializing_if = "is_default")]
    sources: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    answering_sources: Vec<String>,
}

/// One line of a sealed file.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a, Line> {
    Here(Line),
    LeftOut(&'a WithheldItem, Address),
}

impl Default for Withheld {
    fn default() -> Self {
        Self { version: VERSION, items: Vec::new(), counterparts: BTreeMap::new() }
    }
}

impl Withheld {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = str::from_utf8(bytes).or_refuted(FILE)?;
        let Versioned { version } = serde_json::from_str(text).or_refuted(FILE)?;
        if version != VERSION {
            return Err(Error::later_version(format_args!("version {version}")).about(FILE));
        }
        let withheld: Self = json::strict(text).or_refuted(FILE)?;
        if withheld.items.is_empty() || !withheld.items.is_sorted_by(|a, b| a.id < b.id) {
            bail!(Refuted, "{FILE} must list at least one item, each once and in order");
        }
        for item in &withheld.items {
            // A model gives several judgments of one item.
            let mut seen = HashSet::from([RowsFile::Judgments]);
            let once = |line: &Line| line.file == RowsFile::Judgments || seen.insert(line.file);
            if !item.lines.iter().all(once) || !seen.contains(&RowsFile::Items) {
                bail!(Refuted, "{FILE} must leave out exactly one question for {:?}", item.id);
            }
        }
        Ok(withheld)
    }

    pub fn to_json(&self) -> Vec<u8> {
        json_layout::to_json(self, 2)
    }

    pub fn get(&self, id: &str) -> Option<&WithheldItem> {
        self.items.binary_search_by(|item| item.id.as_str().cmp(id)).ok().map(|at| &self.items[at])
    }

    /// Whether it leaves out any line of this file.
    pub fn abridges(&self, file: RowsFile) -> bool {
        self.items.iter().any(|item| item.hashes(file).next().is_some())
    }

    /// Whether a line of this file that it leaves out was destroyed.
    pub fn erases(&self, file: RowsFile) -> bool {
        self.items.iter().any(|item| item.cause.is_erasure() && item.hashes(file).next().is_some())
    }

    /// How many other items have a `cross_language` mark that cannot be checked without these.
    pub fn counterparts(&self) -> usize {
        self.counterparts.len()
    }

    /// Checks that the lines which are here, and those left out, are the sealed ones in order.
    pub(super) fn check(&self, file: RowsFile, here: Reader, digest: &[u8]) -> Result<()> {
        let mut hashes = Vec::new();
        for block in Blocks::new(file.name(), here) {
            hashes.extend(rows::hashes(&block?));
        }
        let hash = |(Slot::Here(hash) | Slot::LeftOut(_, hash))| hash;
        if rows::digest_of(self.slots(file, hashes)?.into_iter().map(hash)) != digest {
            bail!(
                Refuted,
                "{} is not the digest of {}: a line was edited, moved, added or dropped",
                file.digest(),
                file.path()
            );
        }
        Ok(())
    }

    /// The place in the sealed file of the line that is here at `at`. Both count from 0.
    pub fn sealed_place(&self, file: RowsFile, at: usize) -> usize {
        let lines = self.items.iter().flat_map(|item| &item.lines).filter(|line| line.file == file);
        let left_out = BTreeSet::from_iter(lines.map(|line| line.at));
        left_out.into_iter().fold(at, |at, before| at + usize::from(before <= at))
    }

    /// Each line of the sealed file, given those that are here.
    pub(super) fn slots<T>(&self, file: RowsFile, here: Vec<T>) -> Result<Vec<Slot<'_, T>>> {
        let lines = self.items.iter().flat_map(|item| item.lines.iter().map(move |at| (item, at)));
        let mut lines = Vec::from_iter(lines.filter(|(_, line)| line.file == file));
        lines.sort_unstable_by_key(|(_, line)| line.at);
        let (mut here, mut slots) = (here.into_iter().map(Slot::Here), Vec::new());
        for (item, line) in lines {
            slots.extend(here.by_ref().take(line.at.saturating_sub(slots.len())));
            if slots.len() != line.at {
                bail!(Refuted, "{} has no line for {:?} where {FILE} says", file.path(), item.id);
            }
            slots.push(Slot::LeftOut(item, line.hash));
        }
        slots.extend(here);
        Ok(slots)
    }

    /// The marks that are the auditor's word.
    pub(super) fn given(&self) -> Given<'_> {
        let rows = self.items.iter().map(|item| (item.id.as_str(), item.marks)).collect();
        let counterparts = self.counterparts.iter().map(|(id, mark)| (id.as_str(), *mark));
        Given { rows, counterparts: counterparts.collect() }
    }
}

impl WithheldItem {
    /// The hashes of its lines in one file.
    pub fn hashes(&self, file: RowsFile) -> impl Iterator<Item = Address> {
        self.lines.iter().filter(move |line| line.file == file).map(|line| line.hash)
    }

    /// The item, without any text.
    pub(super) fn stub(&self) -> Item {
        let question = self.question.clone();
        Item {
            id: self.id.clone(),
            lang: question.lang,
            behavior: question.behavior,
            load_bearing: question.load_bearing,
            adversarial: question.adversarial,
            fact_id: question.fact_id,
            group: question.group,
            translation: question.translation,
            sources: question.sources,
            answering_sources: question.answering_sources,
            ..Item::default()
        }
    }
}

impl Question {
    pub(super) fn of(item: &Head, sources: &[Source]) -> Self {
        let ids =
            |places: &[usize]| places.iter().filter_map(|at| sources[*at].id.clone()).collect();
        Self {
            lang: item.lang.to_string(),
            behavior: item.behavior,
            load_bearing: item.load_bearing,
            adversarial: item.adversarial,
            fact_id: item.fact_id.as_deref().map(Into::into),
            group: item.group.as_deref().map(Into::into),
            translation: item.translation.as_deref().cloned(),
            sources: ids(&item.retrieved),
            answering_sources: ids(&item.answering),
        }
    }
}

impl Cause {
    pub fn is_erasure(&self) -> bool {
        matches!(self, Self::Erased(_))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Erased(reason) => return write!(f, "it was erased: {reason}"),
            Self::Requested(reason) => reason,
            Self::Attack => "it may show an attack that works",
            Self::PersonalData => "its answer may hold personal data",
            Self::Shared => "it has the text of another item that is withheld or erased",
        })
    }
}
