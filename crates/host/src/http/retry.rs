//! HTTP for files of any size: it gives up on a server that stalls, and not on one that is slow.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use counterfoil_format::error::{Context, Error, Result, bail};
use ureq::http::{Request, Response};
use ureq::{Agent, Body};
use url::{Origin, Url};

use super::{Backoff, Setback};
use crate::http::{self, IN_FLIGHT};

/// The variable that sets how many seconds a server may stay silent.
const TIMEOUT: &str = "COUNTERFOIL_TIMEOUT";
const DEFAULT_STALL: Duration = Duration::from_secs(30);
/// One file may take this many times as long as a stall.
const WHOLE_CALL: u32 = 240;
/// How much of an error's body is read to learn its kind.
const MAX_ERROR: u64 = 64 << 10;

/// A client for one server, which tries again after a setback. Threads that share it slow down
/// together.
pub struct RetryingClient {
    stall: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A redirect from `http` to `https` may need another proxy.
    agents: HashMap<Origin, Agent>,
    replies: u64,
    /// Set once the server has timed out and answered nothing else meanwhile, so that later calls
    /// do not each wait as long.
    silent: Option<Error>,
    /// When the server will take requests again.
    resume: Option<Instant>,
    /// Whether it has stayed busy through all of one call's tries, and taken no request since.
    /// Later calls then get one try each.
    stays_busy: bool,
}

impl RetryingClient {
    pub fn new(url: &Url) -> Result<Self> {
        let stall = match std::env::var(TIMEOUT).map(|seconds| seconds.trim().parse::<u16>()) {
            Err(_) => DEFAULT_STALL,
            Ok(Ok(seconds @ 1..)) => Duration::from_secs(seconds.into()),
            Ok(_) => bail!(Input, "{TIMEOUT} must be a whole number of seconds, from 1 to 65535"),
        };
        let client = Self { stall, state: Mutex::default() };
        client.agent(url).map(|_| client)
    }

    /// Sends a request that can safely be repeated.
    pub fn call(&self, request: Request<&[u8]>) -> Result<Response<Body>> {
        let agent = self.agent(&http::parse_url(&request.uri().to_string())?)?;
        // A file that stays may be a transcript, so every deletion gets its own try.
        let is_deletion = request.method() == "DELETE";
        let mut backoff = Backoff::default();
        loop {
            let replies = self.await_turn(is_deletion)?;
            let mut sent = self.send(&agent, request.clone());
            let setback = match &mut sent {
                Ok(response) => setback(response),
                Err(error) => matches!(error, ureq::Error::Io(_)).then_some(Setback::Passing),
            };
            let pause = setback.and_then(|setback| backoff.after(setback));
            let mut state = self.state();
            state.replies += u64::from(sent.is_ok());
            match (setback, pause) {
                (Some(Setback::Passing), Some(pause)) => {
                    drop(state);
                    std::thread::sleep(pause);
                }
                (Some(Setback::Busy(_)), Some(pause)) if !state.stays_busy => {
                    state.resume = state.resume.max(Some(Instant::now() + pause));
                }
                _ => {
                    state.stays_busy = matches!(setback, Some(Setback::Busy(_)));
                    let timed_out = matches!(sent, Err(ureq::Error::Timeout(_)));
                    let sent = sent.map_err(|error| http::unanswered(&agent, error));
                    if timed_out && !is_deletion && state.replies == replies {
                        state.silent = sent.as_ref().err().cloned();
                    }
                    return sent;
                }
            }
        }
    }

    fn agent(&self, url: &Url) -> Result<Agent> {
        let agents = &mut self.state().agents;
        if let Some(agent) = agents.get(&url.origin()) {
            return Ok(agent.clone());
        }
        let agent = http::agent(url, self.stall * WHOLE_CALL, None)?;
        Ok(agents.entry(url.origin()).or_insert(agent).clone())
    }

    /// Waits until the server takes requests, and returns how many replies it has given.
    fn await_turn(&self, even_if_silent: bool) -> Result<u64> {
        loop {
            let state = self.state();
            state.silent.clone().filter(|_| !even_if_silent).map_or(Ok(()), Err)?;
            let left = state.resume.and_then(|at| at.checked_duration_since(Instant::now()));
            let Some(left) = left else { return Ok(state.replies) };
            drop(state);
            std::thread::sleep(left);
        }
    }

    fn send(&self, agent: &Agent, request: Request<&[u8]>) -> Result<Response<Body>, ureq::Error> {
        fn run<S: ureq::AsSendBody>(
            agent: &Agent,
            stall: Option<Duration>,
            request: Request<S>,
        ) -> Result<Response<Body>, ureq::Error> {
            let limits =
                agent.configure_request(request).timeout_resolve(stall).timeout_connect(stall);
            agent.run(limits.timeout_per_read(stall).timeout_per_write(stall).build())
        }
        match request.method().as_str() {
            "GET" | "DELETE" => run(agent, Some(self.stall), request.map(drop)),
            _ => run(agent, Some(self.stall), request),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// S3 tells of two setbacks only in the body, which is put back for the caller.
fn setback(response: &mut Response<Body>) -> Option<Setback> {
    let status = response.status().as_u16();
    let by_head = Setback::of(status, response.headers());
    let (code, by_body) = match (status, by_head) {
        (503, Some(Setback::Passing)) => ("<Code>SlowDown<", Setback::Busy(None)),
        (400, _) => ("<Code>RequestTimeout<", Setback::Passing),
        _ => return by_head,
    };
    let mut body = Vec::new();
    // The status is reason enough, should the body break off.
    let _ = response.body_mut().as_reader().take(MAX_ERROR).read_to_end(&mut body);
    let found = memchr::memmem::find(&body, code.as_bytes());
    *response.body_mut() = Body::builder().data(body);
    found.map(|_| by_body).or(by_head)
}

/// Threads for work that waits on a server or a disk more than it computes.
pub fn waiting_pool() -> Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(IN_FLIGHT)
        .build()
        .or_unfinished("cannot start threads")
}
