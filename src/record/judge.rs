//! Asks a model to judge a recording, and seals its replies.

use std::collections::{HashMap, HashSet};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind, Plan, Tree};
use counterfoil_host::config::Config;
use counterfoil_host::home::Home;
use counterfoil_host::stage::Stage;
use counterfoil_rules::Suite;
use counterfoil_rules::evidence::Salt;
use counterfoil_rules::inputs::Answered;
use counterfoil_rules::judgments::{self, Aspect, Case, Header, Judgment};
use counterfoil_rules::v2::rows;
use counterfoil_verify::harness::{Evidence, SecretScan, TreeFiles, builtin};
use counterfoil_verify::source::{Layers, Source};
use serde::Serialize;
use serde_json::json;

use super::journal::{self, Journal};
use super::judge_queue::ask_all;
use super::lookup::{alike_judgments, plan_of, sealed_judgments};
use super::model::{self, ModelJudge};
use super::pace::Interrupt;
use crate::ledger::store::{Ledger, Writer};

/// A judge object that is in the log.
#[derive(Debug, Clone, Serialize)]
pub struct Judged {
    pub address: Address,
    pub recording: Address,
    pub model: String,
    pub judgments: usize,
    /// Fewer than the judgments where some were already made.
    pub requests: usize,
}

/// The model's replies, by what it was asked.
type Replies = HashMap<(Aspect, String), String>;

/// Gets every judgment that grading `evidence` needs. None is asked for twice: that would
/// cost money, and let an auditor ask until the verdict suited.
pub fn judge(
    config: &Config,
    evidence: &Evidence,
    writer: &Writer,
    home: &Home,
    interrupt: &Interrupt,
) -> Result<Judged> {
    let model = ModelJudge::for_harness(config, evidence.tree(Kind::Harness)?)?
        .ok_or_else(|| config.fault("it needs a [model_judge] table that names the model; without one, `counterfoil seal` grades the answers by itself"))?;
    let (settings, recording) =
        (evidence.tree(Kind::Judge)?, evidence.tree(Kind::Recording)?.address());
    let Answered { dataset, responses, .. } = builtin::reader(&evidence.trees)
        .read_answered(&evidence.files(Kind::Dataset)?, &evidence.files(Kind::Recording)?)?;
    let enabled = builtin::reader(&evidence.trees)
        .read_settings(&TreeFiles { source: evidence.source, tree: settings })?;
    // Fairness compares the groups' accuracy.
    let needed = |case: &Case| {
        enabled.is_enabled(case.aspect.suite())
            || case.aspect == Aspect::Accuracy && enabled.is_enabled(Suite::Fairness)
    };
    let cases: Vec<_> = judgments::cases(&dataset, &responses).filter(needed).collect();
    if cases.is_empty() {
        bail!(
            Input,
            "there is nothing to judge: no answer is in an enabled accuracy or groundedness suite"
        );
    }

    let ledger = writer.ledger();
    let (mut journal, older_journal) = journals(ledger, recording, &model)?;
    // This very judge's own sets come last, and so prevail.
    let sets =
        [alike_judgments(ledger, recording, &model)?, sealed_judgments(ledger, recording, &model)?];
    let lines = sets.iter().flatten().flat_map(|(_, bytes)| bytes.split(|byte| *byte == b'\n'));
    let sealed = lines.filter_map(|line| serde_json::from_slice(line).ok());
    let kept = older_journal.iter().chain([&journal]).flat_map(Journal::entries);
    let known = kept.cloned().chain(sealed);
    let mut replies: Replies =
        known.map(|made: Judgment| ((made.suite, made.prompt), made.reply)).collect();
    let before = replies.len();
    let mut asked: HashSet<_> = replies.keys().cloned().collect();
    let missing: Vec<_> = cases.iter().filter(|case| asked.insert(key(case))).collect();
    ask_all(&model, &missing, home, interrupt, |case, reply| {
        replies.insert(key(case), reply.clone());
        journal.keep(judgment(case, reply))
    })?;

    let header = model::first_line(&header_for(ledger, recording, &model, &cases, &replies)?);
    let made = cases.iter().map(|case| judgment(case, replies[&key(case)].clone()));
    // Rules that grade rows let an item be left out alone, which takes salts and a digest.
    let secret =
        builtin::reader(&evidence.trees).grades_rows().then(|| ledger.secret()).transpose()?;
    let lines = match &secret {
        Some(secret) => rows::write(&Vec::from_iter(made), Some(secret)),
        None => made.flat_map(|made| format!("{}\n", json!(made)).into_bytes()).collect(),
    };
    let lines = [format!("{header}\n").into_bytes(), lines].concat();
    // The prompts quote the answers, which are sealed whatever they hold.
    let mut stage = Stage::new(SecretScan::Off);
    let mut files = settings.files().to_vec();
    files.extend(secret.map(|_| stage.file(judgments::DIGEST, rows::digest(&lines))).transpose()?);
    files.push(stage.file(judgments::FILE, lines)?);
    let tree: Tree = stage.tree(Kind::Judge, files, None)?;
    ledger.store(&Layers(vec![&stage as &dyn Source, evidence.source]), tree.blobs())?;
    let series = writer.series(&evidence.target)?;
    writer.append(&[Statement::new(Kind::Judge, tree.address())
        .in_series(series)
        .about(recording)])?;
    older_journal.into_iter().chain([journal]).try_for_each(Journal::remove)?;
    let (judgments, requests) = (cases.len(), replies.len() - before);
    Ok(Judged {
        address: tree.address(),
        recording,
        model: model.header.model,
        judgments,
        requests,
    })
}

