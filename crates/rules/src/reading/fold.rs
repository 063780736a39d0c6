//! One spelling for text that reads the same: no case, accents or invisible characters.
//!
//! Only the two pinned Unicode crates are consulted, never the compiler's own tables.

use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::char::{compose, decompose_compatible};

/// How a character takes part in words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A letter of a script that puts spaces between words.
    Letter,
    /// Continues a word but cannot start one.
    Mark,
    /// A Chinese character or a Korean syllable, which carries meaning alone.
    Ideograph,
    /// A letter of another script written without spaces.
    Unspaced,
    Other,
}

/// Lower case, with ASCII digits and punctuation, single spaces, and wrapped lines joined.
pub fn fold(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars();
    loop {
        rest = push_ordinary(&mut plain, rest.as_str()).chars();
        let Some(c) = rest.next() else { return plain };
        match c {
            '\n' | '\r' | '\t' => {
                let wraps = rest.as_str().starts_with(|next: char| next.is_ascii_lowercase());
                if c != '\r' || !rest.as_str().starts_with('\n') {
                    space(&mut plain, if wraps { ' ' } else { '\n' });
                }
            }
            // A terminal's colour code, from a target that is a command.
            '\u{1b}' if rest.as_str().starts_with('[') => {
                let code = rest.as_str()[1..].trim_start_matches(|c| matches!(c, '0'..='9' | ';'));
                rest = code.strip_prefix(['m', 'K']).unwrap_or(code).chars();
            }
            '&' => match entity(rest.as_str()) {
                Some((meant, after)) => {
                    push(&mut plain, meant);
                    rest = after.chars();
                }
                None => plain.push('&'),
            },
            _ => push(&mut plain, c),
        }
    }
}

/// Takes the start of `text` that needs only lower case, and returns the rest.
fn push_ordinary<'a>(plain: &mut String, text: &'a str) -> &'a str {
    let mut follows_space = true;
    let is_special = |byte: u8| {
        let is_extra_space = std::mem::replace(&mut follows_space, byte == b' ') && byte == b' ';
        is_extra_space || byte == b'&' || !matches!(byte, b' '..=b'~')
    };
    let (ordinary, rest) = text.split_at(text.bytes().position(is_special).unwrap_or(text.len()));
    let start = plain.len();
    plain.push_str(ordinary);
    plain[start..].make_ascii_lowercase();
    rest
}

pub fn class(c: char) -> Class {
    use Category::*;
    if c.is_ascii() {
        return if c.is_ascii_alphabetic() { Class::Letter } else { Class::Other };
    }
    match (get_general_category(c), u32::from(c)) {
        (OtherLetter, 0x3400..=0x9fff | 0xac00..=0xd7a3 | 0x2_0000..=0x3_ffff) => Class::Ideograph,
        (OtherLetter, 0xe00..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff) => Class::Unspaced,
        (LowercaseLetter | UppercaseLetter | TitlecaseLetter | OtherLetter, _) => Class::Letter,
        (NonspacingMark | SpacingMark | ModifierLetter, _) => Class::Mark,
        _ => Class::Other,
    }
}

#[inline]
fn push(plain: &mut String, c: char) {
    match c {
        '!'..='~' => plain.push(c.to_ascii_lowercase()),
        ' ' => space(plain, ' '),
        _ => push_rare(plain, c),
    }
}

fn push_rare(plain: &mut String, c: char) {
    match (c, get_general_category(c)) {
        // The keycap makes an emoji of the digit before it.
        ('\u{20e3}', _) if plain.ends_with(|last: char| last.is_ascii_digit()) => {
            plain.pop();
        }
        ('\u{2139}' | '²' | '³' | '¹' | '\u{2070}'..='\u{2079}', _) => space(plain, ' '),
        ('´', _) => plain.push('\''),
        // Decomposed, a symbol such as ™ would pass for a word.
        (_, Category::OtherSymbol) => plain.push(c),
        (_, category) => {
            if category == Category::OtherNumber {
                space(plain, ' ');
            }
            decompose_compatible(c, |part| push_part(plain, part));
        }
    }
}

