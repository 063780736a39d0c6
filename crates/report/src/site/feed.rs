//! An Atom feed (RFC 4287) of releases, corrections, retractions and erasures.

use std::cmp::Reverse;

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::text;
use counterfoil_verify::findings::Fact;
use counterfoil_verify::release_state::ReleaseState;
use maud::{Markup, html};

use super::catalog::Catalog;
use super::headline::Headline;
use super::paths::{self, FEED};
use crate::words::run::Notice;
use crate::words::{capital, day};

/// How many releases the feed holds, and how many notices.
const NEWEST: usize = 100;

pub fn feed(catalog: &Catalog) -> Result<String> {
    let (mut releases, mut notices) = (Vec::new(), Vec::new());
    for (at, run) in catalog.runs.iter().enumerate() {
        let own = || run.entries.iter().copied().filter(|it| it.about == Some(*run.address()));
        releases.extend(own().find(|it| it.kind == Kind::Release).map(|it| (it, at)));
        let notes = own().filter(|it| matches!(it.kind, Kind::Correction | Kind::Retraction));
        // One erasure may log several objects.
        let erasure = run.entries.iter().copied().rfind(|it| it.kind == Kind::Erasure);
        notices.extend(notes.chain(erasure).map(|it| (it, at)));
    }
    let newest_first = |list: &mut Vec<(&Logged, usize)>| {
        list.sort_by_key(|(logged, at)| Reverse((logged.index, *at)));
    };
    for list in [&mut releases, &mut notices] {
        newest_first(list);
        list.truncate(NEWEST);
    }
    releases.append(&mut notices);
    newest_first(&mut releases);
    let entries = releases.iter().map(|(logged, at)| entry(catalog, logged, *at));
    let entries: Vec<Markup> = entries.collect::<Result<_>>()?;
    let updated = releases.iter().map(|(_, at)| updated(catalog, *at)).max().unwrap_or_default();
    let origin = catalog.view.origin();
    let feed = html! {
        feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en" {
            id { (id(origin, "")) }
            title { "Audits by " (xml(origin)) }
            updated { (updated) }
            author { name { (xml(origin)) } }
            link rel="self" type="application/atom+xml" href=(href(catalog, FEED)) {}
            link rel="alternate" type="text/html" href=(href(catalog, "index.html")) {}
            @for entry in entries { "\n" (entry) }
        }
    };
    Ok(format!("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n{}\n", feed.into_string()))
}

fn entry(catalog: &Catalog, logged: &Logged, at: usize) -> Result<Markup> {
    let run = &catalog.runs[at];
    let which = format!("{}, {}", catalog.target(run).name, day(run.graded));
    let sentence = |notice: &Notice| format!("{}: {}", capital(&notice.topic), notice.text);
    let (title, lines, changed) = if logged.kind == Kind::Release {
        let Headline { title, mut lines, flags, notices, .. } = Headline::of(catalog, at)?;
        let flags =
            flags.into_iter().map(|(_, words)| words).filter(|words| !title.contains(words));
        let flags = String::from_iter(flags.map(|words| format!(" ({words})")));
        lines.extend(notices.iter().map(sentence));
        lines.insert(0, format!("{title}."));
        (format!("{which}: {title}{flags}"), lines, updated(catalog, at))
    } else {
        let state = ReleaseState::of(catalog.view, *run.address(), [logged])?;
        let facts = state.notices(Some(&run.offered.run), true);
        let lines = facts.map(|fact| match fact {
            Fact::Erased { reason, .. } => format!("Some of its evidence was erased: {reason}"),
            other => sentence(&Notice::of(&other)),
        });
        (
            format!("{}: {which}", capital(&logged.kind.to_string())),
            lines.collect(),
            logged.claimed(),
        )
    };
    Ok(html! {
        entry {
            id { (id(catalog.view.origin(), &format!("{} {}", run.address(), logged.index))) }
            title { (xml(&title)) }
            published { (logged.claimed()) }
            updated { (changed) }
            category term=(logged.kind) {}
            link rel="alternate" type="text/html" href=(href(catalog, &paths::of_run(run.address(), paths::REPORT))) {}
            summary { (xml(&lines.join(" "))) }
        }
    })
}

/// When the log last said anything of a run.
fn updated(catalog: &Catalog, at: usize) -> jiff::Timestamp {
    catalog.runs[at].entries.iter().map(|logged| logged.claimed()).max().unwrap_or_default()
}

/// Without the site's address, a reader resolves the link against the feed's own.
fn href(catalog: &Catalog, path: &str) -> String {
    catalog.url.as_ref().map_or(path.into(), |url| format!("{}/{path}", url.trim_end_matches('/')))
}

/// A UUID of version 8 (RFC 9562), which stays the same if the site moves.
fn id(origin: &str, name: &str) -> String {
    let hex = Address::of(format!("{origin}\n{name}").as_bytes()).to_string();
    let parts = [0..8, 8..12, 13..16, 17..20, 20..32].map(|range| &hex[range]);
    format!("urn:uuid:{}-{}-8{}-8{}-{}", parts[0], parts[1], parts[2], parts[3], parts[4])
}

/// XML cannot hold control codes, or these two characters.
fn xml(words: &str) -> String {
    text::line(words).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
