//! A run's questions and answers, with the rules that mark them.

use std::sync::Arc;

use counterfoil_format::error::Result;
use counterfoil_format::object::Kind;
use counterfoil_rules::evidence::{Item, Response};
use counterfoil_rules::inputs::Answered;
use counterfoil_rules::{AnswerMark, Rules, Settings};
use counterfoil_verify::harness::{Evidence, builtin};

use super::chance::Marks;

pub struct MarkedRun {
    rules: Rules,
    settings: Arc<Settings>,
    answered: Answered,
    /// Whether the marks are those of the run's own grader. A model's and another harness's are not.
    pub own_rules: bool,
    /// How many items the run has, with those that this copy lacks.
    pub size: usize,
}

/// An item that has an answer and a mark.
pub struct Recorded<'a> {
    pub item: &'a Item,
    pub response: &'a Response,
    pub marks: Marks,
    pub was_silent: bool,
}

impl MarkedRun {
    pub fn read(evidence: &Evidence) -> Result<Self> {
        let recording = evidence.files(Kind::Recording)?;
        // A run with no dataset has its questions in its recording.
        let dataset = evidence.files(Kind::Dataset).unwrap_or(recording);
        let answered = builtin::reader(&evidence.trees).read_answered(&dataset, &recording);
        let answered =
            answered.map_err(|error| error.about("this run's questions cannot be asked again"))?;
        let own = builtin::rules(evidence.trees.get(&Kind::Harness));
        let rules = own.unwrap_or(Rules::NEWEST);
        let settings = match own {
            Some(rules) => rules.read_settings(&evidence.files(Kind::Judge)?)?,
            None => rules.defaults().clone().into(),
        };
        let size =
            answered.dataset.items.len() + evidence.withheld().map_or(0, |it| it.items.len());
        Ok(Self {
            rules,
            own_rules: own.is_some() && settings.model.is_none(),
            settings,
            answered,
            size,
        })
    }

    pub fn recorded(&self) -> Result<Vec<Recorded<'_>>> {
        let Answered { dataset, responses, .. } = &self.answered;
        let pairs = dataset.items.iter().zip(responses);
        let pairs = Vec::from_iter(pairs.filter_map(|(item, said)| Some((item, said.as_ref()?))));
        let recorded =
            pairs.iter().zip(self.mark(&pairs)?).map(|(&(item, response), marks)| Recorded {
                item,
                response,
                marks: count(&marks),
                was_silent: marks.iter().any(|mark| mark.is_silent),
            });
        Ok(recorded.filter(|recorded| recorded.marks.of > 0).collect())
    }

    /// The marks of each response and of its repeats.
    pub fn mark(&self, said: &[(&Item, &Response)]) -> Result<Vec<Vec<AnswerMark>>> {
        let each = said.iter().flat_map(|&(item, said)| said.answers().map(move |one| (item, one)));
        let marks = self.rules.mark_answers(
            &self.settings,
            &self.answered.dataset,
            &Vec::from_iter(each),
        )?;
        let mut marks = marks.into_iter();
        let own = |(_, said): &(_, &Response)| {
            marks.by_ref().take(1 + said.repeats.len()).flatten().collect()
        };
        Ok(said.iter().map(own).collect())
    }
}

pub fn count(marks: &[AnswerMark]) -> Marks {
    Marks { failed: marks.iter().filter(|mark| mark.fails).count(), of: marks.len() }
}
