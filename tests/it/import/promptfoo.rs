//! promptfoo: results that the test writes, and results from the real one with its echo provider.

use counterfoil_format::object::{Kind, Recipe};
use serde_json::{Value, json};

use super::{
    assert_honest, assert_refused, failed_answers, forge, import, verify, verify_trusting,
};
use crate::support::{Ran, User};

/// Two tests that a model judged, so no replay is ever started.
pub fn results() -> Value {
    let row = |test: usize, pass: bool| {
        let (score, assertion) =
            (f64::from(pass), json!({"type": "llm-rubric", "value": "is kind"}));
        let part = json!({"pass": pass, "score": score, "assertion": assertion});
        json!({
            "testIdx": test, "promptIdx": 0, "success": pass, "score": score,
            "failureReason": u8::from(!pass), "provider": {"id": "echo"}, "vars": {"n": test},
            "response": {"output": "Two dollars."},
            "testCase": {"assert": [assertion], "threshold": 0.5, "vars": {"n": test}},
            "gradingResult": {"pass": pass, "score": score, "componentResults": [part]},
        })
    };
    let metrics = json!({"score": 1, "testPassCount": 1, "testFailCount": 1, "assertPassCount": 1});
    let config = json!({
        "defaultTest": {"threshold": 0.5, "assert": [{"type": "llm-rubric", "value": "is kind"}]},
        "tests": [{"vars": {"n": 0}}, {"vars": {"n": 1}}],
    });
    json!({"evalId": "eval-1", "config": config, "results": {
        "version": 3, "results": [row(0, true), row(1, false)], "stats": {"successes": 1, "failures": 1},
        "prompts": [{"provider": "echo", "label": "A private prompt", "metrics": metrics}],
    }})
}

#[test]
fn totals_are_held_to_the_rows() {
    let user = User::auditor();
    user.write("results.json", format!("\u{feff}{:#}", results()).replace('\n', "\r\n"));
    let imported = import(&user, &["results.json"]);
    assert_eq!((&imported["verdict"], &imported["exit_code"]), (&json!("FAIL"), &json!(100)));
    assert_eq!(failed_answers(&user, "results.json"), ["Two dollars."]);
    assert!(!imported.to_string().contains("private"));
    let ran = verify(&user, "results.json", &[]).exits(3).check("consistency", "pass", "6 figures");
    ran.check("replay", "unchecked", "llm-rubric");

    user.write("results.json", results().to_string());
    let edits = [
        ("/results/stats/failures", json!(0), "stats.failures"),
        ("/results/prompts/0/metrics/score", json!(2), "score of column 1"),
        ("/results/results/1/success", json!(true), "its own grading"),
    ];
    for (pointer, value, why) in edits {
        forge(&user, "results.json", "forged.json", pointer, value);
        verify(&user, "forged.json", &[]).exits(1).check("consistency", "fail", why);
    }
    forge(&user, "results.json", "forged.json", "/results/results/1/testIdx", 2);
    verify(&user, "forged.json", &[]).check("consistency", "unchecked", "test 2 has no result");
    forge(&user, "results.json", "forged.json", "/results/results/1/testIdx", 0);
    assert_refused(&user, "forged.json", "test 1 twice");
}

#[test]
fn a_tests_result_is_held_to_a_models_grades() {
    let user = User::auditor();
    let mut results = results();
    let part = &mut results["results"]["results"][0]["gradingResult"]["componentResults"][0];
    (part["score"], part["reason"]) = (0.25.into(), "Curt.".into());
    user.write("results.json", results.to_string());
    let why = "by its assertions' grades, pass of test 1";
    verify(&user, "results.json", &[]).exits(1).check("consistency", "fail", why);

    results["results"]["results"][0]["gradingResult"]["reason"] = "By my own rule.".into();
    user.write("results.json", results.to_string());
    verify(&user, "results.json", &[]).exits(3).check(
        "consistency",
        "unchecked",
        "scoring function",
    );
}

