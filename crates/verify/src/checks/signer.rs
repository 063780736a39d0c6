//! The `signer` check: is everything signed by a key that the verifier got elsewhere, or by one
//! that such a key handed the log to, and did each key still have its standing?

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::VerifiedCheckpoint;
use counterfoil_format::log::keys::Revocation;
use counterfoil_format::log::note::VerifierKey;

use crate::case::Case;
use crate::findings::Fact;
use crate::key_changes;
use crate::results::{borrowed, prerequisite};
use crate::signers::{Public, Signers};
use crate::timeline::{Sighting, Voucher};

/// Proof that this check passed.
pub struct Signed(());

pub fn check(case: &Case) -> Result<(Signed, String)> {
    // A false signature is false under any key, trusted or not.
    if let (Ok(log), Ok(entries)) = (case.log(), &case.entries) {
        let origin = &log.checkpoint().origin;
        entries.own().try_for_each(|logged| logged.check_signature(origin))?;
        let same_key = !entries.events.iter().any(|logged| key_changes::is_change(logged));
        if case.copy.signers.is_err() && entries.complete.is_ok() && same_key {
            VerifiedCheckpoint::verify(log.note(), &VerifierKey::new(origin, *entries.run.key())?)?;
        }
    }
    let (signers, entries) =
        (borrowed(&case.copy.signers)?, prerequisite(borrowed(&case.entries))?);
    let hidden =
        |event: &&Logged| key_changes::is_change(event) && !signers.indexes.contains(&event.index);
    if let Some(change) = entries.events.iter().find(hidden) {
        bail!(
            Unfinished,
            "this copy of the log does not show the {} in entry {}; get a whole copy",
            change.kind,
            change.index
        );
    }
    entries.own().try_for_each(|logged| signers.check_key(case.log()?, logged))?;
    let (voucher, signer) =
        (voucher(signers, case, entries.run.index)?, signers.key_at(entries.run.index));
    let head = signers.checkpoint().key().public;
    // A retired key could sign a shorter history than the one it handed over. The `log` check
    // refutes that only if this verifier has kept the longer one.
    if let (Some(rotation), Ok(continuity)) =
        (signers.known.retirement(&head), &case.copy.continuity)
        && continuity.largest <= rotation.size
    {
        bail!(
            Unfinished,
            "the key {} was retired after this copy was made; verify a current copy of the log first",
            signers.name(&head)
        );
    }
    let name = |key| signers.name(key);
    let detail = match (signer == head, voucher == signer) {
        (true, true) => {
            format!("the checkpoint and the run's entries are signed by {}", name(&head))
        }
        (false, true) => {
            format!("the run is signed by {}, and the checkpoint by its successor", name(&signer))
        }
        (_, false) => {
            format!("the run is signed by a key that logged rotations link to {}", name(&voucher))
        }
    };
    Ok((Signed(()), detail))
}

/// The log's changes of key.
pub fn findings(case: &Case) -> Vec<Fact> {
    let Ok(signers) = &case.copy.signers else { return Vec::new() };
    let rotations = signers.known.rotations.iter().map(|rotation| Fact::KeyRotated {
        old: signers.name(&rotation.old),
        new: signers.name(&rotation.new),
        entry: rotation.size,
    });
    let revocations = signers.known.revocations.iter().map(|revocation| Fact::KeyRevoked {
        key: signers.name(&revocation.key),
        since: revocation.timestamp(),
    });
    rotations
        .chain(revocations)
        .chain(signers.forgotten.clone().map(Fact::KeyChangesNotRemembered))
        .collect()
}

/// Checks that some trusted key still vouches for the run's entry, and returns that key. A later
/// key does so by the rotation that it signed; an earlier one by each rotation in between.
fn voucher(signers: &Signers, case: &Case, run: u64) -> Result<Public> {
    let mut chain = Vec::from_iter(signers.changes.keys());
    chain.extend(chain.is_empty().then_some(signers.key_at(run)));
    let signer = chain.iter().position(|key| *key == signers.key_at(run)).unwrap_or_default();
    let vouches = |(at, anchor): (usize, &Public)| {
        for key in chain[at.min(signer)..=signer].iter().chain([anchor]) {
            let signed =
                signers.changes.retirement(key).map_or(run, |rotation| rotation.size.min(run));
            let mut revocations =
                signers.known.revocations.iter().filter(|revocation| revocation.key == *key);
            revocations.try_for_each(|revocation| {
                check_witnessed(signers, case, signed, revocation, signed == run)
            })?;
        }
        Ok(*anchor)
    };
    let anchors = chain.iter().enumerate().rev().filter(|(_, key)| signers.anchors.contains(key));
    let none = || Err(Error::Unfinished("no key that you trust leads to the run's signer".into()));
    anchors
        .map(vouches)
        .reduce(|first, next| first.or_else(|error| next.or(Err(error))))
        .unwrap_or_else(none)
}

/// What a revoked key signed counts only if trusted outsiders saw it before the revocation.
fn check_witnessed(
    signers: &Signers,
    case: &Case,
    index: u64,
    revocation: &Revocation,
    is_run: bool,
) -> Result<()> {
    let outsiders = &case.outsiders;
    let timeline = prerequisite(case.timeline(index))?;
    let in_time = |seen: &&Sighting| {
        seen.trusted && seen.size <= revocation.size && seen.time.as_second() <= revocation.time
    };
    let mut sightings = timeline.covering(index).iter().filter(in_time);
    if outsiders.trusted()?.is_quorum(sightings.clone())
        || sightings.any(|seen| matches!(seen.by, Voucher::Authority(_)))
    {
        return Ok(());
    }
    let revoked = format!(
        "the key {} is revoked as of {}",
        signers.name(&revocation.key),
        revocation.timestamp()
    );
    if is_run {
        bail!(
            Unfinished,
            "{revoked}, and no witness or time authority that you trust saw the run before then"
        );
    }
    bail!(
        Unfinished,
        "{revoked}, so its rotation in entry {index} proves nothing. Get the new key from the auditor by another route than this evidence, and pass --key"
    )
}
