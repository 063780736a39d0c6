//! `recheck`.

use std::path::PathBuf;

use clap::Args;
use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Kind, Object, Run};
use counterfoil_format::text::clip;
use counterfoil_format::witness::said::Conclusion;
use counterfoil_host::config::Config;
use counterfoil_host::disk;
use counterfoil_report::terminal::{
    BAD, BOLD, DIM, GOOD, Terminal, UNSURE, cell, plain, verification,
};
use counterfoil_verify::Status;
use counterfoil_verify::findings::recheck_sentences;
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Log;
use serde_json::json;

use super::Context;
use super::next::Next;
use super::run_arg::Step;
use super::trust_args::TrustArgs;
use crate::recheck::{MOST_ANSWERS, MarkedRun, Match, Observed, Observer};
use crate::record::Target;

/// Ask the live system some questions again, and sign whether that bears a run out
#[derive(Args)]
#[command(after_help = format!("Examples:
  counterfoil checkout 3fa9c1 evidence --from audit.zip    # writes a draft, evidence/recheck.toml
  counterfoil recheck 3fa9c1 evidence/recheck.toml --from audit.zip --key KEY --sample 30

If any mark differs, each question is asked up to {MOST_ANSWERS} times in all, within `max_items`.
Exit codes: 0 borne out; 1 not borne out; 2 bad usage; 3 cannot tell."))]
pub(super) struct Recheck {
    /// The run: its address, `latest`, a target's name, or a pack with one run
    run: String,
    /// Your own TOML file, whose [adapter] says how to reach the system
    config: PathBuf,
    /// Where to find the run [default: your ledger]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// How many questions to draw
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    /// Where to write the signed statement [default: recheck-RUN-DRAW.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
}

impl Recheck {
    pub fn run(self, context: &Context) -> Result<u8> {
        let target = Target::read(&Config::load(&self.config)?)?;
        self.output.iter().try_for_each(|output| super::forms::check_output(output, "json"))?;
        let (ledger, home) = (context.ledger()?, context.home()?);
        let writer = ledger.writer(&home)?;
        let (opened, address) = context.run_in(&self.run, self.from.as_deref(), Step::Harmless)?;
        let verified = context.verify(&opened, address, &self.trust.options(context)?)?;
        if verified.status() > Status::Partial {
            let mut screen = Terminal::default();
            verification::one(&mut screen, &verified);
            context.tell(&screen);
            bail!(
                Unfinished,
                "nothing was asked, because the run's status is {}",
                verified.status()
            );
        }
        let source = opened.source();
        let run: Run = source.object(&address)?;
        let marked =
            MarkedRun::read(&Evidence::of(source, &run)?.or_partial(verified.copy.as_slice())?)?;
        let log = Log::open(source)?;
        let recording = run.objects.get(&Kind::Recording);
        let recording =
            recording.and_then(|it| log.find(Kind::Recording, it, Some(run.series)).ok());
        let recorded = recording.map_or_else(|| log.find(Kind::Run, &address, None), Ok)?.claimed();

        let (interrupt, tell) = (&super::record::interrupt()?, &|news| context.note(news));
        let observer = Observer { writer: &writer, home: &home, target: &target, interrupt, tell };
        let observed = observer.recheck(&run.encode()?, &marked, recorded, self.sample as usize)?;
        let Observed { recheck, statement, items, stopped, time } = &observed;
        stopped.iter().for_each(|why| context.note(format_args!("stopped: {why}")));
        let name = || format!("recheck-{}-{}.json", address.short(), recheck.draw.short()).into();
        let (output, key) = (self.output.clone().unwrap_or_else(name), ledger.key()?);
        disk::write(&output, &statement.envelope)?;
        let value = json!({
            "result": recheck.result, "run": address, "time": time, "recheck": recheck, "items": items,
            "stopped": stopped, "file": output.to_string_lossy(), "key": key,
        });
        context.emit(&value, |screen| {
            show(screen, &observed);
            screen.blank().line(format_args!(
                "Signed this result in {}, which quotes no answer. Send it to the auditor or to any verifier. They need your key, from you:",
                output.display()
            ));
            screen.blank().line(format_args!("  {key}"));
        })?;
        context.next(Next::auditor_logs(&output));
        Ok(recheck.result.exit_code())
    }
}

fn show(screen: &mut Terminal, Observed { recheck, time, items, stopped, .. }: &Observed) {
    let (style, advice) = match recheck.result {
        Conclusion::BorneOut => (GOOD, None),
        Conclusion::NotBorneOut => (BAD, None),
        Conclusion::CannotTell
            if stopped.is_some() || items.iter().any(|it| it.result == Match::Unanswered) =>
        {
            (UNSURE, Some("Not every question was answered"))
        }
        Conclusion::CannotTell => (
            UNSURE,
            Some(
                "Some marks differ, but too few to rule out chance. If questions are left, a larger sample may tell",
            ),
        ),
    };
    let sentences = recheck_sentences(recheck, *time);
    screen.cells([cell(style, &sentences[0])]);
    let rest = sentences[1..].iter().map(String::as_str).chain(advice);
    screen.table(rest.map(|sentence| vec![plain(format!("{sentence}."))]));
    for item in items {
        let (style, word) = match item.result {
            Match::SameText => (GOOD, "same text"),
            Match::SameMark => (GOOD, "same mark"),
            Match::Different => (BAD, "different"),
            Match::Unanswered => (UNSURE, "no answer"),
        };
        screen.blank().cells([
            cell(style, word),
            cell(BOLD, format!("  {}  ", item.id)),
            plain(clip(&item.question, 300)),
        ]);
        let rows = [("recorded", &item.recorded), ("now", &item.new)].into_iter().flat_map(
            |(when, answers)| {
                let mark = match (answers.failed, answers.marked) {
                    (_, 0) => String::new(),
                    (0, _) => "passes".into(),
                    (1, 1) => "fails".into(),
                    (failed, of) => format!("fails {failed} of {of}"),
                };
                let is_new = |(at, text): &(usize, &String)| !answers.texts[..*at].contains(text);
                let texts = Vec::from_iter(answers.texts.iter().enumerate().filter(is_new));
                texts.into_iter().map(move |(at, text)| {
                    let [when, mark] = if at == 0 { [when, &mark] } else { ["", ""] };
                    vec![cell(DIM, when), cell(DIM, mark), plain(clip(text, 600))]
                })
            },
        );
        screen.table(rows);
    }
}
