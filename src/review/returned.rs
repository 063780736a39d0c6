//! A sheet as it comes back, in whatever form it was saved.

use std::path::Path;

use counterfoil_format::error::{Error, Result};
use counterfoil_rules::v1::evidence::trim;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::row::{Cells, Column};
use crate::intake::{Loaded, Table, Wanted};

const ESSENTIAL: [Column; 3] = [Column::Id, Column::Suite, Column::Verdict];

pub struct Returned {
    pub file: Loaded,
    /// Each with its number in the spreadsheet.
    pub rows: Vec<(usize, Cells)>,
    table: Table,
    /// The columns of evidence that are still there.
    evidence: Vec<Column>,
    /// Whether it was saved in an encoding that has few of the world's letters.
    is_lossy: bool,
}

impl Returned {
    pub fn read(path: &Path) -> Result<Self> {
        let file = Loaded::read(path)?;
        let header = &|headings: &[&str]| {
            let known = Vec::from_iter(headings.iter().filter_map(|heading| column(heading)));
            if known.contains(&Column::Verdict) { known.len() } else { 0 }
        };
        let mut table =
            Table::read(file.file(), Wanted { header, essential: "verdict", sheet: None })?;
        let columns = Vec::from_iter(table.headings.iter().map(|heading| column(heading)));
        if let Some(absent) = ESSENTIAL.iter().find(|wanted| !columns.contains(&Some(**wanted))) {
            let (name, heading) = (&table.name, absent.heading());
            return Err(Error::Input(format!(
                "{name} has no column `{heading}`; keep the headings as `counterfoil review` wrote them"
            )));
        }
        let mut rows = Vec::new();
        for record in std::mem::take(&mut table.records) {
            let mut cells = Cells::default();
            for (column, value) in
                record.values.into_iter().filter_map(|(at, value)| Some((columns[at]?, value)))
            {
                cells[column] = match value {
                    Value::String(text) => trim(&text).into(),
                    Value::Null => String::new(),
                    other => other.to_string(),
                };
            }
            rows.push((record.line, cells));
        }
        let is_used = |column: &Column| rows.iter().any(|(_, cells)| !cells[*column].is_empty());
        let evidence = Column::EVIDENCE.into_iter().filter(is_used).collect();
        let is_unicode = [&b"PK"[..], b"\xd0\xcf", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb"];
        let is_lossy = !is_unicode.iter().any(|start| file.bytes.starts_with(start))
            && (file.bytes.is_ascii() || str::from_utf8(&file.bytes).is_err());
        Ok(Self { file, rows, table, evidence, is_lossy })
    }

    /// Whether anyone has written in it.
    pub fn is_begun(&self) -> bool {
        let is_filled = |cells: &Cells| {
            !(cells[Column::Verdict].is_empty() && cells[Column::Reason].is_empty())
        };
        self.rows.iter().any(|(_, cells)| is_filled(cells))
    }

    pub fn name(&self) -> &str {
        &self.table.name
    }

    pub fn error(&self, row: usize, cause: impl std::fmt::Display) -> Error {
        self.table.file().error(row, cause)
    }

    /// Whether a row shows the sealed evidence. One that was not `drawn` may leave it out.
    pub fn shows(&self, row: &Cells, sealed: &Cells, drawn: bool) -> bool {
        self.evidence.iter().all(|&column| {
            let (got, wanted) = (&row[column], &sealed[column]);
            // A spreadsheet rewrites a cell that looks like a number or a date.
            let is_value = column == Column::Question && may_be_rewritten(wanted);
            is_value || !drawn && got.is_empty() || self.letters(got) == self.letters(wanted)
        })
    }

    /// What is left of a text whichever way it is saved: not its spaces, quotes, dashes or case.
    fn letters(&self, text: &str) -> String {
        let is_kept = |c: &char| {
            c.is_alphanumeric() && (c.is_ascii() || !self.is_lossy) || ".,$%".contains(*c)
        };
        // Excel's spelling of a carriage return, which some programs read as one.
        text.replace("_x000D_", "").nfc().filter(is_kept).flat_map(char::to_lowercase).collect()
    }
}

/// Whether a spreadsheet could take this text for a number, a date or a truth value.
pub fn may_be_rewritten(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    let months = "jan feb mar apr may jun jul aug sep oct nov dec";
    let lower = text.to_lowercase();
    let has_month =
        letters <= "september".len() && months.split(' ').any(|month| lower.contains(month));
    has_digit && (letters <= 1 && !text.starts_with(char::is_alphabetic) || has_month)
        || ["true", "false"].contains(&&*lower)
}

fn column(heading: &str) -> Option<Column> {
    Column::ALL.into_iter().find(|column| trim(heading).eq_ignore_ascii_case(&column.heading()))
}
