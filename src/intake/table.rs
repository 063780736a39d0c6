//! Turns a spreadsheet or a file of JSON into records under their headings.

use std::borrow::Cow;
use std::collections::HashMap;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use counterfoil_rules::evidence::File;
use counterfoil_rules::json;
use counterfoil_rules::v1::evidence::{csv_rows, trim};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::encoding::decode;
use super::shelf::BATCH;
use super::workbook::{self, Grid};

/// How many rows of titles and notes may stand above a spreadsheet's header.
const TITLE_ROWS: usize = 20;
/// The keys under which tools nest a record's fields, and those under which they list records.
const NESTED: [&str; 5] = ["inputs", "outputs", "reference_outputs", "metadata", "vars"];
const LISTS: [&str; 7] =
    ["rows", "data", "examples", "goldens", "items", "questions", "test_cases"];

#[derive(Default)]
pub struct Table {
    /// The user's file, with the sheet if it has sheets.
    pub name: String,
    /// Whether it is a spreadsheet, whose lists are written as text and whose rows have numbers.
    pub has_cells: bool,
    pub headings: Vec<String>,
    /// Empty unless the table was [`read`](Self::read) whole.
    pub records: Vec<Record>,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
    places: HashMap<String, usize>,
}

#[derive(Default)]
pub struct Record {
    /// Its row in a spreadsheet, and otherwise its line.
    pub line: usize,
    /// Each with the place of its heading.
    pub values: Vec<(usize, Value)>,
}

/// The part of a file that holds a table's records.
pub enum Body<'a> {
    Json(Cow<'a, str>),
    Csv {
        text: Cow<'a, str>,
        delimiter: u8,
        header: Header,
    },
    /// It is emptied as it is read.
    Sheet(Grid, Header),
}

/// A spreadsheet's row of headings.
pub struct Header {
    /// How many rows that are not blank stand above it.
    top: usize,
    cells: Vec<String>,
}

type Work<'w> = &'w mut dyn FnMut(&Table, Vec<Record>) -> Result<()>;

/// What is sought in a file.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// How many of these headings are known, or zero if the essential one is not among them.
    pub header: &'a dyn Fn(&[&str]) -> usize,
    /// The essential heading, in words.
    pub essential: &'a str,
    pub sheet: Option<&'a str>,
}

impl Table {
    /// A table with all its records.
    pub fn read(file: File, wanted: Wanted) -> Result<Self> {
        let ((mut table, mut body), mut records) = (Self::open(file, wanted)?, Vec::new());
        table.each_batch(&mut body, &mut |_, batch| {
            records.extend(batch);
            Ok(())
        })?;
        Ok(Self { records, ..table })
    }

