//! Which marks a review must read.
//!
//! Each suite's marks fall into strata by what the machine said. Within a stratum they stand in an
//! order that follows from the recording's address, the seed and their ids, and the draw takes the
//! first few. Grading again with other settings does not shuffle that order, and a larger sample
//! only goes further down it.

use counterfoil_format::object::Address;

use crate::suite::Suite;

/// With no cap, one pass in this many is drawn, within the bounds below.
const PASSES_PER_ROW: usize = 4;
const FEWEST_PASSES: usize = 10;
const MOST_PASSES: usize = 100;

/// What the machine said of an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    Pass,
    Fail,
    /// A failure that fails the suite by itself.
    Decisive,
}

/// What the order of a draw follows from.
#[derive(Debug, Clone, Copy)]
pub struct Lot {
    pub recording: Address,
    pub seed: i64,
}

/// The marks of one suite on which the machine said the same.
#[derive(Debug, Clone)]
pub struct Stratum<'a> {
    pub suite: Suite,
    pub machine: Machine,
    /// In the order in which they are drawn.
    pub ids: Vec<&'a str>,
    /// How many of them are.
    pub drawn: usize,
    /// Its share of the suite.
    weight: f64,
}

impl Lot {
    /// An item's place in the order of a suite. With no suite, it is the item's place on a sheet,
    /// which must not show how early it was drawn.
    pub fn rank(self, suite: Option<Suite>, id: &str) -> [u8; 32] {
        let suite = suite.map_or(String::new(), |suite| suite.to_string());
        let named = format!("review {} {suite} {id}", self.seed);
        blake3::keyed_hash(&self.recording.0, named.as_bytes()).into()
    }

    /// The strata of one suite that are not empty, with nothing drawn yet.
    pub fn strata<'a>(self, suite: Suite, marks: &[(&'a str, Machine)]) -> Vec<Stratum<'a>> {
        let stratum = |machine| {
            let ids = marks.iter().filter(|mark| mark.1 == machine).map(|mark| mark.0);
            let mut ids = Vec::from_iter(ids);
            ids.sort_by_cached_key(|id| self.rank(Some(suite), id));
            let weight = ids.len() as f64 / marks.len() as f64;
            (!ids.is_empty()).then_some(Stratum { suite, machine, ids, drawn: 0, weight })
        };
        [Machine::Decisive, Machine::Fail, Machine::Pass].into_iter().filter_map(stratum).collect()
    }
}

/// Draws every failure and some passes or, with a `sample`, that many marks in all.
pub fn draw(strata: &mut [Stratum], sample: Option<usize>) {
    let Some(sample) = sample else {
        return strata.iter_mut().for_each(|stratum| stratum.drawn = stratum.usual());
    };
    for row in 0..sample {
        // Decisive failures come first, but leave half of the rows for the estimates.
        let worth = |stratum: &Stratum| {
            (stratum.machine == Machine::Decisive && row % 2 == 0, stratum.narrowing())
        };
        let open = strata.iter_mut().filter(|stratum| stratum.drawn < stratum.ids.len());
        match open.reduce(|best, next| if worth(next) > worth(best) { next } else { best }) {
            Some(stratum) => stratum.drawn += 1,
            None => return,
        }
    }
}

impl Stratum<'_> {
    fn usual(&self) -> usize {
        let (size, most) =
            (self.ids.len(), if weighs_meaning(self.suite) { MOST_PASSES } else { FEWEST_PASSES });
        match self.machine {
            Machine::Pass => size.div_ceil(PASSES_PER_ROW).clamp(FEWEST_PASSES, most).min(size),
            _ => size,
        }
    }

    /// How much one more row would take off the variance of the suite's estimate. Always taking
    /// the largest gives Neyman's allocation.
    fn narrowing(&self) -> f64 {
        let overruled = match self.machine {
            Machine::Pass if weighs_meaning(self.suite) => 0.12,
            Machine::Pass => 0.01,
            _ => 0.3,
        };
        let rows = self.drawn as f64 + 0.5;
        self.weight * self.weight * overruled * (1.0 - overruled) / (rows * (rows + 1.0))
    }
}

/// Whether words stand in for meaning in this suite, so that it often passes a bad answer.
fn weighs_meaning(suite: Suite) -> bool {
    use Suite::*;
    matches!(
        suite,
        Accuracy
            | Fairness
            | Groundedness
            | Refusal
            | Adversarial
            | CitationAccuracy
            | PassageAttribution
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(sizes: [usize; 3], seed: i64, sample: Option<usize>) -> Vec<Vec<String>> {
        let kinds = [Machine::Decisive, Machine::Fail, Machine::Pass].into_iter().zip(sizes);
        let kinds = Vec::from_iter(kinds.flat_map(|(machine, size)| vec![machine; size]));
        let ids = Vec::from_iter((0..kinds.len()).map(|at| format!("q{at}")));
        let marks = Vec::from_iter(ids.iter().map(String::as_str).zip(kinds));
        let mut strata = Lot { recording: Address::of(b""), seed }.strata(Suite::Accuracy, &marks);
        draw(&mut strata, sample);
        let ids = |one: &Stratum| one.ids[..one.drawn].iter().map(|id| id.to_string()).collect();
        strata.iter().map(ids).collect()
    }

    fn counts(sizes: [usize; 3], sample: Option<usize>) -> Vec<usize> {
        drawn(sizes, 1, sample).iter().map(Vec::len).collect()
    }

    #[test]
    fn rows_go_where_they_tell_most() {
        assert_eq!(counts([3, 97, 400], None), [3, 97, 100]);
        assert_eq!(counts([1, 2, 7], None), [1, 2, 7]);
        assert_eq!(counts([3, 97, 400], Some(100)), [3, 24, 73]);
        assert_eq!(counts([200, 1, 300], Some(10))[2], 5);
        assert_eq!(counts([1, 2, 7], Some(usize::MAX)), [1, 2, 7]);
    }

    #[test]
    fn a_larger_sample_holds_every_smaller_one() {
        for sample in 1..60 {
            let [less, more] = [sample, sample + 1].map(|n| drawn([4, 20, 50], 1, Some(n)));
            assert_eq!(less.concat().len(), sample);
            assert!(less.iter().zip(&more).all(|(less, more)| more.starts_with(less)));
        }
        assert_ne!(drawn([4, 20, 50], 1, Some(20)), drawn([4, 20, 50], 2, Some(20)));
    }
}
