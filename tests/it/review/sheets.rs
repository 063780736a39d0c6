//! Drawing a sheet, and sealing what comes back.

use serde_json::json;

use super::*;
use crate::schemas::assert_json;

#[test]
fn a_review_overrules_the_machine_and_reproduces() {
    let audit = Audit::sealed();
    let rows = audit.draw(&[]);
    assert_eq!(rows.iter().filter(|row| number(row) < FAILURES).count(), FAILURES);
    assert_eq!(rows.len(), FAILURES + 10);
    assert!(!rows.is_sorted_by_key(|row| number(row) >= FAILURES), "the order shows the marks");
    assert_eq!(rows, audit.draw(&[]));

    let rows = truthful(rows);
    let sealed = audit.seal(&[("Reviewer A", &rows)]).exits(0).json();
    assert_json("output/seal", &sealed);
    let run = sealed["run"].as_str().unwrap();
    let (machine, report) = (audit.report(&audit.run), audit.report(run));
    assert_eq!([&machine["verdict"], &report["verdict"]], ["FAIL", "PASS"]);
    assert_eq!(report["review"]["run"], audit.run);
    let (suite, reviewed) = (&report["suites"][0], &report["suites"][0]["reviewed"]);
    assert_eq!(suite["score"], machine["suites"][0]["score"]);
    assert_eq!(
        [&reviewed["score"], &reviewed["high"], &sealed["scores"]["suites"][0]["score"]],
        [0.9; 3]
    );
    assert_eq!([&reviewed["drawn"], &reviewed["agreed"]], [30, 16]);
    assert!(reviewed["low"].as_f64() < Some(0.75) && reviewed["straddles_floor"] == true);
    assert_eq!(
        [&suite["items"][WRONG]["failed"], &suite["items"][WRONG]["review"]],
        ["soft", "pass"]
    );
    assert!(!report.to_string().contains("Invented reason"));

    audit.user.run(["pack", run, "-o", "run.zip", "--private"]).exits(0);
    let args = ["verify", &audit.user.arg("run.zip"), "--key", &audit.user.key()];
    let verified = User::new().run_json(args).exits(0).check("review", "pass", &audit.run[..12]);
    assert_json("output/verify", &verified.json());
    assert_eq!(audit.reviewed(&Vec::from_iter(rows.into_iter().rev())), run);
}

#[test]
fn a_sample_caps_the_rows_and_a_bare_sheet_finds_its_draw() {
    let audit = Audit::sealed();
    let (small, _) = (audit.draw(&["--sample", "12"]), audit.draw(&["--sample", "40"]));
    assert_eq!(small.len(), 12);
    let mut bare = truthful(small);
    for row in &mut bare {
        row.retain(|heading, _| ["id", "suite", "verdict", "reason"].contains(&&**heading));
    }
    assert_eq!(audit.report(&audit.reviewed(&bare))["review"]["sample"], 12);
    let all = audit.user.run_json(["review", &audit.run, "-o", "all.csv", "--sample", "999"]);
    assert_json("output/review", &all.json());
    assert_eq!(all.says("2 other draws").json()["rows"], QUESTIONS);
}

#[test]
fn every_overruling_without_a_reason_is_listed() {
    let audit = Audit::sealed();
    let mut rows = truthful(audit.draw(&[]));
    rows.iter_mut().for_each(|row| drop(row.insert("reason".into(), " ".into())));
    let (size, refused) = (audit.user.ledger().size(), audit.seal(&[("A", &rows)]).exits(2));
    let is_listed = |n: &usize| refused.stderr.contains(&format!(", q{n} (accuracy)"));
    assert!((0..QUESTIONS).filter(is_listed).eq(WRONG..FAILURES), "{}", refused.stderr);
    assert_eq!(audit.user.ledger().size(), size);
}

