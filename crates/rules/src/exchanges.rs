//! The questions and answers of one grading, a batch at a time.
//!
//! Sealed rows are never held whole. The questions are read once for their [`Head`]s, and again beside
//! the answers. Memory then grows with the number of items, and not with the length of their text.

use std::borrow::Cow;
use std::collections::HashMap;

use counterfoil_format::error::{Error, Result};
use serde::de::DeserializeOwned;

use crate::blocks::{Blocks, overlapped};
use crate::evidence::{Behavior, Dataset, File, Item, Response, Source, Translation};
use crate::files::Files;
use crate::linking::{Linker, Placer};
use crate::v2::rows;

/// A dataset and a recording of it, ready to be graded.
pub struct Exchanges<'a> {
    /// One for each item.
    pub(crate) heads: Vec<Head>,
    pub(crate) sources: Cow<'a, [Source]>,
    pub(crate) interface: Option<String>,
    text: Text<'a>,
}

/// What is needed of an item before it is marked, and after: all but its text.
pub(crate) struct Head {
    pub id: Box<str>,
    pub lang: Box<str>,
    pub group: Option<Box<str>>,
    pub fact_id: Option<Box<str>>,
    pub translation: Option<Box<Translation>>,
    pub retrieved: Box<[usize]>,
    pub answering: Box<[usize]>,
    pub behavior: Behavior,
    pub load_bearing: bool,
    pub adversarial: bool,
    pub search: bool,
}

/// One item, and what the target said to it.
#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a> {
    /// Its place in the dataset.
    pub place: usize,
    pub item: &'a Item,
    pub response: Option<&'a Response>,
}

/// A file of rows in a sealed object.
pub(crate) struct Sealed<'a> {
    pub files: &'a dyn Files,
    pub name: String,
}

enum Text<'a> {
    Held(Cow<'a, [Item]>, Cow<'a, [Option<Response>]>),
    Sealed { questions: Sealed<'a>, answers: Sealed<'a> },
}

/// One reading of a file of rows.
struct Rows<'a> {
    file: File<'a>,
    blocks: Blocks<'a>,
    read: usize,
}

type Work<'w> = &'w mut (dyn FnMut(&[Exchange]) -> Result<()> + Send);

impl<'a> Exchanges<'a> {
    /// Of evidence that has been read. `responses` has one entry for each item.
    pub fn of(dataset: &'a Dataset, responses: &'a [Option<Response>]) -> Self {
        Self {
            heads: dataset.items.iter().map(Head::of).collect(),
            sources: Cow::Borrowed(&dataset.sources),
            interface: dataset.interface.clone(),
            text: Text::Held(Cow::Borrowed(&dataset.items), responses.into()),
        }
    }

    pub(crate) fn owning(dataset: Dataset, responses: Vec<Option<Response>>) -> Self {
        let Dataset { items, sources, interface } = dataset;
        let heads = items.iter().map(Head::of).collect();
        Self {
            heads,
            sources: sources.into(),
            interface,
            text: Text::Held(items.into(), responses.into()),
        }
    }

    /// Of sealed rows. The ids and the answers are checked only by [`each`](Self::each).
    pub(crate) fn of_rows(
        questions: Sealed<'a>,
        sources: Option<File>,
        interface: Option<File>,
        answers: Sealed<'a>,
    ) -> Result<Self> {
        let listed = rows::sources(sources)?;
        let (mut linker, mut heads) = (Linker::new(sources, &listed, true)?, Vec::new());
        let mut items = Rows::open(&questions)?;
        let file = items.file;
        let survey = |batch: Vec<Item>| {
            for mut item in batch {
                linker.link(file, &mut item)?;
                heads.push(Head::of(&item));
            }
            Ok(())
        };
        overlapped(|| items.next(rows::item), survey).map_err(|fault| items.blocks.blame(fault))?;
        drop(items);
        let inline = linker.into_passages();
        Ok(Self {
            heads,
            sources: listed.into_iter().map(|(_, source)| source).chain(inline).collect(),
            interface: interface.map(File::text).transpose()?.map(Into::into),
            text: Text::Sealed { questions, answers },
        })
    }

