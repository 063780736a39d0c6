//! A history or a comparison says nothing that its log or its answers contradict, in any form.

use serde_json::{Value, json};

use super::{Ferry, RIGHT, WRONG, column, compare, headline};
use crate::schemas::assert_json;
use crate::support::User;

const READABLE: [&[&str]; 4] = [&[], &["--html", "-"], &["--markdown", "-"], &["--csv", "-"]];

#[track_caller]
fn history(user: &User, more: &[&str]) -> Value {
    let json = user.run_json([&["history"], more].concat()).exits(0).json();
    assert_json("output/history", &json);
    json
}

fn trend<'a>(history: &'a Value, suite: &str) -> &'a Value {
    history["trends"].as_array().unwrap().iter().find(|trend| trend["suite"] == suite).unwrap()
}

/// Every form that people read says this, whatever its capitals.
#[track_caller]
fn all_say(user: &User, command: &[&str], words: &str) {
    for form in READABLE {
        let said = user.run([command, form].concat()).stdout.to_lowercase().replace('\\', "");
        assert!(said.contains(words), "{form:?} lacks {words:?}: {said}");
    }
}

/// The example's right answers, with another price for the annual pass.
fn priced(ferry: &Ferry, price: &str) -> String {
    ferry.seal_after(RIGHT, |ferry| {
        ferry.answer("pass-es", &format!("El pase anual cuesta {price} $."))
    })
}

/// The right answers, in a recording of their own.
fn right(ferry: &Ferry, mark: &str) -> String {
    ferry.seal_after(RIGHT, |ferry| {
        ferry.edit(WRONG, "Enjoy the ride", &format!("Enjoy the {mark} ride"))
    })
}

fn target_page(ferry: &Ferry) -> String {
    ferry.run(["publish", "public"]).exits(0);
    let pages =
        std::fs::read_dir(ferry.path("public/target")).unwrap().map(|page| page.unwrap().path());
    let mut pages = pages.filter(|page| page.extension().is_some_and(|kind| kind == "html"));
    std::fs::read_to_string(pages.next().unwrap()).unwrap()
}

#[test]
fn the_site_and_the_command_both_tell_of_a_later_unreleased_run() {
    let (ferry, reader) = (Ferry::new(), User::new());
    let passed = ferry.seal(RIGHT);
    ferry.release(&passed, &[]);
    assert!(target_page(&ferry).contains("The latest audit, on"));

    let hidden = priced(&ferry, "950");
    let page = target_page(&ferry);
    let (from, held) = (["--from", &ferry.arg("public")], "2 graded runs (1 not released) since");
    let said = reader.run([&["history"], &from[..]].concat()).stdout;
    for text in [&page, &said] {
        assert!(text.contains("The latest audit has not been released. The one before"), "{text}");
        assert!(
            text.contains(held) && text.contains("leave out 1 run") && !text.contains("FAIL"),
            "{text}"
        );
    }
    assert!(page.contains("answer unsure"));
    let json = history(&reader, &from);
    assert_eq!([&json["latest"], &json["later_unread"]], [&json!(passed), &json!(1)]);
    assert_eq!(column(&json["events"], "absence"), json!([null, null, "unreleased"]));
    all_say(&reader, &[&["history"], &from[..]].concat(), "not released");

    ferry.run(["correct", &hidden, "--retract", "--reason", "A test"]).exits(0);
    assert!(target_page(&ferry).contains("The latest audit that was not retracted"));
    assert_eq!(history(&reader, &from)["later_unread"], 0);
}

#[test]
fn a_verdict_that_went_back_and_forth_is_not_called_steady() {
    let ferry = Ferry::new();
    let _ = (
        right(&ferry, "first"),
        priced(&ferry, "950"),
        priced(&ferry, "990"),
        right(&ferry, "last"),
    );
    let json = history(&ferry, &[]);
    let accuracy = trend(&json, "accuracy");
    assert_eq!([&accuracy["direction"], &accuracy["failed_runs"]], [&json!("mixed"), &json!(2)]);
    assert_eq!(trend(&json, "smoke")["direction"], "unchanged");
    all_say(&ferry, &["history"], "passes now, but failed 2 of 4 runs");
    ferry.run(["history", "--html", "-"]).says("A cross above the pass mark");
    priced(&ferry, "970");
    all_say(&ferry, &["history"], "fails now, and failed 3 of 5 runs");
}

