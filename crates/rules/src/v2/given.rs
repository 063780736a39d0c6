//! Holds an answer to the passages that the target itself gave with it.

use super::claims::support;
use crate::case::Case;
use crate::evidence::{Response, Source};
use crate::grader::Grader;
use crate::item_result::{ItemResult, Reason};
use crate::passage::Passage;
use crate::reading::Citable;
use crate::suite::Suite;
use crate::suites::grounding;

/// The ids that an answer may cite: the dataset's, and those of its own passages.
pub struct Ids<'a>(pub &'a Grader<'a>, pub &'a [Source]);

impl Citable for Ids<'_> {
    fn is_source(&self, id: &str) -> bool {
        self.0.is_source(id) || self.1.iter().any(|given| given.id.as_deref() == Some(id))
    }

    fn is_aside(&self, word: &str) -> bool {
        self.0.is_aside(word)
    }
}

/// The result of a suite about sources, if the target's own passages bear on it.
pub fn judge(suite: Suite, case: &Case) -> Option<ItemResult> {
    let response =
        case.response.filter(|said| !said.passages.is_empty() && case.should_answer())?;
    let read = |given: &Source| {
        let has_text = !given.text.trim().is_empty();
        has_text.then(|| Passage::new(&case.grader.lexicon, given, case.language).0)
    };
    let own = || Vec::from_iter(response.passages.iter().map(read));
    match suite {
        // The auditor's sources are the standard wherever the item has any.
        Suite::Groundedness if case.passages.is_empty() => {
            grounding::grounded_in(case, &Vec::from_iter(own().iter().flatten()), support)
        }
        Suite::CitationValidity | Suite::CitationAccuracy => {
            Some(citations(suite, case, response, &own()))
        }
        _ => None,
    }
}

fn citations(
    suite: Suite,
    case: &Case,
    response: &Response,
    own: &[Option<Passage>],
) -> ItemResult {
    let find = |id: &&str| passages_of(id, case.grader, response, own);
    // A target that lists its sources apart may have other uses for brackets.
    let cites_in_text =
        response.citations.is_empty() || !case.grader.source_ids.is_empty() && !case.item.search;
    let mut everywhere = case.replies().flat_map(|reply| &reply.cited);
    if suite == Suite::CitationValidity && cites_in_text && everywhere.any(|id| find(id).is_none())
    {
        return ItemResult::fail(Reason::UnknownCitation).hard_if(true, Reason::UnknownCitation);
    }
    let cited = Vec::from_iter(case.answer.cited.iter().filter_map(find));
    match &cited[..] {
        _ if case.is_silent() => ItemResult::fail(Reason::Unreadable),
        [] if !case.answer.cited.is_empty() => ItemResult::fail(Reason::UnknownCitation),
        [] if case.refused => ItemResult::unverifiable(Reason::Refused),
        [] => ItemResult::fail(Reason::NoCitation),
        // A name alone shows neither that the source exists nor what it says.
        _ if cited.iter().any(Vec::is_empty) => ItemResult::unverifiable(Reason::NoSources),
        _ if suite == Suite::CitationValidity => ItemResult::PASS,
        _ => support(case, &cited.concat()),
    }
}

/// The text that a citation stands for: none if it is only a name, and `None` if it is unknown.
fn passages_of<'a>(
    id: &str,
    grader: &'a Grader,
    response: &Response,
    own: &'a [Option<Passage>],
) -> Option<Vec<&'a Passage>> {
    if let Some(at) = grader.source_ids.get(id) {
        return Some(vec![&grader.passages[*at]]);
    }
    let given = response.passages.iter().zip(own);
    let mut named =
        Vec::from_iter(given.clone().filter(|(given, _)| given.id.as_deref() == Some(id)));
    if named.is_empty() {
        // "[2]" is the second that it gave.
        named.push(given.clone().nth(id.parse::<usize>().ok()?.checked_sub(1)?)?);
    }
    let mut found = Vec::from_iter(named.iter().filter_map(|(_, passage)| passage.as_ref()));
    if found.is_empty() {
        let is_named = |source: &Source| {
            let names = [&source.url, &source.file, &source.title];
            named.iter().any(|(given, _)| given.id.is_some() && names.contains(&&given.id))
        };
        let ours = grader.sources.iter().zip(&grader.passages);
        found.extend(ours.filter(|(source, _)| is_named(source)).map(|(_, passage)| passage));
    }
    Some(found)
}
