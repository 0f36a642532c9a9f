//! Listing edits and commits.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::Voxel;
use chunkvault::history::{CommitInfo, Edit, RecordEdit};

use super::filter::CvHistoryFilter;
use super::visit_from;
use crate::record_handle::CvRecord;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, guarded, required};
use crate::values::{CvBuffer, CvBytes, CvCoord, CvText, CvVoxel};
use crate::voxels::shapes::CvPoint;

/// Who made a commit, when and why.
#[repr(C)]
pub struct CvCommitInfo {
    revision: u64,
    /// UTC milliseconds.
    time: i64,
    /// Counts only with `has_actor`.
    actor: u64,
    /// May be none.
    cause: CvBytes,
    has_actor: bool,
}

impl CvCommitInfo {
    fn lend(commit: &CommitInfo) -> Self {
        Self {
            revision: commit.revision,
            time: commit.time,
            actor: commit.actor.unwrap_or_default(),
            cause: CvBytes::lend(commit.cause.as_ref()),
            has_actor: commit.actor.is_some(),
        }
    }
}

/// A change of one voxel.
#[repr(C)]
pub struct CvEdit {
    commit: CvCommitInfo,
    scope_key: CvBytes,
    at: CvPoint,
    /// Counts only with `has_before`.
    before: CvVoxel,
    /// Counts only with `has_after`.
    after: CvVoxel,
    /// The name of the channel whose value changed, or none for an edit of the voxel itself.
    channel: CvBytes,
    channel_before: u32,
    channel_after: u32,
    has_before: bool,
    has_after: bool,
}

impl CvEdit {
    fn lend(edit: &Edit) -> Self {
        let voxel = |voxel: &Option<Voxel>| CvVoxel::lend(voxel.as_ref().unwrap_or(&0.into()));
        let channel = edit.channel.as_ref();
        Self {
            commit: CvCommitInfo::lend(&edit.commit),
            scope_key: CvBytes::lend(Some(edit.scope.key())),
            at: edit.at().into(),
            before: voxel(&edit.before),
            after: voxel(&edit.after),
            channel: CvBytes::lend(channel.map(|channel| &*channel.name)),
            channel_before: channel.map_or(0, |channel| channel.before),
            channel_after: channel.map_or(0, |channel| channel.after),
            has_before: edit.before.is_some(),
            has_after: edit.after.is_some(),
        }
    }
}

/// Is given each edit, and returns whether to go on.
pub type CvEditVisitor = Option<extern "C" fn(user: *mut c_void, edit: &CvEdit) -> bool>;
/// Is given each commit, and returns whether to go on.
pub type CvCommitVisitor = Option<extern "C" fn(user: *mut c_void, commit: &CvCommitInfo) -> bool>;

/// Visits the voxel edits that match, newest first. `next` becomes the text of a cursor after the
/// last one visited, to give as `after` for the next page. Both may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_history(
    snapshot: Option<&CvSnapshot>,
    filter: Option<&CvHistoryFilter>,
    after: CvText,
    visit: CvEditVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, filter, visit);
        visit_from(snapshot.0.history(&filter.0), after, next, |edit| {
            visit(user, &CvEdit::lend(&edit))
        })
    })
}

/// As `cv_snapshot_history`, for the commits that can still be undone: an editor's undo list.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_commits(
    snapshot: Option<&CvSnapshot>,
    filter: Option<&CvHistoryFilter>,
    after: CvText,
    visit: CvCommitVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, filter, visit);
        let commits = snapshot.0.commits(&filter.0);
        visit_from(commits, after, next, |commit| visit(user, &CvCommitInfo::lend(&commit)))
    })
}

/// A change of one record.
#[repr(C)]
pub struct CvRecordEdit {
    commit: CvCommitInfo,
    key: CvBytes,
    /// The scope or hosted grid that it was in, or else was created in.
    scope_key: CvBytes,
    /// The record as it was, or null if the commit created it. It is lent for the visit.
    before: *const CvRecord,
    /// Counts only with `has_chunk`.
    chunk: CvCoord,
    has_chunk: bool,
    deleted: bool,
}

/// Is given each change of a record, and returns whether to go on.
pub type CvRecordEditVisitor =
    Option<extern "C" fn(user: *mut c_void, edit: &CvRecordEdit) -> bool>;

/// As `cv_snapshot_history`, for the changes of records. A place matches where one was and where it went.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_record_history(
    snapshot: Option<&CvSnapshot>,
    filter: Option<&CvHistoryFilter>,
    after: CvText,
    visit: CvRecordEditVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, filter, visit);
        visit_from(snapshot.0.record_history(&filter.0), after, next, |edit| {
            let RecordEdit { commit, key, before, deleted, scope, chunk, .. } = edit;
            let before = before.map(CvRecord::new);
            let lent = CvRecordEdit {
                commit: CvCommitInfo::lend(&commit),
                key: CvBytes::lend(Some(&key)),
                scope_key: CvBytes::lend(Some(scope.key())),
                before: before.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
                chunk: chunk.unwrap_or_default().into(),
                has_chunk: chunk.is_some(),
                deleted,
            };
            visit(user, &lent)
        })
    })
}
