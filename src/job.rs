//! Progress and cancelling for long work.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, ErrorKind, Result};

/// Watches and cancels a long call such as a backup or an import. Clones share one switch.
///
/// ```
/// let job = chunkvault::Job::with_progress(|progress| eprintln!("{progress:?}"));
/// let for_another_thread = job.clone();
/// for_another_thread.cancel();
/// assert!(job.is_cancelled());
/// ```
#[derive(Clone, Default)]
pub struct Job {
    cancelled: Arc<AtomicBool>,
    observer: Option<Arc<dyn Fn(Progress) -> Result<()> + Send + Sync>>,
}

/// How far a [`Job`] has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, in a few words for people.
    pub stage: &'static str,
    /// Steps of this stage that are done.
    pub done: u64,
    /// Steps that the stage is expected to take, or 0 if that is not known.
    pub total: u64,
}

impl Job {
    /// A job that nobody watches.
    pub fn new() -> Self {
        Self::default()
    }

    /// A job that calls `observer` between steps, on the thread that does the work.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let job = Job::with_progress(|progress| eprintln!("{progress:?}"));
    /// maintenance::verify(&store, &job)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_progress(observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self::with_check(move |progress| {
            observer(progress);
            Ok(())
        })
    }

    /// One that ends at the first step at which `check` fails.
    pub(crate) fn with_check(
        check: impl Fn(Progress) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { cancelled: Arc::default(), observer: Some(Arc::new(check)) }
    }

    /// Makes the call end with [`ErrorKind::Cancelled`] at its next step.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let job = Job::new();
    /// job.clone().cancel(); // from any thread
    /// assert_eq!(maintenance::verify(&store, &job).unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Reports progress.
    ///
    /// # Errors
    /// `Cancelled` once the job is.
    pub fn step(&self, stage: &'static str, done: u64, total: u64) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer(Progress { stage, done, total })?;
        }
        match self.is_cancelled() {
            true => Err(Error::new(ErrorKind::Cancelled, format_args!("cancelled while {stage}"))),
            false => Ok(()),
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}
