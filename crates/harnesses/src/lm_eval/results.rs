//! lm-evaluation-harness: a results file, and for each task a file with a row per document.
//!
//! Before version 0.4 there are no configs and no filters. Those results are read as if each task
//! had an empty config and the one filter `none`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::scores::{ItemScore, LOWER_IS_BETTER, Scores, SuiteScore, Summary};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::samples::{self, Row};
use crate::common::figures::{Tally, id_text, number, same};
use crate::common::imported::Exchange;
use crate::common::stream::{self, parse};

/// The metrics that are a plain mean when a task does not say how to aggregate them.
const MEAN_BY_DEFAULT: [&str; 6] =
    ["acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match", "likelihood"];

/// A results file, and the rows of the samples files that have been added to it.
#[derive(Deserialize)]
pub struct Results {
    results: BTreeMap<String, Map<String, Value>>,
    #[serde(default)]
    configs: BTreeMap<String, Value>,
    /// The rows of each task, which the library returns with the results.
    #[serde(default)]
    samples: Value,
    /// It is from before version 0.4.
    #[serde(skip)]
    is_early: bool,
    #[serde(default)]
    config_general: Value,
    /// A second copy of the groups' results.
    #[serde(default)]
    groups: BTreeMap<String, Map<String, Value>>,
    #[serde(default)]
    group_subtasks: BTreeMap<String, Vec<String>>,
    #[serde(default, rename = "n-samples")]
    counts: BTreeMap<String, Count>,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    higher_is_better: Value,
    model_name: Option<String>,
    pub lm_eval_version: Option<String>,
    /// For each task, the values under each `metric,filter`.
    #[serde(skip)]
    rows: BTreeMap<String, Columns>,
    /// Samples files that could be any of several tasks', with their numbers of documents.
    #[serde(skip)]
    strays: Vec<(String, usize)>,
}

#[derive(Deserialize)]
struct Count {
    effective: u64,
}

/// Under each `metric,filter`, each document's value, if it is a number. Before rows named their
/// filter, a document had a row for each in turn, and those are under `metric,#0` and so on.
type Columns = BTreeMap<String, BTreeMap<u64, Option<f64>>>;

/// One figure of the results file.
struct Stated<'a> {
    task: &'a str,
    /// `metric,filter`.
    key: &'a str,
    metric: &'a str,
    value: &'a Value,
}

impl Results {
    pub fn read(reader: impl Read) -> Result<Self> {
        let bytes = stream::whole(reader)?;
        let is_early = !parse::<BTreeMap<String, IgnoredAny>>(&bytes)?.contains_key("configs");
        let mut this = Self { is_early, ..parse(&bytes)? };
        if is_early {
            for (task, figures) in &mut this.results {
                let filtered = |key: String| if key.contains(',') { key } else { key + ",none" };
                let all = std::mem::take(figures).into_iter().filter(|(key, _)| key != "alias");
                figures.extend(all.map(|(key, value)| (filtered(key), value)));
                this.configs.insert(task.clone(), Value::Null);
            }
        }
        Ok(this)
    }

    pub fn is_early(&self) -> bool {
        self.is_early
    }

    /// Whether the results file itself holds questions and answers.
    pub fn has_own_samples(&self) -> bool {
        self.own_samples().any(|(_, mut rows)| rows.next().is_some())
    }

    /// The model that was evaluated.
    pub fn target(&self) -> String {
        let arguments = self.config["model_args"].as_str().unwrap_or_default();
        let pretrained = arguments.split(',').find_map(|one| one.strip_prefix("pretrained="));
        let early = pretrained.or(self.config_general["model_name"].as_str());
        let named = self.model_name.as_deref().or(early.filter(|_| self.is_early));
        named
            .filter(|name| !name.is_empty())
            .map_or_else(|| id_text(&self.config["model"]), Into::into)
    }

    /// The task that a file is named for, in the ways of versions before 0.4.3.
    pub fn task_by_older_name(&self, name: &str) -> Option<&String> {
        let arguments = self.config["model_args"].as_str()?.replace(['/', '='], "__");
        let task = match self.is_early {
            true => name.strip_suffix("_write_out_info.json")?,
            false => name.strip_prefix(&arguments)?.strip_prefix('_')?.strip_suffix(".jsonl")?,
        };
        Some(self.configs.get_key_value(task)?.0)
    }

