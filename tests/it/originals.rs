//! The user's own files, which are kept beside the salted rows that are made from them.

use counterfoil_format::object::Kind;
use counterfoil_rules::v2::rows;

use crate::forger::Audit;
use crate::publish::{address_of, traces, unpacked, withheld};
use crate::support::{Ran, User};

const QUESTIONS: &str = "questions.csv";
const ANSWERS: &str = "responses-rerun.jsonl";
const CONFIG: &str = "rerun.toml";
/// In an answer, and so in its row.
const SAID: &str = "Enjoy the ride";
/// In a field that no row takes.
const UNREAD: &str = "ONLY-IN-THE-ORIGINAL";

fn auditor() -> User {
    let user = User::auditor();
    user.copy_own_example();
    user.edit(ANSWERS, "{", &format!("{{\"trace\": \"{UNREAD}\", "));
    user
}

/// The addresses of the run and of its recording.
fn seal(user: &User, rules: u32) -> [String; 2] {
    user.write("pinned.toml", format!("{}[judge]\nrules = {rules}\n", user.read(CONFIG)));
    let sealed = user.run_json(["seal", "pinned.toml"]).exits(0).json();
    [&sealed["run"], &sealed["objects"]["recording"]].map(|text| text.as_str().unwrap().into())
}

fn release(user: &User, run: &str, more: &[&str]) -> Ran {
    let clear = ["--clear", "dataset", "--clear", "202-555-0142"];
    user.run_json([&["release", run, "--reviewed"], &clear[..], more].concat())
}

fn erase(user: &User, address: &str) -> Ran {
    user.run(["erase", address, "--reason", "A resident asked", "--yes"]).exits(0)
}

fn holds(user: &User, path: &str, marker: impl AsRef<[u8]>) -> bool {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, marker.as_ref()).is_some();
    unpacked(&user.path(path)).iter().any(|(name, bytes)| holds(name.as_bytes()) || holds(bytes))
}

fn is_published(user: &User, marker: &str) -> bool {
    user.run(["publish", "public"]).exits(0);
    holds(user, "public", marker)
}

/// Asserts that the site holds the hash of none of these, in hex or as bytes.
#[track_caller]
fn assert_no_hash(user: &User, guesses: &[String]) {
    for guess in guesses {
        let hash = blake3::hash(guess.as_bytes());
        assert!(!holds(user, "public", hash.as_bytes()), "{guess}");
        assert!(!holds(user, "public", hash.to_string()), "{guess}");
    }
}

#[test]
fn originals_go_to_the_owner_and_are_published_only_on_request() {
    let user = auditor();
    let [run, _] = seal(&user, 2);
    user.run(["checkout", &run, "copy"]).exits(0);
    for (folder, name) in [("dataset/questions", QUESTIONS), ("recording/responses", ANSWERS)] {
        assert_eq!(user.read(&format!("copy/originals/{folder}/{name}")), user.read(name));
    }
    user.run(["pack", &run, "-o", "private.zip", "--private"]).exits(0);
    assert!(holds(&user, "private.zip", UNREAD));

    for (number, (more, public)) in
        [(&[][..], false), (&["--originals"], true), (&[], false)].into_iter().enumerate()
    {
        release(&user, &run, more).exits(0);
        let pack = format!("{number}.zip");
        user.run(["pack", &run, "-o", &pack]).exits(0);
        assert_eq!([is_published(&user, UNREAD), holds(&user, &pack, UNREAD)], [public; 2]);
        let verify = ["verify", &run, "--from", &user.arg("public"), "--key", &user.key()];
        User::new().run(verify).exits(0);
    }
    release(&user, &run, &["--originals", "--withhold", "recording"]).exits(2).says("--originals");
}

#[test]
fn the_screen_says_when_only_the_originals_hold_personal_data() {
    let user = auditor();
    user.edit(ANSWERS, UNREAD, "resident@example.net");
    let [run, _] = seal(&user, 2);
    let words = ["release", &run, "--reviewed", "--clear", "dataset", "--clear", "202-555-0142"];
    let stopped = user.run([&words[..], &["--originals"]].concat()).says("In the originals");
    assert!(!stopped.says("without `--originals`").stderr.contains("--withhold"));
    user.run(words).exits(0);
}

