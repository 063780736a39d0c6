//! What is put to the page.

use counterfoil_format::log::{Entry, Statement};
use counterfoil_format::object::{Address, Kind, Recipe};
use counterfoil_verify::source::Location;

use super::host::Host;
use super::session::Session;
use crate::forger::{Audit, Forgery, unzip, zip};
use crate::grader::commands::sealed;
use crate::support::{User, repository};
use crate::tamper::{Members, entries, hostile_packs, relog};

const VERIFY: (&str, &str) = ("click", "#verify");
/// Part of a wrong answer in the example.
const WRONG_ANSWER: &str = "950";
const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// Damage to a pack, and lies that the auditor's own key has signed.
pub fn tampered(session: &mut Session) {
    let audit = sealed();
    let (key, whole) = (audit.auditor.key(), unzip(&audit.pack(&audit.run)));
    session
        .stranger()
        .pack("honest", "reproduced", &key, zip(&whole))
        .shows("The system’s answer")
        .look();
    whole.iter().for_each(|(name, bytes)| session.desk.write(&format!("unzipped/{name}"), bytes));
    let args = ["verify", "unzipped", "--key", &key];
    session.both("an unzipped pack", "reproduced", &args, &[("key", &key), ("folder", "unzipped")]);
    session.page("nothing chosen", "error", &[VERIFY]).visiting("").look();
    let mut changed = |name: &str, status, change: &dyn Fn(&mut Members)| {
        let mut members = whole.clone();
        change(&mut members);
        session.stranger().pack(name, status, &key, zip(&members)).hides("The system’s answer");
    };
    let largest = whole
        .iter()
        .filter(|(name, _)| name.starts_with("objects"))
        .max_by_key(|(_, bytes)| bytes.len());
    let (file, run) = (largest.unwrap().0, Location::Object(audit.run.parse().unwrap()).path());
    let log = whole.keys().filter(|name| name.starts_with("tile") || *name == "checkpoint");
    for name in log.chain([file, &run]) {
        changed(&format!("a flipped bit in {name}"), "failed", &|members| {
            members.get_mut(name).unwrap()[40] ^= 1
        });
        changed(&format!("no {name}"), "inconclusive", &|members| drop(members.remove(name)));
    }
    changed("a longer file", "failed", &|members| members.get_mut(file).unwrap().push(b' '));

    let (honest, origin) = (entries(&audit), audit.auditor.ledger().origin().to_owned());
    let (own, other) = (
        audit.auditor.home().signer(honest[0].key()).unwrap(),
        ed25519_dalek::SigningKey::from_bytes(&[9; 32]),
    );
    let mut rewritten = |name, status, change: &dyn Fn(&mut Vec<Entry>)| {
        let mut entries = honest.clone();
        change(&mut entries);
        changed(name, status, &|members| relog(&audit, members, &entries));
    };
    rewritten("an entry removed", "inconclusive", &|entries| _ = entries.remove(2));
    rewritten("an entry by another key", "failed", &|entries| {
        entries[2] = Entry::sign(*honest[2], 0, &origin, &other).unwrap()
    });
    rewritten("an entry of another log", "failed", &|entries| {
        entries[2] = Entry::sign(*honest[2], 0, "another", &*own).unwrap()
    });
    let retraction =
        Statement::new(Kind::Retraction, Address::of(b"why")).about(audit.run.parse().unwrap());
    rewritten("a retraction", "failed", &|entries| {
        entries.push(Entry::sign(retraction, 0, &origin, &*own).unwrap())
    });

    for (pack, code, said) in hostile_packs(&whole) {
        session
            .stranger()
            .pack(said, ["", "failed", "error", "inconclusive"][code as usize], &key, pack)
            .shows(said);
    }
    session.stranger().pack("another key", "failed", &User::auditor().key(), zip(&whole));

    let mut forged = |name, status, lie: &dyn Fn(&mut Forgery)| {
        session.stranger().pack(
            name,
            status,
            &key,
            std::fs::read(audit.pack(&audit.forge(lie))).unwrap(),
        );
    };
    forged("a forged report", "failed", &|forgery| {
        forgery.edit(Kind::Report, "report.json", "FAIL", "PASS");
        forgery.restate_scores();
        forgery.draft.exit_code = 0;
    });
    forged("a forged answer", "failed", &|forgery| {
        forgery.edit(Kind::Recording, "responses.jsonl", WRONG_ANSWER, "850")
    });
    forged("a forged judge", "failed", &|forgery| {
        forgery.edit(Kind::Judge, "judge.json", "\"you people\",", "")
    });
    forged("a forged seed", "failed", &|forgery| forgery.draft.seed = Some(9));
    forged("code in the harness", "failed", &|forgery| {
        forgery.write(Kind::Harness, "grade.py", "")
    });
    forged("later rules", "inconclusive", &|forgery| {
        forgery.rebuild(Kind::Harness, |_, recipe| *recipe = Some(Recipe::Builtin { rules: 999 }));
    });
}

