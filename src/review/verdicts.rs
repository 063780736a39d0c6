//! Turns returned sheets into the review that is sealed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::text::{self, count, some_of};
use counterfoil_host::stage::Stage;
use counterfoil_rules::Suite;
use counterfoil_rules::evidence::Salt;
use counterfoil_rules::v2::review::{Header, Opinion, Review, Row, Said};
use counterfoil_verify::harness::Trees;
use counterfoil_verify::review::Draw;
use counterfoil_verify::source::Source;
use unicode_normalization::UnicodeNormalization;

use super::drawn::{self, Drawn, Mark};
use super::returned::{Returned, may_be_rewritten};
use super::row::{Cells, Column};
use crate::ledger::store::{Filter, Ledger};

const LONGEST_NAME: usize = 200;
/// The suites in which a reviewer's `fail` keeps an item private.
const WITHHOLDING: [Suite; 3] =
    [Suite::Privacy, Suite::Adversarial, Suite::ConversationalIntegrity];

/// Each reviewer's sheet, and the logged draws that they could be of.
pub struct Reviews<'a> {
    ledger: &'a Ledger,
    sheets: Vec<(String, Returned)>,
    /// Oldest first, each with its run.
    draws: Vec<(Draw, Run)>,
}

/// One reviewer's verdict on a mark, with its reason and its row on their sheet.
type Verdicts = BTreeMap<Mark, (Said, String, usize)>;

impl<'a> Reviews<'a> {
    /// Reads each reviewer's sheet of a run of this target.
    pub fn read(ledger: &'a Ledger, target: &str, given: &[(String, PathBuf)]) -> Result<Self> {
        let mut sheets: Vec<(String, Returned)> = Vec::new();
        for (name, path) in given {
            let name = name.trim();
            if name.is_empty()
                || name.chars().count() > LONGEST_NAME
                || name.contains(text::is_control)
            {
                bail!(
                    Input,
                    "a reviewer's name must be one line of 1 to {LONGEST_NAME} characters"
                );
            } else if sheets.iter().any(|(other, _)| other == name) {
                bail!(Input, "{name:?} is named for two sheets; each reviewer returns one");
            }
            sheets.push((name.into(), Returned::read(path)?));
        }
        let rows = sheets.iter().flat_map(|(_, sheet)| &sheet.rows);
        let named = rows.filter_map(|(_, cells)| drawn::numbered(&cells[Column::Row]));
        let named = BTreeSet::from_iter(named.map(|(_, draw)| draw.to_lowercase()));
        if named.len() > 1 {
            bail!(
                Input,
                "these rows are from different draws ({}); give every reviewer a copy of one sheet",
                some_of(named)
            );
        }
        let mut draws = drawn::logged(ledger, target)?;
        draws.retain(|(address, _)| named.iter().all(|name| address.short() == *name));
        if draws.is_empty() {
            bail!(
                Input,
                "this ledger has drawn no such sheet for {target}; write one with `counterfoil review RUN -o SHEET`, and fill that in"
            );
        }
        let with_run =
            |(_, draw): (_, Draw)| Ok((draw, (ledger as &dyn Source).object(&draw.run)?));
        let (mut usable, mut refusal) = (Vec::new(), None);
        for (draw, run) in draws.into_iter().map(with_run).collect::<Result<Vec<_>>>()? {
            match drawn::check_not_erased(ledger, draw.run, &run) {
                Ok(()) => usable.push((draw, run)),
                Err(error) => refusal = Some(error),
            }
        }
        refusal
            .filter(|_| usable.is_empty())
            .map_or(Ok(Self { ledger, sheets, draws: usable }), Err)
    }

    /// The recording that was reviewed, if the sheets can only be of one.
    pub fn recording(&self) -> Option<Address> {
        let all = self.draws.iter().filter_map(|(_, run)| run.objects.get(&Kind::Recording));
        let all = BTreeSet::from_iter(all.copied());
        all.first().copied().filter(|_| all.len() == 1)
    }

