//! The built-in grader: sealed files in, report files out.
//!
//! A report depends only on its sealed inputs, its seed and its rules version, so every later build
//! must give the bytes that a released version gave. Each version has a folder, which is left alone
//! once released. The modules beside those folders are shared, and are held to the same bytes by
//! the corpus in `tests/`. All that decides a report's bytes is in this crate.
//!
//! [`Rules`] reads the [`Settings`], and the inputs as [`Exchanges`]. Each item is read once (`reading`,
//! `case`), marked by every suite (`suites`, `marks`), and tallied in a [`report`].
//!
//! This crate is part of `counterfoil`, and has no stable interface of its own.

mod answer_marks;
pub mod blocks;
mod case;
pub mod chat;
mod config;
mod difference;
pub mod evidence;
mod exchanges;
mod files;
mod grader;
pub mod inputs;
mod item_result;
mod job;
pub mod json;
mod json_layout;
pub mod judgments;
mod latest;
mod layout;
mod linking;
mod list;
mod marks;
pub mod partial;
mod passage;
mod personal_data;
mod phrase;
mod reading;
mod refusal;
mod repeats;
pub mod report;
mod rules;
mod sealed_files;
mod search;
pub mod sensitive;
mod settings;
pub mod spelling;
mod stats;
mod stock;
mod suite;
mod suites;
pub mod text;
pub mod v1;
pub mod v2;
mod version;

pub use answer_marks::AnswerMark;
pub use difference::{Difference, Effect};
pub use exchanges::Exchanges;
pub use files::{Files, Graded, Inputs, Provenance, Reader};
pub use inputs::RUN_LOG;
pub use item_result::{Input, Place, Reason};
pub use job::{Job, grade};
pub use latest::Latest;
pub use layout::Layout;
pub use linking::Linker;
pub use personal_data::{PersonalData, PersonalDataFinder};
pub use rules::Rules;
pub use settings::Settings;
pub use stats::hypergeometric;
pub use stock::StockPhrases;
pub use suite::{Statistic, Suite};
pub use suites::html::check_colour_pairs;
pub use version::ErrorRates;

/// A digest of this crate's source, which each run that it grades records.
pub const SOURCE_SHA256: &str = env!("GRADER_SOURCE_SHA256");
