//! Opening what the user names: a ledger, a published folder, a pack or a URL.

use std::path::Path;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_format::text;
use counterfoil_host::home::Home;
use counterfoil_host::source::{Folder, Http, Pack};
use counterfoil_host::stage::Stage;
use counterfoil_verify::harness::SecretScan;
use counterfoil_verify::source::{Location, Source, unique};

use crate::intake;
use crate::ledger::publish;
use crate::ledger::store::{self, Ledger};

/// Somewhere to read runs from.
pub enum Opened {
    Ledger(Ledger),
    Published(Box<dyn Source>),
}

impl Opened {
    pub fn named(name: &str) -> Result<Self> {
        match Self::if_source(name)? {
            Some(opened) => Ok(opened),
            None if Path::new(name).exists() => {
                bail!(
                    Input,
                    "{name} is not a pack, a published folder or a ledger. Name the zip file that `pack` wrote, or the folder that has a file named checkpoint"
                )
            }
            None => bail!(
                Input,
                "there is no file or folder named {name}. Check the spelling, or start a web address with https://"
            ),
        }
    }

    /// Objects that the user holds privately: a pack or a ledger, or one object's own file or folder.
    pub fn private_copy(path: &Path) -> Result<Self> {
        let is_source = |opened: &Self| opened.source().note().is_ok();
        if let Some(opened) = Self::if_source(&path.to_string_lossy())?.filter(is_source) {
            return Ok(opened);
        }
        let mut stage = Stage::new(SecretScan::Off);
        let mut listings = vec![stage.scan(path)?];
        // The built-in grader seals a loose file under the name of its role.
        for role in ["items", "responses"].into_iter().filter(|_| path.is_file()) {
            listings.push(vec![intake::under_role(path, role, &mut stage)?].into());
        }
        for (listing, kind) in
            listings.iter().flat_map(|own| Kind::EVIDENCE.map(|kind| (own, kind)))
        {
            stage.tree(kind, listing.clone(), None)?;
        }
        Ok(Self::Published(Box::new(stage)))
    }

    /// Opens `name` if it is a source of any kind.
    pub fn if_source(name: &str) -> Result<Option<Self>> {
        if name.contains("://") && !Path::new(name).exists() {
            return Ok(Some(Self::Published(Box::new(Http::new(name)?))));
        }
        let path = Path::new(name);
        if path.join("bagit.txt").is_file() {
            return Ok(Some(Self::Published(Box::new(Pack::open(&path.join(publish::BAG_PACK))?))));
        }
        if let Some(folder) =
            [path.into(), path.join(store::FOLDER)].iter().find(|folder| Ledger::exists(folder))
        {
            return Ok(Some(Self::Ledger(Ledger::open(folder)?)));
        }
        Ok(
            if [Location::Checkpoint.path(), Location::Runs.path(), "tile".into()]
                .iter()
                .any(|part| path.join(part).exists())
            {
                Some(Self::Published(Box::new(Folder(path.into()))))
            } else if path.is_file() && is_zip(path) {
                Some(Self::Published(Box::new(Pack::open(path)?)))
            } else {
                None
            },
        )
    }

    /// Whether `name` is a source, without asking any server.
    pub fn is_source(name: &str) -> bool {
        name.contains("://") || Self::if_source(name).is_ok_and(|opened| opened.is_some())
    }

    pub fn source(&self) -> &dyn Source {
        match self {
            Self::Ledger(ledger) => ledger,
            Self::Published(source) => &**source,
        }
    }

    /// Refuses a restored backup, which may lack an erasure or a retraction that this user has signed.
    pub fn check_newest(&self, home: &Home) -> Result<()> {
        let Self::Ledger(ledger) = self else { return Ok(()) };
        match ledger.outdated(home) {
            Ok(Some(why)) => bail!(Unfinished, "{why}"),
            // Verifying reports a damaged log in full.
            Err(_) if ledger.fsck().is_ok_and(|health| !health.damage.is_empty()) => Ok(()),
            other => other.map(drop),
        }
    }

    /// The run whose address starts with `prefix`.
    pub fn run(&self, prefix: &str) -> Result<Address> {
        match self {
            Self::Ledger(ledger) => Ok(ledger.logged(Kind::Run, prefix)?.subject),
            Self::Published(_) => {
                prefix.parse().or_else(|_| unique(prefix, "run here", self.source().runs()?))
            }
        }
    }

    /// The one run that this source, which the user calls `name`, offers.
    pub fn only_run(&self, name: &str) -> Result<Address> {
        match Vec::from_iter(self.source().runs()?)[..] {
            [only] => Ok(only),
            [] => bail!(
                Unfinished,
                "{name} offers no run, so there is nothing to read there. The auditor must release a run and publish again"
            ),
            ref runs => bail!(
                Input,
                "{name} holds {}: {}. Give the address of one, `latest` or a target's name, and --from {name}",
                text::count(runs.len(), "run"),
                text::some_of(runs.iter().map(Address::short))
            ),
        }
    }

    /// The object whose address starts with `prefix`.
    pub fn object(&self, prefix: &str) -> Result<Address> {
        match (self, prefix.parse()) {
            (Self::Ledger(ledger), _) => ledger.resolve(prefix),
            (_, Ok(address)) => Ok(address),
            _ => {
                let runs = self.source().runs()?;
                let parts = runs.iter().filter_map(|run| self.source().object::<Run>(run).ok());
                let parts: Vec<Address> = parts
                    .flat_map(|run| run.objects.into_values().chain(run.plan).chain([run.series]))
                    .collect();
                unique(prefix, "object here", runs.into_iter().chain(parts))
            }
        }
    }
}

/// The first of some sources that holds the run whose address starts with `prefix`, and that run.
pub fn find_run(
    prefix: &str,
    sources: impl Iterator<Item = Result<Opened>>,
) -> Result<(Opened, Address)> {
    let mut missed = None;
    for opened in sources {
        let opened = opened?;
        let is_here = |run: Address| match opened.source().encoded(&run) {
            Ok(None) => {
                bail!(
                    Unfinished,
                    "the run {} is not here: it is withheld or erased, or it was published somewhere else. Name a source that has it with --from",
                    run.short()
                )
            }
            _ => Ok(run),
        };
        match opened.run(prefix).and_then(is_here) {
            Ok(run) => return Ok((opened, run)),
            Err(error) => missed = missed.or(Some(error)),
        }
    }
    Err(missed.unwrap_or(Error::Input(format!(
        "there is no ledger here, so say where {prefix} was sealed, with --from and a pack, a published folder or a URL"
    ))))
}

fn is_zip(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = std::fs::File::open(path)
        .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
        || read.is_ok() && start == *b"PK"
}
