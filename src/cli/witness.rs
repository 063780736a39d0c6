//! `witness` and `timestamp`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::text::count;
use counterfoil_format::witness::Policy;
use counterfoil_host::{disk, http};
use counterfoil_report::terminal::{BAD, BOLD, GOOD, UNSURE, cell, plain};
use counterfoil_verify::memory::Memory;
use counterfoil_verify::source::{Log, Source};
use counterfoil_verify::timeline::{Timeline, Trusted};
use serde_json::json;

use super::Context;
use super::forms::check_output;
use super::next::Next;
use super::parse::{parse_file, parse_key, parse_policy, parse_roots};
use crate::ledger::witness::collect::Head;
use crate::ledger::witness::cosign;
use crate::ledger::witness::offline::{Reply, Request};

/// Have outside witnesses sign the state of your log, or be one for someone else
///
/// With no subcommand, it sends the checkpoint to each pinned witness that has a URL. A witness
/// learns the log's origin, size and hashes, and nothing of what was sealed.
#[derive(Args)]
#[command(after_help = "Examples:
  counterfoil trust WITNESS_KEY --url https://witness.example.org && counterfoil witness
  counterfoil witness --policy witnesses.txt
  counterfoil witness request -o request.json")]
pub(super) struct Witness {
    /// Send to the witnesses in this tlog-policy file instead
    #[arg(long, value_name = "FILE", value_parser = parse_policy)]
    policy: Option<Policy>,
    #[command(subcommand)]
    step: Option<Step>,
}

#[derive(Subcommand)]
enum Step {
    /// Write the file to send to a witness that has no server
    #[command(after_help = "Example:\n  counterfoil witness request -o request.json")]
    Request {
        /// [default: request-SIZE.json]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// The size that the witness cosigned last, if it asks for this
        #[arg(long, value_name = "SIZE")]
        since: Option<u64>,
    },
    /// As a witness, cosign a request if it extends what you signed last
    #[command(
        after_help = "Example:\n  counterfoil witness cosign request.json --key AUDITOR_KEY -o reply.json"
    )]
    Cosign {
        file: PathBuf,
        /// [default: FILE, ending in .cosigned.json]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// The log's verifier key; needed once [default: your pins]
        #[arg(long = "key", value_name = "KEY", value_parser = parse_key)]
        keys: Vec<VerifierKey>,
        /// The name for your witness key, if you have none yet
        #[arg(long)]
        name: Option<String>,
    },
    /// Keep the cosignature that a witness sent back
    #[command(after_help = "Example:\n  counterfoil witness import reply.json")]
    Import { file: PathBuf },
    /// As a witness, show your key, making it if you have none
    #[command(after_help = "Example:\n  counterfoil witness key --name oversight.example.gov")]
    Key {
        /// Its public name, which cannot be changed later [default: a random one]
        #[arg(long)]
        name: Option<String>,
    },
    /// Check and list the ledger's cosignatures and time tokens
    #[command(after_help = "Example:\n  counterfoil witness list")]
    List,
}

/// Have a time authority (RFC 3161) certify that the log exists today
#[derive(Args)]
#[command(
    after_help = "Example:\n  counterfoil timestamp https://tsa.example.org --time-root root.pem"
)]
pub(super) struct Timestamp {
    /// The time authority. It learns only a hash
    url: String,
    /// Keep the token only if a certificate in this file vouches for it
    #[arg(long = "time-root", value_name = "FILE")]
    roots: Vec<PathBuf>,
}

impl Witness {
    pub fn run(self, context: &Context) -> Result<u8> {
        match self.step {
            None => return send(context, self.policy),
            Some(_) if self.policy.is_some() => {
                bail!(Input, "--policy goes with `witness` alone, not with a subcommand")
            }
            Some(Step::Request { output, since }) => request(context, output, since)?,
            Some(Step::Cosign { file, output, keys, name }) => {
                let output = output.unwrap_or_else(|| file.with_extension("cosigned.json"));
                check_output(&output, "json")?;
                cosign(context, &file, &output, &keys, name.as_deref())?;
            }
            Some(Step::Import { file }) => import(context, &file)?,
            Some(Step::Key { name }) => {
                let key = cosign::witness_key(&context.home()?, name.as_deref())?;
                context.emit(&json!({ "key": key }), |screen| {
                    screen.line(&key);
                })?;
            }
            Some(Step::List) => list(context)?,
        }
        Ok(0)
    }
}

