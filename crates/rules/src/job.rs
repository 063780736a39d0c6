//! One grading, of inputs that have been read.

use counterfoil_format::error::{Result, bail};

use crate::evidence::{Dataset, File, Response};
use crate::files::Provenance;
use crate::grader::Grader;
use crate::inputs::{Answered, RUN_LOG};
use crate::judgments;
use crate::marks::{Given, Marks};
use crate::report::Full;
use crate::rules::Rules;
use crate::settings::Settings;
use crate::v2::review::Review;

/// Everything that a report follows from.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub dataset: &'a Dataset,
    /// One for each item.
    pub responses: &'a [Option<Response>],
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
pub fn grade<'a>(job: Job<'a>) -> Result<Full<'a>> {
    let (Job { settings, dataset, omission, skip_empty_suites, .. }, marks) = (job, mark(job)?);
    let report =
        Full::new(settings, omission, skip_empty_suites, job.provenance, &dataset.items, &marks)?;
    match job.review {
        Some(review) => report.reviewed(review, settings, &marks),
        None => Ok(report),
    }
}

/// Marks each item.
pub(crate) fn mark<'a>(job: Job<'a>) -> Result<Marks<'a>> {
    let Job { settings, dataset, responses, omission, .. } = job;
    let version = Rules::numbered(job.provenance.rules)?.code;
    let mut asked = dataset.items.iter().zip(responses).filter(|(_, response)| response.is_some());
    if let Some((item, _)) = asked.find(|(item, _)| omission.is_some() && item.adversarial) {
        bail!(
            Input,
            "{RUN_LOG} says that no adversarial item was asked, but {:?} has a response",
            item.id
        );
    }
    let judgments = job.read_judgments()?;
    let grader = Grader::new(settings, dataset, judgments.as_ref(), version.manner())?;
    let none = Given::default();
    Marks::new(
        version,
        &dataset.items,
        &grader,
        responses,
        omission.is_some(),
        job.given.unwrap_or(&none),
    )
}

impl<'a> Job<'a> {
    /// A lexical grading.
    pub fn new(answered: &'a Answered, settings: &'a Settings, provenance: Provenance) -> Self {
        Self {
            settings,
            dataset: &answered.dataset,
            responses: &answered.responses,
            judgments: None,
            review: None,
            omission: answered.omission.as_deref(),
            skip_empty_suites: false,
            provenance,
            given: None,
        }
    }

    fn read_judgments(&self) -> Result<Option<judgments::Judgments>> {
        let read = |file| judgments::read(file, self.dataset, self.responses);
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
