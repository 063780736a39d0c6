//! `verifier.html`: the verifier for a browser, as `crates/web/build.sh` built it.

use counterfoil_format::object::Address;
use counterfoil_report::site::{Content, Part, VERIFIER};
use sha2::{Digest, Sha256};

pub const TEXT: &str = include_str!("../verifier.html");

/// SHA-256, because every system has a program that prints it.
pub fn sha256() -> String {
    hex::encode(Sha256::digest(TEXT))
}

/// The file as a part of a site.
pub fn part() -> Part<'static> {
    let version = Address::of(TEXT.as_bytes());
    let draw = Box::new(|| Ok(vec![(VERIFIER.into(), Content::Fixed(TEXT))]));
    Part { prefix: VERIFIER.into(), version, draw }
}
