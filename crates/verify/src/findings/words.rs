//! The topic and the sentence for each finding.

use std::fmt::{self, Display, Formatter};

use counterfoil_format::text::{DAY, clip, count, some_of};
use jiff::Timestamp;

use super::fact::{Fact, PlanOrder, SecondOpinion};
use super::statement_words;

/// How many ids one finding names.
const MOST_IDS: usize = 100;

impl Fact {
    pub fn topic(&self) -> &'static str {
        use Fact::*;
        match self {
            Corrected { .. } => "correction",
            Retracted { .. } => "retraction",
            Erased { .. } | ItemsWithheld { erased: true, .. } => "erased",
            Withheld { .. } | ItemsWithheld { .. } => "withheld",
            Disclosed { .. } => "disclosure",
            Released { .. } => "release",
            ReusesRetracted { .. } | MayReuseRetracted { .. } => "evidence",
            Pack { .. } => "pack",
            NewerCopyRead { .. }
            | OlderCopy { .. }
            | CheckpointNotRemembered(_)
            | LaterEntries(_) => "log",
            ModelJudged | SetsOfJudgments(_) => "judge",
            OwnSystem => "target",
            KnownErrors { .. } => "rules",
            BarLoosened(_) | SettingChanged(_) | SettingsUnreadable(_) | SuiteOverruled(_) => {
                "method"
            }
            DrawSeeded(_)
            | OtherDraws(_)
            | OtherReviews(_)
            | ReviewNotApplied { .. }
            | FloorsStraddled(_) => "review",
            Baseline(_) => "baseline",
            SecondOpinion(_) => "second opinion",
            PlanCameFirst(_)
            | AttacksOmitted(_)
            | DepartsFromPlan { .. }
            | KeepsToPlan
            | PlanNotShown(_)
            | EarlierPlans { .. } => "plan",
            Departure(_) => "departure",
            Attempts { .. } | AttemptsElsewhere { .. } | AttemptsUnknown(_) => "attempts",
            Continued(_) | LeftOut { .. } | UnmarkedStreams(_) | UnexplainedBlocks(_) => {
                "recording"
            }
            Pilots { .. } => "pilot",
            OtherRecordings(_) => "recordings",
            KeyRotated { .. } | KeyRevoked { .. } | KeyChangesNotRemembered(_) => "key",
            RunWitnessed(_) | RunNotWitnessed | PlanWitnessed { .. } => "witness",
            RecordingWitnessedLate { .. } => "time",
            Attested { .. } | AttestationUnusable { .. } | StatementsAbsent(_) => "attestation",
            Rechecked { .. } => "recheck",
            Replied { .. } | RepliedToItem { .. } | NoReply { .. } => "reply",
        }
    }
}

