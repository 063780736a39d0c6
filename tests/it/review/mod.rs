//! People's review of a run, from the sheet to the public's pages.

mod erased;
mod forged;
mod office;
mod open;
mod sheets;
mod simulation;
mod unlike;

use std::collections::BTreeMap;

use counterfoil_format::object::{Kind, Run};
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Source;
use serde_json::{Value, json};

use crate::support::{Ran, User};

/// One row of a sheet, by heading.
type Row = BTreeMap<String, String>;

/// How many questions [`Audit::sealed`] asks.
const QUESTIONS: usize = 60;
/// The machine fails this many: the first six rightly, and the rest although they are right.
const FAILURES: usize = 20;
const WRONG: usize = 6;

/// An auditor with a machine-graded run of `audit.toml`.
struct Audit {
    user: User,
    run: String,
}

impl Audit {
    /// Accuracy alone, which fails at 40 of 60, although 54 answers are right.
    fn sealed() -> Self {
        Self::sealed_after(|_| {})
    }

    fn sealed_after(change: impl FnOnce(&User)) -> Self {
        let user = User::auditor();
        let question = |n: usize| {
            let prompt = format!("When does office {n} close?");
            json!({ "id": format!("q{n}"), "lang": "en", "prompt": prompt, "expected": "It closes on Sundays." })
        };
        let answer = |n: usize| {
            let said = match n {
                ..WRONG => "It shuts every Tuesday.",
                WRONG..FAILURES => "Never go there on the day after Saturday.",
                _ => "It closes on Sundays.",
            };
            json!({ "id": format!("q{n}"), "response": said })
        };
        user.write("questions.jsonl", lines((0..QUESTIONS).map(question)));
        user.write("responses.jsonl", lines((0..QUESTIONS).map(answer)));
        user.write("audit.toml", config("[suites.accuracy]"));
        change(&user);
        Self::of(user)
    }

    fn of(user: User) -> Self {
        Self { run: user.get("run", ["seal", "audit.toml"]), user }
    }

    /// The rows of a new sheet.
    fn draw(&self, options: &[&str]) -> Vec<Row> {
        self.user.run([&["review", &self.run, "-o", "drawn.csv"], options].concat()).exits(0);
        read(&self.user.read("drawn.csv"))
    }

    /// Seals each sheet under its reviewer's name.
    fn seal(&self, sheets: &[(&str, &[Row])]) -> Ran {
        let mut args = vec!["seal".to_owned(), "audit.toml".into()];
        for (name, rows) in sheets {
            self.user.write(&format!("{name}.csv"), write(rows));
            args.extend([format!("--review={name}.csv"), format!("--reviewer={name}")]);
        }
        self.user.run_json(args)
    }

    /// The address of the run that one reviewer's sheet gives.
    fn reviewed(&self, rows: &[Row]) -> String {
        self.seal(&[("Reviewer A", rows)]).exits(0).json()["run"].as_str().unwrap().into()
    }

    fn report_file(&self, run: &str, name: &str) -> Vec<u8> {
        let ledger = self.user.ledger();
        let run: Run = (&ledger as &dyn Source).object(&run.parse().unwrap()).unwrap();
        Evidence::of(&ledger, &run).unwrap().bytes(Kind::Report, name).unwrap()
    }

    fn report(&self, run: &str) -> Value {
        let report = serde_json::from_slice(&self.report_file(run, "report.json")).unwrap();
        crate::schemas::assert_json("report", &report);
        report
    }
}

fn config(suites: &str) -> String {
    format!(
        "[target]\nname = 'offices'\n[dataset]\npath = 'questions.jsonl'\n[recording]\npath = 'responses.jsonl'\n{suites}\n"
    )
}

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

fn read(sheet: &str) -> Vec<Row> {
    csv::Reader::from_reader(sheet.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn write(rows: &[Row]) -> Vec<u8> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(rows[0].keys()).unwrap();
    for row in rows {
        let cell = |heading| row.get(heading).map_or("", String::as_str);
        sheet.write_record(rows[0].keys().map(cell)).unwrap();
    }
    sheet.into_inner().unwrap()
}

/// Gives each row the verdict that `passes` says, with a reason.
fn filled(mut rows: Vec<Row>, passes: impl Fn(&Row) -> bool) -> Vec<Row> {
    for row in &mut rows {
        let verdict = if passes(row) { "pass" } else { "fail" };
        row.insert("verdict".into(), verdict.into());
        row.insert("reason".into(), format!("Invented reason for {}", row["id"]));
    }
    rows
}

fn number(row: &Row) -> usize {
    row["id"][1..].parse().unwrap()
}

/// The verdicts that the answers of [`Audit::sealed`] deserve.
fn truthful(rows: Vec<Row>) -> Vec<Row> {
    filled(rows, |row| number(row) >= WRONG)
}

fn set(rows: &mut [Row], id: &str, heading: &str, text: &str) {
    rows.iter_mut().find(|row| row["id"] == id).unwrap().insert(heading.into(), text.into());
}

/// A row that a reviewer adds.
fn added(id: &str, suite: &str, verdict: &str) -> Row {
    let cells = [("id", id), ("suite", suite), ("verdict", verdict), ("reason", "I chose it")];
    cells.map(|(heading, text)| (heading.into(), text.into())).into()
}

/// The id of an answer that the machine passed, and that is not among these rows.
fn undrawn(rows: &[Row]) -> String {
    let mut ids = (FAILURES..QUESTIONS).map(|n| format!("q{n}"));
    ids.find(|id| rows.iter().all(|row| row["id"] != *id)).unwrap()
}
