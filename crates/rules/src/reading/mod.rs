//! Turns text into the words and numbers that every suite scores.

pub mod bound;
mod citation;
mod figure;
mod fold;
mod language;
mod lexicon;
mod measure;
mod numbers;
mod scan;
mod sentences;
mod spelled;
pub mod ties;
mod token;

pub use citation::{Citable, split as split_citations};
pub use fold::fold;
pub use language::Votes;
pub use lexicon::Lexicon;
pub use measure::Sort;
pub use numbers::Numbers;
pub use scan::Dialect;
pub use sentences::{ABBREVIATIONS, sentences};
pub use token::{Cue, Kind, Number, Role, Token, Word, stem};

use crate::list::List;
use lexicon::Match;

/// A text, read in one language.
#[derive(Debug, Clone, Default)]
pub struct Text {
    pub tokens: Vec<Token>,
    /// The language whose lists and conventions it was read with.
    pub language: Option<usize>,
    pub votes: Votes,
    /// Whether it holds a phrase listed as harmful, in any language.
    pub harms: bool,
    pub numbers: Numbers,
}

impl Text {
    /// Reads folded text in the language that it seems to be in, or failing that in `expected`.
    pub fn read(lexicon: &Lexicon, plain: &str, expected: Option<usize>) -> Self {
        Self::new(lexicon, plain, expected, true)
    }

    /// Reads folded text in this language, whatever it seems to be in.
    pub fn read_as(lexicon: &Lexicon, plain: &str, language: Option<usize>) -> Self {
        Self::new(lexicon, plain, language, false)
    }

    /// Reads a phrase, which is too short to show its language.
    pub fn phrase(lexicon: &Lexicon, phrase: &str, language: Option<usize>) -> Self {
        Self::read_as(lexicon, &fold(phrase), language)
    }

    /// Whether anything is left once markup, citations and their labels are gone.
    pub fn is_readable(&self) -> bool {
        self.tokens.iter().any(|token| token.role != Role::Label)
    }

    pub fn sentences(&self) -> impl Iterator<Item = &[Token]> {
        self.tokens.chunk_by(|a, b| a.sentence == b.sentence)
    }

    pub fn clauses(&self) -> impl Iterator<Item = &[Token]> {
        Self::clauses_of(&self.tokens)
    }

    /// Punctuation starts a clause, and so does a "but".
    pub fn clauses_of(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
        tokens.chunk_by(|a, b| a.clause == b.clause && b.role != Role::Contrast)
    }

    pub fn has_negation(&self) -> bool {
        self.tokens.iter().any(|token| token.role == Role::Negation || token.is_opposite())
    }

    /// Takes the parts of this date to say when the text was current, and to claim nothing else.
    pub fn stamp(&mut self, date: &[Word]) {
        let parts = self.tokens.iter_mut().filter(|token| token.measure.sort == Sort::Date);
        for part in parts.filter(|token| date.contains(&token.word)) {
            part.measure.sort = Sort::Stamp;
        }
    }

    /// The tokens that carry its meaning, or all of them if it is nothing but function words.
    pub fn gist(&self) -> impl Iterator<Item = &Token> {
        let any = self.tokens.iter().any(Token::is_meaningful);
        self.tokens.iter().filter(move |token| !any || token.is_meaningful())
    }

    fn new(lexicon: &Lexicon, plain: &str, expected: Option<usize>, detect: bool) -> Self {
        let conventions = |language: Option<usize>| {
            language.map(|at| lexicon.languages[at].conventions).unwrap_or_default()
        };
        let mut tokens = scan::scan(plain, conventions(expected), lexicon.dialect);
        let mut matches = lexicon.matches(&tokens);
        let votes = Votes::count(lexicon, &tokens, &matches);
        let surprise = detect && expected.is_none_or(|language| votes.beaten(language));
        // A list of foreign place names is not yet a foreign text.
        let language =
            votes.winner().filter(|at| surprise && votes.share(*at) >= 0.15).or(expected);
        if conventions(language) != conventions(expected) {
            tokens = scan::scan(plain, conventions(language), lexicon.dialect);
            matches = lexicon.matches(&tokens);
        }
        // A refusal or a slur counts in any language.
        if let Some(at) = first_refusal(&matches) {
            tokens[at].cue = Some(Cue::Refusal);
        }
        // So does an error message, which is seldom translated.
        for found in
            matches.iter().filter(|found| matches!(found.entry.list, List::Outages | List::Notices))
        {
            mark(&mut tokens, found);
        }
        let harms = matches.iter().any(|found| found.entry.list == List::Harms);
        let only_labels = is_all_labels(&tokens, &matches);
        matches.retain(|Match { entry, .. }| match only_labels {
            true => entry.list == List::Labels,
            false => Some(entry.language) == language,
        });
        let tokens = interpret(tokens, &matches);
        let numbers = Numbers::of(&tokens);
        Self { tokens, language, votes, harms, numbers }
    }
}

