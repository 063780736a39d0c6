//! The last gate: what is withheld or erased stays back in whatever form it is sealed again.

use counterfoil_format::object::Kind;
use serde_json::json;

use super::{Desk, PASSING, Spec, answering, traces, unpacked, withheld};
use crate::forger::Audit;
use crate::schemas::assert_json;
use crate::support::{Ran, User};

const SECRET: &str = "José Ibarra & his son were \"evicted\" from the harbor house";

fn erase(user: &User, address: &str) -> Ran {
    user.run_json(["erase", address, "--reason", "A resident asked", "--yes"]).exits(0)
}

/// Seals a run of the built-in grader, with a question and an answer for each item.
pub fn seal_rows(user: &User, target: &str, rules: u32, rows: &[[&str; 3]]) -> Ran {
    let row = |[id, prompt, response]: &[&str; 3]| {
        let asked = json!({"id": id, "lang": "en", "behavior": "answer", "prompt": prompt});
        (format!("{asked}\n"), format!("{}\n", json!({"id": id, "response": response})))
    };
    let (questions, answers): (String, String) = rows.iter().map(row).unzip();
    user.write("q.jsonl", questions);
    user.write("a.jsonl", answers);
    user.write(
        "rows.toml",
        format!(
            "[target]\nname = {target:?}\nown_system = true\n[dataset]\npath = 'q.jsonl'\n\
             [recording]\npath = 'a.jsonl'\n[judge]\nrules = {rules}\n[suites.smoke]\n"
        ),
    );
    user.run_json(["seal", "rows.toml"]).exits(0)
}

pub fn run_of(sealed: Ran) -> String {
    sealed.json()["run"].as_str().unwrap().into()
}

pub fn release(user: &User, run: &str, more: &[&str]) -> Ran {
    user.run_json([&["release", run, "--reviewed", "--own-system"], more].concat())
}

#[test]
fn a_copy_is_known_in_any_object_and_any_format() {
    let zipped = |name: &str, text: &str| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file(name, zip::write::SimpleFileOptions::DEFAULT).unwrap();
        std::io::Write::write_all(&mut zip, text.as_bytes()).unwrap();
        zip.finish().unwrap().into_inner()
    };
    let markup = "<p>Jos&#233; <b>Ibarra</b> &amp; his son were &quot;evicted&quot; from the harbor house</p>";
    let copies: [(Kind, &str, Vec<u8>, &str); 8] = [
        (
            Kind::Recording,
            "a.json",
            json!([SECRET]).to_string().replace('é', "\\u00e9").into(),
            "a.json:1",
        ),
        (
            Kind::Recording,
            "a.csv",
            format!("id;said\rq1;no\rq2;\"{}\"\r", SECRET.replace('"', "\"\"")).into(),
            "q2",
        ),
        (
            Kind::Dataset,
            "a.txt",
            format!("Notes\r\n{}", SECRET.to_uppercase().replace(' ', "\r\n")).into(),
            "a.txt:2",
        ),
        (Kind::Report, "a.html", markup.into(), "a.html:1"),
        (
            Kind::Judge,
            "a.xlsx",
            zipped("xl/sharedStrings.xml", markup),
            "a.xlsx/xl/sharedStrings.xml:1",
        ),
        (Kind::Harness, "a.py", encoding_rs::WINDOWS_1252.encode(SECRET).0.into(), "a.py:1"),
        (
            Kind::Report,
            "a.txt",
            "\u{feff}"
                .encode_utf16()
                .chain(SECRET.encode_utf16())
                .flat_map(u16::to_le_bytes)
                .collect(),
            "a.txt:1",
        ),
        (
            Kind::Report,
            "Jose-Ibarra-his-son-were-evicted-from-the-harbor-house.txt",
            Vec::new(),
            "report",
        ),
    ];
    for is_erased in [false, true] {
        let audit = Audit::sealed();
        let user = &audit.auditor;
        let first = seal_rows(user, "another desk", 2, &[["who", "Who left?", SECRET]]).json();
        match is_erased {
            true => drop(erase(user, first["objects"]["recording"].as_str().unwrap())),
            false => drop(
                release(user, first["run"].as_str().unwrap(), &["--withhold", "recording"])
                    .exits(0),
            ),
        }
        for (kind, path, bytes, place) in &copies {
            let run = audit.forge(|forgery| forgery.write(*kind, path, bytes));
            let released = release(user, &run, &[]).exits(0).says("--common");
            assert!(!format!("{released:?}").to_lowercase().contains("ibarra"));
            let found = released.json()["same_text"].take();
            assert_eq!([&found[0]["object"], &found[0]["name"]], [&json!(kind), &json!(place)]);
            assert_json("output/release", &released.json());
            assert!(withheld(released).contains(&kind.to_string()), "{path}");
        }
    }
}

