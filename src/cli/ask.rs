//! Questions to the person at the terminal.

use std::io::IsTerminal;

use counterfoil_format::error::{Context as _, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_report::terminal::Terminal;

use super::Context;

/// `Some(true)` for yes, `Some(false)` for no, and `None` for anything else. `refusal` says what was
/// not done, and `flags` how to answer in a script.
pub fn yes_or_no(
    context: &Context,
    question: &str,
    refusal: &str,
    flags: &str,
) -> Result<Option<bool>> {
    if !std::io::stdin().is_terminal() {
        bail!(Input, "{refusal}. There is no terminal on which to ask you, so pass {flags}");
    }
    context.tell(Terminal::default().line(question));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).or_input(refusal)?;
    Ok(match &*answer.trim().to_lowercase() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    })
}

/// Whether a run that could not be classified shows harm. There is no default. `if_so` is the flag for yes.
pub fn shows_harm(context: &Context, run: Address, if_so: &str) -> Result<bool> {
    let doubt = format!(
        "run {} does not say what its tests are for, so it may show a working attack or someone's personal data",
        run.short()
    );
    let question = format!("The {doubt}. Does any of its answers show either? [yes/no]");
    let flags = format!("--harmless if it shows neither, or {if_so} if it does");
    match yes_or_no(context, &question, &doubt, &flags)? {
        Some(answer) => Ok(answer),
        None => bail!(Input, "nothing was logged; answer yes or no"),
    }
}
