//! Inspect AI's logs: a `.eval` zip with a member for each sample, or one JSON document.

mod compare;
mod consistency;
mod header;
mod purpose;
mod read;
mod rescore;
mod sample;
mod scorers;
mod totals;

use std::collections::BTreeMap;
use std::io::Read;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::scores::{ItemScore, Scores, SuiteScore, Summary};
use serde::Deserialize;
use serde_json::{Value, json};

pub use compare::Excuses;
pub use header::Header;
pub use read::LISTS;
pub use rescore::Rescoring;

use crate::common::figures::{id_text, number};
use crate::common::imported::Exchange;
use crate::common::stream::parse;
use read::Part;
use sample::{Output, Sample};

/// Parts of the labels of the figures that older versions of Inspect do not give.
const COUNT: &str = "the number of samples in";
const UNCOUNTED: &str = "the number of unscored samples in";
const REDUCED: &str = "over its epochs";

const EDITED: &str = "a person edited a score, and the totals need not have been worked out again";

/// A log without its transcripts.
pub struct Log {
    pub header: Header,
    samples: Vec<Sample>,
    /// The index of samples that a `.eval` file keeps for its viewer.
    index: Option<Vec<Sample>>,
    reductions: Vec<Reduction>,
}

/// Each sample's score over all its epochs.
#[derive(Deserialize)]
struct Reduction {
    scorer: String,
    reducer: Option<String>,
    #[serde(default)]
    samples: Vec<Reduced>,
}

#[derive(Deserialize)]
struct Reduced {
    #[serde(default)]
    sample_id: Value,
    value: Value,
}

impl Log {
    /// Reads a log, showing `screen` each part of it as it is unpacked.
    pub fn read(reader: impl Read, screen: &dyn Fn(&[u8]) -> Result<()>) -> Result<Self> {
        let (mut samples, mut index) = (Vec::<Sample>::new(), Vec::<Sample>::new());
        let mut reduced = BTreeMap::<usize, Vec<Reduced>>::new();
        let outline = read::visit(reader, &mut |part, bytes| {
            screen(bytes)?;
            match part {
                Part::Sample => samples.push(parse(bytes)?),
                Part::Index => index.push(parse(bytes)?),
                Part::Reduced(within) => reduced.entry(within).or_default().push(parse(bytes)?),
            }
            Ok(())
        })?;
        screen(outline.header.whole.to_string().as_bytes())?;
        // The order in the file changes from one version of Inspect to the next.
        for list in [&mut samples, &mut index] {
            list.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
            if let Some(pair) = list.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
                bail!(Input, "it holds {} twice", pair[0].label());
            }
        }
        let mut reductions = outline.reductions;
        for (at, reduction) in reductions.iter_mut().enumerate() {
            reduction.samples = reduced.remove(&at).unwrap_or_default();
        }
        reductions.extend(read::reductions_in(&outline.header)?);
        Ok(Self {
            header: outline.header,
            samples,
            index: outline.indexed.then_some(index),
            reductions,
        })
    }

    /// A suite for each score, with its main metric. One model has logs of many tasks, which may
    /// share a scorer, so the task is part of the name.
    pub fn scores(&self) -> Scores {
        let results = self.header.scores();
        let task =
            self.header.eval.task.as_ref().map(|task| format!("{task}/")).unwrap_or_default();
        let suites = results.iter().map(|result| SuiteScore {
            suite: format!("{task}{}", result.label(results)),
            score: result.main_metric(),
            n: result.scored_samples.or(self.header.completed_samples()),
            ..Default::default()
        });
        Scores { verdict: None, judge: self.header.judge(), suites: suites.collect() }
    }

    /// The scores, and an item for each sample and epoch.
    pub fn summary(&self) -> Summary {
        let results = self.header.scores();
        let repeated = self.has_epochs();
        let mut items = Vec::new();
        for sample in &self.samples {
            let scores = sample.scores();
            for (suite, result) in results.iter().enumerate() {
                let value = scores.get(&result.scorer).or(scores.get(""));
                let value = value.map(|value| value.get(&result.name).unwrap_or(value));
                let score = value.and_then(as_float);
                let id = item_id(&sample.id, sample.epoch, repeated);
                let failed = score.is_some_and(|score| score <= 0.0);
                items.push(ItemScore { suite, id, score, failed, ..ItemScore::default() });
            }
        }
        Summary { scores: self.scores(), items }
    }

    /// Reads the log's file again for its questions and answers.
    pub fn exchanges(&self, reader: impl Read) -> Result<Vec<Exchange>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Told {
            id: Value,
            epoch: u32,
            input: Value,
            choices: Value,
            target: Value,
            output: Output,
            messages: Vec<Value>,
        }
        let scorers = Value::from_iter(
            self.header.scorers().iter().map(|one| json!([one["name"], one["options"]])),
        );
        let (repeated, mut exchanges) = (self.has_epochs(), Vec::new());
        read::visit(reader, &mut |part, bytes| {
            if part == Part::Sample {
                let Told { id, epoch, input, choices, target, output, messages } = parse(bytes)?;
                // What comes before the first reply is the input, in the solver's own template.
                let later = messages.iter().skip_while(|message| message["role"] != "assistant");
                exchanges.push(Exchange {
                    id: item_id(&id_text(&id), epoch, repeated),
                    prompt: words_of(&input).into(),
                    reference: vec![
                        ("target", target),
                        ("choices", choices),
                        ("scorers", scorers.clone()),
                    ],
                    answer: output.answer().into(),
                    rest: later.map(|message| words_of(message).into()).collect(),
                });
            }
            Ok(())
        })?;
        Ok(exchanges)
    }

    fn has_epochs(&self) -> bool {
        self.samples.iter().any(|sample| sample.epoch > 1)
    }

    /// Samples that ended in an error before they were scored. Inspect's metrics leave them out.
    pub fn unscored(&self) -> usize {
        self.samples.iter().filter(|sample| sample.is_unscored()).count()
    }
}

fn item_id(id: &str, epoch: u32, repeated: bool) -> String {
    if repeated { format!("{id}#{epoch}") } else { id.into() }
}

/// The text of messages and their parts, without the ids that change in every run.
fn words_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => Vec::from_iter(parts.iter().map(words_of)).join("\n\n"),
        _ => content.get("content").or(content.get("text")).map(words_of).unwrap_or_default(),
    }
}

/// A score as Inspect's own metrics count it, or nothing where they would have to guess.
fn as_float(value: &Value) -> Option<f64> {
    match value.as_str() {
        None => number(value),
        Some("C") => Some(1.0),
        Some("P") => Some(0.5),
        Some("I" | "N") => Some(0.0),
        Some(word) => match word.to_lowercase().as_str() {
            "yes" | "true" => Some(1.0),
            "no" | "false" => Some(0.0),
            other => other.parse().ok().filter(|number: &f64| number.is_finite()),
        },
    }
}