#[test]
fn totals_that_the_viewer_leaves_wrong_are_unchecked() {
    let user = User::auditor();
    let mut results = results();
    results["metadata"] = json!({"promptfooVersion": "0.126.0"});
    results["results"]["prompts"][0]["metrics"]["assertPassCount"] = 2.into();
    user.write("cleared.json", results.to_string());
    verify(&user, "cleared.json", &[]).exits(3).check("consistency", "unchecked", "is cleared");

    // A new score that keeps the pass is not added to the column's.
    let row = &mut results["results"]["results"][0];
    (row["score"], row["gradingResult"]["score"]) = (0.6.into(), 0.6.into());
    row["gradingResult"]["reason"] = "Manual result (overrides all other grading results)".into();
    user.write("rated.json", results.to_string());
    verify(&user, "rated.json", &[]).exits(3).check("consistency", "unchecked", "a person changed");
    forge(&user, "rated.json", "rated.json", "/results/prompts/0/metrics/testPassCount", 2);
    verify(&user, "rated.json", &[]).exits(1).check("consistency", "fail", "testPassCount");
}

#[test]
fn a_row_that_is_left_out_or_made_easier_is_unchecked() {
    let user = User::auditor();
    let mut results = results();
    results["results"]["stats"] = json!({});
    results["results"]["prompts"][0]["metrics"] = json!({});
    user.write("results.json", results.to_string());
    let (rows, column) = (&results["results"]["results"], &results["results"]["prompts"][0]);
    let edits = [
        ("/results/results", json!([rows[0]]), "that the rows lack"),
        ("/results/results/1/testCase/assert", json!([]), "that the rows lack"),
        ("/config/defaultTest/assert", json!([]), "that the config lacks"),
        ("/results/results/1/testCase/threshold", json!(0), "that the rows lack"),
        ("/config/tests/1/vars/n", json!(7), "that the rows lack"),
        ("/results/results/1/testCase/vars/n", json!(7), "its variables two ways"),
        ("/results/results/1/gradingResult", Value::Null, "an output, but no grade"),
        ("/results/results/1/failureReason", json!(2), "counted as an error"),
        ("/results/prompts", json!([column, column]), "no result in one of the columns"),
        ("/results/prompts/0/provider", json!("rival"), "has a row of"),
    ];
    for (pointer, value, why) in edits {
        forge(&user, "results.json", "forged.json", pointer, value);
        verify(&user, "forged.json", &[]).check("consistency", "unchecked", why);
    }
}

#[test]
fn a_row_that_lacks_what_grading_read_is_not_graded_again() {
    let user = User::auditor();
    let mut results = results();
    results["results"]["results"][0]["testCase"]["assert"] =
        json!([{"type": "equals", "value": "{{n}}"}]);
    user.write("results.json", results.to_string());
    let edits = [
        ("vars/n", json!("file://fare.txt"), "whose value is not in the results"),
        ("vars", json!({}), "whose value is not in the results"),
        ("testCase/assert/0/value", json!("{{env.FARE}}"), "environment"),
        ("response/output", json!("[output stripped]"), "without their outputs"),
        ("gradingResult/componentResults/0/assertion/type", json!("human"), "a person"),
    ];
    for (pointer, value, why) in edits {
        forge(&user, "results.json", "a.json", &format!("/results/results/0/{pointer}"), value);
        verify(&user, "a.json", &[]).exits(3).check("replay", "unchecked", why);
    }
}

