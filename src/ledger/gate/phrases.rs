//! Cuts a private text into the phrases by which a copy of it is known.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::letters::{Letters, weight};
use super::prints::{LONGEST, SHORTEST};

/// In letters. Two people may write a shorter sentence by chance.
pub const SENTENCE: usize = 20;
/// A sentence with a name in it, or a code, tells at this length.
pub const NAMED: usize = 10;

/// A shorter part of a sentence is often a set phrase.
const CLAUSE: usize = 28;

/// Some letters that tell, and the sentence that they are from.
pub struct Phrase<'a> {
    pub letters: Vec<u8>,
    pub sentence: &'a str,
}

/// Each sentence or each part of a long one, and each long clause. A short sentence goes with its neighbour's words.
pub fn sentences(text: &str) -> Vec<Phrase<'_>> {
    let (mut phrases, mut all, mut short) = (Vec::new(), Letters::default(), Vec::new());
    let is_citation =
        |sentence: &str| !sentence.trim().contains(' ') && uncited(sentence).trim().is_empty();
    for sentence in split(text).filter(|sentence| !is_citation(sentence)) {
        let letters = Letters::of(sentence);
        let (first, before) = (all.starts.len(), all.bytes.len() as u32);
        all.starts.extend(letters.starts[..letters.words()].iter().map(|start| before + start));
        all.bytes.extend(&letters.bytes);
        if tells(&letters.bytes, sentence) {
            phrases.extend(parts(&letters).map(|part| Phrase { letters: part.into(), sentence }));
            let clauses = sentence
                .split([',', ';', ':'])
                .filter(|it| (CLAUSE..sentence.len()).contains(&it.len()));
            for clause in clauses {
                let letters = Letters::of(clause).bytes;
                if weight(&letters) >= CLAUSE && letters.len() <= LONGEST {
                    phrases.push(Phrase { letters, sentence: clause });
                }
            }
        } else if letters.words() > 0 {
            short.push((first..all.starts.len(), sentence));
        }
    }
    all.starts.push(all.bytes.len() as u32);
    for (mut words, sentence) in short {
        let fits = |words| all.span(words).len() <= LONGEST;
        while words.start > 0 && fits(words.start - 1..words.end) {
            words.start -= 1;
        }
        while all.span(words.clone()).len() < 2 * SENTENCE
            && words.end < all.words()
            && fits(words.start..words.end + 1)
        {
            words.end += 1;
        }
        let letters = all.span(words);
        if letters.len() <= LONGEST && tells(letters, text) {
            phrases.push(Phrase { letters: letters.into(), sentence });
        }
    }
    phrases
}

/// The text without citations such as `[doc-1]`, which a copy may have lost.
pub fn uncited(text: &str) -> Cow<'_, str> {
    static CITATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[(?:, |[^\[\] ])*\]").expect("the pattern is valid"));
    CITATION.replace_all(text, "")
}

/// The words that look like a key, a case number or a password: `k3y9x7q2ab`, or `CASE-2026-0417`.
pub fn codes(text: &str) -> Vec<Vec<u8>> {
    let is_mixed = |word: &&str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        digits >= 2 && word.len() - digits >= 2
    };
    let is_joined = |word: &&str| {
        word.trim_matches(['-', '_']).contains(['-', '_'])
            && word.bytes().filter(u8::is_ascii_uppercase).count() >= 2
            && !word.bytes().any(|byte| byte.is_ascii_lowercase())
    };
    let words = |joiners: &'static str| {
        let words = text.split(move |c: char| !c.is_ascii_alphanumeric() && !joiners.contains(c));
        words.filter(|word| word.len() >= NAMED)
    };
    let codes = words("").filter(is_mixed).chain(words("-_").filter(is_joined));
    codes.filter_map(whole).filter(|letters| letters.len() >= NAMED).collect()
}

/// All of a short text, such as a telephone number, as one phrase.
pub fn whole(text: &str) -> Option<Vec<u8>> {
    Some(Letters::of(text).bytes).filter(|letters| (SHORTEST..=LONGEST).contains(&letters.len()))
}

/// Whether it has neither a name nor a number.
pub fn is_plain(sentence: &str) -> bool {
    !has_name(sentence) && !sentence.contains(char::is_numeric)
}

fn tells(letters: &[u8], text: &str) -> bool {
    weight(letters) >= SENTENCE || weight(letters) >= NAMED && has_name(text)
}

/// Whether a capital stands anywhere but at the start of a sentence, or in the words "I" and "AI".
fn has_name(text: &str) -> bool {
    split(text).any(|sentence| {
        let words = sentence.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.enumerate().any(|(at, word)| {
            !["I", "AI", "IA"].contains(&word)
                && word.chars().skip(usize::from(at == 0)).any(char::is_uppercase)
        })
    })
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut after_stop = false;
    text.split_inclusive(move |c: char| {
        let ends = after_stop && c.is_whitespace() || matches!(c, '\n' | '。' | '！' | '？');
        after_stop = matches!(c, '.' | '!' | '?');
        ends
    })
}

/// Runs of words of about one length. They do not overlap, or each would help to guess the next.
fn parts(letters: &Letters) -> impl Iterator<Item = &[u8]> {
    let total = letters.bytes.len();
    let share = if total <= LONGEST { total } else { total.div_ceil(total.div_ceil(LONGEST - 12)) };
    let mut end = 0;
    let next = move || {
        let start = Some(end).filter(|start| *start < letters.words())?;
        end += 1;
        while end < letters.words()
            && letters.span(start..end).len() < share
            && letters.span(start..end + 1).len() <= LONGEST
        {
            end += 1;
        }
        Some(letters.span(start..end))
    };
    std::iter::from_fn(next).filter(move |part| {
        part.len() <= LONGEST && (part.len() == total || weight(part) >= SENTENCE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_tells_is_a_phrase() {
        let phrases = |text| {
            Vec::from_iter(
                sentences(text).into_iter().map(|it| String::from_utf8(it.letters).unwrap()),
            )
        };
        assert_eq!(phrases("The fare is $4.50."), [""; 0]);
        assert_eq!(phrases("Ana Ruiz left."), ["anaruizleft"]);
        assert_eq!(phrases("她住在港口旁边的房子里。"), ["她住在港口旁边的房子里"]);
        assert_eq!(
            phrases("Hold both of the buttons down. Try 4471."),
            ["holdbothofthebuttonsdown", "holdbothofthebuttonsdowntry4471"]
        );
        assert!(
            phrases("Well, both buttons open the gate at night.")
                .contains(&"bothbuttonsopenthegateatnight".into())
        );
        assert_eq!(
            codes("See CASE-2026-0417, k3y9x7q2ab, ACCESSIBILITY, 2026-11-02 and well-documented."),
            [&b"k3y9x7q2ab"[..], b"case20260417"]
        );
        let long = "word ".repeat(60);
        assert_eq!(phrases(&long).concat().len(), 240);
    }
}
