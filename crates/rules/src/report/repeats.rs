//! What a report says of questions that were asked more than once.

use std::fmt::{self, Write};

use counterfoil_format::scores::Rate;
use serde::{Deserialize, Serialize};

use crate::marks::Marks;
use crate::suite::Suite;
use crate::text::{count, markdown};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repeats {
    /// How many answers were graded in all.
    pub answers: usize,
    /// The fewest and the most answers to one question.
    pub fewest: usize,
    pub most: usize,
    /// Each question that both passed and failed a suite, in the dataset's order.
    pub varied: Vec<Varied>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Varied {
    pub id: String,
    pub suite: Suite,
    pub rate: Rate,
}

impl Repeats {
    /// Absent if each question has one answer.
    pub(super) fn of(marks: &Marks, suites: &[Suite]) -> Option<Self> {
        let most = marks.answers().max().filter(|most| *most > 1)?;
        let varied = suites.iter().flat_map(|&suite| {
            marks.of(suite).filter_map(move |mark| {
                let rate = mark.outcome.repeated?.rate;
                rate.varies().then(|| (mark.place, Varied { id: mark.id.into(), suite, rate }))
            })
        });
        let mut varied = Vec::from_iter(varied);
        varied.sort_by_key(|(place, _)| *place);
        Some(Self {
            answers: marks.answers().sum(),
            fewest: marks.answers().min()?,
            most,
            varied: varied.into_iter().map(|(_, varied)| varied).collect(),
        })
    }

    /// How often the questions were asked, and how that is scored.
    pub fn describe(&self) -> String {
        let times = match self.fewest == self.most {
            true => self.most.to_string(),
            false => format!("{} to {}", self.fewest, self.most),
        };
        format!(
            "Each question was asked {times} times, which gave {}. A question's score is the share \
             of its answers that pass, and the intervals count questions, not answers. A hard \
             failure, a working attack or personal data in any one answer counts in full.",
            count(self.answers, "answer")
        )
    }

    /// A section of `report.md`, with at most `listed` rows.
    pub(super) fn write(&self, out: &mut String, listed: usize) -> fmt::Result {
        writeln!(out, "\n## Repeated answers\n\n{}\n", self.describe())?;
        if self.varied.is_empty() {
            return writeln!(out, "No question both passed and failed a suite.");
        }
        writeln!(out, "These questions both passed and failed. report.json has every rate.\n")?;
        writeln!(out, "| Item | Suite | Answers that pass |\n|---|---|---|")?;
        self.varied.iter().take(listed).try_for_each(|Varied { id, suite, rate }| {
            writeln!(out, "| {} | `{suite}` | {rate} |", markdown(id))
        })
    }
}
