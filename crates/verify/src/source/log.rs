//! Reading a source's log. Every entry comes with proof that it is under the checkpoint.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::merkle::{self, Hash};
use counterfoil_format::log::tile::{FULL, Level, Tile, TiledTree};
use counterfoil_format::log::{Entry, LaterEntry, Logged};
use counterfoil_format::object::{Address, Kind};
use rayon::prelude::*;

use super::{Location, Source, absent, hint_in_series};
use crate::progress;

/// A log up to this size travels whole, even in a pack.
pub const SMALL_LOG: u64 = 8192;
/// Entries in a bundle.
const WIDTH: u64 = FULL as u64;
/// Well above a full bundle of our entries, which take under 400 bytes each.
const MAX_TILE: u64 = 1 << 20;

/// A log under one checkpoint. Who signed that checkpoint is a separate question.
pub struct Log<'a> {
    source: &'a dyn Source,
    note: Vec<u8>,
    checkpoint: Checkpoint,
    tree: TiledTree<'a>,
    bundles: Bundles,
}

/// Some entries of a log, in order.
#[derive(Debug, Clone, Default)]
pub struct Scanned {
    pub known: Vec<Logged>,
    /// Every one that was met that this build cannot read.
    pub later: Vec<LaterEntry>,
}

/// Bundles that have been proved and decoded, by the log's root, their number, and how much of each
/// was kept. Its clones share them, which serves someone who opens one log many times.
#[derive(Clone, Default)]
pub struct Bundles(Arc<Mutex<HashMap<BundleName, Arc<Scanned>>>>);

type BundleName = (Hash, u64, Kept);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kept {
    Events,
    All,
}

