//! Rewrites an OpenDocument spreadsheet so that calamine gives what a person sees in it.
//!
//! That library gives only the bare value of a number, and knows nothing of merged cells.

use std::io::{Cursor, Read, Write};

use calamine::{Dimensions, Range};
use regex::{Captures, Regex};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The part that holds the cells.
pub const CONTENT: &str = "content.xml";
/// Starts the formula that is given to a merged cell, before how many rows and columns it has.
const MERGED: &str = "merged ";

/// Reads at most `limit` bytes of cells. `None` for any other kind of file.
pub fn as_shown(mut zip: ZipArchive<Cursor<&[u8]>>, limit: u64) -> Option<Vec<u8>> {
    let mut content = String::new();
    zip.by_name(CONTENT).ok()?.take(limit).read_to_string(&mut content).ok()?;
    let cell = r"(?s)(<table:table-cell [^>]*[^/])>(.*?</table:table-cell>)";
    let markup = Regex::new(r"(?s)<office:annotation.*?</office:annotation>|<[^>]*>").ok()?;
    let drawings = Regex::new(r"(?s)<draw:.*</draw:[a-z-]+>").ok()?;
    let content = Regex::new(cell).ok()?.replace_all(&content, |cell: &Captures| {
        let body = drawings.replace(&cell[2], "");
        let tag = with_text_for_value(&cell[1], markup.replace_all(&body, "").trim());
        with_merge(tag) + ">" + &body
    });
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for part in ["mimetype", "META-INF/manifest.xml"] {
        copy.raw_copy_file(zip.by_name(part).ok()?).ok()?;
    }
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    copy.start_file(CONTENT, stored).ok()?;
    copy.write_all(content.as_bytes()).ok()?;
    Some(copy.finish().ok()?.into_inner())
}

/// The merged cells of a sheet that was rewritten, from its formulas.
pub fn merges(formulas: &Range<String>) -> Vec<Dimensions> {
    let (top, left) = formulas.start().unwrap_or_default();
    let merge = |(row, column, formula): (usize, usize, &String)| {
        let (rows, columns) = formula.strip_prefix(MERGED)?.split_once(' ')?;
        let last = |first: u32, count: &str| first.checked_add(count.parse().ok()?)?.checked_sub(1);
        let start = (top + row as u32, left + column as u32);
        Some(Dimensions { start, end: (last(start.0, rows)?, last(start.1, columns)?) })
    };
    formulas.used_cells().filter_map(merge).collect()
}

/// Makes a number's cell one of text, unless its format only parts its digits or cuts them short.
fn with_text_for_value(tag: &str, shown: &str) -> String {
    let says_more = |value: &str| {
        let bare = |text: &str| text.replace(['.', ',', '\'', ' ', '\u{a0}', '\u{202f}'], "");
        bare(value) != bare(shown) && !["", "###"].contains(&shown) && !shown.contains("E+")
    };
    let kind = attribute(tag, "office:value-type").unwrap_or_default();
    match kind {
        "currency" | "percentage" => {}
        "float" if attribute(tag, "office:value").is_some_and(says_more) => {}
        _ => return tag.into(),
    }
    tag.replace(&format!("\"{kind}\""), "\"string\"").replace("office:value=", "office:number=")
}

fn with_merge(tag: String) -> String {
    let spans = ["table:number-rows-spanned", "table:number-columns-spanned"];
    match spans.map(|name| attribute(&tag, name).unwrap_or("1")) {
        ["1", "1"] => tag,
        [rows, columns] => {
            let tag = tag.replace("table:formula=", "table:calculation=");
            format!("{tag} table:formula=\"{MERGED}{rows} {columns}\"")
        }
    }
}

fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let values =
        tag.match_indices(name).filter_map(|(at, _)| tag[at + name.len()..].strip_prefix("=\""));
    values.filter_map(|rest| Some(rest.split_once('"')?.0)).next()
}
