//! Verifying from a web server that misbehaves.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Desk, PASSING, Spec, address_of, answering};
use crate::support::{Ran, User};

/// Takes a path and the file there, and gives the raw reply, or `None` to say nothing.
type Fault = Box<dyn FnMut(&str, Option<&[u8]>) -> Option<Option<Vec<u8>>> + Send>;

/// A static server for one folder.
struct Server {
    url: String,
    state: Arc<Mutex<(Vec<String>, Fault)>>,
}

impl Server {
    fn start(top: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/ledger", listener.local_addr().unwrap());
        let state =
            Arc::new(Mutex::new((Vec::new(), Box::new(|_: &str, _: Option<&[u8]>| None) as Fault)));
        let shared = Arc::downgrade(&state);
        std::thread::spawn(move || {
            let mut silent = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let Some(state) = shared.upgrade() else { return };
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                let file = path
                    .strip_prefix("/ledger/")
                    .and_then(|path| std::fs::read(top.join(path)).ok());
                let (requests, fault) = &mut *state.lock().unwrap();
                requests.push(path.into());
                let usual = file
                    .as_ref()
                    .map_or(reply("404 No", "", b""), |file| reply("200 OK", "", file));
                match fault(path, file.as_deref()).unwrap_or(usual) {
                    Some(bytes) => drop(stream.write_all(&bytes)),
                    None => silent.push(stream),
                }
            }
        });
        Self { url, state }
    }

    /// Sets the fault, which answers `None` to serve a request as usual, and returns the requests so far.
    fn then(
        &self,
        fault: impl FnMut(&str, Option<&[u8]>) -> Option<Option<Vec<u8>>> + Send + 'static,
    ) -> Vec<String> {
        std::mem::replace(&mut *self.state.lock().unwrap(), (Vec::new(), Box::new(fault))).0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state = Arc::new(Mutex::new((Vec::new(), Box::new(|_, _| None))));
        drop(TcpStream::connect(&self.url[7..self.url.len() - 7]));
    }
}

