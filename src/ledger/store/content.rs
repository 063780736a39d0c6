//! Content in and out of the database, as zstd frames.
//!
//! Small blobs share a frame, and a large one has a run of frames to itself. Frames go
//! in by batches and their blobs are named last, so a kill leaves only unnamed frames.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use counterfoil_format::error::{Context, Error, Result};
use counterfoil_format::object::{Address, Blob, PART};
use counterfoil_host::disk;
use counterfoil_verify::progress;
use counterfoil_verify::source::{Checked, Source, Stream};
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension};
use zstd::zstd_safe::CParameter::{HashLog, MinMatch, WindowLog};

use super::{Ledger, Sql, address_in};

/// The most that a frame holds: one part of a large blob, so that each is checked by itself.
pub(super) const FRAME: u64 = PART;
/// Compressed bytes to a transaction: few syncs, and a short wait for other writers.
const BATCH: usize = 16 << 20;
/// Near the end, a batch of this size goes in early, while there are still frames to compress.
const EARLY_BATCH: usize = BATCH / 8;
const CACHED_FRAMES: usize = 8;

/// Where a blob lies.
#[derive(Debug, Clone)]
pub(super) struct Extent {
    pub blob: Blob,
    pub start: u64,
    pub frames: Vec<i64>,
}

/// Content that is checked and compressed, and that one more transaction adds to the ledger.
#[must_use]
pub struct Prepared {
    /// Until its blobs are named, an erasure would take its frames for leftovers.
    _no_erasure: File,
    extents: Vec<Extent>,
    /// The frames that are not in the database yet, each with its number.
    batch: Vec<(i64, Vec<u8>)>,
    /// The id of each frame that is, by its number.
    ids: BTreeMap<i64, i64>,
}

/// The frames read last, since neighbours in a tree are neighbours in a frame.
#[derive(Default)]
pub(super) struct FrameCache(Mutex<VecDeque<(i64, Arc<Vec<u8>>)>>);

impl Ledger {
    /// Copies from `source` the blobs that the ledger lacks, checking each against its address.
    pub fn store(&self, source: &dyn Source, blobs: impl IntoIterator<Item = Blob>) -> Result<()> {
        self.finish(self.prepare(source, blobs)?)
    }

    /// As [`store`](Self::store), but leaves the last transaction to
    /// [`Writer::append_with`](super::Writer::append_with), which saves its syncs.
    pub fn prepare(
        &self,
        source: &dyn Source,
        blobs: impl IntoIterator<Item = Blob>,
    ) -> Result<Prepared> {
        let no_erasure = self.content_lock(false)?;
        let lacking = self.lacking(blobs.into_iter().filter(|blob| blob.size > 0).collect())?;
        self.refuse_erased(&lacking)?;
        self.compress_all(source, &lacking, no_erasure)
    }

    /// Those of `blobs` that the ledger does not hold, each once.
    fn lacking(&self, blobs: Vec<Blob>) -> Result<Vec<Blob>> {
        let mut db = self.db();
        let snapshot = db.transaction().sql()?;
        let mut held =
            snapshot.prepare_cached("SELECT 1 FROM blobs WHERE address = ? AND size = ?").sql()?;
        let (mut seen, mut lacking) = (HashSet::with_capacity(blobs.len()), Vec::new());
        for blob in blobs {
            if seen.insert(blob) && !held.exists((blob.address.0, blob.size.cast_signed())).sql()? {
                lacking.push(blob);
            }
        }
        Ok(lacking)
    }

    /// Whether the ledger holds these bytes. It does not check them.
    pub fn holds(&self, address: &Address) -> Result<Option<Blob>> {
        Ok(extent(&self.db(), address)?.map(|extent| extent.blob))
    }

    /// Writers share this lock. Whatever deletes frames needs it alone.
    pub(super) fn content_lock(&self, alone: bool) -> Result<File> {
        let file = disk::lock_file(&self.folder.join("lock"))?;
        if alone { file.lock() } else { file.lock_shared() }
            .or_unfinished("cannot lock the ledger; check that you may write to its folder")?;
        Ok(file)
    }

    /// Stores blobs afresh, whatever the ledger holds under their addresses.
    pub(super) fn overwrite(&self, source: &dyn Source, blobs: &[Blob]) -> Result<()> {
        self.finish(self.compress_all(source, blobs, self.content_lock(false)?)?)
    }

