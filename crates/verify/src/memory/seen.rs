//! What this verifier has seen of each log, so that it notices a second history.
//!
//! The newest checkpoint is kept with some of its tiles, in the published layout.
//! Every other checkpoint seen was proved to be a prefix of it.

use std::collections::BTreeSet;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::keys::KeyChanges;
use counterfoil_format::log::merkle::{Hash, Nodes};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::log::tile::{FULL, Level, Tile};
use counterfoil_format::object::Address;

use super::{Lock, Memory, for_log};
use crate::source::{Location, Log, Source, Stream, stream_of};

/// A log up to this size is remembered with all its hashes, so any older copy can be checked later.
const WHOLE_UP_TO: u64 = 4096;

/// One log's record, locked against other verifiers of this user.
pub struct Seen<'a> {
    memory: &'a dyn Memory,
    folder: String,
    /// Absent where the memory cannot be written to. It can still be read.
    _lock: Option<Lock>,
}

impl<'a> Seen<'a> {
    pub fn open(memory: &'a dyn Memory, origin: &str) -> Self {
        let folder = for_log("seen", origin);
        Self { memory, _lock: memory.lock(&format!("{folder}/lock")).ok(), folder }
    }

    /// Proves that a signed log is consistent with all that was seen before, and returns
    /// the largest size seen. The proof of a fork is kept, and the log never passes again, unless
    /// the fork is by a retired key: whoever finds one must not be able to ruin the true log.
    pub fn check(&self, head: &VerifiedCheckpoint, log: &Log, known: &KeyChanges) -> Result<u64> {
        if self.is_of_a_namesake(head.key(), known)? {
            bail!(
                Unfinished,
                "you have seen another log named {}, under a key that has nothing to do with {}. Ask the \
                 auditor which key is theirs. If it is this one, delete {}",
                head.origin,
                head.key().short(),
                self.memory.place(&self.folder)
            );
        }
        let retired = known.retirement(&head.key().public).is_some();
        if self.recall("fork/seen-first")?.is_some() {
            bail!(
                Refuted,
                "the key of {} has signed two different histories; the proof is in {}",
                head.origin,
                self.place("fork")
            );
        }
        let Some(note) = self.recall(&Location::Checkpoint.path())? else { return Ok(0) };
        let unusable = |error: Error| {
            Error::Unfinished(format!("{}: {error}", self.memory.place(&self.folder)))
        };
        let newest = Checkpoint::parse_unverified(&note).map_err(unusable)?;
        let consistent = if newest.size <= head.size {
            log.root_at(newest.size).map(|root| root == newest.root)
        } else if let Some(root) = self.recall(&root_at(head.size))? {
            Ok(root == head.root)
        } else {
            let root = Log::open(self).and_then(|newest| newest.root_at(head.size));
            root.map(|root| root == head.root).map_err(unusable)
        };
        let about = format!(
            "no proof that this log of {} entries agrees with the one of {} seen before",
            head.size, newest.size
        );
        if !consistent.map_err(|error| error.about(about))? {
            let fork = if retired { "fork-by-retired-key" } else { "fork" };
            // Failing to keep the proof must not soften the answer.
            let _ = self.store(&format!("{fork}/seen-first"), &note);
            let _ = self.store(&format!("{fork}/seen-second"), head.note().as_bytes());
            let _ = self.keep_tiles(&format!("{fork}/"), log);
            bail!(
                Refuted,
                "a fork: this log of {} entries contradicts the one of {} seen before. Both signed checkpoints are in {}",
                head.size,
                newest.size,
                self.place(fork)
            );
        }
        Ok(newest.size)
    }

    /// Whether what is remembered was signed neither by `key`, nor by one that rotations link to it.
    /// Anyone can give a log the name of another, and that proves nothing against either.
    pub fn is_of_a_namesake(&self, key: &VerifierKey, known: &KeyChanges) -> Result<bool> {
        let note = self.recall(&Location::Checkpoint.path())?;
        // A note that cannot be read is reported where it is used.
        let Some(note) = note.filter(|note| Checkpoint::parse_unverified(note).is_ok()) else {
            return Ok(false);
        };
        let mut linked = BTreeSet::from([key.public]);
        for _ in &known.rotations {
            let pairs = known.rotations.iter().map(|rotation| [rotation.old, rotation.new]);
            let pairs =
                Vec::from_iter(pairs.filter(|pair| pair.iter().any(|it| linked.contains(it))));
            linked.extend(pairs.as_flattened());
        }
        let mut keys =
            linked.into_iter().filter_map(|public| VerifierKey::new(&key.name, public).ok());
        Ok(!keys.any(|key| VerifiedCheckpoint::verify(&note, &key).is_ok()))
    }

    /// Remembers a log that has passed [`check`](Self::check), which returned `largest`.
    pub fn remember(&self, head: &VerifiedCheckpoint, log: &Log, largest: u64) -> Result<()> {
        if head.size > largest {
            if head.size <= WHOLE_UP_TO {
                for tile in Tile::all(Level::Hashes(0), head.size) {
                    // A tile that the source lacks is simply not remembered.
                    let _ = log.tree().node(0, tile.index * u64::from(FULL));
                }
            }
            self.keep_tiles("", log)?;
            self.store(&Location::Checkpoint.path(), head.note().as_bytes())?;
        }
        self.remember_root(head.size, &head.root, head.size.max(largest))
    }

    /// Remembers the root that the log had at `size`, unless the tiles that are kept of the
    /// `largest` copy give it.
    pub fn remember_root(&self, size: u64, root: &Hash, largest: u64) -> Result<()> {
        if largest <= WHOLE_UP_TO { Ok(()) } else { self.store_if_new(&root_at(size), root) }
    }

    /// Whether some copy of the log has shown this run to be retracted.
    pub fn is_retracted(&self, run: &Address) -> Result<bool> {
        Ok(self.recall(&format!("retracted/{run}"))?.is_some())
    }

    /// Keeps an older copy of the log from hiding a retraction.
    pub fn remember_retraction(&self, run: &Address) -> Result<()> {
        self.store_if_new(&format!("retracted/{run}"), b"")
    }

    pub(crate) fn recall(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.memory.recall(&format!("{}/{name}", self.folder))
    }

    pub(crate) fn store(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.memory.store(&format!("{}/{name}", self.folder), bytes)
    }

    fn store_if_new(&self, name: &str, bytes: &[u8]) -> Result<()> {
        if self.recall(name)?.as_deref() == Some(bytes) { Ok(()) } else { self.store(name, bytes) }
    }

    fn place(&self, name: &str) -> String {
        self.memory.place(&format!("{}/{name}", self.folder))
    }

    fn keep_tiles(&self, prefix: &str, log: &Log) -> Result<()> {
        let keep = |(tile, bytes): &(Tile, Vec<u8>)| {
            self.store_if_new(&format!("{prefix}{}", tile.path()), bytes)
        };
        log.tree().tiles().iter().try_for_each(keep)
    }
}

impl Source for Seen<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        Ok(self.recall(&location.path())?.map(stream_of))
    }
}

fn root_at(size: u64) -> String {
    format!("roots/{size}")
}
