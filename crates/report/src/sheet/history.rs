//! A history on a terminal, or in Markdown.

use super::{Sheet, flowing, marked, moment, toned};
use crate::history::{Dated, Event, History, ItemHistory, Trend};
use crate::terminal::{Cell, DIM, UNSURE, cell, plain};
use crate::words::{capital, day, figure, history as words, judge, trend as trend_words};

/// How many of a suite's latest scores are listed.
const LATEST: usize = 6;

pub fn write(sheet: &mut dyn Sheet, history: &History) {
    sheet.answer(words::answer(history), history.confidential);
    for event in words::bar_moves(history) {
        let moved = words::bar_move(event).into_iter().map(|(topic, detail)| {
            cell(UNSURE, format!("{} on {}: {detail}", capital(topic), day(event.entry.claimed)))
        });
        sheet.paragraph(moved.collect());
    }
    for fact in words::beside_latest(history) {
        sheet.paragraph(vec![cell(UNSURE, format!("{}: {fact}", capital(fact.topic())))]);
    }
    sheet.title(&format!("Recordings and runs of {}", history.target));
    let row = |event: &Event| {
        let method = words::method(event);
        let has_notice = words::notices(event).next().is_some();
        let style = if method.is_some() || has_notice { UNSURE } else { DIM };
        let remarks: Vec<_> = method.into_iter().chain(words::notes(event)).collect();
        vec![
            moment(event.recorded().map(|recorded| recorded.claimed)),
            moment(event.graded()),
            plain(witnessed(&event.entry)),
            plain(event.entry.address.short()),
            toned(words::verdict(event)),
            cell(style, remarks.join("; ")),
        ]
    };
    let header =
        ["recorded (claimed)", "graded (claimed)", "witnessed", "address", "result", "notes"];
    sheet.rows(&header, history.events.iter().map(row).collect());
    if let Some((_, latest)) = history.runs().next_back().filter(|_| !history.trends.is_empty()) {
        sheet.title(&format!("Trends ({})", judge(latest.judge)));
        sheet.rows(
            &["suite", "latest scores, with / where the test changed", "trend"],
            history.trends.iter().map(trend).collect(),
        );
        words::left_out(history).iter().for_each(|line| sheet.say(line));
    }
    sheet.paragraph(vec![cell(DIM, words::UNVERIFIED)]);
}

/// One question's answers.
pub fn item(sheet: &mut dyn Sheet, history: &ItemHistory) {
    let quote = sheet.is_private() || !history.confidential;
    let mut answer = words::item_answer(history);
    answer.lines.insert(0, format!("The item {} of {}.", history.id, history.target));
    sheet.answer(answer, history.confidential);
    let mut asked = None;
    for answer in &history.answers {
        let dated = answer.recording.unwrap_or(answer.entry);
        let (state, address) = (words::source_of(answer), answer.entry.address.short());
        sheet.title(&format!(
            "{address}, {state}; claimed {}, witnessed {}",
            moment(Some(dated.claimed)).1,
            witnessed(&dated)
        ));
        for fact in answer.release.notices(None, true) {
            let (topic, detail) = (fact.topic(), &fact);
            sheet.paragraph(vec![cell(UNSURE, format!("{topic}: {detail}"))]);
        }
        if answer.question_changed {
            sheet.paragraph(vec![cell(UNSURE, "The question or its reference answer changed.")]);
        }
        if let Some(question) = answer
            .question
            .as_ref()
            .filter(|question| quote && asked.replace(*question) != Some(*question))
        {
            sheet.paragraph(vec![cell(DIM, "asked: "), plain(flowing(question))]);
        }
        match (&answer.answer, &answer.diff) {
            (None, _) => sheet.say(words::no_answer(answer)),
            (_, Some(_)) if !quote => {
                sheet.say("The answer changed. It is left out until it is released.")
            }
            _ if !quote => {}
            (_, Some(diff)) => {
                sheet.paragraph([cell(DIM, "said:  ")].into_iter().chain(marked(diff)).collect())
            }
            (Some(text), None) => sheet.paragraph(vec![cell(DIM, "said:  "), plain(flowing(text))]),
        }
        let has_failed = answer.marks.iter().any(|mark| mark.failed);
        if let Some(right) = answer.expected.as_ref().filter(|_| quote && has_failed) {
            sheet.paragraph(vec![cell(DIM, "right: "), plain(flowing(right))]);
        }
        if let Some(failures) = words::failures(&answer.marks) {
            sheet.paragraph(vec![toned(failures)]);
        }
    }
}

fn trend(trend: &Trend) -> Vec<Cell> {
    let skipped = trend.points.len().saturating_sub(LATEST);
    let scores = trend.points[skipped..].iter().map(|point| {
        format!("{}{}", if point.new_method { "/ " } else { "" }, figure(point.score.score))
    });
    let scores: Vec<_> = (skipped > 0).then(|| "…".into()).into_iter().chain(scores).collect();
    vec![plain(&trend.suite), plain(scores.join(" ")), toned(trend_words::direction(trend))]
}

fn witnessed(dated: &Dated) -> String {
    crate::words::witnessed(dated).map_or("-".into(), |(seen, doubt)| moment(Some(seen)).1 + doubt)
}
