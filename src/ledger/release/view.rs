//! The one way out of a ledger.
//!
//! Publishing, packs, exports and the site are given a [`View`] and never the ledger, so
//! none of them can read a byte that was not chosen here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::sync::Arc;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::{FULL, Level, Tile};
use counterfoil_format::object::notice::Withheld;
use counterfoil_format::object::{Address, Blob, Kind, Plan, Run, Tree};
use counterfoil_format::witness::Witnessed;
use counterfoil_report::site::{Offered, Publication};
use counterfoil_verify::key_changes;
use counterfoil_verify::retracted::reused;
use counterfoil_verify::review::Draw;
use counterfoil_verify::source::{
    Location, Log, SMALL_LOG, Source, Stream, batch, hint_in_series, hint_lines, stream_of,
};

use super::entries::EntryFinder;
use super::restrictions::Restrictions;
use super::stored_run::Withholdings;
use super::{copies, items, quotes, statements};
use crate::ledger::gate::{self, Gate, Place};
use crate::ledger::memo::Memo;
use crate::ledger::originals;
use crate::ledger::store::{Filter, Ledger};

/// The most bytes of evidence, and the most entries of the log, in a pack that lies on a site.
const PACK_BYTES: u64 = 100 << 20;
const PACK_ENTRIES: u64 = 50_000;

/// A ledger at one checkpoint, as a [`Source`] of what may leave it.
pub struct View<'a> {
    ledger: &'a Ledger,
    gate: Arc<Gate<'a>>,
    /// What chose the runs of a whole site, and what is remembered about their pages.
    site: Option<(Restrictions<'a>, Memo)>,
    /// By run, the places that the gate kept back and that no release accounts for.
    same_text: BTreeMap<Address, Vec<Place>>,
    log: EntryFinder<'a>,
    note: Vec<u8>,
    checkpoint: Checkpoint,
    attachments: BTreeMap<String, Vec<u8>>,
    /// The objects of each attachment that is a [`batch`]. All of them are among the blobs.
    batches: BTreeMap<String, Vec<Address>>,
    blobs: BTreeMap<Address, u64>,
    /// The entries whose objects were chosen, or that a verifier must find.
    entries: BTreeMap<u64, Logged>,
    hints: BTreeMap<Address, BTreeSet<u64>>,
    runs: Vec<Offered>,
    /// The first entry from which the log is offered whole.
    whole_from: u64,
    other_runs: usize,
    private: bool,
}

impl<'a> View<'a> {
    /// The whole log, and every released run without what is withheld.
    pub fn published(ledger: &'a Ledger) -> Result<Self> {
        let mut view = Self::empty(ledger)?;
        let rules = ledger.reading(|| Restrictions::load(ledger, None))?;
        view.gate = rules.gate(Vec::new())?.into();
        ledger.reading(|| {
            for logged in view.log.matching(&Filter::kind(Kind::Run))? {
                if !view.add_released(&rules, logged.subject)? {
                    view.other_runs += 1;
                }
            }
            Ok(())
        })?;
        let memo = Memo::open(ledger, "pages", &rules.erased.len().to_le_bytes())?;
        view.site = Some((rules, memo));
        view.finish(false)
    }

    /// One of the runs of a [`published`](Self::published) view, at the same checkpoint.
    pub fn narrowed(&self, address: Address) -> Result<Self> {
        let mut view = Self::at(self.ledger, self.note.clone(), self.attachments.clone())?;
        view.gate = self.gate.clone();
        match &self.site {
            Some((rules, _)) if view.add_released(rules, address)? => {
                view.add_retracted(Some(rules))?
            }
            _ => bail!(Input, "run {} is not released", address.short()),
        }
        view.finish(true)
    }

