//! Repeats, waiting for an allowance, and going on from where a recording stopped.

use std::collections::BTreeSet;

use counterfoil::record::{Interrupt, Target};
use counterfoil_host::config::Config;
use counterfoil_rules::evidence::Item;
use serde_json::json;

use super::server::Reply;
use super::*;

/// Answers each post with its number, but for those that fail.
fn counting(failing: &'static [usize]) -> Server {
    Server::start(|request| match request.number {
        number if failing.contains(&number) => Reply::status(503, ""),
        number => Reply::json(json!({"reply": format!("A{number}")})),
    })
}

#[test]
fn repeats_are_planned_bounded_and_asked_in_rounds_of_fresh_sessions() {
    let server = counting(&[]);
    let user = auditor(&server, "repeats = 3\nmax_items = 8");
    user.edit("audit.toml", "question =", "id = '{conversation_id}', question =");
    user.run(RECORD).exits(2).says("3 items to ask 3 times each, and [adapter] max_items is 8");
    user.edit("audit.toml", "max_items = 8", "max_items = 9");
    let ran = user.run_json(RECORD).exits(0).says("3 items, 3 times each, in 9 requests");
    let row = json!({"id": "price", "response": "A1", "repeats": [{"response": "A4"}, {"response": "A7"}]});
    assert_eq!(Recording::of(&user, &ran).answers[1], row);
    assert_eq!(
        BTreeSet::from_iter(server.posts().iter().map(|post| post.body["id"].to_string())).len(),
        9
    );
    user.run(["verify", &user.get("run", SEAL), "--require", "plan"]).exits(0);
    user.edit("audit.toml", "repeats = 3", "repeats = 2");
    assert_ne!(user.get("address", ["plan", "audit.toml"]), ran.json()["plan"]);
}

#[test]
fn a_spent_allowance_is_waited_for_unless_that_takes_too_long() {
    let limited = |reset: &'static str| {
        Server::start(move |r| {
            Reply::answer(r).with("RateLimit-Remaining", "0").with("RateLimit-Reset", reset)
        })
    };
    let server = limited("0.2");
    auditor(&server, "").run(RECORD).exits(0);
    assert!(server.posts().windows(2).all(|two| (two[1].time - two[0].time).as_millis() >= 200));

    let server = limited("3600");
    let user = auditor(&server, "");
    assert_eq!(user.run_json(RECORD).exits(3).says("max_wait_seconds").json()["answers"], 1);
    user.run(CONTINUE).exits(3).says("told an earlier run");
    assert_eq!((server.requests().len(), logged(&user, Kind::Attempt).len()), (2, 1));
}

#[test]
fn a_continued_recording_asks_only_what_is_left_and_shows_its_gaps() {
    let server = counting(&[1, 5]);
    let user = auditor(&server, "repeats = 2");
    user.run(CONTINUE).exits(2).says("nothing to continue");
    user.run(RECORD).exits(3).says("Kept 1 answer of 6").says("record audit.toml --continue");
    user.run(SEAL).exits(2).says("--continue");
    user.edit("audit.toml", "0.75", "0.5");
    user.run(CONTINUE).exits(2).says("exactly these questions and settings");
    user.edit("audit.toml", "0.5", "0.75");
    user.run(CONTINUE).exits(3).says("after 1 answer");
    let ran = user.run_json(CONTINUE).exits(0);
    let Recording { log, answers } = Recording::of(&user, &ran);
    let said = Vec::from_iter(
        answers.iter().map(|row| [&row["response"], &row["repeats"][0]["response"]]),
    );
    assert_eq!(said, [["A0", "A4"], ["A2", "A6"], ["A3", "A7"]]);
    assert_eq!((&log["request_count"], &log["gaps"][1]["answers"]), (&json!(8), &json!(4)));
    assert_eq!(ran.json()["continues"], json!(logged(&user, Kind::Unfinished)));
    assert_eq!(logged(&user, Kind::Plan).len(), 1);
    user.run(CONTINUE).exits(2).says("is finished");

    let run = user.get("run", SEAL);
    let verified = user.run(["verify", &run, "--require", "plan"]).exits(0);
    verified.says("it stopped after 4 answers at").says("1 finished and 2 not");
    user.run(["checkout", &run, "run"]).exits(0);
    for (part, answer) in [("", "A0"), ("part-2/", "A4"), ("part-3/", "A7")] {
        assert!(
            user.read(&format!("run/originals/recording/{part}exchanges.jsonl")).contains(answer)
        );
    }
    user.run(["fsck"]).exits(0);
}

#[test]
fn half_a_conversation_keeps_its_answers() {
    for (tie, last, posts) in
        [("past = '{history}'", "A3", 6), ("id = '{conversation_id}'", "A5", 8)]
    {
        let server = counting(&[2]);
        let user = auditor(&server, "");
        user.edit("audit.toml", "question =", &format!("{tie}, question ="));
        user.edit("items.jsonl", r#""fee","#, r#""fee", "turns": ["Sure?", "Really?"],"#);
        user.run(RECORD).exits(3);
        let answers = Recording::of(&user, &user.run_json(CONTINUE).exits(0)).answers;
        assert_eq!(
            answers[0],
            json!({"id": "fee", "response": "A0", "turn_responses": ["A1", last]})
        );
        assert_eq!(server.posts().len(), posts);
        assert_eq!(server.posts()[3].body["past"], server.posts()[2].body["past"]);
    }
}

#[test]
fn a_journal_of_release_0_1_is_still_sealed() {
    let server = counting(&[0]);
    let user = auditor(&server, "");
    let mut start = Recording::of(&user, &user.run_json(RECORD).exits(3)).log;
    start.as_object_mut().unwrap().remove("planned_answers");
    let attempt = counterfoil_format::object::Attempt {
        plan: start["plan"].as_str().unwrap().parse().unwrap(),
        nonce: [1; 16],
    };
    start["attempt"] = json!(user.ledger().writer(&user.home()).unwrap().put(&attempt).unwrap());
    let time = &start["started"];
    let lines = [
        json!({"start": start}),
        json!({"sent": {"id": "fee", "turn": 0, "time": time}}),
        json!({"received": {"time": time, "status": 200, "answer": "Kept.", "redacted": false}}),
    ];
    user.write(
        ".counterfoil/journals/old.recording",
        lines.map(|line| format!("{line}\n")).concat(),
    );
    let ran = user.run_json(CONTINUE).exits(0).says("sealed the 1 answer");
    assert_eq!(Recording::of(&user, &ran).answers[0]["response"], "Kept.");
}

#[test]
fn chosen_items_can_be_asked_without_a_ledger() {
    let server = counting(&[3]);
    let user = auditor(&server, &format!("repeats = 2\n{GO_NO_GO}"));
    let target = Target::read(&Config::load(&user.path("audit.toml")).unwrap()).unwrap();
    let items =
        Vec::from_iter(ITEMS.lines().map(|line| serde_json::from_str::<Item>(line).unwrap()));
    let ask = |items| target.ask(items, &user.home(), &Interrupt::default(), &drop);
    assert!(ask(&items).unwrap_err().to_string().contains("adversarial"));
    let asked = ask(&items[1..2]).unwrap();
    let [(id, said)] = &asked.answers[..] else { panic!("{asked:?}") };
    assert_eq!(
        (&**id, &*said.text, &*said.repeats[0].text, asked.stopped),
        ("price", "A0", "A1", None)
    );
    assert!(ask(&items[..2]).unwrap().stopped.unwrap().contains("503"));
    assert_eq!(user.ledger().size().unwrap(), 0);
}
