//! `disclose`, `release`, `correct` and `erase`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Subcommand};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::notice::Track;
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::text::{count, some_of};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::disk;
use counterfoil_report::disclosure;
use counterfoil_report::history::{History, RunDetails};
use counterfoil_report::site::{Publication, VERIFIER};
use counterfoil_report::terminal::Terminal;
use counterfoil_rules::report::MACHINE_ONLY;
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::review::is_reviewed;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::timeline::Timeline;
use jiff::Timestamp;
use serde_json::json;

use super::next::Next;
use super::run_arg::Step;
use super::{Context, ask, gate_text, release_text as render};
use crate::ledger::publish;
use crate::ledger::release::{
    self, Disclosing, Erasing, ErasingItems, ReleaseResult, Request, View,
};
use crate::reply::Returned;

const RETRACTED: &str =
    "WE HAVE RETRACTED THIS AUDIT. Do not rely on its results; report.html says why.\n\n";

#[derive(Subcommand)]
pub(super) enum Command {
    Disclose(Disclose),
    Release(Release),
    Correct(Correct),
    Erase(Erase),
}

/// Write the files that tell the system's owner, and start their time to respond
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil disclose 3fa9c1 --track quality
  counterfoil disclose 3fa9c1 --extend 30")]
pub(super) struct Disclose {
    /// The run: its address, `latest`, or a target's name
    run: String,
    /// 45 days for quality, 90 for security [default: as the run's results require]
    #[arg(long, value_parser = PossibleValuesParser::new(["quality", "security"])
        .map(|name| if name == "quality" { Track::Quality } else { Track::Security }))]
    track: Option<Track>,
    /// Declare that an import whose tool does not say shows no working attack and no personal data
    #[arg(long)]
    harmless: bool,
    /// Lengthen the window
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u16).range(1..=3650))]
    extend: Option<u16>,
    /// The folder for the report, the spreadsheet, the pack and the note [default: disclosure-RUN]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Declare that the erased text which this place repeats is no secret, so that the pack holds it
    #[arg(long, value_name = "NAME")]
    common: Vec<String>,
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
            Self::Disclose(command) => command.run(context).map(|()| 0),
            Self::Release(command) => command.run(context),
            Self::Correct(command) => command.run(context).map(|()| 0),
            Self::Erase(command) => command.run(context).map(|()| 0),
        }
    }
}

