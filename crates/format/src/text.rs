//! Keeps text from evidence as text, wherever it is shown.

use std::borrow::Cow;

/// How a day is written for people, as in `3 March 2027`.
pub const DAY: &str = "%-d %B %Y";

/// Whether a character could move the cursor, start a line or reorder what follows it.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that is safe on a terminal: control characters are spelt out, as `\n` or `\u{1b}`.
pub fn line(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// Text as one word of a POSIX shell's command.
pub fn shell(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=@_%".contains(c);
    match !text.is_empty() && text.chars().all(plain) {
        true => text.into(),
        false => format!("'{}'", line(text).replace('\'', r"'\''")).into(),
    }
}

/// A file's name as one word of a command, which cannot be taken for an option.
pub fn shell_path(name: &str) -> String {
    let start = if name.starts_with('-') { "./" } else { "" };
    shell(&format!("{start}{name}")).into()
}

/// At most `limit` characters of `text`, with `…` where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A count with its noun: `1 file`, `2 files`, `3 entries`.
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    let n = n.try_into().unwrap_or(u64::MAX);
    match (n, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ries"),
        _ => format!("{n} {noun}s"),
    }
}

/// The first few names, then how many more there are.
pub fn some_of<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(5).map(|name| name.to_string()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// UTF-8 text without its byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<&str, std::str::Utf8Error> {
    std::str::from_utf8(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_spelt_out() {
        assert_eq!(line("a\u{1b}[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn long_lists_and_texts_are_cut() {
        assert_eq!(some_of(1..=7), "1, 2, 3, 4, 5 and 2 more");
        assert_eq!(clip("ééé", 2), "éé…");
        assert_eq!(count(2, "entry"), "2 entries");
    }
}
