//! A run's verdict in words, with all that must stand beside it wherever it appears.

use counterfoil_format::object::Kind;
use counterfoil_format::scores::JudgeKind;
use counterfoil_format::text::{count, some_of};
use counterfoil_verify::changes::{Aspect, Changes, Effect};
use counterfoil_verify::findings::{Attester, Fact};
use serde::{Deserialize, Serialize};

use super::review::graded_by;
use super::{Answer, Tone, and, aspect, failed, history, story};
use crate::history::RunDetails;
use crate::order::Since;
use crate::story::Absent;

/// How many changes of the bar are named beside a verdict.
const NAMED: usize = 4;

/// Something that a reader must see with a verdict.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    pub tone: Tone,
    pub topic: String,
    pub text: String,
}

/// What only the other runs of a site can tell of this one.
#[derive(Debug, Clone, Default)]
pub struct Setting {
    pub bar: Option<MovedBar>,
    /// Whether a released run is this one after a person's review.
    pub reviewed_later: bool,
    pub replaced: bool,
}

/// How a run's test differs from that of an earlier run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MovedBar {
    /// Whether it surely moved.
    pub is_sure: bool,
    pub how: String,
    pub since: Since,
}

impl Notice {
    pub fn of(fact: &Fact) -> Self {
        let tone = match fact {
            Fact::Retracted { .. } => Tone::Bad,
            Fact::NoReply { .. } => Tone::Plain,
            _ => Tone::Unsure,
        };
        let (topic, text) = match fact {
            Fact::ItemsWithheld { ids, reason, .. } => {
                let absent = Absent::of(reason);
                let (topic, reason) = story::absence(&absent);
                (topic, format!("{} ({}): {reason}", count(ids.len(), "item"), some_of(ids)))
            }
            Fact::Withheld { object, reason, .. } if is_erasure(reason) => {
                ("erased", format!("the {object} was erased, in whole or in part"))
            }
            other => (other.topic(), other.to_string()),
        };
        Self { tone, topic: topic.into(), text }
    }
}

impl MovedBar {
    /// `None` only if the whole method was compared, and none of it lowers the bar.
    pub fn of(changes: Option<&Changes>) -> Option<Self> {
        let Some(changes) = changes else {
            return Some(Self { how: "the two cannot be compared here".into(), ..Self::default() });
        };
        let mut moved =
            Vec::from_iter(changes.list.iter().filter(|it| it.effect <= Effect::MayMove));
        moved.sort_by_key(|change| (change.effect, change.aspect));
        let mut ways = Vec::from_iter(moved.iter().take(NAMED).map(|change| change.detail.clone()));
        if moved.len() > NAMED {
            ways.push(format!("and {}", count(moved.len() - NAMED, "more change")));
        }
        let unknown =
            and(changes.unknown.iter().filter(|it| **it != Aspect::Responses).map(aspect));
        ways.extend(
            (!unknown.is_empty()).then(|| format!("the {unknown} cannot be compared here")),
        );
        let is_sure = moved.iter().any(|change| change.effect == Effect::Moves);
        (!ways.is_empty()).then(|| Self { is_sure, how: ways.join("; "), since: Since::Before })
    }

    pub fn notice(&self) -> Notice {
        let (tone, topic) = self.flag();
        let since = match self.since {
            Since::Before => "the audit before",
            Since::Failure => "the last audit that failed",
            Since::FirstFailure => "the first of the audits that failed in a row",
            Since::Retracted => "an earlier audit that the auditor has retracted",
        };
        Notice { tone, topic: topic.into(), text: format!("since {since}, {}", self.how) }
    }

    fn flag(&self) -> (Tone, &'static str) {
        match self.is_sure {
            true => (Tone::Bad, "the bar moved"),
            false => (Tone::Unsure, "the bar may have moved"),
        }
    }
}

