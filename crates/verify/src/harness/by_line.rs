//! Reads large evidence a line at a time, and keeps only what is wanted of it.

use std::collections::BTreeMap;

use counterfoil_format::error::Result;
use counterfoil_format::object::{File, Kind};
use counterfoil_rules::evidence::Response;
use counterfoil_rules::partial::line_id;
use counterfoil_rules::report;

use super::evidence::{Evidence, Trees};
use super::properties::Properties;
use super::transcript::{self, Transcript};
use crate::source::InMemory;

/// How the built-in grader's report indents the line of one item's mark.
const MARK_INDENT: &[u8] = b"    ";

/// What [`Transcript::of_files`] has for answers, each after `shrink`.
pub fn answers(
    evidence: &Evidence,
    shrink: impl Fn(Response) -> Response,
) -> Result<BTreeMap<String, Response>> {
    let mut all = BTreeMap::new();
    let file = role(evidence, Kind::Recording, transcript::roles(evidence)?.responses);
    let is_read = evidence.each_line(file, |line| {
        transcript::answer_of(line).is_some_and(|(id, said)| all.insert(id, shrink(said)).is_none())
    })?;
    if !is_read {
        let whole = Transcript::of_files(evidence)?.answers;
        all = whole.into_iter().map(|(id, said)| (id, shrink(said))).collect();
    }
    Ok(all)
}

/// The trees of some evidence without the lines of other items than `id`. The shortened files go
/// into `made`. A file that does not have one item to a line stays whole.
pub fn of_one_item(
    evidence: &Evidence,
    harness: Properties,
    id: &str,
    made: &mut InMemory,
) -> Result<Trees> {
    let (rows, marks) = rayon::join(
        || harness.reads_bundles.then(|| rows(evidence, id)).transpose(),
        || harness.built_in.then(|| marks(evidence, id)).transpose(),
    );
    let mut trees = evidence.trees.clone();
    for (kind, file, bytes) in rows?.into_iter().flatten().chain(marks?.flatten()) {
        let file = made.file(&file.path, bytes)?;
        made.replace(&mut trees, kind, file)?;
    }
    Ok(trees)
}

/// A file, and the lines that are kept of it.
type Shortened<'a> = (Kind, &'a File, Vec<u8>);

/// The first answer is kept too, since a recording with none counts as unreadable.
fn rows<'a>(evidence: &'a Evidence, id: &str) -> Result<Vec<Shortened<'a>>> {
    let (roles, mut first) = (transcript::roles(evidence)?, None);
    let mut shortened = Vec::new();
    for (kind, path) in [(Kind::Recording, roles.responses), (Kind::Dataset, roles.items)] {
        let Some(file) = role(evidence, kind, path) else { continue };
        let mut kept = Vec::new();
        let is_read = evidence.each_line(Some(file), |line| {
            let parsed = plain_id(line).is_none().then(|| line_id(line)).flatten();
            let Some(own) = plain_id(line).or(parsed.as_ref().map(|(id, _)| id.as_bytes())) else {
                return line.trim_ascii().is_empty();
            };
            if *first.get_or_insert_with(|| own.to_vec()) == own
                || own.trim_ascii() == id.as_bytes()
            {
                kept.extend([line, b"\n"].concat());
            }
            true
        })?;
        if !is_read {
            // Every answer needs its question.
            return Ok(Vec::new());
        }
        shortened.push((kind, file, kept));
    }
    Ok(shortened)
}

fn marks<'a>(evidence: &'a Evidence, id: &str) -> Result<Option<Shortened<'a>>> {
    let (file, mut kept) = (role(evidence, Kind::Report, Some(report::JSON.into())), Vec::new());
    let is_read = evidence.each_line(file, |line| {
        let own = line.strip_prefix(MARK_INDENT).and_then(plain_id);
        if line.trim_ascii_start().starts_with(b"]") && kept.ends_with(b",\n") {
            kept.truncate(kept.len() - 2);
        }
        if own.is_none_or(|own| own == id.as_bytes()) {
            kept.extend([line, b"\n"].concat());
        }
        true
    })?;
    Ok(file.filter(|_| is_read).map(|file| (Kind::Report, file, kept)))
}

/// The id at the start of a line as we write them, unless it has an escape.
fn plain_id(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(br#"{"id":""#)?;
    let end = rest.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
    (rest[end] == b'"').then_some(&rest[..end])
}

fn role<'a>(evidence: &'a Evidence, kind: Kind, path: Option<String>) -> Option<&'a File> {
    evidence.trees.get(&kind)?.file(&path?)
}
