//! A recording graded by Plumbline, here by the stand-in package.

use super::*;
use crate::support::repository;

fn auditor_for_plumbline(server: &Server) -> User {
    let user = auditor(server, "");
    user.copy(&repository("tests/fixtures/plumbline/checkout"), "checkout");
    user.edit("items.jsonl", r#""adversarial""#, r#""expected": "cannot", "adversarial""#);
    user.edit("items.jsonl", "The ferry", "A ferry");
    user
}

fn with_harness(user: &User, args: &[&str]) -> Ran {
    Ran::of(user.command(["--json"]).args(args).args(["--harness", "checkout"]))
}

fn seal_and_verify(user: &User, seal: &[&str]) -> Ran {
    let sealed = with_harness(user, seal).exits(0).json();
    assert_eq!(sealed["objects"]["recording"], logged(user, Kind::Recording)[0]);
    with_harness(user, &["verify", sealed["run"].as_str().unwrap(), "--require", "plan"])
}

#[test]
fn plumbline_grades_the_logged_recording_and_is_held_to_the_plan() {
    let server = Server::answering();
    let user = auditor_for_plumbline(&server);
    with_harness(&user, &RECORD).exits(0);
    seal_and_verify(&user, &SEAL).exits(0).check("plan", "pass", "came first");
    user.run(["checkout", &logged(&user, Kind::Run)[0], "work"]).exits(0);
    assert!(user.read("work/inputs/bundle/manifest.json").contains(&server.url));

    seal_and_verify(&user, &["seal", "audit.toml", "--seed", "7"]).check("plan", "fail", "seed 7");
    user.edit("audit.toml", "floor = 0.75", "floor = 0.5");
    seal_and_verify(&user, &SEAL).check(
        "plan",
        "fail",
        "accuracy.floor was changed from 0.75 to 0.5",
    );
}

#[test]
fn plumbline_in_place_of_the_planned_grader_is_a_departure() {
    let server = Server::answering();
    let user = auditor_for_plumbline(&server);
    user.run(RECORD).exits(0);
    seal_and_verify(&user, &SEAL).exits(1).check("plan", "fail", "the harness changed");
}

#[test]
fn what_plumbline_cannot_grade_is_refused_before_any_request() {
    let server = Server::answering();
    let user = auditor_for_plumbline(&server);
    user.write("audit.toml", user.read("audit.toml") + GO_NO_GO);
    with_harness(&user, &RECORD).exits(2).says("cannot leave out");
    user.write("items.csv", "id,lang,behavior,prompt,expected\nfee,en,answer,Fee?,12\n");
    user.edit("audit.toml", "items.jsonl", "items.csv");
    with_harness(&user, &RECORD).exits(2).says("only JSON Lines");
    assert!(server.requests().is_empty());
}

#[test]
fn a_run_that_plumbline_graded_is_rechecked_only_once_it_verifies() {
    let server = Server::answering();
    let user = auditor_for_plumbline(&server);
    with_harness(&user, &RECORD).exits(0);
    let sealed = with_harness(&user, &SEAL).exits(0).json();
    let observer = auditor(&server, "");
    let (pack, key, asked) = (observer.arg("audit.zip"), user.key(), server.posts().len());
    user.run(["pack", sealed["run"].as_str().unwrap(), "--private", "-o", &pack]).exits(0);
    let recheck = ["recheck", &pack, "audit.toml", "--key", &key];
    observer.run(recheck).exits(3).says("nothing was asked");
    assert_eq!(server.posts().len(), asked);
    let result = observer.run_json(recheck.iter().chain(&["--harness", &*user.arg("checkout")]));
    let counts = result.exits(0).json()["recheck"].clone();
    assert_eq!((&counts["ownRules"], &counts["passes"]["sameText"]), (&false.into(), &3.into()));
}
