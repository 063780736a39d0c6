//! Makes a partial copy, from the whole rows or from a copy that leaves out fewer.

use std::collections::{BTreeMap, HashMap, HashSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::Address;
use rayon::prelude::*;

use super::rows_file::{RowsFile, line_id};
use super::withheld::{Cause, Line, Question, Slot, Withheld, WithheldItem};
use crate::files::{Inputs, Provenance};
use crate::job::{Job, mark};
use crate::rules::Rules;
use crate::sensitive::Sensitive;
use crate::settings::Settings;
use crate::suite::Suite;
use crate::v2::review::Opinion;
use crate::v2::rows;

/// A partial copy's content.
pub struct Abridged {
    pub withheld: Withheld,
    /// Each file that loses a line, without those lines.
    pub files: Vec<(RowsFile, Vec<u8>)>,
}

impl Rules {
    /// Leaves the items of `causes` out of `inputs`, which lack those of `already`.
    pub fn abridge(
        self,
        inputs: Inputs,
        already: &Withheld,
        provenance: Provenance,
        causes: &BTreeMap<String, Cause>,
    ) -> Result<Abridged> {
        let mut withheld = self
            .with_partial_job(inputs, already, provenance, |job| marks_of(job, already, causes))?;
        let mut files = Vec::new();
        for file in RowsFile::ALL {
            let Some(here) = file.among(inputs).read(file.name())? else { continue };
            let (slots, mut kept) = (already.slots(file, rows::lines(&here))?, Vec::new());
            let owner = |slot: &Slot<&[u8]>| match slot {
                Slot::Here(line) => line_id(line),
                Slot::LeftOut(item, _) => Some((item.id.clone(), true)),
            };
            let owners: Vec<_> = slots.par_iter().with_min_len(256).map(owner).collect();
            for (at, (slot, owner)) in slots.into_iter().zip(owners).enumerate() {
                let (id, salted) = owner.unzip();
                let items = &mut withheld.items;
                let place = id.and_then(|id| items.binary_search_by(|item| item.id.cmp(&id)).ok());
                let hash = match (slot, place) {
                    (Slot::Here(line), None) => {
                        kept.extend([line, b"\n"].into_iter().flatten());
                        continue;
                    }
                    (Slot::Here(_), _) if salted == Some(false) => bail!(
                        Input,
                        "the lines of {} have no salt, so no item can be left out alone",
                        file.path()
                    ),
                    (Slot::Here(line), _) => Address::of(line),
                    (Slot::LeftOut(_, hash), _) => hash,
                };
                place
                    .into_iter()
                    .for_each(|place| items[place].lines.push(Line { file, at, hash }));
            }
            files.extend(withheld.abridges(file).then_some((file, kept)));
        }
        Ok(Abridged { withheld, files })
    }

    /// The items that would still be sensitive if these were listed as public contacts.
    pub fn sensitive_despite(
        self,
        inputs: Inputs,
        withheld: &Withheld,
        provenance: Provenance,
        contacts: &[String],
    ) -> Result<Sensitive> {
        self.with_partial_job(inputs, withheld, provenance, |job| {
            let mut settings = Settings::clone(job.settings);
            settings.lists.public_contacts.extend_from_slice(contacts);
            Ok(mark(Job { settings: &settings, ..job })?.sensitive())
        })
    }
}

/// All that is said of the withheld items, but for their lines.
fn marks_of(job: Job, already: &Withheld, causes: &BTreeMap<String, Cause>) -> Result<Withheld> {
    let (marks, mut withheld, mut facts) = (mark(job)?, Withheld::default(), HashSet::new());
    let reviewed = job.review.iter().flat_map(|review| &review.rows);
    let mut reviewed = HashMap::<_, _>::from_iter(reviewed.map(|row| (&*row.id, &row.verdicts)));
    let without_reason = |opinion: &Opinion| Opinion { reason: String::new(), ..*opinion };
    for (item, marks) in marks.rows() {
        let earlier = already.get(&item.id).map(|earlier| &earlier.cause);
        let Some(cause) = causes.get(&*item.id).into_iter().chain(earlier).min() else { continue };
        facts.extend(&item.fact_id);
        withheld.items.push(WithheldItem {
            id: item.id.to_string(),
            cause: cause.clone(),
            lines: Vec::new(),
            question: Question::of(item, &job.exchanges.sources),
            marks: *marks,
            verdicts: reviewed
                .remove(&*item.id)
                .into_iter()
                .flatten()
                .map(without_reason)
                .collect(),
        });
    }
    withheld.items.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    if let Some(id) = causes.keys().find(|id| withheld.get(id).is_none()) {
        bail!(Input, "the run has no item with the id {id:?}");
    }
    for mark in marks.of(Suite::CrossLanguage) {
        let fact = mark.item.and_then(|item| item.fact_id.as_ref());
        if fact.is_some_and(|fact| facts.contains(fact)) && withheld.get(mark.id).is_none() {
            withheld.counterparts.insert(mark.id.into(), mark.outcome);
        }
    }
    Ok(withheld)
}
