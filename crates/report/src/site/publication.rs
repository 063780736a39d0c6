//! What a site is drawn from, and what it is drawn as.

use std::collections::BTreeMap;

use counterfoil_format::error::Result;
use counterfoil_format::log::Logged;
use counterfoil_format::object::notice::Withheld;
use counterfoil_format::object::{Address, Kind, Run};
use counterfoil_verify::source::{Location, Source};

use crate::table::Table;

/// What may leave a ledger, and nothing else of it.
pub trait Publication: Source {
    fn origin(&self) -> &str;

    /// The runs, oldest first.
    fn runs(&self) -> &[Offered];

    /// How many of the log's runs are not released.
    fn other_runs(&self) -> usize;

    /// The entries of these runs, of their objects and of their notices, in order.
    fn entries(&self) -> Vec<&Logged>;

    /// What else the public log shows of a target: its unreleased runs and recordings, as bare entries.
    fn other_entries(&self, series: Address) -> Result<Vec<Logged>>;

    /// The length of a member that is an object or a file.
    fn size_of(&self, location: &Location) -> Option<u64>;

    /// Whether a run's pack is small enough to lie on a site.
    fn can_pack(&self, run: &Offered) -> bool;

    /// What `work` gives, or gave before under this name. The name stands for all that it depends on.
    fn remembered(&self, name: Address, work: &dyn Fn() -> Result<Vec<u8>>) -> Result<Vec<u8>>;
}

/// One run of a publication.
pub struct Offered {
    pub address: Address,
    pub run: Run,
    pub withheld: BTreeMap<Kind, Withheld>,
    /// The part of that which was barred after the release, and is not on record in it.
    pub barred_since: BTreeMap<Kind, Withheld>,
    /// The objects and files that go out with it, and the indexes of its entries, each in order.
    pub objects: Vec<Address>,
    pub entries: Vec<u64>,
}

/// Files that are drawn together, and only if their version is not the published one.
pub struct Part<'a> {
    /// What the path of each starts with. No other part's does.
    pub prefix: String,
    /// Changes whenever any of them would.
    pub version: Address,
    pub draw: Box<dyn Fn() -> Result<Vec<File>> + Sync + 'a>,
}

/// A path, and what belongs there.
pub type File = (String, Content);

pub enum Content {
    /// A page or the feed.
    Text(String),
    Spreadsheet(Table),
    /// The pack of a run, as it is published.
    Pack(Address),
    /// The same for every ledger, so it holds nothing of this one.
    Fixed(&'static str),
}
