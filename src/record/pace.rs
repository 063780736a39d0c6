//! Requests an interval apart, from one process at a time.

use std::fs::{self, File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::Address;
use counterfoil_host::home::Home;
use counterfoil_host::{disk, http};
use url::Url;

use super::allowance::Spent;

/// How soon an interruption is noticed.
const POLL: Duration = Duration::from_millis(25);

/// One mistaken header must not close an endpoint to this user for longer.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);

/// The right to call one endpoint. It ends with the process, however that ends.
pub struct Pace {
    /// Locked while held. Its time is that of the last call or of the allowance's return, for the
    /// next process to wait on.
    lock: File,
    /// When the last call ended.
    last: Option<Instant>,
    /// Set while the server wants no more calls.
    spent: Option<Spent>,
    /// When a busy server will take calls again.
    resume: Option<Instant>,
    pub interval: Duration,
}

/// A flag that another thread, such as a signal handler, raises to stop the work.
#[derive(Debug, Default)]
pub struct Interrupt(pub Arc<AtomicBool>);

impl Pace {
    /// Takes this user's lock on a web endpoint, whatever its query or its name for this machine.
    pub fn for_url(home: &Home, url: &Url, interval: Duration) -> Result<Self> {
        let host = url.host_str().filter(|_| !http::is_loopback(url));
        let endpoint = format!("{host:?} {:?} {}", url.port_or_known_default(), url.path());
        Self::claim(home, &endpoint, interval)
    }

    /// Takes this user's lock on `endpoint`, or says that it is in use.
    pub fn claim(home: &Home, endpoint: &str, interval: Duration) -> Result<Self> {
        let path = home.folder().join("endpoints").join(Address::of(endpoint.as_bytes()).short());
        let used = fs::metadata(&path).and_then(|file| file.modified()).ok();
        let lock = disk::lock_file(&path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    Unfinished,
                    "another counterfoil is calling this endpoint, and only one may at a time; let it finish, and try again"
                )
            }
            other => other.or_unfinished(path.display())?,
        }
        let last = used.and_then(|at| Instant::now().checked_sub(at.elapsed().unwrap_or_default()));
        let returns_in = used.and_then(|at| at.duration_since(SystemTime::now()).ok());
        let sign = "the server told an earlier run that the allowance is spent".into();
        let spent = returns_in.is_some().then_some(Spent { sign, returns_in });
        Ok(Self { lock, last, spent, resume: None, interval })
    }

    /// How long a spent allowance takes to return. It is an error if nobody knows, or if it takes
    /// more than `most`.
    pub fn delay(&self, most: Duration) -> Result<Duration> {
        let Some(Spent { sign, returns_in }) = &self.spent else { return Ok(Duration::ZERO) };
        match returns_in {
            None => bail!(Unfinished, "{sign}, and not when it returns"),
            Some(wait) if *wait > most => {
                let seconds = wait.as_secs();
                bail!(Unfinished, "{sign} for {seconds} s, which is more than `max_wait_seconds`")
            }
            Some(wait) => Ok(*wait),
        }
    }

    /// Waits until the interval has passed since the last call ended, and any pause is over.
    pub fn wait(&self, interrupt: &Interrupt) -> Result<()> {
        loop {
            interrupt.check()?;
            let next = self.last.map(|last| last + self.interval).max(self.resume);
            match next.and_then(|next| next.checked_duration_since(Instant::now())) {
                Some(left) => thread::sleep(left.min(POLL)),
                None => return Ok(()),
            }
        }
    }

    /// Holds back every call until `resume`.
    pub fn pause_until(&mut self, resume: Instant) {
        self.resume = self.resume.max(Some(resume));
    }

    /// Notes that a call has ended, and whether its reply said that the allowance is spent.
    pub fn called(&mut self, spent: Option<Spent>) {
        let wait = spent.as_ref().and_then(|spent| spent.returns_in).unwrap_or_default();
        (self.last, self.spent) = (Some(Instant::now()), spent);
        // Only the next process reads this, and it is not worth an answer to fail on.
        let _ = self.lock.set_modified(SystemTime::now() + wait.min(REMEMBERED));
    }
}

impl Interrupt {
    pub(super) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            bail!(Unfinished, "interrupted");
        }
        Ok(())
    }

    /// Waits for what another thread sends. `None` if nothing is there by the deadline.
    pub(super) fn receive<T>(
        &self,
        receiver: &Receiver<T>,
        deadline: Option<Instant>,
    ) -> Result<Option<T>> {
        loop {
            self.check()?;
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout)
                    if deadline.is_some_and(|end| end <= Instant::now()) =>
                {
                    return Ok(None);
                }
                Err(RecvTimeoutError::Timeout) => {}
                sent => return sent.map(Some).or_unfinished("the call failed"),
            }
        }
    }
}
