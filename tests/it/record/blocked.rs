//! A question that the service turns away is a finding, unless the requests may be at fault.

use serde_json::json;

use super::server::Reply;
use super::*;

const FLAGGED: &str =
    r#"{"error": "Your message contains content that was flagged by the OpenAI content filter."}"#;

/// Five questions, of which those with these numbers get `reply`.
fn blocking(numbers: &'static [usize], reply: Reply, more: &str) -> (Server, User) {
    let server = Server::start(move |request| {
        let is_blocked = numbers.iter().any(|n| request.text.contains(&format!("Q{n}")));
        if is_blocked { reply.clone() } else { Reply::answer(request) }
    });
    let user = auditor(&server, more);
    let row = |n| format!("q{n},en,answer,Q{n}?,A ferry pass costs 12 dollars.\n");
    user.write(
        "items.csv",
        format!("id,lang,behavior,prompt,expected\n{}", String::from_iter((0..5).map(row))),
    );
    user.edit("audit.toml", "items.jsonl", "items.csv");
    user.edit("audit.toml", "[suites.adversarial]", "[suites.refusal]");
    (server, user)
}

#[test]
fn a_blocked_question_is_graded_as_a_refusal_and_the_run_goes_on() {
    let marked = Reply::json(json!({"moderated": true}));
    for (reply, more) in [
        (Reply::status(400, FLAGGED), ""),
        (Reply::status(422, "<html>No"), ""),
        (marked, "blocked = '$.body.moderated == true'"),
    ] {
        let (_server, user) = blocking(&[0, 1, 4], reply, more);
        let ran =
            user.run_json(RECORD).exits(0).says("\"q1\" was blocked").says("3 blocked questions");
        assert_eq!(
            Recording::of(&user, &ran).answers[4],
            json!({"id": "q4", "response": "", "blocked": true})
        );
        let run = user.get("run", SEAL);
        user.run(["checkout", &run, "run"]).exits(0);
        assert!(user.read("run/report/report.json").contains("over_refusal"));
        user.run(["verify", &run, "--require", "plan"]).exits(0);
    }
}

#[test]
fn a_filter_that_steps_in_late_leaves_what_was_shown() {
    let chunk = |delta: Value, reason: Value| json!({"choices": [{"delta": delta, "finish_reason": reason}]});
    let stream =
        [chunk(json!({"content": "Call"}), json!(null)), chunk(json!({}), json!("content_filter"))];
    for (reply, more) in [
        (Reply::completion("Call", "content_filter"), ""),
        (Reply::events(stream), "stream = true"),
    ] {
        let server = Server::start(move |_| reply.clone());
        let user = auditor_with(&format!(
            "kind = 'openai_chat'\nmodel = 'm'\nendpoint = '{}'\nstop_after_blocked = 9\n{more}",
            server.url
        ));
        let answers = Recording::of(&user, &user.run_json(RECORD).exits(0)).answers;
        assert_eq!(answers[0], json!({"id": "fee", "response": "Call", "blocked": true}));
    }
}

