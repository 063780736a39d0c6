//! `release`, `correct` and `erase`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Subcommand};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Kind, Run};
use counterfoil_format::text::{count, some_of};
use counterfoil_report::terminal::Terminal;
use counterfoil_verify::source::Source;
use jiff::Timestamp;
use serde_json::json;

use super::next::Next;
use super::run_arg::Step;
use super::{Context, ask, gate_text, release_text as render};
use crate::ledger::release::{self, Erasing, ErasingItems, ReleaseResult, Request};

#[derive(Subcommand)]
pub(super) enum Command {
    Release(Release),
    Correct(Correct),
    Erase(Erase),
}

/// Search a run for personal data and secrets, and log that it may be published
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil release 3fa9c1 --reviewed
  counterfoil release 3fa9c1 --reviewed --own-system --clear dataset
  counterfoil release 3fa9c1 --reviewed --withhold-item q17 --reason 'The answer names a resident'")]
#[command(group = ArgGroup::new("withholding").multiple(true))]
pub(super) struct Release {
    /// The run: its address, `latest`, or a target's name
    run: String,
    /// Declare that a person has read every response for personal data. This overrules no mark: `counterfoil review` does that
    #[arg(long)]
    reviewed: bool,
    /// Declare that the system is your own, so there is nobody else to tell
    #[arg(long)]
    own_system: bool,
    /// Declare that an import whose tool does not say shows no working attack and no personal data
    #[arg(long)]
    harmless: bool,
    /// The owner's written agreement to publish early. It is kept, and never published
    #[arg(long, value_name = "FILE", conflicts_with = "own_system")]
    agreement: Option<PathBuf>,
    /// Keep this object, and all that may quote it, in the ledger
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = evidence(), group = "withholding")]
    withhold: Vec<Kind>,
    /// Keep this item's question, answer and review in the ledger, and publish the rest. It needs --reason
    #[arg(long, value_name = "ID", group = "withholding")]
    withhold_item: Vec<String>,
    /// Why it is withheld. This is published
    #[arg(long, value_name = "TEXT", requires = "withholding")]
    reason: Option<String>,
    /// Publish an object that an earlier release withheld on request
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = evidence())]
    lift: Vec<Kind>,
    /// Publish an item that an earlier release withheld on request
    #[arg(long, value_name = "ID")]
    lift_item: Vec<String>,
    /// Also publish the spreadsheets and documents that the rows were made from, with all their columns
    #[arg(long)]
    originals: bool,
    /// Clear a false alarm: an item's id, FILE:LINE, the number or address itself, `dataset` or `harness`
    #[arg(long, value_name = "NAME")]
    clear: Vec<String>,
    /// Declare that the withheld or erased text which this place repeats is no secret: an item's id, FILE:LINE, or an object's kind
    #[arg(long, value_name = "NAME")]
    common: Vec<String>,
}

/// Log a correction of a run, or its retraction
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil correct 3fa9c1 --reason 'Item 12 had last year’s figure'
  counterfoil correct 3fa9c1 --retract --reason 'We recorded a test system' --replaced-by 81be02")]
pub(super) struct Correct {
    /// The run: its address, `latest`, or a target's name
    run: String,
    /// Withdraw the run for good: `verify` then exits 1
    #[arg(long)]
    retract: bool,
    /// The run that takes its place
    #[arg(long, value_name = "RUN")]
    replaced_by: Option<String>,
    #[command(flatten)]
    words: Words,
}

/// Destroy an object's or a file's content for good, and log that
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil erase 9d41c7 --reason 'It held personal data'
  counterfoil erase 3fa9c1 --item q17 --reason 'The answer named a resident'")]
pub(super) struct Erase {
    /// The address of an object or of a file. With --item, a run: its address, `latest`, or a target's name
    address: String,
    /// Destroy only this item's question, answer and review. The run then verifies as partial
    #[arg(long = "item", value_name = "ID")]
    items: Vec<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    words: Words,
}

#[derive(Args)]
struct Words {
    /// Why. This is published with the run
    #[arg(long, value_name = "TEXT", visible_alias = "note")]
    reason: String,
    /// A number or address in that text which is not personal data
    #[arg(long, value_name = "DATUM")]
    clear: Vec<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Release(command) => command.run(context),
            Self::Correct(command) => command.run(context).map(|()| 0),
            Self::Erase(command) => command.run(context).map(|()| 0),
        }
    }
}

