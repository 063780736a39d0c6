//! One request of the reader's, done as `verify` or `compare` would do it.

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::{Address, Kind, Recipe};
use counterfoil_format::text;
use counterfoil_format::witness::attestation::Attestation;
use counterfoil_report::compare;
use counterfoil_report::history::{self, History, RunDetails};
use counterfoil_report::html::{self, Frame};
use counterfoil_report::words::day;
use counterfoil_verify::diff::Side;
use counterfoil_verify::harness::{Harnesses, builtin};
use counterfoil_verify::memory::Memory;
use counterfoil_verify::source::{InMemory, Layers, Log, Source, WithPrivateCopies};
use counterfoil_verify::timeline::Timeline;
use counterfoil_verify::{Machine, Options, Requirement, Status, Verification, Verifier};
use serde::Deserialize;

use crate::records::Records;
use crate::reply::Reply;
use crate::sources::{Chosen, Given};
use crate::{bridge, keys};

/// A browser has the built-in grader, and can run no other.
const HARNESSES: Harnesses = Harnesses(|recipe| {
    let name = text::clip(recipe.name(), 40);
    let why =
        || format!("a browser cannot run the harness {name:?}; the `counterfoil` command can");
    builtin::adapter(recipe).or_else(|| Some(Err(Error::Unfinished(why()))))
});

/// `page/types.d.ts` has the same shape.
#[derive(Deserialize)]
pub struct Job {
    /// One to verify, or two to compare.
    sources: Vec<Given>,
    /// As `--with`.
    private: Vec<Given>,
    /// The reader's copy of the report.
    reports: Vec<Chosen>,
    /// As `--statement`.
    statements: Vec<Chosen>,
    /// As `--require recheck`.
    require_recheck: bool,
    /// The run that the reader chose among a source's.
    run: Option<String>,
    keys: String,
    /// Whether the keys came in a link.
    linked: bool,
    renamed: bool,
    /// In seconds since 1970.
    now: i64,
    records: Records,
}

impl Job {
    pub fn run(self) -> Reply {
        let mut reply = Reply::default();
        if let Err(error) = self.answer(&mut reply) {
            reply.fail(&error);
        }
        let pins = self.records.pins().unwrap_or_default();
        reply.keys = pins.keys.iter().map(ToString::to_string).collect();
        reply.records = self.records.all().clone();
        reply
    }

    fn answer(&self, reply: &mut Reply) -> Result<()> {
        let mut options = keys::parse(&self.keys)?;
        for file in &self.statements {
            // A bad statement says nothing against the run.
            options.statements.extend(Attestation::all_in(&file.bytes()?).or_input(&file.name)?);
        }
        options.require.extend(self.require_recheck.then_some(Requirement::Recheck));
        let open = |given: &[Given]| given.iter().map(Given::open).collect::<Result<Vec<_>>>();
        let (opened, private) = (open(&self.sources)?, open(&self.private)?);
        if self.linked {
            let logs = opened.iter().filter_map(|source| Log::open(&**source).ok());
            let origins = Vec::from_iter(logs.map(|log| log.checkpoint().origin.clone()));
            reply.linked_key = keys::prefer_remembered(&mut options, &origins, &self.records)?;
        }
        let private = Vec::from_iter(private.iter().map(|copy| &**copy));
        bridge::step("Checking the evidence, and grading it again");
        match &opened[..] {
            [one] => {
                let source = WithPrivateCopies(Layers([&[&**one][..], &private].concat()));
                self.verify(&source, &private, &options, reply)
            }
            [_, _] if !self.reports.is_empty() || !private.is_empty() => {
                bail!(Input, "a report file or a private pack goes with one audit, not with two")
            }
            [first, second] => self.compare([&**first, &**second], &options, reply),
            _ => bail!(Input, "give one audit to check it, or two to compare them"),
        }
    }

    fn verify(
        &self,
        source: &dyn Source,
        private: &[&dyn Source],
        options: &Options,
        reply: &mut Reply,
    ) -> Result<()> {
        let verifier = Verifier::new(source, private, self.machine(), options);
        let verification = match &self.run {
            _ if !self.reports.is_empty() => self.verify_reports(&verifier)?,
            Some(run) => verifier.verify(run.parse()?),
            None => match Vec::from_iter(source.runs()?)[..] {
                [only] => verifier.verify(only),
                _ => return self.verify_all(source, &verifier, options, reply),
            },
        };
        self.remember_key(&verification, options, reply)?;
        let run = verification.run;
        reply.finish = harness_word(source, &verification).map(|harness| {
            let with = self.private.iter().map(|copy| format!(" --with {}", copy.word()));
            let handed = self
                .statements
                .iter()
                .map(|file| format!(" --statement {}", text::shell_path(&file.name)));
            let required = self.require_recheck.then(|| " --require recheck".into());
            let (from, with) =
                (self.sources[0].word(), String::from_iter(with.chain(handed).chain(required)));
            format!("counterfoil verify {run} --from {from}{with} --key KEY{harness}")
        });

        bridge::step("Reading the findings");
        let entries = |log: &Log, series, start| history::entries(log, &[series], start);
        let timeline = |first| {
            let read = |log| Timeline::read(source, &log, &options.outsiders, first);
            Log::open(source).and_then(read).unwrap_or_default()
        };
        let history = History::around(source, HARNESSES, run, entries, timeline);
        let mut events = history.iter().flat_map(|history| &history.events);
        let (event, frame) = (events.find(|event| event.entry.address == run), Frame::default());
        reply.pages.push(html::verification(&verification, event, &frame));
        // Findings are shown only from evidence that was verified.
        if verification.status() <= Status::Partial {
            match history.and_then(|history| RunDetails::of(source, HARNESSES, &history, run)) {
                Ok(details) => reply.pages.push(html::run(&details, None, &frame)),
                Err(error) => reply.error = Some(format!("the findings cannot be shown: {error}")),
            }
        }
        reply.set(verification.status(), &verification)
    }