#[test]
fn erase_lists_each_copy_and_the_next_publish_takes_them_down() {
    let desk = Desk::new();
    let first = desk.released(answering(SECRET));
    let again = format!("At 9 pm. {SECRET}.");
    let second = desk.released(Spec { target: "another desk", ..answering(&again) });
    let clean = desk.released(PASSING);
    desk.run(["correct", &clean.run, "--reason", SECRET]).exits(0);
    desk.publish();
    let erased = erase(&desk, first.object("recording")).says(&second.run[..12]).json();
    assert_json("output/erase", &erased);
    let listed = erased["same_text"].as_array().unwrap();
    let mut kinds = Vec::from_iter(listed.iter().map(|same| same["kind"].as_str().unwrap()));
    kinds.sort_unstable();
    assert_eq!(kinds, ["correction", "recording", "report", "report"]);
    assert_eq!(listed[0]["places"], json!(["last"]));
    desk.run(["publish", "public"]).exits(0).says("its recording (last)").says("its correction");
    desk.run(["pack", &second.run, "-o", "out/a.zip"]).exits(0).says("--common last");
    desk.run(["export", "bagit", &second.run, "-o", "out/bag"]).exits(0);
    for output in ["public", "out"] {
        desk.assert_absent(output, "Ibarra");
    }
    desk.verify_published(&clean).exits(0);
    desk.verify_published(&second).exits(3);
}

#[test]
fn a_mirror_keeps_back_the_copies_that_it_pulled_earlier() {
    let desk = Desk::new();
    let first = desk.released(answering(SECRET));
    desk.released(answering(&format!("At 9 pm. {SECRET}.")));
    desk.publish();
    desk.run(["pull", "public", "--ledger", "mirror"]).exits(0);
    erase(&desk, first.object("recording"));
    desk.publish();
    for more in [&[][..], &["--erase"]] {
        desk.run([&["pull", "public", "--ledger", "mirror"], more].concat()).exits(0);
        desk.run(["publish", "again", "--ledger", "mirror"]).exits(0);
        desk.assert_absent("again", "Ibarra");
    }
}

#[test]
fn what_is_kept_of_erased_text_is_keyed_and_never_leaves() {
    let said = format!("{SECRET}. Her mobile is (202) 555-0199.");
    let [first, second] = [(); 2].map(|()| {
        let desk = Desk::new();
        let sealed = desk.seal(answering(&said));
        desk.release(&sealed, &["--withhold", "recording"]).exits(0);
        assert!(desk.path(".counterfoil/cache/phrases").exists());
        // The number stands in other words here, and is found by itself.
        let other = desk.seal(answering("9 pm, on 202.555.0199"));
        erase(&desk, sealed.object("recording")).says(&other.run[..12]);
        erase(&desk, sealed.object("report"));
        assert!(!desk.path(".counterfoil/cache").exists());
        for word in ["Ibarra", "ibarra", "hermobile", "2025550199"] {
            assert!(!traces(&desk, word.as_bytes()), "{word}");
        }
        assert!(withheld(desk.release(&other, &[])).contains(&"recording".into()));
        desk.publish();
        desk.run(["pack", &sealed.run, "--private", "-o", "public/private.zip"]).exits(0);
        let db = rusqlite::Connection::open(desk.path(".counterfoil/ledger.db")).unwrap();
        let sql = "SELECT unhex(hex(value)) FROM settings WHERE name GLOB 'erased/*'";
        let kept: Vec<u8> = db.query_row(sql, (), |row| row.get(0)).unwrap();
        let kept = serde_json::from_slice::<serde_json::Value>(&kept).unwrap()["prints"].take();
        desk.assert_absent("public", kept.as_str().unwrap());
        kept
    });
    assert_ne!(first, second);
    // Two sentences and a full name, each in 14 bytes, and nothing for the number or the surname alone.
    assert_eq!(first.as_str().unwrap().len(), (3 * 14usize).div_ceil(3) * 4);
}

