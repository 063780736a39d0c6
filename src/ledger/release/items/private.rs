//! The single items that a ledger keeps back, and where else they occur.
//!
//! This knows an item by its sealed file and by its question's hash, so it finds a question that is too
//! short or too common for the gate, and one of which a mirror has only the hash. The gate finds the text.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_format::error::Result;
use counterfoil_format::object::{Address, Kind, Tree};
use counterfoil_rules::partial::{Cause, RowsFile, line_id, question_key};
use counterfoil_rules::v2::rows;
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Source;
use rayon::prelude::*;

use super::super::stored_run::StoredRun;
use super::copy::Causes;
use crate::ledger::gate::{Extent, Private};
use crate::ledger::originals;
use crate::ledger::store::Ledger;

/// The items that are withheld or erased for a cause of their own, in every run.
#[derive(Default)]
pub struct PrivateItems {
    by_run: HashMap<Address, Causes>,
    /// The sealed files of rows that hold them, each with their ids.
    rows: HashMap<Address, BTreeSet<String>>,
    /// The files that those rows were made from.
    originals: HashSet<Address>,
    /// The hashes of their questions' lines, and the keys of those questions' text.
    questions: HashSet<Address>,
    /// The ids of the items that ask one of those, by the file that was searched.
    askers: Mutex<HashMap<Address, Arc<Vec<String>>>>,
}

impl PrivateItems {
    /// Personal data in one answer does not take back a question that another run has published.
    /// It keeps the question from each release that is still to be made, which `releasing` says.
    /// Returns their text, for the gate.
    pub fn add(
        &mut self,
        ledger: &Ledger,
        sealed: &StoredRun,
        evidence: &Evidence,
        causes: Causes,
        releasing: bool,
    ) -> Result<Private> {
        let hides_question = |cause: &Cause| releasing || *cause != Cause::PersonalData;
        let asked = BTreeSet::from_iter(
            causes.iter().filter(|(_, cause)| hides_question(cause)).map(|(id, _)| id),
        );
        for rows in RowsFile::ALL {
            let ids = causes.keys().filter(|id| rows != RowsFile::Items || asked.contains(id));
            let Some(file) = evidence.sealed_file(rows).filter(|_| ids.clone().next().is_some())
            else {
                continue;
            };
            self.rows.entry(file.address).or_default().extend(ids.cloned());
            self.originals.extend(originals::files(&sealed.originals, rows.object(), false));
        }
        let erased = evidence.withheld().into_iter().flat_map(|withheld| &withheld.items);
        let erased = erased.filter(|item| asked.contains(&item.id));
        self.questions.extend(erased.flat_map(|item| item.hashes(RowsFile::Items)));
        if let Some(dataset) = evidence.trees.get(&Kind::Dataset).filter(|_| !asked.is_empty()) {
            let here = questions(ledger, dataset)?;
            let is_asked = |line: &&[u8]| line_id(line).is_some_and(|(id, _)| asked.contains(&id));
            let lines: Vec<_> = rows::lines(&here).into_par_iter().filter(is_asked).collect();
            self.questions.extend(lines.into_iter().flat_map(names));
        }
        let ids = causes.keys().map(|id| (id.clone(), asked.contains(id))).collect();
        let files =
            RowsFile::ALL.map(|rows| Some((rows.object(), evidence.sealed_file(rows)?.clone())));
        let files = files.into_iter().flatten().collect();
        self.by_run.insert(sealed.address, causes);
        Ok(Private { origin: sealed.address, files, extent: Extent::Items(ids) })
    }

    /// All that may not go out of one run: its own items, and those that it shares with another's.
    pub fn causes(&self, ledger: &Ledger, sealed: &StoredRun) -> Result<Causes> {
        let mut causes = self.by_run.get(&sealed.address).cloned().unwrap_or_default();
        let mut share = |ids: &mut dyn Iterator<Item = &String>| {
            for id in ids {
                causes.entry(id.clone()).or_insert(Cause::Shared);
            }
        };
        for rows in RowsFile::ALL {
            let file = sealed.as_sealed(rows.object()).and_then(|tree| tree.file(rows.name()));
            share(&mut file.and_then(|file| self.rows.get(&file.address)).into_iter().flatten());
        }
        if let Some(dataset) = sealed.trees.get(&Kind::Dataset) {
            share(&mut self.askers(ledger, dataset)?.iter());
        }
        Ok(causes)
    }

    /// Whether a tree holds one of these items. A dataset that cannot be searched is taken to.
    pub fn are_in(&self, ledger: &Ledger, tree: &Tree) -> bool {
        let holds = |address| self.rows.contains_key(address) || self.originals.contains(address);
        tree.files().iter().any(|file| holds(&file.address))
            || self.askers(ledger, tree).map_or(true, |ids| !ids.is_empty())
    }

    fn askers(&self, ledger: &Ledger, tree: &Tree) -> Result<Arc<Vec<String>>> {
        let is_rows = tree.kind() == Kind::Dataset && tree.file(rows::DIGEST).is_some();
        let Some(file) = tree.file(rows::ITEMS).filter(|_| is_rows && !self.questions.is_empty())
        else {
            return Ok(Arc::default());
        };
        let known = || self.askers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(ids) = known().get(&file.address) {
            return Ok(ids.clone());
        }
        let here = questions(ledger, tree)?;
        let asks = |line: &&[u8]| names(line).any(|name| self.questions.contains(&name));
        let askers = rows::lines(&here).into_par_iter().with_min_len(256).filter(asks);
        let ids: Vec<_> = askers.filter_map(|line| Some(line_id(line)?.0)).collect();
        Ok(known().entry(file.address).or_insert(ids.into()).clone())
    }
}

/// A dataset's rows, or nothing if the ledger lacks them.
fn questions(ledger: &Ledger, dataset: &Tree) -> Result<Vec<u8>> {
    match dataset.file(rows::ITEMS) {
        Some(file) if ledger.holds(&file.address)?.is_some() => (ledger as &dyn Source).bytes(file),
        _ => Ok(Vec::new()),
    }
}

/// What a line of `items.jsonl` is known by.
fn names(line: &[u8]) -> impl Iterator<Item = Address> + use<> {
    question_key(line).into_iter().chain([Address::of(line)])
}
