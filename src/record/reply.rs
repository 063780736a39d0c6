//! Takes in one reply, frame by frame: keeps it, captures from it, and adds it to the answer.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::ops::ControlFlow;
use std::time::Instant;

use counterfoil_format::error::{Error, Result, bail};
use serde_json::{Value, json};

use super::answer::Draft;
use super::client::{self, Opened};
use super::frames::{self, Frame};
use super::originals::Originals;
use super::pick::FILTERED;
use super::reading::{self, Reading};
use super::redact::{Secrets, names_credential};
use super::step::Poll;
use super::template::{CONVERSATION, Turn, plain};

pub struct Reply<'a, 't> {
    pub reading: &'a Reading,
    pub turn: &'a mut Turn<'t>,
    pub draft: &'a mut Draft,
    pub originals: &'a mut Originals,
    pub secrets: &'a Secrets,
    /// The names of the values that are secrets, whatever they are called.
    pub credentials: &'a BTreeSet<&'a str>,
    pub poll: Option<&'a Poll>,
    /// Whether its request carried the question, and whether this one or an earlier one did.
    pub is_asking: bool,
    pub is_asked: bool,
    pub limit: u64,
    /// What paths start at.
    pub root: Value,
    pub seen: &'a mut Seen,
}

/// What the replies to one step have shown.
#[derive(Default)]
pub struct Seen {
    pub captured: BTreeSet<String>,
    /// Whether a frame met the step's `until`.
    pub is_ready: bool,
    /// Of the last reply alone: whether a frame met `busy`, its frames, and whether one met `done`.
    pub is_busy: bool,
    frames: usize,
    is_done: bool,
}

/// The object that paths start at, as yet without a frame.
pub fn root(turn: &Turn) -> Value {
    json!({FILTERED: [0], "values": turn.values})
}

impl Reply<'_, '_> {
    pub fn read_response(mut self, Opened { status, headers, body }: Opened) -> Result<()> {
        let pairs = || {
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
        };
        (self.root["status"], self.root["headers"]) = (status.into(), pairs().collect());
        // A token may be captured from a header, and must be known before that is kept.
        self.capture();
        self.originals
            .add(&json!({"status": status, "headers": self.secrets.redact_headers(pairs())}))?;
        // One document that is only "accepted" is a receipt, whatever text it has.
        if !(200..300).contains(&status) || status == 202 && self.reading.is_single() {
            let mut bytes = Vec::new();
            // The status is the cause, however much of the explanation comes.
            let _ = body.take(self.limit).read_to_end(&mut bytes);
            let text = String::from_utf8_lossy(&bytes);
            let said = client::error_body(&text);
            let failure = client::refusal(status, &headers, &said);
            self.root["body"] = if said.is_null() { json!(text) } else { said };
            self.keep(None, &text)?;
            return self.is_blocked(Some(failure)).map(drop);
        }
        let deadline = body.deadline.clone();
        self.read_body(body, &deadline)?;
        let is_framed =
            ["content-length", "transfer-encoding"].iter().any(|h| headers.contains_key(*h));
        let is_stream =
            self.seen.frames > 1 || self.draft.is_streamed || self.root["body"].is_string();
        self.draft.answer.unmarked |=
            self.reading.answers() && is_stream && !is_framed && !self.is_over();
        Ok(())
    }

    /// `deadline` is kept at the time when the answer will have been quiet for long enough.
    pub fn read_body(&mut self, body: impl Read, deadline: &Cell<Option<Instant>>) -> Result<()> {
        (self.seen.frames, self.seen.is_done, self.seen.is_busy) = (0, false, false);
        frames::each(BufReader::new(body), self.limit, |frame| {
            let before = self.draft.writes;
            let flow = if frame.is_stray { self.take_stray(frame) } else { self.take(frame) }?;
            if let Some(quiet) = self.reading.quiet.filter(|_| self.draft.writes > before) {
                deadline.set(self.draft.has_text().then(|| Instant::now() + quiet));
            }
            Ok(flow)
        })?;
        self.seen.is_done |= deadline.get().is_some_and(|end| end <= Instant::now());
        // The status and the headers may tell something even so.
        if self.seen.frames == 0 {
            self.note_readiness();
            if !self.is_blocked(None)? && self.reading.is_single() {
                bail!(Unfinished, "the reply is not JSON: it is empty");
            }
        }
        if self.reading.done.is_some() && !self.is_over() {
            bail!(
                Unfinished,
                "the stream broke off: no frame of it met `done`. If the answer was whole, check that condition under [adapter]"
            );
        }
        Ok(())
    }