#[test]
fn erasing_a_recording_takes_the_originals_of_every_run_of_it() {
    let user = auditor();
    let [run, recording] = seal(&user, 2);
    release(&user, &run, &["--originals"]).exits(0);
    assert!(is_published(&user, UNREAD));
    user.edit(QUESTIONS, "on the lower deck.", "on deck.");
    assert_eq!(seal(&user, 2)[1], recording);
    erase(&user, &recording).says("lose their originals");
    for marker in [SAID, UNREAD] {
        assert!(!traces(&user, marker.as_bytes()) && !is_published(&user, marker), "{marker}");
    }
    user.run(["fsck"]).exits(0);

    // The file is still on the auditor's disk, and sealing it as it is does not bring it back.
    user.edit("pinned.toml", "rules = 2", "rules = 1");
    user.run(["seal", "pinned.toml"]).exits(2).says("was erased");
    assert!(!traces(&user, SAID.as_bytes()));
}

#[test]
fn a_file_that_is_withheld_or_erased_under_one_rules_version_is_not_published_under_the_other() {
    for (kept, open, withhold) in [(1, 2, true), (2, 1, true), (1, 2, false), (2, 1, false)] {
        let user = auditor();
        let ([run, recording], [other, _]) = (seal(&user, kept), seal(&user, open));
        release(&user, &other, &[]).exits(0);
        assert!(is_published(&user, SAID));
        if withhold {
            release(&user, &run, &["--withhold", "recording"]).exits(0);
            assert!(!is_published(&user, SAID), "withheld under rules {kept}");
        }
        erase(&user, &recording).says("KEEP");
        assert!(!is_published(&user, SAID), "erased under rules {kept}");
        user.run(["fsck"]).exits(0);
    }
}

#[test]
fn a_withheld_file_is_not_published_as_other_rows() {
    let user = auditor();
    let [run, recording] = seal(&user, 2);
    release(&user, &run, &["--withhold", "recording"]).exits(0);
    let questions = user.read(QUESTIONS);
    let mut lines = Vec::from_iter(questions.split_inclusive('\n'));
    lines.swap(1, 2);
    user.write(QUESTIONS, lines.concat());
    let [other, reordered] = seal(&user, 2);
    assert_ne!(reordered, recording);
    assert_eq!(withheld(release(&user, &other, &[])), ["recording"]);
}

#[test]
fn erasing_an_original_file_keeps_its_rows_back() {
    let user = auditor();
    let [run, recording] = seal(&user, 2);
    release(&user, &run, &[]).exits(0);
    erase(&user, &address_of(user.read(ANSWERS))).says(&recording[..12]);
    assert!(!traces(&user, UNREAD.as_bytes()) && !is_published(&user, SAID));
    user.run(["fsck"]).exits(0);
}

#[test]
fn no_published_hash_confirms_a_guess_at_a_file_or_a_row() {
    let user = auditor();
    let [run, recording] = seal(&user, 2);
    assert_ne!(seal(&auditor(), 2)[1], recording);
    user.run(["checkout", &run, "copy"]).exits(0);
    let mut guesses = vec![user.read(QUESTIONS), user.read(ANSWERS)];
    for path in ["copy/dataset/items.jsonl", "copy/recording/responses.jsonl"] {
        let unsalted = |row: &str| format!("{}}}", row.rsplit_once(",\"salt\":").unwrap().0);
        let rows = Vec::from_iter(user.read(path).lines().map(unsalted));
        let file = rows.join("\n") + "\n";
        guesses.extend([String::from_utf8(rows::digest(file.as_bytes())).unwrap(), file]);
        guesses.extend(rows);
    }
    for more in [&[][..], &["--withhold", "dataset,recording"]] {
        release(&user, &run, more).exits(0);
        assert_eq!(is_published(&user, SAID), more.is_empty());
        assert_no_hash(&user, &guesses);
    }
    erase(&user, &recording);
    assert!(is_published(&user, "A resident asked"));
    assert_no_hash(&user, &guesses);
}

#[test]
fn a_digest_of_other_rows_fails() {
    let auditor = auditor();
    let [run, _] = seal(&auditor, 2);
    let audit = Audit { auditor, run, harness: String::new() };
    for kind in [Kind::Dataset, Kind::Recording] {
        let forged = audit.forge(|forgery| {
            forgery.write(kind, rows::DIGEST, rows::digest(b"{}\n"));
            forgery.regrade();
        });
        let verified = audit.auditor.run_json(["verify", &forged]).exits(1);
        verified.check("consistency", "fail", rows::DIGEST);
    }
}
