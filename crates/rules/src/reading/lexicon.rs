//! The sealed word lists, arranged for looking up phrases.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::RangeInclusive;

use counterfoil_format::error::{Result, bail};

use super::figure::Conventions;
use super::fold::fold;
use super::measure::UNITS;
use super::scan::{Dialect, scan};
use super::token::{Token, Word};
use crate::list::List;
use crate::settings::{Profile, Settings};

/// Every phrase of every language.
pub struct Lexicon {
    pub languages: Vec<Language>,
    pub dialect: Dialect,
    /// Keyed by the hash of a phrase's words. Each start of a phrase has an entry too.
    phrases: HashMap<Word, Vec<Entry>, BuildHasherDefault<Unchanged>>,
}

pub struct Language {
    pub code: String,
    pub script: Vec<RangeInclusive<u32>>,
    pub conventions: Conventions,
    pub knows_months: bool,
}

/// One list's claim on a phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub list: List,
    /// An index into the lexicon's languages.
    pub language: usize,
    /// A number's or a month's value, a unit's place in [`UNITS`], or the stem after an entry's `=`.
    pub value: u64,
}

/// A listed phrase, found in a text.
#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub entry: Entry,
    pub start: usize,
    pub end: usize,
}

impl Lexicon {
    pub fn new(settings: &Settings, dialect: Dialect) -> Result<Self> {
        let phrases = HashMap::with_capacity_and_hasher(14_000, BuildHasherDefault::new());
        let mut lexicon = Self { languages: Vec::new(), dialect, phrases };
        for (code, profile) in &settings.languages {
            let added = lexicon.add_language(code, profile);
            added.map_err(|error| error.about(format_args!("[judge.languages.{code}]")))?;
        }
        Ok(lexicon)
    }

    pub fn language(&self, code: &str) -> Option<usize> {
        self.languages.iter().position(|language| language.code == code)
    }

    /// Every listed phrase in `tokens`, by start and then by length. None spans two clauses.
    pub fn matches(&self, tokens: &[Token]) -> Vec<Match> {
        let mut matches = Vec::with_capacity(2 * tokens.len());
        for (start, first) in tokens.iter().enumerate() {
            let mut key = Word::default();
            for (end, token) in (start + 1..).zip(&tokens[start..]) {
                key = key.then(token.word);
                let entries = self.phrases.get(&key).filter(|_| token.clause == first.clause);
                let Some(entries) = entries else { break };
                matches.extend(entries.iter().map(|&entry| Match { entry, start, end }));
            }
        }
        matches
    }

    fn add_language(&mut self, code: &str, profile: &Profile) -> Result<()> {
        let mut language = Language {
            code: code.into(),
            script: Vec::new(),
            conventions: Conventions::default(),
            knows_months: profile.contains_key(&List::Months),
        };
        for (&list, entry) in profile.iter().flat_map(|(l, all)| all.iter().map(move |e| (l, e))) {
            match (list, entry.as_str()) {
                (List::Script, range) => language.script.push(script(range)?),
                (List::Conventions, "decimal_comma") => language.conventions.decimal_comma = true,
                (List::Conventions, "day_first") => language.conventions.day_first = true,
                (List::Conventions, _) => {
                    bail!(
                        Input,
                        "{entry:?} is no convention; there are decimal_comma and day_first"
                    )
                }
                _ => self.add_phrase(list, entry)?,
            }
        }
        self.languages.push(language);
        Ok(())
    }

    fn add_phrase(&mut self, list: List, entry: &str) -> Result<()> {
        let values = match list {
            List::Numbers => Some(0..=1_000_000_000),
            List::Scales => Some(10..=1_000_000_000),
            List::Months => Some(1..=12),
            _ => None,
        };
        let valued = entry.rsplit_once('=').and_then(|(word, n)| Some((word, n.parse().ok()?)));
        let (phrase, value) = match (values, valued) {
            _ if list == List::Units => unit(entry)?,
            _ if matches!(list, List::Opposites | List::Synonyms | List::Rivals) => {
                match entry.split_once('=') {
                    Some((word, plain)) => (word, (self.dialect.stem)(&fold(plain)).0),
                    None => bail!(Input, "{entry:?} in `{list}` needs a word, as in \"unfit=fit\""),
                }
            }
            (None, _) => (entry, 0),
            (Some(values), Some((word, value))) if values.contains(&value) => (word, value),
            _ => bail!(Input, "{entry:?} in `{list}` needs a fitting value, as in \"ten=10\""),
        };
        let unstemmed = Dialect { stem: |_| Word::default(), ..self.dialect };
        let tokens = scan(&fold(phrase), Conventions::default(), unstemmed);
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
            bail!(Input, "{entry:?} in `{list}` holds no word");
        };
        if first.clause != last.clause {
            bail!(Input, "{entry:?} in `{list}` spans two clauses; list the part that matters");
        }
        let mut key = Word::default();
        for token in &tokens {
            key = key.then(token.word);
            self.phrases.entry(key).or_default();
        }
        let entry = Entry { list, language: self.languages.len(), value };
        let entries = self.phrases.entry(key).or_default();
        if !entries.contains(&entry) {
            // Nearly every phrase has only one.
            entries.reserve_exact(1);
            entries.push(entry);
        }
        Ok(())
    }
}

fn unit(entry: &str) -> Result<(&str, u64)> {
    let (word, unit) = entry.rsplit_once('=').unwrap_or((entry, ""));
    match (0..).zip(UNITS).find(|(_, name)| *name == unit) {
        Some((at, _)) => Ok((word, at)),
        None => bail!(
            Input,
            "{entry:?} in `units` needs a fitting value, as in \"days=day\"; there are {}",
            UNITS.join(", ")
        ),
    }
}

fn script(range: &str) -> Result<RangeInclusive<u32>> {
    let hex = |text| u32::from_str_radix(text, 16).ok();
    match range.split_once('-').and_then(|(first, last)| hex(first).zip(hex(last))) {
        Some((first, last)) if first <= last => Ok(first..=last),
        _ => bail!(Input, "{range:?} in `script` is not a range of code points like \"0600-06FF\""),
    }
}

/// The keys are hashes already.
#[derive(Default)]
struct Unchanged(u64);

impl Hasher for Unchanged {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| hash.rotate_left(8) ^ u64::from(*byte));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}
