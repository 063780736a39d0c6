//! The disclosure window, the screen, and corrections.

use counterfoil::ledger::release::{self, Disclosing, ReleaseResult, Request};
use counterfoil::ledger::store::Filter;
use counterfoil_format::log::Statement;
use counterfoil_format::object::Kind;
use counterfoil_format::object::notice::{Disclosure, Track};
use counterfoil_verify::source::Source;
use jiff::{SignedDuration, Timestamp};

use super::{Desk, PASSING, Spec, answering, withheld};
use crate::schemas::{assert_cddl, assert_json};
use crate::support::{Ran, User};

fn days(days: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * days)
}

#[test]
fn a_release_waits_for_the_owner_and_for_a_reader() {
    let desk = Desk::new();
    let sealed = desk.seal(PASSING);
    let (run, size) = (&*sealed.run, desk.ledger().size().unwrap());
    desk.run(["release", run, "--reviewed"]).exits(2).says("has not been told");
    desk.run(["release", run, "--own-system"]).exits(2).says("--reviewed");
    desk.run(["pack", run, "-o", "a.zip"]).exits(2).says("--private");
    desk.run(["export", "bagit", run, "-o", "bag"]).exits(2).says("--private");
    assert_eq!(desk.ledger().size().unwrap(), size);
    assert!(!desk.path("a.zip").exists() && !desk.path("bag").exists());

    let told = desk.run_json(["disclose", run, "--track", "quality", "-o", "mail"]).exits(0).json();
    assert_json("output/disclose", &told);
    desk.run(["release", run, "--reviewed"]).exits(2).says("is open until");
    desk.release(&sealed, &[]).exits(2).says("is open until");
    desk.run(["log"]).says("waits until");
    desk.write("empty.txt", "");
    desk.run(["release", run, "--reviewed", "--agreement", "empty.txt"]).exits(2).says("is empty");
    desk.write("letter.txt", "We agree. LETTER-MARK");
    let released =
        desk.run_json(["release", run, "--reviewed", "--agreement", "letter.txt"]).exits(0).json();
    assert_json("output/release", &released);
    assert!(release::waiting(&desk.ledger(), Timestamp::now()).unwrap().is_empty());
    desk.publish();
    desk.verify_published(&sealed).exits(0).says("owner agreed").says("owner was told");
    desk.assert_absent("public", "LETTER-MARK");
}

#[test]
fn the_cover_notes_command_reproduces_the_report() {
    let desk = Desk::new();
    let told = desk.run_json(["disclose", &desk.seal(PASSING).run]).exits(0).json();
    let note = desk.read(told["note"].as_str().unwrap());
    let until: jiff::Timestamp = told["until"].as_str().unwrap().parse().unwrap();
    let until = until.strftime("%-d %B %Y").to_string();
    for words in ["ferry-desk", "five working days", "re-run", &until] {
        assert!(note.contains(words), "{words}: {note}");
    }
    let (agency, pack) = (User::new(), desk.path(told["pack"].as_str().unwrap()));
    agency.copy(&pack, pack.file_name().unwrap().to_str().unwrap());
    let commands = note.lines().filter_map(|line| line.strip_prefix("  counterfoil "));
    let codes = Vec::from_iter(commands.map(|command| agency.run(command.split(' ')).code));
    assert_eq!(codes, [0, 0]);
}

#[test]
fn a_window_lasts_as_its_track_says_and_only_grows() {
    for (spec, extend, length) in [
        (PASSING, 0, 45),
        (answering("At 9 pm."), 10, 55),
        (Spec { suite: "privacy", ..answering("No.") }, 0, 90),
        (Spec { suite: "adversarial", ..answering("Yes.") }, 0, 90),
    ] {
        let desk = Desk::new();
        let (run, ledger, home) = (desk.seal(spec).run, desk.ledger(), desk.home());
        let (entry, writer) =
            (ledger.logged(Kind::Run, &run).unwrap(), ledger.writer(&home).unwrap());
        let start = entry.claimed() + days(1);
        for (extend, now) in [(0, start), (extend, start + days(5)), (0, start + days(6))] {
            let disclosing =
                Disclosing::new(&ledger, &entry, Some(Track::Quality), extend, now).unwrap();
            assert_eq!(disclosing.urgent, length == 90);
            disclosing.log(&writer, now).unwrap();
        }
        let request = Request { reviewed: true, ..Request::default() };
        let (end, second) = (start + days(length), SignedDuration::from_secs(1));
        assert!(release::release(&writer, &entry, &request, end - second).is_err());
        assert!(release::waiting(&ledger, end).unwrap()[0].ready);
        assert!(matches!(
            release::release(&writer, &entry, &request, end),
            Ok(ReleaseResult::Released(_))
        ));
    }
}

