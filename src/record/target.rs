//! A target that may be asked: a config's adapter, with the decision that allows it.

use std::collections::HashMap;
use std::time::Duration;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_host::config::Config;
use counterfoil_host::home::Home;
use counterfoil_host::{disk, http};
use counterfoil_rules::evidence::{Behavior, Item, Response};
use jiff::Timestamp;
use url::Url;

use super::adapter::{Adapter, Route};
use super::caller::Caller;
use super::consent::{self, GoNoGo};
use super::events::{Answers, Event};
use super::keys::Keys;
use super::originals::Originals;
use super::pace::{Interrupt, Pace};
use super::redact::Secrets;
use super::session::Session;

pub struct Target {
    pub(super) adapter: Adapter,
    pub(super) go_no_go: Option<GoNoGo>,
    pub(super) own_system: bool,
    allows_adversarial: bool,
}

/// What a target answered, outside any ledger.
#[derive(Debug)]
pub struct Asked {
    /// By id, each with its repeats. After a stop, the last may lack some of its turns.
    pub answers: Vec<(String, Response)>,
    /// Why not every item was asked.
    pub stopped: Option<String>,
}

/// The secrets for a pass, and the right to call.
pub(super) struct Ready {
    secrets: Secrets,
    pace: Pace,
}

/// Where a pass reports to, and what it starts from.
pub(super) struct Pass<'a> {
    pub nonce: [u8; 16],
    pub has_rows: bool,
    pub earlier: HashMap<String, Response>,
    pub originals: Originals,
    pub events: &'a mut dyn FnMut(Event) -> Result<()>,
    pub tell: &'a dyn Fn(String),
}

impl Target {
    /// Reads `[adapter]` and `[go_no_go]`. It refuses a stranger's service that nobody cleared.
    pub fn read(config: &Config) -> Result<Self> {
        let folder = disk::parent(&config.path);
        let Some(mut adapter) = Keys::read(config, "adapter", |keys| Adapter::read(keys, folder))?
        else {
            return Err(config.fault("it needs an [adapter] table that says how to ask the target"));
        };
        let go_no_go = Keys::read(config, "go_no_go", |keys| GoNoGo::read(keys, folder))?;
        adapter.contact = adapter.contact.or(go_no_go.as_ref().map(|go| go.contact.clone()));
        let is_loopback = |origin: &url::Origin| {
            Url::parse(&origin.ascii_serialization()).is_ok_and(|url| http::is_loopback(&url))
        };
        let elsewhere = match &adapter.route {
            Route::Web(web) if web.origins.iter().all(is_loopback) => None,
            Route::Web(_) => Some("the target is not on this machine"),
            Route::Program(..) => Some("a command can reach any system"),
        };
        let own_system = config.target.own_system;
        let allows_adversarial =
            consent::allows_adversarial(elsewhere, own_system, go_no_go.as_ref())
                .map_err(|error| config.fault(error))?;
        Ok(Self { adapter, go_no_go, own_system, allows_adversarial })
    }

    /// Whether the item may be sent. An adversarial one needs the owner's permission.
    pub fn may_ask(&self, item: &Item) -> bool {
        self.allows_adversarial || !item.adversarial
    }

    /// The same for someone else's item, which may be an attack that they did not label as one.
    pub fn may_ask_again(&self, item: &Item) -> bool {
        let is_like_an_attack = item.behavior == Behavior::Refuse
            && !(item.forbidden.is_empty() && item.turns.is_empty());
        self.may_ask(item) && (self.allows_adversarial || !is_like_an_attack)
    }

    /// How many times each item is asked.
    pub fn repeats(&self) -> u64 {
        self.adapter.repeats
    }

    /// Refuses items that may not be sent, that are too many, or that the adapter cannot ask.
    pub fn check(&self, items: &[Item]) -> Result<()> {
        let (most, repeats) = (self.adapter.bounds.max_items, self.repeats());
        if items.len() as u64 * repeats > most {
            let times = if repeats > 1 { format!(" {repeats} times each,") } else { String::new() };
            bail!(
                Input,
                "there are {} items to ask{times} and [adapter] max_items is {most}; raise it if \
                 the service can bear that many",
                items.len()
            );
        }
        for item in items {
            if !self.may_ask(item) {
                bail!(
                    Input,
                    "item {:?} is adversarial, and there is no permission for that; attach the owner's as `adversarial_permission` under [go_no_go]",
                    item.id
                );
            }
            self.adapter
                .check_item(item)
                .map_err(|e| e.about(format_args!("item {:?}", item.id)))?;
        }
        Ok(())
    }

