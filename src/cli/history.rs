//! `history`.

use clap::Args;
use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::history::ItemHistory;
use counterfoil_report::terminal::plain;
use counterfoil_report::{csv, html, sheet};
use serde::Serialize;

use super::Context;
use super::forms::{FormArgs, Forms};
use super::pages::Invocation;
use crate::history::{Targets, later_withheld, of_target};
use crate::run_name::seen_longer;

/// Show every recording and run of one target, over time
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil history benefits-chat --html history.html
  counterfoil history benefits-chat --item rent-cap-en
  counterfoil history --from https://example.org/ledger

It shows what the runs state. `counterfoil verify --all` checks them.")]
pub(super) struct Command {
    /// The target's name [default: the only one; several are listed]
    target: Option<String>,
    /// Show this question's answers
    #[arg(long, value_name = "ID")]
    item: Option<String>,
    /// Where to read [default: your ledger]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    #[command(flatten)]
    forms: FormArgs,
}

#[derive(Serialize)]
struct Listed<'a> {
    targets: Vec<&'a String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        self.forms.check(context)?;
        let opened = context.source(self.from.as_deref())?;
        context.home().map_or(Ok(()), |home| opened.check_newest(&home))?;
        if let Some(seen) = context.home().ok().and_then(|home| seen_longer(opened.source(), &home))
        {
            context.note(format_args!(
                "you have seen this log with {seen} entries, and this copy has fewer. It may lack later runs, corrections and retractions"
            ));
        }
        let targets = Targets::of(&opened)?;
        let target = match (&self.target, &targets.names()[..]) {
            (Some(name), _) | (None, &[name]) => name,
            (None, []) if self.forms.is_given() || self.item.is_some() => {
                bail!(Input, "there is no target here yet")
            }
            (None, names) if self.forms.is_given() || self.item.is_some() => {
                bail!(Input, "a history is of one target; name one of {}", text::some_of(names))
            }
            (None, _) => return list(context, targets.names()).map(|()| 0),
        };
        let (timeline, code) = context.timeline(opened.source(), 0);
        let series = targets.series(target)?;
        let mut history = of_target(&opened, target, series, &timeline, self.item.is_none())?;
        let command = Invocation { source: self.from.as_deref(), harness: false }.verify_all();
        match &self.item {
            Some(id) => {
                let runs = history.runs().map(|(event, _)| event.entry.address);
                history.withhold(&later_withheld(&opened, runs)?);
                let item = ItemHistory::of(opened.source(), HARNESSES, &history, id)?;
                let forms = Forms { text: sheet::history::item, html: html::item, csv: csv::item };
                self.forms.emit(context, &item, forms, command, item.confidential)?;
            }
            None => {
                let forms =
                    Forms { text: sheet::history::write, html: html::history, csv: csv::history };
                self.forms.emit(context, &history, forms, command, history.confidential)?;
            }
        }
        Ok(code)
    }
}

/// By name and with no results, since one target is never ranked against another.
fn list(context: &Context, names: Vec<&String>) -> Result<()> {
    context.emit(&Listed { targets: names.clone() }, |screen| {
        screen.line(format_args!(
            "{} here; `counterfoil history TARGET` shows one.",
            text::count(names.len(), "target")
        ));
        screen.table(names.iter().map(|name| vec![plain(name)]));
    })
}
