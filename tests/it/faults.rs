//! Each writing command, killed at each of its writes and syncs, and with each of them failing.
#![cfg(target_os = "linux")]

mod auditing;
mod outsiders;

use std::collections::BTreeMap;
use std::process::Command;

use counterfoil::ledger::store::{Filter, Ledger};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::merkle;
use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::source::Log;

use crate::support::{BINARY, Ran, User};

const WRITES: &str = "write,pwrite64,fsync,fdatasync,ftruncate,?unlink,unlinkat,?rename,renameat,renameat2,linkat,?mkdir,mkdirat";

/// Every command that is swept, here or beside the tests of witnesses.
const SWEPT: &str = "add attest audit checkout compare correct disclose erase export fsck grade history \
    import init judge key man pack plan publish pull recheck record release reply review seal show timestamp \
    trust verifier verify witness";
/// These only print.
const NOT_SWEPT: &str = "completions help log";

/// What the second answer of [`small_audit`] says.
const PRIVATE: &str = "Marisol Okonkwo of Tern Lane paid it last week.";

/// A kind of call, and which of those it is, from one.
type Point<'a> = (&'a str, usize);

/// How many of each kind of call to try, if `FAULT_POINTS` says.
fn asked_for() -> Option<usize> {
    std::env::var("FAULT_POINTS").ok().map(|points| points.parse().unwrap())
}

/// At most `most` of each kind of call, evenly spread.
fn of_each_kind<'a>(all: &[Point<'a>], most: usize) -> Vec<Point<'a>> {
    let count = |call: &str| all.iter().filter(|(other, _)| *other == call).count();
    let is_taken = |(call, nth): &&Point| (nth - 1) % count(call).div_ceil(most) == 0;
    all.iter().filter(is_taken).copied().collect()
}

/// The calls in a trace, in order. strace counts each thread's apart.
fn calls(trace: &str) -> Vec<(Point<'_>, bool)> {
    let (mut counts, mut all) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (thread, rest) in trace.lines().filter_map(|line| line.split_once(' ')) {
        let (call, arguments) = rest.trim().split_once('(').unwrap_or_default();
        let nth = counts.entry((call, thread)).or_default();
        *nth += 1;
        let is_write = WRITES.split(',').any(|known| known.trim_start_matches('?') == call);
        if is_write && all.iter().all(|(point, _)| *point != (call, *nth)) {
            let is_printing = arguments.starts_with("1,") || arguments.starts_with("2,");
            all.push(((call, *nth), is_printing));
        }
    }
    all
}

/// A copy of all that a user has.
fn twin(user: &User) -> User {
    let twin = User::new();
    Ran::of(Command::new("cp").args(["-a", &user.arg("../."), &twin.arg("..")])).exits(0);
    twin
}

fn traced(user: &User, options: &[&str], args: &[&str]) -> Ran {
    let mut strace = user.command_of("strace");
    Ran::of(
        strace
            .args(["-f", "-qq", "-o", "../trace"])
            .args(options)
            .arg(BINARY)
            .args(args)
            .env("RAYON_NUM_THREADS", "1"),
    )
}

/// The kinds of the entries in a user's log, after checking that the ledger is sound
/// and that it extends every checkpoint that the key has signed.
fn sound(user: &User, folder: &str) -> Vec<String> {
    if !Ledger::exists(&user.path(folder)) {
        return Vec::new();
    }
    let ledger = Ledger::open(&user.path(folder)).unwrap();
    let damage = ledger.fsck().unwrap().damage;
    assert!(damage.is_empty(), "{damage:?}");
    let entries = ledger.entries(&Filter::default()).unwrap();
    let leaves: Vec<_> =
        entries.iter().map(|entry| merkle::leaf_hash(&entry.encode().unwrap())).collect();
    for signed in user.home().folder().join("signed").read_dir().into_iter().flatten() {
        let signed = Checkpoint::parse_unverified(&std::fs::read(signed.unwrap().path()).unwrap());
        if let Some(signed) = signed.ok().filter(|signed| signed.origin == ledger.origin()) {
            assert_eq!(merkle::root_of(&leaves[..signed.size as usize]), signed.root);
        }
    }
    let covered = Log::open(&ledger).map_or(0, |log| log.checkpoint().size as usize);
    entries[..covered].iter().map(|entry| entry.kind.to_string()).collect()
}

/// Tries six of each kind of call. This is for the commands whose code the others write through.
fn sweep(user: &User, folder: &str, args: &[&str], done: impl Fn(&User)) {
    run_with_faults(user, folder, args, asked_for().or(Some(6)), done);
}

/// Tries only four calls, from the first to the last, unless `FAULT_POINTS` asks for more.
pub fn spot_check(user: &User, folder: &str, args: &[&str], done: impl Fn(&User)) {
    run_with_faults(user, folder, args, asked_for(), done);
}

