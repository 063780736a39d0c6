//! `attest`.

use std::path::{Path, PathBuf};

use clap::Args;
use counterfoil_format::error::{Context as _, Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::{Object, Run};
use counterfoil_format::witness::attestation::{Attestation, Predicate};
use counterfoil_format::witness::said::{Recheck, Said, Verified};
use counterfoil_host::disk;
use counterfoil_host::home::Home;
use counterfoil_report::terminal::verification;
use serde::Serialize;
use serde_json::{Value, json};

use super::Context;
use super::next::Next;
use super::parse::parse_statements;
use super::run_arg::Step;
use super::trust_args::TrustArgs;
use crate::ledger::release::log_statements;

/// Verify a run and sign the result in your own name, or log someone else's statement
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil attest audit.zip --key KEY --name lab.example.edu -o attestation.json
  counterfoil attest 3fa9c1 --from https://audits.example.org --key KEY
  counterfoil attest --log attestation.json

It signs whatever it finds, and exits as `verify` does.")]
pub(super) struct Attest {
    /// The run: its address, `latest`, a target's name, or a pack with one run
    #[arg(required_unless_present = "log")]
    run: Option<String>,
    /// Where to find the run [default: your ledger]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Your public name [default: one made from your key]
    #[arg(long)]
    name: Option<String>,
    /// Where to write the DSSE envelope [default: attestation-RUN.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Sign the wording of each check and finding too. It can quote answers and name your folders
    #[arg(long)]
    details: bool,
    /// As the auditor, log an attestation, a recheck or a reply that you were sent
    #[arg(long, value_name = "FILE", conflicts_with_all = ["run", "from", "name", "output", "details"])]
    log: Option<PathBuf>,
    /// A number or address in that statement which is not personal data
    #[arg(long, value_name = "DATUM", requires = "log")]
    clear: Vec<String>,
    /// Log a reply without its answer to this item. Readers are told that one is missing
    #[arg(long, value_name = "ID", requires = "log")]
    leave_out: Vec<String>,
    #[command(flatten)]
    trust: TrustArgs,
}

impl Attest {
    pub fn run(self, context: &Context) -> Result<u8> {
        match &self.log {
            Some(file) => self.log(context, file).map(|()| 0),
            None => self.sign(context, self.run.as_deref().unwrap_or_default()),
        }
    }

    fn sign(&self, context: &Context, what: &str) -> Result<u8> {
        let (home, options) = (context.home()?, self.trust.options(context)?);
        let key = own_key(&home, self.name.as_deref())?;
        let (signer, (opened, run)) = (
            home.signer(&key.public)?,
            context.run_in(what, self.from.as_deref(), Step::Harmless)?,
        );
        let result = context.verify(&opened, run, &options)?;
        let encoded = Object::encode(&opened.source().object::<Run>(&run)?)?;
        let said = Said::Verified(Verified {
            log_key: result.key.clone(),
            status: result.status().to_string(),
            checks: self.listed(result.checks())?,
            findings: self.listed(&result.findings)?,
        });
        let predicate = Predicate::new(key.clone(), jiff::Timestamp::now(), said);
        let output = self
            .output
            .clone()
            .unwrap_or_else(|| format!("attestation-{}.json", run.short()).into());
        super::forms::check_output(&output, "json")?;
        disk::write(&output, &Attestation::sign(&encoded, &predicate, &*signer)?.envelope)?;
        let mut value = serde_json::to_value(&result).or_unfinished("cannot write JSON")?;
        value["attestation"] = json!({ "file": output.to_string_lossy(), "key": key });
        context.emit(&value, |screen| {
            verification::one(screen, &result);
            screen.blank().line(format_args!(
                "Signed this result in {}. Its readers need your key, from you:",
                output.display()
            ));
            screen.blank().line(format_args!("  {key}"));
        })?;
        context.next(Next::auditor_logs(&output));
        Ok(self.trust.exit_code(result.status()))
    }

    fn log(&self, context: &Context, file: &Path) -> Result<()> {
        let mut all = parse_statements(file)?;
        let item_of = |one: &Attestation| match one.open() {
            Ok((_, Predicate { said: Said::ItemReply(reply), .. })) => Some(reply.id),
            _ => None,
        };
        let ids = Vec::from_iter(all.iter().filter_map(item_of));
        if let Some(id) = self.leave_out.iter().find(|id| !ids.contains(id)) {
            bail!(
                Input,
                "--leave-out: {} has no reply to an item {id:?}, so nothing was logged",
                file.display()
            );
        }
        all.retain(|one| item_of(one).is_none_or(|id| !self.leave_out.contains(&id)));
        let Some(first) = all.first() else {
            bail!(Input, "--leave-out leaves nothing to log, so nothing was logged")
        };
        let (run, Predicate { verifier, said, .. }) = first.open()?;
        let (ledger, home) = (context.ledger()?, context.home()?);
        let logged = log_statements(&ledger.writer(&home)?, &all, &self.clear)?;
        let (status, did) = match said {
            Said::Verified(Verified { status, .. }) => {
                let did = format!("found the run {} to be {status:?}", run.short());
                (status, did)
            }
            Said::Recheck(Recheck { result, .. }) => {
                (result.to_string(), format!("rechecked the run {}: {result}", run.short()))
            }
            _ => ("replied".into(), format!("replied to the run {}", run.short())),
        };
        let value = json!({ "address": logged[0].subject, "run": run, "verifier": verifier, "status": status });
        context.emit(&value, |screen| {
            screen.line(format_args!("Logged that {} {did}.", verifier.short()));
        })?;
        context.next(Next::publish_again());
        Ok(())
    }

    fn listed(&self, items: &[impl Serialize]) -> Result<Vec<Value>> {
        let listed = |item| {
            let mut value = serde_json::to_value(item).or_unfinished("cannot write JSON")?;
            if let Some(fields) = value.as_object_mut().filter(|_| !self.details) {
                fields.remove("detail");
            }
            Ok(value)
        };
        items.iter().map(listed).collect()
    }
}

/// The user's default key, under a name of their choice.
pub(super) fn own_key(home: &Home, name: Option<&str>) -> Result<VerifierKey> {
    let public = home.default_key()?;
    let made_up = || format!("verifier/{}", hex::encode(&public[..8]));
    VerifierKey::new(name.map_or_else(made_up, String::from), public)
}
