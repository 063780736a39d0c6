//! The text of a PDF, page by page.

use std::cell::Cell;
use std::error::Error;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

use counterfoil_format::text;
use pdf_extract::{Object, OutputError, PlainTextOutput};

use super::{Document, Section, pdf_bounds, unwrapped};

const LIGATURES: [(char, &str); 5] =
    [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

/// How many widths of glyphs are written out in one file, which bounds the memory that they take.
const MOST_WIDTHS: usize = 1 << 19;

/// Also gives a note if some pages have no text.
pub(super) fn read(bytes: &[u8]) -> Result<(Document, Option<String>), String> {
    let pages = match without_panic(|| pages(bytes)) {
        Some(pages) => pages.map_err(|error| error.to_string()),
        None => Err("it uses a font or a feature that the reader lacks".into()),
    };
    let pages = pages
        .map_err(|cause| format!("this PDF cannot be read ({cause}); save it as text or HTML"))?;
    let blank = pages.iter().filter(|page| page.text.is_empty()).filter_map(|page| page.page);
    let blank = Vec::from_iter(blank);
    let note = (!blank.is_empty())
        .then(|| format!("these pages have no text, and may be scans: {}", text::some_of(blank)));
    Ok((Document { url: None, sections: pages }, note))
}

/// The text on its pages, and that of its comments, form fields, bookmarks and title.
pub fn all_text(bytes: &[u8]) -> String {
    fn strings(object: &Object) -> Vec<String> {
        match object {
            Object::Array(all) => all.iter().flat_map(strings).collect(),
            Object::Dictionary(all) => all.iter().flat_map(|(_, value)| strings(value)).collect(),
            _ => Vec::from_iter(pdf_extract::decode_text_string(object)),
        }
    }
    let pages = read(bytes).into_iter().flat_map(|(pdf, _)| pdf.sections).map(|page| page.text);
    let objects =
        without_panic(|| load(bytes).ok()).flatten().into_iter().flat_map(|pdf| pdf.objects);
    Vec::from_iter(pages.chain(objects.flat_map(|(_, object)| strings(&object)))).join("\n")
}

fn load(bytes: &[u8]) -> Result<pdf_extract::Document, OutputError> {
    let mut pdf = pdf_extract::Document::load_mem(bytes)?;
    if pdf.is_encrypted() {
        pdf.decrypt("")?;
    }
    Ok(pdf)
}

fn pages(bytes: &[u8]) -> Result<Vec<Section>, Box<dyn Error>> {
    let mut pdf = load(bytes)?;
    pdf_bounds::drop_pictures(&mut pdf);
    pdf_bounds::check(&pdf).ok_or("its parts are inside themselves, or are nested too often")?;
    list_widths(&mut pdf);
    let page = |number: u32| {
        let mut text = String::new();
        pdf_extract::output_doc_page(&pdf, &mut PlainTextOutput::new(&mut text), number)?;
        let text =
            LIGATURES.iter().fold(text, |text, (sign, letters)| text.replace(*sign, letters));
        Ok(Section { heading: None, page: Some(number as usize), text: unwrapped(&text) })
    };
    pdf.get_pages().into_keys().map(page).collect()
}

/// Lists each glyph's width in the fonts that give one for a range of glyphs, as a browser's do. The library
/// misreads a range, and then takes the next kerned pair of letters for the gap between two words.
fn list_widths(pdf: &mut pdf_extract::Document) {
    let mut left = MOST_WIDTHS;
    let mut listed = |font: &Object| {
        let widths =
            font.as_dict().ok().filter(|font| font.has(b"CIDSystemInfo"))?.get(b"W").ok()?;
        let (mut rest, mut all) =
            (&pdf.dereference(widths).ok()?.1.as_array().ok()?[..], Vec::new());
        loop {
            let (first, widths);
            (first, widths, rest) = match rest {
                [first, Object::Array(widths), rest @ ..] => (first, widths.clone(), rest),
                [first, last, width, rest @ ..] => {
                    let count = last.as_i64().ok()?.saturating_sub(first.as_i64().ok()?);
                    (first, vec![width.clone(); left.min(usize::try_from(count).ok()? + 1)], rest)
                }
                _ => return Some(all),
            };
            left = left.checked_sub(widths.len())?;
            all.extend([first.clone(), widths.into()]);
        }
    };
    let fonts =
        Vec::from_iter(pdf.objects.iter().filter_map(|(id, font)| Some((*id, listed(font)?))));
    for (id, widths) in fonts {
        pdf.get_dictionary_mut(id).into_iter().for_each(|font| font.set("W", widths.clone()));
    }
}

/// The library panics at what it does not know. That is a fault of the file, so no panic is printed.
fn without_panic<T>(read: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    static HOOK: Once = Once::new();
    thread_local!(static IS_READING: Cell<bool> = const { Cell::new(false) });
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_READING.get() {
                print(info);
            }
        }));
    });
    let was_reading = IS_READING.replace(true);
    let result = panic::catch_unwind(read).ok();
    IS_READING.set(was_reading);
    result
}
