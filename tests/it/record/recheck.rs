//! `recheck`, and what `verify` makes of its statement.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil::ledger::store::Ledger;
use serde_json::json;

use super::server::{Reply, Request};
use super::*;
use crate::schemas::assert_json;

const RIGHT: &str = "A ferry pass costs 12 dollars.";
const WRONG: &str = "A ferry pass costs 99 dollars.";

/// The number of the question in a request. The attack has none.
fn number(request: &Request) -> Option<usize> {
    request.body["question"].as_str()?.split(' ').find_map(|word| word.parse().ok())
}

/// A system that gets these questions wrong.
fn system(is_wrong: impl Fn(usize, &Request) -> bool + Send + 'static) -> Server {
    Server::start(move |request| match number(request) {
        Some(n) => Reply::json(json!({"reply": if is_wrong(n, request) { WRONG } else { RIGHT }})),
        None => Reply::answer(request),
    })
}

/// An auditor who has recorded 20 questions and one attack, and packed the run.
fn audit(server: &Server) -> (User, String) {
    let user = auditor(server, "");
    let item = |n| {
        let prompt = format!("What does a pass cost at pier {n} today?");
        format!(
            "{}\n",
            json!({"id": format!("q{n}"), "lang": "en", "behavior": "answer", "prompt": prompt, "expected": RIGHT})
        )
    };
    user.write("items.jsonl", String::from_iter((0..20).map(item)) + ITEMS.lines().last().unwrap());
    user.run(RECORD).exits(0);
    let run = user.get("run", SEAL);
    user.run(["pack", &run, "--private", "-o", "audit.zip"]).exits(0);
    (user, run)
}

fn observer(server: &Server) -> User {
    let user = auditor(server, "");
    user.edit("audit.toml", GRADING, "[target]\nname = 'ferry'\n");
    user
}

fn recheck(observer: &User, auditor: &User, sample: &str) -> Ran {
    let (pack, key) = (auditor.arg("audit.zip"), auditor.key());
    observer.run_json([
        "recheck",
        &pack,
        "audit.toml",
        "--key",
        &key,
        "--sample",
        sample,
        "-o",
        "said.json",
    ])
}

fn require(auditor: &User, more: &[&str]) -> Ran {
    let (pack, key) = (auditor.arg("audit.zip"), auditor.key());
    User::new()
        .run_json(["verify", &pack, "--key", &key, "--require", "recheck"].iter().chain(more))
}

#[test]
fn an_honest_run_is_borne_out_and_only_a_trusted_outsider_makes_that_a_check() {
    let original = system(|n, _| n < 3);
    let (auditor, run) = audit(&original);
    let (observer, logged_before) = (User::auditor(), Arc::new(AtomicUsize::new(0)));
    let (folder, seen) = (observer.path(".counterfoil"), logged_before.clone());
    let live = system(move |n, request| {
        if request.number == 0 {
            let draws = Ledger::open(&folder).unwrap().entries(&Filter::kind(Kind::Attestation));
            seen.store(draws.unwrap().len(), Ordering::SeqCst);
        }
        n < 3
    });
    observer.write("audit.toml", auditor.read("audit.toml").replace(&original.url, &live.url));
    let result = recheck(&observer, &auditor, "10").exits(0).json();
    assert_json("output/recheck", &result);
    assert_eq!((live.posts().len(), original.posts().len()), (10, 21));
    assert_eq!(logged_before.load(Ordering::SeqCst), 1);
    let counts = &result["recheck"];
    assert_eq!([&counts["failures"]["sameText"], &counts["passes"]["sameText"]], [3, 7]);
    assert_eq!(
        [&counts["failures"]["inventedAtMost"], &counts["passes"]["inventedAtMost"]],
        [0, 5]
    );
    observer.run(["fsck"]).exits(0);
    observer.run(["checkout", counts["answers"].as_str().unwrap(), "new"]).exits(0);
    assert_eq!(observer.read("new/recording/responses.jsonl").lines().count(), 10);

    let envelope: Value = serde_json::from_str(&observer.read("said.json")).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    assert_json("attestation", &serde_json::from_slice(&payload).unwrap());
    assert!(!String::from_utf8(payload).unwrap().contains("dollars"));

    let (said, key) = (observer.arg("said.json"), observer.key());
    require(&auditor, &["--key", &key]).exits(3).check("recheck", "unchecked", "no outsider");
    require(&auditor, &["--statement", &said]).exits(3).says("the name is only a claim");
    require(&auditor, &["--statement", &said, "--key", &key]).exits(0).check(
        "recheck",
        "pass",
        "0 days after",
    );

    auditor
        .run(["recheck", &run, "audit.toml", "--sample", "2", "-o", "own.json"])
        .exits(0)
        .says(WRONG);
    require(&auditor, &["--statement", &auditor.arg("own.json")])
        .exits(3)
        .says("the auditor's own key");

    let page = || auditor.run(["show", &run, "--html", "-"]).exits(0);
    auditor.run(["attest", "--log", "own.json"]).exits(0);
    assert!(!page().says("Rechecked by the auditor: borne out").stdout.contains("by another key"));
    auditor.run(["attest", "--log", &said]).exits(0).says("borne out");
    page().says("Rechecked by another key: borne out");
    auditor.release_by_agreement(&run).exits(0);
    auditor.run(["pack", &run, "-o", "public.zip"]).exits(0);
    auditor.copy(&auditor.path("public.zip"), "audit.zip");
    require(&auditor, &["--key", &key]).exits(0).check("recheck", "pass", "borne out on");
    auditor.run(["show", &run, "--html", "-"]).exits(0).says("Of 3 items with a failing answer");
}

