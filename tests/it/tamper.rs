//! Damaged, forked and hostile copies of a ledger.

use std::collections::BTreeMap;
use std::io::Write;

use counterfoil::ledger::store::Filter;
use counterfoil::{Result, Verifier};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::{Level, Tile, encode_bundle};
use counterfoil_format::log::{Entry, Statement, merkle};
use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::source::{Location, Source, Stream, stream_of};
use counterfoil_verify::{Named, Options, Outcome, Status};

use crate::forger::{Audit, unzip, zip};
use crate::support::{Ran, User};

pub type Members = BTreeMap<String, Vec<u8>>;

struct InMemory(Members);

impl Source for InMemory {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        Ok(self.0.get(&location.path()).map(stream_of))
    }
}

/// Logs entries that concern nothing, until the log has `size`.
pub fn grow(auditor: &User, size: u64, salt: &str) {
    let (ledger, home) = (auditor.ledger(), auditor.home());
    let filler =
        |index| Statement::new(Kind::Dataset, Address::of(format!("{salt}{index}").as_bytes()));
    ledger
        .writer(&home)
        .unwrap()
        .append(&(ledger.size().unwrap()..size).map(filler).collect::<Vec<_>>())
        .unwrap();
}

pub fn verify_members(audit: &Audit, verifier: &User, members: &Members) -> Ran {
    verifier.write("changed.zip", zip(members));
    audit.verify_as(verifier, "changed.zip")
}

/// Replaces a log by one of these entries, signed with the auditor's own key.
pub fn relog(audit: &Audit, members: &mut Members, entries: &[Entry]) {
    let leaves: Vec<_> = entries.iter().map(|entry| entry.encode().unwrap()).collect();
    relog_leaves(audit, members, &leaves);
    for (index, entry) in entries.iter().enumerate() {
        members.insert(Location::Index(entry.subject).path(), index.to_string().into());
    }
}

/// The same for any bytes, and with the hints left as they are.
pub fn relog_leaves(audit: &Audit, members: &mut Members, leaves: &[Vec<u8>]) {
    let ledger = audit.auditor.ledger();
    let hashes: Vec<_> = leaves.iter().map(|leaf| merkle::leaf_hash(leaf)).collect();
    let head = Checkpoint {
        origin: ledger.origin().into(),
        size: leaves.len() as u64,
        root: merkle::root_of(&hashes),
    };
    let signer = audit.auditor.home().signer(&ledger.key().unwrap().public).unwrap();
    members.insert("checkpoint".into(), head.sign(&*signer).unwrap().into());
    let roots = Vec::from_iter(hashes.chunks_exact(256).map(merkle::root_of));
    for tile in Tile::added(0, head.size) {
        let range = tile.range().start as usize..tile.range().end as usize;
        let bytes = match tile.level {
            Level::Entries => encode_bundle(&leaves[range]),
            Level::Hashes(0) => hashes[range].concat(),
            Level::Hashes(_) => roots[range].concat(),
        };
        members.insert(tile.path(), bytes);
    }
}

pub fn entries(audit: &Audit) -> Vec<Entry> {
    audit
        .auditor
        .ledger()
        .entries(&Filter::default())
        .unwrap()
        .into_iter()
        .map(|logged| logged.entry)
        .collect()
}

#[test]
fn a_flipped_bit_anywhere_fails_at_every_size_of_log() {
    let (audit, verifier) = (Audit::sealed(), User::new());
    let (home, keys) = (verifier.home(), vec![audit.auditor.key().parse().unwrap()]);
    // With another harness named nothing is replayed, which keeps the sweep quick.
    let options =
        Options { keys, harnesses: vec![Named::Address("0".repeat(64))], ..Options::default() };
    let mut random = blake3::Hasher::new().finalize_xof();
    for size in [7, 8, 9, 16, 31, 255, 256, 257, 513] {
        grow(&audit.auditor, size, "");
        let mut source = InMemory(unzip(&audit.pack(&audit.run)));
        let worst = |source: &InMemory| {
            let verification =
                Verifier::new(source, &home, &options).verify(audit.run.parse().unwrap());
            ["signer", "log", "objects"]
                .map(|name| verification.check(name).unwrap().result)
                .into_iter()
                .max()
                .unwrap()
        };
        assert_eq!(worst(&source), Outcome::Pass);
        let signed = |name: &&String| {
            name.starts_with("tile")
                || *name == "checkpoint"
                || size == 7 && name.starts_with("objects")
        };
        for name in Vec::from_iter(source.0.keys().filter(signed).cloned()) {
            for _ in 0..if size == 7 { 24 } else { 6 } {
                let mut draw = [0; 8];
                random.fill(&mut draw);
                let bit = usize::from_le_bytes(draw) % (source.0[&name].len() * 8);
                let flip = |source: &mut InMemory| {
                    source.0.get_mut(&name).unwrap()[bit / 8] ^= 1 << (bit % 8)
                };
                flip(&mut source);
                assert_eq!(worst(&source), Outcome::Fail, "bit {bit} of {name} at size {size}");
                flip(&mut source);
            }
        }
    }
}

