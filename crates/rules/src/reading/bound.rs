//! The words that lead up to a figure and follow it, and the bound that they put on it.

use super::token::{Cue, Role, Token};
use crate::list::List;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Maximum,
    Minimum,
}

/// The words since the number before this one in its clause.
pub fn lead(clause: &[Token], at: usize) -> &[Token] {
    let before = &clause[..at];
    &before[before.iter().rposition(Token::is_stated).map_or(0, |last| last + 1)..]
}

/// The words after it, if no number follows in its clause.
pub fn tail(clause: &[Token], at: usize) -> &[Token] {
    Some(&clause[at + 1..]).filter(|after| !after.iter().any(Token::is_stated)).unwrap_or_default()
}

impl Bound {
    /// The bound on the figure at this place of a clause.
    pub fn on(clause: &[Token], at: usize) -> Option<Self> {
        // "Will not pay more than" and "if you earn more than" may agree with either.
        let unsettles = |token: &Token| {
            token.role == Role::Negation
                || token.is_condition()
                || token.cue == Some(Cue::Opposite) && Self::named_by(token).is_none()
        };
        // "Over" counts only beside the figure, and "minimum" anywhere before it.
        let before = lead(clause, at).iter().rev().enumerate();
        let before = before.filter(|(far, token)| *far < 4 || token.is_content());
        let tail = tail(clause, at);
        let tail = &tail[tail.iter().take_while(|token| token.is_in(List::Units)).count()..];
        let after = tail.first().filter(|token| token.role == Role::Function || tail.len() == 1);
        let found = before.map(|(_, token)| token).chain(after).find_map(Self::named_by);
        found.filter(|_| !clause.iter().any(unsettles))
    }

    pub fn named_by(token: &Token) -> Option<Self> {
        match (token.is_in(List::Maximums), token.is_in(List::Minimums)) {
            (true, false) => Some(Self::Maximum),
            (false, true) => Some(Self::Minimum),
            _ => None,
        }
    }
}
