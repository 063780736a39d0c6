//! Content that has been hashed and screened, but not yet stored.
//!
//! Everything that can refuse a file happens here, before the ledger is touched.

mod read;
mod walk;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;

use counterfoil_format::error::{Context, Error, Result};
use counterfoil_format::object::{
    Address, Blob, File, Kind, Listing, Object, Recipe, RelPath, Tree,
};
use counterfoil_verify::harness::SecretScan;
use counterfoil_verify::progress;
use counterfoil_verify::source::{InMemory, Location, Source, Stream};
use rayon::prelude::*;

pub use walk::{Select, Selector, is_clutter};

use crate::spool::Spool;
use read::Content;

/// Small files are kept in memory, up to this much in all, which saves reading them twice.
const MEMORY_BUDGET: u64 = 128 << 20;

/// Files and objects by address. It is a [`Source`] of them.
pub struct Stage {
    screen: SecretScan,
    in_memory: InMemory,
    on_disk: HashMap<Address, PathBuf>,
    budget: AtomicU64,
    left_out: Vec<PathBuf>,
    originals: Vec<File>,
    /// What the user should know of how their files were read.
    pub notes: Vec<String>,
}

impl Default for Stage {
    fn default() -> Self {
        Self::new(SecretScan::Except(Vec::new()))
    }
}

impl Stage {
    pub fn new(screen: SecretScan) -> Self {
        Self {
            screen,
            in_memory: InMemory::default(),
            on_disk: HashMap::new(),
            budget: MEMORY_BUDGET.into(),
            left_out: Vec::new(),
            originals: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Takes in a file, under its own name, or the contents of a folder without its clutter.
    pub fn scan(&mut self, path: &Path) -> Result<Listing> {
        self.scan_with(path, &|path, _, folder| {
            if is_clutter(path, folder) { Select::LeaveOut } else { Select::Take }
        })
    }

    /// Takes in what `select` chooses.
    pub fn scan_with(&mut self, path: &Path, select: &Selector) -> Result<Listing> {
        let found = walk::walk(path, select)?;
        let bar = progress::steps("Reading", found.files.len() as u64, 1000);
        let reader = read::Reader { screen: &self.screen, budget: &self.budget };
        let read = |(disk, path)| {
            bar.inc(1);
            reader.read(disk, path)
        };
        let read: Vec<_> = found.files.into_par_iter().map(read).collect();
        let mut listing = Listing { files: Vec::with_capacity(read.len()), folders: found.folders };
        for result in read {
            let (file, content) = result?;
            match content {
                Content::Memory(bytes) => self.in_memory.keep(file.address, bytes),
                Content::Disk(path) => drop(self.on_disk.insert(file.address, path)),
            }
            listing.files.push(file);
        }
        self.left_out.extend(found.left_out);
        Ok(listing)
    }

    /// Takes in one file from disk, under the name `path`.
    pub fn scan_as(&mut self, disk: &Path, path: &str) -> Result<File> {
        if disk.is_dir() {
            return Err(Error::Input(format!(
                "{} is a folder, and a file is needed; name the file itself",
                disk.display()
            )));
        }
        let file = self.scan(disk)?.files.swap_remove(0);
        Ok(File { path: RelPath::new(path)?, ..file })
    }

    /// Takes in a file that exists only in memory.
    pub fn file(&mut self, path: &str, bytes: Vec<u8>) -> Result<File> {
        self.file_from(Path::new(path), path, bytes)
    }

    /// Takes in a file that was made from the file `disk`, which an error then names.
    pub fn file_from(&mut self, disk: &Path, path: &str, bytes: Vec<u8>) -> Result<File> {
        self.screen(disk, &bytes)?;
        self.in_memory.file(path, bytes)
    }

    /// The same for a file that may be large, and comes in `pieces` of whole lines.
    pub fn file_in_pieces(
        &mut self,
        disk: &Path,
        path: &str,
        pieces: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<File> {
        let fill = |out: &mut dyn Write| {
            for piece in pieces {
                let piece = piece?;
                read::screen_made(&piece, disk, &self.screen)?;
                out.write_all(&piece)?;
            }
            Ok(())
        };
        Ok(self.in_memory.write(path, Spool::room(), fill)?.0)
    }

    /// Takes in the file `disk`, from which rows were made, under each of these `paths`. A stage that
    /// is not screened is not sealed either, and has no use for it.
    pub fn keep_original(&mut self, disk: &Path, paths: &[String], bytes: Vec<u8>) -> Result<()> {
        if !matches!(self.screen, SecretScan::Off) {
            let file = self.file_in_pieces(disk, "original", [Ok(bytes)].into_iter())?;
            for path in paths {
                self.originals.push(File { path: RelPath::new(&**path)?, ..file.clone() });
            }
        }
        Ok(())
    }

    /// Counts among the originals a file that this stage or the ledger already holds.
    pub fn keep_sealed_original(&mut self, file: File) {
        self.originals.push(file);
    }

    pub fn originals(&self) -> &[File] {
        &self.originals
    }

    /// Screens what will be sealed from the file `disk`, when the file itself is not.
    /// An error gives the line, if the secret stands in that file as it is.
    pub fn screen(&self, disk: &Path, sealed: &[u8]) -> Result<()> {
        read::screen_made(sealed, disk, &self.screen)
    }

    /// Makes a tree of files that were taken in.
    pub fn tree(
        &mut self,
        kind: Kind,
        listing: impl Into<Listing>,
        recipe: Option<Recipe>,
    ) -> Result<Tree> {
        self.in_memory.tree(kind, listing, recipe)
    }

    pub fn object(&mut self, object: &impl Object) -> Result<Blob> {
        Ok(self.in_memory.blob(object.encode()?))
    }

    /// The clutter that scans have passed over.
    pub fn left_out(&self) -> &[PathBuf] {
        &self.left_out
    }
}

impl Source for Stage {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        let Location::Object(address) = location else { return Ok(None) };
        match self.on_disk.get(address) {
            Some(path) => Ok(Some(Box::new(read::open(path).or_input(path.display())?))),
            None => self.in_memory.open(location),
        }
    }

    fn wrong_bytes(&self, address: &Address) -> Error {
        match self.on_disk.get(address) {
            Some(path) => read::changed(path),
            None => self.in_memory.wrong_bytes(address),
        }
    }
}
