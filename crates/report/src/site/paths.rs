//! Where each file of a site lies. All of a run's lie side by side in one folder.

use counterfoil_format::object::Address;

/// The verifier for a browser, which lies beside the front page and in a disclosure.
pub const VERIFIER: &str = "verifier.html";
pub const FEED: &str = "feed.atom";

/// The style that all pages of answers share. It lies beside them.
pub const STYLE: &str = "style.css";

pub const REPORT: &str = ".html";
pub const COMPARISON: &str = "-comparison.html";
pub const PACK: &str = "-pack.zip";
/// What the names of the pages of answers, and of the spreadsheet, start with.
pub const ANSWERS: &str = "-answers";
pub const SPREADSHEET: &str = "-answers.xlsx";

/// One of a run's files, from another of them.
pub fn beside(run: &Address, end: &str) -> String {
    format!("{run}{end}")
}

/// The same from the top of the site.
pub fn of_run(run: &Address, end: &str) -> String {
    format!("run/{run}{end}")
}

/// The end of the name of a list's page, counted from 0.
pub fn list(name: &str, page: usize) -> String {
    format!("{ANSWERS}-{name}-{}.html", page + 1)
}

pub fn of_target(series: &Address) -> String {
    format!("target/{series}.html")
}
