//! Finds in a ledger what `record` and `judge` left there for `seal`.

use std::collections::BTreeSet;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Attempt, File, Kind, Plan, Run, Tree};
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::v2::rows;
use counterfoil_rules::{Rules, evidence, judgments};
use counterfoil_verify::harness::{TreeFiles, Trees, builtin};
use counterfoil_verify::run_log::{RUN_LOG, RunLog};
use counterfoil_verify::source::{Layers, Source};

use super::model::{self, ModelJudge};
use crate::ledger::originals;
use crate::ledger::store::{Filter, Ledger};

/// The recording from the target's newest attempt. If it was asked several datasets, the newest
/// attempt with `dataset` comes first. `None` if nobody has tried to record it.
pub fn latest(
    ledger: &Ledger,
    target: &str,
    dataset: impl FnOnce() -> Result<Address>,
) -> Result<Option<Address>> {
    let Some(series) = ledger.series(target)? else { return Ok(None) };
    let of_kind = |kind| ledger.entries(&Filter { kind: Some(kind), ..Filter::series(series) });
    let asked = |attempt: &Logged| {
        let plan: Plan = (ledger as &dyn Source).object(&attempt.about?).ok()?;
        plan.objects.get(&Kind::Dataset).copied()
    };
    let mut attempts = of_kind(Kind::Attempt)?;
    attempts.retain(|attempt| !attempt.is_pilot());
    let attempts: Vec<_> = attempts.iter().rev().map(|at| (at.subject, asked(at))).collect();
    let Some(mut chosen) = attempts.first() else { return Ok(None) };
    if attempts.iter().any(|(_, asked)| *asked != chosen.1) {
        let wanted = Some(dataset()?);
        chosen = attempts.iter().find(|(_, asked)| *asked == wanted).unwrap_or(chosen);
    }
    let mut finished = of_kind(Kind::Recording)?;
    finished.retain(|recording| recording.about.is_some());
    if let Some(recording) = finished.iter().find(|recording| recording.about == Some(chosen.0)) {
        return Ok(Some(recording.subject));
    }
    // To fall back unasked would pass old answers off as today's.
    let older = finished.last().map(|older| older.subject.short());
    let older = older.map(|at| format!(", or take other answers with --recording {at}"));
    bail!(
        Input,
        "the last recording of {target} is unfinished and cannot be graded; run `counterfoil \
         record` again, with --continue to keep its answers{}",
        older.unwrap_or_default()
    )
}

/// The plan that a recording was made under, if `record` made it.
pub fn plan_of(ledger: &Ledger, recording: Address) -> Result<Option<Address>> {
    let entries =
        ledger.entries(&Filter { kind: Some(Kind::Recording), ..Filter::subject(recording) })?;
    let attempt = entries.iter().find_map(|logged| logged.about);
    attempt.map(|at| Ok((ledger as &dyn Source).object::<Attempt>(&at)?.plan)).transpose()
}

/// A logged recording's run log, if it has one that can be read.
pub fn run_log(source: &dyn Source, recording: Address) -> Option<RunLog> {
    let tree = source.tree(Kind::Recording, &recording).ok()?;
    RunLog::parse(&source.bytes(tree.file(RUN_LOG)?).ok()?).ok()
}

/// The originals that hold a recording's raw exchanges, with those of the parts that it continues.
pub fn raw_exchanges(ledger: &Ledger, recording: Address) -> Result<Vec<Tree>> {
    let log = run_log(ledger, recording);
    let parts =
        log.into_iter().flat_map(|log| log.gaps).map(|gap| gap.recording).chain([recording]);
    Ok(parts.map(|part| originals::of(ledger, part)).collect::<Result<Vec<_>>>()?.concat())
}

/// The raw exchanges that quote any of these recordings or datasets, or are among these originals.
pub fn exchanges_quoting(ledger: &Ledger, objects: &BTreeSet<Address>) -> Result<Vec<Tree>> {
    let (source, mut trees): (&dyn Source, _) = (ledger, Vec::new());
    let mut quoted = objects.clone();
    for object in objects {
        let entries =
            ledger.entries(&Filter { kind: Some(Kind::Dataset), ..Filter::subject(*object) })?;
        let runs = entries.iter().filter_map(|logged| source.object::<Run>(&logged.about?).ok());
        quoted.extend(runs.filter_map(|run| run.objects.get(&Kind::Recording).copied()));
    }
    let dataset = |attempt: Address| {
        let plan = source.object::<Plan>(&source.object::<Attempt>(&attempt).ok()?.plan).ok()?;
        plan.objects.get(&Kind::Dataset).copied()
    };
    for kind in [Kind::Recording, Kind::Unfinished] {
        for logged in ledger.entries(&Filter::kind(kind))? {
            let Some(attempt) = logged.about else { continue };
            if [Some(logged.subject), dataset(attempt)]
                .iter()
                .flatten()
                .any(|at| quoted.contains(at))
            {
                trees.extend(raw_exchanges(ledger, logged.subject)?);
            }
        }
    }
    Ok(trees)
}

