//! Makes the plain rows that are sealed and graded from rules version 2 on, and keeps their originals.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use counterfoil_format::error::{Error, Result};
use counterfoil_format::object::{File as Sealed, Kind, Tree};
use counterfoil_format::text;
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::evidence::{Dataset, Item, Source};
use counterfoil_rules::v2::rows::{self, ResponseRow};
use counterfoil_rules::{Rules, Settings};

use super::cells;
use super::columns::{Hints, Role};
use super::documents;
use super::locate::{Loaded, Loose};
use super::records::{self, Answer, Numbered, Read};
use super::repeats::{self, Said};
use super::table::{self, Table};

/// In words. A shorter entry of `sources` is a name, and a longer one is the passage itself.
const SHORTEST_PASSAGE: usize = 8;

/// Where the target's answers are.
pub enum Answers {
    /// In the rows of the questions.
    Beside,
    In(Loaded),
    /// They are rows already, or not yet recorded.
    Elsewhere,
}

/// One taking in of an audit's files.
pub struct Intake<'a> {
    pub config: &'a Config,
    pub rules: Rules,
    pub settings: &'a Settings,
    /// The ledger's, from which salts and default ids follow.
    pub secret: Option<[u8; 32]>,
    pub stage: &'a mut Stage,
}

/// The sources, each with its line, and what errors call them.
#[derive(Default)]
struct Sources {
    listed: Option<Table>,
    rows: Vec<(usize, Source)>,
}

