//! Finds private keys and API tokens before they are sealed for good.
//!
//! One pass looks for the fixed opening of each format. A candidate counts only if the rest
//! has that format's alphabet and length and looks random, so placeholders pass.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use Shape::{Alphanumeric, Armour, AwsSecret, Capitals, Hex, Slack, UrlSafe};

/// The most bytes that one match spans. Blocks that overlap by this much miss nothing.
pub const OVERLAP: usize = 1024;

/// Where a secret starts, and what it seems to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hit {
    pub offset: usize,
    /// With its article: "a GitHub token".
    pub what: &'static str,
    /// The fixed text that it was found by, such as `ghp_`.
    pub opening: &'static str,
}

/// The first secret in `bytes`.
pub fn find(bytes: &[u8]) -> Option<Hit> {
    OPENINGS.find_iter(bytes).find_map(|opening| {
        let (fixed, what, shape) = &FORMATS[opening.pattern().as_usize()];
        let before = &bytes[..opening.start()];
        let after = &bytes[opening.end()..bytes.len().min(opening.start() + OVERLAP - LOOK_BACK)];
        shape.fits(before, after).then_some(Hit { offset: opening.start(), what, opening: fixed })
    })
}

/// More than any shape reads before its opening.
const LOOK_BACK: usize = 16;

/// What follows a format's opening.
enum Shape {
    /// Letters of both cases and digits.
    Alphanumeric(RangeInclusive<usize>),
    /// The same, with `-` and `_`.
    UrlSafe(RangeInclusive<usize>),
    Hex(usize),
    /// Capitals and digits.
    Capitals(usize),
    /// Groups of digits, then a random part.
    Slack,
    /// The rest of an assignment of forty base64 digits.
    AwsSecret,
    /// The rest of a PEM or OpenPGP header line, then a key.
    Armour,
}

/// An opening that starts another comes after it.
const FORMATS: &[(&str, &str, Shape)] = &[
    ("BEGIN ", "a private key", Armour),
    ("AGE-SECRET-KEY-1", "an age private key", Capitals(58)),
    ("sk-ant-", "an Anthropic API key", UrlSafe(80..=200)),
    ("sk-proj-", "an OpenAI API key", UrlSafe(48..=250)),
    ("sk-svcacct-", "an OpenAI API key", UrlSafe(48..=250)),
    ("sk-admin-", "an OpenAI API key", UrlSafe(48..=250)),
    ("sk-or-v1-", "an OpenRouter API key", Hex(64)),
    ("sk-", "an OpenAI API key", Alphanumeric(48..=48)),
    ("sk_live_", "a Stripe key", Alphanumeric(24..=250)),
    ("rk_live_", "a Stripe key", Alphanumeric(24..=250)),
    ("ghp_", "a GitHub token", Alphanumeric(36..=36)),
    ("gho_", "a GitHub token", Alphanumeric(36..=36)),
    ("ghu_", "a GitHub token", Alphanumeric(36..=36)),
    ("ghs_", "a GitHub token", Alphanumeric(36..=36)),
    ("ghr_", "a GitHub token", Alphanumeric(36..=76)),
    ("github_pat_", "a GitHub token", UrlSafe(82..=82)),
    ("glpat-", "a GitLab token", UrlSafe(20..=300)),
    ("AKIA", "an AWS access key", Capitals(16)),
    ("ASIA", "an AWS access key", Capitals(16)),
    ("_access_key", "an AWS secret key", AwsSecret),
    ("_ACCESS_KEY", "an AWS secret key", AwsSecret),
    ("AIzaSy", "a Google API key", UrlSafe(33..=33)),
    ("GOCSPX-", "a Google client secret", UrlSafe(28..=28)),
    ("xoxb-", "a Slack token", Slack),
    ("xoxp-", "a Slack token", Slack),
    ("hf_", "a Hugging Face token", Alphanumeric(34..=34)),
    ("gsk_", "a Groq API key", Alphanumeric(52..=52)),
    ("xai-", "an xAI API key", Alphanumeric(80..=80)),
    ("npm_", "an npm token", Alphanumeric(36..=36)),
    ("pypi-AgEIcHlwaS5vcmc", "a PyPI token", UrlSafe(50..=900)),
];

static OPENINGS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        // The quickest to build; the vector prefilter does the searching.
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .build(FORMATS.iter().map(|(opening, ..)| opening))
        .expect("a few short patterns are within every limit")
});