    fn compress_all(
        &self,
        source: &dyn Source,
        blobs: &[Blob],
        _no_erasure: File,
    ) -> Result<Prepared> {
        let mut prepared =
            Prepared { _no_erasure, extents: Vec::new(), batch: Vec::new(), ids: BTreeMap::new() };
        if blobs.is_empty() {
            return Ok(prepared);
        }
        let mut left = blobs.iter().map(|blob| blob.size).sum();
        let bar = progress::bytes("Storing", left);
        let extents = place(blobs);
        let (sender, compressed) = mpsc::sync_channel(BATCH / FRAME as usize);
        let cutter = Cutter { source, extents: &extents, open: None };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                cutter.enumerate().par_bridge().try_for_each(|(number, frame)| {
                    let frame = frame.and_then(|frame| {
                        Ok((number as i64, frame.len() as u64, compress(&frame)?))
                    });
                    let go_on = frame.is_ok();
                    sender.send(frame).ok().filter(|()| go_on)
                })
            });
            // Rows go in fastest in the order of their key.
            prepared.extents.clone_from(&extents);
            prepared.extents.sort_unstable_by_key(|extent| extent.blob.address);
            let (mut raw, mut packed) = (0, 0);
            for frame in compressed {
                let (number, length, data) = frame?;
                bar.inc(length);
                (left, raw, packed) = (left - length, raw + length, packed + data.len());
                prepared.batch.push((number, data));
                let is_near_the_end = left > 0 && left <= raw / 2;
                if packed >= if is_near_the_end { EARLY_BATCH } else { BATCH } {
                    self.write(|db| prepared.insert_frames(db))?;
                    (raw, packed) = (0, 0);
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(prepared)
    }

    fn finish(&self, mut prepared: Prepared) -> Result<()> {
        if prepared.extents.is_empty() { Ok(()) } else { self.write(|db| prepared.insert(db)) }
    }

    /// The unchecked bytes of a blob.
    pub(super) fn content(&self, address: &Address) -> Result<Option<Stream<'_>>> {
        let Some(Extent { blob, start, frames }) = extent(&self.db(), address)? else {
            return Ok(None);
        };
        let reader = Frames {
            ledger: self,
            ids: frames.into_iter(),
            frame: Arc::default(),
            at: 0,
            skip: start as usize,
        };
        Ok(Some(Box::new(reader.take(blob.size))))
    }

    /// One frame, decompressed.
    pub(super) fn frame(&self, id: i64) -> Result<Vec<u8>> {
        let data: Option<Vec<u8>> = self
            .db()
            .prepare_cached("SELECT data FROM frames WHERE id = ?")
            .sql()?
            .query_row([id], |row| row.get(0))
            .optional()
            .sql()?;
        let damaged = format!("frame {id} of the ledger is damaged");
        zstd::bulk::decompress(&data.ok_or("it is missing").or_refuted(&damaged)?, FRAME as usize)
            .or_refuted(damaged)
    }

    fn cached_frame(&self, id: i64) -> Result<Arc<Vec<u8>>> {
        {
            // A frame that many runs share must not be pushed out by those that are read once.
            let mut cache = self.frames.lock();
            let at = cache.iter().position(|(cached, _)| *cached == id);
            if let Some((_, frame)) = at.and_then(|at| cache.remove(at)) {
                cache.push_front((id, frame.clone()));
                return Ok(frame);
            }
        }
        let frame = Arc::new(self.frame(id)?);
        let mut cache = self.frames.lock();
        cache.truncate(CACHED_FRAMES - 1);
        cache.push_front((id, frame.clone()));
        Ok(frame)
    }
}

impl Prepared {
    /// Inserts the last frames, and names the blobs. Keep `self` until that is committed.
    pub(super) fn insert(&mut self, db: &Connection) -> Result<()> {
        self.insert_frames(db)?;
        let mut insert = db.prepare_cached("REPLACE INTO blobs VALUES (?, ?, ?, ?)").sql()?;
        for Extent { blob, start, frames } in &self.extents {
            let ids = frames.iter().flat_map(|number| self.ids[number].to_le_bytes());
            let (size, start) = (blob.size.cast_signed(), start.cast_signed());
            insert.execute((blob.address.0, size, start, Vec::from_iter(ids))).sql()?;
        }
        Ok(())
    }

