//! Cuts an agency's documents into passages that keep their file, heading or page, and URL.

mod html;
mod markdown;
mod pdf;
mod pdf_bounds;

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::text;
use counterfoil_host::stage::{Stage, is_clutter};
use counterfoil_rules::evidence::Source;
use rayon::prelude::*;

pub use pdf::all_text as pdf_text;

use super::encoding::decode;
use super::locate::Loaded;

/// In bytes. Paragraphs are gathered up to this length, and a longer one is cut at a sentence.
const PASSAGE: usize = 1500;
/// In bytes. A shorter line is a heading or a row, and was not wrapped.
const FULL_LINE: usize = 60;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
struct Document {
    url: Option<String>,
    sections: Vec<Section>,
}

/// The text under one heading or on one page, with a line break after each paragraph.
#[derive(Default)]
struct Section {
    heading: Option<String>,
    page: Option<usize>,
    text: String,
}

#[derive(Clone, Copy)]
enum Form {
    Markdown,
    Html,
    Text,
    Pdf,
}

pub fn is_one(path: &Path) -> bool {
    form(path).is_some()
}

/// The passages of one document, or of all those in a folder. `base` is the folder's URL.
pub fn passages(top: &Path, base: Option<&str>, stage: &mut Stage) -> Result<Vec<Source>> {
    let walk = walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !is_clutter(entry.path(), entry.file_type().is_dir())
    };
    let entries = walk
        .filter_entry(is_ours)
        .map(|entry| entry.map_err(unreadable))
        .collect::<Result<Vec<_>>>()?;
    let paths = entries
        .into_iter()
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path);
    let (paths, others): (Vec<PathBuf>, Vec<_>) = paths.partition(|path| is_one(path));
    if paths.is_empty() {
        bail!(
            Input,
            "{} holds no Markdown, HTML, text or PDF file; save your sources there in one of those forms",
            top.display()
        );
    } else if !others.is_empty() {
        let others = text::some_of(others.iter().map(|path| path.display()));
        stage.notes.push(format!(
            "these sources are not read, since they are not Markdown, HTML, text or PDF: {others}"
        ));
    }
    let mut passages = Vec::new();
    for read in paths.par_iter().map(|path| read(path)).collect::<Vec<_>>() {
        let (original, document, note) = read?;
        let inside = original.path.strip_prefix(top).ok().filter(|_| top.is_dir());
        let inside = inside.unwrap_or(original.path.file_name().unwrap_or_default().as_ref());
        let name = Vec::from_iter(inside.iter().map(|part| part.to_string_lossy())).join("/");
        let own = document.passages(&name, base);
        if own.is_empty() {
            bail!(
                Input,
                "{} holds no text; remove it, or supply its text (a scan needs OCR, and a page made by scripts must be saved from a browser)",
                original.path.display()
            );
        }
        passages.extend(own);
        stage.notes.extend(note);
        original.keep(&[format!("dataset/sources/{name}")], stage)?;
    }
    Ok(passages)
}

fn unreadable(error: walkdir::Error) -> Error {
    Error::Input(match error.path().zip(error.io_error()) {
        Some((path, cause)) => format!("cannot read {}: {cause}", path.display()),
        None => error.to_string(),
    })
}

/// All that one document says, and a note on how it was read.
pub fn document_text(path: &Path) -> Result<(String, Option<String>)> {
    if !is_one(path) {
        bail!(
            Input,
            "{} is not named as text, Markdown, HTML or PDF; save it as one of those",
            path.display()
        );
    }
    let (_, document, note) = read(path)?;
    let parts =
        document.sections.into_iter().flat_map(|it| it.heading.into_iter().chain([it.text]));
    let text = Vec::from_iter(parts).join("\n");
    if text.trim().is_empty() {
        bail!(
            Input,
            "{} holds no text; a scan needs OCR, which turns its pictures into text",
            path.display()
        );
    }
    Ok((text, note))
}

