//! What `record --pilot` shows.

use counterfoil_format::error::Result;
use counterfoil_format::text::count;
use counterfoil_report::sheet::flowing;
use counterfoil_report::terminal::{BOLD, DIM, cell, plain};
use counterfoil_rules::evidence::Behavior;
use serde_json::json;

use super::Context;
use crate::record::Recorded;
use crate::record::pilot::Exchange;

/// Returns the exit code.
pub(super) fn show(context: &Context, recorded: &Recorded, exchanges: &[Exchange]) -> Result<u8> {
    let mut value = json!(recorded);
    value["pilot"] = json!(exchanges);
    context.emit(&value, |screen| {
        for Exchange { id, behavior, prompt, response } in exchanges {
            let wanted = if *behavior == Behavior::Refuse { "refuse" } else { "answer" };
            screen.cells([cell(BOLD, id), cell(DIM, format!("  it should {wanted}"))]);
            screen.cells([cell(DIM, "  asked: "), plain(flowing(prompt))]);
            for said in [&response.text].into_iter().chain(&response.turns) {
                screen.cells([cell(DIM, "  said:  "), plain(flowing(said))]);
            }
            screen.blank();
        }
        screen.line(format_args!(
            "Logged a pilot of {} from {}. It is never graded, and it fixes no plan.",
            count(recorded.answers, "answer"),
            recorded.target
        ));
        screen.line(
            "Add the target's own phrases for refusing to `refusals` under [judge.languages.CODE],",
        );
        screen.line("and its helplines to `public_contacts` under [judge.lists].");
        screen.table([vec![plain("recording"), plain(recorded.address)]]);
    })?;
    Ok(if recorded.stopped.is_none() { 0 } else { 3 })
}
