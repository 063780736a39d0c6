//! Every kind of finding.

use counterfoil_format::error::Error;
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::notice::Basis;
use counterfoil_format::object::{Address, Kind};
use counterfoil_format::scores::Verdict;
use counterfoil_format::witness::said::{ItemReply, Recheck, Reply};
use counterfoil_rules::Difference;
use jiff::Timestamp;

use crate::changes::Departure;
use crate::run_log::{Gap, RunLog};
use crate::timeline::Sighting;

/// One finding. A time is the auditor's claim unless it is in a [`Sighting`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Fact {
    // What became of the run.
    Corrected {
        on: Timestamp,
        text: String,
    },
    Retracted {
        on: Timestamp,
        text: String,
    },
    /// `object` is which of the run's it was, unless it was one file. `missed` says that the
    /// reader has no other copy.
    Erased {
        address: Address,
        object: Option<Kind>,
        on: Timestamp,
        reason: String,
        missed: bool,
    },
    Withheld {
        object: Kind,
        reason: String,
        missed: bool,
    },
    /// Single items that are withheld or erased for one reason.
    ItemsWithheld {
        /// Whether they were destroyed, and not only kept back.
        erased: bool,
        ids: Vec<String>,
        reason: String,
        missed: bool,
    },
    Disclosed {
        on: Timestamp,
    },
    Released {
        on: Timestamp,
        basis: Basis,
        cleared: u64,
    },
    /// The run has these objects in common with one that was retracted.
    ReusesRetracted {
        run: Address,
        objects: Vec<Kind>,
    },
    /// Another run of the target was retracted, and what it was made of cannot be read here.
    MayReuseRetracted {
        run: Address,
    },

    // This copy of the log.
    /// `days` is its age, and `lacks_earlier` says that it leaves out the start of the log.
    Pack {
        as_of: Timestamp,
        days: Option<u64>,
        lacks_earlier: bool,
    },
    NewerCopyRead {
        size: u64,
        complete: bool,
    },
    OlderCopy {
        seen: u64,
    },
    CheckpointNotRemembered(Error),
    /// The indexes of entries from a later version that name nothing of this run.
    LaterEntries(Vec<u64>),

    // The method.
    ModelJudged,
    OwnSystem,
    /// It was graded by a version of the built-in rules that is known to err.
    KnownErrors {
        rules: u32,
        errors: &'static str,
    },
    /// The changes from the released defaults that loosen the bar, or may.
    BarLoosened(Vec<Difference>),
    /// Any other change from them.
    SettingChanged(Difference),
    SettingsUnreadable(Error),
    /// The verdict is PASS although this suite fails.
    SuiteOverruled(String),
    /// The logged run whose scores the report's baseline has, if there is one.
    Baseline(Option<Address>),
    SecondOpinion(SecondOpinion),

    // A review.
    /// The auditor chose this seed, and the draw follows from it.
    DrawSeeded(i64),
    OtherDraws(usize),
    OtherReviews(usize),
    /// The run is graded by machine only, although rows were drawn from its answers or it was reviewed.
    ReviewNotApplied {
        reviews: usize,
        draws: usize,
    },
    /// The suites that a review of every answer could put on either side of their floors.
    FloorsStraddled(Vec<String>),

    // The plan.
    PlanCameFirst(PlanOrder),
    AttacksOmitted(u64),
    Continued(Gap),
    /// The replies had text at a place that the adapter did not read.
    LeftOut {
        place: String,
        answers: u64,
    },
    UnmarkedStreams(u64),
    /// This many blocked questions had a reply that named no filter.
    UnexplainedBlocks(u64),
    Departure(Departure),
    DepartsFromPlan {
        ways: usize,
    },
    KeepsToPlan,
    /// Why the run is not shown to have kept to a plan.
    PlanNotShown(Error),
    EarlierPlans {
        count: usize,
        since_the_last: Option<Vec<Departure>>,
    },
    /// The attempts in the run's series, from the entry `from` on.
    Attempts {
        finished: usize,
        unfinished: usize,
        from: u64,
    },
    /// The attempts in other series, since the plan and before it.
    AttemptsElsewhere {
        since: usize,
        before: Option<usize>,
    },
    AttemptsUnknown(Error),
    /// The pilots in the run's series, and how many came before its plan, if it has one.
    Pilots {
        count: usize,
        before: Option<usize>,
    },
    OtherRecordings(usize),
    SetsOfJudgments(usize),

    // Keys and outsiders.
    KeyRotated {
        old: String,
        new: String,
        entry: u64,
    },
    KeyRevoked {
        key: String,
        since: Timestamp,
    },
    KeyChangesNotRemembered(Error),
    RunWitnessed(Sighting),
    RunNotWitnessed,
    PlanWitnessed {
        seen: Sighting,
        before_recording: bool,
    },
    RecordingWitnessedLate {
        claimed: Timestamp,
        seen: Sighting,
    },
    Attested {
        signed: Signed,
        status: String,
    },
    Rechecked {
        signed: Signed,
        recheck: Box<Recheck>,
    },
    /// `missing` is how many of its answers to single items are not in this copy.
    Replied {
        signed: Signed,
        reply: Reply,
        missing: usize,
    },
    RepliedToItem {
        signed: Signed,
        reply: ItemReply,
    },
    /// The run was disclosed. With `may_be_absent`, a statement that cannot be read here may be a reply.
    NoReply {
        may_be_absent: bool,
    },
    StatementsAbsent(usize),
    /// One that was handed in has no `entry`.
    AttestationUnusable {
        entry: Option<u64>,
        cause: Error,
    },
}

