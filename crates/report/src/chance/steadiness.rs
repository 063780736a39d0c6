//! Whether a target was seen to answer alike each time. Only then does one changed answer show that
//! the target changed.

use std::collections::{BTreeMap, HashMap, HashSet};

use counterfoil_format::object::{Address, Kind, Tree};
use counterfoil_format::scores::Summary;
use counterfoil_rules::RUN_LOG;
use counterfoil_rules::evidence::Response;
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::harness::{Evidence, Transcript, by_line};
use counterfoil_verify::source::{Source, ahead};
use serde::Serialize;

/// How many answers must have come back word for word.
const FEWEST_ALIKE: usize = 10;
/// How many must have, for each answer that changed, and for each right one that was reworded.
const ALIKE_PER_CHANGE: usize = 3;
const ALIKE_PER_REWORDING: usize = 10;
/// Where both runs have repeats, how many answers the changed questions need in all. With two in each
/// run, one question that varies would look changed one time in eight.
const FEWEST_REPEATED: usize = 6;
/// How many of a target's latest recordings are read.
const RECORDINGS: usize = 12;

/// What was seen of how a target answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Steadiness {
    /// Nearly all of its answers came back word for word.
    Alike,
    /// One question got different answers in one run, or answers went back and forth over time.
    Varies,
    /// Too many answers differ between the runs, or too few came back, to say.
    NotShown,
    /// The answers cannot be read here.
    Unread,
}

/// One run's marks and answers.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub summary: &'a Summary,
    pub transcript: &'a Transcript,
}

/// A recording's answers, by item id.
pub type Answers = BTreeMap<String, Response>;

/// How the questions that both runs asked were answered.
#[derive(Default)]
struct Counts {
    /// Repeats within a run, all of which are the same as their first answer.
    repeats: usize,
    same: usize,
    same_and_failing: usize,
    changed: usize,
    /// Of the changed: those that pass both times, only the second time, and only the first.
    reworded: usize,
    gained: usize,
    lost: usize,
    /// How many answers the changed questions have, and whether one has a single answer in a run.
    changed_answers: usize,
    has_single: bool,
}

impl Steadiness {
    /// `recorded` gives the target's recordings, oldest first. It is called only if they could matter.
    pub(super) fn of(
        sides: [Side; 2],
        altered: &HashSet<String>,
        recorded: impl FnOnce() -> Vec<Answers>,
    ) -> Self {
        let varies = |side: &Side| {
            side.transcript.answers.values().any(Response::varies)
                || side.summary.items.iter().any(|item| item.rate.is_some_and(|rate| rate.varies()))
        };
        if sides.iter().any(varies) {
            return Self::Varies;
        } else if sides.iter().any(|side| side.transcript.answers.is_empty()) {
            return Self::Unread;
        }
        let counts = Counts::of(sides, altered);
        if counts.changed == 0 {
            return Self::Alike;
        }
        let recorded = recorded();
        // One return may be a fault that came and was mended.
        if returns(&recorded) > 1 {
            return Self::Varies;
        }
        let unchanged = recorded.windows(2).filter(|pair| pair[0] == pair[1]);
        let repeats = counts.repeats + unchanged.map(|pair| pair[0].len()).sum::<usize>();
        // Gains beside losses are what chance gives, and so are wrong answers that happen to agree.
        let doubted = if counts.gained.min(counts.lost) > 0 { counts.same_and_failing } else { 0 };
        let (alike, changed) = (repeats + counts.same - doubted, counts.changed + doubted);
        let is_shown = alike >= FEWEST_ALIKE.max(ALIKE_PER_CHANGE * changed)
            && (repeats >= FEWEST_ALIKE || alike >= ALIKE_PER_REWORDING * counts.reworded)
            && (counts.has_single || counts.changed_answers >= FEWEST_REPEATED);
        if is_shown { Self::Alike } else { Self::NotShown }
    }
}

