//! A retraction cannot be hidden, and is not easy to miss.

use counterfoil_format::log::tile::{Level, Tile};
use counterfoil_format::log::{Entry, Statement};
use counterfoil_format::object::{Address, Kind};
use counterfoil_verify::memory::Seen;
use counterfoil_verify::source::SMALL_LOG;

use crate::forger::{Audit, unzip};
use crate::grader::commands::sealed;
use crate::support::{Ran, User};
use crate::tamper::{entries, relog, verify_members};

const WITHDRAWN: &str = "failed: the auditor withdrew this report, so do not rely on it\n";

fn retract(audit: &Audit) {
    audit.auditor.run(["correct", &audit.run, "--retract", "--reason", "A mix-up"]).exits(0);
}

fn release(auditor: &User, run: &str) {
    auditor.run(["release", run, "--own-system", "--reviewed", "--clear", "dataset"]).exits(0);
}

fn prominent(ran: &Ran) -> String {
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    let prominent = findings.iter().filter(|finding| finding["prominent"] == true);
    prominent.map(|finding| finding["detail"].as_str().unwrap()).collect()
}

#[test]
fn logging_a_run_again_does_not_undo_its_retraction_in_a_long_log() {
    let audit = sealed();
    let (mut members, mut log) = (unzip(&audit.pack(&audit.run)), entries(&audit));
    let (own, key) = (log.clone(), audit.auditor.key());
    let signer = audit.auditor.home().signer(log[0].key()).unwrap();
    let sign =
        |statement| Entry::sign(statement, 0, audit.auditor.ledger().origin(), &*signer).unwrap();
    log.push(sign(Statement::new(Kind::Retraction, Address::of(b"why")).about(own[6].subject)));
    log.resize(SMALL_LOG as usize + 300, sign(Statement::new(Kind::Dataset, Address::of(b""))));
    log.extend(own);
    relog(&audit, &mut members, &log);
    let first_bundle = Tile::at(Level::Entries, 0, log.len() as u64).unwrap().path();
    let verify_folder = |reader: &User, without: &str, is_published: bool| {
        let folder = format!("copy{}", without.len());
        for (path, bytes) in members.iter().filter(|(path, _)| *path != without) {
            reader.write(&format!("{folder}/{path}"), bytes);
        }
        if is_published {
            reader.write(&format!("{folder}/written.json"), "{}");
        }
        reader.run_json(["verify", &audit.run, "--from", &folder, "--key", &key])
    };

    let reader = User::new();
    verify_members(&audit, &User::new(), &members).exits(1).check("log", "fail", "in entry 8");
    verify_folder(&reader, &first_bundle, true).exits(3).check("log", "unchecked", &first_bundle);
    for _read_and_then_remembered in 0..2 {
        verify_folder(&reader, "", true).exits(1).check("log", "fail", "in entry 8");
    }

    // A pack, zipped or not, may leave out the start of a long log. It says so, and cannot undo what was read.
    verify_folder(&User::new(), &first_bundle, false)
        .exits(0)
        .says("the start of the log, which it leaves out");
    members.remove(&first_bundle);
    let cut = verify_members(&audit, &User::new(), &members).exits(0);
    assert!(prominent(&cut).contains("the start of the log, which it leaves out"));
    // A whole copy at hand has the retraction, whatever other copies there are.
    let [whole, partial] =
        ["copy0".into(), format!("copy{}", first_bundle.len())].map(|copy| reader.arg(&copy));
    std::fs::remove_file(format!("{partial}/written.json")).unwrap();
    let verify = ["verify", &audit.run, "--from", &partial, "--key", &key, "--with", &partial];
    User::new().run(verify).exits(0);
    User::new().run([&verify[..], &["--with", &whole]].concat()).exits(1).says(WITHDRAWN);
    verify_members(&audit, &reader, &members).exits(1).check("log", "fail", "retracted");
}

#[test]
fn a_pack_says_how_old_it_is_and_defers_to_a_newer_copy_at_hand() {
    let audit = sealed();
    let (auditor, key, pack) = (&audit.auditor, audit.auditor.key(), audit.pack(&audit.run));
    let verify =
        |more: &[&str]| User::new().run([&["verify", &pack, "--key", &key], more].concat());
    verify(&[])
        .exits(0)
        .says("less than a day ago. It cannot know of a later correction or retraction");

    verify(&["--all"]).exits(0).says("It cannot know of a later correction");

    let ledger = auditor.arg("");
    auditor.run(["correct", &audit.run, "--reason", "The date is wrong"]).exits(0);
    auditor.run(["pack", &audit.run, "-o", "corrected.zip", "--private"]).exits(0);
    for (path, mut bytes) in unzip(&auditor.arg("corrected.zip")) {
        if let Some(at) = memchr::memmem::find(&bytes, b"The date is wrong") {
            bytes[at] ^= 1;
        }
        auditor.write(&format!("damaged/{path}"), bytes);
    }
    verify(&["--with", &auditor.arg("damaged")]).exits(0).says("its text cannot be read");
    verify(&["--ledger", &ledger]).exits(0).says("CORRECTION: on ").says("a newer copy of the log");
    retract(&audit);
    auditor.run(["pack", &audit.run, "-o", "newer.zip", "--private"]).exits(0);
    let newer = auditor.arg("newer.zip");
    verify(&[]).exits(0);
    verify(&["--ledger", &ledger]).exits(1).says(WITHDRAWN).says("A mix-up");
    verify(&["--with", &newer]).exits(1).says(WITHDRAWN);
    User::new().run(["attest", &pack, "--key", &key, "--ledger", &ledger]).exits(1).says(WITHDRAWN);
    let compared = User::new().run_json(["compare", &pack, &newer, "--key", &key]).exits(1);
    assert_eq!(compared.json()["original"]["retracted"], true);
}

