//! What sealing and verifying need from a harness, and the built-in grader as one.

mod adapter;
pub mod builtin;
pub mod bundle;
pub mod by_line;
mod evidence;
mod partial_copy;
mod properties;
mod replay;
pub mod settings;
pub mod transcript;

pub use adapter::{Adapter, Harnesses, OwnCopy, Suspect};
pub use evidence::{Evidence, Partial, TreeFiles, Trees, parse_json};
pub use partial_copy::PartialCopy;
pub use properties::Properties;
pub use replay::{Agreement, Replay, ReplayOptions, SecretScan};
pub use transcript::{Question, Transcript};
