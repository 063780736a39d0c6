//! Writes an object's files, or a run's whole workspace, to a folder.

use std::path::Path;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::{Address, Kind, Listing, Run, kind_of};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::disk;
use counterfoil_host::source::lay_out;
use counterfoil_rules::partial::{self, RowsFile};
use counterfoil_verify::harness::{Evidence, PartialCopy, builtin};
use counterfoil_verify::run_log::RUN_LOG;
use counterfoil_verify::source::{InMemory, Layers, Log, Source};

use crate::ledger::originals;
use crate::recheck;

/// Writes `address` into a new or empty folder, whole or not at all, and returns what was written.
pub fn checkout(source: &dyn Source, address: &Address, folder: &Path) -> Result<Listing> {
    if folder.exists() && !disk::is_empty_folder(folder) {
        bail!(Input, "{} exists and is not an empty folder; name a new one", folder.display());
    }
    let Some(bytes) = source.encoded(address)? else {
        bail!(
            Unfinished,
            "{} is absent: it was erased or withheld, or never sent here",
            address.short()
        );
    };
    let (mut made, mut listing) = (InMemory::default(), Listing::default());
    match kind_of(&bytes).ok() {
        Some(Kind::Run) => {
            listing = workspace(source, *address, &mut made)?;
            originals::first(source, *address)
                .map(|tree| listing.mount("originals", &tree))
                .transpose()?;
        }
        Some(kind) if kind.is_evidence() => listing.mount("", &source.tree(kind, address)?)?,
        _ => bail!(
            Input,
            "{} is not a run, nor an object that holds files, so there is nothing to write; `counterfoil show` displays it",
            address.short()
        ),
    }
    let fill = |top: &Path| lay_out(&Layers(vec![&made, source]), &listing, top);
    // It may hold transcripts that are not released, so only its owner may enter it.
    if folder.exists() {
        disk::make_private(folder);
        // The folder was empty, so all that is in it is ours.
        let empty = || std::fs::remove_dir_all(folder).and_then(|()| std::fs::create_dir(folder));
        fill(folder).inspect_err(|_| _ = empty())?;
    } else {
        // One that is killed halfway must not pass for all the answers, nor leave them where nobody
        // would look.
        let draft = disk::visible_draft_folder(folder).or_unfinished(disk::cannot_write(folder))?;
        fill(draft.path())?;
        std::fs::rename(draft.path(), folder).or_unfinished(disk::cannot_write(folder))?;
    }
    Ok(listing)
}

/// The inputs where the harness expects them, and the sealed report beside them. Rows that the
/// source lacks are those of a partial copy.
fn workspace(source: &dyn Source, address: Address, made: &mut InMemory) -> Result<Listing> {
    let run: Run = source.object(&address)?;
    let mut evidence = Evidence::of(source, &run)?;
    if RowsFile::ALL
        .iter()
        .filter_map(|rows| evidence.sealed_file(*rows))
        .any(|file| source.stream(file.blob()).is_err())
    {
        let log = Log::open(source)?;
        let since = log.find(Kind::Run, &address, None)?.index..u64::MAX;
        let entries = log.events(since, |entry| entry.about == Some(address))?;
        evidence = evidence.or_partial(&PartialCopy::all(source, address, &entries)?)?;
    }
    run.objects.keys().try_for_each(|kind| evidence.tree(*kind).map(drop))?;
    let mut listing = match HARNESSES.of(&evidence) {
        Ok(adapter) => adapter.workspace(&evidence.inputs(), made)?,
        Err(_) => evidence.inputs().by_kind()?,
    };
    evidence.trees.get(&Kind::Report).map(|report| listing.mount("report", report)).transpose()?;
    if builtin::rules(evidence.trees.get(&Kind::Harness)).is_some()
        || evidence.trees.get(&Kind::Recording).is_some_and(|tree| tree.file(RUN_LOG).is_some())
    {
        let draft = made.file(recheck::DRAFT, recheck::draft(&evidence).into())?;
        listing
            .files
            .extend(listing.files.iter().all(|file| file.path != draft.path).then_some(draft));
    }
    listing.files.extend(
        evidence.partial.and_then(|partial| partial.copy.tree.file(partial::FILE).cloned()),
    );
    Ok(listing)
}
