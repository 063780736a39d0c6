//! Verifies the two runs of a comparison, wherever each lies.

use counterfoil_format::object::{Address, Kind, Run, Tree};
use counterfoil_verify::harness::{Evidence, builtin};
use counterfoil_verify::source::{Log, Source, ahead};
use counterfoil_verify::timeline::Timeline;
use counterfoil_verify::{Machine, Options, Verification, Verifier};

use crate::history::LaterWithheld;

/// The size of a file of answers, in bytes.
const LARGE: u64 = 4 << 20;

/// A run with the result of verifying it, which nothing but a verifier can make.
pub struct Verified<'a> {
    pub source: &'a dyn Source,
    pub verification: Verification,
    pub timeline: Timeline,
    pub withheld: LaterWithheld,
}

impl Verified<'_> {
    /// Whether its answers are rows, which are read a line at a time.
    pub(super) fn has_rows(&self) -> bool {
        let Ok(run) = self.source.object::<Run>(&self.verification.run) else { return false };
        let harness = Evidence::readable(self.source, &run.objects, &[Kind::Harness]);
        builtin::reader(&harness.trees).grades_rows()
    }
}

/// Verifies an original and its re-run. `at_hand` may hold a newer copy of either log.
pub fn verify_both<'a>(
    sides: [(&'a dyn Source, Address); 2],
    at_hand: Option<&dyn Source>,
    machine: Machine,
    options: &Options,
) -> (Verified<'a>, Verified<'a>) {
    let sources = sides.map(|(source, _)| source);
    for (source, run) in sides {
        ahead::log(source);
        ahead::objects(source, [run]);
    }
    let origin = |source| Some(Log::open(source).ok()?.checkpoint().origin.clone());
    let trusted = for_each_log(options, sources.map(origin));
    // The re-run's copy of a log may know that the original was retracted.
    let mut copies: Vec<&dyn Source> = sources.into();
    copies.extend(at_hand);
    let verifiers =
        [0, 1].map(|side| Verifier::new(sources[side], &copies, machine, &trusted[side]));
    let verify = |side: usize| {
        let (source, run) = sides[side];
        // Verification reports whatever is wrong with the witnesses.
        let timeline = Log::open(source).and_then(|log| {
            Timeline::read(source, &log, &options.outsiders.clone().or_pinned(machine.memory)?, 0)
        });
        let (verification, timeline) =
            (verifiers[side].verify_among(run), timeline.unwrap_or_default());
        Verified { source, verification, timeline, withheld: LaterWithheld::default() }
    };
    match sides.iter().any(|(source, run)| is_large(*source, run)) {
        true => (verify(0), verify(1)),
        false => rayon::join(|| verify(0), || verify(1)),
    }
}

/// Whether the built-in grader would keep every core busy with this run. Verifying another beside it
/// would then only double the memory.
fn is_large(source: &dyn Source, run: &Address) -> bool {
    let Ok(run) = source.object::<Run>(run) else { return false };
    ahead::objects(source, run.objects.values().copied());
    let trees = Evidence::readable(source, &run.objects, &[Kind::Recording, Kind::Harness]).trees;
    let mut sizes = trees.values().flat_map(Tree::files).map(|file| file.size);
    builtin::rules(trees.get(&Kind::Harness)).is_some() && sizes.any(|size| size > LARGE)
}

/// Keys that are all for one side's log say nothing of the other's, which is left to the user's pins.
fn for_each_log(options: &Options, origins: [Option<String>; 2]) -> [Options; 2] {
    [(0, 1), (1, 0)].map(|(own, other)| {
        let for_other = origins[own] != origins[other]
            && options.keys.iter().all(|key| Some(&key.name) == origins[other].as_ref());
        Options {
            keys: if for_other { Vec::new() } else { options.keys.clone() },
            ..options.clone()
        }
    })
}
