//! Grades a partial copy. A stub without text takes the place of each line that it leaves out.

use std::io::{Cursor, Write};

use counterfoil_format::error::Result;
use counterfoil_format::object::Kind;
use serde_json::json;

use super::rows_file::RowsFile;
use super::withheld::{Slot, Withheld, WithheldItem};
use crate::files::{Files, Graded, Inputs, Provenance, Reader};
use crate::job::{Job, write_report};
use crate::rules::Rules;
use crate::v2::rows;

/// One object of a partial copy, with the stubs put in.
struct Restored<'a> {
    files: &'a dyn Files,
    withheld: &'a Withheld,
    object: Kind,
}

impl Rules {
    /// Grades the items that are here, and totals them with the marks of any that are `withheld`.
    /// `report.json` is written to `json`. Inputs that could give no honest verdict are an error.
    pub fn grade(
        self,
        inputs: Inputs,
        withheld: &Withheld,
        provenance: Provenance,
        json: &mut dyn Write,
    ) -> Result<Graded> {
        self.with_partial_job(inputs, withheld, provenance, |job| write_report(job, json))
    }

    pub(super) fn with_partial_job<T>(
        self,
        inputs: Inputs,
        withheld: &Withheld,
        provenance: Provenance,
        work: impl FnOnce(Job) -> Result<T>,
    ) -> Result<T> {
        let [dataset, recording, judge] =
            [RowsFile::Items, RowsFile::Responses, RowsFile::Judgments].map(|file| Restored {
                files: file.among(inputs),
                withheld,
                object: file.object(),
            });
        let inputs = Inputs { dataset: &dataset, recording: &recording, judge: &judge };
        let given = withheld.given();
        self.with_job(inputs, provenance, |job| work(Job { given: Some(&given), ..job }))
    }
}

impl Files for Restored<'_> {
    fn paths(&self) -> Vec<&str> {
        self.files.paths()
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.abridged(path) else { return self.files.read(path) };
        let (here, mut lines) = (self.files.read(path)?.unwrap_or_default(), Vec::new());
        for slot in self.withheld.slots(file, rows::lines(&here))? {
            match slot {
                Slot::Here(line) => lines.extend(line),
                Slot::LeftOut(item, _) => match stub(item, file) {
                    Some(stub) => lines.extend(stub.to_string().bytes()),
                    None => continue,
                },
            }
            lines.push(b'\n');
        }
        Ok(Some(lines))
    }

    fn open(&self, path: &str) -> Result<Option<Reader<'_>>> {
        match self.abridged(path) {
            Some(_) => Ok(self.read(path)?.map(|lines| Box::new(Cursor::new(lines)) as _)),
            None => self.files.open(path),
        }
    }
}

impl Restored<'_> {
    fn abridged(&self, path: &str) -> Option<RowsFile> {
        let is_it = |file: &RowsFile| (file.object(), file.name()) == (self.object, path);
        RowsFile::ALL.into_iter().find(is_it).filter(|file| self.withheld.abridges(*file))
    }
}

fn stub(item: &WithheldItem, file: RowsFile) -> Option<serde_json::Value> {
    match file {
        RowsFile::Items => Some(json!(item.stub())),
        RowsFile::Responses => Some(json!({ "id": item.id, "response": "" })),
        RowsFile::Judgments => None,
        RowsFile::Review => Some(json!({ "id": item.id, "verdicts": item.verdicts })),
    }
}
