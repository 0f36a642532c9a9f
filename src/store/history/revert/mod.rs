//! Rollback and undo. Both compare values, so they work across folds and many levels deep.

mod agenda;
mod chunks;
mod entries;
mod patches;
mod report;
mod steps;

use std::collections::BTreeSet;

use agenda::Agenda;
pub use report::{Conflict, Reversal};
use steps::{Bookmark, Steps};

use crate::error::{ErrorKind, Result};
use crate::job::Job;
use crate::model::Intent;
use crate::store::{HistoryFilter, Run, Store, Transaction};

/// Work of more entries or bytes than this is rehearsed first, so that it takes the write lock only
/// if it fits a transaction, and with what it needs read from the disk.
const QUICK_ITEMS: usize = 4096;
const QUICK_BYTES: usize = 8 << 20;

/// A rollback or an undo, for [`Store::revert`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Revert {
    what: What,
    intent: Intent,
    /// Makes even a small one go in steps, of this many entries. For tests.
    pub(crate) step_items: Option<usize>,
}

#[derive(Clone, Debug)]
enum What {
    Rollback(HistoryFilter),
    Undo(BTreeSet<u64>),
}

impl Revert {
    /// As [`Store::rollback`].
    pub fn rollback(filter: &HistoryFilter, intent: &Intent) -> Self {
        Self { what: What::Rollback(filter.clone()), intent: intent.clone(), step_items: None }
    }

    /// As [`Store::undo`].
    pub fn undo(revisions: &[u64], intent: &Intent) -> Self {
        Self {
            what: What::Undo(revisions.iter().copied().collect()),
            intent: intent.clone(),
            step_items: None,
        }
    }

    /// Whether these conflicts keep anything from being reverted.
    fn is_refused_by(&self, report: &Reversal) -> bool {
        matches!(self.what, What::Undo(_)) && report.conflict_count > 0
    }

    fn digest(&self) -> [u8; 32] {
        blake3::hash(format!("{:?}", self.what).as_bytes()).into()
    }
}

impl Store {
    /// Puts back what the matching edits changed in chunks, newest first: type, state and author.
    /// A voxel that no longer has the value that the edit gave it is left, and reported.
    ///
    /// It is one new commit made with `intent`, unless it is [too large](Self::revert) for one.
    ///
    /// # Errors
    /// Those of [`write`](Self::write).
    pub fn rollback(&self, filter: &HistoryFilter, intent: &Intent, run: Run) -> Result<Reversal> {
        self.revert(&Revert::rollback(filter, intent), run, &Job::new())
    }

    /// Puts back all that some commits changed, such as those of one brush stroke. If anything has
    /// changed since, it reports the conflicts and changes nothing. Heads and LODs never conflict.
    /// Records come back with a new version, and a scope that a commit made stays. A commit that
    /// changed no value, such as a fold, is nothing to undo.
    ///
    /// ```
    /// use chunkvault::{Intent, Run, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let edit = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 7))?;
    /// let undone = store.undo(&[edit.revision()], &Intent::edit(), Run::Apply)?;
    /// assert!(undone.conflicts.is_empty() && store.voxel(&world, [1, 2, 3])?.is_none());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` for a revision that is not in the journal, was not recorded or was purged.
    /// `InvalidInput` for one that sealed, reshaped or dropped a scope.
    pub fn undo(&self, revisions: &[u64], intent: &Intent, run: Run) -> Result<Reversal> {
        self.revert(&Revert::undo(revisions, intent), run, &Job::new())
    }

    /// A rollback or an undo that reports its progress and can be cancelled.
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
        let past = self.snapshot()?;
        let mut agenda = match &request.what {
            What::Rollback(filter) => Agenda::of_rollback(&past, filter, job)?,
            What::Undo(revisions) => Agenda::of_undo(&past, revisions, job)?,
        };
        let resumed = Bookmark::find(&past, request.digest())?;
        if resumed.is_none() && request.step_items.is_none() {
            match self.revert_at_once(request, &agenda, run, job) {
                Err(error) if error.kind() == ErrorKind::OverLimit => {}
                outcome => return outcome,
            }
        }
        let mut steps = Steps::new(self, &mut agenda, request, job, resumed);
        if resumed.is_none() && matches!(request.what, What::Undo(_)) {
            let rehearsed = steps.take(Run::Dry)?;
            if request.is_refused_by(&rehearsed) {
                return Ok(Reversal { reverted: 0, ..rehearsed });
            } else if run == Run::Dry {
                return Ok(rehearsed);
            }
        }
        steps.take(run)
    }

    fn revert_at_once(
        &self,
        request: &Revert,
        agenda: &Agenda,
        run: Run,
        job: &Job,
    ) -> Result<Reversal> {
        let work = |tx: &mut Transaction<'_>, job: &Job| {
            let (mut report, total) = (agenda.blank_report.clone(), agenda.items.len() as u64);
            let go_on = |done| job.step("rehearsing", done as u64, total);
            tx.revert_items(agenda, &agenda.items, &mut report, go_on)?;
            if request.is_refused_by(&report) {
                report.reverted = 0;
                tx.abandon();
            }
            Ok(report)
        };
        let bytes: usize = agenda.items.iter().map(|item| item.value_bytes as usize).sum();
        if run == Run::Dry || agenda.items.len() > QUICK_ITEMS || bytes > QUICK_BYTES {
            let rehearsed = self.core.rehearse(&request.intent, |tx| {
                let report = work(tx, job)?;
                tx.prepare().map(|_| report)
            })?;
            if run == Run::Dry || request.is_refused_by(&rehearsed) {
                return Ok(rehearsed);
            }
        }
        // The host's observer is not called under the write lock.
        let (commit, mut report) =
            self.write_as(&request.intent, |tx| work(tx, &Job::new()))?.split();
        if commit.changed() {
            (report.revisions, report.commit) = (vec![commit.revision()], Some(commit));
        }
        Ok(report)
    }
}
