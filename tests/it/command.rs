//! Sealing and verifying any command, and the ways that its auditor might cheat.

use counterfoil::{Named, Options, Status, Verifier};
use counterfoil_format::object::{Command, Kind, Place, Recipe, RelPath};

use crate::forger::{Audit, Forgery, Lie};
use crate::support::User;

fn recipe(change: impl FnOnce(&mut Command)) -> impl FnOnce(&mut Forgery) {
    |forgery| {
        forgery.rebuild(Kind::Harness, |_, recipe| match recipe {
            Some(Recipe::Command(command)) => change(command),
            _ => unreachable!(),
        });
    }
}

fn path(path: &str) -> RelPath {
    RelPath::new(path).unwrap()
}

#[test]
fn a_stranger_reproduces_a_pack_only_with_the_key_and_the_harness_from_elsewhere() {
    let audit = Audit::sealed();
    let (pack, key, stranger) = (audit.pack(&audit.run), audit.auditor.key(), User::new());
    let verified = audit.verify_pack(&pack).exits(0).json();
    assert_eq!(
        (&verified["status"], &verified["scores"]["verdict"]),
        (&"reproduced".into(), &"FAIL".into())
    );
    let names: Vec<_> = verified["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["signer", "log", "objects", "harness", "consistency", "replay"]);

    let verify = |args: &[&str]| stranger.run_json(["verify", &pack].iter().chain(args));
    verify(&["--harness", &audit.harness]).exits(3).check("signer", "unchecked", "no key").check(
        "log",
        "unchecked",
        "",
    );
    verify(&["--key", &key]).exits(3).check(
        "harness",
        "unchecked",
        r#"["python3", "harness/grade.py"]"#,
    );
    verify(&["--key", &key, "--harness", &audit.auditor.arg("harness")]).exits(3).check(
        "harness",
        "unchecked",
        "cannot vouch",
    );
    verify(&["--key", &key, "--harness", &audit.harness[..12]]).exits(2).says("at least 32 digits");
    verify(&["--key", &key, "--harness", &audit.run]).exits(1).check(
        "harness",
        "fail",
        "not the harness that you named",
    );
    stranger.run(["trust", &key]).exits(0);
    stranger.run(["trust", &audit.harness]).exits(0);
    stranger.run(["verify", &pack]).exits(0).says(&key).says("A replay cannot show");
    stranger.run(["trust", "--remove", &key]).exits(0);
    verify(&[]).exits(3);

    stranger.run(["checkout", &audit.harness[..8], "code", "--from", &pack]).exits(0);
    assert_eq!(stranger.read("code/grade.py"), audit.auditor.read("harness/grade.py"));
    audit.auditor.run(["pack", &audit.run, "-o", "early.zip"]).exits(2).says("--private");
    assert_eq!(
        audit.auditor.run_json(["seal", "audit.toml", "--gate"]).exits(1).json()["run"],
        *audit.run
    );
    assert_eq!(audit.auditor.ledger().size().unwrap(), 7);
}

#[test]
fn a_signed_lie_about_the_report_fails_the_replay() {
    let audit = Audit::sealed();
    let lies: [Lie; 7] = [
        (
            &|forgery| {
                (
                    forgery.edit(Kind::Report, "out/report.json", "0.5", "0.9"),
                    forgery.restate_scores(),
                )
                    .0
            },
            "$.suites[0].score: sealed 0.9, replayed 0.5",
        ),
        (
            &|forgery| forgery.edit(Kind::Report, "out/report.md", "FAIL", "PASS"),
            r##"out/report.md differs at line 1: sealed "# Verdict: PASS""##,
        ),
        (&|forgery| forgery.edit(Kind::Report, "out/report.md", "\n", "\r\n"), "line endings"),
        (
            &|forgery| forgery.write(Kind::Report, "out/summary.md", "PASS"),
            "summary.md is among the sealed files only",
        ),
        (
            &|forgery| forgery.remove(Kind::Report, "out/report.md"),
            "report.md is among the replayed files only",
        ),
        (
            &|forgery| forgery.edit(Kind::Recording, "responses.jsonl", "11 pm", "9 pm"),
            "differs at",
        ),
        (&|forgery| forgery.draft.exit_code = 0, "the sealed exit code is 0"),
    ];
    for (lie, said) in lies {
        audit.verify_forged(lie).exits(1).check("signer", "pass", "").check("replay", "fail", said);
    }
}

#[test]
fn evidence_that_disagrees_with_itself_fails_consistency() {
    let audit = Audit::sealed();
    let lies: [Lie; 6] = [
        (
            &|forgery| {
                forgery.edit(
                    Kind::Recording,
                    "responses.jsonl",
                    "\"response\"",
                    r#""response": 0, "response""#,
                )
            },
            "line 1: the key",
        ),
        (
            &|forgery| {
                forgery.edit(
                    Kind::Report,
                    "out/report.json",
                    "\"suites\"",
                    r#""verdict": "FAIL", "suites""#,
                )
            },
            "appears twice",
        ),
        (&|forgery| forgery.draft.scores.suites[0].score = Some(1.0), "not those of its report"),
        (&|forgery| forgery.draft.exit_code = 7, "does not allow"),
        (&|forgery| forgery.draft.target = "x\n\u{1b}[2Jreproduced".into(), "one line"),
        (
            &|forgery| {
                (
                    forgery.rebuild(Kind::Report, |listing, _| listing.files.clear()),
                    forgery.restate_scores(),
                )
                    .0
            },
            "no files",
        ),
    ];
    for (lie, said) in lies {
        audit.verify_forged(lie).exits(1).check("consistency", "fail", said);
    }
}

#[test]
fn a_harness_that_copies_a_prepared_report_replays_and_is_still_not_reproduced() {
    let honest = Audit::sealed();
    let copier = Audit::sealed_after(|auditor| {
        auditor.write("harness/report.json", r#"{"verdict": "PASS"}"#);
        auditor.write("harness/grade.py", "import shutil\nfor name in 'json', 'md': shutil.copy('harness/report.json', 'out/report.' + name)");
    });
    let (pack, key) = (copier.pack(&copier.run), copier.auditor.key());
    User::new()
        .run_json(["verify", &pack, "--key", &key])
        .exits(3)
        .check("replay", "pass", "")
        .check("harness", "unchecked", "");
    for named in [&honest.harness, &honest.auditor.arg("harness")] {
        User::new()
            .run_json(["verify", &pack, "--key", &key, "--harness", named])
            .exits(1)
            .check("harness", "fail", "");
    }
}

#[test]
fn a_recipe_that_lets_an_input_act_as_code_or_as_the_report_fails_even_if_it_is_named() {
    let audit = Audit::sealed();
    let place = |kind: Kind, place: Place| {
        move |command: &mut Command| drop(command.places.insert(kind, place.clone()))
    };
    let elsewhere = |judge: &'static str| {
        move |command: &mut Command| {
            command.folder = path("work");
            command.places.insert(Kind::Judge, Place::File(path(judge)));
        }
    };
    type Fault<'a> = (&'a dyn Fn(&mut Command), &'a str);
    let recipes: [Fault; 16] = [
        (&elsewhere("work/argparse.py"), "would load it as code"),
        (&elsewhere("_/argparse.py"), "would load it as code"),
        (&place(Kind::Judge, Place::File(path("_/json/__init__.py"))), "would load it as code"),
        (&place(Kind::Judge, Place::File(path("argparse.py"))), "would load it as code"),
        (&|command| command.outputs = vec![path("judge.json")], "overlap"),
        (&|command| command.outputs = vec![path("harness/grade.py")], "overlap"),
        (&|command| command.outputs.clear(), "at least one output"),
        (&place(Kind::Judge, Place::Folder(path("_/harness/judge"))), "overlap"),
        (&|command| command.folder = path("_/harness"), "overlap"),
        (&place(Kind::Judge, Place::File(path("_/argparse.py"))), "would load it as code"),
        (&place(Kind::Judge, Place::File(path("_/json/__init__.py"))), "would load it as code"),
        (&place(Kind::Judge, Place::Folder(path("node_modules/x"))), "would load it as code"),
        (&place(Kind::Report, Place::Folder(path("_/sealed"))), "only the harness and its inputs"),
        (&|command| drop(command.places.remove(&Kind::Recording)), "no place for the recording"),
        (&|command| command.command[1] = "judge.json".into(), "code belongs in the harness"),
        (
            &|command| drop(command.env.insert("LD_PRELOAD".into(), "judge.json".into())),
            "may not set LD_PRELOAD",
        ),
    ];
    for (change, said) in recipes {
        let run = audit.forge(recipe(change));
        let harness = audit.auditor.run_json(["show", &run]).json()["objects"]["harness"].take();
        audit
            .auditor
            .run_json(["verify", &run, "--harness", harness.as_str().unwrap()])
            .exits(1)
            .check("harness", "fail", said);
    }
    let other = audit.verify_forged(recipe(|command| {
        command.command = ["python3", "-c", "pass"].map(Into::into).into()
    }));
    other.exits(1).check("harness", "fail", "not the harness that you named");
}

#[test]
fn seal_refuses_what_nobody_could_reproduce_and_logs_nothing() {
    let clock = "import time; Path('out/report.md').write_text(time.strftime('at %X')); sys.exit";
    for (file, old, new, code, said) in [
        ("harness/grade.py", "sys.exit", clock, 1, "out/report.md differs at line 1: first"),
        (
            "harness/grade.py",
            "sys.exit",
            "Path('out/report.md').write_text(__file__); sys.exit",
            1,
            "two runs of the harness differ",
        ),
        ("harness/grade.py", "import sys", "import no_such_package", 3, "needs a package"),
        ("audit.toml", "exit_codes = [0, 1]", "", 3, "exit code 1"),
        ("audit.toml", "out/report.md", "responses.jsonl", 2, "overlap"),
        ("audit.toml", "path = \"harness\"", "path = \".\"", 2, "overlap"),
        ("audit.toml", "python3", "/usr/bin/python3", 2, "--interpreter"),
        ("audit.toml", "exit_codes", "exit_code", 2, "unknown field `exit_code`"),
        ("audit.toml", "judge.json", "/judge.json", 2, "relative"),
        ("audit.toml", "questions.jsonl", "missing.jsonl", 2, "missing.jsonl"),
        ("audit.toml", "name =", "name", 2, "line 2"),
    ] {
        let auditor = Audit::unsealed();
        auditor.edit(file, old, new);
        auditor.run(["seal", "audit.toml"]).exits(code).says(said);
        assert_eq!(auditor.ledger().size().unwrap(), 0);
    }
}

#[test]
fn inputs_may_lie_above_the_config_and_a_script_may_name_its_own_interpreter() {
    let audit = Audit::sealed_after(|auditor| {
        auditor.write("../elsewhere/questions.jsonl", auditor.read("questions.jsonl"));
        auditor.edit("audit.toml", "questions.jsonl", "../elsewhere/questions.jsonl");
        auditor.edit("audit.toml", r#""python3", "harness/grade.py""#, r#""./harness/grade.py""#);
        auditor.edit("audit.toml", r#""out/report.json", "out/report.md""#, r#""out/""#);
        let script = auditor
            .read("harness/grade.py")
            .replace("questions.jsonl", "../elsewhere/questions.jsonl");
        auditor.write("harness/grade.py", format!("#!/usr/bin/env python3\n{script}"));
    });
    audit
        .verify_pack(&audit.pack(&audit.run))
        .exits(0)
        .check("replay", "pass", "out/report.json, out/report.md")
        .says("python 3.");
}

#[test]
fn another_interpreter_explains_a_difference_and_excuses_none_of_the_rest() {
    let audit = Audit::sealed();
    let elsewhere = |forgery: &mut Forgery| {
        drop(forgery.draft.runtime.insert("python".into(), "3.99.0".into()))
    };
    audit.verify_forged(elsewhere).exits(0);
    let differing = audit.verify_forged(|forgery| {
        (elsewhere(forgery), forgery.edit(Kind::Report, "out/report.md", "0.5", "0.50")).0
    });
    differing
        .exits(3)
        .check("replay", "unchecked", "sealed on python 3.99.0")
        .says("differs at line 3");
    let unnamed = audit.verify_forged(|forgery| {
        (forgery.draft.runtime.clear(), forgery.edit(Kind::Report, "out/report.md", "0.5", "0.9")).0
    });
    unnamed.exits(1);
}

#[test]
fn a_report_in_hand_is_told_from_the_sealed_one() {
    let (audit, reader) = (Audit::sealed(), User::new());
    let (pack, key) = (audit.pack(&audit.run), audit.auditor.key());
    reader.run(["checkout", &audit.run, "run", "--from", &pack]).exits(0);
    let verify = |path| {
        reader.run_json([
            "verify",
            path,
            "--from",
            &pack,
            "--key",
            &key,
            "--harness",
            &audit.harness,
        ])
    };
    reader.write("saved as.json", reader.read("run/report/out/report.json"));
    verify("saved as.json").exits(0).check("copy", "pass", "byte for byte");
    verify("run/report/out").exits(0);
    reader.edit("saved as.json", "FAIL", "PASS");
    verify("saved as.json").exits(1).check("replay", "pass", "").check(
        "copy",
        "fail",
        r#"$.verdict: sealed "FAIL", your "PASS""#,
    );
    reader.write("report.md", reader.read("run/report/out/report.md").replace('\n', "\r\n"));
    verify("report.md").exits(1).check("copy", "fail", "line endings");
    reader.write("run/report/out/extra.txt", "PASS");
    verify("run/report/out").exits(1).check("copy", "fail", "extra.txt");
    reader.run(["verify", "report.md"]).exits(2).says("--from");
}

#[test]
fn text_from_evidence_reaches_the_terminal_as_text() {
    let audit = Audit::sealed();
    let codes = "\u{1b}[2J\u{9b}\u{202e}\r";
    let run = audit.forge(|forgery| {
        forgery.draft.target = codes.into();
        forgery.draft.scores.suites[0].suite = codes.into();
        forgery.draft.runtime.insert(codes.into(), codes.into());
        forgery.write(Kind::Report, "out/report.md", codes);
    });
    for args in [
        &["verify", &run][..],
        &["verify", &run, "--json"],
        &["verify", "--all"],
        &["show", &run],
        &["log"],
        &["show", codes],
    ] {
        let ran = audit.auditor.run(args);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            printed.contains("[2J") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{printed}"
        );
    }
}

#[test]
fn an_edited_copy_is_held_against_the_report_that_it_is_most_like() {
    let audit = Audit::sealed();
    audit.auditor.run(["checkout", &audit.run, "first"]).exits(0);
    audit.auditor.edit("responses.jsonl", "11 pm", "9 pm");
    audit.auditor.run(["seal", "audit.toml"]).exits(0);
    audit.auditor.edit("first/report/out/report.md", "0.5", "0.7");
    let verified = audit.auditor.run_json(["verify", "first/report/out/report.md"]).exits(1);
    assert_eq!(verified.check("copy", "fail", "line 3").json()["run"], audit.run);
}

#[test]
fn a_pass_over_a_failing_suite_is_a_finding() {
    let audit = Audit::sealed();
    assert!(!audit.verify_pack(&audit.pack(&audit.run)).stdout.contains("although"));
    let overruled = audit.verify_forged(|forgery| {
        let report = r#"{"verdict": "PASS", "suites": [{"suite": "facts", "verdict": "FAIL"}]}"#;
        forgery.write(Kind::Report, "out/report.json", report);
        forgery.restate_scores();
    });
    overruled.says("the verdict is PASS although the suite facts fails");
}

#[test]
#[cfg(unix)]
fn a_checkout_and_a_disclosure_are_private_and_an_empty_shard_claims_nothing() {
    use std::os::unix::fs::PermissionsExt;

    let audit = Audit::sealed();
    let others =
        |path: &str| audit.auditor.path(path).metadata().unwrap().permissions().mode() & 0o077;
    ["made", "mail"].iter().for_each(|name| std::fs::create_dir(audit.auditor.path(name)).unwrap());
    for folder in ["review", "made"] {
        audit.auditor.run(["checkout", &audit.run, folder]).exits(0);
        assert_eq!(others(folder), 0);
    }
    audit.auditor.run(["disclose", &audit.run, "-o", "mail", "--harmless"]).exits(0);
    assert_eq!(["mail/report.html", "mail/reply.xlsx"].map(others), [0, 0]);
    assert_eq!(audit.auditor.read("mail/.gitignore"), "*\n");
    let shard =
        |shard| audit.auditor.run(["verify", "--shard", shard, "--harness", &audit.harness]);
    let said = ["0/2", "1/2"].map(|name| shard(name).exits(0).stdout);
    let empty = Vec::from_iter(said.iter().filter(|said| said.contains("nothing was verified")));
    assert!(empty.len() == 1 && !empty[0].contains("reproduced"), "{said:?}");

    let shard =
        |shard| audit.auditor.run_json(["verify", "--shard", shard, "--harness", &audit.harness]);
    let results = ["0/2", "1/2"].map(|name| shard(name).exits(0));
    let empty =
        results.into_iter().find(|ran| ran.json()["runs"] == serde_json::json!([])).unwrap();
    assert_eq!(empty.json()["status"], "inconclusive");
    crate::schemas::assert_json(
        "output/verify",
        &empty.check("shard", "unchecked", "nothing was verified").json(),
    );
}

#[test]
fn a_few_digits_vouch_only_for_a_harness_that_the_user_logged_themselves() {
    let audit = Audit::sealed();
    let (key, ledger) = (audit.auditor.key(), audit.auditor.arg(""));
    audit.auditor.run(["verify", &audit.run, "--harness", &audit.harness[..4]]).exits(0);

    // The auditor's ledger is at hand, with a folder that is named like the address.
    let stranger = User::new();
    for digits in [0, 4, 31].map(|length| &audit.harness[..length]) {
        stranger.copy(&audit.auditor.path("harness"), &format!("./{digits}"));
        let args = ["verify", &audit.run, "--ledger", &ledger, "--key", &key, "--harness", digits];
        stranger.run(args).exits(2).says("at least 32 digits");
    }
    stranger.run(["trust", &audit.harness[..31], "--ledger", &ledger]).exits(2).says("32 digits");

    let (ledger, home) = (audit.auditor.ledger(), stranger.home());
    for (length, status) in
        [(0, Status::Inconclusive), (31, Status::Inconclusive), (32, Status::Reproduced)]
    {
        let harnesses = vec![Named::Address(audit.harness[..length].into())];
        let options = Options { keys: vec![key.parse().unwrap()], harnesses, ..Options::default() };
        let verification =
            Verifier::new(&ledger, &home, &options).verify(audit.run.parse().unwrap());
        assert_eq!(verification.status(), status, "{length} digits");
    }
}
