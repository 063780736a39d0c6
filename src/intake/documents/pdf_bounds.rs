//! Bounds the work of reading a PDF. The library follows every reference, even one that leads in a circle.

use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, Object, Stream};

/// How deep pages may lie in their tree, drawings in other drawings, and brackets in a font.
const DEEPEST: usize = 32;
/// In bytes: all the drawings of a file, each as often as it is used.
const MOST_DRAWN: usize = 256 << 20;
/// What a drawing counts for besides its bytes.
const EACH_DRAWING: usize = 256;
/// The parts of a font that are in PostScript.
const PROGRAMS: [&str; 3] = ["ToUnicode", "Encoding", "FontFile"];

/// The library would read a picture's bytes as commands.
pub(super) fn drop_pictures(pdf: &mut Document) {
    for stream in pdf.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        if stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|it| it == b"Image") {
            stream.set_plain_content(Vec::new());
        }
    }
}

/// `None` if reading the pages would overflow the stack, or take without end.
pub(super) fn check(pdf: &Document) -> Option<()> {
    let fonts = pdf.objects.values().filter_map(|object| object.as_dict().ok());
    let programs = fonts.flat_map(|font| PROGRAMS.map(|key| font.get_deref(key.as_bytes(), pdf)));
    let mut programs = programs.flatten().flat_map(Object::as_stream);
    if programs.any(|program| nesting(&content_of(program)) > DEEPEST) {
        return None;
    }
    let mut left = MOST_DRAWN;
    for page in pdf.page_iter() {
        let mut line = std::iter::successors(pdf.get_dictionary(page).ok(), |node| {
            inner(pdf, node, b"Parent")
        });
        let resources = line.clone().take(DEEPEST).find_map(|node| inner(pdf, node, b"Resources"));
        if line.nth(DEEPEST).is_some() {
            return None;
        }
        if let Some((resources, content)) = resources.zip(pdf.get_page_content(page).ok()) {
            draw(pdf, &content, resources, DEEPEST, &mut left)?;
        }
    }
    Some(())
}

fn draw(
    pdf: &Document,
    content: &[u8],
    resources: &Dictionary,
    depth: usize,
    left: &mut usize,
) -> Option<()> {
    let Some(drawings) = inner(pdf, resources, b"XObject") else { return Some(()) };
    let commands = Content::decode(content).into_iter().flat_map(|content| content.operations);
    let drawn = commands.filter(|command| command.operator == "Do").filter_map(|command| {
        drawings.get_deref(command.operands.first()?.as_name().ok()?, pdf).ok()?.as_stream().ok()
    });
    for drawing in drawn {
        let content = content_of(drawing);
        *left = left.checked_sub(content.len() + EACH_DRAWING)?;
        let resources = inner(pdf, &drawing.dict, b"Resources").unwrap_or(resources);
        draw(pdf, &content, resources, depth.checked_sub(1)?, left)?;
    }
    Some(())
}

/// How deep the brackets of a PostScript program go, before its encrypted part.
fn nesting(program: &[u8]) -> usize {
    let plain = &program[..memchr::memmem::find(program, b"eexec").unwrap_or(program.len())];
    let depths = plain.iter().scan(0_usize, |depth, byte| {
        *depth += usize::from(b"[({<".contains(byte));
        *depth = depth.saturating_sub(b"])}>".contains(byte).into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn content_of(stream: &Stream) -> Vec<u8> {
    stream.decompressed_content().unwrap_or_else(|_| stream.content.clone())
}

fn inner<'a>(pdf: &'a Document, outer: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    outer.get_deref(key, pdf).and_then(Object::as_dict).ok()
}
