//! Cosigning by file, for a witness that runs no server.
//!
//! A request carries hash tiles where the HTTP protocol carries a proof. So the witness can
//! check it against whatever it signed last without another exchange, and can tell a damaged
//! file from a fork, of which the request is then a proof that anyone can check.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::keys::{KeyChanges, Rotation};
use counterfoil_format::log::merkle::{Nodes, leaf_hash};
use counterfoil_format::log::note::{Note, WitnessKey};
use counterfoil_format::log::tile::{FULL, Level, Tile};
use counterfoil_format::log::{Entry, Logged};
use counterfoil_format::object::Object;
use counterfoil_format::witness::cosignature::Cosignature;
use counterfoil_format::witness::wire::{self, Base64};
use counterfoil_verify::source::{Location, Log, Source, Stream, stream_of};
use serde::{Deserialize, Serialize};

/// How many of the newest entries a request shows to the witness.
pub const SHOWN_ENTRIES: u64 = 32;
/// A request can be checked against any checkpoint that is at most this many entries older.
const REACH: u64 = 1024;

/// What an auditor sends. Like the log, it holds no name and no content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    note: String,
    rotations: Vec<Base64>,
    /// The log's last entries.
    entries: Vec<Base64>,
    tiles: BTreeMap<String, Base64>,
}

/// A request that the log's trusted key has signed.
pub struct Opened<'a> {
    pub head: VerifiedCheckpoint,
    pub changes: KeyChanges,
    /// The newest entries, each shown to be under the checkpoint.
    pub entries: Vec<Logged>,
    pub log: Log<'a>,
}

/// What a witness sends back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    note: String,
    witness: WitnessKey,
}

impl Request {
    const KIND: &str = "cosign-request";

    /// A request for `note`, whose log ends with `entries`. It can also be checked against
    /// checkpoints of the `older` sizes, however far back they lie.
    pub fn new(
        note: &str,
        tree: &impl Nodes,
        changes: &KeyChanges,
        entries: &[Logged],
        older: &[u64],
    ) -> Result<Self> {
        let size = Checkpoint::parse_unverified(note.as_bytes())?.size;
        let sizes = (size.saturating_sub(REACH)..=size).chain(older.iter().copied());
        let sizes = sizes.chain(changes.rotations.iter().map(|rotation| rotation.size));
        let mut tiles = BTreeMap::new();
        for (level, tile) in sizes.flat_map(|at| tiles_for(at, size)).collect::<BTreeSet<_>>() {
            let hashes: Result<Vec<_>> =
                tile.range().map(|index| tree.node(8 * level, index)).collect();
            tiles.insert(tile.path(), Base64(hashes?.concat()));
        }
        let rotations = changes
            .rotations
            .iter()
            .map(|rotation| rotation.encode().map(Base64))
            .collect::<Result<_>>()?;
        let entries =
            entries.iter().map(|entry| entry.encode().map(Base64)).collect::<Result<_>>()?;
        Ok(Self { note: note.into(), rotations, entries, tiles })
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        wire::encode(Self::KIND, self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        wire::decode(Self::KIND, bytes)
    }

    /// The log that the request claims to be of.
    pub fn origin(&self) -> Result<String> {
        Ok(Checkpoint::parse_unverified(self.note.as_bytes())?.origin)
    }

    /// Checks that the request is signed by one of the `trusted` keys, or by a successor of one.
    pub fn check(&self, trusted: &[[u8; 32]]) -> Result<Opened<'_>> {
        let (note, origin) = (self.note.as_bytes(), self.origin()?);
        let rotations = self
            .rotations
            .iter()
            .map(|rotation| Rotation::decode(&rotation.0))
            .collect::<Result<_>>()?;
        let changes = KeyChanges { rotations, revocations: Vec::new() };
        let reached = |key: &[u8; 32]| {
            trusted.contains(key) || changes.keys().any(|key| trusted.contains(&key))
        };
        let Some(key) = changes.signer_of(note, trusted)?.filter(|key| reached(&key.public)) else {
            bail!(
                Unfinished,
                "no key that you trust for the log {origin:?} signed it; get the auditor's key by another route, and pass it as --key"
            );
        };
        let head = VerifiedCheckpoint::verify(note, &key)?.bare()?;
        if !head.note().starts_with(&format!("{}\n", head.text())) {
            bail!(
                Input,
                "its checkpoint has extension lines, which no Counterfoil log writes; ask the auditor for a new request"
            );
        }
        let log = Log::open(self)?;
        changes.check(&head, log.tree())?;
        let mut entries = Vec::new();
        for (index, bytes) in
            (0..head.size).rev().zip(self.entries.iter().rev()).take(SHOWN_ENTRIES as usize)
        {
            if log.tree().node(0, index)? != leaf_hash(&bytes.0) {
                bail!(Refuted, "what it shows as entry {index} is not in the log");
            }
            entries.insert(0, Logged { index, entry: Entry::decode(&bytes.0)? });
        }
        Ok(Opened { head, changes, entries, log })
    }
}

/// A request is a small part of the published layout.
impl Source for Request {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        Ok(match location {
            Location::Checkpoint => Some(stream_of(&self.note)),
            other => self.tiles.get(&other.path()).map(|tile| stream_of(&tile.0)),
        })
    }
}

impl Opened<'_> {
    /// Checks that the log starts with the checkpoint that this witness signed `last`, and heeds
    /// the key changes it has `seen`. [`Error::Refuted`] means that the log's key misbehaved.
    pub fn extends(&self, last: Option<&Checkpoint>, seen: &KeyChanges) -> Result<()> {
        self.changes.check_against(seen, self.head.key(), self.head.size)?;
        let Some(last @ Checkpoint { size, .. }) = last else { return Ok(()) };
        if self.head.size < *size {
            bail!(
                Refuted,
                "you have cosigned this log at size {size}, and this request has size {}: it is an old request, or the ledger was rolled back",
                self.head.size
            );
        }
        let root = self.log.root_at(*size).map_err(|error| match error {
            Error::Unfinished(_) => Error::Unfinished(format!(
                "it does not reach back to size {size}, which you cosigned last; ask the auditor for `counterfoil witness request --since {size}`"
            )),
            damaged => damaged,
        })?;
        if root != last.root {
            bail!(
                Refuted,
                "it is a fork: its first {size} entries are not the ones that you cosigned"
            );
        }
        Ok(())
    }
}

impl Reply {
    const KIND: &str = "cosignature";

    pub fn new(head: &VerifiedCheckpoint, cosignature: &Cosignature) -> Self {
        Self {
            note: format!("{}{}", head.note(), cosignature.line()),
            witness: cosignature.key().clone(),
        }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        wire::encode(Self::KIND, self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        wire::decode(Self::KIND, bytes)
    }

    /// The cosigned note, and its cosignature, checked.
    pub fn open(&self) -> Result<(&str, Cosignature)> {
        let Some(cosignature) =
            Cosignature::find(&Note::parse(self.note.as_bytes())?, &self.witness)?
        else {
            bail!(Refuted, "it holds no cosignature by {}", self.witness.short());
        };
        Ok((&self.note, cosignature))
    }
}

/// The tiles of a tree of `size` leaves that give the root that it had at size `at`.
fn tiles_for(at: u64, size: u64) -> impl Iterator<Item = (u8, Tile)> {
    (0..8).filter_map(move |level| {
        Some((level, Tile::at(Level::Hashes(level), (at >> (8 * level)) / u64::from(FULL), size)?))
    })
}
