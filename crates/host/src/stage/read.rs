//! Reading one file: its hash, the screen for secrets, and proof that it held still.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::object::{File, PART, PartHash, RelPath};
use counterfoil_verify::harness::SecretScan;
use counterfoil_verify::progress;
use rayon::prelude::*;

use crate::secrets;

/// Where the bytes of a file that was read can be had again.
pub(super) enum Content {
    Memory(Vec<u8>),
    Disk(PathBuf),
}

/// How files are read.
pub(super) struct Reader<'a> {
    pub screen: &'a SecretScan,
    /// How many more bytes may be kept in memory.
    pub budget: &'a AtomicU64,
}

impl Reader<'_> {
    pub fn read(&self, disk: PathBuf, path: RelPath) -> Result<(File, Content)> {
        let unreadable = |error| unreadable(&disk, error);
        let file = open(&disk).map_err(unreadable)?;
        let before = file.metadata().map_err(unreadable)?;
        let (size, mut bytes) = (before.len(), Vec::new());
        let parts = if size <= PART {
            vec![self.part(&file, (&disk, &path), 0, size, &mut bytes)?]
        } else {
            let bar = progress::bytes("Reading", size);
            let part = |buffer: &mut Vec<u8>, index| {
                bar.inc(PART);
                self.part(&open(&disk).map_err(unreadable)?, (&disk, &path), index, size, buffer)
            };
            let parts: Vec<_> =
                (0..PartHash::count(size)).into_par_iter().map_init(Vec::new, part).collect();
            parts.into_iter().collect::<Result<_>>()?
        };
        let after = file.metadata().map_err(unreadable)?;
        // A file that states no size, as those of /proc do, shows only by having more to give.
        let grew = size == 0 && (&file).read(&mut [0]).map_err(unreadable)? != 0;
        if grew
            || !before.is_file()
            || after.len() != size
            || after.modified().ok() != before.modified().ok()
        {
            return Err(changed(&disk));
        }
        let spend = |left: u64| left.checked_sub(size);
        let kept = size <= PART
            && self.budget.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_ok();
        let file = File {
            path,
            address: PartHash::join(&parts),
            size,
            executable: is_executable(&before),
        };
        Ok((file, if kept { Content::Memory(bytes) } else { Content::Disk(disk) }))
    }

    /// Hashes and screens one part. It is read with the end of the last, so that no secret is cut in two.
    fn part(
        &self,
        mut file: &fs::File,
        (disk, path): (&Path, &RelPath),
        index: u64,
        size: u64,
        buffer: &mut Vec<u8>,
    ) -> Result<PartHash> {
        let unreadable = |error| unreadable(disk, error);
        let start = (index * PART).saturating_sub(secrets::OVERLAP as u64);
        if start > 0 {
            file.seek(io::SeekFrom::Start(start)).map_err(unreadable)?;
        }
        buffer.resize((size.min((index + 1) * PART) - start) as usize, 0);
        file.read_exact(buffer).map_err(unreadable)?;
        if let Some(hit) = screened(buffer, disk, path, self.screen) {
            let line = open(disk).and_then(|file| line_at(file, start + hit.offset as u64));
            return refuse(disk, Some(line.map_err(unreadable)?), hit);
        }
        Ok(PartHash::new(&buffer[(index * PART - start) as usize..], index, size))
    }
}

/// Screens what was made from the file `disk`.
pub(super) fn screen_made(made: &[u8], disk: &Path, screen: &SecretScan) -> Result<()> {
    let path = RelPath::new(disk.file_name().unwrap_or_default().to_string_lossy())?;
    let Some(hit) = screened(made, disk, &path, screen) else { return Ok(()) };
    let mut own = fs::read(disk).unwrap_or_default();
    // Without its zeros, ASCII in UTF-16 is ASCII.
    own.retain(|byte| *byte != 0);
    match secrets::find(&own) {
        Some(hit) => refuse(disk, line_at(&own[..], hit.offset as u64).ok(), hit),
        None => refuse(disk, None, hit),
    }
}

/// Opens a file that may have been swapped for a link or a pipe since it was listed.
pub(super) fn open(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.cast_signed());
    }
    options.read(true).open(path)
}

pub(super) fn changed(path: &Path) -> Error {
    Error::Input(format!(
        "{} changed while it was being read; stop what writes to it and try again",
        path.display()
    ))
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => changed(path),
        _ => Error::Input(format!("cannot read {}: {error}", path.display())),
    }
}

fn screened(
    bytes: &[u8],
    disk: &Path,
    path: &RelPath,
    screen: &SecretScan,
) -> Option<secrets::Hit> {
    let SecretScan::Except(allowed) = screen else { return None };
    let is_this = |allowed: &PathBuf| {
        allowed == Path::new(&**path)
            || allowed
                .canonicalize()
                .is_ok_and(|allowed| disk.canonicalize().is_ok_and(|disk| disk == allowed))
    };
    secrets::find(bytes).filter(|_| !allowed.iter().any(is_this))
}

fn refuse<T>(disk: &Path, line: Option<usize>, hit: secrets::Hit) -> Result<T> {
    let disk = disk.display();
    let (place, what) = match line {
        Some(line) => (format!("{disk}:{line}"), hit.what.into()),
        None => (disk.to_string(), format!("{}, at the text {:?}", hit.what, hit.opening)),
    };
    bail!(
        Input,
        "{place} holds what looks like a secret ({what}), so nothing was sealed. Remove it or, if it is harmless, pass --allow-secret {disk}"
    )
}

fn line_at(bytes: impl Read, offset: u64) -> io::Result<usize> {
    let mut bytes = io::BufReader::new(bytes.take(offset)).bytes();
    bytes.try_fold(1, |line, byte| Ok(line + usize::from(byte? == b'\n')))
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