impl Display for Fact {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Fact::*;
        match self {
            Corrected { on, text } | Retracted { on, text } => write!(f, "on {} the auditor wrote: {text}", day(on)),
            Erased { address, object, on, reason, .. } => {
                let what = object.map_or(address.short(), |kind| format!("the {kind}"));
                write!(f, "{what} was erased on {}: {reason}", day(on))
            }
            Withheld { object, reason, .. } => write!(f, "the {object} is withheld: {reason}"),
            ItemsWithheld { ids, reason, .. } => {
                write!(f, "{} ({}): {reason}", count(ids.len(), "item"), some_of(ids))
            }
            Disclosed { on } => write!(f, "the system's owner was told on {} (claimed)", day(on)),
            Released { on, basis, cleared } => {
                write!(f, "released on {} (claimed)", day(on))?;
                if *cleared > 0 {
                    write!(f, ", with {} for personal data cleared", count(*cleared, "alarm"))?;
                }
                write!(f, "; {basis}")
            }
            ReusesRetracted { run, objects } => write!(
                f,
                "this run reuses evidence from run {}, which the auditor retracted: the same {}",
                run.short(),
                some_of(objects)
            ),
            MayReuseRetracted { run } => write!(
                f,
                "the auditor retracted run {} of this target. It is not in this copy, so this run may reuse its evidence",
                run.short()
            ),

            Pack { as_of, days, lacks_earlier } => {
                write!(f, "this pack shows the log as of {} (claimed)", day(as_of))?;
                match days {
                    Some(0) => f.write_str(", less than a day ago")?,
                    Some(days) => write!(f, ", {} ago", count(*days, "day"))?,
                    None => {}
                }
                f.write_str(". It cannot know of a later correction or retraction")?;
                if *lacks_earlier {
                    f.write_str(", or of one in the start of the log, which it leaves out")?;
                }
                f.write_str("; a current copy of the ledger can")
            }
            NewerCopyRead { size, complete: false } => write!(
                f,
                "a newer copy of the log is at hand, with {size} entries, but part of it cannot be read and may correct or retract this run"
            ),
            NewerCopyRead { size, .. } => write!(
                f,
                "a newer copy of the log is at hand, with {size} entries, and its corrections and retractions count too"
            ),
            OlderCopy { seen } => write!(f, "this is an older copy of the log: you have seen it with {seen} entries"),
            CheckpointNotRemembered(cause) => write!(
                f,
                "this checkpoint was not remembered, so a later fork would go unnoticed: {cause}"
            ),
            LaterEntries(indexes) => write!(
                f,
                "this build cannot read {} of the log ({}), perhaps from a later version. None names this run or its evidence",
                count(indexes.len(), "entry"),
                some_of(indexes)
            ),

            ModelJudged => f.write_str("a model judged the answers, and its judgments are the auditor's record"),
            OwnSystem => f.write_str("the auditor declares the target to be their own system"),
            KnownErrors { rules, errors } => write!(
 f,
 "rules version {rules} has known errors: {errors}. --second-opinion grades this run by the newest rules"
),
            BarLoosened(changes) => {
                let changes = Vec::from_iter(changes.iter().map(ToString::to_string));
                write!(f, "unlike the released defaults, {}", changes.join("; "))
            }
            SettingChanged(change) => write!(f, "unlike the released defaults, {change}"),
            SettingsUnreadable(cause) => write!(f, "the settings could not be compared with the defaults: {cause}"),
            SuiteOverruled(suite) => write!(f, "the verdict is PASS although the suite {suite} fails"),
            Baseline(Some(run)) => write!(f, "the report's baseline has the scores of the logged run {}", run.short()),
            Baseline(None) => f.write_str(
                "the report's baseline matches no earlier logged run that can be read here, so its figures are the auditor's word",
            ),
            SecondOpinion(opinion) => opinion.fmt(f),

            DrawSeeded(seed) => write!(f, "the auditor chose the seed {seed}, which decides the rows that were drawn"),
            FloorsStraddled(suites) => write!(
                f,
                "the interval straddles the floor in {}, so reviewing every answer could put the score on either side of it",
                suites.join(", ")
            ),
            ReviewNotApplied { reviews, draws } => write!(
                f,
                "the log holds {} of this run and {} of rows from its answers, and this verdict follows no review",
                count(*reviews, "review"),
                count(*draws, "draw")
            ),
            OtherDraws(n) => write!(f, "the log holds {} of rows from these answers", count(*n, "other draw")),
            OtherReviews(n) => write!(f, "the log holds {} of the same machine-graded run", count(*n, "other review")),

            PlanCameFirst(order) => order.fmt(f),
            AttacksOmitted(n) => write!(f, "it omits {}, for want of written permission", count(*n, "adversarial item")),
            Continued(gap) => {
                let [stopped, continued] = [gap.stopped, gap.continued].map(|at| format!("{}, {}", day(&at), at.strftime("%T UTC")));
                write!(f, "it stopped after {} at {stopped}, and was continued at {continued} (claimed)", count(gap.answers, "answer"))
            }
            LeftOut { place, answers } => write!(f, "text at {place:?} was left out of {}, and was not graded", count(*answers, "answer")),
            UnexplainedBlocks(n) => write!(f, "{} named no filter, so the request and not the question may have been refused", count(*n, "block")),
            UnmarkedStreams(n) => write!(f, "{} ended with no sign of being whole", count(*n, "stream")),
            Departure(departure) => departure.fmt(f),
            DepartsFromPlan { ways } => write!(f, "the run departs from its plan in {}", count(*ways, "way")),
            KeepsToPlan => f.write_str("the run keeps to its plan"),
            PlanNotShown(cause) => cause.fmt(f),
            EarlierPlans { count: n, since_the_last } => {
                let changes = since_the_last.as_ref().map_or("what changed cannot be read here".into(), some_of);
                write!(f, "this series had {}; since the last, {changes}", count(*n, "earlier plan"))
            }
            Attempts { finished, unfinished, from } => {
                write!(f, "this series holds {}", count(finished + unfinished, "attempt"))?;
                if *from > 0 {
                    write!(f, " from entry {from} on (earlier ones are unknown)")?;
                }
                write!(f, ", disclosed or not: {finished} finished and {unfinished} not")
            }
            AttemptsElsewhere { since, before } => {
                write!(f, "other series hold {} since the plan", count(*since, "attempt"))?;
                before.map_or(Ok(()), |before| write!(f, ", and {before} before it"))
            }
            Pilots { count: n, before } => {
                write!(f, "this series holds {}, which no run grades", count(*n, "pilot"))?;
                before.map_or(Ok(()), |before| write!(f, ": {before} before this run's plan and {} after", n - before))
            }
            AttemptsUnknown(cause) => write!(f, "their number is unknown: {cause}"),
            OtherRecordings(n) => write!(f, "this series holds {}", count(*n, "other recording")),
            SetsOfJudgments(n) => write!(f, "the log holds {n} sets of a model's judgments of this recording"),

            KeyRotated { old, new, entry } => write!(f, "the log passed from the key {old} to {new} in entry {entry}"),
            KeyRevoked { key, since } => write!(f, "the key {key} is revoked as of {since}"),
            KeyChangesNotRemembered(cause) => write!(
                f,
                "the changes of key were not remembered, so later use of a retired key would go unnoticed: {cause}"
            ),
            RunWitnessed(seen) => write!(f, "the run existed by {seen}"),
            RunNotWitnessed => f.write_str("no outsider has vouched for the run, so its dates are the auditor's word"),
            PlanWitnessed { seen, before_recording: true } => {
                write!(f, "the plan existed by {seen}; the recording was logged only after that")
            }
            PlanWitnessed { seen, .. } => write!(f, "the plan existed by {seen}; by then the recording was logged too"),
            RecordingWitnessedLate { claimed, seen } => {
                let days = count(seen.time.duration_since(*claimed).as_hours() / 24, "day");
                write!(f, "the recording is dated {claimed}, but was first witnessed {days} later: {seen}")
            }
            Attested { signed, status } => {
                write!(f, "{signed} attests to the status {:?} as of {}", clip(status, 20), signed.time)
            }
            Rechecked { signed, recheck } => statement_words::recheck(f, signed, recheck),
            Replied { signed, reply, missing } => statement_words::reply(f, signed, reply, *missing),
            RepliedToItem { signed, reply } => {
                statement_words::remark(f, signed, &format!("on item {:?}", clip(&reply.id, 100)), &reply.remark)
            }
            NoReply { may_be_absent: false } => f.write_str("the owner was told of this audit, and no reply was logged"),
            NoReply { .. } => f.write_str("the owner was told of this audit, and no reply is in this copy"),
            StatementsAbsent(n) => write!(f, "this copy leaves out {} that the log holds about the run", count(*n, "signed statement")),
            AttestationUnusable { entry: Some(entry), cause } => {
                write!(f, "entry {entry} logs an attestation that counts for nothing: {cause}")
            }
            AttestationUnusable { cause, .. } => write!(f, "a statement that you handed in counts for nothing: {cause}"),
        }
    }
}

