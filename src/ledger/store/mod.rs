//! The working ledger: one SQLite database of content, entries and tree hashes.

mod append;
mod content;
mod erase;
mod fsck;
mod mirror;
mod query;
mod snapshot;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::{Address, Kind};
use counterfoil_host::disk;
use counterfoil_verify::source::{Location, Source, Stream, hint_lines, stream_of};
use rusqlite::config::DbConfig;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior,
};

pub use append::Writer;
pub(crate) use append::random;
pub use content::Prepared;
pub use fsck::{Damage, Health};
pub use query::Filter;

/// The name of a ledger's folder, unless the user chooses another.
pub const FOLDER: &str = ".counterfoil";
const DATABASE: &str = "ledger.db";
const SECRET: &str = "secret";
/// `CFOL`, so that another program's database is never taken for a ledger.
const APPLICATION_ID: u32 = 0x4346_4f4c;
/// The tables are those of version 1. The number keeps out release 0.1.0, which knows nothing of withheld
/// items or erased text and would publish them.
const VERSION: i64 = 2;

/// An open ledger. Threads can share it, and several processes can have it open.
pub struct Ledger {
    folder: PathBuf,
    origin: String,
    connection: Mutex<Connection>,
    frames: content::FrameCache,
}

impl Ledger {
    /// Whether `folder` holds a ledger.
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).is_file()
    }

    /// The nearest ledger folder at or above `start`.
    pub fn nearest(start: &Path) -> Option<PathBuf> {
        start.ancestors().map(|folder| folder.join(FOLDER)).find(|folder| Self::exists(folder))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            bail!(
                Input,
                "there is no ledger in {}; `counterfoil init` makes one",
                folder.display()
            );
        }
        let connection = connect(&folder.join(DATABASE))?;
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        if pragma("application_id").sql()? != i64::from(APPLICATION_ID) {
            bail!(
                Input,
                "the database in {} is not a ledger; name your ledger's folder with --ledger DIR",
                folder.display()
            );
        }
        if !(1..=VERSION).contains(&pragma("user_version").sql()?) {
            bail!(
                Unfinished,
                "the ledger in {} was written by a later version; upgrade counterfoil",
                folder.display()
            );
        }
        let origin = String::from_utf8(required(&connection, "origin")?)
            .or_refuted("the ledger's name is damaged; restore the newest backup")?;
        Ok(Self {
            folder: folder.into(),
            origin,
            connection: Mutex::new(connection),
            frames: Default::default(),
        })
    }

    /// Makes an empty ledger with these settings. It appears whole or not at all.
    fn create(folder: &Path, settings: &[(&str, &[u8])]) -> Result<Self> {
        let taken = || {
            Error::Input(format!(
                "there is already a ledger in {}; go on using it, or name a new folder with --ledger DIR",
                folder.display()
            ))
        };
        if Self::exists(folder) {
            return Err(taken());
        }
        disk::private_folder(folder)?;
        let draft =
            tempfile::NamedTempFile::new_in(folder).or_unfinished(disk::cannot_write(folder))?;
        let mut connection = connect(draft.path())?;
        let transaction = connection.transaction().sql()?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID).sql()?;
        mark_version(&transaction)?;
        transaction.execute_batch(include_str!("schema.sql")).sql()?;
        settings.iter().try_for_each(|(name, value)| set(&transaction, name, value))?;
        set(&transaction, SECRET, &new_secret()?)?;
        transaction.commit().sql()?;
        drop(connection);
        // A ledger holds transcripts, so it must not slip into a repository.
        if folder.file_name().is_some_and(|name| name == FOLDER) {
            disk::write(&folder.join(".gitignore"), b"*\n")?;
        }
        match draft.persist_noclobber(folder.join(DATABASE)) {
            Err(_) if Self::exists(folder) => return Err(taken()),
            placed => placed.or_unfinished(disk::cannot_write(folder))?,
        };
        [folder, disk::parent(folder)]
            .into_iter()
            .try_for_each(disk::sync_folder)
            .or_unfinished(disk::cannot_write(folder))?;
        Self::open(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The log's name.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The key that signs this log now.
    pub fn key(&self) -> Result<VerifierKey> {
        current_key(&self.db(), &self.origin)
    }

    /// Whether this is a copy of someone else's ledger.
    pub fn is_mirror(&self) -> Result<bool> {
        Ok(get(&self.db(), "mirror")?.is_some())
    }

    /// The secret from which the salts of rows follow. It never leaves the database, and is made
    /// when it is first needed.
    pub fn secret(&self) -> Result<[u8; 32]> {
        let held = get(&self.db(), SECRET)?;
        let made = || {
            self.write(|db| {
                get(db, SECRET)?.map_or_else(
                    || new_secret().and_then(|new| set(db, SECRET, &new).map(|()| new)),
                    Ok,
                )
            })
        };
        held.map_or_else(made, Ok)?[..]
            .try_into()
            .or_refuted("the ledger's secret is damaged; restore the newest backup")
    }

    /// The secret, if one has been made.
    pub(crate) fn existing_secret(&self) -> Result<Option<[u8; 32]>> {
        let held = get(&self.db(), SECRET)?;
        held.map(|held| {
            held[..]
                .try_into()
                .or_refuted("the ledger's secret is damaged; restore the newest backup")
        })
        .transpose()
    }

    /// Replaces an attachment by what `change` makes of it, with no other writer in between.
    pub fn attach(
        &self,
        name: &str,
        change: impl FnOnce(Option<Vec<u8>>) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let name = Location::Attachment(name.into()).path();
        self.write(|db| set(db, &name, &change(get(db, &name)?)?))
    }

    /// The names of the attachments.
    pub fn attachments(&self) -> Result<Vec<String>> {
        rows(
            &self.db(),
            "SELECT substr(name, 13) FROM settings WHERE name GLOB 'attachments/*'",
            (),
            |row| row.get(0),
        )
    }

    fn db(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs one transaction, which is durable when this returns.
    fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut db = self.db();
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate).sql()?;
        let result = change(&transaction)?;
        transaction.commit().sql()?;
        Ok(result)
    }
}

