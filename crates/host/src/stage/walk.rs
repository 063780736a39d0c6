//! Finding the files of a folder, and refusing what could not come back exactly.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::RelPath;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

/// What to do with a file or folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Select {
    Take,
    /// Pass over it, and tell the user.
    LeaveOut,
    /// Pass over it: it was never part of this object.
    Ignore,
}

/// Chooses by the path on disk, the path in the listing, and whether it could be a folder.
pub type Selector<'a> = dyn Fn(&Path, &str, bool) -> Select + Sync + 'a;

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(PathBuf, RelPath)>,
    pub folders: Vec<RelPath>,
    pub left_out: Vec<PathBuf>,
}

struct Entry {
    disk: PathBuf,
    name: String,
    kind: fs::FileType,
    choice: Select,
}

impl Found {
    fn add_folder(&mut self, path: RelPath, inside: Self) {
        if inside.files.is_empty() && inside.folders.is_empty() {
            self.folders.push(path);
        }
        self.files.extend(inside.files);
        self.folders.extend(inside.folders);
        self.left_out.extend(inside.left_out);
    }
}

/// Whether this is something that tools leave beside evidence.
pub fn is_clutter(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    matches!(name, ".git" | ".counterfoil" | "__pycache__" | ".DS_Store")
        || (is_folder && is_environment(path))
}

/// Whether a folder is a Python virtual environment or a conda one.
fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir()
}

pub(super) fn walk(top: &Path, select: &Selector) -> Result<Found> {
    if top.is_dir() {
        return descend(top, "", select);
    }
    let metadata =
        top.symlink_metadata().or_input(format_args!("cannot read {}", top.display()))?;
    plain_file(top, metadata.file_type())?;
    Ok(Found { files: vec![(top.into(), named(top, "")?)], ..Found::default() })
}

/// Walks the folders inside side by side. What is found, or refused first, is in the order of names.
fn descend(folder: &Path, prefix: &str, select: &Selector) -> Result<Found> {
    let entries = list(folder, prefix, select)?;
    let inner = |entry: &Entry| {
        let path = named(&entry.disk, prefix)?;
        descend(&entry.disk, &format!("{path}/"), select)
    };
    let is_walked = |entry: &&Entry| entry.kind.is_dir() && entry.choice == Select::Take;
    let walked: Vec<&Entry> = entries.iter().filter(is_walked).collect();
    let inner: Vec<Result<Found>> = walked.into_par_iter().map(inner).collect();
    let (mut inner, mut found) = (inner.into_iter(), Found::default());
    let mut names = HashMap::with_capacity(entries.len());
    for Entry { disk, name, kind, choice } in entries {
        match choice {
            Select::Take => {}
            Select::Ignore => continue,
            Select::LeaveOut => {
                found.left_out.push(disk);
                continue;
            }
        }
        let path = named(&disk, prefix)?;
        if let Some(twin) = names.insert(folded(&name), name) {
            bail!(
                Input,
                "{} and {twin} would be one file on macOS or Windows; rename one",
                disk.display()
            );
        }
        if kind.is_dir() {
            found.add_folder(path, inner.next().expect("each folder that is taken was walked")?);
        } else {
            plain_file(&disk, kind)?;
            found.files.push((disk, path));
        }
    }
    Ok(found)
}

/// A folder's own entries, sorted by name.
fn list(folder: &Path, prefix: &str, select: &Selector) -> Result<Vec<Entry>> {
    let entry = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let (disk, kind) = (entry.path(), entry.file_type()?);
        let name = entry.file_name().to_string_lossy().into_owned();
        let choice = select(&disk, &[prefix, &name].concat(), !kind.is_file());
        Ok(Entry { disk, name, kind, choice })
    };
    let entries: io::Result<Vec<_>> = fs::read_dir(folder).and_then(|all| all.map(entry).collect());
    let mut entries = entries.or_input(format_args!("cannot read {}", folder.display()))?;
    entries.sort_unstable_by(|a, b| a.disk.as_os_str().cmp(b.disk.as_os_str()));
    Ok(entries)
}

fn named(disk: &Path, prefix: &str) -> Result<RelPath> {
    let Some(name) = disk.file_name().and_then(|name| name.to_str()) else {
        bail!(Input, "the name of {} is not valid Unicode; rename it", disk.display());
    };
    RelPath::new([prefix, name].concat())
}

fn plain_file(path: &Path, kind: fs::FileType) -> Result<()> {
    if kind.is_symlink() {
        bail!(Input, "{} is a symbolic link; put a copy of the file in its place", path.display());
    }
    if !kind.is_file() {
        bail!(
            Input,
            "{} is a device, pipe or socket, not a file; save its content to a file, and name that",
            path.display()
        );
    }
    Ok(())
}

/// A name as macOS and Windows compare it: without case, composition, or trailing dots and spaces.
fn folded(name: &str) -> String {
    let name = name.trim_end_matches(['.', ' ']);
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.to_uppercase().to_lowercase().nfd().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walked(paths: &[String]) -> Result<Found> {
        let top = tempfile::tempdir().unwrap();
        for path in paths {
            let (folder, file) = path.rsplit_once('/').unwrap();
            fs::create_dir_all(top.path().join(folder)).unwrap();
            if !file.is_empty() {
                fs::write(top.path().join(path), "").unwrap();
            }
        }
        let clutter = |disk: &Path, _: &str, folder| match is_clutter(disk, folder) {
            true => Select::LeaveOut,
            false => Select::Take,
        };
        walk(top.path(), &clutter)
    }

    fn in_each_folder(paths: &[&str]) -> Vec<String> {
        (10..50).flat_map(|n| paths.iter().map(move |path| format!("{n}/{path}"))).collect()
    }

    #[test]
    fn each_folder_gets_its_own_contents_in_the_order_of_names() {
        let all = [".git/x", "a/1", "b", "c/d/", "e/.DS_Store", "f/g/2"];
        let found = walked(&in_each_folder(&all)).unwrap();
        let files = Vec::from_iter(found.files.iter().map(|(_, path)| path.to_string()));
        let folders = Vec::from_iter(found.folders.iter().map(RelPath::to_string));
        assert_eq!(files, in_each_folder(&["a/1", "b", "f/g/2"]));
        assert_eq!(folders, in_each_folder(&["c/d", "e"]));
        assert_eq!(found.left_out.len(), 80);
    }

    #[test]
    #[cfg(unix)]
    fn the_first_fault_in_the_order_of_names_is_the_one_reported() {
        let error = walked(&in_each_folder(&["a/x\\y", "b\\c"])).err().unwrap().to_string();
        assert!(error.contains("10/a/x"), "{error}");
    }
}
