//! Secrets from the environment, and their removal from whatever a server sends back.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::prelude::*;
use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::text;
use regex::{Captures, Regex};
use serde_json::Value;

use super::random::random_part;

/// What stands where a secret was.
pub const MARK: &str = "[redacted]";

/// Any run of this many bytes of a secret is removed, so a partial echo is caught too.
const RUN: usize = 16;

/// A shorter secret is removed only as a whole word, or it would take ordinary text with it.
const SHORT: usize = 8;

/// How many spellings of a session's secrets are remembered.
const MOST_OF_SESSION: usize = 1024;

/// The values of some environment variables. It has no `Debug`, so it cannot be logged.
pub struct Secrets {
    values: BTreeMap<String, String>,
    runs: AhoCorasick,
    /// The tokens and cookies of the present session, in each spelling.
    session: RefCell<Vec<String>>,
}

impl Secrets {
    /// Reads the named variables, each of which must be set.
    pub fn from_env(names: BTreeSet<&str>) -> Result<Self> {
        let read = |name: &str| match std::env::var(name).as_deref().map(str::trim) {
            Ok("") | Err(_) => bail!(
                Input,
                "the config takes a secret from the environment, and it is not there; set the environment variable {}",
                text::line(name)
            ),
            Ok(value) => Ok((name.to_owned(), value.to_owned())),
        };
        Self::of(names.into_iter().map(read).collect::<Result<_>>()?)
    }

    /// No values: each shows as its variable's name.
    pub fn masked() -> Result<Self> {
        Self::of(BTreeMap::new())
    }

    fn of(values: BTreeMap<String, String>) -> Result<Self> {
        let spellings: Vec<_> = values.values().flat_map(|value| spellings(value)).collect();
        let runs = spellings.iter().flat_map(|text| text.as_bytes().windows(text.len().min(RUN)));
        let runs = AhoCorasick::new(runs).or_input("a secret is too long")?;
        Ok(Self { runs, values, session: RefCell::default() })
    }

    pub fn get(&self, name: &str) -> String {
        self.values.get(name).cloned().unwrap_or_else(|| format!("${name}"))
    }

    /// Learns a token that the server gave for this session.
    pub fn learn(&self, token: &str) {
        let mut session = self.session.borrow_mut();
        if token.is_empty() || session.iter().any(|known| known == token) {
            return;
        }
        let excess = session.len().saturating_sub(MOST_OF_SESSION);
        session.drain(..excess);
        session.extend(spellings(token));
    }

    /// Learns a cookie's value, unless it is too short or too plain to be a key to anything.
    pub fn learn_cookie(&self, value: &str) {
        if value.len() >= SHORT && !value.contains(char::is_whitespace) {
            self.learn(value);
            self.learn(&percent_encoding::percent_decode_str(value).decode_utf8_lossy());
        }
    }

    pub fn forget_session(&self) {
        self.session.borrow_mut().clear();
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.redact(text) != text
    }

    /// `text` with [`MARK`] in place of every secret. The server chooses a session's secrets, so
    /// only those that cannot be words go: otherwise it could hide what it said by naming it one.
    pub fn redact(&self, text: &str) -> String {
        let session = self.session.borrow();
        let tokens = session.iter().filter(|token| looks_random(token));
        tokens.fold(self.redact_given(text), |text, token| text.replace(token, MARK))
    }

    /// Part of a raw exchange without any secret, nor the tokens under their usual names in `json`,
    /// nor those that their shape gives away.
    pub fn redact_original(&self, text: &str, json: &Value) -> String {
        let mut tokens = self.session.borrow().clone();
        named_tokens(json, &mut tokens);
        tokens.sort_by_key(|token| std::cmp::Reverse(token.len()));
        let clean = if self.values.is_empty() { text.into() } else { self.redact_body(text) };
        let clean = tokens.iter().fold(clean, |text, token| match token.len() {
            SHORT.. => text.replace(token, MARK),
            _ if text == *token => MARK.into(),
            _ => text.replace(&format!("\"{token}\""), &format!("\"{MARK}\"")),
        });
        without_shaped_tokens(&clean)
    }

