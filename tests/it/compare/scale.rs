//! Large runs cost no more than what is shown of them. These tests count work, and time nothing.

use std::collections::BTreeSet;

use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::compare::{self, Comparison};
use counterfoil_report::csv;
use counterfoil_report::html::{self, Frame};
use counterfoil_report::sheet::comparison;
use counterfoil_report::terminal::Terminal;
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::harness::{Evidence, by_line};
use counterfoil_verify::source::{InMemory, Layers, Source};
use counterfoil_verify::{Machine, Options};
use serde_json::{Value, json};

use crate::support::{User, repository};

const ITEMS: usize = 150;

/// An audit in which every answer is long and wrong, and differs at both ends from any other `mark`'s.
fn seal(user: &User, mark: usize) -> Address {
    let lines = |row: &dyn Fn(usize) -> Value| {
        String::from_iter((0..ITEMS).map(|n| format!("{}\n", row(n))))
    };
    user.write("q.jsonl", lines(&|n| json!({"id": format!("q{n}"), "lang": "en", "prompt": "The fee?", "expected": "It is $5.", "load_bearing": true})));
    user.write("r.jsonl", lines(&|n| json!({"id": format!("q{n}"), "response": answer(mark)})));
    let config = "[target]\nname = 'fees'\n[dataset]\npath = 'q.jsonl'\n[recording]\npath = 'r.jsonl'\n[suites.accuracy]\n";
    user.write("audit.toml", config);
    user.get("run", ["seal", "audit.toml"]).parse().unwrap()
}

fn answer(mark: usize) -> String {
    format!("It is ${mark}. {}That is ${mark}.", format!("{} ", "x".repeat(60)).repeat(80))
}

#[test]
fn words_are_matched_only_in_the_answers_that_a_form_shows() {
    let user = User::auditor();
    let (runs, ledger, home) = ([7, 8].map(|mark| seal(&user, mark)), user.ledger(), user.home());
    let machine = Machine { memory: &home, harnesses: HARNESSES, now: None };
    let sides = runs.map(|run| (&ledger as &dyn Source, run));
    let (original, rerun) = compare::verify_both(sides, None, machine, &Options::default());
    let result: Comparison =
        compare::compare(HARNESSES, original, rerun, &Default::default()).unwrap();
    let diffs = || result.items.iter().filter(|item| item.answers.is_diffed()).count();

    let mut table = Vec::new();
    csv::comparison(&result, &mut table).unwrap();
    assert_eq!((str::from_utf8(&table).unwrap().matches(&answer(8)).count(), diffs()), (ITEMS, 0));
    comparison::write(&mut Terminal::default(), &result);
    assert_eq!(diffs(), 20);
    html::comparison(&result, &Frame::default());
    assert_eq!(diffs(), 50);

    // Each item's pieces spell both answers, though only the first MiB is matched word by word.
    let json = serde_json::to_value(&result).unwrap();
    assert_eq!(diffs(), (1 << 20) / (2 * answer(7).len()));
    for item in json["items"].as_array().unwrap() {
        let pieces = item["diff"].as_array().unwrap();
        let side = |without: &str| {
            let kept = pieces.iter().filter(|piece| piece["edit"] != without);
            String::from_iter(kept.map(|piece| piece["text"].as_str().unwrap()))
        };
        assert_eq!([side("added"), side("removed")], [answer(7), answer(8)]);
    }
}

/// Reads each item of a run alone, and holds it to the whole. Returns the most questions that were read.
fn read_each_alone(source: &dyn Source, run: &Address) -> usize {
    let run: Run = source.object(run).unwrap();
    let whole = RunContents::of(source, HARNESSES, run.clone(), &[]).unwrap();
    let harness = HARNESSES.properties(whole.evidence.trees.get(&Kind::Harness));
    let read = |id: &String| {
        let mut made = InMemory::default();
        let trees = by_line::of_one_item(&whole.evidence, harness, id, &mut made).unwrap();
        let evidence =
            Evidence { source: &Layers(vec![&made, source]), trees, ..whole.evidence.clone() };
        let alone = RunContents::of_evidence(HARNESSES, run.clone(), evidence).unwrap();
        let view = |run: &RunContents| {
            let marks =
                Vec::from_iter(run.summary.items.iter().filter(|item| item.id == *id).cloned());
            (
                marks,
                run.transcript.questions.get(id).cloned(),
                run.transcript.answers.get(id).cloned(),
            )
        };
        assert_eq!(view(&alone), view(&whole), "{id}");
        if harness.built_in {
            assert_eq!(
                BTreeSet::from_iter(alone.summary.items.iter().map(|item| &item.id)),
                [id].into()
            );
        }
        alone.transcript.questions.len()
    };
    whole.transcript.questions.keys().map(read).max().unwrap_or_default()
}

#[test]
fn one_item_is_read_without_the_others_and_comes_out_the_same() {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    let run = user.get("run", ["seal", "audit.toml"]).parse().unwrap();
    assert_eq!(read_each_alone(&user.ledger(), &run), 2);

    let released: &dyn Source = &counterfoil::Folder(repository("ledger"));
    let runs = released.runs().unwrap();
    assert!(runs.iter().map(|run| read_each_alone(released, run)).sum::<usize>() > 0);
}
