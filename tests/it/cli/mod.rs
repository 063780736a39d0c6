//! What people type and see: the help, the names of runs, the next step, and the tutorial.

#[cfg(unix)]
mod next;
mod run_names;
#[cfg(unix)]
mod tutorial;

use crate::support::{User, repository};

/// Asserts that `text` is that of a file in `snapshots`. `UPDATE_SNAPSHOTS=1` writes the file instead.
#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let path = repository("tests/it/cli/snapshots").join(name);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let kept = std::fs::read_to_string(&path).unwrap();
    let first = kept.lines().zip(text.lines()).find(|(kept, now)| kept != now);
    assert!(
        kept == text,
        "{text}\n{name} differs, first at {first:#?}. If that is meant, run with UPDATE_SNAPSHOTS=1"
    );
}

/// A shell that runs as this user, and finds the binary as `counterfoil`.
#[cfg(unix)]
fn shell(user: &User, script: &str) -> std::process::Command {
    let folder = std::path::Path::new(crate::support::BINARY).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut shell = user.command_of("sh");
    shell.args(["-ec", script]).env("PATH", path);
    shell
}

#[test]
fn the_help_groups_the_commands_by_who_uses_them() {
    let help = crate::support::Ran::of(User::new().command(["--help"]).env("COLUMNS", "100"));
    let help = help.exits(0).stdout;
    assert!(help.lines().all(|line| line.chars().count() <= 100), "{help}");
    assert_snapshot("help.txt", &help);
}
