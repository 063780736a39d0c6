//! The published layout on a disk or a web server, and evidence written out as ordinary files.

mod folder;
mod http;
mod lay_out;
mod pack;
mod site_files;

pub use folder::{Folder, WRITTEN};
pub use http::Http;
pub use lay_out::{can_lay_out, lay_out};
pub use pack::Pack;
