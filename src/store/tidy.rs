//! The janitor's work: freeing dropped scopes, and applying retention.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::Result;
use crate::job::Job;
use crate::model::Intent;
use crate::runtime::Core;
use crate::store::Store;

const STAGE: &str = "freeing old rows";

// Each step is rehearsed first. The rehearsal waits for the disk, so that the step that holds the
// write lock need not.
impl Core {
    pub fn tidy_in_background(self: &Arc<Self>) {
        // While saving fails there may be no room for our commits, and that is reported already.
        if self.engine.status().failure.is_none() {
            let (incidents, job) = (self.engine.incidents(), Job::new());
            incidents.watch("freeing dropped scopes", || self.free_dropped_scopes(&job));
            incidents.watch("retention", || self.apply_retention(&job));
            incidents.watch("freeing old files", || self.free_files(&job));
            incidents.watch("removing old markers", || self.age_markers_if_due(&job));
        }
    }

    /// A scope that cannot be freed fails it, but only after the others are.
    fn free_dropped_scopes(self: &Arc<Self>, job: &Job) -> Result<()> {
        let (intent, mut steps, mut damaged) = (Intent::imported(), 0, BTreeMap::new());
        while self.rehearse(&intent, |tx| tx.sweep(&mut damaged))? {
            job.step(STAGE, steps, 0)?;
            self.transact(&intent, true, |tx| tx.sweep(&mut damaged))?;
            steps += 1;
        }
        if steps > 0 {
            log::info!("{}: freed the rows of dropped scopes", self.engine.source());
        }
        damaged.into_values().next().map_or(Ok(()), Err)
    }

    fn free_files(self: &Arc<Self>, job: &Job) -> Result<()> {
        for (done, id) in (0..).zip(self.snapshot()?.files_to_free()?) {
            while self.transact(&Intent::imported(), true, |tx| tx.free_file(id))?.into_value() {
                job.step(STAGE, done, 0)?;
            }
        }
        Ok(())
    }

    fn apply_retention(self: &Arc<Self>, job: &Job) -> Result<()> {
        let (intent, mut steps, mut trimmer) = (Intent::imported(), 0, self.trimmer.lock());
        loop {
            self.engine.refuse_if_closing()?;
            let Some(trim) = trimmer.plan(&self.snapshot()?)? else { continue };
            if self.rehearse(&intent, |tx| tx.trim_journal(&trim))?.rows == 0 {
                break;
            }
            job.step(STAGE, steps, 0)?;
            let trimmed = self.transact(&intent, true, |tx| tx.trim_journal(&trim))?;
            trimmer.note(&trim, trimmed.value());
            steps += 1;
        }
        if steps > 0 {
            let state = self.snapshot()?.journal_state()?;
            log::info!(
                "{}: retention removed commits through revision {}, and kept {} bytes",
                self.engine.source(),
                state.floor,
                state.bytes
            );
        }
        Ok(())
    }
}

impl Store {
    /// Does now what the store otherwise does in the background: frees the rows of dropped scopes,
    /// applies retention, removes old delete markers, and brings the pyramids up to date.
    /// For a tool that is about to close the store.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let arena = store.scope("arena")?;
    /// store.write(|tx| tx.drop_scope(&arena))?;
    /// store.tidy(&Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Cancelled`, `Damaged` once all else is done, and those of [`write`](Self::write).
    pub fn tidy(&self, job: &Job) -> Result<()> {
        self.core.refuse_inside_transaction()?;
        let freed = self.core.free_dropped_scopes(job);
        let kept_up =
            self.core.find_pyramids().and_then(|grids| self.core.keep_pyramids_up(grids, job));
        freed
            .and(kept_up)
            .and(self.core.apply_retention(job))
            .and(self.core.free_files(job))
            .and(self.core.age_markers(job))
    }
}
