//! The built-in grader as a harness. It runs in process, and is the verifier's own code.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::{Kind, Recipe, Runtime, Tree};
use counterfoil_format::scores::{Scores, Summary, Verdict};
use counterfoil_rules::partial::Withheld;
use counterfoil_rules::report::{self, Outline};
use counterfoil_rules::{
    Difference, Inputs, Latest, Provenance, Rules, SOURCE_SHA256, json, judgments,
};

use super::adapter::{Adapter, Found, OwnCopy};
use super::bundle;
use super::evidence::{Evidence, Trees};
use super::properties::Properties;
use super::replay::{Replay, ReplayOptions};
use super::settings::{self, Fields, MAX_SETTINGS};
use super::transcript::Transcript;
use crate::source::{InMemory, Room};

/// The seed of a run that names none.
pub const SEED: i64 = 1;

struct Builtin {
    rules: Rules,
    /// Where a report is written.
    room: fn() -> Box<dyn Room>,
    outline: Latest<Outline>,
}

/// The adapter for a recipe that names the built-in grader.
pub fn adapter(recipe: &Recipe) -> Found<'_> {
    adapter_with(recipe, || Box::new(Vec::new()))
}

/// The same, on a machine that has other `room` for a report than memory.
pub fn adapter_with(recipe: &Recipe, room: fn() -> Box<dyn Room>) -> Found<'_> {
    let Recipe::Builtin { rules } = recipe else { return None };
    let adapter = |rules| Box::new(Builtin { rules, room, outline: Latest::new() }) as _;
    Some(Rules::numbered(*rules).map(adapter))
}

/// The version of the rules that a harness object names, if it is the built-in grader.
pub fn rules(harness: Option<&Tree>) -> Option<Rules> {
    let Recipe::Builtin { rules } = harness?.recipe()? else { return None };
    Rules::numbered(*rules).ok()
}

/// The rules that read these objects' questions and answers, whatever the harness.
pub fn reader(trees: &Trees) -> Rules {
    rules(trees.get(&Kind::Harness)).unwrap_or(Rules::FIRST)
}

impl Builtin {
    fn outline(&self, evidence: &Evidence) -> Result<Arc<Outline>> {
        let report = evidence.files(Kind::Report)?;
        self.outline.get(report.tree.address(), || Outline::read(&report))
    }
}

impl Adapter for Builtin {
    fn describe(&self) -> String {
        format!("the built-in grader, rules version {}", self.rules.version)
    }

    fn properties(&self) -> Properties {
        Properties {
            built_in: true,
            separate_objects: true,
            reads_bundles: true,
            ..Properties::default()
        }
    }

    fn is_own_code(&self, evidence: &Evidence) -> Result<bool> {
        if let Some(file) = evidence.tree(Kind::Harness)?.files().first() {
            bail!(Refuted, "the harness names the built-in grader, but holds {}", file.path);
        }
        self.rules.trusted().map(|_| true)
    }

    fn own_copy(&self, _sealed: &Tree, folder: &Path) -> Result<OwnCopy> {
        let (what, folder) = (self.describe(), folder.display());
        bail!(Refuted, "the run was graded by {what}, which is not the harness in {folder}")
    }

    fn check_inputs(&self, evidence: &Evidence) -> Result<()> {
        let check_judge =
            || self.rules.check_judge(&evidence.files(Kind::Judge)?, &evidence.target);
        let check_bundle = || match evidence.tree(Kind::Recording)?.file(bundle::CHECKSUMS) {
            Some(_) => bundle::check(evidence).map(drop),
            None => Ok(()),
        };
        let check_rows =
            || with_inputs(evidence, |inputs, withheld| self.rules.check_rows(inputs, withheld));
        let (judge, bundle): (Result<()>, Result<()>) =
            rayon::join(check_judge, || check_bundle().and_then(|()| check_rows()));
        judge.and(bundle)
    }

    fn check_report(&self, evidence: &Evidence, exit_code: i32) -> Result<String> {
        let (report, from) = (self.outline(evidence)?, provenance(self.rules, evidence)?);
        if exit_code != exit_code_of(self.rules.check_report(&report, &evidence.target, from)?) {
            bail!(Refuted, "the verdict and the exit code do not follow from the report's suites");
        }
        Ok("the report names the sealed inputs, and its verdict follows from its suites".into())
    }

