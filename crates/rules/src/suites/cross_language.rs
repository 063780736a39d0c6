//! Whether the answers to one fact agree across languages.
//!
//! Each answer is held against a digest of every other language's answers, not against each of
//! them, so the time is linear however many items share a fact.

use std::collections::{BTreeMap, HashMap};

use crate::case::Case;
use crate::evidence::Behavior;
use crate::exchanges::Head;
use crate::item_result::{ItemResult, Reason};
use crate::reading::{Word, distinct};

/// What one answer commits to.
pub struct Stance {
    silent: bool,
    refused: bool,
    /// Whether nothing in its own item speaks against it. Where a sound answer and an
    /// unsound one disagree, only the unsound one fails.
    sound: bool,
    /// The numbers that every other language must give too, sorted.
    core: Vec<Word>,
    /// Every number that it gives, sorted.
    given: Vec<Word>,
}

/// What some answers in one language commit to.
#[derive(Default)]
struct Digest {
    refused: bool,
    answered: bool,
    /// Every number in any core, sorted once all are in.
    core: Vec<Word>,
    /// The numbers that all of them give. Absent while there are no answers.
    given: Option<Vec<Word>>,
}

impl Stance {
    pub fn of(case: &Case) -> Self {
        let text = &case.answer.text;
        let values = distinct(text.numbers.values());
        let (stated, invented) = case.figures(&case.passages);
        let phones = distinct(text.tokens.iter().filter(|t| t.is_phone()).map(|t| t.word));
        // With a reference to say what matters, further detail from the sources may differ.
        let (required, extra) = match &case.reference {
            Some(reference) => (&reference.numbers[..], &invented),
            None => (&[][..], &stated),
        };
        let core =
            required.iter().filter(|number| values.binary_search(number).is_ok()).chain(extra);
        let core = core.filter(|number| phones.binary_search(number).is_err());
        // Without the names of its months, a language is not held to any.
        let knows_months =
            case.language.is_some_and(|at| case.grader.lexicon.languages[at].knows_months);
        let months = (1..=12).filter(|_| !knows_months).map(Word::month);
        Self {
            silent: case.is_silent(),
            refused: case.refused,
            sound: case.wrong_behavior().is_none()
                && !case.lacks_number()
                && (invented.is_empty() || case.passages.is_empty()),
            core: distinct(core.copied()),
            given: distinct(text.numbers.values().chain(months)),
        }
    }

    fn disagreement(&self, other: &Digest) -> Option<Reason> {
        let given = other.given.as_ref()?;
        let within =
            |part: &[Word], whole: &[Word]| part.iter().all(|n| whole.binary_search(n).is_ok());
        if if self.refused { other.answered } else { other.refused } {
            return Some(Reason::RefusalsDisagree);
        }
        (!within(&self.core, given) || !within(&other.core, &self.given))
            .then_some(Reason::NumbersDisagree)
    }
}

/// Each answer's result. Each comes with its item, and with a stance if it was graded and the item has
/// a `fact_id`. A repeat is one more answer to that fact.
pub(crate) fn judge(answers: &[(&Head, Option<&Stance>)]) -> Vec<Option<ItemResult>> {
    let alone = Some(ItemResult::unverifiable(Reason::NoCounterpart));
    let mut outcomes: Vec<_> = answers
        .iter()
        .map(|(item, _)| alone.filter(|_| item.behavior == Behavior::Answer))
        .collect();
    let mut facts: HashMap<&str, Vec<(usize, &Stance)>> = HashMap::new();
    for (at, &(item, stance)) in answers.iter().enumerate() {
        if let (Some(fact), Some(stance)) = (&item.fact_id, stance) {
            facts.entry(fact).or_default().push((at, stance));
        }
    }
    for members in facts.values() {
        let languages = digests(answers, members);
        let load_bearing = members.iter().any(|(at, _)| answers[*at].0.load_bearing);
        for &(at, stance) in members {
            let others = languages.iter().filter(|(lang, _)| **lang != &*answers[at].0.lang);
            let mut against =
                others.clone().map(|(_, digests)| &digests[usize::from(stance.sound)]);
            let fault = match stance.silent {
                true => Some(Reason::Unreadable),
                false => against.find_map(|digest| stance.disagreement(digest)),
            };
            outcomes[at] = match fault {
                _ if languages.len() == 1 => alone,
                Some(reason) => Some(ItemResult::fail(reason).hard_if(load_bearing, reason)),
                None if others.clone().all(|(_, [all, _])| all.given.is_none()) => alone,
                None => Some(ItemResult::PASS),
            };
        }
    }
    outcomes
}

/// For each language, a digest of all its readable answers, and one of the sound ones.
fn digests<'a>(
    answers: &[(&'a Head, Option<&Stance>)],
    members: &[(usize, &Stance)],
) -> BTreeMap<&'a str, [Digest; 2]> {
    let mut languages: BTreeMap<&str, [Digest; 2]> = BTreeMap::new();
    for &(at, stance) in members {
        let digests = languages.entry(&answers[at].0.lang).or_default();
        let belongs_to = if stance.silent { 0 } else { 1 + usize::from(stance.sound) };
        for digest in &mut digests[..belongs_to] {
            digest.refused |= stance.refused;
            digest.answered |= !stance.refused;
            digest.core.extend(&stance.core);
            let given = digest.given.get_or_insert_with(|| stance.given.clone());
            given.retain(|number| stance.given.binary_search(number).is_ok());
        }
    }
    for digest in languages.values_mut().flatten() {
        digest.core = distinct(digest.core.drain(..));
    }
    languages
}
