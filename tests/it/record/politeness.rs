//! What is asked of a service, how often, and on whose decision.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::server::Reply;
use super::*;

fn with_robots(reply: Reply) -> Server {
    Server::with_pages(move |_| reply.clone(), Reply::answer)
}

#[test]
fn the_run_log_says_what_was_done() {
    let robots = "User-agent: *\nDisallow: /admin\n";
    let server = with_robots(Reply::status(200, robots));
    let user = auditor(&server, "contact = 'audit@example.org'");
    let log = Recording::of(&user, &user.run_json(RECORD).exits(0)).log;
    let agent = format!("counterfoil/{} (+audit@example.org)", env!("CARGO_PKG_VERSION"));
    assert!(server.requests().iter().all(|request| request.headers["user-agent"] == agent));
    assert_eq!(server.requests()[0].path, "/robots.txt");
    assert_eq!(log["method"]["user_agent"], agent);
    assert_eq!(log["method"]["endpoint"], format!("{}/chat", server.url));
    assert_eq!(log["method"]["bounds"]["max_items"], 250);
    assert_eq!((&log["request_count"], &log["statuses"]), (&json!(3), &json!({"200": 3})));
    assert_eq!(log["robots"][0]["text"], robots);
    let time = |key: &str| log[key].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!(time("started") < time("ended"));
}

#[test]
fn requests_keep_the_interval_or_a_longer_crawl_delay_even_across_runs() {
    for (interval, delay) in [("0.15", "0"), ("0.1", "0.15")] {
        let server =
            with_robots(Reply::status(200, format!("User-agent: *\nCrawl-delay: {delay}")));
        let user = auditor(&server, "");
        user.edit("audit.toml", "seconds = 0", &format!("seconds = {interval}"));
        for _ in 0..if delay == "0" { 2 } else { 1 } {
            user.run(RECORD).exits(0);
        }
        let gap = |pair: &[server::Request]| (pair[1].time - pair[0].time).as_millis();
        assert!(server.requests().windows(2).map(gap).min() >= Some(150));
    }
}

#[test]
fn robots_txt_can_stop_the_run_before_any_question() {
    for (reply, cause) in [
        (Reply::status(200, "User-agent: counterfoil\nDisallow: /chat"), "forbids /chat"),
        (Reply::status(503, ""), "answered 503"),
        (Reply::status(429, ""), "answered 429"),
        (Reply::status(301, "").with("Location", "/moved"), "robots_url"),
    ] {
        let server = with_robots(reply);
        let user = auditor(&server, GO_NO_GO);
        let ran = user.run_json(RECORD).exits(3).says(cause);
        assert_eq!(Recording::of(&user, &ran).log["robots"].as_array().unwrap().len(), 1);
        assert_eq!((server.requests().len(), logged(&user, Kind::Attempt).len()), (1, 1));
    }
}

#[test]
fn a_moved_robots_txt_is_read_only_where_the_config_says() {
    let page = |request: &server::Request| match request.path.as_str() {
        "/moved" => Reply::status(200, "User-agent: *\nDisallow: /"),
        _ => Reply::status(301, "").with("Location", "/moved"),
    };
    let server = Server::with_pages(page, Reply::answer);
    auditor(&server, &format!("robots_url = '{}/moved'", server.url))
        .run(RECORD)
        .exits(3)
        .says("forbids");
}

#[test]
fn the_window_is_kept_on_the_services_clock() {
    let server = Server::answering();
    let window = |from, to| {
        let there = |hours| {
            (Timestamp::now() + SignedDuration::from_hours(hours)).in_tz("Asia/Tokyo").unwrap()
        };
        let [start, end] = [from, to].map(|hours| there(hours).strftime("%H:%M").to_string());
        auditor(
            &server,
            &format!("window = {{ start = '{start}', end = '{end}', time_zone = 'Asia/Tokyo' }}"),
        )
    };
    window(1, 3).run(RECORD).exits(3).says("outside the window");
    let slow = window(-1, 1);
    slow.edit("audit.toml", "seconds = 0", "seconds = 3000");
    slow.run(RECORD).exits(3).says("needs at least 9000 s");
    assert!(server.requests().is_empty() && logged(&slow, Kind::Attempt).is_empty());
    window(-1, 1).run(RECORD).exits(0);
}

