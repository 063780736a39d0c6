//! Makes the plain rows that are sealed and graded from rules version 2 on, and keeps their originals.
//!
//! Only one of the user's files is in memory at a time, and the rows are not.

use std::path::Path;

use counterfoil_format::error::Result;
use counterfoil_format::object::{File as Sealed, Kind, Tree};
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::v2::rows;
use counterfoil_rules::{Rules, Settings};

use super::answers::Answers;
use super::cells;
use super::columns::{Hints, Role};
use super::documents;
use super::encoding::decode;
use super::locate::{Loaded, Loose};
use super::questions::{Defaults, Questions};
use super::records;
use super::sources::{References, Sources};
use super::table::Table;

const QUESTIONS: (Kind, &str) = (Kind::Dataset, "questions");
const RESPONSES: (Kind, &str) = (Kind::Recording, "responses");

/// Where the target's answers are.
pub enum Recorded<'a> {
    /// In the rows of the questions.
    Beside,
    In(&'a Path),
    /// In a file that was logged as the user saved it.
    Logged(Loaded),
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

impl Intake<'_> {
    /// The dataset, and the recording unless the answers are `Elsewhere`.
    pub fn trees(
        &mut self,
        items: &Path,
        loose: &Loose,
        recorded: Recorded,
    ) -> Result<(Tree, Option<Tree>)> {
        let Self { config, rules, settings, secret, .. } = *self;
        let sources = loose.sources.as_deref().map(|path| self.sources(path));
        let sources = sources.transpose()?.unwrap_or_default();
        let lang = config.string("dataset", "lang")?.map(|name| {
            let code =
                cells::language(name).unwrap_or(name.split(['-', '_']).next().unwrap_or(name));
            code.to_lowercase()
        });
        let defaults =
            Defaults { rules, settings, secret: secret.unwrap_or_default(), lang: lang.as_deref() };
        let mut questions = Questions::new(defaults, References::new(&sources)?);
        let (mut answers, is_beside) = (Answers::default(), matches!(recorded, Recorded::Beside));
        let hints = self.hints("recording")?;
        let table = self.questions(items, is_beside, &mut questions, &mut answers)?;
        let recording = match recorded {
            Recorded::Beside => Some(self.recording(items, &table, &questions, answers)?),
            Recorded::In(path) => {
                Some(self.answers(Loaded::read(path)?, &hints, &mut questions)?)
            }
            Recorded::Logged(file) => Some(self.answers(file, &hints, &mut questions)?),
            Recorded::Elsewhere => None,
        };

        let mut files = self.salted(items, rows::ITEMS, secret, questions.lines())?;
        if let Some(path) = &loose.sources {
            let plain = rows::plain(&Vec::from_iter(sources.rows.iter().map(|(_, source)| source)));
            files.push(self.stage.file_from(
                path,
                rows::SOURCES,
                rows::salted(plain, secret.as_ref()),
            )?);
        }
        if let Some(page) = loose.interface.as_deref().map(Loaded::read).transpose()? {
            let (html, note) = decode(page.file())?;
            self.stage.notes.extend(note);
            files.push(self.stage.file_from(
                &page.path,
                rows::INTERFACE,
                html.as_bytes().into(),
            )?);
            self.keep(&[(Kind::Dataset, "interface")], page)?;
        }
        Ok((self.stage.tree(Kind::Dataset, files, None)?, recording))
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
        let (table, rows) = records::sources(file.file())?;
        self.stage.notes.extend(table.notes.iter().cloned());
        self.keep(&[(Kind::Dataset, "sources")], file)?;
        Ok(Sources { listed: Some(table), rows })
    }

    /// Reads the file of questions, with the answers if they stand beside them.
    fn questions(
        &mut self,
        path: &Path,
        is_beside: bool,
        questions: &mut Questions,
        answers: &mut Answers,
    ) -> Result<Table> {
        let (file, hints) = (Loaded::read(path)?, self.hints("dataset")?);
        let role = if is_beside { Role::Both } else { Role::Questions };
        let table = records::questions(file.file(), role, &hints, &mut |file, rows| {
            let (items, beside): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
            let lines = Vec::from_iter(items.iter().map(|item| item.line));
            let repeats =
                Vec::from_iter(beside.iter().map(|said| said.as_ref().map(|said| &*said.0)));
            let placed = lines.into_iter().zip(questions.take(file, items, &repeats)?).zip(beside);
            let said = placed.filter_map(|((line, place), said)| Some((line, place, *said?)));
            answers.take(file, questions, said.collect())
        })?;
        table.file().check_holds(questions.all.len(), "questions")?;
        if is_beside && answers.is_empty() {
            return Err(self.config.fault(
                "there are no responses: name their file as `path` under [recording], or run `counterfoil record`. \
                 No column beside the questions is known as `response` either",
            ));
        }
        self.stage.notes.extend(questions.notes(&table.name).chain(table.notes.iter().cloned()));
        self.keep(if is_beside { &[QUESTIONS, RESPONSES] } else { &[QUESTIONS] }, file)?;
        Ok(table)
    }

    /// Reads a file of answers as a recording.
    fn answers(&mut self, file: Loaded, hints: &Hints, questions: &mut Questions) -> Result<Tree> {
        let (mut answers, path) = (Answers::default(), file.path.clone());
        let table = records::answers(file.file(), hints, &mut |file, rows| {
            answers.take_rows(file, questions, rows)
        })?;
        self.stage.notes.extend(table.notes.iter().cloned());
        self.keep(&[RESPONSES], file)?;
        self.recording(&path, &table, questions, answers)
    }

    fn recording(
        &mut self,
        from: &Path,
        table: &Table,
        questions: &Questions,
        mut answers: Answers,
    ) -> Result<Tree> {
        self.stage.notes.extend(answers.arrange(table.file(), questions)?);
        let lines = || answers.lines(table.file(), questions);
        let key = self.secret.map(|secret| rows::key_of_all(&secret, lines())).transpose()?;
        let files = self.salted(from, rows::RESPONSES, key, lines())?;
        self.stage.tree(Kind::Recording, files, None)
    }

    /// The file of these lines, and that of their digest.
    fn salted(
        &mut self,
        from: &Path,
        name: &str,
        key: Option<[u8; 32]>,
        lines: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Vec<Sealed>> {
        let mut hashes = Vec::new();
        let pieces = lines.map(|plain| {
            let salted = rows::salted(plain?, key.as_ref());
            hashes.extend(rows::hashes(&salted));
            Ok(salted)
        });
        let file = self.stage.file_in_pieces(from, name, pieces)?;
        Ok(vec![file, self.stage.file(rows::DIGEST, rows::digest_of(hashes))?])
    }

    /// Keeps a file as the original of these objects, each in its role.
    fn keep(&mut self, roles: &[(Kind, &str)], original: Loaded) -> Result<()> {
        let name = original.path.file_name().unwrap_or_default().to_string_lossy();
        let paths =
            Vec::from_iter(roles.iter().map(|(kind, role)| format!("{kind}/{role}/{name}")));
        original.keep(&paths, self.stage)
    }

    fn hints(&self, table: &str) -> Result<Hints> {
        self.config.section(table).map(Option::unwrap_or_default)
    }
}
