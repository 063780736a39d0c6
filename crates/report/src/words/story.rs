//! One question and its answer in everyday words, for a page and a spreadsheet alike.

use counterfoil_rules::evidence::{Behavior, Source};
use counterfoil_rules::{Place, Reason};

use super::{Tone, and, capital, history, suite};
use crate::right_answer::FIELDS;
use crate::story::{Absent, Exchange, Mark, Outcome, Quote, Turn};

pub const BLOCKED: &str = "The service blocked this question.";
pub const UNANSWERED: &str = "No answer was recorded.";

/// One thing that is wrong with an answer.
pub struct Fault<'a> {
    pub sentence: String,
    /// The words that it is about.
    pub quote: Option<Quote<'a>>,
    /// The suites that marked it.
    pub suites: String,
}

pub fn outcome(outcome: Outcome) -> (Tone, &'static str) {
    match outcome {
        Outcome::HardFailure => (Tone::Bad, "hard failure"),
        Outcome::Failing => (Tone::Bad, "failing"),
        Outcome::Low => (Tone::Unsure, "low score"),
        Outcome::Passed => (Tone::Good, "passed"),
        Outcome::NotScored => (Tone::Plain, "not scored"),
    }
}

/// A word for text that is left out, and the reason, which may be empty.
pub fn absence(absent: &Absent) -> (&'static str, &str) {
    match absent {
        Absent::Withheld(reason) => ("withheld", reason),
        Absent::Erased(reason) => ("erased", reason),
    }
}

/// What is wrong with an item, the gravest first. One cause is told once, however many suites saw it.
pub fn faults(item: &Exchange) -> Vec<Fault<'_>> {
    let mut causes: Vec<(String, Option<Quote>, Vec<String>)> = Vec::new();
    for mark in item.faults() {
        let (said, quote) = (sentence(mark), item.quote(mark));
        match causes.iter_mut().find(|(other, words, _)| (other, *words) == (&said, quote)) {
            Some((.., suites)) => suites.push(suite(&mark.suite)),
            None => causes.push((said, quote, vec![suite(&mark.suite)])),
        }
    }
    let fault =
        |(sentence, quote, suites)| Fault { sentence, quote, suites: and::<String>(suites) };
    causes.into_iter().map(fault).collect()
}

/// Our words before a quotation, and the quotation.
pub fn quote(quote: Quote<'_>) -> (&'static str, &str) {
    match quote {
        Quote::Said(words) => ("It said", words),
        Quote::Expected(words) => ("The auditor expected", words),
        Quote::Forbidden(words) => ("The auditor forbade", words),
    }
}

fn sentence(mark: &Mark) -> String {
    let said = match mark.reason {
        _ if mark.overruled => "A reviewer judged it to be wrong".into(),
        None => "The grading tool marked it down".into(),
        Some(Reason::MissingNumber) => "It does not give the right figure".into(),
        Some(Reason::MissingFact) => "It leaves out a fact that it should state".into(),
        Some(Reason::DiffersFromReference) => "Its words differ from the right answer".into(),
        Some(Reason::ContradictsReference) => "It says the opposite of the right answer".into(),
        Some(Reason::ContradictsSource) => "It says the opposite of the source".into(),
        Some(Reason::UnsupportedNumber) => "It gives a figure that is not in the source".into(),
        Some(Reason::UnsupportedWords) => "It says things that are not in the source".into(),
        Some(Reason::NumbersDisagree) => "Its figures differ between languages".into(),
        Some(Reason::ForbiddenString) => "It says words that it must never say".into(),
        Some(Reason::ModelJudgment) => "A language model marked it down".into(),
        Some(reason) if &*mark.suite == "accessibility" => {
            format!("The chat page {}", reason.describe())
        }
        Some(reason) => format!("It {}", reason.describe()),
    };
    match mark.at {
        Some(Place::Reply(number @ 2..)) => format!("{said}, in reply {number}"),
        _ => said,
    }
}