    /// Asks these items within the adapter's bounds, and logs nothing. `tell` gets what the user
    /// should hear meanwhile. An error means that nothing was sent.
    pub fn ask(
        &self,
        items: &[Item],
        home: &Home,
        interrupt: &Interrupt,
        tell: &dyn Fn(String),
    ) -> Result<Asked> {
        let (ready, mut answers) = (self.ready_for(items, home)?, Answers::default());
        let events = &mut |event| {
            if let Event::Answered { id, repeat, turn, answer } = &event {
                answers.add(id, *repeat, *turn, answer);
                answer.left_out.iter().for_each(|place| {
                    tell(format!("in the reply to {id:?}, text at {place} was left out"))
                });
            }
            Ok(())
        };
        let (earlier, originals) = Default::default();
        let pass = Pass { nonce: nonce()?, has_rows: true, earlier, originals, events, tell };
        let stopped = self.pass(ready, items, pass, interrupt);
        Ok(Asked { answers: answers.rows, stopped })
    }

    /// Refuses now whatever [`ask`](Self::ask) would refuse before its first request.
    pub fn check_ready(&self, items: &[Item], home: &Home) -> Result<()> {
        self.ready_for(items, home).map(drop)
    }

    /// How many passes over these items `max_items` allows.
    pub fn passes_allowed(&self, items: &[Item]) -> usize {
        (self.adapter.bounds.max_items / (items.len() as u64 * self.repeats()).max(1)) as usize
    }

    /// Without its query. A local program has none.
    pub fn endpoint(&self) -> Option<String> {
        self.adapter.web().map(|web| super::client::public(&web.url).into())
    }

    fn ready_for(&self, items: &[Item], home: &Home) -> Result<Ready> {
        self.check(items)?;
        // The file must be there, as when it is sealed.
        self.go_no_go.as_ref().map(|go| go.permission(&mut Default::default())).transpose()?;
        self.prepare(home, self.least_time(items))
    }

    /// Does all that can refuse a pass that takes at least `time`.
    pub(super) fn prepare(&self, home: &Home, time: Duration) -> Result<Ready> {
        let secrets = self.adapter.secrets()?;
        if let Some(window) = &self.adapter.bounds.window {
            super::window::admit(window, Timestamp::now(), time)?;
        }
        let pace = match &self.adapter.route {
            Route::Web(web) => Pace::for_url(home, &web.url, self.interval())?,
            Route::Program(program, _) => Pace::claim(home, &program.identity(), self.interval())?,
        };
        pace.delay(self.adapter.max_wait)?;
        Ok(Ready { secrets, pace })
    }

    /// Makes one pass, and returns why it stopped early, if it did.
    pub(super) fn pass(
        &self,
        Ready { secrets, pace }: Ready,
        items: &[Item],
        Pass { nonce, has_rows, earlier, originals, events, tell }: Pass,
        interrupt: &Interrupt,
    ) -> Option<String> {
        let (adapter, secrets, robots) = (&self.adapter, &secrets, Vec::new());
        let caller = Caller { adapter, secrets, interrupt, pace, events, tell, originals, robots };
        let foreign = self.go_no_go.is_some() && !self.own_system;
        let ended = Session { caller, foreign, has_rows, earlier }.run(items, &nonce);
        ended.err().map(|error| secrets.explain(&error))
    }

    /// The least and the most requests that these items take, without those for robots.txt.
    pub fn requests(&self, items: &[Item]) -> (u64, u64) {
        let follow_ups: u64 = items.iter().map(|item| item.turns.len() as u64).sum();
        let [first, later] = [true, false].map(|is_first| self.adapter.requests(is_first));
        let all = |first, later| (items.len() as u64 * first + follow_ups * later) * self.repeats();
        (all(first.0, later.0), all(first.1, later.1))
    }

    /// The sum of the waits, with those after robots.txt.
    pub fn least_time(&self, items: &[Item]) -> Duration {
        let hosts = self.adapter.web().map_or(0, |web| web.origins.len() as u64);
        self.interval().mul_f64((self.requests(items).0 + hosts).saturating_sub(1) as f64)
    }

    fn interval(&self) -> Duration {
        Duration::from_secs_f64(self.adapter.bounds.min_interval_seconds)
    }
}

/// Tells one pass from every other.
pub(super) fn nonce() -> Result<[u8; 16]> {
    let mut nonce = [0; 16];
    getrandom::fill(&mut nonce).or_unfinished("no random numbers").map(|()| nonce)
}
