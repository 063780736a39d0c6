//! Whether a report's verdict follows from the published items alone.

use std::collections::HashSet;

use counterfoil_format::scores::Verdict;
use serde::Serialize;

use super::withheld::Withheld;
use crate::report::{Full, ItemReport, Ruling, SuiteReport};
use crate::suite::{Statistic, Suite};

/// A report cuts each item's score to four decimals.
const CUT: f64 = 0.0001;

/// What other marks for the withheld items would do to the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It would be the same whatever they were.
    Stands,
    /// It is a pass, and only a hard failure among them would change it.
    StandsUnlessHard,
    /// The published items do not settle it.
    Open,
}

/// The least and the most that a suite's published items allow.
struct Bounds {
    surely_fails: bool,
    meets_its_floor: bool,
}

impl Withheld {
    /// Which suites an item is in is the auditor's word too, so each is taken to be in all of them.
    pub fn standing(&self, report: &Full) -> Standing {
        let bounds = Vec::from_iter(report.suites.iter().map(|suite| self.bounds(suite)));
        match report.verdict {
            Verdict::Fail if bounds.iter().any(|suite| suite.surely_fails) => Standing::Stands,
            Verdict::Pass if bounds.iter().all(|suite| suite.meets_its_floor) => {
                Standing::StandsUnlessHard
            }
            _ => Standing::Open,
        }
    }

    fn bounds(&self, suite: &SuiteReport<Vec<ItemReport>>) -> Bounds {
        let relates = suite.suite == Suite::CrossLanguage;
        let is_checked = |item: &&ItemReport| {
            self.get(&item.id).is_none() && !(relates && self.counterparts.contains_key(&*item.id))
        };
        let checked = suite.items.iter().filter(is_checked);
        let hard = HashSet::<_>::from_iter(suite.hard_failures.iter().map(String::as_str));
        let hard = checked.clone().any(|item| hard.contains(&*item.id));
        // A gap between groups can move either way.
        if suite.statistic == Statistic::Gap {
            return Bounds { surely_fails: hard, meets_its_floor: false };
        }
        let unknown = (self.items.len() + if relates { self.counterparts.len() } else { 0 }) as f64;
        let (mut least, mut most, mut count) = (0.0, unknown, unknown);
        for [from, to] in checked.filter_map(|item| range(item, suite.reviewed.is_some())) {
            (least, most, count) = (least + from, most + to, count + 1.0);
        }
        Bounds {
            surely_fails: hard || suite.verdict == Verdict::Fail && most / count < suite.floor,
            meets_its_floor: least / count >= suite.floor,
        }
    }
}

/// The least and the most that an item adds to its suite. In a `reviewed` suite, the estimate for
/// a mark that nobody read rests on the sample, which may include withheld items.
fn range(item: &ItemReport, reviewed: bool) -> Option<[f64; 2]> {
    let uncut = |score: f64| if score.fract() == 0.0 { score } else { score + CUT };
    match (item.review, item.score) {
        (Some(Ruling::Pass), _) => Some([1.0; 2]),
        (Some(Ruling::Fail), score) => {
            Some([0.0, score.filter(|score| *score < 1.0).map_or(0.0, uncut)])
        }
        (_, Some(_)) if reviewed => Some([0.0, 1.0]),
        (_, score) => score.map(|score| [score, uncut(score)]),
    }
}
