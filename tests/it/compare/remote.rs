//! Reading a published site takes few requests, several at a time, on connections that are kept.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind};
use counterfoil_host::http::IN_FLIGHT;
use serde_json::Value;

use super::{Ferry, RIGHT, WRONG};
use crate::support::{Ran, User};

const RUNS: usize = 6;
/// How many requests for full tiles the server waits for before it answers any.
const TOGETHER: usize = 8;

#[derive(Debug, Default)]
struct Counts {
    paths: Vec<String>,
    connections: usize,
    waiting: usize,
    most_waiting: usize,
}

type Shared = Arc<(Mutex<Counts>, Condvar)>;

/// Runs a command against a server of this folder, whose URL ends the command.
fn served(top: PathBuf, user: &User, command: &[&str]) -> (Ran, Counts) {
    let (listener, shared) = (TcpListener::bind("127.0.0.1:0").unwrap(), Shared::default());
    let (address, counts) = (listener.local_addr().unwrap(), Arc::downgrade(&shared));
    std::thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            let (Some(shared), top) = (counts.upgrade(), top.clone()) else { return };
            shared.0.lock().unwrap().connections += 1;
            std::thread::spawn(move || while answer(&stream, &top, &shared).is_some() {});
        }
    });
    let ran = user.run_json([command, &[&format!("http://{address}")]].concat());
    let counts = std::mem::take(&mut *shared.0.lock().unwrap());
    drop((shared, TcpStream::connect(address)));
    (ran, counts)
}

fn answer(
    mut stream: &TcpStream,
    top: &Path,
    (counts, changed): &(Mutex<Counts>, Condvar),
) -> Option<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let path = &head.first()?.split(' ').nth(1)?[1..];
    let mut counts = counts.lock().unwrap();
    counts.paths.push(path.into());
    counts.waiting += 1;
    counts.most_waiting = counts.most_waiting.max(counts.waiting);
    changed.notify_all();
    // A reader that asks for one tile at a time is let go in the end, and its counts give it away.
    let is_held = |counts: &mut Counts| {
        path.starts_with("tile") && !path.contains(".p/") && counts.most_waiting < TOGETHER
    };
    let mut counts =
        changed.wait_timeout_while(counts, Duration::from_secs(10), is_held).unwrap().0;
    counts.waiting = counts.waiting.saturating_sub(1);
    drop(counts);
    let (status, body) =
        std::fs::read(top.join(path)).map_or((404, Vec::new()), |file| (200, file));
    let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), &body].concat()).ok()
}

/// Some released runs at the start of a log of twelve bundles.
fn published(runs: usize) -> (Ferry, Vec<String>) {
    let ferry = Ferry::new();
    let seal = |n| {
        let run =
            ferry.seal_after(RIGHT, |ferry| ferry.edit(WRONG, "the ride", &format!("ride{n}x")));
        ferry.release(&run, &[]);
        run
    };
    let runs = Vec::from_iter((0..runs).map(seal));
    let filler = |n: u64| Statement::new(Kind::Attempt, Address::of(&n.to_le_bytes()));
    ferry
        .ledger()
        .writer(&ferry.home())
        .unwrap()
        .append(&Vec::from_iter((0..2900).map(filler)))
        .unwrap();
    ferry.run(["publish", "public"]).exits(0);
    (ferry, runs)
}

impl Counts {
    #[track_caller]
    fn assert_polite_and_parallel(&self) {
        let mut paths = self.paths.clone();
        paths.sort();
        assert!(paths.windows(2).all(|pair| pair[0] != pair[1]), "{self:#?}");
        assert!((TOGETHER..=IN_FLIGHT).contains(&self.most_waiting), "{self:#?}");
        assert!(self.connections <= IN_FLIGHT, "{self:#?}");
    }

    fn asked_for(&self, runs: &[String]) -> usize {
        let is_asked = |run: &&String| self.paths.contains(&format!("objects/{}/{run}", &run[..2]));
        runs.iter().filter(is_asked).count()
    }
}

