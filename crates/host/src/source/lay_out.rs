//! Writing evidence out as ordinary files.

use std::fs;
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::{Listing, RelPath};
use counterfoil_verify::progress;
use counterfoil_verify::source::Source;
use rayon::prelude::*;

use crate::disk::cannot_write;

/// Writes checked files under `top`. No file is ever overwritten, and a wrong one is not left behind.
pub fn lay_out(source: &dyn Source, listing: &Listing, top: &Path) -> Result<()> {
    for folder in &listing.folders {
        let path = local(top, folder)?;
        fs::create_dir_all(&path).or_unfinished(cannot_write(&path))?;
    }
    let bar = progress::bytes("Writing", listing.files.iter().map(|file| file.size).sum());
    listing.files.par_iter().try_for_each(|file| {
        let path = local(top, &file.path)?;
        let out = create(&path, file.executable).or_unfinished(cannot_write(&path))?;
        let copied =
            source.stream(file.blob()).and_then(|stream| stream.copy_to(&mut bar.wrap_write(out)));
        copied.map_err(|error| {
            let _ = fs::remove_file(&path);
            error.about(&file.path)
        })
    })
}

/// Whether this system can hold a file at `path`.
pub fn can_lay_out(path: &RelPath) -> bool {
    !cfg!(windows) || path.split('/').all(suits_windows)
}

/// Windows takes some names for devices, whatever their extension, drops a last dot or space, and
/// takes a colon for a drive or a hidden stream.
fn suits_windows(name: &str) -> bool {
    let stem =
        name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_device = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || port
            .is_some_and(|port| port.parse().is_ok_and(|one: char| "123456789¹²³".contains(one)));
    !is_device && !name.ends_with(['.', ' ']) && !name.contains(['<', '>', ':', '"', '|', '?', '*'])
}

fn local(top: &Path, path: &RelPath) -> Result<PathBuf> {
    if !can_lay_out(path) {
        bail!(
            Unfinished,
            "Windows cannot hold a file named {path}; write this object out on Linux or macOS"
        );
    }
    Ok(top.join(&**path))
}

fn create(path: &Path, executable: bool) -> std::io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = executable;
    options.write(true).create_new(true);
    options.open(path).or_else(|_| {
        fs::create_dir_all(crate::disk::parent(path))?;
        options.open(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_reserves_are_known() {
        for name in
            ["nul", "NUL.tar.gz", "aux.py", "con .txt", "Com1", "lpt².log", "a.", "a ", "a:b", "a?"]
        {
            assert!(!suits_windows(name), "{name}");
        }
        for name in ["null", "console.txt", "com", "com10", "a.nul", ".gitignore", "año 1.csv"] {
            assert!(suits_windows(name), "{name}");
        }
    }
}