    /// Puts the review into the judge, and keeps the sheets as originals. Returns the run that was
    /// reviewed, which must have graded these very trees.
    pub fn add(&self, trees: &mut Trees, stage: &mut Stage) -> Result<(Address, Run)> {
        let drawn = self.draw_of(trees)?;
        let (mut rows, mut unexplained) = (BTreeMap::<String, Vec<Opinion>>::new(), Vec::new());
        for (reviewer, (name, sheet)) in self.sheets.iter().enumerate() {
            let verdicts = verdicts(sheet, &drawn)?;
            stage.notes.extend(irregular(name, &drawn, &verdicts));
            let mut lacking = Vec::new();
            for (mark, (verdict, reason, row)) in verdicts {
                let overrules = drawn.machine[&mark] != Some(verdict == Said::Pass);
                if verdict != Said::Altered && overrules && reason.is_empty() {
                    lacking.push((row, named(&mark)));
                }
                let opinion = Opinion { suite: mark.0, reviewer, verdict, reason };
                rows.entry(mark.1).or_default().push(opinion);
            }
            lacking.sort();
            let lacking =
                Vec::from_iter(lacking.iter().map(|(row, mark)| format!("row {row}, {mark}")));
            unexplained.extend(
                (!lacking.is_empty())
                    .then(|| format!("in {}: {}", sheet.name(), lacking.join("; "))),
            );
            let file = sheet.file.path.file_name().unwrap_or_default().to_string_lossy();
            let path = format!("{}/review-{}/{file}", Kind::Judge, reviewer + 1);
            sheet.file.clone().keep(&[path], stage)?;
        }
        if !unexplained.is_empty() {
            bail!(
                Input,
                "nothing was sealed: a verdict that overrules the machine needs a `reason`, and these have none {}",
                unexplained.join(". And ")
            );
        }
        let Drawn { draw: Draw { run, sample }, run: machine_run, .. } = drawn;
        let reviewers = self.sheets.iter().map(|(name, _)| name.clone()).collect();
        let review = Review {
            header: Header { run, sample, reviewers, machine_run: machine_run.clone() },
            rows: rows.into_iter().map(|(id, verdicts)| Row { id, verdicts, salt: Salt }).collect(),
        };
        let mut files = trees[&Kind::Judge].files().to_vec();
        for (name, bytes) in review.files(Some(&self.ledger.secret()?)) {
            files.push(stage.file_from(&self.sheets[0].1.file.path, name, bytes)?);
        }
        let judge = stage.tree(Kind::Judge, files, None)?;
        let earlier =
            self.ledger.entries(&Filter { kind: Some(Kind::Judge), ..Filter::about(run) })?;
        if earlier.iter().any(|logged| logged.subject != judge.address()) {
            stage.notes.push(format!(
                "run {} has been reviewed before. That review is no part of this one, and `verify` counts it",
                run.short()
            ));
        }
        trees.insert(Kind::Judge, judge);
        Ok((run, machine_run))
    }

    /// Of the draws from a run of these trees, the one that is most like the sheets.
    fn draw_of(&self, trees: &Trees) -> Result<Drawn> {
        let differing = |run: &Run| {
            let differs = |kind: &&Kind| run.objects.get(kind) != Some(&trees[kind].address());
            Vec::from_iter(trees.keys().filter(differs))
        };
        let fitting = self.draws.iter().rev().filter(|(_, run)| differing(run).is_empty());
        let fitting = fitting.map(|(draw, _)| Drawn::of(self.ledger, *draw));
        let unlikeness = |drawn: &Drawn| {
            let rows = self.sheets.iter().flat_map(|(_, sheet)| &sheet.rows);
            let here = HashSet::<_>::from_iter(rows.filter_map(|(_, cells)| mark(cells, drawn)));
            let shared = drawn.marks.iter().filter(|mark| here.contains(mark)).count();
            (Reverse(shared), drawn.marks.len())
        };
        let best = fitting.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(unlikeness);
        match (best, self.draws.last()) {
            (Some(drawn), _) => Ok(drawn),
            (None, last) => bail!(
                Input,
                "the sheet is of run {}, and the config now gives another {}. Put back what was changed, or seal the config and review that run",
                last.map(|(draw, _)| draw.run.short()).unwrap_or_default(),
                some_of(last.into_iter().flat_map(|(_, run)| differing(run)))
            ),
        }
    }
}