impl Counts {
    fn of(sides: [Side; 2], altered: &HashSet<String>) -> Self {
        let [old, new] = sides.map(|side| side.transcript);
        let failing = sides.map(|side| {
            let failed = side.summary.items.iter().filter(|item| item.failed);
            HashSet::<&String>::from_iter(failed.map(|item| &item.id))
        });
        // An item whose answers are withheld counts as changed if its marks did.
        let unanswered = failing[0].symmetric_difference(&failing[1]).copied();
        let unanswered = unanswered.filter(|id| !new.answers.contains_key(*id));
        let others = new.answers.keys().chain(unanswered);
        let ids = old.answers.keys().chain(others.filter(|id| !old.answers.contains_key(*id)));
        let is_shared = |id: &&String| {
            !altered.contains(*id)
                && old.questions.contains_key(*id) == new.questions.contains_key(*id)
        };
        let mut counts = Self::default();
        for id in ids.filter(is_shared) {
            let said = [old, new].map(|run| run.answers.get(id));
            let repeats = said.map(|said| said.map_or(0, |said| said.repeats.len()));
            let fails = failing.each_ref().map(|failing| failing.contains(id));
            counts.repeats += repeats[0] + repeats[1];
            if said[0].zip(said[1]).is_some_and(|(before, after)| before.says_the_same(after)) {
                counts.same += 1;
                counts.same_and_failing += usize::from(fails == [true, true]);
                continue;
            }
            counts.changed += 1;
            counts.reworded += usize::from(fails == [false, false]);
            counts.gained += usize::from(fails == [true, false]);
            counts.lost += usize::from(fails == [false, true]);
            counts.changed_answers += 2 + repeats[0] + repeats[1];
            counts.has_single |= repeats.contains(&0);
        }
        counts
    }
}

/// In how many recordings an answer went back to one that it had left.
fn returns(recorded: &[Answers]) -> usize {
    let mut earlier: HashMap<&String, Vec<&Response>> = HashMap::new();
    let mut count = 0;
    for answers in recorded {
        let mut goes_back = false;
        for (id, said) in answers {
            let earlier = earlier.entry(id).or_default();
            if earlier.last().is_none_or(|last| !last.says_the_same(said)) {
                goes_back |= earlier.iter().any(|old| old.says_the_same(said));
                earlier.push(said);
            }
        }
        count += usize::from(goes_back);
    }
    count
}

/// An answer with a hash in place of each text, which still tells it from any other.
fn hashed(said: Response) -> Response {
    let hash = |text: String| Address::of(text.as_bytes()).to_string();
    Response {
        text: hash(said.text),
        turns: said.turns.into_iter().map(hash).collect(),
        repeats: said.repeats.into_iter().map(hashed).collect(),
        ..said
    }
}

/// The [`hashed`] answers in the latest of these recordings that can be read here.
pub fn recorded(source: &dyn Source, mut recordings: Vec<Address>) -> Vec<Answers> {
    let mut seen = HashSet::new();
    recordings.retain(|address| seen.insert(*address));
    // Two are no more than the runs themselves show.
    if recordings.len() <= 2 {
        return Vec::new();
    }
    let read = |tree: Tree| {
        let is_live = tree.file(RUN_LOG).is_some();
        let evidence = Evidence::of_trees(source, [(Kind::Recording, tree)].into());
        let answers = by_line::answers(&evidence, hashed).ok()?;
        (!answers.is_empty()).then_some((is_live, answers))
    };
    let mut latest = Vec::new();
    for batch in recordings.rchunks(RECORDINGS) {
        ahead::objects(source, batch.iter().copied());
        let trees = batch.iter().rev().filter_map(|own| source.tree(Kind::Recording, own).ok());
        let trees = Vec::from_iter(trees);
        ahead::files(source, &trees, RunContents::may_read);
        latest.extend(trees.into_iter().filter_map(read).take(RECORDINGS - latest.len()));
        if latest.len() == RECORDINGS {
            break;
        }
    }
    latest.reverse();
    // One file that was handed in twice does not show that the target said the same twice.
    latest.dedup_by(|later, earlier| !(later.0 && earlier.0) && later.1 == earlier.1);
    latest.into_iter().map(|(_, answers)| answers).collect()
}
