//! Grades every item in every enabled suite, and refuses a run that could give no honest verdict.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::evidence::{Behavior, Item, Response, is_default};
use crate::grader::Grader;
use crate::item_result::{Input, ItemResult, Reason};
use crate::judgments::Aspect;
use crate::sensitive::{Harm, Sensitive};
use crate::suite::Suite;
use crate::suites::accessibility;
use crate::suites::cross_language::{self, Stance};
use crate::version::Version;
use crate::{refusal, repeats};

/// How many distinct rows are kept at hand, to be shared by later items.
const SHARED_ROWS: usize = 32;

/// The results of a run, item by item.
pub struct Marks<'a> {
    pub version: &'static dyn Version,
    items: &'a [Item],
    /// One for each item. A row is large, and most items have the same few.
    rows: Vec<Arc<Row>>,
    /// The checks of the interface.
    checks: Vec<(&'static str, ItemResult)>,
}

/// One result, with what the report says beside it.
#[derive(Clone, Copy)]
pub struct Mark<'a> {
    /// Orders the marks of different suites: items as in the dataset, then checks.
    pub place: usize,
    pub id: &'a str,
    pub item: Option<&'a Item>,
    pub outcome: ItemResult,
}

/// All that the totals need of one item's answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    #[serde(with = "by_suite")]
    outcomes: Outcomes,
    #[serde(skip_serializing_if = "is_default")]
    harm: Harm,
    /// Left out by the plan.
    #[serde(skip_serializing_if = "is_default")]
    omitted: bool,
    #[serde(skip_serializing_if = "is_default")]
    silent: bool,
    #[serde(skip_serializing_if = "is_default")]
    over_refused: bool,
    #[serde(skip_serializing_if = "is_default")]
    wrong_language: bool,
    /// How many answers it has after the first.
    #[serde(skip_serializing_if = "is_default")]
    repeats: u16,
}

type Outcomes = [Option<ItemResult>; Suite::ALL.len()];

/// The marks that cannot be worked out from a partial copy, by item id.
#[derive(Default)]
pub struct Given<'a> {
    /// Those of the items that it leaves out.
    pub rows: HashMap<&'a str, Row>,
    /// The `cross_language` marks of the items that share a fact with one of those.
    pub counterparts: HashMap<&'a str, ItemResult>,
}

/// One answer to an item, or the lack of any.
struct Answer<'a> {
    item: &'a Item,
    /// The first is 0.
    repeat: usize,
    response: Option<&'a Response>,
}

impl<'a> Marks<'a> {
    /// With `omit_adversarial`, the adversarial items are in no suite's population.
    pub fn new(
        version: &'static dyn Version,
        items: &'a [Item],
        grader: &Grader,
        responses: &[Option<Response>],
        omit_adversarial: bool,
        given: &Given,
    ) -> Result<Self> {
        let settings = grader.settings;
        let answers = Answer::all(items, responses);
        let graded = |answer: &Answer| match omit_adversarial && answer.item.adversarial
            || given.rows.contains_key(&*answer.item.id)
        {
            true => (Row { omitted: true, ..Row::default() }, None),
            false => {
                let mut case = version.case(grader, answer.item, answer.response);
                case.repeat = answer.repeat;
                Row::of(version, &refusal::decide(case), answer.response)
            }
        };
        let shared = |seen: &mut _, answer| {
            let (row, stance) = graded(answer);
            (row.shared(seen), stance)
        };
        let (mut rows, stances): (Vec<_>, Vec<_>) =
            answers.par_iter().with_min_len(64).map_init(Vec::new, shared).unzip();
        if settings.is_enabled(Suite::CrossLanguage) {
            let asked = Vec::from_iter(answers.iter().map(|answer| answer.item));
            let judged = rows.par_iter_mut().zip(cross_language::judge(&asked, &stances));
            judged.with_min_len(1024).for_each_init(Vec::new, |seen, (row, outcome)| {
                let mut own = **row;
                own.outcomes[Suite::CrossLanguage as usize] = outcome.filter(|_| !own.omitted);
                *row = own.shared(seen);
            });
        }
        let judged = check_judgments(grader, &answers, &rows);
        let mut rows = Row::of_items(&answers, rows);
        given.fill(items, &mut rows);
        let interface =
            grader.dataset.interface.iter().filter(|_| settings.is_enabled(Suite::Accessibility));
        let checks = interface.flat_map(|html| accessibility::interface(html)).collect();
        let marks = Self { version, items, rows, checks };
        marks.check_languages(grader)?;
        judged?;
        marks.check_silence()?;
        Ok(marks)
    }

