//! One fresh session with the target: its values, its cookies, and the exchange of each turn.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Instant;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_rules::evidence::Item;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::adapter::Route;
use super::allowance;
use super::answer::{Answer, Draft, Mode};
use super::caller::Caller;
use super::client::{self};
use super::command::Program;
use super::cookies::Cookies;
use super::left_out::LeftOut;
use super::reading::Reading;
use super::redact::Secrets;
use super::reply::{self, Reply, Seen};
use super::step::Step;
use super::template::{ATTACHMENTS, Turn};
use super::web::Web;

pub struct Conversation<'a, 'c> {
    pub caller: &'a mut Caller<'c>,
    pub turn: Turn<'a>,
    cookies: Cookies,
}

impl<'a, 'c> Conversation<'a, 'c> {
    /// `nonce` keeps one pass's conversations apart from another's.
    pub fn new(caller: &'a mut Caller<'c>, item: &'a Item, repeat: usize, nonce: &[u8]) -> Self {
        caller.secrets.forget_session();
        let turn = caller.adapter.first_turn(item, repeat, nonce, caller.secrets);
        Self { caller, turn, cookies: Cookies::default() }
    }

    /// Says the present turn's prompt once, and waits for the whole answer.
    pub fn ask(&mut self) -> Result<Answer> {
        let (mut draft, mark) = (Draft::default(), self.caller.originals.written);
        let (adapter, secrets) = (self.caller.adapter, self.caller.secrets);
        let sought = match &adapter.route {
            Route::Web(web) => self.exchange(web, &mut draft),
            Route::Program(program, reading) => self.run(program, reading, &mut draft),
        };
        if draft.is_streamed && secrets.is_in(&draft.text()) {
            let why = format!("the pieces of the answer to {:?} spelt a secret", self.turn.item_id);
            self.caller.originals.take_back(mark, &why)?;
        }
        self.caller.originals.flush()?;
        draft.finish(&self.turn, sought?, secrets)
    }