#[test]
fn a_site_is_read_in_parallel_and_its_runs_in_batches_which_are_only_hints() {
    let (ferry, runs) = published(RUNS);
    let key = ferry.key();
    let ask = |command: &[&str]| {
        let (ran, counts) = served(ferry.path("public"), &User::new(), command);
        counts.assert_polite_and_parallel();
        (ran.exits(0).json(), counts)
    };
    let (verified, counts) = ask(&["verify", &runs[2], "--key", &key, "--from"]);
    assert_eq!((&verified["status"], counts.asked_for(&runs)), (&"reproduced".into(), 1));
    assert!(counts.paths.len() < 60, "{counts:#?}");
    let (compared, counts) = ask(&["compare", &runs[0], &runs[RUNS - 1], "--key", &key, "--from"]);
    assert_eq!(
        (compared["between"].as_array().unwrap().len(), counts.asked_for(&runs)),
        (RUNS - 2, 2)
    );

    let history = || -> (Value, Counts) { ask(&["history", "--from"]) };
    let (from_folder, batch) =
        (ferry.run_json(["history", "--from", "public"]).json(), "public/attachments/batch-0");
    assert_eq!(history().0, from_folder);
    let with_batch = history().1.paths.len();

    // A site of release 0.1.0 has no batches, and a host may have damaged one.
    let damaged = Vec::from_iter(
        std::fs::read(ferry.path(batch)).unwrap().iter().map(u8::to_ascii_uppercase),
    );
    ferry.write(batch, damaged);
    assert_eq!(history().0, from_folder);
    std::fs::remove_file(ferry.path(batch)).unwrap();
    let (read, counts) = history();
    assert_eq!((read, counts.paths.len()), (from_folder, with_batch + RUNS));
}

#[test]
fn a_batch_holds_only_what_is_published_beside_it() {
    let (ferry, runs) = published(RUNS);
    let batched = || {
        ferry.run(["publish", "public"]).exits(0);
        let bytes = std::fs::read(ferry.path("public/attachments/batch-0")).unwrap();
        let all = Vec::from_iter(
            counterfoil_verify::source::batch::decode(&bytes)
                .map(|own| Address::of(own).to_string()),
        );
        assert!(
            all.iter()
                .all(|own| ferry.path(&format!("public/objects/{}/{own}", &own[..2])).exists())
        );
        all
    };
    let before = batched();
    assert!(before.len() == 2 * RUNS && before.contains(&runs[0]));
    // Its first release is no longer published.
    ferry.release(&runs[0], &["--withhold", "recording"]);
    assert_eq!(batched().len(), 2 * RUNS - 1);
}

#[test]
fn a_mirror_takes_evidence_from_a_batch_which_loses_what_is_withheld() {
    let (ferry, runs) = published(8);
    let (key, batch) = (ferry.key(), "public/attachments/batch-0-evidence");
    let pull = || {
        let (user, command) = (User::new(), ["pull", "--key", &key, "--ledger", "mirror"]);
        let (ran, counts) = served(ferry.path("public"), &user, &command);
        // No batch holds a file that is large, or that the site lacks.
        let is_small = |path: &&String| {
            ferry.path(&format!("public/{path}")).metadata().is_ok_and(|it| it.len() <= 64 << 10)
        };
        let objects = counts.paths.iter().filter(|path| path.starts_with("objects/"));
        let objects = Vec::from_iter(objects.filter(is_small).cloned());
        let fetched = ran.exits(0).json()["new_files"].clone();
        user.run(["verify", "--all", "--ledger", "mirror"]).exits(0);
        (fetched, objects)
    };
    let (fetched, asked) = pull();
    assert_eq!(asked, [""; 0]);
    let whole = std::fs::read(ferry.path(batch)).unwrap();
    ferry.write(batch, whole.to_ascii_uppercase());
    let (without, asked) = pull();
    assert!(without == fetched && asked.len() > 4 * runs.len(), "{without} {asked:?}");

    let holds = |word: &str| {
        String::from_utf8_lossy(&std::fs::read(ferry.path(batch)).unwrap()).contains(word)
    };
    ferry.write(batch, whole);
    assert!(holds("ride0x"));
    ferry.release(&runs[0], &["--withhold", "recording"]);
    ferry.run(["publish", "public"]).exits(0);
    assert!(!holds("ride0x"));
}
