//! Scores as drawings. Each only repeats figures that the page also gives as text.

use std::fmt::Write;

use counterfoil_format::scores::{SuiteScore, Verdict};
use maud::{Markup, html};

use super::parts::class;
use crate::history::Point;
use crate::words::{day, figure};

/// The range of scores that a drawing spans.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    /// From 0 to 1, or further if the scores go further.
    pub fn whole<'a>(scores: impl IntoIterator<Item = &'a SuiteScore>) -> Self {
        Self { low: 0.0, high: 1.0 }.holding(scores)
    }

    /// The tenths that hold the scores, their intervals and their floors.
    fn close<'a>(scores: impl IntoIterator<Item = &'a SuiteScore>) -> Self {
        match (Self { low: f64::MAX, high: f64::MIN }).holding(scores) {
            Self { low, high } if low > high => Self::whole([]),
            Self { low, high } => {
                let (low, high) = ((low * 10.0).floor() / 10.0, (high * 10.0).ceil() / 10.0);
                if low < high {
                    Self { low, high }
                } else if high > 0.0 {
                    Self { low: high - 0.1, high }
                } else {
                    Self { low, high: low + 0.1 }
                }
            }
        }
    }

    fn holding<'a>(self, scores: impl IntoIterator<Item = &'a SuiteScore>) -> Self {
        let figures = scores.into_iter().flat_map(|own| {
            own.score.into_iter().chain(own.floor).chain(own.ci.into_iter().flatten())
        });
        figures.fold(self, |scale, value| Self {
            low: scale.low.min(value),
            high: scale.high.max(value),
        })
    }

    /// Where a score lies, from 0 to 100.
    fn place(self, value: f64) -> f64 {
        let place = (value - self.low) / (self.high - self.low) * 100.0;
        if place.is_finite() { place.clamp(0.0, 100.0) } else { 0.0 }
    }
}

/// A score on a track, with its interval and its floor.
pub(super) fn bar(score: &SuiteScore, scale: Scale) -> Markup {
    let at = |value| format!("{:.2}%", scale.place(value));
    html! {
        svg class={ "bar " (class(score.verdict.into())) } aria-hidden="true" {
            line.track x1="0" x2="100%" y1="12" y2="12" {}
            @if let Some([lower, upper]) = score.ci { line.range x1=(at(lower)) x2=(at(upper)) y1="12" y2="12" {} }
            @if let Some(floor) = score.floor { line.floor x1=(at(floor)) x2=(at(floor)) y1="1" y2="23" {} }
            @if let Some(value) = score.score { circle.dot cx=(at(value)) cy="12" r="5" {} }
        }
    }
}

/// What the marks of a drawing mean.
pub(super) fn key(over_time: bool) -> Markup {
    let mark = |drawing: Markup, meaning| html! { li { svg.bar.plain aria-hidden="true" { (drawing) } (meaning) } };
    html! {
        ul.key {
            (mark(html! { circle.dot cx="50%" cy="12" r="5" {} }, "Score"))
            (mark(html! { line.range x1="0" x2="100%" y1="12" y2="12" {} }, "Likely range (95% interval)"))
            @if over_time {
                (mark(html! { path.cross d="M7 7l10 10m0-10L7 17" {} }, "Failed"))
                (mark(html! { line.floor.level x1="0" x2="100%" y1="12" y2="12" {} }, "Floor: the pass mark"))
                (mark(html! { line.break x1="50%" x2="50%" y1="1" y2="23" {} }, "The test changed"))
            } @else {
                (mark(html! { line.floor x1="50%" x2="50%" y1="1" y2="23" {} }, "Floor: the pass mark"))
            }
        }
    }
}

/// One suite over `places` runs, evenly spaced. No line crosses a change of method.
pub(super) fn trend(points: &[Point], places: usize, label: &str) -> Markup {
    let scale = Scale::close(points.iter().map(|point| &point.score));
    let step = 100.0 / places.max(1) as f64;
    let (x, y) =
        (|point: &Point| (point.place as f64 + 0.5) * step, |value| 100.0 - scale.place(value));
    let [mut line, mut ranges, mut floors, mut breaks, mut dots] = [const { String::new() }; 5];
    let (mut joined, mut failed) = (false, Vec::new());
    for point in points {
        let (score, x) = (&point.score, x(point));
        if point.new_method {
            let _ = write!(breaks, "M{:.2} 0V100", x - step / 2.0);
        }
        if let Some([lower, upper]) = score.ci {
            let _ = write!(ranges, "M{x:.2} {:.1}V{:.1}", y(lower), y(upper));
        }
        if let Some(floor) = score.floor {
            let _ = write!(floors, "M{:.2} {:.1}h{step:.2}", x - step / 2.0, y(floor));
        }
        if let Some(y) = score.score.map(y) {
            let _ = write!(
                line,
                "{}{x:.2} {y:.1}",
                if joined && !point.new_method { 'L' } else { 'M' }
            );
            match score.verdict {
                Some(Verdict::Fail) => failed.push((x, y)),
                _ => dots += &format!("M{x:.2} {y:.1}h0"),
            }
        }
        joined = score.score.is_some();
    }
    let short = |value: f64| figure(Some(value)).trim_end_matches("000").to_owned();
    html! {
        div.chart.dense[places > 24] {
            div.axis aria-hidden="true" { span { (short(scale.high)) } span { (short(scale.low)) } }
            svg.plain role="img" aria-label=(label) {
                // The inner drawing stretches to any width, and its strokes keep their own.
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    path.grid d="M0 0h100M0 100h100" {}
                    path.range d=(ranges) {} path.floor.level d=(floors) {} path.break d=(breaks) {}
                    path.line d=(line) {} path.dots d=(dots) {}
                }
                @for (x, y) in failed {
                    svg x=(format!("{x:.2}%")) y=(format!("{y:.1}%")) { path.cross d="M-5-5l10 10m0-10L-5 5" {} }
                }
            }
            div.dates aria-hidden="true" {
                @for point in points.first().into_iter().chain(points.iter().skip(1).next_back()) { span { (day(point.claimed)) } }
            }
        }
    }
}
