//! The sealed rows: JSON Lines of exactly the known fields, with nothing left to interpret.
//!
//! Each question and each answer has a secret salt, and its object holds a digest of the rows' hashes.
//! So a copy that gives only the hashes of some rows still proves the rest, and no hash lets anyone
//! confirm a guess at a row that they lack.

use std::convert::Infallible;

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::blocks::Blocks;
pub use crate::blocks::lines;
use crate::evidence::{Dataset, File, Item, Response, Salt, Source, is_default};
use crate::files::Reader;
use crate::item_result::Place;

pub const ITEMS: &str = "items.jsonl";
pub const SOURCES: &str = "sources.jsonl";
pub const INTERFACE: &str = "interface.html";
pub const RESPONSES: &str = "responses.jsonl";
/// The digest of `ITEMS` in a dataset, and of `RESPONSES` in a recording.
pub const DIGEST: &str = "rows.digest";

/// How many rows one thread takes at a time.
const BATCH: usize = 256;

/// What the target said to one item.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResponseRow {
    id: String,
    response: String,
    #[serde(default, skip_serializing_if = "is_default")]
    turn_responses: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    transcript_html: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    citations: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    blocked: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    blocked_turns: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    passages: Vec<Source>,
    #[serde(default, skip_serializing_if = "is_default")]
    repeats: Vec<Response>,
    #[serde(default, skip_serializing, rename = "salt")]
    _salt: Salt,
}

impl ResponseRow {
    pub fn new(
        id: String,
        Response {
            text,
            turns,
            transcript_html,
            citations,
            blocked,
            blocked_turns,
            passages,
            repeats,
        }: Response,
    ) -> Self {
        Self {
            id,
            response: text,
            turn_responses: turns,
            transcript_html,
            citations,
            blocked,
            blocked_turns,
            passages,
            repeats,
            _salt: Salt,
        }
    }

    pub fn into_parts(self) -> (String, Response) {
        let Self {
            id,
            response,
            turn_responses,
            transcript_html,
            citations,
            blocked,
            blocked_turns,
            passages,
            repeats,
            ..
        } = self;
        (
            id,
            Response {
                text: response,
                turns: turn_responses,
                transcript_html,
                citations,
                blocked,
                blocked_turns,
                passages,
                repeats,
            },
        )
    }
}

/// The lines of these rows. With a `secret`, each gets a salt under the [`key_of_all`].
pub fn write<T: Serialize + Sync>(rows: &[T], secret: Option<&[u8; 32]>) -> Vec<u8> {
    let plain = plain(rows);
    let Ok(key) = secret.map(|secret| key_of_all::<Infallible>(secret, [Ok(&plain)])).transpose();
    salted(plain, key.as_ref())
}

/// A key for salts that follows from all the lines of a file, which come in `pieces`. So sealing the same
/// rows again gives the same bytes, and a short answer that is published in one file confirms no guess at
/// a withheld one in another.
pub fn key_of_all<E>(
    secret: &[u8; 32],
    pieces: impl IntoIterator<Item = Result<impl AsRef<[u8]>, E>>,
) -> Result<[u8; 32], E> {
    let mut all = blake3::Hasher::new();
    for piece in pieces {
        all.update(piece?.as_ref());
    }
    // Not the keyed hash of the lines themselves: that of a single line could be a published salt.
    Ok(blake3::keyed_hash(secret, all.finalize().as_bytes()).into())
}

/// The lines of these rows, with no salt.
pub fn plain<T: Serialize + Sync>(rows: &[T]) -> Vec<u8> {
    let batch = |rows: &[T]| {
        let mut bytes = Vec::new();
        for row in rows {
            serde_json::to_writer(&mut bytes, row)
                .expect("a row has text keys, and a vector takes any bytes");
            bytes.push(b'\n');
        }
        bytes
    };
    rows.par_chunks(BATCH).map(batch).collect::<Vec<_>>().concat()
}

/// Gives each of these lines a salt that follows from that line and the `key` alone. Questions take the
/// ledger's secret as their key, so a withheld one is known to be unchanged in a later dataset.
pub fn salted(plain: Vec<u8>, key: Option<&[u8; 32]>) -> Vec<u8> {
    let Some(key) = key else { return plain };
    let salt = |lines: &[&[u8]]| {
        let mut bytes = Vec::with_capacity(lines.iter().map(|line| line.len() + 48).sum());
        for line in lines {
            let salt = blake3::keyed_hash(key, line).to_hex();
            bytes.extend(&line[..line.len() - 1]);
            [",\"salt\":\"", &salt[..32], "\"}\n"]
                .iter()
                .for_each(|part| bytes.extend(part.as_bytes()));
        }
        bytes
    };
    lines(&plain).par_chunks(BATCH).map(salt).collect::<Vec<_>>().concat()
}

