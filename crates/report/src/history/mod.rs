//! A target over time: every recording and run that its log holds, finished or not.
//!
//! A history shows what the log and its runs state. It verifies nothing.

mod entries;
mod event;
mod events;
mod item;
mod later_withheld;
mod method;
mod reviews;
mod run_details;
mod target;
mod trend;
mod warnings;

pub(crate) use entries::recordings;
pub use entries::{entries, start_of, targets};
pub use event::{Absence, BarMove, Dated, Event, State};
pub use events::events;
pub use item::{Answer, ItemHistory, Mark};
pub use later_withheld::LaterWithheld;
pub use method::yardsticks;
pub use run_details::RunDetails;
pub use target::History;
pub use trend::{Direction, Point, Trend};