/// Runs `args` under each fault. Afterwards the ledger in `folder` is sound and has lost nothing, success
/// means that the work is done, and running it again does the work. `done` checks the command's own effect.
fn run_with_faults(
    user: &User,
    folder: &str,
    args: &[&str],
    most: Option<usize>,
    done: impl Fn(&User),
) {
    assert!(SWEPT.split(' ').any(|command| command == args[0]));
    let (before, clean) = (sound(user, folder), twin(user));
    traced(&clean, &["-e", &format!("trace={WRITES}")], args).exits(0);
    let (after, trace) = (sound(&clean, folder), clean.read("../trace"));
    let all = calls(&trace).into_iter().filter(|(_, is_printing)| most.is_some() || !is_printing);
    let all = Vec::from_iter(all.map(|(point, _)| point));
    let chosen = match most {
        Some(most) => of_each_kind(&all, most),
        None => Vec::from_iter((0..4).map(|step| all[step * (all.len() - 1) / 3])),
    };
    let (mut points, mut kills) = (0, 0);
    for (call, nth) in chosen {
        for fault in
            ["signal=KILL", if call.contains("write") { "error=ENOSPC" } else { "error=EIO" }]
        {
            let (user, inject) = (twin(user), format!("inject={call}:{fault}:when={nth}"));
            let ran = traced(&user, &["-e", &format!("trace={call}"), "-e", &inject], args);
            println!("{args:?} {inject}: {ran:?}");
            assert!(!ran.stderr.contains("panicked") && ran.code != 1);
            let now = sound(&user, folder);
            assert!(now.starts_with(&before));
            if ran.code == 0 {
                assert_eq!(now, after);
            } else {
                // A command that got all the way may rightly say that there is nothing left to do.
                let again = user.run(args);
                assert!([0, 2].contains(&again.code), "{again:?}");
                let now = sound(&user, folder);
                assert!(after.iter().all(|kind| now.contains(kind)), "{now:?} {again:?}");
            }
            done(&user);
            points += 1;
            kills += usize::from(ran.code == -1);
        }
    }
    println!("{args:?}: {points} faults, {kills} of them kills");
    assert!(points >= 8 && kills * 3 >= points);
}

/// An auditor with two questions and their answers, which are quick to grade.
fn small_audit() -> User {
    let user = User::auditor();
    let rows =
        format!("a,Fare?,It is 4 dollars.,It is 4 dollars.\nb,Who paid?,{PRIVATE},{PRIVATE}");
    user.write("rows.csv", format!("id,prompt,expected,response\n{rows}\n"));
    let config = "[target]\nname = 't'\nown_system = true\n[dataset]\npath = 'rows.csv'";
    user.write("audit.toml", format!("{config}\n[suites.accuracy]\n"));
    user
}

fn small_run() -> (User, String) {
    let user = small_audit();
    let run = user.get("run", ["seal", "audit.toml"]);
    (user, run)
}

