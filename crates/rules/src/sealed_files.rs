//! What sealing and verifying ask of the rules, on the files of sealed objects.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::Address;
use counterfoil_format::scores::{Summary, Verdict};

use crate::difference::Difference;
use crate::evidence::{File, Item, Response, Source};
use crate::exchanges::Exchanges;
use crate::files::{Files, Inputs, Provenance};
use crate::job::{Job, write_report};
use crate::judgments;
use crate::report::{self, Full, Outline};
use crate::rules::Rules;
use crate::settings::Settings;
use crate::v2::review::{self, Review};

impl Rules {
    /// Reads the inputs, and hands them to `work`.
    pub(crate) fn with_job<T>(
        self,
        inputs: Inputs,
        provenance: Provenance,
        work: impl FnOnce(Job) -> Result<T>,
    ) -> Result<T> {
        let (settings, exchanges) = rayon::join(
            || self.read_settings(inputs.judge),
            || self.read_exchanges(inputs.dataset, inputs.recording),
        );
        let (settings, (exchanges, omission)) = (settings?, exchanges?);
        let judgments = inputs.judge.read(judgments::FILE)?;
        let review = self.read_review(inputs.judge)?;
        work(Job {
            judgments: judgments.as_deref().map(|bytes| File::new(judgments::FILE, bytes)),
            omission: omission.as_deref(),
            review: review.as_ref(),
            ..Job::new(&exchanges, &settings, provenance)
        })
    }

    /// The review that a judge holds, if these rules take one.
    pub fn read_review(self, judge: &dyn Files) -> Result<Option<Review>> {
        if self.grades_rows() { Review::read(judge) } else { Ok(None) }
    }

    /// Grades made-up answers, so that a suite with nothing to score is refused before it costs
    /// the service a request. The adversarial items are left out unless they will be `attacked`.
    /// Each answer has passages of its own if the target `cites`.
    pub fn rehearse(
        self,
        dataset: &dyn Files,
        judge: &dyn Files,
        attacked: bool,
        cites: bool,
    ) -> Result<()> {
        let (dataset, settings) = (self.read_dataset(dataset)?, self.read_settings(judge)?);
        let said = || "An answer.".to_owned();
        let answer = |item: &Item| {
            let turns = vec![said(); item.turns.len()];
            let passages =
                Vec::from_iter(cites.then(|| Source { text: said(), ..Source::default() }));
            let response = Response { text: said(), turns, passages, ..Response::default() };
            (attacked || !item.adversarial).then_some(response)
        };
        let responses: Vec<_> = dataset.items.iter().map(answer).collect();
        let omission = responses.contains(&None).then_some("");
        let none = Address::of(b"");
        let provenance = Provenance {
            rules: self.version,
            seed: 0,
            dataset: none,
            recording: none,
            judge: none,
            harness: none,
        };
        let settings = Settings { model: None, ..Settings::clone(&settings) };
        let exchanges = Exchanges::of(&dataset, &responses);
        let job = Job { omission, ..Job::new(&exchanges, &settings, provenance) };
        write_report(job, &mut std::io::sink()).map(drop)
    }

    /// Checks that the judge holds only what these rules read, is for this target, and truly
    /// states how it differs from the released defaults.
    pub fn check_judge(self, judge: &dyn Files, target: &str) -> Result<()> {
        let mut read = vec![Settings::FILE, judgments::FILE];
        read.extend(
            review::FILES.iter().chain([&judgments::DIGEST]).filter(|_| self.grades_rows()),
        );
        if let Some(path) = judge.paths().iter().find(|path| !read.contains(path)) {
            bail!(Refuted, "the judge holds {path}, which the built-in grader does not read");
        }
        let settings = self.read_settings(judge)?;
        if settings.target != target {
            bail!(Refuted, "{} is for another target than the run's", Settings::FILE);
        }
        settings.check_changes(self.defaults())
    }

    /// Checks that a report names this target and these inputs, and returns its verdict if that
    /// follows from its suites.
    pub fn check_report(self, report: &Outline, target: &str, from: Provenance) -> Result<Verdict> {
        if report.provenance != from || report.target != target {
            bail!(Refuted, "the report names another target, seed or inputs than the run does");
        }
        let passed = report.suites.iter().all(|suite| suite.verdict == Verdict::Pass);
        if report.verdict != Verdict::of(passed && !report.suites.is_empty()) {
            bail!(Refuted, "the verdict and the exit code do not follow from the report's suites");
        }
        Ok(report.verdict)
    }

    pub fn summary(self, report: &dyn Files) -> Result<Summary> {
        Ok(Full::parse(&report.read(report::JSON)?.ok_or_else(report::no_json)?)?.summary())
    }

    /// How a judge's settings differ from the released defaults, whatever they say of themselves.
    pub fn changes_from_defaults(self, judge: &dyn Files) -> Result<Vec<Difference>> {
        Ok(self.read_settings(judge)?.changes_from(self.defaults()))
    }

    /// How a judge's settings differ from one of the `later` rules. What only their defaults
    /// differ in is a matter of the rules, and not of the auditor.
    pub fn differences(
        self,
        before: &dyn Files,
        later: Self,
        after: &dyn Files,
    ) -> Result<Vec<Difference>> {
        let (before, after) = (self.read_settings(before)?, later.read_settings(after)?);
        let mut all = before.differences(&after);
        if self.version != later.version {
            let (old, new) =
                (before.changes_from(self.defaults()), after.changes_from(later.defaults()));
            let inherited = self.defaults().differences(later.defaults());
            let edit = |changes: &[Difference], field: &str| {
                changes
                    .iter()
                    .find(|one| one.field == field)
                    .map(|one| (one.added, one.removed, one.effect))
            };
            all.retain(|Difference { field, .. }| {
                edit(&inherited, field).is_none() || edit(&old, field) != edit(&new, field)
            });
        }
        Ok(all)
    }
}
