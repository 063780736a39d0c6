//! promptfoo's CSV results. Today's have `Status` and `Score` columns after each column of outputs.
//! Older ones start each output with its grade, as in `[PASS] (1.00)`.

use std::io::Read;
use std::sync::LazyLock;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::scores::{ItemScore, JudgeKind, Summary};
use counterfoil_verify::harness::Suspect;
use csv::StringRecord;
use regex::Regex;
use serde_json::{Map, Value};

use super::results::{RED_TEAM, providers, summarise};
use crate::common::figures::Tally;
use crate::common::imported::Exchange;

const UNREADABLE: &str = "it is cut short, or is not promptfoo's CSV";

/// The columns in which a red team's CSV has the turns of an attack.
const HISTORIES: [&str; 3] = ["Messages", "RedteamHistory", "RedteamTreeHistory"];

/// The grade at the start of an older cell.
static GRADE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[(PASS|FAIL|ERROR)\](?: \((-?[0-9.]+)[^)\n]*\))?\s*").expect("a valid pattern")
});

/// A CSV without its outputs.
pub struct Table {
    headings: StringRecord,
    columns: Vec<Column>,
    items: Vec<ItemScore>,
}

/// One prompt sent to one provider.
struct Column {
    /// Where its outputs stand.
    at: usize,
    provider: String,
    /// Its grades have columns of their own.
    has_status: bool,
    /// Some versions head a column with JSON that holds its totals.
    totals: Value,
}

/// Whether a file starts as promptfoo's CSV does.
pub fn is_table(start: &[u8]) -> bool {
    let mut table = csv::Reader::from_reader(start);
    let Ok(headings) = table.headers().cloned() else { return false };
    let first = table.records().next().and_then(|row| row.ok()).unwrap_or_default();
    !columns(&headings, &first).is_empty()
}

/// Whether a file starts as a table with a prompt's template among its headings.
pub fn has_prompts(start: &[u8]) -> bool {
    let mut table = csv::Reader::from_reader(start);
    let is_prompt = |heading: &str| heading.contains("{{") || provider_in(heading).is_some();
    table.headers().is_ok_and(|all| all.len() > 1 && all.iter().any(is_prompt))
}

