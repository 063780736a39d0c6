//! Chooses what goes out with one run. Nothing that is decided here is remembered.

use std::collections::BTreeMap;

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::Withheld;
use counterfoil_format::object::{Address, Kind, Plan, Run, Tree};
use counterfoil_report::site::Offered;
use counterfoil_verify::harness::PartialCopy;
use counterfoil_verify::retracted::reused;
use counterfoil_verify::review::Draw;
use counterfoil_verify::source::Source;

use crate::ledger::gate::{Gate, Place};
use crate::ledger::originals;
use crate::ledger::release::entries::EntryFinder;
use crate::ledger::release::restrictions::Restrictions;
use crate::ledger::release::stored_run::Withholdings;
use crate::ledger::release::{copies, items, quotes, statements};
use crate::ledger::store::{Filter, Ledger};

/// Some of what may leave a ledger.
#[derive(Default)]
pub(super) struct Chosen {
    /// Absent if no run goes out.
    pub run: Option<Offered>,
    /// With their sizes.
    pub blobs: BTreeMap<Address, u64>,
    /// The entries whose objects were chosen, or that a verifier must find.
    pub entries: BTreeMap<u64, Logged>,
    /// The places that the gate kept back.
    pub same_text: Vec<Place>,
}

/// Makes one choice. Many can work side by side.
pub(super) struct Chooser<'a> {
    ledger: &'a Ledger,
    gate: &'a Gate<'a>,
    log: &'a EntryFinder<'a>,
    chosen: Chosen,
}

impl<'a> Chooser<'a> {
    pub fn new(ledger: &'a Ledger, gate: &'a Gate<'a>, log: &'a EntryFinder<'a>) -> Self {
        Self { ledger, gate, log, chosen: Chosen::default() }
    }

    /// A run without what is withheld, or nothing if it is not released.
    pub fn released(mut self, rules: &Restrictions, address: Address) -> Result<Chosen> {
        let signed = |(logged, _): &&(Logged, _)| self.log.covers(logged);
        let Some((entry, release)) = rules.releases.get(&address).filter(signed) else {
            return Ok(self.chosen);
        };
        let mut sealed = rules.sealed(address)?;
        let logged_copy = items::logged_with(self.ledger, entry)?;
        let copy = logged_copy.map(|copy| PartialCopy::read(self.ledger, &copy)).transpose()?;
        if let Some(copy) = copy.flatten().filter(|_| release.withheld.is_empty())
            && copy.is_in(self.ledger)?
            && let Some(abridged) = rules.abridged(&sealed, copy)?
        {
            sealed = abridged;
        }
        let mut withheld = rules.direct(&sealed, release.withheld.clone());
        if withheld.is_empty() && sealed.partial.is_none() && logged_copy.is_some() {
            // Without its copy, nothing says which rows the release left out.
            withheld.extend(originals::ROWS.map(|kind| (kind, Withheld::Shared)));
        }
        let mut places = copies::in_headline(self.gate, &sealed)?;
        places.extend(self.gate.object(Kind::Release, entry.subject)?);
        if !self.passes(places) {
            return Ok(self.chosen);
        }
        let places = copies::in_evidence(self.gate, &sealed, &withheld)?;
        copies::hold(&mut withheld, &places);
        self.passes(places);
        if withheld != release.withheld {
            (withheld, _) = quotes::spread(self.ledger, &sealed, withheld);
        }
        let is_whole = withheld.is_empty() && sealed.partial.is_none();
        let mut originals = originals::of(self.ledger, entry.subject)?;
        originals.retain(|tree| is_whole && !rules.bars(tree));
        let copy =
            sealed.partial.iter().map(|partial| &partial.copy.tree).filter(|_| withheld.is_empty());
        for tree in rules.outgoing(&sealed, &withheld).into_iter().chain(&originals).chain(copy) {
            if self.passes(copies::in_tree(self.gate, &sealed, tree)?) {
                self.chosen.blobs.extend(sealed.blobs(tree).map(|blob| (blob.address, blob.size)));
            }
        }
        let planned = sealed.planned.values().map(Tree::address);
        for logged in self.log.of_run(address, &sealed.run, planned)? {
            let goes_out = match logged.kind {
                Kind::Run | Kind::Series | Kind::Plan | Kind::Disclosure => true,
                Kind::Correction | Kind::Retraction | Kind::Erasure => true,
                Kind::Release => logged.index == entry.index,
                Kind::Attestation => {
                    let items = sealed.partial.as_ref().map(|partial| &partial.copy.withheld);
                    statements::may_go_out(
                        self.ledger,
                        &logged.subject,
                        !withheld.is_empty(),
                        items,
                    )
                }
                _ => false,
            };
            let goes_out = goes_out
                && (!copies::is_note(logged.kind)
                    || self.passes(self.gate.object(logged.kind, logged.subject)?));
            if goes_out && !rules.erased.contains(&logged.subject) && !self.add(&logged.subject)? {
                rules.excuse(&logged.subject)?;
            }
            self.chosen.entries.insert(logged.index, logged);
        }
        // The run's page counts the draws from its answers. Only their entries go out.
        if let Some(&recording) = sealed.run.objects.get(&Kind::Recording) {
            let draws = Filter { kind: Some(Draw::KIND), ..Filter::about(recording) };
            let draws = self.log.matching(&draws)?.into_iter();
            self.chosen.entries.extend(draws.map(|logged| (logged.index, logged)));
        }
        let mut barred_since = withheld.clone();
        barred_since.retain(|kind, _| !release.withheld.contains_key(kind));
        Ok(self.offer(address, sealed.run, withheld, barred_since))
    }

