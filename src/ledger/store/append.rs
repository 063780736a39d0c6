//! Extending the log, so that no kill, race or restored backup makes the key sign a fork.
//!
//! Entries are made durable first. Only then is their checkpoint signed, remembered beside
//! the key, and stored. Entries that a kill leaves uncovered are covered by the next writer.

use std::path::Path;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::checkpoint::{Checkpoint, VerifiedCheckpoint};
use counterfoil_format::log::note::{Signer, VerifierKey};
use counterfoil_format::log::tile::FULL;
use counterfoil_format::log::{Entry, Logged, Statement, merkle};
use counterfoil_format::object::{Address, Kind, Object, Series};
use counterfoil_host::home::{Home, Signed};
use counterfoil_host::stage::Stage;
use counterfoil_verify::memory::Memory;
use rusqlite::Connection;

use super::query::{self, StoredTree, stored_head};
use super::{Filter, Ledger, Prepared, Sql, current_key, required, set};

/// How far a clock may be set back, as in an ordinary correction.
const CLOCK_SLACK: jiff::SignedDuration = jiff::SignedDuration::from_mins(10);
/// Set to 1, it says that the clock is right and the last entry's time is wrong.
const TRUST_CLOCK: &str = "COUNTERFOIL_TRUST_CLOCK";

/// A ledger, with the key that can extend it.
pub struct Writer<'a> {
    ledger: &'a Ledger,
    home: &'a Home,
    signer: Box<dyn Signer>,
}

impl Ledger {
    /// Makes a ledger that `key` signs, and pins that key to it. The default origin is random.
    pub fn init(folder: &Path, home: &Home, key: &[u8; 32], origin: Option<&str>) -> Result<Self> {
        let origin = match origin {
            Some(origin) => origin.to_owned(),
            None => format!("counterfoil/{}", hex::encode(random()?)),
        };
        let verifier = VerifierKey::new(&origin, *key)?;
        if Signed::lock(home, &origin)?.last()?.is_some() {
            bail!(
                Input,
                "you have already signed a log named {origin}, and two logs cannot share a name; choose another origin with --origin"
            );
        }
        let empty = Checkpoint { origin: origin.clone(), size: 0, root: merkle::root_of(&[]) };
        let note = empty.sign(&*home.signer(key)?)?;
        let ledger = Self::create(
            folder,
            &[("origin", origin.as_bytes()), ("key", key), ("checkpoint", note.as_bytes())],
        )?;
        home.pin_key(&verifier)?;
        Ok(ledger)
    }

    /// Why this copy is not the newest, if this user has signed entries that it lacks.
    /// A mirror is expected to lag.
    pub fn outdated(&self, home: &Home) -> Result<Option<String>> {
        if self.is_mirror()? {
            return Ok(None);
        }
        // Entries are stored before they are signed, so reading in this order cannot race a writer.
        let last = Signed::peek(home, &self.origin)?;
        outdated(&self.db(), last)
    }

    /// Finds the ledger's key. It fails now, before any work, if that key must not sign this log.
    pub fn writer<'a>(&'a self, home: &'a Home) -> Result<Writer<'a>> {
        if self.is_mirror()? {
            bail!(
                Input,
                "{} is a mirror of someone else's ledger, which only `counterfoil pull` extends; name your own ledger with --ledger DIR",
                self.folder.display()
            );
        }
        let writer = Writer { ledger: self, home, signer: home.signer(&self.key()?.public)? };
        let signed = Signed::lock(home, &self.origin)?;
        let covered = writer.check_head(&signed, &self.db())?;
        self.check_clock()?;
        // A command that finds its work already logged must not report it before it is signed for.
        if covered < self.size()? {
            writer.extend(&signed, &[], jiff::Timestamp::now(), None, None)?;
        }
        Ok(writer)
    }

    /// Only the last entry counts, so one entry at the right time ends the effect of a wrong one.
    fn check_clock(&self) -> Result<()> {
        let last = self.entries(&Filter { last: Some(1), ..Filter::default() })?.pop();
        let now = jiff::Timestamp::now();
        if let Some(last) = last.map(|logged| logged.claimed())
            && last.duration_since(now) > CLOCK_SLACK
            && std::env::var_os(TRUST_CLOCK).is_none_or(|value| value != "1")
        {
            bail!(
                Input,
                "the clock says {now:.0}, which is before the log's last entry, of {last}. Set the clock. \
                 If it is right and that entry is wrong, run this once with {TRUST_CLOCK}=1"
            );
        }
        Ok(())
    }
}

