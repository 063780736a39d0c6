//! Totals a run's marks as a report. The lists of items are most of its bytes, and are made only as
//! they are written.

use std::io::{self, Write};

use counterfoil_format::error::{Result, bail};
use counterfoil_format::scores::Verdict;
use rayon::prelude::*;

use super::tally::{self, Bar, Tally};
use super::{Full, ITEM_START, ITEMS_OPEN, NotRun, Repeats, SuiteReport, incidents};
use crate::exchanges::Head;
use crate::files::Provenance;
use crate::json_layout::to_json;
use crate::marks::{Mark, Marks};
use crate::settings::Settings;
use crate::suite::Suite;

/// How many bytes are gathered for one write.
const WRITTEN: usize = 256 << 10;

pub struct Totals<'a, 'm> {
    /// Without any suite's items.
    pub report: Full<'a>,
    /// One for each suite of the report.
    bars: Vec<Bar>,
    marks: &'m Marks<'a>,
}

impl<'a, 'm> Totals<'a, 'm> {
    pub fn new(
        settings: &Settings,
        omission: Option<&str>,
        skip_empty_suites: bool,
        provenance: Provenance,
        marks: &'m Marks<'a>,
    ) -> Result<Self> {
        let items = marks.items;
        let omitted = |item: &&Head| omission.is_some() && item.adversarial;
        let barred = |suite| omission.filter(|_| suite == Suite::Adversarial);
        let runs = |suite: &Suite| settings.is_enabled(*suite) && barred(*suite).is_none();
        let tally = |suite: &Suite| tally::suite(*suite, settings, marks, provenance.seed);
        let tallies: Vec<_> =
            Suite::ALL.par_iter().filter(|suite| runs(suite)).map(tally).collect();
        let tallies = tallies.into_iter().filter(|tally| tally.is_ok() || !skip_empty_suites);
        let parts = |Tally { report, bar, failed }| (report, bar, failed);
        let (suites, bars, failed): (Vec<SuiteReport<_>>, Vec<_>, Vec<_>) =
            tallies.map(|tally| tally.map(parts)).collect::<Result<_>>()?;
        let run: Vec<_> = suites.iter().map(|report| report.suite).collect();
        if run.is_empty() {
            bail!(Input, "the only enabled suite is `adversarial`, whose items were left out");
        }
        let not_run = Suite::ALL.into_iter().filter(|suite| !run.contains(suite));
        let why_not = |suite| {
            let reason = barred(suite).or(settings.reasons.get(&suite).map(String::as_str));
            NotRun { suite, reason: reason.map(Into::into) }
        };
        let unreviewed =
            items.iter().filter(|item| item.translation.as_ref().is_some_and(|t| !t.reviewed));
        let report = Full {
            verdict: Verdict::of(suites.iter().all(|suite| suite.verdict == Verdict::Pass)),
            target: settings.target.clone(),
            model: settings.model.clone(),
            review: None,
            changes: settings.changes.clone(),
            provenance,
            questions: items.len(),
            omitted: items.iter().filter(omitted).count(),
            repeats: Repeats::of(marks, &run),
            not_run: not_run.map(why_not).collect(),
            unreviewed_translations: unreviewed.map(|item| item.id.to_string()).collect(),
            incidents: incidents::gather(marks, run.into_iter().zip(failed)),
            suites,
            sensitive: marks.sensitive(),
        };
        Ok(Self { report, bars, marks })
    }

    pub fn with_items(mut self) -> Full<'a> {
        for (report, bar) in self.report.suites.iter_mut().zip(self.bars) {
            let marks = listed(self.marks, report.suite);
            report.items = marks.map(|mark| bar.item(mark.id, mark.outcome)).collect();
        }
        self.report
    }

    /// Writes the bytes that the report [`with_items`](Self::with_items) has as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (outline, opening) = (self.report.to_json(), format!("\n{ITEMS_OPEN}"));
        let ends = memchr::memmem::find_iter(&outline, &opening).map(|at| at + opening.len());
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for ((report, bar), end) in self.report.suites.iter().zip(&self.bars).zip(ends) {
            bytes.extend(&outline[std::mem::replace(&mut copied, end)..end]);
            // What follows the id is mostly the same as in the line before.
            let (mut last, mut rest, mut between) = (None, Vec::new(), "\n");
            for Mark { id, outcome, .. } in listed(self.marks, report.suite) {
                if last.replace(outcome) != Some(outcome) {
                    let line = to_json(&bar.item("", outcome), 0);
                    rest = line[r#"{"id":"""#.len()..line.len() - 1].into();
                }
                bytes.extend(std::mem::replace(&mut between, ",\n").as_bytes());
                bytes.extend(ITEM_START.as_bytes());
                serde_json::to_writer(&mut bytes, id)?;
                bytes.extend(&rest);
                if bytes.len() >= WRITTEN {
                    out.write_all(&bytes)?;
                    bytes.clear();
                }
            }
            bytes.extend(b"\n   ");
        }
        bytes.extend(&outline[copied..]);
        out.write_all(&bytes)
    }
}

/// A suite that runs has at least one such mark.
fn listed<'a>(marks: &Marks<'a>, suite: Suite) -> impl Iterator<Item = Mark<'a>> {
    marks.of(suite).filter(|mark| !mark.outcome.is_undeclared())
}
