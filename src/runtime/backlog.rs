//! How far replication has come, for those who wait for it and for the thread that sends.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::condvar::Condvar;
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Backlog {
    pub progress: Mutex<Progress>,
    /// For both sides.
    pub changed: Condvar,
}

pub(crate) struct Progress {
    /// `None` while the bucket is not known to have any revision of this store.
    pub replicated: Option<u64>,
    /// The latest revision that someone waits for. It is durable.
    pub awaited: Option<u64>,
    /// All that was durable at this moment is in the bucket.
    pub caught_up_at: Instant,
    pub failure: Option<Error>,
    pub failed_attempts: u64,
    /// Whether the bucket has been found to be this store's.
    pub has_joined: bool,
    pub is_closing: bool,
    /// Nothing more will be sent.
    pub has_ended: bool,
}

impl Progress {
    /// `None` while the revision is on its way.
    fn outcome(&self, revision: u64, attempts_seen: Option<u64>) -> Option<Result<()>> {
        if Some(revision) <= self.replicated {
            return Some(Ok(()));
        }
        let is_news = self.has_ended || attempts_seen != Some(self.failed_attempts);
        let failure = self.failure.clone().filter(|_| is_news);
        failure.or_else(|| self.has_ended.then(Error::closed)).map(Err)
    }
}

impl Backlog {
    pub fn new() -> Self {
        let progress = Progress {
            replicated: None,
            awaited: None,
            caught_up_at: Instant::now(),
            failure: None,
            failed_attempts: 0,
            has_joined: false,
            is_closing: false,
            has_ended: false,
        };
        Self { progress: progress.into(), changed: Condvar::default() }
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> T {
        let mut progress = self.progress.lock();
        let value = change(&mut progress);
        self.changed.notify_all();
        value
    }

    pub fn has(&self, revision: u64) -> Result<bool> {
        Ok(self.progress.lock().outcome(revision, None).transpose()?.is_some())
    }

    /// Waits until a durable revision is in the bucket, or until an attempt to send it fails.
    pub fn wait(&self, revision: u64, timeout: Duration) -> Result<()> {
        let deadline = Instant::now().checked_add(timeout);
        let mut progress = self.progress.lock();
        let attempts = Some(progress.failed_attempts);
        progress.awaited = progress.awaited.max(Some(revision));
        self.changed.notify_all();
        let mut is_in_time = true;
        loop {
            match progress.outcome(revision, attempts) {
                Some(outcome) => return outcome,
                None if is_in_time => is_in_time = self.changed.wait_until(&mut progress, deadline),
                None => {
                    let message = format_args!("revision {revision} is not in the bucket yet");
                    return Err(Error::new(ErrorKind::TimedOut, message));
                }
            }
        }
    }
}
