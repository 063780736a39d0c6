//! Signing keys, kept in Ed25519 files that OpenSSH reads.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::note::Signer;
use counterfoil_format::text;
use ed25519_dalek::SigningKey;
use ssh_key::private::Ed25519Keypair;
use ssh_key::public::Ed25519PublicKey;
use ssh_key::{LineEnding, PrivateKey, PublicKey};

use super::agent::Agent;
use super::key_file::{KeyFile, Locked};
use crate::disk;

/// The variable that holds a key's passphrase where nobody is there to type it.
const PASSPHRASE: &str = "COUNTERFOIL_PASSPHRASE";
const MAX_FILE: u64 = 64 << 10;

/// Makes a key at `path`, and its `.pub` beside it. A key that is there already is kept, so
/// two processes that race end up with the same one.
pub fn generate(path: &Path) -> Result<()> {
    let failed = format!("cannot make a key at {}", path.display());
    if !path.exists() {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).or_unfinished(&failed)?;
        let pair = Ed25519Keypair::from_bytes(&SigningKey::from_bytes(&seed).to_keypair_bytes());
        let text = pair
            .and_then(|pair| PrivateKey::new(pair.into(), "counterfoil"))
            .and_then(|key| key.to_openssh(LineEnding::LF));
        create(path, text.or_unfinished(&failed)?.as_bytes()).or_unfinished(&failed)?;
    }
    let public = PublicKey::new(Ed25519PublicKey(public(path)?).into(), "counterfoil");
    let line = public.to_openssh().or_unfinished(&failed)? + "\n";
    create(&public_path(path), line.as_bytes()).or_unfinished(&failed)
}

/// The public half of the key at `path`, which may be a `.pub` file. Only a locked PKCS#8 file
/// hides it, and then the passphrase is needed unless a `.pub` file lies beside it.
pub fn public(path: &Path) -> Result<[u8; 32]> {
    match read(path)? {
        KeyFile::Public(public) => Ok(public),
        KeyFile::Open(key) => Ok(key.public()),
        KeyFile::Locked(locked) => match (locked.public(), read(&public_path(path))) {
            (Some(public), _) | (None, Ok(KeyFile::Public(public))) => Ok(public),
            _ => Ok(unlock(locked, path)?.public()),
        },
    }
}

/// What signs with the key at `path`. If the file is locked, or is only the public half, that is
/// ssh-agent when it holds the key. Failing that, the passphrase is asked for.
pub fn signer(path: &Path) -> Result<Box<dyn Signer>> {
    let locked = match read(path)? {
        KeyFile::Open(key) => return Ok(key),
        KeyFile::Locked(locked) => Some(locked),
        KeyFile::Public(_) => None,
    };
    let public = public(path)?;
    if let Some(agent) = Agent::holding(public) {
        return Ok(Box::new(agent));
    }
    match locked.map(|locked| unlock(locked, path)).transpose()? {
        Some(key) if key.public() == public => Ok(Box::new(key)),
        Some(_) => bail!(
            Input,
            "{} is of another key than the private key beside it; delete that .pub file, and try again",
            public_path(path).display()
        ),
        None => bail!(
            Input,
            "{} is a public key, and ssh-agent does not hold its private half; load the private key with `ssh-add`, and try again",
            path.display()
        ),
    }
}

/// Whether a copy of the file at `path` is not enough to sign with.
pub fn is_protected(path: &Path) -> Result<bool> {
    Ok(!matches!(read(path)?, KeyFile::Open(_)))
}

/// The text of a file that holds a key of any kind.
pub fn read_text(path: &Path) -> Result<String> {
    let subject = format!("{} is not a key saved as UTF-8", path.display());
    Ok(text::decode(&read_bytes(path)?).or_input(subject)?.into())
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), path.display());
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    if read.or_input(format_args!("cannot read the key {name}"))? as u64 > MAX_FILE {
        bail!(
            Input,
            "{name} is over the limit of {} KiB for a key; check that it is the right file",
            MAX_FILE >> 10
        );
    }
    Ok(bytes)
}

fn read(path: &Path) -> Result<KeyFile> {
    // A comment may be in any encoding.
    let parsed = KeyFile::parse(&String::from_utf8_lossy(&read_bytes(path)?));
    parsed.map_err(|error| error.about(path.display()))
}

/// Asks for a key's passphrase, once in a process.
fn unlock(locked: Locked, path: &Path) -> Result<SigningKey> {
    static UNLOCKED: Mutex<Vec<(Locked, SigningKey)>> = Mutex::new(Vec::new());
    let mut unlocked = UNLOCKED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, key)) = unlocked.iter().find(|(known, _)| *known == locked) {
        return Ok(key.clone());
    }
    let path = path.display();
    let passphrase = match std::env::var_os(PASSPHRASE) {
        Some(passphrase) => passphrase.into_encoded_bytes(),
        None if io::stdin().is_terminal() => {
            let typed = rpassword::prompt_password(format!("Passphrase for {path}: "));
            typed.or_input("no passphrase")?.into_bytes()
        }
        None => bail!(
            Input,
            "the key {path} is locked with a passphrase; load it with `ssh-add`, or put the passphrase in the environment variable {PASSPHRASE}"
        ),
    };
    let key = locked.unlock(&passphrase).map_err(|error| error.about(&path))?;
    let key = key.ok_or_else(|| Error::Input(format!("that passphrase does not unlock {path}")))?;
    unlocked.push((locked, key.clone()));
    Ok(key)
}

fn public_path(path: &Path) -> PathBuf {
    path.with_added_extension("pub")
}

/// Writes a whole file that only its owner can read, durably, unless there is one already.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = disk::parent(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    disk::sync(file.as_file())?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
        _ => {}
    }
    disk::sync_folder(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use counterfoil_format::log::note::verify_signature;

    #[test]
    fn racing_makers_agree_on_one_private_key() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("keys/id");
        let make = || generate(&path).and_then(|()| public(&path)).unwrap();
        let made =
            std::thread::scope(|s| [(); 8].map(|()| s.spawn(make)).map(|t| t.join().unwrap()));
        assert_eq!(made, [made[0]; 8]);
        assert!(verify_signature(&made[0], b"m", &signer(&path).unwrap().sign(b"m").unwrap()));
        let beside = ssh_key::PublicKey::read_openssh_file(&public_path(&path)).unwrap();
        assert_eq!(beside.key_data().ed25519().unwrap().0, made[0]);
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }
}
