//! A comparison on a terminal, or in Markdown: the answer first.

use counterfoil_format::scores::SuiteScore;
use counterfoil_format::text::{self, count};

use super::{Sheet, flowing, marked, moment, review, toned};
use crate::compare::{Comparison, ItemChange, Side, Suite};
use crate::terminal::verification::status_cell;
use crate::terminal::{BOLD, DIM, UNSURE, cell, plain, verdict};
use crate::words::comparison::Finding;
use crate::words::review::beside;
use crate::words::{and, aspect, comparison as words, figure, judge};

/// How many changes, or items of one outcome, are listed.
const LISTED: usize = 20;

pub fn write(sheet: &mut dyn Sheet, comparison: &Comparison) {
    let quote = sheet.is_private() || !comparison.confidential;
    sheet.answer(words::answer(comparison), comparison.confidential);
    runs(sheet, comparison);
    changes(sheet, comparison, quote);
    suites(sheet, comparison);
    for (name, side) in comparison.sides() {
        if let Some(account) = &side.verification.review {
            review::write(sheet, &format!("Review of the {name}"), account, quote);
        }
    }

    let [findings, minor] = words::findings(comparison);
    sheet.title(&format!("Findings: {}", tally(&findings)));
    if !quote && !findings.is_empty() {
        sheet.say("Questions and answers are left out until both runs are released.");
    }
    list(sheet, &findings, quote);
    if !minor.is_empty() {
        sheet.title(&format!("Low scores that decide no verdict: {}", tally(&minor)));
        let changed = |finding: &Finding| finding.outcome != ItemChange::StillFailing;
        list(sheet, &minor.into_iter().filter(changed).collect::<Vec<_>>(), quote);
        sheet.paragraph(vec![cell(
            DIM,
            "--html, --csv and --json also list those that are still low.",
        )]);
    }

    sheet.title("Between the two");
    sheet.say(&words::between(comparison));
    if let Some(events) = comparison.between.as_ref().filter(|events| !events.is_empty()) {
        let row = |event: &crate::history::Event| {
            let recorded = event.recorded().unwrap_or(&event.entry);
            let run = event.run.as_ref().map(|_| event.entry.address.short());
            vec![
                moment(Some(recorded.claimed)),
                plain(recorded.address.short()),
                toned(crate::words::history::verdict(event)),
                plain(run.unwrap_or_default()),
            ]
        };
        sheet.rows(&["claimed", "recording", "result", "run"], events.iter().map(row).collect());
    }
}

fn runs(sheet: &mut dyn Sheet, comparison: &Comparison) {
    let row = |(name, side): (&str, &Side)| {
        let run = &side.verification;
        let (style, stated) = verdict(run.scores.as_ref().and_then(|scores| scores.verdict));
        vec![
            plain(name),
            plain(run.run.short()),
            plain(run.target.as_deref().unwrap_or("?")),
            moment(run.claimed),
            (style, stated + &beside(run.reviewed)),
            status_cell(run.status()),
            plain(run.origin.as_deref().unwrap_or("?")),
        ]
    };
    sheet.title("Runs");
    sheet.rows(
        &["", "run", "target", "claimed", "verdict", "status", "log"],
        comparison.sides().map(row).into(),
    );
    for (name, side) in comparison.sides() {
        for fact in words::notices(side) {
            sheet.paragraph(vec![cell(UNSURE, format!("The {name}, {}: {}", fact.topic(), fact))]);
        }
    }
}

