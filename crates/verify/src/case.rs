//! One run under examination. Each part of it is read once, so every check has the same view.

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Run};

use crate::harness::{Adapter, Evidence, PartialCopy};
use crate::log_copy::{LogCopy, RunEntries};
use crate::options::{Machine, Options};
use crate::outsiders::Outsiders;
use crate::results::{borrowed, prerequisite};
use crate::source::{Log, Source};
use crate::timeline::Timeline;

pub struct Case<'a> {
    pub source: &'a dyn Source,
    pub machine: Machine<'a>,
    pub options: &'a Options,
    pub copy: &'a LogCopy<'a>,
    /// Newer copies of the same log.
    pub newer: &'a [LogCopy<'a>],
    pub outsiders: &'a Outsiders,
    pub address: Address,
    pub run: Result<Run>,
    pub entries: Result<RunEntries>,
    /// The run's partial copies that the source holds.
    pub copies: Vec<PartialCopy>,
    pub evidence: Result<Evidence<'a>>,
}

impl<'a> Case<'a> {
    pub fn log(&self) -> Result<&Log<'a>> {
        borrowed(&self.copy.log)
    }

    pub fn run(&self) -> Result<&Run> {
        borrowed(&self.run)
    }

    /// The run's own entry.
    pub fn entry(&self) -> Result<&Logged> {
        Ok(&borrowed(&self.entries)?.run)
    }

    pub fn evidence(&self) -> Result<&Evidence<'a>> {
        borrowed(&self.evidence)
    }

    pub fn adapter(&self) -> Result<Box<dyn Adapter + '_>> {
        self.machine.harnesses.of(self.evidence()?)
    }

    /// What outsiders have signed, complete from entry `index` on.
    pub fn timeline(&self, index: u64) -> Result<&Timeline> {
        self.outsiders.timeline(self.source, prerequisite(self.log())?, index)
    }
}
