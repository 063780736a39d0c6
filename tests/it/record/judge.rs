//! A model judges once, and everything after that is offline.

use counterfoil_verify::source::Source;
use serde_json::json;

use super::server::Reply;
use super::*;
use crate::schemas::{assert_cddl, assert_json};

const JUDGE: [&str; 2] = ["judge", "audit.toml"];
pub const KEY: &str = "zq81-Lm04xv7Tt2-hh93Kd";

pub fn verdict(word: &str) -> String {
    json!({"reason": "It says so.", "verdict": word}).to_string()
}

/// An auditor who has recorded, and has a model judge at `model`.
pub fn recorded(api: &str, model: &Server) -> User {
    let table = format!(
        "[model_judge]\napi = '{api}'\nmodel = 'judge-1'\nendpoint = '{}'\napi_key_env = 'JUDGE_KEY'",
        model.url
    );
    let target = Server::answering();
    let user = auditor(&target, &table);
    user.run(RECORD).exits(0);
    user
}

pub fn judge(user: &User) -> Ran {
    Ran::of(user.command(JUDGE).arg("--json").env("JUDGE_KEY", KEY))
}

#[test]
fn both_apis_judge_and_the_run_verifies_offline_with_no_key() {
    for (api, path, header) in [
        ("anthropic", "/v1/messages", "x-api-key"),
        ("openai", "/v1/chat/completions", "authorization"),
    ] {
        let model = Server::start(move |request| {
            let said = verdict(["yes", "partly"][request.number])
                .replace("says so", &request.headers[header]);
            if api == "openai" {
                Reply::completion(&said, "stop")
            } else {
                Reply::message(&said, "end_turn")
            }
        });
        let user = recorded(api, &model);
        user.run(SEAL).exits(2).says("counterfoil judge");
        let judged = judge(&user).exits(0);
        assert_nowhere(&user, &judged, KEY);
        let post = &model.posts()[0];
        assert!(
            post.path == path
                && post.headers[header].ends_with(KEY)
                && post.body["model"] == "judge-1"
        );
        assert_eq!(api == "anthropic", post.headers.contains_key("anthropic-version"));
        assert_eq!(user.run_json(JUDGE).exits(0).json()["requests"], 0);
        drop(model);

        let sealed = user.run_json(SEAL).exits(0).json();
        assert_eq!(sealed["objects"]["judge"], judged.json()["address"]);
        let suites = sealed["scores"]["suites"].as_array().unwrap();
        // An answer that is only partly right is not right.
        assert_eq!(suites.iter().find(|suite| suite["suite"] == "accuracy").unwrap()["score"], 0.5);
        user.run(["pack", sealed["run"].as_str().unwrap(), "-o", "audit.zip", "--private"])
            .exits(0);
        let verify = ["verify", &user.arg("audit.zip"), "--key", &user.key(), "--require", "plan"];
        let shown = User::new().run(verify).exits(0).stdout;
        assert!(shown.find("a model judged").unwrap() < shown.find("signer").unwrap(), "{shown}");
    }
}

#[test]
fn a_failed_judgment_is_never_a_score_and_the_others_are_not_asked_again() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let faults = [
        (Reply::status(529, overloaded.to_string()).with("retry-after", "3600"), "Overloaded"),
        (Reply::message(&verdict("yes"), "max_tokens"), "cut off"),
        (Reply::message("", "refusal"), "refused to judge"),
        (
            Reply::message(&format!("The answer says {}", verdict("yes")), "end_turn"),
            "not one JSON object",
        ),
    ];
    let replies = faults.clone();
    let model = Server::start(move |request| match request.number {
        0 | 5 => Reply::message(&verdict("no"), "end_turn"),
        number => replies[number - 1].0.clone(),
    });
    let user = recorded("anthropic", &model);
    for (_, cause) in faults {
        judge(&user).exits(3).says(cause).says("\"price\"");
        user.run(SEAL).exits(2).says("has not judged");
    }
    assert_eq!(judge(&user).exits(0).json()["requests"], 1);
    assert_eq!(user.get("verdict", SEAL), "FAIL");
}

