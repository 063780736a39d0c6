//! A batch: copies of many small objects in one file. Each full bundle of the log may have two, one
//! of the published runs and releases that it names, and one of those runs' evidence.
//!
//! They save a reader of a long history two requests a run, and a mirror six more. A batch is only a
//! hint: its objects are known by their hashes like any others, and one that it lacks is asked for by
//! itself.

use std::collections::{BTreeMap, HashSet};

use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::object::{Address, Blob, Kind};

/// A batch for fewer entries is neither written nor asked for.
const FEWEST: usize = 8;
/// A larger file takes longer to send than to ask for.
const LARGEST: u64 = 64 << 10;
/// The most that a batch of evidence holds.
const MOST_BYTES: u64 = 16 << 20;
pub const MOST_OBJECTS: usize = 4096;

/// The attachments that hold the objects of these entries, with those that each should hold.
pub fn of<'a>(entries: impl IntoIterator<Item = &'a Logged>) -> BTreeMap<String, Vec<Address>> {
    let entries = entries.into_iter().filter(|own| matches!(own.kind, Kind::Run | Kind::Release));
    let batches = by_bundle(entries.map(|logged| (logged.index, logged.subject)));
    batches.map(|(bundle, objects)| (format!("batch-{bundle}"), objects)).collect()
}

/// The attachments that hold the evidence of the runs with these indexes.
pub fn names_of_evidence(runs: impl IntoIterator<Item = u64>) -> Vec<String> {
    by_bundle(runs.into_iter().map(|index| (index, ())))
        .map(|(bundle, _)| of_bundle(bundle))
        .collect()
}

/// The same, with what each holds of the runs' `blobs`. One that several runs share goes with the first.
pub fn of_evidence<B: IntoIterator<Item = Blob>>(
    runs: impl IntoIterator<Item = (u64, B)>,
) -> BTreeMap<String, Vec<Address>> {
    let mut seen = HashSet::new();
    let batch = |(bundle, runs): (u64, Vec<B>)| {
        let small = runs.into_iter().flatten().filter(|blob| (1..=LARGEST).contains(&blob.size));
        let mut bytes = 0;
        let fitting = small.filter(|blob| seen.insert(blob.address)).take_while(|blob| {
            bytes += blob.size;
            bytes <= MOST_BYTES
        });
        (of_bundle(bundle), fitting.take(MOST_OBJECTS).map(|blob| blob.address).collect())
    };
    by_bundle(runs).map(batch).collect()
}

fn of_bundle(bundle: u64) -> String {
    format!("batch-{bundle}-evidence")
}

/// What goes with each of some indexes, by bundle, for the bundles that have enough for a batch.
fn by_bundle<T>(all: impl IntoIterator<Item = (u64, T)>) -> impl Iterator<Item = (u64, Vec<T>)> {
    let mut bundles = BTreeMap::<_, Vec<_>>::new();
    for (index, own) in all {
        bundles.entry(index / u64::from(FULL)).or_default().push(own);
    }
    bundles.into_iter().filter(|(_, own)| own.len() >= FEWEST)
}

/// Each object after its length in four bytes.
pub fn encode(objects: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let framed = |object: Vec<u8>| [(object.len() as u32).to_be_bytes().into(), object];
    Vec::from_iter(objects.into_iter().flat_map(framed)).concat()
}

/// The objects of a batch, as far as it is whole.
pub fn decode(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let object;
        (object, bytes) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        Some(object)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_of_evidence_holds_each_small_file_once_and_is_bounded() {
        let blob = |name: u64, size| Blob { address: Address::of(&name.to_le_bytes()), size };
        let run = |n| (n * 32, [blob(u64::MAX, 9), blob(n, 9), blob(n + 99, LARGEST + 1)]);
        let sizes = |all: BTreeMap<_, Vec<_>>| Vec::from_iter(all.values().map(Vec::len));
        assert_eq!(sizes(of_evidence((0..23).map(run))), [9, 8]);
        let many = |size| (0..8).map(move |n| (n, (0..999).map(move |m| blob(n * 999 + m, size))));
        assert_eq!(sizes(of_evidence(many(1))), [MOST_OBJECTS]);
        assert_eq!(sizes(of_evidence(many(LARGEST))), [(MOST_BYTES / LARGEST) as usize]);
    }

    #[test]
    fn a_batch_that_is_cut_anywhere_gives_only_whole_objects() {
        let objects = [b"one".to_vec(), Vec::new(), vec![7; 300]];
        let bytes = encode(objects.clone());
        assert_eq!(Vec::from_iter(decode(&bytes)), objects);
        for end in 0..bytes.len() {
            let read = Vec::from_iter(decode(&bytes[..end]));
            assert!(read.len() < 3 && read == objects[..read.len()]);
        }
    }
}
