//! Reads a target's history from a ledger or from a published copy.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Run, Series};
use counterfoil_format::text;
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::history::{self, History, LaterWithheld};
use counterfoil_report::words::run::MovedBar;
use counterfoil_verify::source::Log;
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
            None if self.0.is_empty() => bail!(Input, "there is no target here yet"),
            None => bail!(
                Input,
                "no target here is named {name:?}; there are: {}",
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

/// How the bar moved since the last run of this target that its owner or the public was told of.
pub fn bar_since_told(ledger: &Ledger, run: &Logged, target: &str) -> Result<Option<MovedBar>> {
    let Some(series) = run.series else { return Ok(None) };
    let mut entries = ledger.entries(&Filter::series(series))?;
    let told = entries.iter().filter(|it| [Kind::Disclosure, Kind::Release].contains(&it.kind));
    let told = BTreeSet::from_iter(told.filter_map(|it| it.about).chain([run.subject]));
    entries.retain(|it| it.kind != Kind::Run || told.contains(&it.subject));
    let timeline = Timeline::default();
    let history =
        History::without_trends(ledger, HARNESSES, ledger.origin(), target, &entries, &timeline)?;
    let own = history.events.iter().find(|event| event.entry.address == run.subject);
    Ok(own.and_then(MovedBar::in_history))
}