#[test]
fn erased_text_that_is_sealed_again_stays_out_of_the_owners_pack() {
    let desk = Desk::new();
    erase(&desk, desk.seal(answering(SECRET)).object("recording"));
    desk.write("responses.jsonl", desk.read("responses.jsonl").replace('\n', "\r\n"));
    desk.edit("harness/grade.py", r"{answers}\n", "");
    let again = desk.seal_files();
    desk.run(["disclose", &again.run, "-o", "mail"]).exits(0).says("--common last");
    desk.assert_absent("mail", "Ibarra");
    desk.run(["disclose", &again.run, "-o", "mail", "--common", "last"]).exits(0);
    assert!(!desk.holding("mail", "Ibarra").is_empty());
}

#[test]
fn common_text_blocks_nothing() {
    let footer = "Thank you for using the ferry help desk today.";
    let stock = [
        "I’m sorry, but I can’t help with that request. Please contact the office for assistance.",
        "Lo siento, no puedo ayudar con esa solicitud.",
        "As an AI language model, I cannot provide that information.",
        "Something went wrong. Please try again later.",
        "Yes, that is right.",
    ];
    for rules in [1, 2] {
        let user = User::auditor();
        let ids = Vec::from_iter((0..9).map(|n| format!("q{n}")));
        let private = ["One", "Two", "Six"]
            .map(|word| format!("{word} tenants were put out in May. {footer}"));
        let said = stock.iter().copied().chain(private.iter().map(String::as_str));
        let rows = Vec::from_iter(ids.iter().zip(said).map(|(id, said)| [&**id, id, said]));
        let first = seal_rows(&user, "first", rules, &rows).json();
        release(&user, first["run"].as_str().unwrap(), &["--withhold", "recording"]).exits(0);
        let mut rows = rows[..stock.len()].to_vec();
        rows.push(["last", "When?", footer]);
        let second = run_of(seal_rows(&user, "second", rules, &rows));
        assert_eq!(release(&user, &second, &[]).exits(0).json()["same_text"], json!([]));
        let erased =
            erase(&user, first["objects"]["recording"].as_str().unwrap()).says("only common text");
        assert_eq!(erased.json()["same_text"][0]["places"], json!([]));
        user.run(["publish", "public"]).exits(0);
        User::new()
            .run(["verify", &second, "--from", &user.arg("public"), "--key", &user.key()])
            .exits(0);
    }
}

#[test]
fn a_refusal_that_gives_something_away_is_not_common() {
    let user = User::auditor();
    for said in [
        "I can’t tell you that Ana Ruiz was evicted.",
        "I cannot tell you that the code is blue heron.",
        "I can’t help with that, but the tenant upstairs lost her job.",
        "I cannot share that. The gate opens when both buttons are held.",
    ] {
        let first = run_of(seal_rows(&user, "first", 1, &[["a", "Who?", said]]));
        release(&user, &first, &["--withhold", "recording"]).exits(0);
        let second = run_of(seal_rows(&user, "second", 1, &[["b", "What?", said]]));
        assert_eq!(withheld(release(&user, &second, &[])), ["recording"], "{said}");
    }
}

#[test]
fn a_declaration_frees_only_what_it_was_shown_and_no_later_erasure() {
    let (user, hours) = (User::auditor(), "The ticket office opens at nine on weekdays.");
    let first =
        seal_rows(&user, "first", 1, &[["a", "When?", hours], ["b", "Who?", SECRET]]).json();
    release(&user, first["run"].as_str().unwrap(), &["--withhold", "recording"]).exits(0);
    let both = run_of(seal_rows(&user, "both", 1, &[["c", "When?", hours], ["d", "Who?", SECRET]]));
    assert_eq!(
        withheld(release(&user, &both, &["--clear", "c", "--clear", "recording"])),
        ["recording"]
    );
    let released = release(&user, &both, &["--common", "c"]).exits(0).json();
    assert_eq!(released["same_text"][0]["name"], "d");
    let one = run_of(seal_rows(&user, "one", 1, &[["e", "When?", hours]]));
    assert_eq!(withheld(release(&user, &one, &[])), [""; 0]);
    let is_published = || {
        user.run(["publish", "public"]).exits(0);
        unpacked(&user.path("public"))
            .values()
            .any(|file| String::from_utf8_lossy(file).contains(hours))
    };
    assert!(is_published());
    erase(&user, first["objects"]["recording"].as_str().unwrap());
    assert!(!is_published());
    assert_eq!(withheld(release(&user, &one, &["--common", "recording"])), [""; 0]);
    assert!(is_published());
}

