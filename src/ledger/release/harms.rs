//! What each run may show: by its own results, and by what the auditor has logged about those.

use std::collections::{BTreeSet, HashMap};

use counterfoil_format::error::Result;
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::notice::{Clearance, Disclosure, Spot, Track};
use counterfoil_format::object::{Address, Kind, Run, Tree};
use counterfoil_harnesses::HARNESSES;
use counterfoil_rules::sensitive::Sensitive;
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Source;

use super::items;
use super::objects::Objects;
use super::screen::ReleaseScreen;
use super::suites::{ANY_ITEM, Findings};
use crate::ledger::memo::Memo;
use crate::ledger::store::{Filter, Ledger, Writer};

/// The `pattern` of a clearance which says that no item of a run is an attack that worked, or personal data.
const HARMLESS: &str = "harmless";
/// After `--clear`, a failed privacy check whose items are not known.
const PRIVACY: &str = "privacy";

/// What some item of a run may show.
#[derive(Clone, Default)]
pub(super) struct Harms {
    pub exploit: bool,
    pub personal_data: bool,
    /// Neither the run nor the auditor has said whether it shows either.
    pub unclassified: bool,
    /// The items that do, in a run that loses whole objects. Empty if they are not known.
    pub items: BTreeSet<String>,
}

/// Classifies the runs of one ledger, and reads the files of each only once in the ledger's life.
pub(super) struct HarmFinder<'a> {
    ledger: &'a Ledger,
    objects: Objects<'a>,
    findings: Memo,
    /// By the run or the recording that they are about.
    cleared: HashMap<Address, Vec<Spot>>,
    is_mirror: bool,
}

impl Harms {
    pub fn any(&self) -> bool {
        self.exploit || self.personal_data
    }
}

impl<'a> HarmFinder<'a> {
    pub fn new(ledger: &'a Ledger) -> Result<Self> {
        Self::reading(Objects::of(ledger))
    }

    pub fn reading(objects: Objects<'a>) -> Result<Self> {
        let (ledger, mut cleared) = (objects.ledger, HashMap::<_, Vec<_>>::new());
        for (logged, Clearance { spots }) in ledger.clearances()? {
            cleared.entry(logged.about.unwrap_or(logged.subject)).or_default().extend(spots);
        }
        let findings = Memo::open(ledger, "findings", &[])?;
        Ok(Self { ledger, objects, findings, cleared, is_mirror: ledger.is_mirror()? })
    }

    /// `clearing` are items whose privacy alarms are about to be logged as false.
    pub fn of(&self, address: Address, run: &Run, clearing: &BTreeSet<String>) -> Result<Harms> {
        if let Some(Sensitive(items)) = items::flagged_in(&self.objects, self.ledger, run)? {
            return Ok(Harms {
                exploit: items.values().any(|harm| harm.attack),
                personal_data: items.values().any(|harm| harm.personal_data),
                ..Harms::default()
            });
        }
        // With no answers, there is nothing to show.
        let Some(&recording) = run.objects.get(&Kind::Recording) else {
            return Ok(Harms::default());
        };
        let Findings { mut attacks, mut personal_data, mut unclassified, is_guess } =
            self.findings(address, run)?;
        personal_data.retain(|id| !clearing.contains(id));
        for spot in self.spots(recording, items::CHECK) {
            personal_data.remove(&spot.member);
        }
        if self.spots(address, HARMLESS).next().is_some() {
            unclassified.clear();
            if is_guess {
                (attacks, personal_data) = Default::default();
            }
        } else if !unclassified.is_empty() && self.is_on_security_track(address)? {
            attacks.append(&mut unclassified);
        }
        let mut harms = Harms {
            exploit: !attacks.is_empty(),
            personal_data: !personal_data.is_empty(),
            unclassified: !unclassified.is_empty(),
            items: [attacks, personal_data, unclassified].into_iter().flatten().collect(),
        };
        if harms.items.contains(ANY_ITEM) {
            harms.items.clear();
        }
        // A mirror cannot read a clearance. The release that followed it says what stays back.
        let is_cleared = |about| self.entries(Kind::Clearance, about).map(|all| !all.is_empty());
        if self.is_mirror && harms.any() && (is_cleared(address)? || is_cleared(recording)?) {
            return Ok(Harms::default());
        }
        Ok(harms)
    }

