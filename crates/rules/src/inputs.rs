//! Reads the questions, responses and settings out of sealed objects.

use std::sync::Arc;

use counterfoil_format::error::{Context, Error, Result, bail};
use counterfoil_format::object::Address;
use serde::{Deserialize, Serialize};

use crate::evidence::{Dataset, File, Response};
use crate::exchanges::{Exchanges, Sealed};
use crate::files::Files;
use crate::json;
use crate::latest::Latest;
use crate::layout::Layout;
use crate::rules::Rules;
use crate::settings::Settings;

/// The run log's name in a recording.
pub const RUN_LOG: &str = "recording.json";

/// A dataset and a recording of it.
pub struct Answered {
    pub dataset: Dataset,
    /// One for each item.
    pub responses: Vec<Option<Response>>,
    /// Why the adversarial items were not asked, if they were not.
    pub omission: Option<String>,
}

/// The part of a run log that grading reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Completion {
    /// Whether every planned request was answered.
    #[serde(default)]
    pub finished: bool,
    /// Why the adversarial items were not asked, if they were not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adversarial_omitted: Option<String>,
}

impl Rules {
    pub fn dataset(
        self,
        questions: File,
        sources: Option<File>,
        interface: Option<File>,
    ) -> Result<Dataset> {
        self.code.dataset(questions, sources, interface)
    }

    /// One entry for each item, absent where no response was recorded.
    pub fn responses(self, dataset: &Dataset, file: File) -> Result<Vec<Option<Response>>> {
        self.code.responses(dataset, file)
    }

    pub fn read_answered(self, dataset: &dyn Files, recording: &dyn Files) -> Result<Answered> {
        let omission = omission_in(recording)?;
        let layout = layout(dataset, Some(recording))?;
        let dataset = dataset_in(self, dataset, &layout)?;
        let name = layout.responses.ok_or_else(|| no_file_for("responses", "recording"))?;
        let bytes = required(recording, "recording", &name)?;
        let responses = self.responses(&dataset, File::new(&name, &bytes))?;
        Ok(Answered { dataset, responses, omission })
    }

    /// With why the adversarial items were not asked, if they were not.
    pub(crate) fn read_exchanges<'a>(
        self,
        dataset: &'a dyn Files,
        recording: &'a dyn Files,
    ) -> Result<(Exchanges<'a>, Option<String>)> {
        if !self.grades_rows() {
            let Answered { dataset, responses, omission } =
                self.read_answered(dataset, recording)?;
            return Ok((Exchanges::owning(dataset, responses), omission));
        }
        let (omission, layout) = (omission_in(recording)?, layout(dataset, Some(recording))?);
        let items = layout.items.ok_or_else(|| no_file_for("items", "dataset"))?;
        let (sources, interface) =
            (named(dataset, &layout.sources)?, named(dataset, &layout.interface)?);
        let answers = layout.responses.ok_or_else(|| no_file_for("responses", "recording"))?;
        let exchanges = Exchanges::of_rows(
            Sealed { files: dataset, name: items },
            sources.as_ref().map(file),
            interface.as_ref().map(file),
            Sealed { files: recording, name: answers },
        )?;
        Ok((exchanges, omission))
    }

    /// Reads a dataset that has not been recorded yet.
    pub fn read_dataset(self, dataset: &dyn Files) -> Result<Dataset> {
        dataset_in(self, dataset, &layout(dataset, None)?)
    }

    pub fn read_settings(self, judge: &dyn Files) -> Result<Arc<Settings>> {
        static READ: Latest<Settings> = Latest::new();
        let bytes = required(judge, "judge", Settings::FILE)?;
        let key = Address::of(&[&self.version.to_le_bytes()[..], &bytes].concat());
        READ.get(key, || Settings::parse(&bytes, self.defaults()))
    }
}

/// Which file holds what. A bundle's manifest lies in its recording.
pub fn layout(dataset: &dyn Files, recording: Option<&dyn Files>) -> Result<Layout> {
    let manifest = recording.map(|files| files.read(Layout::MANIFEST)).transpose()?.flatten();
    let manifest = manifest.as_deref().map(|bytes| File::new(Layout::MANIFEST, bytes));
    Layout::locate(&dataset.paths(), &recording.map(Files::paths).unwrap_or_default(), manifest)
}

/// Reads a run log, for why it has no adversarial items. An unfinished one is an error.
pub fn omission(run_log: &[u8]) -> Result<Option<String>> {
    let text = crate::text::decode(run_log).or_input(RUN_LOG)?;
    let Completion { finished, adversarial_omitted } = json::strict(text).or_input(RUN_LOG)?;
    if !finished {
        bail!(Input, "the recording is unfinished, so it cannot be graded; record again");
    }
    Ok(adversarial_omitted)
}

fn omission_in(recording: &dyn Files) -> Result<Option<String>> {
    Ok(recording.read(RUN_LOG)?.map(|log| omission(&log)).transpose()?.flatten())
}

fn dataset_in(rules: Rules, files: &dyn Files, layout: &Layout) -> Result<Dataset> {
    let items = named(files, &layout.items)?.ok_or_else(|| no_file_for("items", "dataset"))?;
    let (sources, interface) = (named(files, &layout.sources)?, named(files, &layout.interface)?);
    rules.dataset(file(&items), sources.as_ref().map(file), interface.as_ref().map(file))
}

/// A file of the dataset with its name, if the layout has one.
fn named<'a>(dataset: &dyn Files, name: &'a Option<String>) -> Result<Option<(&'a str, Vec<u8>)>> {
    name.as_deref().map(|name| Ok((name, required(dataset, "dataset", name)?))).transpose()
}

fn file<'a>((name, bytes): &'a (&str, Vec<u8>)) -> File<'a> {
    File::new(name, bytes)
}

fn required(files: &dyn Files, object: &str, name: &str) -> Result<Vec<u8>> {
    files.read(name)?.ok_or_else(|| Error::Input(format!("the {object} has no file {name:?}")))
}

fn no_file_for(role: &str, object: &str) -> Error {
    Error::Input(format!("the {object} has no {role} file, such as {role}.jsonl or {role}.csv"))
}
