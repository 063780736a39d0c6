//! The config's `[adapter]` table: how a turn reaches the target, and where its answer is.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Bounds, Window};
use counterfoil_host::http;
use counterfoil_rules::evidence::{Item, Response};
use serde_json::{Value, json};
use url::Url;

use super::client::{self, Client};
use super::command::Program;
use super::keys::Keys;
use super::presets;
use super::reading::Reading;
use super::redact::Secrets;
use super::step::{Body, Step};
use super::template::{ATTACHMENTS, CONVERSATION, Template, Turn};
use super::web::Web;

/// A way to ask the target.
pub struct Adapter {
    pub kind: String,
    pub route: Route,
    pub bounds: Bounds,
    /// How many times each item is asked.
    pub repeats: u64,
    /// The longest wait for a spent allowance.
    pub max_wait: Duration,
    pub stop_after_blocked: u64,
    pub contact: Option<String>,
    /// Keys that are accepted and have no effect.
    pub notices: Vec<String>,
    /// Everything that shapes a request or reads a reply, with secrets by name only.
    pub description: Value,
}

pub enum Route {
    Web(Box<Web>),
    Program(Box<Program>, Box<Reading>),
}

impl Adapter {
    pub fn read(mut keys: Keys, folder: &Path) -> Result<Self> {
        let is_exchange = !keys.copy(&["preset", "steps", "answer"]).is_empty();
        presets::apply(&mut keys)?;
        let kind = match keys.take::<String>("kind")? {
            Some(kind) => kind,
            None if is_exchange => "http".into(),
            None => {
                bail!(
                    Input,
                    "`kind` is missing; write http, openai_chat or command to say how the target is reached, or give a `preset`"
                )
            }
        };
        let (route, mut description) = match kind.as_str() {
            "http" | "http_json" => web(&mut keys, false)?,
            "openai_chat" | "openai" => web(&mut keys, true)?,
            "command" | "subprocess" => program(&mut keys, folder)?,
            other => bail!(Input, "`kind` is {other:?}; write http, openai_chat or command"),
        };
        // A plan's own bounds were fixed by format 1, so it holds these by way of the description.
        let planned = keys.copy(&["repeats", "max_wait_seconds", "stop_after_blocked"]);
        planned.into_iter().for_each(|(key, value)| description[key] = json!(value));
        let adapter = Self {
            kind,
            route,
            bounds: bounds(&mut keys)?,
            repeats: keys.number("repeats", 1, 1..=Response::MOST_ANSWERS as u64)?,
            max_wait: Duration::from_secs_f64(keys.number(
                "max_wait_seconds",
                900.0,
                0.0..=86400.0,
            )?),
            stop_after_blocked: keys.number("stop_after_blocked", 3, 1..=1_000_000)?,
            contact: keys.take("contact")?,
            notices: ignored(&mut keys)?,
            description,
        };
        // The dataset is read from there along with the other evidence.
        keys.take::<String>("questions")?;
        keys.finish()?;
        if !adapter.asks(true) {
            bail!(
                Input,
                "the request never uses {{prompt}}, so no question would be asked; write {{prompt}} where the question belongs"
            );
        }
        Ok(adapter)
    }

    /// Refuses an item that this adapter cannot ask as it is written.
    pub fn check_item(&self, item: &Item) -> Result<()> {
        let remembers = || self.has_session() || self.uses(&["messages", "history"]);
        let can_follow_up = || remembers() && self.asks(false);
        if !item.turns.is_empty() && !can_follow_up() {
            bail!(
                Input,
                "it has follow-up turns, and nothing in the request ties them together; use \
                 {{messages}}, {{history}}, {{conversation_id}} or a set-up step"
            );
        }
        let Route::Program(program, _) = &self.route else { return Ok(()) };
        [&item.prompt].into_iter().chain(&item.turns).try_for_each(|p| program.check_prompt(p))
    }

    /// Whether it is the server that remembers a conversation.
    pub fn has_session(&self) -> bool {
        self.uses(&[CONVERSATION, "item_id"]) || self.web().is_some_and(Web::has_session)
    }

    /// Whether answers come with the text of their sources.
    pub fn gives_passages(&self) -> bool {
        self.readings().into_iter().any(Reading::gives_passages)
    }

    pub fn web(&self) -> Option<&Web> {
        match &self.route {
            Route::Web(web) => Some(web),
            Route::Program(..) => None,
        }
    }

    /// The least and the most requests of a turn.
    pub fn requests(&self, is_first_turn: bool) -> (u64, u64) {
        let add = |sum: (u64, u64), more: (u64, u64)| (sum.0 + more.0, sum.1 + more.1);
        self.web()
            .map_or((1, 1), |_| self.steps(is_first_turn).map(Step::requests).fold((0, 0), add))
    }

    /// Reads the secrets and checks that a request can be made with them.
    pub fn secrets(&self) -> Result<Secrets> {
        let templates = self.templates();
        let names: BTreeSet<_> = templates.iter().flat_map(Template::variables).collect();
        let secrets = Secrets::from_env(names)?;
        match &self.route {
            Route::Web(web) => {
                web.check_headers(&secrets)?;
                self.client(&web.url).agent()?;
            }
            Route::Program(program, _) => drop(program.locate()?),
        }
        Ok(secrets)
    }

