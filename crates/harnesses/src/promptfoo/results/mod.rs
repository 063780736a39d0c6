//! promptfoo's JSON and JSONL results: a row for each test and column, where a column is one prompt
//! sent to one provider. Each row holds the response, the assertions and their grades.
//!
//! In version 2 the rows are in no order, and a table holds a second copy of each in its place.

mod aggregate;
mod assertions;
mod coverage;
mod grade;
mod read;
mod regrade;
mod row;
mod saved;
mod totals;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::scores::{ItemScore, JudgeKind, Scores, SuiteScore, Summary, Verdict};
use counterfoil_verify::harness::Suspect;
use serde::Deserialize;
use serde_json::Value;

pub use assertions::{Needs, is_literal, names_a_model};
pub use read::{Form, LISTS};
pub use regrade::Regrading;

use crate::common::figures::{Tally, id_text};
use crate::common::imported::Exchange;
use crate::common::stream::parse;
use coverage::{Covered, Wanted};
use grade::Grade;
use read::Part;
use row::Row;
use saved::Unsaved;
use totals::{Method, Totals};

/// The names in the recipes of harness objects: for version 3 as the command line saves it, for any
/// other document, and for JSONL.
pub const RECIPE: &str = "promptfoo";
pub const SUMMARY_RECIPE: &str = "promptfoo-summary";
pub const LINES_RECIPE: &str = "promptfoo-jsonl";

/// Starts the label of a test that attacks its target.
pub const RED_TEAM: &str = "redteam";

/// A row's `failureReason` when the provider or the grading threw an error.
const ERROR: u8 = 2;

/// The first version whose ways of keeping totals are all known.
const RECENT: [u32; 2] = [0, 126];

const MAX_COLUMNS: usize = 10_000;

