//! Fuzz targets for the parsers of untrusted input. `fuzz/run.sh` builds and runs them.
//!
//! Each starts from a real ledger, and most check more than that nothing panics: whatever is
//! accepted must be what was signed, or must encode back to the same bytes. Those in this file
//! are for the format itself.
#![no_main]

mod evidence;
mod files;
mod sample;
mod seeds;

use std::io::Write;

use counterfoil::ledger::witness::offline::{Reply, Request};
use counterfoil_format::log::Entry;
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::note::{VerifierKey, WitnessKey};
use counterfoil_format::log::tile::Tile;
use counterfoil_format::object::{
    self, Kind, Listing, Object, Plan, Recipe, Run, Series, Tree, notice,
};
use counterfoil_format::witness::Policy;
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::source::Pack;
use counterfoil_host::stage::Stage;
use counterfoil_verify::harness::{Evidence, ReplayOptions, SecretScan};
use counterfoil_verify::source::{Layers, Location, Log, Source};
use counterfoil_verify::timeline::{Timeline, Trusted};

use sample::{Replaced, SAMPLE};

libfuzzer_sys::fuzz_target!(init: seeds::write(), |data: &[u8]| match &*SAMPLE.target {
    "objects" => objects(data),
    "notes" => notes(data),
    "tiles" => _ = tiles(data),
    "packs" => _ = packs(data),
    "policies" => policies(data),
    "reports" => _ = reports(data),
    "tables" => files::tables(data),
    "workbooks" => _ = files::workbooks(data),
    "documents" => _ = files::documents(data),
    "pdfs" => files::pdfs(data),
    "texts" => _ = files::texts(data),
    "reviews" => _ = files::reviews(data),
    "replies" => _ = files::replies(data),
    "har" => _ = files::har(data),
    "streams" => _ = files::streams(data),
    "adapters" => _ = files::adapters(data),
    "imports" => _ = files::imports(data),
    "rows" => _ = evidence::rows(data),
    "copies" => _ = evidence::copies(data),
    "statements" => evidence::statements(data),
    "payloads" => evidence::payloads(data),
    "searches" => evidence::searches(data),
    "phrases" => _ = evidence::phrases(data),
    "names" => _ = evidence::names(data),
    other => panic!("there is no target named {other}"),
});

fn objects(data: &[u8]) {
    fn one_encoding<T: Object>(data: &[u8]) {
        assert!(T::decode(data).is_err() || T::decode(data).unwrap().encode().unwrap() == data);
    }
    match object::kind_of(data) {
        Ok(Kind::Run) => one_encoding::<Run>(data),
        Ok(Kind::Series) => one_encoding::<Series>(data),
        Ok(Kind::Plan) => one_encoding::<Plan>(data),
        Ok(Kind::Disclosure) => one_encoding::<notice::Disclosure>(data),
        Ok(Kind::Release) => one_encoding::<notice::Release>(data),
        Ok(Kind::Correction) => one_encoding::<notice::Correction>(data),
        Ok(Kind::Erasure) => one_encoding::<notice::Erasure>(data),
        Ok(kind) => {
            if let Ok(tree) = Tree::decode(kind, data) {
                let listing =
                    Listing { files: tree.files().into(), folders: tree.folders().into() };
                assert_eq!(Tree::new(kind, listing, tree.recipe().cloned()).unwrap().1, data);
            }
        }
        Err(_) => {
            assert!(Entry::decode(data).map_or(true, |entry| entry.encode().unwrap() == data))
        }
    }
    let _ = object::to_json(data);
}

fn notes(data: &[u8]) {
    let _ = Checkpoint::parse_unverified(data);
    if let Ok(verified) = VerifiedCheckpoint::verify(data, &SAMPLE.key) {
        assert_eq!(SAMPLE.log.root_at(verified.size), Ok(verified.root));
    }
    let text = String::from_utf8_lossy(data);
    if let Ok(key) = text.parse::<VerifierKey>() {
        assert_eq!(key.to_string().parse(), Ok(key));
    }
    let _ = text.parse::<WitnessKey>();
    let _ = Reply::decode(data).map(|reply| reply.open().is_ok());
    let _ = Request::decode(data).map(|request| request.check(&[SAMPLE.key.public]).is_ok());
}

/// The first byte chooses the tile, hint or attachment that the rest replaces.
fn tiles(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let _ = Tile::parse(&String::from_utf8_lossy(bytes));
    let source = Replaced { location: SAMPLE.log_files.get(usize::from(*choice))?, bytes };
    let log = Log::open(&source).ok()?;
    let _ = Timeline::read(&source, &log, &Trusted::default(), 0);
    assert_eq!(log.scan(0..u64::MAX, |_| true).ok()?, SAMPLE.entries);
    let first = &SAMPLE.entries[0];
    assert_eq!(log.find(first.kind, &first.subject, None).ok()?, *first);
    Some(())
}

fn packs(data: &[u8]) -> Option<()> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data).unwrap();
    let pack: &dyn Source = &Pack::open(file.path()).ok()?;
    let _ = (pack.runs(), Log::open(pack).map(|log| log.scan(0..512, |_| true)));
    for logged in &SAMPLE.entries {
        let true_bytes = || SAMPLE.read(&Location::Object(logged.subject));
        assert!(pack.encoded(&logged.subject).ok()?.is_none_or(|read| read == true_bytes()));
    }
    Some(())
}

fn policies(data: &[u8]) {
    if let Ok(policy) = Policy::parse(data) {
        assert_ne!(policy.is_met(|_| false), Some(true), "a quorum of nobody");
        assert_ne!(policy.is_met(|_| true), Some(false), "a quorum beyond everybody");
    }
}

/// The first byte chooses the file of a run's evidence that the rest replaces.
fn reports(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let (run, kind, file) = SAMPLE.evidence_files.get(usize::from(*choice))?;
    let (mut stage, true_evidence) = (Stage::new(SecretScan::Off), &SAMPLE.runs[*run]);
    let (mut trees, tree) = (true_evidence.trees.clone(), &true_evidence.trees[kind]);
    let mut files = tree.files().to_vec();
    files.retain(|other| other != file);
    files.push(stage.file(&file.path, bytes.into()).ok()?);
    trees.insert(*kind, stage.tree(*kind, files, tree.recipe().cloned()).ok()?);
    let source = Layers(vec![&stage, true_evidence.source]);
    let evidence = Evidence { source: &source, trees, ..true_evidence.clone() };
    let adapter = HARNESSES.of(&evidence).ok()?;
    if *kind == Kind::Report {
        let _ = (adapter.check_report(&evidence, 0), adapter.baseline(&evidence));
        return adapter.summary(&evidence).ok().map(drop);
    }
    let _ = (adapter.is_own_code(&evidence), adapter.changes_from_defaults(&evidence));
    let _ = (adapter.check_inputs(&evidence), adapter.transcript(&evidence));
    // No other harness may run here.
    if let Some(Recipe::Builtin { .. }) = evidence.trees[&Kind::Harness].recipe() {
        let _ = adapter.replay(&evidence.inputs(), &ReplayOptions::default());
    }
    Some(())
}
