//! Other evaluation tools: how to read, import, check and replay the runs of each.
//!
//! A harness is one folder here, whose `HARNESS` is listed in [`ALL`]. Nothing else names it.
//!
//! This crate is part of `counterfoil`, and has no stable interface of its own.

mod command;
mod common;
mod govchat;
pub mod import;
mod inspect;
mod lm_eval;
pub mod plumbline;
mod promptfoo;
mod registration;

use std::path::Path;

use counterfoil_format::error::Result;
use counterfoil_host::spool::Spool;
use counterfoil_verify::harness::{Harnesses, builtin};

pub use registration::{Harness, Request};

/// Every harness but the built-in grader.
pub const ALL: &[Harness] = &[
    inspect::HARNESS,
    govchat::HARNESS,
    lm_eval::HARNESS,
    promptfoo::HARNESS,
    plumbline::HARNESS,
    command::HARNESS,
];

/// The adapters of the built-in grader and of [`ALL`].
pub const HARNESSES: Harnesses = Harnesses(|recipe| {
    builtin::adapter_with(recipe, Spool::room)
        .or_else(|| ALL.iter().find_map(|one| (one.adapter)(recipe)).map(Ok))
});

/// Recognises and reads the finished run at `path`, which may be any one of its files or their folder.
pub fn import(path: &Path, options: &import::Options) -> Result<import::Imported> {
    let importers = Vec::from_iter(ALL.iter().flat_map(|one| one.importers).copied());
    import::read(&importers, path, options)
}
