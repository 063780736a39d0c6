//! Brings a destination up to date, in an order that keeps it a whole ledger throughout.
//!
//! Objects, tiles and hints go first, then the checkpoint that refers to them, then the
//! pages. What is no longer published goes last. `written.json` lists the files that are ours
//! to replace and delete, and names each one before it is written.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::{FULL, Tile};
use counterfoil_format::object::{Address, RelPath};
use counterfoil_format::text;
use counterfoil_format::witness::Witnessed;
use counterfoil_host::http::waiting_pool;
use counterfoil_host::source::WRITTEN;
use counterfoil_report::site::{FEED, Part, Publication, VERIFIER};
use counterfoil_verify::progress;
use counterfoil_verify::source::{self, Location, Log, Source, transit};
use rayon::prelude::*;
use serde::Serialize;

use super::Destination;
use super::drawing::{self, Spool, Spooled};
use super::written::Written;
use crate::ledger::release::View;

/// Where files that can be deleted lie, whatever a destination's list may say.
const PLACES: [&str; 10] = [
    "objects",
    "tile",
    "index",
    "attachments",
    "run",
    "target",
    "index.html",
    "verify.html",
    VERIFIER,
    FEED,
];

/// A destination that has been read, and found to hold an earlier state of this log or nothing.
pub struct Update<'a> {
    view: &'a View<'a>,
    destination: &'a dyn Destination,
    /// Its checkpoint.
    note: Option<Vec<u8>>,
    written: Written,
    repair: bool,
    spool: Spool,
}

/// What a publish did.
#[derive(Debug, Clone, Serialize)]
pub struct Published {
    /// The log's size.
    pub size: u64,
    pub runs: usize,
    /// How many runs are published as hashes only.
    pub other_runs: usize,
    pub files_written: u64,
    pub bytes_written: u64,
    pub files_removed: usize,
    /// Whether any of those was evidence or a notice, which was public until now.
    #[serde(skip)]
    pub took_back: bool,
    /// The pages that the gate stopped.
    #[serde(skip)]
    pub pages_held: Vec<String>,
}

struct Wanted {
    path: String,
    /// Absent for a full tile.
    version: Option<String>,
    content: Content,
}

enum Content {
    Member(Location),
    /// A file of the site. It is kept only if the destination lacks it.
    Drawn(Option<Spooled>),
}

/// The files of one part of the site.
#[derive(Default)]
struct Drawn {
    files: Vec<Wanted>,
    /// Those that the gate stopped.
    held: Vec<String>,
}

impl<'a> Update<'a> {
    /// Reads and checks the destination. With `repair`, every file will be written again.
    pub fn new(view: &'a View, destination: &'a dyn Destination, repair: bool) -> Result<Self> {
        let note = destination.read(&Location::Checkpoint.path())?;
        let restored = note.clone().map(|note| transit::restore(&Location::Checkpoint, note));
        let restored = restored.transpose()?;
        restored.as_deref().map(|note| check_prefix(view, note)).transpose()?;
        // If Git changed the checkpoint's line ends in this copy, it changed other files' too.
        let repair = repair || restored != note;
        let written = destination.read(WRITTEN)?.map(|bytes| serde_json::from_slice(&bytes));
        let written = written.transpose().or_input(format_args!(
            "the destination has a {WRITTEN} that counterfoil did not write. Move that file away, or publish to a folder of its own"
        ))?;
        if note.is_some() && written.is_none() {
            bail!(
                Input,
                "the destination has lost its {WRITTEN}, so what was withheld or erased since could not be removed from it. \
                 Put that file back, or empty the destination"
            );
        }
        Ok(Self {
            view,
            destination,
            note,
            written: written.unwrap_or_default(),
            repair,
            spool: Spool::new(),
        })
    }

    /// The public URL that the last publish was given.
    pub fn url(&self) -> Option<&str> {
        self.written.url.as_deref()
    }

