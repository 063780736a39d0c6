//! Rotation and revocation.

use counterfoil::ledger::store::Filter;
use counterfoil_format::log::Statement;
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::keys::Rotation;
use counterfoil_format::log::note::Signer;
use counterfoil_format::log::tile::{Level, Tile};
use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::memory::Memory;
use counterfoil_verify::source::SMALL_LOG;

use super::*;
use crate::schemas::{assert_cddl, assert_json};

fn pinning(key: &str) -> User {
    let verifier = User::new();
    verifier.run(["trust", key]).exits(0);
    verifier
}

#[test]
fn a_verifier_who_pinned_any_one_key_follows_the_chain() {
    let audit = Audit::sealed();
    let (auditor, first) = (&audit.auditor, audit.auditor.key());
    let agency = Agency::of(auditor, "agency.example");
    agency.countersign(auditor);
    let (before, second) = (seal_for(auditor, "before"), auditor.get("key", ["key", "rotate"]));
    seal_for(auditor, "between");
    let third = auditor.get("key", ["key", "rotate"]);
    agency.countersign(auditor);
    let packs = [seal_for(auditor, "after"), audit.pack(&audit.run)];
    for (key, pack) in [&first, &second, &third]
        .into_iter()
        .flat_map(|key| packs.iter().map(move |pack| (key, pack)))
    {
        verify(&audit, &User::new(), pack, &["--key", key]).exits(0).says("the log passed from");
    }
    let verifier = pinning(&third);
    verify(&audit, &verifier, &packs[0], &[]).exits(0);
    verify(&audit, &verifier, &before, &[]).exits(0);
    auditor.run(["fsck"]).exits(0);

    let fresh = auditor.get("key", ["--ledger", "another", "init"]);
    assert_eq!(fresh.splitn(3, '+').last(), third.splitn(3, '+').last());
    let retired = auditor.home().folder().join("keys/id_ed25519");
    auditor
        .run(["key", "rotate", "--to", retired.to_str().unwrap()])
        .exits(2)
        .says("had that key already");
}

#[test]
fn a_stolen_old_key_cannot_extend_the_log_for_anyone_who_saw_the_rotation() {
    let audit = Audit::sealed();
    let (auditor, old) = (&audit.auditor, audit.auditor.ledger().key().unwrap());
    let (verifier, agency) = (pinning(&old.to_string()), Agency::of(auditor, "agency.example"));
    let [forker, rotator, appender] = [(); 3].map(|()| twin(auditor));
    auditor.run(["key", "rotate"]).exits(0);
    verify(&audit, &verifier, &audit.pack(&audit.run), &[]).exits(0);
    agency.countersign(auditor);

    rotator.run(["key", "rotate"]).exits(0);
    // This thief goes on from the true log, so no checkpoint contradicts theirs.
    appender.copy(&auditor.path(".counterfoil"), ".counterfoil");
    let database = rusqlite::Connection::open(appender.path(".counterfoil/ledger.db")).unwrap();
    database.execute("UPDATE settings SET value = ? WHERE name = 'key'", [old.public]).unwrap();
    for thief in [&forker, &rotator, &appender] {
        let pack = seal_for(thief, "forged");
        verify(&audit, &verifier, &pack, &[]).exits(1).check(
            "signer",
            "fail",
            "was retired at entry 7",
        );
    }
    for thief in [&forker, &rotator] {
        agency.answer(thief).exits(1).says("was retired at entry 7");
    }
    let stripped = appender.arg("forged.zip");
    let mut members = unzip(&stripped);
    members.remove("attachments/key-changes").unwrap();
    std::fs::write(&stripped, zip(&members)).unwrap();
    verify(&audit, &pinning(&old.to_string()), &stripped, &[]).check(
        "signer",
        "fail",
        "was retired",
    );
    // The thieves have not spoilt the true log for this verifier.
    verify(&audit, &verifier, &seal_for(auditor, "true"), &[]).exits(0);
}

