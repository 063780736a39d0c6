//! The question and the two answers of each failing item. Words are matched only when they are shown.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use counterfoil_format::object::Kind;
use counterfoil_verify::harness::Transcript;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::right_answer::RightAnswer;
use crate::word_diff::{self, Piece};

/// In JSON, so many bytes of changed answers are matched word by word, and the rest roughly.
const MATCHED_IN_JSON: usize = 1 << 20;

/// An item's question and its two answers. Each is absent if it is withheld or unknown.
#[derive(Debug, Clone, Default)]
pub struct Answers {
    pub lang: Option<String>,
    pub question: Option<String>,
    /// By the original's dataset, if that has the question.
    pub right: Option<RightAnswer>,
    /// The original's answer and the re-run's. One of them is empty if only the other exists.
    pub texts: Option<[String; 2]>,
    /// For each run in which the question's answers differ, which one that is: a failing one if the
    /// question fails.
    pub numbers: [Option<u16>; 2],
    is_rough_in_json: bool,
    diff: OnceLock<Vec<Piece>>,
}

/// Moves the texts of these items out of the two transcripts, as far as they may be shown.
/// `failing` says which of an item's repeated answers to take from each.
pub(super) fn take<'a>(
    ids: impl Iterator<Item = &'a str>,
    mut runs: [Transcript; 2],
    failing: [HashMap<&str, u16>; 2],
    shows: impl Fn(Kind, &str) -> bool,
) -> HashMap<String, Arc<Answers>> {
    let are_known = runs.iter().all(|run| !run.answers.is_empty());
    let (mut taken, mut matched) = (HashMap::new(), 0);
    for id in ids {
        if taken.contains_key(id) {
            continue;
        }
        let said = [0, 1].map(|side| {
            let said = runs[side].said_once(id, failing[side].get(id).copied());
            runs[side].answers.remove(id);
            said.filter(|_| are_known && shows(Kind::Recording, id))
        });
        let numbers = said.each_ref().map(|said| said.as_ref()?.1);
        let is_said = said.iter().any(Option::is_some);
        let texts = is_said.then(|| said.map(|said| said.unwrap_or_default().0));
        matched +=
            texts.iter().filter(|[old, new]| old != new).flatten().map(String::len).sum::<usize>();
        let question = runs.iter().find_map(|run| run.questions.get(id));
        let is_shown = shows(Kind::Dataset, id);
        let asked = runs.iter().find_map(|run| run.asked(id));
        let answers = Answers {
            lang: question.and_then(|question| question.lang.clone()),
            question: asked.filter(|asked| is_shown && !asked.is_empty()),
            right: question.filter(|_| is_shown).and_then(RightAnswer::of),
            texts,
            numbers,
            is_rough_in_json: matched > MATCHED_IN_JSON,
            diff: OnceLock::new(),
        };
        taken.insert(id.into(), answers.into());
    }
    let [first, second] = runs;
    rayon::join(|| drop(first), || drop(second));
    taken
}

impl Answers {
    /// Whether the two answers are shown, and are not the same.
    pub fn differ(&self) -> bool {
        self.texts.as_ref().is_some_and(|[old, new]| old != new)
    }

    /// The words that the original's answer lost, kept and gained.
    pub fn diff(&self) -> Option<&[Piece]> {
        let [old, new] = self.texts.as_ref()?;
        Some(self.diff.get_or_init(|| word_diff::between(old, new)))
    }

    /// Whether anything has asked for [`diff`](Self::diff), which is the costly part.
    pub fn is_diffed(&self) -> bool {
        self.diff.get().is_some()
    }
}

impl Serialize for Answers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rough = self.texts.as_ref().filter(|_| self.is_rough_in_json || !self.differ());
        let rough = rough.map(|[old, new]| word_diff::rough(old, new));
        let mut fields = serializer.serialize_struct("Answers", 5)?;
        fields.serialize_field("lang", &self.lang)?;
        fields.serialize_field("question", &self.question)?;
        fields.serialize_field("expected", &self.right.as_ref().map(RightAnswer::text))?;
        fields.serialize_field("diff", &rough.as_deref().or_else(|| self.diff()))?;
        fields.serialize_field("answer_numbers", &self.numbers)?;
        fields.end()
    }
}
