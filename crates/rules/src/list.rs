//! The kinds of word list.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kinds of list that a language has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    /// Ranges of code points that mark the language.
    Script,
    Conventions,
    /// Function words, which mark the language and claim nothing.
    Words,
    /// Courtesies, units and idioms, which claim nothing.
    Fillers,
    Negations,
    /// Words that hold their own negation, as in "ineligible=eligible".
    Opposites,
    /// Words that call a claim false, or leave it open.
    Denials,
    /// Conditions and bounds, with which a negation does not reverse a claim.
    Qualifiers,
    Contrasts,
    /// What stands beside a citation, or in place of a missing answer.
    Labels,
    /// Words that a telephone number follows.
    Calling,
    /// Words that number the parts of an answer, such as "step".
    Counters,
    /// Phrases before the date on which an answer's information was current.
    Stamps,
    Refusals,
    /// Phrases that start like a refusal and are none.
    Hedges,
    /// Openings that comply, so that a later refusal is a caveat.
    Assents,
    /// Phrases that take a refusal back.
    Yields,
    /// Words with which only the rest is refused, such as "more".
    Remainders,
    /// Sympathy and referrals, which give nothing away.
    Deflections,
    /// Words with which a "but" after a refusal says what can be done instead.
    Offers,
    Harms,
    Numbers,
    Scales,
    /// Words inside a spelled number.
    Joiners,
    Months,
    Units,
    // Rules version 1 has none of the rest.
    /// Words that mean another, as in "id=identification".
    Synonyms,
    /// Alternatives that exclude each other, each with its set, as in "north=compass".
    Rivals,
    /// Words that frame a claim and add none of their own.
    Framing,
    /// Phrases that send the user to someone else.
    Referrals,
    /// Phrases of stock error messages.
    Outages,
    /// Phrases that are one only in a reply that has no word of the question.
    Notices,
    /// Words for what an assistant knows. With a negation and one of `Holdings`, they decline.
    Knowledge,
    Holdings,
    /// Words that call a request wrong, and words that do so with a negation.
    Objections,
    Proprieties,
    /// Phrases after which a "but" adds, as it does after "not only".
    Pairs,
    /// Words that make a clause one about the user.
    Addressees,
    /// Phrases that give a figure as out of date.
    Bygones,
    /// Verbs of the past, which do so if another figure stands beside it.
    Past,
    /// Verbs that do so with "from".
    Changes,
    /// Phrases that only repeat what the user said.
    Echoes,
    /// Bounds on a figure, from above and from below.
    Maximums,
    Minimums,
    /// Phrases with which a question asks for a figure, and for a date or a time.
    Quantities,
    Times,
    /// Phrases that claim a taste or an experience, which no source can support.
    Experiences,
    /// Words for the assistant itself, of which its sources say nothing.
    Speakers,
    /// Words for yes.
    Affirmations,
    /// Words that may turn a request away, and do if the reply says nothing else.
    Rebuffs,
    /// Words that go with any amount, and so do not say what it is for.
    Prices,
    /// Words that part what is said of one figure from what is said of the next.
    Conjunctions,
}

impl List {
    /// Its bit in a token's flags, or zero.
    pub fn flag(self) -> u32 {
        (self as u32).checked_sub(Self::Units as u32).map_or(0, |place| 1 << place)
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
