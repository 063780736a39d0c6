//! Publishing to a folder: only what is new, never a broken ledger, never someone else's file.

use std::io::Read;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use counterfoil::ledger::publish::{self, Destination, Update};
use counterfoil::ledger::release::View;
use counterfoil::{Error, Result, Verifier};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_host::source::Folder;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::{Options, Outcome};

use super::{Desk, PASSING, Spec, answering, unpacked};
use crate::support::User;

/// A folder that takes so many changes and then fails, and shows itself to a reader after each.
struct Watched<'a> {
    folder: Box<dyn Destination>,
    left: AtomicUsize,
    reader: Mutex<&'a (dyn Fn() + Sync)>,
}

impl Watched<'_> {
    fn change(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let reader = self.reader.lock().unwrap();
        if self.left.load(Ordering::SeqCst) == 0 {
            return Err(Error::Unfinished("interrupted".into()));
        }
        self.left.fetch_sub(1, Ordering::SeqCst);
        change().inspect(|()| std::thread::scope(|scope| scope.spawn(*reader).join().unwrap()))
    }
}

impl Destination for Watched<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.folder.read(path)
    }

    fn write(&self, path: &str, bytes: &mut dyn Read) -> Result<()> {
        self.change(|| self.folder.write(path, bytes))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.change(|| self.folder.delete(path))
    }
}

/// Grows the log with entries that belong to no run.
pub fn pad(desk: &Desk, entries: u64) {
    let (ledger, home) = (desk.ledger(), desk.home());
    let start = ledger.size().unwrap();
    let statement = |n: u64| Statement::new(Kind::Attempt, Address::of(&n.to_le_bytes()));
    ledger
        .writer(&home)
        .unwrap()
        .append(&Vec::from_iter((start..start + entries).map(statement)))
        .unwrap();
}