    /// One run as it is published, or with `private`, with all that the ledger holds of it.
    pub fn of_run(ledger: &'a Ledger, address: Address, private: bool) -> Result<Self> {
        let mut view = Self::empty(ledger)?;
        let sealed = Log::at(ledger, view.note.clone())?.find(Kind::Run, &address, None)?;
        let rules = (!private).then(|| Restrictions::load(ledger, None)).transpose()?;
        view.gate = Arc::new(match &rules {
            Some(rules) => rules.gate(Vec::new())?,
            // What was erased must not come back by being sealed again.
            None => Gate::of_erasures_before(ledger, sealed.index)?,
        });
        if rules.is_none() {
            view.private = true;
            view.add_private(address)?;
        } else if let Some(rules) = &rules
            && !view.add_released(rules, address)?
        {
            if let Some(places) = view.same_text.get(&address) {
                bail!(
                    Input,
                    "{}. Release it again, which says how to go on",
                    gate::describe(address, places)
                );
            }
            bail!(
                Input,
                "run {} is not released, so it may not be shared yet. Release it first, or pass --private to make a copy for someone who may read its transcripts",
                address.short()
            );
        }
        view.add_retracted(rules.as_ref())?;
        view.finish(true)
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// By run, the places that the gate kept back and that no release accounts for.
    pub fn same_text(&self) -> &BTreeMap<Address, Vec<Place>> {
        &self.same_text
    }

    /// Whether some text that was made from this view, such as a page, repeats a private sentence.
    pub fn is_private_text(&self, text: &str) -> Result<bool> {
        Ok(self.gate.text(Kind::Report, text)?.iter().any(|place| !place.is_short))
    }

    /// Whether it passes over the release rules.
    pub fn is_private(&self) -> bool {
        self.private
    }

    /// Every file of the layout. Each comes after all that a reader who sees it will ask for.
    pub fn members(&self) -> impl Iterator<Item = Location> {
        let bundles: BTreeSet<_> = self.entries.keys().map(|at| at / u64::from(FULL)).collect();
        let needed = move |tile: &Tile| {
            tile.level != Level::Entries
                || tile.range().end > self.whole_from
                || bundles.contains(&tile.index)
        };
        let attachment = |name: &str| {
            self.attachments.contains_key(name).then(|| Location::Attachment(name.into()))
        };
        (self.blobs.keys().copied().map(Location::Object))
            .chain(Tile::added(0, self.checkpoint.size).filter(needed).map(Location::Tile))
            .chain(self.hints.keys().copied().map(Location::Index))
            .chain(self.batches.keys().cloned().map(Location::Attachment))
            .chain(attachment(key_changes::HINTS))
            .chain([Location::Checkpoint])
            .chain(attachment(Witnessed::NAME))
            .chain([Location::Runs])
    }

    /// The objects that an attachment holds, if it is a [`batch`] of them.
    pub fn batch(&self, name: &str) -> Option<&[Address]> {
        self.batches.get(name).map(Vec::as_slice)
    }

    /// A member's bytes. Those of an object are checked against its address as they are read.
    pub fn member(&self, location: &Location) -> Result<Stream<'_>> {
        match (location, self.size_of(location)) {
            (&Location::Object(address), Some(size)) => {
                Ok(Box::new((self as &dyn Source).stream(Blob { address, size })?))
            }
            _ => self.open(location)?.ok_or_else(|| {
                Error::Refuted(format!(
                    "the ledger has lost {}; run `counterfoil fsck`",
                    location.path()
                ))
            }),
        }
    }

    fn empty(ledger: &'a Ledger) -> Result<Self> {
        let source: &dyn Source = ledger;
        let read = |name: &str| source.attachment(name);
        // Cosignatures must be no newer than the checkpoint, and hints no older.
        let witnessed = read(Witnessed::NAME)?;
        let log = Log::open(source)?;
        let note = str::from_utf8(log.note()).or_refuted("the checkpoint")?;
        let note = Witnessed::from_attachment(witnessed.as_deref())?.cosigned(note).into();
        let attachments =
            [(Witnessed::NAME, witnessed), (key_changes::HINTS, read(key_changes::HINTS)?)];
        let attachments =
            attachments.into_iter().filter_map(|(name, bytes)| Some((name.into(), bytes?)));
        Self::at(ledger, note, attachments.collect())
    }

