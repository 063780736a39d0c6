//! The front page, and the page that says how to verify.

use counterfoil_format::error::Result;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::text::count;
use maud::{Markup, html};

use super::catalog::Catalog;
use super::headline::Headline;
use super::paths::{self, FEED, VERIFIER};
use crate::html::parts::{self, badge, code, command, name};
use crate::html::{Page, page};
use crate::words::day;

/// How many runs the front page lists. Each target's page has all of its own.
pub const NEWEST: usize = 100;

pub fn index(catalog: &Catalog) -> Result<String> {
    let (runs, others) = (catalog.runs.len(), catalog.view.other_runs());
    let newest = (0..runs).rev().take(NEWEST).map(|at| row(catalog, at));
    let newest: Vec<Markup> = newest.collect::<Result<_>>()?;
    let mut targets = Vec::from_iter(&catalog.targets);
    targets.sort_by_key(|(_, target)| &target.name);
    let body = html! {
        p.dateline {
            "This ledger has released " (count(runs, "audit")) " of " (count(targets.len(), "chat system")) ". "
            "Anyone can " a href="verify.html" { "reproduce them from the evidence" } "."
            @if others > 0 { " Its log also holds the hashes of " (count(others, "other run")) ", not released." }
            " Follow releases and corrections with " a href=(FEED) { "the Atom feed" } "."
        }
        @if runs > 0 {
            section { h2 { "Newest audits" } @for row in newest { (row) } }
            section {
                h2 { "Each system over time" }
                ul { @for (series, target) in targets {
                    li { a href=(paths::of_target(series)) { (name(&target.name)) } ": " (count(target.runs.len(), "audit")) }
                } }
            }
        }
    };
    let command = format!("counterfoil verify {} --all --key KEY", catalog.url_word());
    Ok(top_page(catalog, "Published audits", body, command))
}

fn row(catalog: &Catalog, at: usize) -> Result<Markup> {
    let (run, headline) = (&catalog.runs[at], Headline::of(catalog, at)?);
    Ok(html! {
        article class={ "card audit " (parts::class(headline.tone)) } {
            h3 { a href=(paths::of_run(run.address(), paths::REPORT)) { (name(&catalog.target(run).name)) ", " (day(run.graded)) } }
            p.tag { (badge((headline.tone, &headline.word))) @for (tone, words) in &headline.flags { (badge((*tone, words))) } (code(run.address().short())) }
            p { strong { (name(&headline.title)) "." } @for line in &headline.lines { " " (name(line)) } }
            @for notice in &headline.notices { (parts::told(notice, html! {})) }
            @if run.baseline.is_some() { p { a href=(paths::of_run(run.address(), paths::COMPARISON)) { "Compare it with the audit before" } } }
        }
    })
}

fn top_page(catalog: &Catalog, title: &str, body: Markup, command: String) -> String {
    let kind = catalog.view.origin();
    page(Page { kind, title, confidential: false, body }, &catalog.frame("", command))
}

pub fn how_to_verify(catalog: &Catalog, key: &VerifierKey) -> String {
    let url = catalog.url_word();
    let body = html! {
        p { "These pages prove nothing. The files beside them do: a signed log, and the evidence behind each report." }
        section {
            h2 { "In a browser" }
            p {
                "Open " a href=(VERIFIER) { "the verifier" } ", and give it the auditor’s key and the address of an audit’s page. There is nothing to install. "
                "That copy comes from the auditor, so for a check that owes nothing to them, use " (code(VERIFIER)) " from Counterfoil’s own release."
            }
        }
        section {
            h2 { "With the command" }
            ol {
                li { "Install " (code("counterfoil")) " from its own source, not from the auditor." }
                li {
                    "Get the auditor’s public key by another route than this site. This site says that it is:"
                    (command(&key.to_string()))
                }
                li {
                    "Check every released audit, with that key in place of KEY"
                    @if catalog.url.is_none() { ", and this site’s address in place of URL" } ":"
                    (command(&format!("counterfoil verify {url} --all --key KEY")))
                }
                li {
                    "To keep a copy that shows if the log is ever rewritten:"
                    (command(&format!("counterfoil pull {url} --key KEY --ledger mirror")))
                }
            }
            p { "If other code than the built-in grader graded an audit, you are shown how to read that code, and then vouch for it with " (code("--harness")) "." }
        }
        section {
            h2 { "What the answer means" }
            (parts::facts([
                ("reproduced", "The report follows from the sealed evidence, byte for byte."),
                ("equivalent", "The scores follow from the evidence. The grading code never repeats its bytes."),
                ("partial", "Every published answer was graded again with the same result. Some answers are withheld, and their marks are the auditor’s word."),
                ("inconclusive", "Nothing was found wrong, but something was withheld, erased or out of reach."),
                ("failed", "The evidence does not bear the report out, or the auditor has retracted it."),
            ].map(|(status, meaning)| (status, Some(html! { (meaning) })))))
            p { "No replay can show that the answers came from the named system, that the questions were fair, or that no attempt was left out of the log. To test the first, ask the system again with " code { "counterfoil recheck" } "." }
        }
    };
    top_page(catalog, "How to verify", body, String::new())
}
