//! `latest` and a target's name, as stand-ins for a run's address.
//!
//! Both are looked up in the log itself, and never in a source's list of runs, which a host could
//! edit. If the log's newest run cannot be had, that is an error: an older one never takes its place.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::{Entry, LaterEntry};
use counterfoil_format::object::{Address, Kind, Object, Series};
use counterfoil_format::text::{shell, some_of};
use counterfoil_report::order::{Place, Reviews};
use counterfoil_verify::memory::{Memory, Seen};
use counterfoil_verify::source::{Log, SMALL_LOG, Scanned, Source, ahead};
use jiff::Timestamp;
use rayon::prelude::*;

const LATEST: &str = "latest";
/// Marks a target's name that could be taken for something else.
const TARGET: &str = "target:";

/// A word that stands for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunName<'a> {
    /// The run that was sealed last.
    Latest,
    /// The newest run of this target. A review is as new as the run that it reviews.
    Target(&'a str),
}

/// A run, as the log lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedRun {
    pub address: Address,
    /// Absent if the source does not say.
    pub target: Option<String>,
    pub claimed: Timestamp,
    /// The machine-graded run, if this is a review of one.
    pub review_of: Option<Address>,
    place: Place,
    series: Option<Address>,
}

/// Every run in a source's log, oldest first.
pub struct RunList<'a> {
    source: &'a dyn Source,
    head: Checkpoint,
    runs: Vec<ListedRun>,
    /// The series that must be published, since the log releases one of their runs.
    public: BTreeSet<Address>,
    later: Vec<LaterEntry>,
}

impl<'a> RunName<'a> {
    pub fn of(word: &'a str) -> Self {
        match word.strip_prefix(TARGET) {
            Some(target) => Self::Target(target),
            None if word == LATEST => Self::Latest,
            None => Self::Target(word),
        }
    }

    /// The word of a command that can only mean this target.
    pub fn only_target(target: &str) -> String {
        shell(&format!("{TARGET}{target}")).into()
    }
}

impl<'a> RunList<'a> {
    pub fn read(source: &'a dyn Source) -> Result<Self> {
        ahead::log(source);
        let log = Log::open(source)?;
        let mut first = 0;
        if source.is_pack() && log.checkpoint().size > SMALL_LOG {
            // Such a pack holds the log only from its own run on.
            let own = source.runs()?.into_iter().map(|run| log.find(Kind::Run, &run, None));
            let own = own.collect::<Result<Vec<_>>>()?;
            first = own.iter().map(|logged| logged.index).min().unwrap_or_default();
        }
        let wanted = |entry: &Entry| {
            entry.kind == Kind::Run
                || matches!(entry.kind, Kind::Judge | Kind::Release) && entry.about.is_some()
        };
        let Scanned { known, later } = log.scan_with_later(first..u64::MAX, wanted)?;
        let series = BTreeSet::from_iter(known.iter().filter_map(|logged| logged.series));
        ahead::objects(source, series.iter().copied());
        let name = |series: &Address| {
            let decoded = source.encoded(series)?.map(|bytes| Series::decode(&bytes));
            Ok((*series, decoded.transpose()?.map(|series| series.target)))
        };
        let names: BTreeMap<_, _> = series.par_iter().map(name).collect::<Result<_>>()?;

        let (reviews, mut seen) = (Reviews::among(&known), BTreeSet::new());
        let of_kind = |kind| known.iter().filter(move |logged| logged.kind == kind);
        let runs = of_kind(Kind::Run).filter(|logged| seen.insert(logged.subject));
        let runs = Vec::from_iter(runs.map(|logged| ListedRun {
            address: logged.subject,
            target: logged.series.and_then(|series| names[&series].clone()),
            claimed: logged.claimed(),
            review_of: reviews.of(&logged.subject, None),
            place: reviews.place(&logged.subject, None).unwrap_or(Place::of_entry(logged.index)),
            series: logged.series,
        }));
        let public = of_kind(Kind::Release).filter_map(|logged| logged.series).collect();
        Ok(Self { source, head: log.checkpoint().clone(), runs, public, later })
    }

    /// Whether some run is known to be of this target.
    pub fn has_target(&self, target: &str) -> bool {
        self.of(RunName::Target(target)).next().is_some()
    }

    /// The run that a name stands for.
    pub fn newest(&self, name: RunName) -> Result<&ListedRun> {
        // A late review of an old run is not the news about a target.
        let place = |run: &&ListedRun| match name {
            RunName::Latest => Place::of_entry(run.place.sealed),
            RunName::Target(_) => run.place,
        };
        let Some(newest) = self.of(name).max_by_key(place) else { return self.none_is(name) };
        if name == RunName::Latest
            && let Some(other) = self.of(RunName::Target(LATEST)).next_back()
            && other != newest
        {
            bail!(
                Input,
                "`latest` could mean the newest run, {}, or the target that is named latest. Give the run's address, or write {}",
                newest.address.short(),
                RunName::only_target(LATEST)
            );
        }
        self.check_nothing_unread_after(name, newest)?;
        self.check_is_here(name, newest)
    }

