//! The pages of a target over time, and of one question over time.

use counterfoil_format::scores::{JudgeKind, Verdict};
use counterfoil_format::text;
use maud::{Markup, html};

use super::parts::{self, badge, code, date, name};
use super::{Frame, Page, answers, chart, page, scores};
use crate::history::{Absence, Answer, Event, History, ItemHistory, Trend};
use crate::word_diff::Edit;
use crate::words::{Tone, capital, day, figure, history as words, suite, trend::direction};

/// How many of the latest runs stand side by side in the table of scores.
const SIDE_BY_SIDE: usize = 6;

/// Every recording and run of one target.
pub fn history(history: &History, frame: &Frame) -> String {
    let standing: Vec<_> = history.runs().filter(|(event, _)| event.stands()).collect();
    let judges: Vec<_> = standing.iter().map(|(_, scores)| scores.judge).collect();
    let mut trends: Vec<_> = history.trends.iter().collect();
    trends.sort_by_key(|trend| {
        trend.points.iter().all(|point| point.score.verdict != Some(Verdict::Fail))
    });
    let is_drawn = |verdict, is_above: bool| {
        let mut scores = trends.iter().flat_map(|trend| &trend.points).map(|point| &point.score);
        scores.any(|own| {
            let above = own.score.zip(own.floor).map(|(score, floor)| score >= floor);
            own.verdict == Some(verdict) && above == Some(is_above) && !own.lower_is_better()
        })
    };
    let body = html! {
        (parts::answer(&words::answer(history), html! { p.note { (words::UNVERIFIED) } }))
        @for event in words::bar_moves(history) { (bar_move(event, &format!(" on {}", day(event.entry.claimed)))) }
        @for fact in words::beside_latest(history) { (parts::notice("", &fact)) }
        @if !history.trends.is_empty() {
            section {
                h2 { "Scores over time" }
                p.note { "Each chart has one point for each run, oldest first, and a scale of its own." }
                @if let Some(left_out) = words::left_out(history) { p { strong.unsure { (left_out) } } }
                (chart::key(true))
                @if is_drawn(Verdict::Fail, true) { p.note { "A cross above the pass mark is a run that failed for one serious error, whatever its score." } }
                @if is_drawn(Verdict::Pass, false) { p.note { "A dot below the pass mark is a run that its grader passed all the same, as it does when a gap between groups could be chance." } }
                div.trends { @for trend in trends { (card(trend, &judges)) } }
            }
            section {
                h2 { @if standing.len() > SIDE_BY_SIDE { "The latest runs side by side" } @else { "The runs side by side" } }
                (side_by_side(history, standing.iter().map(|(event, _)| *event).collect()))
                (scores::glossary(&judges))
            }
        }
        section { h2 { "Every recording and run, newest first" } (events(history.events.iter().rev(), frame)) (parts::dates_note()) }
    };
    page(
        Page { kind: "History", title: &history.target, confidential: history.confidential, body },
        frame,
    )
}

/// One question's answers, oldest first.
pub fn item(history: &ItemHistory, frame: &Frame) -> String {
    let mut asked = None;
    let body = html! {
        (parts::answer(&words::item_answer(history), html! { p { "The question’s id is " (code(&history.id)) ". " (words::UNVERIFIED) } }))
        section {
            h2 { "The answers, oldest first" }
            @for answer in &history.answers {
                (answer_card(answer, answer.question.as_deref().filter(|question| asked.replace(*question) != Some(*question))))
            }
            (parts::dates_note())
        }
    };
    page(
        Page {
            kind: "One question over time",
            title: &history.target,
            confidential: history.confidential,
            body,
        },
        frame,
    )
}

/// A table of recordings and runs.
pub(super) fn events<'a>(events: impl Iterator<Item = &'a Event>, frame: &Frame) -> Markup {
    const COLUMNS: [&str; 5] =
        ["Result", "Recorded (claimed)", "Graded (claimed)", "Witnessed", "Notes"];
    let row = |event: &Event| {
        // A site says that such a run exists, and does not name it.
        let is_unnamed = frame.run_href.is_some() && event.absence == Some(Absence::Unreleased);
        let address = if is_unnamed {
            html! {}
        } else {
            code(event.entry.address.short())
        };
        let or_dash = |time: Option<Markup>| time.unwrap_or_else(|| html! { "–" });
        [
            html! {
                (badge(words::verdict(event))) " "
                @if let Some((topic, _)) = words::bar_move(event) { (badge((Tone::Unsure, topic))) " " }
                @match frame.run_href.filter(|_| event.run.is_some()) { Some(href) => a href=(href(&event.entry.address)) { (address) }, None => (address) }
            },
            or_dash(event.recorded().map(|recorded| date(recorded.claimed))),
            or_dash(event.graded().map(date)),
            parts::witnessed(&event.entry),
            html! {
                (bar_move(event, ""))
                @for fact in words::notices(event) { (parts::notice("", &fact)) }
                @if let Some(method) = words::method(event).filter(|_| event.bar_moved.is_empty()) { p { strong.unsure { (capital(&method)) } } }
                @for remark in words::remarks(event) { p { (parts::remark(&capital(&remark))) } }
            },
        ]
    };
    html! {
        table.stack.events {
            thead { tr { @for column in COLUMNS { th scope="col" { (column) } } } }
            tbody { @for event in events { tr { @for (column, cell) in COLUMNS.iter().zip(row(event)) { td data-label=(column) { div { (cell) } } } } } }
        }
    }
}

