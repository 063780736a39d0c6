//! What in a saved exchange is, or may be, a secret. In doubt it is one: the cost is one more
//! environment variable, and a config is shared and sealed.

use std::collections::BTreeSet;

use counterfoil_host::secrets;
use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::file::Exchange;
use super::json;
use crate::record::random::{has_odd_word, random_part};
use crate::record::rehearsal::names_credential;

/// Words of a name that mark its value as a secret, beside those that the recorder knows.
const WORDS: &str = "key sig auth authentication pwd pass passwd passcode passport pin otp jwt csrf xsrf nonce \
                     credential credentials access bearer hmac token secret password";
/// Words of a header's name that show it to describe the request or the page.
const DESCRIBING: &str = "accept content type version lang language locale timezone platform requested \
                          encoding format cache";
/// A shorter value would be found elsewhere by chance.
const SHORTEST: usize = 8;

/// A secret that the config reads from the environment.
#[derive(Serialize)]
pub struct Variable {
    pub name: String,
    /// Where in the file its value is.
    pub place: String,
    #[serde(skip)]
    pub value: String,
}

/// Every cookie and every value with a secret's name, anywhere in the file.
pub struct Secrets {
    all: BTreeSet<String>,
    /// Those that could not be part of another text by chance.
    telling: Vec<String>,
}

impl Secrets {
    pub fn of(exchanges: &[Exchange]) -> Self {
        let mut found = Vec::new();
        for exchange in exchanges {
            found.extend(
                exchange
                    .cookies
                    .iter()
                    .chain(&exchange.set_cookies)
                    .map(|(_, value)| value.clone()),
            );
            let headers = exchange.headers.iter().chain(&exchange.reply_headers);
            let named = headers.filter(|(name, _)| is_named(name) && !name.contains("cookie"));
            found.extend(named.filter_map(|(_, value)| value.rsplit(' ').next().map(String::from)));
            found.extend(exchange.url.password().map(String::from));
            let (query, replies) =
                (exchange.query(), exchange.frames.iter().map(|frame| &frame.body));
            let leaves = replies.chain([&query, exchange.fields()]).flat_map(json::leaves);
            found
                .extend(leaves.filter(|leaf| is_named(leaf.name())).filter_map(|leaf| leaf.text()));
        }
        let decoded = |value: &String| percent_decode_str(value).decode_utf8_lossy().into_owned();
        found.extend(Vec::from_iter(found.iter().map(decoded)));
        let is_telling = |value: &String| {
            (random_part(value).is_some() || value.contains(|c: char| c.is_ascii_digit()))
                && !value.contains(' ')
                && !exchanges
                    .iter()
                    .any(|one| one.url.origin().ascii_serialization().contains(&**value))
        };
        let all = BTreeSet::from_iter(found.into_iter().filter(|value| value.len() >= SHORTEST));
        Self { telling: all.iter().filter(|value| is_telling(value)).cloned().collect(), all }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.telling.iter().any(|secret| text.contains(secret))
    }

    /// Whether a value must stay out of the config, whatever its name.
    pub fn may_be(&self, value: &str) -> bool {
        let is_address = value.contains('@') && value.contains('.') && !value.contains(' ');
        self.is_in(value)
            || has_odd_word(value)
            || self.all.contains(value)
            || is_address
            || random_part(value).is_some()
            || secrets::find(value.as_bytes()).is_some()
    }
}

/// Whether a header or a field is named as a secret is.
pub fn is_named(name: &str) -> bool {
    let is_marked = |word: &str| WORDS.split(' ').any(|own| own == word);
    names_credential(name)
        || !name.starts_with("access-control") && snake_case(name).split('_').any(is_marked)
}

/// Whether a header is known to hold no secret. A password may be an ordinary word, under any name.
pub fn is_plain_header(name: &str, value: &str) -> bool {
    let describes = |word: &str| DESCRIBING.split(' ').any(|own| own == word);
    value.len() < 4
        || ["true", "false"].contains(&value)
        || snake_case(name).split('_').any(describes)
}

/// A name in small letters and `_`, as a placeholder's must be.
pub fn snake_case(name: &str) -> String {
    let (mut snake, mut last) = (String::new(), '_');
    for c in name.chars() {
        let starts_word = !last.is_ascii_alphabetic() || last.is_lowercase() && c.is_uppercase();
        if c.is_ascii_alphabetic() {
            snake.extend((starts_word && !snake.is_empty()).then_some('_'));
            snake.push(c.to_ascii_lowercase());
        }
        last = c;
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_every_random_key_is_known_without_its_name() {
        use base64::Engine;
        for (length, most) in [(12, 20), (16, 2), (32, 0)] {
            let key = |n: u32| {
                base64::prelude::BASE64_URL_SAFE.encode(blake3::hash(&n.to_le_bytes()).as_bytes())
            };
            let missed = (0..2000).filter(|n| !Secrets::of(&[]).may_be(&key(*n)[..length])).count();
            assert!(missed <= most, "{missed} of 2,000 keys of {length} characters");
        }
    }

    #[test]
    fn names_and_versions_are_not_random_but_ids_and_keys_are() {
        for text in [
            "gpt-4o-mini-2024-07-18",
            "detectIntent",
            "2024-05-01-preview",
            "claude-sonnet-4-20250514",
            "Qwen2.5-7B-Instruct",
            "responseMessagesList",
        ] {
            assert!(!Secrets::of(&[]).may_be(text), "{text}");
        }
        for (text, part) in [
            ("dl_0f8fad5b-d9cb-469f-a165-70867728950e:ask", "0f8fad5b-d9cb-469f-a165-70867728950e"),
            ("3la2kckpz1q", "3la2kckpz1q"),
            ("Bearer xKqPzLmWvRtYaBcD", "xKqPzLmWvRtYaBcD"),
        ] {
            assert_eq!(random_part(text).map(|range| &text[range]), Some(part));
        }
    }
}
