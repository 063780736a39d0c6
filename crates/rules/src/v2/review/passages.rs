//! The sources that an answer was held to, for a reviewer to read beside it.

use counterfoil_format::error::Result;

use crate::evidence::Source;
use crate::exchanges::Exchanges;
use crate::grader::Grader;
use crate::inputs::Answered;
use crate::rules::Rules;
use crate::settings::Settings;

/// For each item at these places, the passages that answer it, that it was given or that a search
/// finds for it, and that its answers cite.
pub fn passages<'a>(
    rules: Rules,
    settings: &Settings,
    answered: &'a Answered,
    places: &[usize],
) -> Result<Vec<Vec<&'a Source>>> {
    let Answered { dataset, responses, .. } = answered;
    let exchanges = Exchanges::of(dataset, &[]);
    let grader = Grader::new(settings, &exchanges, None, rules.code.manner())?;
    let of_item = |&place: &usize| {
        let item = &dataset.items[place];
        let mut found = [&item.answering[..], &item.retrieved].concat();
        for response in responses[place].iter().flat_map(|first| first.answers()) {
            let case = rules.code.case(&grader, item, Some(response));
            let at = |passage| grader.passages.element_offset(passage);
            found.extend(case.passages.iter().copied().filter_map(at));
            let cited = case.replies().flat_map(|reply| &reply.cited);
            found.extend(cited.filter_map(|id| grader.source_ids.get(id)));
        }
        let is_first = |(nth, at): &(usize, &usize)| !found[..*nth].contains(at);
        found.iter().enumerate().filter(is_first).map(|(_, at)| &dataset.sources[*at]).collect()
    };
    Ok(places.iter().map(of_item).collect())
}