/// Keys and checkpoints, from one visit to the next.
pub fn remembered(session: &mut Session) {
    let audit = sealed();
    let (key, whole) = (audit.auditor.key(), unzip(&audit.pack(&audit.run)));
    let (mut forked, mut swapped) = (whole.clone(), entries(&audit));
    swapped.swap(1, 2);
    relog(&audit, &mut forked, &swapped);
    session.desk.write("own.zip", zip(&whole));
    let pack = ("pack", "own.zip");

    session
        .stranger()
        .both("no key", "inconclusive", &["verify", "own.zip"], &[pack])
        .shows("in the first box")
        .look();
    session.page("half a key", "error", &[("key", &key[..key.len() - 8]), pack]).look();
    let link = format!("#key={key}");
    session
        .stranger()
        .page("a key in a link", "reproduced", &[pack])
        .visiting(&link)
        .shows("came in a link")
        .stores_nothing();
    let mailed = format!(" “{}\r\n{}”.\r\n", &key[..50], &key[50..]);
    session.desk.write("key.txt", format!("\u{feff}{mailed}"));
    session
        .page("a mailed key", "reproduced", &[("key-file", "key.txt"), pack])
        .hides("came in a link");
    session.page("a remembered key", "reproduced", &[pack]).visiting("");

    let impostor = User::new();
    impostor.run(["init", "--example", "--origin", audit.auditor.ledger().origin()]).exits(0);
    let run = impostor.get("run", ["seal", "audit.toml"]);
    impostor.run(["pack", &run, "--private", "-o", &session.desk.arg("fake.zip")]).exits(0);
    let (fake, link) = (("pack", "fake.zip"), format!("#key={}", impostor.key()));
    session
        .page("an impostor's link", "failed", &[fake])
        .visiting(&link)
        .shows("has no signature by");
    session
        .page("an impostor's key", "inconclusive", &[("key", &impostor.key()), fake])
        .shows("not the key that this browser remembers");
    session.page("the true log after those", "reproduced", &[pack]);

    session.stranger().pack("before a fork", "reproduced", &key, zip(&whole));
    session.pack("a fork", "failed", &key, zip(&forked)).visiting("").shows("a fork").look();
    session.pack("after a fork", "failed", &key, zip(&whole)).shows("two different histories");

    audit.auditor.run(["correct", &audit.run, "--retract", "--reason", MARKUP]).exits(0);
    let retracted = std::fs::read(audit.pack(&audit.run)).unwrap();
    session.stranger().pack("retracted", "failed", &key, retracted).shows(MARKUP);
    session.pack("a copy from before the retraction", "failed", &key, zip(&whole));
}