#[test]
fn only_what_is_new_is_written() {
    let desk = Desk::new();
    let first = desk.released(PASSING);
    pad(&desk, 520);
    desk.run(["publish", "public", "--url", "https://audits.example.org/a b"]).exits(0);
    assert_eq!(desk.publish()["bytes_written"], 0);
    let before = unpacked(&desk.path("public"));
    let second = desk.released(Spec { target: "bus-desk", ..answering("9 pm") });
    let written = desk.publish()["files_written"].as_u64().unwrap();
    let after = unpacked(&desk.path("public"));
    let changed = after
        .iter()
        .filter(|(name, bytes)| before.get(*name) != Some(bytes) && *name != "written.json")
        .filter(|(name, _)| !name.contains('!'));
    assert_eq!(changed.count() as u64, written);
    for sealed in [&first, &second] {
        desk.verify_published(sealed).exits(0);
        let command = format!(
            "counterfoil verify {} --from https://audits.example.org/a%20b --key KEY",
            sealed.run
        );
        assert!(desk.read(&format!("public/run/{}.html", sealed.run)).contains(&command));
    }
    let links = regex::Regex::new(r#"href="([^":#]+)""#).unwrap();
    for (name, page) in after.iter().filter(|(name, _)| name.ends_with(".html")) {
        let (folder, page) = (
            desk.path("public").join(name).parent().unwrap().to_owned(),
            String::from_utf8_lossy(page),
        );
        assert!(links.captures_iter(&page).all(|link| folder.join(&link[1]).is_file()), "{name}");
        assert!(!page.contains("Confidential"), "{name}");
    }
    std::fs::remove_file(desk.path("public/tile/entries/000")).unwrap();
    assert_eq!(desk.publish()["files_written"], 1);
    std::fs::write(desk.published(&first.run), "rot").unwrap();
    desk.run(["publish", "public", "--repair"]).exits(0);
    desk.verify_published(&first).exits(0);
}

#[test]
fn a_reader_sees_a_whole_ledger_at_every_step_of_an_interrupted_publish() {
    let desk = Desk::new();
    let (_, erased) = (desk.released(PASSING), desk.released(answering("9 pm ERASE-ME")));
    desk.run(["publish", "public", "--no-site"]).exits(0);
    pad(&desk, 250);
    desk.released(answering("9 pm, again"));
    desk.run(["erase", erased.object("recording"), "--reason", "Asked", "--yes"]).exits(0);
    let (ledger, source) = (desk.ledger(), Folder(desk.path("public")));
    let view = View::published(&ledger).unwrap();
    let home = desk.home();
    let reader = || {
        let source: &dyn Source = &source;
        let log = Log::open(source).unwrap();
        for release in log.scan(0..u64::MAX, |entry| entry.kind == Kind::Release).unwrap() {
            let address = release.about.unwrap();
            let run: Run = source.object(&address).unwrap();
            log.find(Kind::Run, &address, Some(run.series)).unwrap();
            for (kind, object) in run.objects.iter().filter(|_| address.to_string() != erased.run) {
                log.find(*kind, object, Some(run.series)).unwrap();
                assert!(
                    source
                        .tree(*kind, object)
                        .unwrap()
                        .files()
                        .iter()
                        .all(|file| source.bytes(file).is_ok())
                );
            }
        }
    };
    let mut attempts = 0;
    loop {
        attempts += 1;
        let folder = publish::destination(&desk.arg("public"), &[]).unwrap();
        let watched = Watched { folder, left: (4 * attempts).into(), reader: Mutex::new(&reader) };
        if Update::new(&view, &watched, false).unwrap().apply(&[], None).is_ok() {
            break;
        }
    }
    assert!(attempts > 3);
    desk.assert_absent("public", "ERASE-ME");
    let options = Options::default();
    let all = Verifier::new(&source, &home, &options).verify_all(None).unwrap();
    assert!(all.runs.len() == 3 && all.checks.iter().all(|check| check.result != Outcome::Fail));
}

#[test]
fn a_destination_with_another_history_is_refused() {
    let desk = Desk::new();
    desk.released(PASSING);
    let twin = User::new();
    twin.copy(&desk.path(".counterfoil"), ".counterfoil");
    twin.copy(desk.home().folder(), "../home");
    pad(&desk, 1);
    desk.publish();
    let (public, before) = (desk.arg("public"), unpacked(&desk.path("public")));
    twin.run(["publish", &public]).exits(1).says("newest copy");
    twin.write("a.txt", "a");
    twin.run(["add", "dataset", "a.txt"]).exits(0);
    twin.run(["publish", &public]).exits(1).says("forked");
    User::auditor().run(["publish", &public]).exits(2).says("holds the log");
    assert!(before == unpacked(&desk.path("public")));
}

#[test]
fn other_peoples_files_are_never_replaced_or_deleted() {
    let desk = Desk::new();
    let sealed = desk.released(PASSING);
    desk.run(["publish", "."]).exits(2).says("must never be served");
    desk.run(["publish", "https://example.org"]).exits(2).says("s3://");
    desk.write("public/index.html", "mine");
    desk.run(["publish", "public"]).exits(2).says("index.html");
    assert_eq!(unpacked(&desk.path("public")).len(), 1);
    std::fs::remove_file(desk.path("public/index.html")).unwrap();
    let mine = ["public/CNAME", "public/objects/ab/notes", "public/run/mine.html", "outside"];
    mine.iter().for_each(|path| desk.write(path, "mine"));
    desk.publish();
    desk.edit(
        "public/written.json",
        r#""files": {"#,
        r#""files": {"CNAME": "", "objects/../../outside": "","#,
    );
    desk.write("public/.counterfoil-drafts/left-by-a-kill", PASSING.answer);
    desk.release(&sealed, &["--withhold", "recording"]).exits(0);
    desk.publish();
    desk.assert_absent("public", PASSING.answer);
    assert!(mine.iter().all(|path| desk.read(path) == "mine"));
}

#[test]
fn a_destination_that_has_lost_its_list_is_not_taken_for_clean() {
    let desk = Desk::new();
    let sealed = desk.released(PASSING);
    desk.run(["publish", "public", "--no-site"]).exits(0);
    std::fs::remove_file(desk.path("public/written.json")).unwrap();
    desk.run(["erase", sealed.object("recording"), "--reason", "Asked", "--yes"]).exits(0);
    desk.run(["publish", "public"]).exits(2).says("written.json");
}

#[test]
fn a_host_cannot_hide_a_released_run_from_all() {
    let desk = Desk::new();
    let runs =
        [desk.released(PASSING), desk.released(answering("9 pm")), desk.released(answering("No"))];
    pad(&desk, 300);
    desk.publish();
    desk.write("public/runs", format!("{}\n", runs[0].run));
    let all = |more: &[&str]| {
        desk.run_json(
            [&["verify", "public", "--all", "--harness", runs[0].object("harness")], more].concat(),
        )
    };
    let count = |shard| all(&["--shard", shard]).exits(0).json()["runs"].as_array().unwrap().len();
    assert_eq!(count("0/2") + count("1/2"), 3);
    std::fs::remove_file(desk.published(&runs[2].run)).unwrap();
    all(&[]).exits(3);
    std::fs::remove_file(desk.path("public/tile/entries/000")).unwrap();
    all(&[]).exits(3).check("runs", "unchecked", "may release more");
}
