//! The files that a run's rows were made from. They are one tree, logged as a dataset about the run.
//!
//! Nothing needs them in order to verify the run, so they stay in the ledger unless a release asks.

use counterfoil_format::error::Result;
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind, Tree};
use counterfoil_host::stage::Stage;
use counterfoil_verify::source::{Log, Source};

use super::store::{Filter, Ledger};

const KIND: Kind = Kind::Dataset;
const SALT: &str = "salt";
/// The objects that are made from originals.
pub const ROWS: [Kind; 2] = [Kind::Dataset, Kind::Recording];

/// The tree of a stage's originals, if it has any. Its address is in the public log, so a file of
/// salt keeps anyone from confirming a guess at the others.
pub fn tree(stage: &mut Stage, secret: &[u8; 32]) -> Result<Option<Tree>> {
    let mut files = stage.originals().to_vec();
    if files.is_empty() {
        return Ok(None);
    }
    let addresses = Vec::from_iter(files.iter().flat_map(|file| file.address.0));
    files.push(
        stage.file(SALT, format!("{}\n", blake3::keyed_hash(secret, &addresses)).into_bytes())?,
    );
    stage.tree(KIND, files, None).map(Some)
}

/// Counts among a stage's originals the files of earlier ones that the ledger still holds.
pub fn take_in(ledger: &Ledger, trees: &[Tree], stage: &mut Stage) -> Result<()> {
    for file in trees.iter().flat_map(Tree::files).filter(|file| *file.path != *SALT) {
        if ledger.holds(&file.address)?.is_some() {
            stage.keep_sealed_original(file.clone());
        }
    }
    Ok(())
}

/// Says that these are the originals of a run, or that a release publishes them.
pub fn statement(originals: &Tree, about: Address) -> Statement {
    Statement::new(KIND, originals.address()).about(about)
}

/// The originals that the ledger still holds of a run, or that a release publishes.
pub fn of(ledger: &Ledger, about: Address) -> Result<Vec<Tree>> {
    read_from(ledger, ledger, about)
}

/// The same, where `source` has the ledger's objects.
pub fn read_from(source: &dyn Source, ledger: &Ledger, about: Address) -> Result<Vec<Tree>> {
    let mut trees = Vec::new();
    for logged in ledger.entries(&Filter { kind: Some(KIND), ..Filter::about(about) })? {
        let bytes = source.encoded(&logged.subject)?;
        trees.extend(bytes.map(|bytes| Tree::decode(KIND, &bytes)).transpose()?);
    }
    Ok(trees)
}

/// The originals that a run was first sealed with, if any source holds them whole.
pub fn first(source: &dyn Source, run: Address) -> Option<Tree> {
    let log = Log::open(source).ok()?;
    let next = log.find(Kind::Run, &run, None).ok()?.index + 1;
    let logged = log
        .scan(next..next + 1, |entry| (entry.kind, entry.about) == (KIND, Some(run)))
        .ok()?
        .pop()?;
    let is_whole = |tree: &Tree| tree.files().iter().all(|file| source.stream(file.blob()).is_ok());
    source.tree(KIND, &logged.subject).ok().filter(is_whole)
}

/// Whether a logged object is some run's originals.
pub fn is_tree(ledger: &Ledger, object: Address) -> Result<bool> {
    let entries = ledger.entries(&Filter::subject(object))?;
    Ok(entries.iter().any(|logged| logged.kind == KIND && logged.about.is_some()))
}

/// Whether a path among the originals is that of the questions or the answers.
pub fn is_transcript(path: &str) -> bool {
    ROWS.iter().any(|kind| path.starts_with(&folder(*kind, false)))
}

/// Stands for an original in a public notice, where its own address could confirm a guess at it.
pub fn blinded(secret: &[u8; 32], kind: Kind, file: &Address) -> Address {
    let named = [format!("original {kind} ").as_bytes(), &file.0].concat();
    Address(blake3::keyed_hash(secret, &named).into())
}

fn folder(kind: Kind, all: bool) -> String {
    if kind == KIND && !all { format!("{kind}/questions/") } else { format!("{kind}/") }
}

/// The addresses of the files that an object of this kind was made from. Many datasets share their
/// sources and interface, which count only with `all`.
pub fn files(trees: &[Tree], kind: Kind, all: bool) -> impl Iterator<Item = Address> {
    let folder = folder(kind, all);
    let files = trees
        .iter()
        .flat_map(Tree::files)
        .filter(move |file| file.size > 0 && file.path.starts_with(&folder));
    files.map(|file| file.address)
}
