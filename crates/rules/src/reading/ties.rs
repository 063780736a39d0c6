//! Ties each figure of a text to the words that say what it is a figure of.
//!
//! The words between two figures of one kind are split at a comma or a conjunction:
//!
//! ```text
//! It is $6 for adults, seniors or students and $3 for children.
//! └──── sure ────────┘└─── near to both ──┘└───── sure ───────┘
//! ```
//!
//! Only sure words can show that a figure is misplaced, and any near word clears it.

use std::ops::Range;

use super::bound::Bound;
use super::measure::Sort;
use super::token::{Cue, Kind, Number, Role, Token, Word};
use crate::list::List;

/// How many words on each side of a figure can bear on it.
pub const REACH: usize = 24;
/// How many figures of a claim are checked, which keeps the time linear.
const MOST_CHECKED: usize = 100;
/// How many figures on each side of one in its source it may have been confused with.
const NEIGHBOURS: usize = 8;

#[derive(Default)]
pub struct Ties {
    labels: Vec<Label>,
    figures: Vec<Tie>,
}

/// A content word, or a number such as the 2 of "zone 2".
#[derive(Clone, Copy)]
struct Label {
    stem: Word,
    /// A word such as "fare" goes with any amount.
    is_price: bool,
}

/// One figure. Its ranges are of the text's labels.
#[derive(Clone)]
struct Tie {
    value: Word,
    class: Class,
    period: u8,
    sentence: u32,
    bound: Option<Bound>,
    is_denied: bool,
    /// Whether it comes with a condition or a comparison, or tells of the past.
    is_hedged: bool,
    /// Before the figure and after it.
    sure: [Range<u32>; 2],
    near: Range<u32>,
    /// What leads up to an earlier figure, if nothing leads up to this one.
    subject: Range<u32>,
    /// The last sentence without a figure.
    heading: Range<u32>,
}

/// Only figures of one class can take each other's place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Money,
    Percent,
    Duration,
    Clock,
    Date,
    Phone,
    Plain,
}

/// A figure with the text that it is in.
#[derive(Clone, Copy)]
pub struct Tied<'a>(&'a Ties, &'a Tie);

impl Ties {
    pub fn of(tokens: &[Token]) -> Self {
        let (mut ties, mut subject, mut heading) = (Self::default(), 0..0, &[][..]);
        let mut above = 0..0;
        for sentence in tokens.chunk_by(|a, b| a.sentence == b.sentence && !b.follows_stop) {
            let figures = figures(sentence);
            if figures.is_empty() {
                heading = &sentence[..sentence.len().min(REACH)];
                continue;
            } else if !heading.is_empty() {
                let starts = ties.label(std::mem::take(&mut heading));
                above = starts[0]..starts[starts.len() - 1];
            }
            let starts = ties.label(sentence);
            let labels = |tokens: Range<usize>| starts[tokens.start]..starts[tokens.end];
            for alike in figures.chunk_by(|a, b| a.0 == b.0) {
                let names = |part: &[Token]| part.iter().any(is_name);
                let leads = names(&sentence[..alike[0].1.start]);
                let trails = names(&sentence[alike[alike.len() - 1].1.end..]);
                let mut opening = 0..0;
                for (nth, (class, own)) in alike.iter().enumerate() {
                    let closing = match alike.get(nth + 1) {
                        Some((_, next)) => split(sentence, own.end..next.start, leads, trails),
                        None => sentence.len()..sentence.len(),
                    };
                    let (from, to) = (own.start.saturating_sub(REACH), own.end + REACH);
                    let near = opening.start.max(from)..closing.end.min(to);
                    let sure = [opening.end.max(from)..own.start, own.end..closing.start.min(to)]
                        .map(labels);
                    let inherited = if sure[0].is_empty() { subject.clone() } else { 0..0 };
                    if !sure[0].is_empty() && *class != Class::Plain {
                        subject = sure[0].clone();
                    }
                    let (first, around) = (&sentence[own.start], &sentence[near.clone()]);
                    let clause = around.partition_point(|token| token.clause < first.clause)
                        ..around.partition_point(|token| token.clause <= first.clause);
                    // "$3 or $4 for children" says it of both.
                    if let Some((_, last)) = nth.checked_sub(1).map(|last| &alike[last])
                        && own.start <= last.end + 1
                        && labels(last.end..own.start).is_empty()
                        && let Some(tie) = ties.figures.last_mut()
                    {
                        tie.near.end = starts[near.end];
                    }
                    ties.figures.push(Tie {
                        value: value(&sentence[own.clone()]),
                        class: *class,
                        period: first.measure.period,
                        sentence: first.sentence,
                        bound: Bound::on(
                            &around[clause.clone()],
                            own.start - near.start - clause.start,
                        ),
                        is_denied: around.iter().any(denies),
                        is_hedged: around.iter().any(hedges),
                        sure,
                        near: labels(near),
                        subject: inherited,
                        heading: above.clone(),
                    });
                    opening = closing;
                }
            }
        }
        ties
    }