    fn insert_frames(&mut self, db: &Connection) -> Result<()> {
        let mut insert = db.prepare_cached("INSERT INTO frames (data) VALUES (?)").sql()?;
        for (number, data) in self.batch.drain(..) {
            self.ids.insert(number, insert.insert([data]).sql()?);
        }
        Ok(())
    }
}

impl FrameCache {
    pub(super) fn lock(&self) -> std::sync::MutexGuard<'_, VecDeque<(i64, Arc<Vec<u8>>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Extent {
    /// Reads a row of `SELECT * FROM blobs`.
    pub(super) fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let number = |column| row.get::<_, i64>(column).map(i64::cast_unsigned);
        let frames = row
            .get::<_, Vec<u8>>(3)?
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(i64::from_le_bytes)
            .collect();
        Ok(Self {
            blob: Blob { address: address_in(row)?, size: number(1)? },
            start: number(2)?,
            frames,
        })
    }
}

pub(super) fn compress(frame: &[u8]) -> Result<Vec<u8>> {
    let compress = || {
        // Level 1's search, with a table and a window that bring it to the size of level 2.
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        for parameter in [MinMatch(7), HashLog(15), WindowLog(FRAME.ilog2())] {
            compressor.set_parameter(parameter)?;
        }
        compressor.compress(frame)
    };
    compress().or_unfinished(
        "cannot compress the content; close other programs to free memory, and try again",
    )
}

fn extent(db: &Connection, address: &Address) -> Result<Option<Extent>> {
    db.prepare_cached("SELECT * FROM blobs WHERE address = ?")
        .sql()?
        .query_row([address.0], Extent::from_row)
        .optional()
        .sql()
}

/// Gives each blob its place in frames that are numbered from zero.
fn place(blobs: &[Blob]) -> Vec<Extent> {
    let (mut next, mut used) = (0, FRAME);
    let place = |&blob: &Blob| {
        if used + blob.size <= FRAME {
            used += blob.size;
            return Extent { blob, start: used - blob.size, frames: vec![next - 1] };
        }
        let first = next;
        next += blob.size.div_ceil(FRAME).cast_signed();
        used = blob.size.min(FRAME);
        Extent { blob, start: 0, frames: (first..next).collect() }
    };
    blobs.iter().map(place).collect()
}

/// Reads placed blobs from a source, a frame at a time.
struct Cutter<'a> {
    source: &'a dyn Source,
    extents: &'a [Extent],
    /// A large blob that is partly read, and how much of it is left.
    open: Option<(Checked<'a>, u64)>,
}

impl Cutter<'_> {
    fn cut(&mut self) -> Result<Vec<u8>> {
        let mut frame = Vec::with_capacity(FRAME as usize);
        loop {
            let (mut stream, left) = match (self.open.take(), self.extents.split_first()) {
                (Some(open), _) => open,
                (None, Some((next, rest))) if next.start == frame.len() as u64 => {
                    self.extents = rest;
                    (self.source.stream(next.blob)?, next.blob.size)
                }
                _ => return Ok(frame),
            };
            let filled = frame.len();
            frame.resize(filled + left.min(FRAME) as usize, 0);
            stream.read_exact(&mut frame[filled..])?;
            if left > FRAME {
                self.open = Some((stream, left - FRAME));
                return Ok(frame);
            }
        }
    }
}

impl Iterator for Cutter<'_> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = (self.open.is_some() || !self.extents.is_empty()).then(|| self.cut());
        if let Some(Err(_)) = frame {
            self.extents = &[];
        }
        frame
    }
}

/// Reads a run of frames as one stream.
struct Frames<'a> {
    ledger: &'a Ledger,
    ids: std::vec::IntoIter<i64>,
    frame: Arc<Vec<u8>>,
    at: usize,
    /// Where to begin in the next frame.
    skip: usize,
}

impl Read for Frames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.at >= self.frame.len() {
            let Some(id) = self.ids.next() else { return Ok(0) };
            (self.frame, self.at) = (self.ledger.cached_frame(id)?, std::mem::take(&mut self.skip));
        }
        let read = Cursor::new(&self.frame[self.at..]).read(buffer)?;
        self.at += read;
        Ok(read)
    }
}