#[test]
fn whatever_is_absent_is_inconclusive_and_hides_nothing_that_is_wrong() {
    let audit = Audit::sealed();
    grow(&audit.auditor, 300, "");
    let whole = unzip(&audit.pack(&audit.run));
    let options = Options {
        keys: vec![audit.auditor.key().parse().unwrap()],
        harnesses: vec![audit.harness.parse().unwrap()],
        ..Options::default()
    };
    let status = |members| {
        Verifier::new(&InMemory(members), &User::new().home(), &options)
            .verify(audit.run.parse().unwrap())
            .status()
    };
    assert_eq!(status(whole.clone()), Status::Reproduced);
    let report = Location::Object(Address::of(b"# Verdict: FAIL\n\nScore: 0.5\n")).path();
    let series = Location::Index(entries(&audit)[0].subject).path();
    for name in whole.keys().filter(|name| *name != "runs" && **name != series) {
        let mut members = whole.clone();
        members.remove(name);
        assert_eq!(status(members.clone()), Status::Inconclusive, "{name}");
        if name.starts_with("tile")
            && members.insert(report.clone(), b"# Verdict: PASS\n\nScore: 0.5\n".into()).is_some()
        {
            assert_eq!(status(members), Status::Failed, "{name}");
        }
    }
}

#[test]
fn a_file_that_is_longer_or_shorter_than_sealed_fails() {
    let audit = Audit::sealed();
    let judge = Location::Object(Address::of(audit.auditor.read("judge.json").as_bytes())).path();
    for bytes in [audit.auditor.read("judge.json") + " ", String::new()] {
        let mut members = unzip(&audit.pack(&audit.run));
        members.insert(judge.clone(), bytes.into());
        verify_members(&audit, &User::new(), &members).exits(1).check(
            "objects",
            "fail",
            "judge.json of the judge",
        );
    }
}

#[test]
fn a_log_that_its_own_key_has_rewritten_does_not_pass() {
    let audit = Audit::sealed();
    let (pack, honest) = (audit.pack(&audit.run), entries(&audit));
    let rewritten = |verifier: &User, change: &dyn Fn(&mut Vec<Entry>)| {
        let (mut members, mut entries) = (unzip(&pack), honest.clone());
        change(&mut entries);
        relog(&audit, &mut members, &entries);
        verify_members(&audit, verifier, &members)
    };
    let (origin, home) = (audit.auditor.ledger().origin().to_owned(), audit.auditor.home());
    let (own, other) =
        (home.signer(honest[0].key()).unwrap(), ed25519_dalek::SigningKey::from_bytes(&[9; 32]));
    rewritten(&User::new(), &|_| {}).exits(0);
    rewritten(&User::new(), &|entries| _ = entries.remove(2)).exits(3).check(
        "log",
        "unchecked",
        "proves that recording",
    );
    rewritten(&User::new(), &|entries| _ = entries.pop()).exits(3).check(
        "log",
        "unchecked",
        "proves that run",
    );
    let elsewhere = Entry::sign(honest[2].in_series(Address::of(b"")), 0, &origin, &*own).unwrap();
    rewritten(&User::new(), &|entries| entries[2] = elsewhere.clone()).exits(3).check(
        "log",
        "unchecked",
        "proves that recording",
    );
    let foreign = Entry::sign(*honest[2], 0, &origin, &other).unwrap();
    rewritten(&User::new(), &|entries| entries[2] = foreign.clone())
        .exits(1)
        .check("signer", "fail", "entry 2");
    let replayed = Entry::sign(*honest[6], 0, "another log", &*own).unwrap();
    rewritten(&User::new(), &|entries| entries[6] = replayed.clone()).exits(1).check(
        "signer",
        "fail",
        "signature",
    );

    let swap: fn(&mut Vec<Entry>) = |entries| entries.swap(1, 2);
    for change in [swap, |entries| _ = entries.remove(0)] {
        let verifier = User::new();
        audit.verify_as(&verifier, &pack).exits(0);
        rewritten(&verifier, &change).exits(1).check("log", "fail", "a fork");
        audit.verify_as(&verifier, &pack).exits(1).check("log", "fail", "two different histories");
    }
}

