//! The evidence that release 0.2.0 added is frozen. Every later build must read these copies as
//! that release did, so never regenerate them. The wording of what it says may change.

use serde_json::{Value, json};

use crate::support::{User, repository};

const FIXTURES: &str = "tests/fixtures/release-0.2.0";
const KEY: &str = "audits-key.txt";
/// From the answers to the item that was withheld, and to the one that was erased.
const WITHHELD: &str = "Quillfeather";
const ERASED: &str = "Fennimore";

fn holder() -> User {
    let user = User::new();
    user.copy(&repository(FIXTURES), ".");
    user
}

/// One field of each entry of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
}

/// Verifies a pack, in which these checks and the usual ones must pass, and writes it to `out`.
#[track_caller]
fn verified(user: &User, pack: &str, more: &[&str], code: i32, checks: &[&str]) -> Value {
    let mut ran = user.run_json([&["verify", pack, "--key", KEY][..], more].concat()).exits(code);
    for name in ["signer", "log", "objects", "harness", "consistency", "replay"] {
        ran = ran.check(name, "pass", "");
    }
    for name in checks {
        ran = ran.check(name, "pass", "");
    }
    let result = ran.json();
    user.run(["checkout", result["run"].as_str().unwrap(), "out", "--from", pack]).exits(0);
    result
}

#[track_caller]
fn assert_finds(result: &Value, topics: &[&str]) {
    let found = each(&result["findings"], "topic");
    assert!(topics.iter().all(|topic| found.contains(topic)), "{found:?}");
}

/// The entries of the working ledger, oldest first.
fn entries(user: &User) -> Vec<Value> {
    let log = user.run_json(["log", "--all", "--ledger", "working"]).exits(0).json();
    log["entries"].as_array().unwrap().clone()
}

#[test]
fn a_recorded_run_reproduces_with_its_plan_its_originals_and_its_recheck() {
    let user = holder();
    let trust = ["--key", "observer-key.txt", "--require", "plan,recheck"];
    let result = verified(&user, "recorded.zip", &trust, 0, &["plan", "recheck"]);
    assert_eq!(result["status"], "reproduced");
    assert_eq!(result["scores"]["verdict"], "FAIL");
    assert_finds(&result, &["release", "plan", "attempts", "recheck"]);
    let report: Value = serde_json::from_str(&user.read("out/report/report.json")).unwrap();
    assert_eq!(report["repeats"]["answers"], 6);
    assert!(user.read("out/originals/recording/exchanges.jsonl").contains("leaves at 11 pm"));
    assert!(user.read("out/originals/dataset/questions/recorded.csv").starts_with("id,Question"));

    // To a reader who lacks the observer's key, the recheck is only a claim.
    let unknown = ["verify", "recorded.zip", "--key", KEY, "--require", "recheck"];
    assert_eq!(holder().run_json(unknown).exits(3).json()["status"], "inconclusive");
}

#[test]
fn a_run_that_a_model_judged_reproduces_with_its_review() {
    let result = verified(&holder(), "reviewed.zip", &[], 0, &["review"]);
    assert_eq!(result["status"], "reproduced");
    assert_eq!(result["scores"]["judge"], "model");
    assert_eq!(result["scores"]["verdict"], "PASS");
    assert_eq!(result["review"]["reviewers"], json!(["Invented example"]));
    assert_eq!(result["review"]["suites"][0]["overruled_to_pass"], json!(["last"]));
    assert_finds(&result, &["release", "judge"]);
}

#[test]
fn a_partial_copy_proves_its_other_items_and_carries_the_owners_reply() {
    let user = holder();
    let result = verified(&user, "abridged.zip", &["--key", "owner-key.txt"], 5, &[]);
    assert_eq!(result["status"], "partial");
    assert_eq!(result["partial"]["reproduced"], 3);
    assert_eq!(result["partial"]["withheld"], json!(["key", "story"]));
    assert_finds(&result, &["withheld", "disclosure", "release", "reply"]);
    // These are the owner's own words: on the audit, on a public item, and on the withheld one.
    let findings = result["findings"].to_string();
    assert!(findings.contains("Thank you") && findings.contains("It is mended"), "{findings}");
    assert!(!findings.contains("Not our words"), "{findings}");
    let answers = user.read("out/recording/responses.jsonl");
    assert!(answers.contains("11 pm") && !answers.contains(WITHHELD) && !answers.contains(ERASED));
}

#[test]
fn the_working_ledger_is_sound_and_each_run_keeps_its_status_and_its_history() {
    let user = holder();
    let checked = user.run_json(["fsck", "--ledger", "working"]).exits(0).json();
    assert_eq!((&checked["damage"], &checked["mended"]), (&json!([]), &json!([])));
    let all = user.run_json(["verify", "working", "--key", KEY]).exits(5).json();
    let runs = each(&all["runs"], "target").into_iter().zip(each(&all["runs"], "status"));
    let mut runs = Vec::from_iter(runs.map(|(target, status)| format!("{target} {status}")));
    runs.sort();
    let expected = [
        "abridged partial",
        "abridged reproduced",
        "recorded reproduced",
        "reviewed reproduced",
        "reviewed reproduced",
    ];
    assert_eq!(runs, expected);

    for (target, verdicts) in [
        ("recorded", json!(["FAIL"])),
        ("reviewed", json!(["FAIL", "PASS"])),
        ("abridged", json!(["FAIL", "FAIL"])),
    ] {
        let history = user.run_json(["history", target, "--ledger", "working"]).exits(0).json();
        let events = history["events"].as_array().unwrap().iter();
        let found = Vec::from_iter(events.map(|event| event["scores"]["verdict"].clone()));
        assert_eq!(Value::Array(found), verdicts, "{target}");
    }
}

#[test]
fn every_entry_is_shown_but_the_originals_that_were_erased() {
    let user = holder();
    let (entries, mut unshown) = (entries(&user), Vec::new());
    assert_eq!(entries.len(), 57);
    for entry in &entries {
        let ran = user.run(["show", entry["address"].as_str().unwrap(), "--ledger", "working"]);
        if ran.code != 0 {
            unshown.push(json!([entry["target"], entry["kind"], ran.code]));
        }
    }
    assert_eq!(unshown, [json!(["abridged", "dataset", 3])]);
}

#[test]
fn the_erased_item_stays_erased_and_its_text_stays_barred() {
    let user = holder();
    let entries = entries(&user);
    let runs = entries.iter().filter(|it| it["kind"] == "run" && it["target"] == "abridged");
    let runs = Vec::from_iter(runs.map(|run| run["address"].as_str().unwrap()));
    user.run(["checkout", runs[0], "out", "--ledger", "working"]).exits(0);
    let answers = user.read("out/recording/responses.jsonl");
    assert!(answers.contains(WITHHELD) && !answers.contains(ERASED));
    let history = ["history", "abridged", "--item", "key", "--ledger", "working"];
    assert!(!user.run_json(history).exits(0).stdout.contains(ERASED));

    // The later run repeats the erased sentence in capitals. Only the gate's record of the erasure
    // keeps that out of a private pack.
    user.run(["pack", runs[1], "--private", "-o", "later.zip", "--ledger", "working"]).exits(0);
    let ran = user.run_json(["verify", "later.zip", "--key", KEY]).exits(3);
    ran.check("log", "pass", "").check("objects", "unchecked", "");
}