/// Deletes what an unfinished `judge` has kept of a recording, for that quotes its answers.
pub fn forget(ledger: &Ledger, recording: Address) -> Result<()> {
    for file in journal::folder(ledger).read_dir().into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with(&recording.to_string()) {
            std::fs::remove_file(file.path()).or_unfinished(file.path().display())?;
        }
    }
    Ok(())
}

/// The journal that this judge keeps under any token limit, and one that release 0.1.0 may have
/// left under the present limit.
fn journals(
    ledger: &Ledger,
    recording: Address,
    model: &ModelJudge,
) -> Result<(Journal<Judgment>, Option<Journal<Judgment>>)> {
    let [path, older] =
        [model::identity(&model.header), model::address(&model.header.as_version_1())].map(
            |judge| journal::folder(ledger).join(format!("{recording}.{}.judge", judge.short())),
        );
    let open = |path| {
        let journal = Journal::open(path)?.ok_or("let it finish");
        journal.or_unfinished("another counterfoil is judging this recording")
    };
    Ok((open(&path)?, (older != path && older.exists()).then(|| open(&older)).transpose()?))
}

/// The header to seal. It is of version 1 if the plan or an earlier set has that, so that an
/// upgrade makes neither a departure nor a second set, unless a reply needs version 2.
fn header_for(
    ledger: &Ledger,
    recording: Address,
    model: &ModelJudge,
    cases: &[Case],
    replies: &Replies,
) -> Result<Header> {
    let [current, old] = model.headers();
    let plan = plan_of(ledger, recording)?;
    let plan = plan.and_then(|plan| (ledger as &dyn Source).object::<Plan>(&plan).ok());
    let (sets, line) = (sealed_judgments(ledger, recording, model)?, model::first_line(&old));
    let began_old = plan.is_some_and(|plan| plan.model_judge == Some(model::address(&old)))
        || sets.iter().any(|(_, bytes)| bytes.starts_with(line.as_bytes()));
    let is_read = |case: &Case| judgments::score(&old, &case.prompt, &replies[&key(case)]).is_ok();
    Ok(if began_old && cases.iter().all(is_read) { old } else { current })
}

fn key(case: &Case) -> (Aspect, String) {
    (case.aspect, case.prompt.clone())
}

fn judgment(case: &Case, reply: String) -> Judgment {
    Judgment {
        id: case.id.into(),
        repeat: case.repeat,
        suite: case.aspect,
        prompt: case.prompt.clone(),
        reply,
        salt: Salt,
    }
}
