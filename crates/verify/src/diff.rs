//! Says where two sets of files differ: which file, where in it, both values, and the likely cause.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::Result;
use counterfoil_format::object::{File, Tree};
use counterfoil_format::text;

use crate::exact_json::Exact;
use crate::source::Source;

/// Larger files are only said to differ.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 5;
const CONTEXT: usize = 30;

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// Such as `sealed` or `replayed`.
    pub name: &'a str,
    pub source: &'a dyn Source,
    pub files: &'a [File],
}

/// How two sets of files differ in their paths and bytes, if they do.
pub fn files(a: Side, b: Side) -> Option<String> {
    let by_path =
        |side: Side<'_>| side.files.iter().map(|file| (file.path.clone(), file.clone())).collect();
    let (left, right): (BTreeMap<_, _>, BTreeMap<_, _>) = (by_path(a), by_path(b));
    let paths: BTreeSet<_> = left.keys().chain(right.keys()).collect();
    let pairs = paths.into_iter().map(|path| (path, left.get(path), right.get(path)));
    let differing: Vec<_> =
        pairs.filter(|(_, x, y)| x.map(File::blob) != y.map(File::blob)).collect();
    let explain = |&(path, x, y): &(_, Option<&File>, Option<&File>)| match (x, y) {
        (Some(x), Some(y)) => {
            format!("{path} {}", contents((a, x), (b, y)).unwrap_or_else(|_| "differs".into()))
        }
        _ => match if x.is_some() { a.name } else { b.name } {
            "your" => format!("{path} is among your files only"),
            name => format!("{path} is among the {name} files only"),
        },
    };
    let mut said: Vec<String> = differing.iter().take(MAX_FILES).map(explain).collect();
    said.extend(
        differing
            .len()
            .checked_sub(MAX_FILES + 1)
            .map(|more| format!("and {} more", text::count(more + 1, "file"))),
    );
    (!said.is_empty()).then(|| said.join("; "))
}

/// The file of a report that each of the user's stands for, under the user's name for it.
pub fn counterparts(mine: &[File], report: &Tree) -> Vec<File> {
    let counterpart = |file: &File| {
        let by = |test: &dyn Fn(&File) -> bool| report.files().iter().find(|sealed| test(sealed));
        let named = || {
            report
                .file(&file.path)
                .or_else(|| by(&|sealed| sealed.path.ends_with(&format!("/{}", file.path))))
        };
        // One file may have been saved under any name.
        let found = match mine {
            [_] => by(&|sealed| sealed.address == file.address)
                .or_else(named)
                .or_else(|| by(&|sealed| sealed.path.extension() == file.path.extension())),
            _ => named(),
        };
        found.map(|sealed| File { path: file.path.clone(), ..sealed.clone() })
    };
    mine.iter().filter_map(counterpart).collect()
}

fn contents((a, x): (Side, &File), (b, y): (Side, &File)) -> Result<String> {
    if x.size.max(y.size) > MAX_BYTES {
        return Ok(format!("differs ({} {} bytes, {} {} bytes)", a.name, x.size, b.name, y.size));
    }
    Ok(bytes(a.name, &a.source.bytes(x)?, b.name, &b.source.bytes(y)?))
}

/// Where two different byte strings first differ, as a phrase that follows a file's name.
fn bytes(a_name: &str, a: &[u8], b_name: &str, b: &[u8]) -> String {
    let (Ok(x), Ok(y)) = (text::decode(a), text::decode(b)) else {
        return format!("differs at byte {}", common(a, b));
    };
    let at = |place: String, x: String, y: String| {
        format!("differs at {place}: {a_name} {x}, {b_name} {y}")
    };
    if x == y {
        return "differs only in a byte-order mark, which some editors add".into();
    }
    if x.replace("\r\n", "\n") == y.replace("\r\n", "\n") {
        return "differs only in its line endings; git's core.autocrlf changes them, so check out with it off".into();
    }
    if x.trim_end() == y.trim_end() {
        return "differs only in the white space at its end, which editors often change".into();
    }
    let documents = Exact::parse(x).ok().zip(Exact::parse(y).ok());
    if let Some((place, x, y)) =
        documents.as_ref().and_then(|(x, y)| json(Some(x), Some(y), "$".into()))
    {
        return at(place, x, y);
    }
    let same = x.floor_char_boundary(common(x.as_bytes(), y.as_bytes()));
    let start = x[..same]
        .rfind('\n')
        .map_or(0, |end| end + 1)
        .max(x.floor_char_boundary(same.saturating_sub(CONTEXT)));
    let excerpt = |text: &str| match text[start..].lines().next() {
        Some(line) => format!("{:?}", text::clip(line, 3 * CONTEXT)),
        None => "nothing".into(),
    };
    let said = at(format!("line {}", x[..same].matches('\n').count() + 1), excerpt(x), excerpt(y));
    if documents.is_some() { format!("{said} (the same JSON, laid out another way)") } else { said }
}

/// The first path at which two values differ, and both values there.
fn json(a: Option<&Exact>, b: Option<&Exact>, path: String) -> Option<(String, String, String)> {
    match (a, b) {
        _ if a == b => None,
        (Some(Exact::Object(a)), Some(Exact::Object(b))) => {
            // A digest changes whenever anything does, so it says the least.
            let mut keys: Vec<_> = a.keys().chain(b.keys()).collect();
            keys.sort_by_key(|key| *key == "provenance" || key.ends_with("sha256"));
            keys.into_iter().find_map(|key| json(a.get(key), b.get(key), format!("{path}.{key}")))
        }
        (Some(Exact::Array(a)), Some(Exact::Array(b))) => {
            let index = (0..a.len().max(b.len())).find(|&index| a.get(index) != b.get(index))?;
            json(a.get(index), b.get(index), format!("{path}[{index}]"))
        }
        _ => {
            let show = |value: Option<&Exact>| {
                value.map_or("nothing".into(), |value| {
                    text::clip(&value.to_string(), 3 * CONTEXT).into()
                })
            };
            Some((path, show(a), show(b)))
        }
    }
}

fn common(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(x, y)| x == y).count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_difference_has_its_place_both_values_and_its_cause() {
        for (a, b, said) in [
            (
                r#"{"s": [{"x": 1.0}]}"#,
                r#"{"s": [{"x": 1}]}"#,
                "differs at $.s[0].x: old 1.0, new 1",
            ),
            (
                r#"{"a_sha256": 1, "s": [1]}"#,
                r#"{"a_sha256": 2, "s": []}"#,
                "$.s[0]: old 1, new nothing",
            ),
            ("a\né\n", "a\nè\n", r#"differs at line 2: old "é", new "è""#),
            ("a\n", "a\nb", r#"differs at line 2: old nothing, new "b""#),
            ("a\nb\n", "a\r\nb\r\n", "line endings"),
            ("a", "\u{feff}a", "byte-order mark"),
            ("a", "a\n", "white space at its end"),
            ("[1,2]", "[1, 2]", "laid out another way"),
        ] {
            let found = super::bytes("old", a.as_bytes(), "new", b.as_bytes());
            assert!(found.contains(said), "{found}");
        }
        assert_eq!(super::bytes("old", b"a\xff1", "new", b"a\xff2"), "differs at byte 2");
    }
}
