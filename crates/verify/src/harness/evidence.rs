//! The objects of one run, as an adapter reads them.

use std::collections::BTreeMap;
use std::sync::Arc;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::{Address, File, Kind, Listing, Run, Series, Tree};
use counterfoil_format::text;
use counterfoil_rules::blocks::{Blocks, lines};
use counterfoil_rules::partial::{RowsFile, Withheld};
use counterfoil_rules::{Files, Reader, json};

use super::partial_copy::{PartialCopy, holds};
use crate::source::{InMemory, Source};

/// At most one tree of each kind.
pub type Trees = BTreeMap<Kind, Tree>;

/// A run's trees, and where their files can be read.
#[derive(Clone)]
pub struct Evidence<'a> {
    pub source: &'a dyn Source,
    pub target: String,
    pub seed: Option<i64>,
    pub trees: Trees,
    /// Present if the rows in `trees` are those of a partial copy.
    pub partial: Option<Arc<Partial>>,
}

/// The partial copy that is read in place of a run's rows.
pub struct Partial {
    pub copy: PartialCopy,
    /// The objects as they were sealed.
    pub sealed: Trees,
}

/// One tree, and where its files can be read.
#[derive(Clone, Copy)]
pub struct TreeFiles<'a> {
    pub source: &'a dyn Source,
    pub tree: &'a Tree,
}

impl<'a> Evidence<'a> {
    /// A run's evidence, without the objects that the source lacks.
    pub fn of(source: &'a dyn Source, run: &Run) -> Result<Self> {
        let mut trees = Trees::new();
        for (&kind, address) in &run.objects {
            if let Some(bytes) = source.encoded(address).map_err(|error| error.about(kind))? {
                trees.insert(kind, Tree::decode(kind, &bytes).map_err(|error| error.about(kind))?);
            }
        }
        Ok(Self {
            source,
            target: source.object::<Series>(&run.series)?.target,
            seed: run.seed,
            trees,
            partial: None,
        })
    }

    /// If the source lacks the sealed rows, reads those of the fullest of `copies` that it holds.
    pub fn or_partial(self, copies: &[PartialCopy]) -> Result<Self> {
        let mut copies = Vec::from_iter(copies.iter().rev());
        copies.sort_by_key(|copy| copy.withheld.items.len());
        for copy in copies {
            let sealed = copy.files().map(|(file, _)| self.sealed_file(file));
            let Some(sealed) = sealed.collect::<Option<Vec<_>>>() else { continue };
            if sealed
                .iter()
                .try_fold(true, |all, file| holds(self.source, file).map(|is| all && is))?
            {
                break;
            } else if copy.is_in(self.source)? {
                return self.with_partial(copy.clone());
            }
        }
        Ok(self)
    }

    /// Reads the rows of a partial copy in place of the sealed ones.
    pub fn with_partial(self, copy: PartialCopy) -> Result<Self> {
        let sealed = self.sealed_trees().clone();
        let (mut trees, mut made) = (sealed.clone(), InMemory::default());
        for (file, own) in copy.files() {
            let Some(File { path, .. }) = self.sealed_file(file) else {
                bail!(Refuted, "a partial copy has {}, which the run does not", file.path());
            };
            made.replace(&mut trees, file.object(), File { path: path.clone(), ..own.clone() })?;
        }
        Ok(Self { trees, partial: Some(Arc::new(Partial { copy, sealed })), ..self })
    }

    /// The objects as they were sealed, whichever rows are read.
    pub fn sealed_trees(&self) -> &Trees {
        self.partial.as_ref().map_or(&self.trees, |partial| &partial.sealed)
    }

    pub fn sealed_file(&self, file: RowsFile) -> Option<&File> {
        self.sealed_trees().get(&file.object())?.file(file.name())
    }

    /// What the partial copy says of the items that it leaves out, if one is read.
    pub fn withheld(&self) -> Option<&Withheld> {
        self.partial.as_ref().map(|partial| &partial.copy.withheld)
    }