impl Intake<'_> {
    /// The dataset, and the recording unless the answers are `Elsewhere`.
    pub fn trees(
        &mut self,
        items: &Path,
        loose: &Loose,
        answers: Answers,
    ) -> Result<(Tree, Option<Tree>)> {
        let hints = |table| self.config.section::<Hints>(table).map(Option::unwrap_or_default);
        let (questions, own, theirs) =
            (Loaded::read(items)?, hints("dataset")?, hints("recording")?);
        let role = if matches!(answers, Answers::Beside) { Role::Both } else { Role::Questions };
        let (read, said) = rayon::join(
            || records::questions(questions.file(), role, &own),
            || {
                if let Answers::In(file) = &answers {
                    records::answers(file.file(), &theirs).map(Some)
                } else {
                    Ok(None)
                }
            },
        );
        let Read { table, rows } = read?;
        let (mut items, beside): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let numbers = beside.iter().map(|said| said.as_ref().map(|said| said.0.clone()));
        let numbers = Vec::from_iter(numbers.map(Option::unwrap_or_default));
        self.name_items(&mut items, &numbers);
        let beside = (role == Role::Both).then(|| self.beside(&items, beside));
        let mut items = repeats::distinct_questions(table.file(), items, &numbers)?;
        table.file().check_ids(&items).map_err(|error| match beside {
            Some(Ok(_)) if !items.is_empty() => Error::Input(format!("{error}. {}", repeats::HINT)),
            _ => error,
        })?;
        self.set_languages(&mut items, &table)?;
        let said = match said? {
            Some(Read { table, rows }) => {
                Some((match_answers(&mut items, &table, rows)?, Some(table)))
            }
            None => beside.transpose()?.map(|rows| (rows, None)),
        };
        let sources = loose
            .sources
            .as_deref()
            .map(|path| self.sources(path))
            .transpose()?
            .unwrap_or_default();
        self.resolve_sources(&mut items, &sources, &table);

        let mut files = self.salted(&questions.path, rows::ITEMS, &items)?;
        if let Some(path) = &loose.sources {
            let plain = Vec::from_iter(sources.rows.iter().map(|(_, source)| source));
            files.push(self.stage.file_from(
                path,
                rows::SOURCES,
                rows::write_questions(&plain, self.secret.as_ref()),
            )?);
        }
        if let Some(page) = loose.interface.as_deref().map(Loaded::read).transpose()? {
            let (html, note) = table::decode(page.file())?;
            self.stage.notes.extend(note);
            files.push(self.stage.file_from(
                &page.path,
                rows::INTERFACE,
                html.as_bytes().into(),
            )?);
            self.keep(Kind::Dataset, "interface", page)?;
        }
        let listed = sources.listed.as_ref().map(Table::file);
        let dataset = Dataset::link((table.file(), items), (listed, sources.rows), None, true)?;
        self.stage.notes.extend(table.notes.iter().cloned());
        let recording = said.map(|(rows, own)| {
            self.stage.notes.extend(own.iter().flat_map(|own| own.notes.clone()));
            let file = own.as_ref().unwrap_or(&table).file();
            let responses = dataset.arrange(file, repeats::gather(file, rows)?)?;
            let unanswered = dataset.items.iter().zip(&responses).filter(|(_, said)| said.is_none());
            let unanswered = text::some_of(unanswered.map(|(item, _)| format!("{:?}", item.id)));
            self.stage.notes.extend((!unanswered.is_empty()).then(|| {
                format!(
                    "{} has no row for {unanswered}, which counts against the system as silence. If a \
                     question was not asked, take it out of the questions",
                    text::line(file.name)
                )
            }));
            let rows = dataset.items
                .into_iter()
                .zip(responses)
                .filter_map(|(item, said)| Some(ResponseRow::new(item.id, said?)));
            let from = if let Answers::In(file) = &answers { &file.path } else { &questions.path };
            let files = self.salted(from, rows::RESPONSES, &Vec::from_iter(rows))?;
            self.stage.tree(Kind::Recording, files, None)
        });
        let recording = recording.transpose()?;
        match answers {
            Answers::In(file) => self.keep(Kind::Recording, "responses", file)?,
            Answers::Beside => self.keep(Kind::Recording, "responses", questions.clone())?,
            Answers::Elsewhere => {}
        }
        self.keep(Kind::Dataset, "questions", questions)?;
        Ok((self.stage.tree(Kind::Dataset, files, None)?, recording))
    }

    /// The file of these rows, and that of their digest.
    fn salted<T: serde::Serialize + Sync>(
        &mut self,
        from: &Path,
        name: &str,
        rows: &[T],
    ) -> Result<Vec<Sealed>> {
        let write = if name == rows::ITEMS { rows::write_questions } else { rows::write };
        let bytes = write(rows, self.secret.as_ref());
        let digest = self.stage.file(rows::DIGEST, rows::digest(&bytes))?;
        Ok(vec![self.stage.file_from(from, name, bytes)?, digest])
    }

    fn keep(&mut self, kind: Kind, role: &str, original: Loaded) -> Result<()> {
        let name = original.path.file_name().unwrap_or_default().to_string_lossy();
        self.stage.keep_original(&original.path, &format!("{kind}/{role}/{name}"), original.bytes)
    }

    /// An id follows from its question, so that other rows do not change it. A report shows it, so
    /// it follows from the secret too. Rows that differ in their `repeat` are of one question.
    fn name_items(&self, items: &mut [Item], repeats: &[String]) {
        let mut seen = HashMap::new();
        for (item, repeat) in items.iter_mut().zip(repeats).filter(|(item, _)| item.id.is_empty()) {
            let asked = serde_json::json!(["id", spaced(&item.prompt), item.turns]).to_string();
            let hash =
                blake3::keyed_hash(&self.secret.unwrap_or_default(), asked.as_bytes()).to_hex();
            item.id = match *seen
                .entry((hash[..8].to_owned(), repeat))
                .and_modify(|n| *n += 1)
                .or_insert(1)
            {
                1 => format!("q-{}", &hash[..8]),
                n => format!("q-{}-{n}", &hash[..8]),
            };
        }
    }

    /// The config's language, or the one that the item shows, or the one that most items are in.
    fn set_languages(&mut self, items: &mut [Item], table: &Table) -> Result<()> {
        let stated = self.config.string("dataset", "lang")?;
        let stated = stated.map(|name| {
            cells::language(name)
                .unwrap_or(name.split(['-', '_']).next().unwrap_or(name))
                .to_lowercase()
        });
        let open = Vec::from_iter((0..items.len()).filter(|at| items[*at].lang.is_empty()));
        if open.is_empty() || stated.is_some() {
            open.into_iter().for_each(|at| items[at].lang = stated.clone().unwrap_or_default());
            return Ok(());
        }
        let texts = Vec::from_iter(open.iter().map(|at| &*items[*at].prompt));
        let shown = self.rules.languages(self.settings, &texts)?;
        let mut counts = BTreeMap::<_, usize>::new();
        let given = items.iter().map(|item| &item.lang).filter(|lang| !lang.is_empty());
        shown
            .iter()
            .flatten()
            .chain(given)
            .for_each(|lang| *counts.entry(lang.clone()).or_default() += 1);
        let usual = counts
            .into_iter()
            .rev()
            .max_by_key(|(_, count)| *count)
            .map_or("en".into(), |(lang, _)| lang);
        let mut taken = BTreeMap::<_, usize>::new();
        for (at, lang) in open.into_iter().zip(shown) {
            items[at].lang = lang.unwrap_or_else(|| usual.clone());
            *taken.entry(items[at].lang.clone()).or_default() += 1;
        }
        let taken = text::some_of(taken.iter().map(|(lang, count)| format!("{count} in `{lang}`")));
        self.stage.notes.push(format!(
            "{}: took the questions with no `lang` to be {taken}",
            text::line(&table.name)
        ));
        Ok(())
    }

    fn beside(&self, items: &[Item], responses: Vec<Option<Box<Numbered>>>) -> Result<Vec<Said>> {
        let rows = items.iter().zip(responses).map(|(item, said)| {
            said.map(|said| *said).map(|(repeat, response)| Said {
                line: item.line,
                id: item.id.clone(),
                repeat,
                response,
            })
        });
        rows.collect::<Option<_>>().ok_or_else(|| {
            self.config.fault(
                "there are no responses: name their file as `path` under [recording], or run `counterfoil record`. \
                 No column beside the questions is known as `response` either",
            )
        })
    }

    fn sources(&mut self, path: &Path) -> Result<Sources> {
        if path.is_dir() || documents::is_one(path) {
            let base = self.config.string("dataset", "sources_url")?;
            let rows =
                documents::passages(path, base, self.stage)?.into_iter().map(|source| (0, source));
            let mut listed = Table::default();
            listed.name = path.display().to_string();
            return Ok(Sources { listed: Some(listed), rows: rows.collect() });
        }
        let file = Loaded::read(path)?;
        let Read { table, rows } = records::sources(file.file())?;
        self.stage.notes.extend(table.notes.iter().cloned());
        self.keep(Kind::Dataset, "sources", file)?;
        Ok(Sources { listed: Some(table), rows })
    }

    /// Turns a document's name into the ids of its passages, and says which items must search.
    fn resolve_sources(&mut self, items: &mut [Item], sources: &Sources, table: &Table) {
        let mut named: HashMap<&str, Vec<String>> = HashMap::new();
        for (_, Source { id, file, url, .. }) in
            sources.rows.iter().filter(|(_, source)| source.file.is_some())
        {
            let last = file.as_deref().and_then(|path| Some(path.rsplit_once('/')?.1));
            for name in [file.as_deref(), last, url.as_deref()].into_iter().flatten() {
                named.entry(name).or_default().extend(id.clone());
            }
        }
        let is_open = |item: &Item| item.sources.is_empty() && item.passages.is_empty();
        let searches = !sources.rows.is_empty() && (!named.is_empty() || items.iter().all(is_open));
        let mut unread = false;
        for item in items {
            if sources.listed.is_none() {
                let is_passage = |entry: &String| entry.split(' ').count() >= SHORTEST_PASSAGE;
                let (passages, names): (Vec<_>, Vec<_>) =
                    std::mem::take(&mut item.sources).into_iter().partition(is_passage);
                item.passages.extend(passages);
                unread |= !names.is_empty();
            }
            for ids in [&mut item.sources, &mut item.answering_sources]
                .into_iter()
                .filter(|_| !named.is_empty())
            {
                *ids = ids
                    .drain(..)
                    .flat_map(|id| named.get(&*id).cloned().unwrap_or(vec![id]))
                    .collect();
            }
            item.search = searches && is_open(item);
        }
        let unread = unread.then(|| {
            format!(
                "{}: the names in `sources` are not read, because [dataset] has no `sources`",
                text::line(&table.name)
            )
        });
        self.stage.notes.extend(unread);
    }
}

