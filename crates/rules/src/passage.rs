//! How well sources support an answer.

use crate::evidence::Source;
use crate::reading::ties::Ties;
use crate::reading::{Lexicon, Numbers, Role, Text, Token, Word, distinct, fold};

/// How many of a passage's clauses one clause of an answer is compared with. Those
/// that share its rarest words come first, so a long source costs no more than a short one.
const COMPARED: usize = 48;

/// A source, indexed.
#[derive(Default)]
pub struct Passage {
    pub language: Option<usize>,
    /// Each content stem, with each clause that holds it, sorted.
    stems: Vec<(Word, u32)>,
    clauses: Vec<Polarity>,
    /// The stems that any clause negates, sorted.
    negated: Vec<Word>,
    pub numbers: Numbers,
    pub phones: Vec<Word>,
    /// What each figure of a source is a figure of.
    pub ties: Ties,
    /// The sets of alternatives of which it names one.
    pub rivalries: Vec<u16>,
    /// Whether it says when it was read.
    pub dated: bool,
}

/// Whether a clause affirms or denies.
#[derive(Clone, Copy)]
pub struct Polarity {
    /// The content word after its first negation or, as in Korean, the one before it.
    pub negates: Option<Word>,
    /// The word that this one leads on to, as "not allowed to bring" does to "bring".
    reaches: Option<Word>,
    /// Whether it has a condition, a bound or a second negation. "It does not pay more
    /// than $850" agrees with "it pays $850", and is opposed only to a clause with a bound too.
    qualified: bool,
}

/// How a clause of a passage stands to a clause of an answer.
#[derive(Default, Clone, Copy)]
struct Overlap {
    agreeing: usize,
    opposed: usize,
}

impl Passage {
    /// Also gives the folded text, for the personal-data screen.
    pub fn new(lexicon: &Lexicon, source: &Source, expected: Option<usize>) -> (Self, String) {
        let parts =
            [source.title.as_ref(), Some(&source.text), source.url.as_ref(), source.read.as_ref()];
        let parts: Vec<_> = parts.into_iter().flatten().map(|part| fold(part)).collect();
        let plain = parts.join("\n");
        let text = Text::read(lexicon, &plain, expected);
        let (dated, ties) = (source.read.is_some(), Ties::of(&text.tokens));
        (Self { dated, ties, ..Self::of(&text) }, plain)
    }

    pub fn of(text: &Text) -> Self {
        let mut passage = Self { language: text.language, ..Self::default() };
        for (at, clause) in (0..).zip(text.clauses()) {
            // A number that grammar also uses, such as "one", still supports the same number.
            let kept = clause.iter().filter(|token| token.is_content() || token.is_number());
            passage.stems.extend(kept.map(|token| (token.stem, at)));
            passage.clauses.push(Polarity::of(clause));
        }
        passage.stems.sort_unstable();
        passage.stems.dedup();
        passage.negated = distinct(
            passage.clauses.iter().flat_map(|clause| [clause.negates, clause.reaches]).flatten(),
        );
        let phones = text.tokens.iter().filter(|token| token.is_phone());
        passage.phones = distinct(phones.map(|token| token.word));
        passage.numbers = text.numbers.clone();
        passage
            .rivalries
            .extend(text.tokens.iter().map(|token| token.rivalry).filter(|set| *set > 0));
        passage.rivalries.sort_unstable();
        passage.rivalries.dedup();
        passage
    }

    /// Each of its content stems, once.
    pub fn stems(&self) -> impl Iterator<Item = Word> {
        self.stems.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0)
    }

    pub fn holds(&self, stem: Word) -> bool {
        self.stems.binary_search_by_key(&stem, |(stem, _)| *stem).is_ok()
    }

    /// The most content words that the clause shares with one that agrees, and with one that is opposed.
    fn overlap(&self, stems: &[Word], polarity: Polarity) -> Overlap {
        let mut places: Vec<_> = stems.iter().map(|stem| self.places(*stem)).collect();
        places.sort_by_key(|clauses| clauses.len());
        let mut best = Overlap::default();
        for &(_, clause) in places.iter().copied().flatten().take(COMPARED) {
            let has =
                |places: &[(Word, u32)]| places.binary_search_by_key(&clause, |p| p.1).is_ok();
            let shared = places.iter().filter(|places| has(places)).count();
            // A negation counts only if the other clause has the word that it negates.
            let other = self.clauses[clause as usize];
            let opposed = match (polarity.negates, other.negates) {
                (Some(_), None) => polarity.reverses(other, shared, |word| has(self.places(word))),
                (None, Some(_)) => {
                    other.reverses(polarity, shared, |word| stems.binary_search(&word).is_ok())
                }
                _ => false,
            };
            let side = if opposed { &mut best.opposed } else { &mut best.agreeing };
            *side = shared.max(*side);
        }
        best
    }

    fn places(&self, stem: Word) -> &[(Word, u32)] {
        let from = &self.stems[self.stems.partition_point(|(other, _)| *other < stem)..];
        &from[..from.partition_point(|(other, _)| *other == stem)]
    }
}