    /// The rows of one file that can be read here, if the run has that file.
    pub fn rows(&self, file: RowsFile) -> Result<Option<Vec<u8>>> {
        self.files(file.object())?.read(file.name())
    }

    /// Some trees on their own, as of a plan or of a run that is not sealed yet.
    pub fn of_trees(source: &'a dyn Source, trees: Trees) -> Self {
        Self { source, target: String::new(), seed: None, trees, partial: None }
    }

    /// Those objects of these kinds that can be read.
    pub fn readable(
        source: &'a dyn Source,
        objects: &BTreeMap<Kind, Address>,
        kinds: &[Kind],
    ) -> Self {
        let tree = |&kind: &Kind| Some((kind, source.tree(kind, objects.get(&kind)?).ok()?));
        Self::of_trees(source, kinds.iter().filter_map(tree).collect())
    }

    /// The same without the report, which is all that a replay may see.
    pub fn inputs(&self) -> Self {
        let mut inputs = self.clone();
        inputs.trees.remove(&Kind::Report);
        inputs
    }

    pub fn tree(&self, kind: Kind) -> Result<&Tree> {
        self.trees.get(&kind).ok_or_else(|| Error::Unfinished(format!("the {kind} is absent")))
    }

    /// An object's files, as the rules read them.
    pub fn files(&self, kind: Kind) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles { source: self.source, tree: self.tree(kind)? })
    }

    /// Each object's files, in a folder named for its kind.
    pub fn by_kind(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        self.trees.iter().try_for_each(|(kind, tree)| listing.mount(&kind.to_string(), tree))?;
        Ok(listing)
    }

    /// The checked bytes of a file that an object must hold.
    pub fn bytes(&self, kind: Kind, path: &str) -> Result<Vec<u8>> {
        match self.tree(kind)?.file(path) {
            Some(file) => self.source.bytes(file),
            None => bail!(Refuted, "the {kind} has no {path}"),
        }
    }

    /// Returns whether the file is here and `take` took every line. Only then were its bytes checked,
    /// so what was taken of it must otherwise be thrown away.
    pub fn each_line(
        &self,
        file: Option<&File>,
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> Result<bool> {
        let Some(file) = file else { return Ok(false) };
        let mut read = || -> Result<bool> {
            let stream =
                self.source.stream(file.blob()).map_err(|error| error.about(&file.path))?;
            for block in Blocks::new(&file.path, Box::new(stream)) {
                if !lines(&block?).into_iter().all(&mut take) {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        match read() {
            Err(Error::Unfinished(_)) => Ok(false),
            read => read,
        }
    }

    /// Refuses a JSON or JSON Lines file that repeats a key.
    pub fn check_keys(&self, file: &File) -> Result<()> {
        let checked = self.source.stream(file.blob())?.copy_to(&mut json::Keys::default());
        checked.map_err(|error| error.about(&file.path))
    }

    /// Applies [`check_keys`](Self::check_keys) if the file is named as JSON.
    pub fn check_json(&self, file: &File) -> Result<()> {
        match &*file.path.extension() {
            "json" | "jsonl" | "ndjson" => self.check_keys(file),
            _ => Ok(()),
        }
    }
}

impl Files for TreeFiles<'_> {
    fn paths(&self) -> Vec<&str> {
        self.tree.files().iter().map(|file| &*file.path).collect()
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.tree.file(path).map(|file| self.source.bytes(file)).transpose()
    }

    fn open(&self, path: &str) -> Result<Option<Reader<'_>>> {
        let stream = self.tree.file(path).map(|file| self.source.stream_to_parse(file));
        Ok(stream.transpose().map_err(|error| error.about(path))?.map(|all| Box::new(all) as _))
    }
}

/// Parses a file of JSON that reads only one way.
pub fn parse_json<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8], name: &str) -> Result<T> {
    json::strict(text::decode(bytes).or_input(name)?).or_input(name)
}