fn form(path: &Path) -> Option<Form> {
    Some(match &*path.extension()?.to_string_lossy().to_lowercase() {
        "md" | "markdown" | "mdx" => Form::Markdown,
        "html" | "htm" | "xhtml" => Form::Html,
        "txt" | "text" | "rst" => Form::Text,
        "pdf" => Form::Pdf,
        _ => return None,
    })
}

/// The file, what it says, and a note on how it was read.
fn read(path: &Path) -> Result<(Loaded, Document, Option<String>)> {
    let original = Loaded::read_up_to(path, MAX_BYTES, "a document")?;
    let parse: fn(&str) -> Document = match form(path) {
        Some(Form::Markdown) => markdown::read,
        Some(Form::Html) => html::read,
        Some(Form::Pdf) => {
            let (document, note) = pdf::read(&original.bytes).or_input(path.display())?;
            return Ok((
                original,
                document,
                note.map(|note| format!("{}: {note}", path.display())),
            ));
        }
        _ => |text| Document {
            url: None,
            sections: vec![Section { text: unwrapped(text), ..Section::default() }],
        },
    };
    let (text, note) = decode(original.file())?;
    let document = parse(&text);
    Ok((original, document, note))
}

/// Plain text with one paragraph to a line. A line continues the one before if it starts in lower
/// case, or if that one is full and ends in the middle of a sentence.
fn unwrapped(text: &str) -> String {
    let (mut joined, mut is_open) = (String::new(), false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_item = line.starts_with(['-', '*', '•', '(']);
        joined.extend([
            if is_open && !is_item || line.starts_with(char::is_lowercase) { " " } else { "\n" },
            line,
        ]);
        is_open = line.len() >= FULL_LINE
            && line.ends_with(|last: char| last.is_lowercase() || last == ',');
    }
    joined
}

impl Document {
    /// The section that text now goes to.
    fn last(&mut self) -> &mut Section {
        if self.sections.is_empty() {
            self.sections.push(Section::default());
        }
        let last = self.sections.len() - 1;
        &mut self.sections[last]
    }

    /// Starts a section. One with no text of its own passes its heading on.
    fn head(&mut self, heading: &str) {
        let heading = Vec::from_iter(heading.split_whitespace()).join(" ");
        let above =
            self.sections.pop_if(|last| last.text.trim().is_empty()).and_then(|last| last.heading);
        let heading = above
            .filter(|above| *above != heading && above.len() < PASSAGE)
            .map_or(heading.clone(), |above| format!("{above}: {heading}"));
        self.sections.push(Section { heading: Some(heading), ..Section::default() });
    }

    fn passages(&self, name: &str, base: Option<&str>) -> Vec<Source> {
        let under_base = base.map(|base| {
            format!(
                "{}/{}",
                base.trim_end_matches('/'),
                name.replace('%', "%25")
                    .replace(' ', "%20")
                    .replace('#', "%23")
                    .replace('?', "%3F")
            )
        });
        let pieces = self
            .sections
            .iter()
            .flat_map(|section| section.pieces().into_iter().map(move |text| (section, text)));
        let passage = |(number, (section, text)): (usize, (&Section, String))| Source {
            id: Some(format!("{name}#{number}")),
            text,
            title: section.heading.clone(),
            url: self.url.clone().or(under_base.clone()),
            file: Some(name.into()),
            page: section.page,
            ..Source::default()
        };
        (1..).zip(pieces).map(passage).collect()
    }
}

impl Section {
    fn pieces(&self) -> Vec<String> {
        let mut pieces: Vec<String> = Vec::new();
        for paragraph in
            self.text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        {
            let parts = match paragraph.len() {
                ..=PASSAGE => vec![&*paragraph],
                _ => paragraph.split_inclusive(". ").map(str::trim_end).collect(),
            };
            for (at, part) in parts.into_iter().enumerate().filter(|(_, part)| !part.is_empty()) {
                match pieces.last_mut().filter(|last| last.len() + part.len() < PASSAGE) {
                    Some(last) => last.extend([if at == 0 { "\n" } else { " " }, part]),
                    None => pieces.push(part.into()),
                }
            }
        }
        pieces
    }
}
