//! Checking a whole ledger: the database, the log, every byte, and every reference.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::VerifiedCheckpoint;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::log::{Entry, Logged};
use counterfoil_format::object::{Address, Kind, PartHash, Run, kind_of};
use counterfoil_format::text;
use counterfoil_verify::progress;
use counterfoil_verify::source::{Log, Source};
use rayon::prelude::*;
use serde::Serialize;

use super::append::{self, Columns};
use super::content::{Extent, FRAME};
use super::{DATABASE, Ledger, connect, query, rows};

/// What `fsck` found.
#[derive(Debug, Default, Serialize)]
pub struct Health {
    pub entries: u64,
    pub files: u64,
    pub bytes: u64,
    /// Objects and files that are absent for a good reason: erased, or never sent to this mirror.
    pub absent: u64,
    pub damage: Vec<Damage>,
    /// The files and objects that a repair replaced.
    pub mended: Vec<Address>,
}

/// One thing that is hurt.
#[derive(Debug, Serialize)]
pub struct Damage {
    /// The bytes that would mend it, if it is a file or an object.
    pub address: Option<Address>,
    pub detail: String,
}

/// Why each damaged blob is so.
type Bad = BTreeMap<Address, Error>;

impl Ledger {
    /// Re-checks everything. Damage is a result; an error means that the check could not be made.
    pub fn fsck(&self) -> Result<Health> {
        let _no_erasure = self.content_lock(false);
        let mut health = Health::default();
        // The log first: whatever it names was stored before it was logged.
        let logged = health.unless_damaged(self.check_log())?.unwrap_or_default();
        health.entries = logged.len() as u64;
        let extents = rows(&self.db(), "SELECT * FROM blobs", (), Extent::from_row);
        let Some(extents) = health.unless_damaged(extents)? else { return Ok(health) };
        // Content is nearly always sound, so the references are checked meanwhile as if it were.
        let references = |bad: &Bad| self.check_references(&logged, &extents, bad);
        let ((database, hopeful), bad) = rayon::join(
            || (self.check_database(), references(&Bad::new())),
            || self.check_content(&extents),
        );
        health.unless_damaged(database)?;
        let bad = bad?;
        let Health { files, bytes, absent, damage, .. } =
            if bad.is_empty() { hopeful? } else { references(&bad)? };
        health.damage.extend(damage);
        Ok(Health { files, bytes, absent, ..health })
    }

    fn check_database(&self) -> Result<()> {
        let db = connect(&self.folder.join(DATABASE))?;
        // The frames are checked by their hashes, which also walks their pages.
        for table in ["settings", "blobs", "entries", "hashes", "sqlite_schema"] {
            let faults: Vec<String> =
                rows(&db, &format!("PRAGMA integrity_check({table})"), (), |row| row.get(0))?;
            if faults != ["ok"] {
                bail!(
                    Refuted,
                    "the database's table of {table} is damaged: {}",
                    text::some_of(faults)
                );
            }
        }
        Ok(())
    }

