//! Marks single answers outside any report, so that two answers to one question can be compared.

use counterfoil_format::error::Result;

use crate::evidence::{Dataset, Item, Response};
use crate::exchanges::Exchanges;
use crate::grader::Grader;
use crate::refusal;
use crate::rules::Rules;
use crate::settings::Settings;
use crate::stats::Score;
use crate::suite::Suite;

/// These judge several items together, or the interface, and say nothing of one answer alone.
const NOT_OF_ONE_ANSWER: [Suite; 3] = [Suite::CrossLanguage, Suite::Fairness, Suite::Accessibility];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AnswerMark {
    /// Whether any enabled suite fails it.
    pub fails: bool,
    /// Whether it is empty or an error message.
    pub is_silent: bool,
}

impl Rules {
    /// A mark for each answer, by words and numbers alone. It is absent where no suite is about it.
    pub fn mark_answers(
        self,
        settings: &Settings,
        dataset: &Dataset,
        answers: &[(&Item, &Response)],
    ) -> Result<Vec<Option<AnswerMark>>> {
        let exchanges = Exchanges::of(dataset, &[]);
        let grader = Grader::new(settings, &exchanges, None, self.code.manner())?;
        let mark = |&(item, response): &(&Item, &Response)| {
            let case = refusal::decide(self.code.case(&grader, item, Some(response)));
            let suites =
                settings.floors.iter().filter(|(suite, _)| !NOT_OF_ONE_ANSWER.contains(suite));
            let failures = suites.filter_map(|(suite, floor)| {
                let result = self.code.judge(*suite, &case).filter(|it| !it.is_undeclared())?;
                Some(result.hard || result.score.is_some_and(|score| score < Score::of(*floor)))
            });
            Some(AnswerMark { fails: failures.max()?, is_silent: case.falls_silent() })
        };
        Ok(answers.iter().map(mark).collect())
    }
}