impl<'a> Writer<'a> {
    pub fn ledger(&self) -> &'a Ledger {
        self.ledger
    }

    pub fn signer(&self) -> &dyn Signer {
        &*self.signer
    }

    /// Logs statements, all or none, and returns their entries. One that the log holds is not repeated.
    pub fn append(&self, statements: &[Statement]) -> Result<Vec<Logged>> {
        self.append_at(statements, jiff::Timestamp::now())
    }

    /// As [`append`](Self::append), claiming the given time.
    pub fn append_at(
        &self,
        statements: &[Statement],
        time: jiff::Timestamp,
    ) -> Result<Vec<Logged>> {
        self.extend(&Signed::lock(self.home, &self.ledger.origin)?, statements, time, None, None)
    }

    /// As [`append`](Self::append), storing `content` in the same transaction.
    pub fn append_with(
        &self,
        mut content: Prepared,
        statements: &[Statement],
    ) -> Result<Vec<Logged>> {
        let signed = Signed::lock(self.home, &self.ledger.origin)?;
        self.extend(&signed, statements, jiff::Timestamp::now(), Some(&mut content), None)
    }

    /// Stores an object and logs it.
    pub fn log<T: Object>(
        &self,
        object: &T,
        series: Option<Address>,
        about: Option<Address>,
    ) -> Result<Logged> {
        let statement = Statement { kind: T::KIND, subject: self.put(object)?, series, about };
        Ok(self.append(&[statement])?.swap_remove(0))
    }

    /// Stores an object without logging it.
    pub fn put(&self, object: &impl Object) -> Result<Address> {
        let mut stage = Stage::default();
        let blob = stage.object(object)?;
        self.ledger.store(&stage, [blob])?;
        Ok(blob.address)
    }

    /// The series of a target, which is logged if the target is new.
    pub fn series(&self, target: &str) -> Result<Address> {
        let signed = Signed::lock(self.home, &self.ledger.origin)?;
        if let Some(address) = self.ledger.series(target)? {
            return Ok(address);
        }
        let address = self.put(&Series { target: target.into(), nonce: random()? })?;
        self.extend(
            &signed,
            &[Statement::new(Kind::Series, address).in_series(address)],
            jiff::Timestamp::now(),
            None,
            None,
        )?;
        Ok(address)
    }

    /// Logs one last statement under this key, made from the log as it stands just before, and
    /// hands the log to `next`, which signs that checkpoint.
    pub fn hand_over(
        &self,
        next: &dyn Signer,
        last: impl FnOnce(&Checkpoint) -> Result<Statement>,
    ) -> Result<Logged> {
        let (signed, now) = (Signed::lock(self.home, &self.ledger.origin)?, jiff::Timestamp::now());
        // Covers any entries that a kill left past the checkpoint.
        self.extend(&signed, &[], now, None, None)?;
        let head = stored_head(&self.ledger.db())?;
        Ok(self.extend(&signed, &[last(&head)?], now, None, Some(next))?.swap_remove(0))
    }

    fn extend(
        &self,
        signed: &Signed,
        statements: &[Statement],
        time: jiff::Timestamp,
        content: Option<&mut Prepared>,
        next: Option<&dyn Signer>,
    ) -> Result<Vec<Logged>> {
        let origin = &self.ledger.origin;
        let (logged, head, covered) = self.ledger.write(|db| {
            let covered = self.check_head(signed, db)?;
            super::mark_version(db)?;
            content.map_or(Ok(()), |content| content.insert(db))?;
            let (mut size, mut logged) = (query::size(db)?, Vec::new());
            for statement in statements {
                let filter = Filter {
                    kind: Some(statement.kind),
                    series: statement.series,
                    ..Filter::subject(statement.subject)
                };
                let earlier = query::entries(db, &filter)?
                    .into_iter()
                    .find(|logged| *logged.entry == *statement);
                logged.push(match earlier {
                    Some(earlier) => earlier,
                    None => {
                        let entry =
                            Entry::sign(*statement, time.as_second(), origin, &*self.signer)?;
                        insert(db, size, &entry)?;
                        size += 1;
                        Logged { index: size - 1, entry }
                    }
                });
            }
            if let Some(next) = next {
                set(db, "key", &next.public())?;
            }
            Ok((
                logged,
                Checkpoint {
                    origin: origin.clone(),
                    size,
                    root: merkle::root(&StoredTree(db), size)?,
                },
                covered,
            ))
        })?;
        if head.size > covered {
            let note = head.sign(next.unwrap_or(&*self.signer))?;
            signed.remember(&note)?;
            self.ledger.write(|db| {
                // Someone with a copy of the key, and a lock of their own, may have got ahead.
                let behind = stored_head(db)?.size < head.size;
                if behind { set(db, "checkpoint", note.as_bytes()) } else { Ok(()) }
            })?;
        }
        Ok(logged)
    }

    /// Checks that the stored log extends all that was ever signed, and returns the size of its checkpoint.
    fn check_head(&self, signed: &Signed, db: &Connection) -> Result<u64> {
        let (origin, size, head) = (&self.ledger.origin, query::size(db)?, stored_head(db)?);
        if current_key(db, origin)?.public != self.signer.public() {
            bail!(Unfinished, "another command changed the ledger's key meanwhile; run this again");
        }
        if !extends(db, &head)? {
            bail!(
                Refuted,
                "the ledger's log does not match its own checkpoint, which is the state that you last signed; run `counterfoil fsck` to see the damage"
            );
        }
        if let Some(why) = outdated(db, signed.last()?)? {
            bail!(Refuted, "signing would fork the log: {why}");
        }
        let leaves = query::leaves(db, head.size..size)?;
        let hashes: Vec<_> = leaves.iter().map(|leaf| merkle::leaf_hash(leaf)).collect();
        let ours = |leaf: &Vec<u8>| {
            let entry = Entry::decode(leaf)?;
            if *entry.key() != self.signer.public() {
                VerifiedCheckpoint::verify(
                    &required(db, "checkpoint")?,
                    &VerifierKey::new(origin, *entry.key())?,
                )?;
            }
            entry.check_signature(origin)
        };
        if hashes != query::hashes(db, 0, head.size..size)?
            || leaves.iter().try_for_each(ours).is_err()
        {
            bail!(
                Refuted,
                "the ledger ends with entries that its key did not sign; run `counterfoil fsck` to see the damage"
            );
        }
        Ok(head.size)
    }
}