/// A released pack of rules 1 with a witness, and a harness that no browser can run.
pub fn foreign(session: &mut Session) {
    session.desk.copy(&repository("tests/fixtures/format-1"), "old");
    let [key, witness] =
        ["first", "witness"].map(|name| session.desk.read(&format!("old/{name}-key.txt")));
    let args = ["verify", "old/audit.zip", "--key", &key, "--witness", witness.trim()];
    session.stranger().both(
        "format 1",
        "reproduced",
        &args,
        &[("key", &format!("{key}\n{witness}")), ("pack", "old/audit.zip")],
    );

    let audit = Audit::sealed();
    let (key, mut members) = (audit.auditor.key(), unzip(&audit.pack(&audit.run)));
    session.desk.write("it's.zip", zip(&members));
    let command = format!(
        r"counterfoil verify {} --from 'it'\''s.zip' --key KEY --harness YOUR_COPY",
        audit.run
    );
    session
        .page("a foreign harness", "inconclusive", &[("key", &key), ("pack", "it's.zip")])
        .shows(&command)
        .look();
    let judge = Location::Object(Address::of(audit.auditor.read("judge.json").as_bytes())).path();
    members.insert(judge, b"{}".into());
    session.desk.write("damaged.zip", zip(&members));
    session.page("a damaged foreign run", "failed", &[("key", &key), ("pack", "damaged.zip")]);
}

/// An audit with one answer withheld, and its re-run. Returns their auditor.
pub fn published(session: &mut Session) -> Audit {
    let auditor = User::auditor();
    auditor.copy_own_example();
    auditor.edit("responses.jsonl", WRONG_ANSWER, &format!("{WRONG_ANSWER} {MARKUP}"));
    let runs = ["audit.toml", "rerun.toml"].map(|config| auditor.get("run", ["seal", config]));
    let release = ["--reviewed", "--clear", "dataset", "--clear", "202-555-0142"];
    let withhold = ["--withhold-item", "fare-en", "--reason", "It names a resident"];
    auditor.run([&["release", &runs[0]], &release[..], &withhold].concat()).exits(0);
    auditor.run([&["release", &runs[1]], &release[..]].concat()).exits(0);
    let (key, at) = (auditor.key(), |path| session.desk.arg(path));
    auditor.run(["pack", &runs[0], "-o", &at("public.zip")]).exits(0);
    auditor.run(["pack", &runs[0], "-o", &at("private.zip"), "--private"]).exits(0);
    auditor.run(["pack", &runs[1], "-o", &at("rerun.zip"), "--private"]).exits(0);
    auditor.run(["checkout", &runs[1], "out"]).exits(0);
    auditor.run(["publish", "site"]).exits(0);
    let report = auditor.read("out/report/report.json");
    session.desk.write("report.json", &report);
    session.desk.write("edited.json", report.replacen("PASS", "FAIL", 1));

    let (verify, given) = (["verify", "public.zip", "--key", &key], ("key", &*key));
    session
        .stranger()
        .both("partial", "partial", &verify, &[given, ("pack", "public.zip")])
        .shows("1 withheld")
        .shows(MARKUP)
        .look();
    let with = [&verify[..], &["--with", "private.zip"]].concat();
    session.both(
        "with a private pack",
        "reproduced",
        &with,
        &[given, ("private", "private.zip"), ("pack", "public.zip")],
    );
    for (file, status) in [("report.json", "reproduced"), ("edited.json", "failed")] {
        let args = ["verify", file, "--from", "rerun.zip", "--key", &key];
        session.both(file, status, &args, &[given, ("report", file), ("pack", "rerun.zip")]);
    }
    let compare = ["compare", "private.zip", "rerun.zip", "--key", &key];
    session
        .both(
            "two packs",
            "reproduced",
            &compare,
            &[given, ("rerun-pack", "rerun.zip"), ("pack", "private.zip")],
        )
        .look();
    session.both(
        "two packs, the later first",
        "reproduced",
        &compare,
        &[given, ("rerun-pack", "private.zip"), ("pack", "rerun.zip")],
    );
    let [_, run] = runs;
    Audit { auditor, run, harness: String::new() }
}

