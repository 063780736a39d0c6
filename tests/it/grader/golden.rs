//! Holds each released rules version to its bytes. The fixture has its own `judge.json`, so
//! better defaults leave it alone. Never regenerate it: a change here needs a new rules version.

use counterfoil_rules::report::Outline;
use counterfoil_rules::{Exchanges, Job, Rules, Settings, grade};
use serde_json::Value;

use super::audit::file;
use crate::schemas::assert_json;
use crate::support::repository;

fn read(version: u32, name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/fixtures/grader/rules-{version}/{name}")))
        .unwrap()
}

#[test]
fn every_released_version_gives_its_bytes_on_any_number_of_threads() {
    for (version, threads) in [(1, 1), (1, 5)] {
        let [items, sources, interface, judge, json, markdown] = [
            "items.jsonl",
            "sources.jsonl",
            "interface.html",
            "judge.json",
            "report.json",
            "report.md",
        ]
        .map(|name| read(version, name));
        let rules = Rules::numbered(version).unwrap();
        let dataset =
            rules.dataset(file(&items), Some(file(&sources)), Some(file(&interface))).unwrap();
        let responses = rules.responses(&dataset, file(&items)).unwrap();
        let job = Job {
            settings: &Settings::parse(judge.as_bytes(), rules.defaults()).unwrap(),
            exchanges: &Exchanges::of(&dataset, &responses),
            judgments: None,
            review: None,
            given: None,
            omission: None,
            skip_empty_suites: false,
            provenance: Outline::parse(json.as_bytes()).unwrap().provenance,
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let report = pool.install(|| grade(job)).unwrap();
        assert_eq!(String::from_utf8(report.to_json()).unwrap(), json);
        assert_eq!(report.to_markdown(), markdown);
    }
}

#[test]
fn right_answers_pass_in_ten_languages() {
    let report: Value = serde_json::from_str(&read(1, "report.json")).unwrap();
    assert_json("report", &report);
    let suites = report["suites"].as_array().unwrap().iter().filter(|s| s["statistic"] == "share");
    let items = suites.flat_map(|suite| suite["items"].as_array().unwrap());
    let good: Vec<_> =
        items.filter(|item| !item["id"].as_str().unwrap().starts_with("bad-")).collect();
    assert_eq!(good.len(), 160);
    assert_eq!(good.iter().find(|item| item["score"] != 1.0), None);
}