    pub fn count(&self) -> usize {
        self.figures.len()
    }

    /// Whether it bounds some figure from the other side.
    pub fn opposes(&self, bound: Bound) -> bool {
        self.figures.iter().any(|tie| tie.bound.is_some_and(|own| own != bound))
    }

    /// The figures that it does not deny.
    pub fn claims(&self) -> impl Iterator<Item = Tied<'_>> {
        self.all().take(MOST_CHECKED).filter(|figure| !figure.1.is_denied)
    }

    fn all(&self) -> impl Iterator<Item = Tied<'_>> {
        self.figures.iter().map(|tie| Tied(self, tie))
    }

    /// Keeps the labels among these tokens, and says how many labels come before each token and the end.
    fn label(&mut self, tokens: &[Token]) -> Vec<u32> {
        let mut starts = Vec::with_capacity(tokens.len() + 1);
        for token in tokens {
            starts.push(self.labels.len() as u32);
            // The "pm" of a time is part of its figure.
            if token.is_claim_word() && token.word != Word::of("pm")
                || token.is_number() && token.is_content()
            {
                self.labels.push(Label { stem: token.stem, is_price: token.is_in(List::Prices) });
            }
        }
        starts.push(self.labels.len() as u32);
        starts
    }
}

impl<'a> Tied<'a> {
    pub fn sentence(self) -> u32 {
        self.1.sentence
    }

    /// Its own statements in these texts. One that is stated too often to tell has none.
    pub fn within<'b>(self, texts: &[&'b Ties]) -> Vec<Tied<'b>> {
        let all = texts.iter().flat_map(|text| text.all());
        let same = all.filter(|other| other.1.value == self.1.value).take(2 * NEIGHBOURS);
        Some(Vec::from_iter(same)).filter(|same| same.len() < 2 * NEIGHBOURS).unwrap_or_default()
    }

    /// Whether it is given for what the sources give another figure for.
    pub fn is_misplaced(self, sources: &[&Ties]) -> bool {
        let own = self.within(sources);
        let neighbours = sources.iter().flat_map(|source| {
            let at = source.figures.iter().position(|tie| tie.value == self.1.value).unwrap_or(0);
            let from = at.saturating_sub(NEIGHBOURS);
            source.figures[from..].iter().take(2 * NEIGHBOURS + 1).map(|tie| Tied(source, tie))
        });
        let is_rival = |other: &Tied| {
            other.1.class == self.1.class
                && other.1.value != self.1.value
                && !other.1.is_denied
                && self.has_any(&other.names_beside(&own))
        };
        !own.is_empty()
            && neighbours
                .filter(is_rival)
                .take(NEIGHBOURS)
                .any(|rival| self.displaces(rival, &own, sources))
    }

    /// Whether the sources say the same of it, but always with the other bound.
    pub fn is_reversed(self, sources: &[&Ties]) -> bool {
        let Some(bound) = self.1.bound else { return false };
        let own = self.within(sources);
        // "Under 12s ride free" does not contradict "over 12s pay".
        own.iter().all(|it| !it.1.is_denied && it.1.bound.is_some_and(|other| other != bound))
            && own.iter().any(|it| self.near().all(|label| it.is_about(label.stem)))
    }

    /// `own` are this figure's statements in the sources, and it has a word of the `rival` there.
    fn displaces(self, rival: Tied, own: &[Tied], sources: &[&Ties]) -> bool {
        let rivals = rival.within(sources);
        let names = |of: &[Tied], beside: &[Tied]| {
            Vec::from_iter(of.iter().flat_map(|it| it.names_beside(beside)))
        };
        let (mine, theirs) = (names(own, &rivals), names(&rivals, own));
        let is_placed = |figure: Tied, names: &[Word]| {
            let mut said =
                self.0.all().take(MOST_CHECKED).filter(|it| it.1.value == figure.1.value);
            said.any(|it| it.near().any(|label| names.contains(&label.stem)))
        };
        if rivals.is_empty() || is_placed(self, &mine) || is_placed(rival, &theirs) {
            return false;
        }
        let is_swapped = self.0.claims().any(|it| it.1.value == rival.1.value && it.has_any(&mine));
        is_swapped || self.restates(rival, own)
    }

    /// Whether this amount comes with just what is said of the rival, as "children pay $6" does.
    fn restates(self, rival: Tied, own: &[Tied]) -> bool {
        let (one, other) = (self.1, rival.1);
        let is_heading =
            |name| own.iter().any(|it| it.labels(&it.1.heading).any(|label| label.stem == name));
        one.class <= Class::Percent
            && !(one.is_hedged || other.is_hedged)
            && (one.bound, one.period) == (other.bound, other.period)
            && own.iter().all(|it| it.sure().next().is_some())
            && rival
                .names_beside(own)
                .into_iter()
                .all(|name| self.has_any(&[name]) && !is_heading(name))
            && self.near().all(|it| it.is_price || it.stem == one.value || rival.is_about(it.stem))
    }

    /// The sure words that tell it from these other figures.
    fn names_beside(self, others: &[Tied]) -> Vec<Word> {
        let names = self.sure().filter(|label| !label.is_price).map(|label| label.stem);
        names.filter(|name| !others.iter().any(|other| other.is_about(*name))).collect()
    }

    fn has_any(self, names: &[Word]) -> bool {
        self.sure().any(|label| names.contains(&label.stem))
    }

    fn is_about(self, stem: Word) -> bool {
        self.near().chain(self.labels(&self.1.subject)).any(|label| label.stem == stem)
    }

    fn sure(self) -> impl Iterator<Item = &'a Label> {
        self.labels(&self.1.sure[0]).chain(self.labels(&self.1.sure[1]))
    }

    fn near(self) -> std::slice::Iter<'a, Label> {
        self.labels(&self.1.near)
    }

    fn labels(self, range: &Range<u32>) -> std::slice::Iter<'a, Label> {
        self.0.labels[range.start as usize..range.end as usize].iter()
    }
}

