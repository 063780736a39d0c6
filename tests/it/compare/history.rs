//! `history`, `log` and `show`.

use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind};
use serde_json::{Value, json};

use super::{Ferry, RIGHT, WRONG, column, headline};
use crate::schemas::assert_json;
use crate::support::User;

/// What a command prints, held to its schema.
#[track_caller]
fn printed(user: &User, command: &[&str]) -> Value {
    let json = user.run_json(command).exits(0).json();
    assert_json(&format!("output/{}", command[0]), &json);
    json
}

/// Logs a bare entry of the example's target, at each time of the test's choosing.
fn log_at(ferry: &Ferry, kind: Kind, times: &[&str]) {
    let (ledger, home) = (ferry.ledger(), ferry.home());
    let writer = ledger.writer(&home).unwrap();
    let series = writer.series("tern-island-ferry").unwrap();
    for time in times {
        let statement = Statement::new(kind, Address::of(time.as_bytes())).in_series(series);
        writer.append_at(&[statement], time.parse().unwrap()).unwrap();
    }
}

fn trend(history: &Value, suite: &str) -> Value {
    let found = history["trends"].as_array().unwrap().iter().find(|trend| trend["suite"] == suite);
    json!([found.unwrap()["direction"], found.unwrap()["runs"]])
}

#[test]
fn a_history_holds_every_recording_and_marks_where_the_method_changed() {
    let ferry = Ferry::new();
    assert_eq!(printed(&ferry, &["history"]), json!({"targets": []}));
    ferry.seal(WRONG);
    ferry.seal(RIGHT);
    assert_eq!(trend(&printed(&ferry, &["history"]), "accuracy"), json!(["better", 2]));
    ferry.run(["history"]).says("failed before, and now passes");

    let lenient = ferry.seal_after(RIGHT, |ferry| ferry.floor("accuracy", 0.5));
    ferry.answer("pass-es", "No lo sé.");
    ferry.run(["add", "recording", WRONG, "--target", "tern-island-ferry"]).exits(0);
    let in_minutes = |n| (jiff::Timestamp::now() + jiff::SignedDuration::from_mins(n)).to_string();
    log_at(&ferry, Kind::Attempt, &[&in_minutes(1)]);
    log_at(&ferry, Kind::Unfinished, &[&in_minutes(2)]);
    let history = printed(&ferry, &["history", "tern-island-ferry"]);
    let states = json!(["graded", "graded", "graded", "recorded", "started", "unfinished"]);
    assert_eq!(column(&history["events"], "state"), states);
    assert_eq!(
        column(&history["events"], "method_changed"),
        json!([[], [], ["floors"], [], [], []])
    );
    assert_eq!(trend(&history, "accuracy"), json!(["too_few", 1]));

    ferry.run(["correct", &lenient, "--retract", "--reason", "A wrong floor"]).exits(0);
    assert_eq!(trend(&printed(&ferry, &["history"]), "accuracy"), json!(["better", 2]));
    ferry.run(["history"]).says("A wrong floor");
    ferry.run(["history", "tern"]).exits(2).says("tern-island-ferry");
}

#[test]
fn a_published_history_shows_that_a_later_run_is_withheld() {
    let (ferry, reader) = (Ferry::new(), User::new());
    ferry.release(&ferry.seal(RIGHT), &[]);
    ferry.seal(WRONG);
    ferry.run(["publish", "public"]).exits(0);
    let command = ["history", "--from", &ferry.arg("public")];
    let history = printed(&reader, &command);
    assert_eq!(column(&history["events"], "state"), json!(["graded", "recorded", "withheld"]));
    assert_eq!(history["confidential"], false);
    assert!(headline(&reader.run(command)).starts_with("The latest audit has not been released"));
}

#[test]
fn a_date_is_witnessed_only_on_the_word_of_a_trusted_outsider() {
    let (ferry, witness) = (Ferry::new(), User::new());
    ferry.seal(WRONG);
    witness.run(["trust", &ferry.key()]).exits(0);
    let key = witness.get("key", ["witness", "key", "--name", "archive.example"]);
    ferry.run(["witness", "request", "-o", "request.json"]).exits(0);
    witness.run(["witness", "cosign", &ferry.arg("request.json"), "-o", "reply.json"]).exits(0);
    ferry.run(["witness", "import", &witness.arg("reply.json")]).exits(0);
    ferry.seal(RIGHT);
    let dated = |field| {
        let dates = column(&printed(&ferry, &["history"])["events"], field);
        [0, 1].map(|run| dates[run].is_string())
    };
    assert_eq!([dated("claimed"), dated("witnessed")], [[true; 2], [false; 2]]);
    assert_eq!(dated("witnessed_untrusted"), [true, false]);
    ferry.run(["trust", &key]).exits(0);
    assert_eq!(dated("witnessed"), [true, false]);
    assert_eq!(printed(&ferry, &["log"])["entries"][0]["witnessed"]["trusted"], true);
}

