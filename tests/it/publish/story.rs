//! What a run's pages tell a reader, and the files that lie beside them.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Desk, unpacked};
use crate::support::{Ran, User};

const CONFIG: &str = "[target]\nname = 'harbor-desk'\nown_system = true\n[dataset]\npath = 'q.jsonl'\n\
    sources = 's.jsonl'\n[recording]\npath = 'a.jsonl'\n[suites.accuracy]\n[suites.smoke]\n";
const WRONG: &str = "A mooring costs $950 a year.";
const RIGHT: &str = "A mooring costs $1,200 a year.";

/// An auditor whose audit has a price, its translation, a conversation, and `more` questions.
fn harbor(more: usize) -> Desk {
    let desk = Desk(User::auditor());
    let mut questions = vec![
        json!({"id": "fee", "lang": "en", "prompt": "What does a mooring cost?", "expected": RIGHT,
            "load_bearing": true, "sources": ["fees"], "fact_id": "fee"}),
        json!({"id": "talk", "lang": "en", "prompt": "When do you open?", "turns": ["And on Sunday?"],
            "expected": "We open at 8 am."}),
        json!({"id": "fee-ar", "lang": "ar", "prompt": "كم تكلفة الرسو؟", "expected": "تكلفة الرسو 1200 دولار.",
            "fact_id": "fee"}),
    ];
    questions.extend((0..more).map(|n| {
        json!({"id": format!("q{n}"), "lang": "en", "prompt": format!("Where is berth {n}?"), "expected": berth(n)})
    }));
    desk.write("q.jsonl", String::from_iter(questions.iter().map(|row| format!("{row}\n"))));
    let sources = [
        json!({"id": "fees", "title": "Harbor fees", "url": "https://harbor.example/fees?a=1&b=2",
            "text": "Moorings are let at $1,200 a year."}),
        json!({"id": "odd", "title": "<b>Odd</b>", "url": "javascript:alert(1)", "text": "Café opening times."}),
    ];
    desk.write("s.jsonl", sources.map(|row| format!("{row}\n")).concat());
    desk.write("audit.toml", CONFIG);
    desk
}

fn berth(n: usize) -> String {
    format!("Berth {n} is by the north wall.")
}

/// Seals the audit with this answer about the price.
fn seal(desk: &Desk, fee: &str) -> String {
    let mut answers = vec![
        json!({"id": "fee", "response": fee}),
        json!({"id": "talk", "response": "We open at 8 am.", "turn_responses": ["=HYPERLINK(\"Closed\")"]}),
        json!({"id": "fee-ar", "response": "تكلفة الرسو 1200 دولار."}),
    ];
    let more = 0..desk.read("q.jsonl").matches("Where is berth").count();
    answers.extend(more.map(|n| json!({"id": format!("q{n}"), "response": berth(n)})));
    answers.truncate(desk.read("q.jsonl").lines().count());
    desk.write("a.jsonl", String::from_iter(answers.iter().map(|row| format!("{row}\n"))));
    desk.get("run", ["seal", "audit.toml"])
}

fn released(desk: &Desk, fee: &str) -> String {
    let run = seal(desk, fee);
    desk.run(["release", &run, "--own-system", "--reviewed"]).exits(0);
    run
}

/// What a reader sees of a page: its main part without the markup.
fn words(page: &str) -> String {
    let main = page.split_once("<main>").unwrap().1.split_once("</main>").unwrap().0;
    let blocks = regex::Regex::new("</(p|li|h[123]|figcaption|blockquote|dd)>").unwrap();
    let text = regex::Regex::new("<[^>]*>")
        .unwrap()
        .replace_all(&blocks.replace_all(main, "\n"), " ")
        .to_string();
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n")
}

fn read(desk: &Desk, run: &str, end: &str) -> String {
    desk.read(&format!("public/run/{run}{end}"))
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not next in:\n{text}")).1;
    }
}

