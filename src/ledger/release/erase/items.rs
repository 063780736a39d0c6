//! Erases single items. Every file that holds one is destroyed, and partial copies take their place.

use std::collections::BTreeSet;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::{Logged, Statement};
use counterfoil_format::object::notice::Release;
use counterfoil_format::object::{Address, Kind, Run, Tree};
use counterfoil_rules::partial::{Cause, RowsFile};
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Source;

use super::effects::Erasing;
use crate::ledger::gate::{ErasedText, Extent, Private};
use crate::ledger::release::items::{self, Causes, Draft};
use crate::ledger::release::{correction, statements};
use crate::ledger::store::{Filter, Ledger, Writer, random};

/// The effects of erasing some items of one run.
pub struct ErasingItems {
    pub erasing: Erasing,
    /// The other runs that asked the same questions, and whose own answers stay in the ledger.
    pub answered_elsewhere: BTreeSet<Address>,
    remains: Vec<Remains>,
    /// The size of the log for which this holds.
    size: u64,
}

/// What is left of one run.
struct Remains {
    entry: Logged,
    /// All of it but what is erased.
    private: Draft,
    /// Its release, and the copy that this now publishes.
    public: Option<(Release, Draft)>,
}

impl ErasingItems {
    /// Works out the effects. Nothing is changed.
    pub fn plan(ledger: &Ledger, entry: &Logged, ids: &[String], reason: &str) -> Result<Self> {
        let (source, size): (&dyn Source, _) = (ledger, ledger.size()?);
        let cause = Cause::Erased(correction::checked(reason)?);
        let causes = Causes::from_iter(ids.iter().map(|id| (id.clone(), cause.clone())));
        let evidence = items::held(ledger, entry.subject, &source.object(&entry.subject)?)?;
        if !items::splits(ledger, &evidence)? {
            bail!(Input, "{}. Erase one of the run's objects instead", items::CANNOT_SPLIT);
        }
        let mut remains = vec![Remains::of(ledger, entry, &evidence, &causes)?];
        let mut sealed = remains[0].files_with(&evidence, ids);
        let (mut seen, mut affected) = (BTreeSet::new(), Vec::new());
        for other in ledger.entries(&Filter::kind(Kind::Run))? {
            let run =
                source.object::<Run>(&other.subject).ok().filter(|_| seen.insert(other.subject));
            let Some(run) = run else { continue };
            let evidence = items::held(ledger, other.subject, &run)?;
            let lost = lost_files(&evidence, &sealed);
            let splits = !lost.is_empty() && items::splits(ledger, &evidence)?;
            if splits && other.subject != entry.subject {
                let left = Remains::of(ledger, &other, &evidence, &causes)?;
                // A review or a model's judgment of the answer goes with the answer.
                if lost.contains(&RowsFile::Responses) {
                    sealed.extend(left.files_with(&evidence, ids));
                }
                remains.push(left);
            }
            affected.extend((!lost.is_empty()).then_some((other.subject, evidence, splits)));
        }

        let mut doomed = Vec::from_iter(sealed.iter().copied());
        let (mut text, mut spared, mut answered_elsewhere) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for (run, evidence, splits) in affected {
            let lost = lost_files(&evidence, &sealed);
            for copy in items::copies(ledger, run)? {
                let shows = ids.iter().any(|id| copy.withheld.get(id).is_none());
                let files = copy.files().filter(|(rows, _)| shows && lost.contains(rows));
                doomed.extend(files.map(|(_, file)| file.address));
            }
            if splits {
                let others = RowsFile::ALL.into_iter().filter(|rows| !lost.contains(rows));
                spared.extend(others.filter_map(|rows| Some(evidence.sealed_file(rows)?.address)));
                spared.extend(evidence.sealed_trees().values().map(Tree::address));
                answered_elsewhere.extend((!lost.contains(&RowsFile::Responses)).then_some(run));
            }
            // After an earlier erasure, the text is in the copy that this left.
            let held = |rows: RowsFile| {
                Some((
                    rows.object(),
                    evidence.trees.get(&rows.object())?.file(rows.name())?.clone(),
                ))
            };
            text.push(Private {
                origin: run,
                files: lost.into_iter().filter_map(held).collect(),
                extent: Extent::Items(ids.iter().map(|id| (id.clone(), true)).collect()),
            });
        }
        answered_elsewhere.remove(&entry.subject);

        for Remains { entry, .. } in &remains {
            doomed.extend(statements::replies_to(ledger, entry.subject, ids)?);
        }

        let drafts = remains.iter().flat_map(Remains::drafts);
        let kept: BTreeSet<_> =
            drafts.flat_map(|draft| draft.copy.tree.blobs()).map(|blob| blob.address).collect();
        let mut parts = Vec::new();
        for file in doomed.into_iter().filter(|file| !kept.contains(file)) {
            if ledger.holds(&file)?.is_some_and(|blob| blob.size > 0) {
                parts.push(Erasing::of_bytes(ledger, file)?);
            }
        }
        let Some(mut erasing) = parts.into_iter().reduce(Erasing::and) else {
            bail!(
                Input,
                "that is erased already, so nothing was changed; to remove it from your site, publish again"
            );
        };
        erasing.destroyed.retain(|file| !kept.contains(file));
        erasing.also.retain(|file| !kept.contains(file) && *file != erasing.address);
        // The copies keep these items out of the other files of each run.
        erasing.barred.everywhere.retain(|file| !spared.contains(file));
        erasing.quoting.retain(|object, _| !spared.contains(object));
        erasing.runs.extend(remains.iter().map(|run| run.entry.subject));
        erasing.series.extend(remains.iter().map(|run| run.entry.series));
        let left = remains
            .iter()
            .map(|it| (it.entry.subject, &it.private.copy.tree, &it.private.files as _));
        erasing.text = ErasedText::find(ledger, text, &erasing.destroyed, &Vec::from_iter(left))?;
        Ok(Self { erasing, answered_elsewhere, remains, size })
    }

