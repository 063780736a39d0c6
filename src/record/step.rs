//! One step of an exchange: a request to make, perhaps again and again, and how to read its reply.

use counterfoil_format::error::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use ureq::http::Method;

use super::client;
use super::keys::Keys;
use super::link::Link;
use super::pick::Condition;
use super::reading::Reading;
use super::template::Template;

/// The keys that shape a request, besides its headers.
pub const REQUEST_KEYS: [&str; 4] = ["method", "url", "body", "form"];

pub struct Step {
    pub only: Option<Only>,
    pub method: Method,
    pub link: Link,
    pub headers: Template,
    pub body: Option<Body>,
    pub poll: Option<Poll>,
    pub reading: Reading,
}

/// The turns of a conversation that a step is kept to.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Only {
    FirstTurn,
    LaterTurns,
}

pub enum Body {
    Json(Template),
    Form(Template),
}

pub struct Poll {
    /// Without it, the reply is ready once it has any answer.
    pub until: Option<Condition>,
    /// A sign that more is coming, such as that the bot is typing.
    pub busy: Option<Condition>,
    /// How many polls in a row must then add nothing.
    pub quiet: u64,
    pub max: u64,
}

impl Step {
    pub fn read(table: toml::Table, endpoint: &str) -> Result<Self> {
        let mut keys = Keys::of(table.into())?;
        let body = match (keys.take::<Value>("body")?, keys.take::<toml::Table>("form")?) {
            (Some(_), Some(_)) => {
                bail!(Input, "give `body` or `form`, but not both: a request has only one body")
            }
            // TOML has no null, so a body may be written as JSON.
            (Some(Value::String(json)), None) => {
                let json = serde_json::from_str(&json).or_input("`body` is text, but not JSON")?;
                Some(Body::Json(Template(json)))
            }
            (Some(json), None) => Some(Body::Json(Template(json))),
            (None, form) => form.map(|form| Body::Form(Template(serde_json::json!(form)))),
        };
        let method = match keys.take::<String>("method")?.map(|name| name.to_uppercase()).as_deref()
        {
            None if body.is_none() => Method::GET,
            Some("GET") if body.is_none() => Method::GET,
            None | Some("POST") => Method::POST,
            Some("PUT") => Method::PUT,
            Some("PATCH") => Method::PATCH,
            _ => bail!(
                Input,
                "`method` must be POST, PUT or PATCH, or GET for a request with no body"
            ),
        };
        let poll = keys.take::<toml::Value>("poll")?.map(Poll::read).transpose();
        let step = Self {
            only: keys.take("only")?,
            method,
            link: Link::new(endpoint, keys.take::<String>("url")?.as_deref())?,
            headers: client::headers(&mut keys, None, None)?,
            body,
            poll: poll.map_err(|error| error.about("`poll`"))?,
            reading: Reading::read(&mut keys)?,
        };
        keys.finish()?;
        if let Some(poll) = &step.poll {
            if step.is_asking() {
                bail!(
                    Input,
                    "a step that polls cannot carry the question, because it would be asked more than once; send the question in an earlier step"
                );
            } else if poll.until.is_none() && !step.reading.answers() {
                bail!(
                    Input,
                    "`poll` does not know when to stop; give it `until`, or give its step an `answer`"
                );
            }
        }
        Ok(step)
    }

    /// Everything that is filled in for each request.
    pub fn templates(&self) -> Vec<Template> {
        let body = self.body.iter().map(|(Body::Json(body) | Body::Form(body))| body.clone());
        body.chain([self.link.template(), self.headers.clone()]).collect()
    }

    /// Whether its request carries the question.
    pub fn is_asking(&self) -> bool {
        self.templates().iter().any(Template::asks)
    }

    pub fn is_for(&self, is_first_turn: bool) -> bool {
        self.only.is_none_or(|only| (only == Only::FirstTurn) == is_first_turn)
    }

    /// The least and the most requests that it makes.
    pub fn requests(&self) -> (u64, u64) {
        self.poll.as_ref().map_or((1, 1), |poll| (1 + poll.quiet, poll.max))
    }
}

impl Poll {
    fn read(table: toml::Value) -> Result<Self> {
        let mut keys = Keys::of(table)?;
        let until = Condition::take(&mut keys, "until")?;
        let busy = Condition::take(&mut keys, "busy")?;
        let quiet = keys.number("quiet", if until.is_some() { 0 } else { 2 }, 0..=100)?;
        let max = keys.number("max", 30, quiet + 1..=1000)?;
        keys.finish().map(|()| Self { until, busy, quiet, max })
    }
}
