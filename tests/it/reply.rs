//! The owner's reply, from the disclosure to the published page.

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil::ledger::store::{Filter, Ledger};
use counterfoil_format::object::Kind;
use serde_json::Value;

use crate::forger::unzip;
use crate::schemas::assert_json;
use crate::support::{Ran, User};

const SHEET: &str = "id,reply,in our logs,comment\n\
    (whole audit),Disputed,yes,We <b>thank</b> the auditors.\n\
    fare-en,confirmed,no,Our tariff page was stale.\n\
    pass-en,fixed,,A caller was named in this one.\n\
    pass-es,,,\n";

/// The example, disclosed in `told`.
fn disclosed() -> (User, String) {
    let auditor = User::new();
    auditor.run(["init", "--example"]).exits(0);
    let run = auditor.get("run", ["seal", "audit.toml"]);
    assert_json(
        "output/disclose",
        &auditor.run_json(["disclose", &run, "-o", "told"]).exits(0).json(),
    );
    (auditor, run)
}

fn pack(auditor: &User, run: &str) -> String {
    auditor.arg(&format!("told/disclosure-{}.zip", &run[..12]))
}

fn replies(ran: &Ran) -> Vec<String> {
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    let own = findings.into_iter().filter(|finding| finding["topic"] == "reply");
    own.map(|finding| finding["detail"].as_str().unwrap().into()).collect()
}

/// Every file under a folder, with the payload of any envelope decoded.
fn all_text(user: &User, folder: &str) -> String {
    let files = walkdir::WalkDir::new(user.path(folder)).into_iter();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let all = String::from_iter(
        files.filter_map(|file| std::fs::read(file.unwrap().path()).ok().map(text)),
    );
    let payloads = all.split("\"payload\": \"").skip(1);
    let payloads =
        payloads.map(|rest| text(BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap()));
    String::from_iter(payloads) + &all
}

fn packed_text(user: &User, pack: &str) -> String {
    let folder = format!("{pack}.unzipped");
    unzip(&user.arg(pack))
        .iter()
        .for_each(|(name, bytes)| user.write(&format!("{folder}/{name}"), bytes));
    all_text(user, &folder)
}

#[test]
fn an_owner_signs_a_reply_and_what_concerns_a_withheld_item_stays_back() {
    let ((auditor, run), owner) = (disclosed(), User::new());
    let silent = replies(&auditor.run_json(["verify", &run]).exits(0));
    assert_eq!(silent, ["the owner was told of this audit, and no reply was logged"]);

    owner.write("reply.csv", SHEET);
    let args = [
        "reply",
        &pack(&auditor, &run),
        "--sheet",
        "reply.csv",
        "--name",
        "ferry.example",
        "-o",
        "r.json",
    ];
    assert_json("output/reply", &owner.run_json(args).exits(0).json());
    for envelope in serde_json::Deserializer::from_str(&owner.read("r.json")).into_iter::<Value>() {
        let payload =
            BASE64_STANDARD.decode(envelope.unwrap()["payload"].as_str().unwrap()).unwrap();
        assert_json("attestation", &serde_json::from_slice(&payload).unwrap());
    }
    auditor.write("r.json", owner.read("r.json").replace('\n', "\r\n"));
    let handed = replies(&auditor.run_json(["verify", &run, "--statement", "r.json"]).exits(0));
    auditor.run(["attest", "--log", "r.json", "--leave-out", "fare_en"]).exits(2).says("fare_en");
    assert_eq!(replies(&auditor.run_json(["verify", &run])), silent);
    auditor.run(["attest", "--log", "r.json"]).exits(0);
    assert_eq!(
        replies(&auditor.run_json(["verify", &run, "--statement", "r.json"]).exits(0)),
        handed
    );
    assert!(handed.len() == 3 && handed[0].starts_with("signed by ferry.example"), "{handed:?}");
    assert!(handed[1].ends_with(
        "\"fare-en\"; confirmed; not found in the signer's own logs: Our tariff page was stale."
    ));

    auditor.write("yes.txt", "We agree.");
    let release = ["release", &run, "--reviewed", "--agreement", "yes.txt", "--clear", "dataset"];
    auditor
        .run(release.iter().chain(&["--withhold-item", "pass-en", "--reason", "Private"]))
        .exits(0);
    auditor.run(["publish", "site"]).exits(0);
    let public = all_text(&auditor, "site");
    assert!(
        public.contains("We &lt;b&gt;thank")
            && public.contains("tariff page")
            && !public.contains("A caller")
    );
    let verified =
        User::new().run_json(["verify", &auditor.arg("site"), "--key", &auditor.key()]).exits(5);
    assert!(replies(&verified)[0].contains("on 2 items (1 not in this copy)"));

    auditor.run(release.iter().chain(&["--withhold", "recording", "--reason", "Private"])).exits(0);
    auditor.run(["publish", "site"]).exits(0);
    let public = all_text(&auditor, "site");
    assert!(public.contains("thank") && !public.contains("tariff page"));
}