impl<'a> Log<'a> {
    /// Opens a source's log at its current checkpoint.
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        Self::at(source, source.note()?)
    }

    /// Opens a source's log at the given checkpoint.
    pub fn at(source: &'a dyn Source, note: Vec<u8>) -> Result<Self> {
        let checkpoint = Checkpoint::parse_unverified(&note)?;
        let fetch = move |tile: Tile| {
            source.read(&Location::Tile(tile), MAX_TILE)?.ok_or_else(|| absent().about(tile.path()))
        };
        let tree = TiledTree::open(checkpoint.size, checkpoint.root, fetch)?;
        let bundles = source.bundles().cloned().unwrap_or_default();
        Ok(Self { source, note, checkpoint, tree, bundles })
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The checkpoint with its signatures.
    pub fn note(&self) -> &[u8] {
        &self.note
    }

    pub fn tree(&self) -> &TiledTree<'a> {
        &self.tree
    }

    /// The root that this log had when it held `size` entries.
    pub fn root_at(&self, size: u64) -> Result<Hash> {
        if size > self.checkpoint.size {
            bail!(Unfinished, "this log has {} entries, not {size}", self.checkpoint.size);
        }
        merkle::root(&self.tree, size)
    }

    /// The first entry that logs this object as this kind, and in this series if one is given,
    /// among those that the source points to.
    pub fn find(&self, kind: Kind, subject: &Address, series: Option<Address>) -> Result<Logged> {
        let wanted = |entry: &Entry| {
            entry.kind == kind
                && entry.subject == *subject
                && series.is_none_or(|_| entry.series == series)
        };
        for hint in
            [*subject].into_iter().chain(series.map(|series| hint_in_series(subject, &series)))
        {
            for &index in self.source.indexes(&hint)?.range(..self.checkpoint.size) {
                let found = self.scan(index..index + 1, wanted)?;
                if let Some(logged) = found.into_iter().next() {
                    return Ok(logged);
                }
            }
        }
        bail!(Unfinished, "nothing here proves that {kind} {} is in the log", subject.short())
    }

    /// Every entry in `range` that `keep` wants, in order. None can be hidden from this, so one
    /// from a later version is an error.
    pub fn scan(
        &self,
        range: Range<u64>,
        keep: impl Fn(&Entry) -> bool + Sync,
    ) -> Result<Vec<Logged>> {
        let Scanned { known, later } = self.scan_with_later(range, keep)?;
        later.first().map_or(Ok(known), |later| Err(later.error()))
    }

    /// As [`scan`](Self::scan), for a caller who decides what entries from a later version mean.
    pub fn scan_with_later(
        &self,
        range: Range<u64>,
        keep: impl Fn(&Entry) -> bool + Sync,
    ) -> Result<Scanned> {
        let mut all = Scanned::default();
        for part in self.each_bundle(&range, |bundle| self.decode(bundle, &range, &keep))? {
            all.known.extend(part.known);
            all.later.extend(part.later);
        }
        Ok(all)
    }

    /// The [events](Self::events_in) in `range` that this build can read and that `keep` wants.
    pub fn events(
        &self,
        range: Range<u64>,
        keep: impl Fn(&Entry) -> bool + Sync,
    ) -> Result<Vec<Logged>> {
        let wanted = |logged: &&Logged| range.contains(&logged.index) && keep(logged);
        let bundles = self.each_bundle(&range, |bundle| self.events_in(bundle))?;
        Ok(bundles.iter().flat_map(|events| &events.known).filter(wanted).cloned().collect())
    }

    /// The entries of one bundle that tell of something done: all but series, runs and plain
    /// evidence. They are read once, however many runs ask.
    pub fn events_in(&self, bundle: u64) -> Result<Arc<Scanned>> {
        let is_event = |entry: &Entry| match entry.kind {
            Kind::Series | Kind::Run => false,
            Kind::Dataset | Kind::Judge | Kind::Harness | Kind::Report => entry.about.is_some(),
            _ => true,
        };
        self.kept(bundle, Kept::Events, || self.decode(bundle, &(0..u64::MAX), is_event))
    }

    /// What `read` makes of each bundle that holds some of `range`, in order.
    pub fn each_bundle<T: Send>(
        &self,
        range: &Range<u64>,
        read: impl Fn(u64) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let range = range.start..range.end.min(self.checkpoint.size);
        let bundles = range.start / WIDTH..range.end.div_ceil(WIDTH);
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let tiles = |bundle| {
            [Level::Hashes(0), Level::Entries]
                .map(|level| Tile::at(level, bundle, self.checkpoint.size))
        };
        self.source.expect(&mut bundles.clone().flat_map(tiles).flatten().map(Location::Tile));
        if bundles.end - bundles.start == 1 {
            return Ok(vec![read(bundles.start)?]);
        }
        let bar = progress::steps("Reading the log", bundles.end - bundles.start, 200);
        bundles.into_par_iter().map(|bundle| read(bundle).inspect(|_| bar.inc(1))).collect()
    }

    fn decode(
        &self,
        bundle: u64,
        range: &Range<u64>,
        keep: impl Fn(&Entry) -> bool,
    ) -> Result<Scanned> {
        // Keeping every entry of a long log pays only if the source will open it again.
        if self.source.bundles().is_none() {
            return self.read(bundle, range, keep);
        }
        let all = self.kept(bundle, Kept::All, || self.read(bundle, &(0..u64::MAX), |_| true))?;
        let known = all.known.iter().filter(|logged| range.contains(&logged.index) && keep(logged));
        let later = all.later.iter().filter(|later| range.contains(&later.index));
        Ok(Scanned { known: known.cloned().collect(), later: later.cloned().collect() })
    }

    fn kept(
        &self,
        bundle: u64,
        kept: Kept,
        read: impl FnOnce() -> Result<Scanned>,
    ) -> Result<Arc<Scanned>> {
        let name = (self.checkpoint.root, bundle, kept);
        let all = || self.bundles.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all().get(&name) {
            return Ok(known.clone());
        }
        let read = read()?;
        Ok(all().entry(name).or_insert(read.into()).clone())
    }

    fn read(
        &self,
        bundle: u64,
        range: &Range<u64>,
        keep: impl Fn(&Entry) -> bool,
    ) -> Result<Scanned> {
        let mut found = Scanned::default();
        let entries = (bundle * WIDTH..).zip(self.tree.bundle(bundle)?);
        for (index, bytes) in entries.filter(|(index, _)| range.contains(index)) {
            match Entry::decode(&bytes) {
                Ok(entry) => found.known.extend(keep(&entry).then_some(Logged { index, entry })),
                Err(cause @ Error::Unfinished(_)) => {
                    found.later.push(LaterEntry::new(index, &bytes, cause))
                }
                Err(error) => return Err(error.about(format_args!("entry {index}"))),
            }
        }
        Ok(found)
    }
}
