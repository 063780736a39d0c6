//! `pack`, `publish`, `pull` and `export`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::notice::Withheld;
use counterfoil_format::text::{self, count, shell};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::{disk, http};
use counterfoil_report::site::{self, Publication};
use counterfoil_verify::Options;
use counterfoil_verify::release_state::ReleaseState;
use serde_json::json;

use super::next::Next;
use super::parse::parse_key;
use super::run_arg::Step;
use super::{Context, gate_text};
use crate::ledger::publish::{self, Update};
use crate::ledger::release::{Erasing, View};
use crate::ledger::store::Ledger;
use crate::sources::Opened;

#[derive(Subcommand)]
pub(super) enum Command {
    Pack(Pack),
    Publish(Publish),
    Pull(Pull),
    /// Write a run in another format
    #[command(subcommand, after_help = "Example:\n  counterfoil export bagit 3fa9c1 -o bag")]
    Export(Export),
}

/// Write one run as one file that verifies offline
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil pack 3fa9c1 -o audit.zip
  counterfoil pack 3fa9c1 -o audit.zip --private")]
pub(super) struct Pack {
    #[command(flatten)]
    run: OneRun,
    /// The zip file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

/// Write the log, the released runs and a static site to a folder or a bucket
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil publish public --url https://audits.example.org
  counterfoil publish s3://audits/ledger

A bucket takes AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL.")]
pub(super) struct Publish {
    /// A folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DEST")]
    destination: String,
    /// Where readers will find it, for the commands on its pages [default: the last one given]
    #[arg(long)]
    url: Option<String>,
    /// Leave out the pages
    #[arg(long)]
    no_site: bool,
    /// Write every file again
    #[arg(long)]
    repair: bool,
}

/// Make or update a verified mirror of someone else's ledger
#[derive(Args)]
#[command(after_help = "Example:
  counterfoil pull https://audits.example.org --key KEY --ledger mirror")]
pub(super) struct Pull {
    /// A URL, a published folder or a pack
    source: String,
    /// The log's verifier key, or a file that holds it. It is then pinned [default: your pins]
    #[arg(long = "key", value_name = "KEY", value_parser = parse_key)]
    keys: Vec<VerifierKey>,
    /// Destroy what the auditor has erased
    #[arg(long)]
    erase: bool,
}

#[derive(Subcommand)]
pub(super) enum Export {
    /// A BagIt 1.0 bag, for an archive
    #[command(after_help = "Example:\n  counterfoil export bagit 3fa9c1 -o bag")]
    Bagit {
        #[command(flatten)]
        run: OneRun,
        /// The folder to make [default: bag-RUN]
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(super) struct OneRun {
    /// The run: its address, `latest`, or a target's name
    run: String,
    /// Include everything, transcripts too, whether or not it is released
    #[arg(long)]
    private: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Pack(command) => command.run(context).map(|()| 0),
            Self::Publish(command) => command.run(context).map(|()| 0),
            Self::Pull(command) => command.run(context),
            Self::Export(command) => command.run(context).map(|()| 0),
        }
    }
}

impl Pack {
    fn run(self, context: &Context) -> Result<()> {
        let ledger = context.newest_ledger()?;
        let (view, key) = (self.run.view(context, &ledger)?, ledger.key()?);
        super::forms::check_output(&self.output, "zip")?;
        let (bytes, offered) = (publish::pack(&view, &self.output)?, &view.runs()[0]);
        let withheld = Vec::from_iter(offered.withheld.keys());
        let notices = view.entries().into_iter().filter(|_| !view.is_private());
        let items = Vec::from_iter(
            ReleaseState::of(&view, offered.address, notices)?.withheld_items.into_keys(),
        );
        let value = json!({ "run": offered.address, "bytes": bytes, "withheld": withheld, "withheld_items": items });
        context.emit(&value, |screen| {
            let path = self.output.to_string_lossy();
            screen.line(format_args!("Wrote {path} ({bytes} bytes). To verify it:"));
            screen.line(format_args!(
                "  counterfoil verify {} --key {}",
                text::shell_path(&path),
                shell(&key.to_string())
            ));
            if !withheld.is_empty() {
                screen.line(format_args!("It leaves out: {}.", text::some_of(&withheld)));
            } else if !items.is_empty() {
                screen.line(format_args!("It leaves out these items: {}.", text::some_of(&items)));
            }
        })
    }
}

impl Publish {
    fn run(self, context: &Context) -> Result<()> {
        let (ledger, home) = (context.newest_ledger()?, context.home()?);
        let url = self.url.as_deref().map(http::parse_url).transpose()?.map(String::from);
        let destination =
            publish::destination(&self.destination, &[ledger.folder(), home.folder()])?;
        // A ledger that cannot be written to can still be published.
        let _alone = disk::lock(&ledger.folder().join("publish.lock"));
        let (view, key) = (View::published(&ledger)?, ledger.key()?);
        let update = Update::new(&view, &*destination, self.repair)?;
        if view.is_private_text(url.as_deref().unwrap_or_default())? {
            bail!(Input, "--url repeats text that is withheld or erased; give another");
        }
        let earlier = update.url().filter(|url| view.is_private_text(url) == Ok(false));
        let url = url.as_deref().or(earlier);
        let pages = if self.no_site {
            Vec::new()
        } else {
            let pages = site::parts(&view, HARNESSES, &home, &key, url)?;
            pages.into_iter().chain([crate::verifier_page::part()]).collect()
        };
        let published = update.apply(&pages, url)?;
        note_barred(context, &view);
        if published.took_back {
            context.note(
                "this removed content that was public before. Git's history, a bucket's earlier versions \
                 and a host's cache keep it until you clear them too",
            );
        }
        for page in &published.pages_held {
            context.note(format_args!(
                "the page {page} repeats text that is withheld or erased, so it was published empty. --no-site leaves out the pages"
            ));
        }
        context.emit(&published, |screen| {
            screen.line(format_args!(
                "Published a log of {} to {}: {} released, {} as hashes only.",
                count(published.size, "entry"),
                self.destination,
                count(published.runs, "run"),
                published.other_runs
            ));
            screen.line(format_args!(
                "Wrote {} ({} bytes) and removed {}. To verify it:",
                count(published.files_written, "file"),
                published.bytes_written,
                published.files_removed
            ));
            let folder = Some(&*self.destination).filter(|name| !name.contains("://"));
            let source = text::shell_path(url.or(folder).unwrap_or("URL"));
            screen.line(format_args!(
                "  counterfoil verify {source} --all --key {}",
                shell(&key.to_string())
            ));
        })
    }
}

impl Pull {
    fn run(self, context: &Context) -> Result<u8> {
        let (home, opened) = (context.home()?, Opened::named(&self.source)?);
        if matches!(&opened, Opened::Ledger(ledger) if !ledger.is_mirror()?) {
            bail!(
                Input,
                "{} is a working ledger, with runs that are not released; pull what it publishes",
                self.source
            );
        }
        let found = context.ledger_if_any().ok().flatten();
        let folder = found.map_or(context.new_ledger_folder(), |ledger| ledger.folder().into());
        let options = Options { keys: self.keys, ..Default::default() };
        let (mirror, pulled) = publish::pull(opened.source(), &folder, &home, &options)?;
        for erased in pulled.erased_upstream.iter().filter(|_| self.erase) {
            // It may have gone with an object that held it.
            if mirror.holds(&erased.address)?.is_some() {
                Erasing::plan(&mirror, erased.address)?.follow(&mirror)?;
            }
        }
        let mut value = json!(pulled);
        value["erased_here"] = self.erase.into();
        context.emit(&value, |screen| {
            screen.line(format_args!(
                "{} mirrors {}: {}, {} of them new, and {} fetched.",
                folder.display(),
                pulled.origin,
                count(pulled.size, "entry"),
                pulled.new_entries,
                count(pulled.new_files, "file")
            ));
            let here = if self.erase {
                "It is now erased here too."
            } else {
                "The mirror still holds it; --erase destroys it."
            };
            for erased in &pulled.erased_upstream {
                screen.line(format_args!(
                    "The auditor erased {} ({}). {here}",
                    erased.address.short(),
                    erased.reason
                ));
            }
            if !pulled.missing.is_empty() {
                let missing = text::some_of(pulled.missing.iter().map(|address| address.short()));
                screen.line(format_args!(
                    "The source lacks {missing}, so the mirror is not complete. Pull again later."
                ));
            }
        })?;
        context.next(Next::new("check every run in the mirror", "verify --all"));
        Ok(if pulled.missing.is_empty() { 0 } else { 3 })
    }
}

impl Export {
    fn run(self, context: &Context) -> Result<()> {
        let (Self::Bagit { run, output }, ledger) = (self, context.newest_ledger()?);
        let view = run.view(context, &ledger)?;
        let offered = &view.runs()[0];
        let folder = output.unwrap_or(format!("bag-{}", offered.address.short()).into());
        let files = publish::bag(&view, offered, &ledger.key()?, &folder, jiff::Timestamp::now())?;
        let value =
            json!({ "run": offered.address, "path": folder.to_string_lossy(), "files": files });
        context.emit(&value, |screen| {
            screen.line(format_args!(
                "Wrote a bag of {} to {}",
                count(files, "file"),
                folder.display()
            ));
        })
    }
}

impl OneRun {
    fn view<'a>(&self, context: &Context, ledger: &'a Ledger) -> Result<View<'a>> {
        let run = context.own_run(ledger, &self.run, Step::Harmless)?.subject;
        let view = View::of_run(ledger, run, self.private)?;
        note_barred(context, &view);
        Ok(view)
    }
}

/// Says what was held back that no release gives a reason for.
fn note_barred(context: &Context, view: &View) {
    for (run, places) in view.same_text() {
        context.note(gate_text::held_back(*run, places, "release --reviewed"));
        if !view.is_private() && places.iter().any(|place| place.is_item) {
            context.note(format_args!(
                "release run {} again to put that on record. Under rules version 2, only those items then stay back",
                run.short()
            ));
        }
    }
    for offered in view.runs() {
        let (run, since) = (offered.address.short(), &offered.barred_since);
        // An erasure gives its own reason.
        if !since.is_empty() && !since.values().any(|why| *why == Withheld::Erased) {
            let reasons =
                text::some_of(since.iter().map(|(kind, why)| format!("its {kind} ({why})")));
            context.note(format_args!(
                "since run {run} was released, more is held back: {reasons}. Release it again to put that on record"
            ));
        }
    }
}
