//! `reply`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use counterfoil_format::error::Result;
use counterfoil_format::object::{Kind, Object, Run};
use counterfoil_format::text::count;
use counterfoil_format::witness::attestation::{Attestation, Predicate};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::disk;
use counterfoil_verify::changes::RunContents;
use jiff::Timestamp;
use serde_json::json;

use super::Context;
use super::next::Next;
use super::run_arg::Step;
use crate::ledger::release::log_statements;
use crate::reply::Returned;

/// Turn the owner's reply sheet or letter into a signed statement about a run
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil reply audit.zip --sheet reply.xlsx --name transit.example.gov    # the owner signs it
  counterfoil attest --log reply-3fa9c1.json                                   # and the auditor logs that
  counterfoil reply 3fa9c1 --letter email.txt --by 'The transit office'        # or the auditor relays it

In the ledger that sealed the run, the reply is logged, and is shown as relayed by the auditor.")]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub(super) struct Reply {
    /// The run: its address, `latest`, a target's name, or a pack with one run
    run: String,
    /// The disclosure's reply sheet, filled in
    #[arg(long, value_name = "FILE", group = "what")]
    sheet: Option<PathBuf>,
    /// A letter about the whole audit, as text, Markdown, HTML or PDF
    #[arg(long, value_name = "FILE", group = "what")]
    letter: Option<PathBuf>,
    /// Who the reply is from, in words. This is published
    #[arg(long, value_name = "TEXT")]
    by: Option<String>,
    /// Where to find the run [default: your ledger]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Your key's public name [default: your ledger's, or one made from your key]
    #[arg(long)]
    name: Option<String>,
    /// Where to write the statement [default: reply-RUN.json, unless it is logged]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// When relaying, a number or address in the reply which is not personal data
    #[arg(long, value_name = "DATUM")]
    clear: Vec<String>,
}

impl Reply {
    pub fn run(self, context: &Context) -> Result<u8> {
        let step = Step::Lasting("nothing was signed");
        let (opened, address) = context.run_in(&self.run, self.from.as_deref(), step)?;
        let (run, mut returned) = (opened.source().object::<Run>(&address)?, Returned::default());
        if let Some(sheet) = &self.sheet {
            let RunContents { summary, transcript, .. } =
                RunContents::of(opened.source(), HARNESSES, run.clone(), &[])?;
            let ids = summary.items.iter().map(|item| &item.id).chain(transcript.questions.keys());
            returned.add_sheet(sheet, &address, &BTreeSet::from_iter(ids.map(String::as_str)))?;
        }
        self.letter.iter().try_for_each(|letter| returned.add_letter(letter))?;
        returned.notes.iter().for_each(|note| context.note(note));
        let parts = returned.parts(self.by.as_deref())?;

        let (home, own) = (context.home()?, context.ledger_if_any()?);
        let own = own.filter(|ledger| ledger.is_mirror() == Ok(false));
        let auditors =
            own.as_ref().filter(|ledger| ledger.logged(Kind::Run, &address.to_string()).is_ok());
        let key = match own.as_ref().filter(|_| auditors.is_some() || self.name.is_none()) {
            Some(ledger) => ledger.key()?,
            None => super::attest::own_key(&home, self.name.as_deref())?,
        };
        let (signer, encoded, now) = (home.signer(&key.public)?, run.encode()?, Timestamp::now());
        let sign =
            |said| Attestation::sign(&encoded, &Predicate::new(key.clone(), now, said), &*signer);
        let signed = parts.iter().cloned().map(sign).collect::<Result<Vec<_>>>()?;
        let usual = || auditors.is_none().then(|| format!("reply-{}.json", address.short()).into());
        let output = self.output.clone().or_else(usual);
        output.iter().try_for_each(|output| super::forms::check_output(output, "json"))?;
        if let Some(ledger) = auditors {
            log_statements(&ledger.writer(&home)?, &signed, &self.clear)?;
        }
        if let Some(output) = &output {
            disk::write(output, &Attestation::join(&signed))?;
        }
        let file = output.as_ref().map(|output| output.to_string_lossy());
        let value = json!({ "run": address, "relayed": auditors.is_some(), "parts": parts, "file": file, "key": key });
        context.emit(&value, |screen| {
            let what = format!("reply to run {} and to {}", address.short(), count(parts.len() - 1, "item"));
            match (auditors, &file) {
                (None, Some(file)) => screen
                    .line(format_args!("Signed a {what} in {file}. Send it to the auditor. Its readers need your key, from you:"))
                    .blank()
                    .line(format_args!("  {key}")),
                _ => screen.line(format_args!(
                    "Logged a {what}, as relayed by you. Readers see it once you publish again."
                )),
            };
        })?;
        context.next(match (auditors, &output) {
            (None, Some(output)) => Next::auditor_logs(output),
            _ => Next::publish_again(),
        });
        Ok(0)
    }
}
