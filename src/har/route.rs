//! Which request carried the question, and which replies the answer.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use toml::Table;

use super::answer::{self, Found};
use super::file::{Body, Exchange, Har};
use super::likeness::{ENOUGH, Typed};
use super::{json, known, reading};
use crate::record::random::random_part;
use crate::record::rehearsal;

const BY_COMMAND: &str = "A `command` adapter can ask such a system: see docs/exchanges.md";

/// Each request is given by its place among the exchanges.
pub struct Route {
    pub asking: usize,
    /// The request whose reply had the answer, or each poll for it. It may be the one that asked.
    pub answering: Vec<usize>,
    /// The keys that read that reply.
    pub reading: Table,
    pub poll: Option<Table>,
    pub unsure: Vec<String>,
}

/// The requests that carry the question.
pub fn asking(har: &Har, asked: &Typed) -> Result<Vec<usize>> {
    let carries = |exchange: &Exchange| {
        let has = |fields| {
            json::leaves(fields)
                .iter()
                .any(|leaf| leaf.value.as_str().is_some_and(|text| asked.is_in(text)))
        };
        has(exchange.fields()) || has(&exchange.query())
    };
    let found = Vec::from_iter((0..har.exchanges.len()).filter(|at| carries(&har.exchanges[*at])));
    let is_unfit =
        |exchange: &&Exchange| matches!(&exchange.body, Body::Other(text) if asked.is_in(text));
    match har.exchanges.iter().find(is_unfit) {
        _ if found.iter().any(|at| har.exchanges[*at].method != "GET") => Ok(found),
        Some(Exchange { number, .. }) => bail!(
            Input,
            "request {number} carries the question, but as neither JSON nor a plain form, which is all that `record` sends. {BY_COMMAND}"
        ),
        None if !found.is_empty() => Ok(found),
        None if har.has_socket => bail!(
            Input,
            "no request carries the question, and the page opened a WebSocket, which `record` does not speak. {BY_COMMAND}"
        ),
        None => bail!(
            Input,
            "none of its {} carries the question. Give --asked exactly as you typed it, and open the Network tab before you ask",
            text::count(har.exchanges.len(), "request")
        ),
    }
}

pub fn find(har: &Har, asking: &[usize], asked: &Typed, answered: &Typed) -> Result<Route> {
    let exchanges = &har.exchanges;
    let replies = |series: &[usize]| Vec::from_iter(series.iter().map(|at| &exchanges[*at]));
    let mut best: Option<(Vec<usize>, Found)> = None;
    for series in series(exchanges, asking) {
        // A later reply that has no more of the answer only repeats it.
        if let Some(found) = answer::find(&replies(&series), asked, answered)
            && best.as_ref().is_none_or(|(_, best)| found.share > best.share + 0.05)
        {
            best = Some((series, found));
        }
    }
    let Some((answering, found)) = best else { return without_answer(har, asking) };
    let (replies, mut unsure) = (replies(&answering), Vec::new());
    let last = answering[answering.len() - 1];
    let ask = match asking.contains(&last) {
        true => last,
        false => asker(exchanges, asking, last),
    };
    let frames = || replies.iter().flat_map(|reply| &reply.frames);
    let reads = |keys: &Table| {
        let read = rehearsal::read(keys, frames(), &asked.text).ok();
        read.filter(|(text, _)| answered.share_in(text) >= ENOUGH.max(found.share - 0.05))
    };
    let preset = known::preset(&exchanges[ask]).filter(|_| ask == last).map(rehearsal::reading_of);
    let reading = match preset.transpose()?.filter(|keys| reads(keys).is_some()) {
        Some(keys) => keys,
        None => reading::of(&found, &replies, [asked, answered], &mut unsure),
    };
    match reads(&reading) {
        None => unsure.push("`answer` does not give back the saved answer. Correct it before you record.".into()),
        Some((_, left_out)) if !left_out.is_empty() => unsure.push(format!(
            "The reply has other text, which will not be graded, at {}. Add it to `answer` if the page shows it, or else to `ignore`.",
            text::some_of(left_out.iter().map(|place| without_ids(place)))
        )),
        Some(_) => {}
    }
    let is_polled = ask != last && !exchanges[last].is_stream();
    let poll = is_polled.then(|| reading::poll(&found, &replies, &mut unsure));
    let others =
        Vec::from_iter(asking.iter().filter(|at| **at != ask).map(|at| exchanges[*at].number));
    if !others.is_empty() {
        unsure.push(format!(
            "These requests of the file also carried the question, and are not repeated: {}.",
            text::some_of(others)
        ));
    }
    if exchanges[..ask]
        .iter()
        .any(|earlier| earlier.method != "GET" && earlier.is_like(&exchanges[ask]))
    {
        unsure.push("The page had sent something to the same address before, so this may not be a conversation's first question. If it was not, save the file again from a new one.".into());
    }
    Ok(Route { asking: ask, answering, reading, poll, unsure })
}