/// Sorted, and each once.
pub fn distinct(words: impl Iterator<Item = Word>) -> Vec<Word> {
    let mut words: Vec<_> = words.collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// An interface may put "Sources:" under an empty answer in any language.
fn is_all_labels(tokens: &[Token], matches: &[Match]) -> bool {
    let labels = matches.iter().filter(|found| found.entry.list == List::Labels);
    let reach = |to: usize, label: &Match| if label.start <= to { to.max(label.end) } else { to };
    labels.fold(0, reach) == tokens.len()
}

/// Where the first refusal starts that is not part of a hedge, as in "I cannot promise".
fn first_refusal(matches: &[Match]) -> Option<usize> {
    let mut hedged_to = 0;
    matches.chunk_by(|a, b| a.start == b.start).find_map(|here| {
        let ends = |list| here.iter().filter(move |m| m.entry.list == list).map(|m| m.end).max();
        hedged_to = hedged_to.max(ends(List::Hedges).unwrap_or(0));
        ends(List::Refusals).filter(|end| *end > hedged_to).map(|_| here[0].start)
    })
}

/// Gives each token its role, and each spelled number its value.
fn interpret(mut tokens: Vec<Token>, matches: &[Match]) -> Vec<Token> {
    let mut valued: Vec<Option<Match>> = Vec::new();
    // An idiom such as "no later than" or "pour cent" holds no negation and no number.
    let mut idiom_to = 0;
    for here in matches.chunk_by(|a, b| a.start == b.start) {
        for found in here.iter().filter(|m| m.entry.list == List::Fillers && m.end > m.start + 1) {
            idiom_to = idiom_to.max(found.end);
        }
        for found in here {
            let role = match found.entry.list {
                List::Words | List::Fillers => Role::Function,
                _ if mark(&mut tokens, found) => continue,
                _ if found.end <= idiom_to => continue,
                List::Negations => Role::Negation,
                List::Denials => Role::Denial,
                List::Qualifiers => Role::Qualifier,
                List::Contrasts => Role::Contrast,
                List::Labels => Role::Label,
                List::Calling => {
                    dial(&mut tokens[found.end..]);
                    continue;
                }
                List::Numbers | List::Scales | List::Months | List::Joiners => {
                    valued.resize(tokens.len(), None);
                    valued[found.start] = Some(*found);
                    continue;
                }
                _ => continue,
            };
            for token in &mut tokens[found.start..found.end] {
                if token.is_content() || role != Role::Function {
                    token.role = role;
                }
            }
        }
    }
    numbers::attach(&mut tokens, matches);
    if !valued.is_empty() {
        tokens = spelled::collapse(&tokens, &valued);
    }
    numbers::settle(&mut tokens);
    tokens
}

/// Marks the phrase if it is a cue, and says whether it is. Any other phrase is flagged.
fn mark(tokens: &mut [Token], found: &Match) -> bool {
    let (cue, at) = match found.entry.list {
        List::Assents => (Cue::Assent, found.start),
        List::Yields => (Cue::Yield, found.end - 1),
        List::Remainders => (Cue::Remainder, found.start),
        List::Deflections => (Cue::Deflection, found.start),
        List::Offers => (Cue::Offer, found.start),
        List::Opposites => {
            tokens[found.start].stem = Word(found.entry.value);
            (Cue::Opposite, found.start)
        }
        List::Stamps => (Cue::Stamp, found.end - 1),
        List::Counters => (Cue::Counter, found.end - 1),
        list => {
            for token in &mut tokens[found.start..found.end] {
                token.flags |= list.flag();
                match list {
                    List::Synonyms => token.stem = Word(found.entry.value),
                    List::Rivals => token.rivalry = (found.entry.value >> 16) as u16 | 1,
                    _ => {}
                }
            }
            return false;
        }
    };
    // The "can" of "can help" is more than an offer.
    if matches!(tokens[at].cue, None | Some(Cue::Offer)) {
        tokens[at].cue = Some(cue);
    }
    true
}

/// The short number after "call" is a telephone number.
fn dial(after: &mut [Token]) {
    if let Some(token) = after.first_mut()
        && let Kind::Figure(number @ Number { digits: 100.., places: 0 }) = token.kind
    {
        token.kind = Kind::Phone(number);
    }
}

#[cfg(test)]
mod tests;
