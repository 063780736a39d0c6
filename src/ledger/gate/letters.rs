//! Reduces text to its letters and digits, so that two spellings of it are the same bytes.
//!
//! Case, accents, spaces, punctuation, line ends, short HTML tags and numbered citations are dropped. The
//! escapes of JSON, HTML and URLs are undone first.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// From here on, scripts are written without spaces, and one character says as much as a few letters.
const IDEOGRAPHS: char = '\u{2e80}';
const LONGEST_TAG: usize = 64;

/// For each byte: its lower case, `0` if it parts words, or [`SLOW`].
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([SLOW; 256], 0u8);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'\\' | b'&' | b'%' | b'<' | b'[' | b'\n' => SLOW,
            _ if byte.is_ascii_alphanumeric() => byte.to_ascii_lowercase(),
            _ => 0,
        };
        byte += 1;
    }
    classes
};
const SLOW: u8 = 0xff;

/// The words of a text, with nothing between them.
#[derive(Default)]
pub struct Letters {
    pub bytes: Vec<u8>,
    /// Where each word starts, and then where the last one ends.
    pub starts: Vec<u32>,
    /// Whether each word starts with a capital.
    pub capitals: Vec<bool>,
    /// How many words come before each line end.
    line_ends: Vec<u32>,
    in_word: bool,
}

impl Letters {
    pub fn of(text: &str) -> Self {
        let mut letters = Self::default();
        letters.bytes.reserve(text.len());
        letters.starts.reserve(text.len() / 4);
        let mut rest = text;
        loop {
            rest = &rest[letters.push_ascii(rest.as_bytes())..];
            if rest.starts_with('\n') {
                letters.line_ends.push(letters.starts.len() as u32);
            }
            let Some((c, after)) = next_char(rest) else { break };
            rest = match c {
                '<' => after_tag(after).unwrap_or(after),
                '[' => after_citation(after).unwrap_or(after),
                _ => after,
            };
            decompose_compatible(c, |part| letters.push(part));
        }
        letters.starts.push(letters.bytes.len() as u32);
        letters
    }

    pub fn words(&self) -> usize {
        self.starts.len() - 1
    }

    /// The letters of some words.
    pub fn span(&self, words: std::ops::Range<usize>) -> &[u8] {
        &self.bytes[self.starts[words.start] as usize..self.starts[words.end] as usize]
    }

    /// The line that a word is on, from zero.
    pub fn line_of(&self, word: usize) -> usize {
        self.line_ends.partition_point(|before| *before as usize <= word)
    }

    /// Takes bytes until one needs a closer look, and returns how many. It does not branch on them.
    fn push_ascii(&mut self, text: &[u8]) -> usize {
        let (mut letters, mut starts, mut capitals, mut taken) = ([0; 64], [0; 64], [false; 64], 0);
        for block in text.chunks(63) {
            let (mut length, mut words, mut read) = (0, 0, 0);
            let (before, mut in_word) = (self.bytes.len(), self.in_word);
            for &byte in block {
                let class = CLASSES[byte as usize];
                if class == SLOW {
                    break;
                }
                (letters[length & 63], starts[words & 63]) = (class, (before + length) as u32);
                capitals[words & 63] = class != byte;
                words += usize::from((class != 0) & !in_word);
                in_word = class != 0;
                length += usize::from(in_word);
                read += 1;
            }
            self.bytes.extend_from_slice(&letters[..length]);
            self.starts.extend_from_slice(&starts[..words]);
            self.capitals.extend_from_slice(&capitals[..words]);
            (self.in_word, taken) = (in_word, taken + read);
            if read < block.len() {
                break;
            }
        }
        taken
    }

    fn push(&mut self, c: char) {
        if !c.is_ascii() && is_combining_mark(c) {
            return;
        }
        if c.is_alphanumeric() {
            // Thai, Lao, Burmese and Khmer have no spaces either.
            let stands_alone = c >= IDEOGRAPHS
                || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
            if !self.in_word || stands_alone {
                self.starts.push(self.bytes.len() as u32);
                self.capitals.push(c.is_uppercase());
            }
            for lower in c.to_lowercase() {
                self.bytes.extend(lower.encode_utf8(&mut [0; 4]).bytes());
            }
            self.in_word = !stands_alone;
        } else {
            self.in_word = false;
        }
    }
}

/// How much some letters say, counted in Latin ones.
pub fn weight(letters: &[u8]) -> usize {
    let weight = |byte: &u8| match byte {
        0x80..0xc0 => 0,
        0xe3.. => 2,
        _ => 1,
    };
    letters.iter().map(weight).sum()
}

/// A text without its escapes, which would hide where a word starts.
pub fn unescaped(text: &str) -> std::borrow::Cow<'_, str> {
    if memchr::memchr3(b'\\', b'&', b'%', text.as_bytes()).is_none() {
        return text.into();
    }
    let chars = std::iter::successors(next_char(text), |(_, rest)| next_char(rest));
    chars.map(|(c, _)| c).collect()
}

/// The first character that a text stands for, and the rest of it.
fn next_char(text: &str) -> Option<(char, &str)> {
    let (mut c, mut rest) = (text.chars().next()?, text);
    rest = &rest[c.len_utf8()..];
    // One escape may hide another, as `&amp;amp;` does.
    loop {
        let escape = match c {
            '\\' => after_backslash(rest.trim_start_matches('\\')),
            '&' => entity(rest),
            '%' => percent_encoded(rest),
            _ => None,
        };
        let Some(meant) = escape else { return Some((c, rest)) };
        (c, rest) = meant;
    }
}

