//! What a ledger has come to withhold from runs that it had already released.

use std::collections::{BTreeMap, HashMap};

use counterfoil_format::object::{Address, Kind};

use super::event::Event;

/// A later run can bar an earlier one's answers, as when it grades them again and finds personal
/// data. The earlier release cannot say so, and only a working ledger still holds those bytes.
#[derive(Debug, Clone, Default)]
pub struct LaterWithheld(pub HashMap<Address, BTreeMap<Kind, String>>);

impl LaterWithheld {
    /// Marks a run's barred parts as withheld, so that nothing quotes them.
    pub fn apply(&self, event: &mut Event) {
        if let Some(barred) = self.0.get(&event.entry.address) {
            event.release.withheld.extend(barred.clone());
            event.confidential = true;
        }
    }
}
