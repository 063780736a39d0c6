//! Asks a model judge about many cases: several at once, and again after a setback.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use counterfoil_format::error::{Error, Result};
use counterfoil_host::home::Home;
use counterfoil_host::http::Backoff;
use counterfoil_rules::judgments::{self, Case};
use counterfoil_verify::progress;

use super::model::ModelJudge;
use super::pace::{Interrupt, Pace};
use super::redact::Secrets;

/// Passes each reply that gives a verdict to `keep`. After a failure no new case is begun, and the
/// replies on their way are still kept.
pub(super) fn ask_all(
    model: &ModelJudge,
    cases: &[&Case],
    home: &Home,
    interrupt: &Interrupt,
    keep: impl FnMut(&Case, String) -> Result<()> + Send,
) -> Result<()> {
    let Some((first, rest)) = cases.split_first() else { return Ok(()) };
    let secrets = model.secrets()?;
    let pace = Mutex::new(Pace::for_url(home, &model.url, model.interval)?);
    let (keep, kept, failure) = (Mutex::new(keep), AtomicUsize::new(0), OnceLock::new());
    let bar = progress::steps("Judging", cases.len() as u64, 1);
    let judge = |case: &Case, open: usize, secrets: &Secrets| {
        let asked = ask(model, case, open, secrets, &pace, interrupt);
        match asked.and_then(|reply| lock(&keep)(case, reply)) {
            Ok(()) => {
                kept.fetch_add(1, Ordering::Relaxed);
                bar.inc(1);
            }
            Err(error) => {
                let (suite, cause) = (case.aspect.suite(), secrets.explain(&error));
                failure.get_or_init(|| format!("judging the {suite} of {:?}: {cause}", case.id));
            }
        }
    };
    // The first goes alone, so that a wrong key or model costs one request.
    judge(first, 1, &secrets);
    let (workers, waiting) = (model.concurrency.min(rest.len()), Mutex::new(rest.iter()));
    let next = || lock(&waiting).next().filter(|_| failure.get().is_none());
    std::thread::scope(|scope| {
        (0..workers).try_for_each(|_| {
            let (secrets, next, judge) = (model.secrets()?, &next, &judge);
            scope.spawn(move || {
                std::iter::from_fn(next).for_each(|case| judge(case, workers, &secrets));
            });
            Ok::<_, Error>(())
        })
    })?;
    failure.get().map_or(Ok(()), |failure| {
        Err(Error::Unfinished(format!(
            "{failure}. Nothing was sealed. Run `counterfoil judge` again, and it will go on from here, with {} to go",
            cases.len() - kept.load(Ordering::Relaxed)
        )))
    })
}

/// A reply that gives a verdict. Only a request that the server turned away is sent again.
fn ask(
    model: &ModelJudge,
    case: &Case,
    open: usize,
    secrets: &Secrets,
    pace: &Mutex<Pace>,
    interrupt: &Interrupt,
) -> Result<String> {
    let mut backoff = Backoff::default();
    loop {
        lock(pace).wait(interrupt)?;
        let reply = model.ask(case, open, secrets, interrupt);
        let pause = reply.setback.and_then(|setback| backoff.after(setback));
        let resume = pause.map(|pause| Instant::now() + pause);
        let mut pace = lock(pace);
        // A spent allowance does not stop a judge: the next request is turned away, and waits.
        pace.called(None);
        match resume {
            Some(resume) => pace.pause_until(resume),
            None => {
                let reply = reply.body?;
                return judgments::score(&model.header, &case.prompt, &reply).map(|_| reply);
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