fn extends(db: &Connection, old: &Checkpoint) -> Result<bool> {
    Ok(old.size <= query::size(db)? && merkle::root(&StoredTree(db), old.size)? == old.root)
}

/// Says so if the stored log does not extend `last`, the last checkpoint that was signed.
fn outdated(db: &Connection, last: Option<Checkpoint>) -> Result<Option<String>> {
    match last {
        Some(last) if last != stored_head(db)? && !extends(db, &last)? => Ok(Some(format!(
            "your key has signed {} entries of this log, and this copy, with {}, does not extend them. \
             It may lack an erasure or a retraction: use the newest copy of the ledger",
            last.size,
            query::size(db)?
        ))),
        _ => Ok(None),
    }
}

/// Stores the entry at `position`, its hash, and the hash of each tile that it fills.
pub(super) fn insert(db: &Connection, position: u64, entry: &Entry) -> Result<()> {
    let bytes = entry.encode()?;
    let (kind, subject, series, about, time) = columns(entry);
    let row = (position.cast_signed(), kind, subject, series, about, time, &bytes);
    db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)")
        .sql()?
        .execute(row)
        .sql()?;
    let (mut level, mut position, mut hash, full) =
        (0, position, merkle::leaf_hash(&bytes), u64::from(FULL));
    loop {
        db.prepare_cached("INSERT INTO hashes VALUES (?, ?, ?)")
            .sql()?
            .execute((level, position.cast_signed(), hash))
            .sql()?;
        if position % full != full - 1 {
            return Ok(());
        }
        hash = merkle::root_of(&query::hashes(db, level, position + 1 - full..position + 1)?);
        (level, position) = (level + 1, position / full);
    }
}

pub(crate) fn random() -> Result<[u8; 16]> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).or_unfinished(
        "the operating system gave no random numbers; try again, or on another computer",
    )?;
    Ok(bytes)
}

/// The columns by which an entry is found: its kind, subject, series, `about` and claimed time.
pub(super) type Columns = (String, [u8; 32], Option<[u8; 32]>, Option<[u8; 32]>, i64);

pub(super) fn columns(entry: &Entry) -> Columns {
    let [series, about] = [entry.series, entry.about].map(|address| address.map(|own| own.0));
    (entry.kind.to_string(), entry.subject.0, series, about, entry.claimed().as_second())
}
