//! What a rollback or an undo is to do.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::report::Reversal;
use crate::access::Run;
use crate::error::Result;
use crate::history::filter::HistoryFilter;
use crate::model::Intent;

/// A rollback or an undo, for [`Store::revert`](crate::Store::revert).
#[derive(Clone, Debug)]
#[must_use]
pub struct Revert {
    pub(super) what: What,
    pub(super) intent: Intent,
    pub(super) on_conflict: OnConflict,
    /// Whether records are put back too, and in an undo settings.
    pub(super) takes_records: bool,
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
pub(super) enum What {
    Rollback(Box<HistoryFilter>),
    Undo(BTreeSet<u64>),
}

impl Revert {
    /// As [`Store::rollback`](crate::Store::rollback).
    pub fn rollback(filter: &HistoryFilter, intent: &Intent) -> Self {
        Self {
            what: What::Rollback(filter.clone().into()),
            intent: Intent { is_job: true, ..intent.clone() },
            on_conflict: OnConflict::Skip,
            takes_records: false,
            step_items: None,
        }
    }

    /// As [`Store::undo`](crate::Store::undo).
    pub fn undo(revisions: &[u64], intent: &Intent) -> Self {
        Self {
            what: What::Undo(revisions.iter().copied().collect()),
            intent: Intent { is_job: true, ..intent.clone() },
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
    pub(super) fn judge(&self, report: Reversal, run: Run) -> Result<Reversal> {
        if self.on_conflict != OnConflict::Refuse || report.conflict_count == 0 {
            return Ok(report);
        }
        let report = Reversal { reverted: 0, ..report };
        if run == Run::Dry { Ok(report) } else { Err(report.into_refusal()) }
    }
}
