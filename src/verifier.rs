//! The verifier's core, on this machine: with its files, its clock and every harness.

use std::ops::Deref;
use std::path::Path;

use counterfoil_format::error::{Result, bail};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::home::Home;
use counterfoil_host::stage::{Select, Stage};
use counterfoil_verify::diff::Side;
use counterfoil_verify::harness::SecretScan;
use counterfoil_verify::source::Source;
use counterfoil_verify::{Machine, Options, Verification};

/// One source, with its log opened and checked once for all its runs.
pub struct Verifier<'a>(counterfoil_verify::Verifier<'a>);

pub(crate) fn machine(home: &Home) -> Machine<'_> {
    Machine { memory: home, harnesses: HARNESSES, now: Some(jiff::Timestamp::now()) }
}

impl<'a> Verifier<'a> {
    pub fn new(source: &'a dyn Source, home: &'a Home, options: &'a Options) -> Self {
        Self::with_copies(source, &[], home, options)
    }

    /// As [`new`](Self::new). If one of `copies` is a newer copy of the same log, under a trusted
    /// key, its corrections and retractions count too.
    pub fn with_copies(
        source: &'a dyn Source,
        copies: &[&'a dyn Source],
        home: &'a Home,
        options: &'a Options,
    ) -> Self {
        Self(counterfoil_verify::Verifier::new(source, copies, machine(home), options))
    }

    /// Finds the run that sealed a report file, or a folder of them, and verifies it.
    /// If there is none, the nearest run is verified and the difference fails.
    pub fn verify_copy(&self, path: &Path) -> Result<Verification> {
        // Any other folder that sealing leaves out could hold a second report for a reader to find.
        let select =
            |disk: &Path, _: &str, _| match disk.ends_with(".DS_Store") || disk.ends_with(".git") {
                true => Select::Ignore,
                false => Select::Take,
            };
        let mut stage = Stage::new(SecretScan::Off);
        let files = stage.scan_with(path, &select)?.files;
        if files.is_empty() {
            bail!(
                Input,
                "{} is neither a ledger nor a report, because it holds no file; name a pack, a published folder or a report's file",
                path.display()
            );
        }
        self.verify_files(
            &path.display().to_string(),
            Side { name: "your", source: &stage, files: &files },
        )
    }
}

impl<'a> Deref for Verifier<'a> {
    type Target = counterfoil_verify::Verifier<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
