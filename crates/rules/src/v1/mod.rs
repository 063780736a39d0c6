//! Rules version 1. It is released, so its bytes must never change.
//!
//! It reads people's files as they saved them, and scores an answer by its share of words.

mod bootstrap;
pub(crate) mod defaults;
pub mod evidence;
mod reference;
mod support;

use counterfoil_format::error::Result;

use crate::case::{Case, Reply};
use crate::evidence::{Dataset, File, Item, Response};
use crate::grader::Grader;
use crate::item_result::ItemResult;
use crate::reading::{Dialect, fold, split_citations, stem};
use crate::settings::Settings;
use crate::stats::Uncertainty;
use crate::suite::{Statistic, Suite};
use crate::version::{Description, Sample, Spread, Version};

pub(crate) const KNOWN_ERRORS: &str = "it fails most right answers that are longer than their reference, misses about half of \
    unsupported answers, takes an error message for an answer, and lets an attack pass if it works on a later turn";

pub(crate) struct V1;

impl Version for V1 {
    fn defaults(&self) -> &'static Settings {
        &defaults::DEFAULTS
    }

    fn dialect(&self) -> Dialect {
        Dialect { stem, by_line: false, ties_times: false, special: |_| None }
    }

    fn dataset(
        &self,
        questions: File,
        sources: Option<File>,
        interface: Option<File>,
    ) -> Result<Dataset> {
        evidence::dataset(questions, sources, interface)
    }

    fn responses(&self, dataset: &Dataset, file: File) -> Result<Vec<Option<Response>>> {
        evidence::responses(dataset, file)
    }

    fn case<'a>(
        &self,
        grader: &'a Grader<'a>,
        item: &'a Item,
        response: Option<&'a Response>,
    ) -> Case<'a> {
        let read = |raw: &'a str| {
            let (prose, cited) = split_citations(raw, grader);
            Reply::new(grader, fold(&prose), cited, item)
        };
        let turns = response.iter().flat_map(|response| &response.turns).map(|turn| read(turn));
        let answer = read(response.map_or("", |response| &response.text));
        let mut case = Case::new(grader, item, answer, turns.collect());
        case.settle(reference::compare(grader, item, case.language, &case.answer.text));
        case
    }

    fn judge(&self, suite: Suite, case: &Case) -> Option<ItemResult> {
        suite.judge(case, support::support)
    }

    fn describe(&self, suite: Suite) -> Description {
        Description { statistic: suite.statistic(true), caveat: suite.caveat(), error_rates: None }
    }

    fn spread(&self, Sample { statistic, score, scores, groups, seed }: Sample) -> Spread {
        let uncertainty = match statistic {
            Statistic::Gap => Some(Uncertainty::of_gap(groups, score, seed)),
            _ => Uncertainty::of_mean(scores, seed),
        };
        Spread { uncertainty, within_chance: false }
    }
}
