//! The top of `--help`, which lists the commands by who uses them.

use std::fmt::Write;

/// Each group's heading, and its commands in the order in which they are used.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Auditors, to make an audit", &["init", "audit", "review", "seal"]),
    (
        "Auditors, one step at a time or from another tool",
        &["plan", "record", "judge", "grade", "import", "add"],
    ),
    (
        "Auditors, to share it",
        &["disclose", "release", "publish", "pack", "correct", "erase", "timestamp"],
    ),
    (
        "Anyone, to check an audit",
        &["verify", "verifier", "show", "checkout", "recheck", "attest", "witness", "trust"],
    ),
    ("The owner of an audited system", &["reply", "compare"]),
    ("Archives", &["pull", "history", "export"]),
    ("Whoever keeps a ledger", &["log", "fsck", "key"]),
    ("Help", &["help", "completions", "man"]),
];

const AFTER_HELP: &str = "\
Examples:
  counterfoil init --example && counterfoil audit audit.toml
  counterfoil verify latest
  counterfoil verify audit.zip --key KEY

A run is named by the start of its address, by `latest`, or by a target's name for its newest run.
Your keys, and what you trust and have seen, are in your config folder or in COUNTERFOIL_HOME.

Exit codes:
  0  The work is done, or the answer is yes
  1  The evidence says no: it is false or damaged, or an audit that is used as a gate fails
  2  The command or one of its files is wrong
  3  The work could not be finished, so there is no answer
  4  Equivalent: the scores were reproduced, with a harness that never writes the same bytes twice
  5  Partial: every item that is here was reproduced, and some are withheld";

pub(super) fn grouped(command: clap::Command) -> clap::Command {
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let _ = write!(template, "\n{header}{heading}:{header:#}\n");
        for name in names {
            let about = command.find_subcommand(name).and_then(clap::Command::get_about);
            let about = about.map_or("Explain one command".into(), ToString::to_string);
            let _ = writeln!(template, "  {literal}{name:<11}{literal:#}  {about}");
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(AFTER_HELP)
}