    /// Takes the turn's steps, and returns where they must have found an answer.
    fn exchange(&mut self, web: &'c Web, draft: &mut Draft) -> Result<Option<&'c str>> {
        let (mut sought, mut is_asked, is_first) = (None, false, self.turn.number == 0);
        for (number, step) in (1..).zip(&web.steps).filter(|(_, step)| step.is_for(is_first)) {
            is_asked |= step.is_asking();
            self.step(web, step, is_asked, draft).map_err(|error| match web.steps.len() {
                1 => error,
                _ => error.about(format_args!("step {number}")),
            })?;
            if draft.answer.blocked.is_some() {
                break;
            } else if !is_asked && !step.reading.answers() {
                // A page or a session that is opened first is no reply to the question.
                draft.left_out = LeftOut::default();
            }
            sought = step.reading.sought().or(sought);
        }
        Ok(sought)
    }

    fn step(&mut self, web: &Web, step: &Step, is_asked: bool, draft: &mut Draft) -> Result<()> {
        let (mut seen, mut quiet, mut was_ready) = (Seen::default(), 0, false);
        for polls in 1.. {
            let before = draft.messages.clone();
            self.request(web, step, is_asked, draft, &mut seen)?;
            if draft.answer.blocked.is_some() {
                return Ok(());
            }
            let Some(poll) = &step.poll else { break };
            quiet =
                if was_ready && !seen.is_busy && draft.messages == before { quiet + 1 } else { 0 };
            was_ready = if poll.until.is_some() { seen.is_ready } else { draft.has_text() };
            if was_ready && !seen.is_busy && quiet >= poll.quiet {
                break;
            } else if polls == poll.max {
                bail!(Unfinished, "the answer was not complete after {polls} polls");
            }
            self.caller.pace.pause_until(Instant::now() + web.poll_interval);
        }
        for (name, pick) in &step.reading.captures {
            let lasts = web.is_lasting(name)
                && (web.values.0.get(name).is_some() || self.turn.values[name] != "");
            if !lasts && !seen.captured.contains(name) {
                bail!(
                    Unfinished,
                    "the reply has nothing at {} to capture as {{{name}}}",
                    pick.text
                );
            }
        }
        Ok(())
    }

    fn request(
        &mut self,
        web: &Web,
        step: &Step,
        is_asked: bool,
        draft: &mut Draft,
        seen: &mut Seen,
    ) -> Result<()> {
        let (adapter, secrets) = (self.caller.adapter, self.caller.secrets);
        if let Some(name) = step.templates().iter().find_map(|part| part.lacking(&self.turn)) {
            bail!(
                Unfinished,
                "no step has captured {{{name}}} for this turn; add it to the `capture` of a step that runs before it is used"
            );
        }
        let url = step.link.fill(&self.turn, &web.url, &web.origins)?;
        let mut request = web.request(step, url.clone(), &self.turn, secrets);
        self.cookies.add_to(&mut request);
        let time = self.caller.begin(&self.turn, Some(&url))?;
        let headers =
            secrets.redact_headers(request.headers.iter().map(|(name, value)| (&**name, &**value)));
        let [link, body] =
            [url.as_str(), &request.body].map(|text| secrets.redact_original(text, &Value::Null));
        self.keep_request(
            time,
            json!({"method": step.method.as_str(), "url": link, "headers": headers, "body": body}),
        )?;

        let opened =
            adapter.client(&url).open(request, web.max_stream_bytes, self.caller.interrupt);
        let status = opened.as_ref().ok().map(|opened| opened.status);
        let spent =
            opened.as_ref().ok().and_then(|o| allowance::spent(&o.headers, Timestamp::now()));
        let read = opened.and_then(|opened| {
            let mut root = reply::root(&self.turn);
            root["cookies"] = self.cookies.take(&opened.headers, &url, secrets);
            let reply = Reply {
                reading: &step.reading,
                turn: &mut self.turn,
                draft,
                originals: &mut self.caller.originals,
                secrets,
                credentials: &web.in_headers(),
                poll: step.poll.as_ref(),
                is_asking: step.is_asking(),
                is_asked,
                limit: adapter.bounds.max_response_bytes,
                root,
                seen,
            };
            reply.read_response(opened)
        });
        self.caller.end(status, spent).and(read)
    }

    fn keep_request(&mut self, time: Timestamp, request: Value) -> Result<()> {
        let Turn { item_id, repeat, number, .. } = self.turn;
        let line = json!({"id": item_id, "repeat": repeat, "turn": number, "time": time, "request": request});
        self.caller.originals.add(&line)
    }

    fn run(
        &mut self,
        program: &Program,
        reading: &'c Reading,
        draft: &mut Draft,
    ) -> Result<Option<&'c str>> {
        let (adapter, secrets) = (self.caller.adapter, self.caller.secrets);
        let limit = adapter.bounds.max_response_bytes;
        let folder = adapter.uses(&[ATTACHMENTS]).then(tempfile::tempdir).transpose();
        let folder = folder.or_unfinished("cannot make a folder for attachments")?;
        let path = folder.as_ref().map(|folder| folder.path().to_string_lossy());
        self.turn.values.extend(path.map(|path| (ATTACHMENTS.into(), path.into())));
        let time = self.caller.begin(&self.turn, None)?;
        let mut shown = self.turn.clone();
        shown.values.remove(ATTACHMENTS);
        let (command, stdin) = program.request(&shown, &Secrets::masked()?);
        self.keep_request(time, json!({"command": command, "stdin": stdin}))?;
        let output =
            program.run(&self.turn, secrets, (adapter.timeout(), limit), self.caller.interrupt);
        let output = self.caller.end(None, None).and(output)?;
        if let Some(folder) = folder {
            self.caller.originals.attach(folder.path(), client::MAX_REPLY, secrets)?;
        }
        if !reading.answers() {
            self.caller.originals.add(&json!({"body": secrets.redact_body(&output)}))?;
            draft.add(output.trim_end_matches(['\r', '\n']), Mode::Message);
            return Ok(None);
        }
        let mut reply = Reply {
            reading,
            root: reply::root(&self.turn),
            turn: &mut self.turn,
            draft,
            originals: &mut self.caller.originals,
            secrets,
            credentials: &BTreeSet::new(),
            poll: None,
            is_asking: true,
            is_asked: true,
            limit,
            seen: &mut Seen::default(),
        };
        reply.read_body(output.as_bytes(), &Cell::default()).map(|()| reading.sought())
    }
}
