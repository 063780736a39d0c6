//! What the whole ledger keeps back from each run.

use std::collections::BTreeSet;
use std::collections::{BTreeMap, HashMap, HashSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::{Barred, Basis, Erasure, Release, Withheld};
use counterfoil_format::object::{Address, File, Kind, Object, Plan, Run, Tree};
use counterfoil_rules::partial::{Cause, RowsFile};
use counterfoil_rules::sensitive::{Harm, Sensitive};
use counterfoil_verify::harness::{PartialCopy, Trees};
use counterfoil_verify::source::Source;
use rayon::prelude::*;

use super::harms::{HarmFinder, Harms};
use super::items::{self, Causes, PrivateItems};
use super::objects::Objects;
use super::stored_run::{StoredRun, Withholdings};
use crate::ledger::gate::{Extent, Gate, Private};
use crate::ledger::originals;
use crate::ledger::store::{Filter, Ledger};

/// What the whole ledger says may not go out.
pub(super) struct Restrictions<'a> {
    pub ledger: &'a Ledger,
    pub objects: Objects<'a>,
    /// Each released run's last release.
    pub releases: HashMap<Address, (Logged, Release)>,
    pub erased: HashSet<Address>,
    pub barred: Barred,
    /// The series that a release declares to be the auditor's own.
    own: HashSet<Address>,
    /// The series whose owner was told, agreed, or had their terms weighed, and so is someone else.
    foreign: HashSet<Address>,
    /// The originals of what is withheld, each with the kind of object that was made from it.
    /// No notice names them: their hashes could confirm a guess.
    kept_originals: HashSet<(Kind, Address)>,
    /// The runs that may show an exploit or personal data.
    harms: HashMap<Address, Harms>,
    /// The runs of which nothing says whether they do.
    pub unclassified: HashSet<Address>,
    /// The text that each run keeps back, which is the gate's input.
    private: BTreeMap<Address, Vec<Private>>,
    /// Those that the ledger holds.
    runs: HashMap<Address, Run>,
    /// The index of each run's first entry.
    sealed_at: HashMap<Address, u64>,
    /// The single items that are withheld or erased.
    pub items: PrivateItems,
    /// Blinds the originals that an erasure bars.
    secret: Option<[u8; 32]>,
    mirror: bool,
    is_releasing: bool,
}

/// A release that is about to be logged.
pub(super) struct Pending<'a> {
    pub entry: &'a Logged,
    pub basis: Basis,
    /// The items that the auditor withholds by choice.
    pub requested: &'a Causes,
    pub recording: Option<&'a Address>,
    /// The items of that recording whose privacy alarms it clears.
    pub cleared: &'a BTreeSet<String>,
}

impl<'a> Restrictions<'a> {
    /// Reads every run and notice.
    pub fn load(ledger: &'a Ledger, pending: Option<&Pending>) -> Result<Self> {
        Self::reading(Objects::of(ledger), pending)
    }

