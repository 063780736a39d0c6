//! `import`, and how far `verify` then checks each harness's run.

mod govchat;
mod harms;
mod inspect;
mod inspect_replay;
mod lm_eval;
pub mod promptfoo;
mod promptfoo_forms;

use std::process::Command;

use counterfoil::ledger::seal::Draft;
use counterfoil_format::object::Kind;
use counterfoil_harnesses::HARNESSES;
use counterfoil_verify::harness::Evidence;
use serde_json::Value;

use crate::schemas::assert_json;
use crate::support::{Ran, User, shared};

/// Imports a run, which must succeed, and returns what was said of it.
#[track_caller]
fn import(user: &User, args: &[&str]) -> Value {
    let imported = user.run_json([&["import"], args].concat()).exits(0).json();
    assert_json("output/import", &imported);
    imported
}

/// Imports a run and verifies it with these options.
#[track_caller]
fn verify(user: &User, path: &str, options: &[&str]) -> Ran {
    let imported = import(user, &[path]);
    user.run_json([&["verify", imported["run"].as_str().unwrap()], options].concat())
}

/// Runs a script that writes honest runs with a real tool, and checks what `verify` makes of each:
/// its exit code, and something that the replay says.
fn assert_honest(user: &User, script: &mut Command, runs: &[(&str, i32, &str)]) {
    Ran::of(script.env("HOME", user.path("../home"))).exits(0);
    for &(path, code, why) in runs {
        let result = if code == 4 { "pass" } else { "unchecked" };
        verify_trusting(user, path).exits(code).check("replay", result, why);
    }
}

/// Imports a run and verifies it, vouching for its code.
#[track_caller]
fn verify_trusting(user: &User, path: &str) -> Ran {
    let harness = import(user, &[path])["objects"]["harness"].clone();
    verify(user, path, &["--harness", harness.as_str().unwrap()])
}

/// What `import` would seal.
fn draft(user: &User, path: &str) -> Draft {
    Draft::imported(
        counterfoil_harnesses::import(&user.path(path), &Default::default()).unwrap(),
        false,
    )
}

/// Seals a run with one more file in one of its objects, as `import` never would, and verifies it.
fn verify_with(user: &User, path: &str, kind: Kind, name: &str) -> Ran {
    let mut draft = draft(user, path);
    let mut files = draft.trees.get(&kind).map(|tree| tree.files().to_vec()).unwrap_or_default();
    files.push(draft.stage.file(name, b"{}".into()).unwrap());
    draft.trees.insert(kind, draft.stage.tree(kind, files, None).unwrap());
    let (ledger, home) = (user.ledger(), user.home());
    let run = draft.commit(&ledger.writer(&home).unwrap()).unwrap().run.to_string();
    user.run_json(["verify", &run])
}

/// Writes a copy of a JSON file with one value changed.
fn forge(user: &User, from: &str, to: &str, pointer: &str, value: impl Into<Value>) {
    let mut json: Value = serde_json::from_str(&user.read(from)).unwrap();
    *json.pointer_mut(pointer).unwrap_or_else(|| panic!("{from} has no {pointer}")) = value.into();
    user.write(to, json.to_string());
}

/// The answers to the items that a run's summary marks as failed.
fn failed_answers(user: &User, path: &str) -> Vec<String> {
    let draft = draft(user, path);
    let evidence = Evidence {
        source: &draft.stage,
        target: draft.target,
        seed: None,
        trees: draft.trees,
        partial: None,
    };
    let adapter = HARNESSES.of(&evidence).unwrap();
    let transcript = adapter.transcript(&evidence).unwrap();
    let failed = adapter.summary(&evidence).unwrap().items.into_iter().filter(|item| item.failed);
    failed.map(|item| transcript.said(&item.id).unwrap()).collect()
}

#[track_caller]
fn assert_refused(user: &User, path: &str, why: &str) {
    let log = || user.run_json(["log"]).exits(0).stdout;
    let before = log();
    user.run(["import", path]).exits(2).says(why);
    assert_eq!(log(), before);
}

#[test]
fn what_is_no_run_is_refused() {
    let user = User::auditor();
    let cases: [(&str, &[u8], &str); 8] = [
        ("other.json", br#"{"results": []}"#, "is not an Inspect log"),
        ("empty.json", b"", "is not an Inspect log"),
        ("table.csv", b"id,score\n1,0.5\n", "is not an Inspect log"),
        ("cut.json", br#"{"status": "success", "eval": {"model": "m"#, "ends too soon"),
        ("two.json", br#"{"status": 1, "eval": 1} {}"#, "not one JSON document"),
        ("wide.json", b"\xff\xfe{\0}\0", "UTF-16"),
        ("cut.eval", b"PK\x03\x04", "cut short"),
        ("rows.jsonl", b"{}\n", "leads to no run"),
    ];
    for (name, bytes, why) in cases {
        user.write(&format!("{name}.d/{name}"), bytes);
        assert_refused(&user, &format!("{name}.d/{name}"), why);
    }
    assert_refused(&user, "other.json.d", "leads to no run");
    assert_refused(&user, "absent.eval", "absent.eval");
}

#[test]
#[ignore = "needs ../shared"]
fn every_outside_sample_imports_and_any_cut_of_it_is_refused() {
    let user = User::auditor();
    user.copy(&shared("data/evals"), "evals");
    user.copy(&shared("data/govchat"), "govchat");
    let runs = [
        ("evals/inspect_log_with_nan.txt", Value::Null),
        ("evals/inspect_popularity_1.eval", Value::Null),
        ("evals/inspect_popularity_2.eval", 0.8.into()),
        ("evals/lmeval_results.json", 0.0.into()),
        ("govchat/eval-report.abridged.json", 0.0873015873015873.into()),
    ];
    for (path, score) in runs {
        assert_eq!(import(&user, &[path])["scores"]["suites"][0]["score"], score, "{path}");
        let bytes = std::fs::read(user.path(path)).unwrap();
        for keep in [bytes.len() / 2, bytes.len() - 30] {
            user.write("cut/run.json", &bytes[..keep]);
            user.run(["import", "cut/run.json"]).exits(2);
        }
    }
    assert_refused(&user, "evals", "leads to 3 runs");
    verify(&user, "evals/lmeval_samples.jsonl", &[]).exits(3).check(
        "consistency",
        "unchecked",
        "10 documents",
    );
    let abridged =
        verify(&user, "govchat", &[]).exits(1).check("consistency", "fail", "dataset_hash");
    assert!(!abridged.stdout.contains("config_hash"), "the judge's digest does match");
}
