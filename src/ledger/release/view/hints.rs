//! The files that only help a reader to find, and to fetch, what was chosen.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::object::{Address, Blob, Kind};
use counterfoil_report::site::Offered;
use counterfoil_verify::source::{batch, hint_in_series};

/// The indexes of some entries, by the name of the hint that lists them.
pub(super) fn indexes(entries: &BTreeMap<u64, Logged>) -> BTreeMap<Address, BTreeSet<u64>> {
    let mut hints = BTreeMap::<_, BTreeSet<_>>::new();
    let mut first_series = HashMap::new();
    for Logged { index, entry } in entries.values() {
        let name = match (*first_series.entry(entry.subject).or_insert(entry.series), entry.series)
        {
            (first, Some(series)) if first != Some(series) => {
                hint_in_series(&entry.subject, &series)
            }
            _ => entry.subject,
        };
        hints.entry(name).or_default().insert(*index);
    }
    hints
}

/// The objects of each [`batch`] of a log of this size. All of them are among the `blobs`.
pub(super) fn batches(
    size: u64,
    runs: &[Offered],
    entries: &BTreeMap<u64, Logged>,
    blobs: &BTreeMap<Address, u64>,
) -> BTreeMap<String, Vec<Address>> {
    let in_full_bundles = entries.range(..size - size % u64::from(FULL)).map(|(_, logged)| logged);
    let published = in_full_bundles.filter(|logged| blobs.contains_key(&logged.subject));
    let mut batches = batch::of(published.clone());
    let batched = BTreeSet::from_iter(batches.values().flatten().copied());
    let runs = HashMap::<_, _>::from_iter(runs.iter().map(|run| (run.address, run)));
    let evidence = published.filter(|logged| logged.kind == Kind::Run).filter_map(|logged| {
        let objects = runs.get(&logged.subject)?.objects.iter().filter(|it| !batched.contains(it));
        let blob = |&address: &Address| Some(Blob { address, size: *blobs.get(&address)? });
        Some((logged.index, objects.filter_map(blob)))
    });
    batches.extend(batch::of_evidence(evidence));
    batches
}