    fn take(
        &mut self,
        Frame { event, id, text, json, is_torn, .. }: Frame,
    ) -> Result<ControlFlow<()>> {
        self.seen.frames += 1;
        (self.root["event"], self.root["event_id"]) = (event.into(), id.into());
        let body = reading::body(self.reading, text, json);
        let fault = body.as_ref().err().cloned();
        self.root["body"] = body.unwrap_or_default();
        self.capture();
        self.keep(event, text)?;
        self.seen.is_done = self.reading.done.as_ref().is_some_and(|done| done.holds(&self.root));
        if is_torn && !self.seen.is_done {
            bail!(Unfinished, "the stream broke off in the middle of an event");
        } else if self.reading.is_single() && (event.is_some() || self.seen.frames > 1) {
            bail!(
                Unfinished,
                "the reply is a stream; say how to read it with `answer` or a `preset`"
            );
        }
        fault.map_or(Ok(()), Err)?;
        let is_blocked = self.is_blocked(self.reading.failure(&self.root))?;
        if self.turn.number == 0
            && !is_blocked
            && let Some(name) = self.reading.conversation(&self.root)?
        {
            self.turn.values.insert(CONVERSATION.into(), name.into());
        }
        if !self.is_pending() {
            self.reading.drop_before_echo(&mut self.root, text, self.draft)?;
            self.reading.take(&self.root, text, self.draft)?;
        }
        self.draft.check_size(self.limit)?;
        self.note_readiness();
        Ok(if is_blocked || self.seen.is_done {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }

    /// A line that is no event is kept. It is a failure if it tells of one, and is otherwise left out.
    fn take_stray(&mut self, Frame { text, json, is_torn, .. }: Frame) -> Result<ControlFlow<()>> {
        let body = reading::stray_body(text, json);
        self.originals.add(&json!({"line": self.secrets.redact_original(text, &body)}))?;
        if let Some(failure) = reading::stray_failure(&body) {
            self.seen.frames += 1;
            self.root["body"] = body;
            return self.is_blocked(Some(failure)).map(|_| ControlFlow::Break(()));
        } else if is_torn {
            bail!(Unfinished, "the stream broke off in the middle of an event");
        }
        self.draft.left_out.add("a line outside the events", text);
        Ok(ControlFlow::Continue(()))
    }

    /// Whether the reply itself has shown that nothing more will come.
    fn is_over(&self) -> bool {
        self.seen.is_done || self.draft.answer.blocked.is_some() || self.is_pending()
    }

    /// Whether a poll was told to come back later. What it says then is no part of the answer.
    fn is_pending(&self) -> bool {
        self.poll.is_some() && self.root["status"] == 202
    }

    fn note_readiness(&mut self) {
        let until = self.poll.and_then(|poll| poll.until.as_ref());
        self.seen.is_ready |= until.is_some_and(|until| until.holds(&self.root));
        let busy = self.poll.and_then(|poll| poll.busy.as_ref());
        self.seen.is_busy |= busy.is_some_and(|busy| busy.holds(&self.root));
    }

    fn is_blocked(&mut self, failure: Option<Error>) -> Result<bool> {
        let block = self.reading.block(&self.root, failure.as_ref(), self.is_asking);
        let Some(mut block) = block.filter(|_| self.is_asked) else {
            return failure.map_or(Ok(false), Err);
        };
        block.reason = self.secrets.explain(&Error::Unfinished(block.reason));
        self.draft.answer.blocked = Some(block);
        Ok(true)
    }

    fn capture(&mut self) {
        for (name, pick) in &self.reading.captures {
            let Some(mut value) = pick.find(&self.root).pop().map(|value| value.into_owned())
            else {
                continue;
            };
            if name == CONVERSATION {
                value = plain(&value).into();
            }
            let last_key = pick.text.trim_end_matches(['\'', '"', ']']);
            if self.credentials.contains(&**name)
                || names_credential(name)
                || names_credential(last_key)
            {
                self.secrets.learn(&plain(&value));
            }
            self.turn.values.insert(name.clone(), value);
            self.seen.captured.insert(name.clone());
        }
    }

    fn keep(&mut self, event: Option<&str>, text: &str) -> Result<()> {
        let mut line = json!({"body": self.secrets.redact_original(text, &self.root["body"])});
        event.into_iter().for_each(|event| line["event"] = self.secrets.redact(event).into());
        self.originals.add(&line)
    }
}
