//! Self-contained pages for a reader who is not a programmer.
//!
//! A page needs no script and makes no request, and its own policy forbids both, except that a
//! site's pages of answers may search each other, and share a stylesheet. Each is drawn from plain data, so it can show
//! nothing that its caller did not hand over.

mod answers;
mod chart;
mod comparison;
pub(crate) mod exchange;
mod history;
pub mod parts;
mod review;
mod run;
mod scores;
mod verification;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_format::object::Address;
use counterfoil_format::text;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub use comparison::comparison;
pub use history::{history, item};
pub use run::run;
pub(crate) use run::{Surroundings, run_among, which};
pub use verification::{verification, verifications};

use crate::words::CONFIDENTIAL;

pub(crate) const STYLE: &str = include_str!("style.css");

/// The words of a command that stand for what its reader must bring.
const PLACEHOLDERS: [(&str, &str); 4] = [
    ("URL", "the address of this site."),
    (
        "KEY",
        "the auditor’s public key. Get it from them directly, not from a page or a file that came with the evidence.",
    ),
    ("OTHER_KEY", "the key of the second log."),
    ("YOUR_COPY", "your own copy of the grading code, or its address once you have read it."),
];

/// What surrounds a page's own content.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    /// The command that checks the page. A page with none has no such section.
    pub command: String,
    /// The label and address of each link in the header.
    pub links: Vec<(String, String)>,
    /// The address of a run's own page, on a site that has them.
    pub run_href: Option<fn(&Address) -> String>,
    /// What tells it from other pages about the same thing, in its title.
    pub which: String,
    /// The address of the site's feed.
    pub feed: Option<String>,
    /// The one script that it may run, which may read the site's other pages.
    pub script: Option<&'static str>,
    /// The address of a file that holds its style, which it then does not hold itself.
    pub stylesheet: Option<&'static str>,
}

/// A page's own content.
pub struct Page<'a> {
    /// What sort of page it is, such as `Audit report`.
    pub kind: &'a str,
    /// What it is about, such as a target's name.
    pub title: &'a str,
    pub confidential: bool,
    pub body: Markup,
}

/// A whole document.
pub fn page(page: Page, frame: &Frame) -> String {
    let mark = if page.confidential { "Confidential: " } else { "" };
    let allowed = frame.script.map(|script| {
        let hash = BASE64_STANDARD.encode(Sha256::digest(script));
        format!("; script-src 'sha256-{hash}'; connect-src 'self'")
    });
    let policy = format!(
        "default-src 'none'; style-src {}'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'{}",
        frame.stylesheet.map_or("", |_| "'self' "),
        allowed.unwrap_or_default()
    );
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                @if page.confidential { meta name="robots" content="noindex"; }
                // Without an icon of its own, a browser would ask the server for one.
                link rel="icon" href="data:,";
                title { (mark) (text::line(page.kind)) ": " (text::line(page.title)) @if !frame.which.is_empty() { ", " (text::line(&frame.which)) } }
                @if let Some(feed) = &frame.feed { link rel="alternate" type="application/atom+xml" title="Releases and corrections" href=(feed); }
                @if let Some(href) = frame.stylesheet { link rel="stylesheet" href=(href); } @else { style { (PreEscaped(STYLE)) } }
            }
            body.confidential[page.confidential] {
                header {
                    @if page.confidential { p.stamp { strong { "Confidential." } " " (CONFIDENTIAL) } }
                    div.masthead {
                        span.brand { "Counterfoil" }
                        @if !frame.links.is_empty() {
                            nav aria-label="Site" { @for (label, href) in &frame.links { a href=(href) { (parts::name(label)) } } }
                        }
                    }
                }
                main {
                    h1 { span.kind { (text::line(page.kind)) } " " (parts::name(page.title)) }
                    (page.body)
                    @if !frame.command.is_empty() {
                        section.check {
                            h2 { "Check it yourself" }
                            p { "Anyone could have written this page, so it proves nothing. This command works from the sealed evidence:" }
                            (parts::command(&frame.command))
                            @for (word, meaning) in PLACEHOLDERS {
                                @if frame.command.split(' ').any(|own| own == word) { p.note { (word) " is " (meaning) } }
                            }
                        }
                    }
                }
                @if let Some(script) = frame.script { script { (PreEscaped(script)) } }
            }
        }
    };
    document.into_string()
}