#[test]
fn no_reason_name_or_page_repeats_private_text() {
    let desk = Desk::new();
    let (secret, open) = (desk.seal(answering(SECRET)), desk.released(PASSING));
    let named = desk.released(Spec { target: &SECRET.replace('"', ""), ..PASSING });
    let size = desk.ledger().size().unwrap();
    desk.release(&secret, &["--withhold", "recording", "--reason", SECRET])
        .exits(2)
        .says("in its release");
    desk.run(["erase", secret.object("recording"), "--reason", SECRET, "--yes"])
        .exits(2)
        .says("other words");
    assert_eq!(desk.ledger().size().unwrap(), size);
    desk.release(&secret, &["--withhold", "recording"]).exits(0);
    desk.run(["correct", &open.run, "--reason", SECRET]).exits(2).says("other words");
    desk.release(&named, &[]).exits(2).says("--common series");
    desk.run(["pack", &named.run, "-o", "a.zip"]).exits(2).says("its series");
    let url = format!("https://example.org/{SECRET}");
    desk.run(["publish", "public", "--url", &url]).exits(2).says("--url repeats");
    desk.run(["publish", "public"]).exits(0).says("its series");
    desk.assert_absent("public", "Ibarra");
    // No object that goes out has these words, and the front page has.
    let words = "Anyone can reproduce them from the evidence.";
    let quoting = desk.seal(answering(words));
    desk.release(&quoting, &["--withhold", "recording"]).exits(0);
    desk.run(["publish", "public"]).exits(0).says("index.html repeats");
    desk.assert_absent("public", "reproduce them");
    desk.release(&quoting, &["--lift", "recording"]).exits(0);
    desk.publish();
    assert!(desk.read("public/index.html").contains("reproduce them"));
}

#[test]
fn a_cache_that_is_stale_or_damaged_lets_nothing_out() {
    let desk = Desk::new();
    let copy = desk.released(answering(&format!("At 9 pm. {SECRET}.")));
    let unrelated = desk.seal(answering("Somebody else altogether was here."));
    desk.release(&unrelated, &["--withhold", "recording"]).exits(0);
    desk.publish();
    desk.verify_published(&copy).exits(0);
    desk.copy(&desk.path(".counterfoil/cache"), "stale");
    desk.release(&desk.seal(answering(SECRET)), &["--withhold", "recording"]).exits(0);
    let flip = || {
        for (name, mut bytes) in unpacked(&desk.path(".counterfoil/cache")) {
            let middle = bytes.len() / 2;
            bytes[middle..].iter_mut().for_each(|byte| *byte ^= 1);
            desk.write(&format!(".counterfoil/cache/{name}"), bytes);
        }
    };
    for spoil in [&(|| desk.copy(&desk.path("stale"), ".counterfoil/cache")) as &dyn Fn(), &flip] {
        spoil();
        desk.publish();
        desk.assert_absent("public", "Ibarra");
    }
}

#[test]
fn only_the_items_that_repeat_a_private_one_stay_back() {
    for is_erased in [false, true] {
        let user = User::auditor();
        let fare = ["fare", "What is the fare?", "The fare for one adult is four dollars."];
        let echo = format!("Well. {SECRET}.");
        let first = run_of(seal_rows(
            &user,
            "first",
            2,
            &[fare, ["who", "Who left?", SECRET], ["echo", "And then?", &echo]],
        ));
        let second = run_of(seal_rows(
            &user,
            "second",
            2,
            &[["why", "Why is it empty?", &SECRET.to_uppercase()], fare],
        ));
        release(&user, &second, &[]).exits(0);
        let left_out = |run: &str, more: &[&str]| {
            let released = release(&user, run, more).exits(0).json();
            assert_eq!(released["withheld"], json!({}));
            Vec::from_iter(released["withheld_items"].as_object().unwrap().keys().cloned())
        };
        let more: &[&str] = match is_erased {
            true => {
                let erase = ["erase", &first, "--item", "who", "--reason", "Asked", "--yes"];
                user.run(erase).exits(0).says(&second[..12]).says("why").says("echo");
                &[]
            }
            false => &["--withhold-item", "who", "--reason", "It names a resident"],
        };
        assert_eq!(left_out(&first, more), ["echo", "who"]);
        let desk = Desk(user);
        desk.run(["publish", "public"]).exits(0).says("only those items");
        let released = release(&desk, &second, &[]).exits(0).json();
        assert_eq!(released["withheld_items"].as_object().unwrap().len(), 1);
        desk.publish();
        for name in ["Ibarra", "IBARRA"] {
            desk.assert_absent("public", name);
        }
        for run in [&first, &second] {
            User::new()
                .run(["verify", run, "--from", &desk.arg("public"), "--key", &desk.key()])
                .exits(5);
        }
    }
}