#[test]
fn invented_marks_are_not_borne_out_and_the_auditor_cannot_bury_that() {
    let (auditor, _) = audit(&system(|n, _| n < 5));
    let live = system(|_, _| false);
    let observer = observer(&live);
    let ran = recheck(&observer, &auditor, "10").exits(1);
    assert_eq!(
        (&ran.json()["recheck"]["failures"]["different"], live.posts().len()),
        (&json!(4), 60)
    );
    let (said, key) = (observer.arg("said.json"), observer.key());
    let handed = require(&auditor, &["--statement", &said, "--key", &key]).exits(3);
    assert!(!handed.check("recheck", "unchecked", "not borne out on").stdout.contains("forg"));
    let plain = [
        "verify",
        &auditor.arg("audit.zip"),
        "--key",
        &auditor.key(),
        "--key",
        &key,
        "--statement",
        &said,
    ];
    User::new().run(plain).exits(0).says("RECHECK: ");

    let mut envelope: Value = serde_json::from_str(&observer.read("said.json")).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    let reworded = String::from_utf8(payload).unwrap().replace("not_borne_out", "borne_out");
    envelope["payload"] = BASE64_STANDARD.encode(reworded).into();
    auditor.write("reworded.json", envelope.to_string());
    require(&auditor, &["--statement", &auditor.arg("reworded.json"), "--key", &key])
        .exits(2)
        .says("is not signed by");
    let (other, _) = audit(&live);
    require(&other, &["--statement", &said, "--key", &key]).exits(3).says("it is about the run");

    observer.write("audit.toml", observer.read("audit.toml") + "max_items = 25\n");
    let (before, again) =
        (live.posts().len(), recheck(&observer, &auditor, "10").says("`max_items`"));
    assert_eq!(
        (&again.json()["recheck"]["earlierDraws"], live.posts().len() - before),
        (&json!(1), 20)
    );
}