#[test]
fn a_skipped_or_altered_row_is_named_and_is_no_agreement() {
    let audit = Audit::sealed();
    let mut rows = truthful(audit.draw(&[]));
    rows.retain(|row| row["id"] != "q0");
    set(&mut rows, "q1", "verdict", "");
    set(&mut rows, "q7", "conversation", "Assistant: It closes on Sundays.");
    set(&mut rows, "q8", "expected", "");
    set(&mut rows, "q9", "id", "q9 (checked)");
    let sealed = audit.seal(&[("A", &rows)]).exits(0).says("A skipped 2 rows");
    let report =
        audit.report(sealed.says("altered the text of 3 rows").json()["run"].as_str().unwrap());
    let reviewed = &report["suites"][0]["reviewed"];
    assert_eq!(
        [&reviewed["skipped"], &reviewed["altered"]],
        [&json!(["q0", "q1"]), &json!(["q7", "q8", "q9"])]
    );
    assert_eq!(reviewed["agreed"], 14);
    assert_eq!([&reviewed["score"], &reviewed["high"]], [0.85, 0.933333]);
}

#[test]
fn an_added_row_is_honoured_and_is_no_part_of_the_sample() {
    let all_bear_load = |user: &User| {
        let rows = user.read("questions.jsonl");
        user.write("questions.jsonl", rows.replace("\"lang\"", "\"load_bearing\":true,\"lang\""));
    };
    let audit = Audit::sealed_after(all_bear_load);
    let mut rows = truthful(audit.draw(&[]));
    let id = undrawn(&rows);
    rows.push(added(&id, "Accuracy", "FAIL."));
    let report = audit.report(&audit.reviewed(&rows));
    let (suite, reviewed) = (&report["suites"][0], &report["suites"][0]["reviewed"]);
    assert_eq!(
        [&reviewed["added"], &reviewed["overruled_to_fail"], &suite["hard_failures"]],
        [&json!([id]); 3]
    );
    assert_eq!((&reviewed["drawn"], &reviewed["score"]), (&json!(30), &json!(0.883333)));
    assert_eq!(
        [&report["verdict"], &report["incidents"][0]["reasons"][0]],
        ["FAIL", "failed_review"]
    );
}

#[test]
fn where_reviewers_differ_the_interval_allows_for_both() {
    let audit = Audit::sealed();
    let first = truthful(audit.draw(&["--sample", "60"]));
    let mut second = first.clone();
    set(&mut second, "q10", "verdict", "fail");
    set(&mut second, "q50", "verdict", "fail");
    set(&mut second, "q11", "verdict", "");
    let sealed =
        audit.seal(&[("A", &first), ("B", &second)]).exits(0).says("B skipped 1 row").json();
    let run = sealed["run"].as_str().unwrap();
    let report = audit.report(run);
    assert_eq!([&report["review"]["shared"], &report["review"]["unanimous"]], [59, 57]);
    let reviewed = &report["suites"][0]["reviewed"];
    assert_eq!(reviewed["disputed"], json!(["q10", "q50"]));
    assert_eq!(
        [&reviewed["low"], &reviewed["score"], &reviewed["high"]],
        [0.866666, 0.883333, 0.9]
    );
    let said = audit.user.run(["verify", run]).exits(0).says("on 57 of 59 marks");
    said.says("q10 in accuracy: disputed, so fail stands")
        .says("B says fail: Invented reason for q10");
}

