//! The steps around publication in words: for the auditor's terminal, and for the system's owner.

use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::{Address, Kind, describe_runtime};
use counterfoil_format::scores::Verdict;
use counterfoil_format::text::{self, count, shell, some_of};
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::site::Publication;
use counterfoil_report::terminal::{BAD, BOLD, Terminal, cell, plain};
use counterfoil_report::words::review::beside;
use counterfoil_rules::partial::Cause;
use counterfoil_verify::source::Source;

use crate::ledger::release::{Disclosing, Erasing, ErasingItems, Hit, Released, View};

const MAX_ROWS: usize = 40;

/// The letter that goes with a private pack.
pub fn cover_note(
    disclosing: &Disclosing,
    view: &View,
    reviewed: Option<bool>,
    pack: &str,
    key: &VerifierKey,
) -> String {
    let Disclosing { run: address, target, sealed, disclosed, track, until, .. } = disclosing;
    let Some(run) = view.runs().first().map(|offered| &offered.run) else { return String::new() };
    let failed = run.scores.suites.iter().filter(|suite| suite.verdict == Some(Verdict::Fail));
    let failed = failed.map(|suite| text::line(&suite.suite)).collect::<Vec<_>>().join(", ");
    let harness = run.objects.get(&Kind::Harness);
    let harness =
        harness.and_then(|harness| (view as &dyn Source).tree(Kind::Harness, harness).ok());
    let (mut option, mut code) = (String::new(), String::new());
    if let Some(harness) = harness.filter(|tree| !HARNESSES.properties(Some(tree)).built_in) {
        option = format!(" --harness {}", harness.address());
        code = format!(
            "\n--harness says that you accept our grading code, which runs confined, on {}. To read it first:\n\n  counterfoil checkout {} code --from {pack}\n",
            text::line(&describe_runtime(&run.runtime)),
            harness.address().short()
        );
    }
    let [sealed, disclosed, until] =
        [sealed, disclosed, until].map(|time| time.strftime(text::DAY));
    format!(
        "CONFIDENTIAL: audit of {target}

We have audited {target}, and are telling you before anyone else.

  Run         {address}
  Result      {verdict}{by}, over {suites}
  Failed      {failed}
  Sealed      {sealed}
  Disclosed   {disclosed}, on the {track} track
  Publication not before {until} (UTC), unless you agree to an earlier date

Start with report.html, which opens in any browser. It shows each wrong answer beside the right one.
Nothing here needs a network or installs anything. If these files came in one zip, extract it first.

{pack} is the evidence: the questions, your system's answers, the grading
settings and the report. Leave it zipped. It may hold personal data, so share it with care.

To check the findings against that evidence, open verifier.html. Give it {pack}
and this key:

  {plain_key}

For your technical staff, this command makes the same check:

  counterfoil verify {pack} --key {key}{option}
{code}
Please confirm that key with us by another route, such as a telephone call.

You can answer on the record. reply.xlsx lists the findings: mark each as confirmed, disputed or
fixed, and say whether the answers are in your own logs. Send it back, or send a letter. Your reply
is published beside the result.

Please acknowledge this note within five working days. If you find an error in the audit, or need
more time, tell us. When you have made changes, we will gladly run the same questions again, and
publish the re-run beside the original.
",
        target = text::line(target),
        verdict = run.scores.verdict.map_or("no verdict".into(), |verdict| verdict.to_string()),
        by = beside(reviewed),
        suites = count(run.scores.suites.len(), "suite"),
        failed = if failed.is_empty() { "no suite" } else { &failed },
        plain_key = key,
        key = shell(&key.to_string()),
    )
}

pub fn released(screen: &mut Terminal, released: &Released) {
    screen.line(format_args!("Released run {}: {}.", released.run.short(), released.basis));
    for (kind, why) in &released.withheld {
        screen.line(format_args!("The {kind} is withheld: {why}."));
    }
    if !released.withheld_items.is_empty() {
        screen.line("These items are withheld, and `verify` will call the run partial:");
        let items = released.withheld_items.iter().take(MAX_ROWS);
        screen.table(items.map(|(id, why)| vec![plain(id), plain(why)]));
        more(screen, released.withheld_items.len());
        if released.withheld_items.values().any(|why| *why == Cause::PersonalData.to_string()) {
            screen.line("If that is a false alarm, such as a public helpline, release again with `--clear ID` or `--clear NUMBER`.");
        }
    }
    if released.shows_harm {
        screen.cells([cell(BAD, "This will publish an answer that shows a working attack or personal data."), plain(" To keep it back, release again with `--withhold-item ID` or `--withhold recording`.")]);
    }
    if !released.cleared_items.is_empty() {
        screen.line(format_args!(
            "Cleared the privacy check of {} as a false alarm.",
            some_of(&released.cleared_items)
        ));
    }
    if let Some(first) = released.alarms.first() {
        screen.line(format_args!(
            "The privacy check failed for {}. If that was a false alarm, such as a public helpline, release again with `--clear {}`.",
            some_of(&released.alarms),
            shell(first)
        ));
    }
    if !released.cleared.is_empty() {
        screen.line("Cleared as false alarms:");
        rows(screen, released.cleared.iter());
    }
    screen.line("Nothing has left the ledger yet.");
}