impl Source for Ledger {
    fn is_ledger(&self) -> bool {
        true
    }

    fn is_working_ledger(&self) -> bool {
        !self.is_mirror().unwrap_or(false)
    }

    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        let bytes = match location {
            Location::Object(address) => return self.content(address),
            Location::Tile(tile) => query::tile(&self.db(), *tile)?,
            Location::Index(subject) => Some(hint_lines(self.indexes_of(subject)?)),
            Location::Runs if self.is_mirror()? => Some(hint_lines(self.mirrored_runs()?)),
            Location::Runs => Some(hint_lines(self.subjects(Kind::Run)?)),
            Location::Checkpoint | Location::Attachment(_) => get(&self.db(), &location.path())?,
        };
        Ok(bytes.map(stream_of))
    }
}

/// A rollback journal, not a write-ahead log: content is then written once, a
/// read-only ledger opens, and nothing erased lingers in a second file.
fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
    .sql()?;
    connection.busy_timeout(Duration::from_secs(600)).sql()?;
    // The database may be someone else's, so it gets to run no SQL of its own.
    for feature in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false).sql()?;
    }
    connection
        .execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON;",
        )
        .sql()?;
    Ok(connection)
}

fn rows<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql).sql()?.query_map(parameters, read).sql()?.collect::<Result<_, _>>().sql()
}

fn get(db: &Connection, name: &str) -> Result<Option<Vec<u8>>> {
    db.prepare_cached("SELECT value FROM settings WHERE name = ?")
        .sql()?
        .query_row([name], |row| row.get(0))
        .optional()
        .sql()
}

fn required(db: &Connection, name: &str) -> Result<Vec<u8>> {
    get(db, name)?.ok_or_else(|| {
        Error::Refuted(format!("the ledger has lost its {name}; restore the newest backup"))
    })
}

fn set(db: &Connection, name: &str, value: &[u8]) -> Result<()> {
    db.prepare_cached("REPLACE INTO settings VALUES (?, ?)").sql()?.execute((name, value)).sql()?;
    Ok(())
}

fn mark_version(db: &Connection) -> Result<()> {
    db.pragma_update(None, "user_version", VERSION).sql()
}

fn new_secret() -> Result<Vec<u8>> {
    Ok([random()?, random()?].concat())
}

fn current_key(db: &Connection, origin: &str) -> Result<VerifierKey> {
    VerifierKey::new(
        origin,
        required(db, "key")?[..]
            .try_into()
            .or_refuted("the ledger's key is damaged; restore the newest backup")?,
    )
}

/// Classes SQLite's errors: damage is evidence, and anything else proves nothing.
trait Sql<T> {
    fn sql(self) -> Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(|error| {
        let damaged = matches!(
            error,
            rusqlite::Error::InvalidColumnType(..)
                | rusqlite::Error::FromSqlConversionFailure(..)
                | rusqlite::Error::IntegralValueOutOfRange(..)
        ) || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        );
        if damaged {
            Error::Refuted(format!(
                "the ledger's database is damaged ({error}); mend it from a copy with `counterfoil fsck --repair-from SOURCE`, or else restore the newest backup"
            ))
        } else {
            Error::Unfinished(format!("cannot use the ledger's database: {error}. Check that its disk has room and that you may write to its folder. If both are so, run `counterfoil fsck`"))
        }
        })
    }
}

/// The address in a row's first column.
fn address_in(row: &rusqlite::Row) -> rusqlite::Result<Address> {
    row.get(0).map(Address)
}
