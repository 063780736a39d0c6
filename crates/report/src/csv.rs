//! Tables for a spreadsheet, which can run none of their text as a formula.

use std::io::{self, Write};

use counterfoil_format::text;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::compare::{Comparison, Item};
use crate::history::{History, ItemHistory};
use crate::right_answer::RightAnswer;
use crate::words::{self, CONFIDENTIAL};

const ROWS_AT_ONCE: usize = 256;

/// One row for the conclusion, then one for each change, suite, failing item and other recording.
pub fn comparison(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new(
        "row,suite,id,outcome,before,after,n,paired_change,lower,upper,question,text_before,text_after,detail,expected",
    );
    let answer = words::comparison::answer(comparison);
    let [before, after] = comparison.sides().map(|(_, side)| side.verification.run);
    table.add(json!({ "row": "verification", "outcome": comparison.status, "before": before, "after": after }));
    table.add(json!({ "row": "conclusion", "outcome": comparison.conclusion, "detail": format!("{}. {}", answer.title, answer.lines.join(" ")) }));
    if comparison.confidential {
        table.add(json!({ "row": "confidential", "detail": CONFIDENTIAL }));
    }
    for change in &comparison.changes {
        table.add(json!({ "row": "change", "id": change.aspect, "outcome": change.effect, "text_before": change.before, "text_after": change.after, "detail": change.detail }));
    }
    for (name, side) in comparison.sides() {
        for mark in side.verification.review.iter().flat_map(|review| &review.marks) {
            let said = mark.verdicts.iter().map(|word| {
                format!("{}{}{}", word.reviewer, words::review::said(word), word.reason)
            });
            table.add(json!({
                "row": format!("review of the {name}"), "suite": mark.suite, "id": mark.id,
                "outcome": words::review::direction(mark).1, "detail": Vec::from_iter(said).join(" "),
            }));
        }
    }
    for suite in &comparison.suites {
        let [before, after] =
            [&suite.before, &suite.after].map(|side| side.as_ref().and_then(|side| side.score));
        let verdicts =
            [&suite.before, &suite.after].map(|side| side.as_ref().and_then(|side| side.verdict));
        let paired = json!(suite.paired);
        table.add(json!({
            "row": "suite", "suite": suite.suite, "outcome": suite.shift, "before": before, "after": after,
            "n": paired["n"], "paired_change": paired["mean"], "lower": paired["ci"][0], "upper": paired["ci"][1],
            "text_before": verdicts[0], "text_after": verdicts[1], "detail": words::comparison::shift(suite).1,
        }));
    }
    table.drain(out)?;
    // The answers make these rows long, so only a few are held at a time.
    for items in comparison.items.chunks(ROWS_AT_ONCE) {
        let rows: Vec<_> = items.par_iter().map(|item| table.row(&[&item_row(item)])).collect();
        rows.iter().try_for_each(|row| out.write_all(row.as_bytes()))?;
    }
    for event in comparison.between.iter().flatten() {
        let recorded = event.recorded().unwrap_or(&event.entry);
        table.add(json!({ "row": "between", "id": recorded.address, "outcome": words::history::verdict(event).1, "detail": recorded.claimed }));
    }
    table.drain(out)
}

fn item_row(item: &Item) -> Value {
    let [before, after] = [item.before, item.after].map(|mark| mark.and_then(|mark| mark.score));
    let said = |side: usize| item.answers.texts.as_ref().map(|texts| &texts[side]);
    json!({
        "row": "item", "suite": item.suite, "id": item.id, "outcome": item.outcome, "before": before, "after": after,
        "question": item.answers.question, "text_before": said(0), "text_after": said(1),
        "detail": words::comparison::marks(item), "expected": item.answers.right.as_ref().map(RightAnswer::text),
    })
}

