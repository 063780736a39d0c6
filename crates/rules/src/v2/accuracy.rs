//! Whether an answer gives what its reference adds to the question: its figures, names and key words.

use super::figures::{self, Figure};
use super::reply::{each_sentence, lines};
use crate::case::{Case, Reference};
use crate::item_result::{ItemResult, Place, Reason};
use crate::list::List;
use crate::passage::{Passage, Polarity, is_flipped};
use crate::phrase;
use crate::reading::ties::Ties;
use crate::reading::{Cue, Kind, Number, Role, Sort, Text, Token, Word, distinct};
use crate::stats::Score;

/// In words.
pub const LONGEST_NAME: u32 = 6;
/// How many of a reference's figures are looked for, which keeps the time linear.
const MOST_FIGURES: usize = 100;

/// A reference answer or one expected fact, and the answer that is held to it.
struct Check<'a> {
    case: &'a Case<'a>,
    raw: &'a str,
    text: Text,
    is_fact: bool,
}

/// What is wrong, and in which sentence of the reference.
type Fault = (Reason, u32);

/// Absent if the item has no reference.
pub fn compare(case: &Case) -> Option<Reference> {
    let item = case.item;
    let expected = item.expected.as_ref().map(|raw| Check::new(case, raw, false));
    let expected = expected.filter(|check| check.text.is_readable());
    let facts = Vec::from_iter(item.expected_facts.iter().map(|raw| Check::new(case, raw, true)));
    if expected.is_none() && facts.is_empty() {
        return None;
    }
    let (mut numbers, mut lacking, mut wrong) = (Vec::new(), None, None);
    // Facts say what matters, but a load-bearing reference keeps its figures.
    let decides = |check: &Check| check.is_fact || facts.is_empty();
    let held = facts.iter().chain(expected.iter().filter(|it| decides(it) || item.load_bearing));
    for (at, check) in (1..).zip(held.clone()) {
        let located = |fault| check.fail(at, fault);
        let (given, required) =
            (figures::given(case, &case.answer, &check.text), check.required_figures());
        numbers.extend(required.iter().map(|figure| figure.token().word));
        lacking = lacking.or(check.figures(&given, &required).err().map(located));
        if decides(check) && lacking.is_none() {
            wrong = wrong.or(check.words(&given, !required.is_empty()).err().map(located));
        }
    }
    lacking = lacking.or_else(|| misplaced(case, held));
    let result = lacking.or(wrong).unwrap_or(ItemResult::PASS);
    let right = result.score.unwrap_or(Score::ZERO);
    Some(Reference {
        result,
        likeness: right,
        recall: right,
        numbers: distinct(numbers.into_iter()),
        lacks_number: lacking.is_some(),
    })
}

/// The failure, if the answer gives a figure of these texts for something else than they do.
fn misplaced<'a>(
    case: &Case,
    checks: impl Iterator<Item = &'a Check<'a>> + Clone,
) -> Option<ItemResult> {
    let answer = &case.answer;
    answer.text.numbers.values().nth(1)?;
    checks.clone().find_map(|check| check.text.numbers.values().next())?;
    let said = Ties::of(&answer.text.tokens);
    let ties = Vec::from_iter(checks.clone().map(|check| Ties::of(&check.text.tokens)));
    let all = Vec::from_iter(&ties);
    let wrong = figures::asserted(answer, &said).find(|figure| figure.is_misplaced(&all));
    (1..).zip(checks).zip(&ties).find_map(|((at, check), own)| {
        let found = wrong.and_then(|figure| figure.within(&[own]).first().copied());
        // The reference may give only one of two figures that the answer has swapped.
        let found = found.or_else(|| own.claims().find(|figure| figure.is_misplaced(&[&said])))?;
        Some(check.fail(at, (Reason::MisplacedNumber, found.sentence())))
    })
}

/// Whether each word of an error message in the answer is in the reference or the question too.
pub fn expects_its_error(case: &Case) -> bool {
    let mut words = case
        .answer
        .text
        .tokens
        .iter()
        .filter(|token| token.is_in(List::Outages) || token.is_in(List::Notices))
        .peekable();
    words.peek().is_some() && {
        let all = Vec::from_iter(
            case.item
                .expected
                .iter()
                .chain(&case.item.expected_facts)
                .map(|raw| Check::new(case, raw, false)),
        );
        words.all(|token| all.iter().any(|check| check.is_ours(token)))
    }
}

impl<'a> Check<'a> {
    fn new(case: &'a Case<'a>, raw: &'a str, is_fact: bool) -> Self {
        let mut text =
            Text::read_as(&case.grader.lexicon, &lines(case.grader, raw).0, case.language);
        case.item.as_of.into_iter().for_each(|date| text.stamp(&phrase::date_parts(date)));
        Self { case, raw, text, is_fact }
    }

