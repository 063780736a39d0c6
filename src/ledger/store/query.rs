//! Looking things up in the ledger's own indexes. `verify` relies on none of this.

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::merkle::{self, Hash, Nodes};
use counterfoil_format::log::tile::{Level, Tile, encode_bundle};
use counterfoil_format::log::{Entry, Logged};
use counterfoil_format::object::notice::Clearance;
use counterfoil_format::object::{Address, Kind, Object, Series};
use counterfoil_host::home::Home;
use counterfoil_verify::source::{Source, unique};
use rusqlite::{Connection, ToSql};

use super::{Ledger, Sql, address_in, required, rows};

/// The fewest hex digits that can stand for an address.
const MIN_PREFIX: usize = 4;

/// An entry's position, its bytes, and the hash that the tree has for them.
type StoredEntry = (i64, Vec<u8>, Option<Hash>);

/// Which entries to list. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub kind: Option<Kind>,
    pub subject: Option<Address>,
    pub series: Option<Address>,
    pub about: Option<Address>,
    /// The earliest claimed time.
    pub since: Option<jiff::Timestamp>,
    /// The first claimed time that is too late.
    pub until: Option<jiff::Timestamp>,
    /// Only the newest so many.
    pub last: Option<u32>,
}

impl Filter {
    pub fn kind(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    pub fn subject(subject: Address) -> Self {
        Self { subject: Some(subject), ..Self::default() }
    }

    pub fn series(series: Address) -> Self {
        Self { series: Some(series), ..Self::default() }
    }

    pub fn about(about: Address) -> Self {
        Self { about: Some(about), ..Self::default() }
    }
}

impl Ledger {
    /// How many entries the log holds.
    pub fn size(&self) -> Result<u64> {
        size(&self.db())
    }

    /// The entries that pass a filter, oldest first.
    pub fn entries(&self, filter: &Filter) -> Result<Vec<Logged>> {
        // Other threads may use the database while these are decoded.
        let stored = stored_entries(&self.db(), filter)?;
        decoded(stored)
    }

    /// The logged object or stored file whose address starts with `prefix`.
    pub fn resolve(&self, prefix: &str) -> Result<Address> {
        if !(MIN_PREFIX..=64).contains(&prefix.len())
            || !prefix.bytes().all(|digit| digit.is_ascii_hexdigit())
        {
            bail!(
                Input,
                "{prefix:?} is not an address; give at least its first {MIN_PREFIX} hex digits"
            );
        }
        let range: (Address, Address) =
            (format!("{prefix:0<64}").parse()?, format!("{prefix:f<64}").parse()?);
        let matching = |sql| rows(&self.db(), sql, (range.0.0, range.1.0), address_in);
        let mut found =
            matching("SELECT DISTINCT subject FROM entries WHERE subject BETWEEN ? AND ? LIMIT 9")?;
        found.extend(matching("SELECT address FROM blobs WHERE address BETWEEN ? AND ? LIMIT 9")?);
        unique(prefix, "object in this ledger", found)
    }

    /// The first entry for the object of this kind whose address starts with `prefix`.
    pub fn logged(&self, kind: Kind, prefix: &str) -> Result<Logged> {
        let address = self.resolve(prefix)?;
        match self
            .entries(&Filter { kind: Some(kind), ..Filter::subject(address) })?
            .into_iter()
            .next()
        {
            Some(logged) => Ok(logged),
            None => bail!(
                Input,
                "{} is not a {kind} of this ledger; `counterfoil log --kind {kind}` lists them",
                address.short()
            ),
        }
    }

    /// The harness whose address starts with `prefix`, if this very user logged it. A few digits
    /// are safe only among the user's own objects: a ledger may have come from someone else, and
    /// may claim any key.
    pub fn own_harness(&self, home: &Home, prefix: &str) -> Option<Address> {
        let logged = self.logged(Kind::Harness, prefix).ok()?;
        logged.check_signature(self.origin()).and_then(|()| home.key_file(logged.key())).ok()?;
        Some(logged.subject)
    }

    /// Each series whose name the ledger holds, oldest first.
    pub fn targets(&self) -> Result<Vec<(Address, Series)>> {
        let mut targets = Vec::new();
        for address in self.subjects(Kind::Series)? {
            if let Some(bytes) = (self as &dyn Source).encoded(&address)? {
                targets.push((address, Series::decode(&bytes)?));
            }
        }
        Ok(targets)
    }

    /// The newest series of the target with this name.
    pub fn series(&self, target: &str) -> Result<Option<Address>> {
        Ok(self
            .targets()?
            .into_iter()
            .rfind(|(_, series)| series.target == target)
            .map(|(address, _)| address))
    }

    /// The clearances that the ledger holds, oldest first. A mirror holds none.
    pub(crate) fn clearances(&self) -> Result<Vec<(Logged, Clearance)>> {
        let mut all = Vec::new();
        for logged in self.entries(&Filter::kind(Kind::Clearance))? {
            if let Some(bytes) = (self as &dyn Source).encoded(&logged.subject)? {
                all.push((logged, Clearance::decode(&bytes)?));
            }
        }
        Ok(all)
    }

    pub(crate) fn subjects(&self, kind: Kind) -> Result<Vec<Address>> {
        rows(
            &self.db(),
            "SELECT subject FROM entries WHERE kind = ? ORDER BY position",
            [kind.to_string()],
            address_in,
        )
    }