impl Timestamp {
    pub fn run(self, context: &Context) -> Result<u8> {
        let (url, roots, ledger) =
            (http::parse_url(&self.url)?, parse_roots(&self.roots)?, context.ledger()?);
        let pinned = Trusted::default().or_pinned(&context.home()?)?.time_roots;
        let head = Head::of(&ledger)?;
        let (token, size) = (head.timestamp(&url, &roots)?, head.checkpoint.size);
        let (time, authority) = (token.time(), token.authority());
        let trusted = token.chains_to(&[roots, pinned].concat()).is_ok();
        context.emit(
            &json!({ "size": size, "time": time, "authority": authority, "trusted": trusted }),
            |screen| {
                screen.line(format_args!(
                    "{authority} says that the log's first {} existed by {time}.",
                    count(size, "entry")
                ));
            },
        )?;
        if !trusted {
            context.note("no root that you have pinned vouches for this authority; `counterfoil trust ROOT.pem` pins one, and verifiers name it with --time-root");
        }
        warn_of_clock(context, &head, size, time)?;
        context.next(Next::publish_again());
        Ok(0)
    }
}

/// Exits 0 if the policy's quorum cosigned or, with no quorum, if every witness did.
fn send(context: &Context, policy: Option<Policy>) -> Result<u8> {
    let ledger = context.ledger()?;
    let pinned = context
        .home()?
        .pins()?
        .witnesses
        .into_iter()
        .map(|(key, url)| counterfoil_format::witness::Witness { key, url });
    let mut servers =
        policy.as_ref().map_or_else(|| pinned.collect(), |policy| policy.witnesses.clone());
    servers.retain(|witness| witness.url.is_some());
    for name in policy.iter().flat_map(|policy| &policy.unsupported) {
        context.note(format_args!("{name} is not asked, since its type of key is not supported"));
    }
    if servers.is_empty() {
        bail!(
            Input,
            "no witness has a URL; add one with `counterfoil trust WITNESS_KEY --url URL` or in a --policy file, or use `counterfoil witness request`"
        );
    }
    let head = Head::of(&ledger)?;
    let (answers, size) = (head.send(&servers)?, head.checkpoint.size);
    let answers = Vec::from_iter(servers.iter().map(|witness| &witness.key).zip(answers));
    let listed = answers.iter().map(|(key, answer)| match answer {
        Ok(cosignature) => json!({ "key": key, "time": cosignature.time() }),
        Err(error) => json!({ "key": key, "error": error.to_string() }),
    });
    let known = (&ledger as &dyn Source).witnessed()?;
    let quorum = policy.and_then(|policy| policy.is_met(|key| known.last_size(key) == size));
    context.emit(
        &json!({ "size": size, "witnesses": Vec::from_iter(listed), "quorum": quorum }),
        |screen| {
            let rows = answers.iter().map(|(key, answer)| match answer {
                Ok(cosignature) => {
                    vec![cell(GOOD, "cosigned"), plain(key.short()), plain(cosignature.time())]
                }
                Err(error @ Error::Refuted(_)) => {
                    vec![cell(BAD, "refused"), plain(key.short()), plain(error)]
                }
                Err(error) => vec![cell(UNSURE, "no answer"), plain(key.short()), plain(error)],
            });
            screen.line(format_args!("The checkpoint of {}:", count(size, "entry"))).table(rows);
            if let Some(met) = quorum {
                screen.line(format_args!(
                    "The policy's quorum is {}.",
                    if met { "met" } else { "not met" }
                ));
            }
        },
    )?;
    if let Some(time) =
        answers.iter().filter_map(|(_, answer)| Some(answer.as_ref().ok()?.time())).min()
    {
        warn_of_clock(context, &head, size, time)?;
        context.next(Next::publish_again());
    }
    let refuted = answers.iter().any(|(_, answer)| matches!(answer, Err(Error::Refuted(_))));
    let enough = quorum.unwrap_or(answers.iter().all(|(_, answer)| answer.is_ok()));
    Ok(match (refuted, enough) {
        (true, _) => 1,
        (false, true) => 0,
        (false, false) => 3,
    })
}

