//! Results that are slow to work out, kept in the ledger's `cache` folder. Deleting it loses nothing.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::Address;
use counterfoil_host::disk;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::Ledger;

const FOLDER: &str = "cache";

/// One file of results. It is written when it is dropped, if it can be.
pub struct Memo {
    path: PathBuf,
    /// It is opened first, so that what is written after an erasure has deleted it goes nowhere.
    file: Option<File>,
    /// Seals the file. One that is torn, edited, or from other premises or another build is empty.
    key: Option<[u8; 32]>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    results: HashMap<Address, Arc<[u8]>>,
    changed: bool,
}

impl Memo {
    /// `premises` is all that the results depend on, apart from the name of each.
    pub fn open(ledger: &Ledger, name: &str, premises: &[u8]) -> Result<Self> {
        let build = [env!("CARGO_PKG_VERSION"), counterfoil_rules::SOURCE_SHA256, name].join(" ");
        let key = ledger.existing_secret()?.map(|secret| {
            blake3::derive_key("counterfoil cache", &[&secret, build.as_bytes(), premises].concat())
        });
        let path = ledger.folder().join(FOLDER).join(name);
        let file = key.and_then(|_| {
            let _ = std::fs::create_dir(disk::parent(&path));
            File::options().write(true).create(true).truncate(false).open(&path).ok()
        });
        let results = key.and_then(|key| decode(&std::fs::read(&path).ok()?, &key));
        let state = State { results: results.unwrap_or_default(), changed: false };
        Ok(Self { path, file, key, state: Mutex::new(state) })
    }

    /// Deletes every result, since some were worked out from what is being erased.
    pub fn forget(ledger: &Ledger) -> Result<()> {
        let folder = ledger.folder().join(FOLDER);
        match std::fs::remove_dir_all(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.or_unfinished(disk::cannot_write(&folder)),
        }
    }

    pub fn has(&self, name: &Address) -> bool {
        self.state().results.contains_key(name)
    }

    pub fn get(&self, name: &Address) -> Option<Arc<[u8]>> {
        self.state().results.get(name).cloned()
    }

    /// `work` also says whether its result will always be so, and may be kept.
    pub fn bytes(
        &self,
        name: Address,
        work: impl FnOnce() -> Result<(Vec<u8>, bool)>,
    ) -> Result<Arc<[u8]>> {
        if let Some(known) = self.get(&name) {
            return Ok(known);
        }
        let (result, is_final) = work()?;
        let result: Arc<[u8]> = result.into();
        if is_final {
            let mut state = self.state();
            state.changed = true;
            state.results.insert(name, result.clone());
        }
        Ok(result)
    }

    pub fn value<T: Serialize + DeserializeOwned>(
        &self,
        name: Address,
        work: impl FnOnce() -> Result<(T, bool)>,
    ) -> Result<T> {
        let bytes = self.bytes(name, || {
            let (value, is_final) = work()?;
            Ok((serde_json::to_vec(&value).or_unfinished("the cache")?, is_final))
        })?;
        serde_json::from_slice(&bytes).or_unfinished(self.path.display())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        let state = self.state();
        let Some((key, mut file)) = self.key.zip(self.file.as_ref()).filter(|_| state.changed)
        else {
            return;
        };
        let mut bytes = Vec::new();
        for (name, result) in &state.results {
            bytes.extend(name.0.into_iter().chain((result.len() as u64).to_le_bytes()));
            bytes.extend_from_slice(result);
        }
        bytes.extend(*blake3::keyed_hash(&key, &bytes).as_bytes());
        let _ = file.set_len(0).and_then(|()| file.write_all(&bytes));
    }
}

fn decode(file: &[u8], key: &[u8; 32]) -> Option<HashMap<Address, Arc<[u8]>>> {
    let (mut rest, seal) = file.split_last_chunk::<32>()?;
    (blake3::keyed_hash(key, rest) == *seal).then_some(())?;
    let mut results = HashMap::new();
    while let Some((name, after)) = rest.split_first_chunk::<32>() {
        let (length, after) = after.split_first_chunk::<8>()?;
        let (result, after) = after.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        results.insert(Address(*name), result.into());
        rest = after;
    }
    Some(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_worked_out_before_an_erasure_is_not_written_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let home = counterfoil_host::home::Home::at(folder.path().join("home"));
        let key = home.default_key().unwrap();
        let ledger = Ledger::init(&folder.path().join("ledger"), &home, &key, None).unwrap();
        ledger.secret().unwrap();
        let name = Address::of(b"name");
        for is_erased in [true, false] {
            let memo = Memo::open(&ledger, "words", b"").unwrap();
            memo.bytes(name, || Ok((b"private".into(), true))).unwrap();
            if is_erased {
                Memo::forget(&ledger).unwrap();
            }
            drop(memo);
            assert_eq!(Memo::open(&ledger, "words", b"").unwrap().has(&name), !is_erased);
        }
    }
}
