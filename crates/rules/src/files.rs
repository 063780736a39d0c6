//! What goes into a grading and what comes out, as the files of sealed objects.

use std::io::{Cursor, Read};

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use counterfoil_format::scores::Verdict;
use serde::{Deserialize, Serialize};

/// The bytes of a file. They are known to be the sealed ones only once all have been read.
pub type Reader<'a> = Box<dyn Read + Send + 'a>;

/// The files of one sealed object.
pub trait Files: Sync {
    /// Their paths, sorted.
    fn paths(&self) -> Vec<&str>;

    /// The bytes of one, or `None` if no file has this path.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>>;

    /// The same, for a file that need not be held whole.
    fn open(&self, path: &str) -> Result<Option<Reader<'_>>> {
        Ok(self.read(path)?.map(|bytes| Box::new(Cursor::new(bytes)) as _))
    }
}

/// The three objects that are graded.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub dataset: &'a dyn Files,
    pub recording: &'a dyn Files,
    pub judge: &'a dyn Files,
}

/// What a report was made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    pub rules: u32,
    pub seed: i64,
    pub dataset: Address,
    pub recording: Address,
    pub judge: Address,
    pub harness: Address,
}

/// A report, but for its `report.json`, which is too large to hold and is written as it is made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graded {
    pub verdict: Verdict,
    /// Each with its name.
    pub files: Vec<(&'static str, Vec<u8>)>,
}
