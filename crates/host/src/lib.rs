//! All that touches the machine: the home folder, the disk, HTTP, the sandbox and progress bars.
//!
//! This crate is part of `counterfoil`, and has no stable interface of its own.

pub mod config;
pub mod disk;
pub mod home;
pub mod http;
pub mod progress;
pub mod sandbox;
pub mod secrets;
pub mod source;
pub mod spool;
pub mod stage;
