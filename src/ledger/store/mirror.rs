//! A copy of someone else's ledger, and mending a ledger from a copy.

use std::io::{Read, sink};
use std::path::Path;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::{Logged, merkle};
use counterfoil_format::object::{Address, Blob};
use counterfoil_verify::source::{Location, MAX_IN_MEMORY, Source};

use super::query::{self, StoredTree};
use super::{Health, Ledger, append, set};

impl Ledger {
    /// Makes an empty mirror of the log that `head` is of. Until it is extended, it has no checkpoint.
    pub(crate) fn create_mirror(folder: &Path, head: &VerifiedCheckpoint) -> Result<Self> {
        Self::create(
            folder,
            &[("origin", head.origin.as_bytes()), ("key", &head.key().public), ("mirror", b"")],
        )
    }

    /// Adds the entries that bring a mirror to `head`, all or none. `batch` gives those from an index on.
    pub(crate) fn extend_mirror(
        &self,
        head: &VerifiedCheckpoint,
        mut batch: impl FnMut(u64) -> Result<Vec<Logged>>,
    ) -> Result<()> {
        self.write(|db| {
            super::mark_version(db)?;
            let mut size = query::size(db)?;
            while size < head.size {
                for logged in batch(size)? {
                    append::insert(db, size, &logged.entry)?;
                    size += 1;
                }
            }
            let root = merkle::root(&StoredTree(db), size)?;
            if (Checkpoint { origin: self.origin.clone(), size, root }) != **head {
                bail!(
                    Unfinished,
                    "another command changed the mirror during this pull; pull again"
                );
            }
            set(db, "key", &head.key().public)?;
            set(db, "checkpoint", head.note().as_bytes())
        })
    }

    /// A mirror has only the entries of the runs that were never released.
    pub(super) fn mirrored_runs(&self) -> Result<Vec<Address>> {
        let sql = "SELECT subject FROM entries JOIN blobs ON address = subject WHERE kind = 'run'";
        super::rows(&self.db(), sql, (), super::address_in)
    }

    /// Replaces damaged and missing content by `source`'s, where that has the right bytes.
    /// Returns what a check then finds.
    pub fn repair_from(&self, source: &dyn Source) -> Result<Health> {
        let mut mended = Vec::new();
        // A mended object can name files that are missing too.
        loop {
            let health = self.fsck()?;
            let hurt = health.damage.iter().filter_map(|damage| damage.address);
            let hurt =
                std::collections::BTreeSet::from_iter(hurt.filter(|hurt| !mended.contains(hurt)));
            let copies =
                hurt.into_iter().filter_map(|address| self.sound_copy(source, address).transpose());
            let copies: Vec<Blob> = copies.collect::<Result<_>>()?;
            if copies.is_empty() {
                return Ok(Health { mended, ..health });
            }
            self.overwrite(source, &copies)?;
            mended.extend(copies.iter().map(|blob| blob.address));
        }
    }

    fn sound_copy(&self, source: &dyn Source, address: Address) -> Result<Option<Blob>> {
        let Some(stream) = source.open(&Location::Object(address))? else { return Ok(None) };
        let known = self.holds(&address).ok().flatten().map_or(0, |blob| blob.size);
        let size = std::io::copy(&mut stream.take(known.max(MAX_IN_MEMORY)), &mut sink());
        let blob = size.map_err(Error::from).map(|size| Blob { address, size });
        match blob.and_then(|blob| source.stream(blob)?.copy_to(&mut sink()).map(|()| blob)) {
            Err(Error::Refuted(_)) => Ok(None),
            checked => checked.map(Some),
        }
    }
}
