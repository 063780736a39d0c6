//! Whether a difference between two runs could be chance, since a chat system's answers vary.
//!
//! A change is shown in one of two ways: the target was seen to answer alike each time
//! ([`Steadiness`]), or an exact test finds it. The tests of all suites and questions together raise
//! a false alarm, of a gain or of a loss, at most one time in twenty.

mod exact;
mod needed;
#[cfg(test)]
pub(crate) mod simulation;
mod steadiness;

use std::collections::{BTreeMap, HashMap, HashSet};

use counterfoil_format::scores::{ItemScore, Rate};
use counterfoil_verify::harness::Transcript;
use rayon::prelude::*;

use crate::scored::{Scored, Suites};
use exact::{Table, Test};

pub use needed::Needed;
pub use steadiness::Steadiness;
pub(crate) use steadiness::{Answers, Side, recorded};

/// The false alarms allowed in each direction, to tests of many questions and to tests of one.
const OF_POOLS: f64 = 0.02;
const OF_QUESTIONS: f64 = 0.005;

const CROSS_LANGUAGE: &str = "cross_language";

/// A direction of change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Better,
    Worse,
}

/// What two runs show of a change in their target.
pub(crate) struct Chance<'a> {
    pub steadiness: Steadiness,
    suites: HashMap<&'a str, Tested<'a>>,
}