fn bar_move(event: &Event, when: &str) -> Markup {
    html! {
        @if let Some((topic, detail)) = words::bar_move(event) {
            p.notice.unsure { strong { (capital(topic)) (when) ": " } (text::line(&detail)) }
        }
    }
}

fn card(trend: &Trend, judges: &[JudgeKind]) -> Markup {
    let (Some(first), Some(last)) = (trend.points.first(), trend.points.last()) else {
        return html! {};
    };
    let label = format!(
        "{} went from {} on {} to {} on {}",
        text::line(&trend.suite),
        figure(first.score.score),
        day(first.claimed),
        figure(last.score.score),
        day(last.claimed)
    );
    html! {
        article.card {
            (scores::heading(&trend.suite))
            p.tag {
                span.value { (figure(last.score.score)) }
                @if let Some(verdict) = last.score.verdict { (badge((last.score.verdict.into(), verdict.to_string()))) }
                }
            @let (tone, words) = direction(trend);
            p.course { strong class=(parts::class(tone)) { (capital(&words)) } }
            (chart::trend(&trend.points, judges.len(), &label))
            p.small { (scores::small_print(&last.score, judges.get(last.place).copied().unwrap_or_default())) }
        }
    }
}

/// On a phone, each suite's row becomes a list of its runs.
fn side_by_side(history: &History, runs: Vec<&Event>) -> Markup {
    let first = runs.len().saturating_sub(SIDE_BY_SIDE);
    let mark = |event: &Event| match words::bar_move(event) {
        Some((topic, _)) => Some(capital(topic)),
        None => (!event.method_changed.is_empty()).then(|| "The test changed".into()),
    };
    html! {
        table.matrix {
            thead { tr {
                th scope="col" { "Suite" }
                @for event in &runs[first..] {
                    th.marked[mark(event).is_some()] scope="col" {
                        (day(event.entry.claimed)) br; (code(event.entry.address.short()))
                        @if let Some(mark) = mark(event) { br; strong.unsure { (mark) } }
                    }
                }
            } }
            tbody { @for trend in &history.trends { tr {
                th scope="row" { (name(&capital(&suite(&trend.suite)))) }
                @for (place, event) in runs.iter().enumerate().skip(first) {
                    td.marked[mark(event).is_some()] data-label={ (day(event.entry.claimed)) @if let Some(mark) = mark(event) { " (" (mark.to_lowercase()) ")" } } {
                        @match trend.points.iter().rfind(|point| point.place == place).map(|point| &point.score) {
                            Some(score) if score.verdict == Some(Verdict::Fail) => strong.bad { (figure(score.score)) " FAIL" },
                            Some(score) => (figure(score.score)),
                            None => span.note { "Not run" },
                        }
                    }
                }
            } } }
        }
    }
}

fn answer_card(answer: &Answer, question: Option<&str>) -> Markup {
    let (dated, lang) = (answer.recording.unwrap_or(answer.entry), answer.lang.as_deref());
    html! {
        article.card {
            h3 { (date(dated.claimed)) " (claimed)" }
            p.tag {
                (badge((Tone::Plain, words::source_of(answer)))) (code(answer.entry.address.short()))
                span.note { @if dated.witnessed.or(dated.witnessed_untrusted).is_some() { "Witnessed " } (parts::witnessed(&dated)) }
                @if answer.question_changed { (badge((Tone::Unsure, "question or reference changed"))) }
            }
            @for fact in answer.release.notices(None, true) { (parts::notice("", &fact)) }
            @if let Some(question) = question { (answers::whole("The question", question, lang)) }
            @match (&answer.answer, &answer.diff) {
                (_, Some(diff)) => div.pair { (answers::side("The answer before", diff, Edit::Added, lang)) (answers::side("The answer now", diff, Edit::Removed, lang)) },
                (Some(text), _) => (answers::whole("The answer", text, lang)),
                _ => p.note { (words::no_answer(answer)) },
            }
            @if let Some(right) = answer.expected.as_ref().filter(|_| answer.marks.iter().any(|mark| mark.failed)) { (answers::right(right, lang)) }
            @if let Some((tone, said)) = words::failures(&answer.marks) { p.results { strong class=(parts::class(tone)) { (name(&capital(&said))) } } }
        }
    }
}
