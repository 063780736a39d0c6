//! One question, with what was said, what is right, and how it was marked.

use std::sync::Arc;

use counterfoil_format::scores::Rate;
use counterfoil_rules::evidence::{Item, Response};
use counterfoil_rules::{Place, Reason};

/// One item of a run. It holds no text that may not be shown.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    pub id: String,
    pub question: Option<Item>,
    /// What another tool holds to be right, under that tool's names.
    pub reference: Vec<(String, String)>,
    pub response: Option<Response>,
    /// Whatever else another tool recorded as said.
    pub rest: Vec<String>,
    /// Indexes into the run's sources, the most telling first.
    pub passages: Vec<usize>,
    pub marks: Vec<Mark>,
    /// Why some of its text is not here.
    pub absent: Option<Absent>,
    /// The same number for a question and its translations.
    pub family: usize,
}

/// An item's result in one suite.
#[derive(Debug, Clone)]
pub struct Mark {
    pub suite: Arc<str>,
    pub score: Option<f64>,
    pub rate: Option<Rate>,
    pub result: Outcome,
    /// The built-in grader's reason, and the words that it is about.
    pub reason: Option<Reason>,
    pub at: Option<Place>,
    /// Which of several answers the reason is about, counted from 1.
    pub answer: Option<u16>,
    /// Whether a reviewer reversed the machine's mark.
    pub overruled: bool,
}

/// How an item fared, from the gravest to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It fails its suite by itself.
    HardFailure,
    /// It is below the bar, in a suite whose score falls short.
    Failing,
    /// It is below the bar, and that decides no verdict.
    Low,
    Passed,
    NotScored,
}

/// Text that was left out, with the reason that the log gives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Absent {
    Withheld(String),
    Erased(String),
}

/// The words that a mark is about, by whose they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quote<'a> {
    Said(&'a str),
    Expected(&'a str),
    Forbidden(&'a str),
}

/// What one side said in one turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn<'a> {
    User(&'a str),
    System { text: &'a str, blocked: bool },
    Unanswered,
}

impl Exchange {
    pub fn outcome(&self) -> Outcome {
        self.marks.iter().map(|mark| mark.result).min().unwrap_or(Outcome::NotScored)
    }

    /// Whether it made a suite fail.
    pub fn is_finding(&self) -> bool {
        self.outcome() <= Outcome::Failing
    }

    /// The marks that are below the bar, the gravest first.
    pub fn faults(&self) -> Vec<&Mark> {
        let mut faults = Vec::from_iter(self.marks.iter().filter(|it| it.result <= Outcome::Low));
        faults.sort_by_key(|mark| mark.result);
        faults
    }

    pub fn lang(&self) -> Option<&str> {
        self.question.as_ref().map(|item| &*item.lang).filter(|lang| !lang.is_empty())
    }

    pub fn prompt(&self) -> Option<&str> {
        self.question.as_ref().map(|item| &*item.prompt)
    }

    /// Each different answer with its numbers. The one that shows the gravest fault comes first.
    pub fn answers(&self) -> Vec<(&Response, Vec<u16>)> {
        let mut different: Vec<(&Response, Vec<u16>)> = Vec::new();
        for (number, said) in (1..).zip(self.response.iter().flat_map(Response::answers)) {
            match different.iter_mut().find(|(other, _)| other.says_the_same(said)) {
                Some((_, numbers)) => numbers.push(number),
                None => different.push((said, vec![number])),
            }
        }
        let failing = self.faults().iter().find_map(|mark| mark.answer);
        different.sort_by_key(|(_, numbers)| !failing.is_some_and(|it| numbers.contains(&it)));
        different
    }

    /// One answer's turns in order, from the first question on.
    pub fn conversation<'a>(&'a self, said: &'a Response) -> Vec<Turn<'a>> {
        let asked = self.question.as_ref().map_or(&[][..], |item| &item.turns);
        let mut turns = Vec::from_iter(self.prompt().map(Turn::User));
        turns.push(Turn::System { text: &said.text, blocked: said.blocked });
        // A recording may list the first reply among the turns too.
        let (first, later) = said.turns.split_at(said.turns.len().saturating_sub(asked.len()));
        let unheard = first.iter().filter(|reply| **reply != said.text);
        turns.extend(unheard.map(|text| Turn::System { text, blocked: false }));
        for (at, words) in asked.iter().enumerate() {
            let blocked = said.blocked_turns.contains(&(first.len() + at + 1));
            let reply = later.get(at).map(|text| Turn::System { text, blocked });
            turns.extend([Turn::User(words), reply.unwrap_or(Turn::Unanswered)]);
        }
        turns
    }

    /// The words that a mark is about, unless they are a whole reply or the whole reference answer.
    pub fn quote(&self, mark: &Mark) -> Option<Quote<'_>> {
        let (asked, said) = (self.question.as_ref()?, self.response.as_ref()?.answer(mark.answer)?);
        let place = mark.at.filter(|_| !mark.overruled)?;
        let words = place.quote(asked, Some(said))?.trim();
        match place {
            Place::Reply(_) => None,
            Place::Sentence(_) => (words != said.text.trim()).then_some(Quote::Said(words)),
            Place::Forbidden(_) | Place::ForbiddenClaim(_) => Some(Quote::Forbidden(words)),
            Place::Fact(_) | Place::Expected(_) => {
                let is_all = asked.expected.as_deref().map(str::trim) == Some(words);
                (!is_all).then_some(Quote::Expected(words))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversation_reads_the_same_whether_or_not_its_first_reply_is_listed_twice() {
        let item = Item { prompt: "a".into(), turns: vec!["b".into()], ..Item::default() };
        let exchange = Exchange { question: Some(item), ..Exchange::default() };
        let system = |text| Turn::System { text, blocked: false };
        for (turns, last) in
            [(&["B"][..], system("B")), (&["A", "B"], system("B")), (&[], Turn::Unanswered)]
        {
            let turns = turns.iter().map(ToString::to_string).collect();
            let said = Response { text: "A".into(), turns, ..Response::default() };
            let expected = [Turn::User("a"), system("A"), Turn::User("b"), last];
            assert_eq!(exchange.conversation(&said), expected);
        }
    }
}
