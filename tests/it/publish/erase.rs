//! Erasing leaves no trace, and hurts nothing else.

use counterfoil::ledger::release::Erasing;
use counterfoil_format::object::{Blob, File};
use counterfoil_host::stage::Stage;
use counterfoil_verify::source::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Desk, PASSING, address_of, answering};
use crate::schemas::assert_json;
use crate::support::User;

/// Whether the ledger's files, or any frame that its database holds or has freed, hold `bytes`.
pub fn traces(user: &User, bytes: &[u8]) -> bool {
    let holds = |within: &[u8]| memchr::memmem::find(within, bytes).is_some();
    let db = rusqlite::Connection::open(user.path(".counterfoil/ledger.db")).unwrap();
    let mut frames = db.prepare("SELECT data FROM frames").unwrap();
    let mut frames = frames.query_map((), |row| row.get::<_, Vec<u8>>(0)).unwrap();
    let freed = |file: &Vec<u8>| {
        memchr::memmem::find_iter(file, b"\x28\xb5\x2f\xfd").any(|at| {
            let mut frame = Vec::new();
            let mut decoder = zstd::Decoder::new(&file[at..]).unwrap().single_frame();
            let _ = std::io::Read::read_to_end(&mut decoder, &mut frame);
            holds(&frame)
        })
    };
    frames.any(|data| holds(&zstd::decode_all(&data.unwrap()[..]).unwrap()))
        || super::unpacked(&user.path(".counterfoil"))
            .values()
            .any(|file| holds(file) || freed(file))
}

