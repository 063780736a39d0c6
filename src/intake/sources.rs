//! The sources of an audit, and what its questions' references to them mean.

use std::collections::HashMap;

use counterfoil_format::error::Result;
use counterfoil_rules::Linker;
use counterfoil_rules::evidence::{File, Item, Source};

use super::table::Table;

/// In words. A shorter entry of `sources` is a name, and a longer one is the passage itself.
const SHORTEST_PASSAGE: usize = 8;

/// The sources, each with its line, and what errors call them.
#[derive(Default)]
pub struct Sources {
    pub listed: Option<Table>,
    pub rows: Vec<(usize, Source)>,
}

/// Reads the references of one question at a time.
pub struct References<'a> {
    sources: &'a Sources,
    linker: Linker<'a>,
    /// The ids of each document's passages, under each of its names.
    documents: HashMap<&'a str, Vec<String>>,
    /// Whether a question names a source, though the config has none.
    pub has_unread: bool,
}

impl<'a> References<'a> {
    pub fn new(sources: &'a Sources) -> Result<Self> {
        let mut documents: HashMap<&str, Vec<String>> = HashMap::new();
        for (_, Source { id, file, url, .. }) in
            sources.rows.iter().filter(|(_, source)| source.file.is_some())
        {
            let last = file.as_deref().and_then(|path| Some(path.rsplit_once('/')?.1));
            for name in [file.as_deref(), last, url.as_deref()].into_iter().flatten() {
                documents.entry(name).or_default().extend(id.clone());
            }
        }
        let linker = Linker::new(sources.listed.as_ref().map(Table::file), &sources.rows, true)?;
        Ok(Self { sources, linker, documents, has_unread: false })
    }

    /// Turns a document's name into the ids of its passages, and refuses an id that leads nowhere.
    pub fn resolve(&mut self, questions: File, item: &mut Item) -> Result<()> {
        if self.sources.listed.is_none() {
            let is_passage = |entry: &String| entry.split(' ').count() >= SHORTEST_PASSAGE;
            let (passages, names): (Vec<_>, Vec<_>) =
                std::mem::take(&mut item.sources).into_iter().partition(is_passage);
            item.passages.extend(passages);
            self.has_unread |= !names.is_empty();
        }
        for ids in [&mut item.sources, &mut item.answering_sources] {
            if !self.documents.is_empty() {
                let named = |id: String| self.documents.get(&*id).cloned().unwrap_or(vec![id]);
                *ids = ids.drain(..).flat_map(named).collect();
            }
            self.linker.find(questions, item.line, ids)?;
        }
        Ok(())
    }

    /// Whether a question that has no passages must search the sources for them.
    pub fn are_searched(&self, none_has_passages: bool) -> bool {
        !self.sources.rows.is_empty() && (!self.documents.is_empty() || none_has_passages)
    }
}
