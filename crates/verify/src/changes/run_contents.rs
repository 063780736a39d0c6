//! All that can be read of one run.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{File, Kind, Run};
use counterfoil_format::scores::Summary;

use crate::harness::{Evidence, Harnesses, PartialCopy, Transcript};
use crate::review::Account;
use crate::source::{Source, ahead};

/// A run, read as far as its source holds it.
pub struct RunContents<'a> {
    pub run: Run,
    pub evidence: Evidence<'a>,
    pub summary: Summary,
    pub transcript: Transcript,
    pub review: Option<Account>,
}

impl<'a> RunContents<'a> {
    /// What is absent or beyond this build is left empty. Wrong bytes are an error. Rows
    /// that the source lacks are read from one of the run's `copies`.
    pub fn of(
        source: &'a dyn Source,
        harnesses: Harnesses,
        run: Run,
        copies: &[PartialCopy],
    ) -> Result<Self> {
        ahead::evidence(source, [&run], &Kind::EVIDENCE, Self::may_read);
        let evidence = Evidence::of(source, &run)?.or_partial(copies)?;
        Self::of_evidence(harnesses, run, evidence)
    }

    /// Whether a file of a run may be needed for its contents.
    pub fn may_read(file: &File) -> bool {
        !["digest", "md", "html"].contains(&&*file.path.extension())
    }

    /// The same, from some part or form of the run's evidence.
    pub fn of_evidence(harnesses: Harnesses, run: Run, evidence: Evidence<'a>) -> Result<Self> {
        let (summary, transcript) = rayon::join(
            || harnesses.of(&evidence)?.summary(&evidence),
            || harnesses.transcript(&evidence),
        );
        let headline = || Summary { scores: run.scores.clone(), items: Vec::new() };
        let summary = unless_absent(summary)?.unwrap_or_else(headline);
        let transcript = unless_absent(transcript)?.unwrap_or_default();
        Ok(Self { run, review: Account::of(&evidence), evidence, summary, transcript })
    }

    /// Whether the copy that is read leaves this item out.
    pub fn lacks(&self, id: &str) -> bool {
        self.evidence.withheld().is_some_and(|withheld| withheld.get(id).is_some())
    }

    /// Whether the target is known to have given the same thing for an item in both runs.
    pub fn same_answer(&self, other: &Self, id: &str) -> bool {
        let (old, new) = (&self.transcript, &other.transcript);
        match (old.answers.get(id), new.answers.get(id)) {
            (Some(before), Some(after)) if before.repeats.len() == after.repeats.len() => {
                before == after
            }
            (Some(before), Some(after)) => {
                before.says_the_same(after) && !before.varies() && !after.varies()
            }
            // What is scored and was never asked is a check of the interface.
            (None, None)
                if old.interface.is_some()
                    && !old.questions.contains_key(id)
                    && !self.lacks(id)
                    && !other.lacks(id) =>
            {
                old.interface == new.interface
            }
            _ => self.shares(other, Kind::Recording),
        }
    }

    /// Whether both runs name the very same object of this kind.
    pub fn shares(&self, other: &Self, kind: Kind) -> bool {
        self.run.objects.get(&kind).is_some_and(|own| other.run.objects.get(&kind) == Some(own))
    }
}

fn unless_absent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Unfinished(_) | Error::Input(_)) => Ok(None),
        other => other.map(Some),
    }
}
