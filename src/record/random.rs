//! Tells what a machine made up, such as an id or a key, from what a person named.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Whether a text has a long word that is not plainly made of names and small numbers. It errs the
/// other way from [`random_part`], and so takes some odd names for keys.
pub fn has_odd_word(text: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            "[[:word:]+/=-]{12,}",
            "^(?:[A-Z]?[a-z]{2,}(?:[A-Z][a-z]{2,})*(?:Id|[0-9]{1,2})?|[A-Z]+|[a-zA-Z]?[0-9]{0,8}[a-zA-Z]?)$",
            "(?i)[bcdfghjklmnpqrstvwxz]{6}",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [word, name, unspoken] = &*PATTERNS;
    let mut parts =
        word.find_iter(text).flat_map(|word| word.as_str().split(['-', '_', '/', '+', '=']));
    parts.any(|part| !name.is_match(part) || unspoken.is_match(part))
}

/// From the first to the last stretch of a text that a machine made up.
pub fn random_part(text: &str) -> Option<Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){1,3}(?:-[[:xdigit:]]+)?-?|[[:alnum:]]{8,}")
            .expect("the pattern is valid")
    });
    let is_random = |run: &regex::Match| {
        let kind = |c: &u8| (c.is_ascii_digit(), c.is_ascii_uppercase());
        let run = run.as_str().as_bytes();
        let turns = run.windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
        let digits = run.iter().filter(|c| c.is_ascii_digit()).count();
        let is_hex = run.iter().all(|c| c.is_ascii_hexdigit() || *c == b'-');
        // A name in camel case turns twice for each word, and a date is eight digits.
        is_hex && run.len() >= 12
            || digits >= 2 && turns >= 3 && 4 * turns >= run.len()
            || run.len() >= 12 && 2 * turns >= run.len()
            || run.len() >= 32
    };
    let mut runs = RUN.find_iter(text).filter(is_random);
    let first = runs.next()?;
    Some(first.start()..runs.last().unwrap_or(first).end())
}
