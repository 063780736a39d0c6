//! Keeps a verified mirror of someone else's ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::object::notice::Erasure;
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::witness::{Vouched, Witnessed};
use counterfoil_host::disk;
use counterfoil_host::home::Home;
use counterfoil_verify::memory::{Memory, Seen};
use counterfoil_verify::release_state::Erased;
use counterfoil_verify::source::{self, Log, Source};
use counterfoil_verify::timeline::Timeline;
use counterfoil_verify::{Options, key_changes, progress};
use rayon::prelude::*;
use serde::Serialize;

use super::fetch::Fetcher;
use crate::ledger::store::{Filter, Ledger};
use crate::verifier::Verifier;

/// Entries read and checked at a time.
const BATCH: u64 = 16_384;

/// What a pull brought.
#[derive(Debug, Clone, Serialize)]
pub struct Pulled {
    pub origin: String,
    pub size: u64,
    pub new_entries: u64,
    /// How many objects and files were fetched.
    pub new_files: usize,
    /// What the source should hold and does not. The next pull asks for it again.
    pub missing: BTreeSet<Address>,
    /// What the auditor has erased and the mirror still holds.
    pub erased_upstream: Vec<Erased>,
}

/// Brings the mirror in `folder` up to the source's checkpoint, making it if need be.
pub fn pull(
    source: &dyn Source,
    folder: &Path,
    home: &Home,
    options: &Options,
) -> Result<(Ledger, Pulled)> {
    let existing = Ledger::exists(folder).then(|| Ledger::open(folder)).transpose()?;
    if existing.as_ref().map(Ledger::is_mirror).transpose()? == Some(false) {
        bail!(
            Input,
            "{} is your own ledger, and a mirror needs a folder of its own. Name one with --ledger DIR",
            folder.display()
        );
    }
    let verifier = Verifier::new(source, home, options);
    let (head, log) = verifier.signed_log()?;
    existing.as_ref().map(|mirror| check_grown(mirror, head, log)).transpose()?;
    verifier.check_history()?;
    if let Err(error @ Error::Refuted(_)) = Timeline::of(source, home, 0) {
        return Err(error);
    }
    let mirror = existing.map_or_else(|| Ledger::create_mirror(folder, head), Ok)?;
    let (old_size, mut fetcher) = (mirror.size()?, Fetcher::new(source, &mirror)?);

    // Without the key changes, nobody could check the checkpoint that follows them.
    let (changes, indexes) = key_changes::find(source, log)?;
    let changed = indexes.iter().map(|&index| log.scan(index..index + 1, |_| true));
    fetcher.objects(
        changed.collect::<Result<Vec<_>>>()?.concat().iter().map(|logged| logged.subject),
        true,
    )?;
    for name in [Witnessed::NAME, key_changes::HINTS] {
        if let Some(bytes) = source.attachment(name)? {
            mirror.attach(name, |held| merged(name, held, bytes))?;
        }
    }
    let check = |logged: &Logged| {
        if *logged.key() != changes.key_at(logged.index).unwrap_or(head.key().public) {
            bail!(
                Refuted,
                "entry {} is signed by another key than the one that held the log then, so this copy of the log cannot be trusted. Keep it as evidence, and ask the auditor",
                logged.index
            );
        }
        logged.check_signature(&head.origin)
    };
    let bar = progress::steps("Copying the log", head.size - old_size, BATCH);
    mirror.extend_mirror(head, |first| {
        let batch = fetcher.pool.install(|| log.scan(first..first + BATCH, |_| true))?;
        bar.inc(batch.len() as u64);
        batch.par_iter().try_for_each(check).map(|()| batch)
    })?;
    options
        .keys
        .iter()
        .filter(|key| key.name == head.origin)
        .try_for_each(|key| home.pin_key(key))?;
    for retracted in
        mirror.entries(&Filter::kind(Kind::Retraction))?.iter().filter_map(|logged| logged.about)
    {
        Seen::open(home, &head.origin).remember_retraction(&retracted)?;
    }

    fetcher.runs()?;
    let Fetcher { fetched: new_files, missing, .. } = fetcher;
    let erased_upstream = erased_upstream(&mirror)?;
    let (origin, size) = (head.origin.clone(), head.size);
    Ok((
        mirror,
        Pulled { origin, size, new_entries: size - old_size, new_files, missing, erased_upstream },
    ))
}

/// Refuses a log that does not extend the mirror's, and keeps both signed checkpoints.
fn check_grown(mirror: &Ledger, head: &VerifiedCheckpoint, log: &Log) -> Result<()> {
    if mirror.origin() != head.origin {
        bail!(
            Input,
            "{} mirrors the log {}, and this source is {}. A mirror holds only one log, so name another folder with --ledger DIR",
            mirror.folder().display(),
            mirror.origin(),
            head.origin
        );
    }
    if mirror.size()? == 0 {
        return Ok(());
    }
    let held = Log::open(mirror)?;
    let Checkpoint { size, .. } = *held.checkpoint();
    let shared = size.min(head.size);
    let fault = match held.root_at(shared)? == log.root_at(shared)? {
        true if head.size >= size => return Ok(()),
        true => "has shrunk (or this is an older copy of it)",
        false => "has forked",
    };
    let proof = mirror.folder().join("proof").join(Address::of(head.note().as_bytes()).short());
    disk::write(&proof.join("mirrored"), held.note())?;
    disk::write(&proof.join("offered"), head.note().as_bytes())?;
    bail!(
        Refuted,
        "the log {fault}: the mirror holds {size} entries, and the source offers {}. Nothing was pulled. Both signed checkpoints are in {}; keep them, and ask the auditor",
        head.size,
        proof.display()
    )
}

/// An attachment is not signed by the log, so a source must not be able to take back what it gave.
fn merged(name: &str, held: Option<Vec<u8>>, offered: Vec<u8>) -> Result<Vec<u8>> {
    if name == Witnessed::NAME {
        let mut all = Witnessed::from_attachment(Some(&offered))?;
        let mut held = Witnessed::from_attachment(held.as_deref())?.checkpoints;
        held.retain(|old| {
            let covers = |new: &Vouched| {
                new.note.starts_with(&old.note) && new.tokens.starts_with(&old.tokens)
            };
            !all.checkpoints.iter().any(covers)
        });
        all.checkpoints.extend(held);
        return all.encode();
    }
    let both = [held.unwrap_or_default(), offered].join(&b'\n');
    let lines = String::from_utf8_lossy(&both);
    Ok(source::hint_lines(BTreeSet::from_iter(lines.lines().filter(|line| !line.is_empty()))))
}

fn erased_upstream(mirror: &Ledger) -> Result<Vec<Erased>> {
    let mut erased = BTreeMap::new();
    for logged in mirror.entries(&Filter::kind(Kind::Erasure))? {
        if let Some(address) = logged.about
            && mirror.holds(&address)?.is_some()
        {
            let erasure = (mirror as &dyn Source).object::<Erasure>(&logged.subject);
            let reason = erasure.map_or("no reason is published".into(), |erasure| erasure.reason);
            erased.insert(address, Erased { address, claimed: logged.claimed(), reason });
        }
    }
    Ok(erased.into_values().collect())
}
