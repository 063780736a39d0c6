//! Somewhere that a ledger is published to.

use std::io::Read;
use std::path::Path;

use counterfoil_format::error::{Result, bail};

use super::bucket::Bucket;
use super::folder::Folder;

/// A tree of files that can each be replaced in one step.
pub trait Destination: Sync {
    /// A small file's bytes, or `None` if there is certainly no such file.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>>;

    /// Replaces a file. A reader sees the old one or the new one, never a part.
    fn write(&self, path: &str, bytes: &mut dyn Read) -> Result<()>;

    /// Deletes a file, if it is there.
    fn delete(&self, path: &str) -> Result<()>;

    /// Adds what the destination needs besides the ledger's own files.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    /// Makes every change so far durable.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a file is known to be gone, where that costs next to nothing to learn.
    fn has_lost(&self, _path: &str) -> bool {
        false
    }
}

/// The bucket or folder that `name` stands for. A folder must not hold any of `private`.
pub fn destination(name: &str, private: &[&Path]) -> Result<Box<dyn Destination>> {
    Ok(match name.split_once("://") {
        Some(("s3", rest)) => Box::new(Bucket::from_environment(rest)?),
        Some(_) => {
            bail!(
                Input,
                "counterfoil cannot upload to that kind of address. Publish to a folder that your server serves, or to a bucket as s3://BUCKET/PREFIX"
            )
        }
        None => Box::new(Folder::new(Path::new(name), private)?),
    })
}
