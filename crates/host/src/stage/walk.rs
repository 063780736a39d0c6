//! Finding the files of a folder, and refusing what could not come back exactly.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::RelPath;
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
pub type Selector<'a> = dyn Fn(&Path, &str, bool) -> Select + 'a;

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(PathBuf, RelPath)>,
    pub folders: Vec<RelPath>,
    pub left_out: Vec<PathBuf>,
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
    let mut found = Found::default();
    if top.is_dir() {
        descend(top, "", select, &mut found)?;
    } else {
        let kind = top
            .symlink_metadata()
            .or_input(format_args!("cannot read {}", top.display()))?
            .file_type();
        plain_file(top, kind)?;
        found.files.push((top.into(), named(top, "")?));
    }
    Ok(found)
}

/// Returns whether anything in the folder was taken.
fn descend(folder: &Path, prefix: &str, select: &Selector, found: &mut Found) -> Result<bool> {
    let list = || {
        fs::read_dir(folder)?
            .map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))))
            .collect()
    };
    let entries: std::io::Result<Vec<(PathBuf, fs::FileType)>> = list();
    let mut entries = entries.or_input(format_args!("cannot read {}", folder.display()))?;
    entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    let mut names = HashMap::new();
    for (disk, kind) in entries {
        let name = disk.file_name().unwrap_or_default().to_string_lossy();
        match select(&disk, &format!("{prefix}{name}"), !kind.is_file()) {
            Select::Take => {}
            Select::Ignore => continue,
            Select::LeaveOut => {
                found.left_out.push(disk);
                continue;
            }
        }
        let path = named(&disk, prefix)?;
        if let Some(twin) = names.insert(folded(&name), name.to_string()) {
            bail!(
                Input,
                "{} and {twin} would be one file on macOS or Windows; rename one",
                disk.display()
            );
        }
        if !kind.is_dir() {
            plain_file(&disk, kind)?;
            found.files.push((disk, path));
        } else if !descend(&disk, &format!("{path}/"), select, found)? {
            found.folders.push(path);
        }
    }
    Ok(!names.is_empty())
}

fn named(disk: &Path, prefix: &str) -> Result<RelPath> {
    let Some(name) = disk.file_name().and_then(|name| name.to_str()) else {
        bail!(Input, "the name of {} is not valid Unicode; rename it", disk.display());
    };
    RelPath::new(format!("{prefix}{name}"))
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
