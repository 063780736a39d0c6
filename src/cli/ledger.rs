//! `init` and `fsck`.

use std::path::{Path, PathBuf};

use clap::Args;
use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::text::count;
use counterfoil_host::disk;
use counterfoil_report::terminal::{BAD, GOOD, cell, plain};
use counterfoil_verify::timeline::Timeline;
use serde_json::json;

use super::Context;
use super::grade::EXAMPLE;
use super::next::Next;
use crate::ledger::store::{Damage, Ledger};
use crate::ledger::witness::rotation;
use crate::sources::Opened;

/// Make a ledger to keep your audits in, and a signing key if you have none
#[derive(Args)]
#[command(
    after_help = "Examples:\n  counterfoil init\n  counterfoil init --example && counterfoil seal audit.toml\n  counterfoil init --har chat.har --asked 'What is the fare?' --answered 'It is 4 dollars.'\n  counterfoil init --origin audits.example.org/2027"
)]
pub(super) struct Init {
    /// The log's public name [default: a random one]
    #[arg(long, value_name = "NAME")]
    origin: Option<String>,
    /// Also write an example audit into this folder
    #[arg(long)]
    example: bool,
    /// Also write an audit that repeats the exchange in this file, which a browser's Network tab saved
    #[arg(long, value_name = "FILE", requires_all = ["asked", "answered"], conflicts_with = "example")]
    har: Option<PathBuf>,
    /// The question that you typed in that exchange
    #[arg(long, value_name = "TEXT", requires = "har", allow_hyphen_values = true)]
    asked: Option<String>,
    /// The answer that the page showed, or a sentence of it
    #[arg(long, value_name = "TEXT", requires = "har", allow_hyphen_values = true)]
    answered: Option<String>,
}

/// Re-check every byte, entry and signature of the ledger
#[derive(Args)]
#[command(after_help = "Examples:\n  counterfoil fsck\n  counterfoil fsck --repair-from audit.zip")]
pub(super) struct Fsck {
    /// Mend damaged objects from a mirror, a pack, a published folder or a URL
    #[arg(long, value_name = "SOURCE")]
    repair_from: Option<String>,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (home, folder) = (context.home()?, context.new_ledger_folder());
        let saved = self.har.as_deref().zip(self.asked.as_deref().zip(self.answered.as_deref()));
        let draft = saved.map(|(path, typed)| super::har::draft(path, typed)).transpose()?;
        let drafted =
            draft.iter().flat_map(|draft| &draft.files).map(|(name, text)| (*name, &**text));
        let files = Vec::from_iter(drafted.chain(EXAMPLE.into_iter().filter(|_| self.example)));
        check_files_fit(&files)?;
        // A first try at a saved exchange may have made the ledger already.
        let is_kept = draft.is_some() && self.origin.is_none() && Ledger::exists(&folder);
        // The ledger comes last, so that an `init` which was cut short can simply be run again.
        if is_kept || !Ledger::exists(&folder) {
            files
                .iter()
                .try_for_each(|(name, text)| disk::write(Path::new(name), text.as_bytes()))?;
        }
        let ledger = match is_kept {
            true => Ledger::open(&folder)?,
            false => Ledger::init(&folder, &home, &home.default_key()?, self.origin.as_deref())?,
        };
        let key = ledger.key()?;
        let file = home.key_file(&key.public)?;
        let mut made =
            json!({ "ledger": folder.to_string_lossy(), "origin": ledger.origin(), "key": key });
        draft.iter().for_each(|draft| made["har"] = json!(draft));
        context.emit(&made, |screen| {
            if is_kept {
                return;
            }
            screen.line(format_args!(
                "Made a ledger in {}. Verifiers need its key, by another route than the evidence:",
                folder.display()
            ));
            screen.blank().line(format_args!("  {key}")).blank();
            screen.line(format_args!(
                "The private key is {}. Back it up, and the folder {}.",
                file.display(),
                home.folder().display()
            ));
        })?;
        draft.iter().for_each(|draft| super::har::explain(context, draft));
        if self.example {
            super::grade::explain_example(context);
        } else {
            let purpose = match draft {
                Some(_) => "add your questions, and see what would be sent",
                None => {
                    "describe your audit in audit.toml, as the tutorial shows, and see what would be sent"
                }
            };
            context.next(Next::new(purpose, "record audit.toml --dry-run"));
        }
        Ok(0)
    }
}

/// Refuses to replace a file of the user's with one of these names and texts.
fn check_files_fit(files: &[(&str, &str)]) -> Result<()> {
    let is_in_the_way = |(name, text): &&(&str, &str)| {
        Path::new(name).symlink_metadata().is_ok()
            && std::fs::read(name).ok().as_deref() != Some(text.as_bytes())
    };
    match files.iter().find(is_in_the_way) {
        Some((name, _)) => {
            bail!(Input, "this would replace {name}; move it, or run this in an empty folder")
        }
        None => Ok(()),
    }
}

impl Fsck {
    pub fn run(self, context: &Context) -> Result<u8> {
        let ledger = context.ledger()?;
        let mut health = match &self.repair_from {
            Some(name) => ledger.repair_from(Opened::named(name)?.source())?,
            None => ledger.fsck()?,
        };
        if health.damage.is_empty() {
            let signed = rotation::changes_of(&ledger)
                .and_then(|_| Timeline::of(&ledger, &context.home()?, 0));
            if let Err(Error::Refuted(detail)) = signed {
                health.damage.push(Damage { address: None, detail });
            }
        }
        if health.damage.is_empty() {
            let outdated = ledger.outdated(&context.home()?)?;
            health.damage.extend(outdated.map(|detail| Damage { address: None, detail }));
        }
        context.emit(&health, |screen| {
            let totals = format!(
                ": {}, {} and objects, {} bytes",
                count(health.entries, "entry"),
                count(health.files, "file"),
                health.bytes
            );
            let absent = if health.absent == 0 {
                String::new()
            } else {
                format!("; {} erased or withheld", health.absent)
            };
            if !health.mended.is_empty() {
                screen.line(format_args!("Mended {}.", count(health.mended.len(), "file")));
            }
            screen.cells([
                if health.damage.is_empty() { cell(GOOD, "sound") } else { cell(BAD, "damaged") },
                plain(totals + &absent),
            ]);
            screen.table(health.damage.iter().map(|damage| vec![plain(&damage.detail)]));
        })?;
        Ok(u8::from(!health.damage.is_empty()))
    }
}
