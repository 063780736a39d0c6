//! Finds a target, and its entries, in a source's log.

use std::collections::{BTreeSet, HashMap};

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::object::{Address, Kind, Object, Run, Series};
use counterfoil_verify::source::{Log, Source, ahead};
use rayon::prelude::*;

/// The recordings among some entries, finished or not, in the order in which they were logged.
pub(crate) fn recordings(entries: &[Logged]) -> Vec<Address> {
    let is_recording = |logged: &&Logged| matches!(logged.kind, Kind::Recording | Kind::Unfinished);
    entries.iter().filter(is_recording).map(|logged| logged.subject).collect()
}

/// The targets of the runs that a source offers.
pub fn targets(source: &dyn Source) -> Result<Vec<(Address, Series)>> {
    fn held<T: Object>(source: &dyn Source, address: &Address) -> Option<Result<(Address, T)>> {
        let decode = |bytes: Vec<u8>| Ok((*address, T::decode(&bytes)?));
        source.encoded(address).transpose().map(|bytes| bytes.and_then(decode))
    }
    ahead::log(source);
    let runs = source.runs()?;
    let logged = series_in_log(source, runs.len()).unwrap_or_default();
    ahead::objects(source, runs.iter().filter(|run| !logged.contains_key(run)).copied());
    let series = runs.par_iter().filter_map(|run| match logged.get(run) {
        Some(series) => Some(Ok(*series)),
        None => Some(held::<Run>(source, run)?.map(|(_, run)| run.series)),
    });
    let series = series.collect::<Result<BTreeSet<_>>>()?;
    ahead::logged(source, series.iter().copied());
    series.iter().filter_map(|series| held(source, series)).collect()
}

/// The series of each run, if a distant log tells that in fewer requests than its `runs` would.
fn series_in_log(source: &dyn Source, runs: usize) -> Option<HashMap<Address, Address>> {
    let log = source.is_distant().then(|| Log::open(source).ok())??;
    let is_quicker = 2 * log.checkpoint().size / u64::from(FULL) < runs as u64;
    let found =
        is_quicker.then(|| log.scan(0..u64::MAX, |entry| entry.kind == Kind::Run).ok())??;
    found.iter().map(|logged| Some((logged.subject, logged.series?))).collect()
}

/// The entries of some targets from an index on, and the erasures. None can be hidden from this,
/// so it is an error if one from a later version may be among them.
pub fn entries(log: &Log, series: &[Address], from: u64) -> Result<Vec<Logged>> {
    let found = log.scan_with_later(from..u64::MAX, |entry| {
        matches!(entry.kind, Kind::Erasure | Kind::Retraction)
            || entry.series.is_some_and(|own| series.contains(&own))
    })?;
    let unread = found.later.iter().find(|later| series.iter().any(|own| later.may_be_in(*own)));
    unread.map_or(Ok(found.known), |later| Err(later.error()))
}

/// The index of the earliest entry of a run and its recording.
pub fn start_of(log: &Log, address: &Address, run: &Run) -> Result<u64> {
    let recording = run.objects.get(&Kind::Recording);
    let recorded = recording.and_then(|own| log.find(Kind::Recording, own, Some(run.series)).ok());
    let sealed = log.find(Kind::Run, address, Some(run.series))?.index;
    Ok(recorded.map_or(sealed, |logged| logged.index.min(sealed)))
}
