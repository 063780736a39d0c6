//! What a later version may write never makes a run `failed`, and never passes unread.

use counterfoil_format::log::{Entry, Statement};
use counterfoil_format::object::{Address, Kind, Recipe, Run, from_cbor, to_cbor};
use counterfoil_verify::source::{Location, SMALL_LOG, Source};
use ipld_core::ipld::Ipld;

use crate::forger::{Audit, unzip};
use crate::grader::commands::sealed;
use crate::support::{Ran, User};
use crate::tamper::{Members, entries, relog, relog_leaves, verify_members};

/// An encoded value, with the field at each dotted path set.
fn changed(encoded: &[u8], fields: &[(&str, Ipld)]) -> Vec<u8> {
    let mut whole: Ipld = from_cbor(encoded).unwrap();
    for (path, value) in fields {
        let field = path.split('.').fold(&mut whole, |map, name| match map {
            Ipld::Map(fields) => fields.entry(name.into()).or_insert(Ipld::Null),
            _ => panic!("{path} leads through no map"),
        });
        *field = value.clone();
    }
    to_cbor(&whole).unwrap()
}

fn bytes(address: Address) -> Ipld {
    Ipld::Bytes(address.0.into())
}

fn signed(audit: &Audit, statement: Statement) -> Entry {
    let (ledger, home) = (audit.auditor.ledger(), audit.auditor.home());
    let signer = home.signer(&ledger.key().unwrap().public).unwrap();
    Entry::sign(statement, 0, ledger.origin(), &*signer).unwrap()
}

fn run_of(audit: &Audit) -> (Address, Run) {
    let address = audit.run.parse().unwrap();
    (address, (&audit.auditor.ledger() as &dyn Source).object(&address).unwrap())
}

/// Adds an object to a pack, with an entry for it.
fn log(
    audit: &Audit,
    members: &mut Members,
    object: Vec<u8>,
    statement: impl Fn(Address) -> Statement,
) -> Address {
    let address = Address::of(&object);
    members.insert(Location::Object(address).path(), object);
    relog(audit, members, &[entries(audit), vec![signed(audit, statement(address))]].concat());
    address
}

#[track_caller]
fn assert_unchecked(ran: Ran, check: &str, cause: &str) {
    ran.exits(3).check(check, "unchecked", cause).says("upgrade");
}

#[test]
fn a_later_entry_is_unchecked_if_it_may_concern_the_run_and_otherwise_a_finding() {
    let audit = sealed();
    let ((address, run), other) = (run_of(&audit), Address::of(b"another run"));
    let with_entry = |fields: &[(&str, Ipld)]| {
        let entry = signed(&audit, Statement::new(Kind::Correction, Address::of(b"note")));
        let mut leaves =
            Vec::from_iter(entries(&audit).iter().map(|entry| entry.encode().unwrap()));
        leaves.push(changed(&entry.encode().unwrap(), fields));
        let mut members = unzip(&audit.pack(&audit.run));
        relog_leaves(&audit, &mut members, &leaves);
        members
    };
    let kind = |name: &str| ("body.statement.kind", Ipld::from(name));
    let series = ("body.statement.series", bytes(run.series));
    let about = |address| ("body.statement.about", bytes(address));
    let field = |value| ("body.statement.replaces", value);

    for unrelated in [
        &[kind("comment")][..],
        &[kind("comment"), series.clone(), about(other)],
        &[field(bytes(other)), about(other)],
    ] {
        let ran = verify_members(&audit, &User::new(), &with_entry(unrelated));
        ran.exits(0).says("cannot read 1 entry of the log (8)");
    }
    for concerning in [
        &[kind("comment"), about(address)][..],
        &[kind("comment"), series.clone()],
        &[kind("comment"), ("body.statement.subject", bytes(run.objects[&Kind::Recording]))],
        &[field(Ipld::List(vec![bytes(address)])), about(other)],
        &[kind("retraction"), about(address), field(Ipld::Null)],
        &[kind("revocation"), field(Ipld::Null)],
        &[("body.version", Ipld::Integer(2))],
        &[("body.version", Ipld::Integer(2)), ("body.statement", Ipld::Integer(0))],
    ] {
        let ran = verify_members(&audit, &User::new(), &with_entry(concerning));
        assert_unchecked(ran, "log", "may bear on this run: entry 8");
    }

    // The other commands that read a log accuse nobody either.
    let reader = User::new();
    for (path, bytes) in with_entry(&[kind("comment")]) {
        reader.write(&format!("copy/{path}"), bytes);
    }
    let key = audit.auditor.key();
    reader.run(["verify", "copy", "--all", "--key", &key]).exits(0);
    reader.run(["history", "--from", "copy"]).exits(0);
    // That entry could be a newer run.
    reader.run(["verify", "latest", "--from", "copy", "--key", &key]).exits(3).says("upgrade");
    reader.run(["pull", "copy", "--key", &key, "--ledger", "mirror"]).exits(3).says("upgrade");
}

