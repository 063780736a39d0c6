//! The TOML file that describes an audit. Each module reads its own tables from it.

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::check_target_name;
use counterfoil_rules::spelling::refuse_misspelt;
use counterfoil_verify::harness::settings::parse_toml;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::disk;

/// The tables that mean something here.
pub const TABLES: [&str; 10] = [
    "target",
    "dataset",
    "recording",
    "judge",
    "harness",
    "baseline",
    "suites",
    "adapter",
    "go_no_go",
    "model_judge",
];

const MAX_BYTES: u64 = 16 << 20;

/// A parsed config file.
#[derive(Debug, Clone)]
pub struct Config {
    pub path: PathBuf,
    pub table: toml::Table,
    pub target: Target,
}

/// The system under audit.
#[derive(Debug, Clone, Deserialize)]
pub struct Target {
    pub name: String,
    /// The auditor runs it, so there is nobody else to ask or to tell.
    #[serde(default)]
    pub own_system: bool,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let unreadable = format!("cannot read {}", path.display());
        if path.metadata().or_input(&unreadable)?.len() > MAX_BYTES {
            bail!(
                Input,
                "{} is over the limit of {} MiB for a config; name the audit's TOML file, and not its data",
                path.display(),
                MAX_BYTES >> 20
            );
        }
        let table = parse_toml(&std::fs::read(path).or_input(unreadable)?)
            .map_err(|error| error.about(path.display()))?;
        check_spelling(&table).map_err(|error| error.about(path.display()))?;
        let Some(target): Option<Target> =
            section(&table, "target").map_err(|error| error.about(path.display()))?
        else {
            bail!(
                Input,
                "{} needs a [target] table with a name; add the line [target], and under it name = \"your-target\"",
                path.display()
            );
        };
        check_target_name(&target.name).map_err(|error| error.about(path.display()))?;
        Ok(Self { path: path.into(), table, target })
    }

    /// One top-level table, if the file has it.
    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        section(&self.table, name).map_err(|error| error.about(self.path.display()))
    }

    /// The text under `key` in the table `name`.
    pub fn string(&self, name: &str, key: &str) -> Result<Option<&str>> {
        match self.table.get(name).and_then(|table| table.get(key)) {
            None => Ok(None),
            Some(toml::Value::String(text)) if !text.is_empty() => Ok(Some(text)),
            Some(_) => {
                Err(self
                    .fault(format_args!("[{name}] {key} must be text in quotes, and not empty")))
            }
        }
    }

    /// The path under `key` in the table `name`.
    pub fn location(&self, name: &str, key: &str) -> Result<Option<PathBuf>> {
        Ok(self.string(name, key)?.map(|path| self.resolve(path)))
    }

    /// A path as the file gives it, which is relative to the file's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path
            .parent()
            .filter(|_| path.as_ref() != Path::new("."))
            .unwrap_or(disk::parent(&self.path))
            .join(path)
    }

    /// An error about this file.
    pub fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::Input(format!("{}: {message}", self.path.display()))
    }
}

/// A table or key that was not read would silently drop a guard, or grade other answers.
fn check_spelling(table: &toml::Table) -> Result<()> {
    refuse_misspelt(table, "the config", &TABLES)?;
    for (name, key) in [("target", "own_system"), ("recording", "path")] {
        if let Some(toml::Value::Table(keys)) = table.get(name) {
            refuse_misspelt(keys, &format!("[{name}]"), &[key])?;
        }
    }
    Ok(())
}

fn section<T: DeserializeOwned>(table: &toml::Table, name: &str) -> Result<Option<T>> {
    let parsed = table.get(name).map(|value| value.clone().try_into()).transpose();
    parsed.map_err(|error: toml::de::Error| {
        Error::Input(format!("[{name}]: {}", error.to_string().trim().replace('\n', " ")))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_misspelt_table_is_refused() {
        let error = super::check_spelling(&"[suite.privacy]".parse().unwrap()).unwrap_err();
        assert!(error.to_string().contains("did you mean `suites`?"), "{error}");
    }

    #[test]
    fn line_endings_change_no_value() {
        let config = "terms = '''\none\ntwo'''\n";
        assert_eq!(
            super::parse_toml(config.replace('\n', "\r\n").as_bytes()),
            super::parse_toml(config.as_bytes())
        );
    }
}
