//! Witnessing and time-stamping, killed at their writes and with those failing.
#![cfg(target_os = "linux")]

use super::time::Authority;
use super::*;
use crate::faults::spot_check;

const LEDGER: &str = ".counterfoil";

fn auditor() -> User {
    let auditor = User::auditor();
    grow(&auditor, "one");
    auditor
}

fn is_vouched_for(auditor: &User) {
    auditor.run(["witness", "list"]).exits(0).says("vouched for 1 of");
}

#[test]
#[ignore = "needs strace"]
fn by_file() {
    let (auditor, witness) = (auditor(), User::new());
    let request = ["witness", "request", "-o", "request.json"];
    spot_check(&auditor, LEDGER, &request, |auditor| {
        serde_json::from_str::<Value>(&auditor.read("request.json")).unwrap();
    });
    spot_check(&witness, LEDGER, &["witness", "key", "--name", "agency.example"], |witness| {
        witness.run(["witness", "key"]).exits(0).says("agency.example+");
    });

    // A witness that has cosigned one history must refuse another, whatever befell it meanwhile.
    let (key, fork) = (auditor.key(), twin(&auditor));
    for (user, text) in [(&auditor, "two"), (&fork, "other")] {
        grow(user, text);
        user.run(request).exits(0);
    }
    let (honest, forked) = (auditor.arg("request.json"), fork.arg("request.json"));
    let cosign = |file| ["witness", "cosign", file, "--key", &key, "-o", "reply.json"];
    spot_check(&witness, LEDGER, &cosign(&honest), |witness| {
        Reply::decode(witness.read("reply.json").as_bytes()).unwrap();
        witness.run(cosign(&forked)).exits(1).says("fork");
    });
    witness.run(cosign(&honest)).exits(0);
    spot_check(&auditor, LEDGER, &["witness", "import", &witness.arg("reply.json")], |auditor| {
        auditor.run(["witness", "list"]).exits(0).says("vouched for 2 of");
    });
}

#[test]
#[ignore = "needs strace"]
fn by_server() {
    let auditor = auditor();
    let signed = cosignature(&head(&auditor).text(), Timestamp::now());
    let key = signed.key().to_string();
    let server = Server::start(move |_, _| (200, signed.line().into()));
    auditor.run(["trust", &key, "--url", &server.url]).exits(0);
    spot_check(&auditor, LEDGER, &["witness"], is_vouched_for);
}

#[test]
#[ignore = "needs strace and openssl"]
fn timestamp() {
    let server = Arc::new(Authority::simple()).serve();
    spot_check(&auditor(), LEDGER, &["timestamp", &server.url], is_vouched_for);
}
