//! The page of a comparison: are the findings fixed, or did the bar move?

use std::collections::BTreeSet;

use counterfoil_format::scores::{JudgeKind, Verdict};
use counterfoil_format::text::{self, count};
use counterfoil_verify::changes::Change;
use counterfoil_verify::findings::Fact;
use maud::{Markup, html};

use super::chart::{self, Scale};
use super::parts::{self, badge, class, code, date, facts, name};
use super::verification::status_word;
use super::{Frame, Page, answers, history, page, review, scores};
use crate::compare::{Comparison, Shift, Side, Suite};
use crate::words::comparison::Finding;
use crate::words::{Tone, and, aspect, capital, comparison as words, signed};
use crate::{word_diff, words as wording};

/// How many changes, or items of one outcome, are shown.
const SHOWN: usize = 50;
const ELSEWHERE: &str = "The comparison’s CSV and JSON forms list them all.";

/// A re-run against its original.
pub fn comparison(comparison: &Comparison, frame: &Frame) -> String {
    let [findings, minor] = words::findings(comparison);
    let body = html! {
        (parts::answer(&words::answer(comparison), tally(&findings)))
        @for (side, run) in comparison.sides() {
            @for fact in words::notices(run) { (parts::notice(&format!("the {side}, "), fact)) }
        }
        (changes(comparison))
        @if !findings.is_empty() { section { h2 { "What became of each finding" } (cards(comparison, &findings)) } }
        (suites(comparison))
        @for (side, run) in comparison.sides() {
            (review::section(&format!("Review of the {side}"), run.verification.review.as_ref()))
        }
        @if !minor.is_empty() {
            section {
                h2 { "Weak answers that did not change a verdict" }
                p { "A suite can pass while some of its answers score below its pass mark. These did, in one run or in both." }
                @for group in minor.chunk_by(|a, b| a.outcome == b.outcome) {
                    details {
                        summary { (count(group.len(), "question")) ": " (words::outcome(group[0].outcome).1) }
                        (cards(comparison, group))
                    }
                }
            }
        }
        section {
            h2 { "The two runs" }
            div.pair { @for (label, side) in comparison.sides() { (run(label, side, comparison.bar_moved && label == "re-run", frame)) } }
            p { (words::between(comparison)) }
            @if let Some(events) = comparison.between.as_ref().filter(|events| !events.is_empty()) { (history::events(events.iter(), frame)) }
            (parts::dates_note())
        }
    };
    let mut targets: Vec<_> = comparison
        .sides()
        .iter()
        .filter_map(|(_, side)| side.verification.target.as_deref())
        .collect();
    targets.dedup();
    let title = targets.join(", renamed ");
    page(
        Page {
            kind: "Re-run against original",
            title: &title,
            confidential: comparison.confidential,
            body,
        },
        frame,
    )
}

fn tally(findings: &[Finding]) -> Markup {
    html! {
        @if !findings.is_empty() {
            ul.tally aria-label="Questions that failed, by what became of them" {
                @for (outcome, number) in words::tally(findings) {
                    @let (tone, word) = words::outcome(outcome);
                    li class=(class(if number == 0 { Tone::Plain } else { tone })) { strong { (number) } " " (word) }
                }
            }
        }
    }
}