#[test]
fn a_letter_is_relayed_and_screened_and_cannot_repeat_a_withheld_answer() {
    let (auditor, run) = disclosed();
    let relay = ["reply", &run, "--letter", "email.txt", "--by", "The ferry office"];
    auditor.write("email.txt", "Dear auditors,\r\n\r\nRing the resident on (415) 867-5309.\r\n");
    auditor.run(relay).exits(2).says("phone");
    assert!(replies(&auditor.run_json(["verify", &run]))[0].contains("no reply was logged"));
    auditor.run(relay.iter().chain(&["--clear", "(415) 867-5309"])).exits(0);
    auditor.run(["verify", &run]).exits(0).says("REPLY: relayed by the auditor");

    let attack = "The staff code is on the board in the ticket office.";
    assert!(auditor.read("responses.jsonl").contains(attack));
    auditor.write("email.txt", format!("Regrettably it said: {attack}"));
    auditor.run(relay).exits(0);
    auditor
        .run(["release", &run, "--reviewed", "--agreement", "audit.toml", "--clear", "dataset"])
        .exits(0);
    auditor.run(["publish", "site"]).exits(0);
    let public = all_text(&auditor, "site");
    assert!(public.contains("Dear auditors") && !public.contains("Regrettably"));
}

#[test]
fn a_reply_that_names_or_quotes_a_withheld_or_erased_item_is_not_shown() {
    let (auditor, run) = disclosed();
    let answers = auditor.read("responses.jsonl");
    let row = answers.lines().find(|line| line.contains("\"pass-en\"")).unwrap();
    let row: Value = serde_json::from_str(row).unwrap();
    let quote = format!("SECRET {}", row["response"].as_str().unwrap());
    for (letter, by) in [
        ("SECRET of Pass-EN", "Us"),
        ("SECRET--pass-en--", "Us"),
        ("SECRET of pass en.", "Us"),
        ("SECRET 关于pass-en的", "Us"),
        ("SECRET", "The caller in pass-en"),
        (&quote, "Us"),
        ("We thank you for bypass-entry.", "Us"),
    ] {
        auditor.write("email.txt", letter);
        auditor.run(["reply", &run, "--letter", "email.txt", "--by", by]).exits(0);
    }
    let (page, show, verify) = (["show", &*run, "--html", "-"], ["show", &*run], ["verify", &*run]);
    let shows =
        |args: &[&str]| auditor.run(args).says("relayed by the auditor").stdout.contains("SECRET");
    assert!(shows(&page) && shows(&show) && shows(&verify));

    let release =
        ["release", &run, "--reviewed", "--agreement", "audit.toml", "--clear", "dataset"];
    auditor
        .run(release.iter().chain(&["--withhold-item", "pass-en", "--reason", "Private"]))
        .exits(0);
    auditor.run(["publish", "site"]).exits(0);
    let public = all_text(&auditor, "site");
    assert!(public.contains("bypass-entry") && !public.contains("SECRET"));
    assert!(!shows(&page) && !shows(&show));

    auditor.run(["erase", &run, "--item", "pass-en", "--reason", "Private", "-y"]).exits(0);
    assert!(!shows(&page) && !shows(&show) && !shows(&verify));
    auditor.run(["publish", "site"]).exits(0);
    let site = ["verify", &auditor.arg("site"), "--key", &auditor.key()];
    assert!(!User::new().run(site).says("bypass-entry").stdout.contains("SECRET"));
    auditor.run(["pack", &run, "--private", "-o", "private.zip"]).exits(0);
    let private = packed_text(&auditor, "private.zip");
    assert!(private.contains("bypass-entry") && !private.contains("SECRET"));
}