fn changes(sheet: &mut dyn Sheet, comparison: &Comparison, quote: bool) {
    sheet.title("What changed");
    let rows = comparison.changes.iter().take(LISTED).map(|change| {
        let texts = [&change.before, &change.after];
        let [before, after] = texts.map(|text| {
            text.as_deref().map_or("nothing".into(), |text| format!("{:?}", text::clip(text, 100)))
        });
        let quoted = quote && texts.iter().any(|text| text.is_some());
        let detail = if quoted {
            format!("{}: {before}, then {after}", change.detail)
        } else {
            change.detail.clone()
        };
        vec![plain(aspect(&change.aspect)), toned(words::effect(change.effect)), plain(detail)]
    });
    if !comparison.changes.is_empty() {
        sheet.rows(&["part", "effect", "change"], rows.collect());
    }
    more(sheet, comparison.changes.len(), "change");
    if !comparison.unchanged.is_empty() {
        sheet.say(&format!("Unchanged: {}.", and(comparison.unchanged.iter().map(aspect))));
    }
}

fn suites(sheet: &mut dyn Sheet, comparison: &Comparison) {
    if comparison.suites.is_empty() {
        return;
    }
    let side = |score: Option<&SuiteScore>| {
        let (style, verdict) = verdict(score.and_then(|score| score.verdict));
        cell(
            style,
            format!(
                "{} {}",
                figure(score.and_then(|score| score.score)),
                verdict.trim_matches('-')
            )
            .trim_end(),
        )
    };
    let row = |suite: &Suite| {
        vec![
            plain(&suite.suite),
            side(suite.before.as_ref()),
            side(suite.after.as_ref()),
            plain(suite.paired.map_or("-".into(), |paired| paired.n.to_string())),
            plain(words::change(suite).unwrap_or("-".into())),
            toned(words::shift(suite)),
        ]
    };
    let second = if comparison.regraded.is_some() { "regraded" } else { "re-run" };
    let [before, after] = comparison
        .scores()
        .map(|scores| judge(scores.map(|scores| scores.judge).unwrap_or_default()));
    sheet.title(&if before == after {
        format!("Suites ({before})")
    } else {
        format!("Suites ({before}, then {after})")
    });
    sheet.rows(
        &["suite", "original", second, "shared", "paired change (95%)", "reading"],
        comparison.suites.iter().map(row).collect(),
    );
}

fn tally(findings: &[Finding]) -> String {
    let counts = words::tally(findings).into_iter().filter(|(_, number)| *number > 0);
    let counts: Vec<_> =
        counts.map(|(outcome, number)| format!("{number} {}", words::outcome(outcome).1)).collect();
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}

fn list(sheet: &mut dyn Sheet, findings: &[Finding], quote: bool) {
    for group in findings.chunk_by(|a, b| a.outcome == b.outcome) {
        for finding in group.iter().take(LISTED) {
            sheet.paragraph(vec![
                toned(words::outcome(finding.outcome)),
                plain("  "),
                cell(BOLD, finding.id),
            ]);
            if let Some(question) = finding.answers.question.as_ref().filter(|_| quote) {
                sheet.paragraph(vec![
                    cell(DIM, "  asked: "),
                    plain(flowing(&text::clip(question, 300))),
                ]);
            }
            if let Some(diff) = quote.then(|| finding.answers.diff()).flatten() {
                let label =
                    if finding.answers.differ() { "  said:  " } else { "  said both times: " };
                sheet.paragraph([cell(DIM, label)].into_iter().chain(marked(diff)).collect());
            }
            if let Some(right) = finding.answers.right.as_ref().filter(|_| quote) {
                let right = flowing(&text::clip(right.text(), 300));
                sheet.paragraph(vec![cell(DIM, "  right: "), plain(right)]);
            }
            for item in &finding.results {
                let outcome = words::result(item);
                sheet.paragraph(vec![cell(
                    DIM,
                    format!("  {outcome} in {}: {}", item.suite, words::marks(item)),
                )]);
            }
        }
        more(sheet, group.len(), "item");
    }
}

fn more(sheet: &mut dyn Sheet, all: usize, noun: &str) {
    if all > LISTED {
        sheet.say(&format!(
            "And {}; --csv and --json list them all.",
            count(all - LISTED, &format!("more {noun}"))
        ));
    }
}
