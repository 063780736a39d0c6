//! The keys that the reader gave, and how they stand to those that the browser remembers.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::note::{VerifierKey, WitnessKey};
use counterfoil_verify::memory::Memory;
use counterfoil_verify::{Check, Options, Verification};

use crate::records::Records;

/// Reads logs' and witnesses' keys as people paste them: quoted, or broken over lines by a mail program.
pub fn parse(text: &str) -> Result<Options> {
    let is_gap = |c: char| c.is_whitespace() || "\"'`‘’“”<>\u{feff}\u{200b}".contains(c);
    let (mut options, mut pending) = (Options::default(), String::new());
    for word in text.split(is_gap).filter(|word| !matches!(*word, "" | "." | ",")) {
        pending += word;
        let key = pending.trim_end_matches(['.', ',']);
        if let Ok(key) = key.parse::<VerifierKey>() {
            options.keys.push(key);
        } else if let Ok(key) = key.parse::<WitnessKey>() {
            options.outsiders.witnesses.push(key);
        } else {
            continue;
        }
        pending.clear();
    }
    let error: Option<Error> = pending.parse::<VerifierKey>().err().filter(|_| !pending.is_empty());
    error.map_or(Ok(options), Err)
}

/// Drops the keys of each log for which one is remembered, since those in a link are only the word
/// of whoever made it. Returns whether any key from the link is still used.
pub fn prefer_remembered(
    options: &mut Options,
    origins: &[String],
    records: &Records,
) -> Result<bool> {
    let pinned = records.pins()?.keys;
    options.keys.retain(|key| pinned.iter().all(|pin| pin.name != key.name));
    // A link cannot choose observers or witnesses either.
    options.keys.retain(|key| origins.contains(&key.name));
    options.outsiders.witnesses.clear();
    let is_used = !options.keys.is_empty();
    if is_used {
        options.keys.extend(pinned);
    }
    Ok(is_used)
}

/// Remembers the given keys of a log that one of them signed. If an unrelated key is remembered for
/// that log, nothing is changed, and that key is returned.
pub fn remember(
    verification: &Verification,
    options: &Options,
    records: &Records,
) -> Result<Option<VerifierKey>> {
    let Some(origin) = &verification.origin else { return Ok(None) };
    let (pinned, changes) = (records.pins()?.keys, records.key_changes(origin)?);
    let in_chain = |key: &VerifierKey| changes.keys().any(|chained| chained == key.public);
    let pinned = Vec::from_iter(pinned.into_iter().filter(|pin| pin.name == *origin));
    let given = Vec::from_iter(options.keys.iter().filter(|key| key.name == *origin));
    let is_known =
        |key: &&VerifierKey| pinned.contains(key) || in_chain(key) && pinned.iter().any(in_chain);
    if !pinned.is_empty() && !given.iter().all(is_known) {
        return Ok(pinned.into_iter().next());
    }
    if verification.check("signer").is_some_and(Check::passed) {
        let signed =
            |key: &&VerifierKey| in_chain(key) || verification.key == Some(key.to_string());
        given.into_iter().filter(signed).try_for_each(|key| records.pin_key(key))?;
    }
    Ok(None)
}
