//! Finds what a person copied from a page in what the server sent, which has its markup still in it.

use std::collections::HashSet;

use counterfoil_format::error::{Result, bail};
use unicode_normalization::UnicodeNormalization;

/// Texts are compared by their runs of this many letters and digits.
const RUN: usize = 5;
/// The share of an answer's runs that a reply must hold.
pub const ENOUGH: f64 = 0.75;
/// A shorter question could be part of another text by chance.
const SHORTEST_PART: usize = 8;

/// The question or the answer, as the user gave it.
pub struct Typed {
    pub text: String,
    letters: Vec<char>,
}

impl Typed {
    pub fn new(option: &str, text: &str) -> Result<Self> {
        let typed = Self { text: text.trim().into(), letters: letters(text) };
        if typed.letters.len() < 2 {
            bail!(Input, "{option} has no words in it; give it the text as the page showed it");
        }
        Ok(typed)
    }

    /// Whether a text is this one, but for case, spacing and punctuation.
    pub fn is(&self, text: &str) -> bool {
        text.len() <= 4 * self.text.len() + 64 && letters(text) == self.letters
    }

    /// Whether a text is this one, or quotes it exactly.
    pub fn is_in(&self, text: &str) -> bool {
        self.is(text) || self.text.len() >= SHORTEST_PART && text.contains(&self.text)
    }

    /// The share of it that a text holds.
    pub fn share_in(&self, text: &str) -> f64 {
        let (run, theirs) = (RUN.min(self.letters.len()), letters(text));
        let own = HashSet::<_>::from_iter(self.letters.windows(run));
        let found = HashSet::<_>::from_iter(theirs.windows(run).filter(|one| own.contains(one)));
        found.len() as f64 / own.len() as f64
    }
}

fn letters(text: &str) -> Vec<char> {
    text.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).collect()
}
