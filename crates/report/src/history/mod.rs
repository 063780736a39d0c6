//! A target over time: every recording and run that its log holds, finished or not.
//!
//! A history shows what the log and its runs state. It verifies nothing.

mod item;
mod later_withheld;
mod reviews;
mod run_details;
mod trend;
mod warnings;

use std::collections::{BTreeSet, HashMap, HashSet};

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::FULL;
use counterfoil_format::object::{Address, File, Kind, Object, Run, Series};
use counterfoil_format::scores::Scores;
use counterfoil_verify::changes::{self, Aspect, Effect};
use counterfoil_verify::findings::{Attester, Fact, Finding};
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::release_state::ReleaseState;
use counterfoil_verify::source::{Location, Log, Source, ahead};
use counterfoil_verify::statements::Statements;
use counterfoil_verify::timeline::Timeline;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

pub use item::{Answer, ItemHistory, Mark};
pub use later_withheld::LaterWithheld;
pub use run_details::RunDetails;
pub use trend::{Direction, Point, Trend};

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
    /// Those changes that lower the bar or put another test in its place, and those that may.
    pub bar_moved: Vec<BarMove>,
    /// Its rechecks, and its owner's replies without their free text, which the run's own page has.
    #[serde(rename = "statements")]
    pub outside_word: Vec<Finding>,
    /// A bar that is looser than the defaults, evidence from a retracted run, and reviews not applied.
    pub warnings: Vec<Finding>,
    #[serde(skip)]
    pub run: Option<Run>,
    /// The index of its entry or, for a review, of the run that it reviews. Events are in this order.
    #[serde(skip)]
    pub place: u64,
    /// Whether the log has an erasure of the very object that its entry names.
    #[serde(skip)]
    erased: bool,
    /// The key that signed its entry.
    #[serde(skip)]
    key: [u8; 32],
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
        let runs = events.iter().enumerate().filter(|(_, event)| event.stands());
        let runs: Vec<_> = runs.filter_map(|(at, event)| Some((at, event.run.as_ref()?))).collect();
        let mark = |pair: &[(usize, &Run)]| {
            (pair[1].0, changes::of_method(source, harnesses, pair[0].1, pair[1].1))
        };
        ahead::evidence(source, runs.iter().map(|run| run.1), &[Kind::Dataset], |_| false);
        let is_settings = |file: &File| file.path.extension() != "jsonl";
        ahead::evidence(source, runs.iter().map(|run| run.1), &[Kind::Judge], is_settings);
        for (at, changes) in runs.par_windows(2).map(mark).collect::<Vec<_>>() {
            events[at].method_changed = changes.changed();
            let moves = changes.list.into_iter().filter(|change| change.effect <= Effect::MayMove);
            let moves = moves
                .map(|own| BarMove { certain: own.effect == Effect::Moves, detail: own.detail });
            events[at].bar_moved = moves.collect();
        }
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

/// A recheck, or a reply without the words that could quote an answer.
fn in_brief(mut fact: Fact) -> Option<Finding> {
    match &mut fact {
        Fact::Replied { reply, .. } => (reply.from, reply.remark.comment) = (None, String::new()),
        Fact::Rechecked { .. } => {}
        _ => return None,
    }
    Some(fact.into())
}

/// The recordings among some entries, finished or not, in the order in which they were logged.
pub(crate) fn recordings(entries: &[Logged]) -> Vec<Address> {
    let is_recording = |logged: &&Logged| matches!(logged.kind, Kind::Recording | Kind::Unfinished);
    entries.iter().filter(is_recording).map(|logged| logged.subject).collect()
}

/// The targets of the runs that a source offers.
pub fn targets(source: &dyn Source) -> Result<Vec<(Address, Series)>> {
    fn held<T: Object>(source: &dyn Source, address: &Address) -> Option<Result<(Address, T)>> {
        let decode = |bytes: Vec<u8>| Ok((*address, T::decode(&bytes)?));
        source.encoded(address).transpose().map(|bytes| bytes.and_then(decode))
    }
    ahead::log(source);
    let runs = source.runs()?;
    let logged = series_in_log(source, runs.len()).unwrap_or_default();
    ahead::objects(source, runs.iter().filter(|run| !logged.contains_key(run)).copied());
    let series = runs.par_iter().filter_map(|run| match logged.get(run) {
        Some(series) => Some(Ok(*series)),
        None => Some(held::<Run>(source, run)?.map(|(_, run)| run.series)),
    });
    let series = series.collect::<Result<BTreeSet<_>>>()?;
    ahead::logged(source, series.iter().copied());
    series.iter().filter_map(|series| held(source, series)).collect()
}

/// The series of each run, if a distant log tells that in fewer requests than its `runs` would.
fn series_in_log(source: &dyn Source, runs: usize) -> Option<HashMap<Address, Address>> {
    let log = source.is_distant().then(|| Log::open(source).ok())??;
    let is_quicker = 2 * log.checkpoint().size / u64::from(FULL) < runs as u64;
    let found =
        is_quicker.then(|| log.scan(0..u64::MAX, |entry| entry.kind == Kind::Run).ok())??;
    found.iter().map(|logged| Some((logged.subject, logged.series?))).collect()
}