    /// The last two runs of one target, the earlier first. A run and its reviews count as one run,
    /// for which the newest review stands.
    pub fn last_two(&self, name: RunName) -> Result<[&ListedRun; 2]> {
        let newest = self.newest(name)?;
        let own = self.runs.iter().filter(|run| run.is_of_same_target(newest));
        let audits = BTreeMap::from_iter(own.map(|run| (run.place.audit, run)));
        let Some(&[earlier, later]) = Vec::from_iter(audits.into_values()).last_chunk() else {
            bail!(
                Input,
                "{} has only one run here, so there is nothing to compare it with. A review of a run does not count as another run",
                newest.target.as_deref().unwrap_or("that target")
            );
        };
        self.check_nothing_unread_after(name, earlier)?;
        Ok([self.check_is_here(name, earlier)?, self.check_is_here(name, later)?])
    }

    /// Whether the name can mean no other run than its newest, which may be a review of the only other.
    pub fn means_one_run(&self, name: RunName) -> bool {
        match Vec::from_iter(self.of(name))[..] {
            [_] => true,
            [first, second] => second.review_of == Some(first.address),
            _ => false,
        }
    }

    /// Refuses a copy of the log that may lack the newest run, as a longer copy `at_hand` or the
    /// user's memory shows.
    pub fn check_is_current(
        &self,
        name: RunName,
        at_hand: Option<&dyn Source>,
        memory: &dyn Memory,
    ) -> Result<()> {
        let Checkpoint { origin, size, .. } = &self.head;
        let size_of = |source: &dyn Source| {
            let head = head_of(source)?;
            (head.origin == *origin).then_some(head.size)
        };
        let (own, mut known) = (self.newest(name)?, *size);
        if let Some(longer) = at_hand.filter(|source| size_of(*source) > Some(*size)) {
            let longer = RunList::read(longer)?;
            let is_meant = |run: &&ListedRun| name == RunName::Latest || run.is_of_same_target(own);
            if let Some(newer) =
                longer.runs.iter().rfind(is_meant).filter(|run| run.place.sealed >= *size)
            {
                bail!(
                    Unfinished,
                    "this copy of the log is out of date: your ledger holds a newer run, {}. To use the older run that is here, give its address, {}",
                    newer.address.short(),
                    own.address.short()
                );
            }
            known = longer.head.size;
        }
        match seen_longer(self.source, memory) {
            Some(seen) if seen > known => bail!(
                Unfinished,
                "this copy of the log has {size} entries, and you have seen it with {seen}, so it may lack the newest run. Get a newer copy, or give the address of the run that is here, {}",
                own.address.short()
            ),
            _ => Ok(()),
        }
    }

    fn of(&self, name: RunName) -> impl DoubleEndedIterator<Item = &ListedRun> {
        self.runs.iter().filter(move |run| match name {
            RunName::Latest => true,
            RunName::Target(target) => run.target.as_deref() == Some(target),
        })
    }

    fn none_is<T>(&self, name: RunName) -> Result<T> {
        let targets = BTreeSet::from_iter(self.runs.iter().filter_map(|run| run.target.as_ref()));
        match name {
            RunName::Latest => {
                bail!(Input, "there is no run here yet; `counterfoil seal` makes one")
            }
            RunName::Target(word) => bail!(
                Input,
                "{word:?} is not an address, `latest`, or the name of a target that has a run here{}",
                if targets.is_empty() {
                    String::new()
                } else {
                    format!(". The targets are: {}", some_of(targets))
                }
            ),
        }
    }

    /// A newer run could hide in an entry that this build cannot read, or in a series whose name the
    /// host has taken away.
    fn check_nothing_unread_after(&self, name: RunName, run: &ListedRun) -> Result<()> {
        let may_be_meant = |later: &&LaterEntry| {
            later.index > run.place.sealed
                && (name == RunName::Latest || run.series.is_none_or(|own| later.may_be_in(own)))
        };
        if let Some(later) = self.later.iter().find(may_be_meant) {
            return Err(later.error().about("the log may hold a newer run"));
        }
        let is_hidden = |other: &&ListedRun| {
            other.place.sealed > run.place.sealed
                && other.target.is_none()
                && other.series.is_some_and(|series| self.public.contains(&series))
        };
        match self.runs.iter().find(is_hidden).filter(|_| self.source.is_whole()) {
            Some(hidden) => bail!(
                Unfinished,
                "this source should say which target the newer run {} is of, and it does not. Get a whole copy, or give a run's address",
                hidden.address.short()
            ),
            None => Ok(()),
        }
    }

    fn check_is_here<'r>(&self, name: RunName, run: &'r ListedRun) -> Result<&'r ListedRun> {
        if self.source.encoded(&run.address)?.is_some() {
            return Ok(run);
        }
        let offered = self.source.runs()?;
        let others = self.of(name).rev().filter(|other| offered.contains(&other.address));
        let others = Vec::from_iter(others.map(|other| other.address.short()));
        bail!(
            Unfinished,
            "that name stands for run {}, which the log lists on {}, but which is not published here. {}",
            run.address.short(),
            run.claimed.strftime("%F"),
            match others.is_empty() {
                true => "No other run is here either".into(),
                false =>
                    format!("To use another, give its address. Newest first: {}", some_of(others)),
            }
        )
    }
}

/// The size at which this user has seen the log, if the source's copy is shorter.
pub fn seen_longer(source: &dyn Source, memory: &dyn Memory) -> Option<u64> {
    let own = head_of(source)?;
    Some(head_of(&Seen::open(memory, &own.origin))?.size).filter(|seen| *seen > own.size)
}

fn head_of(source: &dyn Source) -> Option<Checkpoint> {
    Checkpoint::parse_unverified(&source.note().ok()?).ok()
}

impl ListedRun {
    fn is_of_same_target(&self, other: &Self) -> bool {
        self.series == other.series || self.target.is_some() && self.target == other.target
    }
}