/// Who signed a statement about the run, and when by their own clock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signed {
    pub key: VerifierKey,
    pub by: Attester,
    pub time: Timestamp,
}

/// The entries that show a plan to have come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PlanOrder {
    pub plan: Address,
    pub planned: u64,
    pub attempt: u64,
    pub recorded: u64,
}

/// Whose key signed an attestation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attester {
    Auditor,
    Pinned,
    Unknown,
    /// It has the log's name, and is not one of the log's keys.
    Namesake,
}

/// How the built-in grader's result compares with another harness's.
#[derive(Debug, Clone, PartialEq)]
pub enum SecondOpinion {
    Unavailable(Error),
    /// Of the suites that both have, how many get another verdict; and the grader's overall one.
    Overall {
        shared: usize,
        differing: usize,
        verdict: Verdict,
    },
    /// One suite's verdict and score in the report, and here.
    Suite {
        suite: String,
        reported: (Verdict, Option<f64>),
        here: (Verdict, Option<f64>),
    },
    /// The items of one suite that fail only here, or only in the report.
    Items {
        suite: String,
        fail_here: bool,
        ids: Vec<String>,
    },
    /// Suites that the report lacks, and that fail here.
    Unreported(Vec<String>),
}

impl Fact {
    /// The findings for changes from the released defaults. Those that may loosen the bar make one.
    pub fn of_settings(changes: Vec<Difference>) -> impl Iterator<Item = Self> {
        let (looser, other): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(Difference::may_loosen);
        let looser = (!looser.is_empty()).then_some(Self::BarLoosened(looser));
        looser.into_iter().chain(other.into_iter().map(Self::SettingChanged))
    }

    /// What a recording's run log admits.
    pub fn of_recording(log: RunLog) -> Vec<Self> {
        let left_out =
            log.left_out.into_iter().map(|(place, answers)| Self::LeftOut { place, answers });
        let some = |n: u64| (n > 0).then_some(n);
        let unmarked = some(log.unmarked_streams).map(Self::UnmarkedStreams);
        let blocks = some(log.unexplained_blocks).map(Self::UnexplainedBlocks);
        let gaps = log.gaps.into_iter().map(Self::Continued);
        gaps.chain(left_out).chain(unmarked).chain(blocks).collect()
    }

    /// Whether it belongs beside the headline.
    pub fn is_prominent(&self) -> bool {
        match self {
            Self::Erased { missed, .. }
            | Self::Withheld { missed, .. }
            | Self::ItemsWithheld { missed, .. } => *missed,
            Self::Pack { lacks_earlier, .. } => *lacks_earlier,
            Self::NewerCopyRead { complete, .. } => !complete,
            Self::Rechecked { signed, .. } => signed.by == Attester::Pinned,
            Self::Corrected { .. }
            | Self::Replied { .. }
            | Self::Retracted { .. }
            | Self::ReusesRetracted { .. }
            | Self::ModelJudged
            | Self::DrawSeeded(_)
            | Self::OtherDraws(_)
            | Self::FloorsStraddled(_)
            | Self::OtherReviews(_)
            | Self::ReviewNotApplied { .. }
            | Self::BarLoosened(_)
            | Self::SettingsUnreadable(_)
            | Self::DepartsFromPlan { .. }
            | Self::KeyRevoked { .. }
            | Self::RecordingWitnessedLate { .. } => true,
            _ => false,
        }
    }
}
