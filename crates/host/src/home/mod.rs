//! The user's own folder: keys, pins, and the checkpoints signed and seen so far.
//! Nothing in it ever comes from the evidence unless the user said so.

mod agent;
pub mod key;
mod key_file;
mod keys;

mod signed;

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Result, bail};
use counterfoil_verify::memory::{Lock, Memory, for_log};

pub use signed::Signed;

use crate::disk;

/// Where one user's keys and trust are kept. The folder is made when first written to.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// `COUNTERFOIL_HOME`, or else a folder in the platform's config folder.
    pub fn from_environment() -> Result<Self> {
        match (
            std::env::var_os("COUNTERFOIL_HOME").filter(|folder| !folder.is_empty()),
            dirs::config_dir(),
        ) {
            (Some(folder), _) => Ok(Self::at(folder)),
            (None, Some(config)) => Ok(Self::at(config.join("counterfoil"))),
            (None, None) => bail!(
                Input,
                "this user has no config folder to keep keys in; set COUNTERFOIL_HOME to a folder of your own"
            ),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The folder for one purpose and one log. An origin is any text, so its hash names the folder.
    pub fn for_log(&self, purpose: &str, origin: &str) -> PathBuf {
        self.0.join(for_log(purpose, origin))
    }
}

impl Memory for Home {
    fn recall(&self, name: &str) -> Result<Option<Vec<u8>>> {
        disk::read(&self.0.join(name))
    }

    fn store(&self, name: &str, bytes: &[u8]) -> Result<()> {
        disk::write(&self.0.join(name), bytes)
    }

    fn lock(&self, name: &str) -> Result<Lock> {
        Ok(Box::new(disk::lock(&self.0.join(name))?))
    }

    fn place(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }
}
