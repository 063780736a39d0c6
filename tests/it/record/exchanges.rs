//! Steps, captured values, cookies, polling and streams.

use std::collections::BTreeSet;

use serde_json::json;

use super::server::{Reply, Request};
use super::*;

const TOKEN: &str = "tok-9f2Kq7Lm04xv7Tt2hh93";
const STREAM: &str = "answer = { path = '$.body.delta', mode = 'append' }\nbody.q = '{prompt}'\n";
const DONE: &str = "done = '$.body.end'";

fn auditor_at(server: &Server, more: &str) -> User {
    auditor_with(&format!("endpoint = '{}/api'\npoll_seconds = 0\n{more}", server.url))
}

fn chunked(body: &str, end: &str) -> Reply {
    let head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    Reply::raw(format!("{head}{:x}\r\n{body}\r\n{end}", body.len()))
}

#[test]
fn each_item_gets_a_fresh_session_and_its_secrets_are_kept_nowhere() {
    let sessions = std::sync::Mutex::new(0);
    let server = Server::routing(move |request| match &*request.path {
        "/" => {
            assert!(!request.headers.contains_key("cookie"));
            let mut number = sessions.lock().unwrap();
            *number += 1;
            Reply::status(200, format!("<html>\n<meta name=\"csrf\" content=\"{TOKEN}\">"))
                .with("Set-Cookie", &format!("sid=sid-{number}-a81Hq0zPw3mm; Path=/; HttpOnly"))
                .with("Set-Cookie", "other=1; Domain=example.org")
        }
        _ => {
            let said = format!("{} You sent {}.", request.text, request.headers["cookie"]);
            assert_eq!(request.headers["x-csrf"], TOKEN);
            Reply::status(201, json!({"reply": said, "state": {"n": 1}}).to_string())
        }
    });
    let user = auditor_at(
        &server,
        "url = 'ask/{item_id}?q={prompt}'\nform.q = '{prompt}'\nheaders.X-Csrf = '{csrf}'\n\
         answer = '$.body.reply'\n[[adapter.setup]]\nurl = '/'\n\
         capture.csrf = { path = '$.body', pattern = 'content=\"(.+?)\"' }",
    );
    user.edit("items.jsonl", r#""fee","#, r#""a/b", "turns": ["Sure?"],"#);
    let ran = user.run_json(RECORD).exits(0).says("3 items in 7 requests");
    let asked = Vec::from_iter(server.requests().into_iter().filter(|r| r.method == "POST"));
    let cookies = Vec::from_iter(asked.iter().map(|request| &request.headers["cookie"]));
    assert_eq!(json!(cookies), json!([1, 1, 2, 3].map(|n| format!("sid=sid-{n}-a81Hq0zPw3mm"))));
    assert_eq!(asked[0].path, "/api/ask/a%2Fb?q=What%20does%20a%20pass%20cost%3F");
    let Recording { log, answers } = Recording::of(&user, &ran);
    assert_eq!(answers[0]["turn_responses"][0], "q=Sure%3F You sent sid=[redacted].");
    assert_eq!(log["statuses"], json!({"200": 3, "201": 4}));
    assert_nowhere(&user, &ran, TOKEN);
    assert_nowhere(&user, &ran, "a81Hq0zPw3mm");
}

#[test]
fn a_placeholder_in_the_endpoint_is_filled() {
    let server = Server::answering();
    let user = auditor(&server, "");
    user.edit("audit.toml", "/chat", "/s/{conversation_id}");
    user.run(RECORD).exits(0);
    assert_eq!(BTreeSet::from_iter(server.posts().into_iter().map(|post| post.path)).len(), 3);
}

#[test]
fn a_captured_value_goes_back_as_it_came_and_a_stale_one_never_does() {
    let server = Server::start(|r| Reply::json(json!({"reply": "Yes.", "state": {"n": r.number}})));
    let body = "body = '{\"q\": \"{prompt}\", \"state\": \"{state}\", \"user\": null}'";
    let user = auditor_at(
        &server,
        &format!(
            "{body}\nanswer = '$.body.reply'\nvalues.state = {{}}\ncapture.state = '$.body.state'"
        ),
    );
    user.edit("items.jsonl", r#""fee","#, r#""fee", "turns": ["Sure?"],"#);
    user.run(RECORD).exits(0);
    assert_eq!(server.posts()[1].body, json!({"q": "Sure?", "state": {"n": 0}, "user": null}));
    assert_eq!(server.posts()[2].body["state"], json!({}));

    let server =
        polled(|r| Reply::json(if r.number == 0 { json!({"at": "/a"}) } else { json!({}) }));
    let user = auditor_at(&server, POLLING);
    user.edit("audit.toml", "body.q", "body.id = '{conversation_id}'\nbody.q");
    user.edit("items.jsonl", r#""fee","#, r#""fee", "turns": ["Sure?"],"#);
    assert_eq!(user.run_json(RECORD).exits(3).says("nothing at $.body.at").json()["answers"], 1);
}

const POLLING: &str = "[[adapter.steps]]\nbody.q = '{prompt}'\ncapture.at = '$.body.at'\n\
    [[adapter.steps]]\nurl = '{at}'\npoll = { until = '$.status == 200', max = 3 }\nanswer = '$.body.reply'";

/// A server whose answer is at `/a`, and is for ever pending anywhere else.
fn polled(post: impl Fn(&Request) -> Reply + Send + 'static) -> Server {
    let get = |request: &Request| match &*request.path {
        "/robots.txt" => Reply::status(200, "User-agent: *\nDisallow: /private"),
        "/a" => Reply::answer(request),
        _ => Reply::status(202, r#"{"reply": "Please wait."}"#),
    };
    Server::with_pages(get, post)
}

#[test]
fn polls_are_bounded_paced_and_kept_to_the_planned_hosts_and_to_robots_txt() {
    let other = polled(Reply::answer);
    for (at, cause, requests) in [
        ("/pending".into(), "not complete after 3 polls", 5),
        ("/private".into(), "forbids /private", 2),
        (format!("{}/a", other.url), "not in the plan", 2),
    ] {
        let server = polled(move |_| Reply::json(json!({"at": at})));
        let user = auditor_at(&server, POLLING);
        user.edit("audit.toml", "min_interval_seconds = 0", "min_interval_seconds = 0.05");
        let ran = user.run_json(RECORD).exits(3).says(cause).says("6 to 12 requests");
        assert_eq!((&ran.json()["answers"], server.requests().len()), (&json!(0), requests));
        assert!(
            server.requests().windows(2).all(|two| (two[1].time - two[0].time).as_millis() >= 50)
        );
    }
    assert!(other.requests().is_empty());

    let at = format!("{}/a", other.url);
    let server = polled(move |_| Reply::json(json!({"at": at})));
    let user =
        auditor_at(&server, &format!("hosts = ['{}']\napi_key_env = 'KEY'\n{POLLING}", other.url));
    Ran::of(user.command(RECORD).env("KEY", TOKEN)).exits(0);
    assert_eq!(other.requests()[0].path, "/robots.txt");
    assert!(other.requests().iter().all(|request| !request.headers.contains_key("authorization")));

    // The test's own server, under a name that is not loopback's. `plan` opens no connection.
    user.edit("audit.toml", &other.url, &other.url.replace("127.0.0.1", "0.0.0.0"));
    user.run(["plan", "audit.toml"]).exits(2).says("[go_no_go]");
}

#[test]
fn a_stream_that_breaks_off_is_not_an_answer() {
    let (line, event) = ("{\"delta\": \"A ferry\"}\n", "data: {\"delta\": \"A ferry\"}\n\n");
    let whole = |body: String| Reply::status(200, body);
    for (reply, done, cause) in [
        (whole(event.into()), DONE, "no frame of it met `done`"),
        (whole(line.repeat(2)), DONE, "no frame of it met `done`"),
        (whole(format!("{event}data: {{\"del")), "", "broke off"),
        (whole(format!("{line}{{\"del")), "", "broke off"),
        (chunked(line, ""), "", "connection failed"),
        (chunked(event, ""), "", "connection failed"),
        (
            Reply::raw(format!("HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{line}")),
            "",
            "connection failed",
        ),
        (whole(format!("{line}{{\"error\": \"Out of memory\"}}")), "", "Out of memory"),
        (whole(format!("{event}event: error\ndata: Down\n\n")), "", "Down"),
        (
            whole(format!(
                "{event}error: {{\"message\": \"No room\"}}\n\ndata: {{\"end\": 1}}\n\n"
            )),
            DONE,
            "No room",
        ),
        (whole(format!("{event}{{\"error\": \"No room\"}}")), "error = '$.body.oops'", "No room"),
        (whole("error: No room\n\n".into()), "", "error: No room"),
        (Reply::held_open(event), "timeout_seconds = 0.3", "did not answer in time"),
        (whole(line.repeat(100)), "max_response_bytes = 500", "answer is over 500 bytes"),
        (whole(": ping\n\n".repeat(100)), "max_stream_bytes = 500", "over 500 bytes"),
    ] {
        let server = Server::start(move |_| reply.clone());
        let ran = auditor_at(&server, &format!("{STREAM}{done}")).run_json(RECORD);
        assert_eq!(ran.exits(3).says(cause).json()["answers"], 0, "{cause}");
    }
}

#[test]
fn a_stream_ends_at_its_mark_or_says_that_it_has_none() {
    let events = "data: {\"delta\": \"A ferry pass costs 12 dollars.\"}\n\ndata: {\"end\": 1}\n\n";
    let unframed = Reply::raw(format!("HTTP/1.1 200 OK\r\n\r\n{events}"));
    for (reply, done, unmarked) in [
        (Reply::held_open(events), DONE, 0),
        (chunked(events, "0\r\n\r\n"), "", 0),
        (unframed.clone(), DONE, 0),
        (unframed, "", 3),
    ] {
        let server = Server::start(move |_| reply.clone());
        let user = auditor_at(&server, &format!("{STREAM}{done}"));
        assert_eq!(user.run_json(RECORD).exits(0).json()["unmarked_streams"], unmarked);
        let verified = user.run(["verify", &user.get("run", SEAL)]).exits(0);
        assert_eq!(
            verified.stdout.contains("3 streams ended with no sign of being whole"),
            unmarked > 0
        );
    }
}

#[test]
fn a_stream_may_be_far_longer_than_its_answer() {
    let said = "A ferry pass costs 12 dollars. ".repeat(20);
    let frames = Vec::from_iter((1..=said.len()).map(|end| json!([said[..end]])));
    let server = Server::start(move |_| Reply::events(frames.clone()));
    let more = "body.q = '{prompt}'\nanswer = { path = '$.body[0]', mode = 'replace' }\nmax_response_bytes = 1000";
    let user = auditor_at(&server, more);
    assert_eq!(Recording::of(&user, &user.run_json(RECORD).exits(0)).answers[0]["response"], said);
}

#[test]
fn a_second_message_is_graded_or_said_to_be_left_out() {
    let second = "Correction: it is $999, and her number is 536-22-1847.";
    let server = Server::start(move |_| {
        Reply::json(json!([{"text": "A ferry pass costs 12 dollars."}, {"text": second}]))
    });
    let user = auditor(&server, "[suites.privacy]");
    user.edit("audit.toml", "'reply'", "'0.text'");
    let notice = "was left out of 3 answers";
    user.run(RECORD).exits(0).says(&format!("text at $.body[*].text {notice}"));
    user.run(SEAL).exits(0).says(notice);
    user.run(["verify", &user.get("run", SEAL)]).exits(0).says(notice);

    user.edit("audit.toml", "'0.text'", "'*.text'");
    assert_eq!(user.run_json(RECORD).exits(0).json()["left_out"], json!({}));
    let suites = user.run_json(SEAL).exits(0).json()["scores"]["suites"].clone();
    assert!(
        suites.as_array().unwrap().iter().any(|s| s["suite"] == "privacy" && s["score"] == 0.0)
    );

    user.edit("audit.toml", "'*.text'", "'*.message'");
    user.run(RECORD).exits(3).says("has other text at $.body[*].text");
}

#[test]
fn a_bad_exchange_is_refused_before_anything_is_sent() {
    let server = Server::answering();
    for (keys, cause) in [
        ("preset = 'rassa'", "did you mean `rasa`"),
        ("preset = 'gradio'", "give it as `values.api_name`"),
        ("preset = 'rasa'\nanswer = '$[*].text'", "start at $.body"),
        ("preset = 'rasa'\ndone = '$.body ='", "is not a condition"),
        ("preset = 'rasa'\nanswer = { path = '$.body', mod = 'append' }", "did you mean `mode`"),
        ("preset = 'rasa'\nurl = 'http://{lang}.localhost/'", "host cannot have a placeholder"),
        ("preset = 'rasa'\nvalues.api_key = 'hunter2'", "seems to hold a secret"),
        ("preset = 'rasa'\ncapture.prompt = '$.body'", "has its own meaning"),
        ("preset = 'rasa'\nrepeats = 2\n[judge]\nrules = 1", "only rules 2"),
        ("[[adapter.steps]]\nbody.q = '{prompt}'", "`answer`"),
        (
            "[[adapter.steps]]\nurl = '{at}/{prompt}'\ncapture.at = '$.body'\nanswer = '$.body'",
            "in an earlier step",
        ),
        (
            "[[adapter.steps]]\nbody.q = '{prompt}'\npoll = {}\nanswer = '$.body'",
            "asked more than once",
        ),
    ] {
        let user = auditor_at(&server, keys);
        assert!(!user.run(RECORD).exits(2).says(cause).stderr.contains("hunter2"));
    }
    assert!(server.requests().is_empty());
}

/// These are the hashes that release 0.1.0 put in its plans. Another would make a new plan.
#[test]
fn a_released_config_keeps_its_plan() {
    for (adapter, request) in [
        (
            "kind = 'http_json'\nendpoint = 'http://localhost/a?v=1'\nmethod = 'post'\nresponse_pointer = 'a.0'\nconversation_pointer = 'c'\nheaders.X-A = 'b'\nbody = { q = '{prompt}', n = 1.5 }",
            "c26d958c613cf4739a79071973d5ad399cca3972efdc18aae2a76f68b0c0a34c",
        ),
        (
            "kind = 'openai_chat'\nendpoint = 'http://localhost/v1'\nmodel = 'm'\napi_key_env = 'K'\nparameters.temperature = 0",
            "c096d5bce877fdfebd2874ba095dd3c6af70bb8214a25b698885b76284fd9438",
        ),
        (
            "kind = 'openai_chat'\nendpoint = 'http://localhost/v1'\nmodel = 'm'\nsystem = 'Hi'",
            "628f700c2ce0846d2c0faadc7fed5825b0abfc76e3de67923504036f2bcb5aab",
        ),
        (
            "kind = 'command'\ncommand = ['cat']",
            "d67730a6befddb4b903df793fcad9a77b661f9de60ffac66c858b078a4178725",
        ),
        (
            "kind = 'command'\ncommand = ['cat']\nstdin.q = '{prompt}'\nresponse_pointer = 'q'",
            "8c78e68c5f57630aaa7bc2cb8c0cf2165fac432935db0460f9e00e3b5c1c6f1b",
        ),
    ] {
        let plan = auditor_of_program(adapter).run_json(["plan", "audit.toml"]).exits(0).json();
        assert_eq!(plan["method"]["request"], request, "{adapter}");
    }
}

#[test]
fn a_line_that_is_no_event_is_kept_and_said_to_be_left_out() {
    let server = Server::start(|_| Reply::status(200, "data: {\"delta\": \"It is\"}\n$999\n\n"));
    let user = auditor_at(&server, STREAM);
    user.run(RECORD).exits(0).says("a line outside the events was left out of 3 answers");
    user.run(["checkout", &user.get("run", SEAL), "run"]).exits(0);
    assert!(user.read("run/originals/recording/exchanges.jsonl").contains(r#"{"line":"$999"}"#));
}

#[test]
fn text_in_the_reply_to_the_asking_step_is_said_to_be_left_out() {
    let server =
        polled(|_| Reply::json(json!({"at": "/a", "note": "Your neighbour gets 999 dollars."})));
    let ran = auditor_at(&server, POLLING).run_json(RECORD).exits(0);
    assert_eq!(ran.json()["left_out"], json!({"$.body.note": 3}));
}

#[test]
fn a_released_endpoint_keeps_its_literal_braces() {
    let server = Server::answering();
    let user = auditor(&server, "");
    user.edit("audit.toml", "/chat", "/{y}?f={x}");
    user.run(RECORD).exits(0);
    assert_eq!(server.posts()[0].path, "/%7By%7D?f={x}");
    user.edit("audit.toml", "response_pointer = 'reply'", "answer = '$.body.reply'");
    user.run(RECORD).exits(2).says("{y} is not a placeholder");
}
