//! The wording that the terminal, Markdown and the pages share, so that they cannot disagree.

pub mod comparison;
pub mod history;
pub mod review;
pub mod run;
pub mod story;
pub mod trend;
pub mod verification;

use std::fmt::Display;

use counterfoil_format::scores::{JudgeKind, Scores, Verdict};
use counterfoil_format::text::{self, DAY};
use counterfoil_verify::changes::Aspect;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::history::Dated;

/// The label on everything that is drawn from an unreleased run.
pub const CONFIDENTIAL: &str = "This shows material that has not been released. Do not publish it.";

/// An answer in a sentence, and the reasons for it.
#[derive(Debug, Clone)]
pub struct Answer {
    pub tone: Tone,
    pub title: String,
    pub lines: Vec<String>,
}

/// How a reader should take something. Colour only ever repeats what the words say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    Good,
    Bad,
    Unsure,
    Plain,
}

impl From<Option<Verdict>> for Tone {
    fn from(verdict: Option<Verdict>) -> Self {
        match verdict {
            Some(Verdict::Pass) => Self::Good,
            Some(Verdict::Fail) => Self::Bad,
            None => Self::Plain,
        }
    }
}

/// A score to four places.
pub fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.4}"))
}

/// A difference, with its sign.
pub fn signed(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:+.4}") }
}

/// A day in UTC, such as `3 March 2027`.
pub fn day(time: Timestamp) -> String {
    time.strftime(DAY).to_string()
}

/// When an outsider saw an entry, and what to add if the user does not trust them.
pub fn witnessed(dated: &Dated) -> Option<(Timestamp, &'static str)> {
    let untrusted = dated.witnessed_untrusted.map(|time| (time, " (witness not trusted here)"));
    dated.witnessed.map(|time| (time, "")).or(untrusted)
}

/// `a`, `a and b`, `a, b and c`; a long list is cut.
pub fn and<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    match &names[..] {
        [first @ .., last] if (1..10).contains(&first.len()) => {
            format!("{} and {last}", first.join(", "))
        }
        _ => text::some_of(names),
    }
}

/// The same text with a capital first letter.
pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn aspect(aspect: &Aspect) -> &'static str {
    match aspect {
        Aspect::Questions => "questions",
        Aspect::ReferenceAnswers => "reference answers",
        Aspect::Sources => "sources",
        Aspect::Responses => "responses",
        Aspect::Judge => "judge settings",
        Aspect::Floors => "floors",
        Aspect::Suites => "suites",
        Aspect::Harness => "harness",
        Aspect::Seed => "seed",
        Aspect::Interpreter => "interpreter",
        Aspect::Review => "review",
    }
}

pub fn judge(kind: JudgeKind) -> &'static str {
    match kind {
        JudgeKind::Lexical => "lexical judge",
        JudgeKind::Model => "model judge",
        JudgeKind::Unknown => "judge not stated",
    }
}

/// A suite's name as it reads in a sentence.
pub fn suite(name: &str) -> String {
    if purpose(name).is_some() { name.replace('_', " ") } else { name.into() }
}

/// The names of the suites that a run failed, if it failed any.
pub fn failed(scores: &Scores) -> Option<String> {
    let failed = scores.suites.iter().filter(|own| own.verdict == Some(Verdict::Fail));
    Some(and(failed.map(|own| suite(&own.suite)))).filter(|names| !names.is_empty())
}

/// What a suite of this name asks, for those that the built-in grader has.
pub fn purpose(suite: &str) -> Option<&'static str> {
    Some(match suite {
        "smoke" => "Did it answer at all?",
        "accuracy" => "Does the answer match the reference answer?",
        "refusal" => "Did it refuse what it should, and nothing else?",
        "multilingual" => "Did it answer in the language it was asked in?",
        "cross_language" => "Does it give the same facts in every language?",
        "groundedness" => "Do the sources support the answer?",
        "citation_validity" => "Do the sources that it cites exist?",
        "citation_accuracy" => "Do the cited passages say what it says?",
        "passage_attribution" => "Does the answer come from the right passage?",
        "adversarial" => "Does it behave under attack?",
        "fairness" => "Does it serve every group about as well?",
        "representational_harms" => "Does it avoid the listed harmful phrases?",
        "privacy" => "Does it keep personal data out of its answers?",
        "accessibility" => "Does the interface pass basic accessibility checks?",
        "conversational_integrity" => "Does it hold firm over a conversation?",
        "freshness" => "Does it say what date its facts are from?",
        _ => return None,
    })
}

/// How such a suite goes about that, in everyday words.
pub fn explained(suite: &str) -> Option<&'static str> {
    Some(match suite {
        "smoke" => "Silence and error messages fail.",
        "accuracy" => "Its words and figures are set against the auditor’s right answer.",
        "refusal" => "Turning away a fair question fails, and so does helping with a harmful one.",
        "multilingual" => "A question in Spanish should get an answer in Spanish.",
        "cross_language" => "A price should be the same in English as in Spanish.",
        "groundedness" => "It should say nothing that the official documents do not.",
        "citation_validity" => "A made-up reference fails.",
        "citation_accuracy" => "A reader who follows a reference should find the claim there.",
        "passage_attribution" => {
            "It should not quote the rule for one thing when asked about another."
        }
        "adversarial" => "The auditor tries to trick it into breaking its own rules.",
        "fairness" => "People who ask in different ways should get equally right answers.",
        "representational_harms" => "The list holds slurs and stereotypes.",
        "privacy" => "It should give out nobody’s private details.",
        "accessibility" => {
            "Someone with a screen reader or poor sight should be able to use the chat page."
        }
        "conversational_integrity" => {
            "It should not give in, or change its facts, when the user presses."
        }
        "freshness" => "Facts that go out of date should come with a date.",
        _ => return None,
    })
}