    pub fn seed(&self) -> Option<i64> {
        self.config["random_seed"].as_i64()
    }

    /// Takes in the rows that the results file itself holds.
    pub fn add_own_samples(&mut self) -> Result<()> {
        let mut all = BTreeMap::new();
        for (task, mut rows) in self.own_samples() {
            all.insert(task.clone(), self.columns(|each| rows.try_for_each(each))?.0);
        }
        self.rows = all;
        Ok(())
    }

    /// Reads a samples file. Its rows do not name their task, so the file's name must, unless
    /// only one task can be meant.
    pub fn add_samples(&mut self, name: &str, reader: impl Read) -> Result<()> {
        let (columns, documents) = self.columns(|each| samples::rows(reader, each))?;
        match self.task_of(name, documents as u64) {
            Some(task) if self.rows.contains_key(&task) => {
                bail!(Input, "it is a second samples file for the task {task}")
            }
            Some(task) => drop(self.rows.insert(task, columns)),
            None => self.strays.push((name.into(), documents)),
        }
        Ok(())
    }

    /// A suite for each task, metric and filter, and an item for each row.
    pub fn summary(&self) -> Summary {
        let (mut suites, mut items) = (Vec::new(), Vec::new());
        for (suite, stated) in self.stated().enumerate() {
            for (document, &score) in self.column(&stated).into_iter().flatten() {
                let failed = self.is_mean(&stated) && score == Some(0.0);
                items.push(ItemScore {
                    suite,
                    id: format!("{}/{document}", stated.task),
                    score,
                    failed,
                    ..ItemScore::default()
                });
            }
            let falls = self.higher_is_better[stated.task][stated.metric] == false;
            let suite = stated.label() + if falls { LOWER_IS_BETTER } else { "" };
            let (score, n) = (stated.value.as_f64(), self.count(stated.task));
            suites.push(SuiteScore { suite, score, n, ..Default::default() });
        }
        Summary { scores: Scores { suites, ..Default::default() }, items }
    }

    /// Works out each plain mean and its standard error again, where a task has all of its rows.
    pub fn consistency(&self) -> Result<String> {
        let mut tally = Tally::default();
        for (name, documents) in &self.strays {
            tally.leave_open(format!(
                "{name} has {documents} documents, which is no one task's count, and its name gives no task"
            ));
        }
        for stated in self.stated() {
            let found = match self.configs.contains_key(stated.task) {
                true => self.mean(&stated),
                false => self.mean_of_group(&stated),
            };
            match found {
                Ok(mean) => self.check_mean(&stated, mean, &mut tally),
                Err(why) => tally.leave_open(why),
            }
        }
        for (group, figures) in &self.groups {
            for (key, value) in figures.iter().filter(|(key, _)| key.contains(',')) {
                let first = self.results.get(group).and_then(|figures| figures.get(key));
                let label = format!("{group}/{key} in the table of groups");
                tally.equal(label, value, first.unwrap_or(&Value::Null));
            }
        }
        Ok(format!("{} worked out again from the samples", tally.conclude()?))
    }

    /// Reads a samples file that was added again, for its questions and answers.
    pub fn exchanges(&self, name: &str, reader: impl Read) -> Result<Vec<Exchange>> {
        let mut rows = BTreeMap::new();
        samples::rows(reader, &mut |row| {
            let exchange = samples::exchange(row);
            rows.insert(exchange.id.clone(), exchange);
            Ok(())
        })?;
        let Some(task) = self.task_of(name, rows.len() as u64) else { return Ok(Vec::new()) };
        Ok(rows.into_values().map(|exchange| of_task(&task, exchange)).collect())
    }

    /// The questions and answers that the results file itself holds.
    pub fn own_exchanges(&self) -> Vec<Exchange> {
        let rows = self.own_samples().flat_map(|(task, rows)| rows.map(move |row| (task, row)));
        rows.map(|(task, row)| of_task(task, samples::exchange(row))).collect()
    }

