//! The arguments with which a verifier says what they trust and demand.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::note::{VerifierKey, WitnessKey};
use counterfoil_format::witness::Policy;
use counterfoil_verify::timeline::Trusted;
use counterfoil_verify::{Named, Options, Requirement, Status};

use super::Context;
use super::parse::{parse_key, parse_policy, parse_roots, parse_statements, parse_witness};
use super::shared_args::ReplayArgs;

/// What the verifier trusts and demands, for every command that verifies.
#[derive(Args, Clone, Default)]
pub(super) struct TrustArgs {
    /// The log's verifier key, or a file that holds it [default: your pins]
    #[arg(long = "key", value_name = "KEY", value_parser = parse_key)]
    keys: Vec<VerifierKey>,
    /// Vouch for the harness: your own checkout, or an address
    #[arg(long = "harness", value_name = "DIR|ADDRESS")]
    harnesses: Vec<String>,
    #[command(flatten)]
    outsiders: OutsiderArgs,
    /// A recheck, a reply or an attestation that you were sent, whether or not the auditor logged it
    #[arg(long = "statement", value_name = "FILE")]
    statements: Vec<PathBuf>,
    /// Make this a check instead of a finding
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    require: Vec<Require>,
    /// Also grade another harness's evidence here, and list where the two disagree
    #[arg(long)]
    second_opinion: bool,
    /// Exit 0 for this status too
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    allow: Vec<Allow>,
    #[command(flatten)]
    replay: ReplayArgs,
}

/// The outsiders that a verifier trusts.
#[derive(Args, Clone, Default)]
pub(super) struct OutsiderArgs {
    /// A tlog-policy file: log keys, witnesses, and the quorum that must have cosigned the run
    #[arg(long, value_name = "FILE", value_parser = parse_policy)]
    policy: Option<Policy>,
    /// A witness's key, or a file that holds it [default: your pins]
    #[arg(long = "witness", value_name = "KEY", value_parser = parse_witness)]
    witnesses: Vec<WitnessKey>,
    /// Root certificates for time authorities, in PEM or DER [default: your pins]
    #[arg(long = "time-root", value_name = "FILE")]
    time_roots: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Require {
    /// A plan was logged before the recording, and the run keeps to it
    Plan,
    /// A trusted witness has cosigned the log up to the run
    Witness,
    /// A trusted outsider asked the system again, and that bore the run out
    Recheck,
}

#[derive(Clone, Copy, ValueEnum)]
enum Allow {
    Equivalent,
    Partial,
}

impl TrustArgs {
    pub fn options(&self, context: &Context) -> Result<Options> {
        let named = |name: &String| match name.parse() {
            Ok(Named::Folder(folder)) if !folder.exists() => {
                bail!(
                    Input,
                    "{name} is neither a folder nor an address; give --harness your own copy of the grading code, or its address"
                )
            }
            Err(too_short) => {
                let own = context.own_harness(name)?;
                own.map(|address| Named::Address(address.to_string())).ok_or(too_short)
            }
            named => named,
        };
        let required = |what: &Require| match what {
            Require::Plan => Requirement::Plan,
            Require::Witness => Requirement::Witness,
            Require::Recheck => Requirement::Recheck,
        };
        let ReplayArgs { interpreter, unconfined } = self.replay.clone();
        // A bad statement says nothing against the run.
        let statements = self.statements.iter().map(|path| parse_statements(path));
        let statements =
            statements.collect::<Result<Vec<_>>>().map_err(|e| Error::Input(e.to_string()))?;
        Ok(Options {
            statements: statements.concat(),
            keys: self.keys.clone(),
            harnesses: self.harnesses.iter().map(named).collect::<Result<_>>()?,
            interpreter,
            unconfined,
            second_opinion: self.second_opinion,
            outsiders: self.outsiders.trusted()?,
            require: self.require.iter().map(required).collect(),
        })
    }

    pub fn exit_code(&self, status: Status) -> u8 {
        let allows = |allow: &Allow| {
            matches!(
                (status, allow),
                (Status::Equivalent, Allow::Equivalent) | (Status::Partial, Allow::Partial)
            )
        };
        if self.allow.iter().any(allows) { 0 } else { status.exit_code() }
    }
}

impl OutsiderArgs {
    pub fn trusted(&self) -> Result<Trusted> {
        let (policy, witnesses) = (self.policy.clone().unwrap_or_default(), self.witnesses.clone());
        Ok(Trusted { policy, witnesses, time_roots: parse_roots(&self.time_roots)? })
    }
}
