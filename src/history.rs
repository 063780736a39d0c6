//! Reads a target's history from a ledger or from a published copy.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Run, Series};
use counterfoil_format::text;
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::bar;
use counterfoil_report::history::{self, Event, History, LaterWithheld};
use counterfoil_report::words::run::MovedBar;
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::timeline::Timeline;

use crate::ledger::release;
use crate::ledger::store::{Filter, Ledger};
use crate::sources::Opened;

/// Each target's series, by name.
pub struct Targets(BTreeMap<String, Vec<Address>>);

impl From<Vec<(Address, Series)>> for Targets {
    fn from(found: Vec<(Address, Series)>) -> Self {
        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (address, Series { target, .. }) in found {
            targets.entry(target).or_default().push(address);
        }
        Self(targets)
    }
}

impl Targets {
    /// Those that a source names: a published one names only the targets of its runs.
    pub fn of(opened: &Opened) -> Result<Self> {
        Ok(Self::from(match opened {
            Opened::Ledger(ledger) => ledger.targets()?,
            Opened::Published(_) => history::targets(opened.source())?,
        }))
    }

    pub fn names(&self) -> Vec<&String> {
        self.0.keys().collect()
    }

    pub fn series(&self, name: &str) -> Result<&[Address]> {
        match self.0.get(name) {
            Some(series) => Ok(series),
            None if self.0.is_empty() => bail!(
                Input,
                "there is no target here yet, because no audit has been sealed or published here. `counterfoil seal` makes one, and --from reads someone else's"
            ),
            None => bail!(
                Input,
                "no target here is named {name:?}. Give one of these names: {}",
                text::some_of(self.0.keys())
            ),
        }
    }
}

/// The whole history of the target with this name and these series.
pub fn of_target(
    opened: &Opened,
    target: &str,
    series: &[Address],
    timeline: &Timeline,
    with_trends: bool,
) -> Result<History> {
    let (origin, entries) = entries(opened, series, None)?;
    let read = if with_trends { History::of } else { History::without_trends };
    read(opened.source(), HARNESSES, &origin, target, &entries, timeline)
}

/// The history of one run's target, from that run's recording on at least. `timeline` gives
/// what outsiders have signed from an entry on.
pub fn around(
    opened: &Opened,
    address: Address,
    timeline: impl FnOnce(u64) -> Timeline,
) -> Result<History> {
    let entries = |_: &Log, series, start| Ok(entries(opened, &[series], Some(start))?.1);
    let mut history = History::around(opened.source(), HARNESSES, address, entries, timeline)?;
    history.withhold(&later_withheld(opened, [address])?);
    Ok(history)
}

/// Whether all of these runs are released, and the source holds nothing that is withheld from them.
pub fn are_public(opened: &Opened, runs: &BTreeSet<Address>) -> Result<bool> {
    let source = opened.source();
    let series = runs.iter().map(|run| Ok(source.object::<Run>(run)?.series));
    let series = Vec::from_iter(series.collect::<Result<BTreeSet<_>>>()?);
    let (_, entries) = entries(opened, &series, None)?;
    let mut events = history::events(source, &entries, &Timeline::default())?;
    let bars = later_withheld(opened, runs.iter().copied())?;
    events.iter_mut().for_each(|event| bars.apply(event));
    let public = events.iter().filter(|event| !event.confidential);
    Ok(runs.is_subset(&public.map(|event| event.entry.address).collect()))
}

/// What was barred after these runs were released. It is simply absent from a published source.
pub fn later_withheld(
    opened: &Opened,
    runs: impl IntoIterator<Item = Address>,
) -> Result<LaterWithheld> {
    match opened {
        Opened::Ledger(ledger) => release::later_withheld(ledger, runs),
        Opened::Published(_) => Ok(LaterWithheld::default()),
    }
}

/// The log's name, and the entries of some series with all erasures and retractions.
fn entries(
    opened: &Opened,
    series: &[Address],
    from: Option<u64>,
) -> Result<(String, Vec<Logged>)> {
    let Opened::Ledger(ledger) = opened else {
        let log = Log::open(opened.source())?;
        let firsts = series
            .iter()
            .map(|own| from.map_or_else(|| Ok(log.find(Kind::Series, own, None)?.index), Ok));
        let from = firsts.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or_default();
        return Ok((log.checkpoint().origin.clone(), history::entries(&log, series, from)?));
    };
    let filters = series
        .iter()
        .map(|own| Filter::series(*own))
        .chain([Kind::Erasure, Kind::Retraction].map(Filter::kind));
    let mut entries =
        filters.map(|filter| ledger.entries(&filter)).collect::<Result<Vec<_>>>()?.concat();
    entries.sort_by_key(|logged| logged.index);
    entries.dedup();
    Ok((ledger.origin().into(), entries))
}

/// How the bar moved since the earlier runs of this target that its owner or the public was told of.
pub fn bar_since_told(ledger: &Ledger, run: &Logged) -> Result<Option<MovedBar>> {
    let Some(series) = run.series else { return Ok(None) };
    let entries = ledger.entries(&Filter::series(series))?;
    let mut events = history::events(ledger, &entries, &Timeline::default())?;
    events.retain(|event| {
        let is_told = event.release.disclosed.or(event.release.released).is_some();
        is_told || event.entry.address == run.subject
    });
    Ok(moved_bar(ledger, &events, run.subject).map(|(bar, _)| bar))
}

/// The same for the page of a run. A page that is not confidential tells only of released runs, and
/// nothing of what is withheld from them. A pack holds no other run's evidence.
pub fn bar_on_page(opened: &Opened, own: &Event) -> Result<Option<MovedBar>> {
    let source = opened.source();
    let Some(run) = own.run.as_ref().filter(|_| !source.is_pack()) else { return Ok(None) };
    let read = entries(opened, &[run.series], None)
        .and_then(|(_, entries)| history::events(source, &entries, &Timeline::default()));
    let Ok(mut events) = read else { return Ok(MovedBar::of(None)) };
    events.retain(|event| own.confidential || event.release.released.is_some());
    let Some((mut bar, other)) = moved_bar(source, &events, own.entry.address) else {
        return Ok(None);
    };
    if !own.confidential
        && (other.confidential || !later_withheld(opened, [other.entry.address])?.0.is_empty())
    {
        let changed = if bar.is_sure { "changed" } else { "may have changed" };
        bar.how = format!(
            "the test {changed} in a way that cannot be shown here, because part of that audit is withheld"
        );
    }
    Ok(Some(bar))
}

/// How one run's bar moved among some events, and since which of them.
fn moved_bar<'e>(
    source: &dyn Source,
    events: &'e [Event],
    run: Address,
) -> Option<(MovedBar, &'e Event)> {
    let at = events.iter().position(|event| event.entry.address == run)?;
    let read = |at: usize| {
        let Event { run, release, .. } = &events[at];
        RunContents::of(source, HARNESSES, run.clone()?, &release.copies).ok()
    };
    let (bar, other) = bar::moved(HARNESSES, at, &history::yardsticks(events)[at], read)?;
    Some((bar, &events[other]))
}
