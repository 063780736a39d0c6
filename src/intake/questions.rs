//! Gathers the questions as their rows are read, and gives each an id and a language.

use std::collections::{BTreeMap, HashMap};

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::Address;
use counterfoil_format::text;
use counterfoil_rules::evidence::{File, Item};
use counterfoil_rules::v2::rows;
use counterfoil_rules::{Rules, Settings};
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::shelf::{BATCH, Shelf};
use super::sources::References;

pub const REPEAT_HINT: &str =
    "If the question was asked several times, number its answers in a column named `repeat`";

/// What a question's row may leave unsaid follows from these.
#[derive(Clone, Copy)]
pub struct Defaults<'a> {
    pub rules: Rules,
    pub settings: &'a Settings,
    pub secret: [u8; 32],
    /// The config's.
    pub lang: Option<&'a str>,
}

pub struct Questions<'a> {
    defaults: Defaults<'a>,
    references: References<'a>,
    shelf: Shelf<Item>,
    /// By id, in the order of the file.
    pub all: IndexMap<Box<str>, Question>,
    /// The passages that rows after its first gave a question, by its place.
    added: HashMap<usize, Vec<String>>,
    /// How many rows with no id have had each question and `repeat`.
    unnamed: HashMap<(u32, String), usize>,
    /// How many questions are in each language: those whose rows say so, and those that show it.
    stated: BTreeMap<String, usize>,
    shown: BTreeMap<String, usize>,
}

/// What is kept in memory of a question.
pub struct Question {
    /// Its number on the shelf.
    row: usize,
    line: usize,
    /// How many follow-up turns it has.
    pub turns: usize,
    /// Whether its own row has passages written into it.
    pub has_passages: bool,
    has_sources: bool,
    has_lang: bool,
    is_numbered: bool,
}

impl<'a> Questions<'a> {
    pub fn new(defaults: Defaults<'a>, references: References<'a>) -> Self {
        let (shelf, all, added, unnamed, stated, shown) = Default::default();
        Self { defaults, references, shelf, all, added, unnamed, stated, shown }
    }

    /// Takes some rows, and returns the place of each one's question. Where answers stand beside the
    /// questions, `repeats` has each row's `repeat`, and rows that differ in that are of one question.
    pub fn take(
        &mut self,
        file: File,
        mut items: Vec<Item>,
        repeats: &[Option<&str>],
    ) -> Result<Vec<usize>> {
        let given = Vec::from_iter(
            items.iter().map(|item| (!item.lang.is_empty(), !item.passages.is_empty())),
        );
        self.set_languages(&mut items)?;
        for (item, repeat) in items.iter_mut().zip(repeats) {
            self.name(item, repeat.unwrap_or_default());
            self.references.resolve(file, item)?;
        }
        let numbered = (self.shelf.put(&items)?..).zip(items).zip(repeats.iter().zip(given));
        let placed = numbered.map(|((row, item), (repeat, (states_lang, has_passages)))| {
            let is_numbered = repeat.is_some_and(|repeat| !repeat.is_empty());
            let free = match self.all.entry(item.id.as_str().into()) {
                Entry::Vacant(free) => free,
                Entry::Occupied(first) if is_numbered || first.get().is_numbered => {
                    let place = first.index();
                    return self.again(file, place, item).map(|()| place);
                }
                Entry::Occupied(first) => {
                    let error = file.repeated_id(item.line, &item.id, first.get().line);
                    return Err(match repeat {
                        Some(_) => Error::Input(format!("{error}. {REPEAT_HINT}")),
                        None => error,
                    });
                }
            };
            let place = free.index();
            free.insert(Question {
                row,
                line: item.line,
                turns: item.turns.len(),
                has_passages,
                has_sources: !item.sources.is_empty() || !item.passages.is_empty(),
                has_lang: !item.lang.is_empty(),
                is_numbered,
            });
            let is_stated = states_lang || self.defaults.lang.is_some();
            let counts = if is_stated { &mut self.stated } else { &mut self.shown };
            *counts.entry(item.lang).or_default() += 1;
            Ok(place)
        });
        placed.collect()
    }

    /// A question gets every passage that the target was given on any try.
    pub fn add_passages(&mut self, place: usize, passages: Vec<String>) {
        if !passages.is_empty() {
            extend_passages(self.added.entry(place).or_default(), passages);
        }
    }

    /// The places of the questions that have each [`prompt_key`], in order.
    pub fn by_prompt(&self) -> Result<HashMap<Address, Vec<usize>>> {
        let mut places = HashMap::<_, Vec<_>>::new();
        for batch in self.batches() {
            for (item, place) in self.shelf.rows(&self.rows(&batch))?.into_iter().zip(batch) {
                places.entry(prompt_key(&item.prompt)).or_default().push(place);
            }
        }
        Ok(places)
    }

