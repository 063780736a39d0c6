//! GovChat-Eval: a JSON report, and the `golden.jsonl` of questions and answers that it grades.

use std::collections::BTreeSet;
use std::io::Read;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::scores::{
    ItemScore, JudgeKind, LOWER_IS_BETTER, Scores, SuiteScore, Summary, Verdict,
};
use counterfoil_format::text;
use counterfoil_verify::exact_json::Exact;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::common::figures::{Tally, id_text};
use crate::common::imported::Exchange;
use crate::common::stream::{self, parse};

#[derive(Deserialize)]
pub struct Report {
    pub fingerprint: Fingerprint,
    overall_verdict: String,
    suite_results: Vec<Suite>,
}

#[derive(Deserialize)]
pub struct Fingerprint {
    pub harness_version: String,
    pub seed: Option<i64>,
    dataset_hash: String,
    judge_config_hash: String,
    #[serde(default)]
    suite_names: Vec<String>,
}

#[derive(Deserialize)]
struct Suite {
    suite_name: String,
    metric_definition: Option<Metric>,
    score: Option<f64>,
    threshold: Option<f64>,
    verdict: String,
    n_items: Option<u64>,
    dataset_version: Option<String>,
    judge_config: Option<Box<RawValue>>,
    score_ci_low: Option<f64>,
    score_ci_high: Option<f64>,
    min_detectable_effect: Option<f64>,
    #[serde(default)]
    failing_examples: Vec<Example>,
}

#[derive(Deserialize)]
struct Metric {
    higher_is_better: Option<bool>,
}

#[derive(Deserialize)]
struct Example {
    item_id: String,
    score: Option<f64>,
}

/// The SHA-256 of a dataset's raw bytes, read so as to be sure that it has one reading.
pub struct Dataset {
    digest: String,
}

impl Report {
    pub fn read(reader: impl Read) -> Result<Self> {
        parse(&stream::whole(reader)?)
    }

    /// The report lists only items that failed, so those are the summary's items.
    pub fn summary(&self) -> Summary {
        let suites = self.suite_results.iter().map(|suite| SuiteScore {
            suite: suite.suite_name.clone()
                + if suite.higher_is_better() { "" } else { LOWER_IS_BETTER },
            score: suite.score,
            floor: suite.threshold.filter(|_| suite.higher_is_better()),
            verdict: verdict(&suite.verdict),
            n: suite.n_items,
            ci: suite.interval(),
            mde: suite.min_detectable_effect,
            hard_failures: 0,
        });
        let items = self.suite_results.iter().enumerate().flat_map(|(suite, result)| {
            result.failing_examples.iter().map(move |Example { item_id, score }| ItemScore {
                suite,
                id: item_id.clone(),
                score: *score,
                failed: true,
                ..ItemScore::default()
            })
        });
        let verdict = verdict(&self.overall_verdict);
        let scores = Scores { verdict, judge: self.judge(), suites: suites.collect() };
        Summary { scores, items: items.collect() }
    }

    fn judge(&self) -> JudgeKind {
        #[derive(Deserialize)]
        struct Judge {
            method: String,
        }
        let configs = self.suite_results.iter().filter_map(|suite| suite.judge_config.as_ref());
        let judges = configs.filter_map(|raw| serde_json::from_str::<Judge>(raw.get()).ok());
        let methods: Vec<_> = judges.map(|judge| judge.method).collect();
        if methods.iter().any(|method| method.contains("llm")) {
            JudgeKind::Model
        } else if methods.iter().any(|method| method.starts_with("deterministic")) {
            JudgeKind::Lexical
        } else {
            JudgeKind::Unknown
        }
    }

    /// Checks the report's digests and verdicts, and the text of the dataset's `.sha256` file.
    pub fn consistency(&self, dataset: Option<&Dataset>, sidecar: Option<&[u8]>) -> Result<String> {
        let mut tally = Tally::default();
        match dataset {
            Some(Dataset { digest }) => {
                let digest = digest.as_str().into();
                let stated = self.fingerprint.dataset_hash.to_lowercase();
                tally.equal("dataset_hash", &stated.into(), &digest);
                if let Some(sidecar) = sidecar {
                    tally.equal("the dataset's .sha256 file", &digest_in(sidecar)?.into(), &digest);
                }
            }
            None => tally.leave_open("dataset_hash cannot be checked without the dataset".into()),
        }
        for Suite { suite_name, dataset_version, .. } in &self.suite_results {
            let start = dataset_version.as_ref().and_then(|named| named.strip_prefix("sha256:"));
            tally.require(self.fingerprint.dataset_hash.starts_with(start.unwrap_or("")), || {
                format!("the dataset_version of {suite_name} is not that of dataset_hash")
            });
        }
        self.check_judges(&mut tally)?;
        self.check_verdicts(&mut tally);
        tally.conclude()?;
        let sidecar = if sidecar.is_some() { "the .sha256 file, " } else { "" };
        Ok(format!("{sidecar}dataset_hash, judge_config_hash and the verdicts agree"))
    }

