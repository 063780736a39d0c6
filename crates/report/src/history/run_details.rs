//! One run, told in full.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::findings::Fact;
use counterfoil_verify::harness::{Evidence, Harnesses, builtin};
use counterfoil_verify::review::Account;
use counterfoil_verify::source::Source;

use super::event::Event;
use super::target::History;
use crate::story::Story;

/// A run, with the findings that its source holds.
#[derive(Debug, Clone)]
pub struct RunDetails {
    pub target: String,
    pub origin: String,
    pub event: Event,
    pub story: Story,
    /// Rechecks, and the owner's replies.
    pub statements: Vec<Fact>,
    pub review: Option<Account>,
    /// What graded it, and what that is known to get wrong.
    pub grader: Option<String>,
    pub known_errors: Option<&'static str>,
}

impl RunDetails {
    /// The details of one run of a history.
    pub fn of(
        source: &dyn Source,
        harnesses: Harnesses,
        history: &History,
        run: Address,
    ) -> Result<Self> {
        let mut details = Self::without_evidence(source, history, run)?;
        let Event { run: sealed, release, .. } = &details.event;
        let sealed = sealed.as_ref().ok_or_else(|| absent(run))?;
        let evidence = Evidence::of(source, sealed)?.or_partial(&release.copies)?;
        details.story = Story::of(&evidence, harnesses, release)?;
        details.review = Account::of(&evidence);
        if let Some(review) = &mut details.review {
            review.withhold_reasons(|kind, id| details.event.shows_item(kind, id));
        }
        details.grader = harnesses.of(&evidence).ok().map(|adapter| adapter.describe());
        let rules = builtin::rules(evidence.trees.get(&Kind::Harness));
        details.known_errors = rules.and_then(|rules| rules.known_errors);
        Ok(details)
    }

    /// Only what the log and the run itself state.
    pub fn without_evidence(source: &dyn Source, history: &History, run: Address) -> Result<Self> {
        let event = history.events.iter().find(|event| event.entry.address == run);
        let event = event.ok_or_else(|| absent(run))?;
        Ok(Self {
            target: history.target.clone(),
            origin: history.origin.clone(),
            event: event.clone(),
            story: Story::default(),
            statements: event.statements(source),
            review: None,
            grader: None,
            known_errors: None,
        })
    }

    /// Evidence that cannot be read must not hold up a disclosure, a correction or an erasure.
    pub fn as_far_as_readable(
        source: &dyn Source,
        harnesses: Harnesses,
        history: &History,
        run: Address,
    ) -> Result<Self> {
        Self::of(source, harnesses, history, run)
            .or_else(|_| Self::without_evidence(source, history, run))
    }
}

fn absent(run: Address) -> Error {
    Error::Unfinished(format!("the run {} cannot be read here", run.short()))
}