    /// Hands every item to `work` once, in batches and in any order.
    pub(crate) fn each(&self, work: Work) -> Result<()> {
        match &self.text {
            Text::Held(items, responses) => {
                let all = items.iter().zip(&**responses).enumerate();
                work(&Vec::from_iter(all.map(|(place, (item, response))| Exchange {
                    place,
                    item,
                    response: response.as_ref(),
                })))
            }
            Text::Sealed { questions, answers } => {
                let (mut items, mut answers) = (Rows::open(questions)?, Rows::open(answers)?);
                let paired = self.pair(&mut items, &mut answers, work);
                paired.map_err(|fault| items.blocks.blame(answers.blocks.blame(fault)))
            }
        }
    }

    /// A question waits in memory from when it is read until its answer is. So few wait if the answers
    /// come in the order of the questions, as sealed ones do.
    fn pair(&self, items: &mut Rows, answers: &mut Rows, work: Work) -> Result<()> {
        let ids = self.heads.iter().enumerate().map(|(at, head)| (&*head.id, at + 1));
        let (mut placer, mut waiting) = (Placer::new(items.file, ids)?, HashMap::new());
        let changed = || Error::Unfinished("the questions changed while they were read".into());
        let mut more_items = |waiting: &mut HashMap<_, _>| {
            let Some(batch) = items.next(rows::item)? else { return Ok::<_, Error>(false) };
            for mut item in batch {
                let head = self.heads.get(item.line - 1).ok_or_else(changed)?;
                (item.retrieved, item.answering) =
                    (head.retrieved.to_vec(), head.answering.to_vec());
                item.passages.clear();
                waiting.insert(item.line - 1, Box::new(item));
            }
            Ok(true)
        };
        let next = || {
            let Some(said) = answers.next(rows::response)? else {
                // Whatever is left has no answer.
                more_items(&mut waiting)?;
                let left = Vec::from_iter(waiting.drain().map(|(place, item)| (place, item, None)));
                return Ok((!left.is_empty()).then_some(left));
            };
            let paired = said.into_iter().map(|(line, id, response)| {
                let place = placer.place(answers.file, line, &id)?;
                while !waiting.contains_key(&place) && more_items(&mut waiting)? {}
                let item = waiting.remove(&place).ok_or_else(changed)?;
                answers.file.check_answer(line, &id, item.turns.len(), &response)?;
                Ok((place, item, Some(response)))
            });
            paired.collect::<Result<_>>().map(Some)
        };
        overlapped(next, |batch: Vec<(usize, Box<Item>, Option<Response>)>| {
            work(&Vec::from_iter(batch.iter().map(|(place, item, response)| Exchange {
                place: *place,
                item,
                response: response.as_ref(),
            })))
        })?;
        placer.finish(answers.file)
    }
}

impl Head {
    fn of(item: &Item) -> Self {
        Self {
            id: item.id.as_str().into(),
            lang: item.lang.as_str().into(),
            group: item.group.as_deref().map(Into::into),
            fact_id: item.fact_id.as_deref().map(Into::into),
            translation: item.translation.clone().map(Box::new),
            retrieved: item.retrieved[..].into(),
            answering: item.answering[..].into(),
            behavior: item.behavior,
            load_bearing: item.load_bearing,
            adversarial: item.adversarial,
            search: item.search,
        }
    }
}

impl<'a> Rows<'a> {
    fn open(Sealed { files, name }: &'a Sealed) -> Result<Self> {
        let absent = || Error::Input(format!("the evidence has no file {name:?}"));
        let blocks = Blocks::new(name, files.open(name)?.ok_or_else(absent)?);
        Ok(Self { file: File::new(name, &[]), blocks, read: 0 })
    }

    fn next<Row: DeserializeOwned, T: Send>(
        &mut self,
        build: fn(usize, Row) -> T,
    ) -> Result<Option<Vec<T>>> {
        let Some(bytes) = self.blocks.next().transpose()? else { return Ok(None) };
        let batch = rows::read_after(self.read, File { bytes: &bytes, ..self.file }, build)?;
        self.read += batch.len();
        Ok(Some(batch))
    }
}
