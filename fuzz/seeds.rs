//! The inputs with which each target's corpus starts.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_format::log::Logged;
use counterfoil_format::object::File;
use counterfoil_format::witness::attestation::Attestation;
use counterfoil_rules::partial::RowsFile;
use counterfoil_verify::source::Location;

use crate::files::{DOCUMENTS, PRESETS, RESULTS, members};
use crate::sample::SAMPLE;

/// Adds them to the corpus, beside those that `run.sh` has put there.
pub fn write() {
    for (number, seed) in of(&SAMPLE.target).iter().enumerate() {
        fs::write(Path::new(&SAMPLE.target).join(format!("seed-{number}")), seed).unwrap();
    }
}

fn of(target: &str) -> Vec<Vec<u8>> {
    let content = |file: &File| SAMPLE.read(&Location::Object(file.address));
    let for_each_choice = |choices: usize| {
        kept(target).into_iter().flat_map(|seed| chosen(vec![seed; choices])).collect()
    };
    match target {
        "objects" => {
            let object = |logged: &Logged| SAMPLE.held(&Location::Object(logged.subject));
            SAMPLE.entries.iter().flat_map(|e| [object(e), e.encode().ok()]).flatten().collect()
        }
        "notes" => vec![SAMPLE.read(&Location::Checkpoint), SAMPLE.key.to_string().into()],
        "tiles" => chosen(SAMPLE.log_files.iter().map(|location| SAMPLE.read(location))),
        "reports" => chosen(SAMPLE.evidence_files.iter().map(|(.., file)| content(file))),
        "rows" => chosen(RowsFile::ALL.map(|rows| {
            SAMPLE.runs.last().and_then(|run| run.sealed_file(rows)).map_or(Vec::new(), content)
        })),
        "copies" => chosen(SAMPLE.partial.1.tree.files().iter().map(content)),
        "statements" => vec![Attestation::join(&SAMPLE.statements)],
        "payloads" => SAMPLE.statements.iter().map(payload).collect(),
        "workbooks" => chosen(members().iter().map(|(.., bytes)| bytes.clone())),
        "documents" => for_each_choice(DOCUMENTS.len()),
        "pdfs" => {
            let mut fixtures = files_in("tests/fixtures/intake");
            fixtures.retain(|bytes| bytes.starts_with(b"%PDF-"));
            fixtures
        }
        "streams" => for_each_choice(PRESETS.len()),
        "imports" => for_each_choice(RESULTS.len()),
        "searches" | "phrases" => ["tables", "texts", "documents"].map(kept).concat(),
        "adapters" => {
            let presets = files_in("src/record/presets").into_iter();
            let endpoint = b"endpoint = 'http://127.0.0.1:1'\n";
            presets.map(|preset| [endpoint, &preset[..]].concat()).chain(kept(target)).collect()
        }
        _ => kept(target),
    }
}

/// Each after the byte that chooses it.
fn chosen(seeds: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    (0..=255).zip(seeds).map(|(choice, seed)| [vec![choice], seed].concat()).collect()
}

fn kept(target: &str) -> Vec<Vec<u8>> {
    files_in(&format!("fuzz/seeds/{target}"))
}

fn files_in(folder: &str) -> Vec<Vec<u8>> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().into_iter().flatten();
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.is_file());
    paths.map(|path| fs::read(path).unwrap()).collect()
}

fn payload(statement: &Attestation) -> Vec<u8> {
    let envelope: serde_json::Value = serde_json::from_slice(&statement.envelope).unwrap();
    BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap()
}
