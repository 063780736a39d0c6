//! Finds and makes a run's partial copies.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::notice::Release;
use counterfoil_format::object::{Address, Kind, Run, Tree};
use counterfoil_harnesses::HARNESSES;
use counterfoil_rules::partial::{self, Abridged, Cause, RowsFile, line_id};
use counterfoil_verify::harness::{Agreement, Evidence, PartialCopy, ReplayOptions, builtin};
use counterfoil_verify::source::{InMemory, Layers, Source};

use crate::ledger::store::{Filter, Ledger, random};

/// Why a run for which [`splits`] is false loses only whole objects.
pub const CANNOT_SPLIT: &str = "this run cannot lose single items. That needs a run of the built-in grader's rules version 2 or later, \
    whose rows were made in this ledger and of which no whole file is missing";

/// Why each item is withheld, by its id.
pub type Causes = BTreeMap<String, Cause>;

/// A partial copy that is not yet in the ledger.
pub struct Draft {
    pub copy: PartialCopy,
    pub files: InMemory,
}

/// Every partial copy of a run that the ledger holds, oldest first.
pub fn copies(ledger: &Ledger, run: Address) -> Result<Vec<PartialCopy>> {
    PartialCopy::all(ledger, run, &entries(ledger, run)?)
}

/// The address of the copy that was logged with a release, if there is one.
pub fn logged_with(ledger: &Ledger, release: &Logged) -> Result<Option<Address>> {
    let entries = release.about.map(|run| entries(ledger, run)).transpose()?.unwrap_or_default();
    Ok(entries
        .iter()
        .find(|logged| PartialCopy::follows(logged, release))
        .map(|logged| logged.subject))
}

/// That copy, if the ledger holds it.
pub fn published_copy(ledger: &Ledger, release: &Logged) -> Result<Option<PartialCopy>> {
    logged_with(ledger, release)?.map_or(Ok(None), |copy| PartialCopy::read(ledger, &copy))
}

/// The items that a run's releases have left out.
pub fn left_out(ledger: &Ledger, run: Address) -> Result<Causes> {
    let Some(address) = in_force(ledger, run)? else { return Ok(Causes::new()) };
    match PartialCopy::read(ledger, &address)? {
        Some(copy) => {
            Ok(copy.withheld.items.into_iter().map(|item| (item.id, item.cause)).collect())
        }
        None if ledger.is_mirror()? => Ok(Causes::new()),
        None => bail!(
            Refuted,
            "the ledger has lost {}, which it needs to decide what may be published; run `counterfoil fsck` to see the damage",
            address.short()
        ),
    }
}

/// Whether an object is a partial copy whose list of items the ledger cannot do without.
pub fn is_needed(ledger: &Ledger, object: Address) -> Result<bool> {
    let run = ledger.entries(&Filter::subject(object))?.into_iter().find_map(|logged| logged.about);
    let Some((run, copy)) = run.zip(PartialCopy::read(ledger, &object)?) else { return Ok(false) };
    Ok(copy.withheld.erases(RowsFile::Items) || in_force(ledger, run)? == Some(object))
}

/// A release that keeps back whole objects may log no copy, and then leaves the last one in force.
fn in_force(ledger: &Ledger, run: Address) -> Result<Option<Address>> {
    let releases = Filter { kind: Some(Kind::Release), ..Filter::about(run) };
    for entry in ledger.entries(&releases)?.iter().rev() {
        let release = (ledger as &dyn Source).object::<Release>(&entry.subject);
        match logged_with(ledger, entry)? {
            None if !release.is_ok_and(|release| release.withheld.is_empty()) => {}
            copy => return Ok(copy),
        }
    }
    Ok(None)
}

/// What the ledger holds of a run's evidence, without the items that are erased.
pub fn held<'a>(ledger: &'a Ledger, address: Address, run: &Run) -> Result<Evidence<'a>> {
    let whole = Evidence::readable(ledger, &run.objects, &Kind::EVIDENCE);
    Evidence { seed: run.seed, ..whole }.or_partial(&copies(ledger, address)?)
}