    /// Checks the checkpoint, the tree, each signature and each look-up column.
    fn check_log(&self) -> Result<Vec<(Kind, Address, Option<Address>)>> {
        // A mirror gets its first checkpoint together with its first entries.
        if self.is_mirror()? && self.size()? == 0 && super::get(&self.db(), "checkpoint")?.is_none()
        {
            return Ok(Vec::new());
        }
        let log = Log::open(self)?;
        let size = log.checkpoint().size;
        let bar = progress::steps("Checking the log", size, 10_000);
        let check_bundle = |first: u64| {
            let logged = log.scan(first..first + u64::from(FULL), |_| true)?;
            let sql = "SELECT kind, subject, series, about, time FROM entries WHERE position >= ? ORDER BY position LIMIT 256";
            let columns: Vec<Columns> =
                rows(&self.db(), sql, [first.cast_signed()], |row| row.try_into())?;
            let check = |(Logged { index, entry }, columns): (&Logged, _)| {
                entry
                    .check_signature(&self.origin)
                    .map_err(|error| error.about(format_args!("entry {index}")))?;
                if columns != append::columns(entry) {
                    bail!(Refuted, "the database's index disagrees with entry {index}");
                }
                Ok((*entry.key(), (entry.kind, entry.subject, entry.about)))
            };
            bar.inc(logged.len() as u64);
            logged.iter().zip(columns).map(check).collect::<Result<Vec<_>>>()
        };
        let bundles = (0..size.div_ceil(FULL.into()))
            .into_par_iter()
            .map(|bundle| check_bundle(bundle * u64::from(FULL)));
        let logged: Vec<_> = bundles.collect::<Result<Vec<_>>>()?.concat();
        // One key signs all but what follows a rotation, and the last key signs the checkpoint.
        if let Some(index) = logged
            .windows(2)
            .position(|pair| pair[0].0 != pair[1].0 && pair[0].1.0 != Kind::Rotation)
        {
            bail!(
                Refuted,
                "entry {} is signed by another key, with no rotation to that key in the log",
                index + 1
            );
        }
        let current = self.key()?;
        let last = logged
            .last()
            .filter(|(_, (kind, ..))| *kind != Kind::Rotation)
            .map_or(current.public, |(key, _)| *key);
        VerifiedCheckpoint::verify(log.note(), &VerifierKey::new(&self.origin, last)?)?;
        let uncovered = query::leaves(&self.db(), size..u64::MAX >> 1)?;
        let uncovered: Vec<Entry> =
            uncovered.iter().map(|leaf| Entry::decode(leaf)).collect::<Result<_>>()?;
        uncovered.iter().try_for_each(|entry| entry.check_signature(&self.origin))?;
        if last != current.public && !uncovered.iter().any(|entry| entry.kind == Kind::Rotation) {
            bail!(Refuted, "the ledger's key is not the one that signed its log");
        }
        Ok(logged.into_iter().map(|(_, logged)| logged).collect())
    }

    /// Hashes every blob, decompressing each frame once.
    fn check_content(&self, extents: &[Extent]) -> Result<Bad> {
        let mut frames: BTreeMap<i64, Vec<(usize, usize)>> = BTreeMap::new();
        for (blob, extent) in extents.iter().enumerate() {
            extent
                .frames
                .iter()
                .enumerate()
                .for_each(|(part, id)| frames.entry(*id).or_default().push((blob, part)));
        }
        let bar = progress::steps("Checking content", frames.len() as u64, 64);
        let hash_frame = |(id, parts): (i64, Vec<(usize, usize)>)| {
            let frame = self.frame(id);
            bar.inc(1);
            let hash = |(blob, part)| {
                (
                    blob,
                    part,
                    frame
                        .as_ref()
                        .map_err(Error::clone)
                        .and_then(|frame| hash_part(&extents[blob], part as u64, frame)),
                )
            };
            parts.into_iter().map(hash).collect::<Vec<_>>()
        };
        let mut parts: Vec<_> = Vec::from_iter(frames)
            .into_par_iter()
            .with_max_len(1)
            .flat_map_iter(hash_frame)
            .collect();
        parts.sort_unstable_by_key(|(blob, part, _)| (*blob, *part));
        let (mut parts, mut bad) = (parts.into_iter().map(|(.., hash)| hash), BTreeMap::new());
        for Extent { blob, frames, .. } in extents {
            let hashes: Vec<_> = parts.by_ref().take(frames.len()).collect();
            match hashes.into_iter().collect::<Result<Vec<_>>>() {
                Ok(hashes)
                    if hashes.len() as u64 == PartHash::count(blob.size)
                        && PartHash::join(&hashes) == blob.address => {}
                Err(error @ Error::Unfinished(_)) => return Err(error),
                hashed => drop(bad.insert(
                    blob.address,
                    hashed.err().unwrap_or_else(|| self.wrong_bytes(&blob.address)),
                )),
            }
        }
        Ok(bad)
    }

