//! Rollback and undo. Both compare values, so they work across folds and many levels deep.

mod agenda;
mod bookmark;
mod chunks;
mod entries;
mod items;
mod later;
mod patches;
mod records;
mod report;
mod steps;
mod survey;
mod types;

use std::collections::BTreeSet;
use std::fmt::Debug;

use crate::access::Transaction;
use crate::error::{ErrorKind, Result};
use crate::history::filter::HistoryFilter;
use crate::job::Job;
use crate::model::Intent;
use crate::store::{Run, Store};
use agenda::Agenda;
use bookmark::Bookmarks;
use steps::Steps;

pub use report::{Conflict, Reversal};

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
    on_conflict: OnConflict,
    /// Whether records are put back too, and in an undo settings.
    takes_records: bool,
    /// Makes even a small one go in steps, of this many entries. For tests.
    pub(crate) step_items: Option<usize>,
}

/// What a rollback or an undo does about things that have changed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnConflict {
    /// Change nothing at all, and fail with `Conflict` and [the report](crate::Error::reversal). An undo
    /// does this by default.
    Refuse,
    /// Leave and report them, and put back the rest. A rollback does this by default.
    Skip,
    /// Put them back too, and count them as [`forced`](Reversal::forced). Only a scope that is
    /// sealed or dropped, a record that would carry itself, and items that came since are still left.
    Force,
    /// As `Force` where only commits that were not [recorded](Intent::recorded) have changed them, such
    /// as flowing water. As `Skip` where a recorded one has, such as another player's.
    ForceUnrecorded,
}

#[derive(Clone, Debug)]
enum What {
    Rollback(Box<HistoryFilter>),
    Undo(BTreeSet<u64>),
}

impl Revert {
    /// As [`Store::rollback`].
    pub fn rollback(filter: &HistoryFilter, intent: &Intent) -> Self {
        Self {
            what: What::Rollback(filter.clone().into()),
            intent: intent.clone(),
            on_conflict: OnConflict::Skip,
            takes_records: false,
            step_items: None,
        }
    }

    /// As [`Store::undo`].
    pub fn undo(revisions: &[u64], intent: &Intent) -> Self {
        Self {
            what: What::Undo(revisions.iter().copied().collect()),
            intent: intent.clone(),
            on_conflict: OnConflict::Refuse,
            takes_records: true,
            step_items: None,
        }
    }

    /// Chooses what happens where something has changed since.
    ///
    /// ```
    /// use chunkvault::{Brush, Intent, Job, OnConflict, Revert, Run, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0; 3], &[1; 4096]))?;
    /// let blast = store.write(|tx| tx.fill(&world, Brush::sphere([8; 3], 5), 0))?;
    /// store.write_as(&Intent::edit().recorded(false), |tx| tx.set_voxel(&world, [8; 3], 9))?; // water
    ///
    /// let undo = Revert::undo(&[blast.revision()], &Intent::edit()).on_conflict(OnConflict::Force);
    /// assert_eq!(store.revert(&undo, Run::Apply, &Job::new())?.forced, 1);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn on_conflict(self, on_conflict: OnConflict) -> Self {
        Self { on_conflict, ..self }
    }

    /// Puts back chunks alone, and leaves records and settings as they are now. A rollback does
    /// that by default. Use it to undo an edit that was committed with the player's record.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let player = Record::new("player:7", "Player");
    /// let edit = store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 5).and(tx.save_record(&player)))?;
    /// let undo = Revert::undo(&[edit.revision()], &Intent::edit()).voxels_only();
    /// assert_eq!(store.revert(&undo, Run::Apply, &Job::new())?.records_left, ["player:7"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn voxels_only(self) -> Self {
        Self { takes_records: false, ..self }
    }

    /// Puts back records too, as an undo does by default. If a rollback's filter names a place or
    /// types, it takes the commits that changed a matching voxel or a record there, but not those of their
    /// records that were in chunks elsewhere.
    ///
    /// Elements with minted ids go by their ids, so that each is in one record afterwards, also where a
    /// record has changed since or is elsewhere.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let griefing = HistoryFilter::new().actor(13);
    /// let with_chests = Revert::rollback(&griefing, &Intent::edit()).with_records();
    /// store.revert(&with_chests, Run::Apply, &Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_records(self) -> Self {
        Self { takes_records: true, ..self }
    }

    /// Fails if the conflicts keep anything from being reverted. A dry run only reports that.
    fn judge(&self, report: Reversal, run: Run) -> Result<Reversal> {
        if self.on_conflict != OnConflict::Refuse || report.conflict_count == 0 {
            return Ok(report);
        }
        let report = Reversal { reverted: 0, ..report };
        if run == Run::Dry { Ok(report) } else { Err(report.into_refusal()) }
    }
}

impl Store {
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
        let past = self.snapshot()?;
        let mut agenda = match &request.what {
            What::Rollback(filter) => Agenda::new(&past, request).of_rollback(filter, job)?,
            What::Undo(revisions) => Agenda::new(&past, request).of_undo(revisions, job)?,
        };
        let holders = agenda.survey_items(job)?;
        let oldest = agenda.items.iter().rfind(|item| !item.thing.is_chunk());
        if let (OnConflict::ForceUnrecorded, Some(oldest)) = (request.on_conflict, oldest) {
            agenda.recorded_later = past.recorded_after(&agenda, oldest.revision)?;
        }
        let bookmarks = Bookmarks::find(&agenda, request)?;
        let is_resumed = bookmarks.is_resumed;
        if !is_resumed && request.step_items.is_none() {
            match self.revert_at_once(request, &agenda, &bookmarks, run, job) {
                Err(error) if error.kind() == ErrorKind::OverLimit => {}
                outcome => return outcome,
            }
        }
        let mut steps = Steps::new(self, &mut agenda, holders, request, job, bookmarks);
        if !is_resumed && request.on_conflict == OnConflict::Refuse {
            let rehearsed = request.judge(steps.take(Run::Dry)?, run)?;
            if run == Run::Dry {
                return Ok(rehearsed);
            }
        }
        steps.take(run)
    }

    fn revert_at_once(
        &self,
        request: &Revert,
        agenda: &Agenda,
        bookmarks: &Bookmarks,
        run: Run,
        job: &Job,
    ) -> Result<Reversal> {
        let work = |tx: &mut Transaction<'_>, job: &Job| {
            let (mut report, total) = (agenda.blank_report.clone(), agenda.items.len() as u64);
            let go_on = |done| job.step("rehearsing", done as u64, total);
            tx.revert_items(agenda, &agenda.items, &mut report, go_on)?;
            bookmarks.remove_outdated(tx);
            request.judge(report, run)
        };
        let bytes: usize = agenda.items.iter().map(|item| item.value_bytes as usize).sum();
        if run == Run::Dry || agenda.items.len() > QUICK_ITEMS || bytes > QUICK_BYTES {
            let rehearsed = self.core.rehearse(&request.intent, |tx| {
                let report = work(tx, job)?;
                tx.prepare().map(|_| report)
            })?;
            if run == Run::Dry {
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