/// The version of the built-in rules that a recording's plan fixed, if it has such a plan.
pub fn planned_rules(ledger: &Ledger, recording: Address) -> Result<Option<Rules>> {
    Ok(plan_of(ledger, recording)?.and_then(|plan| rules_of_plan(ledger, plan)))
}

pub(super) fn rules_of_plan(source: &dyn Source, plan: Address) -> Option<Rules> {
    let plan: Plan = source.object(&plan).ok()?;
    builtin::rules(source.tree(Kind::Harness, plan.objects.get(&Kind::Harness)?).as_ref().ok())
}

/// If the config names a model judge, puts that model's sealed judgments in the judge object.
pub fn add_judgments(
    config: &Config,
    ledger: Option<&Ledger>,
    trees: &mut Trees,
    stage: &mut Stage,
) -> Result<()> {
    let (Some(judge), Some(recording)) = (ModelJudge::of(config)?, trees.get(&Kind::Recording))
    else {
        return Ok(());
    };
    let sets =
        ledger.map(|ledger| sealed_judgments(ledger, recording.address(), &judge)).transpose()?;
    let mut sets = sets.unwrap_or_default();
    if let (Some(ledger), Some(dataset), 2..) = (ledger, trees.get(&Kind::Dataset), sets.len()) {
        // The references or the suites may have changed between sets, and changed back.
        let source = &Layers(vec![&*stage, ledger]);
        let [dataset, recording] = [dataset, recording].map(|tree| TreeFiles { source, tree });
        let read = builtin::reader(trees).read_answered(&dataset, &recording)?;
        sets.sort_by_cached_key(|(_, bytes)| {
            let file = evidence::File::new(judgments::FILE, bytes);
            let fitting = judgments::read(
                file,
                &counterfoil_rules::Exchanges::of(&read.dataset, &read.responses),
            )
            .ok();
            fitting.map(|scores| scores.count())
        });
    }
    let Some((file, lines)) = sets.pop() else {
        bail!(
            Input,
            "the model of [model_judge] has not judged this recording; run `counterfoil judge {}`",
            config.path.display()
        );
    };
    let settings = trees.get(&Kind::Judge).into_iter().flat_map(|tree| tree.files()).cloned();
    let digest = builtin::reader(trees)
        .grades_rows()
        .then(|| stage.file(judgments::DIGEST, rows::digest(&lines)));
    let tree = stage.tree(
        Kind::Judge,
        settings.chain([file]).chain(digest.transpose()?).collect::<Vec<_>>(),
        None,
    )?;
    trees.insert(Kind::Judge, tree);
    Ok(())
}

/// Each set of judgments of a recording by this very judge, with its bytes, oldest first.
pub(super) fn sealed_judgments(
    ledger: &Ledger,
    recording: Address,
    judge: &ModelJudge,
) -> Result<Vec<(File, Vec<u8>)>> {
    let lines = judge.headers().map(|header| model::first_line(&header) + "\n");
    let mut sets = alike_judgments(ledger, recording, judge)?;
    sets.retain(|(_, bytes)| lines.iter().any(|line| bytes.starts_with(line.as_bytes())));
    Ok(sets)
}

/// The same by this judge under any token limit.
pub(super) fn alike_judgments(
    ledger: &Ledger,
    recording: Address,
    judge: &ModelJudge,
) -> Result<Vec<(File, Vec<u8>)>> {
    let (source, identity) = (ledger as &dyn Source, model::identity(&judge.header));
    let mut sets = Vec::new();
    for logged in ledger.entries(&Filter { kind: Some(Kind::Judge), ..Filter::about(recording) })? {
        if let Some(file) = source.tree(Kind::Judge, &logged.subject)?.file(judgments::FILE) {
            sets.push((file.clone(), source.bytes(file)?));
        }
    }
    sets.retain(|(_, bytes)| {
        let header = serde_json::Deserializer::from_slice(bytes).into_iter().next();
        matches!(header, Some(Ok(header)) if model::identity(&header) == identity)
    });
    Ok(sets)
}
