//! Records a live chat system against a plan that is logged first, and asks a model to judge it.
//!
//! The log shows the order. Each entry below is about the subject of the one above it:
//!
//! ```text
//! plan                          the dataset, judge, harness and method
//! └ attempt                     before the first request
//!   └ recording or unfinished   the answers and the run log
//!     ├ dataset                 the raw exchanges, as originals
//!     └ judge                   with a model's judgments
//! ```
//!
//! A `target` makes a `session` over the items. Each item has a `conversation`, whose turns take the
//! `step`s of the adapter through the `caller`. Each `reply` is cut into `frames`, and the step's
//! `reading` puts those together as an `answer`.

mod adapter;
mod allowance;
mod answer;
mod attempt;
mod blocks;
mod caller;
mod client;
mod command;
mod consent;
mod conversation;
mod cookies;
mod events;
mod frames;
mod journal;
mod judge;
mod judge_queue;
mod keys;
mod left_out;
mod link;
mod lookup;
mod model;
mod originals;
mod pace;
mod passages;
mod pick;
pub mod pilot;
mod presets;
pub(crate) mod random;
mod reading;
mod redact;
pub(crate) mod rehearsal;
mod reply;
mod resume;
mod robots;
mod session;
mod setup;
mod step;
mod target;
mod template;
mod web;
mod window;

pub use attempt::{Recorded, record, recover};
pub use judge::{Judged, forget, judge};
pub use lookup::{
    add_judgments, exchanges_quoting, latest, plan_of, planned_rules, raw_exchanges, run_log,
};
pub use pace::Interrupt;
pub use resume::Earlier;
pub use setup::{Planned, Preview, Setup};
pub use target::{Asked, Target};
