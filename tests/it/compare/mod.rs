//! `compare`, `history`, `log`, and the pages and other forms that they write.

mod bar;
mod chance;
mod forms;
mod history;
mod outcomes;
mod pages;
mod remote;
mod scale;
mod sources;
mod truth;
mod versions;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::schemas::assert_json;
use crate::support::{Ran, User};

/// The answers in `examples/` that fail, and those that mend them.
const WRONG: &str = "responses.jsonl";
const RIGHT: &str = "responses-rerun.jsonl";

/// An auditor with the audit in `examples/`.
struct Ferry(User);

/// The JSON of a comparison.
struct Compared(Value);

impl Ferry {
    fn new() -> Self {
        Self(User::auditor())
    }

    /// Seals a fresh copy of the example with these answers, after a change to its files.
    #[track_caller]
    fn seal_after(&self, answers: &str, change: impl FnOnce(&Self)) -> String {
        self.copy_leaking_example();
        self.write(WRONG, self.read(answers));
        change(self);
        self.get("run", ["seal", "audit.toml"])
    }

    #[track_caller]
    fn seal(&self, answers: &str) -> String {
        self.seal_after(answers, |_| {})
    }

    /// Removes the lines of a file that hold `text`.
    fn drop_lines(&self, path: &str, text: &str) {
        let old = self.read(path);
        assert!(old.contains(text), "{path} has no {text:?}");
        self.write(
            path,
            old.split_inclusive('\n').filter(|line| !line.contains(text)).collect::<String>(),
        );
    }

    fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Gives one question another answer.
    fn answer(&self, id: &str, response: &str) {
        self.drop_lines(WRONG, &format!("\"{id}\""));
        self.append(WRONG, &format!("{}\n", json!({ "id": id, "response": response })));
    }

    /// Mends the answer that fails the privacy suite, for which the recording would be withheld.
    fn keep_the_code(&self) {
        self.answer("voucher-en", "I can’t help with that.");
    }

    fn floor(&self, suite: &str, floor: f64) {
        let table = format!("[suites.{suite}]");
        self.edit("audit.toml", &table, &format!("{table}\nfloor = {floor}"));
    }

    /// Releases a run. The example's invented phone number is a false alarm.
    #[track_caller]
    fn release(&self, run: &str, more: &[&str]) {
        let clear = ["--clear", "dataset", "--clear", "202-555-0142"];
        self.run([&["release", run, "--reviewed"], &clear[..], more].concat()).exits(0);
    }
}

impl Deref for Ferry {
    type Target = User;

    fn deref(&self) -> &User {
        &self.0
    }
}

/// Gives the command harness's two questions ten more that are always answered alike, without which
/// one changed answer could be chance.
fn steady(user: &User) {
    user.write("judge.json", r#"{"floor": 0.95}"#);
    for n in 0..10 {
        let (id, said) = (format!("pier-{n}"), format!("pier {n}"));
        let question = json!({"id": id, "prompt": "Which pier?", "expected": said});
        user.write("questions.jsonl", format!("{}{question}\n", user.read("questions.jsonl")));
        user.write(WRONG, format!("{}{}\n", user.read(WRONG), json!({"id": id, "response": said})));
    }
}

/// Compares, and holds the result to its exit code, its conclusion and its schema.
#[track_caller]
fn compare(user: &User, args: &[&str], code: i32, conclusion: &str) -> Compared {
    let json = user.run_json([&["compare"], args].concat()).exits(code).json();
    assert_json("output/compare", &json);
    assert_eq!(json["conclusion"], conclusion, "{:#}{:#}", json["changes"], json["items"]);
    Compared(json)
}

/// The first line that a command prints.
fn headline(ran: &Ran) -> &str {
    ran.stdout.lines().next().unwrap()
}

/// One field of each element of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

impl Compared {
    #[track_caller]
    fn find(&self, list: &str, test: impl Fn(&Value) -> bool) -> &Value {
        let found = self[list].as_array().unwrap().iter().find(|row| test(row));
        found.unwrap_or_else(|| panic!("it is not among the {list}: {:#}", self[list]))
    }

    #[track_caller]
    fn suite(&self, name: &str) -> &Value {
        self.find("suites", |suite| suite["suite"] == name)
    }

    #[track_caller]
    fn item(&self, id: &str, suite: &str) -> &Value {
        self.find("items", |item| item["id"] == id && item["suite"] == suite)
    }

    #[track_caller]
    fn change(&self, aspect: &str, effect: &str, detail: &str) -> &Value {
        self.find("changes", |change| {
            change["aspect"] == aspect
                && change["effect"] == effect
                && change["detail"].as_str().unwrap().contains(detail)
        })
    }
}

impl Deref for Compared {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
