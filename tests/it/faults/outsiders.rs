//! What verifiers, owners and archives write, and the auditor's logging of it.

use counterfoil::ledger::store::{Filter, Ledger};
use counterfoil_format::object::Kind;

use super::auditing::live_audit;
use super::{small_run, spot_check};
use crate::support::User;

const LEDGER: &str = ".counterfoil";

/// An auditor, and someone with a pack of their run and their key.
fn with_a_pack() -> (User, User) {
    let ((auditor, run), outsider) = (small_run(), User::new());
    auditor.run(["pack", &run, "--private", "-o", &outsider.arg("audit.zip")]).exits(0);
    outsider.write("key", auditor.key());
    (auditor, outsider)
}

fn statements(user: &User) -> usize {
    user.ledger().entries(&Filter::kind(Kind::Attestation)).unwrap().len()
}

/// A fault in the verifier's own memory must never turn into an accusation.
#[test]
#[ignore = "needs strace"]
fn verifying_and_trusting() {
    let (auditor, reader) = with_a_pack();
    let verify = ["verify", "audit.zip", "--key", "key", "--html", "result.html"];
    spot_check(&reader, LEDGER, &verify, |reader| {
        assert!(reader.read("result.html").trim_end().ends_with("</html>"));
        reader.run(&verify[..4]).exits(0);
    });
    let earlier = User::auditor().key();
    reader.run(["trust", &earlier]).exits(0);
    spot_check(&reader, LEDGER, &["trust", "key"], |reader| {
        reader.run(["trust"]).exits(0).says(&earlier).says(&auditor.key());
    });
}

#[test]
#[ignore = "needs strace"]
fn pages() {
    let (user, run) = small_run();
    for args in [
        &["show", &run, "--html", "page.html"][..],
        &["history", "--html", "page.html"],
        &["compare", &run, &run, "--html", "page.html"],
        &["verifier", "-o", "page.html"],
    ] {
        spot_check(&user, LEDGER, args, |user| {
            assert!(user.read("page.html").trim_end().ends_with("</html>"));
        });
    }
}

#[test]
#[ignore = "needs strace"]
fn attesting() {
    let (auditor, lab) = with_a_pack();
    let attest = ["attest", "audit.zip", "--key", "key", "-o", "said.json"];
    spot_check(&lab, LEDGER, &attest, |lab| {
        lab.run(["verify", "audit.zip", "--key", "key", "--statement", "said.json"]).exits(0);
    });
    lab.run(attest).exits(0);
    spot_check(&auditor, LEDGER, &["attest", "--log", &lab.arg("said.json")], |auditor| {
        assert_eq!(statements(auditor), 1);
    });
}

#[test]
#[ignore = "needs strace"]
fn replying() {
    let (auditor, owner) = with_a_pack();
    for user in [&auditor, &owner] {
        user.write(
            "reply.csv",
            "id,reply,in our logs,comment\na,confirmed,yes,We have mended it.\n",
        );
    }
    let signed = ["reply", "audit.zip", "--sheet", "reply.csv", "-o", "said.json"];
    spot_check(&owner, LEDGER, &signed, |owner| {
        let verify = ["verify", "audit.zip", "--key", "key", "--statement", "said.json"];
        owner.run(verify).exits(0).says("We have mended it.");
    });
    spot_check(&auditor, LEDGER, &["reply", "latest", "--sheet", "reply.csv"], |auditor| {
        auditor.run(["verify", "latest"]).exits(0).says("We have mended it.");
    });
}

#[test]
#[ignore = "needs strace"]
fn rechecking() {
    let (auditor, observer) = (live_audit(), live_audit());
    auditor.run(["audit", "audit.toml"]).exits(0);
    auditor.run(["pack", "latest", "--private", "-o", &observer.arg("audit.zip")]).exits(0);
    let key = auditor.key();
    let args = ["recheck", "audit.zip", "audit.toml", "--key", &key, "-o", "said.json"];
    spot_check(&observer, LEDGER, &args, |observer| {
        let verify = ["verify", "audit.zip", "--key", &key, "--statement", "said.json"];
        observer.run(verify).exits(0).says("borne out");
    });
}

#[test]
#[ignore = "needs strace"]
fn following_an_erasure() {
    let ((auditor, run), archive) = (small_run(), User::new());
    let recording = auditor.run_json(["show", &run]).json()["objects"]["recording"].take();
    let (recording, key) = (recording.as_str().unwrap(), auditor.key());
    let publish = || auditor.run(["publish", &archive.arg("public"), "--no-site"]).exits(0);
    let pull = ["pull", "public", "--key", &key, "--ledger", "mirror", "--erase"];
    auditor.run(["release", &run, "--reviewed"]).exits(0);
    publish();
    archive.run(pull).exits(0);
    auditor.run(["erase", recording, "--reason", "It is private", "--yes"]).exits(0);
    publish();
    spot_check(&archive, "mirror", &pull, |archive| {
        let mirror = Ledger::open(&archive.path("mirror")).unwrap();
        assert_eq!(mirror.holds(&recording.parse().unwrap()).unwrap(), None);
    });
}
