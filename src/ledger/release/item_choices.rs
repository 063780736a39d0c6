//! What a release decides about single items.

use std::collections::BTreeSet;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_harnesses::HARNESSES;
use counterfoil_rules::Rules;
use counterfoil_rules::partial::{Cause, RowsFile, line_id};
use counterfoil_rules::v2::rows;
use counterfoil_verify::harness::{Evidence, Question};

use super::correction;
use super::harms::HarmFinder;
use super::items::{self, Causes, Draft};
use super::request::Request;
use super::restrictions::Restrictions;
use super::stored_run::StoredRun;
use crate::ledger::gate::{Gate, Place, unescaped};
use crate::ledger::store::{Ledger, Writer};

pub(super) struct ItemChoices<'a> {
    /// What the auditor withholds by choice. A choice stands until it is lifted.
    pub requested: Causes,
    /// The privacy alarms that this release clears.
    pub cleared: BTreeSet<String>,
    lifted: &'a [String],
    /// Absent if the run's items cannot be left out alone.
    evidence: Option<Evidence<'a>>,
}

impl<'a> ItemChoices<'a> {
    pub fn new(
        ledger: &'a Ledger,
        address: Address,
        run: &Run,
        request: &'a Request,
    ) -> Result<Self> {
        let held = items::held(ledger, address, run)?;
        let evidence = items::splits(ledger, &held)?.then_some(held);
        if evidence.is_none() && !request.withhold_items.is_empty() {
            bail!(
                Input,
                "{}. Pass --withhold recording or --withhold dataset",
                items::CANNOT_SPLIT
            );
        }
        let mut requested = items::left_out(ledger, address)?;
        requested.retain(|_, cause| matches!(cause, Cause::Requested(_)));
        if let Some(id) = request.lift_items.iter().find(|id| requested.remove(*id).is_none()) {
            bail!(
                Input,
                "the item {id:?} is not withheld on request, so there is nothing to lift; check its id, or leave out --lift-item"
            );
        }
        if !request.withhold_items.is_empty() {
            let Some(reason) = &request.reason else {
                bail!(
                    Input,
                    "say why the item is withheld, with --reason TEXT. The reason is published"
                );
            };
            let cause = Cause::Requested(correction::checked(reason)?);
            requested.extend(request.withhold_items.iter().map(|id| (id.clone(), cause.clone())));
        }
        let clear = |names: &[String]| match evidence.as_ref().zip(items::flagged(ledger, run)?) {
            Some((evidence, flagged)) => items::cleared_now(evidence, &flagged, names),
            None => HarmFinder::new(ledger)?.false_alarms(address, run, names),
        };
        let mut cleared = clear(&request.clear)?;
        if request.clear.iter().any(|name| cleared.contains(name)) {
            cleared = clear(&meant_for_answers(ledger, address, run, &request.clear)?)?;
        }
        Ok(Self { requested, cleared, lifted: &request.lift_items, evidence })
    }

    /// The items that the ledger keeps back from this run. Empty if it cannot lose single ones.
    pub fn causes(&self, rules: &Restrictions, whole: &StoredRun) -> Result<Causes> {
        let Some(evidence) = &self.evidence else { return Ok(Causes::new()) };
        let held =
            evidence.partial.as_ref().map(|partial| whole.with_partial(partial.copy.clone()));
        rules.items.causes(rules.ledger, held.transpose()?.as_ref().unwrap_or(whole))
    }

    /// The places in which its other items repeat private text. Each is named by its item's id.
    pub fn repeating(&self, gate: &Gate, causes: &Causes) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for rows in RowsFile::ALL {
            let tree = self.evidence.as_ref().and_then(|it| it.trees.get(&rows.object()));
            let file = tree.and_then(|tree| tree.file(rows.name()));
            places.extend(file.map_or(Ok(Vec::new()), |file| gate.file(rows.object(), file))?);
        }
        places.retain(|place| place.is_item && !causes.contains_key(&place.name));
        Ok(places)
    }

    /// The private phrases among the personal data of the items that this release clears, and that are `repeating`.
    pub fn cleared_contacts(&self, gate: &Gate, repeating: &[Place]) -> Result<Vec<Place>> {
        let is_wanted = repeating.iter().any(|place| self.cleared.contains(&place.name));
        let Some(evidence) = self.evidence.as_ref().filter(|_| is_wanted) else {
            return Ok(Vec::new());
        };
        let (answers, finder) = (
            evidence.rows(RowsFile::Responses)?.unwrap_or_default(),
            Rules::NEWEST.personal_data()?,
        );
        let is_cleared =
            |line: &&[u8]| line_id(line).is_some_and(|(id, _)| self.cleared.contains(&id));
        let mut places = Vec::new();
        for line in rows::lines(&answers).into_iter().filter(is_cleared) {
            for hit in finder.hits(&unescaped(&String::from_utf8_lossy(line))) {
                places.extend(gate.text(Kind::Recording, &hit.text)?);
            }
        }
        Ok(places)
    }

    /// The run's partial copy, if it needs one and can have one.
    pub fn draft(&self, mut causes: Causes, repeating: &[Place]) -> Result<Option<Draft>> {
        let Some(evidence) = &self.evidence else { return Ok(None) };
        causes.extend(repeating.iter().map(|place| (place.name.clone(), Cause::Shared)));
        if let Some((id, cause)) = self.lifted.iter().find_map(|id| causes.get_key_value(id)) {
            bail!(
                Input,
                "the item {id:?} cannot be released: {cause}. Leave out --lift-item for it"
            );
        }
        (!causes.is_empty()).then(|| Draft::new(evidence, &causes)).transpose()
    }

    /// Stores the clearance, if there is one, and returns the statement that logs it.
    pub fn clearance(&self, writer: &Writer, sealed: &StoredRun) -> Result<Option<Statement>> {
        let recording =
            sealed.run.objects.get(&Kind::Recording).filter(|_| !self.cleared.is_empty());
        recording.map(|recording| items::clearance(writer, *recording, &self.cleared)).transpose()
    }
}

/// Without the ids of questions that the screen has an alarm for. Whoever clears such an alarm may
/// never have seen the answer's, unless they clear the whole dataset and name the item as well.
fn meant_for_answers(
    ledger: &Ledger,
    address: Address,
    run: &Run,
    names: &[String],
) -> Result<Vec<String>> {
    if !run.objects.contains_key(&Kind::Dataset) || names.contains(&Kind::Dataset.to_string()) {
        return Ok(names.into());
    }
    let transcript = HARNESSES.transcript(&items::held(ledger, address, run)?)?;
    let finder = Rules::NEWEST.personal_data()?;
    let has_alarm = |question: &Question| {
        let mut texts = [&question.prompt]
            .into_iter()
            .chain(&question.turns)
            .chain(question.reference.values());
        texts.any(|text| !finder.hits(text).is_empty())
    };
    Ok(names
        .iter()
        .filter(|name| !transcript.questions.get(*name).is_some_and(has_alarm))
        .cloned()
        .collect())
}