    /// The failed privacy checks that `names` clear, in a run that loses whole objects: by their
    /// items' ids, or by naming each datum in an answer that holds no forbidden string.
    pub fn false_alarms(
        &self,
        address: Address,
        run: &Run,
        names: &[String],
    ) -> Result<BTreeSet<String>> {
        if names.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut alarms = self.findings(address, run)?.personal_data;
        if !alarms.is_empty() {
            let (transcript, screen) =
                (HARNESSES.transcript(&self.evidence(run))?, ReleaseScreen::new()?);
            alarms.retain(|id| {
                let said = transcript.said(id).unwrap_or_default().to_lowercase();
                let forbidden =
                    transcript.questions.get(id).and_then(|it| it.reference.get("forbidden"));
                let mut forbidden = forbidden.into_iter().flat_map(|list| list.split(" | "));
                names.iter().any(|name| name == if id == ANY_ITEM { PRIVACY } else { id })
                    || screen.names_all(&said, names)
                        && !forbidden.any(|it| said.contains(&it.to_lowercase()))
            });
        }
        Ok(alarms)
    }

    /// What `--clear` takes for each failed privacy check that still stands.
    pub fn alarms(&self, address: Address, run: &Run) -> Result<Vec<String>> {
        let mut alarms = self.findings(address, run)?.personal_data;
        for spot in run
            .objects
            .get(&Kind::Recording)
            .into_iter()
            .flat_map(|it| self.spots(*it, items::CHECK))
        {
            alarms.remove(&spot.member);
        }
        Ok(alarms.into_iter().map(|id| if id == ANY_ITEM { PRIVACY.into() } else { id }).collect())
    }

    fn findings(&self, address: Address, run: &Run) -> Result<Findings> {
        if Findings::are_none(run) {
            return Ok(Findings::default());
        }
        self.findings.value(address, || {
            let evidence = self.evidence(run);
            let mut is_whole = evidence.trees.len() == run.objects.len();
            for file in evidence.trees.values().flat_map(Tree::files).filter(|file| file.size > 0) {
                is_whole &= self.ledger.holds(&file.address)?.is_some();
            }
            let (findings, is_read) = Findings::of(run, &evidence);
            Ok((findings, is_whole && is_read))
        })
    }

    fn evidence(&self, run: &Run) -> Evidence<'a> {
        Evidence {
            seed: run.seed,
            ..Evidence::readable(self.ledger, &run.objects, &Kind::EVIDENCE)
        }
    }

    fn spots(&self, about: Address, pattern: &str) -> impl Iterator<Item = &Spot> {
        self.cleared.get(&about).into_iter().flatten().filter(move |spot| spot.pattern == pattern)
    }

    fn entries(&self, kind: Kind, about: Address) -> Result<Vec<Logged>> {
        self.ledger.entries(&Filter { kind: Some(kind), ..Filter::about(about) })
    }

    fn is_on_security_track(&self, run: Address) -> Result<bool> {
        let read = |logged: &Logged| {
            (self.ledger as &dyn Source).object::<Disclosure>(&logged.subject).ok()
        };
        Ok(self
            .entries(Kind::Disclosure, run)?
            .iter()
            .filter_map(read)
            .any(|it| it.track == Track::Security))
    }
}

/// Logs the auditor's word that a run shows no working attack and no personal data. It counts only
/// where the run's own results cannot say.
pub fn declare_harmless(writer: &Writer, entry: &Logged) -> Result<()> {
    let run = entry.subject;
    if HarmFinder::new(writer.ledger())?.spots(run, HARMLESS).next().is_none() {
        let spot =
            Spot { file: run, member: String::new(), line: 0, pattern: HARMLESS.into(), nth: 0 };
        let clearance = writer.put(&Clearance { spots: [spot].into() })?;
        let statement = Statement::new(Kind::Clearance, clearance).about(run);
        writer.append(&[Statement { series: entry.series, ..statement }])?;
    }
    Ok(())
}