#[test]
fn a_copy_at_hand_that_no_trusted_key_signed_retracts_nothing() {
    let audit = sealed();
    let (key, pack) = (audit.auditor.key(), audit.pack(&audit.run));
    let impostor = User::new();
    impostor.run(["init", "--origin", audit.auditor.ledger().origin()]).exits(0);
    let retraction = |n: u8| {
        Statement::new(Kind::Retraction, Address::of(&[n])).about(audit.run.parse().unwrap())
    };
    impostor
        .ledger()
        .writer(&impostor.home())
        .unwrap()
        .append(&Vec::from_iter((0..20).map(retraction)))
        .unwrap();
    User::new().run(["verify", &pack, "--key", &key, "--ledger", &impostor.arg("")]).exits(0);
}

#[test]
fn a_retraction_in_a_log_that_only_takes_anothers_name_is_not_held_against_it() {
    let (audit, impostor, reader) = (sealed(), User::new(), User::new());
    let (ledger, run) = (audit.auditor.ledger(), audit.run.parse().unwrap());
    impostor.run(["init", "--example", "--origin", ledger.origin()]).exits(0);
    let own = impostor.get("run", ["seal", "audit.toml"]);
    let retraction = Statement::new(Kind::Retraction, Address::of(b"why")).about(run);
    impostor.ledger().writer(&impostor.home()).unwrap().append(&[retraction]).unwrap();
    reader.run(["verify", &own, "--from", &impostor.arg(""), "--key", &impostor.key()]).exits(0);
    assert!(Seen::open(&reader.home(), ledger.origin()).is_retracted(&run).unwrap());

    let verified =
        reader.run_json(["verify", &audit.pack(&audit.run), "--key", &audit.auditor.key()]);
    assert!(
        !verified
            .exits(3)
            .check("log", "unchecked", "another log named")
            .stdout
            .contains("retracted this")
    );
}

#[test]
fn the_headline_says_withdrawn_and_blames_the_evidence_only_if_a_check_does() {
    let audit = sealed();
    let forged = audit.forge(|forgery| forgery.edit(Kind::Report, "report.md", "FAIL", "PASS"));
    retract(&audit);
    let auditor = &audit.auditor;
    assert!(auditor.run(["verify", &audit.run]).exits(1).stdout.starts_with(WITHDRAWN));
    let page = auditor.run(["verify", &audit.run, "--html", "-"]).exits(1);
    assert!(
        !page.says("<h2>The auditor withdrew this report</h2>").stdout.contains("does not bear")
    );
    auditor.run(["verify", "--all"]).exits(1).says("(the auditor withdrew it)");

    auditor
        .run(["verify", &forged])
        .exits(1)
        .says("failed: the evidence does not bear this report out");
    auditor.run(["correct", &forged, "--retract", "--reason", "Edited"]).exits(0);
    auditor
        .run(["verify", &forged])
        .exits(1)
        .says("withdrew this report, and the evidence does not bear it out");
}

#[test]
fn a_run_that_reuses_a_retracted_runs_answers_says_so() {
    let audit = sealed();
    let (auditor, key) = (&audit.auditor, audit.auditor.key());
    retract(&audit);
    let again = auditor.get("run", ["seal", "audit.toml", "--seed", "2"]);
    let rerun = auditor.get("run", ["seal", "rerun.toml"]);
    let reuses =
        format!("reuses evidence from run {}, which the auditor retracted", &audit.run[..12]);
    let stranger = |source: &str| {
        User::new().run_json(["verify", &again, "--from", source, "--key", &key]).exits(0)
    };

    assert!(prominent(&auditor.run_json(["verify", &again]).exits(0)).contains(&reuses));
    assert!(prominent(&stranger(&audit.pack(&again))).contains(&reuses));
    assert_eq!(prominent(&auditor.run_json(["verify", &rerun]).exits(0)), "");
    auditor.run(["history"]).exits(0).says(&reuses);

    // Until the retracted run is released, nothing of it goes out but its address.
    release(auditor, &again);
    auditor.run(["publish", "public"]).exits(0);
    auditor.run(["pack", &again, "-o", "public.zip"]).exits(0);
    assert!(!unzip(&auditor.arg("public.zip")).keys().any(|path| path.contains(&audit.run)));
    for source in ["public", "public.zip"] {
        stranger(&auditor.arg(source)).says("so this run may reuse its evidence");
    }
    release(auditor, &audit.run);
    auditor.run(["publish", "public"]).exits(0);
    auditor.run(["pack", &again, "-o", "public.zip"]).exits(0);
    for source in ["public", "public.zip"] {
        assert!(prominent(&stranger(&auditor.arg(source))).contains(&reuses));
    }
    assert!(auditor.read(&format!("public/run/{again}.html")).contains(&reuses));

    // An honest re-run's pack leaves no doubt, and a new name for the target hides nothing.
    assert!(
        !User::new()
            .run(["verify", &audit.pack(&rerun), "--key", &key])
            .exits(0)
            .stdout
            .contains("reuse")
    );
    auditor.edit("audit.toml", "name = \"", "name = \"renamed-");
    let renamed = auditor.run_json(["seal", "audit.toml"]).exits(0).json();
    let [run, target] = ["run", "target"].map(|field| renamed[field].as_str().unwrap());
    release(auditor, run);
    auditor.run(["publish", "public"]).exits(0);
    auditor.run(["history", target]).exits(0).says(&reuses);
    assert!(auditor.read(&format!("public/run/{run}.html")).contains(&reuses));
}