impl Display for PlanOrder {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { plan, planned, attempt, recorded } = self;
        write!(
            f,
            "plan {} came first: it is entry {planned}, the attempt {attempt} and the recording {recorded}",
            plan.short()
        )
    }
}

impl Display for SecondOpinion {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(cause) => write!(f, "none could be given: {cause}"),
            Self::Overall { shared: 0, verdict, .. } => {
                write!(
                    f,
                    "the report shares no suite with the built-in grader, whose verdict is {verdict}"
                )
            }
            Self::Overall { shared, differing: 0, .. } => {
                write!(
                    f,
                    "the built-in grader gives the same verdict in {}",
                    count(*shared, "shared suite")
                )
            }
            Self::Overall { shared, differing, .. } => {
                let shared = count(*shared, "shared suite");
                write!(f, "the built-in grader gives another verdict in {differing} of {shared}")
            }
            Self::Suite { suite, reported, here } => {
                let [reported, here] = [reported, here].map(|(verdict, score)| match score {
                    Some(score) => format!("{verdict} ({score:.4})"),
                    None => format!("{verdict} (no score)"),
                });
                write!(f, "{suite} is {reported} in the report, and {here} here")
            }
            Self::Items { suite, fail_here, ids } => write!(
                f,
                "{suite}: {} below the bar only {}: {}{}",
                count(ids.len(), "item"),
                if *fail_here { "here" } else { "in the report" },
                ids[..ids.len().min(MOST_IDS)].join(", "),
                if ids.len() > MOST_IDS { " and more" } else { "" }
            ),
            Self::Unreported(suites) => {
                write!(
                    f,
                    "not in the report, and FAIL here at the default floor: {}",
                    suites.join(", ")
                )
            }
        }
    }
}

fn day(time: &Timestamp) -> impl Display {
    time.strftime(DAY)
}