/// A results file without its responses.
pub struct Results {
    pub version: Option<String>,
    pub recipe: &'static str,
    pub needs: Needs,
    pub suspects: Vec<Suspect>,
    columns: Vec<Column>,
    items: Vec<ItemScore>,
    unsaved: Unsaved,
    /// What was found in the rows, and between them, the totals and the config.
    tally: Tally,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    version: u32,
    prompts: Vec<Column>,
    stats: Value,
    table: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Column {
    provider: String,
    metrics: Value,
}

/// The rows, or the cells of version 2's table.
#[derive(Default)]
struct Sheet {
    items: Vec<ItemScore>,
    columns: BTreeMap<usize, Totals>,
    all: Totals,
    suspects: Vec<Suspect>,
    /// The faults within rows.
    tally: Tally,
}

impl Results {
    pub fn read(form: Form, reader: impl Read) -> Result<Self> {
        let (mut rows, mut table) = (Sheet::default(), Sheet::default());
        let (mut needs, mut wanted, mut covered) = <(Needs, Wanted, Covered)>::default();
        let (mut has_unplaced, mut unsaved) = (false, Unsaved::default());
        let rest = read::visit(form, reader, |part| {
            match part {
                Part::Test(test) => {
                    wanted.add(&test);
                    unsaved.add_test(&test);
                }
                Part::Cells(line, at) => {
                    read::cells(&line, at)?.iter().for_each(|cell| table.add(cell))
                }
                Part::Row(row, _) => {
                    if row.grading_result.is_some() {
                        // Why a row cannot be repeated matters only at replay.
                        let _ = needs.add(&row.test_case.assert);
                    }
                    has_unplaced |= row.is_unplaced;
                    covered.add(&row);
                    rows.add(&row);
                    aggregate::check(&row, form == Form::Document, &mut rows.tally);
                }
            }
            Ok(())
        })?;
        let rest: Value = rest.map(|rest| parse(&rest)).transpose()?.unwrap_or_default();
        let is_wrapped = rest["results"].is_object();
        let outline = if is_wrapped { &rest["results"] } else { &rest };
        let outline = Option::<Outline>::deserialize(outline).or_input("its summary")?;
        let Outline { version: format, prompts, stats, table: head } = outline.unwrap_or_default();
        let (recipe, mut columns) = match (form, format) {
            (Form::Lines, _) => {
                let count = rows.columns.keys().last().map_or(0, |last| last.saturating_add(1));
                let named = |at| Column {
                    provider: covered.provider(at).cloned().unwrap_or_default(),
                    ..Column::default()
                };
                (LINES_RECIPE, (0..count.min(MAX_COLUMNS)).map(named).collect())
            }
            (_, 3) => (if is_wrapped { RECIPE } else { SUMMARY_RECIPE }, prompts),
            (_, 2) => {
                let columns = Vec::deserialize(&head["head"]["prompts"]).or_input("its table")?;
                (SUMMARY_RECIPE, columns)
            }
            _ => bail!(
                Input,
                "it is in version {} of promptfoo's format, not 2 or 3; run it again with a current promptfoo",
                format.max(1)
            ),
        };
        if has_unplaced && format != 2 {
            bail!(Input, "one of its results does not say which test and prompt it is of");
        }
        if recipe != RECIPE {
            let nameless =
                columns.iter_mut().filter(|column: &&mut Column| column.provider.is_empty());
            nameless.for_each(|column| column.provider = "promptfoo".into());
        }

        let config = &rest["config"];
        let version = rest["metadata"].get("promptfooVersion").map(id_text);
        let numbers = version.iter().flat_map(|version| version.split('.'));
        let is_recent = numbers.map_while(|number| number.parse::<u32>().ok()).ge(RECENT);
        let method = Method { is_recent, config };
        unsaved.add_config(config, format);

        let mut tally = Tally::default();
        tally.excusing(unsaved.hooks.or(unsaved.scoring), |tally| tally.add_faults(&rows.tally));
        let placed = if format == 2 { &table } else { &rows };
        for (at, column) in columns.iter().enumerate() {
            let totals = placed.columns.get(&at);
            totals.unwrap_or(&Totals::default()).check(
                at + 1,
                &column.metrics,
                &method,
                &mut tally,
            );
        }
        rows.all.check_stats(&stats, &method, &mut tally);
        if format == 2 {
            tally.excusing(table.all.why_changed(&method), |tally| table.check_copy(&rows, tally));
            tally.leave_open("the rows of version 2 are not held to a config".into());
        } else {
            covered.check(&wanted.finish(config), &columns, &mut tally);
            if recipe != RECIPE {
                tally.leave_open(
                    "the file has no config, so a test that was left out would not show".into(),
                );
            }
        }
        let mut suspects = std::mem::take(&mut rows.suspects);
        if format == 2 {
            // Its rows do not say which test they are of, and its table does.
            let labels = BTreeSet::from_iter(suspects.drain(..).flat_map(|suspect| suspect.labels));
            suspects.append(&mut table.suspects);
            suspects.iter_mut().for_each(|suspect| suspect.labels.extend(labels.iter().cloned()));
        }
        if !config["redteam"].is_null() {
            suspects.iter_mut().for_each(|suspect| suspect.labels.extend([RED_TEAM.into()]));
        }
        let items = if format == 2 { table } else { rows }.into_items(columns.len())?;
        Ok(Self { suspects, version, recipe, needs, columns, items, unsaved, tally })
    }

    /// The providers that were evaluated.
    pub fn target(&self) -> String {
        providers(self.columns.iter().map(|column| column.provider.as_str()))
    }

    /// A suite for each column, scored by its share of passing tests. A prompt's label is often
    /// its whole text, so a column is named by its provider and number.
    pub fn summary(&self) -> Summary {
        let names = self.columns.iter().map(|column| column.provider.as_str());
        let judge = match (self.needs.model, self.needs.code.is_empty()) {
            (true, _) => JudgeKind::Model,
            (_, true) => JudgeKind::Lexical,
            _ => JudgeKind::Unknown,
        };
        summarise(&Vec::from_iter(names), self.items.clone(), judge)
    }

