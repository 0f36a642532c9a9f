//! Long work: without the GIL, with progress, and cancelled by Ctrl-C.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use chunkvault::{Job, Run};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::failure::Outcome;
use crate::values::{Value, value};

/// How long a wait goes without looking for Ctrl-C.
pub const PATIENCE: Duration = Duration::from_millis(50);

pub fn run_of(dry_run: bool) -> Run {
    if dry_run { Run::Dry } else { Run::Apply }
}

/// Runs `work` on another thread, since only this one hears of signals. Whatever a signal's handler or
/// `observer` raises cancels the work, and is raised once that has stopped.
pub fn watch<T: Send>(
    py: Python<'_>,
    observer: Option<Value>,
    work: impl FnOnce(&Job) -> chunkvault::Result<T> + Send,
) -> Outcome<T> {
    let latest = Arc::new(Mutex::new(None));
    let shared = latest.clone();
    let job = Job::with_progress(move |progress| *shared.lock() = Some(progress));
    let look = |py: Python<'_>| -> Outcome {
        py.check_signals()?;
        let progress = latest.lock().take();
        if let Some((observer, progress)) = observer.as_ref().zip(progress) {
            observer.call1(py, (value!(py, Progress, progress { stage, done, total })?,))?;
        }
        Ok(())
    };
    let done = std::thread::scope(|threads| {
        let ((alive, mut ended), job) = (channel::<()>(), &job);
        let worker = threads.spawn(move || {
            let _alive = alive;
            work(job)
        });
        // Each wait lets go of the GIL by itself. Attaching from within one long wait would crash a
        // daemon thread once the interpreter has ended.
        let mut seen = Ok(());
        while seen.is_ok() {
            let ended = &mut ended;
            if py.detach(move || ended.recv_timeout(PATIENCE)) != Err(RecvTimeoutError::Timeout) {
                break;
            }
            seen = look(py).inspect_err(|_| job.cancel());
        }
        let outcome =
            py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        seen.and_then(|()| Ok(outcome?))
    })?;
    look(py).map(|()| done)
}
