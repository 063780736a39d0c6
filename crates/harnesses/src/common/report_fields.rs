//! Reads a summary from a foreign report with Plumbline's field names.
//! A field that is absent, or of another type, is simply not known.

use std::collections::HashMap;

use counterfoil_format::scores::{ItemScore, JudgeKind, Scores, SuiteScore, Summary, Verdict};
use serde_json::Value;

pub fn summary(report: &Value) -> Summary {
    let items = suites(report).enumerate().flat_map(|(index, suite)| items(index, suite)).collect();
    Summary { scores: scores(report), items }
}

pub fn scores(report: &Value) -> Scores {
    let judge = match report["provenance"]["judge_kind"].as_str() {
        Some("lexical") => JudgeKind::Lexical,
        Some("model") => JudgeKind::Model,
        _ => JudgeKind::Unknown,
    };
    let suite = |suite: &Value| SuiteScore {
        suite: suite["suite"].as_str().unwrap_or_default().into(),
        score: number(&suite["score"]),
        floor: number(&suite["floor"]),
        verdict: verdict(&suite["verdict"]),
        n: suite["n"].as_u64(),
        ci: number(&suite["ci"]["lower"]).zip(number(&suite["ci"]["upper"])).map(Into::into),
        mde: number(&suite["mde"]),
        hard_failures: hard_failures(suite).count() as u64,
    };
    Scores {
        verdict: verdict(&report["verdict"]),
        judge,
        suites: suites(report).map(suite).collect(),
    }
}

/// The elements of an array, or none.
pub fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn suites(report: &Value) -> impl Iterator<Item = &Value> {
    each(&report["suites"]).filter(|suite| suite["suite"].is_string())
}

fn hard_failures(suite: &Value) -> impl Iterator<Item = &str> {
    let named = suite.get("hard_failures").unwrap_or(&suite["details"]["load_bearing_failures"]);
    each(named).filter_map(Value::as_str)
}

/// One score for each item. An item that is scored in several pairs gets its worst.
fn items(index: usize, suite: &Value) -> Vec<ItemScore> {
    let (mut items, mut places) = (Vec::new(), HashMap::new());
    let scored = each(&suite["items"]).flat_map(|record| {
        let named = ["item", "id", "check"].iter().find_map(|key| record.get(key));
        let ids = named.into_iter().chain(each(&record["pair"])).filter_map(Value::as_str);
        ids.map(|id| (id, number(&record["score"]), false))
    });
    for (id, score, hard_failure) in scored.chain(hard_failures(suite).map(|id| (id, None, true))) {
        let place = *places.entry(id).or_insert_with(|| {
            items.push(ItemScore {
                suite: index,
                id: id.into(),
                score,
                failed: false,
                hard_failure,
                ..ItemScore::default()
            });
            items.len() - 1
        });
        let item = &mut items[place];
        item.score = item.score.into_iter().chain(score).reduce(f64::min);
        item.hard_failure |= hard_failure;
        // The floor of a gap between groups is no bar for one item.
        let bar = number(&suite["floor"]).filter(|_| suite["stats"]["score_kind"] != "gap");
        item.failed =
            item.hard_failure || item.score.zip(bar).is_some_and(|(score, bar)| score < bar);
    }
    items
}

fn verdict(value: &Value) -> Option<Verdict> {
    serde::Deserialize::deserialize(value).ok()
}

fn number(value: &Value) -> Option<f64> {
    // Adding zero turns -0 into 0, so that one number has one encoding.
    value.as_f64().map(|number| number + 0.0)
}
