//! Keeps rows as their lines of JSON, outside memory once they are many.

use std::io::Write;
use std::marker::PhantomData;

use counterfoil_format::error::Result;
use counterfoil_host::spool::Spool;
use counterfoil_rules::evidence::File;
use counterfoil_rules::v2::rows;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How many rows are read from a file, or taken off a shelf, at a time.
pub const BATCH: usize = 1 << 12;

/// Rows, numbered from 0 in the order in which they were put there.
pub struct Shelf<T> {
    lines: Spool,
    /// Where each line starts, and where the last one ends.
    bounds: Vec<u64>,
    row: PhantomData<T>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { lines: Spool::default(), bounds: vec![0], row: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned + Send + Sync> Shelf<T> {
    /// Returns the number of the first.
    pub fn put(&mut self, rows: &[T]) -> Result<usize> {
        let (lines, first) = (rows::plain(rows), self.bounds.len() - 1);
        let start = self.bounds[first];
        self.bounds.extend(memchr::memchr_iter(b'\n', &lines).map(|at| start + at as u64 + 1));
        self.lines.write_all(&lines)?;
        Ok(first)
    }

    pub fn lines(&self, numbers: &[usize]) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for run in numbers.chunk_by(|one, next| one + 1 == *next) {
            self.lines.read(self.bounds[run[0]]..self.bounds[run[0] + run.len()], &mut lines)?;
        }
        Ok(lines)
    }

    pub fn rows(&self, numbers: &[usize]) -> Result<Vec<T>> {
        rows::read(File::new("a temporary file", &self.lines(numbers)?), |_, row| row)
    }
}