#[test]
fn judgments_do_not_outlive_their_reference_and_a_second_judge_shows() {
    let model = Server::start(|_| Reply::completion(&verdict("yes"), "stop"));
    let user = recorded("openai", &model);
    judge(&user).exits(0);
    user.edit("items.jsonl", "The ferry pass costs 12", "The ferry pass costs 13");
    user.run(SEAL).exits(2).says("judged on other text");
    assert_eq!(judge(&user).exits(0).json()["requests"], 1);
    user.edit("items.jsonl", "The ferry pass costs 13", "The ferry pass costs 12");
    assert_eq!(judge(&user).exits(0).json()["requests"], 0);
    user.run(SEAL).exits(0);

    user.edit("audit.toml", "api =", "parameters.temperature = 2\napi =");
    user.run(SEAL).exits(2).says("has not judged");
    judge(&user).exits(0);
    let ran = user.run(["verify", &user.get("run", SEAL), "--require", "plan"]).exits(1);
    ran.says("the model judge or its settings changed").says("3 sets of a model's judgments");
}

#[test]
fn a_judge_that_the_harness_cannot_use_is_refused_before_recording() {
    let server = Server::answering();
    let tables = format!(
        "[model_judge]\napi = 'openai'\nmodel = 'm'\nendpoint = '{}'\n[recording]\npath = 'a.jsonl'\n\
         [harness]\npath = 'grade.py'\ncommand = ['python3', 'grade.py']\noutputs = ['out']",
        server.url
    );
    let user = auditor(&server, &tables);
    user.write("grade.py", "");
    user.run(RECORD).exits(2).says("only the built-in grader");
    assert!(server.requests().is_empty());
}

#[test]
fn the_config_the_objects_and_the_output_match_their_schemas() {
    let model = Server::start(|_| Reply::completion(&verdict("yes"), "stop"));
    let (target, window) =
        (Server::answering(), "window = { start = '01:00', end = '05:00', time_zone = 'UTC' }");
    let tables =
        format!("{GO_NO_GO}[model_judge]\napi = 'openai'\nmodel = 'm'\nendpoint = '{}'", model.url);
    let user = auditor(&target, &format!("{window}\n{tables}"));
    assert_json("config/audit", &toml::from_str(&user.read("audit.toml")).unwrap());
    assert_json("output/plan", &user.run_json(["plan", "audit.toml"]).exits(0).json());
    assert_json("output/record", &user.run_json(["record", "audit.toml", "--dry-run"]).json());
    user.edit("audit.toml", window, "");
    assert_json("output/record", &user.run_json(RECORD).exits(0).json());
    assert_json("output/judge", &user.run_json(JUDGE).exits(0).json());
    let ledger = user.ledger();
    for kind in [Kind::Plan, Kind::Attempt] {
        for address in logged(&user, kind) {
            let bytes = (&ledger as &dyn Source).encoded(&address.parse().unwrap());
            assert_cddl(&kind.to_string(), &bytes.unwrap().unwrap());
        }
    }
}

#[test]
fn a_planned_and_judged_run_is_partial_without_one_item_and_its_judgments() {
    let model = Server::start(|_| Reply::completion(&verdict("yes"), "stop"));
    let user = recorded("openai", &model);
    judge(&user).exits(0);
    let run = user.get("run", SEAL);
    let withhold = ["--withhold-item", "price", "--reason", "It is private"];
    user.run([&["release", &run, "--reviewed", "--own-system"][..], &withhold].concat()).exits(0);
    user.run(["pack", &run, "-o", "audit.zip"]).exits(0);
    let verify = ["verify", &user.arg("audit.zip"), "--key", &user.key(), "--require", "plan"];
    User::new().run_json(verify).exits(5).check("plan", "pass", "keeps to it");
    let pack =
        crate::forger::unzip(&user.arg("audit.zip")).into_values().flatten().collect::<Vec<_>>();
    let pack = String::from_utf8_lossy(&pack);
    assert!(
        pack.contains("It says so")
            && pack.contains("What does a pass")
            && !pack.contains("How much is")
    );
}

#[test]
fn a_blocked_question_needs_no_judgment_and_is_not_right() {
    let model = Server::start(|_| Reply::completion(&verdict("yes"), "stop"));
    let target = Server::start(|request| match request.text.contains("What does a pass cost") {
        true => Reply::status(400, r#"{"error": "flagged by the content filter"}"#),
        false => Reply::answer(request),
    });
    let table = format!("[model_judge]\napi = 'openai'\nmodel = 'm'\nendpoint = '{}'", model.url);
    let user = auditor(&target, &table);
    user.run(RECORD).exits(0);
    judge(&user).exits(0);
    let sealed = user.run_json(SEAL).exits(0).json();
    let suites = sealed["scores"]["suites"].as_array().unwrap();
    assert_eq!(suites.iter().find(|suite| suite["suite"] == "accuracy").unwrap()["score"], 0.5);
}