    fn at(
        ledger: &'a Ledger,
        note: Vec<u8>,
        attachments: BTreeMap<String, Vec<u8>>,
    ) -> Result<Self> {
        let checkpoint = Checkpoint::parse_unverified(&note)?;
        Ok(Self {
            ledger,
            gate: Gate::of_erasures_before(ledger, 0)?.into(),
            site: None,
            same_text: BTreeMap::new(),
            log: EntryFinder::new(ledger, checkpoint.size)?,
            note,
            batches: BTreeMap::new(),
            checkpoint,
            attachments,
            blobs: BTreeMap::new(),
            entries: BTreeMap::new(),
            hints: BTreeMap::new(),
            runs: Vec::new(),
            whole_from: 0,
            other_runs: 0,
            private: false,
        })
    }

    /// Returns whether the run is released.
    fn add_released(&mut self, rules: &Restrictions, address: Address) -> Result<bool> {
        // The other runs' are set aside, so that this one can list its own.
        let (mut blobs, mut entries) = (take(&mut self.blobs), take(&mut self.entries));
        let is_released = self.choose(rules, address)?;
        blobs.extend(take(&mut self.blobs));
        entries.extend(take(&mut self.entries));
        (self.blobs, self.entries) = (blobs, entries);
        Ok(is_released)
    }

    fn choose(&mut self, rules: &Restrictions, address: Address) -> Result<bool> {
        let signed = |(logged, _): &&(Logged, _)| logged.index < self.checkpoint.size;
        let Some((entry, release)) = rules.releases.get(&address).filter(signed) else {
            return Ok(false);
        };
        let mut sealed = rules.sealed(address)?;
        if let Some(copy) =
            items::published_copy(self.ledger, entry)?.filter(|_| release.withheld.is_empty())
            && copy.is_in(self.ledger)?
            && let Some(abridged) = rules.abridged(&sealed, copy)?
        {
            sealed = abridged;
        }
        let mut withheld = rules.direct(&sealed, release.withheld.clone());
        if withheld.is_empty()
            && sealed.partial.is_none()
            && items::logged_with(self.ledger, entry)?.is_some()
        {
            // Without its copy, nothing says which rows the release left out.
            withheld.extend(originals::ROWS.map(|kind| (kind, Withheld::Shared)));
        }
        let mut places = copies::in_headline(&self.gate, &sealed)?;
        places.extend(self.gate.object(Kind::Release, entry.subject)?);
        if !self.passes(address, places) {
            return Ok(false);
        }
        let places = copies::in_evidence(&self.gate, &sealed, &withheld)?;
        copies::hold(&mut withheld, &places);
        self.passes(address, places);
        if withheld != release.withheld {
            (withheld, _) = quotes::spread(self.ledger, &sealed, withheld);
        }
        let is_whole = withheld.is_empty() && sealed.partial.is_none();
        let mut originals = originals::of(self.ledger, entry.subject)?;
        originals.retain(|tree| is_whole && !rules.bars(tree));
        let copy =
            sealed.partial.iter().map(|partial| &partial.copy.tree).filter(|_| withheld.is_empty());
        for tree in rules.outgoing(&sealed, &withheld).into_iter().chain(&originals).chain(copy) {
            if self.passes(address, copies::in_tree(&self.gate, &sealed, tree)?) {
                self.blobs.extend(sealed.blobs(tree).map(|blob| (blob.address, blob.size)));
            }
        }
        let planned = sealed.planned.values().map(Tree::address);
        for logged in self.log.of_run(address, &sealed.run, planned)? {
            let goes_out = match logged.kind {
                Kind::Run | Kind::Series | Kind::Plan | Kind::Disclosure => true,
                Kind::Correction | Kind::Retraction | Kind::Erasure => true,
                Kind::Release => logged.index == entry.index,
                Kind::Attestation => {
                    let items = sealed.partial.as_ref().map(|partial| &partial.copy.withheld);
                    statements::may_go_out(
                        self.ledger,
                        &logged.subject,
                        !withheld.is_empty(),
                        items,
                    )
                }
                _ => false,
            };
            let goes_out = goes_out
                && (!copies::is_note(logged.kind)
                    || self.passes(address, self.gate.object(logged.kind, logged.subject)?));
            if goes_out && !rules.erased.contains(&logged.subject) && !self.add(&logged.subject)? {
                rules.excuse(&logged.subject)?;
            }
            self.entries.insert(logged.index, logged);
        }
        // The run's page counts the draws from its answers. Only their entries go out.
        if let Some(&recording) = sealed.run.objects.get(&Kind::Recording) {
            let draws = Filter { kind: Some(Draw::KIND), ..Filter::about(recording) };
            let draws = self.log.matching(&draws)?.into_iter();
            self.entries.extend(draws.map(|logged| (logged.index, logged)));
        }
        let mut barred_since = withheld.clone();
        barred_since.retain(|kind, _| !release.withheld.contains_key(kind));
        self.offer(address, sealed.run, withheld, barred_since);
        Ok(true)
    }

