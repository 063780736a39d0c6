//! The step that comes after each command, as a command that can be pasted.

use std::path::{Path, PathBuf};

use counterfoil_format::object::Address;
use counterfoil_format::text::shell_path;
use counterfoil_host::config::Config;
use counterfoil_report::terminal::{BOLD, Terminal, cell, plain};

use super::Context;

/// What to do next, in words that follow "Next,", and the command that does it, without the program's name.
pub(super) struct Next {
    purpose: String,
    command: String,
    /// Whether someone else runs it, on a ledger of their own.
    is_for_another: bool,
}

impl Next {
    pub fn new(purpose: impl Into<String>, command: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), command: command.into(), is_for_another: false }
    }

    pub fn review(run: Address) -> Self {
        let purpose = "have a person check the grader's marks, on the sheet that this writes";
        Self::new(purpose, format!("review {0} -o review-{0}.xlsx", run.short()))
    }

    /// `config` is a word of a command.
    pub fn seal_review(config: &str, sheet: &Path) -> Self {
        let command = format!("seal {config} --review {} --reviewer 'Your name'", word(sheet));
        Self::new(
            "save the sheet and seal it. Put the reviewer's name, which is published, between the quotes",
            command,
        )
    }

    pub fn disclose(run: Address) -> Self {
        let purpose = "tell the system's owner, with the files that this writes";
        Self::new(purpose, format!("disclose {}", run.short()))
    }

    pub fn read_answers(run: Address) -> Self {
        let purpose =
            "before you publish, read every answer for personal data. This writes them out";
        Self::new(purpose, format!("checkout {0} answers-{0}", run.short()))
    }

    pub fn release(run: Address) -> Self {
        let purpose = "once you have read every answer, release it. Before its disclosure window ends, that needs --agreement FILE";
        Self::new(purpose, format!("release {} --reviewed", run.short()))
    }

    pub fn publish() -> Self {
        Self::new("write the public site to a folder", "publish public")
    }

    pub fn publish_again() -> Self {
        let purpose = "if you have published, do so again to each place that you use, such as";
        Self::new(purpose, "publish public")
    }

    /// For a statement that someone other than the auditor has signed.
    pub fn auditor_logs(statement: &Path) -> Self {
        let name = Path::new(statement.file_name().unwrap_or_default());
        let command = format!("attest --log {}", word(name));
        Self { is_for_another: true, ..Self::new("the auditor can put it on record with", command) }
    }
}

impl Context {
    /// Ends a command by naming the next. It goes to standard error, where no script reads results.
    pub fn next(&self, Next { purpose, mut command, is_for_another }: Next) {
        if self.json || self.is_step() {
            return;
        }
        command += &option("--ledger", self.named_ledger().filter(|_| !is_for_another));
        let mut screen = Terminal::default();
        screen.blank().line(format_args!("Next, {purpose}:"));
        self.tell(screen.cells([plain("  "), cell(BOLD, format!("counterfoil {command}"))]));
    }
}

/// A path as one word of a command.
pub(super) fn word(path: &Path) -> String {
    shell_path(&path.to_string_lossy())
}

/// An option once for each of its values, each time after a space.
pub(super) fn option<'a>(name: &str, values: impl IntoIterator<Item = &'a PathBuf>) -> String {
    values.into_iter().map(|value| format!(" {name} {}", word(value))).collect()
}

/// The only config of this target in the current folder, or else a placeholder, as a word of a command.
pub(super) fn config_of(target: &str) -> String {
    let files = std::fs::read_dir(".").into_iter().flatten().flatten();
    let is_it = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == "toml")
            && path.is_file()
            && Config::load(path).is_ok_and(|config| config.target.name == target)
    };
    match &Vec::from_iter(files.map(|file| file.file_name().into()).filter(is_it))[..] {
        [only] => word(only),
        _ => "CONFIG".into(),
    }
}
