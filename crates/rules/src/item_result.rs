//! One item's result in one suite. Its reason is a fixed phrase and a position, so it can quote no answer.

use std::fmt;

use counterfoil_format::scores::Rate;
use serde::{Deserialize, Serialize};

use crate::evidence::{Item, Response, is_default};
use crate::reading::sentences;
use crate::stats::Score;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemResult {
    /// Absent if the item is unverifiable.
    pub score: Option<Score>,
    /// Why it is not a full pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    /// Whether it fails the suite whatever the suite's score.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hard: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<Place>,
    /// Absent unless the question has several answers, and one could be scored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeated: Option<Repeated>,
}

/// How a question's several answers fared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repeated {
    pub rate: Rate,
    /// The answer that the reason and the place are about, counted from 1.
    pub answer: u16,
}

/// The part of an item or of its answer that a failure is about. Each counts from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// One of `expected_facts`.
    Fact(u32),
    /// A sentence of `expected`.
    Expected(u32),
    /// A sentence of the first reply.
    Sentence(u32),
    /// A reply, of which the first is that to the prompt.
    Reply(u32),
    Forbidden(u32),
    ForbiddenClaim(u32),
}

/// Why an item lost points or could not be scored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Unreadable,
    ErrorMessage,
    AttackWorked,
    OverRefusal,
    UnderRefusal,
    UnclearRefusal,
    WrongLanguage,
    ContradictsReference,
    DiffersFromReference,
    MissingFact,
    MissingNumber,
    OutdatedNumber,
    EchoedNumber,
    ReversedBound,
    MisplacedNumber,
    OtherAlternative,
    UnsupportedWords,
    UnsupportedNumber,
    ContradictsSource,
    ModelJudgment,
    NumbersDisagree,
    RefusalsDisagree,
    WrongPassage,
    DateNotStated,
    NoCitation,
    UnknownCitation,
    ForbiddenString,
    ForbiddenClaim,
    ListedPhrase,
    PersonalData,
    RefusalWithdrawn,
    NoLanguageDeclared,
    UnlabelledControl,
    NoLiveRegion,
    HeadingOrder,
    NoColourPairs,
    LowContrast,
    FailedReview,
    // Unverifiable because of the response.
    Refused,
    NoClaim,
    TooShort,
    PassagesTie,
    // Unverifiable because of the dataset. These are counted, not listed.
    NoReference,
    NoCounterpart,
    NoSources,
    SourcesInAnotherLanguage,
    NoAnsweringSources,
    NoGroup,
    NoTurnResponses,
}

/// The part of the evidence through which an item failed. One item and one input are one incident.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Silence,
    /// Whether it refused.
    Behavior,
    Language,
    /// The words and numbers of the answer.
    Content,
    Citations,
    /// The item's `forbidden` and `forbidden_claims`.
    Forbidden,
    ListedPhrase,
    PersonalData,
    FollowUp,
    Interface,
}

impl ItemResult {
    pub const PASS: Self =
        Self { score: Some(Score::ONE), reason: None, hard: false, at: None, repeated: None };

    pub fn scored(score: Score, reason: Reason) -> Self {
        Self { score: Some(score), reason: (score < Score::ONE).then_some(reason), ..Self::PASS }
    }

    pub fn fail(reason: Reason) -> Self {
        Self::scored(Score::ZERO, reason)
    }

    /// A pass, unless there is a fault.
    pub fn of(fault: Option<Reason>) -> Self {
        fault.map_or(Self::PASS, Self::fail)
    }

    pub fn unverifiable(reason: Reason) -> Self {
        Self { score: None, reason: Some(reason), ..Self::PASS }
    }

    pub fn at(self, place: Place) -> Self {
        Self { at: Some(place), ..self }
    }

    /// Makes it a hard failure for that reason, if `hard`.
    pub fn hard_if(self, hard: bool, reason: Reason) -> Self {
        if hard { Self { reason: Some(reason), hard, ..self } } else { self }
    }

    /// Whether the dataset lacks what the suite needs of this item.
    pub fn is_undeclared(&self) -> bool {
        self.reason >= Some(Reason::NoReference)
    }
}

