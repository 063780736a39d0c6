//! Withholding single items of a run whose rows allow it. The rest goes out as a partial copy.

mod copy;
mod false_alarms;
mod flagged;
mod private;

pub(super) use copy::{
    CANNOT_SPLIT, Causes, Draft, copies, held, holds_every_file, is_needed, left_out, logged_with,
    published_copy, splits,
};
pub(super) use false_alarms::{clearance, cleared_now};
pub(super) use flagged::{CHECK, flagged, flagged_in};
pub(super) use private::PrivateItems;