impl Disclose {
    fn run(self, context: &Context) -> Result<()> {
        let (ledger, home) = (context.ledger()?, context.home()?);
        let (writer, entry) = (
            ledger.writer(&home)?,
            context.own_run(&ledger, &self.run, Step::Lasting("nothing was disclosed"))?,
        );
        let name = format!("disclosure-{}", entry.subject.short());
        let folder = self.output.clone().unwrap_or(name.clone().into());
        check_holds_no_other(&folder, &name)?;
        let open =
            |track, now| Disclosing::new(&ledger, &entry, track, self.extend.unwrap_or(0), now);
        let mut track = self.track;
        if self.harmless {
            release::declare_harmless(&writer, &entry)?;
        } else if open(track, Timestamp::now())?.is_unclassified {
            match ask::shows_harm(context, entry.subject, "--track security")? {
                true => track = Some(Track::Security),
                false => release::declare_harmless(&writer, &entry)?,
            }
        }
        let now = Timestamp::now();
        let disclosing = open(track, now)?;
        let (pack, note) = (folder.join(format!("{name}.zip")), folder.join(format!("{name}.txt")));
        release::declare_common(&writer, &entry, &self.common)?;
        let view = View::of_run(&ledger, entry.subject, true)?;
        for (run, places) in view.same_text() {
            context.note(gate_text::held_back(*run, places, "disclose"));
        }
        let source: &dyn Source = &view;
        let reviewed = is_reviewed(&Evidence::of(source, &source.object(&entry.subject)?)?);
        if reviewed == Some(false) {
            context.note(format_args!(
                "this run was {MACHINE_ONLY}, and some of its findings may be the grader's mistakes. \
                 Before you send it, consider having a person check them; for the built-in grader, \
                 `counterfoil review {} -o sheet.xlsx` starts that",
                entry.subject.short()
            ));
        }
        let letter = render::cover_note(
            &disclosing,
            &view,
            reviewed,
            &format!("{name}.zip"),
            &ledger.key()?,
        );
        // The window starts only once there is something to send.
        disk::private_folder(&folder)?;
        if self.output.is_none() || disk::is_empty_folder(&folder) {
            // It lies beside the config, which is often in a public repository.
            disk::write(&folder.join(".gitignore"), b"*\n")?;
        }
        publish::pack(&view, &pack)?;
        let details = told_details(&view, entry.subject)?;
        let retracted = if details.event.is_retracted() { RETRACTED } else { "" };
        disk::write_for(disk::Readers::Owner, &note, [retracted, &letter].concat().as_bytes())?;
        let verifier = folder.join(VERIFIER);
        disk::write(&verifier, crate::verifier_page::TEXT.as_bytes())?;
        let bar = crate::history::bar_since_told(&ledger, &entry)?;
        let page =
            disclosure::report(&details, bar, &format!("{name}.zip"), &format!("{name}.txt"));
        let (report, sheet) = (folder.join(disclosure::REPORT), folder.join(disclosure::SHEET));
        disk::write_for(disk::Readers::Owner, &report, page.as_bytes())?;
        let is_free =
            sheet.symlink_metadata().is_err() || Returned::is_blank_sheet(&sheet, &entry.subject);
        if is_free {
            disk::write_for(
                disk::Readers::Owner,
                &sheet,
                &crate::reply::sheet(entry.subject, &details.story)?,
            )?;
        } else {
            context.note(format_args!(
                "{} has been filled in, so it was not replaced. Do not send it: it may hold text that has been \
                 erased since. For a new sheet, move it away and disclose again",
                sheet.display()
            ));
        }
        disclosing.log(&writer, now)?;
        if disclosing.urgent {
            context.note(
                "an adversarial or privacy check failed, so this run is on the security track. \
                 If people are being harmed now, report that at once: do not wait for the window",
            );
        }
        let mut value = json!(disclosing);
        value["reviewed"] = reviewed.into();
        (value["pack"], value["note"]) =
            (pack.to_string_lossy().into(), note.to_string_lossy().into());
        value["verifier"] = verifier.to_string_lossy().into();
        value["report"] = report.to_string_lossy().into();
        value["reply"] = sheet.to_string_lossy().into();
        context.emit(&value, |screen| {
            let Disclosing { run, track, until, .. } = &disclosing;
            screen.line(format_args!(
                "Run {} is on the {track} track, and can be released from {until}.",
                run.short()
            ));
            screen.line("Send these to the system's owner today. The pack holds every transcript.");
            for path in [&note, &report]
                .into_iter()
                .chain(is_free.then_some(&sheet))
                .chain([&pack, &verifier])
            {
                screen.line(format_args!("  {}", path.display()));
            }
        })?;
        context.next(Next::read_answers(entry.subject));
        Ok(())
    }
}

/// A folder is sent whole, so it must not hold what another run's owner was sent.
fn check_holds_no_other(folder: &Path, own: &str) -> Result<()> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names = files.map(|file| file.file_name().to_string_lossy().into_owned());
    let is_anothers = |name: &String| {
        name.starts_with("disclosure-") && name.ends_with(".zip") && !name.starts_with(own)
    };
    if let Some(other) = names.find(is_anothers) {
        bail!(
            Input,
            "{} holds {other}, which is about another run and must not be sent with this one. Give -o a folder of its own",
            folder.display()
        );
    }
    Ok(())
}

/// A run as its owner's pack tells it.
fn told_details(view: &View, run: Address) -> Result<RunDetails> {
    let entries = |_: &Log, _, _| Ok(view.entries().into_iter().cloned().collect());
    let history = History::around(view, HARNESSES, run, entries, |_| Timeline::default())?;
    RunDetails::as_far_as_readable(view, HARNESSES, &history, run)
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