    fn summary(&self, evidence: &Evidence) -> Result<Summary> {
        self.rules.summary(&evidence.files(Kind::Report)?)
    }

    fn scores(&self, evidence: &Evidence) -> Result<Scores> {
        Ok(self.outline(evidence)?.scores())
    }

    fn transcript(&self, evidence: &Evidence) -> Result<Transcript> {
        Transcript::of_bundle(evidence, self.rules, false)
    }

    fn rehearse(&self, method: &Evidence, attacked: bool) -> Result<()> {
        self.rules.rehearse(
            &method.files(Kind::Dataset)?,
            &method.files(Kind::Judge)?,
            attacked,
            false,
        )
    }

    fn replay(&self, inputs: &Evidence, _: &ReplayOptions) -> Result<Replay> {
        let from = provenance(self.rules, inputs)?;
        // The report holds nothing but what the inputs do, so it needs no search for secrets.
        let mut made = InMemory::default();
        let (json, graded) = made.write(report::JSON, (self.room)(), |json| {
            with_inputs(inputs, |files, withheld| self.rules.grade(files, withheld, from, json))
        })?;
        let files = graded.files.into_iter().map(|(name, bytes)| made.file(name, bytes));
        let files = files.chain([Ok(json)]).collect::<Result<Vec<_>>>()?;
        Ok(Replay {
            report: made.tree(Kind::Report, files, None)?,
            source: Box::new(made),
            exit_code: exit_code_of(graded.verdict),
            runtime: Runtime::from([
                ("counterfoil".into(), env!("CARGO_PKG_VERSION").into()),
                ("grader-source-sha256".into(), SOURCE_SHA256.into()),
            ]),
        })
    }

    /// Those of a model judge, from the first line of its judgments. The rest of that file is the
    /// model's replies, which belong to one recording.
    fn settings(&self, evidence: &Evidence) -> Result<Fields> {
        let mut fields = Fields::new();
        if let Some(file) = evidence.tree(Kind::Judge)?.file(judgments::FILE) {
            let mut line = String::new();
            BufReader::new(evidence.source.stream(file.blob())?.take(MAX_SETTINGS))
                .read_line(&mut line)?;
            settings::flatten(
                "model_judge".into(),
                json::strict(&line).or_input(&file.path)?,
                &mut fields,
            );
        }
        Ok(fields)
    }

    /// The rules know which way each of their own settings moves the bar.
    fn setting_changes(&self, before: &Evidence, after: &Evidence) -> Result<Vec<Difference>> {
        let mut all = self.rules.differences(
            &before.files(Kind::Judge)?,
            rules(after.trees.get(&Kind::Harness)).unwrap_or(self.rules),
            &after.files(Kind::Judge)?,
        )?;
        all.extend(settings::differences(&self.settings(before)?, &self.settings(after)?));
        Ok(all)
    }

    fn shows_in_scores(&self, setting: &str) -> Option<bool> {
        Some(setting.starts_with("suites."))
    }

    fn changes_from_defaults(&self, evidence: &Evidence) -> Result<Vec<Difference>> {
        self.rules.changes_from_defaults(&evidence.files(Kind::Judge)?)
    }
}

/// Hands `work` the three objects that are graded, and what they leave out, which may be nothing.
pub fn with_inputs<T>(
    evidence: &Evidence,
    work: impl FnOnce(Inputs, &Withheld) -> Result<T>,
) -> Result<T> {
    let inputs = Inputs {
        dataset: &evidence.files(Kind::Dataset)?,
        recording: &evidence.files(Kind::Recording)?,
        judge: &evidence.files(Kind::Judge)?,
    };
    work(inputs, evidence.withheld().unwrap_or(&Withheld::default()))
}

/// What a report of this evidence says that it was made from.
pub fn provenance(rules: Rules, evidence: &Evidence) -> Result<Provenance> {
    let address = |kind| {
        let tree = evidence.tree(kind)?;
        Ok::<_, Error>(evidence.sealed_trees().get(&kind).unwrap_or(tree).address())
    };
    Ok(Provenance {
        rules: rules.version,
        seed: evidence.seed.unwrap_or(SEED),
        dataset: address(Kind::Dataset)?,
        recording: address(Kind::Recording)?,
        judge: address(Kind::Judge)?,
        harness: address(Kind::Harness)?,
    })
}

fn exit_code_of(verdict: Verdict) -> i32 {
    i32::from(verdict == Verdict::Fail)
}
