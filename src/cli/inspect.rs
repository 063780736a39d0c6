//! `log`, `show` and `checkout`.

use std::path::PathBuf;

use clap::Subcommand;
use counterfoil_format::error::{Context as _, Result, bail};
use counterfoil_format::object::{
    self, Address, Kind, Run, Series, Tree, describe_runtime, kind_of,
};
use counterfoil_format::text::count;
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::history::Event;
use counterfoil_report::terminal::{DIM, UNSURE, cell, plain, verdict};
use counterfoil_report::words;
use serde_json::json;

use super::forms::PageArg;
use super::log::Log;
use super::next::Next;
use super::{Context, pages};
use crate::ledger::store::{Filter, Ledger};
use crate::sources::Opened;

#[derive(Subcommand)]
pub(super) enum Command {
    Log(Log),
    /// Show a run or any other object
    #[command(
        after_help = "Examples:\n  counterfoil show latest\n  counterfoil show 3fa9c1 --html audit.html"
    )]
    Show {
        /// An address, or for a run also `latest` or a target's name
        address: String,
        /// Where to find it [default: your ledger]
        #[arg(long, value_name = "SOURCE")]
        from: Option<String>,
        #[command(flatten)]
        page: PageArg,
    },
    /// Write an object's files, or a run's whole workspace
    #[command(after_help = "Example:\n  counterfoil checkout 3fa9c1 evidence --from audit.zip")]
    Checkout {
        /// An address, or for a run also `latest` or a target's name
        address: String,
        /// A new or empty folder
        folder: PathBuf,
        /// Where to find it [default: your ledger]
        #[arg(long, value_name = "SOURCE")]
        from: Option<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Log(log) => return log.run(context),
            Self::Show { address, from, page } => {
                let opened = context.source(from.as_deref())?;
                let address = context.object(&opened, &address)?;
                let draw = || pages::run(context, &opened, address, from.as_deref());
                page.emit(context, draw, || show(context, &opened, address))?;
            }
            Self::Checkout { address, folder, from } => {
                let opened = context.source(from.as_deref())?;
                let address = context.object(&opened, &address)?;
                let files =
                    crate::checkout::checkout(opened.source(), &address, &folder)?.files.len();
                context.emit(&json!({ "address": address, "files": files }), |screen| {
                    screen.line(format_args!(
                        "Wrote {} to {}",
                        count(files, "file"),
                        folder.display()
                    ));
                })?;
                // The files are written and checked, so a hint that cannot be given is no failure.
                if matches!(&opened, Opened::Ledger(ledger) if awaits_release(ledger, address) == Ok(true))
                {
                    context.next(Next::release(address));
                }
            }
        }
        Ok(0)
    }
}

/// Whether this is a run of the user's own that they have not released.
fn awaits_release(ledger: &Ledger, address: Address) -> Result<bool> {
    let is_logged = |kind, filter| {
        ledger.entries(&Filter { kind: Some(kind), ..filter }).map(|found| !found.is_empty())
    };
    Ok(!ledger.is_mirror()?
        && is_logged(Kind::Run, Filter::subject(address))?
        && !is_logged(Kind::Release, Filter::about(address))?)
}

fn show(context: &Context, opened: &Opened, address: Address) -> Result<()> {
    let Some(bytes) = opened.source().encoded(&address)? else {
        bail!(
            Unfinished,
            "{} is absent: it was erased or withheld, or never sent here",
            address.short()
        );
    };
    match kind_of(&bytes) {
        Ok(Kind::Run) => show_run(context, opened, address),
        Ok(kind) if kind.is_evidence() => show_tree(context, &Tree::decode(kind, &bytes)?),
        Ok(kind) => {
            let body = object::to_json(&bytes)?["body"].take();
            context.emit(&json!({ "address": address, "kind": kind, "body": body }), |screen| {
                let fields = body.as_object().into_iter().flatten();
                screen
                    .line(format_args!("{kind} {address}"))
                    .table(fields.map(|(name, value)| vec![cell(DIM, name), plain(value)]));
            })
        }
        Err(_) => context.emit(
            &json!({ "address": address, "kind": "file", "bytes": bytes.len() }),
            |screen| {
                screen.line(format_args!("file {address}: {} bytes", bytes.len()));
            },
        ),
    }
}