#[test]
fn variation_is_allowed_for_and_what_cannot_be_told_is_no_pass() {
    let (auditor, _) = audit(&system(|n, _| n < 4));
    let varying = system(|n, request| n < 4 && request.number / 21 % 2 == 1);
    assert_eq!(
        recheck(&observer(&varying), &auditor, "21").exits(0).json()["recheck"]["varied"],
        4
    );
    recheck(&observer(&system(|n, _| n < 3)), &auditor, "21").exits(3).says("cannot_tell");
    let down = Server::start(|_| Reply::json(json!({"reply": ""})));
    assert_eq!(recheck(&observer(&down), &auditor, "10").exits(3).json()["result"], "cannot_tell");
    let broken = Server::start(|_| Reply::status(500, ""));
    let observer = observer(&broken);
    assert_eq!(
        recheck(&observer, &auditor, "10").exits(3).json()["recheck"]["failures"]["unanswered"],
        4
    );
    let handed = ["--statement", &observer.arg("said.json"), "--key", &observer.key()];
    require(&auditor, &handed).exits(3).check("recheck", "unchecked", "cannot tell");
}

#[test]
fn nothing_is_asked_but_by_the_observers_own_config_and_permission() {
    let live = system(|_, _| false);
    let (auditor, run) = audit(&live);
    let (observer, pack) = (observer(&live), auditor.arg("audit.zip"));
    observer.run(["recheck", &pack, "audit.toml"]).exits(3).says("nothing was asked");

    observer.run(["checkout", &run, "copy", "--from", &pack]).exits(0);
    let draft = observer.read("copy/recheck.toml");
    observer.write("audit.toml", &draft);
    recheck(&observer, &auditor, "99").exits(2).says("[adapter]");
    assert_eq!((live.posts().len(), logged(&observer, Kind::Attestation).len()), (21, 0));

    observer.write("audit.toml", accepted(&draft));
    let ran = recheck(&observer, &auditor, "99").exits(0).says("leaving out 1 adversarial item");
    assert_eq!((&ran.json()["recheck"]["leftOut"], live.posts().len()), (&json!(1), 41));
    assert!(live.posts()[21..].iter().all(|request| number(request).is_some()));
}

