//! `grade`, the findings that `seal` prints too, and the files of `init --example`.

use std::cell::LazyCell;
use std::io;
use std::path::PathBuf;

use clap::Args;
use counterfoil_format::error::{Context as _, Result};
use counterfoil_format::object::Kind;
use counterfoil_format::scores::Verdict;
use counterfoil_format::text::{clip, count, some_of};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::config::Config;
use counterfoil_host::disk::{self, Readers};
use counterfoil_report::terminal::{BAD, BOLD, Cell, DIM, Terminal, UNSURE, cell, plain, verdict};
use counterfoil_report::words::review::beside;
use counterfoil_rules::report::{self, Incident, Outline, Varied};
use counterfoil_rules::v2::rows;
use counterfoil_rules::{Reader, Reason};
use counterfoil_verify::harness::Evidence;
use counterfoil_verify::source::Source;

use super::next::{Next, word};
use super::{Context, output};
use crate::ledger::seal::{self, Draft, Options};

/// How many incidents and changes a terminal shows.
const SHOWN: usize = 20;
/// How many characters of an answer it quotes.
const QUOTED: usize = 160;

pub(super) const EXAMPLE: [(&str, &str); 8] = [
    ("audit.toml", include_str!("../../examples/audit.toml")),
    ("rerun.toml", include_str!("../../examples/rerun.toml")),
    ("questions.csv", include_str!("../../examples/questions.csv")),
    ("sources.jsonl", include_str!("../../examples/sources.jsonl")),
    ("interface.html", include_str!("../../examples/interface.html")),
    ("responses.jsonl", include_str!("../../examples/responses.jsonl")),
    ("responses-rerun.jsonl", include_str!("../../examples/responses-rerun.jsonl")),
    ("review-invented.csv", include_str!("../../examples/review-invented.csv")),
];

const NEXT_STEPS: [(&str, &str); 4] = [
    ("counterfoil seal audit.toml", "grade and seal the first run, which fails three times"),
    ("counterfoil seal rerun.toml", "the same questions, after the fixes"),
    ("counterfoil verify --all", "reproduce both reports, byte for byte"),
    ("counterfoil compare latest", "see what the re-run changed"),
];

/// Grade an audit and seal nothing: for tuning, and as a gate in CI
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil grade audit.toml
  counterfoil grade audit.toml --out report

With --json it prints report.json. Exit codes: 0 PASS; 1 FAIL; 2 no verdict, because of bad input.")]
pub(super) struct Grade {
    /// The audit's TOML file
    config: PathBuf,
    /// Write report.json and report.md into this folder
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Grade this logged recording instead of the config's
    #[arg(long, value_name = "ADDRESS")]
    recording: Option<String>,
    /// The seed for the intervals
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<i64>,
}

impl Grade {
    pub fn run(self, context: &Context) -> Result<u8> {
        let config = Config::load(&self.config)?;
        if config.table.contains_key("harness") {
            return Err(
                config.fault("it has a [harness] of its own; `counterfoil seal --gate` runs that")
            );
        }
        // With a ledger at hand, the report is the one that `seal` would write.
        let live = ["adapter", "model_judge"].iter().any(|table| config.table.contains_key(*table));
        let ledger = match (&self.recording, live) {
            (Some(_), _) => Some(context.ledger()?),
            (None, true) => context.ledger_if_any()?,
            (None, false) => context.ledger_if_any().ok().flatten(),
        };
        let logged = self.recording.zip(ledger.as_ref());
        let logged = logged.map(|(prefix, ledger)| ledger.logged(Kind::Recording, &prefix));
        let recording = logged.transpose()?.map(|logged| logged.subject);
        let options = Options { recording, seed: self.seed, unsealed: true, ..Options::default() };
        let draft = seal::draft(&config, &options, ledger.as_ref())?;
        context.note_intake(&draft.stage);
        if let Some(folder) = &self.out {
            std::fs::create_dir_all(folder).or_input(disk::cannot_write(folder))?;
            for name in [report::JSON, report::MARKDOWN] {
                let (source, path) = (draft.source(), folder.join(name));
                let mut bytes = open(&source, &draft, Kind::Report, name)?;
                disk::replace(&path, Readers::Anyone, |file| {
                    io::copy(&mut bytes, file).map(drop).or_unfinished(disk::cannot_write(&path))
                })?;
            }
        }
        if context.json {
            let source = draft.source();
            output::print_json_text(&|| open(&source, &draft, Kind::Report, report::JSON))?;
        } else {
            let mut screen = suite_table(&draft)?;
            let headline = plain(format!("Graded {}, verdict ", draft.target));
            context.print(
                screen
                    .blank()
                    .cells([headline, verdict(draft.scores.verdict), plain(beside(Some(false)))])
                    .as_str(),
            )?;
        }
        if ledger.is_some() {
            let chosen = recording.map(|address| format!(" --recording {}", address.short()));
            let options = chosen.into_iter().chain(self.seed.map(|seed| format!(" --seed {seed}")));
            let command = format!("seal {}{}", word(&self.config), options.collect::<String>());
            context.next(Next::new("when the settings are right, seal the result", command));
        }
        Ok(u8::from(draft.scores.verdict != Some(Verdict::Pass)))
    }
}

/// A run's scores. The built-in grader's come with its incidents, coverage and warnings.
pub(super) fn suite_table(draft: &Draft) -> Result<Terminal> {
    let mut screen = Terminal::default();
    if !HARNESSES.properties(draft.trees.get(&Kind::Harness)).built_in {
        screen.scores(&draft.scores);
        return Ok(screen);
    }
    let source = draft.source();
    let report =
        Outline::read(&Evidence::of_trees(&source, draft.trees.clone()).files(Kind::Report)?)?;
    let changes = report.changes.iter().map(|change| vec![plain(change)]);
    section(&mut screen, "Changed from the defaults", changes.collect());
    screen.blank().scores(&draft.scores);
    section(&mut screen, "Questions that both passed and failed", varied(&report));
    incidents(&mut screen, draft, &report.incidents);
    section(&mut screen, "Not shown by these scores", gaps(&report));
    Ok(screen)
}

