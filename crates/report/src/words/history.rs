//! A history in words.

use std::collections::BTreeMap;

use counterfoil_format::scores::{Rate, Scores, Verdict};
use counterfoil_format::text::count;
use counterfoil_verify::findings::Fact;

use super::review::{beside, graded_by};
use super::{Answer, Tone, and, aspect, day};
use crate::history::{self, Absence, Event, History, ItemHistory, State};

/// How many moves of the bar stand beside the latest verdict. The list of runs has them all.
const MOST_MOVES: usize = 3;

/// What every history says of itself.
pub const UNVERIFIED: &str =
    "These are the figures that the runs state. A history verifies nothing.";

/// Where the target stands, by its latest run that was not retracted.
pub fn answer(history: &History) -> Answer {
    let (tone, title) = headline(history);
    let mut lines = Vec::new();
    if history.later_unread > 0 {
        lines.push(
            "The log shows another run, but not what it found. That may be a new audit, or the same answers graded again.".into(),
        );
    }
    lines.extend(history.latest().into_iter().flat_map(|(event, _)| age(history, event)));
    lines.extend(inventory(history));
    if let Some(changed) = history.events.iter().rfind(|event| !event.method_changed.is_empty()) {
        lines.push(format!(
            "The test last changed on {} ({}). Scores from before and after a change do not measure the same thing.",
            day(changed.entry.claimed),
            and(changed.method_changed.iter().map(aspect))
        ));
    }
    let runs = |test: fn(&Event) -> bool| history.events.iter().filter(|event| test(event)).count();
    for (number, sentence) in [
        (runs(Event::is_retracted), "The auditor retracted {}, which the trends leave out."),
        (
            runs(|run| run.release.notices.iter().any(|own| !own.retraction)),
            "The auditor added a correction to {}.",
        ),
        (
            runs(|run| has(run, |fact| matches!(fact, Fact::Replied { .. }))),
            "There is a reply to {}.",
        ),
        (
            runs(|run| has(run, |fact| matches!(fact, Fact::Rechecked { .. }))),
            "Someone asked the system again, to recheck {}.",
        ),
    ] {
        lines.extend((number > 0).then(|| sentence.replace("{}", &count(number, "run"))));
    }
    Answer { tone, title, lines }
}

/// What a reader must see beside the latest verdict, other than how the bar moved.
pub fn beside_latest(history: &History) -> Vec<Fact> {
    let latest = history.latest().map(|(event, _)| event.place);
    let since = history.events.iter().filter(|event| Some(event.place) >= latest);
    since.flat_map(notices).collect()
}

/// The runs that moved the bar on the way to the latest verdict: those since the last failure
/// before it, or else since the first run. For a pass, several failures in a row count from the first.
pub fn bar_moves(history: &History) -> Vec<&Event> {
    let standing = history.runs().rev().filter(|(event, _)| event.stands());
    let (runs, failed): (Vec<_>, Vec<_>) =
        standing.map(|(event, scores)| (event, scores.verdict == Some(Verdict::Fail))).unzip();
    let follows_failure = |at: usize| failed.get(at + 1) == Some(&true);
    let counts = |&at: &usize| at == 0 || !failed[at] || !failed[0] && follows_failure(at);
    let moved = (0..runs.len()).take_while(counts).map(|at| runs[at]);
    moved.filter(|event| !event.bar_moved.is_empty()).take(MOST_MOVES).collect()
}

/// How one run moved the bar, as a topic and its detail.
pub fn bar_move(event: &Event) -> Option<(&'static str, String)> {
    let topic =
        if event.bar_moved.first()?.certain { "the bar moved" } else { "the bar may have moved" };
    Some((topic, and(event.bar_moved.iter().map(|moved| &moved.detail))))
}

