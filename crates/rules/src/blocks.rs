//! Reads a file of lines a block at a time, so that it is never held whole.

use std::io::{BufRead, BufReader, Read};

use counterfoil_format::error::{Error, Result};

use crate::files::Reader;

/// In bytes. A block runs on from here to the end of its last line.
const BLOCK: usize = 512 << 10;

/// Blocks of whole lines.
pub struct Blocks<'a> {
    name: &'a str,
    reader: BufReader<Reader<'a>>,
    has_ended: bool,
    failure: Option<Error>,
}

impl<'a> Blocks<'a> {
    /// Errors call the file `name`.
    pub fn new(name: &'a str, reader: Reader<'a>) -> Self {
        Self { name, reader: BufReader::new(reader), has_ended: false, failure: None }
    }

    /// What to report for a `fault` in a block. Bytes are checked only at the end of their file, and a
    /// fault in bytes that were never sealed is not the auditor's.
    pub fn blame(&mut self, fault: Error) -> Error {
        self.for_each(drop);
        self.failure.clone().unwrap_or(fault)
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let mut block = Vec::with_capacity(BLOCK + BLOCK / 64);
        let read = (&mut self.reader).take(BLOCK as u64).read_to_end(&mut block);
        let read = read.and_then(|_| self.reader.read_until(b'\n', &mut block));
        self.has_ended = !matches!(read, Ok(1..));
        match read {
            Ok(_) => (!block.is_empty()).then_some(Ok(block)),
            Err(error) => {
                Some(Err(self.failure.insert(Error::from(error).about(self.name)).clone()))
            }
        }
    }
}

/// The lines of some bytes, without their line feeds.
pub fn lines(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    while !bytes.is_empty() {
        let end = memchr::memchr(b'\n', bytes).unwrap_or(bytes.len());
        lines.push(&bytes[..end]);
        bytes = bytes.get(end + 1..).unwrap_or_default();
    }
    lines
}

/// Does the `work` on each batch while the `next` is being made.
pub(crate) fn overlapped<T: Send>(
    mut next: impl FnMut() -> Result<Option<T>> + Send,
    mut work: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let mut batch = next()?;
    while let Some(current) = batch {
        let (done, following) = rayon::join(|| work(current), &mut next);
        batch = done.and(following)?;
    }
    Ok(())
}