fn varied(report: &Outline) -> Vec<Vec<Cell>> {
    let all = report.repeats.as_ref().map_or(&[][..], |repeats| &repeats.varied);
    let row = |own: &[Varied]| {
        let rates = own.iter().map(|varied| format!("{} pass {}", varied.rate, varied.suite));
        vec![plain(&own[0].id), plain(Vec::from_iter(rates).join(", "))]
    };
    all.chunk_by(|a, b| a.id == b.id).map(row).collect()
}

/// Each with the text that it is about, which the report gives only the place of.
fn incidents(screen: &mut Terminal, draft: &Draft, incidents: &[Incident]) {
    let rows = LazyCell::new(|| {
        let ids = Vec::from_iter(incidents.iter().take(SHOWN).map(|incident| &*incident.id));
        let source = draft.source();
        let lines = |(kind, name)| rows::lines_of(open(&source, draft, kind, name)?, &ids);
        [(Kind::Dataset, rows::ITEMS), (Kind::Recording, rows::RESPONSES)]
            .map(|file| lines(file).unwrap_or_default())
    });
    let row = |(at, incident): (usize, &Incident)| {
        let place = incident.at.filter(|_| at < SHOWN);
        let quote = place.and_then(|place| {
            rows::quote(&rows[0], &rows[1], &incident.id, incident.answer, place)
        });
        let cause = incident.reasons.first().map_or("", |reason| reason.describe());
        let cause = match (place, quote) {
            (Some(place), Some(quote)) => format!("{cause}; {place}: “{}”", clip(&quote, QUOTED)),
            (Some(place), None) => format!("{cause}; {place}"),
            _ => cause.into(),
        };
        let often = incident.how_often().map(|often| format!("; {often}")).unwrap_or_default();
        vec![cell(BAD, &incident.id), plain(format!("{cause}{often} ({})", incident.suite_names()))]
    };
    section(
        screen,
        &count(incidents.len(), "incident"),
        incidents.iter().enumerate().map(row).collect(),
    );
}

/// Says what the files of [`EXAMPLE`] are for.
pub(super) fn explain_example(context: &Context) {
    let steps = NEXT_STEPS.map(|(command, purpose)| vec![cell(BOLD, command), plain(purpose)]);
    let mut screen = Terminal::default();
    screen.blank().line("Wrote an example audit of an invented ferry company's assistant. Next:");
    screen.blank().table(steps).blank();
    screen.line("For an audit of your own, edit questions.csv, sources.jsonl and responses.jsonl,");
    screen.line("and try it with `counterfoil grade audit.toml`, which seals nothing.");
    context.tell(&screen);
}

fn gaps(report: &Outline) -> Vec<Vec<Cell>> {
    let mut rows = Vec::new();
    for suite in report.suites.iter().filter(|suite| suite.n < suite.eligible) {
        let reasons =
            suite.unverifiable.iter().map(|(reason, n)| format!("{} ({n})", reason.describe()));
        let left = format!(
            "{} of {} unverifiable: {}",
            suite.eligible - suite.n,
            suite.eligible,
            some_of(reasons)
        );
        rows.push(vec![plain(suite.suite), plain(left)]);
    }
    for suite in &report.suites {
        rows.extend(suite.failures.get(&Reason::UnclearRefusal).map(|n| {
            let doubt = format!("{} {}", count(*n, "answer"), Reason::UnclearRefusal.describe());
            vec![
                plain(suite.suite),
                plain(format!("{doubt}; `counterfoil review` lets a person decide")),
            ]
        }));
    }
    let (explained, rest): (Vec<_>, Vec<_>) =
        report.not_run.iter().partition(|gap| gap.reason.is_some());
    for gap in explained {
        rows.push(vec![
            plain(gap.suite),
            plain(format!("not run: {}", gap.reason.as_deref().unwrap_or(""))),
        ]);
    }
    let warnings = [
        ("not run", rest.iter().map(|gap| gap.suite.to_string()).collect::<Vec<_>>().join(", ")),
        (
            "not asked",
            Some(report.omitted)
                .filter(|n| *n > 0)
                .map_or(String::new(), |n| count(n, "adversarial item")),
        ),
        ("unreviewed translation", some_of(&report.unreviewed_translations)),
    ];
    let warnings = warnings.into_iter().filter(|(_, detail)| !detail.is_empty());
    rows.extend(warnings.map(|(what, detail)| vec![cell(UNSURE, what), plain(detail)]));
    rows
}

fn section(screen: &mut Terminal, title: &str, rows: Vec<Vec<Cell>>) {
    let more = rows.len().saturating_sub(SHOWN);
    if !rows.is_empty() {
        screen.blank().cells([cell(BOLD, title)]).table(rows.into_iter().take(SHOWN));
    }
    if more > 0 {
        screen.cells([cell(DIM, format!("  and {more} more, in the report"))]);
    }
}

/// A file of a draft, whose `source` this is.
fn open<'a>(source: &'a dyn Source, draft: &Draft, kind: Kind, name: &str) -> Result<Reader<'a>> {
    let file = draft.trees.get(&kind).and_then(|tree| tree.file(name));
    Ok(Box::new(source.stream(file.ok_or("it was not written").or_unfinished(name)?.blob())?))
}
