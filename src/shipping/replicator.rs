//! The thread that sends: when it does, and what the host hears of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::shipper::Shipper;
use crate::background::contain;
use crate::bucket::stream::{Activity, Stream};
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;
use crate::runtime::Core;
use crate::runtime::backlog::{Backlog, Progress};

const OPENING_PATIENCE: Duration = Duration::from_secs(2);
/// Closing waits for as long as the bucket takes things, and so long for one that does not answer.
const CLOSING_PATIENCE: Duration = Duration::from_secs(15);
const CLOSING_ATTEMPTS: usize = 3;
const LONGEST_BACK_OFF: Duration = Duration::from_secs(1);

pub(crate) struct Replicator {
    core: Arc<Core>,
    pub activity: Arc<Activity>,
    job: Job,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Replicator {
    /// `None` for a store that is not replicated.
    pub fn start(core: &Arc<Core>) -> Result<Option<Arc<Self>>> {
        let Some((bucket, backlog)) = core.options.bucket.as_ref().zip(core.backlog.as_ref())
        else {
            return Ok(None);
        };
        let path = core.engine.source().path().map(std::path::absolute).transpose()?;
        let (stream, job) = (Stream::new(bucket, path.as_deref()), Job::new());
        let activity = stream.activity.clone();
        let (shipper, own, interval) =
            (Shipper::new(core, stream, job.clone())?, core.clone(), bucket.interval);
        let send = move || run(&own, shipper, interval);
        let thread = thread::Builder::new().name("chunkvault-replication".into()).spawn(send)?;
        let replicator = Self { core: core.clone(), activity, job, thread: Some(thread).into() };

        let mut progress = backlog.progress.lock();
        let is_unknown = |progress: &Progress| !progress.has_joined && progress.failure.is_none();
        backlog.changed.wait_while_for(&mut progress, is_unknown, OPENING_PATIENCE);
        let refusals =
            [ErrorKind::Fenced, ErrorKind::Conflict, ErrorKind::InvalidInput, ErrorKind::TooNew];
        let refusal = progress.failure.clone().filter(|failure| refusals.contains(&failure.kind()));
        drop(progress);
        let Some(refusal) = refusal else { return Ok(Some(replicator.into())) };
        replicator.job.cancel();
        let _ = replicator.finish();
        Err(refusal)
    }

    /// Refuses further commits, and sends what is left. It fails if the bucket lacks any.
    pub fn finish(&self) -> Result<()> {
        let (engine, mut thread) = (&self.core.engine, self.thread.lock());
        let Some(backlog) = &self.core.backlog else { return Ok(()) };
        engine.refuse_commits(Error::closed());
        let revision = engine.status().revision;
        if let Some(thread) = thread.take() {
            // Closing reports what cannot be saved.
            let _ = engine.wait_durable(revision, Duration::MAX);
            backlog.change(|progress| progress.is_closing = true);
            if self.wait_for_end(backlog) {
                let _ = thread.join();
            }
        }
        let first_unsent =
            backlog.progress.lock().replicated.map_or(0, |replicated| replicated + 1);
        let unsent = format_args!(
            "all is saved, but revisions {first_unsent} to {revision} are not in the bucket"
        );
        backlog.has(revision).map(drop).map_err(|error| error.within(unsent))
    }

    /// Returns false if it has given up on a thread that is stuck.
    fn wait_for_end(&self, backlog: &Backlog) -> bool {
        let mut progress = backlog.progress.lock();
        loop {
            let steps = self.activity.steps.load(Ordering::Relaxed);
            backlog.changed.wait_while_for(
                &mut progress,
                |progress| !progress.has_ended,
                CLOSING_PATIENCE,
            );
            if progress.has_ended {
                return true;
            }
            if steps == self.activity.steps.load(Ordering::Relaxed) {
                self.job.cancel();
                progress.failure =
                    Some(Error::new(ErrorKind::TimedOut, "the bucket does not answer"));
                progress.has_ended = true;
                backlog.changed.notify_all();
                return false;
            }
        }
    }
}

fn run(core: &Core, mut shipper: Shipper, interval: Duration) {
    let Some(backlog) = &core.backlog else { return };
    let mut closing_attempts = 0;
    loop {
        let (started, is_last) = (Instant::now(), backlog.progress.lock().is_closing);
        let failure = contain(|| shipper.round(is_last)).err();
        let kind = failure.as_ref().map(Error::kind);
        closing_attempts += usize::from(is_last);
        let has_ended = matches!(kind, Some(ErrorKind::Fenced | ErrorKind::Cancelled))
            || is_last && (failure.is_none() || closing_attempts == CLOSING_ATTEMPTS);
        if let Some(fence) = failure.clone().filter(|_| kind == Some(ErrorKind::Fenced)) {
            core.engine.refuse_commits(fence);
        }
        report(core, backlog, failure, started, has_ended);
        if has_ended {
            return;
        }
        let mut progress = backlog.progress.lock();
        if kind.is_some() {
            let pause = interval.min(LONGEST_BACK_OFF);
            backlog.changed.wait_while_for(&mut progress, |progress| !progress.is_closing, pause);
        } else {
            let may_rest = |progress: &Progress| {
                !progress.is_closing && progress.awaited <= progress.replicated
            };
            backlog.changed.wait_while_for(
                &mut progress,
                may_rest,
                interval.saturating_sub(started.elapsed()),
            );
        }
    }
}

fn report(
    core: &Core,
    backlog: &Backlog,
    failure: Option<Error>,
    started: Instant,
    has_ended: bool,
) {
    let kind = failure.as_ref().map(Error::kind);
    let before = backlog.progress.lock().failure.as_ref().map(Error::kind);
    let is_news = kind.is_some() != before.is_some() || kind == Some(ErrorKind::Fenced);
    if is_news && kind != Some(ErrorKind::Cancelled) {
        core.engine.incidents().watch("telling the host", || {
            match &failure {
                Some(error) => log::error!("{}: replication failed: {error}", core.engine.source()),
                None => log::info!("{}: replication works again", core.engine.source()),
            }
            let Some(observer) = core.options.on_replication_status.clone() else { return Ok(()) };
            let failure = failure.clone();
            core.engine.call_back(move || observer(failure.as_ref()))
        });
    }
    backlog.change(|progress| {
        progress.has_ended |= has_ended;
        match kind {
            Some(ErrorKind::Cancelled) => return,
            Some(_) => progress.failed_attempts += 1,
            None => progress.caught_up_at = started,
        }
        progress.failure = failure;
    });
}
