//! Splits folded text into tokens, clauses and sentences, leaving out markup.

use std::borrow::Cow;

use super::citation::MARK;
use super::figure::{self, Conventions};
use super::fold::{Class, class};
use super::measure::{Clock, Measure, Sort};
use super::token::{Kind, Role, Token, Word};

/// How far ahead a tag, a link or a link's target may end. It keeps the scan linear.
const REACH: usize = 300;

const DOMAINS: [&str; 12] =
    ["com", "org", "gov", "net", "edu", "info", "us", "uk", "ca", "mx", "eu", "example"];

/// The ways in which versions of the rules read text differently.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub stem: fn(&str) -> Word,
    /// Whether each line is one sentence, whatever its punctuation.
    pub by_line: bool,
    /// Whether an hour and its minutes match only together.
    pub ties_times: bool,
    /// Reads a name or an abbreviation at the start of a text.
    pub special: fn(&str) -> Option<Special<'_>>,
}

/// The length of a name or an abbreviation, and the word that it stands for.
pub type Special<'a> = (usize, Cow<'a, str>);

pub fn scan(plain: &str, conventions: Conventions, dialect: Dialect) -> Vec<Token> {
    let tokens = Vec::with_capacity(plain.len() / 5 + 1);
    let mut scanner = Scanner {
        plain,
        conventions,
        dialect,
        at: 0,
        tokens,
        clause: 0,
        sentence: 0,
        list_number: 0,
        stopped: false,
    };
    scanner.list_marker();
    while let Some(c) = scanner.rest().chars().next() {
        scanner.step(c);
    }
    scanner.tokens
}

