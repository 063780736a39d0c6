//! The hours of the day in which a service may be asked.

use std::time::Duration;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::Window;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(super) fn check(window: &Window) -> Result<()> {
    if window.start == window.end {
        bail!(Input, "the window starts when it ends; leave it out to allow any hour");
    }
    zone(window).map(drop)
}

/// Refuses unless the window is open at `now` and stays open for `needed`.
pub(super) fn admit(window: &Window, now: Timestamp, needed: Duration) -> Result<()> {
    let now = now.to_zoned_datetime(zone(window)?);
    let time = now.time();
    let (started, ended) = (window.start <= time, window.end <= time);
    if !(if window.start < window.end { started && !ended } else { started || !ended }) {
        let time = time.strftime("%H:%M");
        bail!(
            Unfinished,
            "it is {time} in the target's time zone, which is outside the window {window}; run again inside those hours"
        );
    }
    let day = if ended { now.date().tomorrow() } else { Ok(now.date()) };
    let closes =
        day.and_then(|day| day.to_datetime(window.end).to_zoned_datetime(now.time_zone().clone()));
    let left = now.duration_until(&closes.or_input("the window")?).unsigned_abs();
    if left < needed {
        bail!(
            Unfinished,
            "the window {window} closes in {} s and the recording needs at least {} s; start \
                 earlier or widen it",
            left.as_secs(),
            needed.as_secs()
        );
    }
    Ok(())
}

fn zone(window: &Window) -> Result<TimeZone> {
    TimeZone::get(&window.time_zone).or_input("time_zone needs a name such as America/Chicago")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(start: &str, end: &str, now: &str, hours: u64) -> bool {
        let (start, end) = (start.parse().unwrap(), end.parse().unwrap());
        let window = Window { start, end, time_zone: "America/New_York".into() };
        admit(&window, now.parse().unwrap(), Duration::from_secs(hours * 3600)).is_ok()
    }

    #[test]
    fn the_window_follows_the_services_clock() {
        assert!(admits("22:00", "05:00", "2026-01-10T22:00-05", 7));
        assert!(admits("22:00", "05:00", "2026-01-10T04:59-05", 0));
        assert!(!admits("22:00", "05:00", "2026-01-10T05:00-05", 0));
        assert!(!admits("22:00", "05:00", "2026-01-10T23:00Z", 0));
        assert!(admits("01:00", "05:00", "2026-07-10T05:00Z", 4));
        assert!(!admits("01:00", "05:00", "2026-01-10T05:00Z", 0));
    }

    #[test]
    fn the_night_that_clocks_go_forward_is_an_hour_shorter() {
        assert!(admits("22:00", "05:00", "2026-03-07T22:00-05", 6));
        assert!(!admits("22:00", "05:00", "2026-03-07T22:00-05", 7));
    }
}
