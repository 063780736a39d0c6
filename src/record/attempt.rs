//! One attempt in the ledger: logged first, and sealed however it ends.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Error, Result};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Attempt, File, Kind, RelPath, Tree};
use counterfoil_host::disk;
use counterfoil_host::home::Home;
use counterfoil_host::stage::{Select, Stage};
use counterfoil_rules::inputs::Completion;
use counterfoil_rules::v2::rows::ResponseRow;
use counterfoil_verify::harness::SecretScan;
use counterfoil_verify::run_log::{RunLog, Start};
use counterfoil_verify::source::{Layers, Source};
use jiff::Timestamp;
use serde::Serialize;

use super::events::{Event, Recording};
use super::journal::{self, Journal};
use super::originals::Originals;
use super::pace::Interrupt;
use super::resume::Earlier;
use super::setup::{Planned, Setup};
use super::target::{self, Pass};
use crate::ledger::originals;
use crate::ledger::store::{Filter, Ledger, Writer};

const EXTENSION: &str = "recording";

/// A recording that is in the log.
#[derive(Debug, Clone, Serialize)]
pub struct Recorded {
    pub address: Address,
    pub target: String,
    pub plan: Address,
    pub attempt: Address,
    pub finished: bool,
    /// Why it did not finish.
    pub stopped: Option<String>,
    pub planned_requests: u64,
    pub planned_answers: u64,
    pub requests: u64,
    pub answers: u64,
    /// How many answers repeated a secret, which was taken out.
    pub redacted_answers: u64,
    pub blocked_answers: u64,
    /// How many answers came as a stream whose end nothing but a closed connection marked.
    pub unmarked_streams: u64,
    /// For each place in the replies with text that was not read, in how many answers.
    pub left_out: BTreeMap<String, u64>,
    /// The unfinished recordings that it continues, oldest first.
    pub continues: Vec<Address>,
}

/// Asks the target what `earlier` lacks. `starting` is told the plan once nothing more can be
/// refused, and `tell` what happens meanwhile. A fault after that is not an error here: it gives
/// an unfinished recording.
pub fn record(
    setup: &Setup,
    earlier: Option<Earlier>,
    (writer, home): (&Writer, &Home),
    interrupt: &Interrupt,
    starting: impl FnOnce(&Planned),
    tell: &dyn Fn(String),
) -> Result<Recorded> {
    let (target, planned_answers) = (&setup.target, setup.planned_answers());
    let done = earlier.as_ref().map_or(0.0, |kept| kept.answers() as f64 / planned_answers as f64);
    let ready =
        target.prepare(home, target.least_time(&setup.items).mul_f64(1.0 - done.min(1.0)))?;
    let planned = setup.plan(writer)?;
    starting(&planned);

    let attempt = Attempt { plan: planned.address, nonce: target::nonce()? };
    let start = Start {
        target: setup.name.clone(),
        series: planned.plan.series,
        plan: planned.address,
        attempt: writer.put(&attempt)?,
        pilot: setup.is_pilot,
        started: Timestamp::now(),
        planned_requests: target.requests(&setup.items).0,
        planned_answers: Some(planned_answers),
        method: setup.method.clone(),
        request: target.adapter.description.clone(),
        go_no_go: target.go_no_go.as_ref().map(|section| serde_json::json!(section)),
        permission: setup.permission.clone(),
    };
    let rows = earlier.iter().flat_map(|Earlier(carried)| carried.rows.iter().cloned());
    let kept = HashMap::from_iter(rows.map(ResponseRow::into_parts));
    let folder = raw_folder(writer.ledger(), start.attempt);
    let mut journal = begin(writer, start, earlier)?;
    let stopped = match Originals::in_folder(&folder) {
        Ok(originals) => {
            let events = &mut |event| match event {
                Event::Sent { .. } | Event::Received { .. } => journal.append(event),
                _ => journal.keep(event),
            };
            let (nonce, has_rows) = (attempt.nonce, setup.has_rows);
            let pass = Pass { nonce, has_rows, earlier: kept, originals, events, tell };
            target.pass(ready, &setup.items, pass, interrupt)
        }
        Err(error) => Some(error.to_string()),
    };
    // If this cannot be written it is still in memory, and sealing may yet succeed.
    let _ = journal.commit(Event::End { time: Timestamp::now(), stopped });
    let kept = "the answers are kept, and the next `record` or `seal` will seal them";
    match seal(writer, journal).transpose().unwrap_or_else(|| Err(busy())) {
        Err(erased @ Error::Input(_)) => Err(erased),
        sealed => sealed.or_unfinished(kept),
    }
}

/// Seals the answers that killed recorders left in their journals.
pub fn recover(writer: &Writer) -> Result<Vec<Recorded>> {
    let folder = journal::folder(writer.ledger());
    let Ok(files) = folder.read_dir() else { return Ok(Vec::new()) };
    let _turn = disk::lock(&turnstile(writer.ledger()))?;
    let mut recovered = Vec::new();
    for file in files {
        let path = file.or_unfinished(folder.display())?.path();
        if path.extension().is_some_and(|extension| extension == EXTENSION)
            && let Some(journal) = Journal::open(&path)?
        {
            recovered.extend(seal(writer, journal)?);
        }
    }
    Ok(recovered)
}

