//! `plan`, `record` and `judge`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use counterfoil_format::error::{Context as _, Result};
use counterfoil_format::object::Kind;
use counterfoil_format::text::{count, shell};
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_report::terminal::{DIM, cell, plain};
use counterfoil_verify::harness::{Evidence, SecretScan};
use counterfoil_verify::source::Layers;
use jiff::SignedDuration;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Context;
use super::next::{Next, option, word};
use super::shared_args::SecretArgs;
use crate::ledger::seal::{self, Options};
use crate::ledger::store::Writer;
use crate::record::{self, Earlier, Interrupt, Preview, Recorded, Setup, pilot};

pub(super) const GO_ON: &str = "once the cause is gone, ask the questions that are left";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Seal the questions and the grading settings before anything is asked
    #[command(after_help = "Example:\n  counterfoil plan audit.toml")]
    Plan(Method),
    /// Ask the target every question, and seal its answers
    #[command(after_help = "Examples:
  counterfoil record audit.toml --dry-run
  counterfoil record audit.toml --pilot
  counterfoil record audit.toml && counterfoil seal audit.toml

It never retries. If it stops, it seals the answers so far as unfinished and exits 3, and
`record --continue` asks what is left.")]
    Record {
        #[command(flatten)]
        input: Method,
        /// Show the first request, the count and the duration; send and log nothing
        #[arg(long)]
        dry_run: bool,
        /// Go on from the unfinished recording, and ask only what it lacks
        #[arg(long = "continue", alias = "resume", conflicts_with = "dry_run")]
        resume: bool,
        /// Ask only a few questions and show the answers, to learn the target's phrases before you plan
        #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10", conflicts_with = "resume",
            value_parser = clap::value_parser!(u8).range(1..=i64::from(pilot::MOST)))]
        pilot: Option<u8>,
    },
    /// Have a model judge the answers, and seal its replies
    #[command(
        after_help = "Example:\n  counterfoil judge audit.toml && counterfoil seal audit.toml"
    )]
    Judge {
        #[command(flatten)]
        input: Input,
        /// Judge this logged recording instead of the newest
        #[arg(long, value_name = "ADDRESS")]
        recording: Option<String>,
    },
}

#[derive(Args)]
pub(super) struct Input {
    /// The audit's TOML file
    pub config: PathBuf,
    #[command(flatten)]
    pub secrets: SecretArgs,
}

#[derive(Args)]
pub(super) struct Method {
    #[command(flatten)]
    pub input: Input,
    /// Plan to grade with this checkout of Plumbline
    #[arg(long, value_name = "DIR")]
    pub harness: Option<PathBuf>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (code, next) = match self {
            Self::Plan(method) => {
                let next = Next::new("ask the questions", format!("record {}", method.words()));
                (plan(context, &method.setup(context)?)?, next)
            }
            Self::Record { input: method, dry_run: is_dry, resume, pilot } => {
                let setup = pilot.into_iter().fold(method.setup(context)?, pilot::of);
                let code = if is_dry {
                    dry_run(context, &setup)
                } else {
                    record(context, &setup, resume)
                }?;
                let words = method.words();
                let next = if is_dry || setup.is_pilot && code != 0 {
                    let purpose = "try a few of the questions, and read the answers";
                    Next::new(purpose, format!("record {words} --pilot"))
                } else if setup.is_pilot {
                    let purpose = "ask every question, and grade the answers";
                    Next::new(purpose, format!("audit {words}"))
                } else if code != 0 {
                    Next::new(GO_ON, format!("record {words} --continue"))
                } else if Config::load(&method.input.config)?.table.contains_key("model_judge") {
                    let command = format!("judge {}", method.input.words());
                    Next::new("have the model judge the answers", command)
                } else {
                    Next::new("grade the answers and seal the result", format!("seal {words}"))
                };
                (code, next)
            }
            Self::Judge { input, recording } => {
                let chosen = recording.as_deref().map(|it| format!(" --recording {}", shell(it)));
                let command = format!("seal {}{}", input.words(), chosen.unwrap_or_default());
                let next = Next::new("grade with those judgments and seal the result", command);
                (judge(context, &input, recording)?, next)
            }
        };
        context.next(next);
        Ok(code)
    }
}