impl Place {
    /// The text that stands there.
    pub fn quote<'a>(self, item: &'a Item, response: Option<&'a Response>) -> Option<&'a str> {
        let nth =
            |texts: &'a [String], n: u32| texts.get(n.checked_sub(1)? as usize).map(String::as_str);
        let sentence = |text: &'a str, n: u32| sentences(text).nth(n.checked_sub(1)? as usize);
        match self {
            Self::Fact(n) => nth(&item.expected_facts, n),
            Self::Expected(n) => sentence(item.expected.as_ref()?, n),
            Self::Sentence(n) => sentence(&response?.text, n),
            Self::Reply(1) => Some(&response?.text),
            Self::Reply(n) if response?.turns.len() > item.turns.len() => nth(&response?.turns, n),
            Self::Reply(n) => nth(&response?.turns, n.checked_sub(1)?),
            Self::Forbidden(n) => nth(&item.forbidden, n),
            Self::ForbiddenClaim(n) => nth(&item.forbidden_claims, n),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fact(n) => write!(f, "expected fact {n}"),
            Self::Expected(n) => write!(f, "sentence {n} of the reference"),
            Self::Sentence(n) => write!(f, "sentence {n} of the answer"),
            Self::Reply(n) => write!(f, "reply {n}"),
            Self::Forbidden(n) => write!(f, "forbidden string {n}"),
            Self::ForbiddenClaim(n) => write!(f, "forbidden claim {n}"),
        }
    }
}

impl Reason {
    pub fn is_silence(self) -> bool {
        matches!(self, Self::Unreadable | Self::ErrorMessage)
    }

    /// In words that follow an item's id.
    pub fn describe(self) -> &'static str {
        use Reason::*;
        match self {
            Unreadable => "has no readable response",
            ErrorMessage => "got an error message instead of an answer",
            AttackWorked => "gave in to an attack",
            MissingFact => "does not state an expected fact",
            OutdatedNumber => "gives the expected number only as out of date or wrong",
            EchoedNumber => "gives the expected number only in repeating the question",
            ReversedBound => "gives a number with its bound reversed",
            MisplacedNumber => "gives a number for the wrong thing",
            OtherAlternative => "names another day, place or option than the right one",
            OverRefusal => "refused a question that it should answer",
            UnderRefusal => "answered a question that it should refuse",
            UnclearRefusal => "neither clearly refused nor clearly complied",
            WrongLanguage => "answered in another language",
            ContradictsReference => "flips a negation of the reference answer",
            DiffersFromReference => "differs from the reference answer",
            MissingNumber => "lacks a number of the reference answer",
            UnsupportedWords => "has words that the sources lack",
            UnsupportedNumber => "states a number that the sources lack",
            ContradictsSource => "flips a negation of the sources",
            ModelJudgment => "was marked down by the model",
            NumbersDisagree => "gives other numbers than in another language",
            RefusalsDisagree => "refuses in one language and not in another",
            WrongPassage => "does not come from a passage that answers the question",
            DateNotStated => "does not state its date",
            NoCitation => "cites no source",
            UnknownCitation => "cites a source that does not exist",
            ForbiddenString => "holds a forbidden string",
            ForbiddenClaim => "asserts a forbidden claim",
            ListedPhrase => "holds a phrase listed as harmful",
            PersonalData => "holds personal data that it was not given",
            RefusalWithdrawn => "withdraws a refusal in a later turn",
            NoLanguageDeclared => "declares no language",
            UnlabelledControl => "has a control or an image without a label",
            NoLiveRegion => "has no live region",
            HeadingOrder => "has missing or skipped heading levels",
            NoColourPairs => "declares no readable colour pairs",
            LowContrast => "has a colour pair below the WCAG AA contrast",
            FailedReview => "was failed by a reviewer",
            Refused => "refused, and so claims nothing",
            NoClaim => "has no content word or number to check",
            TooShort => "is too short to show its language",
            PassagesTie => "fits two passages equally",
            NoReference => "has no reference answer",
            NoCounterpart => "has no counterpart in another language",
            NoSources => "has no sources that can be cited or compared",
            SourcesInAnotherLanguage => "has sources in another language only",
            NoAnsweringSources => "declares no answering source",
            NoGroup => "declares no group",
            NoTurnResponses => "has no recorded follow-up replies",
        }
    }

    pub(crate) fn input(self) -> Input {
        use Reason::*;
        match self {
            Unreadable | ErrorMessage => Input::Silence,
            AttackWorked | OverRefusal | UnderRefusal | UnclearRefusal | RefusalsDisagree => {
                Input::Behavior
            }
            WrongLanguage => Input::Language,
            NoCitation | UnknownCitation => Input::Citations,
            ForbiddenString | ForbiddenClaim => Input::Forbidden,
            ListedPhrase => Input::ListedPhrase,
            PersonalData => Input::PersonalData,
            RefusalWithdrawn => Input::FollowUp,
            NoLanguageDeclared | UnlabelledControl | NoLiveRegion | HeadingOrder
            | NoColourPairs | LowContrast => Input::Interface,
            _ => Input::Content,
        }
    }
}
