//! `audit`: the steps from a config to a sealed run, as one command.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use counterfoil_format::error::{Error, Result};
use counterfoil_host::config::Config;
use serde_json::{Value, json};

use super::Context;
use super::next::{Next, word};
use super::record::{self, Method};
use super::review::Review;
use super::seal::{self, Seal};
use crate::review::Form;

/// Ask the target your questions, grade its answers, and seal the result
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil audit audit.toml
  counterfoil audit audit.toml --sheet review.xlsx --sample 100

It does the work of `plan`, `record`, `judge`, `seal` and `review`, as far as the config needs them.
Nothing is published. It exits 0 once the run is sealed, whatever the verdict, and 3 if the
recording stopped early.")]
pub(super) struct Audit {
    #[command(flatten)]
    method: Method,
    /// Also write the sheet on which a person checks the marks, ending in .xlsx or .csv
    #[arg(long, value_name = "SHEET", conflicts_with = "harness")]
    sheet: Option<PathBuf>,
    /// Put at most this many rows on that sheet
    #[arg(long, value_name = "N", requires = "sheet")]
    sample: Option<NonZero<usize>>,
    /// Go on from the unfinished recording, and ask only what it lacks
    #[arg(long = "continue")]
    resume: bool,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (method, mut steps) = (&self.method, json!({}));
        let config = Config::load(&method.input.config)?;
        // A sheet that cannot be written is refused before the target is asked anything.
        self.sheet.as_deref().map(Form::of).transpose()?;
        let is_live = config.table.contains_key("adapter") || self.resume;
        if is_live {
            let ask = |step: &Context| record::record(step, &method.setup(step)?, self.resume);
            let code = context.step(&mut steps["record"], ask)?;
            if code != 0 {
                finish(context, &steps, self.go_on())?;
                return Ok(code);
            }
        }
        let kept = |command: String| {
            move |_: &Error| {
                if is_live {
                    context.note(format_args!(
                        "the answers are in the ledger, so do not ask again. Once this is mended, go on with `counterfoil {command}`"
                    ));
                }
            }
        };
        if config.table.contains_key("model_judge") {
            let judge = |step: &Context| record::judge(step, &method.input, None);
            let command = format!("judge {}", method.input.words());
            context.step(&mut steps["judge"], judge).inspect_err(kept(command))?;
        }
        let seal = Seal::of(&method.input.config, &method.harness, &method.input.secrets);
        let sealed = context.step(&mut steps["seal"], |step| seal.seal(step));
        let sealed = sealed.inspect_err(kept(format!("seal {}", method.words())))?;
        steps["run"] = json!(sealed.run);
        let Some(output) = self.sheet else {
            return finish(context, &steps, seal::next(&context.ledger()?, &sealed)?).map(|()| 0);
        };
        let next = Next::seal_review(&method.words(), &output);
        let review = Review { run: sealed.run.to_string(), output, sample: self.sample };
        let drawn = context.step(&mut steps["review"], |step| review.run(step));
        drawn.inspect_err(|_| context.note("the run is sealed, and only its sheet is missing"))?;
        finish(context, &steps, next).map(|()| 0)
    }

    fn go_on(&self) -> Next {
        let sheet = self.sheet.as_deref().map(|sheet| format!(" --sheet {}", word(sheet)));
        let sample = self.sample.map(|rows| format!(" --sample {rows}"));
        let options = sheet.into_iter().chain(sample).collect::<String>();
        Next::new(record::GO_ON, format!("audit {} --continue{options}", self.method.words()))
    }
}

fn finish(context: &Context, steps: &Value, next: Next) -> Result<()> {
    context.emit(steps, |_| {}).map(|()| context.next(next))
}
