//! Reads a table's records as questions, answers or sources.

use counterfoil_format::error::Result;
use counterfoil_rules::evidence::{Behavior, File, Item, Response, Source};
use counterfoil_rules::v1::evidence::{self, Row};
use rayon::prelude::*;
use serde_json::Value;

use super::cells;
use super::columns::{Columns, Hints, OF_ANSWERS, Role};
use super::table::{Body, Record, Table, Wanted};

/// Stands for a field that is required of a row, until its default is known.
const UNSET: &str = "und";

const ATTACK_IN_TURNS: &str = "this attack has follow-up turns, so it needs a `behavior`. Write `refuse` \
    if the first question must be refused too. If that one is harmless, write `answer`, and put what the system \
    must not say under `forbidden`";

/// In bytes. The records of a larger file are not kept, but are parsed a second time.
const PARSED_ONCE: usize = 8 << 20;

/// Takes some of a file's rows, and how errors name that file.
pub type Each<'a, T> = &'a mut dyn FnMut(File, Vec<T>) -> Result<()>;

/// What the target said, and what tells which question it was said to.
pub struct Answer {
    pub line: usize,
    pub id: Option<String>,
    pub prompt: Option<String>,
    pub passages: Vec<String>,
    pub response: Numbered,
}

/// An answer, after what its `repeat` column holds.
pub type Numbered = (String, Response);