#[test]
fn one_wrong_price_in_place_of_another_is_a_change_and_no_fix() {
    let ferry = Ferry::new();
    let first = priced(&ferry, "950");
    ferry.edit(WRONG, "Enjoy the ride", "Enjoy the trip");
    let same = ferry.get("run", ["seal", "audit.toml"]);
    all_say(&ferry, &["history"], "still fails, with the same score");

    let swapped = priced(&ferry, "990");
    assert_eq!(trend(&history(&ferry, &[]), "accuracy")["direction"], "other_failures");
    all_say(&ferry, &["history"], "still fails, with other wrong answers");
    let compared = compare(&ferry, &[&first, &swapped], 0, "unchanged");
    let expected = compared.item("pass-es", "accuracy")["expected"].as_str().unwrap();
    assert!(expected.contains("200"), "{expected}");
    all_say(&ferry, &["compare", &first, &swapped], "same score, with other wrong answers");
    [&first, &same, &swapped].iter().for_each(|run| ferry.release(run, &[]));
    all_say(&ferry, &["compare", &first, &swapped], &expected.to_lowercase());
    ferry.run(["history", "--item", "pass-es", "--html", "-"]).says(expected);
}

#[test]
fn what_is_right_stays_back_with_its_dataset() {
    let ferry = Ferry::new();
    let runs = [priced(&ferry, "950"), ferry.seal(RIGHT)];
    runs.iter().for_each(|run| ferry.release(run, &["--withhold", "dataset"]));
    let compared = ferry.run_json(["compare", &runs[0], &runs[1]]).json();
    for list in [&compared["items"], &history(&ferry, &["--item", "pass-es"])["answers"]] {
        let expected = column(list, "expected");
        assert!(
            expected[0].is_null()
                && expected == json!(vec![(); list.as_array().unwrap().len().max(1)])
        );
    }
}

#[test]
fn a_pass_after_the_bar_moved_says_so_in_the_headline() {
    let ferry = Ferry::new();
    priced(&ferry, "950");
    let drop_suites = |ferry: &Ferry| {
        ferry.write(
            "audit.toml",
            ferry.read("audit.toml").split("[suites.accuracy]").next().unwrap(),
        );
    };
    for mark in ["trip", "boat"] {
        ferry.seal_after(RIGHT, |ferry| {
            drop_suites(ferry);
            ferry.edit(WRONG, "the ride", &format!("the {mark}"));
        });
        assert!(headline(&ferry.run(["history"])).ends_with("but the bar had moved"));
    }
    all_say(&ferry, &["history"], "the bar moved");
    all_say(&ferry, &["history"], "no longer tested");
    assert_eq!(history(&ferry, &[])["events"][1]["bar_moved"][0]["certain"], true);
}

#[test]
fn newer_answers_that_the_latest_run_did_not_grade_are_named() {
    let ferry = Ferry::new();
    ferry.seal(RIGHT);
    assert!(!ferry.run(["history"]).stdout.contains("Newer answers"));
    ferry.answer("pass-es", "No lo sé.");
    ferry.run(["add", "recording", WRONG, "--target", "tern-island-ferry"]).exits(0);
    ferry.run(["history"]).says("this verdict is not about them");
}

#[test]
fn an_erased_answer_is_not_called_withheld_and_a_regraded_one_counts_once() {
    let ferry = Ferry::new();
    let first = priced(&ferry, "950");
    ferry.floor("accuracy", 0.8);
    ferry.get("run", ["seal", "audit.toml"]);
    assert_eq!(
        headline(&ferry.run(["history", "--item", "pass-es"])),
        "One answer to this question can be shown"
    );

    let second = ferry.seal(RIGHT);
    ferry
        .run(["erase", &first, "--item", "pass-es", "--reason", "It named a caller", "--yes"])
        .exits(0);
    let item = ferry.run(["history", "--item", "pass-es"]).says("The answer was erased.");
    assert!(!item.stdout.contains("withheld"), "{}", item.stdout);
    assert_eq!(column(&history(&ferry, &["--item", "pass-es"])["answers"], "erased")[0], true);
    ferry.run(["compare", &first, &second, "--html", "-"]).says("An answer was erased");
}

