//! A folder as a destination.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_host::disk::{self, cannot_write};

use super::Destination;

/// Unfinished files lie here and nowhere else, so that none outlives the next publish.
const DRAFTS: &str = ".counterfoil-drafts";

pub(super) struct Folder {
    top: PathBuf,
    /// The folders whose names have changed, and are not yet durable.
    changed: Mutex<BTreeSet<PathBuf>>,
    /// The files that each folder held when it was first asked about.
    listed: Mutex<HashMap<String, HashSet<OsString>>>,
}

impl Folder {
    pub fn new(top: &Path, private: &[&Path]) -> Result<Self> {
        if top.as_os_str().is_empty() || top.exists() && !top.is_dir() {
            bail!(
                Input,
                "{:?} is not a folder. Name a new folder, or the one that you published to before",
                top.display().to_string()
            );
        }
        let holds =
            |inner: &Path| Some(inner.canonicalize().ok()?.starts_with(top.canonicalize().ok()?));
        if let Some(inner) = private.iter().find(|inner| holds(inner) == Some(true)) {
            bail!(
                Input,
                "{} holds {}, which is private and must never be served. Publish to a folder of its own, such as `public`",
                top.display(),
                inner.display()
            );
        }
        Ok(Self { top: top.into(), changed: Mutex::default(), listed: Mutex::default() })
    }

    fn changed(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.changed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_change(&self, path: &str) {
        self.changed()
            .extend(Path::new(path).ancestors().skip(1).map(|folder| self.top.join(folder)));
    }
}

impl Destination for Folder {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        disk::read(&self.top.join(path))
    }

    fn write(&self, path: &str, bytes: &mut dyn Read) -> Result<()> {
        let file = self.top.join(path);
        let draft = self.top.join(DRAFTS).join(hex::encode(crate::ledger::store::random()?));
        let mut write = || {
            [&draft, &file].iter().try_for_each(|path| fs::create_dir_all(disk::parent(path)))?;
            let mut out = fs::File::create_new(&draft)?;
            io::copy(&mut io::BufReader::with_capacity(256 << 10, &mut *bytes), &mut out)?;
            disk::sync(&out)?;
            fs::rename(&draft, &file)
        };
        write().map_err(|error| {
            let _ = fs::remove_file(&draft);
            Error::from(error).about(cannot_write(&file))
        })?;
        self.note_change(path);
        Ok(())
    }

    fn delete(&self, path: &str) -> Result<()> {
        let file = self.top.join(path);
        match fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            removed => removed.or_unfinished(format_args!("cannot delete {}", file.display()))?,
        }
        self.note_change(path);
        Ok(())
    }

    fn prepare(&self) -> Result<()> {
        super::git_hosts::prepare(self)
    }

    fn settle(&self) -> Result<()> {
        let drafts = self.top.join(DRAFTS);
        if drafts.exists() {
            fs::remove_dir_all(&drafts).or_unfinished(cannot_write(&drafts))?;
        }
        let changed = std::mem::take(&mut *self.changed());
        changed
            .iter()
            .try_for_each(|folder| disk::sync_folder(folder).or_unfinished(cannot_write(folder)))
    }

    fn has_lost(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let files = listed.entry(folder.into()).or_insert_with(|| files_in(&self.top.join(folder)));
        !files.contains(OsStr::new(name))
    }
}

/// Listing a folder takes a small part of the time of asking after each of its files.
fn files_in(folder: &Path) -> HashSet<OsString> {
    let is_file = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_file()) || entry.path().is_file()
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(is_file).map(|entry| entry.file_name()).collect()
}
