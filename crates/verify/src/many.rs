//! Verifying every run that a source offers.

use std::str::FromStr;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::LaterEntry;
use counterfoil_format::object::{Address, Kind, Run};
use rayon::prelude::*;
use serde::Serialize;

use crate::findings::Finding;
use crate::progress;
use crate::results::borrowed;
use crate::source::ahead;
use crate::status::{Check, Status};
use crate::verification::Verification;
use crate::verifier::Verifier;

/// One of several jobs that share the runs between them, counted from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

/// The answers for several runs, and the worst of them.
#[derive(Debug, Clone, Serialize)]
pub struct Verifications {
    /// It is `Inconclusive` for a shard that holds no run.
    pub status: Status,
    /// The worst result of each check.
    pub checks: Vec<Check>,
    /// The prominent findings of every run.
    pub findings: Vec<Finding>,
    pub runs: Vec<Verification>,
}

impl Verifier<'_> {
    /// Verifies the offered runs side by side. A named harness vouches for the runs that it graded.
    pub fn verify_all(&self, shard: Option<Shard>) -> Result<Verifications> {
        let (mut offered, released) = (self.copy.source.runs()?, self.released());
        offered.extend(released.iter().flatten());
        // A shard may be empty, but a source with nothing to verify is not a pass.
        if offered.is_empty() {
            released.as_ref().map_err(Error::clone)?;
            bail!(Unfinished, "this source offers no run to verify");
        }
        let runs: Vec<Address> =
            offered.into_iter().filter(|run| shard.is_none_or(|shard| shard.holds(run))).collect();
        // Each log is read here, so that the runs do not each start to read it.
        for copy in [&self.copy].into_iter().chain(&self.newer).filter(|_| !runs.is_empty()) {
            let _ = copy.index();
        }
        let source = self.copy.source;
        if source.is_distant() {
            ahead::logged(source, runs.iter().copied());
            let read = Vec::from_iter(runs.iter().filter_map(|run| source.object::<Run>(run).ok()));
            ahead::logged(source, read.iter().flat_map(|run| run.objects.values().copied()));
            ahead::evidence(source, &read, &Kind::EVIDENCE, |_| true);
        }
        let bar = progress::steps("Verifying", runs.len() as u64, 3);
        let verify = |run: &Address| (self.verify_among(*run), bar.inc(1)).0;
        let mut runs: Vec<Verification> = runs.par_iter().map(verify).collect();
        runs.sort_by_key(|run| run.claimed);
        let mut checks: Vec<Check> = Vec::new();
        for check in runs.iter().flat_map(Verification::checks) {
            match checks.iter_mut().find(|worst| worst.name == check.name) {
                Some(worst) if check.result > worst.result => *worst = check.clone(),
                Some(_) => {}
                None => checks.push(check.clone()),
            }
        }
        if runs.is_empty() {
            borrowed(&self.copy.signers)?;
            borrowed(&self.copy.continuity)?;
            let nothing = "this shard holds none of the source's runs, so nothing was verified";
            checks.push(Check::new("shard", Err(Error::Unfinished(nothing.into()))));
        }
        let mut status =
            runs.iter().map(Verification::status).max().unwrap_or(Status::Inconclusive);
        if let Err(error) = released {
            let refuted = matches!(error, Error::Refuted(_));
            status = status.max(if refuted { Status::Failed } else { Status::Inconclusive });
            checks.push(Check::new(
                "runs",
                Err(error.about("the log may release more runs than these")),
            ));
        }
        let findings = runs.iter().flat_map(Verification::prominent).cloned().collect();
        Ok(Verifications { status, checks, findings, runs })
    }

    /// The runs that the log releases, which a host cannot hide by editing its list of runs.
    fn released(&self) -> Result<Vec<Address>> {
        if !self.copy.source.is_whole() {
            return Ok(Vec::new());
        }
        let log = borrowed(&self.copy.log)?;
        let released = |bundle| {
            let events = log.events_in(bundle)?;
            let known = events.known.iter().filter(|logged| logged.kind == Kind::Release);
            let later = events.later.iter().filter_map(LaterEntry::releases);
            Ok(Vec::from_iter(known.filter_map(|logged| logged.about).chain(later)))
        };
        Ok(log.each_bundle(&(0..u64::MAX), released)?.concat())
    }
}

impl Verifications {
    /// Whether this is a shard that rightly had nothing to do.
    pub fn is_empty_shard(&self) -> bool {
        self.runs.is_empty() && self.checks.iter().all(|check| check.name == "shard")
    }
}

impl Shard {
    /// By address, so that jobs which see the log at different sizes still leave no run out.
    fn holds(self, run: &Address) -> bool {
        run.0
            .first_chunk()
            .is_some_and(|start| u64::from_be_bytes(*start) % self.count == self.index)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => bail!(Input, "a shard is I/N, with I from 0 to N-1"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_is_in_exactly_one_shard_and_there_is_no_shard_past_the_last() {
        let shards = ["0/3", "1/3", "2/3"].map(|shard| shard.parse::<Shard>().unwrap());
        for run in (0..20).map(|byte| Address::of(&[byte])) {
            assert_eq!(shards.iter().filter(|shard| shard.holds(&run)).count(), 1);
        }
        assert!(["3/3", "4/3", "0/0"].iter().all(|shard| shard.parse::<Shard>().is_err()));
    }
}