/// Whether the ledger holds each file that the evidence lists.
pub fn holds_every_file(ledger: &Ledger, evidence: &Evidence) -> Result<bool> {
    let mut files = evidence.trees.values().flat_map(Tree::files).filter(|file| file.size > 0);
    files.try_fold(true, |all, file| Ok(all && ledger.holds(&file.address)?.is_some()))
}

/// Whether single items can be left out: the evidence is all here, each file of rows has a digest,
/// and its rows have salts.
pub fn splits(ledger: &Ledger, evidence: &Evidence) -> Result<bool> {
    if !builtin::reader(&evidence.trees).grades_rows()
        || evidence.trees.len() < Kind::EVIDENCE.len()
        || !holds_every_file(ledger, evidence)?
    {
        return Ok(false);
    }
    for rows in RowsFile::ALL {
        let tree = evidence.tree(rows.object())?;
        let Some(file) = tree.file(rows.name()) else {
            match rows.object() {
                Kind::Judge => continue,
                _ => return Ok(false),
            }
        };
        // A model's judgments start with a line of settings.
        let lines = BufReader::new(evidence.source.stream(file.blob())?).split(b'\n').take(2);
        let first = lines.collect::<Result<Vec<_>, _>>()?.iter().find_map(|line| line_id(line));
        if tree.file(rows.digest()).is_none() || first.is_some_and(|(_, salted)| !salted) {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Draft {
    /// Leaves these items out, and checks that the rest gives the sealed report, as a verifier will.
    pub fn new(evidence: &Evidence, causes: &Causes) -> Result<Self> {
        let rules = builtin::reader(&evidence.trees);
        let from = builtin::provenance(rules, evidence)?;
        let Abridged { withheld, files: rows } =
            builtin::with_inputs(evidence, |inputs, already| {
                rules.abridge(inputs, already, from, causes)
            })?;
        let mut files = InMemory::default();
        // The log repeats no statement, and each release needs its own copy right after it.
        let nonce = format!("{}\n", hex::encode(random()?)).into_bytes();
        let mut listed =
            vec![files.file(partial::FILE, withheld.to_json())?, files.file("nonce", nonce)?];
        for (file, bytes) in rows {
            listed.push(files.file(&file.path(), bytes)?);
        }
        let copy = PartialCopy { tree: files.tree(PartialCopy::KIND, listed, None)?, withheld };
        let source = Layers(vec![&files as &dyn Source, evidence.source]);
        check(&Evidence { source: &source, ..evidence.clone() }.with_partial(copy.clone())?)
            .or_unfinished("these items cannot be left out alone")?;
        Ok(Self { copy, files })
    }

    /// Stores the copy, and returns the statement that logs it.
    pub fn store(&self, ledger: &Ledger, run: Address) -> Result<Statement> {
        ledger.store(&self.files, self.copy.tree.blobs())?;
        Ok(Statement::new(PartialCopy::KIND, self.copy.tree.address()).about(run))
    }
}

fn check(partial: &Evidence) -> Result<()> {
    let rules = builtin::reader(&partial.trees);
    builtin::with_inputs(partial, |inputs, withheld| rules.check_rows(inputs, withheld))?;
    let adapter = HARNESSES.of(partial)?;
    let replay = adapter.replay(&partial.inputs(), &ReplayOptions::default())?;
    if adapter.compare(partial, &replay)? != Agreement::SameBytes {
        bail!(
            Unfinished,
            "grading the rest does not give the sealed report; withhold or erase the whole recording instead"
        );
    }
    Ok(())
}

fn entries(ledger: &Ledger, run: Address) -> Result<Vec<Logged>> {
    ledger.entries(&Filter { kind: Some(PartialCopy::KIND), ..Filter::about(run) })
}