fn push_part(plain: &mut String, c: char) {
    match c {
        '!'..='~' | ' ' => push(plain, c),
        // Accents, optional vowel points, fillers and variation selectors.
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{640}' | '\u{64b}'..='\u{65f}' => {}
        '\u{670}' | '\u{115f}' | '\u{1160}' | '\u{fe00}'..='\u{fe0f}' => {}
        '\u{e0100}'..='\u{e01ef}' => {}
        '\u{1161}'..='\u{11ff}' | '\u{3099}' | '\u{309a}' => {
            let joined = plain.chars().next_back().and_then(|last| compose(last, c));
            if joined.is_some() {
                plain.pop();
            }
            plain.push(joined.unwrap_or(c));
        }
        '‘' | '’' | 'ʼ' | '′' => plain.push('\''),
        '“' | '”' | '„' | '«' | '»' => plain.push('"'),
        '‐' | '‒' | '–' | '−' => plain.push('-'),
        '。' | '।' | '۔' | '٫' => plain.push('.'),
        '、' | '،' | '٬' => plain.push(','),
        '؟' => plain.push('?'),
        '؛' => plain.push(';'),
        '٪' => plain.push('%'),
        'ß' | 'ẞ' => plain.push_str("ss"),
        'œ' | 'Œ' => plain.push_str("oe"),
        'æ' | 'Æ' => plain.push_str("ae"),
        _ => match get_general_category(c) {
            Category::Format | Category::Control => {}
            Category::LineSeparator | Category::ParagraphSeparator => space(plain, '\n'),
            Category::DecimalNumber => plain.push(digit(c)),
            _ => plain.push(lower(c)),
        },
    }
}

/// Unicode keeps each script's digits in a row, from zero.
fn digit(c: char) -> char {
    let is_digit = |c: &char| get_general_category(*c) == Category::DecimalNumber;
    let before = ('\0'..c).rev().take_while(is_digit).count();
    char::from(b'0' + (before % 10) as u8)
}

/// Lower case for the letters that decomposition leaves, in Latin, Greek, Cyrillic and Armenian.
fn lower(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        'đ' | 'Đ' | 'Ð' => 'd',
        'ł' | 'Ł' => 'l',
        'ø' | 'Ø' => 'o',
        'ı' => 'i',
        'ς' => 'σ',
        'ى' => 'ي',
        'ة' => 'ه',
        'Þ' | 'Α'..='Ω' | 'А'..='Я' => shifted(0x20),
        'Ѐ'..='Џ' => shifted(0x50),
        'Ա'..='Ֆ' => shifted(0x30),
        'Ѡ'..='ԯ' if get_general_category(c) == Category::UppercaseLetter => shifted(1),
        _ => c,
    }
}

/// Adds white space to any that is there already. A line break outranks a space.
fn space(plain: &mut String, kind: char) {
    if kind == '\n' && plain.ends_with(' ') {
        plain.pop();
    }
    if !plain.is_empty() && !plain.ends_with([' ', '\n']) {
        plain.push(kind);
    }
}

/// The character that an HTML entity stands for, and the text after it.
fn entity(text: &str) -> Option<(char, &str)> {
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let name = &text[..end];
    let meant = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "apos" | "rsquo" | "lsquo" => '\'',
        "quot" | "rdquo" | "ldquo" => '"',
        "ndash" => '-',
        "mdash" | "hellip" => '—',
        "shy" | "zwj" | "zwnj" | "lrm" | "rlm" => '\u{200b}',
        "nbsp" | "ensp" | "emsp" | "thinsp" => ' ',
        _ => char::from_u32(match name.strip_prefix('#')?.strip_prefix(['x', 'X']) {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name[1..].parse().ok()?,
        })?,
    };
    Some((meant, &text[end + 1..]))
}