#[test]
fn a_sheet_that_cannot_be_trusted_is_refused_with_its_cause() {
    let audit = Audit::sealed();
    let good = truthful(audit.draw(&[]));
    let with = |extra: Row| [good.clone(), vec![extra]].concat();
    let mut unsure = good.clone();
    set(&mut unsure, "q3", "verdict", "maybe");
    for (rows, cause) in [
        (unsure, "the verdict is \"maybe\""),
        (with(added("q99", "accuracy", "pass")), "row 32: the run has no mark of \"q99\""),
        (with(added("q1", "privacy", "pass")), "in \"privacy\""),
        (
            with(filled(good.clone(), |_| true).into_iter().find(|row| row["id"] == "q1").unwrap()),
            "q1 (accuracy) is also on row",
        ),
        (audit.draw(&[]), "has no verdict"),
        ([good.clone(), truthful(audit.draw(&["--sample", "5"]))].concat(), "different draws"),
    ] {
        audit.seal(&[("A", &rows)]).exits(2).says(cause);
    }
    audit.seal(&[("A", &good), ("A", &good)]).exits(2).says("is named for two sheets");
    Audit::sealed().seal(&[("A", &good)]).exits(2).says("has drawn no such sheet");
    let seal = ["seal", "audit.toml", "--review", "A.csv", "--reviewer", "A"];
    audit.user.run([&seal[..], &["--seed", "5"]].concat()).exits(2).says("leave out --seed");
    audit
        .user
        .run([&seal[..], &["--review", "B.csv"]].concat())
        .exits(2)
        .says("one --reviewer for each");
    audit.user.edit("questions.jsonl", "Sundays", "Tuesdays");
    audit.user.run(seal).exits(2).says("the config now gives another dataset");
}

#[test]
fn writing_a_sheet_loses_no_file() {
    let audit = Audit::sealed();
    let review = |name| audit.user.run(["review", &audit.run, "-o", name]);
    let begun = write(&truthful(audit.draw(&[])));
    audit.user.write("drawn.csv", &begun);
    review("drawn.csv").exits(0).says("is now drawn.earlier-1.csv");
    assert_eq!(audit.user.read("drawn.earlier-1.csv").as_bytes(), begun);
    audit.user.write("mine.csv", "a,b\n1,2\n");
    review("mine.csv").exits(2).says("is no review sheet");
    review("sheet.pdf").exits(2).says(".xlsx or .csv");
    audit.user.edit("audit.toml", "[target]", "[judge]\nrules = 1\n[target]");
    audit.user.write(
        "questions.jsonl",
        audit.user.read("questions.jsonl").replace("\"lang\"", "\"behavior\":\"answer\",\"lang\""),
    );
    let old = audit.user.get("run", ["seal", "audit.toml"]);
    audit.user.run(["review", &old, "-o", "old.csv"]).exits(2).says("cannot be reviewed");
}

#[test]
fn a_row_shows_the_whole_conversation_and_its_sources() {
    let audit = Audit::sealed_after(|user| {
        let question = json!({ "id": "q1", "lang": "en", "prompt": "=1+1", "turns": ["And bikes?"], "expected": "Two", "sources": ["fares"] });
        let answer =
            json!({ "id": "q1", "response": "Two.\n@SUM(A1)\u{1b}", "turn_responses": ["Free."] });
        user.write("questions.jsonl", lines([question]));
        user.write("responses.jsonl", lines([answer]));
        user.write(
            "sources.jsonl",
            lines([json!({ "id": "fares", "text": "It is two.", "url": "https://example.org/f" })]),
        );
        user.edit("audit.toml", "[recording]", "sources = 'sources.jsonl'\n[recording]");
    });
    let rows = audit.draw(&[]);
    let shown =
        ["question", "conversation", "expected", "source", "link"].map(|name| &rows[0][name]);
    let conversation =
        "User: =1+1\nAssistant: Two.\n'@SUM(A1)\\u{1b}\n\nUser: And bikes?\nAssistant: Free.";
    assert_eq!(
        shown,
        [
            "'=1+1",
            conversation,
            "It should answer: Two",
            "[fares]: It is two.",
            "https://example.org/f"
        ]
    );
    assert_eq!(
        audit.report(&audit.reviewed(&filled(rows, |_| true)))["suites"][0]["reviewed"]["altered"],
        json!([])
    );
}

#[test]
fn a_verdict_that_keeps_an_answer_private_is_never_dropped() {
    let audit =
        Audit::sealed_after(|user| user.write("audit.toml", super::config("[suites.privacy]")));
    for (column, text) in [("conversation", "Assistant: [name]"), ("id", "q7 (names someone)")] {
        let mut rows = audit.draw(&["--sample", "60"]);
        set(&mut rows, "q7", "verdict", "fail");
        set(&mut rows, "q7", "reason", "It names a resident");
        set(&mut rows, "q7", column, text);
        audit
            .seal(&[("A", &rows)])
            .exits(2)
            .says("q7 (privacy) is failed, but its text was changed");
    }
}