#[test]
fn a_correction_and_a_reply_stand_beside_the_verdict() {
    let ferry = Ferry::new();
    let runs = [ferry.seal(RIGHT), priced(&ferry, "950")];
    ferry.run(["correct", &runs[1], "--reason", "The tariff changed that day"]).exits(0);
    let sheet = "id,reply,in our logs,comment\n(whole audit),disputed,yes,OWN-WORDS\npass-es,confirmed,no,A stale page\n";
    ferry.write("reply.csv", sheet);
    ferry
        .run(["reply", &runs[1], "--sheet", "reply.csv", "--name", "ferry.example", "-o", "r.json"])
        .exits(0);
    ferry.run(["attest", "--log", "r.json"]).exits(0);
    let page = ferry.run(["history", "--html", "-"]).stdout;
    let top = page.split("Scores over time").next().unwrap();
    assert!(top.contains("The tariff changed that day") && top.contains("disputed"), "{top}");
    assert!(!page.contains("OWN-WORDS"));
    all_say(&ferry, &["history"], "disputed");
    ferry
        .run(["compare", &runs[0], &runs[1], "--html", "-"])
        .says("OWN-WORDS")
        .says("A stale page");
}

#[test]
fn a_late_review_of_an_old_run_is_not_the_latest_audit() {
    let user = User::auditor();
    user.copy_own_example();
    let older = user.get("run", ["seal", "rerun.toml"]);
    user.run(["review", &older, "-o", "sheet.csv"]).exits(0);
    let newer = user.get("run", ["seal", "audit.toml"]);
    let mut sheet = csv::Reader::from_path(user.path("sheet.csv")).unwrap();
    let (headings, mut filled) = (
        sheet.headers().unwrap().clone(),
        csv::Writer::from_path(user.path("filled.csv")).unwrap(),
    );
    filled.write_record(&headings).unwrap();
    for row in sheet.records().map(Result::unwrap) {
        let cells = headings
            .iter()
            .zip(&row)
            .map(|(name, cell)| if name == "verdict" { "pass" } else { cell });
        filled.write_record(cells).unwrap();
    }
    filled.flush().unwrap();
    let reviewed =
        user.get("run", ["seal", "rerun.toml", "--review", "filled.csv", "--reviewer", "A model"]);
    assert_eq!(history(&user, &[])["latest"], *newer);
    assert_eq!(user.get("run", ["verify", "tern-island-ferry"]), newer);
    let compared = user.run(["compare", &reviewed, &newer]);
    assert!(!format!("{compared:?}").contains("later of the two"), "{compared:?}");
}

#[test]
fn the_history_of_an_old_copy_says_that_a_longer_one_was_seen() {
    let (user, reader) = (User::auditor(), User::new());
    user.copy_own_example();
    let run = user.get("run", ["seal", "rerun.toml"]);
    user.run(["release", &run, "--reviewed", "--clear", "dataset"]).exits(0);
    user.run(["publish", "old"]).exits(0);
    user.run(["correct", &run, "--retract", "--reason", "A slip"]).exits(0);
    user.run(["publish", "new"]).exits(0);
    let warns = |copy| {
        reader.run(["history", "--from", &user.arg(copy)]).exits(0).stderr.contains("has fewer")
    };
    assert!(!warns("old"));
    reader.run(["verify", &user.arg("new"), "--key", &user.key()]).exits(1);
    assert!(warns("old") && !warns("new"));
}

#[test]
fn a_failure_in_between_does_not_hide_a_lowered_bar() {
    let ferry = Ferry::new();
    let dropped = |ferry: &Ferry| {
        ferry.edit("audit.toml", "[suites.multilingual]", "[suites.multilingual]\nfloor = 0.1")
    };
    ferry.seal(WRONG);
    ferry.seal_after(WRONG, dropped);
    assert!(!headline(&ferry.run(["history"])).contains("bar"));
    let passed = ferry.seal_after(RIGHT, dropped);
    assert!(headline(&ferry.run(["history"])).ends_with("but the bar had moved"));
    ferry
        .run(["show", &passed, "--html", "-"])
        .says("the first of the audits that failed in a row");
}