/// The content of [`DIGEST`]: the hash of the hashes of the lines, in hex.
pub fn digest(rows: &[u8]) -> Vec<u8> {
    digest_of(hashes(rows))
}

/// The hash of each line.
pub fn hashes(rows: &[u8]) -> Vec<Address> {
    lines(rows).into_par_iter().with_min_len(BATCH).map(Address::of).collect()
}

pub fn digest_of(hashes: impl IntoIterator<Item = Address>) -> Vec<u8> {
    let joined = Vec::from_iter(hashes.into_iter().map(|hash| hash.0));
    format!("{}\n", Address::of(joined.as_flattened())).into_bytes()
}

/// The lines of these items, out of a file of rows that this program wrote.
pub fn lines_of(file: Reader, ids: &[&str]) -> Result<Vec<u8>> {
    let (starts, mut found) = (Vec::from_iter(ids.iter().map(|id| line_start(id))), Vec::new());
    for block in Blocks::new("the rows", file) {
        let is_wanted =
            |line: &&[u8]| starts.iter().any(|start| line.starts_with(start.as_bytes()));
        found.extend(
            lines(&block?).into_iter().filter(is_wanted).flat_map(|line| [line, b"\n"].concat()),
        );
    }
    Ok(found)
}

fn line_start(id: &str) -> String {
    format!("{{\"id\":{},", serde_json::json!(id))
}

/// The text at a place of one item and one of its answers, from the rows that [`write()`] gave.
pub fn quote(
    items: &[u8],
    responses: &[u8],
    id: &str,
    answer: Option<u16>,
    place: Place,
) -> Option<String> {
    fn find<T: DeserializeOwned>(rows: &[u8], start: &str) -> Option<T> {
        let at = memchr::memmem::find(rows, start.as_bytes())?;
        serde_json::Deserializer::from_slice(&rows[at..]).into_iter().next()?.ok()
    }
    let start = line_start(id);
    let response = find::<ResponseRow>(responses, &start).map(|row| row.into_parts().1);
    place
        .quote(&find(items, &start)?, response.as_ref().and_then(|said| said.answer(answer)))
        .map(String::from)
}

pub(super) fn dataset(
    questions: File,
    sources: Option<File>,
    interface: Option<File>,
) -> Result<Dataset> {
    let items = read(questions, item)?;
    questions.check_ids(&items)?;
    Dataset::link((questions, items), (sources, self::sources(sources)?), interface, true)
}

pub(super) fn responses(dataset: &Dataset, file: File) -> Result<Vec<Option<Response>>> {
    dataset.arrange(file, read(file, response)?)
}

/// Each with its line.
pub(crate) fn sources(file: Option<File>) -> Result<Vec<(usize, Source)>> {
    let Some(file) = file else { return Ok(Vec::new()) };
    let rows = read(file, |line, source: Source| (line, source))?;
    match rows.iter().find(|(_, source)| source.id.is_none()) {
        Some((line, _)) => Err(file.error(*line, "`id` is missing")),
        None => Ok(rows),
    }
}

pub(crate) fn item(line: usize, item: Item) -> Item {
    Item { line, ..item }
}

pub(crate) fn response(line: usize, row: ResponseRow) -> (usize, String, Response) {
    let (id, response) = row.into_parts();
    (line, id, response)
}

/// `build` gets each row with its line. The error is that of the first bad line.
pub fn read<Row: DeserializeOwned, T: Send>(
    file: File,
    build: fn(usize, Row) -> T,
) -> Result<Vec<T>> {
    read_after(0, file, build)
}

/// The same for the part of a file that has so many lines `before` it.
pub(crate) fn read_after<Row: DeserializeOwned, T: Send>(
    before: usize,
    file: File,
    build: fn(usize, Row) -> T,
) -> Result<Vec<T>> {
    let row = |(number, line): (usize, &&[u8])| match serde_json::from_slice(line) {
        Ok(row) if line.starts_with(b"{") => Ok(build(number, row)),
        Ok(_) => Err(file.error(number, "this is not a JSON object")),
        Err(error) => Err(file.error(number, error)),
    };
    let (lines, mut all) = (lines(file.bytes), Vec::new());
    all.reserve_exact(lines.len());
    for batch in lines.chunks(64 * BATCH) {
        let first = before + all.len() + 1;
        let numbered = batch.par_iter().enumerate().map(|(at, line)| (first + at, line));
        for row in numbered.with_min_len(BATCH / 4).map(row).collect::<Vec<_>>() {
            all.push(row?);
        }
    }
    Ok(all)
}
