//! Finds the entries that bear on each of many runs, and reads each only once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::Erasure;
use counterfoil_format::object::{Address, Kind, Object, Run};
use counterfoil_verify::source::Source;

use crate::ledger::store::{Filter, Ledger};

type BySeries = HashMap<Option<Address>, Vec<Logged>>;

/// The entries under one checkpoint.
pub(super) struct EntryFinder<'a> {
    ledger: &'a Ledger,
    size: u64,
    /// By subject. One dataset can have an entry in every series.
    logging: Mutex<HashMap<Address, BySeries>>,
    /// By the run that lost evidence.
    erasures: HashMap<Address, Vec<Logged>>,
}

impl<'a> EntryFinder<'a> {
    pub fn new(ledger: &'a Ledger, size: u64) -> Result<Self> {
        let (logging, erasures) = Default::default();
        let mut entries = Self { ledger, size, logging, erasures };
        for logged in entries.matching(&Filter::kind(Kind::Erasure))? {
            let Some(bytes) = (ledger as &dyn Source).encoded(&logged.subject)? else { continue };
            for run in Erasure::decode(&bytes)?.runs {
                entries.erasures.entry(run).or_default().push(logged.clone());
            }
        }
        Ok(entries)
    }

    /// The entries of a run, of all that it names, and of the notices that bear on it.
    pub fn of_run(
        &self,
        address: Address,
        run: &Run,
        planned: impl Iterator<Item = Address>,
    ) -> Result<Vec<Logged>> {
        let (mut found, series) = (self.matching(&Filter::about(address))?, Some(run.series));
        let named = run.objects.values().copied().chain(planned).chain(run.plan);
        let logging = || self.logging.lock().unwrap_or_else(PoisonError::into_inner);
        for subject in named.chain([run.series, address]) {
            let known = logging().get(&subject).map(|all| all.get(&series).cloned());
            let own = match known {
                Some(own) => own,
                None => {
                    let mut all = BySeries::new();
                    for logged in self.matching(&Filter::subject(subject))? {
                        all.entry(logged.series).or_default().push(logged);
                    }
                    logging().entry(subject).or_insert(all).get(&series).cloned()
                }
            };
            found.extend(own.into_iter().flatten());
        }
        let erasures = self.erasures.get(&address).into_iter().flatten();
        found.extend(erasures.filter(|logged| logged.series == series).cloned());
        Ok(found)
    }

    /// Whether an entry is under the checkpoint.
    pub fn covers(&self, logged: &Logged) -> bool {
        logged.index < self.size
    }

    pub fn matching(&self, filter: &Filter) -> Result<Vec<Logged>> {
        let mut entries = self.ledger.entries(filter)?;
        entries.retain(|logged| self.covers(logged));
        Ok(entries)
    }
}
