//! Values that one reply gives and a later request sends back.

use percent_encoding::percent_decode_str;
use regex::Regex;
use toml::{Table, Value};

use super::file::Exchange;
use super::json;
use super::secret::{self, snake_case};
use crate::record::random::random_part;

/// Headers that every server sends, and no page reads a token from.
const PLAIN_HEADERS: [&str; 7] = [
    "set-cookie",
    "date",
    "etag",
    "expires",
    "last-modified",
    "content-length",
    "content-security-policy",
];

/// A value of a reply, and how to capture its like.
#[derive(Clone)]
pub struct Token {
    /// The place of its exchange.
    pub source: usize,
    pub name: String,
    pub value: String,
    pub pick: Value,
}

/// The tokens that an exchange is the first to have. A sign-in gives none, as it is not to be repeated.
pub fn given(exchanges: &[Exchange], source: usize) -> Vec<Token> {
    let exchange = &exchanges[source];
    if !can_repeat(exchange) {
        return Vec::new();
    }
    let token = |name: &str, value: &str, pick: String| Token {
        source,
        name: name.into(),
        value: value.into(),
        pick: pick.into(),
    };
    let mut tokens = Vec::new();
    for leaf in exchange.frames.iter().flat_map(|frame| json::leaves(&frame.body)) {
        let path = format!("$.body{}", json::written(&leaf.path, |_, at| at.to_string()));
        let text =
            leaf.text().filter(|text| !text.is_empty() && !text.contains(char::is_whitespace));
        tokens.extend(text.map(|text| token(leaf.name(), &text, path)));
    }
    for (name, value) in exchange
        .reply_headers
        .iter()
        .filter(|(name, _)| json::is_label(name) && !PLAIN_HEADERS.contains(&&**name))
    {
        tokens.push(token(name, value, format!("$.headers['{name}']")));
    }
    for (name, value) in exchange.set_cookies.iter().filter(|(name, _)| json::is_label(name)) {
        let value = percent_decode_str(value).decode_utf8_lossy();
        tokens.push(token(name, &value, format!("$.cookies['{name}']")));
    }
    tokens
}

/// Puts back the `authorization` headers that a browser seems to have left out: a token that a reply
/// gave, and no request sends, goes with each later request to that host. Says whether there was one.
pub fn restore_bearer(exchanges: &mut [Exchange]) -> bool {
    let is_unused = |token: &Token| {
        ["token", "access_token", "jwt"].contains(&&*snake_case(&token.name))
            && random_part(&token.value).is_some()
            && !exchanges.iter().any(|exchange| sends(exchange, &token.value))
    };
    let unused = Vec::from_iter(
        (0..exchanges.len()).filter_map(|at| given(exchanges, at).into_iter().find(is_unused)),
    );
    for Token { source, value, .. } in &unused {
        let origin = exchanges[*source].url.origin();
        for later in exchanges[source + 1..].iter_mut().filter(|own| own.url.origin() == origin) {
            later.headers.retain(|(name, _)| name != "authorization");
            later.headers.push(("authorization".into(), format!("Bearer {value}")));
        }
    }
    !unused.is_empty()
}

pub fn can_repeat(exchange: &Exchange) -> bool {
    let is_password = |leaf: &json::Leaf| {
        ["pass", "pwd", "otp"].iter().any(|word| leaf.name().to_lowercase().contains(word))
            && !leaf.name().contains("passport")
    };
    exchange.succeeded() && !json::leaves(exchange.fields()).iter().any(is_password)
}

/// Whether a request has this value anywhere, so that its reply can only be echoing it.
pub fn sends(exchange: &Exchange, value: &str) -> bool {
    let url = percent_decode_str(exchange.url.as_str()).decode_utf8_lossy();
    let fields = json::leaves(exchange.fields());
    let mut texts = fields
        .iter()
        .filter_map(json::Leaf::text)
        .chain(exchange.headers.iter().map(|(_, value)| value.clone()));
    match random_part(value) {
        Some(_) => url.contains(value) || texts.any(|text| text.contains(value)),
        None => {
            url.split(['/', '=', '&', '?']).any(|part| part == value)
                || texts.any(|text| text == value)
        }
    }
}

impl Token {
    /// Whether a request's value under `name` comes from this. A value that could be equal by chance
    /// must also be named alike, or be the id of something that was just made.
    pub fn explains(&self, name: &str, value: &str, source: &Exchange) -> bool {
        if random_part(&self.value).is_some()
            || secret::is_named(&self.name) && self.value.len() >= 6
        {
            return value.contains(&self.value);
        }
        let (own, name) = (snake_case(&self.name), snake_case(name));
        let is_id = own == "id" || own.ends_with("_id");
        let is_session = names_session(&own) && own == name;
        let is_made = source.method != "GET"
            && is_id
            && (own == name || names_session(&name) || name.ends_with('s'));
        value == self.value && (is_session || is_made)
    }

    /// A value that stands in a page, with the text before it as its pattern.
    pub fn in_page(source: usize, page: &str, name: &str, value: &str) -> Option<Self> {
        let at = page.find(value)?;
        let end = page[at + value.len()..].chars().next().filter(|c| "\"'<".contains(*c))?;
        // From the start of its tag or its line, and from after anything else that varies.
        let before = &page[page.floor_char_boundary(at.saturating_sub(80))..at];
        let before = &before[before.rfind(['<', '\n', ';', '{', ',']).unwrap_or(0)..];
        let before = before[random_part(before).map_or(0, |part| part.end)..].trim_start();
        let pattern = format!("{}([^{end}]+)", regex::escape(before));
        let is_right = Regex::new(&pattern).ok()?.captures_iter(page).last()?[1] == *value;
        let pick = Table::from_iter([
            ("path".into(), "$.body".into()),
            ("pattern".into(), pattern.into()),
        ]);
        (is_right && before.len() > 3).then(|| Self {
            source,
            name: name.into(),
            value: value.into(),
            pick: pick.into(),
        })
    }
}

/// Whether a value with this name, in snake case, tells one conversation or visitor from another.
pub fn names_session(name: &str) -> bool {
    let words = [
        "session",
        "conversation",
        "thread",
        "dialog",
        "chat_id",
        "sender",
        "user",
        "visitor",
        "from_id",
    ];
    words.iter().any(|word| name.contains(word))
}