fn show_run(context: &Context, opened: &Opened, address: Address) -> Result<()> {
    let source = opened.source();
    let run: Run = source.object(&address)?;
    let target = source.object::<Series>(&run.series).ok().map(|series| series.target);
    let history = context.history_around(opened, address).inspect_err(|error| {
        context.note(format_args!("any correction or retraction is not shown: {error}"))
    });
    let event = history
        .iter()
        .flat_map(|history| &history.events)
        .find(|event| event.entry.address == address);
    let standing = event.map(|event| &event.release);
    let mut value = serde_json::to_value(&run).or_unfinished("cannot write JSON")?;
    for (key, added) in [
        ("address", json!(address)),
        ("kind", json!(Kind::Run)),
        ("target", json!(target)),
        ("verdict", json!(run.scores.verdict)),
        ("standing", json!(standing)),
        ("claimed", json!(event.map(|event| event.entry.claimed))),
        ("witnessed", json!(event.and_then(|event| event.entry.witnessed))),
    ] {
        value[key] = added;
    }
    context.emit(&value, |screen| {
        let statements = event.map(|event| event.statements(source));
        for fact in event.into_iter().flat_map(Event::notices).chain(statements.unwrap_or_default())
        {
            let (topic, detail) = (fact.topic(), &fact);
            screen.cells([cell(UNSURE, format!("{}: {detail}", topic.to_uppercase()))]);
        }
        let facts = [
            ("target", target.map(plain)),
            ("verdict", Some(verdict(run.scores.verdict))),
            ("claimed", event.map(|event| plain(event.entry.claimed))),
            (
                "witnessed",
                event
                    .and_then(|event| words::witnessed(&event.entry))
                    .map(|(time, doubt)| plain(format!("{time:.0}{doubt}"))),
            ),
            ("released", standing.map(|own| own.released.map_or(plain("no"), plain))),
            ("seed", run.seed.map(plain)),
            ("runtime", Some(plain(describe_runtime(&run.runtime)))),
            ("plan", run.plan.map(plain)),
        ];
        let facts =
            facts.into_iter().filter_map(|(name, value)| Some(vec![cell(DIM, name), value?]));
        let objects =
            run.objects.iter().map(|(kind, address)| vec![cell(DIM, kind), plain(address)]);
        screen
            .line(format_args!("run {address}"))
            .table(facts.chain(objects))
            .blank()
            .scores(&run.scores);
        screen.blank().line(format_args!(
            "This is what the run states. `counterfoil verify {}` checks it.",
            address.short()
        ));
    })
}

fn show_tree(context: &Context, tree: &Tree) -> Result<()> {
    let value = json!({ "address": tree.address(), "kind": tree.kind(), "files": tree.files(), "folders": tree.folders(), "recipe": tree.recipe() });
    context.emit(&value, |screen| {
        screen.line(format_args!(
            "{} {}: {}, {} bytes",
            tree.kind(),
            tree.address(),
            count(tree.files().len(), "file"),
            tree.size()
        ));
        if let Ok(adapter) = HARNESSES.adapter(tree) {
            screen.line(format_args!("It runs as {}.", adapter.describe()));
        }
        let files = tree.files().iter().map(|file| {
            vec![
                cell(DIM, file.address.short()),
                plain(file.size),
                plain(format!(
                    "{}{}",
                    file.path,
                    if file.executable { " (executable)" } else { "" }
                )),
            ]
        });
        screen.table(
            files.chain(
                tree.folders()
                    .iter()
                    .map(|folder| vec![plain(""), plain(""), plain(format!("{folder}/"))]),
            ),
        );
    })
}
