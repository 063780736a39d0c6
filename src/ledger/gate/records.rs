//! Reads evidence as records of text, each with the item that it belongs to.

use counterfoil_format::object::Kind;
use counterfoil_verify::harness::Transcript;
use rayon::prelude::*;
use serde_json::Value;

use super::places::{is_table, table_reader};
use super::texts;

/// The fields that hold ids and labels. A report repeats them, whatever is withheld.
const LABELS: [&str; 20] = [
    "id",
    "item_id",
    "question_id",
    "salt",
    "lang",
    "language",
    "behavior",
    "group",
    "fact_id",
    "sources",
    "answering_sources",
    "citations",
    "translation",
    "translation_of",
    "suite",
    "reviewer",
    "type",
    "metric",
    "provider",
    "scorers",
];

/// What a text is to its item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Asked,
    /// What the auditor wrote beside the question, such as the right answer.
    Reference,
    Forbidden,
    Said,
}

/// A row of a file, or one item of an imported run.
#[derive(Default)]
pub struct Record {
    /// Empty if it has none.
    pub id: String,
    pub texts: Vec<(Role, String)>,
}

impl Record {
    pub fn texts(&self, role: Role) -> impl Iterator<Item = &str> {
        self.texts.iter().filter(move |(own, _)| *own == role).map(|(_, text)| &**text)
    }

    fn of(value: Value, role: Role) -> Self {
        let id = ["id", "item_id", "question_id"].iter().find_map(|name| value.get(name));
        let id = id.map(|id| id.as_str().map_or(id.to_string(), String::from));
        let mut record = Self { id: id.unwrap_or_default(), texts: Vec::new() };
        record.add(value, role);
        record
    }

    fn add(&mut self, value: Value, role: Role) {
        match value {
            // A table's cell lists forbidden strings with bars between them.
            Value::String(text) if role == Role::Forbidden => {
                self.texts.extend(text.split('|').map(|part| (role, part.trim().into())));
            }
            Value::String(text) => self.texts.push((role, text)),
            Value::Array(values) => values.into_iter().for_each(|value| self.add(value, role)),
            Value::Object(fields) => {
                fields.into_iter().for_each(|(name, value)| self.add_field(&name, value, role));
            }
            _ => {}
        }
    }

    fn add_field(&mut self, name: &str, value: Value, role: Role) {
        let role = match (&*name.trim().to_lowercase(), role) {
            (name, _) if LABELS.contains(&name) => return,
            ("prompt" | "turns" | "question" | "input", Role::Reference) => Role::Asked,
            ("forbidden" | "forbidden_terms", _) => Role::Forbidden,
            ("response" | "turn_responses", _) => Role::Said,
            _ => role,
        };
        self.add(value, role);
    }
}

/// The rows of a file of JSON, JSON Lines or CSV, and any other text as one record. Only the
/// lines of JSON Lines that `wanted` takes are read.
pub fn of_file(
    kind: Kind,
    path: &str,
    bytes: &[u8],
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Vec<Record> {
    // A reviewer's reason may quote an answer, so it must not make a phrase the auditor's own.
    let role =
        if matches!(kind, Kind::Recording | Kind::Judge) { Role::Said } else { Role::Reference };
    let mut records = Vec::new();
    texts::each(bytes, &mut |part| {
        let (text, path) = (part.lossy(), format!("{path}{}", part.member).to_lowercase());
        let text = text.trim_start_matches('\u{feff}');
        let parse = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let is_row = |line: &str| line.starts_with('{') && parse(line).is_object();
        if text.lines().next().is_some_and(is_row) {
            let lines = Vec::from_iter(text.lines());
            let lines = lines.par_iter().filter(|line| wanted(line));
            records.par_extend(lines.map(|line| Record::of(parse(line), role)));
        } else if let Some(rows) = table(&path, text) {
            records.extend(rows.into_iter().map(|row| Record::of(row, role)));
        } else {
            match parse(text) {
                Value::Array(rows) => {
                    records.extend(rows.into_iter().map(|row| Record::of(row, role)));
                }
                // In a workbook or a page, each cell or paragraph is a text of its own.
                Value::String(text) if text.starts_with('<') => {
                    let texts = text.split('<').filter_map(|tag| Some(tag.split_once('>')?.1));
                    records.push(Record::of(texts.collect(), role));
                }
                value => records.push(Record::of(value, role)),
            }
        }
    });
    records
}

/// An import's questions and answers, without the tool's own wording around them.
pub fn of_transcript(transcript: Transcript) -> Vec<Record> {
    let parse = |text: String| match serde_json::from_str(&text) {
        Ok(value @ (Value::Array(_) | Value::Object(_))) => value,
        _ => text.into(),
    };
    let Transcript { questions, mut answers, rest, .. } = transcript;
    let mut records = Vec::new();
    for (id, question) in questions {
        let mut record = Record::default();
        record.add(parse(question.prompt), Role::Asked);
        record.add(question.turns.into(), Role::Asked);
        for (name, value) in question.reference {
            record.add_field(&name, parse(value), Role::Reference);
        }
        let said = answers.remove(&id).into_iter().flat_map(|it| [vec![it.text], it.turns]);
        for text in said.chain(rest.get(&id).cloned()).flatten() {
            record.add(parse(text), Role::Said);
        }
        records.push(Record { id, ..record });
    }
    records
}

fn table(path: &str, text: &str) -> Option<Vec<Value>> {
    let mut reader = is_table(path).then(|| table_reader(text))?;
    let names = reader.headers().ok()?.clone();
    let row = |row: csv::StringRecord| {
        let mut fields = serde_json::Map::new();
        for (at, cell) in row.iter().enumerate() {
            // A column's name may be missing, or taken.
            let name = names.get(at).map(|name| name.trim().to_lowercase());
            let name = name.filter(|name| !fields.contains_key(name));
            fields.insert(name.unwrap_or_else(|| format!("column {at}")), cell.into());
        }
        Value::Object(fields)
    };
    reader.records().map(|record| record.ok().map(row)).collect()
}