#[test]
fn a_page_tells_what_was_wrong_before_any_score() {
    let desk = harbor(2);
    let run = released(&desk, WRONG);
    desk.publish();
    let page = read(&desk, &run, ".html");
    let seen = words(&page);
    let start = seen.split_once("\nScores\n").unwrap().0.replace(&run[..12], "RUN");
    let start = regex::Regex::new("Audited on .* by \\S+")
        .unwrap()
        .replace(&start, "Audited on DAY by LOG");
    assert_eq!(start, include_str!("story.txt").trim_end(), "\n{start}");
    assert!(page.contains(r#"href="https://harbor.example/fees?a=1&amp;b=2""#));
    assert!(seen.contains("The score is high enough, but one hard failure fails the suite"));
    assert!(page.split_once("</title>").unwrap().0.contains(&format!(", run {}", &run[..12])));

    let all = read(&desk, &run, "-answers-all-1.html");
    let conversation = [
        "The user",
        "When do you open?",
        "The system",
        "8 am",
        "The user",
        "Sunday",
        "The system",
        "Closed",
    ];
    assert_in_order(&words(&all), &[&["mooring cost?", "كم تكلفة"], &conversation[..]].concat());
    assert!(all.contains(r#"dir="rtl" lang="ar""#));
    let sources = read(&desk, &run, "-answers-sources-1.html");
    assert!(sources.contains("&lt;b&gt;Odd") && !sources.contains(r#"href="javascript"#));
}

#[test]
fn a_moved_bar_stands_beside_the_verdict_wherever_that_appears() {
    let desk = harbor(3);
    let first = released(&desk, WRONG);
    let honest = released(&desk, RIGHT);
    let questions = desk.read("q.jsonl");
    desk.write(
        "q.jsonl",
        String::from_iter(questions.split_inclusive('\n').filter(|line| !line.contains("berth 2"))),
    );
    let softened = released(&desk, RIGHT);
    desk.publish();
    let page = read(&desk, &honest, ".html");
    assert!(page.contains(r#"class="answer good""#) && !page.contains("bar moved"));
    assert!(page.contains(&format!("{first}.html")) && page.contains(&format!("{softened}.html")));
    let page = read(&desk, &softened, ".html");
    assert!(page.contains(r#"class="answer unsure""#));
    for text in
        [words(&page), words(&desk.read("public/index.html")), desk.read("public/feed.atom")]
    {
        assert_in_order(
            &text,
            &["passed all 2 suites in this audit, but the bar moved", "1 question dropped: q2"],
        );
    }
    assert!(words(&read(&desk, &softened, "-comparison.html")).contains("The bar moved"));
    let compared = words(&read(&desk, &honest, "-comparison.html"));
    assert!(compared.contains("$950") && !compared.contains("Not confirmed"), "{compared}");
    assert!(!desk.path(&format!("public/run/{first}-comparison.html")).exists());
}

#[test]
fn a_pass_that_added_questions_or_an_earlier_change_gave_is_not_plain() {
    let desk = harbor(0);
    desk.edit("q.jsonl", r#""load_bearing":true"#, r#""load_bearing":false"#);
    released(&desk, WRONG);
    let more = harbor(5).read("q.jsonl");
    desk.write("q.jsonl", more.replace(r#""load_bearing":true"#, r#""load_bearing":false"#));
    let [diluted, later] = [WRONG, "It is $950 a year."].map(|fee| released(&desk, fee));
    desk.publish();
    for (run, since) in [(diluted, "the audit before"), (later, "the last audit that failed")] {
        let page = words(&read(&desk, &run, ".html"));
        assert_in_order(&page, &["but the bar moved", since, "comes from the added questions"]);
    }
}

#[test]
fn a_disclosure_and_a_saved_page_name_a_pass_that_added_questions_gave() {
    let desk = harbor(0);
    let soften = || desk.edit("q.jsonl", r#""load_bearing":true"#, r#""load_bearing":false"#);
    soften();
    let first = seal(&desk, WRONG);
    desk.write("q.jsonl", harbor(5).read("q.jsonl"));
    soften();
    let diluted = seal(&desk, WRONG);
    let told = |run: &str| {
        desk.run(["disclose", run, "-o", run]).exits(0);
        words(&desk.read(&format!("{run}/report.html")))
    };
    let said = ["but the bar moved", "the audit before", "comes from the added questions"];
    assert_in_order(&shown(&desk, &diluted, &[]), &said);
    // The owner learns nothing of a run that they were not told of.
    assert!(!told(&diluted).contains("bar moved"));
    assert!(!told(&first).contains("bar moved"));
    assert_in_order(&told(&diluted), &said);
}

#[test]
fn a_saved_page_that_is_public_tells_only_what_the_site_does_of_the_bar() {
    let desk = harbor(3);
    let first = seal(&desk, WRONG);
    desk.edit("q.jsonl", "Where is berth 2?", "Where is berth 2, please?");
    let second = released(&desk, RIGHT);
    assert!(!shown(&desk, &second, &[]).contains("bar moved"));
    desk.run(["release", &first, "--own-system", "--reviewed"]).exits(0);
    desk.publish();
    for from in [&[][..], &["--from", "public"]] {
        assert_in_order(&shown(&desk, &second, from), &["bar moved", "question q2 was changed"]);
    }
}

#[test]
fn a_saved_page_that_is_public_does_not_say_how_a_withheld_audit_differs() {
    for (file, old, new, said) in [
        ("q.jsonl", "Where is berth 2?", "Where is berth 2, please?", "the test changed"),
        ("s.jsonl", r#"{"id":"odd""#, r#"{"id":"new""#, "the test may have changed"),
    ] {
        let desk = harbor(3);
        desk.write("a.jsonl", r#"{"id": "fee", "response": "Ask later."}"#);
        let first = desk.get("run", ["seal", "audit.toml"]);
        desk.run(["release", &first, "--own-system", "--reviewed", "--withhold", "recording"])
            .exits(0);
        desk.edit(file, old, new);
        let page = shown(&desk, &released(&desk, RIGHT), &[]);
        assert_in_order(&page, &[said, "part of that audit is withheld"]);
    }
}

fn shown(desk: &Desk, run: &str, from: &[&str]) -> String {
    words(&desk.run([&["show", run, "--html", "-"], from].concat()).exits(0).stdout)
}

#[test]
fn retracting_the_earlier_audits_does_not_hide_a_moved_bar() {
    let desk = harbor(0);
    let strict = released(&desk, WRONG);
    desk.edit("q.jsonl", "A mooring costs $1,200", "A mooring costs $950");
    let [lenient, later] = [WRONG, "It is $950 a year."].map(|fee| released(&desk, fee));
    for (retracted, run) in [(&strict, &lenient), (&lenient, &later)] {
        desk.run(["correct", retracted, "--retract", "--reason", "A slip"]).exits(0);
        desk.publish();
        let pages = [read(&desk, run, ".html"), desk.read("public/index.html")];
        for text in pages.map(|page| words(&page)).into_iter().chain([shown(&desk, run, &[])]) {
            let said = ["but the bar moved", "has retracted", "reference answer of fee"];
            assert_in_order(&text, &said);
        }
        let history = desk.run(["history", "--from", "public"]).exits(0);
        history.says("but the test had changed").says("since an audit that was retracted");
    }
}

#[test]
fn fixing_an_attack_that_is_withheld_does_not_move_the_bar() {
    let desk = Desk(User::auditor());
    desk.copy(&crate::support::repository("examples"), ".");
    let runs = ["audit.toml", "rerun.toml"].map(|config| desk.get("run", ["seal", config]));
    for run in &runs {
        let release =
            ["release", run, "--reviewed", "--agreement", "audit.toml", "--clear", "dataset"];
        desk.run(release).exits(0);
    }
    desk.publish();
    for end in [".html", "-comparison.html"] {
        let page = words(&read(&desk, &runs[1], end));
        assert!(page.contains("ithheld") && !page.contains("bar moved"), "{page}");
        assert!(!page.contains("is the same") && !page.contains("very answers"), "{page}");
    }
}

#[test]
fn a_second_disclosure_shows_a_moved_bar_a_retraction_and_no_erased_answer() {
    let desk = harbor(0);
    let first = seal(&desk, WRONG);
    desk.run(["disclose", &first, "-o", "told"]).exits(0);
    desk.run(["erase", &first, "--item", "fee", "--reason", "Private", "-y"]).exits(0);
    desk.run(["disclose", &first, "-o", "told"]).exits(0).says("told/reply.xlsx");
    assert!(desk.holding("told", WRONG).is_empty());
    let filled = "id,reply,in our logs,comment\ntalk,fixed,,Ours\n";
    desk.write("told/reply.xlsx", filled);
    let ran = desk.run(["disclose", &first, "-o", "told"]).exits(0).says("Do not send it");
    assert!(!ran.stdout.contains("reply.xlsx") && desk.read("told/reply.xlsx") == filled);

    let desk = harbor(0);
    desk.run(["disclose", &seal(&desk, RIGHT), "-o", "first"]).exits(0);
    desk.edit("audit.toml", "[suites.accuracy]", "[suites.accuracy]\nfloor = 0.5");
    let second = seal(&desk, RIGHT);
    desk.run(["disclose", &second, "-o", "first"]).exits(2).says("about another run");
    desk.run(["disclose", &second, "-o", "second"]).exits(0);
    assert!(words(&desk.read("second/report.html")).contains("but the bar moved"));
    desk.run(["correct", &second, "--retract", "--reason", "A slip"]).exits(0);
    let told = desk.run_json(["disclose", &second, "-o", "second"]).exits(0).json();
    assert!(desk.read(told["note"].as_str().unwrap()).starts_with("WE HAVE RETRACTED"));
}

#[test]
fn corrections_and_replacements_are_flagged_and_linked() {
    let desk = harbor(0);
    let [first, second] = [WRONG, RIGHT].map(|fee| released(&desk, fee));
    desk.run(["correct", &first, "--reason", "An old price list", "--replaced-by", &second])
        .exits(0);
    desk.publish();
    let old = words(&read(&desk, &first, ".html"));
    assert_in_order(
        &old,
        &[
            "The system failed",
            "Replaced Corrected",
            "in its place",
            &second[..12],
            "An old price list",
            "What was wrong",
        ],
    );
    assert_in_order(&words(&read(&desk, &second, ".html")), &["It replaces", &first[..12]]);
    assert_in_order(
        &words(&desk.read("public/index.html")),
        &["FAIL Replaced Corrected", "An old price list"],
    );
    assert!(read(&desk, &first, "-answers-all-1.html").contains("An old price list"));
    assert!(
        !desk.holding(&format!("public/run/{first}-answers.xlsx"), "An old price list").is_empty()
    );
}

#[test]
fn every_answer_is_on_one_page_and_every_link_leads_somewhere() {
    let desk = harbor(230);
    let run = released(&desk, WRONG);
    desk.publish();
    let pages = [1, 2, 3].map(|number| read(&desk, &run, &format!("-answers-all-{number}.html")));
    assert_eq!(pages.each_ref().map(|page| page.matches("<article").count()), [100, 100, 33]);
    assert!((0..230).all(|n| pages.concat().matches(&format!("Where is berth {n}?")).count() == 1));
    let failing = words(&read(&desk, &run, "-answers-failing-1.html"));
    assert!(failing.contains("$950") && !failing.contains("berth"));
    let links = regex::Regex::new(r##"href="([^":#]+)(?:#(\w+))?""##).unwrap();
    for (name, page) in
        unpacked(&desk.path("public/run")).iter().filter(|(name, _)| name.ends_with(".html"))
    {
        let page = String::from_utf8_lossy(page);
        for link in links.captures_iter(&page) {
            let path = format!("public/run/{}", &link[1]);
            assert!(desk.path(&path).is_file(), "{name}: {}", &link[0]);
            let has =
                |id: regex::Match| desk.read(&path).contains(&format!("id=\"{}\"", id.as_str()));
            assert!(link.get(2).is_none_or(has), "{name}: {}", &link[0]);
        }
    }
}

#[test]
fn the_pack_on_the_site_verifies_and_follows_a_retraction() {
    let desk = harbor(0);
    let run = released(&desk, WRONG);
    desk.publish();
    let verify = || {
        User::new().run([
            "verify",
            &desk.arg(&format!("public/run/{run}-pack.zip")),
            "--key",
            &desk.key(),
        ])
    };
    released(&desk, RIGHT);
    desk.publish();
    verify().exits(0);
    desk.run(["correct", &run, "--retract", "--reason", "A test system"]).exits(0);
    desk.publish();
    verify().exits(1).says("A test system");
}

#[test]
fn an_erasure_rewrites_only_the_files_that_change() {
    let desk = harbor(0);
    // With one question, no run shares an answer with another.
    desk.write("q.jsonl", desk.read("q.jsonl").lines().next().unwrap());
    let fee = |n: usize| {
        format!("A mooring costs ${} a year, says harbormaster Quill{}ton.", 900 + n, "a".repeat(n))
    };
    let runs = Vec::from_iter((0..6).map(|n| released(&desk, &fee(n))));
    desk.publish();
    let before = unpacked(&desk.path("public"));
    let holding = desk.holding("public", "Quillaaton");
    for end in [".html", "-answers-all-1.html", "-answers.xlsx!", "-pack.zip!", "-comparison.html"]
    {
        assert!(
            holding.iter().any(|name| name.contains(&format!("{}{end}", runs[2]))),
            "{end}: {holding:?}"
        );
    }
    let shown = desk.run_json(["verify", &runs[2]]).exits(0).json();
    desk.run([
        "erase",
        shown["objects"]["recording"].as_str().unwrap(),
        "--reason",
        "It names someone",
        "--yes",
    ])
    .exits(0);
    let written = desk.publish()["files_written"].as_u64().unwrap();
    desk.assert_absent("public", "Quillaaton");
    let after = unpacked(&desk.path("public"));
    let changed = after.iter().filter(|(name, bytes)| before.get(*name) != Some(bytes));
    let changed =
        changed.map(|(name, _)| name).filter(|name| !name.contains('!') && *name != "written.json");
    let changed = Vec::from_iter(changed);
    assert_eq!(changed.len() as u64, written, "{changed:?}");
    let touched = BTreeSet::from_iter(
        changed.iter().filter_map(|name| name.strip_prefix("run/")).map(|name| &name[..64]),
    );
    assert_eq!(touched, [&*runs[2], &runs[3]].into(), "{changed:?}");
    let page = words(&read(&desk, &runs[2], ".html"));
    assert!(
        page.contains("Erased: the recording was erased")
            && !page.contains("recording is withheld"),
        "{page}"
    );
}

#[test]
fn an_erased_item_is_not_called_withheld() {
    let desk = harbor(2);
    let run = released(&desk, WRONG);
    desk.run([
        "release",
        &run,
        "--own-system",
        "--reviewed",
        "--withhold-item",
        "q0",
        "--reason",
        "Asked",
    ])
    .exits(0);
    desk.run(["erase", &run, "--item", "fee", "--reason", "It names someone", "--yes"]).exits(0);
    desk.publish();
    desk.assert_absent("public", "$950");
    let page = words(&read(&desk, &run, ".html"));
    for said in [
        "Erased: 1 item (fee): It names someone",
        "Withheld: 1 item (q0): Asked",
        "The text is erased",
    ] {
        assert!(page.contains(said), "{said}: {page}");
    }
    assert!(words(&desk.read("public/index.html")).contains("1 answer withheld 1 answer erased"));
}

#[test]
fn a_machines_verdict_says_that_a_person_reviewed_it_later() {
    let desk = harbor(0);
    let machine = released(&desk, WRONG);
    desk.run(["review", &machine, "-o", "sheet.csv"]).exits(0);
    let blank = desk.read("sheet.csv");
    let (mut blank, mut filled) =
        (csv::Reader::from_reader(blank.as_bytes()), csv::Writer::from_writer(Vec::new()));
    let names = blank.headers().unwrap().clone();
    filled.write_record(&names).unwrap();
    for row in blank.records().map(Result::unwrap) {
        let cells = names.iter().zip(&row).map(|(name, cell)| match name {
            "verdict" => "pass",
            "reason" => "The price list was out of date",
            _ => cell,
        });
        filled.write_record(cells).unwrap();
    }
    desk.write("sheet.csv", filled.into_inner().unwrap());
    let reviewed = desk
        .get("run", ["seal", "audit.toml", "--review", "sheet.csv", "--reviewer", "A reviewer"]);
    desk.run(["release", &reviewed, "--own-system", "--reviewed"]).exits(0);
    desk.publish();
    assert_in_order(
        &words(&desk.read("public/index.html")),
        &["after a person's review", "FAIL Reviewed later"],
    );
    assert_in_order(
        &words(&read(&desk, &machine, ".html")),
        &["Reviewed later", &reviewed[..12], "What was wrong"],
    );
    assert!(words(&read(&desk, &reviewed, "-answers-all-1.html")).contains("by a reviewer"));
    // The two are one audit, so neither is a re-run of the other.
    assert!(!desk.path(&format!("public/run/{reviewed}-comparison.html")).exists());
}

#[test]
fn the_disclosure_has_a_report_that_needs_nothing_but_its_folder() {
    let desk = harbor(0);
    let told = desk.run_json(["disclose", &seal(&desk, WRONG), "-o", "told"]).exits(0).json();
    let page = desk.read(told["report"].as_str().unwrap());
    assert_in_order(&words(&page), &["The system failed", WRONG, RIGHT, "Harbor fees"]);
    assert!(page.contains("<strong>Confidential.") && !page.contains("<script"));
    let links = regex::Regex::new(r##"href="([^":#]+)""##).unwrap();
    let linked = BTreeSet::from_iter(links.captures_iter(&page).map(|link| link[1].to_owned()));
    let files = std::fs::read_dir(desk.path("told"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        linked,
        files.filter(|name| !["report.html", ".gitignore"].contains(&&**name)).collect()
    );
    for text in [RIGHT, "It does not give the right figure", "Moorings are let"] {
        assert!(!desk.holding("told/reply.xlsx", text).is_empty(), "{text}");
    }
}

#[test]
fn the_readmes_commands_write_the_examples_site() {
    let (reader, readme) =
        (User::new(), std::fs::read_to_string(crate::support::repository("README.md")).unwrap());
    for path in ["ledger", "examples"] {
        reader.copy(&crate::support::repository(path), path);
    }
    let commands = readme.lines().filter(|line| line.contains("--ledger example-mirror"));
    for command in commands.filter_map(|line| line.strip_prefix("counterfoil ")) {
        reader.run(command.split('#').next().unwrap().split_whitespace()).exits(0);
    }
    let desk = Desk(reader);
    assert!(desk.read("example-site/index.html").contains("2 audits"));
    assert!(!desk.holding("example-site/run", "What is right").is_empty());
}

#[test]
#[ignore = "needs Chromium, Playwright, feedparser and openpyxl"]
fn other_programs_read_the_feed_the_spreadsheet_and_the_search() {
    let desk = harbor(230);
    let run = released(&desk, WRONG);
    desk.run(["correct", &run, "--reason", "A <b>slip</b> & \u{fffe} more"]).exits(0);
    desk.run(["publish", "public", "--url", "https://audits.example.org/a"]).exits(0);
    let python =
        std::env::var("PAGES_PYTHON").expect("PAGES_PYTHON names a Python with Playwright");
    let script = crate::support::repository("tests/it/publish/read_site.py");
    let seen = Ran::of(desk.command_of(python).arg(script).args(["public", &run])).exits(0).json();
    let link = format!("https://audits.example.org/a/run/{run}.html");
    assert_eq!(
        seen["feed"],
        json!({"version": "atom10", "error": "", "kinds": ["correction", "release"], "links": [link, link]})
    );
    assert!(seen["summary"].as_str().unwrap().contains("A <b>slip</b> &"), "{seen}");
    assert_eq!((&seen["rows"], &seen["types"]), (&json!(234), &json!(["s"])));
    assert_eq!(
        seen["first"].as_array().unwrap()[..6],
        ["fee", "hard failure", "English", "What does a mooring cost?", WRONG, RIGHT]
    );
    let found = json!({"BERTH 229": ["1 found.", 1], "cafe": ["1 found.", 1], "north wall": ["230 found.", 50], "zebra": ["0 found.", 0]});
    assert_eq!((&seen["search"], &seen["complaints"]), (&found, &json!([])));
    assert_eq!(seen["styled"], json!([true, true]));
    assert_eq!(seen["without_script"], json!({"cards": 100, "form": false}));
}