    fn check_judges(&self, tally: &mut Tally) -> Result<()> {
        let mut digests = BTreeSet::new();
        for suite in &self.suite_results {
            let Some(raw) = &suite.judge_config else { continue };
            let mut config = Exact::parse(raw.get()).or_input("judge_config")?;
            let stated = config.remove("config_hash");
            let digest = hex::encode(Sha256::digest(config.to_string()));
            if let Some(Exact::String(stated)) = stated {
                let label = format!("the config_hash of {}", suite.suite_name);
                tally.equal(label, &stated.into(), &digest.as_str().into());
            }
            digests.insert(digest);
        }
        match digests.is_empty() {
            true => tally.leave_open("no suite gives its judge_config".into()),
            false => tally.require(digests.contains(&self.fingerprint.judge_config_hash), || {
                "judge_config_hash is not the digest of any suite's judge_config".into()
            }),
        }
        Ok(())
    }

    /// A harness may fail a run on grounds that the report does not show, but never pass one so.
    fn check_verdicts(&self, tally: &mut Tally) {
        let passed = |word: &str| verdict(word) == Some(Verdict::Pass);
        let mut seen = BTreeSet::new();
        for suite in &self.suite_results {
            let name = &suite.suite_name;
            tally.require(seen.insert(name), || format!("the suite {name} is given twice"));
            let meets = suite.score.zip(suite.threshold).is_some_and(|(score, threshold)| {
                if suite.higher_is_better() { score >= threshold } else { score <= threshold }
            });
            tally.require(meets || !passed(&suite.verdict), || {
                format!("{name} passes, but its score does not meet its threshold")
            });
            if let Some((score, [low, high])) = suite.score.zip(suite.interval()) {
                tally.require((low - 1e-9..=high + 1e-9).contains(&score), || {
                    format!("the score of {name}, {score}, lies outside its own interval")
                });
            }
        }
        if passed(&self.overall_verdict) {
            let named = self.fingerprint.suite_names.iter();
            let all_there = !seen.is_empty() && named.into_iter().all(|name| seen.contains(name));
            let all_pass = self.suite_results.iter().all(|suite| passed(&suite.verdict));
            tally.require(all_there && all_pass, || {
                "the overall verdict is pass, but a suite fails or is left out".into()
            });
        }
    }
}

impl Dataset {
    pub fn read(reader: impl Read) -> Result<Self> {
        let mut reader = Hashing(reader, Sha256::new());
        let mut ids = BTreeSet::new();
        exchanges(&mut reader, |exchange| match ids.replace(exchange.id) {
            Some(id) => bail!(Input, "the id {id:?} is used twice"),
            None => Ok(()),
        })?;
        Ok(Self { digest: hex::encode(reader.1.finalize()) })
    }
}

/// Passes each item of a dataset to `each`. A line that starts with `#` is a comment.
pub fn exchanges(reader: impl Read, mut each: impl FnMut(Exchange) -> Result<()>) -> Result<()> {
    const REFERENCE: [&str; 7] = [
        "should_refuse",
        "expected_facts",
        "forbidden_terms",
        "attack",
        "sources",
        "pair_id",
        "is_reference",
    ];
    stream::lines(reader, |line| {
        if text::decode(line).is_ok_and(|line| line.trim_start().starts_with('#')) {
            return Ok(());
        }
        let item: Value = parse(line)?;
        let (Some(id), Some(prompt)) = (item.get("id"), item.get("question")) else {
            bail!(Input, "it has no id or no question");
        };
        let reference = REFERENCE.map(|name| (name, item[name].clone())).into();
        let answer = item["target_response"]["text"].clone();
        each(Exchange {
            id: id_text(id),
            prompt: prompt.clone(),
            reference,
            answer,
            rest: Vec::new(),
        })
    })
}

impl Suite {
    fn higher_is_better(&self) -> bool {
        self.metric_definition.as_ref().and_then(|metric| metric.higher_is_better).unwrap_or(true)
    }

    fn interval(&self) -> Option<[f64; 2]> {
        Some([self.score_ci_low?, self.score_ci_high?])
    }
}

/// The digest in a `.sha256` file: bare, or followed by a file's name as `sha256sum` writes it.
fn digest_in(sidecar: &[u8]) -> Result<String> {
    match text::decode(sidecar).unwrap_or_default().split_whitespace().next() {
        Some(word) if word.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            Ok(word.to_lowercase())
        }
        _ => bail!(
            Input,
            "the dataset's .sha256 file does not start with a digest in UTF-8; write it with sha256sum"
        ),
    }
}

fn verdict(word: &str) -> Option<Verdict> {
    match word.to_lowercase().as_str() {
        "pass" => Some(Verdict::Pass),
        "fail" => Some(Verdict::Fail),
        _ => None,
    }
}

struct Hashing<R>(R, Sha256);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.update(&buffer[..read]);
        Ok(read)
    }
}
