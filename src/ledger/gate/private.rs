//! The gate's one input: which texts of the ledger are private.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::{Address, File, Kind, Run, Series, Tree};
use counterfoil_harnesses::HARNESSES;
use counterfoil_rules::partial;
use counterfoil_rules::v2::review;
use counterfoil_rules::v2::rows::{DIGEST, INTERFACE, SOURCES};
use counterfoil_rules::{Layout, RUN_LOG};
use counterfoil_verify::harness::{Evidence, PartialCopy, bundle};
use counterfoil_verify::source::Source;
use serde::Serialize;

use super::common::{Candidates, Judged, Surroundings};
use super::places::item_id;
use super::prints::Key;
use super::records::{self, Record};
use super::texts;
use crate::ledger::store::{Filter, Ledger};

/// Files that hold a tool's own wording, or a target's public page, and nobody's words.
const BOOKKEEPING: [&str; 6] =
    [Layout::MANIFEST, bundle::CHECKSUMS, DIGEST, RUN_LOG, INTERFACE, "salt"];
/// A shorter line of code or of settings is in many programs.
const SHORTEST_CODE: usize = 40;
/// Every row has these, so none of them is a secret.
const FIELD_NAMES: &str =
    "response responses expected behavior forbidden adversarial citations passages translation";

/// Some text that must not leave the ledger in any form.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Private {
    /// The run that it is of, or else the object or the file itself.
    pub origin: Address,
    /// As they were sealed.
    pub files: Vec<(Kind, File)>,
    pub extent: Extent,
}

/// How much of some files is private.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Extent {
    Whole,
    /// The items for whose sake all is withheld, or all of it if they are not known.
    Harmful(BTreeSet<String>),
    /// What a run's originals hold, and its rows do not.
    BeyondRows,
    /// The lines of these items, in files of rows. Each has whether its question is private too.
    Items(BTreeMap<String, bool>),
}

/// What the ledger holds of some private files, and of their run.
struct Content<'a> {
    key: Key,
    evidence: Evidence<'a>,
    is_of_run: bool,
    files: Vec<(Kind, &'a File, Vec<u8>)>,
    /// What goes out in any case, such as the sources and the target's name.
    public: Vec<String>,
    /// The rest of the dataset.
    questions: Vec<(String, Vec<u8>)>,
}

impl Private {
    /// The same for two that have the same phrases.
    pub(super) fn name(&self) -> Result<Address> {
        Ok(Address::of(&serde_json::to_vec(self).or_unfinished("the gate")?))
    }

    /// Its phrases, as far as the ledger holds it, and whether it holds all.
    pub(super) fn phrases(&self, ledger: &Ledger, key: Key) -> Result<(Vec<Judged>, bool)> {
        let source: &dyn Source = ledger;
        let run = source.object::<Run>(&self.origin).ok();
        let objects = run.as_ref().map(|run| run.objects.clone()).unwrap_or_default();
        let copies =
            PartialCopy::all(source, self.origin, &ledger.entries(&Filter::about(self.origin))?)?;
        let evidence = Evidence::readable(source, &objects, &Kind::EVIDENCE).or_partial(&copies)?;
        let harness = HARNESSES.properties(evidence.trees.get(&Kind::Harness));
        let has_words = |(kind, file): &&(Kind, File)| match kind {
            Kind::Report => run.is_none() && *file.path != *partial::FILE,
            Kind::Judge if harness.reads_bundles => &*file.path == review::ROWS,
            Kind::Harness => !harness.public_code,
            _ => !BOOKKEEPING.contains(&file.path.name()),
        };
        // Once an item is erased, a partial copy has what is left of a file.
        let read = |kind: Kind, file: &File| {
            let is_sealed =
                evidence.sealed_trees().get(&kind).and_then(|it| it.file(&file.path)) == Some(file);
            let now = evidence.trees.get(&kind).and_then(|tree| tree.file(&file.path));
            let file = now.filter(|_| is_sealed).unwrap_or(file);
            (file.size == 0 || ledger.holds(&file.address)?.is_some())
                .then(|| source.bytes(file))
                .transpose()
        };
        let (mut files, mut is_whole) = (Vec::new(), true);
        for (kind, file) in self.files.iter().filter(has_words) {
            match read(*kind, file)? {
                Some(bytes) => files.push((*kind, file, bytes)),
                None => is_whole = false,
            }
        }
        if files.is_empty() {
            return Ok((Vec::new(), is_whole));
        }

        let (mut public, mut questions) = (vec![FIELD_NAMES.to_owned()], Vec::new());
        if let Some(run) = &run {
            public.extend(source.object::<Series>(&run.series).map(|series| series.target));
            public.extend(run.scores.suites.iter().map(|suite| suite.suite.clone()));
        }
        let rows = (self.extent == Extent::BeyondRows).then_some(Kind::Recording);
        for kind in rows.into_iter().chain([Kind::Dataset]) {
            let others = evidence.sealed_trees().get(&kind).into_iter().flat_map(Tree::files);
            for file in
                others.filter(|file| self.files.iter().all(|(_, own)| own.address != file.address))
            {
                let Some(bytes) = read(kind, file)? else { continue };
                match rows.is_some() || [SOURCES, "sources.csv", INTERFACE].contains(&&*file.path) {
                    true => texts::each(&bytes, &mut |part| public.push(part.lossy().into())),
                    false => questions.push((file.path.to_string(), bytes)),
                }
            }
        }
        let content = Content {
            key,
            evidence: evidence.clone(),
            is_of_run: run.is_some(),
            files,
            public,
            questions,
        };
        let phrases = match &self.extent {
            Extent::Items(ids) => content.of_items(ids)?,
            Extent::Harmful(ids) => content.of_whole(Some(ids))?,
            Extent::Whole | Extent::BeyondRows => content.of_whole(None)?,
        };
        Ok((phrases, is_whole))
    }
}