fn noise(seed: usize, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

#[test]
fn erasing_says_what_is_lost_asks_and_leaves_the_rest_whole() {
    let desk = Desk::new();
    let (kept, lost) = (desk.released(PASSING), desk.released(answering("9 pm, says ERASE-ME")));
    desk.publish();
    let erase = |kind| ["erase", lost.object(kind), "--reason", "A resident asked"];
    desk.run(erase("recording"))
        .exits(2)
        .says(&lost.run[..12])
        .says(&lost.object("report")[..12])
        .says("--yes");
    desk.run(["erase", &lost.run, "--reason", "x", "--yes"]).exits(2).says("one of its objects");
    assert!(traces(&desk, b"ERASE-ME"));
    for kind in ["recording", "report"] {
        let erased = desk.run_json([&erase(kind)[..], &["--yes"]].concat()).exits(0).json();
        assert_json("output/erase", &erased);
        assert_eq!(erased["runs"], serde_json::json!([lost.run]));
    }
    assert!(!traces(&desk, b"ERASE-ME"));
    desk.run(erase("recording")).exits(2).says("erased already");
    desk.run(["fsck"]).exits(0);
    assert!(desk.publish()["files_removed"].as_u64().unwrap() >= 4);
    desk.assert_absent("public", "ERASE-ME");
    desk.verify_published(&kept).exits(0);
    desk.verify_published(&lost).exits(3).check("objects", "unchecked", "A resident asked");

    // The files are still on the auditor's disk.
    desk.run(["seal", "audit.toml"]).exits(2).says("was erased");
    desk.write("copy/renamed.jsonl", desk.read("responses.jsonl"));
    desk.run(["add", "dataset", "copy"]).exits(2).says("was erased");
    assert!(!traces(&desk, b"ERASE-ME"));
    desk.released(answering("9 pm, says a resident"));
}

#[test]
fn another_object_keeps_its_bytes_unless_the_file_itself_is_erased() {
    let desk = Desk::new();
    let sealed = desk.seal(answering("9 pm TWICE-HELD"));
    desk.write("copy/answers.jsonl", desk.read("responses.jsonl"));
    let copy = desk.get("address", ["add", "recording", "copy"]);
    desk.run(["erase", &copy, "--reason", "A copy", "--yes"])
        .exits(0)
        .says("KEEP")
        .says("responses.jsonl");
    desk.run(["verify", &sealed.run, "--harness", sealed.object("harness")]).exits(0);
    let file = address_of(desk.read("responses.jsonl"));
    desk.run(["erase", &file, "--reason", "All of it", "--yes"]).exits(0).says(&sealed.run[..12]);
    desk.run(["verify", &sealed.run]).exits(3).says("All of it");
    desk.run(["fsck"]).exits(0);
}

#[test]
fn what_a_killed_writer_left_goes_too() {
    let user = User::auditor();
    let secret = noise(1, 5 << 20);
    user.write("large.bin", &secret);
    let address = user.get("address", ["add", "recording", "large.bin"]);
    let db = rusqlite::Connection::open(user.path(".counterfoil/ledger.db")).unwrap();
    db.execute("INSERT INTO frames (data) SELECT data FROM frames", ()).unwrap();
    user.run(["erase", &address, "--reason", "All of it", "--yes"]).exits(0);
    assert!([0, 3 << 20, (5 << 20) - 32].iter().all(|&at| !traces(&user, &secret[at..at + 32])));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn neighbours_in_a_frame_survive(files in prop::collection::vec((32..90_000usize, any::<bool>()), 2..6)) {
        let user = User::auditor();
        let (ledger, home, mut stage) = (user.ledger(), user.home(), Stage::default());
        let contents: Vec<_> = files.iter().enumerate().map(|(seed, (length, _))| noise(seed, *length)).collect();
        let listed: Vec<_> = contents.iter().enumerate().map(|(n, bytes)| stage.file(&n.to_string(), bytes.clone()).unwrap()).collect();
        ledger.store(&stage, listed.iter().map(File::blob)).unwrap();
        for (bytes, _) in contents.iter().zip(&files).filter(|(_, (_, erase))| *erase) {
            let erasing = Erasing::plan(&ledger, Blob::of(bytes).address).unwrap();
            erasing.carry_out(&ledger.writer(&home).unwrap(), "A test", &[]).unwrap();
        }
        for ((bytes, file), (_, erased)) in contents.iter().zip(&listed).zip(&files) {
            prop_assert_eq!((&ledger as &dyn Source).bytes(file).ok().is_some_and(|read| read == *bytes), !erased);
            prop_assert_eq!(traces(&user, &bytes[..32]) || traces(&user, &bytes[bytes.len() - 32..]), !erased);
        }
    }
}

#[test]
fn a_backup_from_before_an_erasure_lets_nothing_out() {
    let desk = Desk::new();
    let (sealed, database) = (desk.released(PASSING), ".counterfoil/ledger.db");
    desk.copy(&desk.path(database), "backup");
    desk.run(["erase", sealed.object("recording"), "--reason", "Asked", "--yes"]).exits(0);
    desk.copy(&desk.path("backup"), database);
    for (command, code) in [
        (&["publish", "sent"][..], 1),
        (&["pack", &sealed.run, "-o", "sent"], 1),
        (&["pack", &sealed.run, "-o", "sent", "--private"], 1),
        (&["export", "bagit", &sealed.run, "-o", "sent"], 1),
        (&["fsck"], 1),
        (&["verify", &sealed.run], 3),
        (&["attest", &sealed.run, "-o", "sent"], 3),
        (&["compare", &sealed.run, &sealed.run], 3),
        (&["history"], 3),
    ] {
        desk.run(command).exits(code).says("use the newest copy");
        assert!(!desk.path("sent").exists());
    }
}

#[test]
fn remembered_objects_hold_no_evidence_and_never_stand_in_for_the_ledger() {
    let desk = Desk::new();
    let sealed = desk.released(answering("9 pm, says KEEP-ME"));
    desk.publish();
    let cache = ".counterfoil/cache";
    assert_eq!(desk.holding(cache, "responses.jsonl").len(), 1);
    desk.assert_absent(cache, "KEEP-ME");

    let db = rusqlite::Connection::open(desk.path(".counterfoil/ledger.db")).unwrap();
    let recording = hex::decode(sealed.object("recording")).unwrap();
    assert_eq!(db.execute("DELETE FROM blobs WHERE address = ?", [recording]), Ok(1));
    desk.run(["publish", "public"]).exits(1).says("has lost");
}
