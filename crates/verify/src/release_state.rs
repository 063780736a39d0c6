//! What the log says has become of a run since it was sealed.

use std::collections::BTreeMap;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::{Basis, Correction, Erasure, Release, Retraction};
use counterfoil_format::object::{Address, Kind, Object, Run};
use counterfoil_rules::partial::{Cause, Withheld};
use jiff::Timestamp;
use serde::Serialize;

use crate::findings::Fact;
use crate::harness::{Evidence, PartialCopy};
use crate::source::Source;

const NOT_HERE: &str = "(its text cannot be read from this copy of the ledger)";

/// A run's disclosure, release, corrections and erasures. All times are claimed.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ReleaseState {
    pub disclosed: Option<Timestamp>,
    pub released: Option<Timestamp>,
    /// Why it could be released.
    pub basis: Option<Basis>,
    /// How many hits of the release screen were cleared as false alarms.
    pub cleared: u64,
    /// The reason for each object that the release leaves out.
    pub withheld: BTreeMap<Kind, String>,
    /// The reason for each single item that the release leaves out, or that was erased.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub withheld_items: BTreeMap<String, String>,
    /// The run's partial copies that the source holds.
    #[serde(skip)]
    pub copies: Vec<PartialCopy>,
    /// The entries that log what others have signed about the run.
    #[serde(skip)]
    pub statements: Vec<Logged>,
    pub notices: Vec<Notice>,
    pub erased: Vec<Erased>,
    /// Why a notice that the source holds was not understood.
    #[serde(skip)]
    pub unreadable: Option<Error>,
}

/// A correction or a retraction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Notice {
    pub retraction: bool,
    pub claimed: Timestamp,
    pub text: String,
}

/// Some of the run's evidence that was destroyed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Erased {
    pub address: Address,
    pub claimed: Timestamp,
    pub reason: String,
}

