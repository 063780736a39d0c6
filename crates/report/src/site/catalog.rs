//! The released runs by target, how they follow and replace each other, and the version of each.

use std::collections::{BTreeMap, HashMap};

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::{Correction, Retraction};
use counterfoil_format::object::{Address, Kind, Series};
use counterfoil_format::scores::Verdict;
use counterfoil_verify::harness::{Harnesses, PartialCopy};
use counterfoil_verify::retracted::reused;
use counterfoil_verify::source::{Location, Source};
use counterfoil_verify::timeline::Timeline;
use jiff::Timestamp;

use super::publication::{Offered, Publication};
use super::reader::Reader;
use crate::history::{History, RunDetails};
use crate::html::Frame;
use crate::order::{self, Graded, Place, Reviews, Since};

pub struct Catalog<'a> {
    pub view: &'a dyn Publication,
    pub harnesses: Harnesses,
    /// The site's own address.
    pub url: Option<String>,
    pub timeline: Timeline,
    /// Oldest first. Runs name each other by their places here.
    pub runs: Vec<Listed<'a>>,
    pub targets: BTreeMap<Address, Target<'a>>,
    /// The entries that change the log's key.
    pub key_changes: Vec<&'a Logged>,
    pub reader: Reader<'a>,
    places: HashMap<Address, usize>,
}

pub struct Target<'a> {
    pub name: String,
    pub runs: Vec<usize>,
    pub entries: Vec<&'a Logged>,
}

pub struct Listed<'a> {
    pub offered: &'a Offered,
    pub graded: Timestamp,
    /// The entries that bear on it, in order.
    pub entries: Vec<&'a Logged>,
    /// Changes whenever those, or what is published of it, do.
    pub version: Address,
    /// Its neighbours among its target's runs.
    pub earlier: Option<usize>,
    pub later: Option<usize>,
    /// The run that it is compared with: the last before it that still stands.
    pub baseline: Option<usize>,
    /// The runs against which its bar is measured.
    pub yardsticks: Vec<(Since, usize)>,
    /// The retracted runs whose evidence it reuses.
    pub reuses: Vec<usize>,
    pub relatives: Vec<(Relation, usize)>,
}

/// What another run is to this one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Replacement,
    Replaced,
    AfterReview,
    BeforeReview,
}

impl<'a> Catalog<'a> {
    pub fn of(
        view: &'a dyn Publication,
        harnesses: Harnesses,
        timeline: Timeline,
        url: Option<&str>,
    ) -> Self {
        let places = view.runs().iter().enumerate().map(|(at, run)| (run.address, at)).collect();
        let (runs, targets, key_changes) = Default::default();
        let reader = Reader::new(view);
        let url = url.map(Into::into);
        let mut catalog =
            Self { view, harnesses, url, timeline, runs, targets, key_changes, reader, places };
        catalog.gather();
        let reviews = Reviews::among(view.entries());
        catalog.relate(&reviews);
        catalog.order(&reviews);
        catalog
    }

