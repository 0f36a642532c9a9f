//! The janitor's work: freeing dropped scopes, and applying retention.

use std::sync::Arc;

use crate::error::Result;
use crate::job::Job;
use crate::model::Intent;
use crate::store::core::Core;
use crate::store::{Store, Transaction};

impl Core {
    pub fn tidy(self: &Arc<Self>, job: &Job) -> Result<()> {
        let source = self.engine.source();
        if self.repeat("freeing old rows", job, |tx| tx.sweep())? > 0 {
            log::info!("{source}: freed the rows of dropped scopes");
        }
        if self.repeat("freeing old rows", job, |tx| tx.trim_journal())? > 0 {
            let state = self.snapshot()?.journal_state()?;
            log::info!(
                "{source}: retention removed the commits through revision {}, and kept {} bytes",
                state.floor,
                state.bytes
            );
        }
        Ok(())
    }

    /// Takes a step until it says that there was nothing to do. Returns how many it took.
    fn repeat(
        self: &Arc<Self>,
        stage: &'static str,
        job: &Job,
        step: fn(&mut Transaction<'_>) -> Result<bool>,
    ) -> Result<u64> {
        let (intent, mut steps) = (Intent::imported(), 0);
        // The rehearsal waits for the disk, so that the step that holds the write lock need not.
        while self.rehearse(&intent, step)? {
            job.step(stage, steps, 0)?;
            self.transact(&intent, true, step)?;
            steps += 1;
        }
        Ok(steps)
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