    fn verify_reports(&self, verifier: &Verifier) -> Result<Verification> {
        let mut held = InMemory::default();
        let files = self.reports.iter().map(|file| held.file(&file.name, file.bytes()?));
        let files = files.collect::<Result<Vec<_>>>()?;
        let name = text::some_of(self.reports.iter().map(|file| &file.name));
        verifier.verify_files(&name, Side { name: "your", source: &held, files: &files })
    }

    fn verify_all(
        &self,
        source: &dyn Source,
        verifier: &Verifier,
        options: &Options,
        reply: &mut Reply,
    ) -> Result<()> {
        let all = verifier.verify_all(None)?;
        for run in &all.runs {
            self.remember_key(run, options, reply)?;
            let words = [run.target.clone(), run.claimed.map(day), Some(run.run.short())];
            let label = Vec::from_iter(words.into_iter().flatten()).join(", ");
            reply.runs.push((run.run.to_string(), text::line(&label).into()));
        }
        reply.finish =
            all.runs.iter().filter_map(|run| harness_word(source, run)).max().map(|harness| {
                format!("counterfoil verify {} --all --key KEY{harness}", self.sources[0].word())
            });
        reply.pages.push(html::verifications(&all, source.is_pack(), &Frame::default()));
        reply.set(all.status, &all)
    }

    /// The earlier run is the original, in whichever order the two were given.
    fn compare(
        &self,
        sources: [&dyn Source; 2],
        options: &Options,
        reply: &mut Reply,
    ) -> Result<()> {
        let side =
            |at: usize| Ok::<_, Error>((sources[at], only_run(sources[at], &self.sources[at])?));
        let (mut original, mut rerun) =
            compare::verify_both([side(0)?, side(1)?], None, self.machine(), options);
        let mut words = [0, 1].map(|at| self.sources[at].word());
        let one_log = original.verification.origin == rerun.verification.origin;
        let place = |side: &compare::Verified| {
            let address = &side.verification.run;
            let found = Log::open(side.source).and_then(|log| {
                let recorded = history::start_of(&log, address, &side.source.object(address)?)?;
                Ok((recorded, log.find(Kind::Run, address, None)?.index))
            });
            (found.ok().filter(|_| one_log), side.verification.claimed)
        };
        if place(&original) > place(&rerun) {
            std::mem::swap(&mut original, &mut rerun);
            words.reverse();
        }
        let sides = [&original, &rerun];
        sides.iter().try_for_each(|side| self.remember_key(&side.verification, options, reply))?;
        let harness =
            sides.iter().filter_map(|side| harness_word(side.source, &side.verification)).max();
        reply.finish = harness
            .map(|harness| format!("counterfoil compare {} --key KEY{harness}", words.join(" ")));
        bridge::step("Comparing");
        let how = compare::Options { renamed: self.renamed, regrade: None };
        let comparison = compare::compare(HARNESSES, original, rerun, &how)?;
        reply.pages.push(html::comparison(&comparison, &Frame::default()));
        reply.set(comparison.status, &comparison)
    }

    fn remember_key(
        &self,
        verification: &Verification,
        options: &Options,
        reply: &mut Reply,
    ) -> Result<()> {
        let other = keys::remember(verification, options, &self.records)?;
        reply.other_key = reply.other_key.take().or(other.map(|key| key.to_string()));
        Ok(())
    }

    fn machine(&self) -> Machine<'_> {
        let now = jiff::Timestamp::from_second(self.now).ok();
        Machine { memory: &self.records, harnesses: HARNESSES, now }
    }
}

fn only_run(source: &dyn Source, given: &Given) -> Result<Address> {
    match Vec::from_iter(source.runs()?)[..] {
        [only] => Ok(only),
        [] => bail!(Unfinished, "{} offers no run", given.word()),
        _ => bail!(
            Input,
            "{} holds several audits; give the address of one audit's own page",
            given.word()
        ),
    }
}

/// If a run's harness is not the built-in grader, what the command needs in order to trust it.
fn harness_word(source: &dyn Source, verification: &Verification) -> Option<&'static str> {
    let harness = source.tree(Kind::Harness, verification.objects.get(&Kind::Harness)?).ok()?;
    let is_foreign = !matches!(harness.recipe()?, Recipe::Builtin { .. });
    is_foreign.then_some(if harness.files().is_empty() { "" } else { " --harness YOUR_COPY" })
}
