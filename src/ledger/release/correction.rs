//! Corrections and retractions, and the checks on any free text that a notice publishes.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::{Correction, Retraction};
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::text;

use super::copies;
use super::restrictions::Restrictions;
use super::screen::ReleaseScreen;
use crate::ledger::store::{Writer, random};

const MAX_TEXT: usize = 4000;

/// Logs a correction of a run, or with `retract` its retraction. `clear` names false alarms.
pub fn correct(
    writer: &Writer,
    run: &Logged,
    text: &str,
    retract: bool,
    replaced_by: Option<Address>,
    clear: &[String],
) -> Result<Logged> {
    if replaced_by == Some(run.subject) {
        bail!(
            Input,
            "a run cannot replace itself; give --replaced-by the run that takes its place"
        );
    }
    let note = Correction { text: screened(text, clear)?, replaced_by, nonce: random()? };
    copies::check_words(&Restrictions::load(writer.ledger(), None)?.gate(Vec::new())?, &note.text)?;
    match retract {
        true => writer.log(&Retraction(note), run.series, Some(run.subject)),
        false => writer.log(&note, run.series, Some(run.subject)),
    }
}

/// A notice's text as one paragraph.
pub(super) fn checked(given: &str) -> Result<String> {
    let words = given.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_empty() || words.chars().count() > MAX_TEXT || words.contains(text::is_control) {
        bail!(
            Input,
            "the text must be 1 to {MAX_TEXT} characters, with no control codes; type it again as plain words"
        );
    }
    Ok(words)
}

/// The same, for a notice that goes out with no release to screen it.
pub(super) fn screened(given: &str, clear: &[String]) -> Result<String> {
    let words = checked(given)?;
    screen(&words, clear).map(|()| words)
}

/// Refuses text that seems to hold personal data or a secret.
pub(super) fn screen(words: &str, clear: &[String]) -> Result<()> {
    let mut screen = ReleaseScreen::new()?;
    screen.text(Kind::Correction, Address::of(b""), words);
    let (_, open) = ReleaseScreen::new()?.clear(screen.finish(), clear);
    if !open.is_empty() {
        bail!(
            Input,
            "this text will be published, and it seems to hold: {}. Take that out, or if it is public, repeat it after --clear",
            text::some_of(open.iter().map(|hit| format!("{} {}", hit.what, hit.ending)))
        );
    }
    Ok(())
}
