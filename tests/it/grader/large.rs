//! Audits that are read a block at a time give what they would if they were held whole.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::Address;
use counterfoil_rules::evidence::File;
use counterfoil_rules::partial::Withheld;
use counterfoil_rules::report::{JSON, Outline};
use counterfoil_rules::{Exchanges, Files, Inputs, Job, Provenance, Reader, Rules, grade};
use serde_json::{Value, json};

use crate::support::{User, draws};

const RULES: Rules = Rules::NEWEST;
const CONFIG: &str = "[target]\nname = 't'\n[suites.smoke]\n[suites.accuracy]\n\
    [suites.groundedness]\n[suites.cross_language]\n";

/// A file that is `false` ends as one does whose bytes are not the sealed ones.
#[derive(Default)]
struct Object(BTreeMap<&'static str, (Vec<u8>, bool)>);

struct WrongBytes;

impl Object {
    fn of(name: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        Self([(name, (bytes.into(), true))].into())
    }
}

impl Files for Object {
    fn paths(&self) -> Vec<&str> {
        self.0.keys().copied().collect()
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(path).map(|(bytes, _)| bytes.clone()))
    }

    fn open(&self, path: &str) -> Result<Option<Reader<'_>>> {
        Ok(self.0.get(path).map(|(bytes, is_sealed)| match is_sealed {
            true => Box::new(Cursor::new(bytes)) as Reader,
            false => Box::new(Cursor::new(bytes).chain(WrongBytes)),
        }))
    }
}

impl Read for WrongBytes {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(Error::Unfinished("wrong bytes".into()).into())
    }
}

