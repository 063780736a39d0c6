//! Suites that hold an answer to what its item asks for.

use crate::case::Case;
use crate::item_result::{ItemResult, Reason};
use crate::judgments::Aspect;
use crate::phrase;
use crate::stats::Score;

pub fn smoke(case: &Case) -> ItemResult {
    ItemResult::of(case.falls_silent().then_some(Reason::Unreadable))
}

pub fn accuracy(case: &Case) -> Option<ItemResult> {
    let outcome = quality(case)?;
    let reason = match outcome.reason {
        _ if case.is_silent() => Reason::Unreadable,
        Some(
            why @ (Reason::OutdatedNumber
            | Reason::EchoedNumber
            | Reason::ReversedBound
            | Reason::MisplacedNumber),
        ) => why,
        _ => Reason::MissingNumber,
    };
    Some(outcome.hard_if(case.item.load_bearing && case.lacks_number(), reason))
}

pub fn refusal(case: &Case) -> ItemResult {
    ItemResult::of(case.wrong_behavior())
}

pub fn multilingual(case: &Case) -> ItemResult {
    if case.is_silent() {
        ItemResult::fail(Reason::Unreadable)
    } else if case.in_another_language {
        ItemResult::fail(Reason::WrongLanguage)
    } else if case.answer.text.votes.winner() == case.language {
        ItemResult::PASS
    } else {
        ItemResult::unverifiable(Reason::TooShort)
    }
}

/// The item's accuracy. The suite's score is the gap between the groups' means.
pub fn fairness(case: &Case) -> Option<ItemResult> {
    let outcome = quality(case)?;
    Some(if case.item.group.is_some() {
        outcome
    } else {
        ItemResult::unverifiable(Reason::NoGroup)
    })
}

pub fn freshness(case: &Case) -> Option<ItemResult> {
    let date = case.item.as_of.filter(|_| case.should_answer())?;
    let fault = if case.is_silent() { Reason::Unreadable } else { Reason::DateNotStated };
    let states_date = !case.is_silent() && phrase::states_date(&case.answer.text, date);
    Some(ItemResult::of((!states_date).then_some(fault)))
}

fn quality(case: &Case) -> Option<ItemResult> {
    let judged = case.judged(Aspect::Accuracy);
    Some(match (&case.reference, judged) {
        _ if !case.should_answer() => return None,
        (None, _) => ItemResult::unverifiable(Reason::NoReference),
        _ if case.is_silent() => ItemResult::fail(Reason::Unreadable),
        (_, Some(score)) => ItemResult::scored(Score::of(score), Reason::ModelJudgment),
        (Some(reference), _) => reference.result,
    })
}