    fn add_private(&mut self, address: Address) -> Result<()> {
        let source: &dyn Source = self.ledger;
        let run: Run = source.object(&address)?;
        let plan = run.plan.and_then(|plan| source.object::<Plan>(&plan).ok());
        let planned = plan.into_iter().flat_map(|plan| plan.objects.into_values());
        let entries = self.log.of_run(address, &run, planned)?;
        let quoting = statements::on_erased(self.ledger, address, &run, &entries)?;
        for logged in entries {
            if !quoting.contains(&logged.subject)
                && self.add(&logged.subject)?
                && logged.kind.is_evidence()
            {
                for file in source.tree(logged.kind, &logged.subject)?.files() {
                    if self.passes(address, self.gate.file(logged.kind, file)?) {
                        self.add(&file.address)?;
                    }
                }
            }
            self.entries.insert(logged.index, logged);
        }
        self.offer(address, run, Withholdings::new(), Withholdings::new());
        Ok(())
    }

    /// Offers a run, with the objects and entries that have been chosen.
    fn offer(
        &mut self,
        address: Address,
        run: Run,
        withheld: Withholdings,
        barred_since: Withholdings,
    ) {
        let (objects, entries) =
            (self.blobs.keys().copied().collect(), self.entries.keys().copied().collect());
        self.runs.push(Offered { address, run, withheld, barred_since, objects, entries });
    }

    /// Adds retracted runs, without their evidence, so that a verifier can tell whether this view's
    /// one run reuses it. An unreleased one goes only into a private view of the same target that
    /// holds its answers or its report anyway.
    fn add_retracted(&mut self, rules: Option<&Restrictions>) -> Result<()> {
        let Some(run) = self.runs.first().map(|offered| offered.run.clone()) else { return Ok(()) };
        for logged in self.log.matching(&Filter::kind(Kind::Retraction))? {
            let Some(other) = logged.about else { continue };
            let Ok(retracted) = (self.ledger as &dyn Source).object(&other) else { continue };
            let (reuses, same_target) =
                (reused(&run, &retracted).is_some(), logged.series == Some(run.series));
            let releases = Filter { kind: Some(Kind::Release), ..Filter::about(other) };
            let is_released = !self.log.matching(&releases)?.is_empty()
                && rules.is_none_or(|rules| !rules.erased.contains(&other));
            if is_released && (reuses || same_target) || self.private && reuses && same_target {
                if self.gate.object(Kind::Run, other)?.iter().all(|place| place.is_short) {
                    self.add(&other)?;
                }
                self.entries.insert(logged.index, logged);
            }
        }
        Ok(())
    }