/// Seals what killed recorders left, and says so.
pub(super) fn recover(context: &Context, writer: &Writer) -> Result<()> {
    for recorded in record::recover(writer)? {
        context.note(format_args!(
            "sealed the {} that an earlier run on {} left, as {} {}",
            count(recorded.answers, "answer"),
            recorded.target,
            if recorded.finished { "recording" } else { "unfinished recording" },
            recorded.address.short()
        ));
    }
    Ok(())
}

impl Input {
    /// The config and the options, as words of a later command.
    pub fn words(&self) -> String {
        word(&self.config) + &option("--allow-secret", &self.secrets.allowed)
    }

    fn stage(&self) -> Stage {
        Stage::new(SecretScan::Except(self.secrets.allowed.clone()))
    }
}

impl Method {
    /// The config and the options, as words of a later command.
    pub fn words(&self) -> String {
        self.input.words() + &option("--harness", &self.harness)
    }

    pub fn setup(&self, context: &Context) -> Result<Setup> {
        let (config, mut stage) = (Config::load(&self.input.config)?, self.input.stage());
        let trees = seal::method(
            &config,
            self.harness.clone(),
            context.ledger_if_any()?.as_ref(),
            &mut stage,
        )?;
        context.note_intake(&stage);
        let setup = Setup::new(&config, trees, stage)?;
        setup.notices().iter().for_each(|notice| context.note(notice));
        Ok(setup)
    }
}

fn plan(context: &Context, setup: &Setup) -> Result<u8> {
    let (ledger, home, preview) = (context.ledger()?, context.home()?, setup.preview()?);
    let planned = setup.plan(&ledger.writer(&home)?)?;
    context.emit(&planned, |screen| {
        let done = if planned.new { "Sealed a" } else { "The log already holds this" };
        screen.line(format_args!("{done} plan for {}: {}", preview.target, extent(&preview)));
        let objects = planned.plan.objects.iter();
        let objects = objects.map(|(kind, address)| vec![cell(DIM, kind), cell(DIM, address)]);
        screen.table([vec![plain("plan"), plain(planned.address)]].into_iter().chain(objects));
    })?;
    Ok(0)
}

fn dry_run(context: &Context, setup: &Setup) -> Result<u8> {
    let preview = setup.preview()?;
    context.emit(&preview, |screen| {
        screen.line(format_args!("Would ask {}: {}", preview.target, extent(&preview)));
        screen.line("Nothing was sent. The first request would be:");
        for line in format!("{:#}", preview.first_request).lines() {
            screen.line(line);
        }
        for request in &preview.next_requests {
            screen.line("Then:");
            format!("{request:#}").lines().for_each(|line| _ = screen.line(line));
        }
    })?;
    Ok(0)
}

pub(super) fn record(context: &Context, setup: &Setup, resume: bool) -> Result<u8> {
    let (ledger, home, preview) = (context.ledger()?, context.home()?, setup.preview()?);
    let writer = ledger.writer(&home)?;
    recover(context, &writer)?;
    let earlier = resume.then(|| Earlier::find(setup, &ledger)).transpose()?;
    let kept = earlier.as_ref().map(|earlier| count(earlier.answers(), "answer"));
    let starting = |planned: &record::Planned| {
        let (plan, address) =
            (if planned.new { "the new plan" } else { "plan" }, planned.address.short());
        context.note(match kept {
            Some(kept) => format!("continuing under plan {address}, after {kept}"),
            None if setup.is_pilot => format!("recording a pilot: {}", extent(&preview)),
            None => format!("recording under {plan} {address}: {}", extent(&preview)),
        });
    };
    let tell = &|news| context.note(news);
    let recorded = record::record(setup, earlier, (&writer, &home), &interrupt()?, starting, tell)?;
    notices(&recorded).into_iter().for_each(tell);
    if setup.is_pilot {
        let exchanges = pilot::exchanges(setup, &ledger, recorded.address)?;
        return super::pilot::show(context, &recorded, &exchanges);
    }
    context.emit(&recorded, |screen| {
        let (answers, target) = (count(recorded.answers, "answer"), &recorded.target);
        if recorded.finished {
            screen.line(format_args!("Recorded {answers} from {target}."));
        } else {
            screen.line(format_args!(
                "Kept {answers} of {} from {target} as an unfinished recording, which cannot be graded.",
                recorded.planned_answers
            ));
        }
        screen.table([vec![plain("recording"), plain(recorded.address)], vec![cell(DIM, "plan"), cell(DIM, recorded.plan)]]);
    })?;
    Ok(if recorded.finished { 0 } else { 3 })
}

