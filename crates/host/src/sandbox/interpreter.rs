//! Finds the verifier's own interpreter for a command.
//!
//! The program's name and the preferred version come from evidence. They only choose among what
//! the user has installed, and only Python and Node are ever run here, to ask what they are.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use counterfoil_format::error::{Context, Result, bail};

const SYSTEM_FOLDERS: [&str; 3] = ["/usr/bin", "/bin", "/usr/local/bin"];

/// A program of the verifier's that runs a harness.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interpreter {
    /// `python`, `node`, or any other program's own name.
    pub name: String,
    /// Such as `3.12.1`. Empty for a program that is not Python or Node.
    pub version: String,
    /// Never a shim, and with symlinks kept, since they select a virtual environment.
    pub executable: PathBuf,
    /// What it must be able to read.
    pub installation: Vec<PathBuf>,
}

impl Interpreter {
    /// The interpreter for a bare program name: `explicit` if the user named one; otherwise the
    /// installed one nearest to the version `prefer`, and among equals the first on `PATH`.
    pub fn find(program: &str, explicit: Option<&Path>, prefer: Option<&str>) -> Result<Self> {
        let bare = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
        if !program.starts_with(|c: char| c.is_ascii_alphanumeric()) || !program.chars().all(bare) {
            bail!(Input, "{program:?} is not the bare name of a program, such as python3");
        }
        // A run that was sealed on Windows may name `python.exe`, and is replayed anywhere.
        let program = match program.rsplit_once('.') {
            Some((name, suffix)) if suffix.eq_ignore_ascii_case("exe") => name,
            _ => program,
        };
        let family = Family::of(program);
        if let Some(path) = explicit {
            let subject = format!("the interpreter {}", path.display());
            let path = which::which(path).or_input(&subject)?;
            let path = std::path::absolute(path).or_input(&subject)?;
            return family.describe(program, &path).or_input(&subject);
        }

        let wanted = prefer.map(numbers).unwrap_or_default();
        let likeness = |version: &str| {
            numbers(version).iter().zip(&wanted).take_while(|(have, want)| have == want).count()
        };
        let mut best: Option<Self> = None;
        for Candidate { path, label } in family.candidates(program, &wanted) {
            // Asking costs a process, so skip one whose name shows that it is no better.
            let to_beat = best.as_ref().map(|best| likeness(&best.version));
            if to_beat == Some(wanted.len()) {
                break;
            }
            if label.is_some_and(|label| Some(likeness(&label)) <= to_beat) {
                continue;
            }
            let found = family.describe(program, &path).ok();
            best = found.filter(|found| Some(likeness(&found.version)) > to_beat).or(best);
        }
        match best {
            Some(found) => Ok(found),
            None => bail!(
                Unfinished,
                "{program} is not installed, and the harness needs it; install it, or say where it is with --interpreter"
            ),
        }
    }

    /// The version of each package that this Python can import in a replay.
    pub fn packages(&self) -> BTreeMap<String, String> {
        let script = "import os, sys; print(*(name for folder in sys.path[::-1] \
                      if os.path.isdir(folder) for name in os.listdir(folder)), sep='/')";
        let [names] = ask(&self.executable, &["-I", "-c", script]).unwrap_or_default();
        let packages =
            names.split('/').filter_map(|n| n.strip_suffix(".dist-info")?.split_once('-'));
        packages.map(|(name, version)| (name.to_lowercase(), version.into())).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Python,
    Node,
    Other,
}

struct Candidate {
    path: PathBuf,
    /// Its version, where the name of its folder gives it.
    label: Option<String>,
}

impl Family {
    fn of(program: &str) -> Self {
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" => Self::Python,
            "node" | "nodejs" => Self::Node,
            _ => Self::Other,
        }
    }

    /// Every installed program that could serve, the user's default first.
    fn candidates(self, program: &str, wanted: &[u32]) -> Vec<Candidate> {
        // A relative entry would search the current folder, which may be the auditor's.
        let path = env::var_os("PATH").filter(|_| self != Self::Other).unwrap_or_default();
        let folders: Vec<_> = env::split_paths(&path)
            .chain(SYSTEM_FOLDERS.map(PathBuf::from))
            .filter(|folder| folder.is_absolute())
            .collect();
        let mut names = vec![program.to_owned()];
        let mut versions = Vec::new();
        if self == Self::Python {
            names.push("python3".into());
            if let [3, minor, ..] = wanted {
                names.push(format!("python3.{minor}"));
            }
            // Python's installer for Windows makes no python3.exe. Elsewhere this may be Python 2.
            names.extend(cfg!(windows).then(|| "python".into()));
            versions = pyenv_versions(&folders, wanted);
        }

        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        for name in &names {
            for folder in folders.iter().chain(&versions) {
                let Some(folder) = behind_shims(folder) else { continue };
                let path = folder.join(format!("{name}{}", env::consts::EXE_SUFFIX));
                let Ok(real) = path.canonicalize() else { continue };
                if real.is_file() && seen.insert(real) {
                    found.push(Candidate { label: pyenv_label(&folder), path });
                }
            }
        }
        // Unless the default is the one wanted, a folder named for that version saves asking.
        let exact =
            |candidate: &Candidate| candidate.label.as_deref().map(numbers) == Some(wanted.into());
        if let Some(others) = found.get_mut(1..) {
            others.sort_by_key(|candidate| !exact(candidate));
        }
        found
    }