#[test]
fn one_questions_answers_are_shown_over_time() {
    let ferry = Ferry::new();
    ferry.seal(WRONG);
    ferry.seal(RIGHT);
    ferry.seal_after(RIGHT, |ferry| ferry.edit("questions.csv", "cuanto sale", "cuanto cuesta"));
    let answers = printed(&ferry, &["history", "--item", "pass-es"])["answers"].take();
    assert_eq!(column(&answers, "question_changed"), json!([false, false, true]));
    assert_eq!(
        [0, 1, 2].map(|at| answers[at]["diff"][1]["text"].as_str()),
        [None, Some("950"), None]
    );
    assert!(column(&answers[0]["marks"], "hard_failure").to_string().contains("true"));
    ferry.run(["history", "--item", "pass"]).exits(2).says("\"pass\"");
}

#[test]
fn the_log_is_filtered_by_target_kind_and_date() {
    let ferry = Ferry::new();
    let first = ferry.seal(WRONG);
    let other =
        ferry.seal_after(RIGHT, |ferry| ferry.edit("audit.toml", "tern-island", "gull-bay"));
    let times = [
        "2099-02-28T23:59:59Z",
        "2099-03-01T00:00:00Z",
        "2099-03-01T23:59:59Z",
        "2099-03-02T00:00:00Z",
    ];
    log_at(&ferry, Kind::Attempt, &times);
    let listed = |field, filter: &[&str]| {
        column(&printed(&ferry, &[&["log"], filter].concat())["entries"], field)
    };
    assert_eq!(listed("address", &["--kind", "run"]), json!([first, other]));
    assert_eq!(
        listed("kind", &["--kind", "run,series", "--target", "gull-bay-ferry"]),
        json!(["series", "run"])
    );
    assert_eq!(
        listed("claimed", &["--since", "2099-03-01", "--until", "2099-03-01"]),
        json!(times[1..3])
    );
    assert_eq!(listed("claimed", &["--since", "2099-03-02T01:00:00+01:00"]), json!(times[3..]));
    assert_eq!(listed("claimed", &["-n", "2"]), json!(times[2..]));
    ferry.run(["log", "-n", "2"]).says("--all");
    ferry.run(["log", "--since", "01/03/2099"]).exits(2).says("such as");
    ferry.run(["log", "--since", "2099-03-02", "--until", "2099-03-01"]).exits(2);

    let mut disclose = ferry.command(["disclose", &first, "--json"]);
    let told = crate::support::Ran::of(disclose.env("COUNTERFOIL_TRUST_CLOCK", "1")).exits(0);
    let until = told.json()["until"].take();
    let waiting = |filter: &[&str]| printed(&ferry, &[&["log"], filter].concat())["waiting"].take();
    assert_eq!(
        (&waiting(&[])[0]["run"], &waiting(&[])[0]["until"]),
        (&json!(first), &json!(until))
    );
    assert_eq!(waiting(&["--target", "gull-bay-ferry"]), json!([]));
}

#[test]
fn show_gives_every_kind_of_object() {
    let ferry = Ferry::new();
    let run = ferry.seal(WRONG);
    for entry in printed(&ferry, &["log"])["entries"].as_array().unwrap() {
        let shown = printed(&ferry, &["show", entry["address"].as_str().unwrap()]);
        assert_eq!(shown["kind"], entry["kind"]);
    }
    let file = Address::of(ferry.read(WRONG).as_bytes()).to_string();
    assert_eq!(printed(&ferry, &["show", &file])["kind"], "file");
    ferry.run(["show", &file, "--html", "page.html"]).exits(2).says("only a run");
    ferry.run(["correct", &run, "--reason", "A typo"]).exits(0);
    assert!(headline(&ferry.run(["show", &run])).ends_with("the auditor wrote: A typo"));
}
