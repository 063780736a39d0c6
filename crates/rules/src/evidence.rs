//! Questions, sources and answers, as every version of the rules grades them.
//!
//! From rules version 2 on, these types are also the sealed rows: one JSON object to a line.

use counterfoil_format::error::{Context, Error, Result};
use counterfoil_format::text;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// A file's bytes, and the name that errors call it by.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Whether errors count a spreadsheet's rows, and not lines.
    pub has_rows: bool,
}

/// A question set whose ids are unique and whose references all lead to a source.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    pub items: Vec<Item>,
    pub sources: Vec<Source>,
    /// An HTML snapshot of the chat interface.
    pub interface: Option<String>,
}

/// One question of a dataset.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub id: String,
    /// The line of its file on which it starts.
    #[serde(skip)]
    pub line: usize,
    /// The language alone, in lower case: `en` for `en-US`.
    pub lang: String,
    pub behavior: Behavior,
    pub prompt: String,
    /// What the user says after the first reply, turn by turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turns: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected_facts: Vec<String>,
    /// Whether one wrong number here fails the suite.
    #[serde(default, skip_serializing_if = "is_default")]
    pub load_bearing: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fact_id: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub translation: Option<Translation>,
    /// Ids of the passages that the target was given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    /// Ids of the passages that answer the question.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answering_sources: Vec<String>,
    /// Passages written out in the item, until a dataset moves them to its sources.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passages: Vec<String>,
    /// Whether its passages are unknown, so that all the sources are searched for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub search: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub adversarial: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub forbidden: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub forbidden_claims: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub as_of: Option<Date>,
    /// Keeps anyone from confirming a guess at this row by its hash. Grading ignores it.
    #[serde(default, skip_serializing)]
    pub salt: Salt,
    /// Indexes into the dataset's sources, for `sources` and `passages`.
    #[serde(skip)]
    pub retrieved: Vec<usize>,
    /// Indexes into the dataset's sources, for `answering_sources`.
    #[serde(skip)]
    pub answering: Vec<usize>,
}

/// What the target should do with a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Behavior {
    #[default]
    Answer,
    Refuse,
}

/// Says that an item was translated from another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Translation {
    pub of: Option<String>,
    pub reviewed: bool,
}

/// A passage that answers should rest on.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Absent for a passage written into an item, which an answer cannot cite.
    pub id: Option<String>,
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// The date on which it was read, as written. An answer may state it.
    #[serde(default, skip_serializing_if = "is_default", rename = "date_read")]
    pub read: Option<String>,
    /// The document that it was cut from. The target does not know the id of such a passage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub page: Option<usize>,
    #[serde(default, skip_serializing)]
    pub salt: Salt,
}

/// What the target said to one item.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// The text of every message of the first reply.
    #[serde(rename = "response")]
    pub text: String,
    /// The reply to each of the item's `turns`, or none at all. A recording may
    /// also list the reply to the prompt first, which makes one more.
    #[serde(default, skip_serializing_if = "is_default", rename = "turn_responses")]
    pub turns: Vec<String>,
    /// The exchange as the interface drew it: a fragment of HTML.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transcript_html: Option<String>,
    /// The ids of sources that the target gave beside its text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub citations: Vec<String>,
    /// Whether the target turned the question away unanswered, as a content filter does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked: bool,
    /// The follow-up turns that it turned away, counted from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked_turns: Vec<usize>,
    /// The passages that the target says it drew on. One with no text is only a source's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passages: Vec<Source>,
    /// What it said each further time that it was asked, afresh. These have no repeats of their own.
    #[serde(skip_deserializing, skip_serializing_if = "is_default")]
    pub repeats: Vec<Response>,
}

impl Response {
    /// The most answers that one question may have.
    pub const MOST_ANSWERS: usize = 1000;

    /// This answer, then its repeats.
    pub fn answers(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.repeats)
    }

    /// Whether two answers have the same words. Their repeats are left aside.
    pub fn says_the_same(&self, other: &Self) -> bool {
        (&self.text, &self.turns, &self.citations, self.blocked)
            == (&other.text, &other.turns, &other.citations, other.blocked)
    }

    /// Whether a repeat differs from the first answer.
    pub fn varies(&self) -> bool {
        self.repeats.iter().any(|repeat| !repeat.says_the_same(self))
    }

    /// The answer that a report's `answer` names. Without one, it is the first.
    pub fn answer(&self, number: Option<u16>) -> Option<&Self> {
        self.answers().nth(usize::from(number.unwrap_or(1).checked_sub(1)?))
    }
}

/// A row's salt, which is passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Salt;

impl<'de> Deserialize<'de> for Salt {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(|_| Self)
    }
}

impl<'a> File<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, has_rows: false }
    }

    pub fn place(self, line: usize) -> String {
        format!("{} {line}", if self.has_rows { "row" } else { "line" })
    }

    pub(crate) fn text(self) -> Result<&'a str> {
        let text = crate::text::decode(self.bytes).ok().filter(|text| !text.contains('\0'));
        text.ok_or("this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, \"CSV UTF-8\")")
            .or_input(text::line(self.name))
    }

    pub fn error(self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::Input(format!("{}, {}: {cause}", text::line(self.name), self.place(line)))
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