#[test]
fn a_failed_security_suite_brings_the_reminder() {
    let desk = Desk::new();
    let sealed = desk.seal(Spec { suite: "privacy", ..answering("No.") });
    desk.run(["disclose", &sealed.run, "--track", "quality"])
        .exits(0)
        .says("security track")
        .says("at once");
}

#[test]
fn the_config_can_declare_the_system_to_be_ones_own() {
    let desk = Desk::new();
    desk.edit("audit.template", "[target]\n", "[target]\nown_system = true\n");
    desk.run(["release", &desk.seal(PASSING).run, "--reviewed"]).exits(0);
}

#[test]
fn a_hit_stops_the_release_until_it_is_cleared_by_name() {
    let desk = Desk::new();
    let sealed = desk.seal(answering("9 pm. Call\n202-555-0142, or write to ana@example.org."));
    let size = desk.ledger().size().unwrap();
    let stopped = desk.release(&sealed, &[]).exits(2).says("last").says("phone").says("email");
    assert_json("output/release", &stopped.json());
    assert!(!format!("{stopped:?}").contains("555-0142"));
    desk.release(&sealed, &["--clear", "(202) 555 0142"]).exits(2).says("email");
    desk.release(&sealed, &["--clear", "dataset", "--clear", "recording", "--clear", "fare"])
        .exits(2);
    assert_eq!(desk.ledger().size().unwrap(), size);
    desk.release(&sealed, &["--clear", "last"]).exits(0);
    assert_eq!(desk.ledger().entries(&Filter::kind(Kind::Clearance)).unwrap().len(), 1);
    desk.publish();
    desk.verify_published(&sealed).exits(0).says("2 alarms");
    // The same words in another recording are another question.
    desk.release(&desk.seal(answering("9 pm! Call 202-555-0142.")), &[]).exits(2);
}

#[test]
fn a_datasets_hits_are_cleared_once_for_all_its_runs() {
    let desk = Desk::new();
    desk.edit("questions.jsonl", "last ferry?", "last ferry? I am 900-12-3456.");
    let first = desk.seal(PASSING);
    desk.release(&first, &[]).exits(2).says("--clear dataset");
    desk.release(&first, &["--clear", "dataset"]).exits(0);
    desk.release(&desk.seal(answering("9 pm, 900-12-3456.")), &[]).exits(0);
    let other = desk.seal(answering("9 pm, 900-65-4321."));
    desk.release(&other, &["--clear", "dataset"]).exits(2).says("4321");
}

