//! `import`.

use std::path::PathBuf;

use clap::Args;
use counterfoil_format::error::Result;
use counterfoil_harnesses::import::Options;
use serde::Serialize;

use super::Context;
use super::next::Next;
use super::seal::show;
use super::shared_args::SecretArgs;
use crate::ledger::seal::{Draft, Sealed};

/// Seal a finished run of Inspect, promptfoo, lm-evaluation-harness or GovChat-Eval
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil import logs/2026-06-16_benefits.eval
  counterfoil import results.json --target benefits-chat
  counterfoil import results.csv --with outputs.json --with asserts.yaml

Nothing is run. `counterfoil verify RUN` then checks the run as far as its harness allows.")]
pub(super) struct Import {
    /// The log, results or report, or a folder that holds one
    path: PathBuf,
    /// The target's name [default: the model or provider in the run]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The folder that the harness was run from, for the code that the run names
    #[arg(long, value_name = "DIR")]
    harness: Option<PathBuf>,
    /// Another file of the run: samples, a dataset, a config, assertions or code
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Record the versions installed for this Python or Node
    #[arg(long, value_name = "PROGRAM", value_parser = |name: &str| which::which(name))]
    interpreter: Option<PathBuf>,
    /// Declare that the target is your own system
    #[arg(long)]
    own_system: bool,
    #[command(flatten)]
    secrets: SecretArgs,
}

#[derive(Serialize)]
struct ImportSummary<'a> {
    #[serde(flatten)]
    sealed: &'a Sealed,
    harness: &'a str,
    notes: &'a [String],
}

impl Import {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (ledger, home) = (context.ledger()?, context.home()?);
        let writer = ledger.writer(&home)?;
        let Self { path, target, harness, with, interpreter, own_system, secrets } = self;
        let options =
            Options { target, harness, with, interpreter, allow_secrets: secrets.allowed };
        let imported = counterfoil_harnesses::import(&path, &options)?;
        let (harness, notes) = (imported.tool, imported.notes.clone());
        let sealed = Draft::imported(imported, own_system).commit(&writer)?;
        notes.iter().for_each(|note| context.note(note));
        let outcome = ImportSummary { sealed: &sealed, harness, notes: &notes };
        context.emit(&outcome, |screen| show(screen.scores(&sealed.scores), &sealed))?;
        let verify = format!("verify {}", sealed.run.short());
        context.next(Next::new("see how far others will be able to check this run", verify));
        Ok(0)
    }
}
