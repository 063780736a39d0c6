//! `verify`.

use std::path::{Path, PathBuf};

use clap::Args;
use counterfoil_format::error::{Result, bail};
use counterfoil_report::terminal::verification;
use counterfoil_verify::source::{Layers, WithPrivateCopies, ahead};
use counterfoil_verify::{Shard, Status};

use super::forms::PageArg;
use super::run_arg::check_is_no_name;
use super::trust_args::TrustArgs;
use super::{Context, pages};
use crate::sources::Opened;
use crate::verifier::Verifier;

/// Reproduce a sealed report, trusting only the keys and code that you name
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil verify audit.zip --key KEY
  counterfoil verify audit.zip --key KEY --harness ~/plumbline
  counterfoil verify report.json --from audit.zip --key KEY
  counterfoil verify latest
  counterfoil verify --all

Exit codes: 0 reproduced; 1 failed; 2 bad usage; 3 inconclusive; 4 equivalent; 5 partial.")]
pub(super) struct Verify {
    /// A run (its address, `latest`, or a target's name), a report file, a pack, a published folder or a URL
    #[arg(required_unless_present_any = ["all", "from", "shard"])]
    what: Option<String>,
    /// Where to find the run or the report [default: your ledger]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Your own copy of what is withheld: a private pack, or the object's file or folder
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Verify every run that the source offers
    #[arg(long)]
    all: bool,
    /// Verify only this share of the runs, counting from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    page: PageArg,
    #[command(flatten)]
    trust: TrustArgs,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (home, options) = (context.home()?, self.trust.options(context)?);
        let whole = self
            .what
            .as_deref()
            .filter(|_| self.from.is_none())
            .map(Opened::if_source)
            .transpose()?
            .flatten();
        let what = self.what.as_deref().filter(|_| whole.is_none());
        if let Some(what) = what.filter(|_| self.all || self.shard.is_some()) {
            bail!(
                Input,
                "--all and --shard verify every run of a source, and {what} is not a pack, a published folder or a URL. Leave out {what}, or the option"
            );
        }
        if let Some(path) = self.what.as_deref().filter(|path| Path::new(path).exists()) {
            context.note_if_also_a_name(path);
        }
        let source = if whole.is_some() { &self.what } else { &self.from };
        let named =
            pages::Invocation { source: source.as_deref(), harness: !options.harnesses.is_empty() };
        let opened = match (whole, what) {
            (Some(whole), _) => whole,
            (None, Some(what)) => context.source_of(what, self.from.as_deref())?,
            (None, None) => context.source(self.from.as_deref())?,
        };
        opened.check_newest(&home)?;
        let copies: Vec<_> =
            self.with.iter().map(|path| Opened::private_copy(path)).collect::<Result<_>>()?;
        let source = WithPrivateCopies(Layers(
            [&opened].into_iter().chain(&copies).map(Opened::source).collect(),
        ));
        let at_hand = context.ledger_at_hand();
        let others = Vec::from_iter(copies.iter().chain(&at_hand).map(Opened::source));
        ahead::log(&source);
        ahead::logged(&source, what.and_then(|word| word.parse().ok()));
        let verifier = Verifier::with_copies(&source, &others, &home, &options);
        let verification = match what {
            Some(path) if Path::new(path).exists() => {
                let verification = verifier.verify_copy(Path::new(path))?;
                if verification.status() == Status::Failed {
                    check_is_no_name(opened.source(), path)?;
                }
                verification
            }
            Some(word) => verifier.verify(context.run(&opened, word)?),
            None => match Vec::from_iter(opened.source().runs()?)[..] {
                [only] if !self.all && self.shard.is_none() => verifier.verify(only),
                _ => {
                    let all = verifier.verify_all(self.shard)?;
                    let draw = || Ok(pages::verifications(context, &opened, &all, &named));
                    let emit = || context.emit(&all, |screen| verification::many(screen, &all));
                    self.page.emit(context, draw, emit)?;
                    // One job of several may have nothing to do, and that must not fail the batch.
                    return Ok(if all.is_empty_shard() {
                        0
                    } else {
                        self.trust.exit_code(all.status)
                    });
                }
            },
        };
        let draw = || Ok(pages::verification(context, &opened, &verification, &named));
        let emit =
            || context.emit(&verification, |screen| verification::one(screen, &verification));
        self.page.emit(context, draw, emit)?;
        Ok(self.trust.exit_code(verification.status()))
    }
}