#[test]
fn a_later_field_kind_or_version_in_a_run_is_unchecked() {
    let audit = sealed();
    let (address, run) = run_of(&audit);
    for (field, value) in [
        ("body.review", Ipld::Null),
        ("body.objects.review", bytes(address)),
        ("body.scores.verdict", "DISPUTED".into()),
        ("signature", Ipld::Null),
        ("version", Ipld::Integer(2)),
    ] {
        let mut members = unzip(&audit.pack(&audit.run));
        let later = changed(&members[&Location::Object(address).path()], &[(field, value)]);
        let later = log(&audit, &mut members, later, |at| {
            Statement::new(Kind::Run, at).in_series(run.series)
        });
        members.insert("runs".into(), later.to_string().into());
        assert_unchecked(verify_members(&audit, &User::new(), &members), "objects", "run ");
    }
}

#[test]
fn a_later_recipe_is_unchecked() {
    let ran = sealed().verify_forged(|forgery| {
        forgery.rebuild(Kind::Harness, |_, recipe| *recipe = Some(Recipe::tool("a-later-tool")));
    });
    assert_unchecked(ran.check("objects", "pass", ""), "replay", "a-later-tool");
}

#[test]
fn a_later_field_in_a_notice_or_among_the_witnessed_checkpoints_is_unchecked() {
    let audit = sealed();
    let (address, run) = run_of(&audit);
    let honest = unzip(&audit.pack(&audit.run));
    let (mut members, body) = (honest.clone(), serde_json::json!({"effect": "void"}));
    let note =
        to_cbor(&serde_json::json!({"kind": "correction", "version": 1, "body": body})).unwrap();
    log(&audit, &mut members, note, |at| {
        Statement::new(Kind::Correction, at).in_series(run.series).about(address)
    });
    assert_unchecked(verify_members(&audit, &User::new(), &members), "notices", "`effect`");

    let mut members = honest;
    let note = String::from_utf8_lossy(&members["checkpoint"]);
    let vouched = serde_json::json!({"note": note, "witnesses": [], "tokens": [], "anchors": []});
    let witnessed =
        serde_json::json!({"kind": "witnessed", "version": 1, "checkpoints": [vouched]});
    members.insert("attachments/witnessed.json".into(), witnessed.to_string().into());
    assert_unchecked(verify_members(&audit, &User::new(), &members), "witness", "`anchors`");
}

#[test]
fn the_pack_of_a_long_log_does_not_clear_a_later_entry_that_a_whole_copy_has_shown() {
    let audit = sealed();
    let mut members = unzip(&audit.pack(&audit.run));
    let note =
        signed(&audit, Statement::new(Kind::Correction, Address::of(b"")).about(run_of(&audit).0));
    let log = [vec![note; SMALL_LOG as usize + 300], entries(&audit)].concat();
    relog(&audit, &mut members, &log);
    let mut leaves = Vec::from_iter(log.iter().map(|entry| entry.encode().unwrap()));
    let filler = signed(&audit, Statement::new(Kind::Dataset, Address::of(b""))).encode().unwrap();
    leaves[1..SMALL_LOG as usize + 300].fill(filler);
    leaves[0] = changed(&leaves[0], &[("body.statement.kind", "appeal".into())]);
    relog_leaves(&audit, &mut members, &leaves);

    let reader = User::new();
    verify_members(&audit, &reader, &members).exits(3).check("log", "unchecked", "entry 0");
    members.remove("tile/entries/000");
    verify_members(&audit, &reader, &members).exits(3).check("log", "unchecked", "entries/000");
}

#[test]
fn a_ledger_keeps_out_the_release_that_would_publish_withheld_items_and_refuses_a_later_ones() {
    let user = User::auditor();
    let db = rusqlite::Connection::open(user.path(".counterfoil/ledger.db")).unwrap();
    let version = || db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
    db.pragma_update(None, "user_version", 1).unwrap();
    user.run(["log"]).exits(0);
    assert_eq!(version(), Ok(1));
    user.write("a.txt", "new");
    user.run(["add", "dataset", "a.txt"]).exits(0);
    assert_eq!(version(), Ok(2));
    db.pragma_update(None, "user_version", 3).unwrap();
    user.run(["log"]).exits(3).says("upgrade");
}

#[test]
fn a_pull_keeps_that_release_out_of_a_mirror_too() {
    let (auditor, archive) = (User::auditor(), User::new());
    let pull = |name: &str| {
        auditor.write(name, name);
        auditor.run(["add", "dataset", name]).exits(0);
        auditor.run(["publish", "site"]).exits(0);
        archive
            .run(["pull", &auditor.arg("site"), "--key", &auditor.key(), "--ledger", "m"])
            .exits(0);
    };
    pull("first");
    let db = rusqlite::Connection::open(archive.path("m/ledger.db")).unwrap();
    db.pragma_update(None, "user_version", 1).unwrap();
    pull("second");
    assert_eq!(db.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(2));
}