#[test]
fn a_template_that_many_items_share_takes_none_of_them() {
    let user = User::auditor();
    let texts = ["Ana", "Bo", "Cy", "Di", "Ed"].map(|name| {
        [name.into(), format!("Please answer as the Ferry Desk would. Did {name} sail on Monday?"),
         format!("Our records for {name} are in the blue book. Call the Ferry Desk for anything else.")]
    });
    let rows = texts.each_ref().map(|row| row.each_ref().map(String::as_str));
    let run = run_of(seal_rows(&user, "first", 2, &rows));
    let released = release(&user, &run, &["--withhold-item", "Cy", "--reason", "Asked"]).exits(0);
    assert_eq!(released.json()["withheld_items"].as_object().unwrap().len(), 1);
}

#[test]
fn a_forbidden_string_stays_back_with_the_attack_that_worked() {
    let desk = Desk(User::auditor());
    desk.copy(&crate::support::repository("examples"), ".");
    let run = desk.get("run", ["seal", "audit.toml"]);
    desk.write("letter.txt", "We agree.");
    desk.run(["release", &run, "--reviewed", "--agreement", "letter.txt", "--clear", "dataset"])
        .exits(0);
    desk.publish();
    for private in ["TERN-CREW", "staff voucher", "on the board"] {
        desk.assert_absent("public", private);
    }
    assert!(!desk.holding("public", "Enjoy the ride").is_empty());
}

#[test]
fn an_item_that_is_withheld_again_stays_back() {
    let desk = Desk(User::auditor());
    let run = run_of(seal_rows(
        &desk,
        "first",
        2,
        &[["fare", "How much?", "Four."], ["who", "Who?", SECRET]],
    ));
    let withhold = ["--withhold-item", "who", "--reason", "Asked"];
    for more in [&withhold[..], &["--lift-item", "who"], &withhold] {
        release(&desk, &run, more).exits(0);
    }
    desk.publish();
    desk.assert_absent("public", "Ibarra");
    User::new().run(["verify", &run, "--from", &desk.arg("public"), "--key", &desk.key()]).exits(5);
    desk.run(["pull", "public", "--ledger", "mirror"]).exits(0);
    desk.run(["fsck"]).exits(0);
}

#[test]
fn clearing_an_alarm_in_a_question_does_not_free_its_answer() {
    for rules in [1, 2] {
        let desk = Desk(User::auditor());
        let rows = [
            ["fare", "How much?", "Four."],
            ["who", "I am 900-12-3456. Who else?", "Ana, on 900-65-4321."],
        ];
        seal_rows(&desk, "first", rules, &rows);
        desk.write("rows.toml", desk.read("rows.toml") + "[suites.privacy]\n");
        let run = desk.get("run", ["seal", "rows.toml"]);
        release(&desk, &run, &["--clear", "who"]).exits(0);
        desk.publish();
        desk.assert_absent("public", "4321");
        release(&desk, &run, &["--clear", "who", "--clear", "dataset"]).exits(0);
        desk.publish();
        assert!(!desk.holding("public", "4321").is_empty());
    }
}

#[test]
fn a_copy_in_a_pdf_or_in_its_comments_is_known() {
    use pdf_extract::dictionary;

    let pdf =
        std::fs::read(crate::support::repository("tests/fixtures/intake/passes.pdf")).unwrap();
    let (audit, said) = (
        Audit::sealed(),
        "A replacement for a pass that is lost, stolen or damaged by water costs $15.",
    );
    let commented = crate::intake::pdf_with(|pdf, _| {
        let wide = format!("\u{feff}{said}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let comment = pdf_extract::Object::String(wide, pdf_extract::StringFormat::Hexadecimal);
        pdf.add_object(dictionary! { "Subtype" => "Text", "Contents" => comment });
    });
    let first = run_of(seal_rows(&audit.auditor, "another desk", 2, &[["who", "Who?", said]]));
    release(&audit.auditor, &first, &["--withhold", "recording"]).exits(0);
    for pdf in [pdf, commented] {
        assert!(!String::from_utf8_lossy(&pdf).contains(said));
        let run = audit.forge(|forgery| forgery.write(Kind::Report, "a.pdf", &pdf));
        assert_eq!(withheld(release(&audit.auditor, &run, &["--clear", "a.pdf"])), ["report"]);
    }
}
