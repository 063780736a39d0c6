//! Reads the keys, policies and certificates that users name.

use std::io::Read;
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context as _, Result, bail};
use counterfoil_format::log::note::{VerifierKey, WitnessKey};
use counterfoil_format::text;
use counterfoil_format::witness::Policy;
use counterfoil_format::witness::attestation::Attestation;
use counterfoil_format::witness::token::Root;
use counterfoil_host::home::key;

/// The largest policy, certificate file, request, reply or attestation, in bytes.
const MAX_FILE: u64 = 16 << 20;

/// A verifier key, given as itself or as a file.
pub(super) fn parse_key(given: &str) -> Result<VerifierKey> {
    given.trim().parse().or_else(|error| match Path::new(given).is_file() {
        true => key::read_text(Path::new(given))?.trim().parse(),
        false if !given.contains('+') => {
            bail!(
                Input,
                "{given} is neither a file nor a verifier key. A key is one line of the form ORIGIN+ID+BASE64, which the auditor prints with `counterfoil key`"
            )
        }
        false => Err(error),
    })
}

/// A witness's key, given as itself or as a file.
pub(super) fn parse_witness(given: &str) -> Result<WitnessKey> {
    given.parse().or_else(|error| match Path::new(given).is_file() {
        true => {
            parse_file(Path::new(given), |bytes| text::decode(bytes).or_input("not text")?.parse())
        }
        false => Err(error),
    })
}

pub(super) fn parse_roots(paths: &[PathBuf]) -> Result<Vec<Root>> {
    Ok(paths.iter().map(|path| parse_file(path, Root::parse)).collect::<Result<Vec<_>>>()?.concat())
}

pub(super) fn parse_policy(path: &str) -> Result<Policy> {
    parse_file(Path::new(path), Policy::parse)
}

/// The signed statements in a file, each with a sound signature.
pub(super) fn parse_statements(path: &Path) -> Result<Vec<Attestation>> {
    parse_file(path, Attestation::all_in)
}

/// Parses a small file that the user named.
pub(super) fn parse_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    if read.or_input(format_args!("cannot read {}", path.display()))? as u64 > MAX_FILE {
        bail!(
            Input,
            "{} is over the limit of {} MiB; is it the right file?",
            path.display(),
            MAX_FILE >> 20
        );
    }
    parse(&bytes).map_err(|error| error.about(path.display()))
}
