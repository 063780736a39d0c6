//! `init --har`, and recording with the config that it writes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::server::{Reply, Server};
use super::{RECORD, Recording, SEAL};
use crate::schemas::assert_json;
use crate::support::{Ran, User, repository};

const ASKED: &str = "What's the adult fare & is it €4?";
/// As a page shows it, without its markup.
const ANSWERED: &str = "The fare is 4 dollars for an adult.";
const SENT: &str = "The fare is **4 dollars** for an adult.";
const SITE: &str = "https://chat.example.org";

/// A request with a JSON body, or with none if that is null, and its reply.
fn entry(url: &str, body: Value, reply: impl ToString) -> Value {
    let mut request = json!({"method": "GET", "url": url, "headers": [
        {"name": "User-Agent", "value": "Mozilla/5.0 (X11; Linux x86_64)"},
        {"name": "sec-ch-ua-platform", "value": "\"Linux\""},
    ]});
    if !body.is_null() {
        request["method"] = "POST".into();
        request["postData"] = json!({"mimeType": "application/json", "text": body.to_string()});
    }
    json!({"request": request, "response": {"status": 200, "content": {"text": reply.to_string()}}})
}

fn with_header(mut entry: Value, name: &str, value: &str) -> Value {
    entry["request"]["headers"].as_array_mut().unwrap().push(json!({"name": name, "value": value}));
    entry
}

fn har(entries: &[Value]) -> String {
    json!({"log": {"version": "1.2", "entries": entries}}).to_string()
}

fn init(user: &User, har: impl AsRef<[u8]>) -> Ran {
    user.write("../chat.har", har);
    user.run_json(["init", "--har", "../chat.har", "--asked", ASKED, "--answered", ANSWERED])
}

fn adapter(user: &User) -> Value {
    json!(user.read("audit.toml").parse::<toml::Table>().unwrap()["adapter"])
}

/// Records one more question with the config as it was written, but for its pace, and gives its answer.
#[track_caller]
fn record(user: &User, secrets: &[(&str, &str)]) -> String {
    user.edit(
        "audit.toml",
        "[adapter]\n",
        "[adapter]\nmin_interval_seconds = 0\npoll_seconds = 0\n",
    );
    user.write(
        "questions.csv",
        user.read("questions.csv") + "more,\"A \"\"child\"\"?\",4 dollars\n",
    );
    let ran = Ran::of(user.command(RECORD).arg("--json").envs(secrets.iter().copied())).exits(0);
    Recording::of(user, &ran).answers[1]["response"].as_str().unwrap().into()
}

