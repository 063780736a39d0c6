//! The report that a system's owner is sent. It opens from a folder, with no network and no script.

use maud::html;

use crate::history::RunDetails;
use crate::html::parts::facts;
use crate::html::{Frame, Surroundings, run_among};
use crate::site::VERIFIER;
use crate::words::run::MovedBar;

pub const REPORT: &str = "report.html";
pub const SHEET: &str = "reply.xlsx";

/// How many failing items the report shows.
const FINDINGS: usize = 500;

/// `pack` and `note` are the names of those files.
pub fn report(details: &RunDetails, bar: Option<MovedBar>, pack: &str, note: &str) -> String {
    let file = |name: &str, what: &str| Some(html! { a href=(name) { (name) } " " (what) });
    let around = Surroundings {
        onward: html! { p.onward { a href=(SHEET) { "Answer these findings in the spreadsheet" } a href="#files" { "Check this report" } } },
        sections: html! {
            section.links #files {
                h2 { "The other files in this folder" }
                (facts([
                    ("Cover note", file(note, "says when this audit may be published, and gives the auditor’s key.")),
                    ("Findings", file(SHEET, "has a row for each finding, with room for your reply.")),
                    ("Evidence", file(pack, "holds every question and answer. Do not unpack it.")),
                    ("Verifier", file(VERIFIER, "checks the findings against that evidence, in your browser. It needs no network, and installs nothing.")),
                ]))
            }
        },
        most: FINDINGS,
        elsewhere: html! { "The spreadsheet lists them all." },
        ..Surroundings::of_bar(bar)
    };
    run_among(details, &Frame::default(), &around)
}
