//! The one way in which a command reads the word that names a run.
//!
//! A word is a path if the command takes one and it exists, then the start of an address, and only
//! then `latest` or a target's name. So every command of an earlier release keeps its meaning.

use std::path::Path;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::text::shell;
use counterfoil_verify::source::Source;

use super::{Context, ask};
use crate::ledger::store::Ledger;
use crate::run_name::{ListedRun, RunList, RunName};
use crate::sources::{self, Opened};

/// This many digits are never both a target's name and, by chance, the start of an address.
const SURELY_AN_ADDRESS: usize = 8;

/// Whether a command's work can be taken back.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Harmless,
    /// It cannot, so a name that covers several runs is not enough. This says what was not done.
    Lasting(&'a str),
}

impl Context {
    /// The run that a word names in a source.
    pub fn run(&self, opened: &Opened, word: &str) -> Result<Address> {
        self.look_up(opened.source(), word, Step::Harmless, || opened.run(word))
    }

    /// The same, where the word may be the address of any object.
    pub fn object(&self, opened: &Opened, word: &str) -> Result<Address> {
        self.look_up(opened.source(), word, Step::Harmless, || opened.object(word))
    }

    /// The entry of the run that a word names in the user's own ledger.
    pub fn own_run(&self, ledger: &Ledger, word: &str, step: Step) -> Result<Logged> {
        let by_address = || Ok(ledger.logged(Kind::Run, word)?.subject);
        ledger.logged(Kind::Run, &self.look_up(ledger, word, step, by_address)?.to_string())
    }

    /// The run that a word names, in `from` or the user's ledger, or as a pack that holds no other.
    pub fn run_in(&self, word: &str, from: Option<&str>, step: Step) -> Result<(Opened, Address)> {
        if let Some(opened) = Opened::if_source(word)?.filter(|_| from.is_none()) {
            self.note_if_also_a_name(word);
            return opened.only_run(word).map(|run| (opened, run));
        }
        let opened = self.source_of(word, from)?;
        self.look_up(opened.source(), word, step, || opened.run(word)).map(|run| (opened, run))
    }

