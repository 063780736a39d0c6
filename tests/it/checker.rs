//! VERIFY.md is enough to check a pack: a program written from it alone agrees with `verify`.

use std::ffi::OsString;

use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::source::Location;

use crate::forger::{Audit, unzip, zip};
use crate::support::{BINARY, Ran, User, repository};

fn python() -> OsString {
    std::env::var_os("CHECKER_PYTHON").unwrap_or("python3".into())
}

fn check(pack: &str, key: &str) -> Ran {
    let script = repository("tests/checker/check_pack.py");
    Ran::of(User::new().command_of(python()).arg(script).args([pack, key, "--replay"]))
}

#[test]
#[ignore = "needs Python with blake3, cbor2, cryptography and jsonschema"]
fn another_program_accepts_a_true_pack_and_refuses_each_false_one() {
    let audit = Audit::sealed();
    let (pack, key) = (audit.pack(&audit.run), audit.auditor.key());
    check(&pack, &key).exits(0).says(&format!("ok {}", audit.run));
    check(&pack, &User::auditor().key()).exits(1).says("origin");

    let judge = Location::Object(Address::of(audit.auditor.read("judge.json").as_bytes())).path();
    for (member, said) in [
        (&*judge, "wrong hash"),
        ("tile/0/000.p/7", "do not give the root"),
        ("tile/entries/000.p/7", "does not match its tile"),
    ] {
        let mut members = unzip(&pack);
        members.get_mut(member).unwrap()[5] ^= 1;
        audit.auditor.write("changed.zip", zip(&members));
        check(&audit.auditor.arg("changed.zip"), &key).exits(1).says(said);
    }

    let lie = audit.forge(|forgery| forgery.edit(Kind::Report, "out/report.md", "FAIL", "PASS"));
    check(&audit.pack(&lie), &key).exits(1).says("another report");
    audit.auditor.run(["correct", &audit.run, "--retract", "--reason", "Wrong system"]).exits(0);
    check(&audit.pack(&audit.run), &key).exits(1).says("retracts the run");
}

/// The cases are in tests/checker/agreement/cases.py.
#[test]
#[ignore = "needs openssl, and Python with blake3, cbor2, cryptography and jsonschema"]
fn another_program_agrees_with_verify_on_real_packs_and_on_each_planted_defect() {
    let user = User::new();
    let mut command = user.command_of(python());
    command.env("PYTHONPATH", repository("tests/checker")).args(["-m", "agreement", BINARY]);
    Ran::of(&mut command).exits(0).says("cases agree");
}
