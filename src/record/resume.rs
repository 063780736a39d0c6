//! Finds the unfinished recording that an attempt goes on from.

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::{Kind, Tree};
use counterfoil_verify::run_log::{RUN_LOG, RunLog};
use counterfoil_verify::source::Source;

use super::events::{Carried, UNFINISHED};
use super::setup::Setup;
use crate::ledger::store::{Filter, Ledger};

/// An unfinished recording that may be continued.
pub struct Earlier(pub(super) Carried);

impl Earlier {
    /// What the newest attempt under this very plan left. No older one may be chosen, for that
    /// would let an auditor ask again until an answer suited.
    pub fn find(setup: &Setup, ledger: &Ledger) -> Result<Self> {
        let newest = |kind, about| {
            Ok(ledger.entries(&Filter { kind: Some(kind), ..Filter::about(about) })?.pop())
        };
        let attempt = match ledger.series(&setup.name)? {
            Some(series) => newest(Kind::Attempt, setup.draft(ledger, series)?.1)?,
            None => None,
        };
        let Some(attempt) = attempt else {
            bail!(
                Input,
                "there is nothing to continue: no recording was begun with exactly these questions \
                 and settings. Undo any change to them, or record afresh"
            );
        };
        if newest(Kind::Recording, attempt.subject)?.is_some() {
            bail!(
                Input,
                "there is nothing to continue: the last recording is finished. Grade it with `counterfoil seal`, or leave out --continue to ask again"
            );
        }
        let unfinished: Result<_> = newest(Kind::Unfinished, attempt.subject);
        let Some(recording) = unfinished?.map(|logged| logged.subject) else {
            bail!(
                Input,
                "the last attempt is still running, or left no recording to continue; wait for it, or leave out --continue to start again"
            );
        };
        let source: &dyn Source = ledger;
        let tree = source.tree(Kind::Recording, &recording)?;
        let rows = bytes(source, &tree, UNFINISHED)?;
        let rows = serde_json::Deserializer::from_slice(&rows).into_iter();
        Ok(Self(Carried {
            recording,
            log: RunLog::parse(&bytes(source, &tree, RUN_LOG)?)?,
            rows: rows.collect::<Result<_, _>>().or_unfinished(UNFINISHED)?,
        }))
    }

    pub fn answers(&self) -> u64 {
        self.0.log.answer_count
    }
}

fn bytes(source: &dyn Source, tree: &Tree, name: &str) -> Result<Vec<u8>> {
    source.bytes(tree.file(name).ok_or("it is missing").or_unfinished(name)?)
}