    /// Writes what is new, and deletes what is no longer published.
    pub fn apply(&self, parts: &[Part], url: Option<&str>) -> Result<Published> {
        let size = self.view.checkpoint().size;
        let (mut versions, mut pages_held, mut undrawn) = (BTreeMap::new(), Vec::new(), None);
        let drawn =
            parts.par_iter().map(|part| self.kept(part).map_or_else(|| self.draw(part), Ok));
        let (members, drawn) = rayon::join(|| self.members(), || drawn.collect::<Vec<_>>());
        let mut wanted = members?;
        for (part, drawn) in parts.iter().zip(drawn) {
            match drawn {
                // A part with a file that is held has no version, so the next publish draws it again.
                Ok(Drawn { files, held }) => {
                    versions.extend(
                        held.is_empty().then(|| (part.prefix.clone(), part.version.short())),
                    );
                    wanted.extend(files);
                    pages_held.extend(held);
                }
                // Its old files go, and it must not hold up any other deletion.
                Err(error) => undrawn = undrawn.or(Some(error.about(&part.prefix))),
            }
        }
        let new: Vec<&Wanted> = wanted.par_iter().filter(|file| self.is_new(file)).collect();
        let old = self.no_longer_wanted(&wanted);
        let pool = waiting_pool()?;
        pool.install(|| new.par_iter().try_for_each(|file| self.check_ours(file)))?;
        self.destination.prepare()?;

        let mut list = Written { url: url.map(Into::into), ..self.written.clone() };
        let listed = || new.iter().filter(|file| file.version.is_some());
        list.files.extend(listed().map(|file| (file.path.clone(), None)));
        // A publish that dies among the deletions must not leave them listed as present.
        list.files.extend(old.iter().map(|path| (path.to_string(), None)));
        list.parts.retain(|prefix, version| versions.get(prefix) == Some(version));
        let is_changed = list != self.written;
        let mut bytes_written = if is_changed { self.write_list(&list)? } else { 0 };
        let bar = progress::steps("Publishing", new.len() as u64, 100);
        for step in new.chunk_by(|a, b| a.step() == b.step()) {
            if step[0].path == Location::Checkpoint.path()
                && self.destination.read(&step[0].path)? != self.note
            {
                bail!(
                    Unfinished,
                    "the destination changed while this was being written, so someone else is publishing to it. Wait until they have finished, and publish again"
                );
            }
            let write = |file: &&Wanted| self.write(file).inspect(|_| bar.inc(1));
            bytes_written += pool.install(|| step.par_iter().map(write).sum::<Result<u64>>())?;
            self.destination.settle()?;
        }
        let undeleted = pool.install(|| self.delete_all(&old));
        self.destination.settle()?;
        list.size = size;
        list.files.retain(|path, _| !old.contains(&**path) || undeleted.contains_key(&**path));
        list.files.extend(listed().map(|file| (file.path.clone(), file.version.clone())));
        list.parts = versions;
        let last_list =
            if is_changed || list != self.written { self.write_list(&list) } else { Ok(0) };
        if let Some(error) = undeleted.values().next() {
            bail!(
                Unfinished,
                "{} could not be deleted, so what was withheld or erased may still be public. \
                 Mend the cause and publish again. The first is {error}",
                text::count(undeleted.len(), "file")
            );
        }
        bytes_written += last_list?;
        if let Some(error) = undrawn {
            return Err(
                error.about("all else was published, but part of the site could not be drawn")
            );
        }
        Ok(Published {
            size,
            runs: self.view.runs().len(),
            other_runs: self.view.other_runs(),
            files_written: new.len() as u64,
            bytes_written,
            files_removed: old.len(),
            took_back: old.iter().any(|path| path.starts_with("objects/")),
            pages_held,
        })
    }