    /// What the user should know of how the file `name` was read.
    pub fn notes(&self, name: &str) -> impl Iterator<Item = String> {
        let mut taken = self.shown.clone();
        if let Some(unknown) = taken.remove("") {
            *taken.entry(self.usual_language()).or_default() += unknown;
        }
        let (name, taken) =
            (text::line(name), taken.iter().map(|(lang, n)| format!("{n} in `{lang}`")));
        let languages =
            format!("{name}: took the questions with no `lang` to be {}", text::some_of(taken));
        let unread = format!(
            "{name}: the names in `sources` are not read, because [dataset] has no `sources`"
        );
        let notes = [(!self.shown.is_empty(), languages), (self.references.has_unread, unread)];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))
    }

    /// The finished rows with no salt, in pieces of whole lines.
    pub fn lines(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let has_sources =
            |place: usize| self.all[place].has_sources || self.added.contains_key(&place);
        let is_searched = self.references.are_searched(!(0..self.all.len()).any(has_sources));
        let (searches, usual) =
            (move |place| is_searched && !has_sources(place), self.usual_language());
        let is_finished = move |place: &usize| {
            self.all[*place].has_lang && !self.added.contains_key(place) && !searches(*place)
        };
        self.batches().map(move |batch| {
            if batch.iter().all(is_finished) {
                return self.shelf.lines(&self.rows(&batch));
            }
            let mut items = self.shelf.rows(&self.rows(&batch))?;
            for (item, place) in items.iter_mut().zip(batch) {
                extend_passages(
                    &mut item.passages,
                    self.added.get(&place).cloned().unwrap_or_default(),
                );
                item.search = searches(place);
                if item.lang.is_empty() {
                    item.lang.clone_from(&usual);
                }
            }
            Ok(rows::plain(&items))
        })
    }

    /// The places of all the questions.
    fn batches(&self) -> impl Iterator<Item = Vec<usize>> {
        let count = self.all.len();
        (0..count).step_by(BATCH).map(move |first| (first..count).take(BATCH).collect())
    }

    fn rows(&self, places: &[usize]) -> Vec<usize> {
        places.iter().map(|place| self.all[*place].row).collect()
    }

    /// Takes a further row of the question at `place`.
    fn again(&mut self, file: File, place: usize, mut item: Item) -> Result<()> {
        let first = self.shelf.rows(&[self.all[place].row])?.swap_remove(0);
        let passages = std::mem::replace(&mut item.passages, first.passages.clone());
        let line = std::mem::replace(&mut item.line, first.line);
        if item != first {
            let cause = format!(
                "it repeats the question of {}, but their columns about the question differ; make them the same",
                file.place(self.all[place].line)
            );
            return Err(file.error(line, cause));
        }
        self.add_passages(place, passages);
        Ok(())
    }

    /// An id follows from its question, so that other rows do not change it. A report shows it, so
    /// it follows from the secret too.
    fn name(&mut self, item: &mut Item, repeat: &str) {
        if item.id.is_empty() {
            let asked = serde_json::json!(["id", spaced(&item.prompt), item.turns]).to_string();
            let [a, b, c, d, ..] =
                *blake3::keyed_hash(&self.defaults.secret, asked.as_bytes()).as_bytes();
            let hash = u32::from_be_bytes([a, b, c, d]);
            item.id = match self
                .unnamed
                .entry((hash, repeat.into()))
                .and_modify(|n| *n += 1)
                .or_insert(1)
            {
                1 => format!("q-{hash:08x}"),
                n => format!("q-{hash:08x}-{n}"),
            };
        }
    }

    /// The config's language, or the one that the item shows. One that shows none is left without.
    fn set_languages(&self, items: &mut [Item]) -> Result<()> {
        let Defaults { rules, settings, lang, .. } = self.defaults;
        let mut open = Vec::from_iter(items.iter_mut().filter(|item| item.lang.is_empty()));
        let found = match lang {
            None if !open.is_empty() => {
                rules.languages(settings, &Vec::from_iter(open.iter().map(|item| &*item.prompt)))?
            }
            stated => vec![stated.map(String::from); open.len()],
        };
        open.iter_mut().zip(found).for_each(|(item, lang)| item.lang = lang.unwrap_or_default());
        Ok(())
    }

    /// The language that most questions are in.
    fn usual_language(&self) -> String {
        let mut counts = self.stated.clone();
        for (lang, count) in self.shown.iter().filter(|(lang, _)| !lang.is_empty()) {
            *counts.entry(lang.clone()).or_default() += count;
        }
        counts
            .into_iter()
            .rev()
            .max_by_key(|(_, count)| *count)
            .map_or("en".into(), |(lang, _)| lang)
    }
}

/// The same for two prompts that differ only in their spacing.
pub fn prompt_key(prompt: &str) -> Address {
    Address::of(spaced(prompt).as_bytes())
}

fn spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn extend_passages(known: &mut Vec<String>, mut passages: Vec<String>) {
    passages.retain(|passage| !known.contains(passage));
    known.extend(passages);
}