#[test]
fn a_revoked_key_counts_only_for_what_was_witnessed_before() {
    let audit = Audit::sealed();
    let (auditor, old) = (&audit.auditor, audit.auditor.key());
    let agency = Agency::of(auditor, "agency.example");
    agency.countersign(auditor);
    let hiding = auditor.arg("hiding.zip");
    std::fs::rename(seal_for(auditor, "unwitnessed"), &hiding).unwrap();
    let revoked = auditor.run_json(["key", "revoke"]).exits(0).json();
    assert_json("output/key", &revoked);
    let (new, late) = (auditor.key(), seal_for(auditor, "after"));
    agency.countersign(auditor);
    let (witnessed, unwitnessed) = (audit.pack(&audit.run), seal_for(auditor, "unwitnessed"));

    let verifier = User::new();
    let verify =
        |pack, key| verify(&audit, &verifier, pack, &["--key", key, "--witness", &agency.key]);
    for key in [&old, &new] {
        verify(&witnessed, key).exits(0).says("is revoked as of");
        for pack in [&unwitnessed, &hiding] {
            verify(pack, key).exits(3).check("signer", "unchecked", "saw the run before then");
        }
    }
    verify(&late, &new).exits(0);
    verify(&late, &old).exits(3).check("signer", "unchecked", "Get the new key");
    verify_now(&audit, &[]).exits(3).check(
        "signer",
        "unchecked",
        "no witness or time authority that you trust",
    );

    auditor.run(["key", "revoke"]).exits(2).says("name the one to revoke");
    auditor.run(["key", "revoke", &old, "--since", "2020-01-01T00:00Z"]).exits(0);
    verify_now(&audit, &["--witness", &agency.key]).exits(3).says("revoked as of 2020-01-01");
    let ledger = auditor.ledger();
    for kind in [Kind::Rotation, Kind::Revocation] {
        let subject = ledger.entries(&Filter::kind(kind)).unwrap()[0].subject;
        assert_cddl(
            &kind.to_string(),
            &(&ledger as &dyn Source).encoded(&subject).unwrap().unwrap(),
        );
    }
}

#[test]
fn a_witness_with_a_slow_clock_does_not_vouch_for_what_it_saw_after_the_revocation() {
    let audit = Audit::sealed();
    let sealed = Timestamp::now();
    audit.auditor.run(["key", "revoke"]).exits(0);
    let witness = cosign_at(&audit.auditor, sealed - jiff::SignedDuration::from_secs(30));
    let verified = verify_now(&audit, &["--witness", &witness]).exits(3);
    verified.check("signer", "unchecked", "saw the run before then");
}

#[test]
fn rotations_vouch_for_no_key_outside_their_own_chain() {
    let (audit, impostor) = (Audit::sealed(), User::new());
    let other = impostor.get("key", ["init", "--origin", audit.auditor.ledger().origin()]);
    audit.auditor.run(["key", "rotate"]).exits(0);
    let (pack, verifier) = (audit.pack(&audit.run), User::new());
    for _before_and_after_seeing_the_rotation in 0..2 {
        verify(&audit, &verifier, &pack, &["--key", &other]).exits(1).check("signer", "fail", "");
        verifier.run(["pull", &pack, "--key", &other]).exits(1);
        audit.verify_as(&verifier, &pack).exits(0);
    }
}

#[test]
fn a_cosignature_still_counts_far_back_in_a_long_log() {
    let audit = Audit::sealed();
    let witness = cosign_at(&audit.auditor, Timestamp::now());
    crate::tamper::grow(&audit.auditor, 4400, "");
    verify_now(&audit, &["--witness", &witness, "--require", "witness"]).exits(0);
}

