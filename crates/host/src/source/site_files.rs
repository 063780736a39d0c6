//! The files under one URL. Each is fetched once, and only a few at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_verify::source::site::{self, SMALL};
use counterfoil_verify::source::{Location, Stream, stream_of};
use tempfile::{NamedTempFile, TempPath};
use ureq::Body;
use ureq::http::{Request, Response};
use url::Url;

use crate::http::{self, IN_FLIGHT, RetryingClient};

const MAX_REDIRECTS: usize = 5;
const MAX_ERROR_PAGE: u64 = 64 << 10;
/// Past this many bytes in memory, fetched files are kept on disk.
const MEMORY: usize = 64 << 20;

pub(super) struct SiteFiles {
    pub top: Url,
    client: RetryingClient,
    cache: Mutex<Cache>,
    turns: Turns,
}

#[derive(Default)]
struct Cache {
    files: HashMap<Location, Slot>,
    in_memory: usize,
    /// The copies on disk, which are deleted with this list.
    on_disk: Vec<TempPath>,
    is_closed: bool,
}

type Slot = Arc<Mutex<Option<Fetched>>>;

enum Fetched {
    Absent,
    Memory(Arc<[u8]>),
    Disk(std::path::PathBuf),
    /// It was fetched ahead in vain. Its first reader is told so, and a second one asks again.
    Failed(Error),
}

/// A body on its way to a reader, which is kept if they read it to its end.
struct Download<'a, R> {
    body: R,
    copy: Option<NamedTempFile>,
    slot: Slot,
    cache: &'a Mutex<Cache>,
}

/// Keeps the requests that wait for an answer to [`IN_FLIGHT`], however many threads ask.
#[derive(Default)]
struct Turns {
    taken: Mutex<usize>,
    freed: Condvar,
}

struct Turn<'a>(&'a Turns);

impl SiteFiles {
    pub fn new(top: Url) -> Result<Self> {
        let (cache, turns) = Default::default();
        Ok(Self { client: RetryingClient::new(&top)?, top, cache, turns })
    }