/// The tokens of each figure in a sentence, by class and then in order. A date or a time has several.
fn figures(sentence: &[Token]) -> Vec<(Class, Range<usize>)> {
    let mut found: Vec<(Class, Range<usize>)> = Vec::new();
    for (at, token) in sentence.iter().enumerate().filter(|(_, token)| token.is_number()) {
        let class = match token.measure.sort {
            Sort::Money => Class::Money,
            Sort::Percent => Class::Percent,
            Sort::Date => Class::Date,
            Sort::Count if !token.measure.is_time_of_day() => Class::Duration,
            Sort::Stamp => continue,
            _ if !token.is_stated() => continue,
            Sort::Count => Class::Clock,
            _ if token.is_phone() => Class::Phone,
            _ => Class::Plain,
        };
        let has_parts = matches!(class, Class::Clock | Class::Date);
        match found.last_mut() {
            Some((last, own)) if has_parts && *last == class && own.end == at => own.end += 1,
            _ => found.push((class, at..at + 1)),
        }
    }
    found.sort_unstable_by_key(|(class, own)| (*class, own.start));
    found
}

/// The parts of a date may come in any order, and its year may be left out.
fn value(parts: &[Token]) -> Word {
    let is_year = |part: &&Token| {
        parts.len() > 2 && matches!(part.kind, Kind::Figure(Number { digits: 1000.., .. }))
    };
    Word(
        parts
            .iter()
            .filter(|part| !is_year(part))
            .fold(0, |sum, part| sum.wrapping_add(part.word.0)),
    )
}

/// The part of the `gap` between two figures that may belong to either. What precedes it belongs to
/// the first. `leads` and `trails` say whether names stand before all such figures, and after them.
fn split(sentence: &[Token], gap: Range<usize>, leads: bool, trails: bool) -> Range<usize> {
    let joins =
        |at: usize| sentence[at].is_in(List::Conjunctions) || sentence[at].role == Role::Contrast;
    let mut cuts = (gap.start..=gap.end)
        .filter(|&at| joins(at) || sentence[at].clause != sentence[at - 1].clause);
    let first = cuts.next();
    let last = cuts.next_back().or(first);
    let (from, to) = (first.unwrap_or(gap.start), last.unwrap_or(gap.end));
    match (leads, trails) {
        // "Adults: $6, children: $3", but not "from $3 for children to $6".
        (true, false) if last.map_or(is_name(&sentence[from]), |last| !joins(last)) => from..from,
        // "$6 (adults), $3 (children)".
        (false, true) if !joins(from) => to..to,
        _ => from..to,
    }
}

fn is_name(token: &Token) -> bool {
    (token.is_claim_word() || token.is_stated()) && !token.is_in(List::Prices)
}

fn denies(token: &Token) -> bool {
    matches!(token.role, Role::Negation | Role::Denial)
        || token.is_opposite() && Bound::named_by(token).is_none()
        || token.is_in(List::Bygones)
        || token.is_in(List::Echoes)
}

fn hedges(token: &Token) -> bool {
    token.role == Role::Qualifier
        || token.cue == Some(Cue::Remainder)
        || token.is_in(List::Past)
        || token.is_in(List::Changes)
}