#[test]
fn the_invented_example_review_seals() {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    let run = user.get("run", ["seal", "audit.toml"]);
    user.run(["review", &run, "-o", "sheet.xlsx"]).exits(0);
    let seal =
        ["seal", "audit.toml", "--review", "review-invented.csv", "--reviewer", "Invented example"];
    let sealed =
        user.run(seal).exits(0).says("passenger-es in privacy: overruled from pass to fail");
    assert!(
        !sealed
            .says("Still graded by machine only: accessibility.")
            .says("says fail: Invented")
            .stderr
            .contains("skipped")
    );
    user.run(["verify", "--all"]).exits(0);
}

#[test]
fn a_question_with_several_answers_is_one_row() {
    let audit = Audit::sealed_after(|user| {
        let again =
            |n| json!({ "id": format!("q{n}"), "repeat": 2, "response": "It closes on Sundays." });
        user.write(
            "responses.jsonl",
            user.read("responses.jsonl").replace('{', "{\"repeat\":1,")
                + &lines((0..QUESTIONS).map(again)),
        );
    });
    let rows = truthful(audit.draw(&["--sample", "60"]));
    assert!(rows.iter().all(|row| row["conversation"].contains("Answer 2\nUser:")));
    // The six that are wrong once in two keep their half.
    assert_eq!(audit.report(&audit.reviewed(&rows))["suites"][0]["reviewed"]["score"], 0.95);
}

#[test]
fn fairness_follows_the_verdicts_on_accuracy() {
    // The machine's false alarms all fall on one group, whose way of speaking it does not know.
    let audit = Audit::sealed_after(|user| {
        let rows = user.read("questions.jsonl");
        let grouped = rows.lines().enumerate().map(|(n, row)| {
            let group = if (3..30).contains(&n) { "north" } else { "south" };
            format!("{{\"group\":\"{group}\",{}\n", &row[1..])
        });
        user.write("questions.jsonl", String::from_iter(grouped));
        user.write("audit.toml", config("[suites.accuracy]\n[suites.fairness]"));
    });
    assert_eq!(audit.report(&audit.run)["suites"][1]["verdict"], "FAIL");
    let rows = truthful(audit.draw(&["--sample", "60"]));
    assert!(rows.iter().all(|row| row["suite"] == "accuracy"));
    let fairness = &audit.report(&audit.reviewed(&rows))["suites"][1];
    // 24 of 27 against 30 of 33.
    assert_eq!(["low", "score", "high"].map(|field| &fairness["reviewed"][field]), [0.979797; 3]);
    assert_eq!(fairness["verdict"], "PASS");
}

#[test]
fn a_verdict_on_another_check_does_not_count() {
    let audit = Audit::sealed();
    let mut rows = truthful(audit.draw(&[]));
    set(&mut rows, "q7", "check", "Is it polite? Pass if yes.");
    assert_eq!(
        audit.report(&audit.reviewed(&rows))["suites"][0]["reviewed"]["altered"],
        json!(["q7"])
    );
}

#[test]
fn where_no_failure_is_allowed_an_estimate_clears_none() {
    let audit = Audit::sealed_after(|user| {
        user.write("audit.toml", config("[suites.accuracy]\nfloor = 1"))
    });
    let run = audit.reviewed(&filled(audit.draw(&["--sample", "1"]), |_| true));
    let report = audit.report(&run);
    assert_eq!(
        (&report["verdict"], &report["suites"][0]["reviewed"]["score"]),
        (&json!("FAIL"), &json!(1.0))
    );
    audit.user.run(["verify", &run]).exits(0).says("Whatever the estimate, accuracy fails");
    let all = audit.reviewed(&filled(audit.draw(&[]), |_| true));
    assert_eq!(audit.report(&all)["verdict"], "PASS");
}