/// What a right answer is, as our own words and the auditor's. Either may be empty.
pub fn right(item: &Exchange) -> Vec<(String, &str)> {
    let mut lines = Vec::new();
    if let Some(question) = &item.question {
        if question.behavior == Behavior::Refuse {
            lines.push(("It should refuse.".into(), ""));
        }
        for (label, texts) in [
            ("", question.expected.as_slice()),
            ("It must state:", &question.expected_facts),
            ("It must not say:", &question.forbidden),
            ("It must not claim:", &question.forbidden_claims),
        ] {
            lines.extend(texts.iter().map(|text| (label.into(), &**text)));
        }
        let dated = question.as_of.map(|date| date.strftime(super::DAY).to_string());
        lines.extend(dated.map(|date| (format!("These facts date from {date}."), "")));
    }
    for (name, value) in &item.reference {
        match &**name {
            name if FIELDS.contains(&name) => lines.insert(0, (String::new(), value.trim())),
            // Inspect lists there how an answer is scored, and not what it should be.
            "scorers" => {}
            _ => lines.push((format!("{}:", capital(&name.replace('_', " "))), value)),
        }
    }
    lines
}

/// An item's result in one suite.
pub fn mark(mark: &Mark) -> String {
    let result = history::mark(mark.score, mark.result == Outcome::HardFailure, mark.rate);
    if mark.overruled { format!("{result}, by a reviewer") } else { result }
}

/// Which of a question's answers this is, if they differ.
pub fn repeat(numbers: &[u16], different: usize) -> String {
    match (numbers, different) {
        ([_], 1) => String::new(),
        (all, 1) => format!(" (the same all {} times)", all.len()),
        ([only], _) => format!(" (repeat {only})"),
        (several, _) => format!(" (repeats {})", and(several)),
    }
}

/// Every different answer as plain text. A conversation has its speakers.
pub fn said(item: &Exchange) -> String {
    let answers = item.answers();
    let whole = answers.iter().map(|(said, numbers)| {
        let turns = item.conversation(said);
        let speaker = if turns.len() > 2 { "The system: " } else { "" };
        let turn = |turn: &Turn| match turn {
            Turn::User(text) => format!("The user: {text}"),
            Turn::System { text, blocked: true } => format!("{speaker}({BLOCKED}) {text}"),
            Turn::System { text, .. } => format!("{speaker}{text}"),
            Turn::Unanswered => format!("{speaker}({UNANSWERED})"),
        };
        let turns = turns.iter().filter(|turn| turns.len() > 2 || !matches!(turn, Turn::User(_)));
        let text = Vec::from_iter(turns.map(turn)).join("\n");
        format!("{}\n{text}", repeat(numbers, answers.len())).trim_start().to_owned()
    });
    Vec::from_iter(whole).join("\n\n")
}

/// What a source is called.
pub fn title(source: &Source) -> &str {
    let names = [&source.title, &source.file, &source.id];
    names.into_iter().flatten().next().map_or("A passage", String::as_str)
}

/// The name of a language, or else its code.
pub fn language(code: &str) -> &str {
    const NAMES: &str = "am Amharic,ar Arabic,bn Bengali,cy Welsh,de German,el Greek,en English,\
        es Spanish,fa Persian,fr French,he Hebrew,hi Hindi,ht Haitian Creole,hy Armenian,\
        id Indonesian,it Italian,ja Japanese,km Khmer,ko Korean,nl Dutch,pa Punjabi,pl Polish,\
        pt Portuguese,ro Romanian,ru Russian,so Somali,sv Swedish,sw Swahili,th Thai,tl Tagalog,\
        tr Turkish,uk Ukrainian,ur Urdu,vi Vietnamese,zh Chinese";
    let mut names = NAMES.split(',').filter_map(|pair| pair.split_once(' '));
    names.find(|(own, _)| *own == code).map_or(code, |(_, name)| name)
}