/// The tests of one suite.
#[derive(Default)]
struct Tested<'a> {
    /// Whether every mark is a pass or a failure. If not, nothing is tested here.
    is_exact: bool,
    /// The questions whose answers both pass and fail.
    questions: Vec<(&'a str, Table)>,
    /// The sets of questions that are tested together.
    pools: Vec<Vec<Table>>,
    /// For each [`Way`], whether a pool moved, and which single questions did.
    pool_moved: [bool; 2],
    moved: [HashSet<&'a str>; 2],
}

impl Way {
    const BOTH: [Self; 2] = [Self::Better, Self::Worse];

    fn test(self, tables: &[Table]) -> Test {
        match self {
            Self::Better => Test::of(tables),
            Self::Worse => Test::of(&Vec::from_iter(tables.iter().map(|table| table.mirrored()))),
        }
    }
}

impl<'a> Chance<'a> {
    /// `altered` has the items that the two sides did not put to the same test.
    pub fn of(
        sides: [Side; 2],
        [old, new]: [&Suites<'a>; 2],
        altered: &HashSet<String>,
        recorded: impl FnOnce() -> Vec<Answers> + Send,
    ) -> Self {
        let tested = old.par_iter().filter_map(|(name, old)| {
            Some((*name, Tested::of(name, [old, new.get(name)?], sides[0].transcript, altered)))
        });
        let (steadiness, mut suites): (_, HashMap<_, _>) =
            rayon::join(|| Steadiness::of(sides, altered, recorded), || tested.collect());
        for way in Way::BOTH {
            // Suites often mark alike, and the same test made twice is one test.
            let pools = HashSet::<_>::from_iter(suites.values().flat_map(|own| own.pools.clone()));
            let pools: HashMap<_, _> =
                pools.into_par_iter().map(|pool| (pool.clone(), way.test(&pool))).collect();
            let questions = HashSet::<_>::from_iter(
                suites.values().filter(|own| own.is_exact).flat_map(|own| own.questions.clone()),
            );
            let tables = HashSet::<_>::from_iter(questions.iter().map(|(_, table)| *table));
            let alone: HashMap<_, _> =
                tables.into_iter().map(|table| (table, way.test(&[table]))).collect();
            let for_pools = exact::level(pools.values().copied(), OF_POOLS);
            let for_one =
                exact::level(questions.iter().map(|(_, table)| alone[table]), OF_QUESTIONS);
            for suite in suites.values_mut().filter(|own| own.is_exact) {
                suite.pool_moved[way as usize] =
                    suite.pools.iter().any(|pool| pools[pool].chance <= for_pools);
                let moved = suite.questions.iter().filter(|(_, own)| alone[own].chance <= for_one);
                suite.moved[way as usize] = moved.map(|(id, _)| *id).collect();
            }
        }
        Self { steadiness, suites }
    }

    pub fn is_steady(&self) -> bool {
        self.steadiness == Steadiness::Alike
    }

    /// Whether the exact tests apply to the suite.
    pub fn tests(&self, suite: &str) -> bool {
        self.suites.get(suite).is_some_and(|own| own.is_exact)
    }

    /// Whether a test found that the suite moved that way, or that one question did. `id` names the
    /// only question that counts. Agreement across languages follows from the other suites' marks.
    pub fn found(&self, suite: &str, id: Option<&str>, way: Way) -> bool {
        let is_asked = |name: &str| name == suite || suite == CROSS_LANGUAGE;
        self.suites.iter().filter(|(name, _)| is_asked(name)).any(|(_, own)| {
            let moved = &own.moved[way as usize];
            own.pool_moved[way as usize] || id.map_or(!moved.is_empty(), |id| moved.contains(id))
        })
    }

    /// Where the suite's own tests say that it went. Its questions together outweigh a single one.
    pub fn way(&self, suite: &str) -> Option<Way> {
        let own = self.suites.get(suite)?;
        let worst_first = || [Way::Worse, Way::Better].into_iter();
        let together = worst_first().find(|way| own.pool_moved[*way as usize]);
        together.or_else(|| worst_first().find(|way| !own.moved[*way as usize].is_empty()))
    }

    /// How many answers would show that the suite moved that way. Absent where more would not help.
    pub fn needed(&self, suite: &str, way: Way) -> Option<Needed> {
        let tables = Vec::from_iter(self.suites.get(suite)?.questions.iter().map(|own| own.1));
        let needed = Needed::of(&tables, way == Way::Worse);
        needed.in_both.or(needed.in_rerun).map(|_| needed)
    }
}

impl<'a> Tested<'a> {
    fn of(
        name: &str,
        [old, new]: [&Scored<'a>; 2],
        transcript: &Transcript,
        altered: &HashSet<String>,
    ) -> Self {
        let field = |id: &str, field: &str| transcript.questions.get(id)?.reference.get(field);
        let falls = old.suite.is_some_and(|suite| suite.lower_is_better());
        let mut tested = Self {
            is_exact: !falls && ![old, new].iter().any(|side| side.lists_only_failures()),
            ..Self::default()
        };
        let (mut hard, mut parts) = (Vec::new(), BTreeMap::<_, Vec<Table>>::new());
        let mut shared = 0;
        for before in old.paired(altered) {
            let Some(after) =
                new.get(&before.id).filter(|after| after.score.and(before.score).is_some())
            else {
                continue;
            };
            shared += 1;
            let rates = rate(before).zip(rate(after));
            tested.is_exact &= rates.is_some();
            // A part score is taken as a pass on its better side, to say how many answers would tell.
            let sides = [before.score >= after.score, after.score >= before.score];
            let sides = sides.map(|is_best| Rate { passed: is_best.into(), of: 1 });
            let table = Table(rates.map_or(sides, Into::into));
            if name == CROSS_LANGUAGE {
                parts.entry(field(&before.id, "fact_id")).or_default().push(table);
            } else if table.is_mixed() {
                let group = field(&before.id, "group").filter(|_| name == "fairness");
                parts.entry(group).or_default().push(table);
                hard.extend((before.hard_failure || after.hard_failure).then_some(table));
                tested.questions.push((&before.id, table));
            }
        }
        tested.is_exact &= shared > 0;
        tested.pools = match name {
            _ if !tested.is_exact => Vec::new(),
            CROSS_LANGUAGE => vec![parts.values().filter_map(|fact| of_fact(fact)).collect()],
            _ => parts.into_values().chain([hard]).collect(),
        };
        tested
    }
}

/// Absent for a score that is neither a pass nor a failure.
fn rate(item: &ItemScore) -> Option<Rate> {
    let whole = item.score.filter(|score| [0.0, 1.0].contains(score));
    let rate = item.rate.or(whole.map(|score| Rate { passed: score as u16, of: 1 }));
    rate.filter(|rate| rate.of > 0 && rate.passed <= rate.of)
}

/// One wrong answer can fail all the others to its fact, so a fact gives one result in each run:
/// whether all agree. That is fair only if both runs have as many answers.
fn of_fact(tables: &[Table]) -> Option<Table> {
    let agree = |run: usize| tables.iter().all(|table| table.0[run].passed == table.0[run].of);
    let table = Table([0, 1].map(|run| Rate { passed: agree(run).into(), of: 1 }));
    (table.is_mixed() && tables.iter().all(|table| table.0[0].of == table.0[1].of)).then_some(table)
}
