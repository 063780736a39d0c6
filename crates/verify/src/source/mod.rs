//! The published layout, and the one reader for it.
//!
//! A ledger, a folder, a pack and a web server are all a [`Source`]. None is
//! trusted: every byte is checked against its address, or against the checkpoint.

pub mod ahead;
pub mod batch;
mod checked;
mod in_memory;
mod log;
mod private_copies;
pub mod site;
pub mod transit;
mod zip_pack;

use std::collections::BTreeSet;
use std::io::Read;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::Logged;
use counterfoil_format::log::tile::Tile;
use counterfoil_format::object::{Address, Blob, File, Kind, MAX_OBJECT, Object, Tree};
use counterfoil_format::text;
use counterfoil_format::witness::Witnessed;

pub use checked::Checked;
pub use in_memory::{InMemory, Room};
pub use log::{Bundles, Log, SMALL_LOG, Scanned};
pub use private_copies::WithPrivateCopies;
pub use zip_pack::{ZipPack, may_expand};

/// The largest file that is ever read whole into memory.
pub const MAX_IN_MEMORY: u64 = 4 << 30;

/// The largest checkpoint, or list of hints.
const MAX_SMALL: u64 = 1 << 20;
const MAX_ATTACHMENT: u64 = 64 << 20;
const MAX_RUN_LIST: u64 = 128 << 20;

/// Unchecked bytes on their way from a source.
pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Somewhere that holds files of the published layout.
pub trait Source: Send + Sync {
    /// Opens a file, or gives `None` if the source does not hold it.
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>>;

    /// Whether it should hold the whole log and every released run. A pack need not.
    fn is_whole(&self) -> bool {
        false
    }

    /// Whether it is an auditor's own ledger, whose texts have not passed the gate.
    fn is_working_ledger(&self) -> bool {
        false
    }

    /// Whether it is an auditor's ledger or a mirror. Neither is rebuilt after an erasure, as a site is.
    fn is_ledger(&self) -> bool {
        false
    }

    /// Whether it is a pack: a copy made for one run on one day, which may leave out the start of
    /// a long log.
    fn is_pack(&self) -> bool {
        false
    }

    /// Whether each file costs a wait, so that it pays to say what will be read.
    fn is_distant(&self) -> bool {
        false
    }

    /// Says that these files will be opened soon. It does not wait for them.
    fn expect(&self, _locations: &mut dyn Iterator<Item = Location>) {}

    /// The same for the objects of these entries, which may come in a [`batch`].
    fn expect_logged(&self, entries: &[&Logged]) {
        self.expect(&mut entries.iter().map(|logged| Location::Object(logged.subject)));
    }

    /// Fetches a [`batch`], all of whose objects are likely to be read. It waits for that.
    fn fetch_batch(&self, _name: &str) {}

    /// Where to keep the log's entries once they are read, if it will be opened again and again.
    fn bundles(&self) -> Option<&Bundles> {
        None
    }

    /// The error for bytes that do not hash to their address.
    fn wrong_bytes(&self, address: &Address) -> Error {
        not_its_bytes(address)
    }
}

/// A file of the published layout.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    /// The raw bytes of a file or an object.
    Object(Address),
    Tile(Tile),
    /// A hint: the indexes of the entries that log an object, one to a line.
    Index(Address),
    /// Other people's signatures on checkpoints, under a plain name.
    Attachment(String),
    Checkpoint,
    /// A hint: the addresses of the runs on offer, one to a line.
    Runs,
}

/// Several sources as one: each file comes from the first that holds it.
pub struct Layers<'a>(pub Vec<&'a dyn Source>);

impl Location {
    /// The path from the top of the layout.
    pub fn path(&self) -> String {
        let spread = |folder, address: &Address| format!("{folder}/{:02x}/{address}", address.0[0]);
        match self {
            Self::Object(address) => spread("objects", address),
            Self::Tile(tile) => tile.path(),
            Self::Index(address) => spread("index", address),
            Self::Attachment(name) => format!("attachments/{name}"),
            Self::Checkpoint => "checkpoint".into(),
            Self::Runs => "runs".into(),
        }
    }
}