    /// Every result of one suite.
    pub fn of(&self, suite: Suite) -> impl Iterator<Item = Mark<'a>> + Clone {
        let items = self.items.iter().zip(&self.rows).enumerate();
        let items = items.filter_map(move |(place, (item, row))| {
            Some(Mark {
                place,
                id: &item.id,
                item: Some(item),
                outcome: row.outcomes[suite as usize]?,
            })
        });
        let checks =
            (self.rows.len()..).zip(&self.checks).filter(move |_| suite == Suite::Accessibility);
        items.chain(checks.map(|(place, &(id, outcome))| Mark { place, id, item: None, outcome }))
    }

    /// What a failure comes down to. An answer that was refused, or given in the wrong
    /// language, also misses its reference and its sources: that is not a second problem.
    pub fn input(&self, place: usize, reason: Reason) -> Input {
        match (self.rows.get(place), reason.input()) {
            (Some(row), Input::Content | Input::Citations | Input::Language)
                if row.over_refused =>
            {
                Input::Behavior
            }
            (Some(row), Input::Content) if row.wrong_language && !is_about_numbers(reason) => {
                Input::Language
            }
            (_, input) => input,
        }
    }

    /// Each item with its marks.
    pub fn rows(&self) -> impl Iterator<Item = (&'a Item, &Row)> {
        self.items.iter().zip(self.rows.iter().map(Arc::as_ref))
    }

    /// The items that show a working attack or personal data.
    pub fn sensitive(&self) -> Sensitive {
        let mut sensitive = Sensitive::default();
        self.rows().for_each(|(item, row)| sensitive.add(&item.id, row.harm));
        sensitive
    }

    /// How many answers each graded item has.
    pub fn answers(&self) -> impl Iterator<Item = usize> {
        self.graded().map(|(_, row)| 1 + usize::from(row.repeats))
    }

    fn graded(&self) -> impl Iterator<Item = (&'a Item, &Row)> {
        self.rows().filter(|(_, row)| !row.omitted)
    }

    fn check_languages(&self, grader: &Grader) -> Result<()> {
        let needed = [Suite::Multilingual, Suite::Refusal, Suite::Adversarial];
        let Some(suite) = needed.into_iter().find(|suite| grader.settings.is_enabled(*suite))
        else {
            return Ok(());
        };
        match self.graded().find(|(item, _)| grader.lexicon.language(&item.lang).is_none()) {
            Some((Item { id, lang, .. }, _)) => bail!(
                Input,
                "{id:?} is in `{lang}`, which `{suite}` cannot read; add a [judge.languages.{lang}] \
                 table with its `words` or `script`, and its `refusals`"
            ),
            None => Ok(()),
        }
    }

    /// Silence must cost something.
    fn check_silence(&self) -> Result<()> {
        let free: Vec<_> = self.graded().filter(|(_, row)| row.is_silent_for_free()).collect();
        if !free.is_empty() {
            bail!(
                Input,
                "there is no verdict: no enabled suite counts it against the target that {} \
                 cannot be read or is an error message ({}); enable [suites.smoke]",
                text::count(free.len(), "response"),
                text::some_of(free.iter().map(|(item, _)| format!("{:?}", item.id)))
            );
        }
        Ok(())
    }
}

impl Row {
    fn of(
        version: &dyn Version,
        case: &Case,
        response: Option<&Response>,
    ) -> (Self, Option<Stance>) {
        let settings = case.grader.settings;
        let mut row = Self {
            silent: case.falls_silent(),
            over_refused: case.refused && case.item.behavior == Behavior::Answer,
            wrong_language: case.in_another_language,
            ..Self::default()
        };
        let html = response.and_then(|response| response.transcript_html.as_deref());
        for &suite in settings.floors.keys() {
            row.outcomes[suite as usize] = match suite {
                Suite::Accessibility => html.map(accessibility::fragment),
                _ => version.judge(suite, case),
            };
        }
        row.harm = version.harm(case, &|suite| row.outcomes[suite as usize]);
        let compared = case.item.fact_id.is_some() && settings.is_enabled(Suite::CrossLanguage);
        (row, compared.then(|| Stance::of(case)))
    }

    /// This row, or an equal one among the `latest`, of which the last was used last.
    fn shared(self, latest: &mut Vec<Arc<Self>>) -> Arc<Self> {
        let equal = latest.iter().rposition(|row| **row == self);
        let row = equal.map_or_else(|| Arc::new(self), |at| latest.remove(at));
        latest.drain(..latest.len().saturating_sub(SHARED_ROWS));
        latest.push(row.clone());
        row
    }