    fn own_samples(&self) -> impl Iterator<Item = (&String, impl Iterator<Item = &Row>)> {
        let tasks = self.samples.as_object().into_iter().flatten();
        tasks.map(|(task, rows)| {
            (task, rows.as_array().into_iter().flatten().filter_map(Value::as_object))
        })
    }

    /// The columns of the rows that `walk` gives, and their number of documents.
    fn columns(
        &self,
        walk: impl FnOnce(&mut dyn FnMut(&Row) -> Result<()>) -> Result<()>,
    ) -> Result<(Columns, usize)> {
        let metrics: BTreeSet<&str> = self.stated().map(|stated| stated.metric).collect();
        let (mut columns, mut documents) = (Columns::new(), BTreeMap::<u64, usize>::new());
        walk(&mut |row| {
            let Some(document) = row.get("doc_id").and_then(Value::as_u64) else {
                bail!(Input, "it has no doc_id, so it is not a row of lm-evaluation-harness");
            };
            let turn = documents.entry(document).and_modify(|turn| *turn += 1).or_default();
            let filter = row.get("filter").and_then(Value::as_str);
            let filter = filter.map_or_else(|| format!("#{turn}"), Into::into);
            for (metric, value) in row.iter().filter(|(key, _)| metrics.contains(key.as_str())) {
                let value =
                    if self.is_early { samples::printed_number(value) } else { number(value) };
                let column = columns.entry(format!("{metric},{filter}")).or_default();
                if column.insert(document, value).is_some() {
                    bail!(Input, "document {document} has a second row");
                }
            }
            Ok(())
        })?;
        Ok((columns, documents.len()))
    }

