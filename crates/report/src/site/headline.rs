//! A run's verdict with all that bears on it, as the front page and the feed give it.

use counterfoil_format::error::{Context, Result};
use counterfoil_format::text::clip;
use counterfoil_verify::changes::RunContents;
use counterfoil_verify::findings::Fact;
use counterfoil_verify::release_state::ReleaseState;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Relation};
use crate::bar;
use crate::history::RunDetails;
use crate::words::Tone;
use crate::words::run::{self as words, MovedBar, Notice, Setting};

/// The most characters of one notice. The run's own page has it whole.
const LONGEST: usize = 400;

#[derive(Serialize, Deserialize)]
pub struct Headline {
    pub tone: Tone,
    /// A word for the verdict, the sentence, and what follows that.
    pub word: String,
    pub title: String,
    pub lines: Vec<String>,
    pub flags: Vec<(Tone, String)>,
    pub notices: Vec<Notice>,
}

impl Headline {
    pub fn of(catalog: &Catalog, at: usize) -> Result<Self> {
        let run = &catalog.runs[at];
        remembered(catalog, at, ("headline", &run.relatives), || {
            let history = catalog.history(catalog.target(run), &run.entries)?;
            let details = RunDetails::without_evidence(catalog.view, &history, *run.address())?;
            let setting = setting(catalog, at)?;
            let (answer, mut flags) =
                (words::answer(&details, &setting), words::flags(&details, &setting));
            flags.extend(words::left_out(&details).into_iter().map(|words| (Tone::Plain, words)));
            let facts = details.event.notices().chain(details.statements.iter().cloned());
            let notices = facts.filter(is_listed).map(|fact| Notice::of(&fact));
            let notices = setting.bar.iter().map(MovedBar::notice).chain(notices);
            let notices = notices.map(|it| Notice { text: clip(&it.text, LONGEST).into(), ..it });
            let word = match run.offered.run.scores.verdict {
                _ if details.event.is_retracted() => "retracted".into(),
                verdict => verdict.map_or("no verdict".into(), |verdict| verdict.to_string()),
            };
            let (tone, title, lines) = (answer.tone, answer.title, answer.lines);
            Ok(Self { tone, word, title, lines, flags, notices: notices.collect() })
        })
    }
}

/// What the other runs tell of the one at this place.
pub fn setting(catalog: &Catalog, at: usize) -> Result<Setting> {
    let run = &catalog.runs[at];
    let read = |at: usize| {
        let run = &catalog.runs[at];
        let release = ReleaseState::of(catalog.view, *run.address(), run.entries.iter().copied());
        let sealed = run.offered.run.clone();
        RunContents::of(catalog.view, catalog.harnesses, sealed, &release.ok()?.copies).ok()
    };
    let bar = || Ok(bar::moved(catalog.harnesses, at, &run.yardsticks, read).map(|(bar, _)| bar));
    Ok(Setting {
        bar: if run.yardsticks.is_empty() { None } else { remembered(catalog, at, "bar", bar)? },
        reviewed_later: run.relatives(Relation::AfterReview).next().is_some(),
        replaced: run.relatives(Relation::Replacement).next().is_some(),
    })
}

/// Something that depends only on a run, on its yardsticks, and on its `name`.
fn remembered<T: Serialize + DeserializeOwned>(
    catalog: &Catalog,
    at: usize,
    name: impl std::fmt::Debug,
    work: impl Fn() -> Result<T>,
) -> Result<T> {
    let name = catalog.version_with_yardsticks(at, name);
    let encoded = || serde_json::to_vec(&work()?).or_unfinished("a run's headline");
    serde_json::from_slice(&catalog.view.remembered(name, &encoded)?).or_else(|_| work())
}

/// What is withheld is counted, and what is about one item is left to the run's page.
fn is_listed(fact: &Fact) -> bool {
    use Fact::*;
    !matches!(
        fact,
        Withheld { .. }
            | ItemsWithheld { .. }
            | Erased { .. }
            | RepliedToItem { .. }
            | NoReply { .. }
    )
}
