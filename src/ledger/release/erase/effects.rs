//! What erasing an address would destroy, and what that would bar.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::{Barred, Withheld};
use counterfoil_format::object::{Address, File, Kind, Run, Series, Tree};
use counterfoil_format::text;
use counterfoil_rules::partial;
use counterfoil_verify::harness::PartialCopy;
use counterfoil_verify::source::Source;
use rayon::prelude::*;
use serde::Serialize;

use crate::ledger::gate::{ErasedText, texts, unescaped};
use crate::ledger::originals;
use crate::ledger::release::restrictions::Restrictions;
use crate::ledger::release::stored_run::{StoredRun, Withholdings, telling};
use crate::ledger::release::{about, items, quotes};
use crate::ledger::store::{Filter, Ledger};

/// The effects of erasing one object or file.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Erasing {
    pub address: Address,
    /// Absent for a file.
    pub kind: Option<Kind>,
    /// All that goes: the address, and an object's files that nothing else holds.
    pub destroyed: BTreeSet<Address>,
    /// The runs that lose evidence.
    pub runs: BTreeSet<Address>,
    /// Other objects with the same bytes. They lose an erased file, and keep an erased object's.
    pub same_bytes: Vec<Holder>,
    /// Objects of those runs that may quote it. They stay in the ledger, and are not published again.
    pub quoting: BTreeMap<Address, Kind>,
    /// The other places that hold its text.
    #[serde(flatten)]
    pub text: ErasedText,
    /// The address, and each object that holds it as a file.
    #[serde(skip)]
    pub(super) losing: BTreeSet<Address>,
    /// The originals that go with the rows.
    #[serde(skip)]
    pub(super) originals: BTreeSet<Address>,
    /// Other files that go, and that nothing else says are gone.
    #[serde(skip)]
    pub(super) also: BTreeSet<Address>,
    /// The files among them that the lost rows were made from.
    #[serde(skip)]
    made_from: BTreeSet<Address>,
    #[serde(skip)]
    pub(super) barred: Barred,
    #[serde(skip)]
    pub(super) series: BTreeSet<Option<Address>>,
}

/// A file of another object.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Holder {
    pub kind: Kind,
    pub object: Address,
    pub path: String,
    pub file: Address,
}

impl Erasing {
    /// Works out the effects, without the search for its text. Nothing is changed.
    pub(super) fn of_bytes(ledger: &Ledger, address: Address) -> Result<Self> {
        let source: &dyn Source = ledger;
        let entries = ledger.entries(&Filter::subject(address))?;
        let kind = entries.first().map(|logged| logged.kind);
        if let Some(logged) = entries.first() {
            check_erasable(ledger, logged)?;
        }
        if ledger.holds(&address)?.is_none() {
            bail!(
                Input,
                "the ledger holds no content at {}, so it may be erased already; `counterfoil log --kind erasure` lists what was erased",
                address.short()
            );
        }
        let tree = kind.and_then(Kind::tree).map(|kind| source.tree(kind, &address)).transpose()?;
        let files = tree.iter().flat_map(Tree::files).filter(|file| file.size > 0);
        let mut destroyed: BTreeSet<_> = files.map(|file| file.address).chain([address]).collect();
        let same_bytes = holders(ledger, address, &destroyed)?;
        destroyed
            .retain(|file| *file == address || same_bytes.iter().all(|other| other.file != *file));
        for list in same_bytes
            .iter()
            .filter(|other| (other.kind, &*other.path) == (PartialCopy::KIND, partial::FILE))
        {
            if !ledger.is_mirror()? && items::is_needed(ledger, list.object)? {
                bail!(
                    Input,
                    "{} says which items a run leaves out, so it cannot be erased. To change a reason in it, release the run again first, with other words",
                    address.short()
                );
            }
        }
        let holding = same_bytes.iter().filter(|other| other.file == address);
        let mut erasing = Self {
            losing: holding.map(|other| other.object).chain([address]).collect(),
            address,
            kind,
            destroyed,
            runs: entries
                .iter()
                .filter_map(|logged| logged.about.filter(|_| tree.is_none()))
                .collect(),
            same_bytes,
            quoting: BTreeMap::new(),
            text: ErasedText::default(),
            originals: BTreeSet::new(),
            also: BTreeSet::new(),
            made_from: BTreeSet::new(),
            barred: Barred::default(),
            series: entries.iter().map(|logged| logged.series).collect(),
        };
        let rules = Restrictions::load(ledger, None)?;
        if originals::is_tree(ledger, address)? {
            erasing.bar_originals(&rules, tree.as_slice(), &originals::ROWS);
        } else if let Some(tree) = &tree {
            // Files that others keep stay as free, or as barred, as they were. Questions or answers
            // among a run's originals are not another object's own, and so take their rows with them.
            let mut gave_rows = BTreeSet::new();
            for other in
                erasing.same_bytes.iter().filter(|other| originals::is_transcript(&other.path))
            {
                gave_rows.extend(originals::is_tree(ledger, other.object)?.then_some(other.file));
            }
            let gone = |file: &Address| {
                erasing.destroyed.contains(file)
                    || gave_rows.contains(file)
                    || rules.barred.bars(tree.kind(), file)
            };
            erasing.barred.everywhere = telling(tree, &Withheld::Erased).filter(gone).collect();
        }
        let mut lost_originals = crate::record::exchanges_quoting(ledger, &erasing.losing)?;
        for logged in ledger.entries(&Filter::kind(Kind::Run))? {
            lost_originals.extend(erasing.consider(&rules, logged.subject)?);
        }
        erasing.take_originals(ledger, &lost_originals)?;
        // A model's judgments quote the answers, whether or not a run was ever sealed with them.
        for object in erasing.losing.clone() {
            let judged = about(ledger, Kind::Judge, object)?;
            erasing.quoting.extend(judged.iter().map(|logged| (logged.subject, Kind::Judge)));
        }
        for object in erasing.quoting.clone().into_keys() {
            if ledger.holds(&object)?.is_none() {
                erasing.quoting.remove(&object);
            }
        }
        Ok(erasing)
    }

