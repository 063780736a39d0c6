//! The `log` check: is the run in the log, not retracted, and is this the only history?

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::Kind;
use counterfoil_format::text;

use crate::case::Case;
use crate::findings::Fact;
use crate::log_copy::NewerCopy;
use crate::memory::Seen;
use crate::results::{borrowed, prerequisite, worst};

/// Proof that this check passed.
pub struct Included(());

/// `retraction` is what [`retraction`] gave.
pub fn check(case: &Case, retraction: &Result<Option<String>>) -> Result<(Included, String)> {
    let (log, continuity) = (case.log()?, borrowed(&case.copy.continuity));
    let entries = case.entries.iter().flat_map(|entries| {
        let unread = entries.later.first();
        let unread =
            unread.map(|later| Err(later.error().about("a log entry may bear on this run")));
        let objects = entries.objects.iter().map(|found| borrowed(found).map(drop));
        objects.chain([entries.complete.clone()]).chain(unread)
    });
    let first = [borrowed(&case.entries).map(drop), prerequisite(case.run()).map(drop)];
    // A retraction is the detail only if nothing else is wrong.
    let stands = retraction.clone().and_then(|words| words.map(Error::Refuted).map_or(Ok(()), Err));
    worst(first.into_iter().chain(entries).chain([continuity.clone().map(drop), stands]))?;
    let seen = match continuity?.largest {
        0 => "seen here for the first time",
        _ => "and it agrees with all that you have seen of it",
    };
    let size = text::count(log.checkpoint().size, "entry");
    Ok((
        Included(()),
        format!("the run is entry {} of a log of {size}, {seen}", case.entry()?.index),
    ))
}

/// How it is known that the auditor retracted the run, if they did.
pub fn retraction(case: &Case) -> Result<Option<String>> {
    let seen = Seen::open(case.machine.memory, &case.log()?.checkpoint().origin);
    let is_anothers = || match &case.copy.signers {
        Ok(signers) => seen.is_of_a_namesake(signers.checkpoint().key(), &signers.known),
        Err(_) => Ok(false),
    };
    let events = case.entries.iter().flat_map(|entries| &entries.events);
    for logged in
        events.filter(|logged| logged.kind == Kind::Retraction && case.copy.continuity.is_ok())
    {
        // The answer is the same if this cannot be written.
        let _ = logged.about.map(|run| seen.remember_retraction(&run));
    }
    if let Some(logged) =
        case.entries.iter().flat_map(|entries| entries.notices(Kind::Retraction)).next()
    {
        let (index, time) = (logged.index, logged.claimed());
        let copy =
            if index < case.log()?.checkpoint().size { "" } else { " of a newer copy of the log" };
        return Ok(Some(format!(
            "the auditor retracted this run in entry {index}{copy}, dated {time}"
        )));
    }
    let remembered = "the auditor retracted this run, as a later copy of the log has shown you";
    Ok((seen.is_retracted(&case.address)? && !is_anothers()?).then(|| remembered.into()))
}

/// What a reader should know of this copy of the log.
pub fn findings(case: &Case) -> Vec<Fact> {
    let (Ok(log), Ok(entries)) = (case.log(), &case.entries) else { return Vec::new() };
    let (size, mut facts) = (log.checkpoint().size, Vec::new());
    if case.source.is_pack() {
        let last =
            log.scan(size.saturating_sub(1)..size, |_| true).ok().and_then(|mut last| last.pop());
        let as_of = last.as_ref().unwrap_or(&entries.run).claimed();
        let days = case
            .machine
            .now
            .and_then(|now| (now.duration_since(as_of).as_hours() / 24).try_into().ok());
        facts.push(Fact::Pack { as_of, days, lacks_earlier: entries.lacks_earlier });
    }
    facts.extend(
        entries
            .newer_copy
            .map(|NewerCopy { size, complete }| Fact::NewerCopyRead { size, complete }),
    );
    if let Ok(continuity) = &case.copy.continuity {
        let is_older = continuity.largest > entries.newer_copy.map_or(size, |newer| newer.size);
        facts.extend(is_older.then_some(Fact::OlderCopy { seen: continuity.largest }));
        facts.extend(continuity.forgotten.clone().map(Fact::CheckpointNotRemembered));
    }
    let unrelated = entries.unrelated_later.clone();
    facts.extend((!unrelated.is_empty()).then_some(Fact::LaterEntries(unrelated)));
    facts
}
