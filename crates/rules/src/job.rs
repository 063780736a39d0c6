//! One grading, of inputs that have been read.

use std::io::Write;

use counterfoil_format::error::{Result, bail};

use crate::evidence::File;
use crate::exchanges::Exchanges;
use crate::files::{Graded, Provenance};
use crate::grader::Grader;
use crate::marks::{Given, Marks};
use crate::report::{self, Full, Totals};
use crate::rules::Rules;
use crate::settings::Settings;
use crate::v2::review::Review;
use crate::{judgments, sensitive};

/// Everything that a report follows from.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub exchanges: &'a Exchanges<'a>,
    /// The judge object's `judgments.jsonl`.
    pub judgments: Option<File<'a>>,
    pub review: Option<&'a Review>,
    /// Why the plan left out the adversarial items, if it did.
    pub omission: Option<&'a str>,
    /// Lists a suite with no population as not run, where an audit would be refused.
    pub skip_empty_suites: bool,
    pub provenance: Provenance,
    /// The marks of the items that a partial copy leaves out.
    pub given: Option<&'a Given<'a>>,
}

/// Grades a recording. A run that could give no honest verdict is an error.
pub fn grade(job: Job) -> Result<Full> {
    let marks = mark(job)?;
    let report = job.totals(&marks)?.with_items();
    match job.review {
        Some(review) => report.reviewed(review, job.settings, &marks),
        None => Ok(report),
    }
}

/// The same, with `report.json` written to `json`. Only a review needs all its items at once.
pub(crate) fn write_report(job: Job, json: &mut dyn Write) -> Result<Graded> {
    let report = if job.review.is_some() {
        let report = grade(job)?;
        json.write_all(&report.to_json()).map(|()| report)?
    } else {
        let marks = mark(job)?;
        let totals = job.totals(&marks)?;
        totals.write_json(json).map(|()| totals.report)?
    };
    let mut files = vec![(report::MARKDOWN, report.to_markdown().into_bytes())];
    files.extend(report.sensitive.to_json().map(|bytes| (sensitive::FILE, bytes)));
    Ok(Graded { verdict: report.verdict, files })
}

/// Marks each item.
pub(crate) fn mark<'a>(job: Job<'a>) -> Result<Marks<'a>> {
    let version = Rules::numbered(job.provenance.rules)?.code;
    let judgments = job.read_judgments()?;
    let grader = Grader::new(job.settings, job.exchanges, judgments.as_ref(), version.manner())?;
    let none = Given::default();
    Marks::new(version, job.exchanges, &grader, job.omission.is_some(), job.given.unwrap_or(&none))
}

impl<'a> Job<'a> {
    /// A lexical grading.
    pub fn new(
        exchanges: &'a Exchanges<'a>,
        settings: &'a Settings,
        provenance: Provenance,
    ) -> Self {
        Self {
            settings,
            exchanges,
            judgments: None,
            review: None,
            omission: None,
            skip_empty_suites: false,
            provenance,
            given: None,
        }
    }

    fn totals<'m>(&self, marks: &'m Marks<'a>) -> Result<Totals<'a, 'm>> {
        Totals::new(self.settings, self.omission, self.skip_empty_suites, self.provenance, marks)
    }

    fn read_judgments(&self) -> Result<Option<judgments::Judgments>> {
        let read = |file| judgments::read(file, self.exchanges);
        let judged = self.judgments.map(read).transpose()?;
        match (&self.settings.model, judged.as_ref().map(|judged| &judged.model)) {
            (Some(model), None) => {
                bail!(Input, "{model:?} has not judged this recording; run `counterfoil judge`")
            }
            (wanted, Some(model)) if wanted.as_ref() != Some(model) => {
                bail!(
                    Input,
                    "the judgments are by {model:?}, which is not the config's [model_judge]"
                )
            }
            _ => Ok(judged),
        }
    }
}