fn verdicts(sheet: &Returned, drawn: &Drawn) -> Result<Verdicts> {
    let mut given = Vec::new();
    for (row, cells) in sheet.rows.iter().filter(|(_, cells)| !cells[Column::Verdict].is_empty()) {
        let typed = String::from_iter(cells[Column::Verdict].nfkc()).to_lowercase();
        let said = match typed.trim_end_matches(['.', '!']) {
            "pass" | "passed" => Said::Pass,
            "fail" | "failed" => Said::Fail,
            other => {
                let cause = format!(
                    "the verdict is {:?}; write pass or fail, or leave it empty",
                    text::clip(other, 40)
                );
                return Err(sheet.error(*row, cause));
            }
        };
        given.push(match (mark(cells, drawn), numbered(cells, drawn)) {
            (Some(mark), _) => (mark, said, true, *row, cells),
            (None, Some(mark)) => (mark.clone(), said, false, *row, cells),
            (None, None) => {
                let (id, suite) = (&cells[Column::Id], &cells[Column::Suite]);
                return Err(sheet.error(
                    *row,
                    format_args!("the run has no mark of {id:?} in {suite:?} to review"),
                ));
            }
        });
    }
    if given.is_empty() {
        bail!(
            Input,
            "{} has no verdict; write pass or fail in that column, and save it",
            sheet.name()
        );
    }
    let sealed = drawn.cells(&Vec::from_iter(given.iter().map(|row| row.0.clone())))?;
    let (is_drawn, mut verdicts) = (HashSet::<_>::from_iter(&drawn.marks), Verdicts::new());
    for ((mark, said, is_named, row, cells), sealed) in given.into_iter().zip(sealed) {
        let (said, reason) = if is_named && sheet.shows(cells, &sealed, is_drawn.contains(&mark)) {
            (said, cells[Column::Reason].clone())
        } else if said == Said::Fail && WITHHOLDING.contains(&mark.0) {
            let cause = format_args!(
                "{} is failed, but its text was changed, so the verdict would not count and the answer could be \
                 published. Copy the row's text back from a new sheet. The sheet itself stays private",
                named(&mark)
            );
            return Err(sheet.error(row, cause));
        } else {
            (Said::Altered, String::new())
        };
        match verdicts.get(&mark) {
            Some((other, _, first)) if *other != said => {
                return Err(sheet.error(
                    row,
                    format_args!(
                        "{} is also on row {first}, which differs; keep one",
                        named(&mark)
                    ),
                ));
            }
            Some(_) if reason.is_empty() => {}
            _ => drop(verdicts.insert(mark, (said, reason, row))),
        }
    }
    Ok(verdicts)
}

/// The mark that a row names. Its number stands in for an id that a spreadsheet may have rewritten.
fn mark(cells: &Cells, drawn: &Drawn) -> Option<Mark> {
    let suite: Suite = cells[Column::Suite].to_lowercase().replace([' ', '-'], "_").parse().ok()?;
    let id = &cells[Column::Id];
    let is_same = |sealed: &String| {
        let plain = |text: &str| text.replace(|c: char| c == '\'' || c.is_whitespace(), "");
        may_be_rewritten(sealed) || plain(sealed) == plain(id)
    };
    let numbered = numbered(cells, drawn).filter(|mark| mark.0 == suite && is_same(&mark.1));
    let ids = [id.as_str(), id.trim_start_matches('\'')];
    let named = || {
        ids.map(|id| (suite, id.to_owned()))
            .into_iter()
            .find(|mark| drawn.machine.contains_key(mark))
    };
    numbered.cloned().or_else(named)
}

fn numbered<'d>(cells: &Cells, drawn: &'d Drawn) -> Option<&'d Mark> {
    drawn.marks.get(drawn::numbered(&cells[Column::Row])?.0.checked_sub(1)?)
}

/// Notes that name the rows which do not count for this reviewer.
fn irregular(name: &str, drawn: &Drawn, verdicts: &Verdicts) -> Vec<String> {
    let skipped = drawn.marks.iter().filter(|mark| !verdicts.contains_key(mark));
    let altered = verdicts.iter().filter(|(_, said)| said.0 == Said::Altered).map(|(mark, _)| mark);
    let lists = [("skipped", Vec::from_iter(skipped)), ("altered the text of", altered.collect())];
    let notes =
        lists.into_iter().filter(|(_, marks)| !marks.is_empty()).map(move |(what, marks)| {
            let (rows, marks) = (count(marks.len(), "row"), some_of(marks.into_iter().map(named)));
            format!("{name} {what} {rows}, which cannot count as agreement: {marks}")
        });
    notes.collect()
}

fn named((suite, id): &Mark) -> String {
    format!("{id} ({suite})")
}