    /// Headers as a list of pairs, without the values of credentials.
    pub fn redact_headers<'h>(&self, headers: impl Iterator<Item = (&'h str, &'h str)>) -> Value {
        let value = |name, value| match names_credential(name) {
            true => MARK.into(),
            false => self.redact_original(value, &Value::Null),
        };
        headers.map(|(name, text)| serde_json::json!([name, value(name, text)])).collect()
    }

    /// `text` without the secrets of the environment.
    fn redact_given(&self, text: &str) -> String {
        let in_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let found = self.runs.find_overlapping_iter(text).filter_map(|run| {
            let span = text.floor_char_boundary(run.start())..text.ceil_char_boundary(run.end());
            let inside = in_word(text[..span.start].chars().next_back())
                || in_word(text[span.end..].chars().next());
            (run.len() >= SHORT || !inside).then_some(span)
        });
        let mut spans: Vec<Range<usize>> = found.collect();
        spans.sort_unstable_by_key(|span| span.start);
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for span in spans {
            if span.start >= done {
                clean.extend([&text[done..span.start], MARK]);
            }
            done = done.max(span.end);
        }
        clean + &text[done..]
    }

    /// A body without secrets, however JSON escaped them. One that held none keeps its bytes.
    pub fn redact_body(&self, body: &str) -> String {
        let Ok(parsed) = serde_json::from_str::<Value>(body) else { return self.redact(body) };
        let clean = self.redact_value(&parsed);
        if clean == parsed { self.redact(body) } else { clean.to_string() }
    }

    fn redact_value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.iter().map(|item| self.redact_value(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, item)| (self.redact(key), self.redact_value(item)))
                .collect(),
            other => other.clone(),
        }
    }

    /// An error as one short line without secrets. It is cut only after they are gone.
    pub fn explain(&self, error: &Error) -> String {
        text::line(&text::clip(&self.redact(&error.to_string()), 600)).into_owned()
    }
}

/// Whether a header, field or parameter of this name would hold a credential.
pub fn names_credential(name: &str) -> bool {
    const ENDINGS: &str = "apikey accesskey secretkey subscriptionkey token secret password \
                           authorization cookie signature";
    ends_in(name, ENDINGS)
}

/// The same for a value that is written out. Under some names, it is one only if it is random.
pub fn is_credential(name: &str, value: &str) -> bool {
    const ENDINGS: &str = "key code pwd pass passwd auth sig session sessionid sid";
    // `app_code` is in a page's public address, and `class_id` is no `sid`.
    let is_harmless = ends_in(name, "appcode")
        || ["s_id", "s-id", "sId"].iter().any(|id| name.ends_with(id)) && !ends_in(name, "sessid");
    names_credential(name) || ends_in(name, ENDINGS) && !is_harmless && random_part(value).is_some()
}

fn ends_in(name: &str, endings: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    endings.split(' ').any(|ending| name.ends_with(ending))
}

/// `text` without JSON Web Tokens, and without random values in the queries of its URLs.
fn without_shaped_tokens(text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let jwt = r"(?-u)eyJ[\w-]{8,}(?:\.[\w-]*){2,}";
        // JSON and HTML may have escaped the URL's punctuation.
        let query = r"(?-u)((?:\?|&amp;|&|\\u0026)[\w.-]+(?:=|\\u003[dD]))((?:[\w%.~+=/:-]|\\/)+)";
        [jwt, query].map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [jwt, query] = &*PATTERNS;
    let parameter = |found: &Captures| {
        // A question in a query or a form has `+` or `%20` between its words.
        let value = percent_encoding::percent_decode_str(&found[2]).decode_utf8_lossy();
        let is_random = value.is_ascii() && value.split('+').any(looks_random);
        if is_random { format!("{}{MARK}", &found[1]) } else { found[0].to_owned() }
    };
    query.replace_all(&jwt.replace_all(text, MARK), parameter).into_owned()
}

fn looks_random(text: &str) -> bool {
    let has = |kind: fn(char) -> bool| text.contains(kind);
    text.len() >= RUN
        && has(|c| c.is_ascii_digit())
        && has(|c| c.is_ascii_alphabetic())
        && !has(char::is_whitespace)
        && !text.contains("://")
}

/// Adds the spellings of each random string that stands under a credential's name.
fn named_tokens(json: &Value, tokens: &mut Vec<String>) {
    for (key, field) in json.as_object().into_iter().flatten() {
        match field.as_str() {
            Some(text) if looks_random(text) && names_credential(key) => {
                tokens.extend(spellings(text))
            }
            _ => named_tokens(field, tokens),
        }
    }
    json.as_array().into_iter().flatten().for_each(|item| named_tokens(item, tokens));
}