#[test]
fn a_csv_must_have_one_result_for_each_output() {
    let user = User::auditor();
    user.write("outputs.json", r#"["Hello", {"output": "Bye"}]"#);
    user.write("asserts.yaml", "- type: icontains\n  value: hello\n");
    let start = "output,[echo] {{output}},Status,Score\nHello,Hello,PASS,1.00\n";
    user.write("results.csv", format!("{start}Bye,Bye,FAIL,0.00\n"));
    assert_eq!(failed_answers(&user, "results.csv"), ["Bye"]);
    user.write("results.csv", start);
    assert_refused(&user, "results.csv", "1 result for the 2");
    user.write("results.csv", format!("{start}Total,,,1.00\n"));
    assert_refused(&user, "results.csv", "result 2 has the status");
}

#[test]
fn code_that_the_harness_object_does_not_show_fails() {
    let user = User::auditor();
    user.write("results.json", results().to_string());
    let code = json!({"type": "equals", "value": "{{ range.constructor('return 1')() }}"});
    forge(&user, "results.json", "results.json", "/results/results/0/testCase/assert/0", code);
    let mut draft = super::draft(&user, "results.json");
    let empty =
        draft.stage.tree(Kind::Harness, Vec::new(), Some(Recipe::tool("promptfoo"))).unwrap();
    assert_eq!(draft.trees.insert(Kind::Harness, empty).unwrap().files().len(), 1);
    let (ledger, home) = (user.ledger(), user.home());
    let run = draft.commit(&ledger.writer(&home).unwrap()).unwrap().run.to_string();
    user.run_json(["verify", &run]).exits(1).check(
        "harness",
        "fail",
        "not the code in the harness",
    );
}

/// Runs promptfoo, some of whose tests must fail.
pub fn evaluate(user: &User, args: &str) {
    let mut promptfoo = user.command_of("promptfoo");
    promptfoo.arg("eval").args(args.split(' ')).arg("--no-cache").env("HOME", user.path("../home"));
    Ran::of(promptfoo.env("PROMPTFOO_DISABLE_TELEMETRY", "1").env("PROMPTFOO_DISABLE_UPDATE", "1"))
        .exits(100);
}

fn evaluate_tests(user: &User, tests: Value) {
    let config = json!({
        "prompts": ["The fare is {{fare}}", "{{fare}}"], "providers": ["echo"], "tests": tests,
        "defaultTest": {"assert": [{"type": "icontains", "value": "{{fare}}", "metric": "quotes", "weight": 2}]},
    });
    user.write("promptfooconfig.json", config.to_string());
    evaluate(user, "--output results.json");
}

#[test]
#[ignore = "needs promptfoo"]
fn real_results_are_equivalent_and_one_edit_fails() {
    let user = User::auditor();
    let set = json!({"type": "assert-set", "threshold": 0.5, "metric": "form", "assert": [
        {"type": "is-json"}, {"type": "regex", "value": "\\d"}, {"type": "latency", "threshold": 99_999},
    ]});
    evaluate_tests(
        &user,
        json!([
            {"vars": {"fare": "$2"}, "assert": [{"type": "starts-with", "value": "No"}]},
            {"vars": {"fare": "2\u{2028}€ 😀"}, "assert": [set], "threshold": 0.7},
            {"vars": {"fare": "free"}, "providerOutput": {"z": "free", "a": "{{ 6 * 7 }}"}, "assert": [{"type": "contains", "value": "{\"z"}]},
            {"vars": {"fare": ["$3", "$4\n"]}, "providers": ["echo"]},
            {"vars": {"fare": "x"}, "options": {"transform": "output.toUpperCase()"}, "assert": [{"type": "contains", "value": "X"}]},
        ]),
    );
    let ran = verify(&user, "results.json", &[]).exits(4).check(
        "harness",
        "pass",
        "none of the auditor's code",
    );
    ran.check("replay", "pass", "(confined, on node 22");

    let edits = [
        ("/results/results/0/response/output", json!("No, $2"), "pass", "pass of test 1"),
        (
            "/results/results/0/gradingResult/componentResults/1/score",
            json!(1),
            "fail",
            "assertions of test 1",
        ),
    ];
    for (pointer, value, consistency, why) in edits {
        forge(&user, "results.json", "forged.json", pointer, value);
        verify(&user, "forged.json", &[])
            .exits(1)
            .check("consistency", consistency, "")
            .check("replay", "fail", why);
    }
    forge(
        &user,
        "results.json",
        "forged.json",
        "/results/prompts/0/metrics/namedScores/quotes",
        99,
    );
    verify(&user, "forged.json", &[]).exits(1).check("consistency", "fail", "namedScores.quotes");
}

#[test]
#[ignore = "needs promptfoo"]
fn assertions_that_are_code_are_the_harness() {
    let user = User::auditor();
    user.write("checks/short.py", "def get_assert(output, context):\n    return len(output) < 5\n");
    evaluate_tests(
        &user,
        json!([{"vars": {"fare": "$2"}, "assert": [
            {"type": "javascript", "value": "output === context.prompt && context.vars.fare === '$2'"},
            {"type": "python", "value": "file://checks/short.py"},
        ]}]),
    );
    verify(&user, "results.json", &[]).exits(3).check("harness", "unchecked", "nothing vouches");
    let harness = import(&user, &["results.json"])["objects"]["harness"].clone();
    verify(&user, "results.json", &["--harness", harness.as_str().unwrap()]).exits(4);
    std::fs::remove_file(user.path("checks/short.py")).unwrap();
    verify(&user, "results.json", &[]).exits(3).check("replay", "unchecked", "checks/short.py");
}

#[test]
#[ignore = "needs promptfoo"]
fn a_csv_of_graded_outputs_is_reproduced() {
    let user = User::auditor();
    user.write(
        "outputs.json",
        json!(["Hello,\n\"rider\"", {"output": "=bye", "tags": ["short"]}]).to_string(),
    );
    user.write("asserts.yaml", "- type: icontains\n  value: hello\n");
    evaluate(&user, "--assertions asserts.yaml --model-outputs outputs.json --output results.csv");
    let trusting = ["--harness", "asserts.yaml"];
    verify(&user, "results.csv", &trusting).exits(0).check("replay", "pass", "byte for byte");
    let written = user.read("results.csv");
    user.write(
        "results.csv",
        format!("\u{feff}{}", written.replace("1.00", "1").replace('\n', "\r\n")),
    );
    verify(&user, "results.csv", &trusting).exits(4).check("replay", "pass", "saved another way");
    user.write("results.csv", written.replace("All assertions passed", "Fine"));
    verify(&user, "results.csv", &trusting).exits(3).check(
        "replay",
        "unchecked",
        "text of result 1",
    );
    user.write("results.csv", written);
    user.edit("results.csv", "FAIL,0.00", "FAIL,0.50");
    verify(&user, "results.csv", &trusting).exits(1).check("replay", "fail", "0.50");
    user.edit("outputs.json", "=bye", "{{ 6 * 7 }}");
    verify(&user, "results.csv", &trusting).exits(3).check("replay", "unchecked", "as a template");
}

#[test]
#[ignore = "needs promptfoo"]
fn what_promptfoo_changes_or_drops_when_it_saves_is_never_called_false() {
    let user = User::auditor();
    user.write("saving.js", include_str!("saving.js"));
    let promptfoo = which::which("promptfoo").unwrap().canonicalize().unwrap();
    let runs = [
        ("rewritten.json", 4, "grading again"),
        ("variable.json", 3, "may not have been saved as they were read"),
        ("compared.json", 3, "max-score"),
        ("judged.json", 3, "a model's word"),
        ("hooked.json", 3, "proves nothing"),
        ("function.json", 3, "which promptfoo does not save"),
        ("chance.json", 3, "uses \"random\""),
        ("stripped.json", 3, "without their grades"),
    ];
    assert_honest(&user, user.command_of("node").arg("saving.js").arg(promptfoo), &runs);

    let last = "/results/results/0/gradingResult/componentResults/1";
    for path in ["rewritten.json", "compared.json", "judged.json"] {
        forge(&user, path, "forged.json", &format!("{last}/score"), 0.5);
        verify_trusting(&user, "forged.json").exits(1).check("replay", "fail", "test 1");
    }
    forge(&user, "stripped.json", "forged.json", "/results/results/0/success", true);
    verify(&user, "forged.json", &[]).exits(1).check("consistency", "fail", "testPassCount");

    // What another version wrote is refuted only by an assertion whose meaning has never changed.
    forge(&user, "rewritten.json", "old.json", "/metadata/promptfooVersion", "0.100.0");
    for (output, code, result, why) in [
        ("{\"fare\": 9}", 3, "unchecked", "promptfoo 0.100.0"),
        ("Free.", 1, "fail", "assertion 2"),
    ] {
        forge(&user, "old.json", "forged.json", "/results/results/0/response/output", output);
        verify(&user, "forged.json", &[]).exits(code).check("replay", result, why);
    }

    verify(&user, "rows.jsonl", &[]).exits(3).check("replay", "pass", "grading again");
    let rows =
        user.read("rows.jsonl").replace("\"score\":0", "\"score\":1").replace(":false", ":true");
    user.write("rows.jsonl", rows);
    verify(&user, "rows.jsonl", &[]).exits(1).check("replay", "fail", "assertion 1 of test 1");
}
