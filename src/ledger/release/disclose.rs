//! Telling a system's owner first, and the window that they then have.

use std::collections::BTreeSet;
use std::fmt;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::notice::{Disclosure, Track};
use counterfoil_format::object::{Address, Kind, Run, Series};
use counterfoil_verify::source::Source;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::about;
use super::harms::HarmFinder;
use crate::ledger::store::{Filter, Ledger, Writer, random};

/// A disclosure that is worked out, but not yet logged.
#[derive(Debug, Clone, Serialize)]
pub struct Disclosing {
    pub run: Address,
    pub target: String,
    /// When the run was sealed.
    pub sealed: Timestamp,
    /// When the owner was first told.
    pub disclosed: Timestamp,
    pub track: Track,
    pub until: Timestamp,
    /// An adversarial or privacy check failed, so there may be active harm.
    pub urgent: bool,
    /// Nothing says yet which track the run needs.
    #[serde(skip)]
    pub is_unclassified: bool,
    #[serde(skip)]
    series: Address,
    /// Whether the log does not say all this already.
    #[serde(skip)]
    is_new: bool,
}

/// A run that was disclosed and is not yet released.
#[derive(Debug, Clone, Serialize)]
pub struct Waiting {
    pub run: Address,
    pub target: String,
    pub track: Track,
    pub until: Timestamp,
    /// Whether the window has run.
    pub ready: bool,
}

impl Disclosing {
    /// Opens a run's window, or lengthens it by `extend` days. No window ever gets shorter.
    pub fn new(
        ledger: &Ledger,
        entry: &Logged,
        track: Option<Track>,
        extend: u16,
        now: Timestamp,
    ) -> Result<Self> {
        let (source, address): (&dyn Source, _) = (ledger, entry.subject);
        if !about(ledger, Kind::Release, address)?.is_empty() {
            bail!(
                Input,
                "run {} is already released, so it is too late to disclose it. To send its owner a copy, make one with `counterfoil pack`",
                address.short()
            );
        }
        let run: Run = source.object(&address)?;
        let harms = HarmFinder::new(ledger)?.of(address, &run, &BTreeSet::new())?;
        let urgent = harms.any();
        let earlier = window(ledger, address)?;
        let is_unclassified = harms.unclassified && !urgent && track.is_none() && earlier.is_none();
        let least = if urgent { Track::Security } else { Track::Quality };
        let track = [track, earlier.as_ref().map(|e| e.track)]
            .into_iter()
            .flatten()
            .fold(least, Track::max);
        let first = about(ledger, Kind::Disclosure, address)?.first().map(|first| first.claimed());
        let disclosed = first.unwrap_or(Timestamp::from_second(now.as_second()).unwrap_or(now));
        let usual = after(disclosed.max(entry.claimed()), track.days())?;
        let until = after(earlier.as_ref().map_or(usual, |e| e.until.max(usual)), extend)?;
        Ok(Self {
            run: address,
            target: source.object::<Series>(&run.series)?.target,
            sealed: entry.claimed(),
            disclosed,
            track,
            until,
            urgent,
            is_unclassified,
            series: run.series,
            is_new: earlier.is_none_or(|earlier| (earlier.track, earlier.until) != (track, until)),
        })
    }

    /// Logs it, unless it changes nothing.
    pub fn log(&self, writer: &Writer, now: Timestamp) -> Result<()> {
        if self.is_new {
            let object = Disclosure { track: self.track, until: self.until, nonce: random()? };
            let statement = Statement::new(Kind::Disclosure, writer.put(&object)?);
            writer.append_at(&[statement.in_series(self.series).about(self.run)], now)?;
        }
        Ok(())
    }
}

/// The runs that are with their owners, the soonest to be free first.
pub fn waiting(ledger: &Ledger, now: Timestamp) -> Result<Vec<Waiting>> {
    let mut waiting: Vec<Waiting> = Vec::new();
    // A mirror holds nothing of a run until it is released.
    let told = if ledger.is_mirror()? {
        Vec::new()
    } else {
        ledger.entries(&Filter::kind(Kind::Disclosure))?
    };
    for (run, series) in told.iter().filter_map(|logged| logged.about.zip(logged.series)) {
        if about(ledger, Kind::Release, run)?.is_empty()
            && let Some(Disclosure { track, until, .. }) = window(ledger, run)?
        {
            let series = (ledger as &dyn Source).object::<Series>(&series);
            let target = series.map(|series| series.target).unwrap_or_default();
            waiting.push(Waiting { run, target, track, until, ready: until <= now });
        }
    }
    waiting.sort_by_key(|waiting| (waiting.until, waiting.run));
    waiting.dedup_by_key(|waiting| waiting.run);
    Ok(waiting)
}

/// Refuses to call a system one's own while its owner is waiting on another run of it, or of its answers.
pub(super) fn check_no_owner_waits(ledger: &Ledger, run: &Run, now: Timestamp) -> Result<()> {
    let recording = run.objects.get(&Kind::Recording);
    for told in waiting(ledger, now)?.iter().filter(|told| !told.ready) {
        let other: Run = (ledger as &dyn Source).object(&told.run)?;
        if other.series == run.series
            || recording.is_some() && other.objects.get(&Kind::Recording) == recording
        {
            bail!(
                Input,
                "this system has an owner, whose window for run {} is open until {}, so it cannot be released as your own. \
                 Disclose this run too, or attach the owner's agreement with --agreement FILE",
                told.run.short(),
                told.until
            );
        }
    }
    Ok(())
}

/// The disclosure of a run that ends last. Its window never counts from before the run was sealed.
pub(super) fn window(ledger: &Ledger, run: Address) -> Result<Option<Disclosure>> {
    let read = |logged: &Logged| (ledger as &dyn Source).object::<Disclosure>(&logged.subject);
    let all: Vec<_> =
        about(ledger, Kind::Disclosure, run)?.iter().map(read).collect::<Result<_>>()?;
    let Some(mut last) = all.into_iter().max_by_key(|disclosure| disclosure.until) else {
        return Ok(None);
    };
    for sealed in ledger.entries(&Filter { kind: Some(Kind::Run), ..Filter::subject(run) })? {
        last.until = last.until.max(after(sealed.claimed(), last.track.days())?);
    }
    Ok(Some(last))
}

fn after(time: Timestamp, days: u16) -> Result<Timestamp> {
    time.checked_add(SignedDuration::from_hours(24 * i64::from(days)))
        .or_input("the window would end too far in the future. Give --extend fewer days")
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, target, track, until, ready } = self;
        let state = if *ready { "can be released since" } else { "waits until" };
        write!(f, "run {} of {target} {state} {until} ({track} track)", run.short())
    }
}
