//! Decides what stands in the config for each value of a saved request: the question, a token that an
//! earlier reply gave, an id that the page made up, a secret, or the value itself.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::text;
use counterfoil_host::http;
use serde_json::{Map, Value, json};

use super::file::Exchange;
use super::json;
use super::likeness::Typed;
use super::secret::{self, Secrets, Variable, snake_case};
use super::tokens::{self, Token, names_session};
use crate::record::random::random_part;
use crate::record::rehearsal::{check_name, placeholders};

const CONVERSATION: &str = "conversation_id";

pub struct Values<'a> {
    pub exchanges: &'a [Exchange],
    pub asked: &'a Typed,
    secrets: &'a Secrets,
    /// What each exchange's reply gives.
    tokens: Vec<Vec<Token>>,
    /// The tokens in use, by the names of their placeholders.
    pub captured: BTreeMap<String, Token>,
    /// The exchanges that set a cookie which is in use.
    pub cookie_sources: BTreeSet<usize>,
    /// The ids that the page made up, each with its placeholder.
    made_up: BTreeMap<String, &'static str>,
    /// The fields that always get one placeholder, in one exchange.
    fixed: BTreeMap<(usize, String), String>,
    /// The config's `values`.
    pub given: Map<String, Value>,
    pub variables: Vec<Variable>,
    /// The fields whose text stands in the config as it was saved.
    pub copied: BTreeSet<String>,
    pub unsure: Vec<String>,
}

