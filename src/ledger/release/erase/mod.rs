//! Destroys an object, a file or single items for good.

mod effects;
mod items;
mod steps;
mod text;

pub use effects::{Erasing, Holder};
pub use items::ErasingItems;
