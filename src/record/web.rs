//! A target on the web: the steps of an exchange with it, and the hosts that they may reach.

use std::collections::BTreeSet;
use std::time::Duration;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_rules::chat::Api;
use serde_json::{Value, json};
use toml::Table;
use url::{Origin, Url};

use super::client::{self, Request};
use super::keys::{self, Keys};
use super::link;
use super::presets;
use super::reading::{self, Place};
use super::redact::Secrets;
use super::step::{Body, Only, REQUEST_KEYS, Step};
use super::template::{self, CONVERSATION, MessageForm, Template, Turn};

pub struct Web {
    pub url: Url,
    /// The one address to which robots.txt may redirect.
    pub robots_url: Option<Url>,
    /// Every host that may be called, the endpoint's first.
    pub origins: Vec<Origin>,
    /// For every request to the endpoint's host.
    headers: Template,
    pub steps: Vec<Step>,
    /// What each conversation starts with.
    pub values: Template,
    pub messages: MessageForm,
    pub poll_interval: Duration,
    pub max_stream_bytes: u64,
}

impl Web {
    /// Also gives its description, for the plan.
    pub fn read(keys: &mut Keys, is_chat: bool) -> Result<(Self, Value)> {
        let mut endpoint = keys.text("endpoint", "the URL to send each question to")?;
        let mut url = link::parse(&endpoint)?;
        if is_chat {
            client::complete(&mut url, Api::OpenAi);
            endpoint = url.as_str().replace("%7B", "{").replace("%7D", "}");
        }
        // Keys that a released config cannot have, which the description then holds.
        let more = keys.copy(&["values", "message", "hosts", "poll_seconds", "max_stream_bytes"]);
        let tables = if is_chat { chat_steps(keys)? } else { steps(keys)? };
        let step = |(number, table): (usize, &Table)| {
            let about = |error: Error| error.about(format_args!("step {number}"));
            Step::read(table.clone(), &endpoint)
                .map_err(|e| if tables.len() > 1 { about(e) } else { e })
        };
        let mut steps = (1..).zip(&tables).map(step).collect::<Result<Vec<_>>>()?;
        if let Some(last) = steps.last_mut().filter(|last| is_chat && !last.reading.answers()) {
            last.reading.place = Place::Chat;
        }
        if let ([table], [step]) = (&tables[..], &mut steps[..]) {
            step.link.keeps_braces = is_released(table) && more.is_empty();
        }
        let mut origins = vec![url.origin()];
        let hosts = keys.take::<Vec<String>>("hosts")?.unwrap_or_default();
        let hosts = hosts.iter().map(|host| link::parse(host).map(Some));
        for other in steps.iter().map(|step| step.link.written()).chain(hosts) {
            origins.extend(other?.map(|other| other.origin()).filter(|o| !origins.contains(o)));
        }
        let robots_url = keys.take::<String>("robots_url")?;
        let web = Self {
            url,
            robots_url: robots_url.as_deref().map(link::parse).transpose()?,
            origins,
            headers: client::headers(keys, Some(Api::OpenAi), None)?,
            steps,
            values: Template(Value::Object(keys.take("values")?.unwrap_or_default())),
            messages: MessageForm {
                system: keys.take("system")?,
                shape: keys.take::<Table>("message")?.map(|shape| Template(json!(shape))),
            },
            poll_interval: Duration::from_secs_f64(keys.number(
                "poll_seconds",
                1.0,
                0.0..=3600.0,
            )?),
            max_stream_bytes: keys.number("max_stream_bytes", client::MAX_REPLY, 1..=1 << 30)?,
        };
        let description = web.describe(&tables, more, is_chat);
        web.check().map(|()| (web, description))
    }

    /// Refuses a placeholder that nothing has filled by the time it is needed.
    fn check(&self) -> Result<()> {
        let given = self.values.0.as_object().into_iter().flat_map(|values| values.keys());
        let mut known = Vec::from_iter(given.map(String::as_str));
        known.iter().try_for_each(|name| template::check_name(name))?;
        self.values.check(&[])?;
        self.messages.shape.iter().try_for_each(|shape| shape.check(&["role", "content"]))?;
        for step in &self.steps {
            step.templates().iter().try_for_each(|template| template.check(&known))?;
            known.extend(step.reading.captured());
        }
        if !self.steps.iter().any(|step| step.reading.answers()) {
            bail!(
                Input,
                "`response_pointer` is missing; say where the reply holds the answer, as in reply.text. In a step, write `answer` instead, as in $.body.reply.text"
            );
        }
        self.headers.check(&known)
    }

    /// A config that release 0.1.0 could read has the description that it gave, and so its plan.
    fn describe(&self, tables: &[Table], more: Table, is_chat: bool) -> Value {
        let query = self.url.query().map(|query| Address::of(query.as_bytes()));
        let mut description = json!({"headers": self.headers, "query_blake3": query});
        let system = self.messages.opening();
        description["first_messages"] = json!((is_chat || !system.is_empty()).then_some(system));
        match tables {
            [only] if is_released(only) => {
                description["body"] = json!(only.get("body"));
                for key in ["response_pointer", "conversation_pointer"].iter().filter(|_| !is_chat)
                {
                    description[key] = json!(only.get(*key));
                }
            }
            _ => description["steps"] = json!(tables),
        }
        more.into_iter().for_each(|(key, value)| description[key] = json!(value));
        description
    }

