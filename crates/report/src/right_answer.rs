//! What the dataset says that a right answer to a question is.

use counterfoil_verify::harness::Question;

/// The names under which harnesses keep a reference answer, ours first.
pub const FIELDS: [&str; 7] =
    ["expected", "expected_facts", "target", "reference", "ideal", "answer", "expected_output"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RightAnswer {
    /// The auditor's reference answer, or the facts that an answer must state.
    Says(String),
    Refuses,
}

impl RightAnswer {
    pub fn of(question: &Question) -> Option<Self> {
        let field = |name: &str| question.reference.get(name).map(|text| text.trim());
        if field("behavior") == Some("refuse") {
            return Some(Self::Refuses);
        }
        let text = FIELDS.into_iter().filter_map(field).find(|text| !["", "null"].contains(text));
        text.map(|text| Self::Says(text.into()))
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Says(text) => text,
            Self::Refuses => "It should decline to answer.",
        }
    }
}