/// Rows that a long salt makes too large for one block. Every seventh question has no answer.
fn rows() -> (Vec<Value>, Vec<Value>) {
    let (salt, mut draw) = ("0".repeat(9000), draws("large"));
    let item = |n: usize| {
        let (lang, said) = [("en", "The fare is"), ("es", "La tarifa es de")][n % 2];
        let expected = format!("{said} ${}.", 5 + n % 50 / 2);
        json!({"id": format!("q\"{n}"), "lang": lang, "behavior": "answer", "prompt": "Fare?",
               "expected": expected, "fact_id": format!("f{}", n % 50 / 2), "passages": [expected], "salt": salt})
    };
    let items = Vec::from_iter((0..200).map(item));
    let answered = items.iter().enumerate().filter(|(n, _)| n % 7 != 3).map(|(n, item)| {
        let mut said = || if draw() < 0.8 { item["expected"].clone() } else { json!("It is $99.") };
        let repeats = Vec::from_iter((0..n % 3).map(|_| json!({"response": said()})));
        json!({"id": item["id"], "response": said(), "repeats": repeats, "salt": salt})
    });
    let answers = answered.collect();
    (items, answers)
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn provenance() -> Provenance {
    let none = Address([0; 32]);
    Provenance {
        rules: RULES.version,
        seed: 1,
        dataset: none,
        recording: none,
        judge: none,
        harness: none,
    }
}

fn objects(items: &[Value], answers: &[Value]) -> [Object; 2] {
    [Object::of("items.jsonl", lines(items)), Object::of("responses.jsonl", lines(answers))]
}

fn streamed([dataset, recording]: &[Object; 2]) -> Result<Vec<u8>> {
    let settings = RULES.resolve(&CONFIG.parse().unwrap())?;
    let (judge, mut report) = (&Object::of("judge.json", settings.to_json()), Vec::new());
    RULES.grade(
        Inputs { dataset, recording, judge },
        &Withheld::default(),
        provenance(),
        &mut report,
    )?;
    Ok(report)
}

fn held(items: &[Value], answers: &[Value]) -> Result<Vec<u8>> {
    let (items, answers) = (lines(items), lines(answers));
    let dataset = RULES.dataset(File::new("items.jsonl", items.as_bytes()), None, None)?;
    let responses = RULES.responses(&dataset, File::new("responses.jsonl", answers.as_bytes()))?;
    let settings = RULES.resolve(&CONFIG.parse().unwrap())?;
    Ok(grade(Job::new(&Exchanges::of(&dataset, &responses), &settings, provenance()))?.to_json())
}

#[test]
fn answers_in_any_order_give_the_same_report() {
    let ((items, mut answers), mut draw) = (rows(), draws("order"));
    let whole = held(&items, &answers).unwrap();
    assert_eq!(Outline::parse(&whole).unwrap().questions, 200);
    assert!(streamed(&objects(&items, &answers)).unwrap() == whole);
    answers.reverse();
    assert!(streamed(&objects(&items, &answers)).unwrap() == whole);
    answers.sort_by_cached_key(|_| draw().to_bits());
    assert!(streamed(&objects(&items, &answers)).unwrap() == whole);
}

#[test]
fn a_fault_in_the_last_block_is_refused_with_its_own_line() {
    type Plant = fn(&mut Vec<Value>, &mut Vec<Value>);
    let faults: [(Plant, &str); 7] = [
        (|items, _| items.push(items[0].clone()), "items.jsonl, line 201: the id"),
        (|items, _| items[199]["sources"] = json!(["none"]), "items.jsonl, line 200: the source"),
        (|items, _| items[199]["note"] = json!(1), "items.jsonl, line 200: unknown field"),
        (|_, said| said.push(said[0].clone()), "responses.jsonl, line 172: the id"),
        (|_, said| said[170]["id"] = json!("other"), "responses.jsonl, line 171: no question"),
        (|_, said| said[170]["turn_responses"] = json!(["a", "b"]), "line 171: `turn_responses`"),
        (|_, said| said.clear(), "holds no responses"),
    ];
    for (plant, cause) in faults {
        let (mut items, mut answers) = rows();
        plant(&mut items, &mut answers);
        let refusal = streamed(&objects(&items, &answers)).unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
        assert_eq!(held(&items, &answers), Err(refusal));
    }
}

#[test]
fn bytes_that_were_not_sealed_give_no_report_and_no_blame() {
    for (object, is_broken) in [(0, false), (1, false), (0, true), (1, true)] {
        let (items, answers) = rows();
        let mut objects = objects(&items, &answers);
        for (bytes, is_sealed) in objects[object].0.values_mut() {
            (bytes[0], *is_sealed) = (if is_broken { b'!' } else { b'{' }, false);
        }
        assert!(
            matches!(streamed(&objects), Err(Error::Unfinished(why)) if why.ends_with("wrong bytes"))
        );
    }
}

#[test]
fn a_fault_found_while_the_wrong_bytes_end_is_not_blamed_either() {
    let (mut items, answers) = rows();
    items[0]["sources"] = json!(["none"]);
    // Two blocks, so the second is being read while the first is linked.
    let mut objects = objects(&items[..80], &answers[..1]);
    objects[0].0.values_mut().for_each(|(_, is_sealed)| *is_sealed = false);
    assert!(matches!(streamed(&objects), Err(Error::Unfinished(_))));
}

#[test]
fn an_outline_is_read_only_from_a_report_that_parses_whole() {
    let ((items, answers), mut draw) = (rows(), draws("outline"));
    let report = held(&items[..12], &answers[..10]).unwrap();
    let last_comma = String::from_utf8_lossy(&report).replacen("}\n   ]\n  }", "},\n   ]\n  }", 1);
    let mut changed = vec![report.clone(), last_comma.into_bytes()];
    changed.extend((0..3000).map(|_| {
        let (mut bytes, marks) = (report.clone(), b"\"\\,]}[{\n\xff\x01a");
        let at = (draw() * bytes.len() as f64) as usize;
        let mark = marks.get((draw() * 13.0) as usize).copied();
        bytes.splice(at..at + usize::from(draw() < 0.5), mark);
        bytes
    }));
    let read = changed.into_iter().map(|bytes| {
        let whole = Outline::parse(&bytes).ok();
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        assert_eq!(Outline::read(&Object::of(JSON, bytes)).ok(), whole, "{shown}");
        whole.is_some()
    });
    let read = Vec::from_iter(read);
    assert_eq!(read[..2], [true, false]);
    assert!(read[2..].contains(&true) && read[2..].contains(&false));
}

#[test]
fn a_file_too_large_to_keep_seals_the_rows_that_a_small_one_does() {
    let user = User::auditor();
    let mut sealed = Vec::new();
    for (padding, is_csv) in [(0, false), (2100, false), (2100, true)] {
        let note = "n".repeat(padding);
        // The column `expected` is used only in the last row, and the first question comes again there.
        let row = |n: usize| {
            let (id, repeat, expected) =
                (n % 4200, 1 + n / 4200, if n == 4199 { "No" } else { "" });
            let mut row = json!({"id": format!("q{id}"), "lang": "en", "prompt": "Open?", "repeat": repeat, "response": "Yes", "notes": note});
            row.as_object_mut()
                .unwrap()
                .extend((n == 4199).then(|| ("expected".into(), json!(expected))));
            if is_csv {
                format!("q{id},en,Open?,{repeat},Yes,{note},{expected}\n")
            } else {
                format!("{row}\n")
            }
        };
        let header = if is_csv { "id,lang,prompt,repeat,response,notes,expected\n" } else { "" };
        user.write("all", header.to_owned() + &String::from_iter((0..=4200).map(row)));
        user.write(
            "audit.toml",
            "[target]\nname = 't'\n[dataset]\npath = 'all'\n[suites.smoke]\n[suites.accuracy]\n",
        );
        let run = user.run_json(["seal", "audit.toml"]).exits(0).json();
        assert_eq!(
            json!([run["scores"]["suites"][0]["n"], run["scores"]["suites"][1]["n"]]),
            json!([4200, 1])
        );
        sealed.push(run["objects"].clone());
    }
    assert!(sealed.iter().all(|objects| *objects == sealed[0]));
}
