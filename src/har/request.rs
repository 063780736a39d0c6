//! Writes a saved request as the keys of a step.

use std::collections::BTreeMap;

use counterfoil_format::error::{Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use toml::Table;

use super::file::{Body, Exchange};
use super::json;
use super::secret;
use super::tokens;
use super::values::{Place, Values};
use crate::record::random::random_part;

/// Headers that say who the browser is, or that the recorder sets itself.
const OWN_HEADERS: &str = "user-agent host connection content-length transfer-encoding accept-encoding \
    accept-language referer cookie priority te dnt pragma cache-control upgrade-insecure-requests alt-used \
    traceparent tracestate baggage sentry-trace newrelic x-client-data range";
const OWN_PREFIXES: [&str; 6] = [":", "sec-", "if-", "proxy-", "x-datadog-", "x-browser-"];
/// The beginnings of the names of cookies that only count visitors.
const COUNTERS: [&str; 10] =
    ["_ga", "_gid", "_gcl", "_fbp", "_hj", "_pk_", "_cl", "_uet", "__utm", "ai_"];
const IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'{').remove(b'}');

pub struct Requests<'a> {
    pub values: Values<'a>,
    /// The place of the exchange that asks.
    asking: usize,
    /// The keys of each request so far.
    pub written: BTreeMap<usize, Table>,
    /// What they need under `[adapter]` itself.
    pub adapter: Table,
}

impl<'a> Requests<'a> {
    pub fn new(values: Values<'a>, asking: usize) -> Self {
        Self { values, asking, written: BTreeMap::new(), adapter: Table::new() }
    }

    pub fn write(&mut self, at: usize) -> Result<()> {
        let (exchanges, mut keys) = (self.values.exchanges, Table::new());
        let exchange = &exchanges[at];
        let url = self.values.given_url(at).unwrap_or_else(|| self.url(at, exchange));
        keys.insert("url".into(), url.into());
        let body = self.fields(Place { exchange, at, kind: "field", name: "" }, exchange.fields());
        match exchange.body {
            Body::None => None,
            Body::Json(_) => keys.insert("body".into(), to_toml(&body)),
            Body::Form(_) => keys.insert("form".into(), to_toml(&body)),
            Body::Other(_) => bail!(
                Input,
                "request {} is needed, but its body is neither JSON nor a plain form, so `record` cannot repeat it. Reach this system with a `command` adapter instead",
                exchange.number
            ),
        };
        if exchange.method != if body.is_null() { "GET" } else { "POST" } {
            keys.insert("method".into(), exchange.method.clone().into());
        }
        let headers = self.headers(at, exchange);
        keys.extend((!headers.is_empty()).then(|| ("headers".into(), to_toml(&headers.into()))));
        self.written.insert(at, keys);
        Ok(())
    }

    /// A request's keys, with all that later ones capture from its reply.
    pub fn step(&self, at: usize) -> Table {
        let own = self.values.captured.iter().filter(|(_, token)| token.source == at);
        let captures =
            Table::from_iter(own.map(|(name, token)| (name.clone(), token.pick.clone())));
        let mut keys = self.written[&at].clone();
        keys.extend((!captures.is_empty()).then(|| ("capture".into(), captures.into())));
        keys
    }

    pub fn headers(&mut self, at: usize, exchange: &Exchange) -> Map<String, Value> {
        let mut headers = Map::new();
        for (name, value) in &exchange.headers {
            let is_usual = match name.as_str() {
                "accept" => value.contains("*/*"),
                "content-type" => match exchange.body {
                    Body::Json(_) => value.starts_with("application/json"),
                    Body::Form(_) => true,
                    _ => false,
                },
                _ => {
                    name.ends_with("user-agent")
                        || OWN_HEADERS.split(' ').any(|own| own == name)
                        || OWN_PREFIXES.iter().any(|own| name.starts_with(own))
                }
            };
            let place = Place { exchange, at, kind: "header", name };
            match name.as_str() {
                _ if is_usual => None,
                "origin" => headers.insert(name.clone(), value.as_str().into()),
                _ => {
                    let mut written = self.values.of(place, &value.as_str().into());
                    if written == *value && !secret::is_plain_header(name, value) {
                        written = self.values.secret(place, value);
                    }
                    headers.insert(name.clone(), written)
                }
            };
        }
        let cookies = self.cookies(at, exchange);
        if !cookies.is_empty() {
            let place = Place { exchange, at, kind: "cookie", name: "cookie" };
            headers.insert("cookie".into(), self.values.secret(place, &cookies.join("; ")));
        }
        if !exchange.url.username().is_empty() {
            self.values.unsure.push("The address had a user name in it, which is left out. Send it in an `authorization` header.".into());
        }
        headers
    }

    pub fn path(&mut self, at: usize, exchange: &Exchange, path: &str) -> String {
        let (mut written, mut name) = (String::new(), "");
        for segment in path.split('/').skip(1) {
            let text = Value::from(percent_decode_str(segment).decode_utf8_lossy());
            let value = self.values.of(Place { exchange, at, kind: "path", name }, &text);
            let is_kept = value == text;
            written +=
                &format!("/{}", if is_kept { segment.into() } else { self.values.as_text(value) });
            name = if is_kept { segment } else { "" };
        }
        written
    }