/// The entries of some targets from an index on, and the erasures. None can be hidden from this,
/// so it is an error if one from a later version may be among them.
pub fn entries(log: &Log, series: &[Address], from: u64) -> Result<Vec<Logged>> {
    let found = log.scan_with_later(from..u64::MAX, |entry| {
        matches!(entry.kind, Kind::Erasure | Kind::Retraction)
            || entry.series.is_some_and(|own| series.contains(&own))
    })?;
    let unread = found.later.iter().find(|later| series.iter().any(|own| later.may_be_in(*own)));
    unread.map_or(Ok(found.known), |later| Err(later.error()))
}

/// The index of the earliest entry of a run and its recording.
pub fn start_of(log: &Log, address: &Address, run: &Run) -> Result<u64> {
    let recording = run.objects.get(&Kind::Recording);
    let recorded = recording.and_then(|own| log.find(Kind::Recording, own, Some(run.series)).ok());
    let sealed = log.find(Kind::Run, address, Some(run.series))?.index;
    Ok(recorded.map_or(sealed, |logged| logged.index.min(sealed)))
}

/// The runs and the other recordings among some entries, without their marks of method.
pub fn events(source: &dyn Source, entries: &[Logged], timeline: &Timeline) -> Result<Vec<Event>> {
    let dated = |logged: &Logged| Dated {
        address: logged.subject,
        index: logged.index,
        claimed: logged.claimed(),
        witnessed: timeline.witnessed(logged.index),
        witnessed_untrusted: timeline
            .earliest(logged.index)
            .filter(|seen| !seen.trusted)
            .map(|seen| seen.time),
    };
    let of_kind = |kind| entries.iter().filter(move |logged| logged.kind == kind);
    let mut about: HashMap<Address, Vec<&Logged>> = HashMap::new();
    for (subject, logged) in entries.iter().filter_map(|logged| Some((logged.about?, logged))) {
        about.entry(subject).or_default().push(logged);
    }
    let erasures: Vec<&Logged> = of_kind(Kind::Erasure).collect();
    let erased: HashSet<Address> = erasures.iter().filter_map(|logged| logged.about).collect();
    // Where a recording is logged twice, the first entry dates it.
    let recordings: HashMap<_, _> =
        of_kind(Kind::Recording).rev().map(|logged| (logged.subject, logged)).collect();
    let bare = |state, logged: &Logged| Event {
        state,
        absence: None,
        place: logged.index,
        erased: erased.contains(&logged.subject),
        bar_moved: Vec::new(),
        outside_word: Vec::new(),
        entry: dated(logged),
        recording: None,
        scores: None,
        reviewed: None,
        superseded: false,
        release: ReleaseState::default(),
        confidential: false,
        method_changed: BTreeSet::new(),
        warnings: Vec::new(),
        run: None,
        key: *logged.key(),
    };
    let graded = |logged| -> Result<Event> {
        let mut event = bare(State::Withheld, logged);
        let address = event.entry.address;
        let run = source.encoded(&address)?.map(|bytes| Run::decode(&bytes)).transpose()?;
        let notices = about.get(&address).into_iter().flatten().chain(&erasures).copied();
        event.release = ReleaseState::of(source, address, notices)?;
        if let Some(run) = run {
            let held = |part: &Address| !matches!(source.open(&Location::Object(*part)), Ok(None));
            let mut withheld =
                event.release.withheld.keys().filter_map(|kind| run.objects.get(kind));
            // A release that cannot be read may withhold anything.
            event.confidential = event.release.basis.is_none()
                || withheld.any(held)
                || event.release.holds_withheld_items(source, &run);
            let recording = run.objects.get(&Kind::Recording).and_then(|own| recordings.get(own));
            (event.state, event.recording) = (State::Graded, recording.map(|logged| dated(logged)));
            (event.scores, event.run) = (Some(run.scores.clone()), Some(run));
        } else {
            event.absence = Some(match event.release.released {
                _ if event.erased => Absence::Erased,
                Some(_) => Absence::Elsewhere,
                None => Absence::Unreleased,
            });
        }
        Ok(event)
    };
    let runs: Vec<&Logged> = of_kind(Kind::Run).collect();
    if source.is_distant() {
        let notices = runs.iter().filter_map(|run| about.get(&run.subject)).flatten();
        let is_read = |own: &&&Logged| {
            matches!(own.kind, Kind::Release | Kind::Correction | Kind::Retraction)
        };
        let wanted = runs.iter().chain(notices.filter(is_read)).chain(&erasures);
        source.expect_logged(&Vec::from_iter(wanted.copied()));
    }
    let mut events: Vec<Event> = runs.into_par_iter().map(graded).collect::<Result<_>>()?;

    let read = events.iter().filter_map(|event| event.run.as_ref());
    ahead::evidence(source, read, &[Kind::Judge, Kind::Harness], |_| false);
    reviews::mark(source, entries, &mut events);

    let pilots = entries.iter().filter(|logged| logged.is_pilot());
    let pilots: HashSet<_> = pilots.map(|logged| logged.subject).collect();
    let mut shown: HashSet<Address> =
        events.iter().filter_map(|event| Some(event.recording?.address)).collect();
    for logged in entries {
        let state = match logged.kind {
            Kind::Recording if shown.insert(logged.subject) => State::Recorded,
            Kind::Unfinished if logged.about.is_some_and(|of| pilots.contains(&of)) => State::Pilot,
            Kind::Unfinished => State::Unfinished,
            Kind::Attempt if !about.contains_key(&logged.subject) => State::Started,
            _ => continue,
        };
        events.push(bare(state, logged));
    }
    events.sort_by_key(|event| (event.place, event.entry.index));
    Ok(events)
}
