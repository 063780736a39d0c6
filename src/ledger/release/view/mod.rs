//! The one way out of a ledger.
//!
//! Publishing, packs, exports and the site are given a [`View`] and never the ledger, so
//! none of them can read a byte that was not chosen here.

mod choice;
mod hints;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::{FULL, Level, Tile};
use counterfoil_format::object::{Address, Blob, Kind};
use counterfoil_format::witness::Witnessed;
use counterfoil_report::site::{Offered, Publication};
use counterfoil_verify::key_changes;
use counterfoil_verify::source::{
    Location, Log, SMALL_LOG, Source, Stream, batch, hint_lines, stream_of,
};
use rayon::prelude::*;

use super::entries::EntryFinder;
use super::objects::{Objects, lost};
use super::restrictions::Restrictions;
use crate::ledger::gate::{self, Gate, Place};
use crate::ledger::memo::Memo;
use crate::ledger::store::{Filter, Ledger};
use choice::{Chooser, Chosen};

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
        let rules = ledger.reading(|| Restrictions::reading(Objects::remembered(ledger)?, None))?;
        view.gate = rules.gate(Vec::new())?.into();
        let chosen = ledger.reading(|| {
            let choose =
                |run: Logged| Ok((run.subject, view.chooser().released(&rules, run.subject)?));
            let runs = view.log.matching(&Filter::kind(Kind::Run))?;
            runs.into_par_iter().map(choose).collect::<Result<Vec<_>>>()
        })?;
        for (address, chosen) in chosen {
            view.other_runs += usize::from(chosen.run.is_none());
            view.add_run(address, chosen);
        }
        let memo = Memo::open(ledger, "pages", &rules.erased.len().to_le_bytes())?;
        view.site = Some((rules, memo));
        view.add(view.chooser().key_changes()?);
        view.hints = hints::indexes(&view.entries);
        view.batches = hints::batches(view.checkpoint.size, &view.runs, &view.entries, &view.blobs);
        Ok(view)
    }

    /// One of the runs of a [`published`](Self::published) view, at the same checkpoint.
    pub fn narrowed(&self, address: Address) -> Result<Self> {
        let mut view = Self::at(self.ledger, self.note.clone(), self.attachments.clone())?;
        view.gate = self.gate.clone();
        let Some((rules, _)) = &self.site else { return not_released(address) };
        view.only_run(address, Some(rules))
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
        view.only_run(address, rules.as_ref())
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
            _ => self.open(location)?.ok_or_else(|| lost(location)),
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

    fn chooser(&self) -> Chooser<'_> {
        Chooser::new(self.ledger, &self.gate, &self.log)
    }

    /// Makes an empty view that of one run. Without `rules`, it is private.
    fn only_run(mut self, address: Address, rules: Option<&Restrictions>) -> Result<Self> {
        let chosen = match rules {
            Some(rules) => self.chooser().released(rules, address)?,
            None => self.chooser().private(address)?,
        };
        match &chosen.run {
            Some(offered) => self.add(self.chooser().retracted(&offered.run, rules)?),
            None if chosen.same_text.is_empty() => return not_released(address),
            None => bail!(
                Input,
                "{}. Release it again, which says how to go on",
                gate::describe(address, &chosen.same_text)
            ),
        }
        self.add_run(address, chosen);
        self.private = rules.is_none();
        if self.checkpoint.size > SMALL_LOG {
            // The start of a long log is left out, and a verifier says so.
            self.whole_from = self.entries.keys().next().copied().unwrap_or_default();
        }
        self.add(self.chooser().key_changes()?);
        self.hints = hints::indexes(&self.entries);
        Ok(self)
    }

    fn add_run(&mut self, address: Address, mut chosen: Chosen) {
        if !chosen.same_text.is_empty() {
            self.same_text.entry(address).or_default().append(&mut chosen.same_text);
        }
        self.add(chosen);
    }

    fn add(&mut self, chosen: Chosen) {
        self.runs.extend(chosen.run);
        self.blobs.extend(chosen.blobs);
        self.entries.extend(chosen.entries);
    }
}

fn not_released<T>(run: Address) -> Result<T> {
    bail!(
        Input,
        "run {} is not released, so it may not be shared yet. Release it first, or pass --private to make a copy for someone who may read its transcripts",
        run.short()
    )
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
            Location::Object(address) if let Some((rules, _)) = &self.site => {
                rules.objects.open_held(address)?
            }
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
