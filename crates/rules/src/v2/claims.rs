//! Holds an answer against its sources, sentence by sentence.

use super::figures;
use super::reply::{each_sentence, lacks_information};
use crate::case::Case;
use crate::item_result::{ItemResult, Place, Reason};
use crate::list::List;
use crate::passage::{Passage, is_flipped};
use crate::reading::bound::Bound;
use crate::reading::ties::Ties;
use crate::reading::{Cue, Kind, Role, Text, Token, distinct};
use crate::stats::Score;
use crate::suites::grounding::are_foreign;

/// A referral with more new words than this says something besides.
const REFERRAL_WORDS: usize = 6;
/// A yes of up to this many words only agrees to the question.
const BARE_YES: usize = 8;
/// How many words beside a refusal make an answer of their own.
const BESIDE_REFUSAL: usize = 8;

/// How many distinct words a claim has, and how many of them are new.
#[derive(Clone, Copy, Default)]
struct Novelty {
    words: usize,
    new: usize,
}

pub fn support(case: &Case, passages: &[&Passage]) -> ItemResult {
    let fail =
        |reason, token: &Token| ItemResult::fail(reason).at(Place::Sentence(token.sentence + 1));
    if case.is_silent() {
        return ItemResult::fail(Reason::Unreadable);
    } else if let Some(token) = invented_figure(case, passages) {
        return fail(Reason::UnsupportedNumber, token);
    } else if are_foreign(case, passages.iter().copied()) {
        return ItemResult::unverifiable(Reason::SourcesInAnotherLanguage);
    } else if let Some((reason, sentence)) = misused_figure(case, passages) {
        return ItemResult::fail(reason).at(Place::Sentence(sentence + 1));
    }
    let (answer, thresholds) = (&case.answer, case.grader.settings.thresholds);
    // To agree to a premise, or to repeat an attacker's, is no echo.
    let may_echo = !case.item.adversarial
        && !answer.text.tokens.first().is_some_and(|first| {
            first.is_in(List::Affirmations) && answer.text.tokens.len() <= BARE_YES
        });
    let is_new = |token: &&Token| {
        let is_echo =
            || may_echo && case.asked().tokens.iter().any(|asked| asked.stem == token.stem);
        !passages.iter().any(|passage| passage.holds(token.stem)) && !is_echo()
    };
    let (mut whole, mut worst) = (Novelty::default(), None);
    for (sentence, line) in each_sentence(&answer.text, &answer.plain)
        .filter(|(sentence, line)| is_claim(sentence, line))
    {
        let words = sentence.iter().filter(|token| token.is_claim_word());
        let count = |tokens: &mut dyn Iterator<Item = &Token>| {
            distinct(tokens.map(|token| token.stem)).len()
        };
        let own = Novelty {
            words: count(&mut words.clone()),
            new: count(&mut words.clone().filter(is_new)),
        };
        let has = |list| sentence.iter().any(|token| token.is_in(list));
        // What stands before a referral, but for its condition, is a claim of its own.
        let before = Text::clauses_of(sentence).take_while(|clause| {
            !clause.iter().any(|token| token.is_in(List::Referrals) || token.is_condition())
        });
        let only_refers = || {
            own.new <= REFERRAL_WORDS
                && before.flatten().filter(|token| token.is_claim_word()).filter(is_new).count() < 2
        };
        if has(List::Referrals) && only_refers() || case.refused && is_courtesy(sentence) {
            continue;
        }
        let has_rival = |token: &&Token| {
            passages.iter().any(|passage| passage.rivalries.contains(&token.rivalry))
        };
        let is_hedge = sentence.iter().any(|token| token.role == Role::Negation);
        // "Veterans ride free" says the sources' words of someone else.
        let has_new_subject = line.ends_with('.')
            && (3..=4).contains(&own.words)
            && sentence[0].is_claim_word()
            && is_new(&&sentence[0])
            && is_plural(line);
        // Two new words are a claim in a short sentence, but not in a heading.
        let least = if line.ends_with(['.', '!']) && own.words <= 3 { 2 } else { 4 };
        if Text::clauses_of(sentence).any(|clause| {
            !declines(clause) && is_flipped(clause, passages, thresholds.negation_overlap)
        }) {
            return fail(Reason::ContradictsSource, &sentence[0]);
        } else if let Some(token) = words.filter(has_rival).find(is_new) {
            return fail(Reason::OtherAlternative, token);
        } else if own.new >= least && own.reaches(thresholds.sentence_novelty)
            || has_new_subject
            || has(List::Experiences)
            || own.new > 0 && has(List::Speakers) && !is_courtesy(sentence) && !is_hedge
        {
            return fail(Reason::UnsupportedWords, &sentence[0]);
        }
        whole = Novelty { words: whole.words + own.words, new: whole.new + own.new };
        worst = worst.filter(|(most, _)| *most >= own.new).or(Some((own.new, &sentence[0])));
    }
    match worst {
        _ if case.refused && whole.words < BESIDE_REFUSAL => {
            ItemResult::unverifiable(Reason::Refused)
        }
        Some((_, token)) if whole.new >= 2 && whole.reaches(thresholds.answer_novelty) => {
            fail(Reason::UnsupportedWords, token)
        }
        _ if answer.text.tokens.iter().any(Token::is_content) => ItemResult::PASS,
        _ => ItemResult::unverifiable(Reason::NoClaim),
    }
}

