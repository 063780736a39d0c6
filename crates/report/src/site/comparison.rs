//! The comparison of each run with the one before it.

use counterfoil_format::error::Error;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::text;
use counterfoil_verify::Options;
use counterfoil_verify::harness::{Harnesses, builtin};
use maud::html;

use super::catalog::Catalog;
use super::paths::{self, beside};
use crate::compare;
use crate::history::LaterWithheld;
use crate::html::{self as pages, Frame, Page};
use crate::words::day;

/// How many runs from before the two are read, to tell whether the system answers alike each time.
const EARLIER: usize = 8;

/// Publishing runs no code from the ledger.
const BUILT_IN: Harnesses = Harnesses(|recipe| {
    let name = text::clip(recipe.name(), 40);
    let why = || {
        format!("the harness {name:?} was not run for this page; the command at its end runs it")
    };
    builtin::adapter(recipe).or_else(|| Some(Err(Error::Unfinished(why()))))
});

/// The runs that the comparison of the one at this place can read.
pub fn inputs(catalog: &Catalog, baseline: usize, at: usize) -> Vec<usize> {
    let all = &catalog.target(&catalog.runs[at]).runs;
    let [first, last] = [baseline, at].map(|run| all.partition_point(|other| *other < run));
    let reused = [baseline, at].into_iter().flat_map(|run| &catalog.runs[run].reuses);
    all[first.saturating_sub(EARLIER)..=last].iter().chain(reused).copied().collect()
}

pub fn page(catalog: &Catalog, baseline: usize, at: usize, key: &VerifierKey) -> String {
    let sides = [baseline, at].map(|at| &catalog.runs[at]);
    let [before, after] = sides.map(|run| *run.address());
    let mut frame = catalog.frame_of(sides[1], Some(format!("compare {before} {after}")));
    let [first, second] = sides.map(|run| day(run.graded));
    frame.which = format!("{first} and {second}, runs {} and {}", before.short(), after.short());
    frame.run_href = Some(|run| beside(run, paths::REPORT));
    for (label, run) in [("The original", before), ("The re-run", after)] {
        frame.links.push((label.into(), beside(&run, paths::REPORT)));
    }
    let inputs = inputs(catalog, baseline, at).into_iter();
    let objects = inputs.flat_map(|at| catalog.runs[at].offered.objects.iter().copied());
    let objects = objects.chain(catalog.key_changes.iter().map(|logged| logged.subject));
    let source = catalog.reader.narrowed(objects);
    let options = Options { keys: vec![key.clone()], ..Options::default() };
    let machine = catalog.reader.machine(&source, BUILT_IN, &options);
    let (mut original, mut rerun) =
        compare::verify_both([(&source, before), (&source, after)], None, machine, &options);
    for (side, run) in [&mut original, &mut rerun].into_iter().zip(sides) {
        side.withheld = LaterWithheld([(*run.address(), run.barred_since().collect())].into());
    }
    match compare::compare(catalog.harnesses, original, rerun, &compare::Options::default()) {
        Ok(mut comparison) => {
            comparison.confidential = false;
            pages::comparison(&comparison, &frame)
        }
        Err(_) => unreadable(&catalog.target(sides[1]).name, &frame),
    }
}

fn unreadable(title: &str, frame: &Frame) -> String {
    let body = html! { p { "These two audits cannot be compared here, because their evidence cannot be read. The command below says why." } };
    pages::page(Page { kind: "Re-run against original", title, confidential: false, body }, frame)
}