    /// Logs the erasure and what is left, then destroys the content. If that is cut short, doing it
    /// again ends it.
    pub fn carry_out(&self, writer: &Writer, reason: &str, clear: &[String]) -> Result<()> {
        let (ledger, mut statements) =
            (writer.ledger(), self.erasing.statements(writer, reason, clear)?);
        // A copy that follows a release is published, so the private ones come first.
        for Remains { entry, private, .. } in &self.remains {
            statements
                .push(Statement { series: entry.series, ..private.store(ledger, entry.subject)? });
        }
        for Remains { entry, public, .. } in &self.remains {
            let Some((release, copy)) = public else { continue };
            let release = writer.put(&Release { nonce: random()?, ..release.clone() })?;
            let both = [
                Statement::new(Kind::Release, release).about(entry.subject),
                copy.store(ledger, entry.subject)?,
            ];
            statements
                .extend(both.map(|statement| Statement { series: entry.series, ..statement }));
        }
        self.erasing.destroy(ledger, || {
            if ledger.size()? != self.size {
                bail!(
                    Unfinished,
                    "another command changed the ledger meanwhile, so nothing was erased; run this again"
                );
            }
            writer.append(&statements).map(drop)
        })
    }
}

impl Remains {
    fn of(ledger: &Ledger, entry: &Logged, evidence: &Evidence, erased: &Causes) -> Result<Self> {
        let releases = Filter { kind: Some(Kind::Release), ..Filter::about(entry.subject) };
        let public = |release: Logged| {
            let mut causes = items::left_out(ledger, entry.subject)?;
            causes.extend(erased.clone());
            Ok::<_, Error>((
                (ledger as &dyn Source).object(&release.subject)?,
                Draft::new(evidence, &causes)?,
            ))
        };
        Ok(Self {
            entry: entry.clone(),
            private: Draft::new(evidence, erased)?,
            public: ledger.entries(&releases)?.pop().map(public).transpose()?,
        })
    }

    /// The sealed files of rows in which one of these items has a line.
    fn files_with(&self, evidence: &Evidence, ids: &[String]) -> BTreeSet<Address> {
        let items = ids.iter().filter_map(|id| self.private.copy.withheld.get(id));
        let has_line =
            |rows: &RowsFile| items.clone().any(|item| item.hashes(*rows).next().is_some());
        RowsFile::ALL
            .into_iter()
            .filter(has_line)
            .filter_map(|rows| Some(evidence.sealed_file(rows)?.address))
            .collect()
    }

    fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.public.iter().map(|(_, draft)| draft).chain([&self.private])
    }
}

/// Those of a run's sealed files of rows that are among `lost`.
fn lost_files(evidence: &Evidence, lost: &BTreeSet<Address>) -> BTreeSet<RowsFile> {
    let is_lost = |rows: &RowsFile| {
        evidence.sealed_file(*rows).is_some_and(|file| lost.contains(&file.address))
    };
    RowsFile::ALL.into_iter().filter(is_lost).collect()
}
