//! Rollback and undo, with their reports.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::history::{Conflict, Reversal};
use chunkvault::{Error, OnConflict, Revert, Scope};

use super::CvRevisions;
use super::filter::CvHistoryFilter;
use crate::changes::CvCommit;
use crate::elements::CvNameVisitor;
use crate::running::job::{CvJob, job_of, run_of};
use crate::status::{CvStatus, Outcome, free, give, guarded, invalid, required};
use crate::store::CvStore;
use crate::values::{CvBytes, CvIntent, intent_of};
use crate::voxels::shapes::CvPoint;

/// Reports what would be done, and changes nothing.
pub const CV_REVERT_DRY_RUN: u32 = 1;
/// If anything has changed since, changes nothing and fails with `CV_STATUS_CONFLICT`. An undo does this by default.
pub const CV_REVERT_REFUSE: u32 = 2;
/// Leaves what has changed since, and puts back the rest. A rollback does this by default.
pub const CV_REVERT_SKIP: u32 = 4;
/// Puts back what has changed since too.
pub const CV_REVERT_FORCE: u32 = 8;
/// Leaves records and settings as they are now. A rollback does this by default.
pub const CV_REVERT_VOXELS_ONLY: u32 = 16;
/// Puts back records too. An undo does this by default.
pub const CV_REVERT_WITH_RECORDS: u32 = 32;
/// Forces what only unrecorded commits have changed since, such as water, and leaves what others built.
pub const CV_REVERT_FORCE_UNRECORDED: u32 = 64;

/// What a rollback or an undo did, or in a dry run would do.
pub struct CvReversal(Reversal);

/// A reversal's figures.
#[repr(C)]
pub struct CvReversalFields {
    /// Voxel edits, chunk states, records and settings that were put back.
    reverted: u64,
    /// Those that have changed since.
    conflict_count: u64,
    /// Those that had changed since, and were put back by force.
    forced: u64,
    /// The records that the commits changed, and that were not asked to be put back.
    records_left_count: u64,
    /// Commits that match, but whose values were purged.
    purged_commits: u64,
    /// The commits that it made. Undoing them is a redo.
    revisions: CvRevisions,
    /// Whether the time window reaches back into commits that retention has removed.
    reaches_past_journal: bool,
}

/// A voxel, at a world coordinate. A later release may add kinds.
pub const CV_CONFLICT_VOXEL: u8 = 0;
/// The state of the chunk at a chunk coordinate.
pub const CV_CONFLICT_CHUNK_STATE: u8 = 1;
/// The record whose key is the name.
pub const CV_CONFLICT_RECORD: u8 = 2;
/// A palette entry or a setting.
pub const CV_CONFLICT_SETTING: u8 = 3;
/// The scope is sealed now, or was dropped.
pub const CV_CONFLICT_SCOPE: u8 = 4;
/// A voxel's value in the channel with the name.
pub const CV_CONFLICT_CHANNEL: u8 = 5;

/// Something that no longer has the value which the commit at `revision` gave it.
#[repr(C)]
pub struct CvConflict {
    revision: u64,
    /// None for a record, and for a scope that was dropped.
    scope_key: CvBytes,
    name: CvBytes,
    at: CvPoint,
    /// One of the `CV_CONFLICT` values.
    kind: u8,
}

/// Is given each conflict, and returns whether to go on.
pub type CvConflictVisitor =
    Option<extern "C" fn(user: *mut c_void, conflict: &CvConflict) -> bool>;

fn lend(conflict: &Conflict) -> Option<CvConflict> {
    let (kind, &revision, scope, name, at) = match conflict {
        Conflict::Voxel { revision, scope, at, .. } => {
            (CV_CONFLICT_VOXEL, revision, Some(scope), None, *at)
        }
        Conflict::ChunkState { revision, scope, at, .. } => {
            (CV_CONFLICT_CHUNK_STATE, revision, Some(scope), None, at.map(i64::from))
        }
        Conflict::Record { revision, key, .. } => {
            (CV_CONFLICT_RECORD, revision, None, Some(key), [0; 3])
        }
        Conflict::Setting { revision, scope, .. } => {
            (CV_CONFLICT_SETTING, revision, Some(scope), None, [0; 3])
        }
        Conflict::Scope { revision, scope, .. } => {
            (CV_CONFLICT_SCOPE, revision, scope.as_ref(), None, [0; 3])
        }
        Conflict::Channel { revision, scope, channel, at, .. } => {
            (CV_CONFLICT_CHANNEL, revision, Some(scope), Some(channel), *at)
        }
        _ => return None,
    };
    let (scope_key, name) = (CvBytes::lend(scope.map(Scope::key)), CvBytes::lend(name));
    Some(CvConflict { revision, scope_key, name, at: at.into(), kind })
}