#[track_caller]
fn assert_not_copied(user: &User, ran: &Ran, secret: &str) {
    let written = [user.read("audit.toml"), user.read("questions.csv"), format!("{ran:?}")];
    assert!(written.iter().all(|text| !text.contains(secret)), "{secret}: {}", written[0]);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn what_a_browser_saved_of_each_kind_of_page_can_be_recorded() {
    let browser = User::new();
    let python =
        std::env::var("PAGES_PYTHON").expect("PAGES_PYTHON names a Python with Playwright");
    let mut pages = browser.command_of(python);
    pages.arg(repository("tests/it/record/chat_pages.py")).arg(".");
    let mut pages = pages.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(pages.stdout.as_mut().unwrap())
        .lines()
        .next()
        .expect("it saved the files")
        .unwrap();
    let secrets = [
        ("CHAT_API_KEY", "SECRETkey4f9a1c77d2e8b3"),
        ("CHAT_COOKIE", "user=SECRETlogin81b2c3d4e5f6"),
    ];
    for shape in
        "login form query xsrf azure vercel rasa dialogflow dify govuk directline".split(' ')
    {
        let user = User::new();
        let ran = init(&user, browser.read(&format!("{shape}.har"))).exits(0);
        ["SECRET", "Mozilla"].iter().for_each(|text| assert_not_copied(&user, &ran, text));
        let said = record(
            &user,
            match shape {
                "login" => &secrets,
                "dify" => &[("CHAT_APP_CODE", "ferry")],
                _ => &[],
            },
        );
        assert_eq!(said.replace("\n\n", " "), format!("{SENT} You wrote 10 letters."), "{shape}");
        user.run(SEAL).exits(0);
    }
    init(&User::new(), browser.read("socket.har")).exits(2).says("WebSocket");
    drop(pages.stdin.take());
    pages.wait().unwrap();
}

/// Each reply is that of no preset. The live one has other words, and more of them, than the saved one.
#[test]
fn the_answer_is_found_in_any_shape_and_nothing_else_is_taken_for_it() {
    fn events(frames: impl IntoIterator<Item = Value>) -> String {
        frames.into_iter().map(|frame| format!("data: {frame}\n\n")).collect()
    }
    type Shape = fn(&str, &[&str]) -> String;
    let shapes: [(&str, Shape); 7] = [
        ("", |q, said| {
            let source =
                json!([{"text": format!("Fares. {SENT} Dogs ride free, as bicycles do.")}]);
            json!({"echo": q, "sources": source, "out": {"the-text": said.concat()}}).to_string()
        }),
        ("\n\n", |q, said| {
            let said = said.iter().map(|text| json!({"role": "bot", "text": text}));
            Value::from_iter([json!({"role": "user", "text": q})].into_iter().chain(said))
                .to_string()
        }),
        ("", |q, said| json!({"history": [q, said.concat()]}).to_string()),
        ("", |_, said| {
            let said = said.iter().map(|text| json!({"type": "say", "t": text}));
            let thought = json!({"type": "think", "t": "Let me see."});
            events([thought].into_iter().chain(said).chain([json!({"type": "bye"})]))
        }),
        ("", |_, said| {
            let named = said.iter().map(|text| format!("event: token\ndata: {text}\n\n"));
            format!(
                "event: status\ndata: busy\n\n{}event: end\ndata: ok\n\n",
                String::from_iter(named)
            )
        }),
        ("", |_, said| {
            let so_far =
                |n| format!("{}\n", json!({"all": said[..n].concat(), "done": n == said.len()}));
            (1..=said.len()).map(so_far).collect()
        }),
        ("", |q, said| {
            format!(
                r#"<p class="you">{q}</p><div class="bot says">{}</div><p class="foot">Bye</p>"#,
                said.concat()
            )
        }),
    ];
    for (between, shape) in shapes {
        const LIVE: [&str; 3] = ["A child", " pays", " 2."];
        let server = Server::start(move |post| {
            Reply::status(200, shape(post.body["q"].as_str().unwrap(), &LIVE))
        });
        let (user, saved) =
            (User::new(), shape(ASKED, &["The fare is **4", " dollars** for an adult."]));
        let ran =
            init(&user, har(&[entry(&format!("{}/ask", server.url), json!({"q": ASKED}), &saved)]));
        assert_json("output/init", &ran.exits(0).json());
        assert!(server.requests().is_empty(), "it sends nothing");
        let said = record(&user, &[]);
        assert!(
            said.split_whitespace().eq(LIVE.join(between).split_whitespace()),
            "{said:?} from {saved}"
        );
    }
}

#[test]
fn tokens_are_followed_and_only_the_requests_that_give_them_are_repeated() {
    let (user, token) = (User::new(), "eyJ0eXAi.c3ViIjoxMj.d0JqZnR4");
    let at = |path: &str| format!("{SITE}{path}");
    let visit = json!({"session_id": "0f8fad5b-d9cb-469f-a165-70867728950e"});
    let signed = |entry| with_header(entry, "Authorization", &format!("Bearer {token}"));
    let entries = [
        entry("https://id.example.org/guest", json!({}), json!({"auth": {"accessToken": token}})),
        entry(&at("/models"), Value::Null, json!([{"id": "ferry-2"}])),
        entry(&at("/visit"), visit.clone(), ""),
        entry(&at("/telemetry"), visit.clone(), ""),
        signed(entry(&at("/threads"), visit, json!({"id": 17}))),
        entry("https://stats.example.com/hit", json!({"typed": ASKED}), "{}"),
        signed(entry(&at("/threads/17/ask"), json!({"text": ASKED, "model": "ferry-2"}), "{}")),
        signed(entry(&at("/threads/17"), Value::Null, json!({"status": "busy"}))),
        signed(entry(&at("/threads/17"), Value::Null, json!({"status": "ready", "text": SENT}))),
    ];
    init(&user, har(&entries)).exits(0).says("also carried the question");
    let (made_up, headers) = (
        json!({"session_id": "{conversation_id}"}),
        json!({"authorization": "Bearer {access_token}"}),
    );
    assert_eq!(
        adapter(&user),
        json!({
            "kind": "http", "endpoint": at("/threads"), "hosts": ["https://id.example.org"],
            "setup": [
                {"url": "https://id.example.org/guest", "body": {}, "capture": {"access_token": "$.body.auth.accessToken"}},
                {"url": "/visit", "body": made_up},
                {"url": "/threads", "body": made_up, "headers": headers, "capture": {"id": "$.body.id"}},
            ],
            "steps": [
                {"url": "/threads/{id}/ask", "headers": headers, "body": {"text": "{prompt}", "model": "ferry-2"}},
                {
                    "url": "/threads/{id}", "headers": headers, "answer": {"path": "$.body.text", "mode": "replace"},
                    "poll": {"until": "$.body.status == 'ready'", "max": 120},
                },
            ],
        })
    );
}

#[test]
fn someone_elses_service_needs_every_blank_filled() {
    let user = User::new();
    let saved = har(&[entry(&format!("{SITE}/ask"), json!({"q": ASKED}), json!({"a": SENT}))]);
    assert_eq!(init(&user, &saved).exits(0).json()["har"]["needs_go_no_go"], true);
    let dry_run = || user.run(["record", "audit.toml", "--dry-run"]);
    for (key, blank, filled) in [
        ("no_personal_data", "false", "true"),
        ("no_transactions", "false", "true"),
        ("terms_of_use", "\"\"", "'Any use'"),
        ("contact", "\"\"", "'a@example.org'"),
        ("decided_by", "\"\"", "'The board'"),
        ("decided_on", "\"\"", "2026-01-05"),
        ("way_in", "\"\"", "'Its API guide'"),
    ] {
        dry_run().exits(2).says(key);
        user.edit("audit.toml", &format!("{key} = {blank}"), &format!("{key} = {filled}"));
    }
    dry_run().exits(0).says("counterfoil/");

    init(&user, &saved).exits(2).says("would replace audit.toml");
    assert!(user.read("audit.toml").contains("Its API guide"));
    ["audit.toml", "questions.csv"]
        .iter()
        .for_each(|name| std::fs::remove_file(user.path(name)).unwrap());
    init(&user, &saved).exits(0);
}

/// As Chrome's own export has them: no `authorization`, and no stream that the page closed.
#[test]
fn what_chrome_leaves_out_is_guessed_and_said() {
    let chrome = |entries: &[Value]| {
        json!({"log": {"creator": {"name": "WebInspector"}, "entries": entries}}).to_string()
    };
    let body = json!({"stream": true, "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ASKED}]});
    let entries = [
        entry(&format!("{SITE}/token"), Value::Null, json!({"token": "a1b2c3d4e5f6a7b8"})),
        entry(&format!("{SITE}/v1/chat/completions"), body, ""),
    ];
    let user = User::new();
    init(&user, chrome(&entries))
        .exits(0)
        .says("is a guess")
        .says("sensitive data")
        .says("did not save the reply");
    let written = adapter(&user);
    let step = &written["steps"][0];
    assert_eq!(
        (&written["system"], &step["body"]["messages"]),
        (&json!("Be brief."), &json!("{messages}"))
    );
    assert_eq!(
        (&step["headers"]["authorization"], &step["done"]),
        (&json!("Bearer {token}"), &json!("$.body == '[DONE]'"))
    );

    let page = r#"<script>window.gradio_api_info = {"named_endpoints":{"/respond":{"parameters":[]}}}</script>"#;
    let asking =
        entry(&format!("{SITE}/app/gradio_api/run/predict"), json!({"data": [ASKED]}), "{}");
    let user = User::new();
    init(&user, chrome(&[entry(&format!("{SITE}/app/"), Value::Null, page), asking])).exits(0);
    assert_eq!(
        adapter(&user),
        json!({"preset": "gradio", "endpoint": format!("{SITE}/app"), "values": {"api_name": "respond"}})
    );
}

#[test]
fn a_file_that_cannot_serve_is_refused_with_its_cause_and_nothing_is_made() {
    let url = format!("{SITE}/ask");
    let asking = |reply: &str| entry(&url, json!({"q": ASKED}), reply);
    let (mut failed, mut multipart) = (asking("{}"), asking(SENT));
    failed["response"]["status"] = 429.into();
    multipart["request"]["postData"] =
        json!({"mimeType": "multipart/form-data", "text": format!("--x\r\n\r\n{ASKED}\r\n--x--")});
    for (saved, cause) in [
        ("{\"log\": {\"entries\": \"hunter2\"}}".into(), "not a HAR file"),
        (har(&[asking(SENT)])[..99].into(), "ends too early"),
        (har(&[entry(&url, json!({"q": "Hello"}), SENT)]), "carries the question"),
        (har(&[asking("Something else entirely.")]), "no reply holds the answer"),
        (har(&[asking("")]), "was not saved"),
        (har(&[failed]), "status 429"),
        (har(&[multipart]), "neither JSON nor a plain form"),
    ] {
        let user = User::new();
        assert!(!format!("{:?}", init(&user, saved).exits(2).says(cause)).contains("hunter2"));
        assert_eq!(user.path("").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn an_ordinary_word_under_an_unknown_name_is_not_published_unawares() {
    let user = User::new();
    let asking = entry(
        "http://127.0.0.1:9/ask",
        json!({"q": ASKED, "mode": "brief"}),
        json!({"a": ANSWERED}),
    );
    let asking = with_header(with_header(asking, "x-door", "marmalade"), "x-api-version", "summer");
    let ran =
        init(&user, har(&[asking])).exits(0).says("CHAT_DOOR").says("published with the recording");
    assert_not_copied(&user, &ran, "marmalade");
    assert!(user.read("audit.toml").contains("summer"));
}

#[test]
fn a_saved_request_cannot_name_a_variable_or_a_formula() {
    let user = User::new();
    let body = json!({"q": "=1+1 fare", "meta": {"env": "HOME"}, "note": "{item_id}", "x\n[evil]": "a\"\nb"});
    user.write("../chat.har", har(&[entry(&format!("{SITE}/ask"), body, json!({"a": SENT}))]));
    user.run(["init", "--har", "../chat.har", "--asked", "=1+1 fare", "--answered", ANSWERED])
        .exits(0);
    let body =
        json!({"q": "{prompt}", "meta": {}, "note": {"env": "CHAT_NOTE"}, "x\n[evil]": "a\"\nb"});
    assert_eq!(adapter(&user)["steps"][0]["body"], body);
    assert!(user.read("questions.csv").contains("first, =1+1"));
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    /// Under a telling name a secret may be any word. Anywhere else it is known by being random.
    #[test]
    fn no_secret_is_copied_and_each_is_sent_from_its_variable(
        words in prop::collection::hash_set("[a-z]{9}", 6),
        random in prop::collection::hash_set("[0-9a-f]{16,40}|[A-Za-z0-9]{32}", 5),
    ) {
        let (words, random) = (Vec::from_iter(words), Vec::from_iter(random));
        let server = Server::start(|_| Reply::status(200, json!({"a": SENT}).to_string()));
        let path = format!("/hook/{}/ask?key={}&x={}", random[0], words[0], random[1]);
        let mut body = json!({
            "q": ASKED, "credentials": {"list": [words[1]]}, "extra": random[2], "again": words[2],
            "who": "ann@example.org", "browser": "Mozilla/5.0 (X11; Linux x86_64)",
        });
        let headers = [
            ("authorization", format!("Basic {}", words[3])),
            ("cookie", format!("sid={}", words[2])),
            ("x-widget", random[3].clone()),
            ("x-auth", words[4].clone()),
        ];
        let url = server.url.replace("//", &format!("//me:{}@", words[5])) + &path;
        let asking = entry(&url, body.clone(), json!({"a": SENT, &random[4]: "Some other words of the system."}));
        let asking = headers.iter().fold(asking, |entry, (name, value)| with_header(entry, name, value));
        let user = User::new();
        let ran = init(&user, har(&[with_header(asking, "Referer", &format!("{SITE}/?t={}", random[4]))])).exits(0);
        for secret in words.iter().chain(&random).map(String::as_str).chain(["ann@", "Mozilla", "Linux"]) {
            assert_not_copied(&user, &ran, secret);
        }
        record(&user, &[
            ("CHAT_HOOK", &random[0]), ("CHAT_KEY", &words[0]), ("CHAT_X", &random[1]),
            ("CHAT_CREDENTIALS_LIST", &words[1]), ("CHAT_EXTRA", &random[2]), ("CHAT_AGAIN", &words[2]),
            ("CHAT_WHO", "ann@example.org"), ("CHAT_AUTHORIZATION", &words[3]), ("CHAT_COOKIE", &headers[1].1),
            ("CHAT_WIDGET", &random[3]), ("CHAT_AUTH", &words[4]),
        ]);
        let sent = &server.posts()[0];
        body["browser"] = "counterfoil".into();
        prop_assert_eq!((&sent.path, &sent.body), (&path, &body));
        prop_assert!(headers.iter().all(|(name, value)| sent.headers[*name] == *value), "{:?}", sent.headers);
    }
}
