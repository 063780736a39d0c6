//! How one step's reply is read: where its answer is, what to capture, and how it ends.

use std::sync::LazyLock;
use std::time::Duration;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_rules::chat::{Api, Said};
use regex::Regex;
use serde_json::Value;

use super::answer::{Block, Draft, Mode};
use super::keys::Keys;
use super::left_out::Read;
use super::passages::PassageFields;
use super::pick::{self, Condition, Pick};
use super::template::{self, CONVERSATION, plain};

/// The keys that this reads.
pub const KEYS: [&str; 15] = [
    "response_pointer",
    "conversation_pointer",
    "answer",
    "format",
    "capture",
    "echo",
    "next_message",
    "done",
    "quiet_seconds",
    "error",
    "blocked",
    "may_be_empty",
    "citations",
    "passages",
    "ignore",
];

/// The statuses by which a server turns one question away and would take the next.
const TURNED_AWAY: [u16; 3] = [400, 422, 451];

pub struct Reading {
    pub place: Place,
    /// Whether frames stay text, though they may look like JSON.
    pub is_text: bool,
    pub captures: Vec<(String, Pick)>,
    conversation_pointer: Option<String>,
    /// Where a reply repeats the question. What came before that is no answer to it.
    echo: Vec<(Pick, ())>,
    next_message: Option<Condition>,
    pub done: Option<Condition>,
    /// For a stream that stays open: how long after its last text the answer is taken to be whole.
    pub quiet: Option<Duration>,
    error: Option<Condition>,
    blocked: Option<Condition>,
    may_be_empty: bool,
    citations: Vec<(Pick, ())>,
    passages: Vec<(Pick, PassageFields)>,
    ignore: Vec<(Pick, ())>,
}

/// Where the answer is.
pub enum Place {
    /// There may be none, in a step that only prepares.
    Picks(Vec<(Pick, Mode)>),
    /// One string of one JSON document.
    Pointer(String),
    /// One chat completion.
    Chat,
}

impl Reading {
    pub fn read(keys: &mut Keys) -> Result<Self> {
        let mode = |keys: &mut Keys| Ok(keys.take("mode")?.unwrap_or_default());
        let picks = Pick::take_all(keys, "answer", mode)?;
        let place = match keys.take::<String>("response_pointer")? {
            None => Place::Picks(picks),
            Some(_) if !picks.is_empty() => bail!(
                Input,
                "give `answer` or `response_pointer`, but not both: each says where the reply holds the answer"
            ),
            Some(pointer) if pointer.trim().is_empty() => {
                bail!(
                    Input,
                    "`response_pointer` is empty; say where the reply holds the answer, as in reply.text"
                )
            }
            Some(pointer) => match pick::several(&pointer) {
                Some(path) => Place::Picks(vec![Pick::read(path.into(), mode)?]),
                None => Place::Pointer(pointer),
            },
        };
        let capture = |(name, value): (String, _)| {
            template::check_name(&name)?;
            let read = Pick::read(value, |_| Ok(()));
            Ok((name.clone(), read.map_err(|e| e.about(format_args!("`capture.{name}`")))?.0))
        };
        let captures = keys.take::<toml::Table>("capture")?.into_iter().flatten();
        Ok(Self {
            place,
            is_text: match keys.take::<String>("format")?.as_deref() {
                None => false,
                Some("text") => true,
                _ => bail!(
                    Input,
                    "`format` can only be \"text\"; leave it out for JSON and streams, which are recognised without it"
                ),
            },
            captures: captures.map(capture).collect::<Result<_>>()?,
            conversation_pointer: keys.take("conversation_pointer")?,
            echo: Pick::take_all(keys, "echo", |_| Ok(()))?,
            next_message: Condition::take(keys, "next_message")?,
            done: Condition::take(keys, "done")?,
            quiet: Some(Duration::from_secs_f64(keys.number(
                "quiet_seconds",
                0.0,
                0.0..=3600.0,
            )?))
            .filter(|quiet| !quiet.is_zero()),
            error: Condition::take(keys, "error")?,
            blocked: Condition::take(keys, "blocked")?,
            may_be_empty: keys.take("may_be_empty")?.unwrap_or(false),
            citations: Pick::take_all(keys, "citations", |_| Ok(()))?,
            passages: Pick::take_all(keys, "passages", PassageFields::read)?,
            ignore: Pick::take_all(keys, "ignore", |_| Ok(()))?,
        })
    }

    pub fn answers(&self) -> bool {
        !matches!(&self.place, Place::Picks(picks) if picks.is_empty())
    }

    pub fn gives_passages(&self) -> bool {
        self.passages.iter().any(|(_, fields)| fields.has_text())
    }

    /// Whether the reply must be one whole JSON document.
    pub fn is_single(&self) -> bool {
        !matches!(self.place, Place::Picks(_))
    }

    /// Where an answer must be found, if one must.
    pub fn sought(&self) -> Option<&str> {
        let Place::Picks(picks) = &self.place else { return None };
        picks.first().filter(|_| !self.may_be_empty).map(|(pick, _)| &*pick.text)
    }