/// Where a value stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The exchange, and its place among them all.
    pub exchange: &'a Exchange,
    pub at: usize,
    /// Such as "header".
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Values<'a> {
    pub fn new(
        exchanges: &'a [Exchange],
        asked: &'a Typed,
        secrets: &'a Secrets,
        unsure: Vec<String>,
    ) -> Self {
        Self {
            exchanges,
            asked,
            secrets,
            tokens: (0..exchanges.len()).map(|at| tokens::given(exchanges, at)).collect(),
            captured: BTreeMap::new(),
            cookie_sources: BTreeSet::new(),
            made_up: BTreeMap::new(),
            fixed: BTreeMap::new(),
            given: Map::new(),
            variables: Vec::new(),
            copied: BTreeSet::new(),
            unsure,
        }
    }

    /// The exchanges that the values so far come from.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.captured.values().map(|token| token.source).chain(self.cookie_sources.iter().copied())
    }

    /// The saved values that name this conversation.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let given = self
            .captured
            .iter()
            .filter(|(name, _)| name.ends_with("id") && !self.given.contains_key(*name));
        let made_up = self.made_up.iter().filter(|(_, name)| **name != "message_id");
        given.map(|(_, token)| &*token.value).chain(made_up.map(|(id, _)| &**id))
    }

    pub fn may_be_secret(&self, text: &str) -> bool {
        self.secrets.may_be(text)
    }

    pub fn carries_question(&self, exchange: &Exchange) -> bool {
        let is_question =
            |leaf: &json::Leaf| leaf.value.as_str().is_some_and(|text| self.asked.is_in(text));
        json::leaves(exchange.fields()).iter().any(is_question)
    }

    /// If the question goes with an empty name for its conversation, and the reply gives one, later
    /// turns send that.
    pub fn continue_conversation(&mut self, asking: usize) {
        let fields = json::leaves(self.exchanges[asking].fields());
        let mut empty = fields
            .iter()
            .filter(|leaf| leaf.value == "" && names_session(&snake_case(leaf.name())));
        let given =
            |name: &str| self.tokens[asking].iter().find(|token| token.name == name).cloned();
        if let Some(token) = empty.find_map(|leaf| given(leaf.name())) {
            self.fixed.insert((asking, token.name.clone()), CONVERSATION.into());
            self.captured.insert(CONVERSATION.into(), token);
        }
    }

    /// Has a field of the token's own request send what the last reply gave, and `start` at first.
    pub fn follow(&mut self, field: &str, token: Token, start: Value) {
        let (source, name) = (token.source, self.capture(token));
        self.fixed.insert((source, field.into()), name.clone());
        self.given.insert(name, start);
    }

    /// What stands for a value that may be the question.
    pub fn question_or_other(&mut self, place: Place, value: &Value) -> Value {
        match value.as_str() {
            Some(text) if self.asked.is(text) => "{prompt}".into(),
            Some(text) if self.asked.is_in(text) => {
                let around = text.replace(&self.asked.text, " ");
                if self.secrets.may_be(&around) || placeholders(&around).next().is_some() {
                    self.unsure.push("The page sent other text around the question. That is left out, as it may hold a secret.".into());
                    return "{prompt}".into();
                }
                self.unsure.push(match around.trim_start().starts_with(['{', '[']) {
                    true => "The question stands inside JSON that is written as text, so one with a quotation mark or a line break will break the request.",
                    false => "The page sent other text around the question, which is kept. If that is the rest of your question, delete it.",
                }.into());
                text.replace(&self.asked.text, "{prompt}").into()
            }
            _ => self.of(place, value),
        }
    }

    /// What stands for a value: itself, text with placeholders, or a secret's `{ env = "NAME" }`.
    pub fn of(&mut self, place: Place, value: &Value) -> Value {
        if let Some(name) = self.fixed.get(&(place.at, place.name.into())) {
            return format!("{{{name}}}").into();
        }
        let text = json::Leaf { path: Vec::new(), value }.text().filter(|text| !text.is_empty());
        let Some(text) = text else { return value.clone() };
        let (name, is_named) =
            (snake_case(place.name), place.kind != "path" && secret::is_named(place.name));
        if place.exchange.header("user-agent") == Some(&text) {
            return http::PRODUCT.into();
        } else if is_time(&name, &text) {
            self.unsure.push(format!(
                "The {} {:?} is a time, which is sent as it was saved.",
                place.kind, place.name
            ));
            return value.clone();
        } else if placeholders(&text).next().is_some() {
            return self.secret(place, &text);
        }
        let filled = self
            .with_token(place, &text)
            .or_else(|| self.with_id(&name, &text).filter(|_| !is_named));
        match filled {
            // What stands around a token may be another secret.
            Some(filled) if !self.secrets.may_be(&filled) => filled.into(),
            None if !(is_named && (value.is_string() || text.len() > 5)
                || self.secrets.may_be(&text)) =>
            {
                if value.is_string() && place.kind.ends_with("field") && json::is_label(place.name)
                {
                    self.copied.insert(place.name.into());
                }

                value.clone()
            }
            _ => self.secret(place, &text),
        }
    }

    /// The same as a placeholder where it would be a secret, for a URL.
    pub fn as_text(&mut self, value: Value) -> String {
        let Some(variable) = value["env"].as_str() else {
            return value.as_str().unwrap_or_default().into();
        };
        let held = self.given.iter().find(|(_, own)| **own == value).map(|(name, _)| name.clone());
        let name = held.unwrap_or_else(|| self.free_name(variable));
        self.given.insert(name.clone(), value);
        format!("{{{name}}}")
    }

    /// The placeholder for a whole URL, if an earlier reply gave this request's.
    pub fn given_url(&mut self, at: usize) -> Option<String> {
        let url = &self.exchanges[at].url;
        let leads_here = |token: &&Token| {
            let base = &self.exchanges[token.source];
            (token.value.starts_with("http")
                || token.value.starts_with('/') && base.url.origin() == url.origin())
                && base.method != "GET"
                && base.url != *url
                && base.url.join(&token.value).is_ok_and(|given| given == *url)
        };
        let token = self.tokens[..at].iter().flatten().find(leads_here)?.clone();
        Some(format!("{{{}}}", self.capture(token)))
    }

    pub fn secret(&mut self, place: Place, text: &str) -> Value {
        let scheme =
            ["Bearer ", "Basic ", "Token "].into_iter().find(|scheme| text.starts_with(scheme));
        let value = &text[scheme.map_or(0, str::len)..];
        if !self.variables.iter().any(|known| known.value == value) {
            let is_plain = json::is_label(place.name) && !self.secrets.may_be(place.name);
            let label = if is_plain { place.name } else { "value" };
            let stem =
                format!("CHAT_{}", snake_case(label).trim_start_matches("x_").to_uppercase());
            let names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}_{n}")));
            let name = names
                .into_iter()
                .find(|name| self.variables.iter().all(|known| known.name != *name));
            let what = match (place.kind, scheme) {
                ("path", _) => format!("the part of the path after {label:?}"),
                ("cookie", _) => {
                    let names =
                        text.split("; ").filter_map(|cookie| Some(cookie.split_once('=')?.0));
                    let names =
                        names.map(|name| if json::is_label(name) { name } else { "another" });
                    format!("the cookies {}, as NAME=VALUE; NAME=VALUE,", text::some_of(names))
                }
                (kind, Some(scheme)) => format!("the {kind} {label:?}, after {:?},", scheme.trim()),
                (kind, None) => format!("the {kind} {label:?}"),
            };
            let place = format!("{what} in request {} of the file", place.exchange.number);
            self.variables.push(Variable {
                name: name.unwrap_or(stem),
                place,
                value: value.into(),
            });
        }
        let name =
            self.variables.iter().find(|known| known.value == value).map(|known| &known.name);
        scheme.map_or(json!({"env": name}), |prefix| json!({"env": name, "prefix": prefix}))
    }

    /// The text with a placeholder for each token in it.
    fn with_token(&mut self, place: Place, text: &str) -> Option<String> {
        let earlier = &self.exchanges[..place.at.min(self.exchanges.len())];
        let is_given = |token: &&Token| {
            token.explains(place.name, text, &earlier[token.source])
                && !tokens::sends(&earlier[token.source], &token.value)
        };
        let mut found =
            Vec::from_iter(self.tokens[..earlier.len()].iter().flatten().filter(is_given).cloned());
        // The longest first, and of equals the earliest.
        found.sort_by_key(|token| std::cmp::Reverse(token.value.len()));
        if found.is_empty()
            && (random_part(text).is_some() || secret::is_named(place.name) && text.len() >= 8)
        {
            let pages = earlier
                .iter()
                .enumerate()
                .filter(|(_, page)| page.reply_type.contains("html") && tokens::can_repeat(page));
            let value = text.trim_start_matches("Bearer ");
            found.extend(pages.rev().find_map(|(at, page)| {
                Token::in_page(at, &page.frames.first()?.text, place.name, value)
            }));
        }
        let mut filled = text.to_owned();
        for token in found {
            if filled.contains(&token.value) {
                filled =
                    filled.replace(&token.value.clone(), &format!("{{{}}}", self.capture(token)));
            }
        }
        (filled != text).then_some(filled)
    }

    /// The text with a placeholder for an id that the page made up for this conversation or message.
    fn with_id(&mut self, name: &str, text: &str) -> Option<String> {
        let is_for_message =
            ["message", "request", "trace", "correlation", "idempotency", "activity"]
                .iter()
                .any(|word| name.contains(word));
        let is_session = names_session(name) || name == "id";
        // Under a session's name, even a short value with a digit in it is an id.
        let is_short_id = is_session
            && (name.contains("session") || name.contains("conversation"))
            && text.len() >= 6
            && text.contains(|c: char| c.is_ascii_digit())
            && !text.contains([' ', ':']);
        let id = random_part(text).map(|part| &text[part]).or(is_short_id.then_some(text))?;
        if !self.made_up.contains_key(id) {
            if self.secrets.is_in(text) || !is_session && !is_for_message {
                return None;
            }
            let placeholder = match self.captured.contains_key(CONVERSATION) {
                _ if is_for_message => "message_id",
                true => "visitor",
                false => CONVERSATION,
            };
            if placeholder == "visitor" {
                self.given.insert(placeholder.into(), "{message_id}".into());
            }
            self.made_up.insert(id.into(), placeholder);
            self.unsure.extend((!is_for_message).then(|| format!("No reply gave the id under {name:?}, so the page seems to make it up, and each conversation gets a new one.")));
        }
        Some(text.replace(id, &format!("{{{}}}", self.made_up[id])))
    }

    /// The name under which a token is captured.
    fn capture(&mut self, token: Token) -> String {
        let held = self
            .captured
            .iter()
            .find(|(_, own)| own.source == token.source && own.pick == token.pick);
        let name = held.map_or_else(|| self.free_name(&token.name), |(name, _)| name.clone());
        self.captured.insert(name.clone(), token);
        name
    }

    fn free_name(&self, wanted: &str) -> String {
        let mut name = if json::is_label(wanted) { snake_case(wanted) } else { String::new() };
        let is_taken = |name: &str| {
            check_name(name).is_err()
                || ["role", "content", "visitor"].contains(&name)
                || self.captured.contains_key(name)
                || self.given.contains_key(name)
                || self.made_up.values().any(|own| *own == name)
        };
        while is_taken(&name) {
            name = if name.is_empty() { "token".into() } else { format!("other_{name}") };
        }
        name
    }
}

/// Whether a value is a moment, as text or as a count from 1970.
fn is_time(name: &str, text: &str) -> bool {
    let is_count = matches!(text.len(), 10 | 13)
        && text.starts_with(['1', '2'])
        && text.bytes().all(|c| c.is_ascii_digit());
    let is_named = name
        .split('_')
        .any(|word| ["time", "timestamp", "ts", "t", "date", "at", "now"].contains(&word));
    is_count && is_named || text.parse::<jiff::Timestamp>().is_ok()
}
