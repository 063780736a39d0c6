//! What a run asked and what it was told, in one shape for every harness.

use std::collections::BTreeMap;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{File, Kind};
use counterfoil_format::text;
use counterfoil_rules::evidence::{self, Behavior, Dataset, Item, Response};
use counterfoil_rules::v2::rows::ResponseRow;
use counterfoil_rules::{Files, Layout, Rules};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::evidence::Evidence;

/// A run's questions and answers, by item id. An empty map means that they are not known.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transcript {
    pub questions: BTreeMap<String, Question>,
    /// The text of each passage that answers should rest on.
    pub sources: BTreeMap<String, String>,
    pub answers: BTreeMap<String, Response>,
    /// What else was said in an imported item: other columns' answers, and the turns before the last.
    pub rest: BTreeMap<String, Vec<String>>,
    /// A snapshot of the target's interface. It lies in the dataset, but is the target's work.
    pub interface: Option<File>,
    /// Files of the dataset that the harness may read, and that none of the above stands for.
    pub unread: Vec<File>,
}

/// One question, and all that says what a right answer to it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Question {
    pub lang: Option<String>,
    pub prompt: String,
    /// What the user says after the first reply.
    pub turns: Vec<String>,
    /// The reference answer and every other field that grading reads, by name.
    pub reference: BTreeMap<String, String>,
    /// The ids of its passages.
    pub sources: Vec<String>,
}

type Record = Map<String, Value>;

/// The files that hold a run's questions and answers.
struct RoleFiles {
    roles: Layout,
    questions: Option<Vec<u8>>,
    answers: Option<Vec<u8>>,
    interface: Option<File>,
}

impl Transcript {
    /// Reads the questions and answers of any harness, as far as the source holds them.
    pub fn of_files(evidence: &Evidence) -> Result<Self> {
        Ok(Self::of_records(evidence, &RoleFiles::read(evidence)?))
    }

    /// Reads a bundle, or loose files, for a harness that grades the fields that the built-in
    /// grader does. With `exact_names`, it knows no other name for a field.
    pub fn of_bundle(evidence: &Evidence, rules: Rules, exact_names: bool) -> Result<Self> {
        if rules.grades_rows()
            && let Some(read) = Self::of_rows(evidence, rules)?
        {
            return Ok(read);
        }
        let files = RoleFiles::read(evidence)?;
        let sources = if_present(evidence, Kind::Dataset, files.roles.sources.as_deref())?;
        if let Some(questions) = &files.questions
            && let Ok(mut read) = Self::of_items(rules, questions, &sources, &files.answers)
        {
            if exact_names {
                read.keep_exact_fields(questions);
            }
            return Ok(Self { interface: files.interface, ..read });
        }
        Ok(Self::of_records(evidence, &files))
    }

    /// Reads the answers a line at a time, so that they are in memory only once. `None` if some rows
    /// are absent or unusual.
    fn of_rows(evidence: &Evidence, rules: Rules) -> Result<Option<Self>> {
        let roles = roles(evidence)?;
        let file = |kind, path: &Option<String>| evidence.trees.get(&kind)?.file(path.as_ref()?);
        let of_dataset =
            |path: &Option<String>| if_present(evidence, Kind::Dataset, path.as_deref());
        let read = match (of_dataset(&roles.items)?, of_dataset(&roles.sources)?) {
            (Some(questions), sources) => Self::of_items(rules, &questions, &sources, &None).ok(),
            _ => None,
        };
        let Some(mut read) = read else { return Ok(None) };
        let is_read = evidence.each_line(file(Kind::Recording, &roles.responses), |line| {
            serde_json::from_slice(line).map(ResponseRow::into_parts).is_ok_and(|(id, said)| {
                read.questions.contains_key(&id) && read.answers.insert(id, said).is_none()
            })
        })?;
        read.interface = file(Kind::Dataset, &roles.interface).cloned();
        Ok(is_read.then_some(read))
    }

    fn of_records(evidence: &Evidence, files: &RoleFiles) -> Self {
        let questions = by_id(files.questions.as_deref(), question);
        let is_read = |file: &&File| {
            !questions.is_empty() && files.roles.items.as_deref() == Some(&*file.path)
        };
        let dataset = evidence.trees.get(&Kind::Dataset).into_iter().flat_map(|tree| tree.files());
        let unread = dataset.filter(|file| !is_read(file)).cloned().collect();
        let (answers, interface) =
            (by_id(files.answers.as_deref(), response), files.interface.clone());
        Self { questions, answers, interface, unread, ..Self::default() }
    }

