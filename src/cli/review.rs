//! `review`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use counterfoil_format::error::Result;
use counterfoil_format::object::Series;
use counterfoil_format::text::count;
use counterfoil_verify::review::Draw;
use counterfoil_verify::source::Source;
use serde_json::json;

use super::Context;
use super::next::{self, Next};
use super::run_arg::Step;
use crate::review::{Drawn, Form};

/// Write a sheet on which a person checks the grader's marks
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil review latest -o sheet.xlsx
  counterfoil review 3fa9c1 -o sheet.csv --sample 100
  counterfoil seal audit.toml --review sheet.xlsx --reviewer 'Your name'

The sheet holds every failure and a random sample of the passes, and does not show which is which.
Each draw is logged. This is not `release --reviewed`, which says that someone read every response
for personal data.")]
pub(super) struct Review {
    /// The run: its address, `latest`, or a target's name
    pub run: String,
    /// The sheet to write, ending in .xlsx or .csv
    #[arg(short, long, value_name = "SHEET")]
    pub output: PathBuf,
    /// Draw at most this many rows, where they narrow the intervals most
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZero<usize>>,
}

impl Review {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (form, ledger, home) = (Form::of(&self.output)?, context.ledger()?, context.home()?);
        let writer = ledger.writer(&home)?;
        let named = context.own_run(&ledger, &self.run, Step::Harmless)?.subject;
        let drawn = Drawn::of(&ledger, Draw { run: named, sample: self.sample.map(NonZero::get) })?;
        let (run, rows) = (drawn.draw.run, drawn.rows()?);
        if run != named {
            context.note(format_args!(
                "{} is a review of run {}, so the rows are drawn from that",
                named.short(),
                run.short()
            ));
        }
        // Logged first, so that nobody sees a draw that the log lacks.
        let others = drawn.log(&writer)?;
        if others > 0 {
            context.note(format_args!(
                "the log holds {} from these answers, and `verify` will say so",
                count(others, "other draw")
            ));
        }
        if let Some(aside) = form.write(&rows)? {
            context.note(format_args!(
                "the sheet that was there had verdicts, and is now {}",
                aside.display()
            ));
        }
        let sheet = self.output.to_string_lossy();
        let value =
            json!({ "run": run, "sheet": sheet, "rows": rows.len(), "sample": self.sample });
        context.emit(&value, |screen| {
            screen.line(format_args!("Wrote {} of run {} to {sheet}. It holds transcripts, so keep it private.", count(rows.len(), "row"), run.short()));
            screen.line("Write pass or fail under `verdict` in each row, with a `reason` for every fail or doubt.");
        })?;
        let series: Series = (&ledger as &dyn Source).object(&drawn.run.series)?;
        context.next(Next::seal_review(&next::config_of(&series.target), &self.output));
        Ok(0)
    }
}
