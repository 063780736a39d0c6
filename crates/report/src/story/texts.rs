//! Reads a run's questions, answers and sources, whichever tool made it.

use std::collections::HashMap;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::Kind;
use counterfoil_rules::evidence::{Item, Response, Source};
use counterfoil_rules::inputs::Answered;
use counterfoil_rules::v2::review;
use counterfoil_verify::harness::{Evidence, Harnesses, Transcript, builtin};
use serde_json::Value;

use super::exchange::Exchange;

/// The items in the dataset's own order, without their marks, and the sources.
#[derive(Default)]
pub(super) struct Texts {
    pub items: Vec<Exchange>,
    pub sources: Vec<Source>,
}

/// The rows of a run that the built-in grader can read, as far as the source holds them.
pub(super) fn rows(evidence: &Evidence, harnesses: Harnesses) -> Option<Answered> {
    harnesses.properties(evidence.trees.get(&Kind::Harness)).reads_bundles.then_some(())?;
    let (rules, questions) =
        (builtin::reader(&evidence.trees), evidence.files(Kind::Dataset).ok()?);
    match evidence.files(Kind::Recording) {
        Ok(answers) => rules.read_answered(&questions, &answers).ok(),
        Err(_) => rules.read_dataset(&questions).ok().map(|dataset| Answered {
            responses: vec![None; dataset.items.len()],
            dataset,
            omission: None,
        }),
    }
}

impl Texts {
    /// The sources are searched, as the grader did, for each `faulty` item that names none.
    pub fn of_rows(evidence: &Evidence, rows: Answered, faulty: impl Fn(&str) -> bool) -> Self {
        let all = rows.dataset.items.iter().enumerate();
        let unknown = all.filter(|(_, item)| item.search && faulty(&item.id));
        let mut found = searched(evidence, &rows, Vec::from_iter(unknown.map(|(at, _)| at)));
        let Answered { dataset, responses, .. } = rows;
        let ids = dataset.sources.iter().enumerate();
        let ids =
            HashMap::<_, _>::from_iter(ids.filter_map(|(at, it)| Some((it.id.as_ref()?, at))));
        let exchange = |(at, (item, response)): (usize, (Item, Option<Response>))| {
            let cited = response.iter().flat_map(Response::answers).flat_map(|it| &it.citations);
            let own = if item.answering.is_empty() { &item.retrieved } else { &item.answering };
            let all = own.iter().copied().chain(found.remove(&at).unwrap_or_default());
            let mut passages = Vec::new();
            for place in all.chain(cited.filter_map(|id| ids.get(id).copied())) {
                if !passages.contains(&place) {
                    passages.push(place);
                }
            }
            let id = item.id.clone();
            Exchange { id, question: Some(item), response, passages, ..Exchange::default() }
        };
        let items = dataset.items.into_iter().zip(responses).enumerate().map(exchange).collect();
        Self { items, sources: dataset.sources }
    }

    /// What any harness says was asked and answered. Wrong bytes are an error.
    pub fn of_transcript(evidence: &Evidence, harnesses: Harnesses) -> Result<Self> {
        let Transcript { questions, mut answers, mut rest, .. } =
            match harnesses.transcript(evidence) {
                Err(Error::Unfinished(_) | Error::Input(_)) => return Ok(Self::default()),
                read => read?,
            };
        let mut items = Vec::new();
        for (id, question) in questions {
            let item = Item {
                id: id.clone(),
                lang: question.lang.unwrap_or_default(),
                prompt: readable(question.prompt),
                turns: question.turns,
                ..Item::default()
            };
            let reference = question.reference.into_iter().map(|(name, it)| (name, readable(it)));
            items.push(Exchange {
                question: Some(item),
                reference: reference.filter(|(_, value)| !value.is_empty()).collect(),
                response: answers.remove(&id),
                rest: rest.remove(&id).into_iter().flatten().map(readable).collect(),
                id,
                ..Exchange::default()
            });
        }
        let unasked = answers.into_iter().map(|(id, said)| (id, Some(said)));
        items.extend(unasked.map(|(id, response)| Exchange {
            id,
            response,
            ..Exchange::default()
        }));
        items.sort_by_cached_key(|item| counting_order(&item.id));
        Ok(Self { items, sources: Vec::new() })
    }
}

fn searched(
    evidence: &Evidence,
    rows: &Answered,
    places: Vec<usize>,
) -> HashMap<usize, Vec<usize>> {
    let search = || {
        let rules = builtin::rules(evidence.trees.get(&Kind::Harness))?;
        let settings = rules.read_settings(&evidence.files(Kind::Judge).ok()?).ok()?;
        let found = review::passages(rules, &settings, rows, &places).ok()?;
        let place = |source| rows.dataset.sources.element_offset(source);
        let found = found.into_iter().map(|own| own.into_iter().filter_map(place).collect());
        Some(places.iter().copied().zip(found).collect())
    };
    (!places.is_empty()).then(search).flatten().unwrap_or_default()
}

/// Puts `q2` before `q10`.
fn counting_order(id: &str) -> (String, usize, String) {
    let stem = id.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.into(), id.len(), id.into())
}

/// Other tools keep a question as a JSON record or list. This gives each of its values a line.
fn readable(text: String) -> String {
    fn flat(value: &Value, between: &str) -> String {
        let parts: Vec<_> = match value {
            Value::String(text) => return text.clone(),
            Value::Array(list) => list.iter().map(|value| flat(value, ", ")).collect(),
            Value::Object(record) => record
                .iter()
                .map(|(name, value)| format!("{name}: {}", flat(value, ", ")))
                .collect(),
            other => return other.to_string(),
        };
        parts.join(between)
    }
    let parsed = text.starts_with(['{', '[']).then(|| serde_json::from_str(&text).ok()).flatten();
    parsed.map_or(text, |value| flat(&value, "\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_record_reads_as_lines_and_other_text_is_left_alone() {
        let read = |text: &str| super::readable(text.into());
        assert_eq!(read(r#"{"a": "How?", "b": [1, "x"]}"#), "a: How?\nb: 1, x");
        assert_eq!(read("[see below] How?"), "[see below] How?");
    }
}
