//! `compare`.

use clap::Args;
use counterfoil_format::error::Result;
use counterfoil_report::compare::Comparison;
use counterfoil_report::sheet::comparison;
use counterfoil_report::{csv, html};
use counterfoil_verify::Options;

use super::Context;
use super::forms::{FormArgs, Forms, source_word, trust_words};
use super::trust_args::TrustArgs;
use crate::compare::{Request, compare};
use crate::sources::Opened;

/// Say whether a re-run fixed the findings, or moved the bar
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil compare benefits-chat
  counterfoil compare 3fa9c1 latest
  counterfoil compare original.zip rerun.zip --key KEY --html comparison.html
  counterfoil compare 3fa9c1 rerun.zip --from https://example.org/ledger --key KEY --regrade

Exit codes: 0 no regression, on the same bar; 1 a regression, a bar that moved or a failed
verification; 2 bad usage; 3 could not conclude; 4 as 0, but a run is only equivalent;
5 as 0, but some answers of a run are withheld.")]
pub(super) struct Compare {
    /// The earlier run: its address, or a pack, folder or URL that holds it alone. Or only a target's name, for its last two runs
    original: String,
    /// The later run, given in the same way, or as `latest` or a target's name
    rerun: Option<String>,
    /// Where to look for a run's address, before your ledger; repeat it for two sources
    #[arg(long, value_name = "SOURCE")]
    from: Vec<String>,
    /// Grade both recordings under the original's method
    #[arg(long)]
    regrade: bool,
    /// The two targets are one system that was renamed
    #[arg(long)]
    renamed: bool,
    #[command(flatten)]
    forms: FormArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<u8> {
        self.forms.check(context)?;
        let (home, options) = (context.home()?, self.trust.options(context)?);
        let find = |word| context.run_among(word, &self.from);
        let sides = match &self.rerun {
            Some(rerun) => [find(&self.original)?, find(rerun)?],
            None => context.last_two_runs(&self.original, &self.from)?,
        };
        let at_hand = context.ledger_at_hand();
        let Self { renamed, regrade, .. } = self;
        let request = Request { sides: &sides, at_hand: at_hand.as_ref(), renamed, regrade };
        let result = compare(&request, &home, &options)?;
        let forms = Forms { text: comparison::write, html: html::comparison, csv: csv::comparison };
        self.forms.emit(
            context,
            &result,
            forms,
            self.command(&result, &options),
            result.confidential,
        )?;
        Ok(self.trust.exit_code(result.outcome()))
    }

    /// This comparison, as someone else would run it.
    fn command(&self, result: &Comparison, options: &Options) -> String {
        let original = self.rerun.as_ref().map(|_| &self.original);
        let runs = [(original, &result.original), (self.rerun.as_ref(), &result.rerun)];
        let [first, second] = runs.map(|(name, side)| {
            let source = name.filter(|name| Opened::is_source(name));
            source.map_or(side.verification.run.to_string(), |name| source_word(name))
        });
        let logs = 1 + usize::from(
            result.original.verification.origin != result.rerun.verification.origin,
        );
        let flags = [(self.regrade, " --regrade"), (self.renamed, " --renamed")];
        let flags: String =
            flags.iter().filter(|(given, _)| *given).map(|(_, flag)| *flag).collect();
        let trust =
            trust_words(self.from.iter().map(String::as_str), logs, !options.harnesses.is_empty());
        format!("counterfoil compare {first} {second}{flags}{trust}")
    }
}