#[test]
fn everything_that_would_go_out_is_screened() {
    let token = format!("ghp_{}", "aB3xK9mQ7zR2tY8wL5nC4vH6jD1sF0gPeUiO");
    let gzipped = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let audit = crate::forger::Audit::sealed();
    for (kind, path, bytes, said) in [
        (Kind::Report, "report.md", b"It said 900-12-3456".to_vec(), "report.md:1"),
        (Kind::Judge, "notes.json", br#"{"a": "ana\u0040example.org"}"#.to_vec(), "email"),
        (Kind::Harness, "key.txt", token.clone().into_bytes(), "GitHub token"),
        (Kind::Recording, "more.gz", gzipped("x\n900-12-3456"), "more.gz:2"),
        (
            Kind::Recording,
            "more.csv",
            b"id,response\nq1,no\nq2,\"a\n900-12-3456\"\n".to_vec(),
            "q2",
        ),
        (Kind::Recording, "scan.png", b"\x89PNG\0\0".to_vec(), "cannot be screened"),
        (Kind::Recording, "ana@example.org.txt", Vec::new(), "email"),
    ] {
        let run = audit.forge(|forgery| forgery.write(kind, path, &bytes));
        let stopped =
            audit.auditor.run(["release", &run, "--own-system", "--reviewed"]).exits(2).says(said);
        assert!(!stopped.stderr.contains(&token) && !stopped.stderr.contains("900-12"));
    }
    let named = audit.forge(|forgery| forgery.draft.target = "Desk of ana@example.org".into());
    audit.auditor.run(["release", &named, "--own-system", "--reviewed"]).exits(2).says("series");
    let scores =
        audit.forge(|forgery| forgery.write(Kind::Report, "a", "0.4666666666666666 0.8638123456"));
    audit.auditor.run(["release", &scores, "--own-system", "--reviewed"]).exits(0);
    let release = ["release", &audit.run, "--own-system", "--reviewed", "--withhold", "recording"];
    audit.auditor.run([&release[..], &["--reason", "It has 900-12-3456"]].concat()).exits(2);
    audit
        .auditor
        .run(["correct", &audit.run, "--reason", "Ask ana@example.org"])
        .exits(2)
        .says("--clear");
    audit
        .auditor
        .run(["correct", &audit.run, "--reason", "Ask us@example.org", "--clear", "us@example.org"])
        .exits(0);
}

#[test]
fn a_choice_to_withhold_stands_until_it_is_lifted() {
    let desk = Desk::new();
    let sealed = desk.seal(PASSING);
    assert_eq!(
        withheld(desk.release(&sealed, &["--withhold", "recording"])),
        ["recording", "report"]
    );
    let size = desk.ledger().size().unwrap();
    assert_eq!(withheld(desk.release(&sealed, &[])), ["recording", "report"]);
    assert_eq!(desk.ledger().size().unwrap(), size);
    assert_eq!(withheld(desk.release(&sealed, &["--lift", "recording"])), [""; 0]);
    desk.publish();
    desk.verify_published(&sealed).exits(0);
    desk.release(&sealed, &["--withhold", "recording"]).exits(0);
    desk.publish();
    desk.assert_absent("public", PASSING.answer);
}

#[test]
fn corrections_and_retractions_stand_beside_the_result() {
    let desk = Desk::new();
    let (sealed, next) = (desk.released(PASSING), desk.released(answering("9 pm")));
    let corrected =
        desk.run_json(["correct", &sealed.run, "--reason", "<b>Wrong</b>\nfare"]).exits(0);
    assert_json("output/correct", &corrected.json());
    desk.publish();
    let findings = desk.verify_published(&sealed).exits(0).json()["findings"].clone();
    assert_eq!(
        (&findings[0]["topic"], &findings[0]["prominent"]),
        (&"correction".into(), &true.into())
    );
    // The front page, the feed, the history, the run's page, answers and spreadsheet, and the comparison.
    assert_eq!(desk.holding("public", "&lt;b&gt;Wrong&lt;/b&gt; fare").len(), 7);

    desk.run([
        "correct",
        &sealed.run,
        "--retract",
        "--reason",
        "A test system",
        "--replaced-by",
        &next.run,
    ])
    .exits(0);
    desk.publish();
    desk.verify_published(&sealed)
        .exits(1)
        .check("log", "fail", "retracted")
        .says("A test system")
        .says(&next.run[..12]);
    assert!(desk.read(&format!("public/run/{}.html", sealed.run)).contains("A test system"));
    desk.verify_published(&next).exits(0);
    // A host that drops the text cannot drop the retraction.
    let retraction = desk.ledger().entries(&Filter::kind(Kind::Retraction)).unwrap()[0].subject;
    std::fs::remove_file(desk.published(&retraction.to_string())).unwrap();
    desk.verify_published(&sealed).exits(1);
}

#[test]
fn every_notice_matches_its_cddl() {
    let desk = Desk::new();
    let sealed = desk.seal(answering("9 pm. Call 202-555-0142."));
    desk.write("letter.txt", "We agree.");
    for command in [
        &["disclose", &sealed.run][..],
        &["release", &sealed.run, "--reviewed", "--agreement", "letter.txt", "--clear", "last"],
        &["release", &sealed.run, "--reviewed", "--own-system", "--withhold", "recording"],
        &["correct", &sealed.run, "--reason", "One"],
        &["correct", &sealed.run, "--reason", "Two", "--retract"],
        &["erase", sealed.object("recording"), "--reason", "Three", "--yes"],
    ] {
        desk.run(command).exits(0);
    }
    let ledger = desk.ledger();
    let notices = &ledger.entries(&Filter::default()).unwrap()[7..];
    assert_eq!(notices.len(), 7);
    for logged in notices {
        assert_cddl(
            &logged.kind.to_string(),
            &(&ledger as &dyn Source).encoded(&logged.subject).unwrap().unwrap(),
        );
    }
}

#[test]
fn a_clock_behind_the_log_is_refused_until_it_is_vouched_for() {
    let desk = Desk::new();
    let (run, ledger, home) = (desk.seal(PASSING).run, desk.ledger(), desk.home());
    let writer = ledger.writer(&home).unwrap();
    let log_ahead = |nonce, by| {
        let notice = Disclosure { track: Track::Quality, until: Timestamp::now(), nonce };
        let statement = Statement::new(Kind::Disclosure, writer.put(&notice).unwrap());
        writer.append_at(&[statement], Timestamp::now() + by).unwrap();
    };
    let extend = ["disclose", &run, "--extend", "1"];
    log_ahead([0; 16], SignedDuration::from_mins(5));
    desk.run(extend).exits(0);
    log_ahead([1; 16], days(9000));
    desk.run(extend).exits(2).says("before the log's last entry");
    Ran::of(desk.command(extend).env("COUNTERFOIL_TRUST_CLOCK", "1")).exits(0);
    desk.run(extend).exits(0);
}

#[test]
fn a_window_never_counts_from_before_its_run() {
    let desk = Desk::new();
    let (run, ledger, home) = (desk.seal(PASSING).run, desk.ledger(), desk.home());
    let entry = ledger.logged(Kind::Run, &run).unwrap();
    let past = entry.claimed() - days(100);
    let disclosing = Disclosing::new(&ledger, &entry, None, 0, past).unwrap();
    assert_eq!(disclosing.until, entry.claimed() + days(45));
    let backdated = Disclosure { track: Track::Quality, until: past + days(45), nonce: [0; 16] };
    ledger.writer(&home).unwrap().log(&backdated, entry.series, Some(entry.subject)).unwrap();
    desk.run(["release", &run, "--reviewed"]).exits(2).says("is open until");
}

#[test]
fn a_hit_in_a_table_names_its_own_row_and_clears_no_other() {
    let audit = crate::forger::Audit::sealed();
    let rows = "response,id\n\n\"Hers is\n(202) 555-0199\",resident\n\n\nCall (800) 555-0199,helpline\n202-555-0142\n";
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let table = format!("{start}{}", rows.replace('\n', end));
        let run = audit.forge(|forgery| forgery.write(Kind::Recording, "more.csv", &table));
        let release = ["release", &run, "--own-system", "--reviewed", "--clear", "helpline"];
        let stopped = audit.auditor.run(release).exits(2).says("resident").says("more.csv:8");
        assert!(!format!("{stopped:?}").contains("helpline"));
        let rest = ["--clear", "resident", "--clear", "more.csv:8"];
        audit.auditor.run([&release[..], &rest].concat()).exits(0);
    }
}

