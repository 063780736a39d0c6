//! Keeps a recording's raw exchanges and attached files in a folder, as they come and without secrets.

use std::fs::{self, File};
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::RelPath;
use counterfoil_host::disk;
use serde_json::{Value, json};

use super::redact::Secrets;

const EXCHANGES: &str = "exchanges.jsonl";

/// By default it keeps nothing.
#[derive(Default)]
pub struct Originals {
    kept: Option<(PathBuf, BufWriter<File>)>,
    /// The size of the exchanges' file.
    pub written: u64,
    /// How many turns could attach files. Each has a folder by its number.
    attached: u64,
}

impl Originals {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let file = BufWriter::new(disk::lock_file(&folder.join(EXCHANGES))?);
        Ok(Self { kept: Some((folder.to_owned(), file)), ..Self::default() })
    }

    /// Adds one line, whose secrets the caller has taken out.
    pub fn add(&mut self, line: &Value) -> Result<()> {
        let Some((folder, file)) = &mut self.kept else { return Ok(()) };
        let line = format!("{line}\n");
        self.written += line.len() as u64;
        file.write_all(line.as_bytes()).or_unfinished(folder.display())
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some((folder, file)) = &mut self.kept else { return Ok(()) };
        file.flush().or_unfinished(folder.display())
    }

    /// Puts a note in place of the lines since `written` was `mark`.
    pub fn take_back(&mut self, mark: u64, why: &str) -> Result<()> {
        let Some((folder, file)) = &mut self.kept else { return Ok(()) };
        let cut = file.seek(SeekFrom::Start(mark)).and_then(|_| file.get_ref().set_len(mark));
        cut.or_unfinished(folder.display())?;
        self.written = mark;
        self.add(&json!({"removed": why}))
    }

    /// Copies the plain files that a program left in `from`, of at most `limit` bytes in all.
    pub fn attach(&mut self, from: &Path, mut limit: u64, secrets: &Secrets) -> Result<()> {
        let (mut names, number) = (Vec::new(), self.attached + 1);
        self.attached = number;
        for entry in walkdir::WalkDir::new(from).sort_by_file_name() {
            let entry = entry.or_unfinished("cannot read the attachments")?;
            let path = entry.path().strip_prefix(from).unwrap_or(entry.path());
            let name = Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/");
            if entry.file_type().is_dir() {
                continue;
            } else if !entry.file_type().is_file() {
                bail!(
                    Unfinished,
                    "the attachment {name:?} is a link or a device; have your program put a copy of the file in the attachments folder"
                );
            }
            let size = entry.metadata().or_unfinished(&name)?.len();
            let Some(left) = limit.checked_sub(size) else {
                bail!(
                    Unfinished,
                    "with {name:?}, the attachments of one turn are too large; have your program save fewer or smaller files"
                );
            };
            let bytes = match String::from_utf8(fs::read(entry.path()).or_unfinished(&name)?) {
                Ok(text) => secrets.redact_body(&text).into_bytes(),
                Err(other) if secrets.is_in(&String::from_utf8_lossy(other.as_bytes())) => {
                    b"This file held a secret, and was not kept.\n".into()
                }
                Err(other) => other.into_bytes(),
            };
            let name = RelPath::new(format!("attachments/{number}/{}", secrets.redact(&name)))?;
            if let Some((folder, _)) = &self.kept {
                let path = folder.join(&*name);
                disk::private_folder(disk::parent(&path))?;
                disk::write(&path, &bytes)?;
            }
            limit = left;
            names.push(name.to_string());
        }
        if names.is_empty() { Ok(()) } else { self.add(&json!({"attachments": names})) }
    }
}
