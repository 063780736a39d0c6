//! `key` and `trust`.

use std::path::PathBuf;

use clap::Subcommand;
use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::witness::token::Root;
use counterfoil_host::http;
use counterfoil_report::terminal::{BAD, DIM, GOOD, Terminal, cell, plain};
use counterfoil_verify::Named;
use counterfoil_verify::memory::{Memory, Pins};
use jiff::Timestamp;
use serde_json::json;

use super::Context;
use super::parse::{parse_key, parse_roots, parse_witness};
use crate::ledger::store::Ledger;
use crate::ledger::witness::rotation;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the key that verifiers of this ledger need, or change it
    #[command(
        after_help = "Examples:\n  counterfoil key\n  counterfoil key rotate\n  counterfoil key use ~/.ssh/id_ed25519"
    )]
    Key {
        #[command(subcommand)]
        change: Option<Change>,
    },
    /// Remember a key, a witness, a time authority or a harness as trusted, or list them
    #[command(after_help = "Examples:
  counterfoil trust KEY
  counterfoil trust WITNESS_KEY --url https://witness.example.org
  counterfoil trust time-root.pem
  counterfoil trust HARNESS_ADDRESS
  counterfoil trust")]
    Trust {
        /// A log's or witness's key, a file of root certificates, or the address of a harness whose code you have read
        what: Option<String>,
        /// Where `counterfoil witness` reaches this witness
        #[arg(long, requires = "what", conflicts_with = "remove")]
        url: Option<String>,
        /// Remove the pin instead. For a root, its fingerprint will do
        #[arg(long, requires = "what")]
        remove: bool,
    },
}

#[derive(Subcommand)]
pub(super) enum Change {
    /// List every key that this ledger has had
    #[command(after_help = "Example:\n  counterfoil key list")]
    List,
    /// Sign new ledgers with an existing OpenSSH Ed25519 key, or say where a key has moved
    #[command(after_help = "Example:\n  counterfoil key use ~/.ssh/id_ed25519 && counterfoil init")]
    Use {
        /// The private key or, if ssh-agent holds that, the .pub file
        file: PathBuf,
    },
    /// Hand the log to a new key. Verifiers who pinned the old one follow
    #[command(
        after_help = "Examples:\n  counterfoil key rotate\n  counterfoil key rotate --to ~/.ssh/audits_2028"
    )]
    Rotate {
        /// An OpenSSH Ed25519 key [default: a new one]
        #[arg(long, value_name = "FILE")]
        to: Option<PathBuf>,
    },
    /// Declare a key stolen: what it signed then counts only if it was witnessed before. This cannot be undone
    #[command(
        after_help = "Examples:\n  counterfoil key revoke OLD_KEY\n  counterfoil key revoke OLD_KEY --since 2027-03-01T00:00Z"
    )]
    Revoke {
        /// One of the ledger's keys [default: its only one]. The present key is rotated out first
        #[arg(value_parser = parse_key)]
        key: Option<VerifierKey>,
        /// When it may first have been in other hands, with a time zone [default: now]
        #[arg(long, value_name = "TIME")]
        since: Option<Timestamp>,
        /// The key to rotate to [default: a new one]
        #[arg(long, value_name = "FILE")]
        to: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Key { change: None } => {
                let key = context.ledger()?.key()?;
                context.emit(&json!({ "key": key }), |screen| {
                    screen.line(&key);
                })?;
            }
            Self::Key { change: Some(change) } => change.run(context)?,
            Self::Trust { what, url, remove } => {
                if let Some(what) = what {
                    context
                        .home()?
                        .change_pins(|pins| pin(context, pins, what.trim(), url, remove))?;
                }
                list_pins(context)?;
            }
        }
        Ok(0)
    }
}

impl Change {
    fn run(self, context: &Context) -> Result<()> {
        let home = context.home()?;
        match self {
            Self::List => list_keys(context, &context.ledger()?, |_| {}),
            Self::Use { file } => {
                home.set_default_key(&home.adopt_key(&file)?)?;
                context.emit(&json!({ "file": file.to_string_lossy() }), |screen| {
                    screen
                        .line(format_args!("New ledgers will be signed with {}.", file.display()));
                    screen.line(
                        "An existing ledger changes to it with `counterfoil key rotate --to FILE`.",
                    );
                })
            }
            Self::Rotate { to } => {
                let ledger = context.ledger()?;
                rotation::rotate(&ledger, &home, to.as_deref())?;
                list_keys(context, &ledger, |screen| {
                    screen.line("Verifiers follow the rotation by themselves. Witness servers do not: ask their operators to put the new key in place of the old, and to keep the checkpoint that they last cosigned.");
                })
            }
            Self::Revoke { key, since, to } => {
                let (ledger, now) = (context.ledger()?, Timestamp::now());
                let present = ledger.key()?;
                let key = match key {
                    Some(key) if key.name != present.name => bail!(
                        Input,
                        "that is a key of the log {}, and this ledger is {}",
                        key.name,
                        present.name
                    ),
                    Some(key) => key,
                    None if rotation::changes_of(&ledger)?.rotations.is_empty() => present.clone(),
                    None => bail!(
                        Input,
                        "this ledger has had several keys; name the one to revoke, from `counterfoil key list`"
                    ),
                };
                if since.is_some_and(|since| since > now) {
                    bail!(
                        Input,
                        "--since is in the future; give the earliest time at which someone else may have had the key"
                    );
                }
                if key == present {
                    rotation::rotate(&ledger, &home, to.as_deref())?;
                } else if to.is_some() {
                    bail!(
                        Input,
                        "that is not the ledger's present key, so there is nothing to rotate; leave out --to"
                    );
                }
                rotation::revoke(&ledger, &home, &key.public, since.unwrap_or(now))?;
                list_keys(context, &ledger, |screen| {
                    screen.line("Publish the log, and give the present key to verifiers and witnesses by another route.");
                    screen.line("Revoke the key in each other ledger that it signs, too.");
                })
            }
        }
    }
}

