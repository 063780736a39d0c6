//! A run's questions and answers as the cells of a spreadsheet.

use counterfoil_rules::evidence::Source;
use jiff::Timestamp;

use crate::history::RunDetails;
use crate::story::{Exchange, Mark};
use crate::words::run::{self, Notice};
use crate::words::{capital, day, story as words, suite};

/// The most rows that Excel holds under a heading.
const MOST_ROWS: usize = 1_048_575;
/// The most passages in one cell.
const PASSAGES: usize = 3;

/// Text alone. Whoever writes it as a file keeps it so.
pub struct Table {
    /// Its title, and then what a reader should know.
    pub guide: Vec<String>,
    /// Each column's heading and width.
    pub columns: &'static [(&'static str, u8)],
    pub rows: Vec<Vec<String>>,
    pub dated: Timestamp,
}

/// The cells that tell of one item.
pub struct Cells {
    pub wrong: String,
    pub question: String,
    pub answer: String,
    pub right: String,
    pub source: String,
    pub link: String,
}

/// The heading of the column that holds links.
pub const LINK: &str = "link";

/// One row for each item.
pub fn answers(details: &RunDetails) -> Table {
    let (story, entry) = (&details.story, &details.event.entry);
    let row = |item: &Exchange| {
        let Cells { wrong, question, answer, right, source, link } =
            Cells::of(item, &story.sources);
        let mark = |mark: &Mark| format!("{} {}", suite(&mark.suite), words::mark(mark));
        let scores = Vec::from_iter(item.marks.iter().map(mark)).join("; ");
        let (id, result) = (item.id.clone(), words::outcome(item.outcome()).1.into());
        let language = words::language(item.lang().unwrap_or_default()).into();
        vec![id, result, language, question, answer, right, wrong, source, link, scores]
    };
    let mut guide = vec![
        "About this sheet".into(),
        format!("It lists what {} was asked and what it said, in the audit of {} by {}.", details.target, day(entry.claimed), details.origin),
        format!("The run is {}. Anyone could have written this sheet, so it proves nothing. The audit’s page has its verdict and any later correction, and says how to check it.", entry.address),
        "A hard failure fails its suite by itself. A failing answer is below the bar in a suite that failed. A low score is below the bar too, but decides no verdict.".into(),
    ];
    let notices = run::notices(details).into_iter().map(|fact| Notice::of(&fact));
    guide.extend(notices.map(|notice| format!("{}: {}", capital(&notice.topic), notice.text)));
    if story.items.len() > MOST_ROWS {
        guide.push(format!("Only the first {MOST_ROWS} items fit a sheet."));
    }
    Table {
        guide,
        columns: &[
            ("id", 16),
            ("result", 13),
            ("language", 11),
            ("question", 36),
            ("answer", 52),
            ("what is right", 36),
            ("what was wrong", 36),
            ("source", 52),
            (LINK, 28),
            ("scores", 52),
        ],
        rows: story.items.iter().take(MOST_ROWS).map(row).collect(),
        dated: entry.claimed,
    }
}

impl Cells {
    pub fn of(item: &Exchange, sources: &[Source]) -> Self {
        fn lines(lines: impl Iterator<Item = String>) -> String {
            Vec::from_iter(lines).join("\n")
        }
        let wrong = words::faults(item).into_iter().map(|fault| {
            let quote = fault.quote.map(words::quote).map(|(lead, it)| format!(" {lead}: “{it}”"));
            format!("{} ({}).{}", fault.sentence, fault.suites, quote.unwrap_or_default())
        });
        let right = words::right(item)
            .into_iter()
            .map(|(label, text)| format!("{label} {text}").trim().into());
        let passages = || item.passages.iter().filter_map(|at| sources.get(*at)).take(PASSAGES);
        let absent = item.absent.as_ref().map(words::absence).map(|(word, reason)| match reason {
            "" => format!("({word})"),
            reason => format!("({word}: {reason})"),
        });
        let answer = item.response.as_ref().map(|_| words::said(item));
        Self {
            wrong: lines(wrong),
            question: item.prompt().map(Into::into).or(absent.clone()).unwrap_or_default(),
            answer: answer.or(absent).unwrap_or_default(),
            right: lines(right),
            source: lines(
                passages().map(|source| format!("{}: {}", words::title(source), source.text)),
            ),
            link: passages().find_map(|source| source.url.clone()).unwrap_or_default(),
        }
    }
}
