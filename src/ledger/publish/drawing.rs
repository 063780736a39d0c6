//! Turns the parts of a site into bytes, each of which has passed the gate.

use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::Address;
use counterfoil_report::site::Content;
use counterfoil_report::table::{LINK, Table};
use tempfile::SpooledTempFile;

use super::pack;
use crate::ledger::release::View;
use crate::workbook::{self, Column, shown};

/// Beyond this many bytes, what is drawn waits in a temporary file that has no name.
const IN_MEMORY: usize = 64 << 20;

const HELD_PAGE: &str = "<!DOCTYPE html>\n<html lang=\"en\"><title>Withheld</title><p>This page is withheld.</p></html>\n";

/// The bytes of a file, or `None` if the gate stops it.
pub(super) fn bytes(view: &View, content: Content) -> Result<Option<Vec<u8>>> {
    Ok(match content {
        Content::Fixed(text) => Some(text.into()),
        Content::Text(text) => (!view.is_private_text(&text)?).then(|| text.into()),
        Content::Spreadsheet(table) => {
            let cells = table.guide.iter().chain(table.rows.iter().flatten());
            let text = Vec::from_iter(cells.map(String::as_str)).join("\n");
            (!view.is_private_text(&text)?).then(|| spreadsheet(table)).transpose()?
        }
        // The gate has searched each of its objects, in choosing them.
        Content::Pack(run) => {
            let mut zip = Cursor::new(Vec::new());
            pack::write(&view.narrowed(run)?, &mut zip, |zip| {
                *zip = Cursor::default();
                Ok(())
            })?;
            Some(zip.into_inner())
        }
    })
}

/// What takes the place of a file that the gate stopped, so that no link is broken.
pub(super) fn stand_in(path: &str) -> Vec<u8> {
    if path.ends_with(".html") { HELD_PAGE.into() } else { "This file is withheld.\n".into() }
}

fn spreadsheet(mut table: Table) -> Result<Vec<u8>> {
    let column = |&(heading, width): &(&str, u8)| {
        let content =
            if heading == LINK { workbook::Content::Link } else { workbook::Content::Shown };
        Column { heading: heading.into(), width, content }
    };
    let columns = Vec::from_iter(table.columns.iter().map(column));
    table
        .guide
        .iter_mut()
        .chain(table.rows.iter_mut().flatten())
        .for_each(|cell| *cell = shown(cell));
    let guide = Vec::from_iter(table.guide.iter().map(String::as_str));
    workbook::write_dated("Answers", &guide, &columns, 1, &table.rows, table.dated)
        .or_unfinished("cannot write a spreadsheet")
}

/// Holds files from when they are drawn until they are written.
pub(super) struct Spool(Mutex<SpooledTempFile>);

/// Where one lies in it.
#[derive(Clone, Copy)]
pub(super) struct Spooled {
    start: u64,
    length: usize,
}

impl Spool {
    pub fn new() -> Self {
        Self(Mutex::new(SpooledTempFile::new(IN_MEMORY)))
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Spooled> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes).or_unfinished("cannot keep the pages in a temporary file")?;
        Ok(Spooled { start, length: bytes.len() })
    }

    pub fn get(&self, place: Spooled) -> Result<Vec<u8>> {
        let (mut file, mut bytes) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), vec![0; place.length]);
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// The version under which a destination lists these bytes.
pub(super) fn version(bytes: &[u8]) -> String {
    Address::of(bytes).short()
}
