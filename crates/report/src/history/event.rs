//! One run or recording in a history, and what may be shown of it.

use std::collections::BTreeSet;

use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::scores::Scores;
use counterfoil_verify::changes::Aspect;
use counterfoil_verify::findings::{Attester, Fact, Finding};
use counterfoil_verify::release_state::ReleaseState;
use counterfoil_verify::source::Source;
use counterfoil_verify::statements::Statements;
use jiff::Timestamp;
use serde::Serialize;

use crate::order::Place;

/// A run, or a recording that no run here grades.
#[derive(Debug, Clone, Serialize)]
pub struct Event {
    pub state: State,
    /// Why a run cannot be read here.
    pub absence: Option<Absence>,
    #[serde(flatten)]
    pub entry: Dated,
    /// The recording that a run graded, if its entry is among those that were read.
    pub recording: Option<Dated>,
    pub scores: Option<Scores>,
    /// Whether it is a run whose marks people reviewed. Absent if it is no run that can be read.
    pub reviewed: Option<bool>,
    /// Whether a later run is this one after review, and so takes its place in the trends.
    pub superseded: bool,
    #[serde(rename = "standing")]
    pub release: ReleaseState,
    /// Whether it is a run that is not released, or one whose withheld parts the source holds.
    pub confidential: bool,
    /// How a run's method differs from that of the last run before it that stands.
    pub method_changed: BTreeSet<Aspect>,
    /// Those changes that lower the bar or put another test in its place, and those that may. A
    /// retracted run before it counts here too.
    pub bar_moved: Vec<BarMove>,
    /// Its rechecks, and its owner's replies without their free text, which the run's own page has.
    #[serde(rename = "statements")]
    pub outside_word: Vec<Finding>,
    /// A bar that is looser than the defaults, evidence from a retracted run, and reviews not applied.
    pub warnings: Vec<Finding>,
    #[serde(skip)]
    pub run: Option<Run>,
    /// Events are in this order.
    #[serde(skip)]
    pub place: Place,
    /// Whether the log has an erasure of the very object that its entry names.
    #[serde(skip)]
    pub(super) erased: bool,
    /// The key that signed its entry.
    #[serde(skip)]
    pub(super) key: [u8; 32],
}

/// How far an event got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// A recording was begun, and nothing of it was sealed.
    Started,
    /// A recording stopped early.
    Unfinished,
    /// A few answers that were recorded to be read, and never graded.
    Pilot,
    Recorded,
    Graded,
    /// A run is logged, and its content is not here.
    Withheld,
}

/// Why the content of a logged run is not in a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Absence {
    Unreleased,
    Erased,
    /// It was released, and this copy lacks it, as a pack of another run does.
    Elsewhere,
}

/// One way in which a run's test may be easier than that of the run before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct BarMove {
    /// If not, only `compare` can tell.
    pub certain: bool,
    pub detail: String,
}

/// An entry of the log, with both kinds of date.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Dated {
    pub address: Address,
    pub index: u64,
    /// By the auditor's clock.
    pub claimed: Timestamp,
    /// It existed by then, says an outsider whom the user trusts.
    pub witnessed: Option<Timestamp>,
    /// Failing that, the word of any other outsider, who could be the auditor under another key.
    pub witnessed_untrusted: Option<Timestamp>,
}

impl Event {
    pub fn is_retracted(&self) -> bool {
        self.release.is_retracted()
    }

    /// Whether it counts in the trends.
    pub fn stands(&self) -> bool {
        !self.is_retracted() && !self.superseded
    }

    /// All that a reader must see with it.
    pub fn notices(&self) -> impl Iterator<Item = Fact> {
        let warnings = self.warnings.iter().map(|warning| warning.fact.clone());
        self.release.notices(self.run.as_ref(), true).chain(warnings)
    }

    /// Whether the answers, or one item's, were destroyed and not only kept back.
    pub fn is_erased(&self, id: Option<&str>) -> bool {
        let recording = self.run.as_ref().and_then(|run| run.objects.get(&Kind::Recording));
        let copies = self.release.copies.iter();
        let mut items = copies.filter_map(|copy| copy.withheld.get(id?));
        self.erased
            || self.release.erased.iter().any(|erased| Some(&erased.address) == recording)
            || items.any(|item| item.cause.is_erasure())
    }

    /// Its rechecks and replies, for a reader who has pinned no key.
    pub fn statements(&self, source: &dyn Source) -> Vec<Fact> {
        let release = &self.release;
        let mut all = Statements::logged(source, self.entry.address, &release.statements);
        let withholds = !release.withheld.is_empty() || !release.withheld_items.is_empty();
        if withholds && (self.confidential || source.is_working_ledger())
            || release.may_quote_erased(source)
        {
            all.withhold_words();
        }
        let mut facts = all.facts(release.disclosed.is_some(), |key| {
            if key.public == self.key { Attester::Auditor } else { Attester::Unknown }
        });
        facts.retain(|fact| match fact {
            Fact::RepliedToItem { reply, .. } => self.shows_item(Kind::Recording, &reply.id),
            other => !matches!(other, Fact::Attested { .. }),
        });
        facts
    }

    /// Whether text from this part of the run may be quoted, where the source holds it.
    pub fn shows(&self, kind: Kind) -> bool {
        !self.release.withheld.contains_key(&kind)
    }

    /// The same for one item's text.
    pub fn shows_item(&self, kind: Kind, id: &str) -> bool {
        self.shows(kind) && !self.release.withheld_items.contains_key(id)
    }

    /// When it was graded, by the auditor's clock, if it is a run.
    pub fn graded(&self) -> Option<Timestamp> {
        matches!(self.state, State::Graded | State::Withheld).then_some(self.entry.claimed)
    }

    /// The recording that this is, or that it graded.
    pub fn recorded(&self) -> Option<&Dated> {
        match self.state {
            State::Graded | State::Withheld => self.recording.as_ref(),
            _ => Some(&self.entry),
        }
    }
}