    pub fn consistency(&self) -> Result<String> {
        Ok(format!(
            "{} in the totals agree with the rows, and the rows with their grades and the config",
            self.tally.clone().conclude()?
        ))
    }
}

impl Sheet {
    fn add(&mut self, row: &Row) {
        self.columns.entry(row.column).or_default().add(row);
        self.all.add(row);
        self.suspects.extend(row.suspect());
        let (suite, id) = (row.column, row.id());
        let score = row.score.filter(|_| row.failure_reason != ERROR);
        self.items.push(ItemScore {
            suite,
            id,
            score,
            failed: !row.success,
            ..ItemScore::default()
        });
    }

    /// Holds the table to the rows that it copies, in whatever order.
    fn check_copy(&self, rows: &Self, tally: &mut Tally) {
        let [table, rows] = [self, rows].map(|sheet| {
            let result = |item: &ItemScore| (item.failed, item.score.unwrap_or_default().to_bits());
            let mut results = Vec::from_iter(sheet.items.iter().map(result));
            results.sort_unstable();
            results
        });
        tally.require(table == rows, || "its table does not have the results of its rows".into());
    }

    fn into_items(self, columns: usize) -> Result<Vec<ItemScore>> {
        let mut items = self.items;
        if items.is_empty() || items.iter().any(|item| item.suite >= columns) {
            bail!(Input, "it has no results, or results for a prompt that it does not list");
        }
        let key = |item: &ItemScore| (item.suite, item.id.len(), item.id.clone());
        items.sort_by_cached_key(key);
        if let Some(pair) = items.windows(2).find(|pair| key(&pair[0]) == key(&pair[1])) {
            bail!(Input, "it gives test {} twice for one prompt", pair[0].id);
        }
        Ok(items)
    }
}

/// Each test's question and answer. Where there are several columns, they are the first's.
pub fn exchanges(form: Form, reader: impl Read) -> Result<Vec<Exchange>> {
    let mut exchanges = BTreeMap::new();
    read::visit(form, reader, |part| {
        let rows = match part {
            Part::Row(row, _) if !row.is_unplaced => vec![*row],
            Part::Cells(line, at) => read::cells(&line, at)?,
            _ => Vec::new(),
        };
        for row in rows {
            let (id, answer) = (row.id(), row.output().cloned().unwrap_or_default());
            let (rest, test) = (row.metadata.turns(), row.test_case);
            let reference = vec![("assert", test.assert.into()), ("threshold", test.threshold)];
            let exchange = Exchange { id, prompt: row.vars, reference, answer, rest };
            exchanges.insert((row.test, row.column), exchange);
        }
        Ok(())
    })?;
    let mut exchanges = Vec::from_iter(exchanges.into_values());
    exchanges.dedup_by(|later, first| {
        let is_same = later.id == first.id;
        if is_same {
            first.rest.extend(later.rest.drain(..).chain([later.answer.take()]));
        }
        is_same
    });
    Ok(exchanges)
}

/// promptfoo exits 100 when a test fails.
pub fn exit_code(scores: &Scores) -> i32 {
    if scores.verdict == Some(Verdict::Pass) { 0 } else { 100 }
}

/// Each provider once, as a target's name.
pub fn providers<'a>(columns: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(columns)).join(", ")
}

/// promptfoo passes a run only if every test passes.
pub fn summarise(providers: &[&str], items: Vec<ItemScore>, judge: JudgeKind) -> Summary {
    let mut counts = vec![(0u64, 0u64); providers.len()];
    for item in &items {
        if let Some((passed, all)) = counts.get_mut(item.suite) {
            (*passed, *all) = (*passed + u64::from(!item.failed), *all + 1);
        }
    }
    let mut seen = BTreeMap::<&str, usize>::new();
    let suites = providers.iter().zip(counts).map(|(&provider, (passed, all))| {
        let number = seen.entry(provider).and_modify(|number| *number += 1).or_insert(1);
        SuiteScore {
            suite: format!("{provider}, prompt {number}"),
            score: (all > 0).then(|| passed as f64 / all as f64),
            floor: Some(1.0),
            verdict: (all > 0).then(|| Verdict::of(passed == all)),
            n: Some(all),
            ..Default::default()
        }
    });
    let verdict = Some(Verdict::of(items.iter().all(|item| !item.failed)));
    Summary { scores: Scores { verdict, judge, suites: suites.collect() }, items }
}