/// A path with `*` for each key that may be data.
fn without_ids(path: &str) -> String {
    let keys = path.split('.').map(|key| if random_part(key).is_some() { "*" } else { key });
    Vec::from_iter(keys).join(".")
}

/// The replies that could hold the answer, the likeliest first: that to each request that asked, then
/// each later request with its repeats, then streams that were already open.
fn series(exchanges: &[Exchange], asking: &[usize]) -> Vec<Vec<usize>> {
    let others =
        || (0..exchanges.len()).filter(|at| !asking.contains(at) && exchanges[*at].succeeded());
    let mut later: Vec<Vec<usize>> = Vec::new();
    for at in others().filter(|at| *at > asking[0]) {
        let is_poll = |own: &&mut Vec<usize>| {
            exchanges[own[0]].is_like(&exchanges[at]) && !exchanges[at].is_stream()
        };
        match later.iter_mut().find(is_poll) {
            Some(polls) => polls.push(at),
            None => later.push(vec![at]),
        }
    }
    // A long poll may have begun before the question, too.
    let open =
        others().filter(|at| *at < asking[0] && !exchanges[*at].reply_type.contains("html")).rev();
    let own = asking.iter().copied().filter(|at| exchanges[*at].succeeded());
    own.map(|at| vec![at]).chain(later).chain(open.map(|at| vec![at])).collect()
}

/// Of the requests that carried the question, the one that the answer's request follows from.
fn asker(exchanges: &[Exchange], asking: &[usize], answering: usize) -> usize {
    let url = &exchanges[answering].url;
    let nearness = |at: &usize| {
        let own = &exchanges[*at];
        let shared = own.url.path().bytes().zip(url.path().bytes()).take_while(|(a, b)| a == b);
        (own.succeeded(), own.url.origin() == url.origin(), *at < answering, shared.count())
    };
    asking.iter().copied().max_by_key(nearness).unwrap_or(asking[0])
}

/// Chrome does not save a stream that the page closed itself. A known system can be read all the same.
fn without_answer(har: &Har, asking: &[usize]) -> Result<Route> {
    let is_unsaved = |exchange: &Exchange| exchange.frames.is_empty() && exchange.status != 204;
    for (&at, exchange) in asking.iter().map(|at| (at, &har.exchanges[*at])) {
        if let Some(preset) =
            known::preset(exchange).filter(|_| is_unsaved(exchange) && exchange.status < 300)
        {
            let unsure = vec![format!(
                "The browser did not save the reply. The request looks like one for the preset `{preset}`, so the answer is read as that does. Check the first recorded answer."
            )];
            let reading = rehearsal::reading_of(preset)?;
            return Ok(Route { asking: at, answering: vec![at], reading, poll: None, unsure });
        }
    }
    let asked = || asking.iter().map(|at| &har.exchanges[*at]);
    let streams = har.exchanges.iter().filter(|exchange| exchange.is_stream());
    if let Some(failed) = asked().next().filter(|_| asked().all(|own| own.status >= 300)) {
        bail!(
            Input,
            "request {} carries the question, but got the status {}, and not an answer. Ask again in the browser until the page answers, and save a new file",
            failed.number,
            failed.status
        );
    } else if let Some(unsaved) = streams.chain(asked()).find(|exchange| is_unsaved(exchange)) {
        bail!(
            Input,
            "no reply holds the answer, and that to request {} was not saved. Chrome and Edge leave some streams out; save the file from Firefox",
            unsaved.number
        );
    } else if har.has_socket {
        bail!(
            Input,
            "no reply holds the answer, and the page opened a WebSocket, which `record` does not speak. {BY_COMMAND}"
        );
    }
    bail!(
        Input,
        "no reply holds the answer. Give --answered as the page showed it, and save the file only once the answer is whole"
    )
}