impl Shape {
    fn fits(&self, before: &[u8], after: &[u8]) -> bool {
        let word = || leading(after, is_word);
        let alphanumeric = || word().iter().all(u8::is_ascii_alphanumeric);
        match self {
            Armour => before.ends_with(b"-----") && is_armoured_key(after),
            AwsSecret => {
                let gap = leading(after, |byte| b" \t=:\"'\\".contains(&byte));
                let value = leading(&after[gap.len()..], is_base64);
                !gap.is_empty() && value.len() == 40 && is_mixed(value) && is_random(value)
            }
            _ if !starts_word(before) => false,
            Alphanumeric(length) => alphanumeric() && UrlSafe(length.clone()).fits(before, after),
            UrlSafe(length) => {
                length.contains(&word().len()) && is_mixed(word()) && is_random(word())
            }
            Hex(length) => {
                word().len() == *length
                    && word().iter().all(u8::is_ascii_hexdigit)
                    && is_random(word())
            }
            Capitals(length) => {
                // A pre-signed link names its key in public. A word or a peptide has no digit.
                let link = before.ends_with(b"Credential=") || before.ends_with(b"AccessKeyId=");
                let capitals = leading(after, |b| b.is_ascii_uppercase() || b.is_ascii_digit());
                !link
                    && (word().len(), capitals.len()) == (*length, *length)
                    && capitals.iter().any(u8::is_ascii_digit)
                    && is_random(capitals)
            }
            Slack => {
                let mut parts = word().split(|&byte| byte == b'-');
                let team = parts.next().unwrap_or_default();
                let secret = parts.next_back().unwrap_or_default();
                team.len() >= 8
                    && team.iter().all(u8::is_ascii_digit)
                    && secret.len() >= 24
                    && is_random(secret)
            }
        }
    }
}

/// Whether a private key's label, any headers and then real key material follow `BEGIN `.
fn is_armoured_key(text: &[u8]) -> bool {
    const HEADERS: [&str; 5] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];
    let label = leading(text, |byte| byte.is_ascii_uppercase() || b"2 ".contains(&byte));
    if !label.ends_with(b"PRIVATE KEY") && !label.ends_with(b"PRIVATE KEY BLOCK") {
        return false;
    }
    let Some(mut rest) = text[label.len()..].strip_prefix(b"-----").map(next_line) else {
        return false;
    };
    while HEADERS.iter().any(|header| rest.starts_with(header.as_bytes())) {
        rest = next_line(&rest[leading(rest, |byte| !b"\n\\".contains(&byte)).len()..]);
    }
    let mut key = Vec::new();
    loop {
        let start = key.len();
        // Some JSON writers escape `/`.
        while let [byte, tail @ ..] = rest
            && (is_base64(*byte) || *byte == b'=' || rest.starts_with(b"\\/"))
        {
            key.push(*byte);
            rest = tail;
        }
        rest = next_line(rest);
        if key.len() - start < 60 {
            break;
        }
    }
    // The shortest key fills one line. Manuals quote one line of a longer key, then "...".
    (key.len() >= 128 || key.len() >= 64 && rest.starts_with(b"-----END")) && is_mixed(&key)
}

/// Skips a line break, real or escaped, and the quotes and indentation of source code around it.
fn next_line(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'\\', b'n' | b'r', rest @ ..] | [b'+', b' ' | b'\r' | b'\n', rest @ ..] => rest,
            [b'\\' | b'"' | b'\'' | b',' | b' ' | b'\t' | b'\r' | b'\n', rest @ ..] => rest,
            _ => return text,
        };
    }
}

/// Whether a word can start here: not inside "task-…", but after `\n` in JSON or `%20` in a URL.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last] => !is_word(*last),
    }
}

/// Whether lower case mixes with capitals and digits more than it does in a camel-case name.
fn is_mixed(token: &[u8]) -> bool {
    let others = token.iter().filter(|b| b.is_ascii_uppercase() || b.is_ascii_digit()).count();
    token.iter().any(u8::is_ascii_lowercase)
        && token.iter().any(u8::is_ascii_uppercase)
        && others * 5 >= token.len()
}

