//! Grades an audit and seals it: five objects and the run that ties them together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{
    self, Address, Attempt, Kind, Recipe, Run, Runtime, Tree, describe_runtime,
};
use counterfoil_format::scores::{Scores, Verdict};
use counterfoil_harnesses::import::{Facts, Imported};
use counterfoil_harnesses::{ALL, HARNESSES, Request};
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_verify::diff::{self, Side};
use counterfoil_verify::findings::Fact;
use counterfoil_verify::harness::{
    Evidence, Replay, ReplayOptions, SecretScan, TreeFiles, Trees, builtin,
};
use counterfoil_verify::review::Account;
use counterfoil_verify::run_log::RUN_LOG;
use counterfoil_verify::source::{InMemory, Layers, Source};
use serde::Serialize;

use super::store::{Ledger, Writer};
use crate::intake::{self, Logged};
use crate::ledger::originals;
use crate::record;
use crate::review::Reviews;

/// How to grade.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A checkout of Plumbline, to grade with.
    pub harness: Option<PathBuf>,
    /// A published report, which is adopted only if grading gives its bytes.
    pub report: Option<PathBuf>,
    pub seed: Option<i64>,
    /// Plumbline's baseline, in place of the config's.
    pub baseline: Option<PathBuf>,
    /// A logged recording, in place of the config's.
    pub recording: Option<Address>,
    /// Each reviewer's name and sheet.
    pub reviews: Vec<(String, PathBuf)>,
    pub interpreter: Option<PathBuf>,
    pub unconfined: bool,
    /// Files that may hold what looks like a secret.
    pub allow_secrets: Vec<PathBuf>,
    /// Rows get no salt, as when they are graded with no ledger.
    pub unsalted: bool,
    /// The draft will not be sealed, so any file may.
    pub unsealed: bool,
}

/// A graded run that is not yet in the ledger.
pub struct Draft {
    pub target: String,
    pub own_system: bool,
    pub plan: Option<Address>,
    /// The machine-graded run, if this is a review of one.
    pub reviewed: Option<Address>,
    pub trees: Trees,
    pub seed: Option<i64>,
    pub exit_code: i32,
    pub runtime: Runtime,
    pub scores: Scores,
    /// The files that its rows were made from.
    pub originals: Option<Tree>,
    /// Holds the inputs that the ledger may lack.
    pub stage: Stage,
    /// Holds the report, unless `stage` does.
    pub replay: Option<Replay>,
}

/// A run that is durably in the log.
#[derive(Debug, Clone, Serialize)]
pub struct Sealed {
    pub run: Address,
    pub target: String,
    pub verdict: Option<Verdict>,
    pub exit_code: i32,
    pub objects: BTreeMap<Kind, Address>,
    pub scores: Scores,
    /// Absent unless people reviewed its marks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Account>,
}

/// Scans, checks and grades what a config describes. Nothing is written.
pub fn draft(config: &Config, options: &Options, ledger: Option<&Ledger>) -> Result<Draft> {
    let is_built_in = options.harness.is_none() && !config.table.contains_key("harness");
    match draft_once(config, options, ledger) {
        // A report that `grade` wrote away from this ledger names rows without its salts.
        Err(error @ Error::Refuted(_)) if is_built_in && options.report.is_some() => {
            draft_once(config, &Options { unsalted: true, ..options.clone() }, ledger)
                .or(Err(error))
        }
        draft => draft,
    }
}

