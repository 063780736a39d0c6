//! Writes a workbook for someone to read or to fill in. Every cell is text, so none can run as a formula.

use counterfoil_format::text::clip;
use jiff::Timestamp;
use rust_xlsxwriter::{
    Color, DataValidation, DocProperties, ExcelDateTime, Format, FormatAlign, FormatBorder,
    Workbook, Worksheet, XlsxError,
};

const TO_FILL: Color = Color::RGB(0xFF_F8_DC);
/// The most characters of a cell, leaving room for those that count twice in Excel's 32,767.
const LONGEST: usize = 32_000;

pub struct Column {
    pub heading: String,
    pub width: u8,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Tells the program which row this is.
    Mark,
    Shown,
    Link,
    Typed,
    Choice(&'static [&'static str]),
}

/// The first line of the `guide` is its title. The first `frozen` columns stay in view.
pub fn write(
    name: &str,
    guide: &[&str],
    columns: &[Column],
    frozen: u16,
    rows: &[Vec<String>],
) -> Result<Vec<u8>, XlsxError> {
    write_dated(name, guide, columns, frozen, rows, Timestamp::now())
}

/// The same cells and the same date give the same bytes.
pub fn write_dated(
    name: &str,
    guide: &[&str],
    columns: &[Column],
    frozen: u16,
    rows: &[Vec<String>],
    dated: Timestamp,
) -> Result<Vec<u8>, XlsxError> {
    let (mut book, dated) = (Workbook::new(), ExcelDateTime::from_timestamp(dated.as_second())?);
    book.set_properties(&DocProperties::new().set_title(name).set_creation_datetime(&dated));
    table(book.add_worksheet().set_name(name)?.set_freeze_panes(1, frozen)?, columns, rows)?;
    let sheet = book.add_worksheet().set_name(guide[0])?.set_column_width(0, 100)?;
    for (row, &line) in (0..).zip(guide) {
        let format = Format::new().set_text_wrap().set_align(FormatAlign::Top);
        sheet.set_row_height(row, height(lines(line, 100)))?;
        sheet.write_string_with_format(
            row,
            0,
            line,
            &if row == 0 { format.set_bold() } else { format },
        )?;
    }
    book.save_to_buffer()
}

/// Text that fits a cell, with no control code but the line break.
pub fn shown(text: &str) -> String {
    let lines = text.replace('\t', " ");
    let lines = Vec::from_iter(lines.lines().map(counterfoil_format::text::line)).join("\n");
    let wide = lines.chars().take(LONGEST).filter(|c| c.len_utf16() > 1).count();
    match clip(&lines, (LONGEST - wide).max(LONGEST / 2)) {
        std::borrow::Cow::Owned(cut) => {
            cut + " (cut to fit a cell; `counterfoil checkout` has it all)"
        }
        _ => lines,
    }
}

fn table(sheet: &mut Worksheet, columns: &[Column], rows: &[Vec<String>]) -> Result<(), XlsxError> {
    let heading =
        Format::new().set_bold().set_font_color(Color::White).set_background_color(0x2F_45_5C);
    let last = rows.len() as u32;
    for (at, column) in (0..).zip(columns) {
        let format = format(column.content);
        sheet.set_column_width(at, column.width)?;
        sheet.write_string_with_format(0, at, &column.heading, &heading)?;
        for (row, cells) in (1..).zip(rows) {
            let text = &cells[usize::from(at)];
            let is_link = column.content == Content::Link && is_one_web_address(text);
            // An address that Excel would refuse is still shown.
            if !is_link || sheet.write_url_with_format(row, at, &**text, &link(&format)).is_err() {
                sheet.write_string_with_format(row, at, text, &format)?;
            }
        }
        if let Content::Choice(choices) = column.content {
            let choice = DataValidation::new()
                .allow_list_strings(choices)?
                .set_error_message(format!("Choose {}.", choices.join(" or ")))?;
            sheet.add_data_validation(1, at, last, at, &choice)?;
        }
    }
    for (row, cells) in (1..).zip(rows) {
        let wrapped =
            columns.iter().zip(cells).filter(|(column, _)| column.content != Content::Mark);
        let wrapped = wrapped.map(|(column, text)| lines(text, column.width));
        sheet.set_row_height(row, height(wrapped.max().unwrap_or(1)))?;
    }
    sheet.autofilter(0, 0, last, columns.len() as u16 - 1)?;
    sheet.set_landscape().set_print_fit_to_pages(1, 0).set_repeat_rows(0, 0)?;
    Ok(())
}

/// About how many lines a text wraps to. LibreOffice does not fit rows to their text by itself.
fn lines(text: &str, width: u8) -> usize {
    let room = usize::from(width);
    let of_paragraph = |paragraph: &str| {
        let (mut lines, mut used) = (1, 0);
        for word in paragraph.split(' ') {
            // Chinese, Japanese and Korean letters are twice as wide.
            let length: usize = word.chars().map(|c| 1 + usize::from(c >= '\u{2e80}')).sum();
            if used > 0 && used + length > room {
                (lines, used) = (lines + 1, 0);
            }
            (lines, used) = (lines + length / room, used + length % room + 1);
        }
        lines
    };
    text.split('\n').map(of_paragraph).sum()
}

/// In points, up to the most that Excel allows.
fn height(lines: usize) -> f64 {
    (15.0 * lines as f64 + 6.0).min(409.0)
}

fn format(content: Content) -> Format {
    let format = Format::new()
        .set_align(FormatAlign::Top)
        .set_border(FormatBorder::Thin)
        .set_border_color(0xD0_D0_D0);
    match content {
        Content::Mark => format.set_font_color(Color::Gray).set_shrink(),
        // What the user types stays text too.
        Content::Typed | Content::Choice(_) => {
            format.set_text_wrap().set_background_color(TO_FILL).set_num_format("@")
        }
        // With this prefix, a cell is still text after someone has opened it for editing.
        Content::Shown | Content::Link => format.set_text_wrap().set_quote_prefix(),
    }
}

fn link(format: &Format) -> Format {
    format
        .clone()
        .set_font_color(0x05_63_C1)
        .set_underline(rust_xlsxwriter::FormatUnderline::Single)
}

fn is_one_web_address(text: &str) -> bool {
    ["https://", "http://"].iter().any(|scheme| text.starts_with(scheme)) && !text.contains('\n')
}