fn revert(
    store: &CvStore,
    request: Revert,
    flags: u32,
    job: Option<&CvJob>,
    reversal: &mut Option<Box<CvReversal>>,
) -> Outcome {
    const ABOUT_CONFLICTS: u32 =
        CV_REVERT_REFUSE | CV_REVERT_SKIP | CV_REVERT_FORCE | CV_REVERT_FORCE_UNRECORDED;
    let unsound = || invalid(format!("the flags {flags} are unknown, or contradict each other"));
    let request = match flags & ABOUT_CONFLICTS {
        0 => request,
        CV_REVERT_REFUSE => request.on_conflict(OnConflict::Refuse),
        CV_REVERT_SKIP => request.on_conflict(OnConflict::Skip),
        CV_REVERT_FORCE => request.on_conflict(OnConflict::Force),
        CV_REVERT_FORCE_UNRECORDED => request.on_conflict(OnConflict::ForceUnrecorded),
        _ => return Err(unsound()),
    };
    let request = match flags & !(ABOUT_CONFLICTS | CV_REVERT_DRY_RUN) {
        0 => request,
        CV_REVERT_VOXELS_ONLY => request.voxels_only(),
        CV_REVERT_WITH_RECORDS => request.with_records(),
        _ => return Err(unsound()),
    };
    let run = run_of(flags & CV_REVERT_DRY_RUN != 0);
    let outcome = store.0.revert(&request, run, &job_of(job));
    let report = outcome.as_ref().map_or_else(Error::reversal, Some);
    *reversal = report.map(|report| CvReversal(report.clone()).into());
    Ok(outcome.map(drop)?)
}

/// Puts back what the matching edits changed, newest first. What has changed since is left, and
/// reported. `flags` is a set of `CV_REVERT` values. `intent` and `job` may be null.
///
/// `reversal` becomes the report, also of a refusal with `CV_STATUS_CONFLICT`. After any other failure it is null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_revert_rollback(
    store: Option<&CvStore>,
    filter: Option<&CvHistoryFilter>,
    flags: u32,
    intent: Option<&CvIntent>,
    job: Option<&CvJob>,
    reversal: Option<&mut MaybeUninit<Option<Box<CvReversal>>>>,
) -> CvStatus {
    guarded(|| {
        required!(reversal);
        let reversal = reversal.write(None);
        required!(store, filter);
        let request = Revert::rollback(&filter.0, &intent_of(intent)?);
        revert(store, request, flags, job, reversal)
    })
}

/// Puts back all that some commits changed. If any of it has changed since, by default nothing changes
/// and the status is `CV_STATUS_CONFLICT`. The other arguments are as for `cv_revert_rollback`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_undo(
    store: Option<&CvStore>,
    revisions: CvRevisions,
    flags: u32,
    intent: Option<&CvIntent>,
    job: Option<&CvJob>,
    reversal: Option<&mut MaybeUninit<Option<Box<CvReversal>>>>,
) -> CvStatus {
    guarded(|| {
        required!(reversal);
        let reversal = reversal.write(None);
        required!(store);
        let request = Revert::undo(revisions.get()?, &intent_of(intent)?);
        revert(store, request, flags, job, reversal)
    })
}

/// A reversal's figures. The revisions are valid until it is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cv_reversal_fields(
    reversal: Option<&CvReversal>,
    fields: Option<&mut MaybeUninit<CvReversalFields>>,
) -> CvStatus {
    guarded(|| {
        required!(reversal, fields);
        let done = &reversal.0;
        let lent = CvReversalFields {
            reverted: done.reverted,
            conflict_count: done.conflict_count,
            forced: done.forced,
            records_left_count: done.records_left_count,
            purged_commits: done.purged_commits,
            revisions: CvRevisions::lend(&done.revisions),
            reaches_past_journal: done.reaches_past_journal,
        };
        give(fields, lent)
    })
}

/// A handle of your own to the last commit that it made, to wait until all is durable. Null if it made none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_reversal_commit(reversal: Option<&CvReversal>) -> Option<Box<CvCommit>> {
    reversal?.0.commit.clone().map(|commit| CvCommit(commit).into())
}

/// Visits the first 10,000 conflicts.
#[unsafe(no_mangle)]
pub extern "C" fn cv_reversal_conflicts(
    reversal: Option<&CvReversal>,
    visit: CvConflictVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(reversal, visit);
        reversal.0.conflicts.iter().filter_map(lend).all(|conflict| visit(user, &conflict));
        Ok(())
    })
}

/// Visits the keys of the first 10,000 records that were left.
#[unsafe(no_mangle)]
pub extern "C" fn cv_reversal_records_left(
    reversal: Option<&CvReversal>,
    visit: CvNameVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(reversal, visit);
        reversal.0.records_left.iter().all(|key| visit(user, &CvBytes::lend(Some(key))));
        Ok(())
    })
}

/// Frees a reversal.
#[unsafe(no_mangle)]
pub extern "C" fn cv_reversal_free(reversal: Option<Box<CvReversal>>) {
    free(reversal);
}
