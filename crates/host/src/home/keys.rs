//! Which key files this user has.
//!
//! One key may sign several ledgers, and each changes keys alone, so keys are found by their
//! public half: `keys/HEX.path` names the file, wherever it lies.

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::note::Signer;

use super::{Home, key};
use crate::disk;

const FIRST: &str = "id_ed25519";
const DEFAULT: &str = "default";

impl Home {
    /// The public half of the key for new ledgers, which is made if there is none.
    pub fn default_key(&self) -> Result<[u8; 32]> {
        if let Some(path) = self.noted(DEFAULT)? {
            return key::public(&path);
        }
        disk::private_folder(&self.keys())?;
        key::generate(&self.keys().join(FIRST))?;
        key::public(&self.keys().join(FIRST))
    }

    /// Makes a key of this user's the one for new ledgers.
    pub fn set_default_key(&self, public: &[u8; 32]) -> Result<()> {
        self.note(DEFAULT, &self.key_file(public)?)
    }

    /// Stops new ledgers from getting a key that has been replaced.
    pub fn replace_default_key(&self, old: &[u8; 32], new: &[u8; 32]) -> Result<()> {
        let default = self.noted(DEFAULT)?.unwrap_or(self.keys().join(FIRST));
        if key::public(&default).as_ref() == Ok(old) { self.set_default_key(new) } else { Ok(()) }
    }

    /// Makes another key, and returns its public half.
    pub fn new_key(&self) -> Result<[u8; 32]> {
        let path = self
            .keys()
            .join(format!("{FIRST}-{:016x}", getrandom::u64().or_unfinished("no random numbers")?));
        disk::private_folder(&self.keys())?;
        key::generate(&path)?;
        self.adopt_key(&path)
    }

    /// Notes where an existing OpenSSH key lies, and returns its public half. The file is not copied.
    pub fn adopt_key(&self, path: &Path) -> Result<[u8; 32]> {
        let public = key::public(path)?;
        self.note(&hex::encode(public), path)?;
        Ok(public)
    }

    /// The file of the key with this public half.
    pub fn key_file(&self, public: &[u8; 32]) -> Result<PathBuf> {
        let noted = self.noted(&hex::encode(public))?;
        let mut paths = noted.iter().cloned().chain([self.keys().join(FIRST)]);
        match (paths.find(|path| key::public(path).as_ref() == Ok(public)), &noted) {
            (Some(path), _) => Ok(path),
            (None, Some(gone)) => bail!(
                Input,
                "this ledger's key is no longer at {}; tell Counterfoil where it is now with `counterfoil key use FILE`",
                gone.display()
            ),
            (None, None) => bail!(
                Input,
                "this ledger's key is not in {}; set COUNTERFOIL_HOME to the folder that has it, or run `counterfoil key use FILE`",
                self.0.display()
            ),
        }
    }

    /// What signs with this public key.
    pub fn signer(&self, public: &[u8; 32]) -> Result<Box<dyn Signer>> {
        key::signer(&self.key_file(public)?)
    }

    fn keys(&self) -> PathBuf {
        self.0.join("keys")
    }

    /// A key in the home is noted by its name alone, so that the home can be moved.
    fn note(&self, name: &str, path: &Path) -> Result<()> {
        let path = match path.strip_prefix(self.keys()) {
            Ok(inside) => inside.into(),
            Err(_) => std::path::absolute(path).or_input(path.display())?,
        };
        let Some(text) = path.to_str() else {
            bail!(
                Input,
                "the path {} is not UTF-8, so it cannot be remembered; move the key to a folder with a plain name",
                path.display()
            )
        };
        disk::private_folder(&self.keys())?;
        disk::write(&self.keys().join(format!("{name}.path")), text.as_bytes())
    }

    fn noted(&self, name: &str) -> Result<Option<PathBuf>> {
        let noted = disk::read(&self.keys().join(format!("{name}.path")))?;
        Ok(noted.map(|path| self.keys().join(&*String::from_utf8_lossy(&path))))
    }
}
