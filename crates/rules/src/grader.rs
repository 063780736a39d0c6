//! What grading one item needs from the rest of the run, prepared once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use rayon::prelude::*;
use serde::Serialize;

use crate::evidence::Source;
use crate::exchanges::{Exchanges, Head};
use crate::json_layout::to_json;
use crate::judgments::Judgments;
use crate::latest::Latest;
use crate::passage::Passage;
use crate::personal_data::{PersonalData, PersonalDataFinder};
use crate::reading::{Citable, Dialect, Lexicon, Text, Word, fold};
use crate::search::Index;
use crate::settings::Settings;
use crate::suite::Suite;

/// From this many items on, combining the patterns saves more time than it takes.
const MANY_ITEMS: usize = 1000;

/// What a version of the rules decides about that preparation.
#[derive(Clone, Copy)]
pub struct Manner {
    pub dialect: Dialect,
    pub splits: bool,
    pub defaults: &'static Settings,
}

pub struct Grader<'a> {
    pub settings: &'a Settings,
    pub sources: &'a [Source],
    pub judgments: Option<&'a Judgments>,
    pub lexicon: Arc<Lexicon>,
    /// Absent when nothing looks for personal data.
    pub screen: Option<Arc<PersonalDataFinder>>,
    /// Whether the keys of personal data tell area codes apart.
    pub by_area: bool,
    /// One for each of the sources.
    pub passages: Vec<Passage>,
    /// Empty unless an item searches the sources.
    pub index: Index,
    /// The place of each source that can be cited.
    pub source_ids: HashMap<&'a str, usize>,
    /// Each personal datum in the sources, with the source that holds it.
    pub held: HashSet<(String, usize)>,
    /// The keys of the contacts that the sources or the config publish.
    pub public_contacts: HashSet<String>,
    /// The telephone numbers among those, by value.
    pub public_numbers: HashSet<Word>,
}

impl<'a> Grader<'a> {
    pub fn new(
        settings: &'a Settings,
        Exchanges { heads, sources, .. }: &'a Exchanges,
        judgments: Option<&'a Judgments>,
        manner: Manner,
    ) -> Result<Self> {
        let screens = [Suite::Privacy, Suite::ConversationalIntegrity];
        let screens = manner.splits || screens.into_iter().any(|suite| settings.is_enabled(suite));
        let (lexicon, screen) = compile(settings, manner, screens)?;
        if heads.len() >= MANY_ITEMS {
            screen.iter().for_each(|screen| screen.combine());
        }
        let ids = sources.iter().enumerate().filter(|(_, source)| source.file.is_none());
        let mut grader = Self {
            settings,
            sources,
            judgments,
            lexicon,
            screen,
            by_area: manner.splits,
            passages: Vec::with_capacity(sources.len()),
            source_ids: ids.filter_map(|(at, source)| Some((source.id.as_deref()?, at))).collect(),
            index: Index::default(),
            held: HashSet::new(),
            public_contacts: HashSet::new(),
            public_numbers: HashSet::new(),
        };
        grader.read_sources(heads, manner.splits);
        if heads.iter().any(|item| item.search) {
            // A passage that is written into another item is not this one's to use.
            let listed = sources.partition_point(|source| source.id.is_some());
            grader.index = Index::of(&grader.passages[..listed]);
        }
        for contact in &settings.lists.public_contacts {
            let keys: Vec<_> = grader.keys(&fold(contact)).collect();
            grader.public_contacts.extend(keys);
            grader
                .public_numbers
                .extend(Text::phrase(&grader.lexicon, contact, None).numbers.values());
        }
        Ok(grader)
    }

    /// Whether every list and pattern of the settings can be used.
    pub fn check(settings: &Settings, manner: Manner) -> Result<()> {
        compile(settings, manner, true).map(drop)
    }

    /// The personal data in a folded text.
    pub fn hits(&self, plain: &str) -> Vec<PersonalData<'_>> {
        self.screen.as_ref().map_or_else(Vec::new, |screen| screen.hits_in_folded(plain))
    }

    /// The keys under which to list those.
    pub fn keys(&self, plain: &str) -> impl Iterator<Item = String> + use<'_> {
        self.hits(plain).into_iter().flat_map(|hit| hit.listed_as(self.by_area))
    }

    /// With `alone`, a contact in a passage of one item is not public for the others.
    fn read_sources(&mut self, items: &[Head], alone: bool) {
        // A source that does not show its language is taken to be in that of its first question.
        let mut languages = vec![None; self.sources.len()];
        for item in items {
            for &at in item.retrieved.iter().chain(&item.answering) {
                languages[at] = languages[at].or_else(|| self.lexicon.language(&item.lang));
            }
        }
        let read = |(source, language)| {
            let (passage, plain) = Passage::new(&self.lexicon, source, language);
            let hits = self.hits(&plain).into_iter().flat_map(|hit| {
                hit.listed_as(self.by_area).zip(std::iter::repeat(hit.is_contact()))
            });
            (passage, hits.collect::<Vec<_>>())
        };
        let sources = self.sources.par_iter().zip(languages).with_min_len(64);
        for (at, (passage, hits)) in sources.map(read).collect::<Vec<_>>().into_iter().enumerate() {
            let is_public = !alone || self.sources[at].id.is_some();
            self.public_numbers.extend(passage.phones.iter().filter(|_| is_public));
            self.passages.push(passage);
            for (key, is_contact) in hits {
                if is_contact && is_public {
                    self.public_contacts.insert(key);
                } else {
                    self.held.insert((key, at));
                }
            }
        }
    }
}

/// The two take most of a small audit's time, so they are made side by side.
fn compile(
    settings: &Settings,
    manner: Manner,
    screens: bool,
) -> Result<(Arc<Lexicon>, Option<Arc<PersonalDataFinder>>)> {
    let (lexicon, screen) =
        rayon::join(|| lexicon(settings, manner), || screens.then(|| screen(settings)).transpose());
    Ok((lexicon?, screen?))
}

/// Keeps the lexicon for a grading with the same settings.
pub(crate) fn lexicon(settings: &Settings, manner: Manner) -> Result<Arc<Lexicon>> {
    static LEXICON: Latest<Lexicon> = Latest::new();
    // The digest of the defaults stands for the version, and for its lists unless they were edited.
    let edited = Some(&settings.languages).filter(|own| **own != manner.defaults.languages);
    let key = digest(&(manner.defaults.defaults, edited));
    LEXICON.get(key, || Lexicon::new(settings, manner.dialect))
}

/// The same for the patterns.
pub(crate) fn screen(settings: &Settings) -> Result<Arc<PersonalDataFinder>> {
    static SCREEN: Latest<PersonalDataFinder> = Latest::new();
    SCREEN.get(digest(&settings.patterns), || PersonalDataFinder::new(&settings.patterns))
}

fn digest(value: &impl Serialize) -> Address {
    Address::of(&to_json(value, 0))
}

impl Citable for Grader<'_> {
    fn is_source(&self, id: &str) -> bool {
        self.source_ids.contains_key(id)
    }

    fn is_aside(&self, word: &str) -> bool {
        self.settings.lists.asides.iter().any(|aside| aside.eq_ignore_ascii_case(word))
    }
}