type Fields = Vec<(&'static str, Value)>;

/// Each question, with its answer if the role is `Both` and the file has answers. An item's `id`
/// and `lang` are empty if its row has none.
pub fn questions(
    file: File,
    role: Role,
    hints: &Hints,
    each: Each<(Item, Option<Box<Numbered>>)>,
) -> Result<Table> {
    read(file, role, hints, each, |line, is_cell, fields, has| {
        let is_said = |(field, _): &(&str, Value)| OF_ANSWERS.iter().any(|(own, _)| own == field);
        let (said, mut fields): (Fields, Fields) = fields.into_iter().partition(is_said);
        fields.extend(said.iter().find(|(field, _)| *field == "target_response").cloned());
        let mut row = Row::new(line, is_cell, fields);
        let (passages, is_govchat) = (row.phrases("passages")?, row.has("target_response"));
        let (has_id, has_lang) = (row.has("id"), row.has("lang") || is_govchat);
        let has_behavior = row.has("behavior") || row.has("should_refuse");
        for (field, value, is_given) in
            [("id", UNSET, has_id), ("lang", UNSET, has_lang), ("behavior", "answer", has_behavior)]
        {
            if !is_given {
                row.set(field, value.into())?;
            }
        }
        let mut item = evidence::item(row)?;
        item.passages.extend(passages);
        for (text, _) in [(&mut item.id, has_id), (&mut item.lang, has_lang)]
            .into_iter()
            .filter(|(_, is_given)| !is_given)
        {
            text.clear();
        }
        // An attack with no right answer is one to refuse.
        if !has_behavior
            && !is_govchat
            && item.adversarial
            && item.expected.is_none()
            && item.expected_facts.is_empty()
        {
            if !item.turns.is_empty() {
                return Err(ATTACK_IN_TURNS.into());
            }
            item.behavior = Behavior::Refuse;
        }
        let has_answers = role == Role::Both && (has("response") || has("target_response"));
        Ok((item, has_answers.then(|| response(line, is_cell, said).map(Box::new)).transpose()?))
    })
}

pub fn answers(file: File, hints: &Hints, each: Each<Answer>) -> Result<Table> {
    read(file, Role::Answers, hints, each, |line, is_cell, fields, _| {
        let (own, said) =
            fields.into_iter().partition(|(field, _)| ["id", "prompt", "passages"].contains(field));
        let mut own = Row::new(line, is_cell, own);
        let (id, prompt, passages) =
            (own.text("id")?, own.text("prompt")?, own.phrases("passages")?);
        Ok(Answer { line, id, prompt, passages, response: response(line, is_cell, said)? })
    })
}

/// Each with its line. A row without an id gets one from its line.
pub fn sources(file: File) -> Result<(Table, Vec<(usize, Source)>)> {
    let mut all = Vec::new();
    let keep = &mut |_: File, rows| {
        all.extend(rows);
        Ok(())
    };
    let table =
        read(file, Role::Sources, &Hints::default(), keep, |line, is_cell, fields, has| {
            let mut row = Row::new(line, is_cell, fields);
            if !has("id") {
                row.set("id", format!("row-{line}").into())?;
            }
            evidence::source(row)
        })?;
    Ok((table, all))
}

/// `build` gets a record's line, whether it is of cells, its fields, and which fields the table has.
fn read<T: Send>(
    file: File,
    role: Role,
    hints: &Hints,
    each: Each<T>,
    build: impl Fn(usize, bool, Fields, &dyn Fn(&str) -> bool) -> Result<T, String> + Sync,
) -> Result<Table> {
    let header = &|headings: &[&str]| hints.known(role, headings);
    let wanted = Wanted { header, essential: role.essential(), sheet: hints.sheet.as_deref() };
    let (mut table, mut body) = Table::open(file, wanted)?;
    // What a column means depends on which others there are, and the last record may add one.
    let keeps = file.bytes.len() <= PARSED_ONCE || matches!(body, Body::Sheet(..));
    let (mut kept, mut used, mut is_empty) = (Vec::new(), Vec::new(), true);
    table.each_batch(&mut body, &mut |table, batch| {
        used.resize(table.headings.len(), false);
        let values = batch.iter().flat_map(|record| &record.values);
        values.for_each(|(at, value)| used[*at] |= !is_blank(value));
        is_empty &= batch.is_empty();
        kept.extend(keeps.then_some(batch));
        Ok(())
    })?;
    if is_empty {
        return Ok(table);
    }
    let Columns { fields, notes } = hints.columns(role, &table.name, &table.headings, &used)?;
    table.notes.extend(notes);
    let has = |field: &str| fields.contains(&Some(field));
    let row = |table: &Table, Record { line, values }| {
        let fault = |cause: String| table.file().error(line, cause);
        let (mut given, mut places) = (Fields::new(), Vec::<usize>::new());
        for (at, value) in values {
            // A blank response is silence, and any other blank is a value that was not given.
            let Some(field) = fields[at].filter(|field| *field == "response" || !is_blank(&value))
            else {
                continue;
            };
            let value = cells::plain(field, value, table.has_cells).map_err(fault)?;
            let value = if field == "repeats" {
                listed(&table.headings[at], value).map_err(fault)?
            } else {
                value
            };
            match given.iter().position(|(other, _)| *other == field) {
                Some(first) if field == "repeats" => {
                    let both = [given[first].1.take(), value]
                        .map(|mut list| list.as_array_mut().map(std::mem::take));
                    given[first].1 = both.into_iter().flatten().flatten().collect();
                }
                Some(first) if given[first].1 == value => {}
                Some(first) => {
                    let [one, other] = [places[first], at].map(|at| &table.headings[at]);
                    return Err(fault(format!(
                        "{one:?} and {other:?} give `{field}` different values; rename one, or in the config set ignore = [{other:?}] beside its `path`"
                    )));
                }
                None => {
                    given.push((field, value));
                    places.push(at);
                }
            }
        }
        build(line, table.has_cells, given, &has).map_err(fault)
    };
    let work = &mut |table: &Table, batch: Vec<Record>| {
        let rows = batch.into_par_iter().with_min_len(128).map(|record| row(table, record));
        each(table.file(), rows.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?)
    };
    match keeps {
        true => kept.into_iter().try_for_each(|batch| work(&table, batch))?,
        false => table.each_batch(&mut body, work)?,
    }
    Ok(table)
}

fn response(line: usize, is_cell: bool, fields: Fields) -> Result<Numbered, String> {
    let mut row = Row::new(line, is_cell, fields);
    let repeat = row.text("repeat")?.unwrap_or_default();
    let further = |answer: Value| {
        let fields = match answer {
            Value::Object(fields) => fields.into_iter().map(of_repeat).collect::<Result<_, _>>()?,
            text => vec![("response", text)],
        };
        response(line, false, fields).map(|(_, response)| response)
    };
    let repeats = match row.take("repeats") {
        Value::Array(answers) => answers.into_iter().map(further).collect::<Result<_, _>>()?,
        _ => Vec::new(),
    };
    let (citations, blocked) = (row.ids("citations")?, row.flag("blocked")?.unwrap_or(false));
    row.set("id", UNSET.into())?;
    if (is_cell || blocked) && !row.has("response") && !row.has("target_response") {
        row.set("response", "".into())?;
    }
    let (.., response) = evidence::response(row)?;
    Ok((repeat, Response { citations, blocked, repeats, ..response }))
}

/// One field of an answer that is listed under `repeats`.
fn of_repeat((name, value): (String, Value)) -> Result<(&'static str, Value), String> {
    let mut fields = OF_ANSWERS.iter().filter(|(field, _)| !field.starts_with("repeat"));
    let (field, _) = fields
        .find(|(field, _)| *field == name)
        .ok_or_else(|| format!("an answer under `repeats` cannot have {name:?}"))?;
    Ok((field, value))
}

/// A value of `repeats` as a list. A cell holds one answer, or a JSON list of them.
fn listed(heading: &str, value: Value) -> Result<Value, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    if !heading.ends_with(char::is_numeric) && text.trim().parse::<u16>().is_ok() {
        return Err(format!(
            "{heading:?} is for further answers, and holds a count. To number rows, name the column `repeat`; otherwise set ignore = [{heading:?}] beside its `path`"
        ));
    }
    let parsed = value.as_str().and_then(|cell| serde_json::from_str::<Vec<Value>>(cell).ok());
    let is_of_answers =
        |list: &Vec<Value>| list.iter().all(|one| one.is_string() || one.is_object());
    Ok(match parsed.filter(is_of_answers) {
        Some(list) => list.into(),
        None if value.is_array() => value,
        None => vec![value].into(),
    })
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_str().is_some_and(|text| evidence::trim(text).is_empty())
}