    pub(super) fn indexes_of(&self, subject: &Address) -> Result<Vec<i64>> {
        rows(&self.db(), "SELECT position FROM entries WHERE subject = ?", [subject.0], |row| {
            row.get(0)
        })
    }
}

/// The stored Merkle tree.
pub(super) struct StoredTree<'a>(pub &'a Connection);

impl Nodes for StoredTree<'_> {
    fn node(&self, height: u8, index: u64) -> Result<Hash> {
        let width = 1 << (height % 8);
        let hashes = hashes(self.0, height / 8, index * width..(index + 1) * width)?;
        if hashes.len() as u64 != width {
            bail!(
                Refuted,
                "the ledger has lost some of the hashes of its log; run `counterfoil fsck` to see the damage"
            );
        }
        Ok(merkle::root_of(&hashes))
    }
}

pub(super) fn stored_head(db: &Connection) -> Result<Checkpoint> {
    Checkpoint::parse_unverified(&required(db, "checkpoint")?)
}

pub(super) fn size(db: &Connection) -> Result<u64> {
    let last: Option<i64> = db
        .prepare_cached("SELECT max(position) FROM entries")
        .sql()?
        .query_row((), |row| row.get(0))
        .sql()?;
    Ok(last.map_or(0, |last| last.cast_unsigned().saturating_add(1)))
}

pub(super) fn entries(db: &Connection, filter: &Filter) -> Result<Vec<Logged>> {
    decoded(stored_entries(db, filter)?)
}

/// The newest is first.
fn stored_entries(db: &Connection, filter: &Filter) -> Result<Vec<StoredEntry>> {
    let seconds = |time: Option<jiff::Timestamp>| time.map(jiff::Timestamp::as_second);
    let (kind, since, until) =
        (filter.kind.map(|kind| kind.to_string()), seconds(filter.since), seconds(filter.until));
    // `+` keeps SQLite off the index of kinds when a narrower one can serve.
    let narrow = filter.subject.or(filter.series).or(filter.about).is_some();
    let tests: [(&str, Option<&dyn ToSql>); 6] = [
        ("subject = ?", filter.subject.as_ref().map(|value| &value.0 as _)),
        ("about = ?", filter.about.as_ref().map(|value| &value.0 as _)),
        (
            if filter.subject.or(filter.about).is_some() { "+series = ?" } else { "series = ?" },
            filter.series.as_ref().map(|value| &value.0 as _),
        ),
        (if narrow { "+kind = ?" } else { "kind = ?" }, kind.as_ref().map(|value| value as _)),
        ("time >= ?", since.as_ref().map(|value| value as _)),
        ("time < ?", until.as_ref().map(|value| value as _)),
    ];
    let (tests, values): (Vec<_>, Vec<_>) = tests
        .into_iter()
        .filter_map(|(test, value)| Some((format!(" AND {test}"), value?)))
        .unzip();
    let sql = format!(
        "SELECT e.position, bytes, hash FROM entries e LEFT JOIN hashes h ON level = 0 AND h.position = e.position
         WHERE true{} ORDER BY e.position DESC LIMIT {}",
        tests.concat(),
        filter.last.map_or(-1, i64::from),
    );
    rows(db, &sql, &values[..], |row| row.try_into())
}

fn decoded(stored: Vec<StoredEntry>) -> Result<Vec<Logged>> {
    let logged = |(position, bytes, hash): StoredEntry| {
        if hash != Some(merkle::leaf_hash(&bytes)) {
            bail!(Refuted, "entry {position} of the ledger is damaged; run `counterfoil fsck`");
        }
        Ok(Logged {
            index: position
                .try_into()
                .or_refuted("an entry of the ledger is damaged; run `counterfoil fsck`")?,
            entry: Entry::decode(&bytes)?,
        })
    };
    stored.into_iter().rev().map(logged).collect()
}

pub(super) fn leaves(db: &Connection, range: std::ops::Range<u64>) -> Result<Vec<Vec<u8>>> {
    let sql = "SELECT bytes FROM entries WHERE position >= ? AND position < ? ORDER BY position";
    rows(db, sql, (range.start.cast_signed(), range.end.cast_signed()), |row| row.get(0))
}

pub(super) fn hashes(db: &Connection, level: u8, range: std::ops::Range<u64>) -> Result<Vec<Hash>> {
    let sql = "SELECT hash FROM hashes WHERE level = ? AND position >= ? AND position < ? ORDER BY position";
    rows(db, sql, (level, range.start.cast_signed(), range.end.cast_signed()), |row| row.get(0))
}

/// A tile, if the log reaches its end.
pub(super) fn tile(db: &Connection, tile: Tile) -> Result<Option<Vec<u8>>> {
    let (count, bytes) = match tile.level {
        Level::Entries => {
            leaves(db, tile.range()).map(|leaves| (leaves.len(), encode_bundle(leaves)))?
        }
        Level::Hashes(level) => {
            hashes(db, level, tile.range()).map(|hashes| (hashes.len(), hashes.concat()))?
        }
    };
    if count == usize::from(tile.width) {
        return Ok(Some(bytes));
    }
    if Tile::at(tile.level, tile.index, stored_head(db)?.size)
        .is_some_and(|signed| signed.width >= tile.width)
    {
        bail!(
            Refuted,
            "the ledger has lost part of {}; run `counterfoil fsck` to see the damage",
            tile.path()
        );
    }
    Ok(None)
}