fn draft_once(config: &Config, options: &Options, ledger: Option<&Ledger>) -> Result<Draft> {
    let screen = if options.unsealed {
        SecretScan::Off
    } else {
        SecretScan::Except(options.allow_secrets.clone())
    };
    let mut stage = Stage::new(screen.clone());
    let read = |ledger| Reviews::read(ledger, &config.target.name, &options.reviews);
    let reviews = ledger.filter(|_| !options.reviews.is_empty()).map(read).transpose()?;
    // A live target may have been recorded again while the sheet was out.
    let drawn_from = reviews.as_ref().filter(|_| config.table.contains_key("adapter"));
    let recording = options.recording.or(drawn_from.and_then(Reviews::recording));
    let mut trees = inputs(config, &Options { recording, ..options.clone() }, ledger, &mut stage)?;
    record::add_judgments(config, ledger, &mut trees, &mut stage)?;
    let reviewed = reviews.map(|reviews| reviews.add(&mut trees, &mut stage)).transpose()?;
    let seed = match (options.seed, &reviewed) {
        (Some(seed), Some((_, run))) if run.seed != Some(seed) => {
            bail!(Input, "a review keeps the seed of the run that was reviewed; leave out --seed")
        }
        (_, Some((_, run))) => run.seed,
        (seed, None) => seed,
    };
    if reviewed.as_ref().is_some_and(|(_, run)| run.own_system != config.target.own_system) {
        return Err(config.fault(
            "`own_system` is not what it was in the run that was reviewed; put it back as it was",
        ));
    }
    let secret = ledger.filter(|_| !options.unsealed).map(Ledger::secret).transpose()?;
    if let Some((ledger, recording)) = ledger.zip(trees.get(&Kind::Recording)) {
        let raw = record::raw_exchanges(ledger, recording.address())?;
        originals::take_in(ledger, &raw, &mut stage)?;
        let admitted =
            record::run_log(ledger, recording.address()).into_iter().flat_map(Fact::of_recording);
        stage.notes.extend(admitted.map(|fact| format!("in the recording, {fact}")));
    }
    let originals =
        secret.map(|secret| originals::tree(&mut stage, &secret)).transpose()?.flatten();
    let recorded = ledger.zip(trees.get(&Kind::Recording));
    let plan =
        recorded.map(|(ledger, tree)| record::plan_of(ledger, tree.address())).transpose()?;
    let is_logged = options.recording.is_some()
        || trees.get(&Kind::Recording).is_some_and(|tree| tree.file(RUN_LOG).is_some());
    let mut published = Stage::new(SecretScan::Off);
    let adopted = options
        .report
        .as_deref()
        .map(|path| published.scan(path))
        .transpose()?
        .map(|listing| listing.files);

    let held = Layers(
        [&stage as &dyn Source].into_iter().chain(ledger.map(|ledger| ledger as _)).collect(),
    );
    let harness = trees[&Kind::Harness].clone();
    let adapter = HARNESSES.adapter(&harness)?;
    let stated = adapter.stated_seed(&published, adopted.as_deref().unwrap_or_default())?;
    let (target, seed) = (config.target.name.clone(), seed.or(stated));
    let inputs = Evidence { source: &held, target, seed, trees: trees.clone(), partial: None };
    let is_own = adapter.is_own_code(&inputs)?;
    // Intake has just made these rows and settings, and nothing will be sealed on the strength of them.
    if !(options.unsealed && builtin::reader(&trees).grades_rows()) {
        adapter.check_inputs(&inputs)?;
    }
    let how = ReplayOptions {
        interpreter: options.interpreter.clone(),
        unconfined: options.unconfined,
        sealed_on: Runtime::new(),
        secrets: screen,
    };
    let replay = adapter.replay(&inputs, &how).map_err(|error| {
        match harness.recipe() == Some(&Recipe::Builtin { rules: 1 }) {
            true => intake::in_own_files(config, &inputs, is_logged).unwrap_or(error),
            false => error,
        }
    })?;
    if let Some(files) = adopted {
        check_adopted(Side { name: "published", source: &published, files: &files }, &replay)?;
    } else if !is_own {
        if adapter.properties().any_program {
            wait_for_next_second();
        }
        check_repeats(&replay, &adapter.replay(&inputs, &how)?)?;
    }

    let seed = seed.or(adapter.stated_seed(&*replay.source, replay.report.files())?);
    trees.insert(Kind::Report, replay.report.clone());
    let whole = Evidence {
        source: &Layers(vec![&*replay.source, &held]),
        target: inputs.target.clone(),
        seed,
        trees,
        partial: None,
    };
    adapter.check_report(&whole, replay.exit_code)?;
    let scores = adapter.scores(&whole)?;
    let Evidence { target, trees, .. } = whole;

    let (exit_code, runtime) = (replay.exit_code, replay.runtime.clone());
    Ok(Draft {
        target,
        own_system: config.target.own_system,
        plan: plan.flatten(),
        reviewed: reviewed.map(|(address, _)| address),
        trees,
        seed,
        exit_code,
        runtime,
        scores,
        originals,
        stage,
        replay: Some(replay),
    })
}

