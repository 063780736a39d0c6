//! Finding a log's changes of key.

use std::collections::BTreeMap;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::keys::{KeyChanges, Revocation, Rotation};
use counterfoil_format::log::tile::FULL;
use counterfoil_format::log::{Entry, Logged};
use counterfoil_format::object::{Kind, Object};

pub use crate::source::site::KEY_CHANGES as HINTS;
use crate::source::{Location, Log, SMALL_LOG, Source};

const MAX_HINTS: u64 = 1 << 20;

/// The changes that a source shows, each proved and checked, with the indexes of their entries.
/// A long log can hide one from this, so a caller that reads more entries must watch for others.
pub fn find(source: &dyn Source, log: &Log) -> Result<(KeyChanges, Vec<u64>)> {
    let (head, mut changes) = (log.checkpoint(), KeyChanges::default());
    let entries = entries(source, log)?;
    for logged in entries.values() {
        logged.check_signature(&head.origin)?;
        let size = if logged.kind == Kind::Rotation {
            changes.rotations.push(source.object(&logged.subject)?);
            changes.rotations.last().map(|rotation| rotation.size)
        } else {
            let revocation: Revocation = source.object(&logged.subject)?;
            let by_successor =
                changes.retirement(&revocation.key).is_some() && revocation.size <= logged.index;
            changes.revocations.push(revocation);
            by_successor.then_some(logged.index)
        };
        if size != Some(logged.index) || changes.key_at(logged.index) != Some(*logged.key()) {
            bail!(
                Refuted,
                "the {} in entry {} was made for another place or by another key",
                logged.kind,
                logged.index
            );
        }
    }
    changes.check(head, log.tree())?;
    Ok((changes, entries.into_keys().collect()))
}

/// An error unless the whole log can be read, and has no change of key but those at `indexes`.
/// Until then, a key that does not fit proves nothing.
pub fn check_all_found(log: &Log, indexes: &[u64]) -> Result<()> {
    const WHY: &str = "a key does not fit, and this copy of the log may not show a change of key";
    let all = log.events(0..u64::MAX, is_change).map_err(|error| error.about(WHY))?;
    if all.iter().any(|change| !indexes.contains(&change.index)) {
        bail!(Unfinished, "{WHY}; get a whole copy");
    }
    Ok(())
}

/// Whether an entry logs a change of key.
pub fn is_change(entry: &Entry) -> bool {
    [Rotation::KIND, Revocation::KIND].contains(&entry.kind)
}

fn entries(source: &dyn Source, log: &Log) -> Result<BTreeMap<u64, Logged>> {
    let hints = source.read(&Location::Attachment(HINTS.into()), MAX_HINTS)?.unwrap_or_default();
    let hinted = String::from_utf8_lossy(&hints);
    let hinted = hinted.lines().filter_map(|line| {
        let (kind, address) = line.split_once(' ')?;
        Some(log.find(kind.parse().ok()?, &address.parse().ok()?, None).map(|logged| vec![logged]))
    });
    let whole = Some(log.checkpoint().size).filter(|size| *size <= SMALL_LOG).unwrap_or(0);
    let scanned = (0..whole)
        .step_by(FULL.into())
        .map(|first| log.events(first..first + u64::from(FULL), is_change));
    // A hint is written before its entry, and a pack leaves early bundles out.
    let found = hinted.chain(scanned).filter(|found| !matches!(found, Err(Error::Unfinished(_))));
    let found = found.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    Ok(found.filter(|logged| is_change(logged)).map(|logged| (logged.index, logged)).collect())
}
