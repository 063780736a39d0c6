//! Many reads under one lock. Each would otherwise take and release its own.

use counterfoil_format::error::Result;

use super::{Ledger, Sql};

impl Ledger {
    /// `work` must not write to the ledger. Other processes' writes wait until it is done.
    pub fn reading<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // The indexes of a thousand runs do not fit in the default cache of 2 MiB.
        self.db().execute_batch("PRAGMA cache_size = -32768; BEGIN").sql()?;
        let result = work();
        let ended = self.db().execute_batch("COMMIT").sql();
        result.and_then(|value| ended.map(|()| value))
    }
}
