//! One copy of a log, opened and checked once for all its runs.

use std::sync::OnceLock;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::log::{LaterEntry, Logged};
use counterfoil_format::object::{Address, Kind, Run};

use crate::key_changes;
use crate::memory::{Memory, Seen};
use crate::notice_index::NoticeIndex;
use crate::options::Options;
use crate::results::{borrowed, worst};
use crate::signers::Signers;
use crate::source::{Log, SMALL_LOG, Scanned, Source};

pub struct LogCopy<'a> {
    pub source: &'a dyn Source,
    pub log: Result<Log<'a>>,
    pub signers: Result<Signers>,
    pub continuity: Result<Continuity>,
    memory: &'a dyn Memory,
    index: OnceLock<Result<NoticeIndex>>,
}

/// Proof that the log agrees with every checkpoint that this verifier has seen from it.
pub struct Continuity {
    /// The size of the largest one.
    pub largest: u64,
    /// Why this checkpoint could not be remembered in its turn.
    pub forgotten: Option<Error>,
}

/// The entries that bear on one run.
pub struct RunEntries {
    pub run: Logged,
    /// Those of its evidence, each found or not.
    pub objects: Vec<Result<Logged>>,
    /// The entries that are about the run, the erasures in its series, and all retractions and
    /// changes of key.
    pub events: Vec<Logged>,
    /// The entries from a later version that may bear on the run, and the indexes of the others.
    pub later: Vec<LaterEntry>,
    pub unrelated_later: Vec<u64>,
    /// Whether all entries that could be among those were read, but for the start of a pack's log.
    pub complete: Result<()>,
    /// Whether a pack left out entries from before the run, and no other copy showed them.
    pub lacks_earlier: bool,
    /// The newest of the other copies whose corrections and retractions are among the events.
    pub newer_copy: Option<NewerCopy>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewerCopy {
    pub size: u64,
    /// Whether all of it that could bear on the run was read.
    pub complete: bool,
}

/// What one copy holds that may bear on a run.
struct Found {
    events: Scanned,
    complete: Result<()>,
    lacks_earlier: bool,
}

impl<'a> LogCopy<'a> {
    pub fn open(source: &'a dyn Source, memory: &'a dyn Memory, options: &Options) -> Self {
        let log = Log::open(source);
        let signers = Signers::establish(source, &log, memory, options);
        let continuity = Continuity::check(&log, &signers, memory);
        Self { source, log, signers, continuity, memory, index: OnceLock::new() }
    }

    /// Those of `copies` that a trusted key signed and that can tell more of `source`'s log.
    /// Opening `source` after this proves it to be a prefix of each, or a fork.
    pub fn newer_than(
        source: &dyn Source,
        copies: &[&'a dyn Source],
        memory: &'a dyn Memory,
        options: &Options,
    ) -> Vec<Self> {
        let head = |source: &dyn Source| Checkpoint::parse_unverified(&source.note().ok()?).ok();
        let Some(own) = copies.first().and_then(|_| head(source)) else { return Vec::new() };
        // A copy of the same length may hold the start that a pack leaves out.
        let least = own.size + u64::from(!source.is_pack() || own.size <= SMALL_LOG);
        let mut longer =
            Vec::from_iter(copies.iter().filter_map(|&copy| Some((head(copy)?, copy))));
        longer.retain(|(head, _)| head.origin == own.origin && head.size >= least);
        longer.sort_by_key(|(head, _)| head.size);
        let open = |(head, source): (Checkpoint, _)| {
            let copy = Self::open(source, memory, options);
            let largest = copy.continuity.as_ref().ok()?.largest.max(head.size);
            let root = copy.log.as_ref().ok()?.root_at(own.size).ok()?;
            // Only some tiles of a long log are remembered, and they might not give this root.
            let _ = Seen::open(memory, &own.origin).remember_root(own.size, &root, largest);
            (root == own.root).then_some(copy)
        };
        longer.into_iter().filter_map(open).collect()
    }

    /// This log's record in the verifier's memory, if the log is proved to agree with it.
    pub fn seen(&self) -> Option<Seen<'a>> {
        let log = self.log.as_ref().ok().filter(|_| self.continuity.is_ok())?;
        Some(Seen::open(self.memory, &log.checkpoint().origin))
    }

    pub fn index(&self) -> Result<&NoticeIndex> {
        // Not `get_or_init`: reading uses the thread pool, which may bring this thread back here.
        if self.index.get().is_none() {
            let read =
                NoticeIndex::read(borrowed(&self.log)?, self.source.is_pack(), || self.seen());
            let _ = self.index.set(read);
        }
        borrowed(self.index.wait())
    }

