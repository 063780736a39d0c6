//! Counterfoil seals the evidence behind an audit of a chat system, and lets anyone else
//! reproduce the report from it, byte for byte.
//!
//! The library's interface is the verifier. Open a [`Source`], say in [`Options`] which keys and
//! harnesses you trust, and ask a [`Verifier`] about a run:
//!
//! ```
//! use counterfoil::{Folder, Home, Options, Source, Status, Verifier};
//!
//! # let scratch = tempfile::tempdir()?;
//! let source: &dyn Source = &Folder("ledger".into());
//! let key = std::fs::read_to_string("examples/verifier-key.txt")?.trim().parse()?;
//! let options = Options { keys: vec![key], ..Options::default() };
//! // Where the verifier remembers what it has seen, so that it notices a rewritten log.
//! let home = Home::at(scratch.path());
//!
//! let verifier = Verifier::new(source, &home, &options);
//! for run in source.runs()? {
//!     assert_eq!(verifier.verify(run).status(), Status::Reproduced);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For everything else, call the `counterfoil` command with `--json`. The modules that these
//! pages leave out serve that command and its tests, and change without notice.

mod checkout;
#[doc(hidden)]
pub mod cli;
mod compare;
mod har;
mod history;
mod intake;
#[doc(hidden)]
pub mod ledger;
mod recheck;
#[doc(hidden)]
pub mod record;
mod reply;
mod review;
mod run_name;
mod sources;
mod verifier;
mod verifier_page;
mod workbook;

/// The parsers that `fuzz/` could not otherwise reach.
#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub mod parsers {
    pub use crate::har::draft as har;
    pub use crate::intake::document_text;
    pub use crate::record::rehearsal::{frames, read as read_frames, reading_of};
    pub use crate::reply::Returned as ReplySheet;
    pub use crate::review::Reviews;
    pub use crate::run_name::{RunList, RunName};
}

pub use verifier::Verifier;
#[doc(inline)]
pub use {
    counterfoil_format::error::{Error, Result},
    counterfoil_format::log::note::VerifierKey,
    counterfoil_format::object::{Address, Kind},
    counterfoil_format::scores::{Scores, SuiteScore, Verdict},
    counterfoil_host::home::Home,
    counterfoil_host::source::{Folder, Http, Pack},
    counterfoil_verify::findings::Fact,
    counterfoil_verify::source::Source,
    counterfoil_verify::{
        Check, Finding, Named, Options, Outcome, Requirement, Status, Verification, Verifications,
    },
};