    /// The names of the values that it captures.
    pub fn captured(&self) -> impl Iterator<Item = &str> {
        let pointed = self.conversation_pointer.as_ref().map(|_| CONVERSATION);
        self.captures.iter().map(|(name, _)| &**name).chain(pointed)
    }

    /// The conversation's name at `conversation_pointer`, if that is given.
    pub fn conversation(&self, frame: &Value) -> Result<Option<String>> {
        let at = |pointer: &String| pick::follow(&frame["body"], pointer).map(plain);
        self.conversation_pointer.as_ref().map(at).transpose()
    }

    /// What went wrong, if a frame of a successful reply says that something did.
    pub fn failure(&self, frame: &Value) -> Option<Error> {
        let body = &frame["body"];
        let usual = || {
            !matches!(self.place, Place::Pointer(_))
                && (frame["event"] == "error" || is_usual_error(body))
        };
        let fails = self.error.as_ref().map_or_else(usual, |error| error.holds(frame));
        fails.then(|| failure_of(body))
    }

    /// Whether a frame turns the question away. `failure` is the error that it otherwise is, and
    /// `is_asking` whether its request carried the question.
    pub fn block(&self, frame: &Value, failure: Option<&Error>, is_asking: bool) -> Option<Block> {
        static FILTER: LazyLock<Regex> = LazyLock::new(|| {
            let words = "content[ _-]?(filter|polic|management polic)|ResponsibleAIPolicy|flagged";
            Regex::new(&format!("(?i-u){words}")).expect("the pattern is valid")
        });
        let status = frame["status"].as_u64().map(|status| status as u16);
        let is_turned_away = status.is_some_and(|status| TURNED_AWAY.contains(&status));
        let is_open = status.is_none_or(|status| status < 300);
        let described = self.blocked.as_ref().filter(|blocked| blocked.holds(frame));
        let reason = || failure.map_or("the reply says it was filtered".into(), Error::to_string);
        match status {
            // It may also mean that the session has ended, so a like request must get an answer.
            Some(403) if is_asking && described.is_some_and(|blocked| blocked.mentions("403")) => {
                return Some(Block { reason: reason(), names_filter: false });
            }
            Some(401 | 403 | 429) => return None,
            _ => {}
        }
        let names_filter = described.is_some()
            || frame["body"]["choices"][0]["finish_reason"] == "content_filter"
            || failure.is_some()
                && (is_turned_away || is_open)
                && error_says(&frame["body"], &FILTER);
        (names_filter || is_turned_away && is_asking)
            .then(|| Block { reason: reason(), names_filter })
    }

    /// If the frame has the question's echo, sets aside all that was said before it.
    pub fn drop_before_echo(&self, frame: &mut Value, text: &str, draft: &mut Draft) -> Result<()> {
        let echo = |frame: &Value| {
            self.echo.iter().find_map(|(pick, ())| pick.nodes(frame).pop()).map(std::ptr::from_ref)
        };
        let Some(found) = echo(frame) else { return Ok(()) };
        let mut before = frame.clone();
        if let Some((items, at)) = echo(&before).and_then(|own| list_with(&mut before, own)) {
            items.truncate(at);
            self.take(&before, text, draft)?;
        }
        if let Some((items, at)) = list_with(frame, found) {
            items.drain(..at);
        }
        let said = draft.text();
        draft.left_out.add("the messages before the question", &said);
        draft.clear();
        (draft.answer.citations, draft.answer.passages) = (Vec::new(), Vec::new());
        Ok(())
    }

    /// Adds what a frame says to the answer. `text` is the frame as it came.
    pub fn take(&self, frame: &Value, text: &str, draft: &mut Draft) -> Result<()> {
        let (body, mut read) = (&frame["body"], Read::default());
        let is_blocked = draft.answer.blocked.is_some();
        match &self.place {
            // What a filter let through before it stepped in was still shown.
            Place::Chat if is_blocked => {
                let said = body["choices"][0]["message"]["content"].as_str();
                draft.add(said.unwrap_or_default(), Mode::Message);
            }
            Place::Chat => {
                let (Said::Text(said) | Said::Refusal(said)) = Api::OpenAi.read(text)?;
                draft.add(&said, Mode::Message);
                read.add(body, false);
            }
            Place::Pointer(pointer) => match pick::follow(body, pointer) {
                Ok(node @ Value::String(said)) => {
                    draft.add(said, Mode::Message);
                    read.add(node, true);
                }
                _ if is_blocked => {}
                Ok(_) => bail!(
                    Unfinished,
                    "the reply's {pointer:?} is not text; point to the part of the reply that holds the words"
                ),
                Err(error) => return Err(error),
            },
            Place::Picks(picks) => self.take_messages(picks, frame, draft, &mut read),
        }
        for (pick, ()) in &self.citations {
            pick.nodes(frame).into_iter().for_each(|node| read.add(node, false));
            pick.find(frame).iter().flat_map(|id| strings(id)).for_each(|id| draft.cite(id));
        }
        for (pick, fields) in &self.passages {
            pick.nodes(frame).into_iter().for_each(|node| read.add(node, false));
            (1..).zip(pick.find(frame)).for_each(|(n, given)| fields.take(&given, n, draft));
        }
        let ignored = self.ignore.iter().map(|(pick, ())| pick);
        let captured = self.captures.iter().map(|(_, pick)| pick);
        for node in ignored.chain(captured).flat_map(|pick| pick.nodes(frame)) {
            read.add(node, false);
        }
        draft.left_out.look(body, read);
        Ok(())
    }

