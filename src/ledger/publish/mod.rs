//! Writes the published layout: to a folder, a bucket, a pack or an archive's bag.
//!
//! Everything here that writes reads from a [`View`](crate::ledger::release::View), which decides
//! what may leave a ledger. `pull` goes the other way.

mod bag;
mod bucket;
mod bucket_error;
mod destination;
mod drawing;
mod fetch;
mod folder;
mod git_hosts;
mod pack;
mod pull;
mod update;
mod written;

pub use bag::{PACK as BAG_PACK, bag};
pub use destination::{Destination, destination};
pub use pack::pack;
pub use pull::{Pulled, pull};
pub use update::{Published, Update};