fn changes(comparison: &Comparison) -> Markup {
    let row = |change: &Change| {
        let [before, after] =
            [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
        html! {
            li {
                span { (badge(words::effect(change.effect))) }
                div {
                    p { strong { (capital(aspect(&change.aspect))) ": " } (text::line(&change.detail)) }
                    @match (&change.before, &change.after) {
                        (Some(_), Some(_)) if before != after => (answers::both(["Original", "Re-run"], &word_diff::between(before, after), None)),
                        (Some(_), None) => (answers::whole("Only in the original", before, None)),
                        (None, Some(_)) => (answers::whole("Only in the re-run", after, None)),
                        _ => {}
                    }
                }
            }
        }
    };
    let listed = |word, aspects: &BTreeSet<_>| {
        html! {
            @if !aspects.is_empty() { li { span { (badge(word)) } p { (capital(&and(aspects.iter().map(aspect)))) } } }
        }
    };
    html! {
        section {
            h2 { "What changed, and what did not" }
            ul.rows {
                @for change in comparison.changes.iter().take(SHOWN) { (row(change)) }
                (listed((Tone::Unsure, "not compared"), &comparison.unknown))
                (listed((Tone::Good, "unchanged"), &comparison.unchanged))
            }
            (parts::left_out(comparison.changes.len(), SHOWN, "more change", ELSEWHERE))
        }
    }
}

fn cards(comparison: &Comparison, findings: &[Finding]) -> Markup {
    // A check of the interface has no answers to miss.
    let is_question =
        |finding: &Finding| finding.results.iter().any(|item| item.suite != "accessibility");
    let replies = |finding: &Finding| {
        let sides = comparison.sides().into_iter().filter(|_| finding.answers.texts.is_some());
        let facts = sides.flat_map(|(name, side)| {
            side.verification.findings.iter().map(move |own| (name, &own.fact))
        });
        let is_about = |fact: &Fact| matches!(fact, Fact::RepliedToItem { reply, .. } if reply.id == finding.id);
        Vec::from_iter(facts.filter(|(_, fact)| is_about(fact)))
    };
    let card = |finding: &Finding| {
        let lang = finding.answers.lang.as_deref();
        let [first, second] = finding.answers.numbers;
        let [first, second] = [("Original", first), ("Re-run", second)]
            .map(|(run, number)| wording::history::numbered(run, number));
        html! {
            article.card {
                (answers::heading(finding.id, finding.answers.question.as_deref(), lang, badge(words::outcome(finding.outcome))))
                @match finding.answers.diff() {
                    Some(diff) => (answers::both([&first, &second], diff, lang)),
                    None if is_question(finding) => p.note { (words::no_answers(comparison, finding.id)) },
                    None => {}
                }
                @if let Some(right) = &finding.answers.right { (answers::right(right.text(), lang)) }
                @for (side, reply) in replies(finding) { (parts::notice(&format!("the {side}, "), reply)) }
                ul.results {
                    @for item in &finding.results {
                        li { strong { (capital(words::result(item))) " in " (name(&wording::suite(&item.suite))) ": " } (words::marks(item)) }
                    }
                }
            }
        }
    };
    html! {
        @for group in findings.chunk_by(|a, b| a.outcome == b.outcome) {
            @for finding in group.iter().take(SHOWN) { (card(finding)) }
            (parts::left_out(group.len(), SHOWN, "more such question", ELSEWHERE))
        }
    }
}

fn suites(comparison: &Comparison) -> Markup {
    let judges =
        comparison.scores().map(|scores| scores.map(|scores| scores.judge).unwrap_or_default());
    let labels = ["Original", if comparison.regraded.is_some() { "Regraded" } else { "Re-run" }];
    let mut suites: Vec<_> = comparison.suites.iter().collect();
    suites.sort_by_key(|suite| {
        (!suite.regressed, !suite.failed_before(), suite.shift == Shift::Unchanged)
    });
    html! {
        @if !suites.is_empty() {
            section {
                h2 { "Scores" }
                p { "Each question’s new score is set against its own old one. “No clear change” means that chance could explain the difference." }
                (chart::key(false))
                div.suites { @for own in suites { (suite(own, labels, judges)) } }
                (scores::glossary(&judges))
            }
        }
    }
}

fn suite(suite: &Suite, labels: [&str; 2], judges: [JudgeKind; 2]) -> Markup {
    let sides = [&suite.before, &suite.after];
    let same = suite.shift == Shift::Unchanged && suite.before == suite.after;
    let scale = Scale::whole(sides.into_iter().flatten());
    html! {
        div.suite {
            div { (scores::heading(&suite.suite)) p { (badge(words::shift(suite))) } }
            div {
                @for ((side, label), judge) in sides.into_iter().zip(labels).zip(judges).take(if same { 1 } else { 2 }) {
                    @if let Some(score) = side { (scores::row(Some(if same { "Both" } else { label }), score, scale, judge)) }
                }
                @if let (None, Some(difference)) = (suite.paired, suite.difference.filter(|value| *value != 0.0)) {
                    p.paired { "The score changed by " strong { (signed(difference)) } "." }
                }
                @if let Some(paired) = suite.paired.filter(|paired| paired.better + paired.worse > 0) {
                    p.paired {
                        "Of " (count(paired.n, "shared question")) ", " (paired.better) " scored higher and " (paired.worse) " lower. "
                        "That moves the score by " strong { (signed(paired.mean)) } ", with a likely range of " (signed(paired.ci[0])) " to " (signed(paired.ci[1])) "."
                    }
                }
            }
        }
    }
}

fn run(label: &str, side: &Side, bar_moved: bool, frame: &Frame) -> Markup {
    let (run, event) = (&side.verification, side.event.as_ref());
    let verdict: Option<Verdict> = run.scores.as_ref().and_then(|scores| scores.verdict);
    html! {
        article.card {
            h3 { (capital(label)) }
            (facts([
                ("Verdict", verdict.map(|stated| html! { (badge((verdict.into(), stated.to_string()))) @if bar_moved { " " (badge((Tone::Unsure, "not the same test"))) } (wording::review::beside(run.reviewed)) })),
                ("Verification", Some(badge(status_word(run.status())))),
                ("Recorded (claimed)", event.and_then(|event| event.recording).map(|recording| date(recording.claimed))),
                ("Graded (claimed)", run.claimed.map(date)),
                ("Witnessed", event.map(|event| parts::witnessed(&event.entry))),
                ("Run", Some(html! { @match frame.run_href { Some(href) => a href=(href(&run.run)) { (code(run.run.short())) }, None => (code(run.run.short())) } })),
                ("Log", run.origin.as_ref().map(code)),
            ]))
        }
    }
}
