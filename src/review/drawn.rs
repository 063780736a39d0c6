//! The rows that are drawn from a machine-graded run, and the log's record of each draw.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::Statement;
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::text::some_of;
use counterfoil_rules::inputs::Answered;
use counterfoil_rules::report::{self, Full};
use counterfoil_rules::v2::review::{Header, passages};
use counterfoil_rules::{Rules, Settings, Suite, json};
use counterfoil_verify::harness::{Evidence, builtin};
use counterfoil_verify::release_state::{Erased, ReleaseState};
use counterfoil_verify::review::Draw;
use counterfoil_verify::source::{InMemory, Source};

use super::row::{Cells, Column};
use crate::ledger::store::{Filter, Ledger, Writer};

/// One item in one suite.
pub type Mark = (Suite, String);

/// A draw, with the run that it is from.
pub struct Drawn {
    pub draw: Draw,
    pub run: Run,
    /// In the order of the sheet.
    pub marks: Vec<Mark>,
    /// Whether the machine passed each mark that can be reviewed, if it could tell.
    pub(super) machine: HashMap<Mark, Option<bool>>,
    rules: Rules,
    settings: Arc<Settings>,
    answered: Answered,
}

impl Drawn {
    /// Repeats a draw. One from a reviewed run is made from the run that was reviewed.
    pub fn of(ledger: &Ledger, draw: Draw) -> Result<Self> {
        let source: &dyn Source = ledger;
        let run: Run = source.object(&draw.run)?;
        check_not_erased(ledger, draw.run, &run)?;
        let evidence = Evidence::of(source, &run)?;
        let rules = builtin::rules(evidence.trees.get(&Kind::Harness));
        let Some(rules) = rules.filter(|rules| rules.grades_rows()) else {
            bail!(
                Input,
                "run {} cannot be reviewed, because it was not graded by the built-in grader's rules \
                 version 2 or later; seal its recording again with those",
                draw.run.short()
            );
        };
        let judge = evidence.files(Kind::Judge)?;
        if let Some(header) = Header::read(&judge)? {
            return Self::of(ledger, Draw { run: header.run, ..draw });
        }
        let bytes = evidence.bytes(Kind::Report, report::JSON)?;
        let report = Full::parse(&bytes)?;
        let mut marks = Vec::new();
        for stratum in report.draw(draw.sample) {
            marks.extend(
                stratum.ids[..stratum.drawn].iter().map(|id| (stratum.suite, id.to_string())),
            );
        }
        if marks.is_empty() {
            bail!(
                Input,
                "run {} has no mark of an answer to review, because none of its suites marked an answer",
                draw.run.short()
            );
        }
        // An item's rows stay together, so that its conversation is read once.
        marks.sort_by_cached_key(|(suite, id)| (report.lot().rank(None, id), *suite));
        let machine = report.reviewable().flat_map(|suite| {
            suite
                .items
                .iter()
                .map(|item| ((suite.suite, item.id.to_string()), item.machine_passed()))
        });
        let (dataset, recording) =
            (evidence.files(Kind::Dataset)?, evidence.files(Kind::Recording)?);
        Ok(Self {
            draw,
            marks,
            machine: machine.collect(),
            rules,
            settings: rules.read_settings(&judge)?,
            answered: rules.read_answered(&dataset, &recording)?,
            run,
        })
    }

    /// Logs the draw, unless the log holds it. Returns how many others it holds of this recording.
    pub fn log(&self, writer: &Writer) -> Result<usize> {
        let mut made = InMemory::default();
        let tree = self.draw.tree(&mut made)?;
        writer.ledger().store(&made, tree.blobs())?;
        let statement = Statement::new(Draw::KIND, tree.address()).in_series(self.run.series);
        writer.append(&[statement.about(self.recording())])?;
        let all = Filter { kind: Some(Draw::KIND), ..Filter::about(self.recording()) };
        Ok(writer.ledger().entries(&all)?.len() - 1)
    }

    pub fn recording(&self) -> Address {
        self.run.objects[&Kind::Recording]
    }