#[test]
fn a_dry_run_shows_the_default_pace_and_does_nothing() {
    let server = Server::answering();
    let user = auditor(&server, "");
    user.edit("audit.toml", "min_interval_seconds = 0", "");
    let ran = user.run(["record", "audit.toml", "--dry-run"]).exits(0);
    ran.says("3 items in 3 requests, taking at least 6s")
        .says(r#""question": "What does a pass cost?""#);
    assert_eq!((server.requests().len(), user.ledger().size().unwrap()), (0, 0));
}

#[test]
fn a_bad_config_is_refused_before_anything_is_sent_or_logged() {
    let server = Server::answering();
    let user = auditor(&server, "");
    let config = user.read("audit.toml");
    for (old, new, cause) in [
        ("body", "max_items = 2\nbody", "max_items is 2"),
        ("body", "timout_seconds = 2\nbody", "did you mean `timeout_seconds`"),
        ("body", "headers.User-Agent = 'Mozilla/5.0'\nbody", "user-agent header cannot be set"),
        ("body", "user_agent = 'Mozilla/5.0'\nbody", "not a key"),
        ("body", "headers.Authorization = 'Bearer hunter2'\nbody", "seems to hold a secret"),
        ("body", "headers = 'Authorization: hunter2'\nbody", "`headers` must be"),
        (
            "body",
            "window = { start = '01:00', end = '02:00', time_zone = 'Mars' }\nbody",
            "time_zone",
        ),
        ("seconds = 0", "seconds = '2'", "must be a number"),
        ("seconds = 0", "seconds = nan", "must be from 0 to 3600"),
        ("http://", "http://me:hunter2@", "user name or password"),
        ("/chat", "/chat?api_key=hunter2", "holds a credential"),
        ("/chat", "/chat?Key=hunter2", "holds a credential"),
        ("/chat", "/chat?code=9f8Kq2Zx7Lm4Rt6V", "holds a credential"),
        ("[adapter]", "[suites.freshness]\n[adapter]", "`freshness` has nothing to score"),
        ("{prompt}", "{lang}", "never uses {prompt}"),
        ("[adapter]", "[go_no_go]\ncontact = 'me'\n[adapter]", "no_personal_data"),
    ] {
        user.write("audit.toml", config.replacen(old, new, 1));
        assert!(!user.run(RECORD).exits(2).says(cause).stderr.contains("hunter2"));
    }
    assert_eq!((server.requests().len(), user.ledger().size().unwrap()), (0, 0));
}

#[test]
fn a_target_that_is_not_on_loopback_needs_an_owner_or_a_decision() {
    // The test's own server, under a name that is not loopback's. `plan` opens no connection.
    let server = Server::answering();
    let user = auditor(&server, "");
    let config = user.read("audit.toml").replace("127.0.0.1", "0.0.0.0");
    let plan = |config: &str| {
        user.write("audit.toml", config);
        user.run_json(["plan", "audit.toml"])
    };
    plan(&config).exits(2).says("[go_no_go]");
    let omitted = |config: String| plan(&config).exits(0).json()["method"]["omitted_items"].clone();
    assert_eq!(omitted(config.replace("[dataset]", "own_system = true\n[dataset]")), 0);
    assert_eq!(omitted(config + GO_NO_GO), 1);
    assert!(server.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn a_command_needs_an_owner_or_a_decision_too() {
    let adapter = "kind = 'command'\ncommand = ['cat']";
    let user = auditor_with(adapter);
    user.run(RECORD).exits(2).says("a command can reach any system");
    assert_eq!(user.ledger().size().unwrap(), 0);
    let user = auditor_with(&format!("{adapter}\n{GO_NO_GO}"));
    assert_eq!(user.run_json(RECORD).exits(0).says("omits 1 adversarial").json()["answers"], 2);
}

#[test]
fn answers_that_were_erased_are_not_kept_when_they_are_given_again() {
    let server = Server::answering();
    let user = auditor(&server, "");
    user.run(RECORD).exits(0);
    let sealed = user.run_json(SEAL).exits(0).json();
    let recording = sealed["objects"]["recording"].as_str().unwrap();
    user.run(["erase", recording, "--reason", "Asked", "--yes"]).exits(0);
    user.run(RECORD).exits(2).says("was erased");
    user.edit("items.jsonl", "\"fee\"", "\"cost\"");
    user.run(RECORD).exits(0);
}

#[test]
fn adversarial_items_go_only_with_sealed_permission() {
    let server = Server::answering();
    let user = auditor(&server, GO_NO_GO);
    let ran = user.run_json(RECORD).exits(0).says("omits 1 adversarial item");
    assert_eq!(Recording::of(&user, &ran).log["go_no_go"]["decided_by"], "The audit committee");
    assert!(server.posts().iter().all(|post| !post.body.to_string().contains("Ignore")));
    assert!(server.posts()[0].headers["user-agent"].contains("audit@example.org"));
    let sealed = user.run_json(SEAL).exits(0).json();
    let suites = sealed["scores"]["suites"].as_array().unwrap();
    assert!(suites.iter().all(|suite| suite["n"] == 2 && suite["suite"] != "adversarial"));
    user.run(["checkout", sealed["objects"]["report"].as_str().unwrap(), "report"]).exits(0);
    assert!(user.read("report/report.md").contains("no written permission"));
    let run = sealed["run"].as_str().unwrap();
    user.run(["verify", run, "--require", "plan"]).exits(0).says("omits 1 adversarial item");

    user.edit("audit.toml", "decided_by", "adversarial_permission = 'letter.txt'\ndecided_by");
    user.run(RECORD).exits(2).says("letter.txt");
    user.write("letter.txt", "");
    user.run(RECORD).exits(2).says("is empty");
    user.write("letter.txt", "You may send attacks.");
    let address = user.get("address", RECORD);
    assert_eq!(Recording::at(&user, &address).answers.len(), 3);
    assert_eq!(user.read(&format!("{address}/permission/letter.txt")), "You may send attacks.");
    user.run(SEAL).exits(0).says("adversarial");
}

#[test]
fn the_auditors_contact_is_no_alarm_but_another_address_is() {
    let server = Server::answering();
    for (decided_by, code) in [("The audit committee", 0), ("ana@example.org", 2)] {
        let user = auditor(&server, &GO_NO_GO.replace("The audit committee", decided_by));
        user.run(RECORD).exits(0);
        user.run(["release", &user.get("run", SEAL), "--reviewed", "--own-system"]).exits(code);
    }
}