/// Seals a file or folder as one object.
pub fn add(
    writer: &Writer,
    kind: Kind,
    path: &Path,
    target: Option<&str>,
    stage: &mut Stage,
) -> Result<Tree> {
    target.map(object::check_target_name).transpose()?;
    let listing = stage.scan(path)?;
    let tree = stage.tree(kind, listing, None)?;
    let content = writer.ledger().prepare(stage, tree.blobs())?;
    let series = target.map(|target| writer.series(target)).transpose()?;
    writer.append_with(content, &[Statement { series, ..Statement::new(kind, tree.address()) }])?;
    Ok(tree)
}

impl Draft {
    /// Another tool's finished run, with the notes on it left aside.
    pub fn imported(imported: Imported, own_system: bool) -> Self {
        let Imported { facts, trees, stage, .. } = imported;
        let Facts { target, seed, exit_code, runtime, scores, .. } = facts;
        Self {
            target,
            own_system,
            plan: None,
            reviewed: None,
            trees,
            seed,
            exit_code,
            runtime,
            scores,
            originals: None,
            stage,
            replay: None,
        }
    }

    /// Stores the objects, then logs them and the run in one step.
    pub fn commit(&self, writer: &Writer) -> Result<Sealed> {
        writer.ledger().store(
            &self.source(),
            self.trees.values().chain(&self.originals).flat_map(Tree::blobs),
        )?;
        let series = writer.series(&self.target)?;
        let objects: BTreeMap<_, _> =
            self.trees.iter().map(|(kind, tree)| (*kind, tree.address())).collect();
        let Self { plan, seed, exit_code, own_system, .. } = *self;
        let run = Run {
            series,
            plan,
            objects,
            seed,
            exit_code,
            runtime: self.runtime.clone(),
            own_system,
            scores: self.scores.clone(),
        };
        let address = writer.put(&run)?;
        let logged = run.objects.iter().map(|(&kind, &address)| Statement {
            about: self.reviewed.filter(|_| kind == Kind::Judge),
            ..Statement::new(kind, address)
        });
        let logged = logged
            .chain([Statement::new(Kind::Run, address)])
            .chain(self.originals.iter().map(|tree| originals::statement(tree, address)))
            .map(|statement| statement.in_series(series));
        writer.append(&logged.collect::<Vec<_>>())?;
        let Run { objects, scores, .. } = run;
        Ok(Sealed {
            run: address,
            target: self.target.clone(),
            verdict: scores.verdict,
            exit_code,
            objects,
            scores,
            review: Account::of(&Evidence::of_trees(writer.ledger(), self.trees.clone())),
        })
    }

    /// Where the draft's new files can be read.
    pub fn source(&self) -> Layers<'_> {
        Layers(self.replay.iter().map(|replay| &*replay.source).chain([&self.stage as _]).collect())
    }
}

/// The harness and its inputs. For a live target, the recording is the one that `record` sealed.
pub fn inputs(
    config: &Config,
    options: &Options,
    ledger: Option<&Ledger>,
    stage: &mut Stage,
) -> Result<Trees> {
    let live = config.table.contains_key("adapter");
    let dataset = || {
        Ok(method(config, None, ledger, &mut Stage::new(SecretScan::Off))?[&Kind::Dataset]
            .address())
    };
    let address = match ledger.filter(|_| live && options.recording.is_none()) {
        Some(ledger) => record::latest(ledger, &config.target.name, dataset)?,
        None => options.recording,
    };
    let logged = address
        .zip(ledger)
        .map(|(address, ledger)| (ledger as &dyn Source).tree(Kind::Recording, &address));
    gather(config, options, logged.transpose()?, ledger, stage).map_err(|error| match address {
        None if live && options.harness.is_none() => {
            error.about("`counterfoil record` has recorded nothing for this target")
        }
        _ => error,
    })
}

