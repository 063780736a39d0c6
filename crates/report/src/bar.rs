//! Whether a run's bar has moved, as its page says beside the verdict.

use counterfoil_verify::changes::RunContents;
use counterfoil_verify::harness::Harnesses;

use crate::compare::stated_changes;
use crate::order::Since;
use crate::words::run::MovedBar;

/// The first of the `yardsticks` against which the bar surely moved, or else the first against which
/// it may have. `read` gives what can be read of a run.
pub fn moved<'a, R: Copy>(
    harnesses: Harnesses,
    run: R,
    yardsticks: &[(Since, R)],
    read: impl Fn(R) -> Option<RunContents<'a>>,
) -> Option<(MovedBar, R)> {
    let (own, mut unsure) = (yardsticks.first().and_then(|_| read(run)), None);
    for &(since, other) in yardsticks {
        let changes =
            own.as_ref().and_then(|new| Some(stated_changes(harnesses, &read(other)?, new)));
        match MovedBar::of(changes.as_ref()).map(|bar| MovedBar { since, ..bar }) {
            Some(bar) if bar.is_sure => return Some((bar, other)),
            bar => unsure = unsure.or(bar.map(|bar| (bar, other))),
        }
    }
    unsure
}