#[test]
fn a_rotation_needs_both_keys_and_its_own_place() {
    type Spoil = fn(&mut Rotation, &dyn Signer, &dyn Signer, &Checkpoint);
    let spoils: [(Spoil, &str); 3] = [
        (
            |rotation, _, _, _| rotation.new = SigningKey::from_bytes(&[6; 32]).public(),
            "not signed by both",
        ),
        (
            |rotation, _, new, head| *rotation = Rotation::sign(head, new, new).unwrap(),
            "by another key",
        ),
        (
            |rotation, old, new, head| {
                let elsewhere = Checkpoint { root: [0; 32], ..head.clone() };
                *rotation = Rotation::sign(&elsewhere, old, new).unwrap();
            },
            "another history",
        ),
    ];
    let (audit, new) = (Audit::sealed(), SigningKey::from_bytes(&[5; 32]));
    for (spoil, cause) in spoils {
        let forger = twin(&audit.auditor);
        let (ledger, home) = (forger.ledger(), forger.home());
        let writer = ledger.writer(&home).unwrap();
        let last = |head: &_| {
            let mut rotation = Rotation::sign(head, writer.signer(), &new)?;
            spoil(&mut rotation, writer.signer(), &new, head);
            Ok(Statement::new(Kind::Rotation, writer.put(&rotation)?))
        };
        writer.hand_over(&new, last).unwrap();
        let options = ["--from", &forger.arg("."), "--key", &audit.auditor.key()];
        verify(&audit, &User::new(), &audit.run, &options).exits(1).check("signer", "fail", cause);
    }
}

#[test]
fn a_long_log_cannot_hide_a_revocation_by_leaving_out_its_hint() {
    let audit = Audit::sealed();
    let (auditor, old) = (&audit.auditor, audit.auditor.key());
    auditor.run(["key", "rotate"]).exits(0);
    let statement = |n: u32| Statement::new(Kind::Dataset, Address::of(&n.to_be_bytes()));
    auditor
        .ledger()
        .writer(&auditor.home())
        .unwrap()
        .append(&Vec::from_iter((0..SMALL_LOG as u32).map(statement)))
        .unwrap();
    verify(&audit, &User::new(), &seal_for(auditor, "recent"), &["--key", &old]).exits(0);

    auditor.run(["key", "revoke", &old]).exits(0);
    let pack = audit.pack(&audit.run);
    let mut members = unzip(&pack);
    let hints = members.get_mut("attachments/key-changes").unwrap();
    hints.truncate(hints.iter().position(|byte| *byte == b'\n').unwrap());
    std::fs::write(&pack, zip(&members)).unwrap();
    audit.verify_pack(&pack).exits(3).check("signer", "unchecked", "does not show the revocation");
}

#[test]
fn a_key_is_not_called_wrong_while_its_rotation_may_lie_in_a_part_that_the_pack_lacks() {
    let audit = crate::grader::commands::sealed();
    let auditor = &audit.auditor;
    crate::tamper::grow(auditor, 300, "");
    auditor.run(["key", "rotate"]).exits(0);
    crate::tamper::grow(auditor, SMALL_LOG + 600, "");
    // Its questions were logged under the old key, and the run itself under the new one.
    let pack = audit.pack(&auditor.get("run", ["seal", "rerun.toml"]));
    let verify = || User::new().run_json(["verify", &pack, "--key", &auditor.key()]);
    verify().exits(0);

    let mut members = unzip(&pack);
    members.remove("attachments/key-changes").unwrap();
    members.remove(&Tile::at(Level::Entries, 1, SMALL_LOG).unwrap().path()).unwrap();
    std::fs::write(&pack, zip(&members)).unwrap();
    verify().exits(3).check("signer", "unchecked", "may not show a change of key");
}

#[test]
fn a_retired_key_cannot_sign_a_shorter_history_either() {
    let (audit, auditor) = (Audit::sealed(), Audit::unsealed());
    let (thief, verifier) = (twin(&auditor), pinning(&auditor.key()));
    let before = seal_for(&auditor, "true");
    grow(&auditor, "more");
    auditor.run(["key", "rotate"]).exits(0);
    verify(&audit, &auditor, &before, &[]).exits(0);

    let (forged, ledger) = (seal_for(&thief, "forged"), auditor.ledger());
    let changes = counterfoil::ledger::witness::rotation::changes_of(&ledger).unwrap();
    verifier.home().remember_key_changes(ledger.origin(), &changes).unwrap();
    verify(&audit, &verifier, &forged, &[]).exits(3).check(
        "signer",
        "unchecked",
        "was retired after",
    );
    verify(&audit, &auditor, &forged, &[]).exits(1).check("log", "fail", "a fork");
    // The thief has not spoilt the true log.
    verify(&audit, &auditor, &before, &[]).exits(0);
}
