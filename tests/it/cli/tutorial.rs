//! Follows docs/tutorial.md as it is written. Only the practice assistant's port is changed.
//!
//! A block of `sh` is run, and every line of a block of `text` after it must be in its output. A
//! comment before a block or a table says what else a reader does with it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use calamine::Reader;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::{assert_snapshot, shell};
use crate::support::{Ran, User, repository};

const HOST_ON_PAGE: &str = "127.0.0.1:8808";

type Table = Vec<Vec<String>>;

enum Part {
    Comment(String),
    Block { language: String, text: String },
    Table(Table),
}

struct Assistant(Child);

impl Drop for Assistant {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn parts(page: &str) -> Vec<Part> {
    let (mut parts, mut text, mut table) = (Vec::new(), String::new(), Table::new());
    let (mut row, mut language) = (Vec::new(), String::new());
    for event in Parser::new_ext(page, Options::ENABLE_TABLES) {
        match event {
            Event::Html(html) => {
                parts.push(Part::Comment(html.trim_matches(['<', '!', '-', '>', ' ', '\n']).into()))
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                (language, text) = (name.to_string(), String::new())
            }
            Event::Start(Tag::TableCell) => text.clear(),
            Event::Text(more) => text += &more,
            Event::End(TagEnd::CodeBlock) => {
                parts.push(Part::Block { language: language.clone(), text: text.clone() })
            }
            Event::End(TagEnd::TableCell) => row.push(text.clone()),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => table.push(row.split_off(0)),
            Event::End(TagEnd::Table) => parts.push(Part::Table(table.split_off(0))),
            _ => {}
        }
    }
    parts
}

fn save(user: &User, name: &str, table: &Table) {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, table).unwrap();
    workbook.save(user.path(name)).unwrap();
}

/// Gives each row of a review sheet the verdict and reason that the page lists for it, or a pass.
fn fill_in(user: &User, name: &str, verdicts: &Table) {
    let mut workbook = calamine::open_workbook_auto(user.path(name)).unwrap();
    let sheet = workbook.worksheet_range_at(0).unwrap().unwrap();
    let mut table: Table =
        sheet.rows().map(|row| row.iter().map(ToString::to_string).collect()).collect();
    let column = |name: &String| table[0].iter().position(|heading| heading == name).unwrap();
    let [id, suite, verdict, reason] = std::array::from_fn(|at| column(&verdicts[0][at]));
    let mut found = 0;
    for row in &mut table[1..] {
        row[verdict] = "pass".into();
        if let Some(own) = verdicts.iter().find(|own| own[0] == row[id] && own[1] == row[suite]) {
            (row[verdict], row[reason]) = (own[2].clone(), own[3].clone());
            found += 1;
        }
    }
    assert_eq!(found, verdicts.len() - 1, "the sheet lacks a row that the page names");
    save(user, name, &table);
}

/// The transcript without what differs from one time to the next.
fn steady(transcript: &str, user: &User) -> String {
    let home = user.home();
    let mut text = transcript.replace(home.folder().to_str().unwrap(), "HOME");
    for (pattern, name) in [
        (r"counterfoil/[0-9a-f]{32}(\+[0-9a-f]{8}(\+[A-Za-z0-9+/]+)?)?", "KEY"),
        (r"\b[0-9a-f]{64}\b", "ADDRESS"),
        (r"\b[0-9a-f]{12}\b", "SHORT"),
        (r"\d{4}-\d\d-\d\d(T[0-9:.]+Z)?|\b\d\d? [A-Z][a-z]+ \d{4}\b", "DATE"),
        (r"\d+ files \(\d+ bytes\)", "FILES"),
        (r"counterfoil/\d+\.\d+\.\d+", "counterfoil/VERSION"),
    ] {
        text = Regex::new(pattern).unwrap().replace_all(&text, name).into();
    }
    text
}

#[test]
fn the_tutorial_works_as_it_is_written() {
    let page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let (user, mut transcript, mut output) = (User::new(), String::new(), String::new());
    let (mut comment, mut host, mut _assistant) = (String::new(), String::new(), None);
    for part in parts(&page) {
        let said = std::mem::take(&mut comment);
        let (action, file) = said.rsplit_once(' ').unwrap_or_default();
        match (action, part) {
            (_, Part::Comment(text)) => comment = text,
            ("leave", Part::Block { text, .. }) => {
                let mut start = shell(&user, &format!("exec {text}"));
                start.current_dir(repository("")).env("PRACTICE_PORT", "0");
                let mut child = start.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
                let mut printed = BufReader::new(child.stdout.take().unwrap());
                _assistant = Some(Assistant(child));
                printed.read_line(&mut output).unwrap();
                host = output.split('/').nth(2).unwrap().into();
                output = output.replace(&host, HOST_ON_PAGE);
            }
            ("save as", Part::Table(table)) => save(&user, file, &table),
            ("verdicts in", Part::Table(table)) => fill_in(&user, file, &table),
            ("save as", Part::Block { text, .. }) => {
                user.write(file, text.replace(HOST_ON_PAGE, &host))
            }
            ("add to", Part::Block { text, .. }) => user.write(file, user.read(file) + &text),
            ("", Part::Block { language, text }) if language == "sh" => {
                for command in text.lines() {
                    let ran = Ran::of(&mut shell(&user, &format!("exec 2>&1; {command}")));
                    output = ran.exits(0).stdout.replace(&host, HOST_ON_PAGE);
                    transcript += &format!("$ {command}\n{output}\n");
                }
            }
            ("", Part::Block { text, .. }) => {
                for line in text.lines() {
                    assert!(output.lines().any(|own| own == line), "no {line:?} in:\n{output}");
                }
            }
            ("", Part::Table(_)) => {}
            _ => panic!("nobody knows how to {said}"),
        }
    }
    assert_snapshot("tutorial.txt", &steady(&transcript, &user));

    // The page's prose names these files, and a stranger needs only the site and the key.
    assert!(user.read("answers/recording/responses.jsonl").contains("$5.50"));
    for file in ["public/index.html", "public/verifier.html", "for-the-owner/verifier.html"] {
        assert!(user.path(file).is_file(), "{file}");
    }
    let verify = ["verify", "latest", "--from", &user.arg("public"), "--key", &user.arg("key.txt")];
    let verified = User::new().run_json(verify).exits(0).json();
    assert_eq!(
        (&verified["status"], &verified["reviewed"], &verified["scores"]["verdict"]),
        (&"reproduced".into(), &true.into(), &"FAIL".into())
    );
}
