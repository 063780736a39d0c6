//! Joins each question to its sources, and each answer to its question, one row at a time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use counterfoil_format::error::{Error, Result, bail};
use counterfoil_format::text;

use crate::evidence::{Dataset, File, Item, Response, Source};

/// Each id's place and line.
type Index<'a> = HashMap<&'a str, (usize, usize)>;

/// Resolves items' references to sources.
pub struct Linker<'a> {
    listed: Option<File<'a>>,
    ids: Index<'a>,
    /// The passages that are written into items, each with its place among the sources.
    inline: HashMap<(String, Option<String>), usize>,
    by_language: bool,
}

/// Finds the question of each answer.
pub(crate) struct Placer<'a> {
    places: Index<'a>,
    /// The line of each question's answer, or 0 while it has none.
    lines: Vec<usize>,
}

impl<'a> Linker<'a> {
    /// Each source comes with its line in `listed`. Items share a passage that is written into
    /// each, unless `by_language` keeps their languages apart.
    pub fn new(
        listed: Option<File<'a>>,
        rows: &'a [(usize, Source)],
        by_language: bool,
    ) -> Result<Self> {
        let ids = rows.iter().map(|(line, source)| (source.id.as_deref().unwrap_or(""), *line));
        let ids = listed.map(|file| index(file, ids)).transpose()?.unwrap_or_default();
        Ok(Self { listed, ids, inline: HashMap::new(), by_language })
    }

    /// The places of the sources with these ids, which `line` of the `questions` gives.
    pub fn find(&self, questions: File, line: usize, ids: &[String]) -> Result<Vec<usize>> {
        let find = |id: &String| {
            self.ids.get(id.as_str()).map(|(at, _)| *at).ok_or_else(|| {
                let cause = match self.listed {
                    Some(file) => format!("is not in {}", text::line(file.name)),
                    None => "cannot be found: the dataset has no sources file".into(),
                };
                questions.error(line, format_args!("the source {id:?} {cause}"))
            })
        };
        ids.iter().map(find).collect()
    }

    pub(crate) fn link(&mut self, questions: File, item: &mut Item) -> Result<()> {
        item.retrieved = self.find(questions, item.line, &item.sources)?;
        item.answering = self.find(questions, item.line, &item.answering_sources)?;
        for passage in std::mem::take(&mut item.passages) {
            let next = self.ids.len() + self.inline.len();
            let key = (passage, self.by_language.then(|| item.lang.clone()));
            item.retrieved.push(*self.inline.entry(key).or_insert(next));
        }
        Ok(())
    }

    /// The passages that were written into items. They follow the listed sources.
    pub(crate) fn into_passages(self) -> Vec<Source> {
        let mut inline = Vec::from_iter(self.inline);
        inline.sort_unstable_by_key(|(_, at)| *at);
        inline.into_iter().map(|((text, _), _)| Source { text, ..Source::default() }).collect()
    }
}

impl<'a> Placer<'a> {
    /// Refuses a question set that is empty, or that uses an id twice. Each id comes with its line.
    pub fn new(
        questions: File,
        ids: impl ExactSizeIterator<Item = (&'a str, usize)>,
    ) -> Result<Self> {
        questions.check_holds(ids.len(), "questions")?;
        Ok(Self { lines: vec![0; ids.len()], places: index(questions, ids)? })
    }

    /// The place of the question that `line` of the `answers` is for.
    pub fn place(&mut self, answers: File, line: usize, id: &str) -> Result<usize> {
        let &(at, _) = self.places.get(id).ok_or_else(|| answers.unknown_id(line, id))?;
        match std::mem::replace(&mut self.lines[at], line) {
            0 => Ok(at),
            first => Err(answers.repeated_id(line, id, first)),
        }
    }

    /// Refuses a file that gave no answer at all.
    pub fn finish(self, answers: File) -> Result<()> {
        answers.check_holds(self.lines.iter().filter(|line| **line > 0).count(), "responses")
    }
}

impl Dataset {
    /// Resolves the items' references, as a [`Linker`] does.
    pub fn link(
        (questions, mut items): (File, Vec<Item>),
        (listed, rows): (Option<File>, Vec<(usize, Source)>),
        interface: Option<File>,
        by_language: bool,
    ) -> Result<Self> {
        let mut linker = Linker::new(listed, &rows, by_language)?;
        items.iter_mut().try_for_each(|item| linker.link(questions, item))?;
        let inline = linker.into_passages();
        Ok(Self {
            items,
            sources: rows.into_iter().map(|(_, source)| source).chain(inline).collect(),
            interface: interface.map(|file| file.text().map(str::to_owned)).transpose()?,
        })
    }

    /// One entry for each item, absent where no response was recorded. Each row has its line in
    /// `file` and its item's id.
    pub fn arrange(
        &self,
        file: File,
        rows: Vec<(usize, String, Response)>,
    ) -> Result<Vec<Option<Response>>> {
        let mut placer = Placer::new(file, ids(&self.items))?;
        let mut responses = vec![None; self.items.len()];
        for (line, id, response) in rows {
            let at = placer.place(file, line, &id)?;
            file.check_answer(line, &id, self.items[at].turns.len(), &response)?;
            responses[at] = Some(response);
        }
        placer.finish(file).map(|()| responses)
    }
}

impl File<'_> {
    /// Refuses a question set that is empty, or that uses an id twice.
    pub fn check_ids(self, items: &[Item]) -> Result<()> {
        Placer::new(self, ids(items)).map(drop)
    }

    /// Refuses a file that has no `rows`.
    pub fn check_holds(self, rows: usize, what: &str) -> Result<()> {
        if rows == 0 {
            bail!(Input, "{} holds no {what}", text::line(self.name));
        }
        Ok(())
    }

    /// Refuses an answer that does not fit a question with so many follow-up turns.
    pub fn check_answer(self, line: usize, id: &str, asked: usize, said: &Response) -> Result<()> {
        if said.repeats.len() >= Response::MOST_ANSWERS {
            let cause = format!("{id:?} has more than {} answers", Response::MOST_ANSWERS);
            return Err(self.error(line, cause));
        }
        let is_wrong = |got: &usize| ![0, asked, asked + 1].contains(got);
        if let Some(got) = said.answers().map(|said| said.turns.len()).find(is_wrong) {
            let cause = format!(
                "`turn_responses` has {}, but {id:?} has {}",
                text::count(got, "entry"),
                text::count(asked, "follow-up turn")
            );
            return Err(self.error(line, cause));
        }
        Ok(())
    }

    pub fn unknown_id(self, line: usize, id: &str) -> Error {
        self.error(line, format_args!("no question has the id {id:?}"))
    }

    pub fn repeated_id(self, line: usize, id: &str, first: usize) -> Error {
        self.error(line, format_args!("the id {id:?} is already used on {}", self.place(first)))
    }
}

fn ids(items: &[Item]) -> impl ExactSizeIterator<Item = (&str, usize)> {
    items.iter().map(|item| (item.id.as_str(), item.line))
}

/// The error is for the first id that comes twice.
fn index<'a>(
    file: File,
    ids: impl ExactSizeIterator<Item = (&'a str, usize)>,
) -> Result<Index<'a>> {
    let mut places = HashMap::with_capacity(ids.len());
    for (at, (id, line)) in ids.enumerate() {
        match places.entry(id) {
            Entry::Vacant(free) => free.insert((at, line)),
            Entry::Occupied(first) => return Err(file.repeated_id(line, id, first.get().1)),
        };
    }
    Ok(places)
}