impl Content<'_> {
    fn of_whole(self, harmful: Option<&BTreeSet<String>>) -> Result<Vec<Judged>> {
        let harness = HARNESSES.properties(self.evidence.trees.get(&Kind::Harness));
        let has = |kind| self.files.iter().any(|(own, ..)| *own == kind);
        let is_import = self.is_of_run && !harness.separate_objects && has(Kind::Recording);
        let transcript = is_import.then(|| HARNESSES.transcript(&self.evidence).ok()).flatten();
        let mut own = transcript.map(records::of_transcript).unwrap_or_default();
        if own.is_empty() {
            own.extend(self.records(&|_| true).into_iter().map(|(_, record)| record));
        }
        let (dataset, is_code) = (
            self.questions(&|_| true),
            (has(Kind::Harness) || has(Kind::Judge)) && !harness.built_in,
        );
        let ids = HashSet::<&str>::from_iter(own.iter().map(|record| &*record.id));
        let known =
            harmful.filter(|all| !all.is_empty() && all.iter().all(|id| ids.contains(&**id)));
        let is_private =
            |it: &&Record| known.is_none_or(|ids| it.id.is_empty() || ids.contains(&it.id));
        let (private, open): (Vec<_>, Vec<_>) = own.iter().partition(is_private);
        let around = Surroundings {
            public: self.public,
            open: open.into_iter().chain(&dataset).collect(),
            unremarkable: own.iter().filter(|_| harmful.is_none()).collect(),
            questions: own.iter().chain(&dataset).collect(),
        };
        let mut phrases = Candidates::of(self.key, &private, known.is_some())?.judge(&around);
        phrases.retain(|phrase| !is_code || phrase.print.length() >= SHORTEST_CODE);
        Ok(phrases)
    }

    /// Of the other items, only those that share a phrase are read.
    fn of_items(self, ids: &BTreeMap<String, bool>) -> Result<Vec<Judged>> {
        let own = self.records(&|line| item_id(line).is_some_and(|id| ids.contains_key(&id)));
        let is_private =
            |(kind, it): &(Kind, Record)| *kind != Kind::Dataset || ids.get(&it.id) != Some(&false);
        let (own, mut others): (Vec<_>, Vec<_>) = own.into_iter().partition(is_private);
        let candidates =
            Candidates::of(self.key, &Vec::from_iter(own.iter().map(|(_, record)| record)), true)?;
        let (index, mut sharing) = (candidates.index(), HashSet::new());
        let rest = self.questions.iter().map(|(_, bytes)| bytes);
        for bytes in self.files.iter().map(|(_, _, bytes)| bytes).chain(rest) {
            let text = texts::utf8(bytes);
            let lines = Vec::from_iter(text.split('\n'));
            sharing.extend(
                index.search(&text).iter().filter_map(|found| item_id(lines[found.line - 1])),
            );
        }
        let shares = |line: &str| {
            item_id(line).is_some_and(|id| sharing.contains(&*id) && !ids.contains_key(&*id))
        };
        others.extend(self.records(&shares));
        let dataset = self.questions(&shares);
        let open = Vec::from_iter(others.iter().map(|(_, record)| record).chain(&dataset));
        Ok(candidates.judge(&Surroundings {
            public: self.public,
            questions: open.clone(),
            open,
            unremarkable: Vec::new(),
        }))
    }

    fn records(&self, wanted: &(dyn Fn(&str) -> bool + Sync)) -> Vec<(Kind, Record)> {
        let of_file = |(kind, file, bytes): &(Kind, &File, Vec<u8>)| {
            let kind = *kind;
            records::of_file(kind, &file.path, bytes, wanted)
                .into_iter()
                .map(move |record| (kind, record))
        };
        self.files.iter().flat_map(of_file).collect()
    }

    fn questions(&self, wanted: &(dyn Fn(&str) -> bool + Sync)) -> Vec<Record> {
        self.questions
            .iter()
            .flat_map(|(path, bytes)| records::of_file(Kind::Dataset, path, bytes, wanted))
            .collect()
    }
}
