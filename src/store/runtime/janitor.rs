//! The thread that frees dropped scopes and applies retention.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{self, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use crate::error::Result;
use crate::job::Job;
use crate::model::Intent;
use crate::store::core::Core;
use crate::store::{Store, Transaction};

/// How often it looks for commits that have grown too old, and tries again after a failure.
const ROUND: Duration = Duration::from_secs(10);
/// Lets work gather, and keeps a journal that a pin holds over its bound from keeping it busy.
const REST: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Janitor(Mutex<Option<(Sender<()>, JoinHandle<()>)>>);

impl Janitor {
    pub fn start(&self, core: Arc<Core>) -> Result<()> {
        let (sender, nudges) = channel::bounded(1);
        let thread = thread::Builder::new().name("chunkvault-janitor".into()).spawn(move || {
            loop {
                // A failure to save is reported by the writer, and damage by `verify`.
                let _ = core.tidy(&Job::new());
                if nudges.recv_timeout(ROUND) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                thread::sleep(REST);
            }
        })?;
        *self.0.lock() = Some((sender, thread));
        Ok(())
    }

    pub fn nudge(&self) {
        self.0.lock().iter().for_each(|(sender, _)| _ = sender.try_send(()));
    }

    pub fn stop(&self) {
        let running = self.0.lock().take();
        if let Some((sender, thread)) = running {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Core {
    fn tidy(self: &Arc<Self>, job: &Job) -> Result<()> {
        let step = |tx: &mut Transaction<'_>| Ok(tx.sweep()? | tx.trim_journal()?);
        let (intent, mut steps) = (Intent::imported(), 0);
        // The rehearsal waits for the disk, so that the step that holds the write lock need not.
        while self.rehearse(&intent, step)? {
            job.step("freeing old rows", steps, 0)?;
            self.transact(&intent, true, step)?;
            steps += 1;
        }
        Ok(())
    }
}

impl Store {
    /// Does now what the store otherwise does in the background: frees the rows of dropped scopes,
    /// and applies retention. For a tool that is about to close the store.
    ///
    /// # Errors
    /// `Cancelled`, and those of [`write`](Self::write).
    pub fn tidy(&self, job: &Job) -> Result<()> {
        self.core.tidy(job)
    }
}
