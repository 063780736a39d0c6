//! Which trusted key signed a log, and which keys held it along the way.

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::keys::KeyChanges;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::text;

use crate::key_changes;
use crate::memory::Memory;
use crate::options::Options;
use crate::results::{borrowed, prerequisite};
use crate::source::{Log, Source};

pub type Public = [u8; 32];

/// Proof that a trusted key signed the log, and who may have signed each entry.
pub struct Signers {
    checkpoint: VerifiedCheckpoint,
    /// Those in this copy of the log, and the indexes of their entries.
    pub changes: KeyChanges,
    pub indexes: Vec<u64>,
    /// Those, with the ones that this verifier has seen in other copies.
    pub known: KeyChanges,
    /// The keys that the verifier trusts, and their known predecessors.
    pub anchors: Vec<Public>,
    /// Why the changes could not be remembered.
    pub forgotten: Option<Error>,
}

impl Signers {
    pub fn establish(
        source: &dyn Source,
        log: &Result<Log>,
        memory: &dyn Memory,
        options: &Options,
    ) -> Result<Self> {
        let note = log.as_ref().map(|log| log.note().to_vec()).or_else(|_| source.note())?;
        let origin = Checkpoint::parse_unverified(&note)?.origin;
        let (pinned, mut known) =
            (trusted_keys(&origin, memory, options)?, memory.key_changes(&origin)?);
        let anchors = with_predecessors(&pinned, &known);
        let (changes, indexes) =
            log.as_ref().map_or(Ok(Default::default()), |log| key_changes::find(source, log))?;

        let in_chain = |key: &Public| changes.keys().any(|chained| chained == *key);
        let reached =
            |key: &VerifierKey| anchors.contains(&key.public) || anchors.iter().any(in_chain);
        let Some(key) = changes.signer_of(&note, &anchors)?.filter(reached) else {
            // With no log to read, the rotation to whoever signed may simply be out of sight.
            key_changes::check_all_found(prerequisite(borrowed(log))?, &indexes)?;
            bail!(
                Refuted,
                "the checkpoint has no signature by {}, or by a key that it was rotated to",
                text::some_of(pinned.iter().map(VerifierKey::short))
            );
        };
        let checkpoint = VerifiedCheckpoint::verify(&note, &key)?;
        changes.check_against(&known, &key, checkpoint.size)?;
        let forgotten = memory.remember_key_changes(&origin, &changes).err();
        known.merge(&changes);
        Ok(Self { checkpoint, changes, indexes, known, anchors, forgotten })
    }

    pub fn checkpoint(&self) -> &VerifiedCheckpoint {
        &self.checkpoint
    }

    /// The key that held the log at entry `index`.
    pub fn key_at(&self, index: u64) -> Public {
        self.changes.key_at(index).unwrap_or(self.checkpoint.key().public)
    }

    /// Checks that an entry's key is the one that held the log at its place.
    pub fn check_key(&self, log: &Log, logged: &Logged) -> Result<()> {
        if *logged.key() != self.key_at(logged.index) {
            key_changes::check_all_found(log, &self.indexes)?;
            bail!(
                Refuted,
                "entry {} is signed by another key than the one that held the log then",
                logged.index
            );
        }
        Ok(())
    }

    pub fn name(&self, key: &Public) -> String {
        VerifierKey::new(&self.checkpoint.origin, *key)
            .map_or_else(|_| hex::encode(key), |key| key.short())
    }
}

/// The verifier's keys for this log. Those on the command line are the whole answer, if there are any.
fn trusted_keys(origin: &str, memory: &dyn Memory, options: &Options) -> Result<Vec<VerifierKey>> {
    let named = [&options.keys[..], &options.outsiders.policy.logs].concat();
    let mut keys = if named.is_empty() {
        Vec::from_iter(prerequisite(memory.pins())?.keys)
    } else {
        named.clone()
    };
    keys.retain(|key| key.name == origin);
    match (keys.is_empty(), named.is_empty()) {
        (false, _) => Ok(keys),
        (true, true) => bail!(
            Unfinished,
            "you have no key for the log {origin}. Get it from the auditor by another route than this evidence, and pass --key"
        ),
        (true, false) => bail!(
            Refuted,
            "this is the log {origin}, and the key that you gave is for {}",
            text::some_of(named.iter().map(|key| &key.name))
        ),
    }
}

/// A key vouches for the one that it took the log from, so copies from before then still verify.
fn with_predecessors(keys: &[VerifierKey], seen: &KeyChanges) -> Vec<Public> {
    let mut anchors = Vec::from_iter(keys.iter().map(|key| key.public));
    for rotation in seen.rotations.iter().rev() {
        let revoked = seen.revocations.iter().any(|revocation| revocation.key == rotation.new);
        anchors.extend((anchors.contains(&rotation.new) && !revoked).then_some(rotation.old));
    }
    anchors
}