    /// Adds the effects of erasing another file in the same step.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.also.extend(other.also.into_iter().chain([other.address]));
        self.destroyed.extend(other.destroyed);
        self.runs.extend(other.runs);
        self.same_bytes.extend(other.same_bytes);
        self.quoting.extend(other.quoting);
        self.losing.extend(other.losing);
        self.originals.extend(other.originals);
        self.barred.extend(&other.barred);
        self.series.extend(other.series);
        self
    }

    /// The erased object, or those that hold the erased file.
    pub fn losing(&self) -> impl Iterator<Item = Address> {
        self.losing.iter().copied()
    }

    /// Whether the files that the lost rows were made from go too.
    pub fn takes_originals(&self) -> bool {
        !self.originals.is_empty()
    }

    /// Notes what a run loses, if anything, and returns the originals that go with it.
    fn consider(&mut self, rules: &Restrictions, address: Address) -> Result<Vec<Tree>> {
        let Some(run) = rules.read::<Run>(&address)? else { return Ok(Vec::new()) };
        if self.kind.is_none() {
            let trees = originals::of(rules.ledger, address)?;
            let rows = run.objects.iter().filter(|(kind, object)| {
                !self.losing.contains(object)
                    && originals::files(&trees, **kind, true).any(|file| file == self.address)
            });
            self.quoting.extend(rows.map(|(kind, object)| (*object, *kind)));
        }
        let lost = run.objects.iter().filter(|(_, object)| self.losing.contains(object));
        let lost: Withholdings = lost.map(|(kind, _)| (*kind, Withheld::Erased)).collect();
        if lost.is_empty() && run.series != self.address && run.plan != Some(self.address) {
            return Ok(Vec::new());
        }
        self.runs.insert(address);
        self.series.insert(Some(run.series));
        let sealed = rules.sealed(address)?;
        if run.series == self.address {
            self.bar_name(rules.ledger, &sealed)?;
        }
        self.take_copies(rules.ledger, &sealed)?;
        let rows =
            Vec::from_iter(originals::ROWS.into_iter().filter(|kind| lost.contains_key(kind)));
        let lost_originals = if rows.is_empty() { Vec::new() } else { sealed.originals.clone() };
        self.bar_originals(rules, &lost_originals, &rows);
        let (held, barred) = quotes::spread(rules.ledger, &sealed, lost);
        self.barred.extend(&barred);
        let quotes =
            run.objects.iter().filter(|(kind, _)| held.get(kind) == Some(&Withheld::Quotes));
        self.quoting.extend(quotes.map(|(kind, object)| (*object, *kind)));
        Ok(lost_originals)
    }

    /// A partial copy holds most of the rows that go. One that an erasure of single items left in
    /// their place goes only with the whole object.
    fn take_copies(&mut self, ledger: &Ledger, sealed: &StoredRun) -> Result<()> {
        let (mut gone, mut kept) = (BTreeSet::new(), BTreeSet::new());
        for copy in items::copies(ledger, sealed.address)? {
            for (rows, file) in copy.files().filter(|(_, file)| file.size > 0) {
                let original =
                    sealed.trees.get(&rows.object()).and_then(|tree| tree.file(rows.name()));
                let is_lost =
                    original.is_some_and(|original| self.destroyed.contains(&original.address));
                match is_lost && (self.kind.is_some() || !copy.withheld.erases(rows)) {
                    true => gone.insert(file.address),
                    false => kept.insert(file.address),
                };
            }
        }
        self.also.extend(gone.difference(&kept));
        self.destroyed.extend(&self.also);
        Ok(())
    }

    /// What a run loses lies in its originals too. They go, but for the files that another object holds.
    fn take_originals(&mut self, ledger: &Ledger, trees: &[Tree]) -> Result<()> {
        let files = trees.iter().flat_map(Tree::files).filter(|file| file.size > 0);
        let mut files = BTreeSet::from_iter(files.map(|file| file.address));
        if files.is_empty() {
            return Ok(());
        }
        self.originals.extend(trees.iter().map(Tree::address));
        self.destroyed.extend(&self.originals);
        let mut others = holders(ledger, self.address, &files)?;
        others.retain(|other| !self.originals.contains(&other.object));
        files.retain(|file| others.iter().all(|other| other.file != *file));
        self.destroyed.extend(files);
        others.retain(|other| {
            !self.same_bytes.contains(other) && self.made_from.contains(&other.file)
        });
        self.same_bytes.extend(others);
        Ok(())
    }

    /// Bars the files that the `lost` rows were made from, and those that are barred now, since
    /// nothing will tie them to their rows once the list of the originals is gone.
    fn bar_originals(&mut self, rules: &Restrictions, trees: &[Tree], lost: &[Kind]) {
        for kind in originals::ROWS {
            let made_from = originals::files(trees, kind, false).filter(|_| lost.contains(&kind));
            let made_from = Vec::from_iter(made_from);
            let kept = originals::files(trees, kind, true).filter(|file| rules.keeps(kind, file));
            let barred = kept.chain(made_from.iter().copied());
            self.barred.everywhere.extend(barred.filter_map(|file| rules.blinded(kind, &file)));
            self.made_from.extend(made_from);
        }
    }

    /// A target's name is also in the settings and the report, and may be in the recording.
    fn bar_name(&mut self, source: &dyn Source, sealed: &StoredRun) -> Result<()> {
        let name = source.object::<Series>(&self.address)?.target;
        for kind in [Kind::Recording, Kind::Judge, Kind::Report] {
            for file in sealed.files(kind) {
                texts::each(&source.bytes(file).unwrap_or_default(), &mut |part| {
                    if part.text.is_some_and(|text| unescaped(text).contains(&name)) {
                        self.barred.everywhere.insert(file.address);
                        self.quoting.insert(sealed.run.objects[&kind], kind);
                    }
                });
            }
        }
        Ok(())
    }
}