struct Scanner<'a> {
    plain: &'a str,
    conventions: Conventions,
    dialect: Dialect,
    at: usize,
    tokens: Vec<Token>,
    clause: u32,
    sentence: u32,
    /// The highest number that has marked a list item so far.
    list_number: u32,
    /// Whether a full stop has come since the last token.
    stopped: bool,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.plain[self.at..]
    }

    fn step(&mut self, c: char) {
        match class(c) {
            Class::Letter => self.word(c),
            Class::Ideograph => self.character(c, false),
            Class::Unspaced => self.character(c, true),
            _ if c.is_ascii_digit() => self.number(),
            _ => {
                self.at += c.len_utf8();
                self.punctuation(c);
            }
        }
    }

    fn punctuation(&mut self, c: char) {
        match c {
            '.' | '!' | '?' => self.end_sentence(),
            '\n' => {
                self.end_sentence();
                self.sentence += u32::from(self.dialect.by_line);
                self.list_marker();
            }
            ',' | ';' | ':' | '(' | ')' | '|' | '—' => self.clause += 1,
            '-' if self.rest().starts_with(' ') => self.clause += 1,
            // The target of a Markdown link.
            ']' if self.rest().starts_with('(') => {
                let target = self.ahead(|byte| !b" \n)".contains(&byte));
                if self.rest()[target.len()..].starts_with(')') && target.contains(['/', ':', '#'])
                {
                    self.at += target.len() + 1;
                }
            }
            '<' => self.tag(),
            MARK => self.tokens.last_mut().into_iter().for_each(|token| token.cited = true),
            _ => {}
        }
    }

    fn end_sentence(&mut self) {
        self.stopped = true;
        self.clause += 1;
        self.sentence += u32::from(!self.dialect.by_line);
    }

    fn special(&mut self) -> bool {
        let Some((length, word)) = (self.dialect.special)(self.rest()) else { return false };
        self.at += length;
        self.words([&word, ""]);
        true
    }

    /// The `2.` or `2)` that numbers a list item is not a figure.
    fn list_marker(&mut self) {
        let indent = self.ahead(|byte| b" #*>(-".contains(&byte)).len();
        // Chinese puts no space after the marker, and its comma folds to ours.
        // A line that is one sentence starts with no figure of its own.
        let most = if self.dialect.by_line { 99 } else { self.list_number + 1 };
        self.marker(indent, most, |after| {
            matches!(
                after,
                [b'.' | b')', b' ' | b'*', _, ..] | [b'.' | b')' | b',', 0xe3..=0xff, ..]
            )
        });
    }

    /// Skips `indent` bytes and the next number of a list, if `ends` holds of what follows that.
    fn marker(&mut self, indent: usize, most: u32, ends: impl Fn(&[u8]) -> bool) -> bool {
        let line = &self.rest()[indent..];
        let digits = line.bytes().take(3).take_while(u8::is_ascii_digit).count();
        let number = line[..digits].parse().ok().filter(|n| (1..=most).contains(n));
        let Some(number) = number.filter(|_| ends(&line.as_bytes()[digits..])) else {
            return false;
        };
        self.list_number = self.list_number.max(number);
        self.at += indent + digits + 1;
        true
    }

    fn tag(&mut self) {
        let inside = self.ahead(|byte| !b"<>".contains(&byte));
        let (name, attributes) = inside.trim_matches(['/', ' ']).split_once(' ').unzip();
        let name = name.unwrap_or(inside.trim_matches(['/', ' ']));
        let named = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_tag = named && attributes.is_none_or(|text| text.contains('='));
        if (is_tag || inside.starts_with("!--")) && self.rest()[inside.len()..].starts_with('>') {
            self.at += inside.len() + 1;
            if self.dialect.by_line {
                self.sentence += inside.matches('\n').count() as u32;
            }
            if ["p", "br", "li", "div", "td"].contains(&name) {
                self.end_sentence();
            }
        }
    }

    fn word(&mut self, first: char) {
        let rest = self.rest();
        let ascii = rest.bytes().take_while(u8::is_ascii_lowercase).count();
        let end = match rest.as_bytes().get(ascii) {
            Some(b' ') | None => ascii,
            _ if self.link() || self.initials(first) || self.special() => return,
            _ if ["usd", "eur"].contains(&&rest[..ascii]) => ascii,
            _ => {
                let continues = |c: char| {
                    matches!(class(c), Class::Letter | Class::Mark)
                        || c.is_ascii_digit() && ascii > 0
                };
                rest.find(|c| !continues(c)).unwrap_or(rest.len())
            }
        };
        let (word, after) = rest.split_at(end);
        self.at += end;
        let clitic = after
            .strip_prefix('\'')
            .map_or("", |after| &after[..after.bytes().take_while(u8::is_ascii_lowercase).count()]);
        let words = match (word, clitic) {
            ("cannot", _) => return self.words(["can", "not"]),
            ("can", "t") => ["can", "not"],
            ("won", "t") => ["will", "not"],
            (_, "t") if word.ends_with('n') => [&word[..end - 1], "not"],
            (_, "m") => [word, "am"],
            (_, "re") => [word, "are"],
            (_, "ve") => [word, "have"],
            (_, "ll") => [word, "will"],
            ("here" | "there" | "that" | "it" | "what" | "he" | "she", "s") => [word, "is"],
            ("i" | "you" | "we" | "they" | "it" | "that", "d") => [word, "would"],
            (_, "s" | "d") => [word, ""],
            _ => return self.words([word, ""]),
        };
        self.at += clitic.len() + 1;
        self.words(words);
    }

    fn words(&mut self, words: [&str; 2]) {
        for word in words {
            if let Some(first) = word.chars().next() {
                self.push(Word::of(word), (self.dialect.stem)(word), Kind::Word(first));
            }
        }
    }

    /// `p.m.` is `pm`, and ends no sentence.
    fn initials(&mut self, first: char) -> bool {
        let pairs = self.rest().as_bytes().as_chunks::<2>().0.iter();
        let letters = pairs.take_while(|[letter, dot]| letter.is_ascii_lowercase() && *dot == b'.');
        let word: String = letters.map(|pair| char::from(pair[0])).collect();
        if word.len() > 1 {
            self.at += 2 * word.len();
            self.push(Word::of(&word), (self.dialect.stem)(&word), Kind::Word(first));
        }
        word.len() > 1
    }

    /// A URL counts as its host, so the digits in its path are not figures.
    fn link(&mut self) -> bool {
        let start = self.at;
        let scheme = ["https://", "http://"].iter().find(|s| self.rest().starts_with(**s));
        self.at += scheme.map_or(0, |scheme| scheme.len());
        let host = self.ahead(|byte| byte.is_ascii_alphanumeric() || b".-_+@".contains(&byte));
        let host = host.trim_end_matches(['.', '-', '_']);
        let is_link = host.rsplit_once('.').is_some_and(|(name, domain)| {
            let marked = scheme.is_some() || name.starts_with("www.") || name.contains('@');
            marked || DOMAINS.contains(&domain)
        });
        if !is_link {
            self.at = start;
            return false;
        }
        self.at += host.len();
        if self.rest().starts_with(['/', ':']) {
            let path = self.rest().bytes();
            let path = path.take_while(|byte| byte.is_ascii_graphic() && !b")]<>\"".contains(byte));
            self.at += self.rest()[..path.count()].trim_end_matches(['.', ',', ':']).len();
        }
        let word = Word::of(host.strip_prefix("www.").unwrap_or(host));
        self.push(word, word, Kind::Link);
        true
    }

    /// One letter says too little in a script like Thai, so its stem takes in the next.
    fn character(&mut self, c: char, paired: bool) {
        let word = Word::of(&self.rest()[..c.len_utf8()]);
        self.at += c.len_utf8();
        let next = self.rest().chars().next().filter(|next| paired && class(*next) != Class::Other);
        let stem = next.map_or(word, |next| word.then(Word(next.into())));
        self.push(word, stem, Kind::Character(c));
    }

    fn number(&mut self) {
        let (before, rest) = self.plain.split_at(self.at);
        // A list inside a sentence: "bring (1) a lease and (2) a bill".
        let may_list = ["(", ": ", ", ", "; "].iter().any(|opening| before.ends_with(opening));
        let ends =
            |after: &[u8]| matches!(after, [b')', b' ', b'a'..=b'z' | b'*' | 0x80..=0xff, ..]);
        if may_list && self.marker(0, self.list_number + 1, ends) || self.link() || self.special() {
            return;
        }
        let read = figure::read(before, rest, self.conventions);
        let ties = self.dialect.ties_times;
        let ((length, kinds), measure) =
            ties.then(|| figure::other_time(before, rest, read.1)).flatten().unwrap_or(read);
        let is_time = ties && measure.sort == Sort::Count;
        self.at += length;
        let clock = if is_time { figure::clock(kinds) } else { Clock(None) };
        for kind in kinds.into_iter().flatten() {
            let word = Word::of(&rest[..length]);
            let token = self.push(word, word, kind);
            token.turn_into(kind);
            (token.measure, token.clock) = (measure, clock);
        }
        // "$850/month" is "$850 per month".
        let is_rate = matches!(self.rest().as_bytes(), [b'/', b'a'..=b'z', ..]);
        if is_rate && measure.sort == Sort::Money && !self.conventions.decimal_comma {
            self.words(["per", ""]);
        }
    }

    fn push(&mut self, word: Word, stem: Word, kind: Kind) -> &mut Token {
        let (clause, sentence, measure) = (self.clause, self.sentence, Measure::default());
        let (role, cue, cited) = (Role::Content, None, false);
        self.tokens.push_mut(Token {
            word,
            stem,
            kind,
            role,
            cue,
            measure,
            clock: Clock(None),
            cited,
            follows_stop: std::mem::take(&mut self.stopped),
            flags: 0,
            rivalry: 0,
            clause,
            sentence,
        })
    }

    /// The text from here while `wanted` holds, within reach.
    fn ahead(&self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let end = rest.bytes().take(REACH).take_while(|byte| wanted(*byte)).count();
        &rest[..rest.floor_char_boundary(end)]
    }
}