impl Release {
    fn run(self, context: &Context) -> Result<u8> {
        let (ledger, home) = (context.ledger()?, context.home()?);
        let Self {
            run,
            reviewed,
            own_system,
            harmless,
            agreement,
            withhold,
            withhold_item: withhold_items,
            reason,
            lift,
            lift_item: lift_items,
            originals,
            clear,
            common,
        } = self;
        let writer = ledger.writer(&home)?;
        let entry = context.own_run(&ledger, &run, Step::Lasting("nothing was released"))?;
        let mut request = Request {
            reviewed,
            own_system,
            agreement,
            withhold,
            withhold_items,
            reason,
            lift,
            lift_items,
            originals,
            clear,
            common,
        };
        if harmless {
            release::declare_harmless(&writer, &entry)?;
        }
        loop {
            return match release::release(&writer, &entry, &request, Timestamp::now())? {
                ReleaseResult::Unclassified => {
                    // A harness that keeps its questions apart loses its answers with them.
                    let run: Run = (&ledger as &dyn Source).object(&entry.subject)?;
                    let kind = if run.objects.contains_key(&Kind::Dataset) {
                        Kind::Dataset
                    } else {
                        Kind::Recording
                    };
                    if ask::shows_harm(context, entry.subject, &format!("--withhold {kind}"))? {
                        request.withhold.push(kind);
                        request
                            .reason
                            .get_or_insert("it shows a working attack or personal data".into());
                    } else {
                        release::declare_harmless(&writer, &entry)?;
                    }
                    continue;
                }
                ReleaseResult::Released(released) => {
                    if !released.same_text.is_empty() {
                        context.note(gate_text::held_back(
                            released.run,
                            &released.same_text,
                            "release --reviewed",
                        ));
                    }
                    context.emit(&released, |screen| render::released(screen, &released))?;
                    context.next(Next::publish());
                    Ok(0)
                }
                ReleaseResult::Stopped(hits) => {
                    let error = format!(
                        "nothing was released: the screen found {}",
                        count(hits.len(), "possible leak")
                    );
                    context.tell(render::hits(&mut Terminal::default(), &error, &hits));
                    context
                        .emit(&json!({ "error": error, "exit_code": 2, "hits": hits }), |_| {})
                        .map(|()| 2)
                }
            };
        }
    }
}

impl Correct {
    fn run(self, context: &Context) -> Result<()> {
        let (ledger, home) = (context.ledger()?, context.home()?);
        let writer = ledger.writer(&home)?;
        let find = |word: &str| context.own_run(&ledger, word, Step::Lasting("nothing was logged"));
        let run = find(&self.run)?;
        let successor = self.replaced_by.as_deref().map(find).transpose()?;
        let successor = successor.map(|logged| logged.subject);
        let Words { reason, clear } = &self.words;
        let logged = release::correct(&writer, &run, reason, self.retract, successor, clear)?;
        let value = json!({ "run": run.subject, "kind": logged.kind, "address": logged.subject });
        context.emit(&value, |screen| {
            screen.line(format_args!(
                "Logged a {} of run {}. Readers see it once you publish again.",
                logged.kind,
                run.subject.short()
            ));
        })?;
        context.next(Next::publish_again());
        Ok(())
    }
}

impl Erase {
    fn run(self, context: &Context) -> Result<()> {
        let (ledger, home, Words { reason, clear }) =
            (context.ledger()?, context.home()?, &self.words);
        let writer = ledger.writer(&home)?;
        Erasing::check_reason(reason, clear)?;
        let (step, word) = (Step::Lasting("nothing was erased"), &self.address);
        let (single, whole);
        let (erasing, single) = if self.items.is_empty() {
            let address = context.look_up(&ledger, word, step, || ledger.resolve(word))?;
            whole = Erasing::plan(&ledger, address)?;
            context.tell(render::erasing(&mut Terminal::default(), &whole));
            (&whole, None)
        } else {
            single = ErasingItems::plan(
                &ledger,
                &context.own_run(&ledger, word, step)?,
                &self.items,
                reason,
            )?;
            context.tell(render::erasing_items(&mut Terminal::default(), &self.items, &single));
            (&single.erasing, Some(&single))
        };
        if !self.yes {
            confirm(context)?;
        }
        // An unfinished `judge` keeps its prompts beside the database.
        erasing.losing().try_for_each(|recording| crate::record::forget(&ledger, recording))?;
        match single {
            Some(single) => single.carry_out(&writer, reason, clear)?,
            None => erasing.carry_out(&writer, reason, clear)?,
        }
        let what = if single.is_some() { some_of(&self.items) } else { erasing.address.short() };
        context.emit(erasing, |screen| {
            screen.line(format_args!(
                "Erased {what}. Publish again to remove it from each destination. Packs, mirrors, backups and the files that you sealed still hold it."
            ));
        })?;
        context.next(Next::publish_again());
        Ok(())
    }
}

fn confirm(context: &Context) -> Result<()> {
    let question = "This cannot be undone. Erase it? [y/N]";
    if ask::yes_or_no(context, question, "nothing was erased", "--yes")? != Some(true) {
        bail!(Input, "nothing was erased");
    }
    Ok(())
}

fn evidence() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(["dataset", "recording", "judge", "harness", "report"])
        .try_map(|name| name.parse::<Kind>())
}
