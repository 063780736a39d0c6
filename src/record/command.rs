//! A target that is a local program, run once for each turn, with no shell.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::text;
use serde::Serialize;
use serde_json::Value;

use super::keys::Keys;
use super::pace::Interrupt;
use super::redact::Secrets;
use super::template::{Template, Turn, plain};

/// How to start the program.
#[derive(Debug, Clone, Serialize)]
pub struct Program {
    command: Vec<String>,
    /// Local, so it is not recorded.
    #[serde(skip)]
    workdir: PathBuf,
    env: Template,
    stdin: Template,
}

/// The most of a failed program's error output that is read for its message.
const STDERR_LIMIT: u64 = 64 << 10;

impl Program {
    /// Reads its keys of `[adapter]`. `workdir` starts from `folder`.
    pub fn read(keys: &mut Keys, folder: &Path, replies_in_json: bool) -> Result<Self> {
        let command: Vec<String> = keys.need("command", r#"a list, as ["python3", "bot.py"]"#)?;
        if command.first().is_none_or(|program| program.contains('{')) {
            bail!(
                Input,
                "`command` must start with a program's name, as in [\"python3\", \"ask.py\"]"
            );
        }
        let in_arguments = Template(command.clone().into()).asks();
        let stdin = match (keys.take::<String>("input")?.as_deref(), keys.take("stdin")?) {
            (None | Some("json"), Some(fields)) => Value::Object(fields),
            (Some("none"), None) => "".into(),
            (None, None) if in_arguments => "".into(),
            (None | Some("text"), None) => "{prompt}".into(),
            _ => bail!(
                Input,
                "`input` does not fit the rest: write \"json\" if there is an [adapter.stdin] table, and \"text\" or \"none\" if there is not"
            ),
        };
        let output = if replies_in_json { "json" } else { "text" };
        if keys.take::<String>("output")?.is_some_and(|stated| stated != output) {
            bail!(
                Input,
                "`output` does not fit the rest: write \"json\" if there is a `response_pointer`, and \"text\" if there is not"
            );
        }
        let workdir = folder.join(keys.take::<PathBuf>("workdir")?.unwrap_or(".".into()));
        Ok(Self {
            command,
            workdir: std::path::absolute(workdir).or_input("`workdir`")?,
            env: Template(Value::Object(keys.take("env")?.unwrap_or_default())),
            stdin: Template(stdin),
        })
    }

    /// Everything that is filled in for each turn.
    pub fn templates(&self) -> Vec<Template> {
        vec![self.arguments(), self.env.clone(), self.stdin.clone()]
    }

    /// Refuses a prompt that the program would take for an option.
    pub fn check_prompt(&self, prompt: &str) -> Result<()> {
        let mut options = self.command.iter().take_while(|argument| *argument != "--");
        if prompt.starts_with('-') && options.any(|argument| argument.starts_with("{prompt}")) {
            bail!(
                Input,
                "it starts with `-`, so the program could take it for an option; put \"--\" before {{prompt}} or use standard input"
            );
        }
        Ok(())
    }

    /// Tells this program from others on this machine.
    pub fn identity(&self) -> String {
        format!("{:?} {:?}", self.workdir.canonicalize().ok(), self.command)
    }

    /// The program's file.
    pub fn locate(&self) -> Result<PathBuf> {
        let name = self.command.first().map_or("", String::as_str);
        which::which_in(name, std::env::var_os("PATH"), &self.workdir)
            .or_input(format_args!("cannot run {name:?} in {}", self.workdir.display()))
    }

    /// The arguments and the standard input for one turn.
    pub fn request(&self, turn: &Turn, secrets: &Secrets) -> (Vec<String>, String) {
        let arguments = self.arguments().fill(turn, secrets);
        let arguments = arguments.as_array().into_iter().flatten().map(plain).collect();
        (arguments, plain(&self.stdin.fill(turn, secrets)))
    }

    /// Runs the program, and returns its output if it succeeds within the bounds.
    pub fn run(
        &self,
        turn: &Turn,
        secrets: &Secrets,
        (timeout, limit): (Duration, u64),
        interrupt: &Interrupt,
    ) -> Result<String> {
        let (arguments, input) = self.request(turn, secrets);
        let mut command = Command::new(self.locate()?);
        command.args(arguments.iter().skip(1)).current_dir(&self.workdir).env_clear();
        let inherited = ["PATH", "SYSTEMROOT"].map(|name| Some((name, std::env::var_os(name)?)));
        // The prompt is UTF-8, and on Windows Python would read a pipe in the system's code page.
        command.envs(cfg!(windows).then_some(("PYTHONIOENCODING", "utf-8")));
        command.envs(inherited.into_iter().flatten()).envs(self.env.fill_pairs(turn, secrets));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut running = Running(command.spawn().or_unfinished("cannot start the program")?);
        let child = &mut running.0;
        let stdin = child.stdin.take();
        // A program may exit without reading its input; its exit status tells.
        thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(input.as_bytes())));
        let stdout = collect(child.stdout.take(), limit + 1, false);
        let stderr = collect(child.stderr.take(), STDERR_LIMIT, true);

        let started = Instant::now();
        let go_on = || {
            if started.elapsed() > timeout {
                bail!(
                    Unfinished,
                    "the program did not answer in time; raise `timeout_seconds` if it needs longer"
                );
            }
            interrupt.check()
        };
        let output = loop {
            match stdout.recv_timeout(Duration::from_millis(25)) {
                Err(RecvTimeoutError::Timeout) => go_on()?,
                done => break done.or_unfinished("cannot read the program's output")?,
            }
        };
        if output.len() as u64 > limit {
            bail!(Unfinished, "the reply is over {limit} bytes");
        }
        let status = loop {
            match child.try_wait().or_unfinished("cannot wait for the program")? {
                Some(status) => break status,
                None => go_on().map(|()| thread::sleep(Duration::from_micros(200)))?,
            }
        };
        if !status.success() {
            let said = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
            let said = secrets.redact(&String::from_utf8_lossy(&said));
            let last = said.trim_end().lines().next_back().unwrap_or("it gave no reason");
            bail!(Unfinished, "the program failed ({status}): {last}");
        }
        let output = text::decode(&output).or_unfinished("the reply is not UTF-8 text")?;
        Ok(output.into())
    }

    fn arguments(&self) -> Template {
        Template(self.command.clone().into())
    }
}

/// Ends a program that is still running, with its children, when dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if !matches!(self.0.try_wait(), Ok(Some(_))) {
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.0),
                rustix::process::Signal::KILL,
            );
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}

/// Reads up to `limit` bytes on another thread, which then may `drain` the rest.
fn collect(pipe: Option<impl Read + Send + 'static>, limit: u64, drain: bool) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut pipe, mut bytes) = (pipe?, Vec::new());
        pipe.by_ref().take(limit).read_to_end(&mut bytes).ok()?;
        sender.send(bytes).ok()?;
        drain.then(|| std::io::copy(&mut pipe, &mut std::io::sink()))
    });
    receiver
}