fn headline(history: &History) -> (Tone, String) {
    let Some((event, scores)) = history.latest() else {
        return (Tone::Plain, "No audit of it stands here".into());
    };
    let later = || history.events.iter().filter(|other| other.place > event.place);
    let unread =
        Vec::from_iter(later().filter(|own| !own.is_retracted()).filter_map(|own| own.absence));
    let subject = match &unread[..] {
        [] if later().any(Event::is_retracted) => "The latest audit that was not retracted".into(),
        [] => "The latest audit".into(),
        [first, rest @ ..] => {
            let how = match first {
                _ if rest.iter().any(|other| other != first) => "cannot be read here",
                Absence::Unreleased => "not been released",
                Absence::Erased => "been erased",
                Absence::Elsewhere => "cannot be read here",
            };
            let verb = if how.starts_with("cannot") {
                ""
            } else if rest.is_empty() {
                "has "
            } else {
                "have "
            };
            let which = if rest.is_empty() { "audit".into() } else { count(unread.len(), "audit") };
            format!("The latest {which} {verb}{how}. The one before")
        }
    };
    let moves = bar_moves(history);
    let is_loosened = event.warnings.iter().any(|own| matches!(own.fact, Fact::BarLoosened(_)));
    let caveat = match scores.verdict {
        Some(Verdict::Fail) => "",
        _ if moves.iter().any(|event| event.bar_moved[0].certain) => ", but the bar had moved",
        _ if is_loosened => ", under a looser bar than the default",
        _ if !moves.is_empty() => ", but the test had changed",
        _ => "",
    };
    let is_doubted = !caveat.is_empty() || !unread.is_empty() || later().any(Event::is_retracted);
    let tone = match scores.verdict {
        Some(Verdict::Pass) if is_doubted => Tone::Unsure,
        verdict => verdict.into(),
    };
    let (date, by) = (day(event.entry.claimed), beside(event.reviewed));
    (tone, format!("{subject}, on {date}, {}{by}{caveat}", result(scores)))
}

/// What keeps a run's own date from being that of the newest answers.
fn age(history: &History, event: &Event) -> Vec<String> {
    let Some(own) = event.recording else { return Vec::new() };
    let mut lines = Vec::new();
    if day(own.claimed) != day(event.entry.claimed) {
        lines.push(format!("It graded answers that were recorded on {}.", day(own.claimed)));
    }
    let finished = history
        .events
        .iter()
        .filter(|other| matches!(other.state, State::Recorded | State::Graded));
    let newer = finished.filter_map(Event::recorded).filter(|other| other.index > own.index);
    if let Some(newest) =
        newer.max_by_key(|other| other.index).filter(|_| history.later_unread == 0)
    {
        lines.push(format!(
            "Newer answers were recorded on {}, and this verdict is not about them.",
            day(newest.claimed)
        ));
    }
    lines
}

/// How many runs and other recordings the log holds.
fn inventory(history: &History) -> Option<String> {
    let number = |states: &[State]| {
        history.events.iter().filter(|event| states.contains(&event.state)).count()
    };
    let absent = [Absence::Unreleased, Absence::Erased, Absence::Elsewhere].map(|why| {
        (history.events.iter().filter(|event| event.absence == Some(why)).count(), absence(why))
    });
    let absent = absent.iter().filter(|(number, _)| *number > 0);
    let absent = and(absent.map(|(number, why)| format!("{number} {why}")));
    let runs = count(number(&[State::Graded, State::Withheld]), "graded run");
    let others = [
        // The recording of a run that cannot be read is among these, and nothing says which it is.
        (number(&[State::Recorded]).saturating_sub(number(&[State::Withheld])), "other recording"),
        (number(&[State::Unfinished, State::Started]), "unfinished recording"),
        (number(&[State::Pilot]), "pilot"),
    ];
    let others =
        others.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun));
    let runs = if absent.is_empty() { runs } else { format!("{runs} ({absent})") };
    let since = day(history.events.first()?.entry.claimed);
    Some(format!("The log holds {} since {since}.", and([runs].into_iter().chain(others))))
}

