//! Makes the objects of a built-in run from a config and the user's own files.
//!
//! Intake is forgiving and free to change. The rules are strict and frozen, and read only what it makes.

mod answers;
mod cells;
mod columns;
mod config_keys;
mod documents;
mod encoding;
mod locate;
mod number_format;
mod open_document;
mod questions;
mod records;
mod rows;
mod shelf;
mod sources;
mod table;
mod verbatim;
mod workbook;

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::{Kind, Recipe, Tree};
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::v2::rows::DIGEST;
use counterfoil_rules::{Files, RUN_LOG, Rules, Settings};
use counterfoil_verify::harness::{Evidence, TreeFiles, Trees, bundle, transcript};
use counterfoil_verify::source::Source;

pub use documents::{document_text, pdf_text};
pub use locate::Loaded;
pub use table::{Table, Wanted};
pub use verbatim::{in_own_files, questions, under_role};

use locate::{Loose, dataset_path, is_bundle};
use rows::{Intake, Recorded};

/// What a ledger adds to a config.
#[derive(Clone, Copy)]
pub struct Logged<'a> {
    /// A recording that replaces the config's.
    pub recording: Option<TreeFiles<'a>>,
    /// The rules of that recording's plan.
    pub planned: Option<Rules>,
    pub secret: Option<[u8; 32]>,
}

/// The dataset, recording, judge and harness.
pub fn gather(config: &Config, logged: Logged, stage: &mut Stage) -> Result<Trees> {
    // An upgrade between planning and sealing must not make a run depart from its plan.
    let pinned = Rules::pinned_by(&config.table).map_err(|error| config.fault(error))?;
    let rules = pinned.or(logged.planned).unwrap_or(Rules::NEWEST);
    let settings = rules.resolve(&config.table).map_err(|error| config.fault(error))?;
    stage.notes.extend(config_keys::unread(config, rules)?);
    let judge = vec![stage.file_from(&config.path, Settings::FILE, settings.to_json())?];
    let judge = stage.tree(Kind::Judge, judge, None)?;
    let harness =
        stage.tree(Kind::Harness, Vec::new(), Some(Recipe::Builtin { rules: rules.version }))?;
    let (dataset, recording) = match rules.grades_rows() {
        true => as_rows(
            Intake { config, rules, settings: &settings, secret: logged.secret, stage },
            logged.recording,
        )?,
        false => {
            verbatim::trees(config, logged.recording.map(|logged| logged.tree.clone()), stage)?
        }
    };
    Ok([dataset, recording, judge, harness].map(|tree| (tree.kind(), tree)).into())
}

fn as_rows(mut intake: Intake, logged: Option<TreeFiles>) -> Result<(Tree, Tree)> {
    let config = intake.config;
    let path = dataset_path(config, logged.is_some())?;
    let loose = Loose::of(config, &path)?;
    if is_bundle(&path) && path.join(bundle::CHECKSUMS).exists() {
        let (dataset, recording) = verbatim::scan_bundle(config, &path, intake.stage)?;
        if logged.is_none() && config.location("recording", "path")?.is_none() {
            let trees = [dataset, recording].map(|tree| (tree.kind(), tree)).into();
            bundle::check(&Evidence::of_trees(intake.stage, trees))?;
        }
    }
    // What `record` or intake made is rows already, and must stay the object that was logged.
    let is_rows = |files: &TreeFiles| {
        files.tree.size() == 0
            || [RUN_LOG, DIGEST].iter().any(|name| files.tree.file(name).is_some())
    };
    let answers = match (logged, &loose.responses) {
        (Some(files), _) if is_rows(&files) => Recorded::Elsewhere,
        (Some(files), _) => Recorded::Logged(logged_answers(files)?),
        (None, Some(path)) => Recorded::In(path),
        (None, None) => Recorded::Beside,
    };
    let (dataset, made) = intake.trees(loose.items(&path)?, &loose, answers)?;
    let recording = made
        .or(logged.map(|files| files.tree.clone()))
        .ok_or("there is none")
        .or_input("the recording")?;
    Ok((dataset, recording))
}

/// The answers' file of a recording that was logged as the user saved it.
fn logged_answers(files: TreeFiles) -> Result<Loaded> {
    let source: &dyn Source = files.source;
    let roles = transcript::roles(&Evidence::of_trees(
        source,
        [(Kind::Recording, files.tree.clone())].into(),
    ))?;
    let bytes = roles.responses.as_deref().map(|name| files.read(name)).transpose()?.flatten();
    let (name, bytes) = roles
        .responses
        .zip(bytes)
        .ok_or("it has no responses file, such as responses.jsonl")
        .or_input("the recording")?;
    Ok(Loaded::new(name.into(), bytes))
}
