//! The text inside a file of evidence, however it is wrapped or escaped.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use counterfoil_verify::source::MAX_IN_MEMORY;

/// Archives inside archives are opened this deep.
const MAX_DEPTH: u8 = 3;

/// A file, or one member of an archive.
pub struct Text<'a> {
    /// Empty for a file that is no archive.
    pub member: &'a str,
    /// Absent for bytes that are not text, such as an image.
    pub text: Option<&'a str>,
    bytes: &'a [u8],
}

impl Text<'_> {
    /// Whatever can be read of it, in the encoding that it seems to have.
    pub fn lossy(&self) -> Cow<'_, str> {
        let guessed = || {
            let mut detector =
                chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
            detector.feed(&self.bytes[..self.bytes.len().min(64 << 10)], false);
            detector.guess(None, chardetng::Utf8Detection::Allow).decode(self.bytes).0
        };
        if self.bytes.starts_with(b"%PDF-") {
            let raw = utf8(self.bytes).replace('\0', "");
            return format!("{}\n{raw}", crate::intake::pdf_text(self.bytes)).into();
        }
        match self.text {
            // Only a text that was not UTF-8 had to be copied.
            Some(text) if text.as_ptr() == self.bytes.as_ptr() => text.into(),
            Some(_) => guessed(),
            None => encoding_rs::UTF_8.decode(self.bytes).0.replace('\0', "").into(),
        }
    }
}

/// Calls `visit` for each text in a plain, gzip, zstd or zip file.
pub fn each(bytes: &[u8], visit: &mut dyn FnMut(Text)) {
    open(bytes, "", MAX_DEPTH, visit);
}

/// As `String::from_utf8_lossy`, which is slow on sound text.
pub fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

fn open(bytes: &[u8], member: &str, depth: u8, visit: &mut dyn FnMut(Text)) {
    let mut inner = |reader: &mut dyn Read, member: &str| {
        let mut bytes = Vec::new();
        let read = reader.take(MAX_IN_MEMORY).read_to_end(&mut bytes).ok()?;
        ((read as u64) < MAX_IN_MEMORY).then(|| open(&bytes, member, depth - 1, visit))
    };
    let opened = match bytes {
        _ if depth == 0 => None,
        [0x1f, 0x8b, ..] => inner(&mut flate2::read::MultiGzDecoder::new(bytes), member),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            zstd::Decoder::new(bytes).ok().and_then(|mut reader| inner(&mut reader, member))
        }
        [b'P', b'K', 3, 4, ..] => {
            zip::ZipArchive::new(Cursor::new(bytes)).ok().and_then(|mut zip| {
                (0..zip.len()).try_for_each(|index| {
                    let mut file = zip.by_index(index).ok()?;
                    let name = format!("{member}/{}", String::from_utf8_lossy(file.name_raw()));
                    inner(&mut file, &name)
                })
            })
        }
        _ if memchr::memchr(0, bytes).is_some() => None,
        _ => return visit(Text { member, text: Some(&utf8(bytes)), bytes }),
    };
    if opened.is_none() {
        visit(Text { member, text: None, bytes });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_opened_is_not_taken_for_clean_text() {
        let texts = |bytes: &[u8]| {
            let mut found = Vec::new();
            each(bytes, &mut |text| found.push(text.text.map(String::from)));
            found
        };
        let packed = zstd::bulk::compress(b"words", 1).unwrap();
        assert_eq!(texts(&packed), [Some("words".into())]);
        for bytes in [&packed[..packed.len() - 2], b"w\0o\0", b"PK\x03\x04 no zip"] {
            assert_eq!(texts(bytes), [None]);
        }
    }
}
