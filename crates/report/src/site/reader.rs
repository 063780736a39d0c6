//! The reader who verifies the runs of every comparison on a site, and reads the log only once.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use counterfoil_format::error::Result;
use counterfoil_format::log::tile::{FULL, Tile};
use counterfoil_format::object::Address;
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::memory::{Lock, Memory};
use counterfoil_verify::source::{Bundles, Location, Source, Stream, stream_of};
use counterfoil_verify::{Machine, Options, Verifier};

pub struct Reader<'a> {
    source: &'a dyn Source,
    bundles: Bundles,
    /// The partial tiles, which are read each time that the log is opened.
    tiles: Mutex<HashMap<Tile, Arc<[u8]>>>,
    memory: OnceLock<Remembered>,
}

/// The log, with the objects of some runs only. A page that is drawn from this need not be drawn
/// again when any other run changes.
pub struct Narrowed<'a> {
    reader: &'a Reader<'a>,
    objects: HashSet<Address>,
}

/// What opening the log once left in a new memory. It keeps nothing more, so that no page depends
/// on which others were drawn before it.
#[derive(Default)]
struct Remembered {
    records: Mutex<HashMap<String, Vec<u8>>>,
    is_closed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        let (bundles, tiles, memory) = Default::default();
        Self { source, bundles, tiles, memory }
    }

    pub fn narrowed(&self, objects: impl Iterator<Item = Address>) -> Narrowed<'_> {
        Narrowed { reader: self, objects: objects.collect() }
    }

    /// `source` must hold the log's changes of key.
    pub fn machine(
        &self,
        source: &Narrowed,
        harnesses: Harnesses,
        options: &Options,
    ) -> Machine<'_> {
        // Not `get_or_init`: opening uses the thread pool, which may bring this thread back here.
        if self.memory.get().is_none() {
            let memory = Remembered::default();
            Verifier::new(source, &[], Machine { memory: &memory, harnesses, now: None }, options);
            let _ = self.memory.set(Remembered { is_closed: true, ..memory });
        }
        Machine { memory: self.memory.wait(), harnesses, now: None }
    }

    fn partial_tile(&self, tile: Tile) -> Result<Option<Arc<[u8]>>> {
        let known = lock(&self.tiles).get(&tile).cloned();
        if known.is_some() {
            return Ok(known);
        }
        let read = self.source.read(&Location::Tile(tile), u32::MAX.into())?.map(Arc::from);
        lock(&self.tiles).extend(read.clone().map(|bytes| (tile, bytes)));
        Ok(read)
    }
}

impl Source for Narrowed<'_> {
    fn bundles(&self) -> Option<&Bundles> {
        Some(&self.reader.bundles)
    }

    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        match location {
            Location::Object(address) if !self.objects.contains(address) => Ok(None),
            Location::Tile(tile) if tile.width < FULL => {
                Ok(self.reader.partial_tile(*tile)?.map(stream_of))
            }
            _ => self.reader.source.open(location),
        }
    }
}

impl Memory for Remembered {
    fn recall(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(lock(&self.records).get(name).cloned())
    }

    fn store(&self, name: &str, bytes: &[u8]) -> Result<()> {
        if !self.is_closed {
            lock(&self.records).insert(name.into(), bytes.into());
        }
        Ok(())
    }

    fn lock(&self, _: &str) -> Result<Lock> {
        Ok(Box::new(()))
    }

    fn place(&self, name: &str) -> String {
        name.into()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
