//! Headings, lines and tables, written once for both a terminal and Markdown.

pub mod comparison;
pub mod history;
pub mod review;

use std::fmt::Write;

use counterfoil_format::text;
use counterfoil_rules::text::markdown;
use jiff::Timestamp;

use crate::terminal::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, Terminal, UNSURE, cell, plain};
use crate::word_diff::{Edit, Piece};
use crate::words::{Answer, CONFIDENTIAL, Tone, day};

/// Somewhere to write text. Everything that is added stays text.
pub trait Sheet {
    fn heading(&mut self, heading: Cell);
    fn paragraph(&mut self, cells: Vec<Cell>);
    fn rows(&mut self, header: &[&str], rows: Vec<Vec<Cell>>);

    /// Whether the questions and answers of an unreleased run belong here.
    fn is_private(&self) -> bool;

    fn title(&mut self, title: &str) {
        self.heading(cell(BOLD, title));
    }

    fn say(&mut self, text: &str) {
        self.paragraph(vec![plain(text)]);
    }

    fn answer(&mut self, answer: Answer, confidential: bool) {
        let style = if answer.tone == Tone::Plain { BOLD } else { toned((answer.tone, "")).0 };
        self.heading(cell(style, answer.title));
        answer.lines.iter().for_each(|line| self.say(line));
        if confidential && !self.is_private() {
            self.paragraph(vec![cell(UNSURE, "Confidential."), plain(format!(" {CONFIDENTIAL}"))]);
        }
    }
}

/// GitHub's Markdown, as for the summary of a CI job. Those are often public.
#[derive(Default)]
pub struct Markdown(pub String);

/// A word in the style of its tone.
pub fn toned((tone, text): (Tone, impl std::fmt::Display)) -> Cell {
    let style = match tone {
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Unsure => UNSURE,
        Tone::Plain => PLAIN,
    };
    cell(style, text)
}

/// A time in UTC, in the one style of dates.
fn moment(time: Option<Timestamp>) -> Cell {
    plain(time.map_or("-".into(), |time| format!("{}, {}", day(time), time.strftime("%R UTC"))))
}

/// Two texts as one, marked as `git diff --word-diff` does. Long unchanged stretches are cut.
pub fn marked(pieces: &[Piece]) -> Vec<Cell> {
    let mark = |piece: &Piece| match piece.edit {
        Edit::Kept => plain(shortened(&piece.text)),
        Edit::Removed => cell(BAD, format!("[-{}-]", text::clip(&piece.text, 400))),
        Edit::Added => cell(GOOD, format!("{{+{}+}}", text::clip(&piece.text, 400))),
    };
    pieces.iter().map(mark).map(|(style, text)| (style, flowing(&text))).collect()
}

/// Lines or turns of a conversation as one line, with a pilcrow for each break.
pub fn flowing(text: &str) -> String {
    text.replace("\r\n", "\n").replace("\n\n", "\n").replace('\n', " ¶ ")
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth_back(120).filter(|_| text.chars().nth(300).is_some()) {
        Some((tail, _)) => format!("{}{}", text::clip(text, 120), &text[tail..]),
        None => text.into(),
    }
}

impl Sheet for Terminal {
    fn heading(&mut self, heading: Cell) {
        if !self.as_str().is_empty() {
            self.blank();
        }
        self.cells([heading]);
    }

    fn paragraph(&mut self, cells: Vec<Cell>) {
        self.cells([plain("  ")].into_iter().chain(cells));
    }

    fn rows(&mut self, header: &[&str], rows: Vec<Vec<Cell>>) {
        let header = header.iter().map(|name| cell(DIM, name)).collect();
        self.table([header].into_iter().chain(rows));
    }

    fn is_private(&self) -> bool {
        true
    }
}

impl Sheet for Markdown {
    fn heading(&mut self, (_, heading): Cell) {
        let level = if self.0.is_empty() { "##" } else { "###" };
        let _ = write!(self.0, "{level} {}\n\n", inert(&heading));
    }

    fn paragraph(&mut self, cells: Vec<Cell>) {
        let _ = write!(self.0, "{}\n\n", cells.iter().map(inline).collect::<String>().trim_start());
    }

    fn rows(&mut self, header: &[&str], rows: Vec<Vec<Cell>>) {
        let _ = writeln!(self.0, "| {} |\n|{}", header.join(" | "), "---|".repeat(header.len()));
        for row in rows {
            let _ =
                writeln!(self.0, "| {} |", row.iter().map(inline).collect::<Vec<_>>().join(" | "));
        }
        self.0.push('\n');
    }

    fn is_private(&self) -> bool {
        false
    }
}

/// GitHub would make links of addresses, and notify whoever is named after an at sign.
fn inert(text: &str) -> String {
    markdown(text).replace("://", "\\://").replace("www.", "www\\.").replace('@', "@\u{2060}")
}

fn inline((style, piece): &Cell) -> String {
    let safe = inert(piece);
    match [PLAIN, DIM].contains(style) || safe.is_empty() {
        true => safe,
        false => format!("<b>{safe}</b>"),
    }
}