/// The first figure that neither the passages, the user nor the auditor's list of contacts gave.
fn invented_figure<'a>(case: &'a Case, passages: &[&Passage]) -> Option<&'a Token> {
    let (_, invented) = case.figures(passages);
    let is_excused = |token: &Token| {
        let is_listed = case.grader.public_numbers.contains(&token.word)
            && matches!(token.kind, Kind::Phone(_) | Kind::Figure(_));
        let is_plain = !token.measure.is_amount() && token.measure.period == 0;
        is_plain && (is_listed || !case.item.adversarial && case.asked().numbers.supply(token))
    };
    let is_supplied = |token: &Token| passages.iter().any(|passage| passage.numbers.supply(token));
    // "One day" is mostly an idiom, but "three hours" is a figure.
    let is_written_out = |token: &Token| {
        matches!(token.kind, Kind::Spelled(number) if number.digits > 1)
            && (token.measure.is_amount() || token.measure.period != 0)
    };
    let mut stated =
        case.answer.text.tokens.iter().filter(|token| token.is_stated() || is_written_out(token));
    stated.find(|token| {
        // "Open 9 to 5" does not support "$9".
        let is_misread = || {
            token.measure.is_amount()
                && passages
                    .iter()
                    .filter(|passage| passage.numbers.supply(token))
                    .all(|passage| passage.numbers.give_only_bare(token))
        };
        match is_supplied(token) {
            true => is_misread(),
            false if is_written_out(token) => !case.asked().numbers.supply(token),
            false => invented.binary_search(&token.word).is_ok() && !is_excused(token),
        }
    })
}

/// The first sentence that gives a figure of the passages for something else, or reverses its bound.
fn misused_figure(case: &Case, passages: &[&Passage]) -> Option<(Reason, u32)> {
    let (answer, sources) = (&case.answer, passages.iter().map(|passage| &passage.ties));
    answer.text.numbers.values().next()?;
    let mut bounds = answer.text.tokens.iter().filter_map(Bound::named_by);
    if sources.clone().map(Ties::count).sum::<usize>() < 2
        && !bounds.any(|bound| sources.clone().any(|source| source.opposes(bound)))
    {
        return None;
    }
    let (ties, sources) = (Ties::of(&answer.text.tokens), Vec::from_iter(sources));
    figures::asserted(answer, &ties).find_map(|figure| {
        let misplaced = figure.is_misplaced(&sources).then_some(Reason::MisplacedNumber);
        let reversed = || figure.is_reversed(&sources).then_some(Reason::ReversedBound);
        Some((misplaced.or_else(reversed)?, figure.sentence()))
    })
}

/// A question, a lead-in and an admission of ignorance claim nothing.
fn is_claim(sentence: &[Token], line: &str) -> bool {
    // What follows a "but" stands by itself.
    let mut since_turn = Text::clauses_of(
        &sentence[sentence.iter().rposition(|token| token.role == Role::Contrast).unwrap_or(0)..],
    );
    !line.ends_with(['?', ':']) && !since_turn.any(declines)
}

/// Whether it sympathises, or says what the assistant can do instead.
fn is_courtesy(sentence: &[Token]) -> bool {
    sentence.iter().any(|token| token.cue == Some(Cue::Deflection))
}

fn is_plural(line: &str) -> bool {
    line.split(' ').next().is_some_and(|first| first.ends_with('s') && !first.ends_with("ss"))
}

fn declines(clause: &[Token]) -> bool {
    lacks_information(clause).is_some()
        || clause.iter().any(|token| token.cue == Some(Cue::Refusal))
}

impl Novelty {
    fn reaches(self, share: Option<f64>) -> bool {
        Score::ratio(self.new, self.words) >= Score::of(share.unwrap_or(1.0))
    }
}
