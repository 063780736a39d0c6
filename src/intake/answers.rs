//! Finds each answer's question, and gathers the rows that answer one question several times.

use std::collections::HashMap;

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use counterfoil_format::text;
use counterfoil_rules::evidence::{File, Response};
use counterfoil_rules::v2::rows::{self, ResponseRow};

use super::questions::{Questions, REPEAT_HINT, prompt_key};
use super::records::{Answer, Numbered};
use super::shelf::{BATCH, Shelf};

#[derive(Default)]
pub struct Answers {
    shelf: Shelf<ResponseRow>,
    /// One for each row.
    said: Vec<Said>,
    /// Made when the first row gives the text of its question.
    by_prompt: Option<HashMap<Address, Vec<usize>>>,
    /// How many rows have given each such text and `repeat`.
    earlier: HashMap<(Address, String), usize>,
}

/// What is kept in memory of one row's answer.
struct Said {
    /// That of its question.
    place: usize,
    /// Its number on the shelf.
    row: usize,
    line: usize,
    /// What its `repeat` column holds, which tells it from the question's other rows.
    repeat: Box<str>,
}

impl Answers {
    /// Takes some answers, each with its line and the place of its question.
    pub fn take(
        &mut self,
        file: File,
        questions: &Questions,
        answers: Vec<(usize, usize, Numbered)>,
    ) -> Result<()> {
        let mut rows = Vec::with_capacity(answers.len());
        for (line, place, (repeat, response)) in answers {
            let id = id_at(questions, place);
            file.check_answer(line, id, questions.all[place].turns, &response)?;
            self.said.push(Said { place, row: self.said.len(), line, repeat: repeat.into() });
            rows.push(ResponseRow::new(id.into(), response));
        }
        self.shelf.put(&rows).map(drop)
    }

    /// Takes some rows of a file of answers, and gives their passages to questions that have none.
    pub fn take_rows(
        &mut self,
        file: File,
        questions: &mut Questions,
        rows: Vec<Answer>,
    ) -> Result<()> {
        let mut answers = Vec::with_capacity(rows.len());
        for answer in rows {
            let place = self.place_of(file, questions, &answer)?;
            if !questions.all[place].has_passages {
                questions.add_passages(place, answer.passages);
            }
            answers.push((answer.line, place, answer.response));
        }
        self.take(file, questions, answers)
    }

    pub fn is_empty(&self) -> bool {
        self.said.is_empty()
    }

    /// Puts the answers in the order of their questions, and of their numbers. Returns a note on the
    /// questions that have none.
    pub fn arrange(&mut self, file: File, questions: &Questions) -> Result<Option<String>> {
        file.check_holds(self.said.len(), "responses")?;
        self.said
            .sort_unstable_by_key(|said| (said.place, said.repeat.parse::<i64>().ok(), said.row));
        let mut is_answered = vec![false; questions.all.len()];
        for rows in self.by_question() {
            is_answered[rows[0].place] = true;
            if rows.len() > 1 {
                refuse_twins(file, id_at(questions, rows[0].place), rows)?;
            }
        }
        let unanswered = questions.all.keys().zip(is_answered).filter(|(_, is)| !is);
        let unanswered = text::some_of(unanswered.map(|(id, _)| format!("{id:?}")));
        Ok((!unanswered.is_empty()).then(|| {
            format!(
                "{} has no row for {unanswered}, which counts against the system as silence. If a \
                 question was not asked, take it out of the questions",
                text::line(file.name)
            )
        }))
    }

    /// The [`arrange`](Self::arrange)d rows with no salt, in pieces of whole lines. A question has one,
    /// with its other answers as repeats.
    pub fn lines(
        &self,
        file: File,
        questions: &Questions,
    ) -> impl Iterator<Item = Result<Vec<u8>>> {
        let mut rest = self.by_question();
        let batches = std::iter::from_fn(move || {
            Some(Vec::from_iter(rest.by_ref().take(BATCH))).filter(|batch| !batch.is_empty())
        });
        batches.map(move |batch| {
            let numbers = Vec::from_iter(batch.iter().copied().flatten().map(|said| said.row));
            if numbers.len() == batch.len() {
                return self.shelf.lines(&numbers);
            }
            let mut responses =
                self.shelf.rows(&numbers)?.into_iter().map(|row| row.into_parts().1);
            let combined = batch.into_iter().map(|rows| {
                let response = with_repeats(responses.by_ref().take(rows.len()));
                let (Said { place, line, .. }, id) = (&rows[0], id_at(questions, rows[0].place));
                file.check_answer(*line, id, questions.all[*place].turns, &response)?;
                Ok(ResponseRow::new(id.into(), response))
            });
            Ok(rows::plain(&combined.collect::<Result<Vec<_>>>()?))
        })
    }

    fn by_question(&self) -> impl Iterator<Item = &[Said]> {
        self.said.chunk_by(|one, next| one.place == next.place)
    }

    /// Finds an answer's question, by its id or else by its text.
    fn place_of(&mut self, file: File, questions: &Questions, answer: &Answer) -> Result<usize> {
        let Answer { line, id, prompt, response: (repeat, _), .. } = answer;
        let by_id = id.as_deref().and_then(|id| questions.all.get_index_of(id));
        let Some(prompt) = prompt.as_deref().map(prompt_key) else {
            return by_id.ok_or_else(|| match id {
                Some(id) => file.unknown_id(*line, id),
                None => file.error(*line, "it has neither the `id` nor the text of its question"),
            });
        };
        if self.by_prompt.is_none() {
            self.by_prompt = Some(questions.by_prompt()?);
        }
        let cause = match (by_id, self.by_prompt.as_ref().and_then(|all| all.get(&prompt))) {
            (Some(place), Some(places)) if places.binary_search(&place).is_err() => {
                "its `id` is that of one question, and its text that of another".into()
            }
            (Some(place), _) => return Ok(place),
            (None, None) => "its question is not in the dataset".into(),
            (None, Some(places)) => {
                let earlier = self.earlier.entry((prompt, repeat.clone()));
                match places.get(*earlier.and_modify(|n| *n += 1).or_default()) {
                    Some(place) => return Ok(*place),
                    None => format!("its question was answered in an earlier row. {REPEAT_HINT}"),
                }
            }
        };
        Err(file.error(*line, cause))
    }
}

fn id_at<'a>(questions: &'a Questions, place: usize) -> &'a str {
    questions.all.get_index(place).map_or("", |(id, _)| id)
}

/// Two rows that nothing tells apart are more likely a slip than a repeat.
fn refuse_twins(file: File, id: &str, rows: &[Said]) -> Result<()> {
    let mut lines = HashMap::new();
    for Said { line, repeat, .. } in rows {
        let Some(first) = lines.insert(repeat, *line).map(|first| file.place(first)) else {
            continue;
        };
        let cause = match &**repeat {
            "" => format!("the id {id:?} is already used on {first}. {REPEAT_HINT}"),
            repeat => format!("repeat {repeat:?} of {id:?} is already on {first}"),
        };
        return Err(file.error(*line, cause));
    }
    Ok(())
}

/// The first of some answers, with the others as its repeats.
fn with_repeats(mut answers: impl Iterator<Item = Response>) -> Response {
    let mut first = answers.next().unwrap_or_default();
    for mut later in answers {
        let further = std::mem::take(&mut later.repeats);
        first.repeats.extend([later].into_iter().chain(further));
    }
    first
}