    /// The sheet's rows.
    pub fn rows(&self) -> Result<Vec<Cells>> {
        let (mut rows, name) = (self.cells(&self.marks)?, self.draw.address()?.short());
        (1..).zip(&mut rows).for_each(|(n, row)| row[Column::Row] = format!("{n} of {name}"));
        Ok(rows)
    }

    /// The rows for any marks that can be reviewed.
    pub(super) fn cells(&self, marks: &[Mark]) -> Result<Vec<Cells>> {
        let items = self.answered.dataset.items.iter().enumerate();
        let places = HashMap::<_, _>::from_iter(items.map(|(at, item)| (&item.id, at)));
        let place =
            |(_, id): &Mark| places.get(id).copied().ok_or("it is no question").or_refuted(id);
        let places = marks.iter().map(place).collect::<Result<Vec<_>>>()?;
        let sources = passages(self.rules, &self.settings, &self.answered, &places)?;
        let row = |at: usize| Cells::of(&self.answered, places[at], marks[at].0, &sources[at]);
        Ok((0..marks.len()).map(row).collect())
    }
}

/// Refuses a run that has lost evidence to an erasure. A review is sealed by grading every answer again,
/// and its sample must be drawn from them all.
pub(super) fn check_not_erased(ledger: &Ledger, address: Address, run: &Run) -> Result<()> {
    let erasures = Filter { series: Some(run.series), ..Filter::kind(Kind::Erasure) };
    let entries = [ledger.entries(&Filter::about(address))?, ledger.entries(&erasures)?].concat();
    let state = ReleaseState::of(ledger, address, &entries)?;
    let items = state.copies.iter().flat_map(|copy| &copy.withheld.items);
    let items = BTreeSet::from_iter(items.filter(|it| it.cause.is_erasure()).map(|it| &it.id));
    let short = address.short();
    if !items.is_empty() {
        bail!(
            Input,
            "run {short} can no longer be reviewed, because a review grades every answer again, and you erased {}. \
             Review the rest as a new run. Delete what was erased from your files of questions and answers, run \
             `counterfoil seal`, and review the run that it gives. If a live system was recorded, \
             `counterfoil checkout {short} DIR` writes the remaining rows: in a copy of your config, remove [adapter], \
             and set the `path` of [dataset] to DIR/dataset/items.jsonl and that of [recording] to DIR/recording/responses.jsonl",
            some_of(items)
        );
    }
    let is_evidence = |it: &&Erased| run.objects.values().any(|object| *object == it.address);
    if let Some(erased) = state.erased.iter().find(is_evidence) {
        bail!(
            Input,
            "run {short} can no longer be reviewed, because its evidence {} was erased. Record or seal the answers again, and review that run",
            erased.address.short()
        );
    }
    Ok(())
}

/// Every draw that is logged for a target, oldest first, with its address.
pub(super) fn logged(ledger: &Ledger, target: &str) -> Result<Vec<(Address, Draw)>> {
    let Some(series) = ledger.series(target)? else { return Ok(Vec::new()) };
    let source: &dyn Source = ledger;
    let read = |address: Address| {
        let bytes = source.bytes(source.tree(Draw::KIND, &address).ok()?.file(Draw::FILE)?).ok()?;
        Some((address, json::strict(str::from_utf8(&bytes).ok()?).ok()?))
    };
    let entries = ledger.entries(&Filter { kind: Some(Draw::KIND), ..Filter::series(series) })?;
    let draws = entries.iter().filter(|logged| logged.about.is_some());
    Ok(draws.filter_map(|logged| read(logged.subject)).collect())
}

/// The row's number and the start of its draw's address, from a cell that [`Drawn::rows`] wrote.
pub(super) fn numbered(cell: &str) -> Option<(usize, &str)> {
    let mut words = cell.split_whitespace();
    let (number, draw) = (words.next()?.parse().ok()?, words.nth(1)?);
    (draw.len() > 8 && draw.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .then_some((number, draw))
}