fn request(context: &Context, output: Option<PathBuf>, since: Option<u64>) -> Result<()> {
    let ledger = context.ledger()?;
    let head = Head::of(&ledger)?;
    let (size, key) = (head.checkpoint.size, head.checkpoint.key());
    let output = output.unwrap_or_else(|| format!("request-{size}.json").into());
    check_output(&output, "json")?;
    disk::write(&output, &head.request(since)?.encode()?)?;
    context.emit(&json!({ "file": output.to_string_lossy(), "size": size, "key": key }), |screen| {
        screen.line(format_args!("Wrote {}, for the log's first {}. It holds no names and no content.", output.display(), count(size, "entry")));
        screen.line("The witness answers it with `counterfoil witness cosign FILE --key KEY`, and needs this key by another route:");
        screen.blank().line(format_args!("  {key}"));
    })
}

fn cosign(
    context: &Context,
    file: &Path,
    output: &Path,
    keys: &[VerifierKey],
    name: Option<&str>,
) -> Result<()> {
    let request = parse_file(file, Request::decode)?;
    let signed = cosign::cosign(&context.home()?, &request, keys, name)
        .map_err(|error| error.about(file.display()))?;
    disk::write(output, &signed.reply.encode()?)?;
    let (head, key, time) = (&signed.head, signed.cosignature.key(), signed.cosignature.time());
    let entries = signed.entries.iter().map(|logged| {
        json!({ "index": logged.index, "kind": logged.kind, "address": logged.subject, "claimed": logged.claimed() })
    });
    let value = json!({
        "file": output.to_string_lossy(), "origin": head.origin, "size": head.size, "previous": signed.previous,
        "key": key, "time": time, "entries": Vec::from_iter(entries),
    });
    context.emit(&value, |screen| {
        let new = count(head.size - signed.previous, "entry");
        screen.line(format_args!(
            "Cosigned {} at size {}, with {new} that you had not seen:",
            head.origin, head.size
        ));
        screen.table(signed.entries.iter().map(|logged| {
            vec![
                plain(logged.index),
                plain(logged.claimed()),
                plain(logged.kind),
                plain(logged.subject),
            ]
        }));
        screen.line(format_args!(
            "Send {} back. Verifiers need your key, from you:",
            output.display()
        ));
        screen.blank().line(format_args!("  {key}"));
    })
}

fn import(context: &Context, file: &Path) -> Result<()> {
    let (reply, ledger) = (parse_file(file, Reply::decode)?, context.ledger()?);
    let head = Head::of(&ledger)?;
    let (checkpoint, cosignature) =
        head.import(&reply).map_err(|error| error.about(file.display()))?;
    let (size, key, time) = (checkpoint.size, cosignature.key(), cosignature.time());
    context.emit(&json!({ "size": size, "key": key, "time": time }), |screen| {
        screen.line(format_args!(
            "Kept a cosignature of {time} on the log's first {}, by:",
            count(size, "entry")
        ));
        screen.blank().line(format_args!("  {key}"));
    })?;
    warn_of_clock(context, &head, size, time).map(|()| context.next(Next::publish_again()))
}

fn list(context: &Context) -> Result<()> {
    let (ledger, trusted) = (context.ledger()?, Trusted::default().or_pinned(&context.home()?)?);
    let log = Log::open(&ledger)?;
    let timeline = Timeline::read(&ledger, &log, &trusted, 0)?;
    let (sightings, size) = (timeline.covering(0), log.checkpoint().size);
    context.emit(&json!({ "size": size, "sightings": sightings }), |screen| {
        let rows = sightings.iter().map(|seen| vec![plain(seen.size), plain(seen)]);
        if let Some(last) = sightings.last() {
            screen.table(
                [vec![cell(BOLD, "entries"), cell(BOLD, "existed by")]].into_iter().chain(rows),
            );
            screen.line(format_args!(
                "Outsiders have vouched for {} of the log's {}.",
                last.size,
                count(size, "entry")
            ));
        } else {
            screen.line("No outsider has vouched for this log. See `counterfoil witness --help`.");
        }
    })
}

/// The signature is kept all the same: it is evidence, whichever clock is wrong.
fn warn_of_clock(context: &Context, head: &Head, size: u64, time: jiff::Timestamp) -> Result<()> {
    if let Some(claimed) = head.dated_after(size, time)? {
        context.note(format_args!(
            "entry {} is dated {claimed}, after the outsider's time of {time}. One of the clocks is wrong, and verifiers who trust that outsider will fail the run",
            size - 1
        ));
    }
    Ok(())
}
