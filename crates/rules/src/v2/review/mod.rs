//! People's verdicts on the machine's marks: the sealed files, the draw, and the estimate.

pub mod draw;
pub mod estimate;
mod passages;

use std::collections::HashSet;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::{Address, Object, Run};
use serde::{Deserialize, Serialize};

pub use passages::passages;

use super::rows;
use crate::evidence::{File, Salt, is_default};
use crate::files::Files;
use crate::suite::Suite;
use crate::{json, json_layout};

/// The file of a judge that holds the [`Header`].
pub const HEADER: &str = "review.json";
/// The file of a judge that holds one [`Row`] to a line.
pub const ROWS: &str = "review.jsonl";
/// All that a review adds to a judge.
pub const FILES: [&str; 3] = [HEADER, ROWS, rows::DIGEST];

/// A sealed review.
#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub header: Header,
    pub rows: Vec<Row>,
}

/// What is not about one item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The machine-graded run of the same evidence.
    pub run: Address,
    /// The cap on the rows that were drawn, if there was one.
    pub sample: Option<usize>,
    pub reviewers: Vec<String>,
    /// That run in full, so that a verifier can check it although it is not released.
    pub machine_run: Run,
}

/// All that the reviewers said of one item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub id: String,
    pub verdicts: Vec<Opinion>,
    #[serde(default, skip_serializing)]
    pub salt: Salt,
}

/// What one reviewer said of one item in one suite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub suite: Suite,
    /// An index into [`Header::reviewers`].
    pub reviewer: usize,
    pub verdict: Said,
    /// No report depends on it, so a copy can leave it out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
}

/// A reviewer's verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Said {
    Pass,
    Fail,
    /// The row came back with other text than the sealed one, so its verdict does not count.
    Altered,
}

impl Header {
    /// `None` if the judge holds no review.
    pub fn read(judge: &dyn Files) -> Result<Option<Self>> {
        let Some(bytes) = judge.read(HEADER)? else { return Ok(None) };
        let header: Self = json::strict(File::new(HEADER, &bytes).text()?).or_input(HEADER)?;
        let names = HashSet::<_>::from_iter(&header.reviewers);
        if names.is_empty() || names.len() < header.reviewers.len() {
            bail!(Input, "{HEADER} must name each reviewer once");
        }
        if Address::of(&header.machine_run.encode()?) != header.run {
            bail!(Input, "the `machine_run` in {HEADER} is not the run that it names");
        }
        Ok(Some(header))
    }
}

impl Review {
    /// `None` if the judge holds no review.
    pub fn read(judge: &dyn Files) -> Result<Option<Self>> {
        match (Header::read(judge)?, judge.read(ROWS)?) {
            (Some(header), Some(rows)) => Self::parse(header, &rows).map(Some),
            (None, None) => Ok(None),
            _ => bail!(Input, "the judge holds only one of {HEADER} and {ROWS}"),
        }
    }

    /// Reads the lines of [`ROWS`]. Nobody may give two verdicts on one item in one suite.
    pub fn parse(header: Header, lines: &[u8]) -> Result<Self> {
        let file = File::new(ROWS, lines);
        let rows = rows::read(file, |_, row: Row| row)?;
        let mut ids = HashSet::new();
        for (line, row) in (1..).zip(&rows) {
            let mut seen = HashSet::new();
            let is_sound = |one: &Opinion| {
                one.reviewer < header.reviewers.len() && seen.insert((one.suite, one.reviewer))
            };
            if !ids.insert(&row.id) || !row.verdicts.iter().all(is_sound) {
                return Err(file.error(line, "a verdict is repeated, or is by no named reviewer"));
            }
        }
        Ok(Self { header, rows })
    }

    /// Each of [`FILES`], with its bytes.
    pub fn files(&self, secret: Option<&[u8; 32]>) -> [(&'static str, Vec<u8>); 3] {
        let lines = rows::write(&self.rows, secret);
        let header = json_layout::to_json(&self.header, 1);
        [(HEADER, header), (rows::DIGEST, rows::digest(&lines)), (ROWS, lines)]
    }
}