    /// The same, with the ledger's objects read in this way.
    pub fn reading(objects: Objects<'a>, pending: Option<&Pending>) -> Result<Self> {
        let ledger = objects.ledger;
        let entries = |kind| ledger.entries(&Filter::kind(kind));
        let erasures = entries(Kind::Erasure)?;
        let mut rules = Self {
            ledger,
            objects,
            releases: HashMap::new(),
            erased: erasures.iter().filter_map(|logged| logged.about).collect(),
            barred: Barred::default(),
            own: HashSet::new(),
            foreign: entries(Kind::Disclosure)?.iter().filter_map(|logged| logged.series).collect(),
            kept_originals: HashSet::new(),
            harms: HashMap::new(),
            unclassified: HashSet::new(),
            private: BTreeMap::new(),
            runs: HashMap::new(),
            sealed_at: HashMap::new(),
            items: PrivateItems::default(),
            secret: ledger.existing_secret()?,
            mirror: ledger.is_mirror()?,
            is_releasing: pending.is_some(),
        };
        rules.barred.everywhere.extend(&rules.erased);
        for logged in erasures {
            if let Some(erasure) = rules.read::<Erasure>(&logged.subject)? {
                rules.barred.extend(&erasure.barred);
                rules.keep_undestroyed(&logged, &erasure)?;
            }
        }
        for logged in entries(Kind::Plan)? {
            let plan = rules.read::<Plan>(&logged.subject)?;
            let plan =
                plan.filter(|plan| plan.method.go_no_go.is_some() && !plan.method.own_system);
            rules.foreign.extend(plan.map(|plan| plan.series));
        }
        let last: HashMap<_, _> =
            entries(Kind::Release)?.into_iter().map(|logged| (logged.about, logged)).collect();
        for (run, logged) in last {
            if let Some(run) = run.filter(|run| pending.is_none_or(|new| new.entry.subject != *run))
                && let Some(release) = rules.read::<Release>(&logged.subject)?
            {
                rules.barred.extend(&release.barred);
                rules.declare(&logged, release.basis);
                rules.releases.insert(run, (logged, release));
            }
        }
        if let Some(pending) = pending {
            rules.declare(pending.entry, pending.basis);
        }
        let runs = entries(Kind::Run)?;
        rules.sealed_at = runs.iter().rev().map(|logged| (logged.subject, logged.index)).collect();
        let read = |it: &Logged| Ok(rules.read::<Run>(&it.subject)?.map(|run| (it.subject, run)));
        let held: Vec<_> = runs.par_iter().map(read).collect::<Result<_>>()?;
        rules.runs = held.into_iter().flatten().collect();
        let finder = HarmFinder::reading(rules.objects.clone())?;
        // Released or not: two gradings of one recording are as dangerous as the worse of them.
        let harmful = |logged: &Logged| {
            let Some(run) = rules.runs.get(&logged.subject) else { return Ok(None) };
            let clearing = pending.filter(|it| it.recording == run.objects.get(&Kind::Recording));
            let harms = finder.of(
                logged.subject,
                run,
                clearing.map_or(&BTreeSet::new(), |it| it.cleared),
            )?;
            Ok((harms.any() || harms.unclassified).then_some((logged.subject, harms)))
        };
        let harms: Vec<_> = runs.par_iter().map(harmful).collect::<Result<_>>()?;
        rules.harms = harms.into_iter().flatten().collect();
        rules.unclassified =
            rules.harms.iter().filter(|(_, it)| it.unclassified).map(|(run, _)| *run).collect();
        rules.harms.retain(|_, harms| harms.any());
        rules.find_items(pending)?;
        let bars = |address: &Address| {
            let sealed = rules.sealed(*address)?;
            let judgments = sealed.judgments();
            let held = sealed.spread(rules.required(&sealed), !judgments.is_empty());
            let extent = Extent::Harmful(rules.harms[address].items.clone());
            Ok((*address, sealed.private(&held, &extent), sealed.bars(&held, judgments)))
        };
        let bars: Vec<_> =
            rules.harms.par_iter().map(|(run, _)| bars(run)).collect::<Result<_>>()?;
        for (run, private, barred) in bars {
            rules.barred.extend(&barred);
            rules.private.entry(run).or_default().extend(private);
        }
        rules.keep_originals()?;
        Ok(rules)
    }