    pub fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        let slot = self.slot(location);
        // Held while a small file is fetched, so that threads which want it share one request.
        let mut fetched = lock(&slot);
        if fetched.is_none() {
            match self.start(location)? {
                None => *fetched = Some(Fetched::Absent),
                Some((start, rest)) => {
                    *fetched = self.kept(&start);
                    if fetched.is_none() {
                        let (body, copy) =
                            (Cursor::new(start).chain(rest), NamedTempFile::new().ok());
                        let (slot, cache) = (slot.clone(), &self.cache);
                        return Ok(Some(Box::new(Download { body, copy, slot, cache })));
                    }
                }
            }
        }
        match (fetched.take_if(|own| matches!(own, Fetched::Failed(_))), &*fetched) {
            (Some(Fetched::Failed(error)), _) => Err(error),
            (_, Some(Fetched::Memory(bytes))) => Ok(Some(stream_of(bytes.clone()))),
            (_, Some(Fetched::Disk(path))) => Ok(Some(Box::new(File::open(path)?))),
            _ => Ok(None),
        }
    }

    /// Notes that a file is wanted, and returns whether that is news.
    pub fn want(&self, location: &Location) -> bool {
        let files = &mut lock(&self.cache).files;
        !files.contains_key(location) && files.insert(location.clone(), Slot::default()).is_none()
    }

    /// Fetches a small file for a later reader. Returns false if the server failed.
    pub fn fetch_ahead(&self, location: &Location) -> bool {
        let slot = self.slot(location);
        let Some(mut fetched) = slot.try_lock().ok().filter(|fetched| fetched.is_none()) else {
            return true;
        };
        *fetched = match self.start(location) {
            Ok(Some((start, _))) => self.kept(&start),
            Ok(None) => Some(Fetched::Absent),
            Err(error) => Some(Fetched::Failed(error)),
        };
        !matches!(*fetched, Some(Fetched::Failed(_)))
    }

    /// Keeps a file that came by another way, unless the server has already answered for it.
    pub fn keep(&self, location: &Location, bytes: &[u8]) {
        let slot = self.slot(location);
        if let Some(mut fetched) = slot.try_lock().ok().filter(|fetched| fetched.is_none()) {
            *fetched = self.kept(bytes);
        }
    }

    /// Deletes the copies on disk, which a thread that is still fetching must not leave behind.
    pub fn close(&self) {
        *lock(&self.cache) = Cache { is_closed: true, ..Cache::default() };
    }

    fn slot(&self, location: &Location) -> Slot {
        lock(&self.cache).files.entry(location.clone()).or_default().clone()
    }

    /// A copy of a file's first bytes, if they are all of it and there is room.
    fn kept(&self, start: &[u8]) -> Option<Fetched> {
        let mut cache = lock(&self.cache);
        if start.len() as u64 >= SMALL || cache.is_closed {
            return None;
        } else if cache.in_memory < MEMORY {
            cache.in_memory += start.len();
            return Some(Fetched::Memory(start.into()));
        }
        let mut copy = NamedTempFile::new().ok()?;
        copy.write_all(start).ok().map(|()| cache.keep(copy))
    }

    /// Follows redirects only on the host that the user named, and never from https to http.
    fn get(&self, location: &Location) -> Result<Option<Response<Body>>> {
        let mut url = self.top.join(&location.path()).or_input("the URL")?;
        for _ in 0..=MAX_REDIRECTS {
            let response =
                self.client.call(Request::get(url.as_str()).body(&[][..]).or_input("the URL")?)?;
            let moved =
                response.headers().get("location").and_then(|to| url.join(to.to_str().ok()?).ok());
            match (response.status().as_u16(), moved) {
                (200, _) => return Ok(Some(response)),
                (status, _) if site::is_absent(status, location) => {
                    // A connection is kept only if its reply was read to the end.
                    let mut page = response.into_body().into_reader().take(MAX_ERROR_PAGE);
                    let _ = io::copy(&mut page, &mut io::sink());
                    return Ok(None);
                }
                (300..400, Some(to)) => {
                    let secured =
                        to.scheme() == "https" && to.port().is_none() && to.host() == url.host();
                    if to.origin() != url.origin() && !secured {
                        let server = to.origin().ascii_serialization();
                        bail!(
                            Unfinished,
                            "the server redirects to {server}; if you trust that, give its URL"
                        );
                    }
                    url = to;
                }
                _ => bail!(Unfinished, "the server answered {}", response.status()),
            }
        }
        bail!(Unfinished, "the server redirects in a circle")
    }

    /// A file's first bytes, and a reader of the rest.
    fn start(&self, location: &Location) -> Result<Option<(Vec<u8>, impl Read + Send + use<>)>> {
        let _turn = self.turns.wait();
        let Some(response) = self.get(location)? else { return Ok(None) };
        let is_html =
            response.body().mime_type().is_some_and(|kind| kind.eq_ignore_ascii_case("text/html"));
        let (mut body, mut start) = (response.into_body().into_reader(), Vec::new());
        (&mut body).take(SMALL).read_to_end(&mut start).map_err(cut_short)?;
        if is_html && site::is_stand_in(&start, location)? {
            return Ok(None);
        }
        Ok(Some((start, body)))
    }
}

impl Cache {
    fn keep(&mut self, copy: NamedTempFile) -> Fetched {
        let fetched = Fetched::Disk(copy.path().into());
        self.on_disk.push(copy.into_temp_path());
        fetched
    }
}

impl Turns {
    fn wait(&self) -> Turn<'_> {
        let free = self.freed.wait_while(lock(&self.taken), |taken| *taken >= IN_FLIGHT);
        *free.unwrap_or_else(PoisonError::into_inner) += 1;
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.taken) -= 1;
        self.0.freed.notify_one();
    }
}

impl<R: Read> Read for Download<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.body.read(buffer).map_err(cut_short).inspect_err(|_| self.copy = None)?;
        // With no room for a copy, the file is simply fetched again.
        self.copy.take_if(|copy| copy.write_all(&buffer[..read]).is_err());
        if let Some(copy) = self.copy.take_if(|_| read == 0 && !buffer.is_empty()) {
            let kept = lock(self.cache).keep(copy);
            lock(&self.slot).get_or_insert(kept);
        }
        Ok(read)
    }
}

fn cut_short(error: io::Error) -> Error {
    http::failure(error.into())
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