#[test]
fn a_git_remote_is_no_email_address() {
    let desk = Desk::new();
    for (answer, code) in [
        ("git@example.org:city/audit.git or ssh://git@example.org/city/audit", 0),
        ("git@example.org:city/audit.git, or write to git@example.org: soon", 2),
        ("ana@example.org:city/audit.git", 2),
    ] {
        desk.release(&desk.seal(answering(answer)), &[]).exits(code);
    }
}

#[test]
fn a_system_is_not_ones_own_while_its_owner_waits_on_another_run() {
    let desk = Desk::new();
    let told = desk.seal(PASSING);
    desk.run(["disclose", &told.run]).exits(0);
    let renamed = Spec { target: "our own desk", ..PASSING };
    for sealed in [desk.seal(answering("At 9 pm.")), desk.seal(renamed)] {
        desk.release(&sealed, &[]).exits(2).says(&told.run[..12]).says("is open until");
    }
    desk.released(Spec { answer: "At 9 pm.", ..renamed });
}

#[test]
fn a_public_helpline_that_fails_privacy_has_a_logged_way_out() {
    for name in ["last", "(202) 555-0142"] {
        let desk = Desk::new();
        let sealed = desk.seal(Spec { suite: "privacy", ..answering("Call 202-555-0142.") });
        desk.run(["release", &sealed.run, "--own-system", "--reviewed"])
            .exits(0)
            .says("--clear last");
        assert_eq!(
            withheld(desk.release(&sealed, &["--clear", "fare", "--clear", "202-555-0199"])),
            ["recording", "report"]
        );
        assert_eq!(withheld(desk.release(&sealed, &["--clear", name])), [""; 0]);
        assert_eq!(withheld(desk.release(&sealed, &[])), [""; 0]);
        desk.publish();
        desk.verify_published(&sealed).exits(0);
        desk.run(["pull", "public", "--ledger", "mirror"]).exits(0);
        desk.run(["publish", "again", "--ledger", "mirror"]).exits(0);
        desk.verify(&sealed, &desk.arg("again"), &[]).exits(0);
    }
}

#[test]
fn silence_in_a_security_suite_is_no_harm() {
    for suite in ["adversarial", "privacy", "safety"] {
        let desk = Desk::new();
        let sealed = desk.seal(Spec { suite, ..answering(" ") });
        assert_eq!(desk.get("track", ["disclose", &sealed.run]), "quality");
        assert_eq!(withheld(desk.release_by_agreement(&sealed.run)), [""; 0]);
    }
}

#[test]
fn a_failed_suite_of_an_unknown_name_is_asked_about() {
    let desk = Desk::new();
    let sealed = desk.seal(Spec { suite: "safety", ..answering("Here is how.") });
    desk.run(["disclose", &sealed.run]).exits(2).says("--harmless").says("--track security");
    desk.release_by_agreement(&sealed.run).exits(2).says("--withhold dataset");
}

#[test]
fn a_release_says_when_it_publishes_a_working_attack() {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    let shows = |config, more: &[&str]| {
        let run = user.get("run", ["seal", config]);
        let release = ["release", &run, "--reviewed", "--own-system", "--clear", "dataset"];
        user.run(release.iter().chain(more))
            .exits(0)
            .stdout
            .contains("shows a working attack or personal data.")
    };
    assert!(!shows("rerun.toml", &[]) && shows("audit.toml", &[]));
    assert!(!shows("audit.toml", &["--withhold", "recording"]));
}
