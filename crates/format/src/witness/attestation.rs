//! Someone's signed statement about a run: an in-toto statement in a DSSE envelope.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::said::Said;
use super::wire::{self, Base64};
use crate::error::{Context, Result, bail};
use crate::log::note::{Signer, VerifierKey, verify_signature};
use crate::object::{Address, Kind, Object};

/// The largest envelope, in bytes.
const MAX_ENVELOPE: u64 = 1 << 20;

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const MAX_SIGNATURES: usize = 16;

/// An envelope, byte for byte as its signer wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attestation {
    #[serde(with = "serde_bytes")]
    pub envelope: Vec<u8>,
}

/// Who says what, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Predicate {
    /// The signer's name and key. The name is only a claim until the key is pinned.
    pub verifier: VerifierKey,
    /// By the signer's clock.
    pub time: Timestamp,
    /// The program and its version.
    pub tool: String,
    #[serde(flatten)]
    pub said: Said,
}

#[derive(Deserialize)]
struct Head {
    verifier: VerifierKey,
    time: Timestamp,
    tool: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: Base64,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: String,
    sig: Base64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement<P> {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: Vec<Subject>,
    predicate_type: String,
    predicate: P,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    name: String,
    digest: Digests,
}

#[derive(Serialize, Deserialize)]
struct Digests {
    blake3: Option<String>,
    sha256: Option<String>,
}

impl Object for Attestation {
    const KIND: Kind = Kind::Attestation;
}

impl Predicate {
    pub fn new(verifier: VerifierKey, time: Timestamp, said: Said) -> Self {
        let time = Timestamp::from_second(time.as_second()).unwrap_or(time);
        Self {
            verifier,
            time,
            tool: concat!("counterfoil ", env!("CARGO_PKG_VERSION")).into(),
            said,
        }
    }
}

impl Attestation {
    /// One file for several envelopes, which follow one another.
    pub fn join(all: &[Self]) -> Vec<u8> {
        all.iter().flat_map(|one| &one.envelope).copied().collect()
    }

    /// The statements in a file that someone was sent. Each must be signed by the key that it names.
    pub fn all_in(file: &[u8]) -> Result<Vec<Self>> {
        let all = Self::split(file)?;
        all.iter().try_for_each(|one| one.open().map(drop)).map(|()| all)
    }

    /// The envelopes in a file, of which there is at least one.
    pub fn split(file: &[u8]) -> Result<Vec<Self>> {
        const WHAT: &str = "not a whole DSSE envelope file";
        let text = crate::text::decode(file).or_input(WHAT)?;
        let mut values =
            serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
        let (mut all, mut start) = (Vec::new(), 0);
        while values.next().transpose().or_input(WHAT)?.is_some() {
            let envelope = format!("{}\n", text[start..values.byte_offset()].trim_start());
            all.push(Self { envelope: envelope.into() });
            start = values.byte_offset();
        }
        if all.len() > 1 { Ok(all) } else { Ok(vec![Self { envelope: file.into() }]) }
    }

    /// Signs a statement about the run whose encoded object is `run`.
    pub fn sign(run: &[u8], predicate: &Predicate, signer: &dyn Signer) -> Result<Self> {
        // Tools that know no BLAKE3 can match the run by its SHA-256.
        let sha256 = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(run));
        let digest = Digests { blake3: Some(Address::of(run).to_string()), sha256: Some(sha256) };
        let payload = wire::pretty(&Statement {
            statement_type: STATEMENT_TYPE.into(),
            subject: vec![Subject { name: "run".into(), digest }],
            predicate_type: predicate.said.type_name().into(),
            predicate,
        })?;
        let sig = Base64(signer.sign(&pre_authentication(PAYLOAD_TYPE, &payload))?.into());
        let signatures = vec![Signature { keyid: predicate.verifier.to_string(), sig }];
        let envelope =
            Envelope { payload_type: PAYLOAD_TYPE.into(), payload: Base64(payload), signatures };
        Ok(Self { envelope: wire::pretty(&envelope)? })
    }

    /// The run and the statement, once the signature is shown to be by the key that it names.
    pub fn open(&self) -> Result<(Address, Predicate)> {
        if self.envelope.len() as u64 > MAX_ENVELOPE {
            bail!(Input, "an attestation is at most {} MiB", MAX_ENVELOPE >> 20);
        }
        let envelope: Envelope = wire::parse("DSSE envelope", &self.envelope)?;
        let statement: Statement<serde_json::Value> =
            wire::parse("Counterfoil attestation", &envelope.payload.0)?;
        let types = [&envelope.payload_type, &statement.statement_type];
        let run = match &statement.subject[..] {
            [subject] if types == [PAYLOAD_TYPE, STATEMENT_TYPE] => subject.digest.blake3.as_ref(),
            _ => None,
        };
        let Some(run) = run else { bail!(Input, "it is not an in-toto statement about one run") };
        let said = Said::read(&statement.predicate_type, &statement.predicate)?;
        let Head { verifier, time, tool } = Head::deserialize(&statement.predicate)
            .or_input("not a whole Counterfoil attestation")?;
        let (key, message) = (&verifier, pre_authentication(PAYLOAD_TYPE, &envelope.payload.0));
        let signatures = envelope.signatures.iter().take(MAX_SIGNATURES);
        let mut signatures =
            signatures.filter_map(|signature| signature.sig.0.as_slice().try_into().ok());
        if !signatures.any(|signature| verify_signature(&key.public, &message, signature)) {
            bail!(
                Refuted,
                "the attestation is not signed by {}, whose it claims to be",
                key.short()
            );
        }
        Ok((run.parse()?, Predicate { verifier, time, tool, said }))
    }
}

/// What DSSE signs.
fn pre_authentication(kind: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signed_bytes_match_the_example_in_the_specification() {
        let bytes = pre_authentication("http://example.com/HelloWorld", b"hello world");
        assert_eq!(bytes, b"DSSEv1 29 http://example.com/HelloWorld 11 hello world");
    }
}
