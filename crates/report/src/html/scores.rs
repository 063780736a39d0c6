//! Suites and their scores, each with its uncertainty and its judge beside it.

use counterfoil_format::scores::{JudgeKind, Scores, SuiteScore, Verdict};
use counterfoil_format::text::count;
use maud::{Markup, html};

use super::chart::{self, Scale};
use super::parts::{badge, name};
use crate::words::{self, capital, figure, judge, purpose};

/// Of the suites that are known here, a model marks no others.
const BY_MODEL: [&str; 3] = ["accuracy", "groundedness", "fairness"];

/// Every suite of a run, those that failed first.
pub(super) fn section(title: &str, scores: &Scores) -> Markup {
    let mut suites: Vec<_> = scores.suites.iter().collect();
    suites.sort_by_key(|suite| suite.verdict != Some(Verdict::Fail));
    html! {
        @if !suites.is_empty() {
            section {
                h2 { (title) }
                (chart::key(false))
                div.suites {
                    @for suite in suites {
                        div.suite {
                            div { (heading(&suite.suite)) }
                            div { (row(None, suite, Scale::whole([suite]), scores.judge)) }
                        }
                    }
                }
                (glossary(&[scores.judge]))
            }
        }
    }
}

/// A suite's name, and the question that it asks.
pub(super) fn heading(suite: &str) -> Markup {
    html! {
        @match purpose(suite) {
            Some(purpose) => { h3 { (capital(&words::suite(suite))) } p.note { (purpose) " " (words::explained(suite).unwrap_or_default()) } }
            None => h3 { (name(suite)) },
        }
    }
}

/// One score, drawn and written out.
pub(super) fn row(
    label: Option<&str>,
    score: &SuiteScore,
    scale: Scale,
    kind: JudgeKind,
) -> Markup {
    html! {
        div.score.labelled[label.is_some()] {
            @if let Some(label) = label { span.side { (label) } }
            (chart::bar(score, scale))
            span.value { (figure(score.score)) }
            span { @if let Some(verdict) = score.verdict { (badge((score.verdict.into(), verdict.to_string()))) } }
            p.small { (small_print(score, kind)) }
            @if score.verdict == Some(Verdict::Fail) && !score.falls_short() { p.small { "The score is high enough, but one hard failure fails the suite whatever its score." } }
        }
    }
}

/// What a score cannot be read without.
pub(super) fn small_print(score: &SuiteScore, kind: JudgeKind) -> Markup {
    let parts = [
        score.floor.map(|floor| format!("floor {floor}")),
        score.ci.map(|[lower, upper]| format!("range {lower:.3} to {upper:.3}")),
        score.n.map(|n| format!("n = {n}")),
        score.mde.map(|mde| format!("detects changes of {mde:.3}")),
    ];
    html! {
        @if score.hard_failures > 0 { strong.bad { (count(score.hard_failures, "hard failure")) } " · " }
        // Each dot stays with the words before it, so that none starts a line.
        @for part in parts.iter().flatten() { span { (part) " ·" } " " }
        @if kind != JudgeKind::Model || purpose(&score.suite).is_none() || BY_MODEL.contains(&&*score.suite) { span { (judge(kind)) } }
    }
}

/// The few terms that a page cannot do without.
pub(super) fn glossary(judges: &[JudgeKind]) -> Markup {
    let terms = [
        Some(("Suite", "One kind of test, scored over many questions. It passes if its score reaches its floor and it has no hard failure.")),
        Some(("Floor", "The pass mark: the lowest score that passes.")),
        Some(("Hard failure", "One answer so wrong that it fails the suite whatever the score, such as a wrong amount of money.")),
        Some(("n", "How many questions or checks the score rests on.")),
        Some(("Detects changes of", "The minimum detectable effect. Two separate samples of this size would often miss a smaller change.")),
        judges.contains(&JudgeKind::Lexical).then_some(("Lexical judge", "Fixed rules that compare words and numbers. They do not understand meaning.")),
        judges.contains(&JudgeKind::Model).then_some(("Model judge", "A language model gave the marks. What it said is the auditor’s record, and cannot be checked.")),
    ];
    html! { dl.glossary { @for (term, meaning) in terms.into_iter().flatten() { div { dt { (term) } dd { (meaning) } } } } }
}
