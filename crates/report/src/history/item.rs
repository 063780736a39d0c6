//! One question's answers over time.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Kind, Run, Tree};
use counterfoil_format::scores::{ItemScore, Rate, Summary};
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::harness::{Evidence, Harnesses, Properties, Question, Transcript, by_line};
use counterfoil_verify::release_state::ReleaseState;
use counterfoil_verify::source::{InMemory, Layers, Source, ahead};
use rayon::prelude::*;
use serde::Serialize;

use super::event::{Absence, Dated, Event, State};
use super::target::History;
use crate::right_answer::RightAnswer;
use crate::word_diff::{self, Piece};

/// What a target said to one question, each time that it was recorded.
#[derive(Debug, Clone, Serialize)]
pub struct ItemHistory {
    pub target: String,
    pub origin: String,
    pub id: String,
    pub confidential: bool,
    pub answers: Vec<Answer>,
}

/// The item in one event.
#[derive(Debug, Clone, Serialize)]
pub struct Answer {
    pub state: State,
    #[serde(flatten)]
    pub entry: Dated,
    pub recording: Option<Dated>,
    #[serde(rename = "standing")]
    pub release: ReleaseState,
    pub lang: Option<String>,
    pub question: Option<String>,
    /// What the dataset says that a right answer is.
    pub expected: Option<String>,
    /// Whether the question or its reference differs from the last one before it.
    pub question_changed: bool,
    /// Absent if there was none, or it is withheld.
    pub answer: Option<String>,
    pub withheld: bool,
    /// Whether it cannot be shown because it was destroyed.
    pub erased: bool,
    /// Why a run cannot be read here.
    pub absence: Option<Absence>,
    /// Against the last answer before it, if they differ.
    pub diff: Option<Vec<Piece>>,
    pub marks: Vec<Mark>,
}

/// An item's result in one suite.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Mark {
    pub suite: String,
    pub score: Option<f64>,
    pub failed: bool,
    pub hard_failure: bool,
    /// Absent unless the question has several answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
}

impl ItemHistory {
    pub fn of(
        source: &dyn Source,
        harnesses: Harnesses,
        history: &History,
        id: &str,
    ) -> Result<Self> {
        let runs = history.events.iter().filter_map(|event| event.run.as_ref());
        ahead::evidence(source, runs, &Kind::EVIDENCE, RunContents::may_read);
        let events = history.events.par_iter().filter(|event| event.state != State::Started);
        let mut read: Vec<_> =
            events.map(|event| read(source, harnesses, event, id)).collect::<Result<_>>()?;
        let (mut last_question, mut last_answer) = (None, None::<String>);
        for (answer, question) in &mut read {
            if question.is_some() {
                answer.question_changed = last_question.is_some() && last_question != *question;
                last_question = question.take();
            }
            if let Some(now) = &answer.answer {
                let then = last_answer.replace(now.clone()).filter(|then| then != now);
                answer.diff = then.map(|then| word_diff::between(&then, now));
            }
        }
        let answers: Vec<Answer> = read.into_iter().map(|(answer, _)| answer).collect();
        if last_question.is_none()
            && last_answer.is_none()
            && answers.iter().all(|answer| answer.marks.is_empty())
        {
            bail!(
                Input,
                "nothing of {} that can be read here has an item with the id {id:?}",
                history.target
            );
        }
        // Only a run can be released, so an answer that no run graded is never public.
        let unreleased = |answer: &Answer| answer.state != State::Graded && answer.answer.is_some();
        Ok(Self {
            target: history.target.clone(),
            origin: history.origin.clone(),
            id: id.into(),
            confidential: history.confidential || answers.iter().any(unreleased),
            answers,
        })
    }
}

impl Mark {
    pub(super) fn of(suite: &str, item: &ItemScore) -> Self {
        let ItemScore { score, failed, hard_failure, rate, .. } = *item;
        Self { suite: suite.into(), score, failed, hard_failure, rate }
    }
}

fn read(
    source: &dyn Source,
    harnesses: Harnesses,
    event: &Event,
    id: &str,
) -> Result<(Answer, Option<Question>)> {
    let (mut transcript, marks) = match (&event.run, event.state) {
        (Some(run), _) => {
            let (summary, transcript) = graded(source, harnesses, run, event, id)?;
            let mark = |item: &ItemScore| {
                Some(Mark::of(&summary.scores.suites.get(item.suite)?.suite, item))
            };
            (
                transcript,
                summary.items.iter().filter(|item| item.id == id).filter_map(mark).collect(),
            )
        }
        (None, State::Withheld) => Default::default(),
        (None, _) => (ungraded(source, event, id)?, Vec::new()),
    };
    let withheld = !event.shows_item(Kind::Recording, id) || transcript.answers.is_empty();
    let right = transcript.questions.get(id).and_then(RightAnswer::of);
    let answer = Answer {
        state: event.state,
        entry: event.entry,
        recording: event.recorded().copied(),
        release: event.release.clone(),
        lang: transcript.questions.get(id).and_then(|question| question.lang.clone()),
        question: transcript.asked(id).filter(|_| event.shows_item(Kind::Dataset, id)),
        expected: right
            .filter(|_| event.shows_item(Kind::Dataset, id))
            .map(|right| right.text().into()),
        erased: withheld && event.is_erased(Some(id)),
        absence: event.absence,
        question_changed: false,
        answer: transcript.said(id).filter(|_| !withheld),
        withheld,
        diff: None,
        marks,
    };
    Ok((answer, transcript.questions.remove(id)))
}

/// A run's marks and texts, which may lack those of other items.
fn graded(
    source: &dyn Source,
    harnesses: Harnesses,
    run: &Run,
    event: &Event,
    id: &str,
) -> Result<(Summary, Transcript)> {
    let whole = Evidence::of(source, run)?.or_partial(&event.release.copies)?;
    let (harness, mut made) =
        (harnesses.properties(whole.trees.get(&Kind::Harness)), InMemory::default());
    let trees = by_line::of_one_item(&whole, harness, id, &mut made)?;
    let evidence = Evidence { source: &Layers(vec![&made, source]), trees, ..whole };
    let RunContents { summary, transcript, .. } =
        RunContents::of_evidence(harnesses, run.clone(), evidence)?;
    Ok((summary, transcript))
}

fn ungraded(source: &dyn Source, event: &Event, id: &str) -> Result<Transcript> {
    let tree =
        source.encoded(&event.entry.address)?.map(|bytes| Tree::decode(Kind::Recording, &bytes));
    let trees = tree.transpose()?.map(|tree| (Kind::Recording, tree)).into_iter().collect();
    let (rows, mut made) =
        (Properties { reads_bundles: true, ..Properties::default() }, InMemory::default());
    let trees = by_line::of_one_item(&Evidence::of_trees(source, trees), rows, id, &mut made)?;
    Transcript::of_files(&Evidence::of_trees(&Layers(vec![&made, source]), trees))
}