impl Table {
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::walk(reader, |_, _, _| ())
    }

    /// Each test's variables, and its answer in the first column.
    pub fn exchanges(reader: impl Read) -> Result<Vec<Exchange>> {
        let mut exchanges = Vec::new();
        Self::walk(reader, |table, id, row| {
            let Some(first) = table.columns.first() else { return };
            let is_output = |at: &usize| table.columns.iter().any(|column| column.at == *at);
            let end = if first.has_status { first.at } else { row.len() };
            let vars = (0..end).filter(|at| !is_output(at));
            let vars = vars.map(|at| (table.headings[at].to_owned(), row[at].into()));
            exchanges.push(Exchange {
                id: id.to_string(),
                prompt: Map::from_iter(vars).into(),
                reference: Vec::new(),
                answer: GRADE.replace(&row[first.at], "").into(),
                rest: (table.columns[1..].iter().map(|column| column.at))
                    .chain(HISTORIES.iter().filter_map(|name| table.position(name)))
                    .map(|at| GRADE.replace(&row[at], "").into())
                    .collect(),
            });
        })?;
        Ok(exchanges)
    }

    /// Each output that did not pass, with its plugin, its strategy and the metrics that it missed.
    /// Only the CSV of a red team has columns for the first two.
    pub fn suspects(reader: impl Read) -> Result<Vec<Suspect>> {
        let mut suspects = Vec::new();
        Self::walk(reader, |table, id, row| {
            let attack =
                ["pluginId", "strategyId"].into_iter().filter_map(|name| table.position(name));
            let attack = attack.map(|at| format!("{RED_TEAM}:{}", &row[at]));
            for column in &table.columns {
                let scores = column.has_status.then(|| row.get(column.at + 3)).flatten();
                let scores: Map<_, _> =
                    serde_json::from_str(scores.unwrap_or_default()).unwrap_or_default();
                let missed = scores
                    .into_iter()
                    .filter(|(_, score)| score.as_f64().is_none_or(|score| score < 1.0));
                let is_silent = GRADE.replace(&row[column.at], "").trim().is_empty();
                if column.grade(row).0 != "PASS" && !is_silent {
                    let labels = attack.clone().chain(missed.map(|(name, _)| name)).collect();
                    suspects.push(Suspect { id: Some(id.to_string()), labels });
                }
            }
        })?;
        Ok(suspects)
    }

    pub fn target(&self) -> String {
        providers(self.columns.iter().map(|column| column.provider.as_str()))
    }

    /// Whether it may have been made with `--model-outputs`.
    pub fn is_of_outputs(&self) -> bool {
        matches!(&self.columns[..], [only] if only.has_status && only.provider == "echo")
    }

    pub fn summary(&self) -> Summary {
        let providers = Vec::from_iter(self.columns.iter().map(|column| column.provider.as_str()));
        summarise(&providers, self.items.clone(), JudgeKind::Unknown)
    }

    /// Holds the counts in the headings, where there are any, to the rows.
    pub fn consistency(&self) -> Result<String> {
        let mut tally = Tally::default();
        for (suite, column) in self.columns.iter().enumerate() {
            for (name, failed) in [("testPassCount", false), ("testFailCount", true)] {
                let own = self.items.iter().filter(|it| (it.suite, it.failed) == (suite, failed));
                match column.totals.get(name) {
                    Some(stated) => {
                        let label = format_args!("{name} of column {}", suite + 1);
                        tally.equal(label, stated, &own.count().into());
                    }
                    None => tally.leave_open("the CSV has no totals to hold its rows to".into()),
                }
            }
        }
        Ok(format!("{} in the headings agree with the rows", tally.conclude()?))
    }

    /// Compares two tables whose bytes differ. Only another grade for the same output refutes.
    pub fn compare(stated: impl Read, found: impl Read, excuse: Option<&str>) -> Result<String> {
        let (mut stated, mut found) =
            (csv::Reader::from_reader(stated), csv::Reader::from_reader(found));
        let headings = stated.headers().or_input(UNREADABLE)?.clone();
        let own = found.headers().or_unfinished("the replay's CSV")?.clone();
        let other_layout = (headings != own).then_some(
            "the CSV has other columns, as from another version of promptfoo or other options",
        );
        let mut tally = Tally::default();
        other_layout.inspect(|why| tally.leave_open((*why).into()));
        let mut found = found.records();
        for (test, row) in (1u64..).zip(stated.records()) {
            let row = row.or_input(UNREADABLE)?;
            let Some(Ok(again)) = found.next() else {
                bail!(
                    Unfinished,
                    "the replay gave no result {test}; the run may have been repeated"
                )
            };
            let is_manual = row.iter().any(|cell| cell.starts_with("Manual result"));
            let excuse =
                excuse.or(other_layout).or(is_manual.then_some("a person changed a grade"));
            for ((heading, stated), found) in headings.iter().zip(&row).zip(&again) {
                let is_grade = ["Status", "Score", "Named Scores"].contains(&heading)
                    || heading.starts_with("Metric: ");
                // A spreadsheet writes 1.00 as 1.
                let numbers = stated.parse::<f64>().ok().zip(found.parse::<f64>().ok());
                if is_grade && numbers.is_some_and(|(stated, found)| stated == found) {
                    tally.require(true, String::new);
                } else if is_grade {
                    tally.excusing(excuse, |tally| {
                        let label = format_args!("{heading} of result {test}");
                        tally.equal(label, &stated.into(), &found.into());
                    });
                } else if stated.lines().ne(found.lines()) {
                    tally.leave_open(format!("the text of result {test} is not the replay's"));
                }
            }
        }
        if found.next().is_some() {
            tally.leave_open("the replay gave more results than the CSV has".into());
        }
        Ok(format!(
            "grading again gave the same {}, in a file saved another way",
            tally.conclude()?
        ))
    }

    fn position(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|own| own == heading)
    }

    /// Passes each row to `each`, with its number.
    fn walk(reader: impl Read, mut each: impl FnMut(&Self, u64, &StringRecord)) -> Result<Self> {
        let mut reader = csv::Reader::from_reader(reader);
        let headings = reader.headers().or_input(UNREADABLE)?.clone();
        let mut table = Self { headings, columns: Vec::new(), items: Vec::new() };
        for (test, row) in (1u64..).zip(reader.records()) {
            let row = row.or_input(UNREADABLE)?;
            if test == 1 {
                table.columns = columns(&table.headings, &row);
            }
            for (suite, column) in table.columns.iter().enumerate() {
                let (status, score) = column.grade(&row);
                // A test that is not for this column leaves it empty.
                if [status, score, &row[column.at]].iter().all(|cell| cell.is_empty()) {
                    continue;
                }
                if !["PASS", "FAIL", "ERROR"].contains(&status) {
                    bail!(
                        Input,
                        "result {test} has the status {status:?}; import the file as promptfoo wrote it"
                    );
                }
                let score = score.parse().ok();
                let score = score.filter(|score: &f64| score.is_finite() && status != "ERROR");
                let (id, failed) = (test.to_string(), status != "PASS");
                table.items.push(ItemScore { suite, id, score, failed, ..ItemScore::default() });
            }
            each(&table, test, &row);
        }
        if table.items.is_empty() {
            bail!(Input, "it has no results");
        }
        Ok(table)
    }
}

impl Column {
    /// A row's status and score, as they are written.
    fn grade<'a>(&self, row: &'a StringRecord) -> (&'a str, &'a str) {
        if self.has_status {
            return (&row[self.at + 1], &row[self.at + 2]);
        }
        let found = GRADE.captures(&row[self.at]);
        let part = |at| Some(found.as_ref()?.get(at)?.as_str());
        (part(1).unwrap_or_default(), part(2).unwrap_or_default())
    }
}

fn bracketed(heading: &str) -> Option<&str> {
    Some(heading.strip_prefix('[')?.split_once("] ")?.0)
}

/// The provider in an older heading. A prompt may start with a bracket too, and its text must
/// not become a suite's name.
fn provider_in(heading: &str) -> Option<&str> {
    bracketed(heading).filter(|name| name.contains(':') && !name.contains([' ', '\n', '"']))
}

/// A heading is `[provider] prompt`, or in older files the prompt alone or JSON about it.
fn columns(headings: &StringRecord, first: &StringRecord) -> Vec<Column> {
    let current =
        |(at, heading)| {
            let provider = bracketed(heading)?.to_owned();
            ((headings.get(at + 1)?, headings.get(at + 2)?) == ("Status", "Score"))
                .then_some(Column { at, provider, has_status: true, totals: Value::Null })
        };
    let older = |(at, heading): (usize, &str)| {
        GRADE.find(first.get(at)?)?;
        let about: Value = serde_json::from_str(heading).unwrap_or_default();
        let named = provider_in(about["display"].as_str().unwrap_or(heading));
        let provider = about["provider"].as_str().or(named).unwrap_or("promptfoo").into();
        Some(Column { at, provider, has_status: false, totals: about["metrics"].clone() })
    };
    let found = Vec::from_iter(headings.iter().enumerate().filter_map(current));
    if found.is_empty() { headings.iter().enumerate().filter_map(older).collect() } else { found }
}