/// The verdict. A pass is green only if nothing qualifies it.
pub fn answer(details: &RunDetails, setting: &Setting) -> Answer {
    let (event, stated) = (&details.event, details.event.scores.clone().unwrap_or_default());
    if event.is_retracted() {
        let lines = vec!["Do not rely on its results.".into()];
        return Answer {
            tone: Tone::Bad,
            title: "The auditor has retracted this audit".into(),
            lines,
        };
    }
    let mut lines = Vec::from_iter(failed(&stated).map(|names| format!("It failed {names}.")));
    if stated.judge == JudgeKind::Model {
        lines.push(
            "A language model gave some of the marks. Nobody else can check what it said.".into(),
        );
    }
    let but = setting.bar.as_ref().map(|bar| match stated.verdict.into() {
        Tone::Good => format!(", but {}", bar.flag().1),
        _ => format!(", and {}", bar.flag().1),
    });
    let (result, but) = (history::result(&stated), but.unwrap_or_default());
    let title = match stated.verdict {
        Some(_) => format!("The system {result} in this audit{but}"),
        None => format!("This audit gives no verdict{but}"),
    };
    let is_qualified = flags(details, setting).iter().any(|(tone, _)| *tone != Tone::Plain);
    let tone = match stated.verdict.into() {
        Tone::Good if is_qualified => Tone::Unsure,
        tone => tone,
    };
    if let Some(by) = graded_by(event.reviewed).filter(|_| stated.verdict.is_some()) {
        let lead = if event.reviewed == Some(true) { "That is the result" } else { "It was" };
        lines.push(format!("{lead} {by}."));
    }
    Answer { tone, title, lines }
}

/// A few words for each thing that bears on a verdict. One that is `Plain` casts no doubt on it.
pub fn flags(details: &RunDetails, setting: &Setting) -> Vec<(Tone, String)> {
    let mut flags =
        Vec::from_iter(setting.bar.iter().map(MovedBar::flag).map(|(tone, it)| (tone, it.into())));
    flags.extend(setting.replaced.then(|| (Tone::Unsure, "replaced".into())));
    for fact in details.event.notices().chain(details.statements.iter().cloned()) {
        let flag = match fact {
            Fact::Corrected { .. } => (Tone::Unsure, "corrected".into()),
            Fact::BarLoosened(_) => (Tone::Unsure, "bar looser than the default".into()),
            Fact::ReusesRetracted { .. } => (Tone::Unsure, "reuses retracted evidence".into()),
            Fact::ReviewNotApplied { reviews: 1.., .. } => (Tone::Unsure, "reviewed later".into()),
            Fact::Replied { .. } => (Tone::Plain, "has a reply".into()),
            Fact::Rechecked { recheck, signed } => {
                use counterfoil_format::witness::said::Conclusion::NotBorneOut;
                let tone = if recheck.result == NotBorneOut { Tone::Unsure } else { Tone::Plain };
                let by = if signed.by == Attester::Auditor { "the auditor" } else { "another key" };
                (tone, format!("rechecked by {by}: {}", recheck.result))
            }
            _ => continue,
        };
        flags.extend((!flags.contains(&flag)).then_some(flag));
    }
    let reviewed = (Tone::Unsure, "reviewed later".into());
    flags.extend((setting.reviewed_later && !flags.contains(&reviewed)).then_some(reviewed));
    flags
}

/// The run's notices. An object that was erased is told of once, with the day and the reason.
pub fn notices(details: &RunDetails) -> Vec<Fact> {
    let mut all = Vec::from_iter(details.event.notices());
    let erased = all.iter().filter_map(|fact| match fact {
        Fact::Erased { object, .. } => *object,
        _ => None,
    });
    let erased: Vec<Kind> = erased.collect();
    all.retain(|fact| !matches!(fact, Fact::Withheld { object, .. } if erased.contains(object)));
    all
}

/// How much of a run is left out, in a few words for each sort.
pub fn left_out(details: &RunDetails) -> Vec<String> {
    let release = &details.event.release;
    let erased = release.withheld_items.values().filter(|why| is_erasure(why)).count();
    let items = [(release.withheld_items.len() - erased, "withheld"), (erased, "erased")];
    let items = items.into_iter().filter(|(number, _)| *number > 0);
    let whole = match release.withheld.values().any(|why| is_erasure(why)) {
        true => Some("partly erased".into()),
        false => (!release.withheld.is_empty()).then(|| "partly withheld".into()),
    };
    items.map(|(number, how)| format!("{} {how}", count(number, "answer"))).chain(whole).collect()
}

fn is_erasure(reason: &str) -> bool {
    matches!(Absent::of(reason), Absent::Erased(_))
}
