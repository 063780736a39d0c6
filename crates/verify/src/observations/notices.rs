//! Findings about what became of a run: corrections, its release, and what is withheld or erased.

use counterfoil_format::error::Result;

use crate::case::Case;
use crate::findings::Fact;
use crate::harness::Evidence;
use crate::release_state::ReleaseState;
use crate::retracted::RetractedRuns;
use crate::source::{InMemory, Layers};

/// Adds them to `facts`. With `whole`, the reader has all of the evidence. It is an error if a
/// notice is here and cannot be read.
pub fn examine(case: &Case, whole: bool, facts: &mut Vec<Fact>) -> Result<()> {
    let Ok(entries) = &case.entries else { return Ok(()) };
    let source = Layers(
        [case.source].into_iter().chain(case.newer.iter().map(|newer| newer.source)).collect(),
    );
    let size = case.log()?.checkpoint().size;
    let (own, newer) =
        entries.events.split_at(entries.events.partition_point(|logged| logged.index < size));
    let mut state = ReleaseState::with_copies(case.source, case.address, own, &case.copies)?;
    // Damage in another copy says nothing against this one, and only costs a notice its text.
    let since = ReleaseState::of(&source, case.address, newer)
        .or_else(|_| ReleaseState::of(&InMemory::default(), case.address, newer))?;
    state.notices.extend(since.notices);
    let withheld = case.evidence().ok().and_then(Evidence::withheld);
    // An older release's copy may leave out more than the last one does.
    let items = withheld.iter().flat_map(|withheld| &withheld.items);
    state.withheld_items.extend(items.map(|item| (item.id.clone(), item.cause.to_string())));
    facts.extend(state.notices(case.run().ok(), !whole || withheld.is_some()));
    if let Ok(run) = case.run() {
        facts.extend(RetractedRuns::among(&source, &entries.events).reused_by(case.address, run));
    }
    facts.extend(state.disclosed.map(|on| Fact::Disclosed { on }));
    let released = state.released.zip(state.basis);
    facts.extend(released.map(|(on, basis)| Fact::Released { on, basis, cleared: state.cleared }));
    state.unreadable.or(since.unreadable).map_or(Ok(()), Err)
}