    /// Checks that each logged object, and all that it names, is held and sound.
    fn check_references(
        &self,
        logged: &[(Kind, Address, Option<Address>)],
        extents: &[Extent],
        bad: &Bad,
    ) -> Result<Health> {
        let sizes: HashMap<Address, u64> =
            extents.iter().map(|extent| (extent.blob.address, extent.blob.size)).collect();
        let mut found = Health::default();
        let health = &mut found;
        (health.files, health.bytes) =
            (sizes.len() as u64, sizes.values().fold(0, |sum, size| size.saturating_add(sum)));
        let (source, mirror): (&dyn Source, _) = (self, self.is_mirror()?);
        let erased: HashSet<Address> = logged
            .iter()
            .filter(|(kind, ..)| *kind == Kind::Erasure)
            .filter_map(|(.., about)| *about)
            .collect();
        let objects: BTreeSet<(Kind, Address)> =
            logged.iter().map(|(kind, subject, _)| (*kind, *subject)).collect();
        let mut unnamed: BTreeSet<&Address> = bad.keys().collect();
        // Returns whether the blob can be read.
        let mut sound = |health: &mut Health,
                         address: Address,
                         size: Option<u64>,
                         name: &dyn Fn() -> String| {
            let fault = match (bad.get(&address), sizes.get(&address)) {
                (Some(error), _) => error.to_string(),
                (None, Some(held)) if size.is_none_or(|size| size == *held) => return true,
                (None, Some(_)) => "it has the wrong size".into(),
                (None, None) if mirror || erased.contains(&address) => {
                    health.absent += 1;
                    return false;
                }
                (None, None) => "it is missing".into(),
            };
            unnamed.remove(&address);
            health
                .damage
                .push(Damage { address: Some(address), detail: format!("{}: {fault}", name()) });
            false
        };
        for &(kind, address) in &objects {
            let name = || format!("{kind} {}", address.short());
            if !sound(health, address, None, &name) {
                continue;
            }
            if let Some(kind) = kind.tree() {
                let tree = health.unless_damaged(source.tree(kind, &address))?;
                for file in tree.iter().flat_map(|tree| tree.files()).filter(|file| file.size > 0) {
                    sound(health, file.address, Some(file.size), &|| {
                        format!("{} of {}", file.path, name())
                    });
                }
            } else if kind == Kind::Run {
                let run = health.unless_damaged(source.object::<Run>(&address))?;
                for part in run
                    .iter()
                    .flat_map(|run| &run.objects)
                    .filter(|(kind, part)| !objects.contains(&(**kind, **part)))
                {
                    health.hurt(format!("{} names a {} that is not logged", name(), part.0));
                }
            } else {
                let found =
                    source.encoded(&address).and_then(|bytes| kind_of(&bytes.unwrap_or_default()));
                if health
                    .unless_damaged(found.map_err(|error| error.about(name())))?
                    .is_some_and(|found| found != kind)
                {
                    health.hurt(format!("{} is of another kind", name()));
                }
            }
        }
        let unnamed = unnamed.into_iter().map(|address| Damage {
            address: Some(*address),
            detail: format!("file {}: {}", address.short(), bad[address]),
        });
        health.damage.extend(unnamed);
        Ok(found)
    }
}

impl Health {
    /// Notes a refuted check as damage, and passes on any other error.
    fn unless_damaged<T>(&mut self, checked: Result<T>) -> Result<Option<T>> {
        match checked {
            Err(Error::Refuted(detail) | Error::Input(detail)) => {
                self.hurt(detail);
                Ok(None)
            }
            checked => checked.map(Some),
        }
    }

    fn hurt(&mut self, detail: String) {
        self.damage.push(Damage { address: None, detail });
    }
}

/// Hashes the part of a blob that lies in one frame.
fn hash_part(extent: &Extent, part: u64, frame: &[u8]) -> Result<PartHash> {
    let size = extent.blob.size;
    let start = if part == 0 { extent.start } else { 0 };
    let length = size.saturating_sub(part * FRAME).min(FRAME);
    match frame.get(start as usize..).and_then(|rest| rest.get(..length as usize)) {
        Some(bytes) if !bytes.is_empty() => Ok(PartHash::new(bytes, part, size)),
        _ => bail!(Refuted, "it lies outside its frame"),
    }
}
