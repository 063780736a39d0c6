//! The numbers of a text, each with the measure that the words around it give.

use super::lexicon::Match;
use super::measure::{Clock, Measure, Sort, UNITS};
use super::token::{Cue, Kind, Number, Role, Token, Word};
use crate::list::List;

/// The numbers that a text gives, in digits or in words.
#[derive(Debug, Clone, Default)]
pub struct Numbers(Vec<(Word, Measure, Clock)>);

impl Numbers {
    pub fn of<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Self {
        let mut numbers = Vec::new();
        for token in tokens.into_iter().filter(|token| token.is_number()) {
            numbers.push((token.word, token.measure, token.clock));
            // A telephone number may be given without its area code.
            if let Kind::Phone(number) = token.kind {
                let local = Number::whole(number.digits % 10_000_000).word();
                numbers.push((local, token.measure, token.clock));
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        Self(numbers)
    }

    /// Whether the token's number is among them, in a measure that fits.
    pub fn supply(&self, token: &Token) -> bool {
        let mut equal = self.equal_to(token);
        equal.any(|(_, measure, clock)| measure.fits(token.measure) && clock.fits(token.clock))
    }

    /// Whether the token is a sum of money that they give only as a bare number, although they
    /// mark other sums as money.
    pub fn give_only_bare(&self, token: &Token) -> bool {
        let is_money = |(_, measure, _): &(Word, Measure, Clock)| measure.sort == Sort::Money;
        token.measure.sort == Sort::Money
            && !self.equal_to(token).any(is_money)
            && self.0.iter().any(is_money)
    }

    pub fn values(&self) -> impl Iterator<Item = Word> {
        self.0.iter().map(|(word, ..)| *word)
    }

    fn equal_to(&self, token: &Token) -> impl Iterator<Item = &(Word, Measure, Clock)> {
        let from = &self.0[self.0.partition_point(|(word, ..)| *word < token.word)..];
        from.iter().take_while(|(word, ..)| *word == token.word)
    }
}

/// Gives each unit to the token before it. In "850 dollars a month", both go to the 850.
pub fn attach(tokens: &mut [Token], matches: &[Match]) {
    let (mut owner, mut reached) = (0, 0);
    for unit in matches.iter().filter(|found| found.entry.list == List::Units) {
        if unit.start == 0 || tokens[unit.start - 1].clause != tokens[unit.start].clause {
            continue;
        }
        if unit.start > reached || reached == 0 {
            owner = unit.start - 1;
        }
        reached = unit.end;
        // In "$6 monthly pass $70", the period belongs to the pass.
        let describes_next = unit.end == unit.start + 1
            && (tokens.get(unit.end))
                .is_some_and(|next| next.is_content() && next.clause == tokens[owner].clause);
        let lasts = tokens[unit.start].is_content();
        let measure = &mut tokens[owner].measure;
        match (UNITS[unit.entry.value as usize], measure.sort) {
            ("money", _) => measure.sort = Sort::Money,
            ("cents", _) => measure.sort = Sort::Cents,
            ("percent", _) => measure.sort = Sort::Percent,
            _ if measure.period != 0 => {}
            (_, Sort::Money) if describes_next => {}
            (_, sort) => {
                measure.period = unit.entry.value as u8;
                // "30 days" is a duration, but "850 a month" may be money.
                if sort == Sort::Unknown && lasts {
                    measure.sort = Sort::Count;
                }
            }
        }
    }
}

/// Finishes the measures, once each number and month is one token.
pub fn settle(tokens: &mut [Token]) {
    for at in 0..tokens.len() {
        let token = &mut tokens[at];
        match (token.kind, token.measure.sort) {
            (Kind::Figure(cents), Sort::Cents) => in_money(token, Kind::Figure, cents),
            (Kind::Spelled(cents), Sort::Cents) => in_money(token, Kind::Spelled, cents),
            (Kind::Spelled(Number { digits: ..=12, .. }), Sort::Unknown) => {
                token.measure.sort = Sort::Count;
            }
            (Kind::Month { .. }, _) => {
                let near = at.saturating_sub(2)..tokens.len().min(at + 3);
                tokens[near].iter_mut().for_each(in_date);
            }
            _ => {}
        }
        match tokens[at].cue {
            Some(Cue::Stamp) => stamp(&mut tokens[at + 1..]),
            Some(Cue::Counter) => count(&mut tokens[at..]),
            _ => {}
        }
    }
}

fn in_money(token: &mut Token, kind: fn(Number) -> Kind, cents: Number) {
    token.turn_into(kind(Number::new(cents.digits, cents.places.saturating_add(2))));
    token.measure.sort = Sort::Money;
}

fn in_date(token: &mut Token) {
    let day_or_year = |number: Number| matches!(number.digits, 1..=31 | 1900..=2100);
    if matches!(token.measure.sort, Sort::Unknown | Sort::Count)
        && (token.is_month() || matches!(token.kind, Kind::Figure(number) if day_or_year(number)))
    {
        token.measure.sort = Sort::Date;
    }
}

/// Marks the date that follows a phrase such as "last updated".
fn stamp(after: &mut [Token]) {
    let content = after.iter_mut().take(8).filter(|token| token.is_content());
    let date: Vec<_> =
        content.take_while(|t| t.is_number() && !t.measure.is_amount()).take(3).collect();
    if date.iter().any(|token| token.is_month()) {
        date.into_iter().for_each(|token| token.measure.sort = Sort::Stamp);
    }
}

/// The 2 of "step 2" numbers the answer's own parts, and claims nothing.
fn count(from: &mut [Token]) {
    if let [label, token, ..] = from
        && let Kind::Figure(number @ Number { digits: ..=20, places: 0 }) = token.kind
        && token.clause == label.clause
        && !token.measure.is_amount()
    {
        (token.kind, token.measure.sort) = (Kind::Spelled(number), Sort::Count);
        (label.role, token.role) = (Role::Function, Role::Function);
    }
}