/// What stopped a release, and the ways on.
pub fn hits<'a>(screen: &'a mut Terminal, error: &str, hits: &[Hit]) -> &'a mut Terminal {
    screen.cells([cell(BAD, "error: "), plain(error)]);
    for hits in hits.chunk_by(|a, b| (a.object, a.in_originals) == (b.object, b.in_originals)) {
        let kind = hits[0].object;
        let place = if hits[0].in_originals { "originals".into() } else { kind.to_string() };
        screen.blank().cells([cell(BOLD, format!("In the {place}"))]);
        rows(screen, hits.iter());
        screen.line(match kind {
            _ if hits[0].in_originals => format!(
                "  Clear a false alarm with `--clear {}`, or release the run without `--originals`.",
                shell(&hits[0].names[0])
            ),
            Kind::Dataset | Kind::Harness => {
                format!("  If they are all invented or public, `--clear {kind}` clears them for every run of this {kind}.")
            }
            _ if kind.is_evidence() => format!(
                "  Clear a false alarm with `--clear {0}`. Keep one item back with `--withhold-item {0} --reason TEXT`, or the whole {kind} with `--withhold {kind}`.",
                shell(&hits[0].names[0])
            ),
            _ => format!("  Clear a false alarm with `--clear {kind}`."),
        });
    }
    screen
}

/// What an erasure is about to do.
pub fn erasing<'a>(screen: &'a mut Terminal, erasing: &Erasing) -> &'a mut Terminal {
    let what = match erasing.kind {
        Some(kind) => format!(
            "{kind} {} and {}",
            erasing.address.short(),
            count(erasing.destroyed.len() - 1, "file")
        ),
        None => format!("the file {}", erasing.address.short()),
    };
    screen.line(format_args!("This destroys {what}."));
    losses(screen, erasing)
}

/// What an erasure of single items is about to do.
pub fn erasing_items<'a>(
    screen: &'a mut Terminal,
    ids: &[String],
    items: &ErasingItems,
) -> &'a mut Terminal {
    screen.line(format_args!(
        "This destroys the question, the answer, the review and any reply of {}. The other items stay.",
        some_of(ids)
    ));
    if !items.answered_elsewhere.is_empty() {
        screen.line("These runs share the question. Their own answers to it are no longer published, and stay in the ledger until you erase them too:");
        screen.table(items.answered_elsewhere.iter().map(|run| vec![plain(run.short())]));
    }
    losses(screen, &items.erasing)
}

fn losses<'a>(screen: &'a mut Terminal, erasing: &Erasing) -> &'a mut Terminal {
    match erasing.runs.len() {
        0 => screen.line("No run loses evidence."),
        _ => screen
            .line("These runs lose evidence:")
            .table(erasing.runs.iter().map(|run| vec![plain(run.short())])),
    };
    if erasing.takes_originals() {
        screen.line("They also lose their originals: the files that their rows were made from.");
    }
    screen.line(match (erasing.same_bytes.is_empty(), erasing.kind) {
        (true, _) => "No other object holds the same bytes.",
        (_, None) => "These objects hold the same bytes, and lose them:",
        _ => "These objects hold the same bytes, and KEEP them. To destroy one everywhere, erase the file's address:",
    });
    screen.table(erasing.same_bytes.iter().take(MAX_ROWS).map(|holder| {
        let object = format!("{} {}", holder.kind, holder.object.short());
        vec![plain(object), plain(&holder.path), plain(format!("file {}", holder.file.short()))]
    }));
    more(screen, erasing.same_bytes.len());
    if !erasing.quoting.is_empty() {
        screen.line("These may quote it. They are no longer published, and stay in the ledger until you erase them too:");
        let row = |(object, kind): (&Address, _)| vec![plain(format!("{kind} {}", object.short()))];
        screen.table(erasing.quoting.iter().map(row));
    }
    super::gate_text::same_text(screen, &erasing.text.same_text);
    screen
}

fn rows<'a>(screen: &mut Terminal, hits: impl ExactSizeIterator<Item = &'a Hit>) {
    let total = hits.len();
    screen.table(hits.take(MAX_ROWS).map(|hit| {
        vec![plain(format!("{} {}", hit.what, hit.ending).trim_end()), plain(some_of(&hit.names))]
    }));
    more(screen, total);
}

fn more(screen: &mut Terminal, total: usize) {
    if total > MAX_ROWS {
        screen.line(format_args!("  and {} more, which --json lists", total - MAX_ROWS));
    }
}
