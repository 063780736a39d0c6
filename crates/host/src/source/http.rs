//! A published ledger on any static web server.
//!
//! Whatever goes wrong on the way is absence, which proves nothing. Only a file that the
//! server sent whole can be the wrong one.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Logged;
use counterfoil_format::object::Address;
use counterfoil_verify::source::{
    Location, Source, Stream, batch, hint_lines, site, stream_of, transit,
};
use url::Url;

use super::site_files::{SiteFiles, lock};
use crate::http::{self, IN_FLIGHT};

/// Between the first requests of two threads. A small server drops the connections of a burst, and
/// each of those then waits a second.
const STAGGER: Duration = Duration::from_millis(1);
/// The most files that wait to be fetched ahead, whatever size a log claims to have.
const MOST_QUEUED: usize = 1 << 16;

/// The published layout under a URL. Each file is fetched once. All that are open at one time for
/// the same ledger share those files, and so have the same view of it.
pub struct Http {
    site: Arc<Site>,
    /// The run whose page the URL named. It is the only one on offer.
    run: Option<Address>,
}

/// A site's files, and the threads that fetch them ahead of their readers.
struct Site {
    files: Arc<SiteFiles>,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    wanted: VecDeque<Location>,
    threads: usize,
}

impl Http {
    /// `url` is the ledger's folder, its checkpoint or any page of its site.
    pub fn new(url: &str) -> Result<Self> {
        let url = http::parse_url(url)?;
        let path = url.path().trim_end_matches('/');
        let named = Self::at(&url, path, None)?;
        let is_ledger = || named.open(&Location::Checkpoint).is_ok();
        let (folder, run) = site::top(url.path(), url.query().is_some(), is_ledger)?;
        if folder == path { Ok(named) } else { Self::at(&url, folder, run) }
    }

    fn at(server: &Url, folder: &str, run: Option<Address>) -> Result<Self> {
        static OPEN: Mutex<Vec<Weak<Site>>> = Mutex::new(Vec::new());
        let mut top = server.clone();
        top.set_path(&format!("{folder}/"));
        let mut open = lock(&OPEN);
        open.retain(|site| site.strong_count() > 0);
        if let Some(site) = open.iter().filter_map(Weak::upgrade).find(|site| site.files.top == top)
        {
            return Ok(Self { site, run });
        }
        let site = Arc::new(Site { files: SiteFiles::new(top)?.into(), queue: Arc::default() });
        open.push(Arc::downgrade(&site));
        Ok(Self { site, run })
    }
}

impl Source for Http {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        if let (Location::Runs, Some(run)) = (location, self.run) {
            return Ok(Some(stream_of(hint_lines([run]))));
        }
        let files = &self.site.files;
        files
            .open(location)
            .map_err(|error| error.about(format_args!("{}{}", files.top, location.path())))
    }

    fn is_distant(&self) -> bool {
        true
    }

    fn expect(&self, locations: &mut dyn Iterator<Item = Location>) {
        let Site { files, queue: shared } = &*self.site;
        let is_asked = |location: &Location| *location != Location::Runs || self.run.is_none();
        let locations = Vec::from_iter(locations.take(MOST_QUEUED).filter(is_asked));
        let mut queue = lock(shared);
        queue.wanted.extend(locations.into_iter().filter(|location| files.want(location)));
        for place in 0..queue.wanted.len().min(IN_FLIGHT - queue.threads) as u32 {
            let (files, shared) = (files.clone(), shared.clone());
            let work = move || {
                std::thread::sleep(STAGGER * place);
                fetch_queued(&files, &shared);
            };
            // Without a thread, each file is fetched by its reader.
            queue.threads += usize::from(std::thread::Builder::new().spawn(work).is_ok());
        }
    }

    fn expect_logged(&self, entries: &[&Logged]) {
        let names = Vec::from_iter(batch::of(entries.iter().copied()).into_keys());
        self.expect(&mut names.iter().cloned().map(Location::Attachment));
        names.iter().for_each(|name| self.fetch_batch(name));
        self.expect(&mut entries.iter().map(|logged| Location::Object(logged.subject)));
    }

    fn fetch_batch(&self, name: &str) {
        let bytes = (self as &dyn Source).attachment(name).ok().flatten().unwrap_or_default();
        for object in batch::decode(&bytes).take(batch::MOST_OBJECTS) {
            self.site.files.keep(&Location::Object(Address::of(object)), object);
        }
    }

    fn wrong_bytes(&self, address: &Address) -> Error {
        transit::wrong_bytes(self, address)
    }

    fn is_whole(&self) -> bool {
        true
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        lock(&self.queue).wanted.clear();
        self.files.close();
    }
}

fn fetch_queued(files: &SiteFiles, queue: &Mutex<Queue>) {
    let next = || {
        let mut queue = lock(queue);
        let next = queue.wanted.pop_front();
        queue.threads -= usize::from(next.is_none());
        next
    };
    while let Some(location) = next() {
        if !files.fetch_ahead(&location) {
            // A server in trouble is asked only for what a reader is waiting for.
            lock(queue).wanted.clear();
        }
    }
}
