//! A batch: the published runs and releases that one full bundle of the log names, in one file.
//!
//! It saves a reader of a long history two requests a run. It is only a hint: its objects are known
//! by their hashes like any others, and one that it lacks is asked for by itself.

use std::collections::BTreeMap;

use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::object::{Address, Kind};

/// A batch of fewer objects is neither written nor asked for.
const FEWEST: usize = 8;

/// The attachments that hold the objects of these entries, with those that each should hold.
pub fn of<'a>(entries: impl IntoIterator<Item = &'a Logged>) -> BTreeMap<String, Vec<Address>> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for logged in entries.into_iter().filter(|own| matches!(own.kind, Kind::Run | Kind::Release)) {
        batches.entry(logged.index / u64::from(FULL)).or_default().push(logged.subject);
    }
    let batches = batches.into_iter().filter(|(_, objects)| objects.len() >= FEWEST);
    batches.map(|(bundle, objects)| (format!("batch-{bundle}"), objects)).collect()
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
