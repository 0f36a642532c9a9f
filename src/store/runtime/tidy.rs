//! The janitor's work: freeing dropped scopes, and applying retention.

use std::sync::Arc;

use crate::error::Result;
use crate::job::Job;
use crate::model::Intent;
use crate::store::core::Core;
use crate::store::{Store, Transaction};

impl Core {
    pub fn tidy(self: &Arc<Self>, job: &Job) -> Result<()> {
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
