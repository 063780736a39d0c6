//! The auditor's side: getting outsiders to sign the ledger's checkpoint, and keeping what they sign.

use std::fs::File;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::witness::cosignature::Cosignature;
use counterfoil_format::witness::token::{Root, Token};
use counterfoil_format::witness::{Witness, Witnessed};
use counterfoil_host::{disk, http};
use counterfoil_verify::key_changes;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::timeline::CLOCK_SKEW;
use jiff::Timestamp;
use url::Url;

use super::offline::{Reply, Request, SHOWN_ENTRIES};
use super::{client, rotation};
use crate::ledger::store::Ledger;

/// A ledger at its current checkpoint.
pub struct Head<'a> {
    pub checkpoint: VerifiedCheckpoint,
    ledger: &'a Ledger,
    log: Log<'a>,
    /// Without it, a newer checkpoint could overtake this one, which a witness would call a rollback.
    _turn: File,
}

impl<'a> Head<'a> {
    pub fn of(ledger: &'a Ledger) -> Result<Self> {
        let turn = disk::lock(&ledger.folder().join("witness.lock"))?;
        let log = Log::open(ledger)?;
        if log.checkpoint().size == 0 {
            bail!(
                Input,
                "the log is empty, so there is nothing to vouch for; seal something first"
            );
        }
        let checkpoint = signed(ledger, log.note())?;
        Ok(Self { checkpoint, ledger, log, _turn: turn })
    }

    /// Asks witness servers side by side. Each cosignature is kept, whatever the others answer.
    pub fn send(&self, witnesses: &[Witness]) -> Result<Vec<Result<Cosignature>>> {
        let known = (self.ledger as &dyn Source).witnessed()?;
        let urls = witnesses.iter().map(|witness| {
            http::parse_url(witness.url.as_deref().unwrap_or_default())
                .map_err(|error| error.about(witness.key.short()))
        });
        let urls: Vec<Url> = urls.collect::<Result<_>>()?;
        let ask = |url, Witness { key, .. }: &Witness| {
            let cosignature =
                client::cosign(url, key, &self.checkpoint, self.log.tree(), known.last_size(key))?;
            self.keep(|witnessed| witnessed.add_cosignature(self.checkpoint.note(), &cosignature))?;
            Ok(cosignature)
        };
        Ok(std::thread::scope(|scope| {
            let asking = urls
                .iter()
                .zip(witnesses)
                .map(|(url, witness)| scope.spawn(move || ask(url, witness)));
            let answers = Vec::from_iter(asking).into_iter().map(|asking| asking.join());
            answers
                .map(|answer| answer.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        }))
    }

    /// Gets a time token and keeps it. If `roots` are given, one of them must vouch for it.
    pub fn timestamp(&self, url: &Url, roots: &[Root]) -> Result<Token> {
        let token = client::timestamp(url, self.checkpoint.text().as_bytes())
            .map_err(|error| error.about("the time authority"))?;
        if !roots.is_empty() {
            token.chains_to(roots)?;
        }
        self.keep(|witnessed| witnessed.add_token(self.checkpoint.note(), token.der().to_vec()))?;
        Ok(token)
    }

    /// The file for a witness that has no server, and may have cosigned last at size `since`.
    pub fn request(&self, since: Option<u64>) -> Result<Request> {
        let (known, size) = ((self.ledger as &dyn Source).witnessed()?, self.checkpoint.size);
        if let Some(since) = since.filter(|since| *since > size) {
            bail!(
                Input,
                "the log has size {size}; if a witness has cosigned size {since}, this is not the newest copy of the ledger"
            );
        }
        let older = Vec::from_iter(known.last_sizes().into_values().chain(since));
        let entries = self.log.scan(size.saturating_sub(SHOWN_ENTRIES)..size, |_| true)?;
        let changes = key_changes::find(self.ledger, &self.log)?.0;
        Request::new(self.checkpoint.note(), self.log.tree(), &changes, &entries, &older)
    }

    /// Keeps the cosignature in a witness's reply, which may be for an earlier checkpoint.
    pub fn import(&self, reply: &Reply) -> Result<(Checkpoint, Cosignature)> {
        let (note, cosignature) = reply.open()?;
        let theirs = Checkpoint::parse_unverified(note.as_bytes())?;
        if theirs.origin != self.checkpoint.origin {
            bail!(
                Input,
                "it is for the log {:?}, and this ledger is {}",
                theirs.origin,
                self.checkpoint.origin
            );
        }
        if theirs.size > self.checkpoint.size || self.log.root_at(theirs.size)? != theirs.root {
            bail!(
                Refuted,
                "it is for a checkpoint of size {} that is not in this ledger's history; check that the request came from this ledger",
                theirs.size
            );
        }
        let ours = signed(self.ledger, note.as_bytes())?;
        self.keep(|witnessed| witnessed.add_cosignature(ours.note(), &cosignature))?;
        Ok((theirs, cosignature))
    }

    /// The claimed time of the last of the first `size` entries, if it is well after `time`.
    pub fn dated_after(&self, size: u64, time: Timestamp) -> Result<Option<Timestamp>> {
        let last = self.log.scan(size.saturating_sub(1)..size, |last| {
            last.claimed().duration_since(time) > CLOCK_SKEW
        })?;
        Ok(last.first().map(|last| last.claimed()))
    }

    fn keep(&self, add: impl FnOnce(&mut Witnessed) -> Result<()>) -> Result<()> {
        self.ledger.attach(Witnessed::NAME, |bytes| {
            let mut witnessed = Witnessed::from_attachment(bytes.as_deref())?;
            add(&mut witnessed)?;
            witnessed.encode()
        })
    }
}

/// One of the ledger's checkpoints, with no signature but the log's own.
fn signed(ledger: &Ledger, note: &[u8]) -> Result<VerifiedCheckpoint> {
    let size = Checkpoint::parse_unverified(note)?.size;
    let public = rotation::changes_of(ledger)?.key_at(size).unwrap_or(ledger.key()?.public);
    VerifiedCheckpoint::verify(note, &VerifierKey::new(ledger.origin(), public)?)?.bare()
}
