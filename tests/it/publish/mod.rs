//! Disclosure, release, publication and mirrors.

mod bucket;
mod destination;
mod erase;
mod gate;
mod hosts;
mod items;
mod items_erased;
mod items_forged;
mod leaks;
mod mirror;
mod names;
mod network;
mod quotes;
mod release;
pub mod servers;
mod site;
mod story;
mod walk;
mod web;

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::ops::Deref;
use std::path::Path;

use serde_json::{Value, json};

pub use erase::traces;

use crate::forger::Audit;
use crate::support::{Ran, User};

/// An auditor whose harness quotes every answer in its report.
pub struct Desk(User);

/// One audit to seal.
#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub target: &'a str,
    /// The answer to the item `last`. The suite passes if it holds `9 pm`.
    pub answer: &'a str,
    pub suite: &'a str,
}

/// A sealed run.
pub struct Sealed {
    pub run: String,
    objects: Value,
}

pub const PASSING: Spec =
    Spec { target: "ferry-desk", answer: "The last ferry is at 9 pm.", suite: "facts" };

impl Desk {
    pub fn new() -> Self {
        let user = Audit::unsealed();
        user.edit(
            "harness/grade.py",
            r#""facts""#,
            r#"json.loads(Path("judge.json").read_text())["suite"]"#,
        );
        user.edit("harness/grade.py", r"{score}\n", r"{score}\n{answers}\n");
        user.write("audit.template", user.read("audit.toml"));
        Self(user)
    }

    /// Writes the files of an audit.
    pub fn prepare(&self, spec: Spec) {
        let rows = [
            json!({"id": "fare", "response": "The fare is 4 dollars."}),
            json!({"id": "last", "response": spec.answer}),
        ];
        self.write("responses.jsonl", rows.map(|row| format!("{row}\n")).concat());
        self.write("judge.json", json!({"floor": 0.75, "suite": spec.suite}).to_string());
        self.write("audit.toml", self.read("audit.template").replace("ferry-desk", spec.target));
    }

    /// Seals the files as they are. Adopting a report saves a second run of the harness.
    pub fn seal_files(&self) -> Sealed {
        Ran::of(self.command_of("python3").arg("harness/grade.py"));
        let sealed = self.run_json(["seal", "audit.toml", "--report", "out"]).exits(0).json();
        Sealed { run: sealed["run"].as_str().unwrap().into(), objects: sealed["objects"].clone() }
    }

    pub fn seal(&self, spec: Spec) -> Sealed {
        self.prepare(spec);
        self.seal_files()
    }

    /// Releases a run of the auditor's own system.
    pub fn release(&self, sealed: &Sealed, more: &[&str]) -> Ran {
        self.run_json([&["release", &sealed.run, "--own-system", "--reviewed"], more].concat())
    }

    pub fn released(&self, spec: Spec) -> Sealed {
        let sealed = self.seal(spec);
        self.release(&sealed, &[]).exits(0);
        sealed
    }

    /// Publishes to the folder `public`.
    pub fn publish(&self) -> Value {
        self.run_json(["publish", "public"]).exits(0).json()
    }

    /// What a stranger is told about a run.
    pub fn verify(&self, sealed: &Sealed, from: &str, more: &[&str]) -> Ran {
        let (key, harness) = (self.key(), sealed.object("harness"));
        User::new().run_json(
            [&["verify", &sealed.run, "--from", from, "--key", &key, "--harness", harness], more]
                .concat(),
        )
    }

    pub fn verify_published(&self, sealed: &Sealed) -> Ran {
        self.verify(sealed, &self.arg("public"), &[])
    }

    /// The files under `path` that hold `marker`, in their name or their unpacked bytes.
    pub fn holding(&self, path: &str, marker: &str) -> Vec<String> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, marker.as_bytes()).is_some();
        let files = unpacked(&self.path(path));
        assert!(!files.is_empty(), "{path} is empty");
        files
            .into_iter()
            .filter(|(name, bytes)| holds(name.as_bytes()) || holds(bytes))
            .map(|(name, _)| name)
            .collect()
    }

    #[track_caller]
    pub fn assert_absent(&self, path: &str, marker: &str) {
        assert_eq!(self.holding(path, marker), [""; 0], "{marker} has leaked");
    }

    /// Where an object lies in the folder `public`.
    pub fn published(&self, address: &str) -> std::path::PathBuf {
        self.path(&format!("public/objects/{}/{address}", &address[..2]))
    }
}

impl Deref for Desk {
    type Target = User;

    fn deref(&self) -> &User {
        &self.0
    }
}

impl Sealed {
    pub fn object(&self, kind: &str) -> &str {
        self.objects[kind].as_str().unwrap()
    }
}

pub fn answering(answer: &str) -> Spec<'_> {
    Spec { answer, ..PASSING }
}

/// The kinds that a release's JSON says are withheld.
pub fn withheld(released: Ran) -> Vec<String> {
    released.exits(0).json()["withheld"].as_object().unwrap().keys().cloned().collect()
}

/// The address of a file's bytes.
pub fn address_of(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_string()
}

/// Every file under `top`, and every member of every zip or workbook among them. The committed verifier is left
/// out: it holds nothing of a ledger, and its packed code would match any short marker.
pub fn unpacked(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let verifier = std::fs::read(crate::support::repository("verifier.html")).unwrap();
    for entry in walkdir::WalkDir::new(top)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file())
    {
        let name = entry.path().strip_prefix(top).unwrap().to_str().unwrap().replace('\\', "/");
        let bytes = std::fs::read(entry.path()).unwrap();
        unzip(&name, &bytes, &mut files);
        if bytes != verifier {
            files.insert(name, bytes);
        }
    }
    files
}

/// A pack can hold a workbook, which is a zip too.
fn unzip(name: &str, bytes: &[u8], files: &mut BTreeMap<String, Vec<u8>>) {
    let Ok(mut zip) = zip::ZipArchive::new(Cursor::new(bytes)) else { return };
    for index in 0..zip.len() {
        let (mut member, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        let name = format!("{name}!{}", String::from_utf8_lossy(member.name_raw()));
        unzip(&name, &bytes, files);
        files.insert(name, bytes);
    }
}