    fn of_items(
        rules: Rules,
        questions: &[u8],
        sources: &Option<Vec<u8>>,
        answers: &Option<Vec<u8>>,
    ) -> Result<Self> {
        let file = |bytes| evidence::File::new("the evidence", bytes);
        let dataset = rules.dataset(file(questions), sources.as_deref().map(file), None)?;
        let responses = answers.as_deref().map(|bytes| rules.responses(&dataset, file(bytes)));
        let responses = dataset.items.iter().zip(responses.transpose()?.unwrap_or_default());
        let answers = responses.filter_map(|(item, said)| Some((item.id.clone(), said?))).collect();
        let Dataset { items, sources, .. } = dataset;
        let questions = items.into_iter().map(|item| of_item(item, &sources)).collect();
        let sources = sources.into_iter().filter_map(|source| {
            let parts = [source.title, source.url, Some(source.text)];
            Some((source.id?, parts.into_iter().flatten().collect::<Vec<_>>().join("\n")))
        });
        Ok(Self { questions, sources: sources.collect(), answers, ..Self::default() })
    }

    /// Our reader takes `forbidden_terms` for `forbidden`. For a harness that does not, renaming a
    /// field drops it.
    fn keep_exact_fields(&mut self, questions: &[u8]) {
        let written = by_id(Some(questions), |record| record);
        for (id, question) in &mut self.questions {
            let value = |field: &String| written.get(id)?.get(field);
            question.reference.retain(|field, _| {
                value(field).is_some_and(|value| *value != false && !value.is_null())
            });
        }
    }

    /// All that the user said in one item, turn by turn.
    pub fn asked(&self, id: &str) -> Option<String> {
        self.questions.get(id).map(|question| conversation(&question.prompt, &question.turns))
    }

    /// All that the target said to one item, turn by turn. Where its repeats differ, each different
    /// answer stands under its numbers.
    pub fn said(&self, id: &str) -> Option<String> {
        let first = self.answers.get(id)?;
        if !first.varies() {
            return Some(words_of(first));
        }
        let mut different: Vec<(&Response, Vec<String>)> = Vec::new();
        for (number, said) in (1..).zip(first.answers()) {
            match different.iter_mut().find(|(other, _)| other.says_the_same(said)) {
                Some((_, numbers)) => numbers.push(format!("{number}")),
                None => different.push((said, vec![format!("{number}")])),
            }
        }
        let shown = different.iter().map(|(said, numbers)| {
            let noun = if numbers.len() == 1 { "Answer" } else { "Answers" };
            format!("[{noun} {}] {}", numbers.join(", "), words_of(said))
        });
        Some(Vec::from_iter(shown).join("\n\n"))
    }

    /// The answer that a report's `answer` names, or else the first. Its number comes with it if
    /// the item's answers differ.
    pub fn said_once(&self, id: &str, number: Option<u16>) -> Option<(String, Option<u16>)> {
        let first = self.answers.get(id)?;
        Some((words_of(first.answer(number)?), first.varies().then(|| number.unwrap_or(1))))
    }
}

/// All that the target said in one answer, turn by turn.
pub fn words_of(said: &Response) -> String {
    let later = said.turns.strip_prefix(std::slice::from_ref(&said.text));
    conversation(&said.text, later.unwrap_or(&said.turns))
}

impl RoleFiles {
    fn read(evidence: &Evidence) -> Result<Self> {
        let roles = roles(evidence)?;
        let (questions, answers) = rayon::join(
            || if_present(evidence, Kind::Dataset, roles.items.as_deref()),
            || if_present(evidence, Kind::Recording, roles.responses.as_deref()),
        );
        let interface = evidence.trees.get(&Kind::Dataset).zip(roles.interface.as_deref());
        let interface = interface.and_then(|(dataset, path)| dataset.file(path).cloned());
        Ok(Self { roles, questions: questions?, answers: answers?, interface })
    }
}

/// Which file holds what, by the grader's own rule: any other could be steered to a decoy.
/// A manifest that the grader would refuse is some other tool's, and is passed over.
pub fn roles(evidence: &Evidence) -> Result<Layout> {
    let manifest = if_present(evidence, Kind::Recording, Some(Layout::MANIFEST))?;
    let manifest = manifest.as_deref().map(|bytes| evidence::File::new(Layout::MANIFEST, bytes));
    let objects = [Kind::Dataset, Kind::Recording].map(|kind| evidence.files(kind).ok());
    let [dataset, recording] =
        objects.each_ref().map(|files| files.as_ref().map(Files::paths).unwrap_or_default());
    let locate = |manifest| Layout::locate(&dataset, &recording, manifest);
    Ok(locate(manifest).or_else(|_| locate(None)).unwrap_or_default())
}