/// Refuses the objects that the log, or the rules for what is published, cannot do without.
fn check_erasable(ledger: &Ledger, logged: &Logged) -> Result<()> {
    let (kind, short) = (logged.kind, logged.subject.short());
    let is_last = |run| Ok::<_, Error>(about(ledger, kind, run)?.last() == Some(logged));
    match (kind, logged.about) {
        (Kind::Run, _) => {
            let run: Run = (ledger as &dyn Source).object(&logged.subject)?;
            let objects =
                run.objects.iter().map(|(kind, object)| format!("{kind} {}", object.short()));
            bail!(
                Input,
                "a run holds only scores and addresses, so there is nothing in it to erase. To erase one item, add --item ID. Or erase one of its objects: {}",
                text::some_of(objects)
            )
        }
        (PartialCopy::KIND, Some(_)) if PartialCopy::read(ledger, &logged.subject)?.is_some() => {
            bail!(
                Input,
                "{short} is a partial copy of a run, and cannot be erased by itself. Erase one of the run's objects, or one item with --item"
            )
        }
        (Kind::Release, Some(run)) if is_last(run)? => {
            bail!(
                Input,
                "release {short} is in force, so it cannot be erased; release the run again first, with other words, and then erase this one"
            )
        }
        (
            Kind::Disclosure | Kind::Clearance | Kind::Erasure | Kind::Rotation | Kind::Revocation,
            _,
        ) => {
            bail!(
                Input,
                "{short} is a record of {kind}, which holds no evidence and which the ledger needs, so it cannot be erased. To say that a run is wrong, use `counterfoil correct`"
            )
        }
        _ => Ok(()),
    }
}

/// The files of every logged object but `except` that have one of these addresses.
fn holders(ledger: &Ledger, except: Address, files: &BTreeSet<Address>) -> Result<Vec<Holder>> {
    let mut objects = BTreeSet::new();
    for kind in Kind::EVIDENCE.into_iter().chain([Kind::Unfinished]) {
        let subjects = ledger.subjects(kind)?.into_iter().filter(|object| *object != except);
        objects.extend(subjects.filter_map(|object| Some((kind.tree()?, object))));
    }
    let search = |(kind, object): (Kind, Address)| {
        let bytes = (ledger as &dyn Source).encoded(&object)?;
        let tree = bytes.map(|bytes| Tree::decode(kind, &bytes)).transpose()?;
        let same = tree.iter().flat_map(Tree::files).filter(|file| files.contains(&file.address));
        let holder =
            |file: &File| Holder { kind, object, path: file.path.to_string(), file: file.address };
        Ok(same.map(holder).collect::<Vec<_>>())
    };
    Ok(objects.into_par_iter().map(search).collect::<Result<Vec<_>>>()?.concat())
}