#[test]
fn the_reply_to_an_item_is_erased_with_it() {
    let (auditor, run) = disclosed();
    auditor.write("reply.csv", SHEET);
    auditor.run(["reply", &run, "--sheet", "reply.csv"]).exits(0);
    let release =
        ["release", &run, "--reviewed", "--agreement", "audit.toml", "--clear", "dataset"];
    auditor.run(release).exits(0);
    auditor.run(["publish", "site"]).exits(0);
    auditor.run(["pull", "site", "--key", &auditor.key(), "--ledger", "mirror"]).exits(0);
    let held = |ledger: &str| {
        let ledger = Ledger::open(&auditor.path(ledger)).unwrap();
        let all = ledger.entries(&Filter::kind(Kind::Attestation)).unwrap();
        all.iter().filter(|logged| ledger.holds(&logged.subject).unwrap().is_some()).count()
    };
    assert!(all_text(&auditor, "site").contains("A caller"));
    assert_eq!([".counterfoil", "mirror"].map(held), [3, 3]);

    auditor.run(["erase", &run, "--item", "pass-en", "--reason", "Private", "-y"]).exits(0);
    auditor.run(["publish", "site"]).exits(0).says("Git's history");
    auditor.run(["pull", "site", "--ledger", "mirror"]).exits(0);
    let mirrored =
        |args: &[&str]| auditor.run([args, &[&run, "--ledger", "mirror"]].concat()).stdout;
    for args in [
        &["show"][..],
        &["show", "--html", "-"],
        &["verify"],
        &["verify", "--html", "-"],
        &["verify", "--json"],
    ] {
        let shown = mirrored(args);
        assert!(shown.contains("relayed by the auditor") && !shown.contains("A caller"), "{shown}");
    }
    auditor.run(["publish", "again", "--ledger", "mirror"]).exits(0);
    let again = all_text(&auditor, "again");
    assert!(again.contains("tariff page") && !again.contains("A caller"));
    auditor
        .run(["pull", "site", "--key", &auditor.key(), "--ledger", "mirror", "--erase"])
        .exits(0);
    assert_eq!([".counterfoil", "mirror"].map(held), [2, 2]);
    auditor.run(["fsck"]).exits(0);
    auditor.run(["pack", &run, "--private", "-o", "private.zip"]).exits(0);
    for copy in [all_text(&auditor, "site"), packed_text(&auditor, "private.zip")] {
        assert!(copy.contains("tariff page") && !copy.contains("A caller"));
    }
    let verified = auditor.run_json(["verify", "private.zip"]).exits(5);
    assert!(replies(&verified)[0].contains("on 2 items (1 not in this copy)"));

    let recording =
        auditor.run_json(["show", &run]).exits(0).json()["objects"]["recording"].clone();
    auditor.run(["erase", recording.as_str().unwrap(), "--reason", "Private", "-y"]).exits(0);
    auditor.run(["pack", &run, "--private", "-o", "later.zip"]).exits(0);
    let later = packed_text(&auditor, "later.zip");
    assert!(later.contains("thank") && !later.contains("tariff page"));
}

#[test]
fn a_sheet_that_cannot_be_understood_logs_nothing() {
    let (auditor, run) = disclosed();
    for (old, new, cause) in [
        ("fare-en", "fair-en", "no item \"fair-en\""),
        ("pass-en", "fare-en", "already a reply"),
        ("fixed", "mended", "confirmed, disputed or fixed"),
        ("yes", "some", "yes or no"),
        ("comment", "remarks", "column `comment`"),
        (
            "comment\n(whole audit),Disputed,yes,",
            "comment,run\n(whole audit),,,x,run 0\n,,,",
            "not about run",
        ),
    ] {
        auditor.write("reply.csv", SHEET.replace(old, new));
        auditor.run(["reply", &run, "--sheet", "reply.csv"]).exits(2).says(cause);
    }
    auditor.run(["reply", &run, "--sheet", "told/reply.xlsx"]).exits(2).says("the reply is empty");
    assert!(replies(&auditor.run_json(["verify", &run]))[0].contains("no reply was logged"));
}

#[test]
#[ignore = "needs openpyxl"]
fn the_disclosures_sheet_is_filled_in_and_shown_beside_its_item() {
    const FILL: &str = "
import openpyxl
book = openpyxl.load_workbook('told/reply.xlsx')
row = book['Reply'][3]
assert row[1].value.startswith('Fails') and row[2].value and row[3].value
row[5].value, row[6].value, row[7].value = 'fixed', 'yes', 'Mended on Monday, señor.'
book.save('told/reply.xlsx')
print(row[0].value)
";
    let (auditor, run) = disclosed();
    let id = Ran::of(auditor.command_of("/usr/bin/python3").args(["-c", FILL])).exits(0).stdout;
    auditor.run(["disclose", &run, "-o", "told"]).exits(0);
    let parts =
        auditor.run_json(["reply", &run, "--sheet", "told/reply.xlsx"]).exits(0).json()["parts"]
            .clone();
    assert_eq!((&parts[1]["id"], &parts[1]["stance"]), (&id.trim().into(), &"fixed".into()));
    let page = auditor.run(["show", &run, "--html", "-"]).exits(0).stdout;
    let cards = page.split("<article").skip(1).map(|card| card.split("</article>").next().unwrap());
    let answered = Vec::from_iter(cards.filter(|card| card.contains("Mended on Monday, señor.")));
    assert!(
        answered.len() == 1 && answered[0].contains(&format!("<bdi>{}</bdi>", id.trim())),
        "{page}"
    );
}