impl ReleaseState {
    /// Reads the entries that are about `run`, and the erasures, and passes over all others.
    /// A notice whose text the source lacks is still a notice.
    pub fn of<'a>(
        source: &dyn Source,
        run: Address,
        entries: impl IntoIterator<Item = &'a Logged>,
    ) -> Result<Self> {
        Self::with_copies(source, run, entries, &[])
    }

    /// The same, where some of the run's partial copies have been read already.
    pub(crate) fn with_copies<'a>(
        source: &dyn Source,
        run: Address,
        entries: impl IntoIterator<Item = &'a Logged>,
        known: &[PartialCopy],
    ) -> Result<Self> {
        let (mut state, mut release) = (Self::default(), None::<&Logged>);
        let mut published = None;
        for logged in entries {
            let claimed = logged.claimed();
            match (logged.kind, logged.about) {
                (Kind::Erasure, Some(address)) => {
                    let erasure = state.read::<Erasure>(source, logged)?;
                    if let Some(Erasure { reason, .. }) = erasure.filter(|e| e.runs.contains(&run))
                        && state.erased.iter().all(|erased| erased.address != address)
                    {
                        state.erased.push(Erased { address, claimed, reason });
                    }
                }
                _ if logged.about != Some(run) => {}
                (Kind::Disclosure, _) => state.disclosed = state.disclosed.or(Some(claimed)),
                (Kind::Release, _) => {
                    state.released = state.released.or(Some(claimed));
                    (release, published) = (Some(logged), None);
                }
                (PartialCopy::KIND, _) => {
                    let copy = match known.iter().find(|it| it.tree.address() == logged.subject) {
                        Some(known) => Some(known.clone()),
                        None => PartialCopy::read(source, &logged.subject)?,
                    };
                    if let Some(copy) = copy {
                        if release.is_some_and(|release| PartialCopy::follows(logged, release)) {
                            published = Some(state.copies.len());
                        }
                        state.copies.push(copy);
                    }
                }
                (Kind::Attestation, _) => state.statements.push(logged.clone()),
                (Kind::Correction, _) => {
                    let text = words(state.read(source, logged)?);
                    state.notices.push(Notice { retraction: false, claimed, text });
                }
                (Kind::Retraction, _) => {
                    let text = words(state.read(source, logged)?.map(|Retraction(note)| note));
                    state.notices.push(Notice { retraction: true, claimed, text });
                }
                _ => {}
            }
        }
        let release = release.map(|logged| state.read::<Release>(source, logged)).transpose()?;
        if let Some(Release { basis, withheld, cleared, .. }) = release.flatten() {
            state.withheld = withheld.iter().map(|(kind, why)| (*kind, why.to_string())).collect();
            (state.basis, state.cleared) = (Some(basis), cleared);
        }
        for (at, copy) in state.copies.iter().enumerate() {
            let items = copy.withheld.items.iter();
            let items = items.filter(|item| published == Some(at) || item.cause.is_erasure());
            state
                .withheld_items
                .extend(items.map(|item| (item.id.clone(), item.cause.to_string())));
        }
        Ok(state)
    }

    pub fn is_retracted(&self) -> bool {
        self.notices.iter().any(|notice| notice.retraction)
    }

    /// Whether the source has the answer of an item that is withheld or erased.
    pub fn holds_withheld_items(&self, source: &dyn Source, run: &Run) -> bool {
        if self.withheld_items.is_empty() {
            return false;
        }
        let held =
            Evidence::readable(source, &run.objects, &Kind::EVIDENCE).or_partial(&self.copies);
        let lacks_all =
            |withheld: &Withheld| self.withheld_items.keys().all(|id| withheld.get(id).is_some());
        !held.is_ok_and(|held| held.withheld().is_some_and(lacks_all))
    }

    /// Whether a reply here could quote erased text. The gate keeps such a one out of every copy, but
    /// a mirror may have pulled it before the erasure.
    pub fn may_quote_erased(&self, source: &dyn Source) -> bool {
        !self.erased.is_empty() && source.is_ledger()
    }

    /// The corrections and retractions, and what is erased or withheld. With `missed`, the reader
    /// has no other copy of that.
    pub fn notices(&self, run: Option<&Run>, missed: bool) -> impl Iterator<Item = Fact> {
        let mut items = BTreeMap::<_, Vec<_>>::new();
        self.withheld_items
            .iter()
            .for_each(|(id, why)| items.entry(why).or_default().push(id.clone()));
        let items = items.into_iter().map(move |(reason, ids)| Fact::ItemsWithheld {
            erased: reason.starts_with(&Cause::Erased(String::new()).to_string()),
            ids,
            reason: reason.clone(),
            missed,
        });
        // The erasure of an item is told with the item.
        let is_whole = |erased: &&Erased| {
            let cause = Cause::Erased(erased.reason.clone()).to_string();
            run.is_some_and(|run| run.objects.values().any(|object| *object == erased.address))
                || self.withheld_items.values().all(|why| *why != cause)
        };
        let erased = self.erased.iter().filter(is_whole);
        let erased =
            Vec::from_iter(erased).into_iter().map(move |Erased { address, claimed, reason }| {
                let mut objects = run.into_iter().flat_map(|run| &run.objects);
                let object = objects.find(|(_, own)| *own == address).map(|(kind, _)| *kind);
                Fact::Erased {
                    address: *address,
                    object,
                    on: *claimed,
                    reason: reason.clone(),
                    missed,
                }
            });
        let withheld = self.withheld.iter();
        let withheld = withheld.map(move |(&object, why)| Fact::Withheld {
            object,
            reason: why.clone(),
            missed,
        });
        self.notices.iter().map(Notice::fact).chain(erased).chain(withheld).chain(items)
    }

    /// A notice's object, unless it is absent or from a later version.
    fn read<T: Object>(&mut self, source: &dyn Source, logged: &Logged) -> Result<Option<T>> {
        let about =
            |error: Error| error.about(format_args!("{} {}", T::KIND, logged.subject.short()));
        let bytes = match source.encoded(&logged.subject) {
            Ok(None) | Err(Error::Unfinished(_)) => return Ok(None),
            read => read.map_err(about)?.unwrap_or_default(),
        };
        match T::decode(&bytes).map_err(about) {
            Err(later @ Error::Unfinished(_)) => {
                self.unreadable.get_or_insert(later);
                Ok(None)
            }
            decoded => decoded.map(Some),
        }
    }
}

impl Notice {
    pub fn fact(&self) -> Fact {
        let (on, text) = (self.claimed, self.text.clone());
        if self.retraction { Fact::Retracted { on, text } } else { Fact::Corrected { on, text } }
    }
}

fn words(note: Option<Correction>) -> String {
    match note {
        Some(Correction { text, replaced_by: Some(run), .. }) => {
            format!("{text} (replaced by run {})", run.short())
        }
        Some(note) => note.text,
        None => NOT_HERE.into(),
    }
}
