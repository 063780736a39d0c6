//! Keeps the latest result of some costly work. A ledger's runs mostly share their settings, and
//! reading those takes half the time of a small audit.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;

pub struct Latest<T>(Mutex<Option<(Address, Arc<Made<T>>)>>);

type Made<T> = OnceLock<Result<Arc<T>>>;

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Latest<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// `key` is the digest of all that the value follows from. A second caller with the same key waits for
    /// the first. So where there can be one, `make` must not use the thread pool, which could bring this
    /// very thread back as that caller.
    pub fn get(&self, key: Address, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|(own, _)| *own != key);
        let made = kept.get_or_insert_with(|| (key, Arc::default())).1.clone();
        drop(kept);
        made.get_or_init(|| make().map(Arc::new)).clone()
    }
}
