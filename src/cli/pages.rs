//! The pages of `show` and `verify`. Each comes with whether it is confidential.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Address, Kind, kind_of};
use counterfoil_harnesses::HARNESSES;
use counterfoil_report::history::{Event, RunDetails};
use counterfoil_report::html::{self, Frame};
use counterfoil_verify::{Verification, Verifications};

use super::Context;
use super::forms::{source_word, trust_words};
use crate::history::{are_public, bar_on_page};
use crate::sources::Opened;

/// What the user named, which the page's command names again.
pub(super) struct Invocation<'a> {
    pub source: Option<&'a str>,
    pub harness: bool,
}

pub(super) fn run(
    context: &Context,
    opened: &Opened,
    address: Address,
    source: Option<&str>,
) -> Result<(String, bool)> {
    if opened.source().encoded(&address)?.is_some_and(|bytes| kind_of(&bytes) != Ok(Kind::Run)) {
        bail!(Input, "only a run has a page; `counterfoil log --kind run` lists them");
    }
    let details = RunDetails::of(
        opened.source(),
        HARNESSES,
        &context.history_around(opened, address)?,
        address,
    )?;
    let frame = Invocation { source, harness: false }.frame(address);
    let bar = bar_on_page(opened, &details.event)?;
    Ok((html::run(&details, bar, &frame), details.event.confidential))
}

pub(super) fn verification(
    context: &Context,
    opened: &Opened,
    verification: &Verification,
    named: &Invocation,
) -> (String, bool) {
    let event = event(context, opened, verification.run);
    let page = html::verification(verification, event.as_ref(), &named.frame(verification.run));
    (page, event.is_none_or(|event| event.confidential))
}

pub(super) fn verifications(
    context: &Context,
    opened: &Opened,
    all: &Verifications,
    named: &Invocation,
) -> (String, bool) {
    let runs = all.runs.iter().map(|run| run.run).collect();
    let confidential = !are_public(opened, &runs).unwrap_or_else(|error| {
        context.note(format_args!("cannot tell whether every run is released: {error}"));
        false
    });
    let frame = Frame { command: named.verify_all(), ..Frame::default() };
    (html::verifications(all, confidential, &frame), confidential)
}

impl Invocation<'_> {
    /// The command that verifies every run of the source.
    pub fn verify_all(&self) -> String {
        let source =
            self.source.map(|source| format!(" {}", source_word(source))).unwrap_or_default();
        format!("counterfoil verify{source} --all{}", trust_words([], 1, self.harness))
    }

    fn frame(&self, run: Address) -> Frame {
        let command =
            format!("counterfoil verify {run}{}", trust_words(self.source, 1, self.harness));
        Frame { command, ..Frame::default() }
    }
}

/// A run's place in its log. If that cannot be read, its verification says why.
fn event(context: &Context, opened: &Opened, run: Address) -> Option<Event> {
    context
        .history_around(opened, run)
        .ok()?
        .events
        .into_iter()
        .find(|event| event.entry.address == run)
}
