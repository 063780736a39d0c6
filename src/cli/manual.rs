//! `completions` and `man`.

use std::path::PathBuf;

use clap::Subcommand;
use counterfoil_format::error::{Context as _, Result};
use counterfoil_host::disk;

use super::{Context, command};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  counterfoil completions bash > ~/.local/share/bash-completion/completions/counterfoil"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    #[command(
        after_help = "Examples:\n  counterfoil man | man -l -\n  counterfoil man ~/.local/share/man/man1"
    )]
    Man {
        /// The folder to write the pages to
        folder: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<u8> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut command(), "counterfoil", &mut text)
            }
            Self::Man { folder: None } => clap_mangen::Man::new(command()).render(&mut text)?,
            Self::Man { folder: Some(folder) } => {
                let written = std::fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(command(), &folder));
                written.or_unfinished(disk::cannot_write(&folder))?;
            }
        }
        context.print(&String::from_utf8_lossy(&text))?;
        Ok(0)
    }
}
