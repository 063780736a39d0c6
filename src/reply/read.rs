//! Reads a reply sheet or a letter, in whatever form it was saved.

use std::collections::BTreeSet;
use std::path::Path;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_format::text;
use counterfoil_format::witness::said::{ItemReply, Remark, Reply, Said, Stance};
use counterfoil_rules::v1::evidence::trim;
use serde_json::Value;

use super::columns::{self, COMMENT, ID, IN_LOGS, REPLY, RUN, WHOLE};
use crate::intake::{self, Loaded, Table, Wanted};

/// In characters.
const LONGEST: usize = 20_000;

/// What an owner sent back.
#[derive(Default)]
pub struct Returned {
    whole: Remark,
    items: Vec<ItemReply>,
    /// What the user should know of how the files were read.
    pub notes: Vec<String>,
}

impl Returned {
    /// Whether a file is a reply sheet in which nothing is filled in.
    pub fn is_blank_sheet(path: &Path, run: &Address) -> bool {
        let mut read = Self::default();
        read.add_sheet(path, run, &BTreeSet::new()).is_ok() && read.whole == Remark::default()
    }

    /// Adds a sheet about `run`, whose items have these `ids`.
    pub fn add_sheet(&mut self, path: &Path, run: &Address, ids: &BTreeSet<&str>) -> Result<()> {
        let (file, all) = (Loaded::read(path)?, columns::all());
        let header = &|headings: &[&str]| {
            let known = headings
                .iter()
                .map(|it| plain(it))
                .filter(|it| all.iter().any(|own| own.heading == *it));
            let known = Vec::from_iter(known);
            if known.iter().any(|it| it == REPLY) { known.len() } else { 0 }
        };
        let table = Table::read(file.file(), Wanted { header, essential: REPLY, sheet: None })?;
        let headings = Vec::from_iter(table.headings.iter().map(|heading| plain(heading)));
        for name in [ID, REPLY, IN_LOGS, COMMENT] {
            if headings.iter().filter(|heading| *heading == name).count() != 1 {
                bail!(
                    Input,
                    "{} needs one column `{name}`; keep the headings as they were in the sheet that you were sent",
                    table.name
                );
            }
        }
        let mut seen = BTreeSet::new();
        for record in &table.records {
            let cell = |name: &str| match record.values.iter().find(|(at, _)| headings[*at] == name)
            {
                Some((_, Value::String(text))) => trim(text).to_owned(),
                None | Some((_, Value::Null)) => String::new(),
                Some((_, other)) => other.to_string(),
            };
            let fault = |cause: String| table.file().error(record.line, cause);
            let remark = remark(&cell(REPLY), &cell(IN_LOGS), &cell(COMMENT))
                .map_err(|e| fault(e.to_string()))?;
            let (id, mark) = (cell(ID), plain(&cell(RUN)));
            if remark == Remark::default() {
                continue;
            } else if !mark.is_empty() && mark != columns::run_mark(run) {
                return Err(fault(format!(
                    "this row is about {mark}, and not about run {}",
                    run.short()
                )));
            } else if !seen.insert(id.clone()) {
                return Err(fault(format!(
                    "there is already a reply to {id:?}; put both in one row"
                )));
            } else if ids.contains(&*id) {
                self.items.push(ItemReply { id, remark });
            } else if plain(&id) == WHOLE {
                self.whole = remark;
            } else {
                return Err(fault(format!(
                    "the run has no item {id:?}; write an item's id, or {WHOLE}"
                )));
            }
        }
        self.notes.extend(table.notes);
        Ok(())
    }

    /// Adds a letter to what is said of the whole audit.
    pub fn add_letter(&mut self, path: &Path) -> Result<()> {
        let (letter, note) = intake::document_text(path)?;
        let both = paragraph(&format!("{} {letter}", self.whole.comment));
        self.whole.comment = both.map_err(|error| error.about(path.display()))?;
        self.notes.extend(note);
        Ok(())
    }

    /// What is to be signed: the reply to the whole audit, and then one for each item.
    pub fn parts(mut self, from: Option<&str>) -> Result<Vec<Said>> {
        if self.items.is_empty() && self.whole == Remark::default() {
            bail!(
                Input,
                "the reply is empty; fill in `{REPLY}`, `{IN_LOGS}` or `{COMMENT}` in a row, or give a letter"
            );
        }
        self.items.sort_by(|a, b| a.id.cmp(&b.id));
        let from = from.map(paragraph).transpose()?;
        let whole = Reply { from, remark: self.whole, items: self.items.len() as u32 };
        Ok([Said::Reply(whole)]
            .into_iter()
            .chain(self.items.into_iter().map(Said::ItemReply))
            .collect())
    }
}

fn remark(stance: &str, in_logs: &str, comment: &str) -> Result<Remark> {
    let unknown = |column, given: &str, choices| {
        Error::Input(format!(
            "`{column}` is {:?}; write {choices}, or leave it empty",
            text::clip(given, 40)
        ))
    };
    Ok(Remark {
        stance: match plain(stance).trim_end_matches('.') {
            "" => None,
            "confirmed" | "confirm" => Some(Stance::Confirmed),
            "disputed" | "dispute" => Some(Stance::Disputed),
            "fixed" => Some(Stance::Fixed),
            _ => return Err(unknown(REPLY, stance, "confirmed, disputed or fixed")),
        },
        in_logs: match plain(in_logs).trim_end_matches('.') {
            "" => None,
            "yes" | "y" | "true" | "1" => Some(true),
            "no" | "n" | "false" | "0" => Some(false),
            _ => return Err(unknown(IN_LOGS, in_logs, "yes or no")),
        },
        comment: paragraph(comment)?,
    })
}

fn paragraph(given: &str) -> Result<String> {
    // `_x000D_` is Excel's spelling of a carriage return.
    let words = Vec::from_iter(given.replace("_x000D_", " ").split_whitespace().map(String::from))
        .join(" ");
    if words.chars().count() > LONGEST {
        bail!(Input, "the text is over the limit of {LONGEST} characters");
    }
    Ok(text::line(&words).into())
}

/// A heading or a choice, however it was typed.
fn plain(text: &str) -> String {
    Vec::from_iter(trim(text).to_lowercase().replace(['_', '-'], " ").split_whitespace()).join(" ")
}
