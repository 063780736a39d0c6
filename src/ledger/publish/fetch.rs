//! Copies into a mirror the objects of the runs that its log releases.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Statement;
use counterfoil_format::object::notice::Erasure;
use counterfoil_format::object::{Address, Blob, File, Kind, Plan, Run, Tree};
use counterfoil_host::http::waiting_pool;
use counterfoil_verify::harness::{Evidence, PartialCopy};
use counterfoil_verify::progress;
use counterfoil_verify::release_state::ReleaseState;
use counterfoil_verify::source::{Layers, Location, Source, batch};
use rayon::prelude::*;

use crate::ledger::store::{Filter, Ledger};

/// Fetches what the mirror lacks of the source's objects.
pub(super) struct Fetcher<'a> {
    source: &'a dyn Source,
    mirror: &'a Ledger,
    pub pool: rayon::ThreadPool,
    erased: BTreeSet<Address>,
    pub fetched: usize,
    pub missing: BTreeSet<Address>,
}

impl<'a> Fetcher<'a> {
    pub fn new(source: &'a dyn Source, mirror: &'a Ledger) -> Result<Self> {
        let (erased, missing) = Default::default();
        Ok(Self { source, mirror, pool: waiting_pool()?, erased, fetched: 0, missing })
    }

    /// Fetches every released run, any other that the source offers, and all that they name.
    pub fn runs(&mut self) -> Result<()> {
        let mirror = self.mirror;
        let entries = |kind| mirror.entries(&Filter::kind(kind));
        let erasures = entries(Kind::Erasure)?;
        self.erased = erasures.iter().filter_map(|logged| logged.about).collect();
        let mut runs = self.source.runs()?;
        if self.source.is_whole() {
            runs.extend(entries(Kind::Release)?.iter().filter_map(|logged| logged.about));
        }
        let logged = BTreeSet::from_iter(mirror.subjects(Kind::Run)?);
        runs.retain(|run| logged.contains(run));
        let mut lacking = Vec::new();
        for logged in [entries(Kind::Run)?, entries(Kind::Release)?].concat() {
            let is_offered = runs.contains(&logged.about.unwrap_or(logged.subject));
            if self.source.is_distant() && is_offered && self.lacks(&logged.subject)? {
                lacking.push(logged);
            }
        }
        self.source.expect_logged(&Vec::from_iter(&lacking));
        let new_runs = lacking.iter().filter(|logged| logged.kind == Kind::Run);
        let batches = batch::names_of_evidence(new_runs.map(|logged| logged.index));
        self.pool.install(|| batches.par_iter().for_each(|name| self.source.fetch_batch(name)));
        self.objects(runs.iter().copied(), true)?;

        let (mut required, mut optional, mut plans) = (Vec::new(), Vec::new(), BTreeSet::new());
        let (mut series, mut trees, mut copies) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for &address in &runs {
            let Ok(run) = (mirror as &dyn Source).object::<Run>(&address) else { continue };
            let notices = mirror.entries(&Filter::about(address))?;
            required.extend(
                notices
                    .iter()
                    .rfind(|logged| logged.kind == Kind::Release)
                    .map(|logged| logged.subject),
            );
            for Statement { kind, subject, .. } in notices.iter().map(|logged| *logged.entry) {
                match kind {
                    Kind::Correction | Kind::Retraction | Kind::Disclosure => {
                        required.push(subject)
                    }
                    Kind::Attestation => optional.push(subject),
                    PartialCopy::KIND => {
                        copies.insert((kind, subject));
                    }
                    _ => {}
                }
            }
            series.insert(run.series);
            plans.extend(run.plan);
            trees.extend(run.objects);
        }
        let of_these =
            erasures.iter().filter(|logged| logged.series.is_some_and(|s| series.contains(&s)));
        self.objects(of_these.map(|logged| logged.subject).chain(optional), false)?;
        self.objects(required.into_iter().chain(series).chain(plans.clone()), true)?;
        let planned =
            plans.iter().filter_map(|plan| (mirror as &dyn Source).object::<Plan>(plan).ok());
        trees.extend(planned.flat_map(|plan| plan.objects));
        self.trees(copies, &BTreeSet::new())?;
        self.trees(trees, &self.abridged(&runs)?)?;
        self.note_unexplained(&runs)
    }

    /// The files of rows for which the mirror holds a partial copy.
    fn abridged(&self, runs: &BTreeSet<Address>) -> Result<BTreeSet<Address>> {
        let (source, mut files): (&dyn Source, _) = (self.mirror, BTreeSet::new());
        for &address in runs {
            let notices = self.mirror.entries(&Filter::about(address))?;

            for copy in PartialCopy::all(source, address, &notices)? {
                let objects = source.object::<Run>(&address)?.objects;
                let sealed = Evidence::readable(
                    &Layers(vec![source, self.source]),
                    &objects,
                    &Kind::EVIDENCE,
                )
                .trees;
                let sealed = copy
                    .files()
                    .filter_map(|(rows, _)| sealed.get(&rows.object())?.file(rows.name()));
                files.extend(sealed.map(|file| file.address));
            }
        }
        Ok(files)
    }

