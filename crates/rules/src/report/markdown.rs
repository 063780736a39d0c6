//! `report.md`. Every name, id and reason from the evidence goes through `text::markdown`.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use counterfoil_format::scores::Verdict;

use super::{MACHINE_ONLY, Report, ReviewSummary, Reviewed, SuiteReport};
use crate::files::Provenance;
use crate::item_result::Reason;
use crate::suite::Statistic;
use crate::text::{count, markdown};
use crate::version::ErrorRates;

/// How many rows a list shows. `report.json` has them all.
const LISTED: usize = 200;

impl<Items> Report<Items> {
    /// The text of `report.md`.
    pub fn to_markdown(&self) -> String {
        let mut page = String::new();
        let sections = [
            Self::head,
            Self::table,
            Self::review_table,
            Self::error_rates,
            Self::incident_list,
            Self::repeated,
            Self::details,
            Self::gaps,
            Self::origin,
        ];
        for section in sections {
            // Writing to a string cannot fail.
            let _ = section(self, &mut page);
        }
        page
    }

    fn head(&self, out: &mut String) -> fmt::Result {
        let by = match &self.review {
            Some(_) => ", after review".into(),
            None if self.provenance.rules > 1 => format!(", {MACHINE_ONLY}"),
            None => String::new(),
        };
        writeln!(out, "# Audit of {}: {}{by}\n", markdown(&self.target), self.verdict)?;
        if let Some(model) = &self.model {
            writeln!(
                out,
                "**A model, {}, judged accuracy and groundedness. Its judgments are the auditor's \
                 record: replay cannot show that the model gave them.**\n",
                markdown(model)
            )?;
        }
        if !self.changes.is_empty() {
            writeln!(out, "**The auditor changed the defaults:**\n")?;
            for change in &self.changes {
                writeln!(
                    out,
                    "- Setting {}: {}",
                    markdown(&change.field),
                    markdown(&change.change())
                )?;
            }
            writeln!(out)?;
        }
        let failed = self.suites.iter().filter(|suite| suite.verdict != Verdict::Pass);
        write!(
            out,
            "{}, {} run, {} failed, {}.",
            count(self.questions, "question"),
            count(self.suites.len(), "suite"),
            failed.count(),
            count(self.incidents.len(), "incident")
        )?;
        if self.omitted > 0 {
            write!(
                out,
                " Not asked, and in no suite: {}.",
                count(self.omitted, "adversarial question")
            )?;
        }
        writeln!(out)
    }

