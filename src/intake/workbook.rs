//! Reads the sheets of an Excel or OpenDocument workbook as a person sees them.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use calamine::{Data, ExcelDateTime, Reader, Sheets};
use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::text;
use counterfoil_rules::evidence::File;
use regex::Regex;
use serde_json::Value;
use zip::ZipArchive;

use super::number_format;
use super::open_document::{self, CONTENT};

/// The most that a workbook's parts may unzip to.
const MAX_UNZIPPED: u64 = 1 << 30;
/// Stands for a formula whose value the workbook does not hold.
pub const UNCALCULATED: &str = "#UNCALCULATED!";

/// The rows that are not blank, each with its number. A cell is text, or a number of unknown format.
pub type Grid = Vec<(usize, Vec<Value>)>;
type Named = Vec<(String, Grid)>;

pub fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0")
}

/// Each sheet that holds anything, or only the one that is named, and a note on hidden rows.
pub fn sheets(file: File, only: Option<&str>) -> Result<(Named, Option<String>)> {
    let name = text::line(file.name);
    let zip = ZipArchive::new(Cursor::new(file.bytes)).ok();
    let unzipped = zip.as_ref().and_then(ZipArchive::decompressed_size);
    if unzipped > Some(MAX_UNZIPPED.into()) {
        bail!(
            Input,
            "{name} unzips to over the limit of {} GiB for a workbook; save it as CSV",
            MAX_UNZIPPED >> 30
        );
    }
    let has = |start, pattern| {
        let pattern = Regex::new(pattern).expect("the pattern is valid");
        parts(file.bytes, start).any(|text| pattern.is_match(&text))
    };
    // A library that calculates nothing saves 0 for each formula, and asks for all to be worked out.
    let is_uncalculated = has("xl/workbook.xml", r#"fullCalcOnLoad="(1|true)""#);
    let has_hidden_rows = has("xl/worksheets/", r#"<(\w+:)?row [^>]*hidden="(1|true)""#)
        || has(CONTENT, r#"<table:table-row [^>]*table:visibility="(collapse|filter)""#);
    let rewritten = zip.and_then(|zip| open_document::as_shown(zip, MAX_UNZIPPED));
    let bytes = rewritten.as_deref().unwrap_or(file.bytes);
    let opened = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).ok();
    let mut book = opened
        .ok_or("this is no workbook that can be read; it may be damaged, or have a password. Open it, and save it again as xlsx with no password")
        .or_input(&name)?;
    let mut names = book.sheet_names();
    if let Some(only) = only {
        if !names.iter().any(|sheet| sheet == only) {
            bail!(Input, "{name} has no sheet {only:?}; it has {}", text::some_of(names));
        }
        names = vec![only.into()];
    }
    let mut sheets = Vec::new();
    for sheet in names {
        let grid = grid(&mut book, &sheet, is_uncalculated)
            .or_input(format_args!("{name}, sheet {sheet:?}"))?;
        sheets.extend((!grid.is_empty()).then_some((sheet, grid)));
    }
    let hidden = has_hidden_rows.then(|| {
        format!("{name} has hidden rows, which are read like the others; delete any that must not be used")
    });
    Ok((sheets, hidden))
}

/// The text of each part whose name begins with `start`. Any other kind of file has none.
pub fn parts(bytes: &[u8], start: &str) -> impl Iterator<Item = String> {
    let mut zip = is_one(bytes).then(|| ZipArchive::new(Cursor::new(bytes)).ok()).flatten();
    (0..zip.as_ref().map_or(0, ZipArchive::len)).filter_map(move |at| {
        let part = zip.as_mut()?.by_index(at).ok();
        let part = part.filter(|part| part.name().is_ok_and(|name| name.starts_with(start)))?;
        std::io::read_to_string(part.take(MAX_UNZIPPED)).ok()
    })
}

fn grid(
    book: &mut Sheets<Cursor<&[u8]>>,
    sheet: &str,
    is_uncalculated: bool,
) -> Result<Grid, calamine::Error> {
    let range = book.worksheet_range(sheet)?;
    let (Some((top, left)), Some((_, right))) = (range.start(), range.end()) else {
        return Ok(Vec::new());
    };
    let has_numbers =
        range.used_cells().any(|(.., cell)| matches!(cell, Data::Float(_) | Data::DateTime(_)));
    let styles = has_numbers.then(|| book.worksheet_style(sheet).ok()).flatten();
    let format = |place| Some(&*styles.as_ref()?.get(place)?.number_format.as_ref()?.format_code);
    let no_format = matches!(book, Sheets::Xlsx(_) | Sheets::Ods(_)).then_some("");
    let mut rows = BTreeMap::<u32, Vec<Value>>::new();
    let slot = |rows: &mut BTreeMap<_, Vec<_>>, (row, column): (u32, u32), value: Value| {
        let (cells, at) = (rows.entry(row).or_default(), column.saturating_sub(left) as usize);
        cells.resize(cells.len().max(at + 1), "".into());
        cells[at] = value;
    };
    for (row, column, cell) in range.used_cells() {
        let place = (top + row as u32, left + column as u32);
        slot(&mut rows, place, shown(cell, format(place).or(no_format)));
    }
    if let Sheets::Xlsx(book) = book {
        let formulas = book.worksheet_formula(sheet)?;
        let start = formulas.start().unwrap_or_default();
        for (row, column, _) in formulas.used_cells() {
            let place = (start.0 + row as u32, start.1 + column as u32);
            let is_blank = |cell: &Data| *cell == Data::Empty || is_uncalculated && *cell == 0.0;
            if place.1 >= left && range.get_value(place).is_none_or(is_blank) {
                slot(&mut rows, place, UNCALCULATED.into());
            }
        }
    }
    let merges = match book {
        Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(sheet)?,
        Sheets::Ods(book) => open_document::merges(&book.worksheet_formula(sheet)?),
        _ => Vec::new(),
    };
    for merged in merges {
        let ((first, column), (last, end)) = (merged.start, merged.end);
        let value =
            rows.get(&first).and_then(|cells| cells.get(column.checked_sub(left)? as usize));
        match value.cloned() {
            // A cell across the whole sheet is the title of a section.
            _ if column <= left && end >= right && left < right => drop(rows.remove(&first)),
            // One that is merged down a column gives its value to each of those rows.
            Some(value) => {
                let below = rows.range(first..).map(|(row, _)| *row).take_while(|row| *row <= last);
                Vec::from_iter(below)
                    .into_iter()
                    .for_each(|row| slot(&mut rows, (row, column), value.clone()));
            }
            None => {}
        }
    }
    Ok(rows.into_iter().map(|(row, cells)| (row as usize + 1, cells)).collect())
}

fn shown(cell: &Data, format: Option<&str>) -> Value {
    match (cell, format) {
        (Data::Float(number), _) if number.abs() >= 1e15 => {
            format!("{number:.5E}").replace('E', "E+").into()
        }
        (Data::Float(number), Some(format)) => number_format::apply(*number, format).into(),
        (Data::Float(number), None) if number.fract() != 0.0 => (*number).into(),
        (Data::DateTime(time), _) => date_or_time(time, format).into(),
        (Data::DateTimeIso(time), _) => time.trim_end_matches("T00:00:00").replace('T', " ").into(),
        (Data::DurationIso(time), _) => time
            .parse()
            .map_or(time.clone(), |time: jiff::SignedDuration| clock(time.as_secs()))
            .into(),
        _ => cell.to_string().into(),
    }
}

fn date_or_time(time: &ExcelDateTime, format: Option<&str>) -> String {
    let (days, (year, month, day, ..)) = (time.as_f64(), time.to_ymd_hms_milli());
    let of_day = |days: f64| clock((days * 86_400.0).round() as i64);
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8);
    match (date, format.map(|format| format.replace('\\', "")).as_deref()) {
        _ if days < 1.0 || time.is_duration() => of_day(days),
        // Excel gives these formats to what it took for a date, such as 3-4.
        (Ok(date), Some("d-mmm")) => date.strftime("%-d-%b").to_string(),
        (Ok(date), Some("mmm-yy")) => date.strftime("%b-%y").to_string(),
        _ if days.fract() == 0.0 => format!("{year}-{month:02}-{day:02}"),
        _ => format!("{year}-{month:02}-{day:02} {}", of_day(days.fract())),
    }
}

fn clock(seconds: i64) -> String {
    let time = format!("{}:{:02}", seconds / 3600, seconds / 60 % 60);
    if seconds % 60 == 0 { time } else { format!("{time}:{:02}", seconds % 60) }
}
