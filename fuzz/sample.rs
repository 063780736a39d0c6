//! The ledger in the working folder, from which each target takes its seeds and its truth.

use std::sync::LazyLock;

use counterfoil::Result;
use counterfoil::ledger::store::{Filter, Ledger};
use counterfoil_format::log::Logged;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::log::tile::Tile;
use counterfoil_format::object::{Address, File, Kind, Object, Run};
use counterfoil_format::witness::Witnessed;
use counterfoil_format::witness::attestation::Attestation;
use counterfoil_verify::harness::{Evidence, PartialCopy};
use counterfoil_verify::source::{Location, Log, Source, Stream, stream_of};

pub static LEDGER: LazyLock<Ledger> =
    LazyLock::new(|| Ledger::open(".counterfoil".as_ref()).unwrap());
pub static SAMPLE: LazyLock<Sample> = LazyLock::new(|| Sample::of(&LEDGER).unwrap());

/// Larger files make a fuzzer slow, and reach no more code.
const MAX_SEED: u64 = 64 << 10;

pub struct Sample {
    pub target: String,
    pub key: VerifierKey,
    pub log: Log<'static>,
    pub entries: Vec<Logged>,
    pub log_files: Vec<Location>,
    pub runs: Vec<Evidence<'static>>,
    /// Each with the place of its run.
    pub evidence_files: Vec<(usize, Kind, File)>,
    /// A run, and its copy without one item.
    pub partial: (Evidence<'static>, PartialCopy),
    /// The statements that are logged.
    pub statements: Vec<Attestation>,
    /// The run of each, and what it says.
    pub signed: Vec<(Address, serde_json::Value)>,
}

/// The ledger with one file replaced.
pub struct Replaced<'a> {
    pub location: &'a Location,
    pub bytes: &'a [u8],
}

impl Sample {
    fn of(ledger: &'static Ledger) -> Result<Self> {
        let (source, entries): (&dyn Source, _) = (ledger, ledger.entries(&Filter::default())?);
        let log = Log::open(source)?;
        let mut log_files =
            Vec::from_iter(Tile::added(0, log.checkpoint().size).map(Location::Tile));
        log_files.push(Location::Index(entries[0].subject));
        log_files.push(Location::Attachment(Witnessed::NAME.into()));
        let evidence = |run: &Address| Evidence::of(source, &source.object::<Run>(run)?);
        let runs = source.runs()?.iter().map(evidence).collect::<Result<Vec<_>>>()?;
        let mut evidence_files = Vec::new();
        for (run, evidence) in runs.iter().enumerate() {
            for (kind, tree) in &evidence.trees {
                let is_parsed =
                    |file: &&File| file.size < MAX_SEED && file.path.extension() != "py";
                let files = tree.files().iter().filter(is_parsed);
                evidence_files.extend(files.map(|file| (run, *kind, file.clone())));
            }
        }
        let (target, key) = (std::env::var("FUZZ_TARGET").unwrap(), ledger.key()?);
        let mut partial = None;
        for run in &source.runs()? {
            if let Some(copy) = PartialCopy::all(source, *run, &entries)?.pop() {
                partial = Some((evidence(run)?, copy));
            }
        }
        let partial = partial.expect("the sample has no partial copy; delete target/fuzz");
        let logged = entries.iter().filter(|logged| logged.kind == Attestation::KIND);
        let statements: Vec<Attestation> =
            logged.map(|logged| source.object(&logged.subject)).collect::<Result<_>>()?;
        let said = |one: &Attestation| one.open().map(|(run, said)| (run, serde_json::json!(said)));
        let signed = statements.iter().map(said).collect::<Result<_>>()?;
        Ok(Self {
            target,
            key,
            log,
            entries,
            log_files,
            runs,
            evidence_files,
            partial,
            statements,
            signed,
        })
    }

    pub fn read(&self, location: &Location) -> Vec<u8> {
        self.held(location).unwrap()
    }

    /// The same, for what may have been erased.
    pub fn held(&self, location: &Location) -> Option<Vec<u8>> {
        (&*LEDGER as &dyn Source).read(location, 1 << 30).unwrap()
    }
}

impl Source for Replaced<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        match location == self.location {
            true => Ok(Some(stream_of(self.bytes))),
            false => Source::open(&*LEDGER, location),
        }
    }
}
