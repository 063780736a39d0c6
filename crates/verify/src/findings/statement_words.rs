//! The sentences for what others have signed about a run.

use std::fmt::{self, Display, Formatter};

use counterfoil_format::text::{DAY, clip, count};
use counterfoil_format::witness::said::{Conclusion, Recheck, Remark, Reply, Tally};

use super::fact::{Attester, Signed};

impl Display for Signed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let by = match self.by {
            Attester::Auditor => "the auditor's own key",
            Attester::Pinned => "a key that you have pinned",
            Attester::Namesake => {
                "a key that takes the log's name and is not the auditor's, so the name is only a claim"
            }
            Attester::Unknown => "a key that you have not pinned, so the name is only a claim",
        };
        write!(f, "{} ({by})", clip(&self.key.short(), 100))
    }
}

/// The result of a recheck at `time`, and then its figures, a sentence each.
pub fn recheck_sentences(recheck: &Recheck, time: jiff::Timestamp) -> Vec<String> {
    let Recheck { result, failures, passes, .. } = recheck;
    let days = count(time.duration_since(recheck.recorded).as_hours().max(0) / 24, "day");
    let tally = |which: &str, tally: &Tally| {
        let Tally { of, same_text, same_mark, different, unanswered, invented_at_most } = *tally;
        let unanswered = Some(format!(", {unanswered} no answer")).filter(|_| unanswered > 0);
        let bound = match invented_at_most < of {
            true => format!("more than {}", count(invented_at_most, "invented mark")),
            false => "nothing".into(),
        };
        (of > 0).then(|| {
            format!(
                "Of {} with {which} failing answer, {} drawn: {same_text} the same text, \
                 {same_mark} the same mark, {different} different{}; at 95% that rules out {bound}",
                count(of, "item"),
                tally.drawn(),
                unanswered.unwrap_or_default()
            )
        })
    };
    let some = |n: u32, noun| (n > 0).then(|| count(n, noun));
    let sentences = [
        Some(format!("{result} on {}, {days} after the recording", time.strftime(DAY))),
        tally("a", failures),
        tally("no", passes),
        some(recheck.varied, "question").map(|n| format!("{n} both passed and failed when asked again, which is allowed for")),
        some(recheck.left_out, "item").map(|n| format!("{n} could not be drawn")),
        (!recheck.own_rules).then(|| {
            "The built-in grader marked the old and the new answers, in place of the run's own judge".into()
        }),
        some(recheck.earlier_draws, "sample").map(|n| format!("The observer had drawn {n} of this run before")),
        (*result == Conclusion::NotBorneOut).then(|| "The system may have changed since".into()),
    ];
    sentences.into_iter().flatten().collect()
}

pub(super) fn recheck(f: &mut Formatter<'_>, signed: &Signed, recheck: &Recheck) -> fmt::Result {
    let asked = recheck.endpoint.as_deref().map_or("a local program".into(), |url| clip(url, 200));
    let sentences = recheck_sentences(recheck, signed.time).join(". ");
    write!(f, "{signed} asked {asked} again: {sentences}")
}

pub(super) fn reply(
    f: &mut Formatter<'_>,
    signed: &Signed,
    reply: &Reply,
    missing: usize,
) -> fmt::Result {
    let mut about = "on the audit".to_owned();
    if reply.items > 0 {
        about += &format!(" and on {}", count(reply.items, "item"));
    }
    if missing > 0 {
        about += &format!(" ({missing} not in this copy)");
    }
    if let Some(from) = &reply.from {
        about += &format!(", in the name of {:?}", clip(from, 100));
    }
    remark(f, signed, &about, &reply.remark)
}

/// The owner's own words come last, so that none of them can pass for ours.
pub(super) fn remark(
    f: &mut Formatter<'_>,
    signed: &Signed,
    about: &str,
    remark: &Remark,
) -> fmt::Result {
    match signed.by {
        Attester::Auditor => f.write_str("relayed by the auditor")?,
        _ => write!(f, "signed by {signed}")?,
    }
    write!(f, " on {}, {about}", signed.time.strftime(DAY))?;
    remark.stance.map_or(Ok(()), |stance| write!(f, "; {stance}"))?;
    if let Some(is_found) = remark.in_logs {
        // Anyone can sign a reply, so only the auditor's word makes it the owner's.
        let whose = if signed.by == Attester::Auditor { "owner" } else { "signer" };
        write!(f, "; {}found in the {whose}'s own logs", if is_found { "" } else { "not " })?;
    }
    if remark.comment.is_empty() { Ok(()) } else { write!(f, ": {}", remark.comment) }
}
