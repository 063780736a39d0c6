//! `log`.

use std::collections::HashMap;

use clap::Args;
use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Series};
use counterfoil_report::terminal::{BOLD, DIM, Terminal, cell, plain};
use counterfoil_verify::source::Source;
use counterfoil_verify::timeline::Sighting;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Context;
use crate::history::Targets;
use crate::ledger::release::{self, Waiting};
use crate::ledger::store::{Filter, Ledger};

/// List the log's entries, newest last, and the runs that wait for release
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil log --kind run
  counterfoil log --target benefits-chat --since 2027-03-01 --until 2027-03-31")]
pub(super) struct Log {
    /// Only entries of this target
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Only entries of these kinds
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Only entries claimed on or after this day (UTC) or time
    #[arg(long, value_name = "DATE", value_parser = period)]
    since: Option<Period>,
    /// Only entries claimed on or before this day (UTC) or time
    #[arg(long, value_name = "DATE", value_parser = period)]
    until: Option<Period>,
    /// How many of the newest to list
    #[arg(short = 'n', long, default_value_t = 100)]
    limit: u32,
    /// List every entry
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

/// A day or a second: its start, and the start of the next.
type Period = std::ops::Range<Timestamp>;

#[derive(Serialize)]
struct Listing<'a> {
    origin: &'a str,
    size: u64,
    entries: Vec<Row<'a>>,
    /// Whether older entries match too.
    more: bool,
    /// The runs that are with their owners. Only `--target` narrows these.
    waiting: Vec<Waiting>,
}

#[derive(Serialize)]
struct Row<'a> {
    index: u64,
    kind: Kind,
    address: Address,
    series: Option<Address>,
    about: Option<Address>,
    target: Option<String>,
    claimed: Timestamp,
    witnessed: Option<&'a Sighting>,
}

impl Log {
    pub fn run(self, context: &Context) -> Result<u8> {
        let ledger = &context.ledger()?;
        let series = match &self.target {
            Some(name) => Targets::from(ledger.targets()?).series(name)?.to_vec(),
            None => Vec::new(),
        };
        let (entries, more) = self.entries(ledger, &series)?;
        let (timeline, code) =
            context.timeline(ledger, entries.first().map_or(u64::MAX, |logged| logged.index));
        let mut names: HashMap<Address, Option<String>> = HashMap::new();
        let mut name = |series| {
            let read = || {
                (ledger as &dyn Source).object::<Series>(&series).ok().map(|series| series.target)
            };
            names.entry(series).or_insert_with(read).clone()
        };
        let row = |logged: &Logged| Row {
            index: logged.index,
            kind: logged.kind,
            address: logged.subject,
            series: logged.series,
            about: logged.about,
            target: logged.series.and_then(&mut name),
            claimed: logged.claimed(),
            witnessed: timeline.earliest(logged.index),
        };
        let mut waiting = release::waiting(ledger, Timestamp::now())?;
        waiting.retain(|run| self.target.as_ref().is_none_or(|name| *name == run.target));
        let listing = Listing {
            origin: ledger.origin(),
            size: ledger.size()?,
            entries: entries.iter().map(row).collect(),
            more,
            waiting,
        };
        context.emit(&listing, |screen| listing.show(screen))?;
        Ok(code)
    }

    /// The newest entries that match, and whether there are more. No series means any.
    fn entries(&self, ledger: &Ledger, series: &[Address]) -> Result<(Vec<Logged>, bool)> {
        let (since, until) =
            (self.since.as_ref().map(|day| day.start), self.until.as_ref().map(|day| day.end));
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            bail!(Input, "--since is later than --until, so no entry could match; swap them");
        }
        let last = (!self.all).then_some(self.limit.saturating_add(1));
        let mut entries = Vec::new();
        for series in each_or_any(series) {
            for kind in each_or_any(&self.kinds) {
                entries.extend(ledger.entries(&Filter {
                    kind,
                    series,
                    since,
                    until,
                    last,
                    ..Filter::default()
                })?);
            }
        }
        entries.sort_by_key(|logged| logged.index);
        entries.dedup_by_key(|logged| logged.index);
        let extra = if self.all { 0 } else { entries.len().saturating_sub(self.limit as usize) };
        Ok((entries.split_off(extra), extra > 0))
    }
}

impl Listing<'_> {
    fn show(&self, screen: &mut Terminal) {
        if self.more {
            screen.cells([cell(DIM, "Older entries match too; --all lists them.")]);
        }
        let header = ["entry", "claimed", "witnessed", "kind", "address", "target"]
            .map(|name| cell(BOLD, name));
        let rows = self.entries.iter().map(|row| {
            let witnessed = row.witnessed.map_or("-".into(), |seen| {
                format!("{:.0}{}", seen.time, if seen.trusted { "" } else { " (not trusted here)" })
            });
            let target = row.target.as_deref().unwrap_or_default();
            vec![
                plain(row.index),
                plain(row.claimed),
                plain(witnessed),
                plain(row.kind),
                plain(row.address.short()),
                plain(target),
            ]
        });
        match self.entries.is_empty() {
            true => screen.line("No entry matches."),
            false => screen.table([header.to_vec()].into_iter().chain(rows)),
        };
        if !self.waiting.is_empty() {
            screen.blank().cells([cell(BOLD, "Disclosed, and not yet released")]);
            screen.table(self.waiting.iter().map(|run| vec![plain(run)]));
        }
    }
}

fn each_or_any<T: Copy>(values: &[T]) -> impl Iterator<Item = Option<T>> {
    values.iter().copied().map(Some).chain(values.is_empty().then_some(None))
}

fn period(text: &str) -> Result<Period> {
    const FORMS: &str =
        "write a day such as 2027-03-01, or a time with its zone such as 2027-03-01T09:30:00Z";
    let (start, length) = match text.contains(':') {
        true => (text.to_owned(), SignedDuration::from_secs(1)),
        false => (format!("{text}T00:00:00Z"), SignedDuration::from_hours(24)),
    };
    let start: Timestamp = start.parse().map_err(|_| Error::Input(FORMS.into()))?;
    Ok(start..start.checked_add(length).unwrap_or(Timestamp::MAX))
}