    /// All that the ledger holds of a run, but for what repeats erased text.
    pub fn private(mut self, address: Address) -> Result<Chosen> {
        let source: &dyn Source = self.ledger;
        let run: Run = source.object(&address)?;
        let plan = run.plan.and_then(|plan| source.object::<Plan>(&plan).ok());
        let planned = plan.into_iter().flat_map(|plan| plan.objects.into_values());
        let entries = self.log.of_run(address, &run, planned)?;
        let quoting = statements::on_erased(self.ledger, address, &run, &entries)?;
        for logged in entries {
            if !quoting.contains(&logged.subject)
                && self.add(&logged.subject)?
                && logged.kind.is_evidence()
            {
                for file in source.tree(logged.kind, &logged.subject)?.files() {
                    if self.passes(self.gate.file(logged.kind, file)?) {
                        self.add(&file.address)?;
                    }
                }
            }
            self.chosen.entries.insert(logged.index, logged);
        }
        Ok(self.offer(address, run, Withholdings::new(), Withholdings::new()))
    }

    /// Retracted runs, without their evidence, so that a verifier can tell whether a view's
    /// one run reuses it. An unreleased one goes only into a private view of the same target that
    /// holds its answers or its report anyway. A private view has no `rules`.
    pub fn retracted(mut self, run: &Run, rules: Option<&Restrictions>) -> Result<Chosen> {
        for logged in self.log.matching(&Filter::kind(Kind::Retraction))? {
            let Some(other) = logged.about else { continue };
            let Ok(retracted) = (self.ledger as &dyn Source).object(&other) else { continue };
            let (reuses, same_target) =
                (reused(run, &retracted).is_some(), logged.series == Some(run.series));
            let releases = Filter { kind: Some(Kind::Release), ..Filter::about(other) };
            let is_released = !self.log.matching(&releases)?.is_empty()
                && rules.is_none_or(|rules| !rules.erased.contains(&other));
            if is_released && (reuses || same_target) || rules.is_none() && reuses && same_target {
                if self.gate.object(Kind::Run, other)?.iter().all(|place| place.is_short) {
                    self.add(&other)?;
                }
                self.chosen.entries.insert(logged.index, logged);
            }
        }
        Ok(self.chosen)
    }

    pub fn key_changes(mut self) -> Result<Chosen> {
        for kind in [Kind::Rotation, Kind::Revocation] {
            for logged in self.log.matching(&Filter::kind(kind))? {
                self.add(&logged.subject)?;
                self.chosen.entries.insert(logged.index, logged);
            }
        }
        Ok(self.chosen)
    }

    /// Offers a run, with the objects and entries that have been chosen.
    fn offer(
        self,
        address: Address,
        run: Run,
        withheld: Withholdings,
        barred_since: Withholdings,
    ) -> Chosen {
        let objects = self.chosen.blobs.keys().copied().collect();
        let entries = self.chosen.entries.keys().copied().collect();
        let run = Some(Offered { address, run, withheld, barred_since, objects, entries });
        Chosen { run, ..self.chosen }
    }

    /// Whether the gate found nothing. Whatever it found is noted.
    fn passes(&mut self, places: Vec<Place>) -> bool {
        let is_clean = places.is_empty();
        self.chosen.same_text.extend(places);
        is_clean
    }

    /// Returns whether the ledger holds these bytes.
    fn add(&mut self, address: &Address) -> Result<bool> {
        let held = self.ledger.holds(address)?;
        self.chosen.blobs.extend(held.map(|blob| (blob.address, blob.size)));
        Ok(held.is_some())
    }
}
