//! Keeps the latest result of some costly work. A ledger's runs mostly share their settings, and
//! reading those takes half the time of a small audit.

use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;

pub struct Latest<T>(Mutex<Option<(Address, Arc<T>)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Latest<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// `key` is the digest of all that the value follows from.
    pub fn get(&self, key: Address, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = kept().as_ref().filter(|(own, _)| *own == key) {
            return Ok(value.clone());
        }
        // The lock is not held here: `make` uses the thread pool, which may bring this thread back.
        let value = Arc::new(make()?);
        *kept() = Some((key, value.clone()));
        Ok(value)
    }
}