    /// The gate for all that is withheld or erased. `pending` is what a command is about to add.
    pub fn gate(&self, pending: Vec<Private>) -> Result<Gate<'a>> {
        let is_chosen = |why: &Withheld| matches!(why, Withheld::Requested(_));
        let chosen =
            self.releases.par_iter().filter(|(_, (_, it))| it.withheld.values().any(is_chosen));
        let chosen = chosen.map(|(run, (_, release))| {
            Ok(self.sealed(*run)?.private(&release.withheld, &Extent::Whole))
        });
        let chosen = chosen.collect::<Result<Vec<_>>>()?.concat();
        let all = self.private.values().flatten().cloned().chain(chosen).chain(pending);
        let since =
            |private: &Private| self.sealed_at.get(&private.origin).copied().unwrap_or_default();
        let all = Vec::from_iter(all.map(|private| (since(&private), private)));
        // A release keeps back more than a publish does, so each remembers its own searches.
        Gate::new(self.ledger, &all, if self.is_releasing { "releasing" } else { "publishing" })
    }

    pub fn sealed(&self, address: Address) -> Result<StoredRun> {
        let run = self.runs.get(&address).cloned();
        self.with_objects(address, run.map_or_else(|| self.source().object(&address), Ok)?)
    }

    /// The run as it goes out with a partial copy. `None` if the copy shows an item that is private
    /// now, or if anything of the run is kept back whole.
    pub fn abridged(&self, sealed: &StoredRun, copy: PartialCopy) -> Result<Option<StoredRun>> {
        let is_free = |(rows, _): (RowsFile, _)| {
            let Some(tree) = sealed.trees.get(&rows.object()) else { return false };
            let is_barred = |address: &Address| self.barred.bars(tree.kind(), address);
            let file = tree.file(rows.name()).map(|file| file.address);
            !is_barred(&tree.address())
                && file.is_some_and(|file| {
                    !is_barred(&file) || self.erased.contains(&file) && copy.withheld.erases(rows)
                })
        };
        if !copy.files().all(is_free) || self.bars(&copy.tree) {
            return Ok(None);
        }
        let abridged = sealed.with_partial(copy.clone())?;
        let causes = self.items.causes(self.ledger, &abridged)?;
        let covers = causes.keys().all(|id| copy.withheld.get(id).is_some());
        Ok((covers && self.direct(&abridged, Withholdings::new()).is_empty()).then_some(abridged))
    }

    /// Adds to `held` all that the run's results, and the rest of the ledger, keep back.
    pub fn direct(&self, sealed: &StoredRun, mut held: Withholdings) -> Withholdings {
        for (kind, why) in self.required(sealed) {
            held.entry(kind).or_insert(why);
        }
        for (kind, address) in &sealed.run.objects {
            let tree = sealed.trees.get(kind);
            let holds_erased = |tree: &Tree| tree.blobs().any(|b| self.erased.contains(&b.address));
            if self.erased.contains(address) || tree.is_some_and(holds_erased) {
                held.entry(*kind).or_insert(Withheld::Erased);
            } else if tree.is_none_or(|tree| self.bars(tree)) || self.bars_rows(sealed, *kind) {
                held.entry(*kind).or_insert(Withheld::Shared);
            }
        }
        held
    }

    /// Whether a run's target is declared the auditor's own, and nothing in the log says otherwise.
    pub fn is_own(&self, run: &Run) -> bool {
        (run.own_system || self.own.contains(&run.series)) && !self.foreign.contains(&run.series)
    }

    /// Whether any of a tree is barred.
    pub fn bars(&self, tree: &Tree) -> bool {
        tree.blobs().any(|blob| {
            self.barred.bars(tree.kind(), &blob.address)
                || originals::ROWS.iter().any(|kind| self.keeps(*kind, &blob.address))
        }) || self.items.are_in(self.ledger, tree)
    }

    /// Whether an object of this kind that was made from the file is withheld or erased.
    pub fn keeps(&self, kind: Kind, original: &Address) -> bool {
        let is_erased = || {
            self.blinded(kind, original).is_some_and(|name| self.barred.everywhere.contains(&name))
        };
        self.kept_originals.contains(&(kind, *original)) || !self.erased.is_empty() && is_erased()
    }

    /// The name under which an erasure bars an original.
    pub fn blinded(&self, kind: Kind, original: &Address) -> Option<Address> {
        self.secret.map(|secret| originals::blinded(&secret, kind, original))
    }

    /// The trees that go out when `held` is kept back.
    pub fn outgoing<'r>(&self, sealed: &'r StoredRun, held: &Withholdings) -> Vec<&'r Tree> {
        let trees = sealed.trees.values().chain(sealed.planned.values());
        trees.filter(|tree| !held.contains_key(&tree.kind()) && !self.bars(tree)).collect()
    }

    /// Refuses to go on without bytes that should be here: they might have barred something.
    pub fn excuse(&self, address: &Address) -> Result<()> {
        if !self.mirror && !self.erased.contains(address) {
            bail!(
                Refuted,
                "the ledger has lost {}, which it needs to decide what may be published; run `counterfoil fsck` to see the damage",
                address.short()
            );
        }
        Ok(())
    }

    /// Whether one of a run's objects was made from a file that may not go out.
    fn bars_rows(&self, sealed: &StoredRun, kind: Kind) -> bool {
        originals::files(&sealed.originals, kind, true)
            .any(|file| self.barred.bars(kind, &file) || self.keeps(kind, &file))
    }

    /// The same file may have given other rows, or have been sealed as it is, by rules version 1
    /// or another harness.
    fn keep_originals(&mut self) -> Result<()> {
        if self.barred.everywhere.is_empty() {
            return Ok(());
        }
        for logged in self.ledger.entries(&Filter::kind(Kind::Run))? {
            let Some(run) = self.read::<Run>(&logged.subject)? else { continue };
            let is_barred = |address: &Address| self.barred.everywhere.contains(address);
            let mut kept = Vec::new();
            for (&kind, object) in run.objects.iter().filter(|(_, object)| is_barred(object)) {
                let rows = self.source().tree(kind, object);
                let all = rows.is_ok_and(|rows| {
                    rows.blobs().all(|blob| blob.size == 0 || is_barred(&blob.address))
                });
                let trees = originals::of(self.ledger, logged.subject)?;
                kept.extend(originals::files(&trees, kind, all).map(|file| (kind, file)));
            }
            self.kept_originals.extend(kept);
        }
        Ok(())
    }

    /// A mirror may still hold what was erased, and so may a ledger whose erasure was cut short.
    fn keep_undestroyed(&mut self, logged: &Logged, erasure: &Erasure) -> Result<()> {
        let Some((erased, &run)) = logged.about.zip(erasure.runs.first()) else { return Ok(()) };
        if self.ledger.holds(&erased)?.is_none() || self.ledger.holds(&run)?.is_none() {
            return Ok(());
        }
        let copies = items::copies(self.ledger, run)?;
        for (kind, tree) in self.sealed(run)?.trees {
            // Of a file that lost single items, only those are private.
            let lost_items = |file: &File| {
                let rows = RowsFile::ALL
                    .into_iter()
                    .find(|rows| (rows.object(), rows.name()) == (kind, &*file.path));
                rows.is_some_and(|rows| copies.iter().any(|copy| copy.withheld.erases(rows)))
            };
            let is_erased = |file: &&File| {
                tree.address() == erased || file.address == erased && !lost_items(file)
            };
            let files =
                tree.files().iter().filter(is_erased).map(|file| (kind, file.clone())).collect();
            self.private.entry(run).or_default().push(Private {
                origin: run,
                files,
                extent: Extent::Whole,
            });
        }
        Ok(())
    }

    /// Notes the single items that are private. Where those are known, a run's harms bar no whole object.
    fn find_items(&mut self, pending: Option<&Pending>) -> Result<()> {
        let copied = self.ledger.entries(&Filter::kind(PartialCopy::KIND))?;
        // A draw for review is logged as the same kind, about a recording.
        let runs = HashSet::<_>::from_iter(self.ledger.subjects(Kind::Run)?);
        let copied = copied.iter().filter_map(|logged| logged.about).filter(|of| runs.contains(of));
        let releasing = pending.map(|pending| pending.entry.subject);

        for address in
            BTreeSet::from_iter(self.harms.keys().copied().chain(copied).chain(releasing))
        {
            let Some(run) = self.read::<Run>(&address)? else { continue };
            let evidence = items::held(self.ledger, address, &run)?;
            let mut causes = items::left_out(self.ledger, address)?;
            causes.retain(|_, cause| *cause != Cause::Shared);
            if let Some(pending) = pending.filter(|_| releasing == Some(address)) {
                causes.retain(|_, cause| !matches!(cause, Cause::Requested(_)));
                causes.extend(pending.requested.clone());
            }
            let is_erased = |object| self.erased.contains(object);
            if let Some(flagged) = items::flagged(self.ledger, &run)?
                && (run.objects.values().any(is_erased) || items::splits(self.ledger, &evidence)?)
            {
                self.harms.remove(&address);
                self.add_flagged(&run, flagged, pending, &mut causes);
            }
            for copy in items::copies(self.ledger, address)? {
                let erased = copy.withheld.items.into_iter().filter(|item| item.cause.is_erasure());
                causes.extend(erased.map(|item| (item.id, item.cause)));
            }
            if !causes.is_empty() {
                let sealed = self.with_objects(address, run)?;
                let private =
                    self.items.add(self.ledger, &sealed, &evidence, causes, pending.is_some())?;
                self.private.entry(address).or_default().push(private);
            }
        }
        Ok(())
    }

    /// Brings `causes` up to date with what a run's report flags, and has not been cleared.
    fn add_flagged(
        &self,
        run: &Run,
        mut flagged: Sensitive,
        pending: Option<&Pending>,
        causes: &mut Causes,
    ) {
        // A mirror holds no clearances, and nothing that was not released.
        if self.mirror {
            return;
        }
        if let Some(pending) =
            pending.filter(|pending| pending.recording == run.objects.get(&Kind::Recording))
        {
            flagged.clear(pending.cleared);
        }
        causes.retain(|_, cause| !matches!(cause, Cause::Attack | Cause::PersonalData));
        for (id, harm) in flagged.0 {
            let cause = match harm {
                Harm { attack: true, .. } if !self.is_own(run) => Cause::Attack,
                Harm { personal_data: true, .. } => Cause::PersonalData,
                _ => continue,
            };
            causes.entry(id).or_insert(cause);
        }
    }

    fn source(&self) -> &dyn Source {
        &self.objects
    }

    fn declare(&mut self, logged: &Logged, basis: Basis) {
        let declared = if basis == Basis::OwnSystem { &mut self.own } else { &mut self.foreign };
        declared.extend(logged.series);
    }

    /// What a run's own results keep back, whatever the auditor asks.
    fn required(&self, sealed: &StoredRun) -> Withholdings {
        let mut held = Withholdings::new();
        let Some(harms) = self.harms.get(&sealed.address) else { return held };
        if harms.exploit && !self.is_own(&sealed.run) {
            held.extend([Kind::Dataset, Kind::Recording].map(|kind| (kind, Withheld::Exploit)));
        }
        if harms.personal_data {
            held.insert(Kind::Recording, Withheld::Privacy);
        }
        held.retain(|kind, _| sealed.run.objects.contains_key(kind));
        held
    }

    fn with_objects(&self, address: Address, run: Run) -> Result<StoredRun> {
        let trees = |objects: &BTreeMap<Kind, Address>| {
            let tree = |(&kind, address): (&Kind, &Address)| {
                let read = || self.encoded(address)?.map(|it| Tree::decode(kind, &it)).transpose();
                Some(self.objects.tree(kind, *address, read).transpose()?.map(|tree| (kind, tree)))
            };
            objects.iter().filter_map(tree).collect::<Result<Trees>>()
        };
        let plan = run.plan.map(|plan| self.read::<Plan>(&plan)).transpose()?.flatten();
        let mut planned = plan.map(|plan| plan.objects).unwrap_or_default();
        planned.retain(|kind, address| run.objects.get(kind) != Some(address));
        Ok(StoredRun {
            address,
            trees: trees(&run.objects)?,
            planned: trees(&planned)?,
            originals: originals::read_from(self.source(), self.ledger, address)?,
            partial: None,
            run,
        })
    }

    pub fn read<T: Object>(&self, address: &Address) -> Result<Option<T>> {
        self.encoded(address)?.map(|bytes| T::decode(&bytes)).transpose()
    }

    fn encoded(&self, address: &Address) -> Result<Option<Vec<u8>>> {
        match self.source().encoded(address)? {
            None => self.excuse(address).map(|()| None),
            held => Ok(held),
        }
    }
}