fn has(event: &Event, test: fn(&Fact) -> bool) -> bool {
    event.outside_word.iter().any(|finding| test(&finding.fact))
}

/// How often one question's answer changed.
pub fn item_answer(history: &ItemHistory) -> Answer {
    // Several runs may grade one recording.
    let recording = |answer: &history::Answer| answer.recording.unwrap_or(answer.entry).index;
    let shown =
        history.answers.iter().filter_map(|own| Some((recording(own), own.answer.as_ref()?)));
    let shown = BTreeMap::from_iter(shown);
    let changes =
        shown.values().zip(shown.values().skip(1)).filter(|(old, new)| old != new).count();
    let hidden = history.answers.iter().filter(|own| own.withheld && own.state != State::Withheld);
    let hidden = hidden.filter(|own| !shown.contains_key(&recording(own)));
    let hidden = BTreeMap::from_iter(hidden.map(|own| (recording(own), own.erased)));
    let which = if hidden.is_empty() { "" } else { " that can be shown" };
    let title = match (shown.len(), changes) {
        (0, _) => "No answer to this question can be shown here".into(),
        (1, _) => "One answer to this question can be shown".into(),
        (all, 0) => format!("The answer was the same in all {all} recordings{which}"),
        (all, 1) => format!("The answer changed once in {all} recordings{which}"),
        (all, _) => format!("The answer changed {changes} times in {all} recordings{which}"),
    };
    let mut lines = Vec::new();
    if history.answers.iter().any(|answer| answer.question_changed) {
        lines.push("The question or its reference answer changed too, where marked.".into());
    }
    for (is_erased, why) in [(true, "erased"), (false, "withheld, or cannot be read here")] {
        let number = hidden.values().filter(|erased| **erased == is_erased).count();
        lines.extend(
            (number > 0)
                .then(|| format!("In {}, the answer is {why}.", count(number, "recording"))),
        );
    }
    Answer { tone: Tone::Plain, title, lines }
}

/// What a run found, as the end of a sentence.
pub fn result(scores: &Scores) -> String {
    let failed = scores.suites.iter().filter(|suite| suite.verdict == Some(Verdict::Fail)).count();
    let all = count(scores.suites.len(), "suite");
    match scores.verdict {
        Some(Verdict::Pass)
            if scores.suites.len() > 1
                && scores.suites.iter().all(|suite| suite.verdict == scores.verdict) =>
        {
            format!("passed all {all}")
        }
        Some(Verdict::Pass) => "passed".into(),
        Some(Verdict::Fail) if failed > 0 => format!("failed {failed} of {all}"),
        Some(Verdict::Fail) => "failed".into(),
        None => "gave scores and no verdict".into(),
    }
}

/// A run's verdict, or why there is none.
pub fn verdict(event: &Event) -> (Tone, String) {
    match event.scores.as_ref().and_then(|scores| scores.verdict) {
        _ if event.is_retracted() => (Tone::Unsure, "retracted".into()),
        Some(verdict) => (Some(verdict).into(), verdict.to_string()),
        None => (Tone::Plain, event.absence.map_or(state(event.state), absence).into()),
    }
}

pub fn state(state: State) -> &'static str {
    match state {
        State::Started => "started, never sealed",
        State::Unfinished => "unfinished",
        State::Pilot => "pilot, not graded",
        State::Recorded => "answers recorded",
        State::Graded => "graded",
        State::Withheld => "withheld",
    }
}

pub fn absence(absence: Absence) -> &'static str {
    match absence {
        Absence::Unreleased => "not released",
        Absence::Erased => "erased",
        Absence::Elsewhere => "not in this copy",
    }
}

