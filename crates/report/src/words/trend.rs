//! Where one suite has gone over time, in words.

use counterfoil_format::scores::Verdict::{Fail, Pass};

use super::Tone;
use crate::history::{Direction, Trend};

pub fn direction(trend: &Trend) -> (Tone, String) {
    let latest = &trend.points[trend.points.len() - trend.runs..];
    let [first, last] = [latest.first(), latest.last()].map(|point| point?.score.verdict);
    let is_recent = trend.runs < trend.points.len();
    let Trend { runs, failed_runs, .. } = *trend;
    let (tone, words) = match (trend.direction, first, last) {
        _ if trend.dropped => return (Tone::Unsure, "no longer tested".into()),
        (Direction::TooFew, ..) if is_recent => {
            return (Tone::Plain, "first run of a new test".into());
        }
        (Direction::TooFew, ..) => (Tone::Plain, "only one run so far"),
        (Direction::Mixed, _, Some(Pass)) if failed_runs > 0 => {
            (Tone::Unsure, &*format!("passes now, but failed {failed_runs} of {runs} runs"))
        }
        (Direction::Mixed, _, Some(Fail)) => {
            (Tone::Bad, &*format!("fails now, and failed {failed_runs} of {runs} runs"))
        }
        (Direction::Mixed, ..) => (Tone::Plain, "moved, then came back"),
        (Direction::OtherFailures, _, Some(Fail)) => {
            (Tone::Bad, "still fails, with other wrong answers")
        }
        (Direction::OtherFailures, ..) => (Tone::Unsure, "same score, with other wrong answers"),
        (Direction::Unclear, ..) if trend.could_be_chance => {
            (Tone::Unsure, "changed, perhaps by chance")
        }
        (Direction::Worse, Some(Fail), Some(Pass)) => {
            (Tone::Unsure, "now passes, but scores worse")
        }
        (_, Some(Fail), Some(Pass)) => (Tone::Good, "failed before, and now passes"),
        (_, Some(Pass), Some(Fail)) => (Tone::Bad, "passed before, and now fails"),
        (Direction::Better, _, Some(Fail)) => (Tone::Unsure, "better, but still fails"),
        (Direction::Better, ..) => (Tone::Good, "better"),
        (Direction::Worse, ..) => (Tone::Bad, "worse"),
        (Direction::Unchanged, _, Some(Fail)) => (Tone::Bad, "still fails, with the same score"),
        (Direction::Unchanged, ..) => (Tone::Plain, "same score each time"),
        (Direction::Unclear, _, Some(Fail)) => (Tone::Bad, "still fails"),
        (Direction::Unclear, ..) => (Tone::Plain, "no clear change"),
    };
    (tone, format!("{words}{}", if is_recent { " (since the test changed)" } else { "" }))
}