fn after_backslash(text: &str) -> Option<(char, &str)> {
    let unit = |text| hex(str::strip_prefix(text, 'u')?, 4);
    match (unit(text), text.chars().next()?) {
        (Some((high @ 0xd800..0xdc00, rest)), _) => match unit(rest.trim_start_matches('\\')) {
            Some((low @ 0xdc00..0xe000, rest)) => {
                Some(as_char((0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff), rest)))
            }
            _ => Some((' ', rest)),
        },
        (Some(code), _) => Some(as_char(code)),
        (_, 'n' | 'r' | 't') => Some((' ', &text[1..])),
        (_, '\n') => None,
        (_, c) => Some((c, &text[c.len_utf8()..])),
    }
}

fn percent_encoded(text: &str) -> Option<(char, &str)> {
    let (first, mut rest) = hex(text, 2)?;
    let mut bytes = vec![first as u8];
    for _ in 1..(first as u8).leading_ones().min(4) {
        let (next, after) = hex(rest.strip_prefix('%')?, 2)?;
        bytes.push(next as u8);
        rest = after;
    }
    Some((str::from_utf8(&bytes).ok()?.chars().next()?, rest))
}

fn entity(text: &str) -> Option<(char, &str)> {
    let end =
        text.bytes().take(10).position(|byte| !byte.is_ascii_alphanumeric() && byte != b'#')?;
    let (name, rest) = (&text[..end], text[end..].strip_prefix(';')?);
    let code = match name.strip_prefix('#') {
        Some(code) if code.starts_with(['x', 'X']) => u32::from_str_radix(&code[1..], 16).ok()?,
        Some(code) => code.parse().ok()?,
        None => u32::from(match (name, name.get(1..)?) {
            ("amp", _) => b'&',
            ("lt", _) => b'<',
            ("gt", _) => b'>',
            (_, "acute" | "grave" | "tilde" | "uml" | "circ" | "cedil" | "ring") => {
                name.as_bytes()[0]
            }
            _ => b' ',
        }),
    };
    Some(as_char((code, rest)))
}

fn hex(text: &str, digits: usize) -> Option<(u32, &str)> {
    let (code, rest) = text.split_at_checked(digits)?;
    code.chars().try_fold(0, |code, c| Some(code * 16 + c.to_digit(16)?)).map(|code| (code, rest))
}

fn as_char((code, rest): (u32, &str)) -> (char, &str) {
    (char::from_u32(code).unwrap_or(' '), rest)
}

/// What follows a tag, if `text` is the rest of one. A tag's attributes have `=`, as prose has not.
fn after_tag(text: &str) -> Option<&str> {
    let (mut name, mut has_space, mut has_value) = (0, false, false);
    let chars = std::iter::successors(next_char(text), |(_, rest)| next_char(rest));
    let mut before = text;
    for (c, rest) in chars.take(LONGEST_TAG) {
        match c {
            '>' => return ((1..=6).contains(&name) && (has_value || !has_space)).then_some(rest),
            _ if before.starts_with('\n') => return None,
            ' ' => has_space |= !rest.starts_with('/'),
            '=' => has_value = true,
            _ if has_space || c == '/' => {}
            _ if c.is_ascii_alphanumeric() || c == ':' => name += 1,
            _ => return None,
        }
        before = rest;
    }
    None
}

/// What follows the rest of `[1]` or `[doc2]`, which a re-run may number otherwise. No secret fits in it.
fn after_citation(text: &str) -> Option<&str> {
    let number = text.strip_prefix("doc").map_or(text, |rest| rest.trim_start_matches('-'));
    let digits = number.bytes().take(2).take_while(u8::is_ascii_digit).count();
    number[digits..].strip_prefix(']')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_letters() {
        let plain = Letters::of("José & Ana <b>live</b> at \"12 Alder\"\n𐐀");
        assert_eq!(str::from_utf8(&plain.bytes), Ok("joseanaliveat12alder𐐨"));
        for spelling in [
            r#"Jos\u00e9 \u0026 Ana \u003cb\u003elive\u003c\/b> at \\\"12\\nAlder\"\ud801\udc00"#,
            "JOS&Eacute; &amp;amp; ANA &lt;b&gt;LIVE&lt;/b&gt; AT &quot;12&nbsp;Alder&#34; &#x10400;",
            "Jos%C3%A9%20%26%20Ana%20live%20at%2012%20Alder%0A%F0%90%90%80",
            "Jose\u{301}, Ana\r\n**live** at%20１２ <span class=\"a\">Alder</span><br />𐐀",
        ] {
            let other = Letters::of(spelling);
            assert_eq!((&other.bytes, &other.starts), (&plain.bytes, &plain.starts), "{spelling}");
        }
        assert_eq!(Letters::of("a <b and c> d").bytes, b"abandcd");
    }

    #[test]
    fn escapes_are_undone_however_deep() {
        assert_eq!(unescaped(r#"a\nb\\nc\u0040d\-e\"é\uZZ"#), "a b c@d-e\"éuZZ");
    }

    #[test]
    fn a_word_knows_its_line() {
        let letters = Letters::of(&format!("a\\nb\n\n{}\nc", "word ".repeat(40)));
        assert_eq!([0, 1, 2, 41, 42].map(|word| letters.line_of(word)), [0, 0, 2, 2, 3]);
    }
}