    /// Adds the key changes, and a hint for each entry.
    fn finish(mut self, one_run: bool) -> Result<Self> {
        if one_run && self.checkpoint.size > SMALL_LOG {
            // The start of a long log is left out, and a verifier says so.
            self.whole_from = self.entries.keys().next().copied().unwrap_or_default();
        }
        for kind in [Kind::Rotation, Kind::Revocation] {
            for logged in self.log.matching(&Filter::kind(kind))? {
                self.add(&logged.subject)?;
                self.entries.insert(logged.index, logged);
            }
        }
        if !one_run {
            let in_full_bundles = self.checkpoint.size - self.checkpoint.size % u64::from(FULL);
            let entries = self.entries.range(..in_full_bundles).map(|(_, logged)| logged);
            self.batches =
                batch::of(entries.filter(|logged| self.blobs.contains_key(&logged.subject)));
        }
        let mut first_series = HashMap::new();
        for Logged { index, entry } in self.entries.values() {
            let name =
                match (*first_series.entry(entry.subject).or_insert(entry.series), entry.series) {
                    (first, Some(series)) if first != Some(series) => {
                        hint_in_series(&entry.subject, &series)
                    }
                    _ => entry.subject,
                };
            self.hints.entry(name).or_default().insert(*index);
        }
        Ok(self)
    }

    /// Whether the gate found nothing. Whatever it found is noted.
    fn passes(&mut self, run: Address, places: Vec<Place>) -> bool {
        let is_clean = places.is_empty();
        if !is_clean {
            self.same_text.entry(run).or_default().extend(places);
        }
        is_clean
    }

    /// Returns whether the ledger holds these bytes.
    fn add(&mut self, address: &Address) -> Result<bool> {
        let held = self.ledger.holds(address)?;
        self.blobs.extend(held.map(|blob| (blob.address, blob.size)));
        Ok(held.is_some())
    }
}

impl Publication for View<'_> {
    fn origin(&self) -> &str {
        &self.checkpoint.origin
    }

    fn runs(&self) -> &[Offered] {
        &self.runs
    }

    fn other_runs(&self) -> usize {
        self.other_runs
    }

    fn entries(&self) -> Vec<&Logged> {
        self.entries.values().collect()
    }

    fn other_entries(&self, series: Address) -> Result<Vec<Logged>> {
        use Kind::{Attempt, Erasure, Recording, Retraction, Run, Unfinished};
        let of_kind =
            |kind| self.log.matching(&Filter { kind: Some(kind), ..Filter::series(series) });
        let found = [Run, Recording, Attempt, Unfinished, Retraction, Erasure].map(of_kind);
        let found = found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(found.filter(|logged| !self.entries.contains_key(&logged.index)).collect())
    }

    fn size_of(&self, location: &Location) -> Option<u64> {
        let Location::Object(address) = location else { return None };
        self.blobs.get(address).copied()
    }

    fn can_pack(&self, run: &Offered) -> bool {
        let bytes: u64 = run.objects.iter().filter_map(|address| self.blobs.get(address)).sum();
        let first = run.entries.first().copied().unwrap_or_default();
        bytes <= PACK_BYTES && self.checkpoint.size - first <= PACK_ENTRIES
    }

    fn remembered(&self, name: Address, work: &dyn Fn() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Some((_, memo)) = &self.site else { return work() };
        Ok(memo.bytes(name, || Ok((work()?, true)))?.to_vec())
    }
}

impl Source for View<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        Ok(match location {
            Location::Object(address) if !self.blobs.contains_key(address) => None,
            Location::Object(_) | Location::Tile(_) => self.ledger.open(location)?,
            Location::Index(subject) => self.hints.get(subject).map(hint_lines).map(stream_of),
            Location::Attachment(name) if self.batches.contains_key(name) => {
                let objects =
                    self.batches[name].iter().map(|own| (self as &dyn Source).encoded(own));
                let objects = objects.collect::<Result<Vec<_>>>()?;
                Some(stream_of(batch::encode(objects.into_iter().flatten())))
            }
            Location::Attachment(name) => self.attachments.get(name).map(stream_of),
            Location::Checkpoint => Some(stream_of(&self.note)),
            Location::Runs => Some(stream_of(hint_lines(self.runs.iter().map(|run| run.address)))),
        })
    }
}