/// Opens the journal, then logs the attempt.
fn begin(writer: &Writer, start: Start, earlier: Option<Earlier>) -> Result<Journal<Event>> {
    let statement = attempted(&start);
    let path = journal::folder(writer.ledger()).join(format!("{}.{EXTENSION}", start.attempt));
    let turn = disk::lock(&turnstile(writer.ledger()))?;
    let mut journal = Journal::open(&path)?.ok_or_else(busy)?;
    drop(turn);
    journal.commit(match earlier {
        Some(Earlier(carried)) => Event::Continue(start.into(), carried.into()),
        None => Event::Start(start.into()),
    })?;
    writer.append(&[statement])?;
    Ok(journal)
}

/// Seals a journal and deletes it. Doing so twice, after a kill, logs nothing twice.
fn seal(writer: &Writer, journal: Journal<Event>) -> Result<Option<Recorded>> {
    let Some(recording) = Recording::of(journal.entries()) else {
        return journal.remove().map(|()| None);
    };
    // A token that the target leaks is a finding, and no reason to lose the recording.
    let mut stage = Stage::new(SecretScan::Off);
    let rules = super::lookup::rules_of_plan(writer.ledger(), recording.log.start.plan);
    let is_salted = recording.log.start.pilot || rules.is_some_and(|rules| rules.grades_rows());
    let secret = is_salted.then(|| writer.ledger().secret()).transpose()?;
    let files = recording.files(secret)?.into_iter().map(|(name, bytes)| stage.file(name, bytes));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    let log = recording.log;
    files.extend(log.start.permission.clone());
    let tree = stage.tree(Kind::Recording, files, None)?;
    let ledger = writer.ledger();
    let folder = raw_folder(ledger, log.start.attempt);
    // The folder goes first, since only the journal leads to it.
    let clear = |journal: Journal<Event>| match fs::remove_dir_all(&folder) {
        Err(error) if folder.exists() => Err(error).or_unfinished(folder.display()),
        _ => journal.remove(),
    };
    let raw = raw_tree(&folder, log.gaps.len(), &mut stage, ledger)?;
    let blobs = Vec::from_iter(raw.iter().chain([&tree]).flat_map(Tree::blobs));
    if let Err(erased @ Error::Input(_)) = ledger.refuse_erased(&blobs) {
        // The journal holds the erased answers, and would stop every later command.
        return clear(journal).and(Err(erased));
    }
    let (start, finished) = (&log.start, log.completion.finished);
    let kind = if finished { Kind::Recording } else { Kind::Unfinished };
    // A kill may have come after the sealing, when part of the folder was already deleted.
    if ledger.entries(&Filter { kind: Some(kind), ..Filter::about(start.attempt) })?.is_empty() {
        ledger.store(&Layers(vec![&stage, ledger as &dyn Source]), blobs)?;
        let outcome = Statement::new(kind, tree.address()).about(start.attempt);
        let raw = raw.iter().map(|raw| originals::statement(raw, tree.address()));
        let statements = [attempted(start), outcome].into_iter().chain(raw);
        writer.append(&Vec::from_iter(statements.map(|one| one.in_series(start.series))))?;
    }
    clear(journal)?;
    Ok(Some(Recorded::of(tree.address(), log)))
}

/// The raw exchanges of the recording's part with this index, if it had any.
fn raw_tree(
    folder: &Path,
    part: usize,
    stage: &mut Stage,
    ledger: &Ledger,
) -> Result<Option<Tree>> {
    if !folder.is_dir() {
        return Ok(None);
    }
    let part = if part == 0 { String::new() } else { format!("part-{}/", part + 1) };
    for file in stage.scan_with(folder, &|_, _, _| Select::Take)?.files {
        let path = RelPath::new(format!("{}/{part}{}", Kind::Recording, file.path))?;
        stage.keep_sealed_original(File { path, ..file });
    }
    let is_empty = stage.originals().iter().all(|file| file.size == 0);
    if is_empty { Ok(None) } else { originals::tree(stage, &ledger.secret()?) }
}

fn raw_folder(ledger: &Ledger, attempt: Address) -> PathBuf {
    journal::folder(ledger).join(format!("{attempt}.originals"))
}

impl Recorded {
    fn of(address: Address, log: RunLog) -> Self {
        let RunLog { start, completion: Completion { finished, .. }, stopped, .. } = log;
        Self {
            address,
            planned_answers: start.planned_answers(),
            target: start.target,
            plan: start.plan,
            attempt: start.attempt,
            finished,
            stopped,
            planned_requests: start.planned_requests,
            requests: log.request_count,
            answers: log.answer_count,
            redacted_answers: log.redacted_answers,
            blocked_answers: log.blocked_answers,
            unmarked_streams: log.unmarked_streams,
            left_out: log.left_out,
            continues: log.gaps.iter().map(|gap| gap.recording).collect(),
        }
    }
}

fn attempted(start: &Start) -> Statement {
    let attempt = Statement::new(Kind::Attempt, start.attempt).in_series(start.series);
    if start.pilot { attempt } else { attempt.about(start.plan) }
}

/// Keeps recovery away from a journal between its making and its locking.
fn turnstile(ledger: &Ledger) -> PathBuf {
    journal::folder(ledger).join("lock")
}

fn busy() -> Error {
    Error::Unfinished("another process has this recording's journal open; wait for the other `counterfoil` command to end, and try again".into())
}