#[test]
fn older_and_newer_copies_agree_in_either_order() {
    let audit = Audit::sealed();
    let copies = [7, 200, 300, 700]
        .map(|size| (grow(&audit.auditor, size, ""), unzip(&audit.pack(&audit.run))).1);
    let verifier = User::new();
    for index in [1, 3, 0, 2] {
        let verified = verify_members(&audit, &verifier, &copies[index]).exits(0);
        assert_eq!(verified.stdout.contains("an older copy"), index % 2 == 0);
    }
}

#[test]
fn a_long_log_is_held_to_an_older_copy_that_was_seen() {
    let (audit, verifier) = (Audit::sealed(), User::new());
    let (old, mut swapped) = (unzip(&audit.pack(&audit.run)), entries(&audit));
    grow(&audit.auditor, 4400, "");
    audit.verify_as(&verifier, &audit.pack(&audit.run)).exits(0);
    verify_members(&audit, &verifier, &old).exits(0);
    verify_members(&audit, &verifier, &old).exits(0);
    let mut forked = old;
    swapped.swap(1, 2);
    relog(&audit, &mut forked, &swapped);
    verify_members(&audit, &verifier, &forked).exits(1).check("log", "fail", "a fork");
    let pull = ["pull", &audit.pack(&audit.run), "--key", &audit.auditor.key()];
    verifier.run(pull).exits(1).says("two different histories");
}

#[test]
fn a_hint_cannot_pass_off_another_entry_as_an_objects_own() {
    let audit = Audit::sealed();
    let (pack, honest) = (audit.pack(&audit.run), entries(&audit));
    let (origin, home) = (audit.auditor.ledger().origin().to_owned(), audit.auditor.home());
    for other in [
        Statement { kind: Kind::Dataset, ..*honest[2] },
        Statement { subject: Address::of(b"other"), ..*honest[2] },
    ] {
        let (mut members, mut entries) = (unzip(&pack), honest.clone());
        entries[2] =
            Entry::sign(other, 0, &origin, &*home.signer(honest[0].key()).unwrap()).unwrap();
        relog(&audit, &mut members, &entries);
        verify_members(&audit, &User::new(), &members).exits(3).says("proves that recording");
    }
}

#[test]
fn an_older_copy_cannot_hide_a_retraction_that_was_seen() {
    let (audit, verifier) = (Audit::sealed(), User::new());
    let before = unzip(&audit.pack(&audit.run));
    grow(&audit.auditor, 600, "");
    let (ledger, home) = (audit.auditor.ledger(), audit.auditor.home());
    let retraction =
        Statement::new(Kind::Retraction, Address::of(b"why")).about(audit.run.parse().unwrap());
    ledger.writer(&home).unwrap().append(&[retraction]).unwrap();
    let mut after = unzip(&audit.pack(&audit.run));
    verify_members(&audit, &verifier, &after).exits(1).check(
        "log",
        "fail",
        "retracted this run in entry 600",
    );
    verify_members(&audit, &verifier, &before).exits(1).check("log", "fail", "retracted");
    after.retain(|name, _| !name.starts_with("tile/entries/002"));
    verify_members(&audit, &User::new(), &after).exits(3).check(
        "log",
        "unchecked",
        "tile/entries/002",
    );
}