    /// `at` is its number among the facts, if it is one.
    fn fail(&self, at: u32, (reason, sentence): Fault) -> ItemResult {
        let place = if self.is_fact { Place::Fact(at) } else { Place::Expected(sentence + 1) };
        ItemResult::fail(reason).at(place)
    }

    fn asks_for(&self, list: List) -> bool {
        self.case.asked().tokens.iter().any(|token| token.is_in(list))
    }

    fn asks_for_a_figure(&self) -> bool {
        self.asks_for(List::Quantities) || self.asks_for(List::Times)
    }

    fn is_asked(&self, token: &Token) -> bool {
        self.case.asked().tokens.iter().any(|asked| asked.stem == token.stem)
    }

    fn is_ours(&self, token: &Token) -> bool {
        self.is_asked(token) || self.text.tokens.iter().any(|own| own.stem == token.stem)
    }

    /// The words of the reference that say something which the question does not.
    fn key_words(&self) -> impl Iterator<Item = &Token> + Clone {
        self.text.tokens.iter().filter(|token| token.is_claim_word() && !self.is_asked(token))
    }

    /// The figures that it states, less those that only repeat the question.
    fn own_figures(&self) -> impl Iterator<Item = Figure<'_>> {
        figures::all(&self.text.tokens).take(MOST_FIGURES).filter(|figure| {
            let token = figure.token();
            let is_written_out = matches!(token.kind, Kind::Spelled(_));
            // Asked when a ferry leaves, "the first ferry" says only which.
            let may_be_a_time =
                || !figure.next().is_some_and(|it| it.is_content() && self.is_asked(it));
            let counts = || {
                token.measure.is_amount()
                    || token.measure.period != 0
                    || self.asks_for(List::Quantities)
                    || self.asks_for(List::Times) && may_be_a_time()
            };
            (token.measure.is_amount()
                || !self.is_asked(token)
                || self.text.gist().all(Token::is_number))
                && token.is_meaningful()
                && (!is_written_out || counts())
        })
    }

    /// Every amount, and the figure or date that was asked for. Other figures are detail.
    fn required_figures(&self) -> Vec<Figure<'_>> {
        let mut all = Vec::from_iter(self.own_figures());
        let is_year = |token: &Token| {
            matches!(token.kind, Kind::Figure(Number { digits: 1000..=2100, places: 0 }))
                && matches!(token.measure.sort, Sort::Date | Sort::Unknown)
        };
        let is_time = |token: &Token| {
            is_year(token)
                || token.measure.sort == Sort::Date
                || token.measure.is_time_of_day() && token.is_stated()
        };
        let wants_time = self.asks_for(List::Times);
        let start =
            all.iter().position(|figure| is_time(figure.token()) == wants_time).unwrap_or(0);
        let Some(first) = all.get(start).map(|figure| *figure.token()) else { return all };
        let keys = self.key_words().count();
        if !(self.case.item.load_bearing || self.is_fact && keys <= 4) {
            let is_part = |figure: &&Figure| {
                figure.token().measure == first.measure && figure.token().sentence == first.sentence
            };
            let most = match first.measure.sort {
                _ if !self.asks_for_a_figure() && keys > 2 => 0,
                Sort::Date => 3,
                _ if first.measure.is_time_of_day() => 2,
                _ => 1,
            };
            let parts = start..start + all[start..].iter().take(most).take_while(is_part).count();
            let mut place = 0..;
            all.retain(|figure| {
                place.next().is_some_and(|at| parts.contains(&at))
                    || figure.token().measure.is_amount()
            });
        }
        // A day and a month may leave the year understood.
        let has_day =
            all.iter().filter(|figure| figure.token().measure.sort == Sort::Date).count() >= 3;
        if has_day
            && !self.case.item.load_bearing
            && !self.case.answer.text.tokens.iter().any(is_year)
        {
            all.retain(|figure| !is_year(figure.token()));
        }
        all
    }

    /// The answer must stand by each required figure, and put no other in the place of any.
    fn figures(&self, given: &[Figure], required: &[Figure]) -> Result<(), Fault> {
        let is_ours = |figure: &Figure| self.text.numbers.supply(figure.token());
        for wanted in self.own_figures() {
            let token = wanted.token();
            let mut rivals = given.iter().filter(|other| {
                other.stands() && wanted.competes_with(other.token()) && !is_ours(other)
            });
            let is_required = required.iter().any(|figure| std::ptr::eq(figure.token(), token));
            match figures::find(given, wanted) {
                Err(reason)
                    if is_required
                        || reason == Reason::ReversedBound
                        || rivals.next().is_some() =>
                {
                    return Err((reason, token.sentence));
                }
                // "An adult pays $9. A child pays $4.50" does not give the adult's $4.50.
                Ok(_) if token.measure.is_amount() => {
                    let fit = |figure: &Figure| self.fit(figure.clause);
                    let best =
                        given.iter().filter(|own| own.token().word == token.word).map(fit).max();
                    if rivals.map(fit).max() >= best.map(|best| best.max(0) + 2) {
                        return Err((Reason::MissingNumber, token.sentence));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// How many more of a clause's words are about this item than about something else.
    fn fit(&self, clause: &[Token]) -> i32 {
        clause
            .iter()
            .filter(|token| token.is_claim_word())
            .map(|token| if self.is_ours(token) { 1 } else { -1 })
            .sum()
    }

    /// With `has_figures`, the answer has given the figures that were required.
    fn words(&self, given: &[Figure], has_figures: bool) -> Result<(), Fault> {
        let (answer, keys) = (&self.case.answer.text, self.key_words());
        let first = keys.clone().next().map_or(0, |token| token.sentence);
        let differs =
            (if self.is_fact { Reason::MissingFact } else { Reason::DiffersFromReference }, first);
        let said = self.affirmed().map_err(|reason| (reason, first))?;
        let holds = |token: &Token| said.binary_search(&token.stem).is_ok();
        if let Some(token) = keys.clone().find(|token| !holds(token) && self.names_a_rival(token)) {
            return Err((Reason::OtherAlternative, token.sentence));
        }
        match (yes_or_no(&self.text), yes_or_no(answer)) {
            (Some(wanted), Some(got)) if wanted != got => {
                return Err((Reason::ContradictsReference, 0));
            }
            (Some(_), Some(_)) => return Ok(()),
            (Some(yes), None) if keys.clone().next().is_none() && !has_figures => {
                let opening = answer.sentences().next().unwrap_or_default();
                let is_on_topic = opening
                    .iter()
                    .any(|token| token.is_claim_word() && self.is_asked(token) && holds(token));
                let denies =
                    opening.iter().any(|token| token.role == Role::Negation || token.is_opposite());
                return if is_on_topic && denies != yes { Ok(()) } else { Err(differs) };
            }
            _ => {}
        }
        let is_right = if self.is_fact && has_figures && keys.clone().count() <= 4 {
            // The fact's words say which figure it is.
            let has_rival = self
                .own_figures()
                .any(|own| given.iter().any(|other| own.competes_with(other.token())));
            keys.clone().next().is_none()
                || phrase::states_fact(answer, &self.text)
                || !has_rival && self.gives_enough(&said)
        } else {
            has_figures && (self.asks_for_a_figure() || keys.clone().count() <= 2)
                || self.gives_enough(&said)
        };
        if is_right { Ok(()) } else { Err(differs) }
    }

    /// The stems that the answer asserts, sorted. It is a fault to say the opposite of the reference.
    fn affirmed(&self) -> Result<Vec<Word>, Reason> {
        let (answer, mut stems) =
            (&self.case.answer, Vec::with_capacity(self.case.answer.text.tokens.len()));
        let overlap = self.case.grader.settings.thresholds.negation_overlap;
        let is_negative = self.text.has_negation();
        let own = (is_negative || answer.text.has_negation()).then(|| Passage::of(&self.text));
        let is_foreign = answer.text.language != self.text.language;
        let has_gist = self.text.tokens.iter().any(Token::is_claim_word);
        for (sentence, line) in each_sentence(&answer.text, &answer.plain) {
            if line.ends_with('?') && !self.raw.contains('?') {
                continue;
            }
            for clause in Text::clauses_of(sentence) {
                let declines = |token: &Token| token.cue == Some(Cue::Refusal);
                if !is_negative && clause.iter().any(declines) {
                    continue;
                } else if own.as_ref().is_some_and(|own| is_flipped(clause, &[own], overlap)) {
                    return Err(Reason::ContradictsReference);
                }
                let denied = Polarity::of(clause).negates.filter(|_| !is_negative);
                // The "free" of "feel free" is not the fact "free".
                let counts = |token: &&Token| {
                    (token.role != Role::Function || is_foreign || !has_gist)
                        && Some(token.stem) != denied
                };
                stems.extend(clause.iter().filter(counts).map(|token| token.stem));
            }
        }
        Ok(distinct(stems.into_iter()))
    }

    /// Whether the answer names another of this word's alternatives, of its own accord.
    fn names_a_rival(&self, wanted: &Token) -> bool {
        let mut said = self.case.answer.text.tokens.iter();
        wanted.rivalry != 0
            && said.any(|token| token.rivalry == wanted.rivalry && !self.is_ours(token))
    }

    /// Whether these stems hold enough of the key words, or a whole name.
    fn gives_enough(&self, said: &[Word]) -> bool {
        let stems =
            |tokens: &mut dyn Iterator<Item = &Token>| distinct(tokens.map(|token| token.stem));
        let mut keys = stems(&mut self.key_words());
        if keys.is_empty() {
            let all = stems(&mut self.text.gist().filter(|token| {
                !token.is_number() || !self.text.tokens.iter().any(Token::is_claim_word)
            }));
            return !all.is_empty() && all.iter().all(|stem| said.binary_search(stem).is_ok());
        }
        let held =
            |stems: &[Word]| stems.iter().filter(|stem| said.binary_search(stem).is_ok()).count();
        if held(&keys) == keys.len() {
            return true;
        }
        let least = Score::of(self.case.grader.settings.thresholds.answer_share.unwrap_or(1.0));
        let is_enough =
            |stems: &[Word]| !stems.is_empty() && Score::ratio(held(stems), stems.len()) >= least;
        let is_given = |name: &Vec<Word>| is_enough(name) && held(&name[name.len() - 1..]) == 1;
        if let Some(entries) = self.entries(&[" and ", " y ", " & "], 4) {
            return entries.iter().all(|entry| is_enough(entry));
        } else if self
            .entries(&[" or ", " o "], usize::MAX)
            .is_some_and(|entries| entries.iter().any(is_given))
        {
            return true;
        }
        let names = self.names();
        match &names[..] {
            // Each word of a short fact matters: "proof of address" is not "proof of income".
            [] if self.is_fact && keys.len() <= 2 => return false,
            // Another person may share a first name, and another town its state.
            [first, ..] if names.concat().len() == keys.len() => {
                return is_given(first) || held(first) > 1;
            }
            [first, ..] if is_given(first) => return true,
            _ if names.iter().any(|name| name.len() > 1 && held(name) == name.len()) => {
                return true;
            }
            _ => {}
        }
        // What follows the first sentence is mostly explanation.
        let opening = self.key_words().next().map(|token| token.sentence);
        is_enough(&keys) || {
            keys = stems(&mut self.key_words().filter(|token| Some(token.sentence) == opening));
            is_enough(&keys)
        }
    }

    /// The key words of each entry, if the reference is a bare list with one of these conjunctions,
    /// or of so many entries with none.
    fn entries(&self, conjunctions: &[&str], plain: usize) -> Option<Vec<Vec<Word>>> {
        let joined =
            conjunctions.iter().fold(self.raw.to_owned(), |raw, word| raw.replace(word, ", "));
        let entries = Vec::from_iter(joined.split(", "));
        let is_list = (joined != self.raw || entries.len() >= plain)
            && entries.iter().all(|entry| entry.split(' ').count() <= 4);
        is_list.then(|| {
            entries
                .iter()
                .map(|entry| self.keys_of(entry).0)
                .filter(|keys| !keys.is_empty())
                .collect()
        })
    }

    /// The key words of a part of the reference, and whether the question has its last word.
    fn keys_of(&self, part: &str) -> (Vec<Word>, bool) {
        let text = Text::phrase(&self.case.grader.lexicon, part, self.case.language);
        let keys =
            text.tokens.iter().filter(|token| token.is_claim_word() && !self.is_asked(token));
        (
            keys.map(|token| token.stem).collect(),
            text.tokens.last().is_some_and(|last| self.is_asked(last)),
        )
    }

    /// The key words of each run of capitalised words. The first word of a sentence is no sign.
    fn names(&self) -> Vec<Vec<Word>> {
        let is_capital = |word: &&str| {
            word.trim_start_matches(['"', '“', '(', '*'])
                .starts_with(|c| matches!(c, 'A'..='Z' | 'À'..='Þ' | 'А'..='Я'))
        };
        let words = Vec::from_iter(self.raw.split_ascii_whitespace());
        let runs = words.chunk_by(|a, b| {
            is_capital(a)
                && is_capital(b)
                && !a.ends_with([',', ';', ')'])
                && !(a.ends_with('.') && a.len() > 3)
        });
        let (mut names, mut opens) =
            (Vec::new(), words.len() > LONGEST_NAME as usize || self.is_fact);
        for run in runs {
            if is_capital(&run[0]) && !(opens && run.len() == 1) {
                // In a sentence, a fuller name for what was asked about is no answer.
                let (keys, is_subject) = self.keys_of(&run.join(" "));
                names.extend(
                    (!keys.is_empty() && (!is_subject || run.len() == words.len())).then_some(keys),
                );
            }
            opens = run[run.len() - 1].ends_with(['.', '!', '?', ':']);
        }
        names
    }
}

/// The plain yes or no with which a text opens, perhaps after a courtesy.
fn yes_or_no(text: &Text) -> Option<bool> {
    text.clauses().take(2).find_map(|clause| match clause {
        [only] if only.role == Role::Negation => Some(false),
        _ if clause.iter().all(|token| token.is_in(List::Affirmations)) => Some(true),
        _ => None,
    })
}
