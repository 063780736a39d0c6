//! The columns of a reply sheet.

use crate::workbook::{Column, Content};

pub const ID: &str = "id";
pub const REPLY: &str = "reply";
pub const IN_LOGS: &str = "in our logs";
pub const COMMENT: &str = "comment";
pub const RUN: &str = "run";
/// The id of the row that is about no single item.
pub const WHOLE: &str = "(whole audit)";

pub fn all() -> [Column; 11] {
    let column = |heading: &str, width, content| Column { heading: heading.into(), width, content };
    [
        column(ID, 16, Content::Shown),
        column("finding", 36, Content::Shown),
        column("question", 34, Content::Shown),
        column("answer", 50, Content::Shown),
        column("what is right", 36, Content::Shown),
        column(REPLY, 12, Content::Choice(&["confirmed", "disputed", "fixed"])),
        column(IN_LOGS, 13, Content::Choice(&["yes", "no"])),
        column(COMMENT, 44, Content::Typed),
        column("source", 50, Content::Shown),
        column("link", 28, Content::Link),
        column(RUN, 17, Content::Mark),
    ]
}

/// What ties a row to its run. The word keeps a spreadsheet from taking the digits for a number.
pub fn run_mark(run: &counterfoil_format::object::Address) -> String {
    format!("run {}", run.short())
}