    pub fn target(&self, run: &Listed) -> &Target<'a> {
        &self.targets[&run.offered.run.series]
    }

    /// The history that some of a target's entries tell.
    pub fn history(&self, target: &Target, entries: &[&Logged]) -> Result<History> {
        let (origin, entries) =
            (self.view.origin(), Vec::from_iter(entries.iter().copied().cloned()));
        let mut history =
            History::of(self.view, self.harnesses, origin, &target.name, &entries, &self.timeline)?;
        history.confidential = false;
        for event in &mut history.events {
            let run = self.places.get(&event.entry.address).map(|at| &self.runs[*at]);
            event.release.withheld.extend(run.into_iter().flat_map(Listed::barred_since));
            event.confidential = false;
        }
        Ok(history)
    }

    pub fn details(&self, run: &Listed) -> Result<RunDetails> {
        let history = self.history(self.target(run), &run.entries)?;
        RunDetails::as_far_as_readable(self.view, self.harnesses, &history, run.offered.address)
    }

    /// The version of something that is drawn from these runs, and from `more`.
    pub fn version(
        &self,
        runs: impl IntoIterator<Item = usize>,
        more: impl std::fmt::Debug,
    ) -> Address {
        let mut bytes = format!("{more:?}").into_bytes();
        bytes.extend(runs.into_iter().flat_map(|at| self.runs[at].version.0));
        Address::of(&bytes)
    }

    /// The same for one run with its yardsticks.
    pub fn version_with_yardsticks(&self, at: usize, more: impl std::fmt::Debug) -> Address {
        let (ways, others): (Vec<_>, Vec<_>) = self.runs[at].yardsticks.iter().copied().unzip();
        self.version(others.into_iter().chain([at]), (ways, more))
    }

    /// The site's address, as a word of a command.
    pub fn url_word(&self) -> String {
        self.url.as_deref().map_or("URL".into(), |url| counterfoil_format::text::shell(url).into())
    }

    /// `top` leads from the page to the top of the site.
    pub fn frame(&self, top: &str, command: String) -> Frame {
        let links = [("All audits", "index.html"), ("How to verify", "verify.html")];
        Frame {
            command,
            links: links.map(|(label, page)| (label.into(), format!("{top}{page}"))).into(),
            feed: Some(format!("{top}{}", super::paths::FEED)),
            ..Frame::default()
        }
    }

    /// The frame of one of a run's pages, with a command of these words.
    pub fn frame_of(&self, run: &Listed, words: Option<String>) -> Frame {
        let (source, sealed): (&dyn Source, _) = (self.view, &run.offered.run);
        let command = words.map(|words| {
            let harness = sealed.objects.get(&Kind::Harness);
            let harness = harness.and_then(|harness| source.tree(Kind::Harness, harness).ok());
            let checkout = self.harnesses.properties(harness.as_ref()).checkout;
            let harness = checkout.map(|word| format!(" --harness {word}")).unwrap_or_default();
            format!("counterfoil {words} --from {} --key KEY{harness}", self.url_word())
        });
        let mut frame = self.frame("../", command.unwrap_or_default());
        let history = format!("../{}", super::paths::of_target(&sealed.series));
        frame.links.push((format!("History of {}", self.target(run).name), history));
        frame
    }

    fn gather(&mut self) {
        let (view, source): (_, &dyn Source) = (self.view, self.view);
        for (at, offered) in view.runs().iter().enumerate() {
            let new = |series: &Address| {
                let name = source.object::<Series>(series).map(|series| series.target);
                let (runs, entries) = Default::default();
                Target { name: name.unwrap_or("(name erased)".into()), runs, entries }
            };
            self.targets.entry(offered.run.series).or_insert_with_key(new).runs.push(at);
        }
        // By series, and by the run that they are about or else by their subject.
        let mut concerning = HashMap::<_, Vec<&Logged>>::new();
        let (mut retractions, mut erasures) = (Vec::new(), HashMap::new());
        for logged in view.entries() {
            let of = match (logged.kind, logged.about) {
                (Kind::Rotation | Kind::Revocation, _) => {
                    self.key_changes.push(logged);
                    continue;
                }
                (Kind::Retraction, _) => {
                    // Its evidence may be reused under another target's name.
                    self.targets.values_mut().for_each(|target| target.entries.push(logged));
                    retractions.push(logged);
                    continue;
                }
                (Kind::Erasure, _) => {
                    erasures.insert(logged.index, logged);
                    logged.subject
                }
                (kind, Some(run)) if !kind.is_evidence() || kind == PartialCopy::KIND => run,
                // A review is about its machine-graded run, and a draw is about the recording.
                (Kind::Judge | Kind::Report, Some(of)) => of,
                _ => logged.subject,
            };
            if let Some(target) = logged.series.and_then(|series| self.targets.get_mut(&series)) {
                target.entries.push(logged);
                concerning.entry((logged.series, of)).or_default().push(logged);
            }
        }
        for offered in view.runs() {
            let own =
                offered.run.objects.get(&Kind::Recording).into_iter().chain([&offered.address]);
            let own = own.filter_map(|of| concerning.get(&(Some(offered.run.series), *of)));
            let mut entries = Vec::from_iter(own.flatten().copied());
            entries.extend(offered.entries.iter().filter_map(|index| erasures.get(index).copied()));
            let mut reuses = Vec::new();
            for &logged in &retractions {
                let Some(&at) = logged.about.and_then(|run| self.places.get(&run)) else {
                    continue;
                };
                let other = &view.runs()[at];
                if other.address == offered.address || reused(&offered.run, &other.run).is_some() {
                    entries.push(logged);
                    reuses.extend((other.address != offered.address).then_some(at));
                }
            }
            entries.sort_by_key(|logged| logged.index);
            let sealed = entries.iter().find(|logged| logged.kind == Kind::Run);
            self.runs.push(Listed {
                offered,
                graded: sealed.map(|logged| logged.claimed()).unwrap_or_default(),
                version: self.version_of(offered, &entries),
                entries,
                earlier: None,
                later: None,
                baseline: None,
                yardsticks: Vec::new(),
                reuses,
                relatives: Vec::new(),
            });
        }
    }

    fn version_of(&self, offered: &Offered, entries: &[&Logged]) -> Address {
        let name = &self.targets[&offered.run.series].name;
        let about = (env!("CARGO_PKG_VERSION"), &self.url, name, &offered.withheld);
        let mut bytes = format!("{about:?}").into_bytes();
        bytes.extend(offered.objects.iter().flat_map(|address| address.0));
        for logged in entries {
            let seen = self.timeline.earliest(logged.index);
            let is_here = self.view.size_of(&Location::Object(logged.subject)).is_some();
            bytes.extend(logged.index.to_le_bytes());
            bytes.extend(seen.as_ref().map_or(0, |seen| seen.time.as_second()).to_le_bytes());
            bytes.extend([is_here, seen.is_some_and(|seen| seen.trusted)].map(u8::from));
        }
        Address::of(&bytes)
    }

    /// Links the runs that replace, or that review, one another.
    fn relate(&mut self, reviews: &Reviews) {
        let source: &dyn Source = self.view;
        let mut pairs = Vec::new();
        for (at, run) in self.runs.iter().enumerate() {
            let reviewed = reviews.of(run.address(), Some(&run.offered.run));
            let reviewed = reviewed.and_then(|reviewed| self.places.get(&reviewed));
            let ways = [Relation::AfterReview, Relation::BeforeReview];
            pairs.extend(reviewed.map(|other| (*other, at, ways)));
            for logged in run.entries.iter().filter(|it| it.about == Some(run.offered.address)) {
                let note = match logged.kind {
                    Kind::Correction => source.object::<Correction>(&logged.subject),
                    Kind::Retraction => source.object(&logged.subject).map(|Retraction(note)| note),
                    _ => continue,
                };
                let other = note.ok().and_then(|note| self.places.get(&note.replaced_by?));
                pairs.extend(
                    other.map(|other| (at, *other, [Relation::Replacement, Relation::Replaced])),
                );
            }
        }
        for (one, other, [forward, back]) in pairs {
            if one != other && !self.runs[one].relatives.contains(&(forward, other)) {
                self.runs[one].relatives.push((forward, other));
                self.runs[other].relatives.push((back, one));
            }
        }
    }

    /// Finds each run's neighbours and yardsticks.
    fn order(&mut self, reviews: &Reviews) {
        for Target { runs, .. } in self.targets.values() {
            let graded = |at: &usize| {
                let (run, Offered { address, run: sealed, .. }) =
                    (&self.runs[*at], self.runs[*at].offered);
                Graded {
                    place: reviews.place(address, Some(sealed)).unwrap_or(Place::of_entry(0)),
                    failed: sealed.scores.verdict == Some(Verdict::Fail),
                    is_retracted: run.is_retracted(),
                }
            };
            let yardsticks = order::yardsticks(&Vec::from_iter(runs.iter().map(graded)));
            for (position, others) in yardsticks.into_iter().enumerate() {
                let run = &mut self.runs[runs[position]];
                run.yardsticks.extend(others.into_iter().map(|(since, it)| (since, runs[it])));
                let before = run.yardsticks.iter().find(|(since, _)| *since == Since::Before);
                run.baseline = before.map(|(_, other)| *other);
                run.earlier = position.checked_sub(1).map(|position| runs[position]);
                run.later = runs.get(position + 1).copied();
            }
        }
    }
}

impl Listed<'_> {
    pub fn address(&self) -> &Address {
        &self.offered.address
    }

    pub fn is_retracted(&self) -> bool {
        let retracts =
            |it: &&Logged| (it.kind, it.about) == (Kind::Retraction, Some(*self.address()));
        self.entries.iter().any(retracts)
    }

    pub fn relatives(&self, relation: Relation) -> impl Iterator<Item = usize> {
        self.relatives.iter().filter(move |(own, _)| *own == relation).map(|(_, other)| *other)
    }

    /// The reason for each object that was barred after the run's release.
    pub fn barred_since(&self) -> impl Iterator<Item = (Kind, String)> {
        self.offered.barred_since.iter().map(|(kind, why)| (*kind, why.to_string()))
    }
}