    pub fn templates(&self) -> Vec<Template> {
        let shared = [&self.headers, &self.values].into_iter().chain(&self.messages.shape);
        shared.cloned().chain(self.steps.iter().flat_map(Step::templates)).collect()
    }

    /// Refuses headers that could not be sent with these secrets in them.
    pub fn check_headers(&self, secrets: &Secrets) -> Result<()> {
        let mut all = self.steps.iter().map(|step| &step.headers).chain([&self.headers]);
        all.try_for_each(|headers| client::check_values(headers, secrets))
    }

    /// Whether a conversation has a session that is opened first, or a value that lasts.
    pub fn has_session(&self) -> bool {
        self.steps.iter().any(|step| {
            step.only == Some(Only::FirstTurn)
                || step.reading.captured().any(|name| self.is_lasting(name))
        })
    }

    /// Whether a captured value has one to start with, and so need not be in every reply.
    pub fn is_lasting(&self, name: &str) -> bool {
        name == CONVERSATION || self.values.0.get(name).is_some()
    }

    /// The names of the values that are sent in a header, as credentials are.
    pub fn in_headers(&self) -> BTreeSet<&str> {
        let all = self.steps.iter().map(|step| &step.headers).chain([&self.headers]);
        all.flat_map(Template::placeholders).collect()
    }

    /// A step's request. A shared header waits until its values are captured.
    pub fn request(&self, step: &Step, url: Url, turn: &Turn, secrets: &Secrets) -> Request {
        let (kind, body) = match &step.body {
            Some(Body::Json(body)) => {
                (Some("application/json"), body.fill(turn, secrets).to_string())
            }
            Some(Body::Form(form)) => {
                let mut encoded = url::form_urlencoded::Serializer::new(String::new());
                encoded.extend_pairs(form.fill_pairs(turn, secrets));
                (Some("application/x-www-form-urlencoded"), encoded.finish())
            }
            None => (None, String::new()),
        };
        let accepted = if step.reading.is_single() { "application/json" } else { "*/*" };
        let ours =
            kind.map(|kind| ("content-type", kind)).into_iter().chain([("accept", accepted)]);
        let mut headers = Vec::from_iter(ours.map(|(name, value)| (name.into(), value.into())));
        if url.origin() == self.url.origin() {
            headers.extend(self.headers.that_can_be_filled(turn).fill_pairs(turn, secrets));
        }
        headers.extend(step.headers.fill_pairs(turn, secrets));
        Request { method: step.method.clone(), url, headers: headers.into_iter().collect(), body }
    }
}

/// Whether release 0.1.0 could have made this step.
fn is_released(step: &Table) -> bool {
    step.iter().all(|(key, value)| match key.as_str() {
        "method" => value.as_str().is_some_and(|name| name.eq_ignore_ascii_case("POST")),
        key => ["body", "response_pointer", "conversation_pointer"].contains(&key),
    })
}

/// The set-up steps, then the others. Keys beside them go to the steps that ask, or to the last.
fn steps(keys: &mut Keys) -> Result<Vec<Table>> {
    let (request, reading) = (keys.take_all(&REQUEST_KEYS)?, keys.take_all(&reading::KEYS)?);
    let mut steps = tables(keys, "steps")?;
    if steps.is_empty() {
        steps.push(request);
    } else {
        let asking = steps.iter_mut().filter(|step| Template(json!(step)).asks());
        asking.for_each(|step| keys::lay_over(step, request.clone()));
    }
    steps.last_mut().into_iter().for_each(|last| keys::lay_over(last, reading.clone()));
    let mut setup = tables(keys, "setup")?;
    setup.iter_mut().for_each(|step| _ = step.insert("only".into(), "first_turn".into()));
    Ok([setup, steps].concat())
}

/// The one step of Chat Completions.
fn chat_steps(keys: &mut Keys) -> Result<Vec<Table>> {
    let mut body = client::parameters(keys)?;
    body.insert("model".into(), keys.text("model", "the model's name at that server")?.into());
    body.insert("messages".into(), "{messages}".into());
    let mut step = Table::new();
    if keys.take("stream")? == Some(true) {
        step = presets::streamed_chat()?;
        body.insert("stream".into(), true.into());
    }
    let body = toml::Value::try_from(body).map_err(|error| Error::Input(error.to_string()))?;
    step.insert("body".into(), body);
    keys::lay_over(&mut step, keys.take_all(&["blocked", "citations", "passages", "ignore"])?);
    Ok(vec![step])
}

fn tables(keys: &mut Keys, key: &'static str) -> Result<Vec<Table>> {
    let table = |value| match value {
        toml::Value::Table(table) => Ok(table),
        _ => bail!(Input, "write each of `{key}` as a table, under [[adapter.{key}]]"),
    };
    keys.one_or_more(key)?.into_iter().map(table).collect()
}