/// Whether a token lacks the marks of one that a person typed: `xxxxxxx`, `1234567`, `EXAMPLE`.
fn is_random(token: &[u8]) -> bool {
    const WORDS: [&str; 6] = ["example", "placeholder", "redacted", "dummy", "your_", "your-"];
    let token = token.to_ascii_lowercase();
    let steps_by = |step, run: &[u8]| run.windows(2).all(|p| p[1].wrapping_sub(p[0]) == step);
    !token.windows(7).any(|run| steps_by(0, run) || steps_by(1, run))
        && !WORDS.iter().any(|word| token.windows(word.len()).any(|run| run == word.as_bytes()))
}

fn leading(bytes: &[u8], wanted: impl Fn(u8) -> bool) -> &[u8] {
    &bytes[..bytes.iter().position(|&byte| !wanted(byte)).unwrap_or(bytes.len())]
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;

    use super::*;

    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

    fn noise(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().update(&length.to_le_bytes()).finalize_xof().fill(&mut bytes);
        bytes
    }

    fn random(alphabet: &str, length: usize) -> String {
        let pick = |byte: &u8| char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()]);
        noise(length).iter().map(pick).collect()
    }

    fn armour(label: &str, headers: &str, length: usize) -> String {
        let body = BASE64_STANDARD.encode(noise(length));
        let lines: Vec<_> = body.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        format!("-----BEGIN {label}-----\n{headers}{}\n-----END {label}-----\n", lines.join("\n"))
    }

    #[test]
    fn every_token_format_is_found_where_it_starts() {
        for (opening, what, shape) in FORMATS {
            let rest = match shape {
                Alphanumeric(length) | UrlSafe(length) => random(LETTERS, *length.end()),
                Hex(length) => random("0123456789abcdef", *length),
                Capitals(length) => random("ABCDEFGHJKLM234567", *length),
                Slack => format!("{}-{}", random("0123456789", 12), random(LETTERS, 24)),
                AwsSecret => format!(" = {}", random(LETTERS, 40)),
                Armour => continue,
            };
            for (before, after) in [("", ""), ("KEY=", "\n"), (r#"{"a": "key:\n"#, r#"\n"}"#)] {
                let text = format!("{before}{opening}{rest}{after}");
                assert_eq!(
                    find(text.as_bytes()),
                    Some(Hit { offset: before.len(), what, opening }),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn private_keys_are_found_however_they_are_quoted() {
        for key in [
            armour("PRIVATE KEY", "", 48),
            armour("EC PRIVATE KEY", "", 121),
            armour("OPENSSH PRIVATE KEY", "", 250),
            armour("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1200),
            armour("PGP PRIVATE KEY BLOCK", "Comment: a b\n\n", 900),
        ] {
            let json = serde_json::to_string(&key).unwrap();
            for text in [
                key.replace('\n', "\r\n"),
                key.replace('\n', "\n    "),
                key.replace('\n', "\\n\" +\n  \""),
                serde_json::to_string(&json).unwrap(),
                json.replace('/', "\\/"),
                json,
                key,
            ] {
                let block = &text.as_bytes()[..text.len().min(OVERLAP)];
                assert_eq!(find(block).map(|hit| hit.what), Some("a private key"), "{text}");
            }
        }
    }

    #[test]
    fn ordinary_data_passes() {
        let begin = format!("-----BEGIN RSA {}-----", "PRIVATE KEY");
        for text in [
            "AKIAIOSFODNN7EXAMPLE ASIAPACIFICECONOMICS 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"
                .into(),
            "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY".into(),
            format!("sk-{} ghp_{}", "x".repeat(48), &LETTERS[..36]),
            format!(
                "task-{0} risk-{0} sk-{1}",
                random(LETTERS, 48),
                random("0123456789abcdef", 48)
            ),
            format!("?X-Amz-Credential=AKIA{}%2F", random("ABCDEFGHJKLM234567", 16)),
            format!("{begin} starts a key. {}", "It is followed by base64 text. ".repeat(20)),
            format!("{begin}\n{}\n...\n-----END", random(LETTERS, 64)),
            format!("{begin}\n{}\n-----END", "X".repeat(200)),
            armour("CERTIFICATE", "", 900),
            armour("PUBLIC KEY", "", 300),
            BASE64_STANDARD.encode(noise(1 << 19)),
            BASE64_URL_SAFE.encode(noise(1 << 19)),
        ] {
            assert_eq!(find(text.as_bytes()), None, "{text:.200}");
        }
    }
}