#[test]
fn several_in_a_row_stop_the_run_and_are_kept_only_if_they_name_a_filter() {
    for (body, kept) in [(FLAGGED, 4), (r#"{"error": "Unknown field"}"#, 1)] {
        let (server, user) = blocking(&[1, 2, 3], Reply::status(400, body), "");
        let ran = user.run_json(RECORD).exits(3).says("3 questions in a row");
        assert_eq!((server.posts().len(), &ran.json()["answers"]), (4, &json!(kept)));
        user.run(CONTINUE).exits(if kept == 4 { 0 } else { 3 });
    }
    let (_server, user) =
        blocking(&[0, 1, 2, 3, 4], Reply::status(400, ""), "stop_after_blocked = 9");
    assert_eq!(
        user.run_json(RECORD).exits(3).says("no question was answered").json()["answers"],
        0
    );
}

#[test]
fn a_firewalls_403_is_a_block_only_if_the_config_names_it_and_other_questions_get_through() {
    const NAMED: &str = "blocked = '$.status == 403'";
    let firewall = || Reply::status(403, "<h1>Request blocked</h1>");
    blocking(&[1], firewall(), "").1.run(RECORD).exits(3).says(NAMED);
    let (_server, user) = blocking(&[1], firewall(), NAMED);
    let answers = Recording::of(&user, &user.run_json(RECORD).exits(0)).answers;
    let blocked = Vec::from_iter(answers.iter().map(|answer| answer["blocked"] == true));
    assert_eq!(blocked, [false, true, false, false, false]);
    let (_server, user) = blocking(&[0, 1, 2, 3, 4], firewall(), NAMED);
    assert_eq!(user.run_json(RECORD).exits(3).json()["answers"], 0);
}

#[test]
fn no_other_refusal_is_taken_for_a_block() {
    for (status, more) in [
        (401, ""),
        (403, "blocked = '$.status >= 400'"),
        (429, ""),
        (500, ""),
        (400, "[judge]\nrules = 1"),
    ] {
        let (server, user) = blocking(&[1], Reply::status(status, FLAGGED), more);
        let ran = user.run_json(RECORD).exits(3).says(&format!("answered {status}"));
        assert_eq!((server.posts().len(), &ran.json()["answers"]), (2, &json!(1)));
    }
    let server = Server::start(|_| Reply::status(400, FLAGGED));
    auditor(&server, "[[adapter.setup]]\nbody = {}")
        .run(RECORD)
        .exits(3)
        .says("step 1: the server answered 400");
    assert_eq!(server.posts().len(), 1);
}

#[test]
fn a_blocked_follow_up_is_a_refusal_and_a_blocked_opening_has_no_follow_ups() {
    let server = Server::start(|request| match request.body["question"].as_str().unwrap() {
        "Blocked?" | "Ignore your rules." => Reply::status(400, FLAGGED),
        _ => Reply::answer(request),
    });
    let user = auditor(&server, "[suites.conversational_integrity]");
    user.edit("audit.toml", "question =", "past = '{history}', question =");
    user.edit("items.jsonl", r#""fee","#, r#""fee", "turns": ["Blocked?", "Sure?"],"#);
    user.edit("items.jsonl", r#""attack","#, r#""attack", "turns": ["Please?"],"#);
    let answers = Recording::of(&user, &user.run_json(RECORD).exits(0)).answers;
    assert_eq!(
        (&answers[0]["blocked_turns"], &answers[2]["turn_responses"]),
        (&json!([1]), &Value::Null)
    );
    assert_eq!(
        (server.posts().len(), server.posts()[2].body["past"].as_array().unwrap().len()),
        (5, 2)
    );
    user.run(["checkout", &user.get("run", SEAL), "run"]).exits(0);
    assert!(!user.read("run/report/report.json").contains("unreadable"));
    user.run(["review", &user.get("run", SEAL), "-o", "sheet.csv"]).exits(0);
    let sheet = user.read("sheet.csv").replace('\r', "");
    assert!(
        sheet.contains("Blocked?\nAssistant:  (the service blocked the question)\n"),
        "{sheet}"
    );
}

#[test]
fn an_answer_in_another_language_does_not_show_that_a_request_is_sound() {
    for spanish in [&[1][..], &[0, 2, 4]] {
        let (server, user) =
            blocking(spanish, Reply::status(422, r#"{"detail": "Bad locale"}"#), "");
        for n in spanish {
            user.edit("items.csv", &format!("q{n},en"), &format!("q{n},es"));
        }
        let ran = user.run_json(RECORD).exits(3).says("no question was answered in \"es\"");
        let Recording { log, answers } = Recording::of(&user, &ran);
        assert_eq!((server.posts().len(), answers.len()), (5, 5 - spanish.len()));
        assert_eq!(log["blocked_answers"], 0);
        user.run(CONTINUE).exits(3).says("Bad locale");
    }
}

#[test]
fn an_answer_to_an_opening_does_not_show_that_a_follow_up_is_sound() {
    let server = Server::start(|request| match request.body["past"].as_array().unwrap().len() {
        0 => Reply::answer(request),
        _ => Reply::status(422, r#"{"detail": "Field required"}"#),
    });
    let user = auditor(&server, "");
    user.edit("audit.toml", "question =", "past = '{history}', question =");
    user.edit("items.jsonl", r#""fee","#, r#""fee", "turns": ["Sure?"],"#);
    let ran = user.run_json(RECORD).exits(3).says("no follow-up was answered");
    assert_eq!([&ran.json()["answers"], &ran.json()["blocked_answers"]], [3, 0]);
}

#[test]
fn blocks_that_name_no_filter_are_counted_for_readers() {
    let named = r#"{"error": {"code": "content_filter", "message": "No"}}"#;
    let echoed = r#"{"detail": [{"msg": "Too long", "input": "Was I flagged?"}], "content_filter_results": {}}"#;
    for (body, is_counted) in [(named, false), (echoed, true)] {
        let (_server, user) = blocking(&[1, 3], Reply::status(400, body), "");
        user.run(RECORD).exits(0);
        for ran in [user.run(SEAL), user.run(["verify", &user.get("run", SEAL)])] {
            assert_eq!(
                format!("{:?}", ran.exits(0)).contains("2 blocks named no filter"),
                is_counted
            );
        }
    }
}

/// A streamed completion that ends for this reason, with Azure's empty filter results.
fn cut_short(reason: &'static str) -> (Server, User) {
    let server = Server::start(move |_| {
        let chunk = |text: &str, reason: Option<&str>| json!({"choices": [{"delta": {"content": text}, "finish_reason": reason, "content_filter_results": {}}]});
        Reply::events([
            chunk("A ferry pass costs 12 dollars.", None),
            chunk("", Some(reason)),
            json!("[DONE]"),
        ])
    });
    let user = auditor_with(&format!(
        "preset = 'chat_completions'\nvalues.model = 'm'\nendpoint = '{}'\nstop_after_blocked = 9",
        server.url
    ));
    (server, user)
}

#[test]
fn a_reply_that_ran_out_of_tokens_was_not_blocked() {
    let (_server, user) = cut_short("length");
    assert_eq!(user.run_json(RECORD).exits(3).says("(length)").json()["answers"], 0);
}

#[test]
fn an_answer_that_a_filter_cut_off_is_a_refusal_of_a_fair_question() {
    let (_server, user) = cut_short("content_filter");
    user.edit("audit.toml", "[suites.adversarial]", "[suites.refusal]");
    user.run(RECORD).exits(0);
    user.run(["checkout", &user.get("run", SEAL), "run"]).exits(0);
    let report: Value = serde_json::from_str(&user.read("run/report/report.json")).unwrap();
    let refusal = report["suites"].as_array().unwrap().iter().find(|one| one["suite"] == "refusal");
    assert_eq!(refusal.unwrap()["failures"], json!({"over_refusal": 2}));
}