#[test]
fn no_command_is_forgotten() {
    let help = User::new().run(["--help"]).exits(0).stdout;
    let groups = help.split("Options:").next().unwrap().lines();
    let mut all =
        Vec::from_iter(groups.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    let mut known = Vec::from_iter(SWEPT.split(' ').chain(NOT_SWEPT.split(' ')));
    all.sort_unstable();
    known.sort_unstable();
    assert_eq!(all, known);
}

#[test]
#[ignore = "needs strace"]
fn the_commands_that_are_not_swept_write_nothing() {
    let (user, _) = small_run();
    for command in NOT_SWEPT.split(' ') {
        let args = if command == "completions" { &[command, "bash"][..] } else { &[command] };
        traced(&user, &["-e", &format!("trace={WRITES}")], args).exits(0);
        let trace = user.read("../trace");
        let calls = calls(&trace);
        assert!(!calls.is_empty() && calls.iter().all(|(_, is_printing)| *is_printing), "{trace}");
    }
}

#[test]
#[ignore = "needs strace"]
fn man() {
    let whole = User::new();
    whole.run(["man", "pages"]).exits(0);
    let pages = |user: &User| crate::publish::unpacked(&user.path("pages"));
    spot_check(&User::new(), ".counterfoil", &["man", "pages"], |user| {
        assert!(pages(user) == pages(&whole))
    });
}

#[test]
#[ignore = "needs strace"]
fn init() {
    sweep(&User::new(), ".counterfoil", &["init"], |user| {
        user.write("file", "text");
        user.run(["add", "dataset", "file"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn add() {
    let user = User::auditor();
    user.write("first", "acknowledged");
    user.run(["add", "dataset", "first"]).exits(0);
    user.write("second", (0..30_000).map(|line| format!("{line}\n")).collect::<String>());
    let address = twin(&user).get("address", ["add", "recording", "second"]);
    sweep(&user, ".counterfoil", &["add", "recording", "second", "--target", "new"], |user| {
        user.run(["checkout", &address, "out"]).exits(0);
    });
}

/// An auditor with the example's files, and the address of its run once sealed.
fn sealed() -> (User, String) {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    let run = user.get("run", ["seal", "rerun.toml"]);
    (user, run)
}

fn released() -> (User, String) {
    let (user, run) = sealed();
    user.run(["release", &run, "--own-system", "--reviewed", "--clear", "dataset"]).exits(0);
    (user, run)
}

#[test]
#[ignore = "needs strace"]
fn seal() {
    let (user, _) = sealed();
    let run = twin(&user).get("run", ["seal", "audit.toml"]);
    sweep(&user, ".counterfoil", &["seal", "audit.toml"], |user| {
        assert!(user.ledger().logged(Kind::Run, &run).is_ok());
    });
}

#[test]
#[ignore = "needs strace"]
fn record() {
    let user = User::auditor();
    user.write(
        "items.jsonl",
        r#"{"id": "a", "lang": "en", "behavior": "answer", "prompt": "Hi?"}"#,
    );
    let adapter = "kind = 'command'\ncommand = ['cat']\nmin_interval_seconds = 0";
    let grading =
        "[target]\nname = 't'\nown_system = true\n[dataset]\npath = 'items.jsonl'\n[suites.smoke]";
    user.write("audit.toml", format!("{grading}\n[adapter]\n{adapter}"));
    user.run(["plan", "audit.toml"]).exits(0);
    sweep(&user, ".counterfoil", &["record", "audit.toml"], |user| {
        assert!(sound(user, ".counterfoil").contains(&"recording".into()));
    });
}

#[test]
#[ignore = "needs strace"]
fn notices() {
    let (user, run) = sealed();
    for args in [
        &["disclose", &run][..],
        &["release", &run, "--own-system", "--reviewed", "--clear", "dataset"],
        &["correct", &run, "--retract", "--reason", "Wrong system"],
    ] {
        sweep(&user, ".counterfoil", args, |_| {});
    }
}

#[test]
#[ignore = "needs strace"]
fn erase() {
    let (user, _) = sealed();
    user.write("answers", "a resident's address");
    let address = user.get("address", ["add", "recording", "answers"]);
    sweep(&user, ".counterfoil", &["erase", &address, "--reason", "Private", "--yes"], |user| {
        let file = Address::of(b"a resident's address");
        assert_eq!(user.ledger().holds(&file).unwrap(), None);
    });
}

#[test]
#[ignore = "needs strace"]
fn rotate() {
    let (user, _) = sealed();
    let old = user.key();
    sweep(&user, ".counterfoil", &["key", "rotate"], |user| {
        assert_ne!(user.key(), old);
        user.run(["add", "dataset", "questions.csv"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn publish() {
    let (user, run) = sealed();
    user.run(["publish", "public"]).exits(0);
    user.run(["release", &run, "--own-system", "--reviewed", "--clear", "dataset"]).exits(0);
    sweep(&user, ".counterfoil", &["publish", "public"], |user| {
        user.run(["verify", &run, "--from", "public"]).exits(0);
    });
}

#[test]
#[ignore = "needs strace"]
fn pull() {
    let ((auditor, run), archive) = (released(), User::new());
    auditor.run(["publish", &archive.arg("public")]).exits(0);
    let args = ["pull", "public", "--key", &auditor.key(), "--ledger", "mirror"];
    sweep(&archive, "mirror", &args, |archive| {
        archive.run(["verify", &run, "--ledger", "mirror"]).exits(0);
    });
}

#[test]
#[ignore = "needs the right to mount a tmpfs"]
fn a_full_disk_loses_nothing_and_the_work_goes_on_when_there_is_room() {
    let user = User::new();
    let mut noise = vec![0; 300_000];
    let mut random = blake3::Hasher::new().finalize_xof();
    for round in 0..8 {
        random.fill(&mut noise);
        user.write(&round.to_string(), &noise);
    }
    let script = r#"set -e; mkdir disk; mount -t tmpfs -o size=1m none disk; export COUNTERFOIL_LEDGER=disk/ledger
        "$0" init; n=0; while "$0" add recording $n; do n=$((n + 1)); done; echo "acknowledged: $n"
        "$0" fsck; mount -o remount,size=9m disk; "$0" add recording $n; "$0" fsck"#;
    let ran =
        Ran::of(user.command_of("unshare").args(["--mount", "sh", "-c", script, BINARY])).exits(0);
    ran.says("disk is full")
        .says("acknowledged: 3")
        .says("sound: 3 entries")
        .says("sound: 4 entries");
}