/// What a plan fixes: the dataset, judge and harness that a recording will be sealed with.
pub fn method(
    config: &Config,
    harness: Option<PathBuf>,
    ledger: Option<&Ledger>,
    stage: &mut Stage,
) -> Result<Trees> {
    let unanswered = vec![stage.file(Attempt::RESPONSES, Vec::new())?];
    let unanswered = stage.tree(Kind::Recording, unanswered, None)?;
    let mut trees = gather(
        config,
        &Options { harness, ..Options::default() },
        Some(unanswered),
        ledger,
        stage,
    )?;
    trees.remove(&Kind::Recording);
    Ok(trees)
}

fn gather(
    config: &Config,
    options: &Options,
    recording: Option<Tree>,
    ledger: Option<&Ledger>,
    stage: &mut Stage,
) -> Result<Trees> {
    let (checkout, baseline) = (options.harness.as_deref(), options.baseline.as_deref());
    if checkout.is_some() && config.table.contains_key("harness") {
        return Err(config.fault("it describes its own harness, so leave out --harness"));
    }
    if checkout.is_none() && baseline.is_some() {
        bail!(Input, "--baseline is for Plumbline; `counterfoil compare` compares any two runs");
    }
    let request = Request {
        config,
        checkout,
        baseline,
        recording: recording.as_ref(),
        questions: intake::questions,
    };
    if let Some(foreign) = ALL.iter().find_map(|harness| (harness.gather)(&request, stage)) {
        return foreign;
    }
    let plan = ledger
        .zip(recording.as_ref())
        .map(|(ledger, tree)| record::planned_rules(ledger, tree.address()));
    let secret = match ledger.filter(|_| !options.unsalted).map(Ledger::secret) {
        // A ledger that cannot be written to may have no secret yet.
        Some(Err(Error::Unfinished(_))) if options.unsealed => None,
        secret => secret.transpose()?,
    };
    let nothing = InMemory::default();
    let source = ledger.map_or(&nothing as &dyn Source, |ledger| ledger);
    let recording = recording.as_ref().map(|tree| TreeFiles { source, tree });
    intake::gather(
        config,
        Logged { recording, planned: plan.transpose()?.flatten(), secret },
        stage,
    )
}

fn check_adopted(published: Side, replay: &Replay) -> Result<()> {
    if published.files.is_empty() {
        bail!(
            Input,
            "the published report holds no file; give --report the report's file, or the folder that holds it"
        );
    }
    let files = diff::counterparts(published.files, &replay.report);
    match diff::files(published, Side { files: &files, ..replay.side("replayed") }) {
        Some(difference) => bail!(
            Refuted,
            "the published report does not reproduce, so nothing was sealed: {difference}. This ran on {}; \
             if the report was made on another interpreter, name it with --interpreter",
            describe_runtime(&replay.runtime)
        ),
        None => Ok(()),
    }
}

fn check_repeats(first: &Replay, second: &Replay) -> Result<()> {
    let codes = (first.exit_code != second.exit_code)
        .then(|| format!("it ended with {}, then with {}", first.exit_code, second.exit_code));
    match diff::files(first.side("first"), second.side("second")).or(codes) {
        Some(difference) => bail!(
            Refuted,
            "two runs of the harness differ, so nobody could reproduce it and nothing was sealed: {difference}. \
             Look for a clock, an unseeded random number or an absolute path"
        ),
        None => Ok(()),
    }
}

/// Two quick runs would hide a time of day in the report.
fn wait_for_next_second() {
    let past = jiff::Timestamp::now().subsec_nanosecond().unsigned_abs();
    std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(past.into()));
}
