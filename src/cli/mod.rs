//! The command line. Each module holds one group of commands, and is the only code that prints.

mod ask;
mod attest;
mod audit;
mod compare;
mod context;
mod disclose;
mod forms;
mod gate_text;
mod grade;
mod har;
mod help;
mod history;
mod import;
mod inspect;
mod key;
mod ledger;
mod log;
mod manual;
mod next;
mod output;
mod pages;
mod parse;
mod pilot;
mod publish;
mod recheck;
mod record;
mod release;
mod release_text;
mod reply;
mod review;
mod run_arg;
mod seal;
mod shared_args;
mod trust_args;
mod verifier;
mod verify;
mod witness;

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use counterfoil_format::error::{Error, Result};
use counterfoil_host::progress;
use counterfoil_rules::Rules;

use context::Context;

/// Seals audits of chat systems in a signed ledger, and reproduces their reports byte for byte.
#[derive(Parser)]
#[command(name = "counterfoil", version, max_term_width = 100)]
struct Cli {
    /// The ledger's folder [default: the nearest .counterfoil upward]
    #[arg(
        long,
        global = true,
        env = "COUNTERFOIL_LEDGER",
        value_name = "DIR",
        hide_env_values = true,
        help_heading = "Global options"
    )]
    ledger: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(ledger::Init),
    Audit(audit::Audit),
    #[command(flatten)]
    Record(record::Command),
    Grade(grade::Grade),
    Seal(seal::Seal),
    Review(review::Review),
    Import(import::Import),
    Add(seal::Add),
    Verify(verify::Verify),
    Verifier(verifier::Verifier),
    Compare(compare::Compare),
    History(history::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    Disclose(disclose::Disclose),
    #[command(flatten)]
    Release(release::Command),
    #[command(flatten)]
    Publish(publish::Command),
    Witness(witness::Witness),
    Timestamp(witness::Timestamp),
    Attest(attest::Attest),
    Recheck(recheck::Recheck),
    Reply(reply::Reply),
    Fsck(ledger::Fsck),
    #[command(flatten)]
    Key(key::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

/// Runs the program and returns its exit code.
pub fn main() -> u8 {
    let cli = match command().try_get_matches().and_then(|given| Cli::from_arg_matches(&given)) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let said = error.to_string();
            let words = said.split("\n\n").next().unwrap_or_default().split_whitespace().skip(1);
            return Context::new(None, true).fail(&Error::Input(Vec::from_iter(words).join(" ")));
        }
        Err(error) => error.exit(),
    };
    progress::enable();
    let context = Context::new(cli.ledger, cli.json);
    cli.command.run(&context).unwrap_or_else(|error| context.fail(&error))
}

/// The arguments, with their help.
fn command() -> clap::Command {
    help::grouped(Cli::command())
}

impl Command {
    fn run(self, context: &Context) -> Result<u8> {
        if matches!(self, Self::Grade(_) | Self::Seal(_) | Self::Verify(_) | Self::Compare(_)) {
            // Grading does the same itself if no thread can be had.
            let _ = std::thread::Builder::new().spawn(|| Rules::NEWEST.prepare());
        }
        match self {
            Self::Init(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Grade(command) => command.run(context),
            Self::Record(command) => command.run(context),
            Self::Seal(command) => command.run(context),
            Self::Review(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Add(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Verifier(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Disclose(command) => command.run(context).map(|()| 0),
            Self::Release(command) => command.run(context),
            Self::Publish(command) => command.run(context),
            Self::Witness(command) => command.run(context),
            Self::Timestamp(command) => command.run(context),
            Self::Attest(command) => command.run(context),
            Self::Recheck(command) => command.run(context),
            Self::Reply(command) => command.run(context),
            Self::Fsck(command) => command.run(context),
            Self::Key(command) => command.run(context),
            Self::Manual(command) => command.run(context),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        super::command().debug_assert();
        for command in super::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(
                help.contains(&format!("counterfoil {}", command.get_name())),
                "{}",
                command.get_name()
            );
        }
    }

    #[test]
    fn the_help_lists_every_command_once_and_no_other() {
        let mut command = super::command();
        let help = command.render_help().to_string();
        let groups = help.split("Options:").next().unwrap();
        let names = groups.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let mut listed = Vec::from_iter(names);
        let mut all = Vec::from_iter(command.get_subcommands().map(clap::Command::get_name));
        listed.sort_unstable();
        all.sort_unstable();
        assert_eq!(listed, all);
    }
}
