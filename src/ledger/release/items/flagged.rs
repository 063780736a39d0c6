//! The items that a run's own report marks as showing an attack or personal data.

use counterfoil_format::error::Result;
use counterfoil_format::object::notice::Clearance;
use counterfoil_format::object::{Kind, Object, Run};
use counterfoil_rules::sensitive::{self, Sensitive};
use counterfoil_verify::harness::{Evidence, builtin};
use counterfoil_verify::source::Source;

use crate::ledger::store::{Filter, Ledger};

/// The `pattern` of a clearance that frees the item whose id is its `member`.
pub const CHECK: &str = "the privacy check of an item";

/// Without the false alarms that were cleared. `None` if the report is not of rules that mark items
/// so, or is not here.
pub fn flagged(ledger: &Ledger, run: &Run) -> Result<Option<Sensitive>> {
    flagged_in(ledger, ledger, run)
}

/// The same, where `source` has the ledger's objects.
pub fn flagged_in(source: &dyn Source, ledger: &Ledger, run: &Run) -> Result<Option<Sensitive>> {
    let Evidence { trees, .. } =
        Evidence::readable(source, &run.objects, &[Kind::Harness, Kind::Report]);
    let report = trees.get(&Kind::Report).filter(|_| builtin::reader(&trees).grades_rows());
    let Some(report) = report else { return Ok(None) };
    let Some(file) = report.file(sensitive::FILE) else { return Ok(Some(Sensitive::default())) };
    if ledger.holds(&file.address)?.is_none() {
        return Ok(None);
    }
    let mut flagged = Sensitive::parse(&source.bytes(file)?)?;
    if let Some(recording) = run.objects.get(&Kind::Recording) {
        let about = Filter { kind: Some(Kind::Clearance), ..Filter::about(*recording) };
        for logged in ledger.entries(&about)? {
            let Some(bytes) = source.encoded(&logged.subject)? else { continue };
            let Clearance { spots } = Object::decode(&bytes)?;
            flagged
                .clear(spots.iter().filter(|spot| spot.pattern == CHECK).map(|spot| &spot.member));
        }
    }
    Ok(Some(flagged))
}