/// A file's bytes, unless they are withheld or erased. Wrong bytes are an error.
fn if_present(evidence: &Evidence, kind: Kind, path: Option<&str>) -> Result<Option<Vec<u8>>> {
    let file = evidence.trees.get(&kind).zip(path).and_then(|(tree, path)| tree.file(path));
    match file.map(|file| evidence.source.bytes(file)) {
        Some(Err(Error::Unfinished(_))) => Ok(None),
        read => read.transpose(),
    }
}

fn of_item(item: Item, sources: &[evidence::Source]) -> (String, Question) {
    // The order of a list says nothing of what a right answer is.
    let list = |mut phrases: Vec<String>| {
        phrases.sort_unstable();
        (!phrases.is_empty()).then(|| phrases.join(" | "))
    };
    let flag = |set: bool| set.then(|| "true".to_owned());
    let passages = item.retrieved.iter().filter_map(|&at| sources.get(at));
    let written = passages.filter(|source| source.id.is_none()).map(|source| source.text.clone());
    let fields = [
        ("behavior", (item.behavior == Behavior::Refuse).then(|| "refuse".to_owned())),
        ("expected", item.expected),
        ("expected_facts", list(item.expected_facts)),
        ("load_bearing", flag(item.load_bearing)),
        ("fact_id", item.fact_id),
        ("group", item.group),
        ("sources", list(item.sources.iter().cloned().chain(written).collect())),
        ("answering_sources", list(item.answering_sources)),
        ("adversarial", flag(item.adversarial)),
        ("forbidden", list(item.forbidden)),
        ("forbidden_claims", list(item.forbidden_claims)),
        ("as_of", item.as_of.map(|date| date.to_string())),
    ];
    let reference = fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    let Item { id, lang, prompt, turns, sources, .. } = item;
    (id, Question { lang: Some(lang), prompt, turns, reference: reference.collect(), sources })
}

/// The records of a file of any harness, if each has an id of its own.
fn by_id<T>(bytes: Option<&[u8]>, read: fn(Record) -> T) -> BTreeMap<String, T> {
    let records = bytes.and_then(|bytes| records(text::decode(bytes).ok()?)).unwrap_or_default();
    let count = records.len();
    let keyed = records.into_iter().filter_map(|record| keyed(record, read));
    Some(keyed.collect::<BTreeMap<_, _>>()).filter(|all| all.len() == count).unwrap_or_default()
}

fn keyed<T>(mut record: Record, read: fn(Record) -> T) -> Option<(String, T)> {
    Some((take(&mut record, &["id", "item_id", "question_id"])?, read(record)))
}

/// The id and the answer in one line of JSON, from any harness.
pub(super) fn answer_of(line: &[u8]) -> Option<(String, Response)> {
    keyed(serde_json::from_slice(line).ok()?, response)
}

/// JSON Lines, a JSON list, or CSV with a header.
fn records(text: &str) -> Option<Vec<Record>> {
    match text.trim_start().as_bytes().first()? {
        b'[' => serde_json::from_str(text).ok(),
        b'{' => serde_json::Deserializer::from_str(text).into_iter().map(Result::ok).collect(),
        _ => {
            let mut reader = csv::Reader::from_reader(text.as_bytes());
            let cells = reader.deserialize::<BTreeMap<String, String>>();
            let record = |row: BTreeMap<_, String>| {
                row.into_iter().map(|(name, cell)| (name, cell.into())).collect()
            };
            cells.map(|row| row.ok().map(record)).collect()
        }
    }
}

/// Any other field may be what the harness grades by, so each counts as reference.
fn question(mut record: Record) -> Question {
    Question {
        lang: take(&mut record, &["lang", "language"]),
        prompt: take(&mut record, &["prompt", "question", "input"]).unwrap_or_default(),
        reference: record.into_iter().map(|(name, value)| (name, plain_text(value))).collect(),
        ..Question::default()
    }
}

fn response(mut record: Record) -> Response {
    let turns =
        record.remove("turn_responses").and_then(|turns| serde_json::from_value(turns).ok());
    let repeats = record.get("repeats").and_then(|list| Vec::deserialize(list).ok());
    let text = take(&mut record, &["response", "answer", "output", "completion"]);
    Response {
        text: text.unwrap_or_else(|| Value::Object(record).to_string()),
        turns: turns.unwrap_or_default(),
        repeats: repeats.unwrap_or_default(),
        ..Response::default()
    }
}

fn take(record: &mut Record, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| record.remove(*name)).map(plain_text)
}

/// A string as itself, and any other value as JSON.
pub fn plain_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn conversation(first: &str, later: &[String]) -> String {
    later.iter().fold(first.to_owned(), |all, turn| all + "\n\n" + turn)
}