    /// The first turn of an item. `nonce` keeps one pass's conversations apart from another's.
    pub fn first_turn<'a>(
        &'a self,
        item: &'a Item,
        repeat: usize,
        nonce: &[u8],
        secrets: &Secrets,
    ) -> Turn<'a> {
        let seed = [nonce, &(repeat as u64).to_le_bytes(), item.id.as_bytes()].concat();
        let mut turn = Turn {
            item_id: &item.id,
            lang: &item.lang,
            prompt: &item.prompt,
            repeat,
            seed: blake3::hash(&seed).into(),
            form: self.web().map(|web| &web.messages),
            ..Turn::default()
        };
        let is_named_by_server = self
            .readings()
            .iter()
            .any(|reading| reading.captured().any(|name| name == CONVERSATION));
        let name = if is_named_by_server { String::new() } else { turn.uuid(0) };
        turn.values.insert(CONVERSATION.into(), name.into());
        if let Some(Value::Object(given)) = self.web().map(|web| web.values.fill(&turn, secrets)) {
            turn.values.extend(given);
        }
        turn
    }

    /// The requests for an item's first turn, for people to read. What is captured keeps its name.
    pub fn preview(&self, item: &Item) -> Result<Vec<Value>> {
        let secrets = Secrets::masked()?;
        let mut turn = self.first_turn(item, 0, &[], &secrets);
        let web = match &self.route {
            Route::Web(web) => web,
            Route::Program(program, _) => {
                let (command, stdin) = program.request(&turn, &secrets);
                return Ok(vec![json!({"command": command, "stdin": stdin})]);
            }
        };
        let mut requests = Vec::new();
        for step in self.steps(true) {
            let url = step.link.written()?.unwrap_or_else(|| web.url.clone());
            let mut headers = web.request(step, url, &turn, &secrets).headers;
            headers.insert("User-Agent".into(), http::user_agent(self.contact.as_deref()));
            let body = step
                .body
                .as_ref()
                .map(|(Body::Json(body) | Body::Form(body))| body.fill(&turn, &secrets));
            let url = step.link.text(&turn).replace("%7B", "{").replace("%7D", "}");
            requests.push(json!({"method": step.method.as_str(), "url": url, "headers": headers, "body": body}));
            turn.values.extend(
                step.reading.captured().map(|name| (name.into(), format!("{{{name}}}").into())),
            );
        }
        Ok(requests)
    }

    pub fn client(&self, url: &Url) -> Client {
        Client::new(url, self.timeout(), self.bounds.max_response_bytes, self.contact.as_deref())
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.bounds.timeout_seconds)
    }

    pub fn uses(&self, placeholders: &[&str]) -> bool {
        self.templates().iter().any(|template| template.uses(placeholders))
    }

    fn asks(&self, is_first_turn: bool) -> bool {
        match &self.route {
            Route::Web(_) => self.steps(is_first_turn).any(Step::is_asking),
            Route::Program(program, _) => program.templates().iter().any(Template::asks),
        }
    }

    fn steps(&self, is_first_turn: bool) -> impl Iterator<Item = &Step> {
        self.web().into_iter().flat_map(|web| &web.steps).filter(move |s| s.is_for(is_first_turn))
    }

    fn readings(&self) -> Vec<&Reading> {
        match &self.route {
            Route::Web(web) => web.steps.iter().map(|step| &step.reading).collect(),
            Route::Program(_, reading) => vec![reading],
        }
    }

    fn templates(&self) -> Vec<Template> {
        match &self.route {
            Route::Web(web) => web.templates(),
            Route::Program(program, _) => program.templates(),
        }
    }
}

fn web(keys: &mut Keys, is_chat: bool) -> Result<(Route, Value)> {
    let (web, description) = Web::read(keys, is_chat)?;
    Ok((Route::Web(web.into()), description))
}

fn program(keys: &mut Keys, folder: &Path) -> Result<(Route, Value)> {
    let written = keys.take_all(&super::reading::KEYS)?;
    let reading = Reading::read(&mut Keys::of(written.clone().into())?)?;
    if let Some(key) = written.keys().next().filter(|_| !reading.answers()) {
        bail!(Input, "`{key}` needs output in JSON, with a `response_pointer` or `answer`");
    } else if !reading.captures.is_empty() {
        bail!(
            Input,
            "a command cannot `capture` values; if its output names the conversation, say where with `conversation_pointer`"
        );
    }
    let program = Program::read(keys, folder, reading.answers())?;
    program.templates().iter().try_for_each(|template| template.check(&[ATTACHMENTS]))?;
    let mut description = json!(program);
    if written.contains_key("response_pointer") {
        description["conversation_pointer"] = Value::Null;
    }
    written.into_iter().for_each(|(key, value)| description[key] = json!(value));
    Ok((Route::Program(program.into(), reading.into()), description))
}

fn bounds(keys: &mut Keys) -> Result<Bounds> {
    let window: Option<Window> = keys.take("window")?;
    window.as_ref().map_or(Ok(()), super::window::check)?;
    let size = keys.number("max_output_bytes", 256 << 10, 1..=client::MAX_REPLY)?;
    Ok(Bounds {
        min_interval_seconds: keys.number("min_interval_seconds", 2.0, 0.0..=3600.0)?,
        timeout_seconds: keys.number("timeout_seconds", 60.0, 0.001..=3600.0)?,
        max_items: keys.number("max_items", 250, 1..=1_000_000)?,
        max_response_bytes: keys.number("max_response_bytes", size, 1..=client::MAX_REPLY)?,
        window,
    })
}

/// Plumbline's keys for carrying on after a failed call.
fn ignored(keys: &mut Keys) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    keys.take::<f64>("retry_delay_seconds")?;
    if keys.take::<u64>("retries")?.is_some_and(|retries| retries > 0) {
        notices.push("[adapter] `retries` is ignored: no request is ever sent twice".into());
    }
    if keys.take::<String>("on_error")?.is_some_and(|action| action != "abort") {
        notices.push("[adapter] `on_error` is ignored: a failed call always stops the run".into());
    }
    Ok(notices)
}