    fn describe(self, program: &str, path: &Path) -> Result<Interpreter, String> {
        let (name, version, executable, mut installation) = match self {
            Self::Python => {
                let script = "import sys; print('%d.%d.%d\\n%s\\n%s' % \
                              (sys.version_info[:3] + (sys.executable, sys.prefix)))";
                // On Windows, it would print a path in the system's code page.
                let utf8: &[_] = if cfg!(windows) { &["-X", "utf8"] } else { &[] };
                let [version, executable, base] =
                    ask(path, &[utf8, &["-E", "-S", "-c", script]].concat())?;
                let executable = PathBuf::from(executable);
                // Without `site`, which is slow, Python does not report a virtual environment.
                let venv = prefix(&executable).filter(|venv| venv.join("pyvenv.cfg").is_file());
                let parts = venv.into_iter().chain([Path::new(&base)]).flat_map(parts).collect();
                ("python", version, executable, parts)
            }
            Self::Node => {
                let real = path.canonicalize().map_err(|error| error.to_string())?;
                let (version, executable) = if real.ends_with("node") && !is_script(&real) {
                    let [version] = ask(&real, &["--version"])?;
                    (version, real)
                } else {
                    let script = "process.version + '\\n' + process.execPath";
                    let [version, executable] = ask(path, &["-p", script])?;
                    (version, executable.into())
                };
                let parts = prefix(&executable).into_iter().flat_map(parts).collect();
                ("node", version.trim_start_matches('v').into(), executable, parts)
            }
            Self::Other => (program, String::new(), path.into(), Vec::new()),
        };
        if self != Self::Other && (numbers(&version).len() < 3 || !executable.is_file()) {
            return Err(format!("it does not answer as {name} does"));
        }
        installation.push(executable.clone());
        Ok(Interpreter { name: name.into(), version, executable, installation })
    }
}

/// Runs an interpreter far from any auditor's files and returns the lines it prints.
fn ask<const N: usize>(path: &Path, args: &[&str]) -> Result<[String; N], String> {
    let mut command = Command::new(path);
    command.args(args).current_dir("/").stderr(Stdio::null());
    for name in ["PWD", "PYENV_DIR", "NODE_OPTIONS"] {
        command.env_remove(name);
    }
    let output = command.output().map_err(|error| error.to_string())?;
    let lines: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(Into::into).collect();
    lines.try_into().map_err(|_| "it did not tell its version".into())
}

/// The folder above an executable's `bin`.
fn prefix(executable: &Path) -> Option<&Path> {
    executable.parent()?.parent()
}

/// The parts of an installation that hold code. A prefix can be the user's home or a project's
/// folder, so it is never granted whole.
fn parts(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    ["bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo", "share/nodejs"]
        .into_iter()
        .map(|part| prefix.join(part))
        .filter(|path| path.exists())
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!"
}

/// `3.12.1` as `[3, 12, 1]`.
fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).take(3).collect()
}

/// pyenv's root, if `folder` holds its shims.
fn pyenv_root(folder: &Path) -> Option<&Path> {
    folder.parent().filter(|root| folder.ends_with("shims") && root.join("versions").is_dir())
}

/// The folder that a `PATH` entry stands for. pyenv's shims are slow and obey a
/// `.python-version` in the current folder, so the user's own choice is read in their place.
fn behind_shims(folder: &Path) -> Option<PathBuf> {
    let Some(root) = pyenv_root(folder) else { return Some(folder.into()) };
    let chosen = env::var("PYENV_VERSION").or_else(|_| fs::read_to_string(root.join("version")));
    let chosen = chosen.ok()?;
    let chosen = chosen.split([':', '\n', '\r', ' ']).next()?;
    // `3.12` stands for the newest 3.12 that is installed.
    installed(root).into_iter().find(|bin| {
        let name = bin.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        name.strip_prefix(chosen).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

/// The `bin` folders of pyenv's Pythons that have the wanted minor version.
fn pyenv_versions(path: &[PathBuf], wanted: &[u32]) -> Vec<PathBuf> {
    let Some(minor) = wanted.get(..2) else { return Vec::new() };
    let root = path.iter().find_map(|folder| pyenv_root(folder)).map(PathBuf::from);
    let root = root
        .or_else(|| env::var_os("PYENV_ROOT").map(PathBuf::from))
        .or_else(|| Some(dirs::home_dir()?.join(".pyenv")));
    let mut folders = root.filter(|r| r.is_absolute()).map(|r| installed(&r)).unwrap_or_default();
    folders.retain(|bin| pyenv_label(bin).is_some_and(|label| numbers(&label).starts_with(minor)));
    folders
}

/// The `bin` folder of each Python under pyenv's root, newest first.
fn installed(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join("versions")).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path().join("bin")).collect();
    folders.sort_by_cached_key(|bin| std::cmp::Reverse(pyenv_label(bin).as_deref().map(numbers)));
    folders
}

/// The version in `versions/3.12.1/bin`.
fn pyenv_label(bin: &Path) -> Option<String> {
    let name = bin.parent()?.file_name()?.to_str()?;
    (prefix(bin)?.ends_with("versions") && numbers(name).len() == 3).then(|| name.into())
}
