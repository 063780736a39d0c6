//! Logs what others have signed about a run, and says which of it may be published.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::witness::attestation::{Attestation, Predicate};
use counterfoil_format::witness::said::Said;
use counterfoil_rules::partial::Withheld;
use counterfoil_verify::source::Source;

use super::correction::screen;
use super::{about, items};
use crate::ledger::gate::Gate;
use crate::ledger::store::{Ledger, Writer};

/// Screens statements about this ledger's runs, and logs all of them or none. `clear` names false alarms.
pub fn log_statements(
    writer: &Writer,
    all: &[Attestation],
    clear: &[String],
) -> Result<Vec<Logged>> {
    let mut places = Vec::new();
    for attestation in all {
        let (run, predicate) = attestation.open()?;
        let series = writer.ledger().logged(Kind::Run, &run.to_string())?.series;
        check(&predicate, clear)?;
        places.push((attestation, series, run));
    }
    let statement = |(attestation, series, run)| {
        Ok(Statement {
            kind: Kind::Attestation,
            subject: writer.put(attestation)?,
            series,
            about: Some(run),
        })
    };
    writer.append(&places.into_iter().map(statement).collect::<Result<Vec<_>>>()?)
}

fn check(Predicate { verifier, tool, said, .. }: &Predicate, clear: &[String]) -> Result<()> {
    // The digits of a name that Counterfoil made up could look like someone's number.
    let name = match verifier.name.split_once('/') {
        Some(("verifier" | "counterfoil", hex)) if hex.bytes().all(|c| c.is_ascii_hexdigit()) => "",
        _ => &verifier.name,
    };
    let (what, texts) = match said {
        Said::Verified(_) => return Ok(()),
        Said::Draw(_) => bail!(
            Input,
            "this is a recheck's draw, and not its result; ask for the file that `counterfoil recheck` wrote when it finished"
        ),
        Said::Recheck(recheck) => ("the recheck".into(), [recheck.endpoint.as_deref(), None]),
        Said::Reply(reply) => {
            ("the reply".into(), [Some(&*reply.remark.comment), reply.from.as_deref()])
        }
        Said::ItemReply(reply) => {
            (format!("the reply to item {:?}", reply.id), [Some(&*reply.remark.comment), None])
        }
    };
    let texts = Vec::from_iter(texts.into_iter().flatten().chain([name, tool]));
    screen(&texts.join("\n"), clear).map_err(|error| error.about(what))
}

/// Whether a statement may go out with a run that lacks some `objects`, or some single `items`.
/// The gate still searches one that may.
pub(super) fn may_go_out(
    source: &dyn Source,
    address: &Address,
    objects: bool,
    items: Option<&Withheld>,
) -> bool {
    if !objects && items.is_none() {
        return true;
    }
    let is_withheld = |id: &str| items.is_some_and(|items| items.get(id).is_some());
    let names_one =
        |text: &str| names_any(text, items.iter().flat_map(|it| &it.items).map(|item| &*item.id));
    let opened = source.object::<Attestation>(address).and_then(|attestation| attestation.open());
    opened.is_ok_and(|(_, predicate)| match predicate.said {
        // A verifier's findings can quote any of the evidence.
        Said::Verified(it) => {
            it.checks.iter().chain(&it.findings).all(|one| one.get("detail").is_none())
        }
        Said::Draw(_) => false,
        Said::Recheck(_) => true,
        Said::Reply(reply) => {
            !names_one(&reply.remark.comment) && !reply.from.as_deref().is_some_and(names_one)
        }
        Said::ItemReply(reply) => {
            !objects && !is_withheld(&reply.id) && !names_one(&reply.remark.comment)
        }
    })
}

/// The statements among a run's `entries` that concern or quote what it has lost to an erasure.
pub(super) fn on_erased(
    ledger: &Ledger,
    address: Address,
    run: &Run,
    entries: &[Logged],
) -> Result<Vec<Address>> {
    let of = |kind| entries.iter().filter(move |logged| logged.kind == kind);
    if of(Kind::Erasure).next().is_none() || of(Kind::Attestation).next().is_none() {
        return Ok(Vec::new());
    }
    let (held, gate) =
        (items::held(ledger, address, run)?, Gate::of_erasures_before(ledger, u64::MAX)?);
    let lacks_objects =
        held.trees.len() < run.objects.len() || !items::holds_every_file(ledger, &held)?;
    let mut found = Vec::new();
    for subject in of(Kind::Attestation).map(|logged| logged.subject) {
        if !may_go_out(ledger, &subject, lacks_objects, held.withheld())
            || !gate.object(Kind::Attestation, subject)?.is_empty()
        {
            found.push(subject);
        }
    }
    Ok(found)
}

/// The owner's replies to these items of a run, of those that the ledger still holds.
pub(super) fn replies_to(ledger: &Ledger, run: Address, ids: &[String]) -> Result<Vec<Address>> {
    let is_one = |address: &Address| {
        let opened =
            (ledger as &dyn Source).object::<Attestation>(address).and_then(|it| it.open());
        opened.is_ok_and(|(_, it)| matches!(it.said, Said::ItemReply(to) if ids.contains(&to.id)))
    };
    let logged = about(ledger, Kind::Attestation, run)?.into_iter().map(|logged| logged.subject);
    Ok(logged.filter(is_one).collect())
}

/// Whether the text has the letters and digits of one of the ids as whole words, in any case.
fn names_any<'a>(text: &str, ids: impl IntoIterator<Item = &'a str>) -> bool {
    let spaced = |text: &str| {
        let mut words = String::from(" ");
        for c in text.chars().chain([' ']) {
            // Beyond Latin, Greek and Cyrillic, a script may put no space before or after an id.
            let is_alone = c > '\u{52f}' || !c.is_alphanumeric();
            words.extend((is_alone && !words.ends_with(' ')).then_some(' '));
            words.extend(c.is_alphanumeric().then_some(c));
            words.extend((is_alone && c.is_alphanumeric()).then_some(' '));
        }
        words.to_lowercase().to_uppercase()
    };
    let words = spaced(text);
    ids.into_iter().any(|id| match id.contains(char::is_alphanumeric) {
        true => words.contains(&spaced(id)),
        false => text.contains(id),
    })
}