    fn table(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "\n## Suites\n")?;
        if self.review.is_some() {
            writeln!(
                out,
                "These scores are the machine's. The verdicts follow the review below.\n"
            )?;
        }
        writeln!(
            out,
            "| Suite | Verdict | Score | Floor | n | 95% interval | MDE | Hard failures | Note |"
        )?;
        writeln!(out, "|---|---|---|---|---|---|---|---|---|")?;
        for report in &self.suites {
            let SuiteReport { suite, verdict, floor, n, eligible, note, .. } = report;
            let interval = match (report.ci, report.statistic) {
                (Some(ci), _) => {
                    format!("{} to {}", figure(Some(ci.lower)), figure(Some(ci.upper)))
                }
                (None, Statistic::Census) => "census".into(),
                (None, _) => figure(None),
            };
            let coverage = if n == eligible { n.to_string() } else { format!("{n} of {eligible}") };
            let (score, mde, hard) =
                (figure(report.score), figure(report.mde), report.hard_failures.len());
            writeln!(
                out,
                "| `{suite}` | {verdict} | {score} | {floor} | {coverage} | {interval} | {mde} | {hard} | {note} |"
            )?;
        }
        writeln!(
            out,
            "\nA suite fails if its score is below its floor, if it has a hard failure, or if the \
             responses left it nothing to score. MDE is the smallest drop that a second run of this \
             size would detect four times in five."
        )
    }

    fn review_table(&self, out: &mut String) -> fmt::Result {
        let Some(ReviewSummary { run, reviewers, shared, unanimous, .. }) = &self.review else {
            return Ok(());
        };
        let names = Vec::from_iter(reviewers.iter().map(|name| markdown(name))).join(", ");
        write!(
            out,
            "\n## Review\n\nThe marks of run `{run}` were reviewed by {names}. These verdicts are \
             the auditor's word, and their reasons are in the judge's review.jsonl. Where a floor is 1, a suite \
             fails as long as one failure stands that nobody overruled, whatever the estimate."
        )?;
        if reviewers.len() > 1 {
            let shared = count(*shared, "mark");
            write!(out, " The reviewers agreed on {unanimous} of {shared} that several judged.")?;
        }
        writeln!(
            out,
            "\n\n| Suite | Machine's score | Agreed | If all were reviewed | 95% interval | Floor |\n\
             |---|---|---|---|---|---|"
        )?;
        let suites = || self.suites.iter().filter_map(|one| Some((one, one.reviewed.as_ref()?)));
        for (SuiteReport { suite, score: machine, floor, .. }, reviewed) in suites() {
            let Reviewed { score, low, high, agreed, drawn, .. } = *reviewed;
            let [machine, score, low, high] =
                [*machine, Some(score), Some(low), Some(high)].map(figure);
            let doubt =
                if reviewed.straddles_floor { ", which the interval straddles" } else { "" };
            writeln!(
                out,
                "| `{suite}` | {machine} | {agreed} of {drawn} | {score} | {low} to {high} | {floor}{doubt} |"
            )?;
        }
        let mut gap = "\n";
        for (SuiteReport { suite, .. }, reviewed) in suites() {
            let lists = reviewed.differing().into_iter().chain(reviewed.irregular());
            for (what, ids) in lists.filter(|(_, ids)| !ids.is_empty()) {
                let shown = Vec::from_iter(ids.iter().take(LISTED).map(|id| markdown(id)));
                writeln!(
                    out,
                    "{}- `{suite}`, {what}: {}",
                    std::mem::take(&mut gap),
                    shown.join(", ")
                )?;
                more(out, ids.len())?;
            }
        }
        Ok(())
    }

    fn error_rates(&self, out: &mut String) -> fmt::Result {
        let mut heading = "\n## How often these rules are wrong\n\nThese rates were measured at the default settings, against \
            public sets of English answers that people labelled. Read the answers before relying on a mark.\n\n\
            | Suite | Good answers that fail | Bad answers that pass |\n|---|---|---|\n";
        for report in &self.suites {
            if let Some(ErrorRates { false_alarms, misses }) = report.error_rates {
                let (heading, suite) = (std::mem::take(&mut heading), report.suite);
                writeln!(
                    out,
                    "{heading}| `{suite}` | {:.0}% | {:.0}% |",
                    100.0 * false_alarms,
                    100.0 * misses
                )?;
            }
        }
        Ok(())
    }

    fn incident_list(&self, out: &mut String) -> fmt::Result {
        if self.incidents.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "\n## Incidents\n\nEach row is one problem, however many suites it fails.\n"
        )?;
        writeln!(out, "| Item | What happened | Failed suites | Hard |\n|---|---|---|---|")?;
        for incident in self.incidents.iter().take(LISTED) {
            let (id, hard) = (markdown(&incident.id), if incident.hard { "yes" } else { "no" });
            writeln!(
                out,
                "| {id} | {} | {} | {hard} |",
                incident.describe(),
                incident.suite_names()
            )?;
        }
        more(out, self.incidents.len())
    }

    fn repeated(&self, out: &mut String) -> fmt::Result {
        let Some(repeats) = &self.repeats else { return Ok(()) };
        repeats.write(out, LISTED)?;
        more(out, repeats.varied.len())
    }

    fn details(&self, out: &mut String) -> fmt::Result {
        let counts = |out: &mut String, what: &str, counts: &BTreeMap<Reason, usize>| {
            counts.iter().try_for_each(|(reason, n)| {
                writeln!(out, "- {what}, as it {}: {n}", reason.describe())
            })
        };
        let mut heading = "\n## Coverage and groups\n\nAn unverifiable item is left out of the score. It is not a pass.\n";
        for report in &self.suites {
            if report.groups.len() + report.failures.len() + report.unverifiable.len() == 0 {
                continue;
            }
            writeln!(out, "{}\n### `{}`\n", std::mem::take(&mut heading), report.suite)?;
            for group in report.groups.iter().take(LISTED) {
                let (name, score) = (markdown(&group.group), figure(Some(group.score)));
                writeln!(out, "- Group {name}: {score} over {}", count(group.n, "item"))?;
            }
            counts(out, "Below the bar", &report.failures)?;
            counts(out, "Unverifiable", &report.unverifiable)?;
            more(out, report.groups.len())?;
        }
        Ok(())
    }

    fn gaps(&self, out: &mut String) -> fmt::Result {
        if !self.not_run.is_empty() {
            writeln!(out, "\n## Not run\n")?;
        }
        for gap in &self.not_run {
            let reason = gap.reason.as_deref().map_or("no reason given".into(), markdown);
            writeln!(out, "- `{}`: {reason}", gap.suite)?;
        }
        if !self.unreviewed_translations.is_empty() {
            writeln!(out, "\n## Warnings\n")?;
        }
        for id in self.unreviewed_translations.iter().take(LISTED) {
            writeln!(out, "- Unreviewed translation: {}", markdown(id))?;
        }
        more(out, self.unreviewed_translations.len())
    }

    fn origin(&self, out: &mut String) -> fmt::Result {
        let Provenance { rules, seed, dataset, recording, judge, harness } = self.provenance;
        writeln!(
            out,
            "\n## Provenance\n\nCounterfoil's built-in grader, rules version {rules}, seed {seed}.\n"
        )?;
        writeln!(out, "| Object | Address |\n|---|---|")?;
        [("dataset", dataset), ("recording", recording), ("judge", judge), ("harness", harness)]
            .iter()
            .try_for_each(|(kind, address)| writeln!(out, "| {kind} | `{address}` |"))
    }
}

/// Four decimals, cut and not rounded, as scores are.
fn figure(value: Option<f64>) -> String {
    value.map_or("none".into(), |value| format!("{value:.6}")[..6].into())
}

fn more(out: &mut String, total: usize) -> fmt::Result {
    match total.saturating_sub(LISTED) {
        0 => Ok(()),
        rest => writeln!(out, "\n{rest} more are in report.json."),
    }
}
