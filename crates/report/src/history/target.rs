//! One target's events together, and which of them is its latest word.

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind, Run, Series};
use counterfoil_format::scores::Scores;
use counterfoil_verify::findings::{Fact, Finding};
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::timeline::Timeline;
use serde::Serialize;

use super::entries::{recordings, start_of};
use super::event::{Event, State};
use super::events::events;
use super::later_withheld::LaterWithheld;
use super::trend::{self, Trend};
use super::{method, warnings};

/// One target's recordings and runs, oldest first.
#[derive(Debug, Clone, Serialize)]
pub struct History {
    pub target: String,
    /// The log's name.
    pub origin: String,
    /// Whether it shows anything that is not yet public: a run, or the target's name.
    pub confidential: bool,
    /// The last run that can be read here and is not retracted.
    pub latest: Option<Address>,
    /// How many runs that are not retracted were logged after it, and cannot be read here.
    pub later_unread: usize,
    pub events: Vec<Event>,
    pub trends: Vec<Trend>,
}

impl History {
    /// The history that these entries of one target tell, with what `source` holds of them.
    pub fn of(
        source: &dyn Source,
        harnesses: Harnesses,
        origin: &str,
        target: &str,
        entries: &[Logged],
        timeline: &Timeline,
    ) -> Result<Self> {
        let mut history =
            Self::without_trends(source, harnesses, origin, target, entries, timeline)?;
        history.trends = trend::of(&history.events, &recordings(entries), source, harnesses);
        Ok(history)
    }

    /// The same without the trends, for which whole runs must be read.
    pub fn without_trends(
        source: &dyn Source,
        harnesses: Harnesses,
        origin: &str,
        target: &str,
        entries: &[Logged],
        timeline: &Timeline,
    ) -> Result<Self> {
        let mut events = events(source, entries, timeline)?;
        method::mark(source, harnesses, &mut events);
        let stated = events.iter().flat_map(|event| &event.release.statements);
        source.expect_logged(&Vec::from_iter(stated));
        for event in events.iter_mut().filter(|event| !event.release.statements.is_empty()) {
            event.outside_word =
                event.statements(source).into_iter().filter_map(in_brief).collect();
        }
        warnings::add(source, harnesses, entries, &mut events);
        let confidential = events.iter().any(|event| event.confidential)
            || events.iter().all(|event| event.run.is_none());
        let standing = || events.iter().rev().filter(|event| !event.is_retracted());
        let since = standing().take_while(|event| event.run.is_none());
        Ok(Self {
            latest: standing().find(|event| event.run.is_some()).map(|event| event.entry.address),
            later_unread: since.filter(|event| event.state == State::Withheld).count(),
            target: target.into(),
            origin: origin.into(),
            confidential,
            trends: Vec::new(),
            events,
        })
    }

    /// The history of one run's target, from that run's recording on. `entries` gives the entries
    /// of a series, and `timeline` what outsiders have signed, from an index on.
    pub fn around(
        source: &dyn Source,
        harnesses: Harnesses,
        address: Address,
        entries: impl FnOnce(&Log, Address, u64) -> Result<Vec<Logged>>,
        timeline: impl FnOnce(u64) -> Timeline,
    ) -> Result<Self> {
        let (run, log) = (source.object::<Run>(&address)?, Log::open(source)?);
        let start = start_of(&log, &address, &run)?;
        let mut entries = entries(&log, run.series, start)?;
        entries.retain(|logged| logged.kind != Kind::Run || logged.subject == address);
        let target = source.object::<Series>(&run.series)?.target;
        Self::of(source, harnesses, &log.checkpoint().origin, &target, &entries, &timeline(start))
    }

    /// Withholds what was barred after its release. Whatever quotes a history needs this first.
    pub fn withhold(&mut self, bars: &LaterWithheld) {
        self.events.iter_mut().for_each(|event| bars.apply(event));
        self.confidential |= self.events.iter().any(|event| event.confidential);
    }

    /// The event of the `latest` run, with its scores.
    pub fn latest(&self) -> Option<(&Event, &Scores)> {
        self.runs().rfind(|(event, _)| Some(event.entry.address) == self.latest)
    }

    /// The runs that can be read here, oldest first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = (&Event, &Scores)> {
        self.events.iter().filter_map(|event| Some((event, event.scores.as_ref()?)))
    }
}

/// A recheck, or a reply without the words that could quote an answer.
fn in_brief(mut fact: Fact) -> Option<Finding> {
    match &mut fact {
        Fact::Replied { reply, .. } => (reply.from, reply.remark.comment) = (None, String::new()),
        Fact::Rechecked { .. } => {}
        _ => return None,
    }
    Some(fact.into())
}