/// What the user should know of how a recording went.
fn notices(recorded: &Recorded) -> Vec<String> {
    let some = |n: u64, noun| (n > 0).then(|| count(n, noun));
    let left_out = recorded.left_out.iter().map(|(place, n)| {
        format!(
            "text at {place} was left out of {}, and is not graded; add it to `answer`, or to \
             `ignore` if people never see it",
            count(*n, "answer")
        )
    });
    let others = [
        some(recorded.redacted_answers, "answer").map(|n| format!("took a secret out of {n}")),
        some(recorded.blocked_answers, "blocked question").map(|n| format!("{n} will be graded as refused")),
        some(recorded.unmarked_streams, "stream").map(|n| {
            format!("{n} ended with no sign of being whole; if the last frame has one, give it as `done`")
        }),
        recorded.stopped.as_ref().map(|stopped| format!("stopped: {stopped}")),
    ];
    left_out.chain(others.into_iter().flatten()).collect()
}

pub(super) fn judge(context: &Context, input: &Input, recording: Option<String>) -> Result<u8> {
    let (config, ledger, home) = (Config::load(&input.config)?, context.ledger()?, context.home()?);
    let (writer, mut stage) = (ledger.writer(&home)?, input.stage());
    recover(context, &writer)?;
    let recording = recording.map(|prefix| ledger.logged(Kind::Recording, &prefix)).transpose()?;
    let options =
        Options { recording: recording.map(|logged| logged.subject), ..Options::default() };
    let trees = seal::inputs(&config, &options, Some(&ledger), &mut stage)?;
    let (source, target) = (&Layers(vec![&stage, &ledger]), config.target.name.clone());
    let evidence = Evidence { source, target, seed: None, trees, partial: None };
    let judged = record::judge(&config, &evidence, &writer, &home, &interrupt()?)?;
    context.emit(&judged, |screen| {
        screen.line(format_args!(
            "Sealed {} by {}, after {}.",
            count(judged.judgments, "judgment"),
            judged.model,
            count(judged.requests, "request")
        ));
        screen.table([
            vec![plain("judge"), plain(judged.address)],
            vec![cell(DIM, "recording"), cell(DIM, judged.recording)],
        ]);
    })?;
    Ok(0)
}

fn extent(preview: &Preview) -> String {
    let (mut items, mut requests) =
        (count(preview.items, "item"), count(preview.most_requests, "request"));
    if preview.repeats > 1 {
        items += &format!(", {} times each,", preview.repeats);
    }
    if preview.requests < preview.most_requests {
        requests = format!("{} to {requests}", preview.requests);
    }
    match SignedDuration::from_secs(preview.least_seconds as i64) {
        SignedDuration::ZERO => format!("{items} in {requests}"),
        time => format!("{items} in {requests}, taking at least {time:#}"),
    }
}

/// Turns Ctrl-C and a polite kill into a request to stop. A second one ends the process.
pub(super) fn interrupt() -> Result<Interrupt> {
    let interrupt = Interrupt::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 3, interrupt.0.clone())
            .and_then(|_| signal_hook::flag::register(signal, interrupt.0.clone()))
            .or_unfinished("cannot catch Ctrl-C")?;
    }
    Ok(interrupt)
}