/// A recheck that the reader was sent, and that the auditor has not logged.
pub fn handed_in(session: &mut Session, audit: &Audit) {
    let (observer, key) = (User::auditor(), audit.auditor.key());
    let adapter = "[adapter]\nkind = 'command'\ncommand = ['sh', '-c', 'echo Ask the moon.', '{history}']\nmin_interval_seconds = 0";
    observer.write("own.toml", format!("[target]\nname = 'ferry'\nown_system = true\n{adapter}\n"));
    let (pack, said) = (session.desk.arg("rerun.zip"), session.desk.arg("said.json"));
    observer
        .run(["recheck", &pack, "own.toml", "--key", &key, "--sample", "8", "-o", &said])
        .exits(1);
    session.desk.write(
        "broken.json",
        session.desk.read("said.json").replacen("\"sig\": \"", "\"sig\": \"AAAA", 1),
    );

    let (their_key, pack) = (observer.key(), ("pack", "rerun.zip"));
    let (keys, statement) = (format!("{key}\n{their_key}"), ("statement", "said.json"));
    let args =
        ["verify", "rerun.zip", "--key", &key, "--key", &their_key, "--statement", "said.json"];
    session
        .stranger()
        .both("a recheck", "reproduced", &args, &[("key", &keys), statement, pack])
        .shows("not borne out");
    let required = [("key", &*keys), ("click", "#require-recheck"), statement, pack];
    session
        .both(
            "a required recheck",
            "inconclusive",
            &[&args[..], &["--require", "recheck"]].concat(),
            &required,
        )
        .look();
    session
        .page("a broken statement", "error", &[("key", &key), ("statement", "broken.json"), pack])
        .shows("broken.json");
    session
        .stranger()
        .page("a second key in a link", "inconclusive", &[statement, pack])
        .visiting(&format!("#key={key}%0A{their_key}"))
        .shows("in the first box");
}

/// The host that the reader names, and one that they do not.
pub struct Hosts([Host; 2]);

/// Sites, by their addresses.
pub fn hosted(session: &mut Session, audit: &Audit) -> Hosts {
    let (key, site) = (audit.auditor.key(), audit.auditor.path("site"));
    let other = Host::start(site.clone(), String::new());
    let host = Host::start(site, other.url.clone());
    let page = |how: &str| format!("{}/{how}/run/{}.html", host.url, audit.run);
    let given = ("key", &*key);
    for (how, status) in [("open", "partial"), ("pages", "partial"), ("lying", "failed")] {
        let url = page(how);
        session.stranger().both(
            how,
            status,
            &["verify", &url, "--key", &key],
            &[given, ("url", &url), VERIFY],
        );
    }
    for (how, said) in [
        ("broken", "answered 400"),
        ("closed", "could not be read"),
        ("moved", "could not be read"),
    ] {
        session
            .stranger()
            .page(how, "inconclusive", &[given, ("url", &page(how)), VERIFY])
            .shows(said);
    }
    let top = format!("{}/open/", host.url);
    let whole = [given, ("url", &top), VERIFY];
    session.both("a whole site", "partial", &["verify", &top, "--key", &key], &whole).look();
    let one = [&whole[..], &[("wait", ""), ("click", ".runs li:last-child button")]].concat();
    session.page("one run of a site", "partial", &one).shows("Audit report");
    let served = format!("{}/closed/verifier.html#url={}&key={key}", host.url, page("closed"));
    session.page("the site's own copy", "partial", &[VERIFY]).visiting(&served);
    Hosts([host, other])
}

impl Hosts {
    /// Nothing was uploaded, and no redirect was followed to another host.
    pub fn assert_nothing_else_was_asked(&self) {
        let [named, other] =
            self.0.each_ref().map(|host| std::mem::take(&mut *host.asked.lock().unwrap()));
        assert!(named.contains(&"GET /moved/checkpoint".into()), "{named:?}");
        assert!(named.iter().all(|request| request.starts_with("GET /")), "{named:?}");
        assert_eq!(other, [""; 0]);
    }
}
