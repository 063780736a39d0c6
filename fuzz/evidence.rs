//! Targets for rows, partial copies, statements, the gate and the names of runs.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil::ledger::gate::{Extent, Gate, Private};
use counterfoil::ledger::store::Ledger;
use counterfoil::parsers::{RunList, RunName};
use counterfoil::{Address, Home, Kind};
use counterfoil_format::object::Tree;
use counterfoil_format::witness::attestation::Attestation;
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::stage::Stage;
use counterfoil_rules::partial::RowsFile;
use counterfoil_rules::v2::rows;
use counterfoil_verify::harness::{Evidence, PartialCopy, ReplayOptions, SecretScan};
use counterfoil_verify::source::{Layers, Source};

use crate::files::SCRATCH;
use crate::sample::{LEDGER, SAMPLE};

/// `run.sh` has erased this from the sample ledger.
pub const ERASED: &str = "Marisol Okonkwo lives at 14 Tern Lane, and owes 300 dollars.";

/// A tree with other bytes in some of its files.
fn replaced(stage: &mut Stage, tree: &Tree, new: &[(&str, &[u8])]) -> Option<Tree> {
    let mut files = tree.files().to_vec();
    for (path, bytes) in new {
        files.retain(|file| *file.path != **path);
        files.push(stage.file(path, bytes.to_vec()).ok()?);
    }
    stage.tree(tree.kind(), files, tree.recipe().cloned()).ok()
}

/// The first byte chooses the file of rows that the rest replaces. Its digest is made to match.
pub fn rows(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let (file, sealed) = (*RowsFile::ALL.get(usize::from(*choice))?, SAMPLE.runs.last()?);
    let (mut stage, mut trees) = (Stage::new(SecretScan::Off), sealed.trees.clone());
    let new = [(file.name(), bytes), (file.digest(), &rows::digest(bytes))];
    trees.insert(file.object(), replaced(&mut stage, &sealed.trees[&file.object()], &new)?);
    let source = Layers(vec![&stage, sealed.source]);
    let evidence = Evidence { source: &source, trees, ..sealed.clone() };
    let adapter = HARNESSES.of(&evidence).ok()?;
    let _ = (adapter.check_inputs(&evidence), adapter.transcript(&evidence));
    adapter.replay(&evidence.inputs(), &ReplayOptions::default()).ok().map(drop)
}

/// The first byte chooses the file of a partial copy that the rest replaces. The rows of a copy
/// that passes are those that were sealed.
pub fn copies(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let (sealed, true_copy) = &SAMPLE.partial;
    let (file, mut stage) =
        (true_copy.tree.files().get(usize::from(*choice))?, Stage::new(SecretScan::Off));
    let tree = replaced(&mut stage, &true_copy.tree, &[(&file.path, bytes)])?;
    let source = Layers(vec![&stage, sealed.source]);
    let copy = PartialCopy::read(&source, &tree.address()).ok()??;
    let evidence = Evidence { source: &source, ..sealed.clone() }.with_partial(copy).ok()?;
    let adapter = HARNESSES.of(&evidence).ok()?;
    let _ = adapter.transcript(&evidence);
    adapter.check_inputs(&evidence).ok()?;
    adapter.replay(&evidence.inputs(), &ReplayOptions::default()).ok()?;
    if true_copy.files().any(|(_, rows)| rows == file) {
        assert_eq!((sealed.source as &dyn Source).bytes(file).unwrap(), bytes);
    }
    Some(())
}

/// Only an envelope that was signed may open.
pub fn statements(data: &[u8]) {
    for one in Attestation::split(data).unwrap_or_default() {
        if let Ok((run, predicate)) = one.open() {
            assert!(SAMPLE.signed.contains(&(run, serde_json::json!(predicate))));
        }
    }
}

/// What is inside an envelope, which is read before its signature is checked.
pub fn payloads(data: &[u8]) {
    let mut envelope: serde_json::Value =
        serde_json::from_slice(&SAMPLE.statements[0].envelope).unwrap();
    envelope["payload"] = BASE64_STANDARD.encode(data).into();
    statements(envelope.to_string().as_bytes());
}

/// No text before it hides an erased sentence from the gate.
pub fn searches(data: &[u8]) {
    static GATE: LazyLock<Gate> = LazyLock::new(|| Gate::new(&LEDGER, &[], "fuzz").unwrap());
    let text = format!("{}\n{ERASED}", String::from_utf8_lossy(data));
    assert!(!GATE.text(Kind::Correction, &text).unwrap().is_empty());
}

/// The gate takes its phrases from any private file, and then searches that same file.
pub fn phrases(data: &[u8]) -> Option<()> {
    static OWN: LazyLock<Ledger> = LazyLock::new(|| {
        let home = Home::at(SCRATCH.path().join("home"));
        let key = home.default_key().unwrap();
        Ledger::init(&SCRATCH.path().join("ledger"), &home, &key, None).unwrap()
    });
    let mut stage = Stage::new(SecretScan::Off);
    let file = stage.file("responses.csv", data.into()).ok()?;
    OWN.store(&stage, [file.blob()]).unwrap();
    let files = vec![(Kind::Recording, file.clone())];
    let private = Private { origin: file.address, files, extent: Extent::Whole };
    Gate::new(&OWN, &[(0, private)], "fuzz").unwrap().file(Kind::Report, &file).unwrap();
    // The gate reads and writes its whole cache, which would grow with each input.
    let _ = std::fs::remove_dir_all(OWN.folder().join("cache"));
    Some(())
}

/// A name stands for the last run in the log or for none, since the sample has one target.
pub fn names(data: &[u8]) -> Option<()> {
    static LIST: LazyLock<RunList> = LazyLock::new(|| RunList::read(&*LEDGER).unwrap());
    let word = str::from_utf8(data).ok()?;
    let _ = (word.parse::<Address>(), LEDGER.resolve(word));
    let last = SAMPLE.entries.iter().rfind(|logged| logged.kind == Kind::Run)?;
    let run = LIST.newest(RunName::of(word)).ok()?;
    assert_eq!(run.address, last.subject);
    assert!(word == "latest" || word.trim_start_matches("target:") == run.target.as_deref()?);
    Some(())
}
