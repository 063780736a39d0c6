//! What every command needs: the ledger, the user's home, and the two output streams.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use counterfoil_format::error::{Context as _, Error, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_format::text;
use counterfoil_host::home::Home;
use counterfoil_host::stage::Stage;
use counterfoil_report::history::History;
use counterfoil_report::terminal::{BAD, DIM, Terminal, cell, plain};
use counterfoil_verify::source::Source;
use counterfoil_verify::timeline::Timeline;
use counterfoil_verify::{Options, Verification};
use serde::Serialize;
use serde_json::Value;

use super::output;
use crate::history;
use crate::ledger::store::{self, Ledger};
use crate::sources::Opened;
use crate::verifier::Verifier;

pub(super) struct Context {
    ledger: Option<PathBuf>,
    pub json: bool,
    /// For one step of a longer command, its result in JSON.
    step: Option<OnceLock<Value>>,
}

impl Context {
    pub fn new(ledger: Option<PathBuf>, json: bool) -> Self {
        Self { ledger, json, step: None }
    }

    /// Runs a command as one step of a longer one. With `--json`, its result goes to `result`.
    pub fn step<T>(&self, result: &mut Value, run: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let step = Self { ledger: self.ledger.clone(), step: Some(OnceLock::new()), ..*self };
        let outcome = run(&step)?;
        *result = step.step.and_then(OnceLock::into_inner).unwrap_or_default();
        Ok(outcome)
    }

    pub fn is_step(&self) -> bool {
        self.step.is_some()
    }

    /// The folder that `--ledger` names.
    pub fn named_ledger(&self) -> Option<&PathBuf> {
        self.ledger.as_ref()
    }

    pub fn home(&self) -> Result<Home> {
        Home::from_environment()
    }

    /// Where a new ledger goes.
    pub fn new_ledger_folder(&self) -> PathBuf {
        self.ledger.clone().unwrap_or(store::FOLDER.into())
    }

    /// The ledger that was named, or the nearest one, if there is any.
    pub fn ledger_if_any(&self) -> Result<Option<Ledger>> {
        let nearest = || Ledger::nearest(&std::env::current_dir().ok()?);
        // Naming the folder that holds a `.counterfoil` means that ledger.
        let inside = |folder: &PathBuf| {
            Some(folder.join(store::FOLDER))
                .filter(|inner| !Ledger::exists(folder) && Ledger::exists(inner))
        };
        let named = self.ledger.as_ref().map(|folder| inside(folder).unwrap_or(folder.clone()));
        named.or_else(nearest).map(|folder| Ledger::open(&folder)).transpose()
    }

    /// The harness whose address starts with these digits, if this user logged it themselves.
    pub fn own_harness(&self, digits: &str) -> Result<Option<Address>> {
        let (ledger, home) = (self.ledger_if_any()?, self.home()?);
        Ok(ledger.and_then(|ledger| ledger.own_harness(&home, digits)))
    }

    pub fn ledger(&self) -> Result<Ledger> {
        match self.ledger_if_any()? {
            Some(ledger) => Ok(ledger),
            None => bail!(
                Input,
                "there is no ledger in this folder or above it. Make one with `counterfoil init`, or say where yours is with --ledger"
            ),
        }
    }

    /// The ledger, for a command that sends its content out. A restored backup is refused.
    pub fn newest_ledger(&self) -> Result<Ledger> {
        let ledger = self.ledger()?;
        ledger.outdated(&self.home()?)?.map_or(Ok(ledger), |why| Err(Error::Refuted(why)))
    }

    /// The source that `--from` names, or else the user's ledger.
    pub fn source(&self, from: Option<&str>) -> Result<Opened> {
        match from {
            Some(name) => Opened::named(name),
            None => self.ledger().map(Opened::Ledger),
        }
    }

    /// Verifies one run, for a command that goes on to sign something about it.
    pub fn verify(&self, opened: &Opened, run: Address, options: &Options) -> Result<Verification> {
        let (home, at_hand) = (self.home()?, self.ledger_at_hand());
        opened.check_newest(&home)?;
        let copies = Vec::from_iter(at_hand.iter().map(Opened::source));
        Ok(Verifier::with_copies(opened.source(), &copies, &home, options).verify(run))
    }

    /// The ledger or mirror at hand, in case it is a newer copy of a log that is being verified.
    /// One that does not open is no obstacle to verifying something else.
    pub fn ledger_at_hand(&self) -> Option<Opened> {
        self.ledger_if_any().ok().flatten().map(Opened::Ledger)
    }

    /// When outsiders saw the entries from `first` on, and the exit code: 1 if one of their signatures is false.
    pub fn timeline(&self, source: &dyn Source, first: u64) -> (Timeline, u8) {
        match self.home().and_then(|home| Timeline::of(source, &home, first)) {
            Ok(timeline) => (timeline, 0),
            Err(error) => {
                self.note(format_args!("no witnessed date is shown: {error}"));
                (Timeline::default(), u8::from(matches!(error, Error::Refuted(_))))
            }
        }
    }

    /// The history around one run, with its witnessed dates.
    pub fn history_around(&self, opened: &Opened, run: Address) -> Result<History> {
        history::around(opened, run, |first| self.timeline(opened.source(), first).0)
    }

    /// Prints a command's result: `value` with `--json`, and otherwise what `show` draws.
    pub fn emit(&self, value: &impl Serialize, show: impl FnOnce(&mut Terminal)) -> Result<()> {
        if let Some(result) = self.step.as_ref().filter(|_| self.json) {
            let value = serde_json::to_value(value).or_unfinished("cannot write JSON")?;
            result.get_or_init(|| value);
            return Ok(());
        } else if self.json {
            return output::print_json(value);
        }
        let mut screen = Terminal::default();
        show(&mut screen);
        self.print(screen.as_str())
    }

    /// Prints text that is already safe. A reader that has gone away is no error.
    pub fn print(&self, text: &str) -> Result<()> {
        let mut out = anstream::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.or_unfinished("cannot write the output"),
        }
    }

    /// Tells the user something on standard error.
    pub fn note(&self, message: impl Display) {
        let _ = write!(
            anstream::stderr(),
            "{}",
            Terminal::default().cells([cell(DIM, "note: "), plain(message)]).as_str()
        );
    }

    /// Shows a screen on standard error.
    pub fn tell(&self, screen: &Terminal) {
        let _ = write!(anstream::stderr(), "{}", screen.as_str());
    }

    /// Says how files were read, and which were passed over.
    pub fn note_intake(&self, stage: &Stage) {
        stage.notes.iter().for_each(|note| self.note(note));
        if !stage.left_out().is_empty() {
            self.note(format_args!(
                "left out {}",
                text::some_of(stage.left_out().iter().map(|path| path.display()))
            ));
        }
    }

    /// Reports an error, and returns its exit code.
    pub fn fail(&self, error: &Error) -> u8 {
        let _ = write!(
            anstream::stderr(),
            "{}",
            Terminal::default().cells([cell(BAD, "error: "), plain(error)]).as_str()
        );
        let _ = self.emit(
            &serde_json::json!({ "error": error.to_string(), "exit_code": error.exit_code() }),
            |_| {},
        );
        error.exit_code()
    }
}