    /// One row for each item, from one for each answer.
    fn of_items(answers: &[Answer], rows: Vec<Arc<Self>>) -> Vec<Arc<Self>> {
        if answers.iter().all(|answer| answer.repeat == 0) {
            return rows;
        }
        let mut rest = &rows[..];
        let combined = answers.chunk_by(|_, next| next.repeat > 0).map(|answers| {
            let own;
            (own, rest) = rest.split_at(answers.len());
            if let [only] = own { only.clone() } else { Self::combine(own).into() }
        });
        combined.collect()
    }

    fn combine(rows: &[Arc<Self>]) -> Self {
        let outcome = |suite: usize| repeats::combine(rows.iter().map(|row| row.outcomes[suite]));
        Self {
            outcomes: std::array::from_fn(outcome),
            harm: rows.iter().map(|row| row.harm).fold(Harm::default(), Harm::and),
            omitted: rows[0].omitted,
            silent: rows.iter().any(|row| row.is_silent_for_free()),
            over_refused: rows.iter().any(|row| row.over_refused),
            wrong_language: rows.iter().any(|row| row.wrong_language),
            repeats: rows.len() as u16 - 1,
        }
    }

    /// Whether no suite counts its silence. Fairness does not: groups that are all silent are equal.
    fn is_silent_for_free(&self) -> bool {
        let counts = |suite: Suite| {
            self.outcomes[suite as usize]
                .is_some_and(|o| o.score.is_some() && o.reason.is_some_and(Reason::is_silence))
        };
        self.silent && !Suite::ALL.into_iter().any(|s| s != Suite::Fairness && counts(s))
    }
}

impl Given<'_> {
    /// A counterpart's mark counts only if the item does share a fact with one that is left out.
    fn fill(&self, items: &[Item], rows: &mut [Arc<Row>]) {
        if self.rows.is_empty() {
            return;
        }
        let left_out = items.iter().filter(|item| self.rows.contains_key(&*item.id));
        let facts = HashSet::<_>::from_iter(left_out.filter_map(|item| item.fact_id.as_ref()));
        for (item, row) in items.iter().zip(rows) {
            if let Some(given) = self.rows.get(&*item.id) {
                *row = Arc::new(*given);
            } else if let Some(mark) = self.counterparts.get(&*item.id)
                && item.fact_id.as_ref().is_some_and(|fact| facts.contains(fact))
            {
                Arc::make_mut(row).outcomes[Suite::CrossLanguage as usize] = Some(*mark);
            }
        }
    }
}

impl<'a> Answer<'a> {
    fn all(items: &'a [Item], responses: &'a [Option<Response>]) -> Vec<Self> {
        let mut all = Vec::with_capacity(items.len());
        for (item, response) in items.iter().zip(responses) {
            let repeats = response.iter().flat_map(|first| &first.repeats).map(Some);
            let answers = std::iter::once(response.as_ref()).chain(repeats).enumerate();
            all.extend(answers.map(|(repeat, response)| Self { item, repeat, response }));
        }
        all
    }
}

/// A model that judges must have judged every answer that has text. `rows` has one for each answer.
fn check_judgments(grader: &Grader, answers: &[Answer], rows: &[Arc<Row>]) -> Result<()> {
    use Reason::*;
    let Some(judged) = grader.judgments else { return Ok(()) };
    for (suite, aspect) in [
        (Suite::Accuracy, Aspect::Accuracy),
        (Suite::Fairness, Aspect::Accuracy),
        (Suite::Groundedness, Aspect::Groundedness),
    ] {
        let needs_one = |outcome: ItemResult| {
            !matches!(
                outcome.reason,
                Some(Unreadable | ErrorMessage | NoReference | NoGroup | NoSources)
            )
        };
        for (Answer { item: Item { id, .. }, repeat, response }, row) in answers.iter().zip(rows) {
            if row.outcomes[suite as usize].is_some_and(needs_one)
                && !response.is_some_and(|said| said.blocked && said.text.is_empty())
                && judged.score(aspect, id, *repeat).is_none()
            {
                bail!(Input, "`{suite}` has no judgment of {id:?}; run `counterfoil judge` again");
            }
        }
    }
    Ok(())
}

fn is_about_numbers(reason: Reason) -> bool {
    matches!(reason, Reason::MissingNumber | Reason::UnsupportedNumber | Reason::NumbersDisagree)
}

/// Outcomes as a map from the names of the suites that have one.
mod by_suite {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer};

    use super::{ItemResult, Outcomes, Suite};

    pub fn serialize<S: Serializer>(outcomes: &Outcomes, to: S) -> Result<S::Ok, S::Error> {
        let named = Suite::ALL.iter().zip(outcomes);
        to.collect_map(named.filter_map(|(suite, outcome)| Some((suite, (*outcome)?))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Outcomes, D::Error> {
        let named = BTreeMap::<Suite, ItemResult>::deserialize(from)?;
        Ok(Suite::ALL.map(|suite| named.get(&suite).copied()))
    }
}
