//! Writes a sheet, and loses no review that was at its path.

use std::io::Write;
use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_host::disk::{self, Readers};
use counterfoil_report::csv::inert;

use super::returned::Returned;
use super::row::{Cells, Column};
use super::workbook;

/// Where a sheet goes, and in which form.
pub struct Form {
    path: PathBuf,
    is_workbook: bool,
    /// Whether a sheet with verdicts is there now.
    is_taken: bool,
}

impl Form {
    /// Refuses an unknown ending, and a path that holds anything but a review sheet.
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if !["xlsx", "csv"].contains(&&*ending) {
            bail!(Input, "{} must end in .xlsx or .csv", path.display());
        }
        let is_taken = match path.metadata() {
            Ok(found) if !found.is_file() || found.len() > 0 => match Returned::read(path) {
                Ok(sheet) => sheet.is_begun(),
                Err(_) => bail!(
                    Input,
                    "{} exists and is no review sheet, so it was left alone; choose another name",
                    path.display()
                ),
            },
            _ => false,
        };
        Ok(Self { path: path.into(), is_workbook: ending == "xlsx", is_taken })
    }

    /// Returns the new name of the sheet that was there, if someone had begun to fill it in.
    pub fn write(&self, rows: &[Cells]) -> Result<Option<PathBuf>> {
        let cannot = || disk::cannot_write(&self.path);
        let bytes = match self.is_workbook {
            true => workbook::write(rows).or_input(cannot())?,
            false => csv(rows).into_bytes(),
        };
        let ending = self.path.extension().unwrap_or_default().to_string_lossy();
        let mut names = (1..).map(|n| self.path.with_extension(format!("earlier-{n}.{ending}")));
        let aside = names.find(|name| name.symlink_metadata().is_err()).filter(|_| self.is_taken);
        if let Some(aside) = &aside {
            std::fs::rename(&self.path, aside).or_unfinished(cannot())?;
        }
        disk::replace(&self.path, Readers::Owner, |file| {
            file.write_all(&bytes).or_unfinished(cannot())
        })?;
        Ok(aside)
    }
}

/// Excel needs the byte-order mark to read it as UTF-8.
fn csv(rows: &[Cells]) -> String {
    let quoted = |text: &str| format!("\"{}\"", inert(text).replace('"', "\"\""));
    let rows = rows.iter().map(|cells| Column::ALL.map(|column| quoted(&cells[column])));
    let lines = [Column::ALL.map(Column::heading)].into_iter().chain(rows);
    lines.fold("\u{feff}".into(), |text, line| text + &line.join(",") + "\r\n")
}
