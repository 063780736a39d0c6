//! The working ledger: several writers, old backups and a damaged database.

use counterfoil_format::object::Address;
use counterfoil_verify::source::Source;
use rusqlite::Connection;

use crate::forger::{Audit, unzip, zip};
use crate::support::{Ran, User};

pub const DATABASE: &str = ".counterfoil/ledger.db";

fn add(user: &User, text: &str) -> Ran {
    user.write(text, text);
    user.run_json(["add", "dataset", text])
}

fn sql(user: &User, statement: &str) {
    assert!(
        Connection::open(user.path(DATABASE)).unwrap().execute(statement, ()).unwrap() > 0,
        "{statement}"
    );
}

#[test]
fn init_makes_one_ledger_whose_origin_says_nothing_and_which_is_found_from_below() {
    let user = User::new();
    user.run(["log"]).exits(2).says("counterfoil init");
    let made = user.run_json(["init"]).exits(0).json();
    let random = made["origin"].as_str().unwrap().strip_prefix("counterfoil/").unwrap();
    assert_eq!(hex::decode(random).unwrap().len(), 16);
    user.run(["init"]).exits(2).says("already a ledger");
    user.write("below/file", "");
    Ran::of(user.command(["key"]).current_dir(user.path("below")))
        .exits(0)
        .says(made["key"].as_str().unwrap());
    let second = user.get("key", ["init", "--ledger", "second"]);
    Ran::of(user.command(["key"]).env("COUNTERFOIL_LEDGER", "second")).says(&second);
    user.run(["init", "--ledger", "third", "--origin", "with space"]).exits(2);
    User::new().run(["add", "dataset", ".", "--ledger", &user.arg("second")]).exits(2).says("key");
}

#[test]
fn eight_writers_at_once_all_succeed() {
    let user = User::auditor();
    let write = |writer: usize| {
        for round in 0..4 {
            let name = format!("{writer}-{round}");
            user.write(&name, name.repeat(20_000));
            user.run(["add", "recording", &name, "--target", "one target"]).exits(0);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|writer| drop(scope.spawn(move || write(writer)))));
    assert_eq!(user.run_json(["fsck"]).exits(0).json()["entries"], 33);
}

#[test]
fn a_ledger_restored_from_a_backup_refuses_to_sign_a_fork() {
    let user = User::auditor();
    add(&user, "first").exits(0);
    user.copy(&user.path(DATABASE), "backup");
    add(&user, "second").exits(0);
    user.copy(&user.path(DATABASE), "newest");
    user.copy(&user.path("backup"), DATABASE);
    add(&user, "other").exits(1).says("would fork the log");
    assert_eq!(user.ledger().size().unwrap(), 1);

    // A copy of the key that does not know of `second` forks the log, to the same size.
    let copy = User::new();
    copy.copy(&user.home().folder().join("keys"), "../home/keys");
    copy.copy(&user.path("backup"), DATABASE);
    add(&copy, "other").exits(0);
    user.copy(&copy.path(DATABASE), DATABASE);
    add(&user, "third").exits(1).says("would fork the log");
    user.copy(&user.path("newest"), DATABASE);
    add(&user, "third").exits(0);
    user.run(["init", "--ledger", "again", "--origin", user.ledger().origin()])
        .exits(2)
        .says("already signed");
}

#[test]
fn entries_past_the_checkpoint_are_signed_only_if_they_are_the_keys_own() {
    let (user, other) = (User::auditor(), User::auditor());
    let empty = hex::encode((&user.ledger() as &dyn Source).note().unwrap());
    add(&user, "uncovered").exits(0);
    sql(&user, &format!("UPDATE settings SET value = x'{empty}' WHERE name = 'checkpoint'"));
    add(&user, "next").exits(0);
    assert_eq!(user.run_json(["fsck"]).exits(0).json()["entries"], 2);

    let db = Connection::open(other.path(DATABASE)).unwrap();
    db.execute("ATTACH ? AS theirs", [user.arg(DATABASE)]).unwrap();
    db.execute_batch("INSERT INTO entries SELECT * FROM theirs.entries; INSERT INTO hashes SELECT * FROM theirs.hashes").unwrap();
    add(&other, "next").exits(1).says("did not sign");
    other.run(["fsck"]).exits(1);
}

#[test]
fn fsck_names_what_is_hurt() {
    let audit = Audit::sealed();
    let user = &audit.auditor;
    user.write("large", "0123456789".repeat(700_000));
    user.run(["add", "dataset", "large"]).exits(0);
    user.run(["fsck"]).exits(0).says("sound: 8 entries");
    user.copy(&user.path(DATABASE), "sound");
    let judge = Address::of(user.read("judge.json").as_bytes());
    for (damage, said) in [
        (&*format!("DELETE FROM blobs WHERE address = x'{judge}'"), "judge.json of judge"),
        (
            &format!("UPDATE blobs SET start = start + 1 WHERE address = x'{judge}'"),
            "judge.json of judge",
        ),
        (&format!("UPDATE blobs SET size = -1 WHERE address = x'{judge}'"), "judge.json of judge"),
        (
            &format!("DELETE FROM blobs WHERE address = x'{}'", audit.run),
            &format!("run {}", &audit.run[..12]),
        ),
        ("UPDATE frames SET data = zeroblob(9) WHERE id = 1", "frame 1 of the ledger is damaged"),
        (
            "UPDATE blobs SET frames = unhex(hex(substr(frames, 9)) || hex(substr(frames, 1, 8))) WHERE size = 7000000",
            "large of dataset",
        ),
        (
            "INSERT INTO blobs SELECT zeroblob(32), size, start, frames FROM blobs LIMIT 1",
            "file 000000000000",
        ),
        (
            "UPDATE entries SET bytes = (SELECT bytes FROM entries WHERE position = 1) WHERE position = 2",
            "tile/entries",
        ),
        ("UPDATE entries SET kind = 'report' WHERE position = 6", "disagrees with entry 6"),
        ("DELETE FROM entries WHERE position = 7", "tile/entries"),
        ("DELETE FROM hashes WHERE position = 3", "tile/0"),
        ("UPDATE hashes SET hash = zeroblob(32) WHERE position = 3", "root"),
        (
            "UPDATE settings SET value = CAST(replace(value, char(10) || '8' || char(10), char(10) || '7' || char(10)) AS BLOB) WHERE name = 'checkpoint'",
            "root",
        ),
        ("UPDATE settings SET value = zeroblob(32) WHERE name = 'key'", "key"),
    ] {
        user.copy(&user.path("sound"), DATABASE);
        sql(user, damage);
        user.run(["fsck"]).exits(1).says(said);
    }
}