    /// The content decides the form, and not the name.
    pub fn open<'a>(file: File<'a>, wanted: Wanted) -> Result<(Self, Body<'a>)> {
        if workbook::is_one(file.bytes) {
            return Self::of_workbook(file, wanted);
        }
        let (text, note) = decode(file)?;
        if trim(&text).is_empty() {
            bail!(Input, "{} is empty", text::line(file.name));
        }
        let mut table =
            Self { name: file.name.into(), notes: Vec::from_iter(note), ..Self::default() };
        if json_lines(&text).next().is_some_and(|(_, first)| first.starts_with(['{', '['])) {
            return Ok((table, Body::Json(text)));
        }
        let top = |delimiter| -> Grid {
            csv_grid(&text, delimiter).take(TITLE_ROWS).map_while(Result::ok).collect()
        };
        // The last of equals wins.
        let scored = b"|\t;,"
            .iter()
            .filter_map(|&delimiter| Some((header(&top(delimiter), wanted)?.1, delimiter)));
        let (_, delimiter) = scored
            .max_by_key(|(known, _)| *known)
            .ok_or_else(|| no_header(file, wanted, Some(&top(b','))))?;
        let header = table.take_header(&top(delimiter), wanted)?;
        Ok((table, Body::Csv { text, delimiter, header }))
    }

    /// Hands the records to `work`, in order. The `headings` are complete only after the last.
    pub fn each_batch(&mut self, body: &mut Body, work: Work) -> Result<()> {
        match body {
            Body::Json(text) => self.of_json(text, work),
            Body::Csv { text, delimiter, header } => {
                self.of_grid(header, &mut csv_grid(text, *delimiter), work)
            }
            Body::Sheet(grid, header) => self.of_grid(header, &mut grid.drain(..).map(Ok), work),
        }
    }

    /// How errors name it.
    pub fn file(&self) -> File<'_> {
        File { has_rows: self.has_cells, ..File::new(&self.name, &[]) }
    }

    fn of_workbook(file: File, wanted: Wanted) -> Result<(Self, Body<'static>)> {
        let (sheets, note) = workbook::sheets(file, wanted.sheet)?;
        let (mut ours, others): (Vec<_>, Vec<_>) =
            sheets.into_iter().partition(|(_, grid)| header(grid, wanted).is_some());
        let names = |sheets: &[(String, Grid)]| {
            text::some_of(sheets.iter().map(|(name, _)| format!("{name:?}")))
        };
        if ours.len() > 1 {
            bail!(
                Input,
                "{}: the sheets {} could each be meant; name one as `sheet` beside its `path`",
                text::line(file.name),
                names(&ours)
            );
        }
        let (sheet, grid) = ours
            .pop()
            .ok_or_else(|| no_header(file, wanted, others.first().map(|(_, grid)| grid)))?;
        let mut table = Self { name: format!("{}, sheet {sheet:?}", file.name), ..Self::default() };
        let header = table.take_header(&grid, wanted)?;
        table.notes.extend(note);
        table.notes.extend((!others.is_empty()).then(|| {
            format!("{}: these sheets are not read: {}", text::line(file.name), names(&others))
        }));
        Ok((table, Body::Sheet(grid, header)))
    }

    fn take_header(&mut self, grid: &Grid, wanted: Wanted) -> Result<Header> {
        let top = header(grid, wanted).map_or(0, |(at, _)| at);
        let (line, cells) =
            grid.get(top).map_or((1, Vec::new()), |(line, cells)| (*line, texts(cells)));
        self.has_cells = true;
        for heading in cells.iter().filter(|heading| !heading.is_empty()) {
            if self.places.contains_key(*heading)
                && (wanted.header)(&[heading, wanted.essential]) > 1
            {
                return Err(self
                    .file()
                    .error(line, format_args!("two columns are {heading:?}; keep one")));
            }
            self.place(heading);
        }
        Ok(Header { top, cells: cells.into_iter().map(String::from).collect() })
    }

    fn of_grid(
        &mut self,
        Header { top, cells: header }: &Header,
        rows: &mut dyn Iterator<Item = GridRow>,
        work: Work,
    ) -> Result<()> {
        let mut batch = Vec::new();
        for row in rows.skip(top + 1) {
            let (line, cells) = row.map_err(|(line, cause)| self.file().error(line, cause))?;
            // A header comes again where files were joined, or where its cells are merged downwards.
            if header.len() > 1 && texts(&cells) == *header {
                continue;
            }
            let mut values = Vec::with_capacity(cells.len());
            for (at, cell) in cells
                .into_iter()
                .enumerate()
                .filter(|(_, cell)| cell.as_str().is_none_or(|text| !trim(text).is_empty()))
            {
                match header.get(at).filter(|heading| !heading.is_empty()) {
                    Some(heading) => {
                        let nested = cell.as_str().filter(|_| NESTED.contains(&&**heading)).and_then(|text| json::strict(text).ok());
                        self.put(heading, nested.map_or(cell, Value::Object), &mut values);
                    }
                    // A first column without a heading is a row number.
                    None if at == 0 => {}
                    None => return Err(self.file().error(line, "a cell lies under no heading; put quotes around text that holds the separator")),
                }
            }
            batch.extend((!values.is_empty()).then_some(Record { line, values }));
            if batch.len() == BATCH {
                work(self, std::mem::take(&mut batch))?;
            }
        }
        work(self, batch)
    }

    fn of_json(&mut self, text: &str, work: Work) -> Result<()> {
        let name = self.name.clone();
        let file = File::new(&name, &[]);
        let parse = |&(line, record): &(usize, &str)| {
            let fault = |error: serde_json::Error| {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                // A repeated key has no column of its own.
                let column = (error.column() > 1).then(|| format!(" at column {}", error.column()));
                file.error(
                    line + error.line().saturating_sub(1),
                    format_args!("{cause}{}", column.unwrap_or_default()),
                )
            };
            json::strict::<Map<String, Value>>(record).map(|object| (line, object)).map_err(fault)
        };
        for batch in json_records(file, text)?.chunks(BATCH) {
            let mut records = Vec::with_capacity(batch.len());
            for parsed in batch.par_iter().with_min_len(128).map(parse).collect::<Vec<_>>() {
                let (line, object) = parsed?;
                let mut values = Vec::with_capacity(object.len());
                object.into_iter().for_each(|(key, value)| self.put(&key, value, &mut values));
                records.push(Record { line, values });
            }
            work(self, records)?;
        }
        Ok(())
    }

    fn put(&mut self, heading: &str, value: Value, values: &mut Vec<(usize, Value)>) {
        match value {
            Value::Object(inner) if NESTED.contains(&heading) => {
                values.extend(
                    inner
                        .into_iter()
                        .map(|(key, value)| (self.place(&format!("{heading}.{key}")), value)),
                );
            }
            value => values.push((self.place(heading), value)),
        }
    }

    fn place(&mut self, heading: &str) -> usize {
        self.places.get(heading).copied().unwrap_or_else(|| {
            self.places.insert(heading.into(), self.headings.len());
            self.headings.push(heading.into());
            self.headings.len() - 1
        })
    }
}