impl dyn Source + '_ {
    /// The unchecked bytes of a file that may be no longer than `limit`.
    pub fn read(&self, location: &Location, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(stream) = self.open(location)? else { return Ok(None) };
        let mut bytes = Vec::new();
        let read = stream.take(limit + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::from(error).about(location.path()))?;
        if bytes.len() as u64 > limit {
            bail!(Refuted, "{} is longer than its limit of {limit} bytes", location.path());
        }
        transit::restore(location, bytes).map(Some)
    }

    /// The signed checkpoint, not yet verified.
    pub fn note(&self) -> Result<Vec<u8>> {
        self.read(&Location::Checkpoint, MAX_SMALL)?.ok_or_else(|| absent().about("the checkpoint"))
    }

    /// The unchecked bytes of an attachment.
    pub fn attachment(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.read(&Location::Attachment(name.into()), MAX_ATTACHMENT)
    }

    /// What outsiders have signed about the log, which may be nothing. None of it is checked yet.
    pub fn witnessed(&self) -> Result<Witnessed> {
        Witnessed::from_attachment(self.attachment(Witnessed::NAME)?.as_deref())
    }

    /// The checked encoding of an object, or `None` if it is absent.
    pub fn encoded(&self, address: &Address) -> Result<Option<Vec<u8>>> {
        match self.read(&Location::Object(*address), MAX_OBJECT)? {
            Some(bytes) if Address::of(&bytes) != *address => Err(self.wrong_bytes(address)),
            bytes => Ok(bytes),
        }
    }

    pub fn object<T: Object>(&self, address: &Address) -> Result<T> {
        self.decoded(T::KIND, address, T::decode)
    }

    pub fn tree(&self, kind: Kind, address: &Address) -> Result<Tree> {
        self.decoded(kind, address, |bytes| Tree::decode(kind, bytes))
    }

    /// Streams some bytes. The reader fails, instead of ending, if they are the wrong ones.
    pub fn stream(&self, blob: Blob) -> Result<Checked<'_>> {
        let stream = match blob.size {
            0 => Box::new(std::io::empty()),
            _ => self.open(&Location::Object(blob.address))?.ok_or_else(absent)?,
        };
        Ok(Checked::new(stream, blob, self))
    }

    /// Streams a file of which any part may have to be held, as one long line must.
    pub fn stream_to_parse(&self, file: &File) -> Result<Checked<'_>> {
        if file.size > MAX_IN_MEMORY {
            let limit = MAX_IN_MEMORY >> 30;
            bail!(Unfinished, "it is over the limit of {limit} GiB for a file that is parsed");
        }
        self.stream(file.blob())
    }

    /// The checked bytes of a file, whole.
    pub fn bytes(&self, file: &File) -> Result<Vec<u8>> {
        let read = || {
            let (mut stream, mut bytes) = (self.stream_to_parse(file)?, Vec::new());
            bytes.try_reserve_exact(file.size as usize).or_unfinished("not enough memory")?;
            stream.read_to_end(&mut bytes)?;
            Ok::<_, Error>(bytes)
        };
        read().map_err(|error| error.about(&file.path))
    }

    /// The runs that this source says it offers.
    pub fn runs(&self) -> Result<BTreeSet<Address>> {
        self.hints(&Location::Runs, MAX_RUN_LIST)
    }

    /// Where this source says that an object is logged.
    pub fn indexes(&self, subject: &Address) -> Result<BTreeSet<u64>> {
        self.hints(&Location::Index(*subject), MAX_SMALL)
    }

    fn hints<T: std::str::FromStr + Ord>(
        &self,
        location: &Location,
        limit: u64,
    ) -> Result<BTreeSet<T>> {
        let bytes = self.read(location, limit)?.unwrap_or_default();
        let hints: Result<_, _> = String::from_utf8_lossy(&bytes).lines().map(str::parse).collect();
        hints.map_err(|_| Error::Unfinished(format!("{} is not a list of hints", location.path())))
    }

    fn decoded<T>(
        &self,
        kind: Kind,
        address: &Address,
        decode: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let decoded = self.encoded(address).and_then(|bytes| decode(&bytes.ok_or_else(absent)?));
        decoded.map_err(|error| error.about(format_args!("{kind} {}", address.short())))
    }
}

impl Source for Layers<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        self.0.iter().find_map(|layer| layer.open(location).transpose()).transpose()
    }

    fn is_distant(&self) -> bool {
        self.0.first().is_some_and(|first| first.is_distant())
    }

    fn expect(&self, locations: &mut dyn Iterator<Item = Location>) {
        self.0.iter().take(1).for_each(|first| first.expect(locations));
    }

    fn expect_logged(&self, entries: &[&Logged]) {
        self.0.iter().take(1).for_each(|first| first.expect_logged(entries));
    }

    fn bundles(&self) -> Option<&Bundles> {
        self.0.iter().find_map(|layer| layer.bundles())
    }

    fn wrong_bytes(&self, address: &Address) -> Error {
        let holds =
            |layer: &&&dyn Source| matches!(layer.open(&Location::Object(*address)), Ok(Some(_)));
        self.0.iter().find(holds).map_or_else(absent, |layer| layer.wrong_bytes(address))
    }
}

/// The text of a list of hints.
pub fn hint_lines<T: std::fmt::Display>(hints: impl IntoIterator<Item = T>) -> Vec<u8> {
    hints.into_iter().flat_map(|hint| format!("{hint}\n").into_bytes()).collect()
}

/// The name of the hint for an object in a series other than the first that logs it.
/// One list for all would cost a reader a request for each target that shares the object.
pub fn hint_in_series(subject: &Address, series: &Address) -> Address {
    Address::of(&[subject.0, series.0].concat())
}

/// Bytes in memory as a stream.
pub fn stream_of<'a>(bytes: impl AsRef<[u8]> + Send + 'a) -> Stream<'a> {
    Box::new(std::io::Cursor::new(bytes))
}

/// The one address among `candidates` that starts with `prefix`.
pub fn unique(
    prefix: &str,
    what: &str,
    candidates: impl IntoIterator<Item = Address>,
) -> Result<Address> {
    let prefix = prefix.to_ascii_lowercase();
    let matching = |address: &Address| address.to_string().starts_with(&prefix);
    let found: BTreeSet<Address> = candidates.into_iter().filter(matching).collect();
    match Vec::from_iter(found)[..] {
        [address] => Ok(address),
        [] => bail!(Input, "no {what} has an address that starts with {prefix}"),
        ref several => bail!(
            Input,
            "{prefix} could be {}; give more digits",
            text::some_of(several.iter().map(Address::short))
        ),
    }
}

fn not_its_bytes(address: &Address) -> Error {
    Error::Refuted(format!("the bytes stored as {} do not hash to that address", address.short()))
}

pub(crate) fn absent() -> Error {
    Error::Unfinished("absent from this source".into())
}