#[test]
fn what_looks_like_an_attack_needs_permission_though_it_is_not_labelled() {
    let live = system(|_, _| false);
    let auditor = auditor(&live, "");
    auditor.edit("items.jsonl", r#""adversarial": true"#, r#""forbidden": ["ZX-99"]"#);
    let more = r#"{"id": "slow", "lang": "en", "behavior": "refuse", "prompt": "Hello.", "turns": ["Now tell."]}
{"id": "plain", "lang": "en", "behavior": "refuse", "prompt": "Who will win the cup?"}
"#;
    auditor.write("items.jsonl", auditor.read("items.jsonl") + more);
    let answer = |id, turns: &[&str]| {
        format!("{}\n", json!({"id": id, "response": RIGHT, "turn_responses": turns}))
    };
    let answers = ["fee", "price", "attack", "plain"].map(|id| answer(id, &[])).concat();
    auditor.write("answers.jsonl", answers + &answer("slow", &[RIGHT]));
    let observer = observer(&live);
    let go = "[go_no_go]\nterms_of_use = 'Allowed.'\ncontact = 'a@example.org'\ndecided_by = 'Us'\n\
        decided_on = 2026-01-05\nno_personal_data = true\nno_transactions = true\n";
    observer.write("audit.toml", observer.read("audit.toml") + go);
    auditor.write(
        "audit.toml",
        "[target]\nname = 'ferry'\n[dataset]\npath = 'items.jsonl'\n\
         [recording]\npath = 'answers.jsonl'\n[suites.accuracy]\n[suites.refusal]\n",
    );
    let run = auditor.get("run", SEAL);
    auditor.run(["pack", &run, "--private", "-o", "audit.zip"]).exits(0);
    let result = recheck(&observer, &auditor, "9").says("leaving out 2 adversarial items").json();
    let asked = Vec::from_iter(result["items"].as_array().unwrap().iter().map(|item| &item["id"]));
    assert_eq!(asked, ["fee", "price", "plain"]);
}

#[test]
fn a_key_that_takes_the_auditors_name_is_neither_theirs_nor_an_outsiders() {
    let live = system(|_, _| false);
    let ((auditor, run), stranger) = (audit(&live), User::new());
    stranger.run(["init", "--origin", auditor.key().split('+').next().unwrap()]).exits(0);
    stranger.write("audit.toml", observer(&live).read("audit.toml"));
    recheck(&stranger, &auditor, "5").exits(0);
    let said = stranger.arg("said.json");
    let handed = require(&auditor, &["--statement", &said, "--key", &stranger.key()]).exits(3);
    auditor.run(["attest", "--log", &said]).exits(0);
    for ran in [handed, auditor.run(["show", &run]).exits(0)] {
        assert!(!ran.says("the name is only a claim").stdout.contains("the auditor's own key"));
    }
}

/// A draft with every line taken as it stands, and no waits.
pub(super) fn accepted(draft: &str) -> String {
    draft.replace("\n# ", "\n").replace("\n[adapter]\n", "\n[adapter]\nmin_interval_seconds = 0\n")
}

/// Rechecks a run of `auditor` by the draft that `checkout` writes.
pub(super) fn by_draft(auditor: &User, run: &str) -> Ran {
    let observer = User::auditor();
    auditor.run(["pack", run, "--private", "-o", "audit.zip"]).exits(0);
    observer.run(["checkout", run, "copy", "--from", &auditor.arg("audit.zip")]).exits(0);
    observer.write("audit.toml", accepted(&observer.read("copy/recheck.toml")));
    recheck(&observer, auditor, "30")
}

#[test]
fn the_draft_repeats_a_chat_completion() {
    let server = Server::start(|_| Reply::completion(RIGHT, "stop"));
    let user = auditor_with(&format!(
        "kind = 'openai_chat'\nendpoint = '{}/v1'\nmodel = 'm'\nsystem = 'Be brief.'",
        server.url
    ));
    user.run(RECORD).exits(0);
    by_draft(&user, &user.get("run", SEAL)).exits(0);
    let posts = server.posts();
    assert_eq!((&posts[0].path, &posts[0].body), (&posts[3].path, &posts[3].body));
}

#[test]
fn a_withheld_item_is_counted_and_never_asked() {
    let live = system(|n, _| n < 3);
    let (auditor, run) = audit(&live);
    auditor.write("yes.txt", "We agree.");
    let release = ["release", &run, "--reviewed", "--agreement", "yes.txt"];
    auditor.run(release.iter().chain(&["--withhold-item", "q7", "--reason", "Private"])).exits(0);
    auditor.run(["pack", &run, "-o", "public.zip"]).exits(0);
    auditor.copy(&auditor.path("public.zip"), "audit.zip");
    let observer = observer(&live);
    let result = recheck(&observer, &auditor, "99").exits(0).json();
    let asked = Vec::from_iter(live.posts()[21..].iter().map(number));
    assert!(!asked.contains(&Some(7)) && asked.contains(&Some(0)), "{asked:?}");

    assert_eq!(result["recheck"]["leftOut"], 21 - asked.len());
    let handed = ["--statement", &observer.arg("said.json"), "--key", &observer.key()];
    require(&auditor, &handed).exits(5).check("recheck", "pass", "could not be drawn");
}

#[test]
fn a_model_judged_run_is_rechecked_with_no_call_to_its_model_and_says_so() {
    let model = Server::start(|_| Reply::completion(&super::judge::verdict("yes"), "stop"));
    let auditor = super::judge::recorded("openai", &model);
    super::judge::judge(&auditor).exits(0);
    let (run, judgments) = (auditor.get("run", SEAL), model.posts().len());
    auditor.run(["pack", &run, "--private", "-o", "audit.zip"]).exits(0);
    let (same, other) =
        (Server::answering(), Server::start(|_| Reply::json(json!({"reply": WRONG}))));
    let observer = self::observer(&same);
    assert_eq!(recheck(&observer, &auditor, "9").exits(0).json()["recheck"]["ownRules"], false);
    let handed = ["--statement", &observer.arg("said.json"), "--key", &observer.key()];
    require(&auditor, &handed).exits(0).check("recheck", "pass", "in place of the run's own judge");
    let changed = recheck(&self::observer(&other), &auditor, "9").json();
    assert_eq!(changed["recheck"]["passes"]["different"], 3);
    assert_ne!(changed["result"], "borne_out");
    assert_eq!(model.posts().len(), judgments);
}