/// A row's number and cells, or the number of a row that cannot be read and why.
type GridRow = Result<(usize, Vec<Value>), (usize, String)>;

fn csv_grid(text: &str, delimiter: u8) -> impl Iterator<Item = GridRow> {
    // A cell may span lines, and a spreadsheet shows it in one row.
    let mut spanned = 0;
    csv_rows(text, delimiter).map(move |row| {
        let (line, cells) = row.map_err(|(line, cause)| (line - spanned, cause))?;
        let number = line - spanned;
        spanned += cells.as_slice().matches('\n').count();
        Ok((number, cells.iter().map(|cell| cell.replace("\r\n", "\n").into()).collect()))
    })
}

/// The place of the row with the most known headings, and then the most cells, with those two counts.
fn header(grid: &Grid, wanted: Wanted) -> Option<(usize, (usize, usize))> {
    let score = |cells: Vec<&str>| {
        ((wanted.header)(&cells), cells.iter().filter(|cell| !cell.is_empty()).count())
    };
    let scored = grid.iter().take(TITLE_ROWS).map(|(_, cells)| score(texts(cells))).enumerate();
    scored.rev().max_by_key(|(_, score)| *score).filter(|(_, (known, _))| *known > 0)
}

fn texts(cells: &[Value]) -> Vec<&str> {
    cells.iter().map(|cell| trim(cell.as_str().unwrap_or_default())).collect()
}

fn no_header(file: File, wanted: Wanted, grid: Option<&Grid>) -> counterfoil_format::error::Error {
    let widest = grid
        .and_then(|grid| grid.iter().take(TITLE_ROWS).rev().max_by_key(|(_, cells)| cells.len()));
    let (line, cells) = widest.map_or((1, Vec::new()), |(line, cells)| (*line, texts(cells)));
    let found = text::some_of(cells.iter().map(|cell| format!("{:?}", text::clip(cell, 30))));
    File { has_rows: true, ..file }.error(line, super::columns::missing(wanted.essential, &found))
}

/// The lines that are neither blank nor comments, numbered.
fn json_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.split(if text.contains('\n') { '\n' } else { '\r' }).map(trim));
    lines.filter(|(_, line)| {
        !line.is_empty() && !["#", "//", "```"].iter().any(|mark| line.starts_with(mark))
    })
}

/// The text of each record, with its first line: of JSON Lines, of a list, or of an object's list.
fn json_records<'a>(file: File, text: &'a str) -> Result<Vec<(usize, &'a str)>> {
    use serde_json::value::RawValue;

    let fault = |error: serde_json::Error| {
        file.error(error.line(), format_args!("this is not a JSON list of objects: {error}"))
    };
    let list = match serde_json::from_str::<HashMap<String, &RawValue>>(text) {
        _ if text.trim_start().starts_with('[') => text,
        Ok(whole) => match LISTS
            .iter()
            .filter_map(|key| whole.get(*key))
            .find(|list| list.get().starts_with('['))
        {
            Some(list) => list.get(),
            None => {
                return Ok(vec![(
                    1 + text[..text.len() - text.trim_start().len()].matches('\n').count(),
                    text.trim(),
                )]);
            }
        },
        Err(_) => return Ok(json_lines(text).collect()),
    };
    let (mut line, mut counted) = (1, 0);
    let located =
        serde_json::from_str::<Vec<&RawValue>>(list).map_err(fault)?.into_iter().map(|record| {
            let start = record.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
            (line, record.get())
        });
    Ok(located.collect())
}
