//! `disclose`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::Address;
use counterfoil_format::object::notice::Track;
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::disk;
use counterfoil_report::disclosure;
use counterfoil_report::history::{History, RunDetails};
use counterfoil_report::site::{Publication, VERIFIER};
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
use crate::ledger::release::{self, Disclosing, View};
use crate::reply::Returned;

const RETRACTED: &str =
    "WE HAVE RETRACTED THIS AUDIT. Do not rely on its results; report.html says why.\n\n";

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

impl Disclose {
    pub fn run(self, context: &Context) -> Result<()> {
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