fn list_keys(context: &Context, ledger: &Ledger, advise: impl FnOnce(&mut Terminal)) -> Result<()> {
    let (changes, present) = (rotation::changes_of(ledger)?, ledger.key()?);
    let (mut listed, mut rows) = (Vec::new(), Vec::new());
    for rotation in &changes.rotations {
        let key = VerifierKey::new(ledger.origin(), rotation.old)?;
        let revocations =
            changes.revocations.iter().filter(|revocation| revocation.key == key.public);
        let revoked = revocations.map(|revocation| revocation.timestamp()).min();
        listed.push(json!({ "key": key, "entry": rotation.size, "revoked": revoked }));
        let standing =
            revoked.map_or(cell(DIM, "retired"), |time| cell(BAD, format!("revoked as of {time}")));
        rows.push(vec![standing, plain(key)]);
    }
    rows.push(vec![cell(GOOD, "present"), plain(&present)]);
    context.emit(&json!({ "key": present, "retired": listed }), |screen| advise(screen.table(rows)))
}

fn pin(
    context: &Context,
    pins: &mut Pins,
    what: &str,
    url: Option<String>,
    remove: bool,
) -> Result<()> {
    let before = pins.clone();
    if url.is_some() || parse_witness(what).is_ok() {
        let (key, url) = (parse_witness(what)?, url.map(|url| http::parse_url(&url)).transpose()?);
        let kept = pins.witnesses.remove(&key).flatten();
        pins.witnesses.extend((!remove).then(|| (key, url.map(String::from).or(kept))));
    } else if remove && pins.time_roots.remove(what).is_some() {
        // It was a root's fingerprint.
    } else if what.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        let address = match (what.parse::<Address>(), what.parse::<Named>()) {
            (Ok(address), _) => address,
            (_, Err(too_short)) if !remove => context.own_harness(what)?.ok_or(too_short)?,
            _ => context.ledger()?.logged(Kind::Harness, what)?.subject,
        };
        pins.harnesses.remove(&address);
        pins.harnesses.extend((!remove).then_some(address));
    } else if let Ok(roots) = parse_roots(&[what.into()]) {
        for root in roots {
            pins.time_roots.remove(&root.fingerprint());
            pins.time_roots.extend((!remove).then(|| (root.fingerprint(), root.to_pem())));
        }
    } else {
        let key = parse_key(what).map_err(|error| match what.contains('+') {
            true => error,
            false => Error::Input(format!(
                "{what} is not a key, an address, or a file that holds a key or certificates"
            )),
        })?;
        pins.keys.remove(&key);
        pins.keys.extend((!remove).then_some(key));
    }
    if remove && *pins == before {
        bail!(
            Input,
            "{what} is not pinned, so there is nothing to remove; `counterfoil trust` lists what is"
        );
    }
    Ok(())
}

fn list_pins(context: &Context) -> Result<()> {
    let pins = context.home()?.pins()?;
    context.emit(&pins, |screen| {
        let row = |kind, pin: String| vec![plain(kind), plain(pin)];
        let keys = pins.keys.iter().map(|key| row("key", key.to_string()));
        let witnesses = pins.witnesses.iter().map(|(key, url)| {
            row("witness", format!("{key} {}", url.as_deref().unwrap_or_default()))
        });
        let name = |pem: &String| {
            Root::parse(pem.as_bytes()).iter().flatten().map(Root::name).collect::<String>()
        };
        let roots = pins
            .time_roots
            .iter()
            .map(|(fingerprint, pem)| row("time root", format!("{fingerprint} {}", name(pem))));
        let harnesses = pins.harnesses.iter().map(|harness| row("harness", harness.to_string()));
        let rows = Vec::from_iter(keys.chain(witnesses).chain(roots).chain(harnesses));
        screen.line(if rows.is_empty() { "Nothing is pinned." } else { "Pinned:" }).table(rows);
    })
}
