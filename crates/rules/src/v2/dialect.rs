//! How these rules tell words apart: their stems, and the names that look like figures.

use std::borrow::Cow;

use crate::reading::{self, ABBREVIATIONS, Dialect, Word};

pub const DIALECT: Dialect = Dialect { stem, by_line: true, ties_times: true, special };

/// How many letters of a root tell it from others.
const ROOT: usize = 6;

/// English and Spanish endings go, whatever the language, so that a source and an answer are always
/// stemmed alike.
fn stem(word: &str) -> Word {
    if !word.is_ascii() {
        return reading::stem(word);
    }
    let endings: &[&str] = match word.as_bytes().last() {
        _ if word.len() < 4 => return Word::of(word),
        Some(b's') => &[
            "ations", "ments", "ness", "ings", "ados", "adas", "ies", "ers", "ses", "es", "os",
            "as", "ss", "s",
        ],
        Some(b'y') => &["ically", "ingly", "ly", "y"],
        Some(b'n') => &["ation", "acion", "ion", "an", "en"],
        Some(b'd') => &["ied", "ed"],
        Some(b'o') => &["ando", "ado", "ido", "o"],
        Some(b'a') => &["ada", "ida", "a"],
        Some(b'r') => &["er", "ar", "ir"],
        Some(b'e') => &["se", "e"],
        Some(b'g') => &["ing"],
        Some(b't') => &["ment"],
        Some(b'l') => &["al"],
        _ => &[],
    };
    let cut = |ending: &&str| {
        let root = word.get(..word.len().checked_sub(ending.len())?)?;
        // These also end many short words, as in "offer" and "total".
        let is_common = || {
            ending.len() > 3
                || matches!(
                    *ending,
                    "ly" | "al" | "er" | "ers" | "ar" | "ir" | "an" | "en" | "ion" | "se" | "ses"
                )
        };
        let has_it = word[root.len()..].bytes().eq(ending.bytes());
        (has_it && (root.len() > 3 || root.len() == 3 && !is_common())).then_some(root)
    };
    let root = endings.iter().find_map(cut).unwrap_or(word);
    let root = match root.as_bytes() {
        // "stopped" meets "stop", and "passes" meets "pass".
        [_, _, .., b's'] => root.trim_end_matches('s'),
        [_, _, .., a, b] if a == b => &root[..root.len() - 1],
        _ => root,
    };
    Word::of(&root[..root.len().min(ROOT)])
}

fn special(text: &str) -> Option<(usize, Cow<'_, str>)> {
    let run =
        |text: &str, wanted: fn(&u8) -> bool| text.bytes().take(40).take_while(wanted).count();
    let (word, after) = text.split_at(run(text, u8::is_ascii_lowercase));
    let digits = |text: &str| run(text, u8::is_ascii_digit);
    let ends = |text: &str| !text.starts_with(|c: char| c.is_ascii_alphanumeric());
    match (word, after.as_bytes()) {
        // "401(k)" and "3D".
        ("", _) => match &text.as_bytes()[digits(text)..] {
            [b'(', b'a'..=b'z', b')', ..] => Some(digits(text) + 3),
            [b'd', ..] if digits(text) == 1 && ends(&text[2..]) => Some(2),
            _ => None,
        }
        .map(|length| (length, text[..length].replace(['(', ')'], "").into())),
        ("no", [b'.', b' ', b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => {
            Some((3, "number".into()))
        }
        (_, [b'.', b' ', ..]) if word.len() == 1 || ABBREVIATIONS.contains(&word) => {
            Some((word.len() + 1, word.into()))
        }
        // "W-2" and "COVID-19", but not "9 am-5 pm".
        (_, [b'-', b'0'..=b'9', ..])
            if word.len() <= 2 && !["am", "pm", "m", "h", "to"].contains(&word)
                || word == "covid" =>
        {
            let length = word.len() + 1 + digits(&after[1..]);
            Some((length, text[..length].replace('-', "").into()))
        }
        // A footnote's number, once copying has put it on the line: "the harbor office1."
        (_, [b'1'..=b'9', ..]) if word.len() > 3 && word != "covid" && digits(after) <= 3 => {
            let length = word.len() + digits(after);
            text[length..].starts_with('.').then_some((length, word.into()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_word_share_a_stem_and_other_words_do_not() {
        let families = [
            "pass passes passed",
            "stop stopped stopping stops",
            "apply applies applied",
            "house houses housing",
            "pay payed pays paying",
            "cubre cubren cubrir",
            "boleto boletos",
            "offer offers",
            "off",
            "total",
            "tot",
            "close closed closes",
            "rent rents rented renter",
            "day days",
            "use uses",
        ];
        let stems = families.map(|family| reading::distinct(family.split(' ').map(stem)));
        for (family, own) in families.iter().zip(&stems) {
            assert_eq!(
                (own.len(), stems.iter().filter(|other| *other == own).count()),
                (1, 1),
                "{family}"
            );
        }
    }
}
