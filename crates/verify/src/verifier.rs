//! Runs the checks on one run, in order, and gathers its findings.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::checkpoint::VerifiedCheckpoint;
use counterfoil_format::object::{Address, Kind, Run};

use crate::case::Case;
use crate::checks::{
    consistency, copy, harness, log, objects, plan, recheck, recording, replay, review, signer,
    witness,
};
use crate::diff::Side;
use crate::findings::Fact;
use crate::harness::{Evidence, PartialCopy};
use crate::log_copy::LogCopy;
use crate::observations::{method, notices, second_opinion};
use crate::options::{Machine, Options};
use crate::outsiders::Outsiders;
use crate::results::borrowed;
use crate::source::{Log, Source, ahead};
use crate::status::{Check, Outcome, Proof};
use crate::verification::Verification;

/// One source, with its log opened and checked once for all its runs.
pub struct Verifier<'a> {
    machine: Machine<'a>,
    options: &'a Options,
    pub(crate) copy: LogCopy<'a>,
    pub(crate) newer: Vec<LogCopy<'a>>,
    outsiders: Outsiders,
}

impl<'a> Verifier<'a> {
    /// `at_hand` are any other sources that the user has. If one holds a newer copy of the same
    /// log, under a trusted key, its corrections and retractions count too.
    pub fn new(
        source: &'a dyn Source,
        at_hand: &[&'a dyn Source],
        machine: Machine<'a>,
        options: &'a Options,
    ) -> Self {
        ahead::log(source);
        let newer = LogCopy::newer_than(source, at_hand, machine.memory, options);
        let copy = LogCopy::open(source, machine.memory, options);
        Self { machine, options, copy, newer, outsiders: Outsiders::new(machine.memory, options) }
    }

    /// Verifies one run.
    pub fn verify(&self, run: Address) -> Verification {
        self.examine(run, true)
    }

    /// Verifies one of several runs, which may have different harnesses.
    /// A named harness vouches for the runs that it graded, and says nothing of the others.
    pub fn verify_among(&self, run: Address) -> Verification {
        self.examine(run, false)
    }

    /// Finds the run that sealed the report which the user calls `name`, and verifies it.
    /// If there is none, the nearest run is verified and the difference fails.
    pub fn verify_files(&self, name: &str, report: Side) -> Result<Verification> {
        let (run, result) = copy::check(&self.copy, name, report)?;
        let mut verification = self.verify(run);
        verification.add(Check::new("copy", result));
        Ok(verification)
    }

    /// The log, and its checkpoint once a trusted key is shown to have signed that.
    pub fn signed_log(&self) -> Result<(&VerifiedCheckpoint, &Log<'_>)> {
        let log = borrowed(&self.copy.log)?;
        Ok((borrowed(&self.copy.signers)?.checkpoint(), log))
    }

    /// Checks that the log agrees with all that this verifier has seen of it.
    pub fn check_history(&self) -> Result<()> {
        borrowed(&self.copy.continuity).map(drop)
    }

    /// With `strict`, a named harness that is not the run's is a failure.
    fn examine(&self, address: Address, strict: bool) -> Verification {
        let case = self.case(address);
        let signer = signer::check(&case);
        let retraction = log::retraction(&case);
        let log = log::check(&case, &retraction);
        let objects = objects::check(&case);
        let harness = harness::check(&case, strict);
        let mut checks = vec![
            Check::of("signer", &signer),
            Check::of("log", &log),
            Check::of("objects", &objects),
            Check::of("harness", &harness),
        ];

        // Evidence is parsed only if `objects` passed, and code that is known to be wrong is not run.
        let skipped = |check| Error::Unfinished(format!("not run, because `{check}` did not pass"));
        let whole = objects.as_ref().map(|(whole, _)| whole).map_err(|_| skipped("objects"));
        let mut failed = checks.iter().filter(|check| check.result == Outcome::Fail);
        let wrong_code = failed.find(|check| ["signer", "harness"].contains(&check.name));
        let may_run = wrong_code.map_or(Ok(()), |check| Err(skipped(check.name)));
        let (consistency, replay) = rayon::join(
            || consistency::check(&case, whole.clone()?),
            || replay::check(&case, whole.clone().and_then(|whole| may_run.map(|()| whole))?),
        );
        checks.extend([Check::of("consistency", &consistency), Check::of("replay", &replay)]);
        let proof = match (&signer, &log, &objects, &harness, &consistency, &replay) {
            (Ok(signer), Ok(log), Ok(objects), Ok(harness), Ok(consistency), Ok(replay)) => Some(
                Proof::new(&signer.0, &log.0, &objects.0, &harness.0, &consistency.0, &replay.0),
            ),
            _ => None,
        };

        let mut facts = Vec::new();
        let partial = replay.as_ref().ok().and_then(|(replayed, _)| replayed.partial().cloned());
        let notices = notices::examine(&case, objects.is_ok(), &mut facts);
        checks
            .iter_mut()
            .filter(|check| check.name == "objects")
            .for_each(|check| explain_absence(check, &facts));
        facts.extend(log::findings(&case));
        facts.extend(method::findings(&case, objects.is_ok()));
        let review = review::examine(&case, &mut facts);
        let plan = plan::examine(&case, &mut facts);
        facts.extend(recording::findings(&case));
        facts.extend(second_opinion::findings(&case));
        facts.extend(signer::findings(&case));
        let witness = witness::examine(&case, &mut facts);
        let recheck = recheck::examine(&case, strict, &mut facts);
        let further = [
            ("notices", notices.err().map(Err)),
            ("review", review),
            ("plan", plan),
            ("witness", witness),
            ("recheck", recheck),
        ];
        checks.extend(
            further.into_iter().filter_map(|(name, result)| Some(Check::new(name, result?))),
        );
        Verification::new(&case, proof, partial, checks, retraction.ok().flatten(), facts)
    }

    fn case(&self, address: Address) -> Case<'_> {
        let Self { machine, options, copy, newer, outsiders } = self;
        let source = copy.source;
        ahead::logged(source, [address]);
        let run = source.object::<Run>(&address);
        let parts = run.iter().flat_map(|run| run.objects.values().copied().chain(run.plan));
        ahead::logged(source, parts);
        ahead::objects(source, run.iter().map(|run| run.series));
        let entries = copy.entries(address, run.as_ref().ok(), newer);
        let notices = entries.iter().flat_map(|entries| entries.notices(Kind::Release).last());
        ahead::objects(source, notices.map(|logged| logged.subject));
        let mut copies = Vec::new();
        let evidence = borrowed(&run).and_then(|run| {
            let whole = Evidence::of(source, run)?;
            copies = PartialCopy::all(source, address, entries.iter().flat_map(|it| &it.events))?;
            whole.or_partial(&copies)
        });
        ahead::files(source, evidence.iter().flat_map(|evidence| evidence.trees.values()), |_| {
            true
        });
        Case {
            source,
            machine: *machine,
            options,
            copy,
            newer,
            outsiders,
            address,
            run,
            entries,
            copies,
            evidence,
        }
    }
}

/// Puts the auditor's reasons before the detail of an `objects` check that found something absent.
fn explain_absence(objects: &mut Check, facts: &[Fact]) {
    let reasons =
        facts.iter().filter(|fact| matches!(fact, Fact::Erased { .. } | Fact::Withheld { .. }));
    let reasons = Vec::from_iter(reasons.map(Fact::to_string)).join("; ");
    if objects.result == Outcome::Unchecked && !reasons.is_empty() {
        objects.detail =
            format!("{reasons}. If you hold a copy, pass it with --with ({})", objects.detail);
    }
}
