//! Scores, intervals and detectable effects that come out the same on every machine.
//!
//! Scores are added as integers. The rest uses only the operations that IEEE 754
//! defines exactly: the four of arithmetic, and the square root.

use serde::{Deserialize, Serialize};

/// A score from 0 to 1, in billionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "f64", try_from = "f64")]
pub struct Score(pub u32);

/// How far a suite's score can be trusted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Uncertainty {
    /// The 95% interval.
    pub interval: [f64; 2],
    /// The smallest drop that a second run of this size would show four times in five.
    pub detectable: f64,
}

pub const SCALE: u64 = 1_000_000_000;
/// The normal quantiles for 95% confidence and for 80% power.
pub const CONFIDENCE: f64 = 1.959_963_984_540_054;
const POWER: f64 = 0.841_621_233_572_914_3;

impl From<Score> for f64 {
    fn from(score: Score) -> Self {
        score.value()
    }
}

impl TryFrom<f64> for Score {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then(|| Self::of(value)).ok_or("a score is from 0 to 1")
    }
}

impl Score {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(SCALE as u32);

    /// `part` of `whole`, rounded up so that thirds add up to one. Zero of nothing is zero.
    pub fn ratio(part: usize, whole: usize) -> Self {
        Self((part.min(whole) as u64 * SCALE).div_ceil(whole.max(1) as u64) as u32)
    }

    pub fn of(value: f64) -> Self {
        Self((value.clamp(0.0, 1.0) * SCALE as f64 + 0.5) as u32)
    }

    pub fn mean(scores: &[Self]) -> Option<Self> {
        let sum: u64 = scores.iter().map(|score| u64::from(score.0)).sum();
        sum.checked_div(scores.len() as u64).map(|mean| Self(mean as u32))
    }

    /// One minus the distance down to `worst`. Each mean is off by up to a
    /// billionth, which must not turn a gap that just meets its floor into a failure.
    pub fn closeness(self, worst: Self) -> Self {
        Self(Self::ONE.0 - self.0.saturating_sub(worst.0).saturating_sub(2))
    }

    /// Cut, not rounded, to that many decimals: a score below its floor never prints as meeting it.
    pub fn shown(self, decimals: u32) -> f64 {
        let steps = 10_u32.pow(decimals);
        f64::from(self.0 / (Self::ONE.0 / steps)) / f64::from(steps)
    }

    pub fn value(self) -> f64 {
        f64::from(self.0) / SCALE as f64
    }
}

impl Uncertainty {
    /// Wilson's interval for a share of `n` items.
    pub fn of_share(share: Score, n: usize) -> Self {
        Self::of_rates(share, n, 0.0)
    }

    /// The same for a mean of `n` questions' rates, with their own variance in place of that of
    /// passes and failures. It is less by `within`, the sum of each rate times one minus that rate.
    pub fn of_rates(share: Score, n: usize, within: f64) -> Self {
        let (share, n, z2) = (share.value(), n as f64, CONFIDENCE * CONFIDENCE);
        let (centre, reach) = centre_and_reach(share, n, within);
        // From the centre, not the share, so that a perfect score does not claim to detect anything.
        let error = ((centre * (1.0 - centre) - within / (n + z2)) / n).sqrt();
        Self::new([centre - reach, centre + reach], error)
    }

    pub fn new(interval: [f64; 2], standard_error: f64) -> Self {
        let rounded = |value: f64| Score::of(value + 0.000_000_5).shown(6);
        let detectable = (CONFIDENCE + POWER) * std::f64::consts::SQRT_2 * standard_error;
        Self { interval: interval.map(rounded), detectable: rounded(detectable) }
    }
}

/// Wilson's 95% interval for a share of `n` items, which need not be a whole number.
pub fn wilson(share: f64, n: f64) -> [f64; 2] {
    let (centre, reach) = centre_and_reach(share, n, 0.0);
    [centre - reach, centre + reach]
}

fn centre_and_reach(share: f64, n: f64, within: f64) -> (f64, f64) {
    let z2 = CONFIDENCE * CONFIDENCE;
    let centre = (share * n + z2 / 2.0) / (n + z2);
    (centre, CONFIDENCE * (share * (1.0 - share) * n - within + z2 / 4.0).sqrt() / (n + z2))
}

/// If `drawn` of `all` answers are picked at random, and `right` of all are right: the fewest right
/// ones that can be among them, and a weight in proportion to the chance of each count from that on.
pub fn hypergeometric(drawn: usize, right: usize, all: usize) -> (usize, Vec<f64>) {
    let (least, most) = (drawn.saturating_sub(all - right), drawn.min(right));
    // The chance of k + 1 right answers, as a multiple of that of k.
    let step = |k: usize| {
        (right - k) as f64 * (drawn - k) as f64
            / ((k + 1) as f64 * (all + k + 1 - right - drawn) as f64)
    };
    // From the likeliest count outwards, so that no weight overflows.
    let mode = ((drawn as u64 + 1) * (right as u64 + 1) / (all as u64 + 2)) as usize;
    let mut weights = vec![1.0; most - least + 1];
    (mode..most).for_each(|k| weights[k + 1 - least] = weights[k - least] * step(k));
    (least..mode).rev().for_each(|k| weights[k - least] = weights[k + 1 - least] / step(k));
    (least, weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_that_equals_its_floor_meets_it() {
        assert!(Score::mean(&[Score::ratio(4, 5); 10]) >= Some(Score::of(0.8)));
        let third = Score::ratio(1, 3);
        assert!(Score::mean(&[third, third, third, Score::ONE]) >= Some(Score::of(0.5)));
        assert!(Score::ratio(49, 60).closeness(Score::ratio(2, 3)) >= Score::of(0.85));
    }

    #[test]
    fn one_failure_in_three_million_is_not_a_perfect_score() {
        assert_eq!(Score::ratio(2_999_999, 3_000_000).shown(6), 0.999_999);
    }

    /// The first two examples of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    #[test]
    fn wilson_matches_published_values() {
        for (hits, n, expected) in [(81, 263, [0.2553, 0.3662]), (15, 148, [0.0624, 0.1605])] {
            let found = Uncertainty::of_share(Score::ratio(hits, n), n).interval;
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.000_06), "{found:?}");
        }
    }
}
