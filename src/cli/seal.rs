//! `seal` and `add`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Kind, Run};
use counterfoil_format::scores::Verdict;
use counterfoil_format::text::count;
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_report::sheet;
use counterfoil_report::terminal::{DIM, Terminal, UNSURE, cell, plain, verdict};
use counterfoil_report::words::review::beside;
use counterfoil_verify::harness::{SecretScan as Secrets, builtin};
use counterfoil_verify::source::Source;
use serde_json::json;

use super::Context;
use super::next::Next;
use super::shared_args::{ReplayArgs, SecretArgs};
use crate::ledger::seal::{self, Options, Sealed};
use crate::ledger::store::Ledger;

/// Grade the answers, with a person's review if there is one, and seal the result
#[derive(Args, Default)]
#[command(after_help = "Examples:
  counterfoil seal audit.toml
  counterfoil seal audit.toml --review sheet.xlsx --reviewer 'Your name'
  counterfoil seal target.toml --harness ~/plumbline --report audits/7707fb88294c3cdc")]
pub(super) struct Seal {
    /// The audit's TOML file
    config: PathBuf,
    /// Grade with this checkout of Plumbline
    #[arg(long, value_name = "DIR")]
    harness: Option<PathBuf>,
    /// Adopt this published report, if grading gives its bytes
    #[arg(long, value_name = "PATH")]
    report: Option<PathBuf>,
    /// Grade this logged recording instead of the config's
    #[arg(long, value_name = "ADDRESS")]
    recording: Option<String>,
    /// The seed for the harness's statistics
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<i64>,
    /// Plumbline's baseline, instead of the config's
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// A sheet from `counterfoil review`, filled in. Repeat it, with --reviewer, for each person
    #[arg(long, value_name = "SHEET", requires = "reviewer", conflicts_with_all = ["harness", "baseline"])]
    review: Vec<PathBuf>,
    /// Who filled in that sheet. The name is published with the run
    #[arg(long, value_name = "NAME", requires = "review")]
    reviewer: Vec<String>,
    /// Exit 1 if the verdict is FAIL; the run is sealed all the same
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    replay: ReplayArgs,
    #[command(flatten)]
    secrets: SecretArgs,
}

/// Seal a file or folder as one object
#[derive(Args)]
#[command(
    after_help = "Example:\n  counterfoil add recording responses.jsonl --target benefits-chat"
)]
pub(super) struct Add {
    #[arg(value_parser = PossibleValuesParser::new(["dataset", "recording", "judge", "harness", "report"]).try_map(|name| name.parse::<Kind>()))]
    kind: Kind,
    path: PathBuf,
    /// The target that it belongs to
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    #[command(flatten)]
    secrets: SecretArgs,
}

impl Seal {
    /// The command with no other options than these.
    pub fn of(config: &Path, harness: &Option<PathBuf>, secrets: &SecretArgs) -> Self {
        let (harness, secrets) = (harness.clone(), secrets.clone());
        Self { config: config.into(), harness, secrets, ..Self::default() }
    }

    pub fn run(self, context: &Context) -> Result<u8> {
        let (is_gate, sealed) = (self.gate, self.seal(context)?);
        context.next(next(&context.ledger()?, &sealed)?);
        let failed =
            sealed.verdict.map_or(sealed.exit_code != 0, |verdict| verdict == Verdict::Fail);
        Ok(u8::from(is_gate && failed))
    }

    pub fn seal(self, context: &Context) -> Result<Sealed> {
        if self.review.len() != self.reviewer.len() {
            bail!(Input, "give one --reviewer for each --review, in the same order");
        }
        let (config, ledger, home) =
            (Config::load(&self.config)?, context.ledger()?, context.home()?);
        let writer = ledger.writer(&home)?;
        super::record::recover(context, &writer)?;
        let recording =
            self.recording.map(|prefix| ledger.logged(Kind::Recording, &prefix)).transpose()?;
        let Self {
            harness,
            report,
            seed,
            baseline,
            replay: ReplayArgs { interpreter, unconfined },
            ..
        } = self;
        let recording = recording.map(|logged| logged.subject);
        let options = Options {
            harness,
            report,
            seed,
            baseline,
            recording,
            reviews: self.reviewer.into_iter().zip(self.review).collect(),
            interpreter,
            unconfined,
            allow_secrets: self.secrets.allowed,
            ..Options::default()
        };
        let draft = seal::draft(&config, &options, Some(&ledger))?;
        context.note_intake(&draft.stage);
        let table = super::grade::suite_table(&draft)?;
        let sealed = draft.commit(&writer)?;
        context.emit(&sealed, |screen| {
            *screen = table;
            show(screen, &sealed);
        })?;
        Ok(sealed)
    }
}

impl Add {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (ledger, home) = (context.ledger()?, context.home()?);
        let mut stage = Stage::new(Secrets::Except(self.secrets.allowed));
        let tree = seal::add(
            &ledger.writer(&home)?,
            self.kind,
            &self.path,
            self.target.as_deref(),
            &mut stage,
        )?;
        context.note_intake(&stage);
        let (address, files, bytes) = (tree.address(), tree.files().len(), tree.size());
        context.emit(
            &json!({ "address": address, "kind": self.kind, "files": files, "bytes": bytes }),
            |screen| {
                screen.line(format_args!(
                    "Sealed {} {address}: {}, {bytes} bytes",
                    self.kind,
                    count(files, "file")
                ));
            },
        )?;
        Ok(0)
    }
}

/// The step after sealing: a review if the run can have one, and then the way to publication.
pub(super) fn next(ledger: &Ledger, sealed: &Sealed) -> Result<Next> {
    let source: &dyn Source = ledger;
    let harness = sealed.objects.get(&Kind::Harness).map(|it| source.tree(Kind::Harness, it));
    let rules = builtin::rules(harness.transpose()?.as_ref());
    Ok(if sealed.review.is_none() && rules.is_some_and(|rules| rules.grades_rows()) {
        Next::review(sealed.run)
    } else if source.object::<Run>(&sealed.run)?.own_system {
        Next::read_answers(sealed.run)
    } else {
        Next::disclose(sealed.run)
    })
}

/// What was sealed.
pub(super) fn show(screen: &mut Terminal, sealed: &Sealed) {
    if let Some(account) = &sealed.review {
        sheet::review::write(screen, "Review", account, true);
    }
    let by = beside(Some(sealed.review.is_some()));
    let stated =
        sealed.verdict.map(|stated| [plain(", verdict "), verdict(Some(stated)), plain(by)]);
    screen.blank().cells(
        [plain(format!("Sealed a run of {}", sealed.target))]
            .into_iter()
            .chain(stated.into_iter().flatten()),
    );
    if let Some(doubt) = sealed.review.as_ref().and_then(|review| review.doubt()) {
        screen.cells([cell(UNSURE, format!("But {doubt}."))]);
    }
    let objects =
        sealed.objects.iter().map(|(kind, address)| vec![cell(DIM, kind), cell(DIM, address)]);
    screen.table([vec![plain("run"), plain(sealed.run)]].into_iter().chain(objects));
}
