//! The auditor's steps, from a first config to a pack.

use counterfoil::ledger::store::Filter;
use counterfoil_format::object::Kind;
use serde_json::json;

use super::{PRIVATE, small_audit, small_run, spot_check, twin};
use crate::publish::traces;
use crate::record::server::{Reply, Server};
use crate::support::User;

const LEDGER: &str = ".counterfoil";

/// An auditor of a program that repeats each question.
pub fn live_audit() -> User {
    let user = User::auditor();
    user.write("questions.csv", "id,prompt,expected\na,Is it 4 dollars?,Is it 4 dollars?\n");
    user.write(
        "audit.toml",
        "[target]\nname = 't'\nown_system = true\n[dataset]\npath = 'questions.csv'\n[suites.accuracy]\n\
         [adapter]\nkind = 'command'\ncommand = ['cat']\nmin_interval_seconds = 0\n",
    );
    user
}

#[test]
#[ignore = "needs strace"]
fn init_with_files() {
    spot_check(&User::new(), LEDGER, &["init", "--example"], |user| {
        assert!(user.read("review-invented.csv").contains("verdict"));
    });

    let user = User::new();
    let post = json!({"mimeType": "application/json", "text": r#"{"q": "What is the fare?"}"#});
    let entry = json!({
        "request": {"method": "POST", "url": "http://127.0.0.1:1/chat", "headers": [], "postData": post},
        "response": {"status": 200, "content": {"text": r#"{"reply": "It is four dollars."}"#}},
    });
    user.write("chat.har", json!({"log": {"version": "1.2", "entries": [entry]}}).to_string());
    let typed = ["--asked", "What is the fare?", "--answered", "It is four dollars."];
    spot_check(&user, LEDGER, &[&["init", "--har", "chat.har"], &typed[..]].concat(), |user| {
        user.run(["record", "audit.toml", "--dry-run"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn plan_and_audit() {
    let user = live_audit();
    spot_check(&user, LEDGER, &["plan", "audit.toml"], |user| {
        assert_eq!(user.ledger().entries(&Filter::kind(Kind::Plan)).unwrap().len(), 1);
    });
    spot_check(&user, LEDGER, &["audit", "audit.toml", "--sheet", "sheet.csv"], |user| {
        assert!(user.read("sheet.csv").contains("4 dollars"));
    });
}

#[test]
#[ignore = "needs strace"]
fn judge() {
    let verdict = json!({"reason": "It says so.", "verdict": "yes"}).to_string();
    let (model, user) = (Server::start(move |_| Reply::completion(&verdict, "stop")), live_audit());
    let table = format!("[model_judge]\napi = 'openai'\nmodel = 'm'\nendpoint = '{}'", model.url);
    user.write("audit.toml", user.read("audit.toml") + &table);
    user.run(["record", "audit.toml"]).exits(0);
    spot_check(&user, LEDGER, &["judge", "audit.toml"], |user| {
        user.run(["grade", "audit.toml"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn grade_and_import() {
    let (user, results) = (small_audit(), crate::import::promptfoo::results().to_string());
    spot_check(&user, LEDGER, &["grade", "audit.toml", "--out", "report"], |user| {
        assert!(user.read("report/report.md").contains("PASS"));
        assert!(user.read("report/report.json").trim_end().ends_with('}'));
    });
    user.write("results.json", results);
    spot_check(&user, LEDGER, &["import", "results.json"], |user| {
        user.run_json(["verify", "latest"]).check("consistency", "pass", "");
    });
}

#[test]
#[ignore = "needs strace"]
fn review() {
    let (user, run) = small_run();
    let begun = "id,suite,verdict,reason\na,accuracy,pass,Hours of work\nb,accuracy,pass,\n";
    user.write("sheet.csv", begun);
    let args = ["review", &run, "-o", "sheet.csv"];
    spot_check(&user, LEDGER, &args, |user| {
        assert_eq!(user.read("sheet.earlier-1.csv"), begun);
        assert!(user.read("sheet.csv").contains(PRIVATE));
    });
    user.run(args).exits(0);
    let args = ["seal", "audit.toml", "--review", "sheet.earlier-1.csv", "--reviewer", "Invented"];
    spot_check(&user, LEDGER, &args, |user| {
        assert_eq!(user.run_json(["verify", "latest"]).exits(0).json()["reviewed"], true);
    });
}

#[test]
#[ignore = "needs strace"]
fn withholding_one_item() {
    let (user, run) = small_run();
    let args = ["release", &run, "--reviewed", "--withhold-item", "b", "--reason", "It is private"];
    spot_check(&user, LEDGER, &args, |user| {
        user.run(["pack", &run, "-o", "audit.zip"]).exits(0);
        let members = crate::forger::unzip(&user.arg("audit.zip"));
        assert!(!members.values().any(|bytes| String::from_utf8_lossy(bytes).contains(PRIVATE)));
    });
}

#[test]
#[ignore = "needs strace"]
fn erasing_one_item() {
    let (user, run) = small_run();
    assert!(traces(&user, PRIVATE.as_bytes()));
    let args = ["erase", &run, "--item", "b", "--reason", "It is private", "--yes"];
    spot_check(&user, LEDGER, &args, |user| {
        assert!(!traces(user, PRIVATE.as_bytes()));
        user.run(["verify", &run]).exits(5);
    });
}

#[test]
#[ignore = "needs strace"]
fn copies_of_a_run() {
    let (user, run) = small_run();
    for (args, copy) in [
        (&["pack", &run, "--private", "-o", "audit.zip"][..], "audit.zip"),
        (&["export", "bagit", &run, "--private", "-o", "bag"], "bag"),
    ] {
        spot_check(&user, LEDGER, args, |user| {
            user.run(["verify", copy]).exits(0);
        });
    }
    // Someone who reads every answer in this folder must not be given only some.
    let whole = twin(&user);
    whole.run(["checkout", &run, "out"]).exits(0);
    let files = |user: &User| {
        let all = walkdir::WalkDir::new(user.path("out")).sort_by_file_name().into_iter();
        Vec::from_iter(all.map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default()))
    };
    spot_check(&user, LEDGER, &["checkout", &run, "out"], |user| {
        assert!(files(user) == files(&whole));
    });
}

#[test]
#[ignore = "needs strace"]
fn repairing() {
    let (user, run) = small_run();
    user.run(["pack", &run, "--private", "-o", "audit.zip"]).exits(0);
    let database = rusqlite::Connection::open(user.path(crate::ledger::DATABASE)).unwrap();
    let shift = "UPDATE blobs SET start = start + 1 WHERE address = ?";
    let address: counterfoil::Address = run.parse().unwrap();
    assert_eq!(database.execute(shift, [address.0]).unwrap(), 1);
    user.run(["fsck"]).exits(1);
    // The ledger is not sound until the work is done, so the sweep is told of none.
    spot_check(&user, "none", &["fsck", "--repair-from", "audit.zip"], |user| {
        user.run(["fsck"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn keys() {
    let (user, _) = small_run();
    let old = user.key();
    spot_check(&user, LEDGER, &["key", "revoke", &old], |user| {
        let keys = user.run_json(["key", "list"]).exits(0).json();
        assert!(keys["key"] != old && keys["retired"][0]["revoked"].is_string(), "{keys}");
    });
    let other = User::auditor();
    user.copy(&other.home().folder().join("keys/id_ed25519"), "other_key");
    spot_check(&user, LEDGER, &["key", "use", "other_key"], |user| {
        assert_eq!(user.home().default_key(), other.home().default_key());
    });
}
