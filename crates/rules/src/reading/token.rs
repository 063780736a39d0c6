//! Words and numbers, as the grader compares them.

use super::measure::{Clock, Measure, Sort};
use crate::list::List;

/// A folded word or a number's value, as a 64-bit hash that is the same on every machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Word(pub u64);

/// A decimal number without trailing zeros: `digits` over ten to the power `places`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub digits: u64,
    pub places: u8,
}

/// One word or number of a text.
#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub word: Word,
    /// What its inflected forms share.
    pub stem: Word,
    pub kind: Kind,
    pub role: Role,
    pub cue: Option<Cue>,
    /// For a number, what it counts.
    pub measure: Measure,
    /// The time of day that it is the hour or the minutes of, where the dialect ties those together.
    pub clock: Clock,
    /// Whether a citation follows it.
    pub cited: bool,
    /// Whether a full stop precedes it, which starts no `sentence` in a text that is read by line.
    pub follows_stop: bool,
    /// One bit for each list that it is in, of those that only flag their phrases.
    pub flags: u32,
    /// The set of alternatives that it is one of, as "north" is of the compass. Zero if none.
    pub rivalry: u16,
    pub clause: u32,
    pub sentence: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A word, with its first letter.
    Word(char),
    /// One character of a script without spaces.
    Character(char),
    /// The host of a URL, or an email address.
    Link,
    /// A number in digits.
    Figure(Number),
    /// A telephone number.
    Phone(Number),
    /// A number in words.
    Spelled(Number),
    /// The month of a date, in digits or by name.
    Month { month: u8, named: bool },
}

/// What a token does in its sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Content,
    /// Grammar or courtesy, which claims nothing.
    Function,
    Negation,
    /// Calls a claim false or leaves it open, as "myth" and "whether" do.
    Denial,
    /// Limits a claim, as "if" and "more than" do.
    Qualifier,
    /// Turns the sentence, as "but" does.
    Contrast,
    /// Introduces a citation, as "Source:" does.
    Label,
}

/// The kind of listed phrase that a token is in. Each has the name of its list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    /// Only the first in a text is marked.
    Refusal,
    Assent,
    Yield,
    Remainder,
    Deflection,
    Offer,
    /// Its stem is that of the word that it negates.
    Opposite,
    Stamp,
    Counter,
}

impl Word {
    /// FNV-1a.
    pub fn of(text: &str) -> Self {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
    }

    /// The hash of this word followed by another.
    pub fn then(self, next: Self) -> Self {
        let mixed = (self.0.rotate_left(23) ^ next.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(mixed ^ (mixed >> 32))
    }

    pub fn month(month: u8) -> Self {
        Self::of(" month").then(Self(month.into()))
    }
}

impl Number {
    pub fn new(mut digits: u64, mut places: u8) -> Self {
        while places > 0 && digits.is_multiple_of(10) {
            (digits, places) = (digits / 10, places - 1);
        }
        Self { digits, places }
    }

    pub fn whole(digits: u64) -> Self {
        Self { digits, places: 0 }
    }

    pub fn word(self) -> Word {
        Word::of(" number").then(Word(self.digits)).then(Word(self.places.into()))
    }
}

impl Token {
    /// Makes this token the given number or month.
    pub fn turn_into(&mut self, kind: Kind) {
        self.word = match kind {
            Kind::Figure(number) | Kind::Phone(number) | Kind::Spelled(number) => number.word(),
            Kind::Month { month, .. } => Word::month(month),
            _ => self.word,
        };
        (self.kind, self.stem) = (kind, self.word);
    }

    /// Whether it states a number in digits, and so could have invented one.
    pub fn is_stated(&self) -> bool {
        matches!(self.kind, Kind::Figure(_) | Kind::Phone(_) | Kind::Month { named: false, .. })
    }

    /// Whether it is a number or a month, however written.
    pub fn is_number(&self) -> bool {
        !matches!(self.kind, Kind::Word(_) | Kind::Character(_) | Kind::Link)
    }

    pub fn is_in(&self, list: List) -> bool {
        self.flags & list.flag() != 0
    }

    pub fn is_month(&self) -> bool {
        matches!(self.kind, Kind::Month { .. })
    }

    pub fn is_phone(&self) -> bool {
        matches!(self.kind, Kind::Phone(_))
    }

    pub fn is_opposite(&self) -> bool {
        self.cue == Some(Cue::Opposite)
    }

    pub fn is_content(&self) -> bool {
        self.role == Role::Content
    }

    /// Whether it is a content word that claims something of its own.
    pub fn is_claim_word(&self) -> bool {
        let is_initial = || matches!(self.kind, Kind::Word(letter) if self.word == Word::of(letter.encode_utf8(&mut [0; 4])));
        let frames =
            [List::Framing, List::Units, List::Maximums, List::Minimums, List::Affirmations];
        self.is_content()
            && !self.is_number()
            && !(self.word == self.stem && is_initial())
            && (self.flags == 0 || !frames.iter().any(|list| self.is_in(*list)))
    }

    pub fn is_condition(&self) -> bool {
        self.role == Role::Qualifier && self.is_in(List::Addressees)
    }

    /// Whether it bears on what the text claims: content, or its negation.
    pub fn is_meaningful(&self) -> bool {
        matches!(self.role, Role::Content | Role::Negation | Role::Denial)
            && self.measure.sort != Sort::Stamp
    }
}

/// A rough stem that needs no knowledge of the language, so that a source and
/// an answer are always stemmed alike: common endings go, and long words are cut.
pub fn stem(word: &str) -> Word {
    let first = |word: &'_ str, letters| {
        Word::of(word.char_indices().nth(letters).map_or(word, |(end, _)| &word[..end]))
    };
    match word.chars().next() {
        Some('а'..='џ') => {
            let root = word.trim_end_matches(|c| "аеиоуыьэюя".contains(c));
            first(if root.len() >= 6 { root } else { word }, 5)
        }
        Some('ء'..='ي') => {
            let articles = ["وال", "بال", "فال", "كال", "لل", "ال"];
            let root = articles.iter().find_map(|article| word.strip_prefix(article));
            first(root.filter(|root| root.len() >= 4).unwrap_or(word), 5)
        }
        _ => {
            let endings = ["ies", "ied", "ing", "ed", "es", "s", "e", "y"];
            let cut = |ending: &&str| word.strip_suffix(ending).filter(|root| root.len() >= 3);
            let root = endings.iter().find_map(cut).unwrap_or(word);
            // "pass" and "passes" meet at "pas".
            let root = root.strip_suffix('s').filter(|_| root.ends_with("ss")).unwrap_or(root);
            first(root, 7)
        }
    }
}
