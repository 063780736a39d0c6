//! Witnesses, outside time, changes of key and attestations, each against its planted attack.

mod agency;
mod attest;
mod faults;
mod keys;
mod server;
#[cfg(unix)]
mod ssh;
mod time;
mod time_algorithms;

use std::process::Command;
use std::sync::Arc;
use std::thread::JoinHandle;

use counterfoil::ledger::witness::offline::Reply;
use counterfoil_format::log::checkpoint::VerifiedCheckpoint;
use counterfoil_format::witness::cosignature::Cosignature;
use counterfoil_verify::source::Source;
use ed25519_dalek::SigningKey;
use jiff::Timestamp;
use serde_json::Value;

use crate::forger::{Audit, unzip, zip};
use crate::support::{Ran, User};

const WITNESSED: &str = "attachments/witnessed.json";

/// A witness with no server.
struct Agency {
    user: User,
    key: String,
}

/// An HTTP server on loopback that ends when it is dropped.
struct Server {
    url: String,
    server: Arc<tiny_http::Server>,
    thread: Option<JoinHandle<()>>,
}

impl Agency {
    /// One that has pinned the auditor's key.
    fn of(auditor: &User, name: &str) -> Self {
        let user = User::new();
        user.run(["trust", &auditor.key()]).exits(0);
        Self { key: user.get("key", ["witness", "key", "--name", name]), user }
    }

    /// Its answer to the auditor's request.
    fn answer(&self, auditor: &User) -> Ran {
        auditor.run(["witness", "request", "-o", "request.json"]).exits(0);
        self.user.run_json(["witness", "cosign", &auditor.arg("request.json"), "-o", "reply.json"])
    }

    /// The whole exchange.
    fn countersign(&self, auditor: &User) {
        self.answer(auditor).exits(0);
        auditor.run(["witness", "import", &self.user.arg("reply.json")]).exits(0);
    }
}

impl Server {
    /// `answer` gets a request's path and body, and gives the status and the reply.
    fn start(mut answer: impl FnMut(&str, Vec<u8>) -> (u16, Vec<u8>) + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (url, serving) = (format!("http://{}", server.server_addr()), server.clone());
        let thread = std::thread::spawn(move || {
            for mut request in serving.incoming_requests() {
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).unwrap();
                let (status, reply) = answer(request.url(), body);
                request
                    .respond(tiny_http::Response::from_data(reply).with_status_code(status))
                    .unwrap();
            }
        });
        Self { url, server, thread: Some(thread) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Someone with a copy of this user's keys, ledger and files, as they are now.
fn twin(user: &User) -> User {
    let twin = User::new();
    twin.copy(&user.path("."), ".");
    twin.copy(user.home().folder(), "../home");
    twin
}

/// Adds entries that differ with `text`.
fn grow(user: &User, text: &str) {
    user.write("extra.txt", text);
    user.run(["add", "dataset", "extra.txt"]).exits(0);
}

/// Seals the fixture again, for another target, and returns the run's pack.
fn seal_for(user: &User, target: &str) -> String {
    user.write("other.toml", user.read("audit.toml").replace("ferry-desk", target));
    let (run, pack) = (user.get("run", ["seal", "other.toml"]), user.arg(&format!("{target}.zip")));
    user.run(["pack", &run, "-o", &pack, "--private"]).exits(0);
    pack
}

/// What `verifier`, who vouches for the harness, is told about a pack.
fn verify(audit: &Audit, verifier: &User, pack: &str, options: &[&str]) -> Ran {
    verifier.run_json([&["verify", pack, "--harness", &audit.harness], options].concat())
}

/// What a stranger with the auditor's present key is told about the audit as it stands.
fn verify_now(audit: &Audit, options: &[&str]) -> Ran {
    let key = audit.auditor.key();
    verify(audit, &User::new(), &audit.pack(&audit.run), &[&["--key", &key], options].concat())
}

/// What a pack's outsiders have signed.
fn witnessed(pack: &str) -> Value {
    serde_json::from_slice(&unzip(pack)[WITNESSED]).unwrap()
}

/// Replaces that.
fn set_witnessed(pack: &str, witnessed: &Value) {
    let mut members = unzip(pack);
    members.insert(WITNESSED.into(), witnessed.to_string().into_bytes());
    std::fs::write(pack, zip(&members)).unwrap();
}

fn head(auditor: &User) -> VerifiedCheckpoint {
    let ledger = auditor.ledger();
    VerifiedCheckpoint::verify(&(&ledger as &dyn Source).note().unwrap(), &ledger.key().unwrap())
        .unwrap()
}

fn cosignature(text: &str, time: Timestamp) -> Cosignature {
    Cosignature::sign(text, "clock.example", time, &SigningKey::from_bytes(&[9; 32])).unwrap()
}

/// Has the ledger cosigned by a witness whose clock says `time`, and returns that witness's key.
fn cosign_at(auditor: &User, time: Timestamp) -> String {
    let head = head(auditor);
    let cosignature = cosignature(&head.text(), time);
    auditor.write("reply.json", Reply::new(&head, &cosignature).encode().unwrap());
    auditor.get("key", ["witness", "import", "reply.json"])
}

/// A program that `.ci/setup.d/witness.sh` installs and names in this variable.
fn installed(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("this test needs {variable}"))
}

/// Runs a program that must succeed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    Ran::of(command).exits(0).stdout
}
