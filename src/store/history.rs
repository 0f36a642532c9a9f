//! Going back: rollback, undo and purge, and following the changes.

use super::handle::Store;
use crate::access::Cursor;
use crate::access::Run;
use crate::error::Result;
use crate::history::Reversal;
use crate::history::filter::HistoryFilter;
use crate::history::revert::Revert;
use crate::history::{Purged, Subscription};
use crate::job::Job;
use crate::model::Intent;

impl Store {
    /// A rollback or an undo with all its choices, which reports its progress and can be cancelled.
    ///
    /// One that fits a transaction is atomic. A larger one goes in steps that let other commits
    /// through, and puts back each chunk or record in one step. If it is broken off, by the job or by
    /// a crash, the same request takes up where it stopped. A large undo looks for conflicts before
    /// its first step; what others change after that is left, and reported.
    ///
    /// ```
    /// use chunkvault::{HistoryFilter, Intent, Job, Revert, Run, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let job = Job::with_progress(|progress| println!("{progress:?}"));
    /// let griefing = Revert::rollback(&HistoryFilter::new().actor(13), &Intent::edit());
    /// println!("{} edits", store.revert(&griefing, Run::Apply, &job)?.reverted);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Cancelled`, and those of [`rollback`](Self::rollback) or [`undo`](Self::undo).
    pub fn revert(&self, request: &Revert, run: Run, job: &Job) -> Result<Reversal> {
        self.core.revert(request, run, job)
    }

    /// Puts back what the matching edits changed in chunks, newest first: type, state and author.
    /// A voxel that no longer has the value that the edit gave it is left, and reported. So are the
    /// records that those commits changed: [`revert`](Self::revert) can take them too.
    ///
    /// It is one new commit made with `intent`, unless it is [too large](Self::revert) for one.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::edit().actor(13), |tx| tx.set_voxel(&world, [1, 2, 3], 46))?;
    /// let griefing = HistoryFilter::new().actor(13);
    /// assert_eq!(store.rollback(&griefing, &Intent::edit(), Run::Dry)?.reverted, 1);
    /// store.rollback(&griefing, &Intent::edit(), Run::Apply)?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`write`](Self::write).
    pub fn rollback(&self, filter: &HistoryFilter, intent: &Intent, run: Run) -> Result<Reversal> {
        self.revert(&Revert::rollback(filter, intent), run, &Job::new())
    }

    /// Puts back all that some commits changed, such as those of one brush stroke. If anything has
    /// changed since, it fails and changes nothing. Heads and LODs never conflict.
    /// Records come back with a new version, and a scope that a commit made stays. A commit that
    /// changed no value, such as a fold, is nothing to undo. The name of a new type stays if it may be in use.
    ///
    /// ```
    /// use chunkvault::{Intent, Run, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let edit = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 7))?;
    /// store.undo(&[edit.revision()], &Intent::edit(), Run::Apply)?;
    /// assert!(store.voxel(&world, [1, 2, 3])?.is_none());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if anything has changed since, with [the report](crate::Error::reversal); a dry run
    /// returns that report. `NotFound` for a revision that is not in the journal, was not recorded or was purged.
    /// `InvalidInput` for one that sealed, reshaped or dropped a scope.
    pub fn undo(&self, revisions: &[u64], intent: &Intent, run: Run) -> Result<Reversal> {
        self.revert(&Revert::undo(revisions, intent), run, &Job::new())
    }

    /// Subscribes to the changes after a cursor, or with `None` to those from now on.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut feed = store.subscribe(None)?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// for change in feed.next_changes(100, std::time::Duration::from_secs(1))? {
    ///     println!("{:?}", change.subject);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Snapshot::changes`](crate::Snapshot::changes).
    pub fn subscribe(&self, since: Option<&Cursor>) -> Result<Subscription> {
        Subscription::new(&self.snapshot()?, since)
    }

    /// Removes the recorded values of the commits that match by actor, cause and time, in small
    /// steps. No voxel changes, and the change feed still names what those commits touched.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::edit().cause("piston"), |tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// let purged = store.purge(&HistoryFilter::new().cause("piston"), Run::Apply, &Job::new())?;
    /// assert_eq!(purged.commits, 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the filter names a place or types, since a commit is purged whole. `Cancelled`,
    /// and those of [`write`](Self::write).
    pub fn purge(&self, filter: &HistoryFilter, run: Run, job: &Job) -> Result<Purged> {
        self.core.purge(filter, run, job)
    }
}