/// The forms in which a server might repeat a secret.
fn spellings(value: &str) -> BTreeSet<String> {
    let (scheme, token) = value.split_once(' ').unwrap_or_default();
    let mut secrets = vec![value.to_owned()];
    if ["bearer", "basic", "token"].contains(&scheme.to_ascii_lowercase().as_str()) {
        secrets.push(token.trim().to_owned());
        let login = BASE64_STANDARD.decode(token).ok().and_then(|b| String::from_utf8(b).ok());
        secrets.extend(login.as_ref().and_then(|l| Some(l.split_once(':')?.1.to_owned())));
    }
    let mut all = BTreeSet::new();
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        let quoted = Value::from(secret.as_str()).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        all.extend([escaped.replace('/', "\\/"), escaped.to_owned()]);
        all.extend([encoded.replace('+', "%20"), encoded]);
        if secret.len() >= SHORT {
            all.insert(hex::encode(&secret));
            // Inside longer base64, a secret starts at one of three alignments.
            for tail in (0..3).map(|skip| &secret.as_bytes()[skip..]) {
                let whole = &tail[..tail.len() / 3 * 3];
                all.extend([BASE64_STANDARD.encode(whole), BASE64_URL_SAFE.encode(whole)]);
            }
        }
        all.insert(secret);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "q7/Vz+é\"m2Lp-09xKd4RtB8w1N";

    fn secrets(value: &str) -> Secrets {
        Secrets::of([("NAME".into(), value.into())].into()).unwrap()
    }

    #[test]
    fn a_secret_goes_whole_cut_or_encoded() {
        let secrets = secrets(&format!("Bearer {TOKEN}"));
        let encoded: String = url::form_urlencoded::byte_serialize(TOKEN.as_bytes()).collect();
        for echo in [TOKEN, &TOKEN[..20], &TOKEN[3..], &encoded, &hex::encode(TOKEN)] {
            assert_eq!(secrets.redact(&format!("é{echo}é")), "é[redacted]é");
        }
        for before in ["", "k", "k="] {
            let clean = secrets.redact(&BASE64_STANDARD.encode(format!("{before}{TOKEN}")));
            assert!(clean.replace(MARK, "").len() <= 8, "{clean}");
        }
    }

    #[test]
    fn json_escapes_do_not_hide_a_secret() {
        let escaped: String = TOKEN.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        let body = format!(r#"{{"a": ["{escaped}"]}}"#);
        assert_eq!(secrets(TOKEN).redact_body(&body), r#"{"a":["[redacted]"]}"#);
        assert_eq!(secrets(TOKEN).redact_body("{ \"a\": 1.0 }"), "{ \"a\": 1.0 }");
    }

    #[test]
    fn an_original_loses_the_tokens_that_nobody_named() {
        let clean = |text: &str| Secrets::masked().unwrap().redact_original(text, &Value::Null);
        for (text, kept) in [
            ("\"eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln\"", "\"[redacted]\""),
            ("wss://a/s?w=-&t=q7Vzm2Lp09xKd4RtB8w1N&v=3", "wss://a/s?w=-&t=[redacted]&v=3"),
            (r"/s?w=1\u0026sig=q7Vz%2Bm2Lp09xKd4RtB\/8w1N%3D", r"/s?w=1\u0026sig=[redacted]"),
        ] {
            assert_eq!(clean(text), kept);
        }
        let plain = "/ask?q=Is%20route%2066%20running%3F&r=Is+route+66+running&v=2024-02-15";
        assert_eq!(clean(plain), plain);
    }

    #[test]
    fn a_random_value_is_a_credential_only_under_some_names() {
        let is_one = |name| is_credential(name, "9f8Kq2Zx7Lm4Rt6V");
        assert_eq!(["PHPSESSID", "sess_id", "X-Auth", "secret_code"].map(is_one), [true; 4]);
        assert_eq!(["app_code", "X-App-Code", "address_id"].map(is_one), [false; 3]);
    }

    #[test]
    fn a_short_secret_leaves_longer_words_alone() {
        assert_eq!(secrets("pin").redact("a pin, a spinal tap"), "a [redacted], a spinal tap");
    }
}