/// How many of an answer's content words the passages support.
#[derive(Debug, Clone, Copy, Default)]
pub struct Support {
    pub supported: usize,
    pub words: usize,
    /// Whether a clause says the opposite of the passages.
    pub contradicts: bool,
}

impl Support {
    pub fn of(answer: &Text, passages: &[&Passage], negation_overlap: f64) -> Self {
        let mut support = Self::default();
        for clause in answer.clauses() {
            let words = clause.iter().filter(|token| token.is_content() && !token.is_stated());
            let words = words.filter(|token| token.is_meaningful());
            support.words += words.clone().count();
            if is_flipped(clause, passages, negation_overlap) {
                support.contradicts = true;
            } else {
                let held =
                    |token: &&Token| passages.iter().any(|passage| passage.holds(token.stem));
                support.supported += words.filter(held).count();
            }
        }
        support
    }
}

impl Polarity {
    pub fn of(clause: &[Token]) -> Self {
        let is_negation = |token: &Token| token.role == Role::Negation;
        let (before, after) =
            clause.split_at(clause.iter().position(is_negation).unwrap_or(clause.len()));
        let scope = after.iter().position(Token::is_content).map_or(&[][..], |at| &after[at..]);
        let behind = before.iter().rfind(|token| !after.is_empty() && token.is_content());
        // "A minimum of $5 and a maximum of $9" denies neither.
        let has_plain =
            |stem| clause.iter().any(|other| other.stem == stem && !other.is_opposite());
        let opposite = clause.iter().find(|token| token.is_opposite());
        let opposite = opposite.filter(|token| !has_plain(token.stem));
        let runs = clause.chunk_by(|a, b| a.role == b.role).filter(|run| is_negation(&run[0]));
        let negations = runs.count() + usize::from(opposite.is_some());
        let reaches = match scope {
            [_, link, word, ..] if link.role == Role::Function && word.is_content() => Some(word),
            _ => None,
        };
        Self {
            negates: scope.first().or(behind).or(opposite).map(|token| token.stem),
            reaches: reaches.map(|token| token.stem),
            qualified: negations > 1 || clause.iter().any(|token| token.role == Role::Qualifier),
        }
    }

    /// Whether this negation reverses a clause that shares so many words with its own.
    fn reverses(self, affirming: Self, shared: usize, has: impl Fn(Word) -> bool) -> bool {
        let reached = self.reaches.filter(|_| shared >= 3);
        (!self.qualified || affirming.qualified) && self.negates.into_iter().chain(reached).any(has)
    }
}

/// Whether the source clause most like this one has the opposite negation.
pub fn is_flipped(clause: &[Token], passages: &[&Passage], negation_overlap: f64) -> bool {
    let polarity = Polarity::of(clause);
    let content = clause.iter().filter(|token| token.is_content()).map(|token| token.stem);
    let denied = |stem| passages.iter().any(|passage| passage.negated.binary_search(&stem).is_ok());
    if polarity.negates.is_none() && !content.clone().any(denied) {
        return false;
    }
    let stems = distinct(content);
    let overlaps = passages.iter().map(|passage| passage.overlap(&stems, polarity));
    let best = overlaps.fold(Overlap::default(), |a, b| Overlap {
        agreeing: a.agreeing.max(b.agreeing),
        opposed: a.opposed.max(b.opposed),
    });
    best.opposed > best.agreeing && best.opposed as f64 > negation_overlap * stems.len() as f64
}
