//! What others have signed about the run. These are findings, and the `recheck` check on demand.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::Kind;
use counterfoil_format::witness::said::Conclusion;

use crate::case::Case;
use crate::findings::{Attester, Fact};
use crate::options::Requirement;
use crate::release_state::ReleaseState;
use crate::source::Layers;
use crate::statements::Statements;

/// Adds the statements to `facts`, and returns the check's result if there is to be a check. If the
/// run is verified `alone`, a statement that was handed in should be about it.
pub fn examine(case: &Case, alone: bool, facts: &mut Vec<Fact>) -> Option<Result<String>> {
    let newer = case.newer.iter().map(|newer| newer.source);
    let source = Layers([case.source].into_iter().chain(newer).collect());
    let logged = case.entries.iter().flat_map(|entries| entries.notices(Kind::Attestation));
    let mut statements = Statements::logged(&source, case.address, logged);
    let events = case.entries.iter().flat_map(|entries| &entries.events);
    if events.clone().any(|logged| logged.kind == Kind::Erasure)
        && ReleaseState::with_copies(case.source, case.address, events, &case.copies)
            .map_or(true, |state| state.may_quote_erased(case.source))
    {
        statements.withhold_words();
    }
    case.options.statements.iter().for_each(|handed| statements.hand_in(handed, alone));

    // Pins that cannot be read vouch for nobody.
    let pins = case.machine.memory.pins().unwrap_or_default();
    let changed = case.copy.signers.iter().flat_map(|signers| signers.changes.keys());
    let auditors = Vec::from_iter(changed.chain(case.entry().map(|run| *run.key())));
    let whose = |key: &VerifierKey| {
        if auditors.contains(&key.public) {
            Attester::Auditor
        } else if case.log().is_ok_and(|log| log.checkpoint().origin == key.name) {
            // Anyone can take the log's name, and it is never an outsider's.
            Attester::Namesake
        } else if pins.keys.contains(key) || case.options.keys.contains(key) {
            Attester::Pinned
        } else {
            Attester::Unknown
        }
    };
    let is_disclosed = facts.iter().any(|fact| matches!(fact, Fact::Disclosed { .. }));
    facts.extend(statements.facts(is_disclosed, whose));
    case.options.require.contains(&Requirement::Recheck).then(|| check(facts))
}

/// A system can change, so a recheck that does not bear the run out proves nothing false.
fn check(facts: &[Fact]) -> Result<String> {
    let trusted = |result: Conclusion| {
        facts.iter().find(|fact| {
            matches!(fact, Fact::Rechecked { signed, recheck }
                if signed.by == Attester::Pinned && recheck.result == result)
        })
    };
    if let Some(against) = trusted(Conclusion::NotBorneOut) {
        bail!(Unfinished, "{against}");
    }
    match (trusted(Conclusion::BorneOut), trusted(Conclusion::CannotTell)) {
        (Some(borne_out), _) => Ok(borne_out.to_string()),
        (None, Some(open)) => bail!(Unfinished, "{open}"),
        (None, None) => bail!(
            Unfinished,
            "no outsider whom you trust has rechecked the run. Name an observer's key with --key or \
             `counterfoil trust`, and hand in their statement with --statement if it is not logged"
        ),
    }
}