/// Finds each answer's item, by its id or else by its question, and gives it the answer's passages.
fn match_answers(items: &mut [Item], table: &Table, answers: Vec<Answer>) -> Result<Vec<Said>> {
    let mut by_prompt: HashMap<String, Vec<String>> = HashMap::new();
    if answers.iter().any(|answer| answer.prompt.is_some()) {
        items.iter().for_each(|item| {
            by_prompt.entry(spaced(&item.prompt)).or_default().push(item.id.clone())
        });
    }
    let places: HashMap<String, usize> =
        match by_prompt.is_empty() && answers.iter().all(|answer| answer.passages.is_empty()) {
            true => HashMap::new(),
            false => items.iter().enumerate().map(|(at, item)| (item.id.clone(), at)).collect(),
        };
    // How many rows of each question and `repeat` came before, and which items got their passages here.
    let (mut earlier, mut given) = (HashMap::<_, usize>::new(), HashSet::new());
    let matched = answers.into_iter().map(|Answer { line, id, prompt, passages, response }| {
        let (repeat, response) = response;
        let id = match (id, prompt) {
            (Some(id), Some(prompt)) if places.contains_key(&id) => {
                let prompt = spaced(&prompt);
                if by_prompt.contains_key(&prompt) && spaced(&items[places[&id]].prompt) != prompt {
                    return Err(table.file().error(
                        line,
                        "its `id` is that of one question, and its text that of another",
                    ));
                }
                id
            }
            (Some(id), None) => id,
            (_, Some(prompt)) => {
                let prompt = spaced(&prompt);
                let Some(ids) = by_prompt.get(&prompt) else {
                    return Err(table.file().error(line, "its question is not in the dataset"));
                };
                let at =
                    earlier.entry((prompt, repeat.clone())).and_modify(|n| *n += 1).or_default();
                ids.get(*at).cloned().ok_or_else(|| {
                    let cause =
                        format!("its question was answered in an earlier row. {}", repeats::HINT);
                    table.file().error(line, cause)
                })?
            }
            (None, None) => {
                return Err(table
                    .file()
                    .error(line, "it has neither the `id` nor the text of its question"));
            }
        };
        if let Some(&at) = places.get(&id)
            && (items[at].passages.is_empty() || given.contains(&at))
        {
            given.insert(at);
            repeats::add_passages(&mut items[at], passages);
        }
        Ok(Said { line, id, repeat, response })
    });
    matched.collect()
}

fn spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