#[test]
fn logging_a_run_again_does_not_undo_its_retraction() {
    let audit = Audit::sealed();
    let (mut members, mut entries) = (unzip(&audit.pack(&audit.run)), entries(&audit));
    let signer = audit.auditor.home().signer(entries[0].key()).unwrap();
    let retraction =
        Statement::new(Kind::Retraction, Address::of(b"why")).about(entries[6].subject);
    entries.push(Entry::sign(retraction, 0, audit.auditor.ledger().origin(), &*signer).unwrap());
    entries.push(entries[6].clone());
    relog(&audit, &mut members, &entries);
    verify_members(&audit, &User::new(), &members).exits(1).check("log", "fail", "in entry 7");
}

#[test]
fn another_key_fails_and_leaves_no_mark_on_the_real_log() {
    let audit = Audit::sealed();
    let (pack, origin) = (audit.pack(&audit.run), audit.auditor.ledger().origin().to_owned());
    let impostor = User::new();
    impostor.run(["init", "--origin", &origin]).exits(0);
    impostor.copy(&crate::support::repository("tests/fixtures/command"), ".");
    let fake = Audit {
        run: impostor.get("run", ["seal", "audit.toml"]),
        auditor: impostor,
        harness: audit.harness.clone(),
    };
    let verifier = User::new();
    verifier.run(["trust", &audit.auditor.key()]).exits(0);
    verifier.run_json(["verify", &fake.pack(&fake.run)]).exits(1).check("signer", "fail", "");
    for key in [fake.auditor.key(), User::auditor().key()] {
        verifier
            .run_json(["verify", &pack, "--key", &key])
            .exits(1)
            .check("signer", "fail", "")
            .check("replay", "unchecked", "not run");
    }
    audit.verify_as(&verifier, &pack).exits(0);
}

/// Zip files made from a pack's members, each with its exit code and part of what is said of it.
pub fn hostile_packs(members: &Members) -> Vec<(Vec<u8>, i32, &'static str)> {
    let with =
        |name: &str| zip(&members.clone().into_iter().chain([(name.into(), Vec::new())]).collect());
    let mut twice = with("checkpoinT");
    for at in Vec::from_iter(memchr::memmem::find_iter(&twice, "checkpoinT")) {
        twice[at + 9] = b't';
    }
    let mut bomb = with("zeros");
    let record = memchr::memmem::rfind(&bomb, b"PK\x01\x02").unwrap();
    bomb[record + 24..record + 28].copy_from_slice(&(3u32 << 30).to_le_bytes());
    let mut link = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    link.add_symlink("checkpoint", "elsewhere", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    link.flush().unwrap();
    vec![
        (with("../escape"), 1, "not a plain relative path"),
        (with("/escape"), 1, "not a plain relative path"),
        (with("..\\escape"), 1, "backslash"),
        (with("C:escape"), 1, "names a drive"),
        (link.finish().unwrap().into_inner(), 1, "is a link"),
        (twice, 1, "two members with the same name"),
        (bomb, 1, "past the limit"),
        (with("cut")[..900].into(), 2, "cut short"),
        (zip(&Members::new()), 3, "no run"),
    ]
}

#[test]
fn a_hostile_pack_is_refused_before_it_is_read() {
    let (audit, verifier) = (Audit::sealed(), User::new());
    for (pack, code, said) in hostile_packs(&unzip(&audit.pack(&audit.run))) {
        verifier.write("hostile.zip", pack);
        audit.verify_as(&verifier, "hostile.zip").exits(code).says(said);
    }
}

#[test]
fn a_log_that_only_takes_anothers_name_proves_no_fork() {
    let audit = crate::grader::commands::sealed();
    let stranger = User::new();
    stranger.run(["init", "--example", "--origin", audit.auditor.ledger().origin()]).exits(0);
    let run = stranger.get("run", ["seal", "audit.toml"]);
    stranger.run(["pack", &run, "--private", "-o", "fake.zip"]).exits(0);
    let own = ["verify".into(), audit.pack(&audit.run), "--key".into(), audit.auditor.key()];
    let fake = ["verify".into(), stranger.arg("fake.zip"), "--key".into(), stranger.key()];
    for [first, second] in [[&own, &fake], [&fake, &own]] {
        let reader = User::new();
        reader.run(first).exits(0);
        reader.run_json(second).exits(3).check("log", "unchecked", "another log named");
        reader.run(first).exits(0);
    }
}
