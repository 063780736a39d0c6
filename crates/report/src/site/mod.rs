//! The pages of a published ledger. They are drawn from a [`Publication`], so from released objects alone.

mod answers;
mod catalog;
mod comparison;
mod feed;
mod front;
mod headline;
mod paths;
mod publication;
mod reader;
mod report;

use std::sync::Arc;

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::Address;
use counterfoil_verify::harness::Harnesses;
use counterfoil_verify::memory::Memory;
use counterfoil_verify::timeline::Timeline;

use catalog::Catalog;
pub use paths::{FEED, VERIFIER};
pub use publication::{Content, File, Offered, Part, Publication};

use crate::html::{self, Frame};

struct Site<'a> {
    catalog: Arc<Catalog<'a>>,
    parts: Vec<Part<'a>>,
}

/// The files of each run and each target, the feed, how to verify, and the front page.
pub fn parts<'a>(
    view: &'a dyn Publication,
    harnesses: Harnesses,
    memory: &dyn Memory,
    key: &'a VerifierKey,
    url: Option<&str>,
) -> Result<Vec<Part<'a>>> {
    let catalog = Arc::new(Catalog::of(view, harnesses, Timeline::of(view, memory, 0)?, url));
    let mut site = Site { catalog: catalog.clone(), parts: Vec::new() };
    (0..catalog.runs.len()).for_each(|at| site.add_run(at, key));
    for (&series, target) in &catalog.targets {
        let others = view.other_entries(series)?;
        let seen = |logged: &Logged| {
            let sighting = catalog.timeline.earliest(logged.index);
            (logged.index, sighting.map(|seen| (seen.time, seen.trusted)))
        };
        let entries = Vec::from_iter(target.entries.iter().copied().chain(&others).map(seen));
        let version = catalog.version(target.runs.iter().copied(), entries);
        site.add_page(paths::of_target(&series), version, move |catalog| {
            history(catalog, series, &others)
        });
    }
    let about = (env!("CARGO_PKG_VERSION"), url, view.origin());
    let version = catalog.version([], (about, key.to_string()));
    site.add_page("verify.html".into(), version, |catalog| Ok(front::how_to_verify(catalog, key)));
    let version = catalog.version(0..catalog.runs.len(), (about, view.other_runs()));
    site.add_page("index.html".into(), version, front::index);
    site.add_page(FEED.into(), version, feed::feed);
    if !catalog.runs.is_empty() {
        let path = format!("run/{}", paths::STYLE);
        site.add(path.clone(), Address::of(html::STYLE.as_bytes()), move |_| {
            Ok(vec![(path.clone(), Content::Fixed(html::STYLE))])
        });
    }
    Ok(site.parts)
}

impl<'a> Site<'a> {
    fn add_run(&mut self, at: usize, key: &'a VerifierKey) {
        let catalog = self.catalog.clone();
        let run = &catalog.runs[at];
        let (address, path) = (*run.address(), |end| paths::of_run(run.address(), end));
        let keys = Vec::from_iter(catalog.key_changes.iter().map(|logged| logged.index));
        // Each pack holds the log, so a pack for every run would grow with the square of their number.
        let has_pack =
            at + front::NEWEST >= catalog.runs.len() && catalog.view.can_pack(run.offered);
        if has_pack {
            // A pack also holds the retracted runs of its target.
            let runs = catalog.target(run).runs.iter().copied();
            let retracted = runs.filter(|other| catalog.runs[*other].is_retracted());
            let version = catalog.version(retracted.chain(run.reuses.clone()).chain([at]), &keys);
            self.add(path(paths::PACK), version, move |_| {
                Ok(vec![(paths::of_run(&address, paths::PACK), Content::Pack(address))])
            });
        }
        let linked = [run.earlier, run.later].into_iter().flatten();
        let linked = linked.chain(run.relatives.iter().map(|(_, other)| *other));
        let linked = Vec::from_iter(linked.map(|other| catalog.runs[other].address().0));
        let ways = Vec::from_iter(run.relatives.iter().map(|(relation, _)| relation));
        let links = (Address::of(linked.as_flattened()), run.earlier.is_some(), ways, has_pack);
        let version = catalog.version_with_yardsticks(at, links);
        self.add_page(path(paths::REPORT), version, move |catalog| {
            report::page(catalog, at, has_pack)
        });
        self.add(path(paths::ANSWERS), run.version, move |catalog| {
            answers::files(catalog, &catalog.runs[at])
        });
        if let Some(baseline) = run.baseline {
            let inputs = [baseline].into_iter().chain(comparison::inputs(&catalog, baseline, at));
            self.add_page(
                path(paths::COMPARISON),
                catalog.version(inputs, &keys),
                move |catalog| Ok(comparison::page(catalog, baseline, at, key)),
            );
        }
    }

    fn add_page(
        &mut self,
        path: String,
        version: Address,
        draw: impl Fn(&Catalog) -> Result<String> + Sync + 'a,
    ) {
        self.add(path.clone(), version, move |catalog| {
            Ok(vec![(path.clone(), Content::Text(draw(catalog)?))])
        });
    }

    fn add(
        &mut self,
        prefix: String,
        version: Address,
        draw: impl Fn(&Catalog) -> Result<Vec<File>> + Sync + 'a,
    ) {
        let catalog = self.catalog.clone();
        self.parts.push(Part { prefix, version, draw: Box::new(move || draw(&catalog)) });
    }
}

fn history(catalog: &Catalog, series: Address, others: &[Logged]) -> Result<String> {
    let target = &catalog.targets[&series];
    let command = format!("counterfoil verify {} --all --key KEY", catalog.url_word());
    let run_href: fn(&Address) -> String =
        |run| format!("../{}", paths::of_run(run, paths::REPORT));
    let frame = Frame { run_href: Some(run_href), ..catalog.frame("../", command) };
    let mut entries = Vec::from_iter(target.entries.iter().copied().chain(others));
    entries.sort_by_key(|logged| logged.index);
    Ok(html::history(&catalog.history(target, &entries)?, &frame))
}