    /// Tries every deletion, whatever becomes of the others, and returns those that failed.
    fn delete_all<'p>(&self, paths: &BTreeSet<&'p str>) -> BTreeMap<&'p str, Error> {
        // One to a job, so that none waits behind another that stalls.
        let paths = Vec::from_iter(paths.iter().copied()).into_par_iter().with_max_len(1);
        paths.filter_map(|path| Some((path, self.destination.delete(path).err()?))).collect()
    }

    fn members(&self) -> Result<Vec<Wanted>> {
        let member = |location: Location| {
            let version = match &location {
                Location::Tile(tile) if tile.width == FULL => None,
                Location::Object(_) | Location::Tile(_) => Some(String::new()),
                // Its objects' addresses say what it holds, so none of them need be read.
                Location::Attachment(name) if let Some(objects) = self.view.batch(name) => {
                    Some(drawing::version(&Vec::from_iter(objects.iter().flat_map(|it| it.0))))
                }
                _ => {
                    let mut hasher = blake3::Hasher::new();
                    hasher.update_reader(self.view.member(&location)?)?;
                    Some(Address::from(hasher.finalize()).short())
                }
            };
            Ok(Wanted { path: location.path(), version, content: Content::Member(location) })
        };
        self.view.members().map(member).collect()
    }

    /// A part's files, if the destination has them all in this version.
    fn kept(&self, part: &Part) -> Option<Drawn> {
        let version = self.written.parts.get(&part.prefix).filter(|_| !self.starts_afresh())?;
        (*version == part.version.short()).then_some(())?;
        let kept = |(path, version): (&String, &Option<String>)| {
            let version = version.clone().filter(|_| !self.destination.has_lost(path))?;
            Some(Wanted {
                path: path.clone(),
                version: Some(version),
                content: Content::Drawn(None),
            })
        };
        let files = self.written.under(&part.prefix).map(kept).collect::<Option<_>>()?;
        Some(Drawn { files, held: Vec::new() })
    }

    /// A file that the gate stops must not hold up the deletions that follow it.
    fn draw(&self, part: &Part) -> Result<Drawn> {
        let mut drawn = Drawn::default();
        for (path, content) in (part.draw)()? {
            let bytes = drawing::bytes(self.view, content)?.unwrap_or_else(|| {
                drawn.held.push(path.clone());
                drawing::stand_in(&path)
            });
            let version = Some(drawing::version(&bytes));
            let is_there = !self.starts_afresh()
                && self.written.files.get(&path) == Some(&version)
                && !self.destination.has_lost(&path);
            let content = Content::Drawn((!is_there).then(|| self.spool.put(&bytes)).transpose()?);
            drawn.files.push(Wanted { path, version, content });
        }
        Ok(drawn)
    }

    fn starts_afresh(&self) -> bool {
        self.repair || self.note.is_none()
    }

    fn is_new(&self, file: &Wanted) -> bool {
        let is_there = match (&file.content, &file.version) {
            (Content::Drawn(spooled), _) => return spooled.is_some(),
            _ if self.starts_afresh() => false,
            (Content::Member(Location::Tile(tile)), None) => {
                Tile::at(tile.level, tile.index, self.written.size) == Some(*tile)
            }
            (Content::Member(Location::Checkpoint), _) => {
                (self.view as &dyn Source).note().ok() == self.note
                    && self.written.files.get(&file.path) == Some(&file.version)
            }
            (_, version) => self.written.files.get(&file.path) == Some(version),
        };
        !is_there || self.destination.has_lost(&file.path)
    }

    fn no_longer_wanted(&self, wanted: &[Wanted]) -> BTreeSet<&str> {
        let wanted: HashSet<&str> = wanted.iter().map(|file| &*file.path).collect();
        // A reader with an older checkpoint needs its partial tile until the full one exists.
        let in_use = |tile: Tile| !wanted.contains(&*Tile { width: FULL, ..tile }.path());
        let ours = |path: &RelPath| {
            !path.contains(':') && PLACES.iter().any(|place| path.is_within(place))
        };
        let paths = self.written.files.keys().map(String::as_str);
        paths
            .filter(|path| !wanted.contains(path) && !Tile::parse(path).is_some_and(in_use))
            .filter(|path| RelPath::new(*path).is_ok_and(|path| ours(&path)))
            .collect()
    }

    /// Refuses to replace somebody else's file. Only a plain name can clash with one.
    fn check_ours(&self, file: &Wanted) -> Result<()> {
        let may_clash = match file.content {
            Content::Member(Location::Runs) => self.note.is_none(),
            Content::Member(_) => false,
            Content::Drawn(_) => !file.path.contains('/'),
        };
        if may_clash
            && !self.written.files.contains_key(&file.path)
            && self.destination.read(&file.path)?.is_some()
        {
            bail!(
                Input,
                "the destination has a file {} that counterfoil did not write. Move that file away, or publish to a folder of its own",
                file.path
            );
        }
        Ok(())
    }

    /// Returns how many bytes were written.
    fn write(&self, file: &Wanted) -> Result<u64> {
        let stream = match &file.content {
            Content::Member(location) => self.view.member(location)?,
            Content::Drawn(Some(place)) => source::stream_of(self.spool.get(*place)?),
            Content::Drawn(None) => return Ok(0),
        };
        let mut counted = stream.take(u64::MAX);
        self.destination.write(&file.path, &mut counted)?;
        Ok(u64::MAX - counted.limit())
    }

    fn write_list(&self, list: &Written) -> Result<u64> {
        let bytes = serde_json::to_vec_pretty(list).or_unfinished(WRITTEN)?;
        self.destination.write(WRITTEN, &mut &bytes[..])?;
        self.destination.settle()?;
        Ok(bytes.len() as u64)
    }
}

impl Wanted {
    /// Files of one step are written side by side, and are durable before the next begins.
    fn step(&self) -> u8 {
        match &self.content {
            Content::Member(Location::Object(_) | Location::Tile(_)) => 0,
            Content::Member(Location::Attachment(name)) if name == Witnessed::NAME => 3,
            Content::Member(Location::Index(_) | Location::Attachment(_)) => 1,
            Content::Member(Location::Checkpoint) => 2,
            Content::Member(Location::Runs) => 3,
            Content::Drawn(_) if self.path.contains('/') => 3,
            Content::Drawn(_) => 4,
        }
    }
}

fn check_prefix(view: &View, note: &[u8]) -> Result<()> {
    let (ours, theirs) = (view.checkpoint(), Checkpoint::parse_unverified(note));
    let theirs =
        theirs.or_input("the destination has a file named checkpoint that is not a ledger's. Move that file away, or publish to a folder of its own")?;
    if theirs.origin != ours.origin {
        bail!(
            Input,
            "the destination holds the log {}, and your ledger is {}. A destination holds only one ledger, so publish to another",
            theirs.origin,
            ours.origin
        );
    }
    if theirs.size > ours.size {
        bail!(
            Refuted,
            "the destination's log has {} entries, and your ledger has only {}, so it may be an old backup. Nothing was published. Publish from the newest copy of the ledger",
            theirs.size,
            ours.size
        );
    }
    if Log::open(view as &dyn Source)?.root_at(theirs.size)? != theirs.root {
        bail!(
            Refuted,
            "the destination's log of {} entries differs from the start of your ledger's: the log has forked, because two copies of the ledger were both added to. Nothing was published. Publish from the copy that you published before",
            theirs.size
        );
    }
    Ok(())
}
