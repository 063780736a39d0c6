//! Turns a file's bytes into text, and refuses those whose letters would come out wrong.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use counterfoil_rules::evidence::File;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// How much text shows its encoding, from the first letter that is not ASCII.
const SAMPLE: usize = 4 << 10;
/// With fewer letters that are not ASCII, Spanish is often taken for Polish.
const TELLING_LETTERS: usize = 8;
/// Common accented letters in Mac Roman or DOS, which no word in Windows-1252 has inside it.
const NO_LETTERS: &[u8] = b"\x81\x82\x87\x88\x89\x8b\x8d\x8e\x8f\x90\x9f\xa1\xa2\xa3\xa4";
const SAVE_AS_UTF8: &str = "save it as UTF-8 (in a spreadsheet, \"CSV UTF-8\")";

/// A file's text, and a note if it was not UTF-8.
pub fn decode(file: File<'_>) -> Result<(Cow<'_, str>, Option<String>)> {
    let sample = &file.bytes[Encoding::ascii_valid_up_to(file.bytes).saturating_sub(8)..];
    let sample = &sample[..sample.len().min(SAMPLE)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() < SAMPLE);
    // A short text fits several encodings, and a Western domain makes the detector prefer Windows-1252.
    let [western, likeliest] =
        [Some(&b"es"[..]), None].map(|domain| detector.guess(domain, Utf8Detection::Allow));
    // One stray byte does not put the other letters in another encoding.
    let sound =
        sample.utf8_chunks().flat_map(|chunk| chunk.valid().matches(|c: char| !c.is_ascii()));
    let stray = sample.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    // Many pairs of bytes in Chinese or Korean are UTF-8 by chance.
    let is_utf8 =
        sound.count() >= stray * if western.is_single_byte() { 1 } else { TELLING_LETTERS };
    let (text, encoding, is_damaged) = if is_utf8 { UTF_8 } else { western }.decode(file.bytes);
    let name = text::line(file.name);
    // The signs in £5, µg and m³ are letters in other encodings.
    let is_letter = |three: &&[u8]| match three {
        [_, 0xa3, b'0'..=b'9'] | [b' ' | b'0'..=b'9', 0xb5, _] | [b'm', 0xb3, _] => false,
        _ => !three[1].is_ascii(),
    };
    let letters = sample.windows(3).filter(is_letter).count();
    if !is_utf8 && encoding == western && likeliest != western && letters >= TELLING_LETTERS {
        bail!(
            Input,
            "{name}: this could be text in {} or in {}; {SAVE_AS_UTF8}",
            likeliest.name(),
            western.name()
        );
    }
    let is_misread = |three: &[u8]| {
        three[0].is_ascii_alphabetic()
            && NO_LETTERS.contains(&three[1])
            && three[2].is_ascii_lowercase()
    };
    if encoding == WINDOWS_1252 && sample.windows(3).any(is_misread) {
        bail!(Input, "{name}: this seems to be text in a Mac or DOS encoding; {SAVE_AS_UTF8}");
    } else if is_damaged || text.contains('\0') {
        let line = text.split(['\0', '\u{fffd}']).next().unwrap_or_default().split('\n').count();
        bail!(Input, "{name}:{line}: this is not text in one encoding; {SAVE_AS_UTF8}");
    }
    Ok((
        text,
        (encoding != UTF_8).then(|| {
            format!(
                "{name} was read as {}; if its letters come out wrong, save it as UTF-8",
                encoding.name()
            )
        }),
    ))
}
