//! The saved exchange of `init --har`, and what it says of the files that it makes.

use std::path::Path;

use counterfoil_format::error::{Context as _, Result};
use counterfoil_report::terminal::{BOLD, Terminal, cell, plain};

use super::Context;
use crate::har::{self, Draft};

/// Reads the saved exchange.
pub(super) fn draft(path: &Path, (asked, answered): (&str, &str)) -> Result<Draft> {
    let bytes = std::fs::read(path).or_input(format_args!("cannot read {}", path.display()))?;
    har::draft(&bytes, asked, answered).map_err(|error| error.about(path.display()))
}

pub(super) fn explain(context: &Context, draft: &Draft) {
    let mut screen = Terminal::default();
    screen
        .blank()
        .line("Wrote audit.toml and questions.csv, and sent nothing. Check these:")
        .blank();
    for doubt in &draft.unsure {
        screen.line(format_args!("  - {doubt}"));
    }
    if !draft.variables.is_empty() {
        screen
            .blank()
            .line("No cookie or key was copied. Set these environment variables:")
            .blank();
        screen.table(
            draft.variables.iter().map(|own| vec![cell(BOLD, &own.name), plain(&own.place)]),
        );
    }
    screen.blank();
    if draft.needs_go_no_go {
        screen
            .line("The service is not on this machine, so fill in [go_no_go] in audit.toml first.");
    }
    screen.line("The HAR file may hold your cookies and keys, so do not share it.");
    context.tell(&screen);
}
