//! Files and objects that were made here, and last only as long as this program runs.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{Address, Blob, File, Kind, Listing, Recipe, RelPath, Tree};

use super::{Location, Source, Stream, stream_of};

/// Bytes by address. It is a [`Source`] of them.
#[derive(Default)]
pub struct InMemory(HashMap<Address, Box<dyn Room>>);

/// Where bytes are kept once they are written. A machine may have room for more than memory holds.
pub trait Room: Write + Send + Sync {
    fn open(&self) -> Stream<'_>;
}

impl Room for Vec<u8> {
    fn open(&self) -> Stream<'_> {
        stream_of(self)
    }
}

struct Hashing(Box<dyn Room>, blake3::Hasher);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.update(bytes);
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl InMemory {
    pub fn file(&mut self, path: &str, bytes: Vec<u8>) -> Result<File> {
        let (path, Blob { address, size }) = (RelPath::new(path)?, self.blob(bytes));
        Ok(File { path, address, size, executable: false })
    }

    /// The file that `fill` writes into `room`, and what it returns.
    pub fn write<T>(
        &mut self,
        path: &str,
        room: Box<dyn Room>,
        fill: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<(File, T)> {
        let (path, mut out) = (RelPath::new(path)?, Hashing(room, blake3::Hasher::new()));
        let returned = fill(&mut out)?;
        let (address, size) = (out.1.finalize().into(), out.1.count());
        self.0.insert(address, out.0);
        Ok((File { path, address, size, executable: false }, returned))
    }

    pub fn tree(
        &mut self,
        kind: Kind,
        listing: impl Into<Listing>,
        recipe: Option<Recipe>,
    ) -> Result<Tree> {
        let (tree, bytes) = Tree::new(kind, listing.into(), recipe)
            .map_err(|error| error.about(format_args!("the {kind}")))?;
        self.keep(tree.address(), bytes);
        Ok(tree)
    }

    /// Puts a file into one of some trees, in place of any at its path.
    pub fn replace(
        &mut self,
        trees: &mut BTreeMap<Kind, Tree>,
        kind: Kind,
        file: File,
    ) -> Result<()> {
        let others = trees
            .get(&kind)
            .into_iter()
            .flat_map(Tree::files)
            .filter(|other| other.path != file.path);
        let files = Vec::from_iter(others.chain([&file]).cloned());
        trees.insert(kind, self.tree(kind, files, None)?);
        Ok(())
    }

    pub fn blob(&mut self, bytes: Vec<u8>) -> Blob {
        let blob = Blob::of(&bytes);
        self.keep(blob.address, bytes);
        blob
    }

    /// Keeps bytes that have been hashed already.
    pub fn keep(&mut self, address: Address, bytes: Vec<u8>) {
        self.0.insert(address, Box::new(bytes));
    }
}

impl Source for InMemory {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        let Location::Object(address) = location else { return Ok(None) };
        Ok(self.0.get(address).map(|room| room.open()))
    }

    fn wrong_bytes(&self, address: &Address) -> Error {
        Error::Refuted(format!("{} is not of the size that is claimed for it", address.short()))
    }
}