    fn url(&mut self, at: usize, exchange: &Exchange) -> String {
        let is_own_host = origin(exchange) == origin(&self.values.exchanges[self.asking]);
        let mut url = if is_own_host { String::new() } else { origin(exchange) };
        url += &self.path(at, exchange, exchange.url.path());
        // A field named `_` only keeps a browser from using its cache.
        for (name, text) in exchange.url.query_pairs().filter(|(name, _)| name != "_") {
            let place = Place { exchange, at, kind: "query's field", name: &name };
            let value = self.fields(place, &text.into());
            let name = self.values.of(Place { name: "", ..place }, &name.as_ref().into());
            let pair = [name, value].map(|part| self.values.as_text(part));
            let [name, value] = pair.map(|part| utf8_percent_encode(&part, IN_QUERY).to_string());
            url += &format!("{}{name}={value}", if url.contains('?') { '&' } else { '?' });
        }
        url
    }

    /// The cookies that no reply set. A request that set one is needed, and the recorder keeps it.
    fn cookies(&mut self, at: usize, exchange: &Exchange) -> Vec<String> {
        let earlier = &self.values.exchanges[..at.min(self.values.exchanges.len())];
        let mut foreign = Vec::new();
        for (name, value) in exchange
            .cookies
            .iter()
            .filter(|(name, _)| !COUNTERS.iter().any(|own| name.starts_with(own)))
        {
            let has = |cookies: &[(String, String)]| cookies.iter().any(|(own, _)| own == name);
            // One that only renews a cookie from before the file began does not open a session.
            let first = earlier.iter().position(|one| has(&one.set_cookies) || has(&one.cookies));
            match first
                .filter(|at| !has(&earlier[*at].cookies) && tokens::can_repeat(&earlier[*at]))
            {
                Some(source) => _ = self.values.cookie_sources.insert(source),
                None => foreign.push(format!("{name}={value}")),
            }
        }
        if !foreign.is_empty() {
            self.values.unsure.push("The browser sent cookies that it had before. If one of them names a conversation, all questions will share it; a file saved in a private window avoids that.".into());
        }
        foreign
    }

    fn fields(&mut self, place: Place, value: &Value) -> Value {
        let is_asking = place.at == self.asking;
        match value {
            Value::Object(fields) => {
                let mut written = Map::new();
                for (key, field) in fields {
                    // The recorder would take the first for a secret's name, and send that variable.
                    let is_like_secret =
                        key == "env" && fields.keys().all(|key| key == "env" || key == "prefix");
                    if is_like_secret || random_part(key).is_some() {
                        self.values.unsure.push(format!("A field under {:?} of request {} is left out, as it cannot be written safely.", place.name, place.exchange.number));
                        continue;
                    }
                    let inherits =
                        secret::is_named(place.name) || key == "id" && !place.name.is_empty();
                    let name = if inherits { format!("{}.{key}", place.name) } else { key.clone() };
                    written.insert(key.clone(), self.fields(Place { name: &name, ..place }, field));
                }
                written.into()
            }
            Value::Array(items) => match is_asking.then(|| self.conversation(items)).flatten() {
                Some(messages) => messages,
                None => items.iter().map(|item| self.fields(place, item)).collect(),
            },
            _ if is_asking => self.values.question_or_other(place, value),
            _ => self.values.of(place, value),
        }
    }

    /// `{messages}`, for a list of messages that ends with the user's question.
    fn conversation(&mut self, items: &[Value]) -> Option<Value> {
        let (last, mut earlier) = items.split_last().filter(|(last, _)| last["role"] == "user")?;
        let is_question =
            |leaf: &json::Leaf| leaf.value.as_str().is_some_and(|text| self.values.asked.is(text));
        if !json::leaves(last).iter().any(is_question) || self.adapter.contains_key("message") {
            return None;
        }
        if let [first, rest @ ..] = earlier
            && first["role"] == "system"
        {
            self.adapter.insert(
                "system".into(),
                first["content"].as_str().filter(|text| !self.values.may_be_secret(text))?.into(),
            );
            earlier = rest;
        }
        if !earlier.is_empty() {
            self.values.unsure.push(
                "The page sent earlier messages with the question. They are left out.".into(),
            );
        }
        let shape = self.message("", last);
        if shape != serde_json::json!({"role": "{role}", "content": "{content}"}) {
            self.adapter.insert("message".into(), to_toml(&shape));
        }
        Some("{messages}".into())
    }

    /// The shape of every message, from the one that asks.
    fn message(&self, name: &str, value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                let kept = fields.iter().filter(|(key, field)| {
                    !field.is_null()
                        && json::is_label(key)
                        && *key != "env"
                        && !secret::is_named(key)
                });
                kept.map(|(key, field)| (key, self.message(key, field))).collect()
            }
            Value::Array(items) => items
                .iter()
                .filter(|item| !item.is_null())
                .map(|item| self.message(name, item))
                .collect(),
            Value::String(_) if name == "role" => "{role}".into(),
            Value::String(text) if self.values.asked.is(text) => "{content}".into(),
            Value::String(text) if name == "id" || self.values.may_be_secret(text) => {
                "{message_id}".into()
            }
            _ => value.clone(),
        }
    }
}

pub fn origin(exchange: &Exchange) -> String {
    exchange.url.origin().ascii_serialization()
}

/// TOML has no null, so JSON that has one is written as text.
pub fn to_toml(json: &Value) -> toml::Value {
    let text = json.to_string();
    let table = serde_json::from_str::<toml::Value>(&text).ok();
    table.filter(|table| serde_json::json!(table) == *json).unwrap_or(text.into())
}
