//! The steps of an erasure: plan it, log it, and only then destroy.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::log::Statement;
use counterfoil_format::object::notice::Erasure;
use counterfoil_format::object::{Address, Kind};

use super::effects::Erasing;
use crate::ledger::gate::ErasedText;
use crate::ledger::memo::Memo;
use crate::ledger::release::restrictions::Restrictions;
use crate::ledger::release::{copies, correction};
use crate::ledger::store::{Ledger, Writer, random};

impl Erasing {
    /// Works out the effects. Nothing is changed.
    pub fn plan(ledger: &Ledger, address: Address) -> Result<Self> {
        let mut erasing = Self::of_bytes(ledger, address)?;
        erasing.text = ErasedText::find(ledger, erasing.private(ledger)?, &erasing.destroyed, &[])?;
        Ok(erasing)
    }

    /// Logs the erasure, then destroys the content. If that is cut short, doing it again ends it.
    pub fn carry_out(&self, writer: &Writer, reason: &str, clear: &[String]) -> Result<()> {
        let statements = self.statements(writer, reason, clear)?;
        self.destroy(writer.ledger(), || {
            self.check_current(writer.ledger())?;
            writer.append(&statements).map(drop)
        })
    }

    /// Stores the notice, and returns the statements that log it.
    pub(super) fn statements(
        &self,
        writer: &Writer,
        reason: &str,
        clear: &[String],
    ) -> Result<Vec<Statement>> {
        let (reason, runs) = (correction::screened(reason, clear)?, self.runs.clone());
        let ledger = writer.ledger();
        copies::check_words(
            &Restrictions::load(ledger, None)?.gate(self.text.private.clone())?,
            &reason,
        )?;
        let erasure = Erasure { reason, runs, barred: self.barred.clone(), nonce: random()? };
        let statement = Statement::new(Kind::Erasure, writer.put(&erasure)?).about(self.address);
        // One entry for each target, since readers follow a target's entries by its series.
        let mut statements: Vec<_> =
            self.series.iter().flatten().map(|series| statement.in_series(*series)).collect();
        statements.extend(statements.is_empty().then_some(statement));
        statements.extend(self.originals.union(&self.also).map(|gone| statement.about(*gone)));
        Ok(statements)
    }

    /// Destroys the content in a mirror, whose log already says so.
    pub fn follow(&self, mirror: &Ledger) -> Result<()> {
        self.destroy(mirror, || self.check_current(mirror))
    }

    /// Destroys the content, if what must come `first` succeeds.
    pub(super) fn destroy(
        &self,
        ledger: &Ledger,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        ledger.destroy(&self.destroyed, || {
            first()?;
            self.text.keep(ledger, self.address)?;
            // Before the bytes go, so that a kill leaves nothing that was worked out from them.
            Memo::forget(ledger)
        })?;
        // Another command may have remembered some of it meanwhile.
        Memo::forget(ledger)
    }

    /// Checks a reason before anyone is asked to confirm.
    pub fn check_reason(reason: &str, clear: &[String]) -> Result<()> {
        correction::screened(reason, clear).map(drop)
    }

    fn check_current(&self, ledger: &Ledger) -> Result<()> {
        if Self::plan(ledger, self.address)? != *self {
            bail!(
                Unfinished,
                "another command changed the ledger meanwhile, so nothing was erased; run this again"
            );
        }
        Ok(())
    }
}
