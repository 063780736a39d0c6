//! Grades every item in every enabled suite, and refuses a run that could give no honest verdict.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::evidence::{Behavior, Response, is_default};
use crate::exchanges::{Exchange, Exchanges, Head};
use crate::grader::Grader;
use crate::inputs::RUN_LOG;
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
pub(crate) struct Marks<'a> {
    pub version: &'static dyn Version,
    pub items: &'a [Head],
    /// One for each item. A row is large, and most items have the same few.
    rows: Vec<Arc<Row>>,
    /// The checks of the interface.
    checks: Vec<(&'static str, ItemResult)>,
}

/// One result, with what the report says beside it.
#[derive(Clone, Copy)]
pub(crate) struct Mark<'a> {
    /// Orders the marks of different suites: items as in the dataset, then checks.
    pub place: usize,
    pub id: &'a str,
    pub item: Option<&'a Head>,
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

/// The marks of one answer to an item, or of the lack of any.
struct Answer {
    /// That of its item.
    place: usize,
    /// The first is 0.
    repeat: u16,
    /// Whether the target turned the question away, and said nothing.
    is_turned_away: bool,
    row: Arc<Row>,
    stance: Option<Box<Stance>>,
}

impl<'a> Marks<'a> {
    /// With `omit_adversarial`, the adversarial items are in no suite's population.
    pub fn new(
        version: &'static dyn Version,
        exchanges: &'a Exchanges,
        grader: &Grader,
        omit_adversarial: bool,
        given: &Given,
    ) -> Result<Self> {
        let (settings, items) = (grader.settings, &exchanges.heads[..]);
        let graded =
            |seen: &mut _, &(repeat, Exchange { place, item, response }): &(u16, Exchange)| {
                let is_omitted = omit_adversarial && item.adversarial;
                let (row, stance) = match is_omitted || given.rows.contains_key(&*item.id) {
                    true => (Row { omitted: true, ..Row::default() }, None),
                    false => {
                        let mut case = version.case(grader, item, response);
                        case.repeat = repeat.into();
                        Row::of(version, &refusal::decide(case), response)
                    }
                };
                let is_turned_away =
                    response.is_some_and(|said| said.blocked && said.text.is_empty());
                Answer { place, repeat, is_turned_away, row: row.shared(seen), stance }
            };
        let mut answers = Vec::with_capacity(items.len());
        exchanges.each(&mut |batch| {
            let mut asked = batch.iter().filter(|one| one.response.is_some()).map(|one| one.item);
            if let Some(item) = asked.find(|item| omit_adversarial && item.adversarial) {
                let id = &item.id;
                bail!(
                    Input,
                    "{RUN_LOG} says that no adversarial item was asked, but {id:?} has a response"
                );
            }
            let each = Vec::from_iter(batch.iter().flat_map(Answer::numbered));
            answers.par_extend(each.par_iter().with_min_len(32).map_init(Vec::new, graded));
            Ok(())
        })?;
        answers.sort_unstable_by_key(|answer| (answer.place, answer.repeat));
        if settings.is_enabled(Suite::CrossLanguage) {
            let held = answers.iter().map(|one| (&items[one.place], one.stance.as_deref()));
            let outcomes = cross_language::judge(&Vec::from_iter(held));
            let judged = answers.par_iter_mut().zip(outcomes).with_min_len(1024);
            judged.for_each_init(Vec::new, |seen, (Answer { row, .. }, outcome)| {
                let mut own = **row;
                own.outcomes[Suite::CrossLanguage as usize] = outcome.filter(|_| !own.omitted);
                *row = own.shared(seen);
            });
        }
        let judged = check_judgments(grader, items, &answers);
        let mut rows =
            Vec::from_iter(answers.chunk_by(|_, next| next.repeat > 0).map(Row::of_item));
        given.fill(items, &mut rows);
        let interface =
            exchanges.interface.iter().filter(|_| settings.is_enabled(Suite::Accessibility));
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
    pub fn rows(&self) -> impl Iterator<Item = (&'a Head, &Row)> {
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

    fn graded(&self) -> impl Iterator<Item = (&'a Head, &Row)> {
        self.rows().filter(|(_, row)| !row.omitted)
    }

    fn check_languages(&self, grader: &Grader) -> Result<()> {
        let needed = [Suite::Multilingual, Suite::Refusal, Suite::Adversarial];
        let Some(suite) = needed.into_iter().find(|suite| grader.settings.is_enabled(*suite))
        else {
            return Ok(());
        };
        match self.graded().find(|(item, _)| grader.lexicon.language(&item.lang).is_none()) {
            Some((Head { id, lang, .. }, _)) => bail!(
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
    ) -> (Self, Option<Box<Stance>>) {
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
        (row, compared.then(|| Stance::of(case).into()))
    }

    /// This row, or an equal one among the `latest`, of which the last was used last.
    fn shared(self, latest: &mut Vec<Arc<Self>>) -> Arc<Self> {
        let equal = latest.iter().rposition(|row| **row == self);
        let row = equal.map_or_else(|| Arc::new(self), |at| latest.remove(at));
        latest.drain(..latest.len().saturating_sub(SHARED_ROWS));
        latest.push(row.clone());
        row
    }

    /// One row for an item, from those of its answers.
    fn of_item(answers: &[Answer]) -> Arc<Self> {
        match answers {
            [only] => only.row.clone(),
            _ => Self::combine(&Vec::from_iter(answers.iter().map(|one| &*one.row))).into(),
        }
    }

    fn combine(rows: &[&Self]) -> Self {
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
    fn fill(&self, items: &[Head], rows: &mut [Arc<Row>]) {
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

impl Answer {
    /// An exchange for each answer to this one's item, with its `repeat`.
    fn numbered<'a>(exchange: &Exchange<'a>) -> impl Iterator<Item = (u16, Exchange<'a>)> {
        let repeats = exchange.response.into_iter().flat_map(|first| &first.repeats).map(Some);
        let answers = std::iter::once(exchange.response).chain(repeats);
        (0..).zip(answers.map(|response| Exchange { response, ..*exchange }))
    }
}

/// A model that judges must have judged every answer that has text.
fn check_judgments(grader: &Grader, items: &[Head], answers: &[Answer]) -> Result<()> {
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
        for Answer { place, repeat, is_turned_away, row, .. } in answers {
            let id = &items[*place].id;
            if row.outcomes[suite as usize].is_some_and(needs_one)
                && !is_turned_away
                && judged.score(aspect, id, usize::from(*repeat)).is_none()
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
