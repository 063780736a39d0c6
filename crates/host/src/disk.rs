//! Writing files so that a kill or a full disk leaves the old one or the new one, never a part.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use counterfoil_format::error::{Context, Result};

/// Replaces `path` with `bytes`, durably, making its folders as needed.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_for(Readers::Anyone, path, bytes)
}

/// The same, for these readers.
pub fn write_for(readers: Readers, path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, readers, |file| file.write_all(bytes).or_unfinished(cannot_write(path)))
}

/// Who may read a new file, before the user's umask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Owner,
    Anyone,
}

impl Readers {
    /// Makes drafts that have `mode`, less what these readers may not.
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn builder(self, mode: u32) -> tempfile::Builder<'static, 'static> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".counterfoil-draft-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match self {
            Self::Owner => mode & 0o700,
            Self::Anyone => mode,
        }));
        builder
    }
}

/// Replaces `path` with what `fill` writes, durably. If `fill` fails, nothing changes.
pub fn replace(
    path: &Path,
    readers: Readers,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    let folder = parent(path);
    let draft =
        fs::create_dir_all(folder).and_then(|()| readers.builder(0o666).tempfile_in(folder));
    let mut draft = draft.or_unfinished(cannot_write(path))?;
    fill(draft.as_file_mut())?;
    let finish = || {
        sync(draft.as_file())?;
        draft.persist(path)?;
        sync_folder(folder)
    };
    finish().or_unfinished(cannot_write(path))
}

/// Makes a folder, and those above it, that only its owner can enter.
pub fn private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).or_unfinished(cannot_write(path))
}

/// Shuts others out of a folder that exists, if it is the user's own and its file system can.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn make_private(folder: &Path) {
    #[cfg(unix)]
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
}

pub fn is_empty_folder(path: &Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// A temporary folder in `parent`, to fill and then rename.
pub fn draft_folder(parent: &Path, readers: Readers) -> io::Result<tempfile::TempDir> {
    fs::create_dir_all(parent)?;
    readers.builder(0o777).tempdir_in(parent)
}

/// The same, for its owner alone, beside `folder` and named after it.
pub fn visible_draft_folder(folder: &Path) -> io::Result<tempfile::TempDir> {
    fs::create_dir_all(parent(folder))?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!("{}.unfinished-", counterfoil_format::text::clip(&name, 40));
    Readers::Owner.builder(0o777).prefix(&prefix).tempdir_in(parent(folder))
}

/// Makes a file's bytes durable.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS that was F_FULLFSYNC, which SMB and WebDAV shares lack. They take fsync.
        #[cfg(unix)]
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        synced => synced,
    }
}

/// Makes the names in a folder durable, unless its file system has no way to, as some shares lack.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return sync(&File::open(folder)?)
        .or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) });
    #[cfg(not(unix))]
    folder.metadata().map(drop)
}

/// File systems differ in how they say that they lack an operation.
#[cfg(unix)]
fn is_unsupported(error: &io::Error) -> bool {
    use rustix::io::Errno;
    [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL]
        .iter()
        .any(|errno| error.raw_os_error() == Some(errno.raw_os_error()))
}

/// Opens a file to lock, making it and its folders as needed. A lock ends when the file is dropped.
pub fn lock_file(path: &Path) -> Result<File> {
    private_folder(parent(path))?;
    File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
        .or_unfinished(cannot_write(path))
}

/// Waits for the exclusive lock on `path`.
pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file(path)?;
    file.lock().or_unfinished(format_args!("cannot lock {}", path.display()))?;
    Ok(file)
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).or_unfinished(format_args!("cannot read {}", path.display())),
    }
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The start of a message about a failed write.
pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_is_excused_where_nothing_can_be_synced() {
        let (_, pipe) = io::pipe().unwrap();
        assert!(is_unsupported(&sync(&std::os::fd::OwnedFd::from(pipe).into()).unwrap_err()));
        sync_folder(Path::new("/proc")).unwrap();
        assert!(!is_unsupported(&rustix::io::Errno::IO.into()));
    }
}
