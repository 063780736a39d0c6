//! Writes the sheet on which an owner answers each finding.

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::Address;
use counterfoil_report::story::{Outcome, Story};
use counterfoil_report::table::Cells;
use counterfoil_report::words::{and, suite};

use super::columns::{self, WHOLE};
use crate::workbook::{self, shown};

const GUIDE: [&str; 7] = [
    "How to reply",
    "The first row is for the audit as a whole. Each other row is one answer that the audit marks as failing. Fill in only the rows that you wish to.",
    "Under “reply”, choose confirmed if the finding is right, disputed if it is not, or fixed if you have since put it right. Say why under “comment”.",
    "Under “in our logs”, say whether your own records show that the system gave this answer.",
    "Your reply is published with the audit, and does not change its result. Put no personal data in a comment. A comment on an item that is withheld stays back with it.",
    "Save the sheet as xlsx, ods or csv, and send it to the auditor. To sign it with your own key instead, run `counterfoil reply` and send the file that it writes.",
    "This file holds transcripts that have not been released. Keep it private.",
];

/// A workbook with a row for the whole audit, and then one for each failing item, the gravest first.
pub fn sheet(run: Address, story: &Story) -> Result<Vec<u8>> {
    let mark = columns::run_mark(&run);
    let mut rows = vec![[WHOLE, "", "", "", "", "", "", "", "", "", &mark].map(shown).into()];
    let mut failing =
        Vec::from_iter(story.items.iter().filter(|item| item.outcome() <= Outcome::Low));
    failing.sort_by_key(|item| item.outcome());
    for item in failing {
        let Cells { wrong, question, answer, right, source, link } =
            Cells::of(item, &story.sources);
        let suites = and(item.faults().iter().map(|mark| suite(&mark.suite)));
        let minor = if item.is_finding() { "" } else { ", which decides no verdict" };
        let finding = format!("Fails {suites}{minor}.\n{wrong}");
        let cells =
            [&*item.id, &finding, &question, &answer, &right, "", "", "", &source, &link, &mark];
        rows.push(cells.map(shown).into());
    }
    workbook::write("Reply", &GUIDE, &columns::all(), 1, &rows)
        .or_unfinished("cannot write the reply sheet")
}
