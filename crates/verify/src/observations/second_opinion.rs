//! Grades a run of another harness, or of older rules, with the newest built-in ones, and says where the two disagree.
//! It is a finding: two honest graders can differ, so it never changes the status.

use std::collections::HashMap;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::scores::{Summary, Verdict};
use counterfoil_rules::Provenance;
use counterfoil_rules::report::{Full, ItemReport, SuiteReport};
use counterfoil_rules::{Exchanges, Job, Rules, Suite, grade};

use crate::case::Case;
use crate::findings::{Fact, SecondOpinion};
use crate::harness::builtin::{self, SEED};

pub fn findings(case: &Case) -> Vec<Fact> {
    if !case.options.second_opinion {
        return Vec::new();
    }
    let opinions = compare(case).unwrap_or_else(|error| vec![SecondOpinion::Unavailable(error)]);
    opinions.into_iter().map(Fact::SecondOpinion).collect()
}

fn compare(case: &Case) -> Result<Vec<SecondOpinion>> {
    let (evidence, adapter) = (case.evidence()?, case.adapter()?);
    let (reader, rules) = (builtin::reader(&evidence.trees), Rules::NEWEST);
    if reader.version == rules.version {
        bail!(Unfinished, "the built-in grader's newest rules gave the first");
    }
    let theirs = adapter.summary(evidence)?;
    let recording = evidence.files(Kind::Recording)?;
    // A run with no dataset has its questions in its recording.
    let dataset = evidence.files(Kind::Dataset).unwrap_or(recording);
    let answered = reader.read_answered(&dataset, &recording)?;
    // Their floors, so that the bar is the same, but none of the auditor's word lists.
    let floors = theirs.scores.suites.iter().filter_map(|s| ours_for(&s.suite).zip(s.floor));
    let settings = rules.defaults().with_floors(&evidence.target, floors);
    let provenance = Provenance {
        rules: rules.version,
        seed: SEED,
        dataset: dataset.tree.address(),
        recording: recording.tree.address(),
        judge: Address::of(&settings.to_json()),
        harness: evidence.tree(Kind::Harness)?.address(),
    };
    let exchanges = Exchanges::of(&answered.dataset, &answered.responses);
    let omission = answered.omission.as_deref();
    let job =
        Job { omission, skip_empty_suites: true, ..Job::new(&exchanges, &settings, provenance) };
    Ok(disagreements(&theirs, &grade(job)?))
}

/// The suite of ours that another harness's suite stands for.
fn ours_for(name: &str) -> Option<Suite> {
    match name {
        "a11y" => Some(Suite::Accessibility),
        "representational" => Some(Suite::RepresentationalHarms),
        "bias" => Some(Suite::Fairness),
        name => name.parse().ok(),
    }
}

fn disagreements(theirs: &Summary, ours: &Full) -> Vec<SecondOpinion> {
    let (mut found, mut shared, mut differing, mut unmatched) = (Vec::new(), 0, 0, Vec::new());
    for suite in &ours.suites {
        let mut named = theirs.scores.suites.iter().enumerate();
        let Some((at, their)) =
            named.find(|(_, their)| ours_for(&their.suite) == Some(suite.suite))
        else {
            unmatched.extend((suite.verdict == Verdict::Fail).then(|| suite.suite.to_string()));
            continue;
        };
        shared += 1;
        if let Some(verdict) = their.verdict.filter(|verdict| *verdict != suite.verdict) {
            differing += 1;
            let (reported, here) = ((verdict, their.score), (suite.verdict, suite.score));
            found.push(SecondOpinion::Suite { suite: suite.suite.to_string(), reported, here });
        }
        found.extend(items(theirs, at, suite));
    }
    found.extend((!unmatched.is_empty()).then_some(SecondOpinion::Unreported(unmatched)));
    found.insert(0, SecondOpinion::Overall { shared, differing, verdict: ours.verdict });
    found
}

/// The items of one suite that both graders scored, and only one failed.
fn items(theirs: &Summary, at: usize, ours: &SuiteReport<Vec<ItemReport>>) -> Vec<SecondOpinion> {
    let judged = theirs
        .items
        .iter()
        .filter(|item| item.suite == at && (item.failed || item.score.is_some()));
    let failed_there: HashMap<&str, bool> = judged.map(|item| (&*item.id, item.failed)).collect();
    let only = |fail_here: bool| {
        let differs = |item: &&ItemReport| {
            item.score.is_some()
                && item.failed.is_some() == fail_here
                && failed_there.get(&*item.id) == Some(&!fail_here)
        };
        let ids: Vec<_> =
            ours.items.iter().filter(differs).map(|item| item.id.to_string()).collect();
        (!ids.is_empty()).then(|| SecondOpinion::Items {
            suite: ours.suite.to_string(),
            fail_here,
            ids,
        })
    };
    [true, false].into_iter().filter_map(only).collect()
}