fn reply(status: &str, header: &str, body: &[u8]) -> Option<Vec<u8>> {
    let head = format!(
        "HTTP/1.1 {status}\r\n{header}Connection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    Some([head.as_bytes(), body].concat())
}

const HTML: &str = "Content-Type: text/html; charset=utf-8\r\n";
const PAGE: &[u8] = b"\n<!DOCTYPE html><title>Not here</title>";

#[test]
fn a_fault_on_the_way_is_inconclusive_and_only_wrong_bytes_fail() {
    let desk = Desk::new();
    desk.write("harness/page.html", "<!DOCTYPE html><title>Evidence</title>");
    let sealed = desk.released(PASSING);
    desk.publish();
    let (server, answers) =
        (Server::start(desk.path("public")), address_of(desk.read("responses.jsonl")));
    let verify = || {
        let args = [
            "verify",
            &server.url,
            "--key",
            &desk.key(),
            "--harness",
            sealed.object("harness"),
            "--json",
        ];
        let stranger = User::new();
        Ran::of(stranger.command(args).env("COUNTERFOIL_TIMEOUT", "1"))
    };
    type Reply = fn(&[u8]) -> Option<Vec<u8>>;
    let faults: [(&str, Reply, i32); 12] = [
        (&answers, |_| reply("404 No", HTML, PAGE), 3),
        (&answers, |_| reply("403 No", "", b""), 3),
        (&answers, |_| reply("200 OK", HTML, PAGE), 3),
        (&answers, |_| reply("503 Later", HTML, PAGE), 3),
        (&answers, |_| None, 3),
        (
            &answers,
            |file| reply("200 OK", "", str::from_utf8(file).ok()?.replace('\n', "\r\n").as_bytes()),
            3,
        ),
        (
            &answers,
            |file| reply("200 OK", "", file).map(|whole| whole[..whole.len() - 9].into()),
            3,
        ),
        (&answers, |file| reply("200 OK", "", &file[9..]), 1),
        (&answers, |file| reply("200 OK", HTML, &file.to_ascii_uppercase()), 1),
        ("tile/entries", |_| reply("200 OK", HTML, PAGE), 3),
        ("tile/0", |file| reply("200 OK", "", &file.to_ascii_uppercase()), 1),
        ("checkpoint", |_| reply("200 OK", HTML, PAGE), 3),
    ];
    for (part, fault, code) in faults {
        let part = part.to_owned();
        server
            .then(move |path, file| path.contains(&part).then(|| fault(file.unwrap_or_default())));
        verify().exits(code);
    }
    // A host that calls everything a page, and answers with one for what it lacks, still serves a ledger.
    server.then(|_, file| Some(reply("200 OK", HTML, file.unwrap_or(PAGE))));
    verify().exits(0);
    let mut failed = false;
    server.then(move |_, _| {
        (!std::mem::replace(&mut failed, true)).then(|| reply("502 Oops", "", b""))
    });
    verify().exits(0);
}

#[test]
fn a_redirect_is_followed_only_on_the_same_server() {
    let desk = Desk::new();
    let sealed = desk.released(PASSING);
    desk.publish();
    let (server, other) = (Server::start(desk.path("public")), Server::start(desk.path("public")));
    let moved = |to: String| {
        move |path: &str, _: Option<&[u8]>| {
            Some(reply(
                "301 Moved",
                &format!("Location: {to}{}\r\n", path.strip_prefix("/old")?),
                b"",
            ))
        }
    };
    let old = server.url.replace("/ledger", "/old/index.html");
    server.then(moved("/ledger".into()));
    desk.verify(&sealed, &old, &[]).exits(0);
    server.then(moved(other.url.clone()));
    desk.verify(&sealed, &old, &[]).exits(3).says("redirects to");
    assert_eq!(other.then(|_, _| None), [""; 0]);
}

#[test]
fn any_page_names_its_ledger_with_or_without_html() {
    let desk = Desk::new();
    let (sealed, _) = (desk.released(PASSING), desk.released(answering("9 pm")));
    desk.publish();
    let server = Server::start(desk.path("public"));
    let verify = |page: &str, more: &[&str]| {
        let url = format!("{}/{page}", server.url);
        desk.run_json([&["verify", &url, "--harness", sealed.object("harness")], more].concat())
    };
    for end in ["", "/", ".html#scores", "-answers-all-1.html#q2"] {
        assert_eq!(
            verify(&format!("run/{}{end}", sealed.run), &[]).exits(0).json()["run"],
            sealed.run
        );
    }
    let runs =
        |page: &str| verify(page, &["--all"]).exits(0).json()["runs"].as_array().unwrap().len();
    for page in ["verify", "verifier.html", "index", &format!("target/{}", sealed.run)] {
        assert_eq!(runs(page), 2, "{page}");
    }
    verify("audit.zip", &[]).exits(2).says("download it");
    // A ledger in a folder of that name is not taken for a page.
    desk.released(answering("9 pm, again"));
    desk.run(["publish", "public/verify"]).exits(0);
    assert_eq!(runs("verify"), 3);
}

#[test]
fn a_long_log_is_read_once_and_then_only_what_one_run_needs() {
    let desk = Desk::new();
    let old = desk.released(Spec { target: "bus-desk", ..answering("9 pm") });
    super::destination::pad(&desk, 9000);
    desk.write("harness/large.txt", "A line of a large file.\n".repeat(60_000));
    let sealed = desk.released(PASSING);
    desk.publish();
    let server = Server::start(desk.path("public"));
    let (reader, key) = (User::new(), desk.key());
    let trust = ["--key", &key, "--harness", sealed.object("harness")];
    let verify =
        || reader.run([&["verify", &sealed.run, "--from", &server.url][..], &trust].concat());
    verify().exits(0);
    let first = server.then(|_, _| None);
    assert_eq!(first.iter().filter(|path| path.contains("/entries/")).count(), 36);
    verify().exits(0);
    let mut requests = server.then(|_, _| None);
    assert!(requests.len() < 45, "{requests:#?}");
    assert!(
        !requests
            .iter()
            .any(|path| path.contains(old.object("recording")) || path.ends_with("entries/020"))
    );
    requests.sort();
    assert!(requests.windows(2).all(|pair| pair[0] != pair[1]), "{requests:#?}");

    let page = format!("{}/run/{}.html", server.url, old.run);
    let named = desk.run_json(["verify", &page, "--harness", old.object("harness")]).exits(0);
    assert_eq!(named.json()["run"], old.run);

    desk.run(["pack", &sealed.run, "-o", "recent.zip"]).exits(0);
    assert!(!super::unpacked(&desk.path("recent.zip")).contains_key("!tile/entries/020"));
    desk.verify(&sealed, &desk.arg("recent.zip"), &[]).exits(0);
}
