//! Bytes that are written once and read again, in memory while they are few.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use counterfoil_format::error::{Context, Result};
use counterfoil_verify::source::{Room, Stream};

/// How many bytes stay in memory before a file is made, and after.
const BEFORE_FILE: usize = 16 << 20;
const AFTER_FILE: usize = 1 << 20;

/// The file is in the system's temporary folder. It has no name, so no other user can open it, and it
/// is gone when the program ends, however it ends.
#[derive(Default)]
pub struct Spool {
    file: Option<Mutex<File>>,
    /// How many bytes the file has.
    filed: u64,
    /// Those that follow them.
    rest: Vec<u8>,
}

struct Reader<'a> {
    spool: &'a Spool,
    at: u64,
}

impl Spool {
    pub fn room() -> Box<dyn Room> {
        Box::<Self>::default()
    }

    /// Adds some of the bytes to `out`.
    pub fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + (range.end - range.start) as usize, 0);
        Ok(Reader { spool: self, at: range.start }.read_exact(&mut out[start..])?)
    }
}

impl Room for Spool {
    fn open(&self) -> Stream<'_> {
        Box::new(Reader { spool: self, at: 0 })
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = self.rest.len() + bytes.len();
        if self.file.is_none() && size > BEFORE_FILE {
            // Memory still serves on a machine that has no temporary folder to write to.
            self.file = tempfile::tempfile().ok().map(Mutex::new);
        }
        match &mut self.file {
            Some(file) if size > AFTER_FILE => {
                let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
                let mut append = || {
                    file.seek(SeekFrom::Start(self.filed))?;
                    file.write_all(&self.rest).and_then(|()| file.write_all(bytes))
                };
                append().or_unfinished(format_args!(
                    "an audit this large needs free space in {}, or in another folder named as TMPDIR",
                    std::env::temp_dir().display()
                ))?;
                (self.filed, self.rest) = (self.filed + size as u64, Vec::new());
            }
            _ => self.rest.extend(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Spool { file, filed, rest } = self.spool;
        let read = match file.as_ref().filter(|_| self.at < *filed) {
            Some(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                let read = file.seek(SeekFrom::Start(self.at)).and_then(|_| file.read(buffer));
                read.or_unfinished("cannot read a temporary file")?
            }
            None => rest.get((self.at - filed) as usize..).unwrap_or_default().read(buffer)?,
        };
        self.at += read as u64;
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_from_memory_and_from_the_file_and_across_the_two() {
        let mut bytes = vec![0; BEFORE_FILE + 3 * AFTER_FILE + 7];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        let (mut spool, mut written) = (Spool::default(), 0);
        for piece in bytes.chunks(AFTER_FILE / 3 + 1) {
            spool.write_all(piece).unwrap();
            written += piece.len();
            let (start, mut read) = (written.saturating_sub(piece.len() + 9), Vec::new());
            spool.read(start as u64..written as u64, &mut read).unwrap();
            assert!(read == bytes[start..written]);
            assert_eq!(spool.file.is_some(), written > BEFORE_FILE);
        }
        assert!(spool.rest.len() <= AFTER_FILE);
        let mut whole = Vec::new();
        spool.open().read_to_end(&mut whole).unwrap();
        assert!(whole == bytes);
    }
}
