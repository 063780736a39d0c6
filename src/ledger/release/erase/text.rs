//! Which text an erasure destroys, so that the gate can know it afterwards.

use counterfoil_format::error::Result;
use counterfoil_format::object::{Address, File, Kind};
use counterfoil_rules::partial::RowsFile;
use counterfoil_verify::source::Source;

use super::effects::{Erasing, Holder};
use crate::ledger::gate::{Extent, Private};
use crate::ledger::originals;
use crate::ledger::release::items;
use crate::ledger::store::{Filter, Ledger};

impl Erasing {
    /// The text that goes.
    pub(super) fn private(&self, ledger: &Ledger) -> Result<Vec<Private>> {
        let (source, run): (&dyn Source, _) = (ledger, self.runs.first().copied());
        let mut private = Private {
            origin: run.unwrap_or(self.address),
            files: Vec::new(),
            extent: Extent::Whole,
        };
        let by_path =
            |kind, path: &str| if path.starts_with("recording/") { Kind::Recording } else { kind };
        if let Some(kind) = self.kind.and_then(Kind::tree) {
            let tree = source.tree(kind, &self.address)?;
            let is_gone = |file: &&File| {
                self.destroyed.contains(&file.address)
                    || self.barred.everywhere.contains(&file.address)
            };
            private.files.extend(
                tree.files()
                    .iter()
                    .filter(is_gone)
                    .map(|file| (by_path(kind, &file.path), file.clone())),
            );
            if originals::is_tree(ledger, self.address)? {
                let entries = ledger.entries(&Filter::subject(self.address))?;
                private.origin =
                    entries.iter().find_map(|logged| logged.about).unwrap_or(self.address);
                private.files.retain(|(_, file)| originals::is_transcript(&file.path));
                private.extent = Extent::BeyondRows;
            }
        } else if let Some(holder) =
            self.same_bytes.iter().find(|holder| holder.file == self.address)
        {
            let file = source.tree(holder.kind, &holder.object)?.file(&holder.path).cloned();
            private.files.extend(file.map(|file| (by_path(holder.kind, &holder.path), file)));
            if let Some((run, rows, ids)) = self.items_erased_upstream(ledger, holder)? {
                private.files.iter_mut().for_each(|(kind, _)| *kind = rows.object());
                private.origin = run;
                private.extent = Extent::Items(ids.into_iter().map(|id| (id, true)).collect());
            }
        }
        Ok(vec![private])
    }

    /// The items for which the auditor erased a file of rows that a mirror holds. Its others are public.
    /// They come with their run and the kind of file.
    fn items_erased_upstream(
        &self,
        ledger: &Ledger,
        holder: &Holder,
    ) -> Result<Option<(Address, RowsFile, Vec<String>)>> {
        let is_it = |rows: &RowsFile| [rows.name(), &rows.path()].contains(&&*holder.path);
        let (Some(rows), true) = (RowsFile::ALL.into_iter().find(is_it), ledger.is_mirror()?)
        else {
            return Ok(None);
        };
        let logged = ledger.entries(&Filter::subject(holder.object))?;

        for run in self.runs.iter().copied().chain(logged.iter().filter_map(|logged| logged.about))
        {
            let last = items::copies(ledger, run)?.pop();
            let last = last.filter(|copy| {
                copy.withheld.erases(rows)
                    && copy.files().all(|(_, file)| file.address != self.address)
            });
            let items = last.into_iter().flat_map(|copy| copy.withheld.items);
            let ids =
                Vec::from_iter(items.filter(|item| item.cause.is_erasure()).map(|item| item.id));
            if !ids.is_empty() {
                return Ok(Some((run, rows, ids)));
            }
        }
        Ok(None)
    }
}
