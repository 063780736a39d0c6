//! Whether an answer stands by a figure, or only mentions it.

use crate::case::{Case, Reply};
use crate::item_result::Reason;
use crate::list::List;
use crate::passage::Polarity;
use crate::reading::bound::{self, Bound};
use crate::reading::ties::{REACH, Tied, Ties};
use crate::reading::{Cue, Numbers, Role, Text, Token, Word};

use super::reply::each_sentence;

/// One number of a text, with the clause around it.
#[derive(Clone, Copy)]
pub struct Figure<'a> {
    pub clause: &'a [Token],
    at: usize,
    /// Why the text does not stand by it.
    withdrawn: Option<Reason>,
}

/// The numbers of a text, in order.
pub fn all(tokens: &[Token]) -> impl Iterator<Item = Figure<'_>> {
    Text::clauses_of(tokens).flat_map(|clause| {
        let numbers = (0..clause.len()).filter(|at| clause[*at].is_number());
        numbers.map(move |at| {
            let from = at.saturating_sub(REACH);
            Figure {
                clause: &clause[from..clause.len().min(at + REACH)],
                at: at - from,
                withdrawn: None,
            }
        })
    })
}

/// The numbers of a reply. A reference that denies a figure, or tells of the past, lets the reply
/// do so too.
pub fn given<'a>(case: &Case, reply: &'a Reply, reference: &Text) -> Vec<Figure<'a>> {
    let is_past = |token: &Token| {
        [List::Bygones, List::Past, List::Changes].iter().any(|list| token.is_in(*list))
    };
    let (of_past, negative) = (reference.tokens.iter().any(is_past), reference.has_negation());
    let mut found = Vec::new();
    for (sentence, line) in each_sentence(&reply.text, &reply.plain) {
        let agrees = sentence[0].is_in(List::Affirmations);
        for figure in all(sentence) {
            let repeats = || {
                let is_cue =
                    |token: &Token| token.is_in(List::Echoes) || token.cue == Some(Cue::Refusal);
                !agrees
                    && figure.clause[..figure.at].iter().any(is_cue)
                    && case.asked().numbers.supply(figure.token())
            };
            let withdrawn = match line.ends_with('?') || repeats() {
                true => Some(Reason::EchoedNumber),
                false => (!of_past && figure.is_old() || !negative && figure.is_denied())
                    .then_some(Reason::OutdatedNumber),
            };
            found.push(Figure { withdrawn, ..figure });
        }
    }
    // "It was $212, and is now $150."
    let was =
        |figure: Figure| figure.lead().iter().rev().take(3).any(|token| token.is_in(List::Past));
    for at in (0..found.len()).filter(|_| !of_past) {
        let (old, near) = (found[at], &found[at.saturating_sub(1)..found.len().min(at + 2)]);
        if was(old)
            && near.iter().any(|new| new.stands() && !was(*new) && old.competes_with(new.token()))
        {
            found[at].withdrawn = Some(Reason::OutdatedNumber);
        }
    }
    found
}

/// The place of the answer's own statement of this figure, or why it makes none.
pub fn find(given: &[Figure], wanted: Figure) -> Result<usize, Reason> {
    let mut fault = Reason::MissingNumber;
    for (at, figure) in given.iter().enumerate().filter(|(_, figure)| figure.equals(wanted)) {
        let is_reversed =
            figure.bound().zip(wanted.bound()).is_some_and(|(one, other)| one != other);
        match figure.withdrawn.or(is_reversed.then_some(Reason::ReversedBound)) {
            Some(why) => fault = why,
            None => return Ok(at),
        }
    }
    Err(fault)
}

/// The figures of a reply's `ties` that it neither denies nor only asks about.
pub fn asserted<'a>(reply: &'a Reply, ties: &'a Ties) -> impl Iterator<Item = Tied<'a>> {
    let lines = each_sentence(&reply.text, &reply.plain).filter(|(_, line)| line.ends_with('?'));
    let questions = Vec::from_iter(lines.map(|(tokens, _)| tokens[0].sentence));
    ties.claims().filter(move |figure| questions.binary_search(&figure.sentence()).is_err())
}

impl<'a> Figure<'a> {
    pub fn token(self) -> &'a Token {
        &self.clause[self.at]
    }

    pub fn next(self) -> Option<&'a Token> {
        self.clause.get(self.at + 1)
    }

    pub fn stands(self) -> bool {
        self.withdrawn.is_none()
    }

    /// Whether the two are different numbers of plainly the same kind.
    pub fn competes_with(self, other: &Token) -> bool {
        let (own, theirs) = (self.token().measure, other.measure);
        let alike = own.is_amount() && own.sort == theirs.sort && own.fits(theirs)
            || own.period != 0 && own == theirs
            || self.token().is_phone() && other.is_phone();
        alike && self.token().word != other.word
    }

    fn equals(self, wanted: Self) -> bool {
        let (own, other) = (self.token(), wanted.token());
        // The hour of "9:30" is not "9:00".
        let goes_on = |figure: Self| {
            figure.next().filter(|next| next.is_stated()).is_some_and(|next| {
                next.measure == figure.token().measure && next.measure.is_time_of_day()
            })
        };
        own.word == other.word
            && own.measure.fits(other.measure)
            && own.clock.fits(other.clock)
            && (!goes_on(self) || goes_on(wanted))
            || own.is_phone() && Numbers::of([own]).supply(other)
    }

    fn lead(self) -> &'a [Token] {
        bound::lead(self.clause, self.at)
    }

    fn is_old(self) -> bool {
        let is_from = |token: &Token| ["from", "de"].map(Word::of).contains(&token.word);
        let has_changed = self.lead().iter().any(|token| token.is_in(List::Changes))
            && self.lead().iter().rev().take(2).any(is_from);
        has_changed || self.is_meant_by(|token| token.is_in(List::Bygones))
    }

    /// "It cannot be more than $5" denies no figure.
    fn is_denied(self) -> bool {
        let is_bounded = self
            .lead()
            .iter()
            .rev()
            .take(3)
            .any(|token| token.is_in(List::Maximums) || token.is_in(List::Minimums));
        let is_negated = self.token().measure.is_amount()
            && Polarity::of(self.clause).negates == Some(self.token().stem);
        is_negated && !is_bounded || self.is_meant_by(|token| token.role == Role::Denial)
    }

    /// Whether such a word leads up to it or, failing another number, closely follows it.
    fn is_meant_by(self, is_cue: impl Fn(&Token) -> bool) -> bool {
        self.lead()
            .iter()
            .rev()
            .take(8)
            .chain(bound::tail(self.clause, self.at).iter().take(4))
            .any(is_cue)
    }

    fn bound(self) -> Option<Bound> {
        Bound::on(self.clause, self.at)
    }
}
