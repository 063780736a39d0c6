//! Holds the rows of a run, whole or partial, to the digests that were sealed with them.

use counterfoil_format::error::{Result, bail};
use rayon::prelude::*;

use super::rows_file::RowsFile;
use super::withheld::Withheld;
use crate::files::Inputs;
use crate::layout::Layout;
use crate::rules::Rules;

impl Rules {
    /// Checks that the rows, with the lines of `withheld`, are those of their digests.
    /// A digest that is not of the graded rows would let a partial copy show other ones.
    pub fn check_rows(self, inputs: Inputs, withheld: &Withheld) -> Result<()> {
        if !self.grades_rows() {
            return Ok(());
        }
        let Inputs { dataset, recording, .. } = inputs;
        let layout = Layout::locate(&dataset.paths(), &recording.paths(), None)?;
        if recording.paths().contains(&Layout::MANIFEST) {
            bail!(Refuted, "the recording has a manifest, which these rules do not read");
        }
        let checked: Vec<_> = RowsFile::ALL
            .into_par_iter()
            .map(|file| {
                let (files, name) = (file.among(inputs), file.name());
                let graded = match file {
                    RowsFile::Items => layout.items.as_deref(),
                    RowsFile::Responses => layout.responses.as_deref(),
                    _ => Some(name),
                };
                // A recording made for another harness has no digest, and can only be left out whole.
                match (files.read(file.digest())?, withheld.abridges(file)) {
                    (None, false) => Ok(()),
                    (digest, _) => {
                        match digest.zip(files.open(name)?).filter(|_| graded == Some(name)) {
                            Some((digest, rows)) => withheld.check(file, rows, &digest),
                            None => bail!(Refuted, "{} is not the digest of {name}", file.digest()),
                        }
                    }
                }
            })
            .collect();
        checked.into_iter().collect()
    }
}