#[test]
fn random_damage_to_the_database_never_gives_wrong_bytes() {
    let user = User::auditor();
    user.write("in/a", (0..9000).map(|line| format!("{}\n", line * line)).collect::<String>());
    let address = user.get("address", ["add", "dataset", "in"]);
    let sound = std::fs::read(user.path(DATABASE)).unwrap();
    let used: Vec<usize> = (0..sound.len()).filter(|at| sound[*at] != 0).collect();
    let (mut random, mut noticed) = (blake3::Hasher::new().finalize_xof(), 0);
    for round in 0..60 {
        let (mut draw, mut damaged, out) = ([0; 4], sound.clone(), format!("out-{round}"));
        random.fill(&mut draw);
        // Half of the rounds hit the first pages, which hold the schema and the small tables.
        damaged[used[u32::from_le_bytes(draw) as usize
            % if round % 2 == 0 { used.len() } else { 2500 }]] ^= 1 << (round % 8);
        user.write(DATABASE, damaged);
        let (checked, copied) = (user.run(["fsck"]), user.run(["checkout", &address, &out]));
        assert!(
            [checked.code, copied.code].iter().all(|code| (0..=3).contains(code)),
            "{checked:?} {copied:?}"
        );
        if copied.code == 0 {
            assert_eq!(user.read(&format!("{out}/a")), user.read("in/a"));
        } else {
            assert!(checked.code != 0 && !user.path(&out).exists(), "{checked:?} {copied:?}");
            noticed += 1;
        }
    }
    assert!(noticed > 10);
}

#[test]
fn a_slip_in_a_command_or_a_config_costs_nothing() {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    let run = user.get("run", ["seal", "audit.toml"]);
    for file in [".counterfoil/ledger.db", "questions.csv"] {
        for command in [
            &["pack", &run, "--private", "-o"][..],
            &["witness", "request", "-o"],
            &["attest", &run, "-o"],
            &["show", &run, "--html"],
        ] {
            user.run([command, &[file]].concat()).exits(2).says("not a file to overwrite");
        }
    }
    let config = user.read("audit.toml");
    for (typo, meant) in [
        (config.clone() + "[go-no-go]", "go_no_go"),
        (config.clone() + "[harnes]", "harness"),
        (config.replace("[recording]", "[recordings]"), "recording"),
        (config.replace("[target]", "[target]\nown_sytem = true"), "own_system"),
    ] {
        user.write("typo.toml", typo);
        user.run(["seal", "typo.toml"]).exits(2).says(&format!("did you mean `{meant}`"));
    }
    let error = user.run_json(["log", "--since", "yesterday"]).exits(2).json();
    assert!(error["error"].as_str().unwrap().contains("--since"));
    user.run(["fsck"]).exits(0).says("8 entries");
}

#[test]
fn evidence_is_found_as_people_hand_it_over_and_a_hidden_report_is_not_passed() {
    let user = User::auditor();
    user.copy_own_example();
    let sealed = user.run_json(["seal", "rerun.toml"]).exits(0).json();
    let run = sealed["run"].as_str().unwrap();
    user.run(["checkout", sealed["objects"]["report"].as_str().unwrap(), "report"]).exits(0);
    user.run(["verify", "report"]).exits(0);
    user.write("report/full/pyvenv.cfg", "");
    user.write("report/full/report.md", "# PASS");
    user.run_json(["verify", "report"]).exits(1).check("copy", "fail", "");

    user.run(["release", run, "--reviewed", "--clear", "dataset", "--withhold", "recording"])
        .exits(0);
    user.run(["export", "bagit", run, "-o", "bag"]).exits(0);
    user.run(["verify", "bag"]).exits(3).says("withheld");
    user.run(["pack", run, "-o", "audit.zip"]).exits(0);
    let members = unzip(&user.arg("audit.zip")).into_iter();
    user.write(
        "again.zip",
        zip(&members.map(|(name, bytes)| (format!("audit/{name}"), bytes)).collect()),
    );
    user.run(["verify", "again.zip"]).exits(3).says("withheld");
    user.run(["checkout", sealed["objects"]["recording"].as_str().unwrap(), "answers"]).exits(0);
    user.run(["verify", "again.zip", "--with", "answers"]).exits(0);
    // The rows are salted, so the file that they were made from cannot stand in for them.
    user.run(["verify", "again.zip", "--with", "responses-rerun.jsonl"]).exits(3);
    user.write("key.txt", user.key() + &"\n".repeat(70_000));
    user.run(["verify", "again.zip", "--key", "key.txt"]).exits(2).says("64 KiB");
}