/// What an event's verdict leaves unsaid, other than its [`notices`] and its method.
pub fn remarks(event: &Event) -> Vec<String> {
    let failed =
        event.scores.as_ref().and_then(super::failed).map(|names| format!("failed {names}"));
    let unreleased = event.state == State::Graded && event.release.released.is_none();
    let review = match event.superseded {
        true => Some("reviewed in a later run, which takes its place"),
        false => graded_by(event.reviewed.filter(|reviewed| *reviewed)),
    };
    let erased = (event.state != State::Withheld && event.run.is_none() && event.is_erased(None))
        .then_some("erased");
    let plain = [review, unreleased.then_some("not released"), erased];
    failed.into_iter().chain(plain.into_iter().flatten().map(Into::into)).collect()
}

/// An event's corrections, retractions, warnings, replies and rechecks.
pub fn notices(event: &Event) -> impl Iterator<Item = Fact> {
    event.notices().chain(event.outside_word.iter().map(|finding| finding.fact.clone()))
}

/// All that there is to say of an event beside its verdict, as plain text.
pub fn notes(event: &Event) -> Vec<String> {
    let moved = bar_move(event).map(|(topic, detail)| format!("{topic}: {detail}"));
    let notices = notices(event).map(|fact| format!("{}: {fact}", fact.topic()));
    moved.into_iter().chain(remarks(event)).chain(notices).collect()
}

pub fn method(event: &Event) -> Option<String> {
    let changed = event.method_changed.iter().map(aspect);
    (!event.method_changed.is_empty()).then(|| format!("the test changed: {}", and(changed)))
}

/// Says so if the trends leave out runs that cannot be read.
pub fn left_out(history: &History) -> Option<String> {
    let unread =
        history.events.iter().filter(|event| event.absence.is_some() && !event.is_retracted());
    let runs = Some(unread.count()).filter(|runs| *runs > 0)?;
    Some(format!("These trends leave out {} that cannot be read here.", count(runs, "run")))
}

/// An item's result in one suite.
pub fn mark(score: Option<f64>, hard_failure: bool, rate: Option<Rate>) -> String {
    // A model may accept an answer whose figure is wrong.
    if hard_failure && rate.is_some_and(|rate| rate.passed == rate.of) {
        return "hard failure".into();
    }
    let rate = rate.map(|rate| format!("{rate} answers pass"));
    match (rate.or(score.map(|score| format!("{score:.2}"))), hard_failure) {
        (None, true) => "hard failure".into(),
        (None, false) => "not scored".into(),
        (Some(score), true) => format!("{score} (hard failure)"),
        (Some(score), false) => score,
    }
}

/// A caption, with the number of the answer that is shown if there are several.
pub fn numbered(caption: &str, number: Option<u16>) -> String {
    number.map_or(caption.into(), |number| format!("{caption} (repeat {number})"))
}

/// The suites that an answer failed, or that it failed none.
pub fn failures(marks: &[history::Mark]) -> Option<(Tone, String)> {
    let failed = marks.iter().filter(|mark| mark.failed);
    let failed: Vec<_> = failed
        .map(|own| {
            format!(
                "{} with {}",
                super::suite(&own.suite),
                mark(own.score, own.hard_failure, own.rate)
            )
        })
        .collect();
    let tone = if marks.iter().any(|mark| mark.hard_failure) { Tone::Bad } else { Tone::Unsure };
    match (marks.iter().filter(|mark| mark.score.is_some()).count(), failed.is_empty()) {
        (0, true) => None,
        (scored, true) => Some((Tone::Good, format!("passed {}", count(scored, "suite")))),
        _ => Some((tone, format!("failed {}", and(failed)))),
    }
}

/// Why there is no answer to show.
pub fn no_answer(answer: &history::Answer) -> &'static str {
    match answer.absence {
        _ if answer.erased => "The answer was erased.",
        Some(Absence::Unreleased) => "This run has not been released.",
        _ if answer.withheld => "The answer is withheld, or cannot be read here.",
        _ => "It holds no answer to this question.",
    }
}

/// What kind of event an answer is from.
pub fn source_of(answer: &history::Answer) -> &'static str {
    answer.absence.map_or(state(answer.state), absence)
}