    /// The same, among several sources. An address is looked for in each, and then in the user's ledger.
    pub fn run_among(&self, word: &str, from: &[String]) -> Result<(Opened, Address)> {
        // An empty path, as from an unset variable, would name the ledger in this folder.
        check_not_empty(word)?;
        if Opened::is_source(word) {
            return self.run_in(word, None, Step::Harmless);
        }
        if is_digits(word) {
            let named = from.iter().map(|source| Opened::named(source));
            let own = std::iter::once_with(|| self.ledger_if_any().transpose()).flatten();
            let sources = named.chain(own.map(|ledger| ledger.map(Opened::Ledger)));
            match sources::find_run(word, sources) {
                Ok((opened, run)) => {
                    let checked = self.look_up(opened.source(), word, Step::Harmless, || Ok(run));
                    return checked.map(|run| (opened, run));
                }
                Err(error) if word.len() >= SURELY_AN_ADDRESS || from.len() > 1 => {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        self.run_in(word, only_source(word, from)?, Step::Harmless)
    }

    /// The last two runs of the target that a word names, the earlier first.
    pub fn last_two_runs(&self, word: &str, from: &[String]) -> Result<[(Opened, Address); 2]> {
        let from = only_source(word, from)?;
        let opened = self.source_of(word, from)?;
        let (list, name) = (RunList::read(opened.source())?, RunName::of(word));
        if matches!(name, RunName::Target(target) if !list.has_target(target))
            && (is_digits(word) || Path::new(word).exists())
        {
            bail!(Input, "give two runs to compare, or only a target's name for its last two runs");
        }
        let [earlier, later] = list.last_two(name)?.map(ListedRun::clone);
        self.check_is_current(&list, name)?;
        self.note(format_args!("the earlier run is {}", describe(&earlier)));
        self.note(format_args!("the later run is {}", describe(&later)));
        Ok([(opened, earlier.address), (self.source(from)?, later.address)])
    }

    /// The source in which to look for a word that is not itself one.
    pub fn source_of(&self, word: &str, from: Option<&str>) -> Result<Opened> {
        if from.is_none() && self.ledger_if_any()?.is_none() {
            match is_digits(word)
                || Path::new(word).exists()
                || RunName::of(word) == RunName::Latest
            {
                true => bail!(
                    Input,
                    "there is no ledger here, so say where {word} was sealed, with --from and a pack, a published folder or a URL"
                ),
                false => bail!(
                    Input,
                    "{word} is not a file, a folder, a URL or an address. If it is a target's name, say where its runs are, with --from"
                ),
            }
        }
        self.source(from)
    }

    /// Says that a word was read as a path, if it could also stand for a run.
    pub fn note_if_also_a_name(&self, path: &str) {
        let is_target = |ledger: Ledger| ledger.series(path).is_ok_and(|found| found.is_some());
        if RunName::of(path) == RunName::Latest {
            self.note("there is a file or folder named latest, so that is what was read");
        } else if self.ledger_if_any().ok().flatten().is_some_and(is_target) {
            self.note(format_args!(
                "there is a file or folder named {path}, so that is what was read. For the target of that name, write {}",
                RunName::only_target(path)
            ));
        }
    }

    /// Reads a word as an address, with `by_address`, or else as a name.
    pub fn look_up(
        &self,
        source: &dyn Source,
        word: &str,
        step: Step,
        by_address: impl FnOnce() -> Result<Address>,
    ) -> Result<Address> {
        check_not_empty(word)?;
        let name = RunName::of(word);
        let list = if is_digits(word) {
            let found = by_address();
            let may_be_a_name = word.len() < SURELY_AN_ADDRESS || found.is_err();
            let list = may_be_a_name.then(|| RunList::read(source).ok()).flatten();
            match (list.filter(|list| list.has_target(word)), found) {
                (None, found) => return found,
                (Some(_), Ok(address)) => bail!(
                    Input,
                    "{word} is both a target's name and the start of the address {0}. Write {1} for the target, or {0} for the address",
                    address.short(),
                    RunName::only_target(word)
                ),
                (Some(list), Err(Error::Input(_))) => list,
                (Some(_), Err(error)) => return Err(error),
            }
        } else {
            RunList::read(source)?
        };
        let is_like_a_path = word.contains(['.', '/', '\\']) && name == RunName::Target(word);
        if is_like_a_path && !list.has_target(word) && !Path::new(word).exists() {
            bail!(
                Input,
                "{word} is not a file or a folder, and it is not a run's address or a target's name either"
            );
        }
        let run = list.newest(name)?;
        self.check_is_current(&list, name)?;
        self.note(format_args!("{} is run {}", shell(word), describe(run)));
        if let Step::Lasting(refusal) = step
            && !list.means_one_run(name)
        {
            let question = "That name covers other runs too, and this step cannot be undone. Is this the run that you mean? [y/N]";
            let why = format!("{refusal}, because {} covers several runs", shell(word));
            let instead = format!("the run's address instead, such as {}", run.address.short());
            if ask::yes_or_no(self, question, &why, &instead)? != Some(true) {
                bail!(Input, "{refusal}; `counterfoil log --kind run` lists every run's address");
            }
        }
        Ok(run.address)
    }

    fn check_is_current(&self, list: &RunList, name: RunName) -> Result<()> {
        let at_hand = self.ledger_at_hand();
        list.check_is_current(name, at_hand.as_ref().map(Opened::source), &self.home()?)
    }
}

/// A file that is no copy of a report accuses nobody, if the user may have meant a run of that name.
pub(super) fn check_is_no_name(source: &dyn Source, path: &str) -> Result<()> {
    let instead = match RunName::of(path) {
        RunName::Latest => "move it to verify the latest run".into(),
        _ if RunList::read(source).is_ok_and(|list| list.has_target(path)) => {
            format!("write {} for the target of that name", RunName::only_target(path))
        }
        _ => return Ok(()),
    };
    bail!(
        Input,
        "{path} is also a file or folder here, which is no copy of a sealed report. Write {} to see how it differs, or {instead}",
        shell(&format!("./{path}"))
    )
}

/// A name is looked up in one log only, since "newest" means nothing across several.
fn only_source<'a>(word: &str, from: &'a [String]) -> Result<Option<&'a str>> {
    match from {
        [] | [_] => Ok(from.first().map(String::as_str)),
        _ => bail!(
            Input,
            "{} could mean a run in any of the sources that --from names; give one source, or the run's address",
            shell(word)
        ),
    }
}

fn check_not_empty(word: &str) -> Result<()> {
    if word.is_empty() {
        bail!(Input, "an empty argument is not a run's address");
    }
    Ok(())
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn describe(run: &ListedRun) -> String {
    let target = run.target.as_ref().map(|target| format!(" of {target}")).unwrap_or_default();
    let review = run.review_of.map(|run| format!(", a review of run {}", run.short()));
    format!("{}{target}, sealed {}{}", run.address.short(), run.claimed, review.unwrap_or_default())
}
