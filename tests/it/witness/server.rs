//! The witness protocol: its odd answers from a scripted server, and the real thing from litewitness.

use counterfoil_host::home::key;

use super::*;
use crate::schemas::assert_json;

#[test]
fn each_answer_of_the_protocol_is_told_apart() {
    let auditor = User::auditor();
    auditor.run(["witness"]).exits(2).says("no witness has a URL");
    ["one", "two", "three"].into_iter().for_each(|text| grow(&auditor, text));
    let (head, now) = (head(&auditor), Timestamp::now());
    let (good, size) = (cosignature(&head.text(), now), head.size);
    let stranger =
        Cosignature::sign(&head.text(), "other", now, &SigningKey::from_bytes(&[1; 32])).unwrap();
    let conflict = |size: u64| (409, format!("{size}\n"));
    for (script, code, says) in [
        (vec![conflict(size + 1)], 1, "rolled back"),
        (vec![conflict(size), conflict(size)], 1, "a different history"),
        (vec![conflict(size), (409, "bad root".into())], 1, "a different history"),
        (vec![conflict(size), (422, String::new())], 1, "a different history"),
        (vec![conflict(1), conflict(2), conflict(1)], 3, "keeps changing"),
        (vec![(404, String::new())], 3, "ask its operator to add"),
        (vec![(503, "\u{1b}[2J".into())], 3, "HTTP 503"),
        (vec![(200, "<html>".into())], 3, "no cosignature"),
        (vec![(200, stranger.line())], 3, "not with the key"),
        (vec![(200, cosignature("another\n", now).line())], 1, "for another checkpoint"),
        (vec![conflict(1), (200, stranger.line() + &good.line())], 0, "\"time\""),
    ] {
        let mut script = script.into_iter();
        let server = Server::start(move |path, _| {
            assert_eq!(path, "/w/add-checkpoint");
            script.next().map(|(status, reply)| (status, reply.into())).unwrap()
        });
        auditor
            .run(["trust", &good.key().to_string(), "--url", &format!("{}/w/", server.url)])
            .exits(0);
        assert_json("output/witness", &auditor.run_json(["witness"]).exits(code).says(says).json());
        let kept = auditor.run_json(["witness", "--ledger", ".", "list"]).exits(0).json();
        assert_eq!(kept["sightings"].as_array().unwrap().len(), usize::from(code == 0), "{says}");
    }
}

#[test]
fn a_quorum_is_enough_when_a_witness_is_down() {
    let auditor = User::auditor();
    grow(&auditor, "one");
    let up = cosignature(&head(&auditor).text(), Timestamp::now());
    let (key, down) = (up.key().clone(), Agency::of(&auditor, "down.example").key);
    let server = Server::start(move |path, _| {
        (if path.starts_with("/up") { 200 } else { 503 }, up.line().into())
    });
    for (needed, code) in [("all", 3), ("any", 0)] {
        let url = &server.url;
        auditor.write("policy", format!("witness up {key} {url}/up\nwitness down {down} {url}/down\ngroup g {needed} up down\nquorum g\n"));
        auditor
            .run(["witness", "--policy", "policy"])
            .exits(code)
            .says("cosigned")
            .says("HTTP 503");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs litewitness and ssh-agent"]
fn litewitness_cosigns_the_true_log_and_no_other() {
    use super::ssh::{Agent, Running, keygen};
    use counterfoil_format::log::note::WitnessKey;

    if ["litewitness", "witnessctl"].iter().any(|program| which::which(program).is_err()) {
        panic!("this test needs litewitness and witnessctl, of torchwood 0.9, on PATH");
    }
    let (audit, operator) = (Audit::sealed(), User::new());
    let (auditor, agent) = (&audit.auditor, Agent::start(&operator));
    keygen(&operator, "key", "");
    agent.add(&operator, "key");
    let key = WitnessKey::new("lite.example", key::public(&operator.path("key")).unwrap())
        .unwrap()
        .to_string();
    let listing = succeed(operator.command_of("ssh-keygen").args(["-lf", "key"]));
    let address =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut lite = operator.command_of("litewitness");
    lite.args(["-name", "lite.example", "-key", listing.split(' ').nth(1).unwrap()]);
    let _lite =
        Running::until(lite.args(["-ssh-agent", &agent.socket, "-listen", &address]), || {
            std::net::TcpStream::connect(&address).is_ok()
        });
    let control = |args: &[&str]| {
        succeed(
            operator
                .command_of("witnessctl")
                .args(args)
                .args(["-origin", auditor.ledger().origin()]),
        )
    };

    auditor.run(["trust", &key, "--url", &format!("http://{address}")]).exits(0);
    auditor.run(["witness"]).exits(3).says("does not know this log");
    control(&["add-log"]);
    control(&["add-key", "-key", &auditor.key()]);
    let unaware = twin(auditor);
    auditor.run(["witness"]).exits(0);
    verify_now(&audit, &["--require", "witness", "--witness", &key]).exits(0).check(
        "witness",
        "pass",
        "lite.example",
    );
    // It has to learn the witness's size from a 409.
    unaware.run(["witness"]).exits(0);

    grow(auditor, "true");
    auditor.run(["witness"]).exits(0);
    unaware.run(["witness"]).exits(1).says("rolled back");
    for text in ["false", "and longer"] {
        grow(&unaware, text);
        unaware.run(["witness"]).exits(1).says("a different history");
    }

    auditor.run(["key", "rotate"]).exits(0);
    auditor.run(["witness"]).exits(3).says(&auditor.key());
    control(&["add-key", "-key", &auditor.key()]);
    auditor.run(["witness"]).exits(0);
    control(&["del-key", "-key", &unaware.key()]);
    unaware.run(["witness"]).exits(3).says("HTTP 403");
    grow(auditor, "later");
    auditor.run(["witness"]).exits(0);
}
