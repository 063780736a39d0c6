//! A ledger's small objects, read without unpacking the evidence that is stored around them.
//!
//! Only bytes are remembered, by their own hash, and never a decision. The ledger is still asked
//! whether it holds each, so this gives just what the ledger would.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{Address, Kind, Tree, kind_of};
use counterfoil_verify::source::{Location, Source, Stream, stream_of};

use crate::ledger::memo::Memo;
use crate::ledger::store::{Filter, Ledger};

/// The largest object that is remembered, in bytes.
const LARGEST: u64 = 8 << 10;

#[derive(Clone)]
pub(super) struct Objects<'a> {
    pub ledger: &'a Ledger,
    memo: Option<Arc<Memo>>,
    /// The trees that many runs share, once they are decoded.
    trees: Arc<Mutex<HashMap<(Kind, Address), Tree>>>,
}

impl<'a> Objects<'a> {
    /// Straight from the ledger.
    pub fn of(ledger: &'a Ledger) -> Self {
        Self { ledger, memo: None, trees: Arc::default() }
    }

    /// For a command that reads every run and erases nothing.
    pub fn remembered(ledger: &'a Ledger) -> Result<Self> {
        let erasures = ledger.entries(&Filter::kind(Kind::Erasure))?;
        let memo = Memo::open(ledger, "objects", &erasures.len().to_le_bytes())?;
        Ok(Self { memo: Some(memo.into()), ..Self::of(ledger) })
    }

    /// The tree at an address, which `read` decodes unless that has been done.
    pub fn tree(
        &self,
        kind: Kind,
        address: Address,
        read: impl FnOnce() -> Result<Option<Tree>>,
    ) -> Result<Option<Tree>> {
        if self.memo.is_none() || matches!(kind, Kind::Recording | Kind::Report) {
            return read();
        }
        let trees = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = trees().get(&(kind, address)) {
            return Ok(Some(known.clone()));
        }
        Ok(read()?.inspect(|tree| drop(trees().insert((kind, address), tree.clone()))))
    }

    /// Opens something that the ledger is already known to hold.
    pub fn open_held(&self, address: &Address) -> Result<Option<Stream<'_>>> {
        match self.memo.as_ref().and_then(|memo| memo.get(address)) {
            Some(bytes) => Ok(Some(stream_of(bytes))),
            None => self.ledger.open(&Location::Object(*address)),
        }
    }
}

impl Source for Objects<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        let (Location::Object(address), Some(memo)) = (location, &self.memo) else {
            return self.ledger.open(location);
        };
        if self.ledger.holds(address)?.is_none_or(|blob| blob.size > LARGEST) {
            return self.ledger.open(location);
        }
        let read = || {
            let bytes = (self.ledger as &dyn Source).encoded(address)?;
            // A file of evidence is never copied out of the database.
            let is_object = bytes.as_ref().is_some_and(|bytes| kind_of(bytes).is_ok());
            Ok((bytes.ok_or_else(|| lost(location))?, is_object))
        };
        Ok(Some(stream_of(memo.bytes(*address, read)?)))
    }
}

pub(super) fn lost(location: &Location) -> Error {
    Error::Refuted(format!(
        "the ledger has lost {}, so it is damaged. Run `counterfoil fsck`, which says how to mend it",
        location.path()
    ))
}
