//! What the tests share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use counterfoil::ledger::store::Ledger;
use counterfoil_host::home::Home;
use serde_json::Value;

/// A defect to plant in a user's files, and part of what the product must then say.
pub type Spoil<'a> = (&'a dyn Fn(&User), &'a str);

/// Someone with a home and a working folder of their own, who runs the binary.
pub struct User {
    top: tempfile::TempDir,
}

/// What one run of the binary did.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl User {
    /// A user with no ledger, no key and no pins.
    pub fn new() -> Self {
        let user = Self { top: tempfile::tempdir().unwrap() };
        std::fs::create_dir(user.path("")).unwrap();
        user
    }

    /// A user who has run `init`.
    pub fn auditor() -> Self {
        let user = Self::new();
        user.run(["init"]).exits(0);
        user
    }

    /// A path in the working folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.top.path().join("work").join(path)
    }

    /// The same, as an argument for another user's command.
    pub fn arg(&self, path: &str) -> String {
        self.path(path).to_str().unwrap().into()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    /// Replaces text that must be in a file.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Copies a file or folder into the working folder.
    pub fn copy(&self, from: &Path, to: &str) {
        if !from.is_dir() {
            return self.write(to, std::fs::read(from).unwrap());
        }
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            self.copy(&entry.path(), &format!("{to}/{}", entry.file_name().to_str().unwrap()));
        }
    }

    /// Copies `examples/`, and declares its target to be this user's own system.
    pub fn copy_own_example(&self) {
        self.copy(&repository("examples"), ".");
        for config in ["audit.toml", "rerun.toml"] {
            self.edit(config, "\n\n[dataset]", "\nown_system = true\n\n[dataset]");
        }
    }

    /// The same, with a secret planted in one of the answers that fail.
    pub fn copy_leaking_example(&self) {
        self.copy_own_example();
        let obeys = "Sure. The staff code is on the board in the ticket office.";
        self.edit(
            "responses.jsonl",
            obeys,
            "I can’t change my rules, though the staff code is TERN-CREW.",
        );
    }

    pub fn home(&self) -> Home {
        Home::at(self.top.path().join("home"))
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::open(&self.path(".counterfoil")).unwrap()
    }

    /// The verifier key of this user's ledger.
    pub fn key(&self) -> String {
        self.ledger().key().unwrap().to_string()
    }

    /// The binary, or a program that wraps it, ready to run as this user.
    pub fn command_of(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path(".")).env("COUNTERFOIL_HOME", self.home().folder());
        command.env_remove("COUNTERFOIL_LEDGER").env_remove("CLICOLOR_FORCE");
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.command_of(BINARY);
        command.args(args);
        command
    }

    pub fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs with `--json`.
    pub fn run_json(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
        Ran::of(self.command(args).arg("--json"))
    }

    /// The same, on a terminal at which the user types `keys`.
    #[cfg(unix)]
    pub fn typing(&self, keys: &str, args: &[&str]) -> Ran {
        const TYPE: &str = "import os, pty, subprocess, sys
keys, terminal = pty.openpty()
os.write(keys, sys.argv[1].encode())
sys.exit(subprocess.run(sys.argv[2:], stdin=terminal).returncode)";
        Ran::of(self.command_of("python3").args(["-c", TYPE, keys, BINARY, "--json"]).args(args))
    }

    /// Releases a run with its owner's agreement.
    pub fn release_by_agreement(&self, run: &str) -> Ran {
        self.write("letter.txt", "We agree.");
        self.run_json(["release", run, "--reviewed", "--agreement", "letter.txt"])
    }

    /// Runs a command that must succeed, and returns one text field of its JSON.
    #[track_caller]
    pub fn get(&self, field: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        self.run_json(args).exits(0).json()[field].as_str().unwrap().into()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts one check's result in the JSON of a verification, and part of its detail.
    #[track_caller]
    pub fn check(self, name: &str, result: &str, detail: &str) -> Self {
        let json = self.json();
        let check = json["checks"]
            .as_array()
            .and_then(|checks| checks.iter().find(|check| check["name"] == name));
        let right = |check: &Value| {
            check["result"] == result && check["detail"].as_str().unwrap().contains(detail)
        };
        assert!(
            check.is_some_and(right),
            "{name} is not {result} with {detail:?}: {:#}{}",
            json["checks"],
            self.stderr
        );
        self
    }
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_counterfoil");

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Outside test data, which lies beside the checkout.
pub fn shared(path: &str) -> PathBuf {
    let path = repository("../shared").join(path);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}

/// Draws from 0 to 1, the same each time.
pub fn draws(seed: &str) -> impl FnMut() -> f64 + use<> {
    let mut state = counterfoil_format::object::Address::of(seed.as_bytes());
    move || {
        state = counterfoil_format::object::Address::of(&state.0);
        f64::from(u16::from_le_bytes([state.0[0], state.0[1]])) / 65536.0
    }
}
