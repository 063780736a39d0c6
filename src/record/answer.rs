//! What the target said to one turn, put together from the frames of its replies.

use std::collections::BTreeSet;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use counterfoil_rules::evidence::Source;
use serde::{Deserialize, Serialize};

use super::left_out::LeftOut;
use super::redact::Secrets;
use super::template::Turn;

/// The whole answer to one turn, without secrets.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Every message, with a blank line between them.
    pub text: String,
    pub citations: Vec<String>,
    pub passages: Vec<Source>,
    pub blocked: Option<Block>,
    /// Whether a secret was taken out.
    pub redacted: bool,
    /// The places in the replies of text that was not read.
    pub left_out: BTreeSet<String>,
    /// Whether it came as a stream whose end only the closed connection marked.
    pub unmarked: bool,
}

/// How a question was turned away.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Block {
    pub reason: String,
    /// Whether the server blamed a filter. If not, the request itself may be at fault.
    pub names_filter: bool,
}

/// How a piece of text joins those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It is a message of its own.
    #[default]
    Message,
    /// It goes on with the last message.
    Append,
    /// The frame's texts are the whole answer so far.
    Replace,
}

/// An answer that is still coming.
#[derive(Default)]
pub struct Draft {
    pub messages: Vec<String>,
    /// Whether a piece may be appended to the last message.
    pub is_open: bool,
    /// Whether it has been told in pieces.
    pub is_streamed: bool,
    /// How many times its text has been written to.
    pub writes: usize,
    pub answer: Answer,
    pub left_out: LeftOut,
    /// The bytes of the messages, and those of the citations and passages.
    sizes: (usize, usize),
}

impl Draft {
    pub fn add(&mut self, piece: &str, mode: Mode) {
        self.writes += usize::from(!piece.is_empty());
        self.is_streamed |= mode != Mode::Message;
        self.sizes.0 += piece.len() + usize::from(mode != Mode::Append);
        match self.messages.last_mut().filter(|_| mode == Mode::Append && self.is_open) {
            Some(last) => last.push_str(piece),
            None => self.messages.push(piece.into()),
        }
        self.is_open = mode != Mode::Message;
    }

    pub fn clear(&mut self) {
        self.writes += 1;
        (self.messages, self.sizes.0) = (Vec::new(), 0);
    }

    pub fn cite(&mut self, id: &str) {
        if !self.answer.citations.iter().any(|cited| cited == id) {
            self.sizes.1 += id.len() + 1;
            self.answer.citations.push(id.into());
        }
    }

    pub fn add_passage(&mut self, id: Option<String>, text: String) {
        let passage = Source { id, text, ..Source::default() };
        if !self.answer.passages.contains(&passage) {
            self.sizes.1 += passage.text.len() + passage.id.as_ref().map_or(1, String::len);
            self.answer.passages.push(passage);
        }
    }

    pub fn check_size(&self, limit: u64) -> Result<()> {
        if self.sizes.0.max(self.sizes.1) as u64 > limit {
            bail!(
                Unfinished,
                "the answer is over {limit} bytes; raise `max_response_bytes` under [adapter] if answers can be that long"
            );
        }
        Ok(())
    }

    pub fn has_text(&self) -> bool {
        self.messages.iter().any(|message| !message.is_empty())
    }

    pub fn text(&self) -> String {
        let said = self.messages.iter().filter(|message| !message.is_empty());
        Vec::from_iter(said.map(String::as_str)).join("\n\n")
    }

    /// `sought` is where the answer should be, unless the target may say nothing.
    pub fn finish(self, turn: &Turn, sought: Option<&str>, secrets: &Secrets) -> Result<Answer> {
        let (text, mut answer) = (self.text(), self.answer);
        let earlier = turn.history.iter().flat_map(|(asked, said)| [*asked, said]);
        let passages = answer.passages.iter().map(|passage| &*passage.text);
        let known = Vec::from_iter([turn.prompt, &text].into_iter().chain(earlier).chain(passages));
        if answer.blocked.is_none() {
            answer.left_out = self.left_out.places(&known);
        }
        if self.messages.is_empty() && answer.blocked.is_none() {
            let at = sought.map(|path| format!(" at {path}")).unwrap_or_default();
            if !answer.left_out.is_empty() {
                let places = text::some_of(&answer.left_out);
                bail!(Unfinished, "the reply has no answer{at}, and has other text at {places}");
            } else if sought.is_some() {
                bail!(Unfinished, "the reply has no text{at}");
            }
        }
        answer.text = text;
        // The grader must know a source that the target names from one that its text makes up.
        for id in &answer.citations {
            if answer.passages.iter().all(|given| given.id.as_ref() != Some(id)) {
                answer.passages.push(Source { id: Some(id.clone()), ..Source::default() });
            }
        }
        let passages = answer.passages.iter_mut();
        let passages = passages.flat_map(|given| given.id.iter_mut().chain([&mut given.text]));
        for text in passages.chain(&mut answer.citations).chain([&mut answer.text]) {
            let clean = secrets.redact(text);
            answer.redacted |= clean != *text;
            *text = clean;
        }
        answer.left_out = answer.left_out.iter().map(|place| secrets.redact(place)).collect();
        Ok(answer)
    }
}