    /// The entries that bear on a run, with the corrections and retractions of `newer` copies.
    pub fn entries(
        &self,
        address: Address,
        object: Option<&Run>,
        newer: &[LogCopy],
    ) -> Result<RunEntries> {
        let log = borrowed(&self.log)?;
        let series = object.map(|run| run.series);
        let run = log.find(Kind::Run, &address, series)?;
        let objects = object.iter().flat_map(|run| &run.objects);
        let objects = objects.map(|(kind, part)| log.find(*kind, part, series)).collect();
        let named = object.iter().flat_map(|run| run.objects.values().copied().chain(run.plan));
        let named = Vec::from_iter(named.chain(run.series).chain([address]));

        let Found { events: Scanned { known: mut events, mut later }, complete, mut lacks_earlier } =
            self.found(&run, &named);
        let mut newer_copy = None;
        for copy in newer {
            let more = copy.found(&run, &named);
            let is_note =
                |logged: &Logged| matches!(logged.kind, Kind::Correction | Kind::Retraction);
            events.extend(more.events.known.into_iter().filter(is_note));
            later.extend(more.events.later);
            let (size, complete) = (borrowed(&copy.log)?.checkpoint().size, more.complete.is_ok());
            lacks_earlier &= more.lacks_earlier || !complete;
            newer_copy = newer_copy
                .max((size > log.checkpoint().size).then_some(NewerCopy { size, complete }));
        }
        events.sort_by_key(|logged| logged.index);
        events.dedup();
        later.sort_by_key(|entry| entry.index);
        later.dedup();
        let (later, unrelated): (Vec<_>, Vec<_>) =
            later.into_iter().partition(|later| later.may_concern(&named));
        let unrelated_later = unrelated.iter().map(|later| later.index).collect();
        Ok(RunEntries {
            run,
            objects,
            events,
            later,
            unrelated_later,
            complete,
            lacks_earlier,
            newer_copy,
        })
    }

    /// A bundle that cannot be read does not hide what the others hold.
    fn found(&self, run: &Logged, named: &[Address]) -> Found {
        let mut found =
            Found { events: Scanned::default(), complete: Ok(()), lacks_earlier: false };
        let (log, index) = match self.index().and_then(|index| Ok((borrowed(&self.log)?, index))) {
            Ok(opened) => opened,
            Err(error) => return Found { complete: Err(error), ..found },
        };
        let bears = |logged: &&Logged| match logged.kind {
            Kind::Erasure => logged.series == run.series,
            Kind::Retraction => true,
            _ => logged.about == Some(run.subject) || key_changes::is_change(logged),
        };
        let own = index.about(&run.subject, named);
        let mut wanted = &own | &index.around(run.series);
        wanted.extend(&index.absent);
        for &bundle in wanted.range(..log.checkpoint().size.div_ceil(FULL.into())) {
            let may_lack = bundle < run.index / u64::from(FULL) && !own.contains(&bundle);
            match log.events_in(bundle) {
                Ok(events) => {
                    found.events.known.extend(events.known.iter().filter(bears).cloned());
                    found.events.later.extend(events.later.iter().cloned());
                }
                Err(Error::Unfinished(_)) if may_lack && self.source.is_pack() => {
                    found.lacks_earlier = true
                }
                Err(error) => found.complete = worst([found.complete, Err(error)]),
            }
        }
        found
    }
}

impl Continuity {
    fn check(log: &Result<Log>, signers: &Result<Signers>, memory: &dyn Memory) -> Result<Self> {
        // Only a trusted key's checkpoints are remembered: anyone can sign under any origin.
        let (log, Ok(signers)) = (borrowed(log)?, signers) else {
            bail!(Unfinished, "the run is under the checkpoint, but no trusted key signed that");
        };
        let seen = Seen::open(memory, &log.checkpoint().origin);
        let largest = seen.check(signers.checkpoint(), log, &signers.known)?;
        Ok(Self { largest, forgotten: seen.remember(signers.checkpoint(), log, largest).err() })
    }
}

impl RunEntries {
    /// The entries of the run and of its evidence.
    pub fn own(&self) -> impl Iterator<Item = &Logged> {
        self.objects.iter().flatten().chain([&self.run])
    }

    /// The entries of one kind that are about the run.
    pub fn notices(&self, kind: Kind) -> impl Iterator<Item = &Logged> {
        self.events
            .iter()
            .filter(move |logged| logged.kind == kind && logged.about == Some(self.run.subject))
    }
}