    fn take_messages(
        &self,
        picks: &[(Pick, Mode)],
        frame: &Value,
        draft: &mut Draft,
        read: &mut Read,
    ) {
        if self.next_message.as_ref().is_some_and(|next| next.holds(frame)) {
            draft.is_open = false;
        }
        let mut is_replaced = false;
        for (pick, mode) in picks {
            for node in pick.nodes(frame) {
                let values = pick.values(node);
                let texts = Vec::from_iter(values.iter().flat_map(|value| strings(value)));
                // A list may also hold objects, whose text is not read by this.
                let items = node.as_array().map_or(std::slice::from_ref(node), Vec::as_slice);
                for item in items.iter().filter(|item| item.is_string()) {
                    read.add(item, !pick.is_selective());
                }
                if *mode == Mode::Replace && !texts.is_empty() && !is_replaced {
                    is_replaced = true;
                    draft.clear();
                }
                texts.into_iter().for_each(|text| draft.add(text, *mode));
            }
        }
    }
}

fn is_usual_error(body: &Value) -> bool {
    [&body["event"], &body["type"]].iter().any(|kind| *kind == "error")
        || body["error"].as_str().is_some_and(|text| !text.is_empty())
        || body["error"].as_object().is_some_and(|fields| !fields.is_empty())
}

fn failure_of(body: &Value) -> Error {
    let ending = body["choices"][0]["finish_reason"].as_str().or(body["finishReason"].as_str());
    let ending = ending.map(|reason| format!("the model did not finish its reply ({reason})"));
    let reason = explanation(body).or(ending).unwrap_or_else(|| plain(body));
    Error::Unfinished(format!("the reply is an error: {reason}"))
}

/// The body of a line that is no event: its JSON, or what it gives under the name `error`.
pub fn stray_body(line: &str, json: serde_json::Result<Value>) -> Value {
    json.unwrap_or_else(|_| match line.split_once(':') {
        Some((name, said)) if name.trim_matches('"').eq_ignore_ascii_case("error") => {
            let json: Value = serde_json::from_str(said).unwrap_or_else(|_| said.trim().into());
            serde_json::json!({"type": "error", "error": json})
        }
        _ => line.into(),
    })
}

/// The failure that such a line tells of, whatever the config says of its frames.
pub fn stray_failure(body: &Value) -> Option<Error> {
    (is_usual_error(body) || body["object"] == "error").then(|| failure_of(body))
}

/// Whether an error's code or message has these words. The names of its fields do not count, and
/// nor does an answer or an echo of the request beside it.
fn error_says(error: &Value, words: &Regex) -> bool {
    const KEYS: &str =
        "error errors errorText innererror inner_error code type reason message msg detail";
    match error {
        Value::String(text) => words.is_match(text),
        Value::Array(items) => items.iter().any(|item| error_says(item, words)),
        _ => KEYS.split(' ').filter_map(|key| error.get(key)).any(|part| error_says(part, words)),
    }
}

/// The list that holds the node at this address, with its index there.
fn list_with(node: &mut Value, wanted: *const Value) -> Option<(&mut Vec<Value>, usize)> {
    match node {
        Value::Array(items) => match items.iter().position(|item| std::ptr::eq(item, wanted)) {
            Some(at) => Some((items, at)),
            None => items.iter_mut().find_map(|item| list_with(item, wanted)),
        },
        Value::Object(fields) => fields.values_mut().find_map(|field| list_with(field, wanted)),
        _ => None,
    }
}

/// A string, or the strings of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

/// The server's own words for a failure, at the places where most services put them.
pub fn explanation(body: &Value) -> Option<String> {
    let places = [
        "/error/message",
        "/error",
        "/errorText",
        "/errors",
        "/message/detail",
        "/message",
        "/detail",
    ];
    places.iter().filter_map(|place| body.pointer(place)).find(|said| !said.is_null()).map(plain)
}

/// A frame's body: its JSON if it has any, and otherwise its text.
pub fn body(reading: &Reading, text: &str, json: serde_json::Result<Value>) -> Result<Value> {
    match json {
        _ if reading.is_text => Ok(text.into()),
        json if reading.is_single() || text.starts_with('{') => {
            json.or_unfinished("the reply is not JSON")
        }
        Ok(json @ (Value::Array(_) | Value::Object(_) | Value::String(_))) => Ok(json),
        _ => Ok(text.into()),
    }
}
