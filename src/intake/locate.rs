//! Finds and loads the files that a config names.

use std::path::{Path, PathBuf};

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::RelPath;
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::Layout;
use counterfoil_rules::evidence::File;
use counterfoil_rules::spelling::refuse_misspelt;
use counterfoil_verify::source::MAX_IN_MEMORY;
use encoding_rs::{Encoding, UTF_8};

use super::config_keys::DATASET;
use super::workbook;

const GRADED: &str = "a file that is graded";

/// Where the file in each role is on disk.
#[derive(Default)]
pub struct Loose {
    pub items: Option<PathBuf>,
    pub sources: Option<PathBuf>,
    pub interface: Option<PathBuf>,
    pub responses: Option<PathBuf>,
}

/// A file of the user's, in memory.
#[derive(Clone)]
pub struct Loaded {
    pub path: PathBuf,
    name: String,
    pub bytes: Vec<u8>,
}

/// A live config's questions are its adapter's, if it names any.
pub fn dataset_path(config: &Config, live: bool) -> Result<PathBuf> {
    let asked = config.location("adapter", "questions")?.filter(|_| live);
    asked.or(config.location("dataset", "path")?).ok_or_else(|| {
        config.fault(
            "[dataset] needs a `path` that names your file of questions, or a bundle's folder",
        )
    })
}

pub fn is_bundle(path: &Path) -> bool {
    path.join(Layout::MANIFEST).is_file()
}

/// Refuses a file from its size, before it is read.
fn check_size(path: &Path, limit: u64, what: &str) -> Result<()> {
    if path.metadata().or_input(format_args!("cannot read {}", path.display()))?.len() > limit {
        let limit = if limit >> 30 > 0 {
            format!("{} GiB", limit >> 30)
        } else {
            format!("{} MiB", limit >> 20)
        };
        bail!(Input, "{} is over the limit of {limit} for {what}", path.display());
    }
    Ok(())
}

impl Loaded {
    /// Keeps it as an original under each of these `paths`, unless any part of it holds a secret.
    pub fn keep(self, paths: &[String], stage: &mut Stage) -> Result<()> {
        let wide = Encoding::for_bom(&self.bytes).filter(|(encoding, _)| *encoding != UTF_8);
        let wide = wide.map(|(encoding, _)| encoding.decode(&self.bytes).0.into_owned());
        for text in workbook::parts(&self.bytes, "").chain(wide) {
            stage.screen(&self.path, text.as_bytes())?;
        }
        stage.keep_original(&self.path, paths, self.bytes)
    }

    pub fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self { name: path.display().to_string(), path, bytes }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::read_up_to(path, MAX_IN_MEMORY, GRADED)
    }

    pub fn read_up_to(path: &Path, limit: u64, what: &str) -> Result<Self> {
        check_size(path, limit, what)?;
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            bail!(
                Input,
                "{} is {}, and a file is needed",
                path.display(),
                if path.is_dir() { "a folder" } else { "not a plain file" }
            );
        }
        Ok(Self::new(
            path.into(),
            std::fs::read(path).or_input(format_args!("cannot read {}", path.display()))?,
        ))
    }

    pub fn file(&self) -> File<'_> {
        File::new(&self.name, &self.bytes)
    }
}

impl Loose {
    /// The files that the config names, and failing that those of the dataset's folder.
    pub fn of(config: &Config, path: &Path) -> Result<Self> {
        let keys = config.table.get("dataset").and_then(toml::Value::as_table);
        keys.map_or(Ok(()), |keys| refuse_misspelt(keys, "[dataset]", &DATASET[..3]))
            .map_err(|error| config.fault(error))?;
        let found = match path.is_dir() {
            true => Self::in_folder(path)?,
            false => Self { items: Some(path.into()), ..Self::default() },
        };
        let loose = Self {
            items: found.items,
            sources: config.location("dataset", "sources")?.or(found.sources),
            interface: config.location("dataset", "interface")?.or(found.interface),
            responses: config.location("recording", "path")?.or(found.responses),
        };
        let named = [&loose.items, &loose.sources, &loose.interface, &loose.responses];
        named
            .into_iter()
            .flatten()
            .filter(|path| path.is_file())
            .try_for_each(|path| check_size(path, MAX_IN_MEMORY, GRADED))?;
        Ok(loose)
    }

    /// The file of the questions. `folder` is the dataset's path.
    pub fn items(&self, folder: &Path) -> Result<&Path> {
        match &self.items {
            Some(items) => Ok(items),
            None => {
                bail!(
                    Input,
                    "{} has no items.jsonl, items.csv or manifest.json; name the file of questions itself, and not its folder",
                    folder.display()
                )
            }
        }
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let layout = if is_bundle(folder) {
            Layout::of_manifest(Loaded::read(&folder.join(Layout::MANIFEST))?.file())?
        } else {
            let entries = folder.read_dir().or_input(folder.display())?.flatten();
            let mut names: Vec<_> =
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
            names.sort();
            Layout::of_names(&names.iter().map(String::as_str).collect::<Vec<_>>())?
        };
        // A manifest must not reach outside its folder.
        let place = |name: Option<String>| {
            name.map(|name| {
                RelPath::new(name.trim_start_matches("./")).map(|name| folder.join(&*name))
            })
            .transpose()
        };
        Ok(Self {
            items: place(layout.items)?,
            sources: place(layout.sources)?,
            interface: place(layout.interface)?,
            responses: place(layout.responses)?,
        })
    }
}
