//! The witness's side of cosigning by file: its key, and what it signed last for each log.

use std::path::PathBuf;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::note::{VerifierKey, WitnessKey};
use counterfoil_format::object::Address;
use counterfoil_format::witness::cosignature::Cosignature;
use counterfoil_format::witness::wire;
use counterfoil_host::disk;
use counterfoil_host::home::{Home, key};
use counterfoil_verify::memory::{Memory, Seen};
use counterfoil_verify::source::Log;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::offline::{Reply, Request};

/// A request that was cosigned.
pub struct Cosigned {
    pub head: VerifiedCheckpoint,
    /// The size that this witness had cosigned before, or 0.
    pub previous: u64,
    /// The newest of the entries since then.
    pub entries: Vec<Logged>,
    pub cosignature: Cosignature,
    pub reply: Reply,
}

#[derive(Serialize, Deserialize)]
struct Last {
    key: VerifierKey,
    note: String,
}

/// This user's key as a witness. It is made on first use, and its name never changes.
/// It signs nothing but cosignatures.
pub fn witness_key(home: &Home, name: Option<&str>) -> Result<WitnessKey> {
    let _lock = disk::lock(&home.folder().join("witness").join("lock"))?;
    let (path, named) = (key_file(home), home.folder().join("witness").join("name"));
    let kept = disk::read(&named)?.map(|name| String::from_utf8_lossy(&name).into_owned());
    if kept.is_none() {
        key::generate(&path)?;
    }
    let public = key::public(&path)?;
    match (kept, name) {
        (Some(kept), Some(name)) if kept != name => {
            bail!(
                Input,
                "your witness key is already named {kept}, and others may have pinned it so; leave out --name"
            )
        }
        (Some(kept), _) => WitnessKey::new(kept, public),
        (None, name) => {
            let key = WitnessKey::new(
                name.map_or(format!("witness/{}", hex::encode(&public[..8])), String::from),
                public,
            )?;
            disk::write(&named, key.name.as_bytes())?;
            Ok(key)
        }
    }
}

/// Cosigns a request if one of `keys`, or a pinned key, signed it and it extends all that this
/// witness has signed. A request that does not is kept as proof.
pub fn cosign(
    home: &Home,
    request: &Request,
    keys: &[VerifierKey],
    name: Option<&str>,
) -> Result<Cosigned> {
    let origin = request.origin()?;
    let folder = home.for_log("cosigned", &origin);
    // Held until the new checkpoint is stored, or two requests could both extend the old one.
    let _lock = disk::lock(&folder.with_extension("lock"))?;
    let path = folder.join("last.json");
    let last: Option<Last> = disk::read(&path)?
        .map(|bytes| wire::parse("record", &bytes))
        .transpose()
        .or_unfinished(path.display())?;
    let before =
        last.as_ref().map(|last| Checkpoint::parse_unverified(last.note.as_bytes())).transpose()?;

    let pins = home.pins()?.keys;
    let known = pins.iter().chain(last.as_ref().map(|last| &last.key)).filter(|_| keys.is_empty());
    let trusted = Vec::from_iter(
        keys.iter().chain(known).filter(|key| key.name == origin).map(|key| key.public),
    );
    let opened = request.check(&trusted)?;
    let extends = opened.extends(before.as_ref(), &home.key_changes(&origin)?);
    match extends.and_then(|()| see(home, &opened.head, &opened.log)) {
        Err(Error::Refuted(why)) => {
            let proof = request.encode()?;
            let kept = folder.join(format!("refused-{}", Address::of(&proof).short()));
            let keep = disk::write(&kept.join("request.json"), &proof).and_then(|()| {
                last.iter().try_for_each(|last| {
                    disk::write(&kept.join("cosigned-before"), last.note.as_bytes())
                })
            });
            // Failing to keep the proof must not soften the answer.
            let kept = keep.map_or_else(
                |error| error.to_string(),
                |()| format!("the proof is in {}", kept.display()),
            );
            bail!(Refuted, "{why}. Nothing was signed; {kept}");
        }
        other => other?,
    }

    let (head, witness) = (opened.head, witness_key(home, name)?);
    let signer = key::signer(&key_file(home))?;
    home.remember_key_changes(&origin, &opened.changes)?;
    disk::write(
        &path,
        &wire::pretty(&Last { key: head.key().clone(), note: head.note().into() })?,
    )?;
    let cosignature = Cosignature::sign(&head.text(), &witness.name, Timestamp::now(), &*signer)?;
    let previous = before.map_or(0, |before| before.size);
    let entries = opened.entries.into_iter().filter(|logged| logged.index >= previous).collect();
    Ok(Cosigned { reply: Reply::new(&head, &cosignature), head, previous, entries, cosignature })
}

/// Holds a checkpoint to those that this user has verified, and those verified later to it.
/// Only a proven fork is an error: a request has too few tiles to be compared with every size.
pub(super) fn see(home: &Home, head: &VerifiedCheckpoint, log: &Log) -> Result<()> {
    let known = home.key_changes(&head.origin)?;
    let seen = Seen::open(home, &head.origin);
    match seen.check(head, log, &known).and_then(|largest| seen.remember(head, log, largest)) {
        Err(Error::Unfinished(_)) => Ok(()),
        checked => checked,
    }
}

fn key_file(home: &Home) -> PathBuf {
    home.folder().join("witness").join("id_ed25519")
}