    /// An object is missing, and not withheld, unless a release or an erasure says so.
    fn note_unexplained(&mut self, runs: &BTreeSet<Address>) -> Result<()> {
        let (mirror, source): (_, &dyn Source) = (self.mirror, self.mirror);
        let erasures = mirror.entries(&Filter::kind(Kind::Erasure))?;
        let erasures = erasures.iter().filter_map(|e| source.object::<Erasure>(&e.subject).ok());
        let hurt: BTreeSet<Address> = erasures.flat_map(|erasure| erasure.runs).collect();
        for &address in runs.difference(&hurt) {
            let Ok(run) = source.object::<Run>(&address) else { continue };
            let state =
                ReleaseState::of(source, address, &mirror.entries(&Filter::about(address))?)?;
            for (kind, object) in run.objects {
                if !state.withheld.contains_key(&kind) && mirror.holds(&object)?.is_none() {
                    self.missing.insert(object);
                }
            }
        }
        Ok(())
    }

    pub fn objects(
        &mut self,
        addresses: impl IntoIterator<Item = Address>,
        required: bool,
    ) -> Result<()> {
        let mut blobs = Vec::new();
        for (address, bytes) in self.encodings(addresses)? {
            self.missing.extend((required && bytes.is_none()).then_some(address));
            blobs.extend(bytes.as_deref().map(Blob::of));
        }
        self.store(blobs)
    }

    /// A tree is stored only with all its files, but for those that are `abridged`. A later release
    /// may publish these, so the trees that the mirror holds are looked at too.
    fn trees(
        &mut self,
        wanted: BTreeSet<(Kind, Address)>,
        abridged: &BTreeSet<Address>,
    ) -> Result<()> {
        let encodings = self.encodings(wanted.iter().map(|(_, address)| *address))?;
        let decode = |(kind, address): &(Kind, Address)| match encodings.get(address) {
            Some(fetched) => Some(Tree::decode(*kind, fetched.as_ref()?)),
            None if self.erased.contains(address) => None,
            None => Some((self.mirror as &dyn Source).tree(*kind, address)),
        };
        let trees: Vec<Tree> = wanted.iter().filter_map(decode).collect::<Result<_>>()?;
        let mut files = BTreeMap::new();
        for file in trees.iter().flat_map(Tree::files).filter(|file| file.size > 0) {
            if self.mirror.holds(&file.address)?.is_none() {
                files.insert(file.address, file);
            }
        }
        let bar = progress::bytes(
            "Fetching",
            files.values().fold(0, |sum, file| file.size.saturating_add(sum)),
        );
        let (source, erased) = (self.source, &self.erased);
        let lacks = |(address, file): (&Address, &&File)| {
            if erased.contains(address)
                || source.open(&Location::Object(*address))?.is_none_or(|stream| {
                    // Reading it now, beside the others, leaves it in a web source's cache.
                    std::io::copy(
                        &mut std::io::Read::take(stream, file.size + 1),
                        &mut bar.wrap_write(std::io::sink()),
                    )
                    .is_err()
                })
            {
                return Ok(Some(*address));
            }
            Ok::<_, Error>(None)
        };
        let absent: Vec<_> =
            self.pool.install(|| files.par_iter().map(lacks).collect::<Result<_>>())?;
        let absent: BTreeSet<Address> = absent.into_iter().flatten().collect();
        self.missing.extend((&absent - abridged).difference(&self.erased));
        let whole = trees.iter().filter(|tree| {
            tree.blobs()
                .all(|blob| !absent.contains(&blob.address) || abridged.contains(&blob.address))
        });
        let is_new = |blob: &Blob| {
            files.contains_key(&blob.address) && !absent.contains(&blob.address)
                || encodings.contains_key(&blob.address)
        };
        let mut seen = BTreeSet::new();
        self.store(
            whole
                .flat_map(Tree::blobs)
                .filter(|blob| is_new(blob) && seen.insert(blob.address))
                .collect(),
        )
    }

    /// What the source has of those objects that the mirror lacks, and that are not erased.
    fn encodings(
        &self,
        addresses: impl IntoIterator<Item = Address>,
    ) -> Result<BTreeMap<Address, Option<Vec<u8>>>> {
        let mut lacking = BTreeSet::new();
        for address in addresses {
            lacking.extend(self.lacks(&address)?.then_some(address));
        }
        let fetch = |address| Ok((address, self.source.encoded(&address)?));
        self.pool.install(|| lacking.into_par_iter().map(fetch).collect())
    }

    fn lacks(&self, address: &Address) -> Result<bool> {
        Ok(!self.erased.contains(address) && self.mirror.holds(address)?.is_none())
    }

    fn store(&mut self, blobs: Vec<Blob>) -> Result<()> {
        self.fetched += blobs.len();
        self.mirror.store(self.source, blobs)
    }
}