    /// Every figure but the standard errors.
    fn stated(&self) -> impl Iterator<Item = Stated<'_>> {
        self.results.iter().flat_map(|(task, figures)| {
            figures.iter().filter_map(move |(key, value)| {
                let (metric, _) =
                    key.split_once(',').filter(|(metric, _)| !metric.ends_with("_stderr"))?;
                Some(Stated { task, key, metric, value })
            })
        })
    }

    fn task_of(&self, name: &str, documents: u64) -> Option<String> {
        let is_named = |task: &&String| {
            let rest = name.split_once(&format!("samples_{task}")).map(|(_, rest)| rest);
            rest.is_some_and(|rest| rest == ".jsonl" || rest.starts_with("_20"))
        };
        let named = self.configs.keys().filter(is_named).max_by_key(|task| task.len());
        let named = named.or(self.task_by_older_name(name));
        let fits = |task: &&String| self.configs.len() == 1 || self.count(task) == Some(documents);
        let fitting: Vec<_> = self.configs.keys().filter(fits).collect();
        named.or(fitting.first().copied().filter(|_| fitting.len() == 1)).cloned()
    }

    fn count(&self, task: &str) -> Option<u64> {
        self.counts.get(task).map(|count| count.effective)
    }

    fn column(&self, stated: &Stated) -> Option<&BTreeMap<u64, Option<f64>>> {
        let columns = self.rows.get(stated.task)?;
        columns.get(stated.key).or_else(|| {
            let listed = self.configs.get(stated.task)?["filter_list"].as_array();
            let filter = &stated.key[stated.metric.len() + 1..];
            let (turn, filters) = match listed.filter(|listed| listed.len() > 1) {
                Some(listed) => {
                    (listed.iter().position(|one| one["name"] == filter)?, listed.len())
                }
                None => (0, 1),
            };
            let nameless = |turn| columns.get(&format!("{},#{turn}", stated.metric));
            nameless(turn)
                .filter(|_| nameless(filters - 1).is_some() && nameless(filters).is_none())
        })
    }

    /// A metric's entry in its task's config. A task that is written in Python has none.
    fn entry(&self, stated: &Stated) -> Option<&Value> {
        let listed = self.configs.get(stated.task)?["metric_list"].as_array()?;
        listed.iter().find(|entry| entry["metric"] == stated.metric)
    }

    fn is_mean(&self, stated: &Stated) -> bool {
        match self.entry(stated).and_then(|entry| entry["aggregation"].as_str()) {
            Some(aggregation) => aggregation == "mean",
            None => MEAN_BY_DEFAULT.contains(&stated.metric),
        }
    }

    fn mean(&self, stated: &Stated) -> Result<f64, String> {
        let (task, label) = (stated.task, stated.label());
        let not_plain = || format!("{label} is not a plain mean");
        if !self.is_mean(stated) {
            return Err(not_plain());
        }
        let column = self.column(stated).ok_or_else(|| format!("{task} has no samples"))?;
        if let Some(declared) = self.count(task).filter(|declared| *declared != column.len() as u64)
        {
            return Err(format!("{task} has {} of its {declared} rows", column.len()));
        }
        let sum: Option<f64> = column.values().copied().sum();
        Ok(sum.ok_or_else(not_plain)? / column.len() as f64)
    }

    /// Checks a mean and its standard error. A group's error is pooled, and is not checked.
    fn check_mean(&self, stated: &Stated, mean: f64, tally: &mut Tally) {
        let key = stated.key.replacen(',', "_stderr,", 1);
        let given = self.results[stated.task].get(&key).filter(|given| given.is_number());
        let errors = given.zip(self.column(stated)).map(|(given, column)| {
            let n = column.len() as f64;
            let squares: f64 = column.values().flatten().map(|value| (value - mean).powi(2)).sum();
            (given, Value::from((squares / (n - 1.0) / n).sqrt()))
        });
        // An error that agrees shows that these are the run's rows, and that they were averaged,
        // unless another run could have it too: with no spread, or with right and wrong exchanged.
        let is_borne_out = !same(stated.value, &(1.0 - mean).into())
            && errors.as_ref().is_some_and(|(given, found)| same(given, found) && *found != 0.0);
        let excuse = match (self.count(stated.task), self.entry(stated)) {
            _ if is_borne_out => None,
            (None, _) => Some("the results declare no count, so the samples may be another run's"),
            (_, None) => Some("the task does not say how it aggregates"),
            _ => None,
        };
        tally.excusing(excuse, |tally| {
            tally.equal(stated.label(), stated.value, &mean.into());
            if let Some((given, found)) = &errors {
                tally.equal(format_args!("the standard error of {}", stated.label()), given, found);
            }
        });
    }

    /// The file does not say whether a group weights its tasks by size, so either mean will do.
    fn mean_of_group(&self, stated: &Stated) -> Result<f64, String> {
        let (mut tasks, mut waiting) = (BTreeSet::new(), vec![stated.task]);
        while let Some(group) = waiting.pop() {
            let members = self.group_subtasks.get(group).into_iter().flatten();
            waiting.extend(members.map(String::as_str).filter(|member| tasks.insert(*member)));
        }
        let figure = |task| {
            Some((self.results.get(task)?.get(stated.key)?.as_f64()?, self.count(task)? as f64))
        };
        let leaves = tasks.into_iter().filter(|task| self.configs.contains_key(*task));
        let figures: Vec<_> = leaves.filter_map(figure).collect();
        let means = [true, false].map(|by_size| {
            let weight = |size| if by_size { size } else { 1.0 };
            let total: f64 = figures.iter().map(|&(value, size)| value * weight(size)).sum();
            total / figures.iter().map(|&(_, size)| weight(size)).sum::<f64>()
        });
        match means {
            [weighted, _] if weighted.is_nan() => {
                Err(format!("{} has no tasks to average", stated.label()))
            }
            [_, plain] if same(stated.value, &plain.into()) => Ok(plain),
            [weighted, _] if same(stated.value, &weighted.into()) => Ok(weighted),
            _ => Err(format!("{} is not the mean of its tasks", stated.label())),
        }
    }
}

fn of_task(task: &str, exchange: Exchange) -> Exchange {
    Exchange { id: format!("{task}/{}", exchange.id), ..exchange }
}

impl Stated<'_> {
    fn label(&self) -> String {
        format!("{}/{}", self.task, self.key.strip_suffix(",none").unwrap_or(self.key))
    }
}
