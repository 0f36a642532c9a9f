//! A scope as an editor's cache of a remote world.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::SyncState;

use crate::chunks::visit_all;
use crate::running::job::{CvJob, job_of};
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBuffer, CvBytes, CvCoord, buffer};
use crate::voxels::pages::CvChunkUpdate;

/// There is no chunk here, and nothing is known of the remote's.
pub const CV_SYNC_UNKNOWN: u8 = 0;
/// The chunk is as the remote had it.
pub const CV_SYNC_IN_SYNC: u8 = 1;
/// Neither side has a chunk here.
pub const CV_SYNC_REMOTE_EMPTY: u8 = 2;
/// The chunk was made, changed or deleted here since.
pub const CV_SYNC_DIRTY: u8 = 3;

/// Is given each coordinate, and returns whether to go on.
pub type CvCoordVisitor = Option<extern "C" fn(user: *mut c_void, at: &CvCoord) -> bool>;

/// Says that a scope holds only some of a remote world, so that what it lacks counts as unknown.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_partial(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    partial: bool,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.set_partial(&scope.0, partial)?)
    })
}

/// Stores the remote's chunk, or with a null `chunk` that it has none, with the remote's tag.
/// Fails with `CV_STATUS_CONFLICT` if the chunk is dirty. A scope that has no chunks yet becomes partial.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_fill_from_remote(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    chunk: Option<&CvChunkUpdate>,
    tag: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        let (chunk, tag) = (chunk.map(CvChunkUpdate::get), tag.get()?.unwrap_or_default());
        Ok(tx.fill_from_remote(&scope.0, at.into(), chunk, tag)?)
    })
}

/// Says that the remote now has the chunk as it is here, under this tag. For a dirty chunk, first
/// `cv_tx_require` the revision that was uploaded.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_mark_in_sync(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    tag: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.mark_in_sync(&scope.0, at.into(), tag.get()?.unwrap_or_default())?)
    })
}

/// `state` becomes one of the `CV_SYNC` values, and `tag` the remote's last one, or null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_sync_state(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    state: Option<&mut MaybeUninit<u8>>,
    tag: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, state, tag);
        let (code, last) = match snapshot.0.sync_state(&scope.0, at.into())? {
            SyncState::InSync { tag } => (CV_SYNC_IN_SYNC, Some(tag)),
            SyncState::RemoteEmpty { tag } => (CV_SYNC_REMOTE_EMPTY, Some(tag)),
            SyncState::Dirty { tag } => (CV_SYNC_DIRTY, tag),
            _ => (CV_SYNC_UNKNOWN, None),
        };
        give(state, code).and(give(tag, buffer(last)))
    })
}

/// Visits the chunks to upload, deletions included.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_dirty_chunks(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    visit: CvCoordVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        visit_all(snapshot.0.dirty_chunks(&scope.0), |at| visit(user, &at.into()))
    })
}

/// Removes chunks that are in sync, farthest first, down to a size, and counts them. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_evict(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    centre: CvCoord,
    keep_bytes: u64,
    job: Option<&CvJob>,
    evicted: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, evicted);
        give(evicted, store.0.evict(&scope.0, centre.into(), keep_bytes, &job_of(job))?)
    })
}