/// One row for each suite of each run, and one for each event that has no suites. A suite's trend
/// is in the row of its last run that stands.
pub fn history(history: &History, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new(
        "target,address,state,recorded_claimed,claimed,witnessed,released,result,method_changed,judge,suite,verdict,score,floor,n,lower,upper,mde,hard_failures,notes,trend",
    );
    for event in &history.events {
        let notes = words::history::notes(event);
        let shared = json!({
            "target": history.target, "address": event.entry.address, "state": event.state,
            "recorded_claimed": event.recorded().map(|recorded| recorded.claimed), "claimed": event.entry.claimed,
            "witnessed": event.entry.witnessed, "released": event.release.released, "result": words::history::verdict(event).1,
            "method_changed": words::and(event.method_changed.iter().map(words::aspect)),
            "judge": event.scores.as_ref().map(|scores| scores.judge), "notes": notes.join("; "),
        });
        let suites = event.scores.as_ref().map(|scores| &scores.suites[..]).unwrap_or_default();
        if suites.is_empty() {
            table.add(&shared);
        }
        for suite in suites {
            let ends =
                json!({ "lower": suite.ci.map(|ci| ci[0]), "upper": suite.ci.map(|ci| ci[1]) });
            let mut trends = history.trends.iter().filter(|trend| trend.suite == suite.suite);
            let trend = trends.find(|trend| trend.last == event.entry.address);
            let trend = json!({ "trend": trend.map(|trend| words::trend::direction(trend).1) });
            table.add_from(&[&shared, &json!(suite), &ends, &trend]);
        }
    }
    table.drain(out)
}

/// One row for each recording of the item.
pub fn item(history: &ItemHistory, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new(
        "target,id,address,state,claimed,witnessed,question,question_changed,answer,answer_changed,withheld,result,confidential,expected,erased",
    );
    for answer in &history.answers {
        let own = json!({
            "target": history.target, "id": history.id, "answer_changed": answer.diff.is_some(),
            "result": words::history::failures(&answer.marks).map(|(_, said)| said), "confidential": history.confidential,
        });
        table.add_from(&[&own, &json!(answer)]);
    }
    table.drain(out)
}

struct Table {
    columns: Vec<&'static str>,
    text: String,
}

impl Table {
    fn new(header: &'static str) -> Self {
        Self { columns: header.split(',').collect(), text: format!("{header}\r\n") }
    }

    /// Writes out the rows so far, so that a long table need not be held.
    fn drain(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes()).map(|()| self.text.clear())
    }

    fn add(&mut self, row: impl Serialize) {
        self.add_from(&[&json!(row)]);
    }

    fn add_from(&mut self, objects: &[&Value]) {
        self.text += &self.row(objects);
    }

    /// A row, each of whose cells comes from the first object that has its column.
    fn row(&self, objects: &[&Value]) -> String {
        let mut row = String::new();
        for (place, column) in self.columns.iter().enumerate() {
            row.extend((place > 0).then_some(','));
            match objects.iter().find_map(|object| object.get(column)) {
                None | Some(Value::Null) => {}
                Some(Value::String(text)) => {
                    row.extend(["\"", &inert(&text::line(text)).replace('"', "\"\""), "\""])
                }
                Some(number) => row += &number.to_string(),
            }
        }
        row + "\r\n"
    }
}

/// Puts an apostrophe before a formula's first sign. Where a spreadsheet splits at semicolons it
/// ignores our quotes, so a cell could also start after one, or on a new line.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for part in text.split_inclusive('\n').flat_map(|line| line.split_inclusive(';')) {
        let rest = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = rest.starts_with(|c| "=+-@＝＋－＠".contains(c));
        safe.extend([&part[..part.len() - rest.len()], if is_formula { "'" } else { "" }, rest]);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_start_a_formula_and_numbers_stay_numbers() {
        let mut table = Table::new("a,b,c,d");
        table.add(json!({ "a": " =1+1", "b": "x;\"@y\n+z", "c": -0.5, "d": "3 - 2" }));
        assert_eq!(table.text, "a,b,c,d\r\n\" '=1+1\",\"x;\"\"'@y\\n+z\",-0.5,\"3 - 2\"\r\n");
    }
}
