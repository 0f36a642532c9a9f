//! Commits: their durability, and the feed of what they changed.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicPtr;
use std::time::Duration;

use chunkvault::Commit;
use chunkvault::history::{Change, Subject};

use crate::status::{CvStatus, Failure, free, give, guarded, required};
use crate::store::CvStore;
use crate::values::{CvBuffer, CvBytes, CvCoord, CvText, buffer};

/// The receipt of a transaction. Freeing it changes nothing: the commit is saved all the same.
pub struct CvCommit(pub(crate) Commit);

/// Is told how the wait for a commit ended, on a thread of the store's, where `cv_last_error` works.
pub type CvDurableCallback = Option<extern "C" fn(user: *mut c_void, status: CvStatus)>;

/// The commit's revision. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_revision(commit: Option<&CvCommit>) -> u64 {
    commit.map_or(0, |commit| commit.0.revision())
}

/// Whether the transaction changed anything. If not, its revision is 0, and undoing that does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_changed(commit: Option<&CvCommit>) -> bool {
    commit.is_some_and(|commit| commit.0.changed())
}

/// Starts saving at once, and waits until the commit would survive a power cut, or an attempt to save
/// it fails. A `timeout_ms` of `UINT64_MAX` waits for good. One of 0 only asks, and hurries nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_wait_durable(commit: Option<&CvCommit>, timeout_ms: u64) -> CvStatus {
    guarded(|| {
        required!(commit);
        if timeout_ms > 0 {
            return Ok(commit.0.wait_durable_for(Duration::from_millis(timeout_ms))?);
        }
        match commit.0.is_durable()? {
            true => Ok(()),
            false => Err(Failure(CvStatus::TimedOut, "the commit is not durable yet".into())),
        }
    })
}

/// Calls `callback` once, with what a wait would return, unless this call itself fails.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_on_durable(
    commit: Option<&CvCommit>,
    callback: CvDurableCallback,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(commit, callback);
        // Only the caller looks behind the pointer, and has asked for another thread.
        let user = AtomicPtr::new(user);
        Ok(commit
            .0
            .on_durable(move |outcome| callback(user.into_inner(), guarded(|| Ok(outcome?))))?)
    })
}

/// Frees a receipt.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_free(commit: Option<Box<CvCommit>>) {
    free(commit);
}

/// A change to a chunk. A later release may add subjects; skip those that you do not know.
pub const CV_SUBJECT_CHUNK: u8 = 0;
/// A change to a record.
pub const CV_SUBJECT_RECORD: u8 = 1;
/// A change to a scope. A drop stands for all its chunks and records.
pub const CV_SUBJECT_SCOPE: u8 = 2;

/// One thing that a commit wrote or deleted.
#[repr(C)]
pub struct CvChange {
    revision: u64,
    /// UTC milliseconds.
    time: i64,
    /// Counts only with `has_actor`.
    actor: u64,
    /// The key of the record, or else of the scope.
    key: CvBytes,
    /// For a chunk.
    at: CvCoord,
    /// One of the `CV_SUBJECT` values.
    subject: u8,
    has_actor: bool,
    deleted: bool,
}

/// Is given each change, and returns whether to go on.
pub type CvChangeVisitor = Option<extern "C" fn(user: *mut c_void, change: &CvChange) -> bool>;

fn lend(Change { commit, subject, deleted, .. }: &Change) -> Option<CvChange> {
    let (subject, key, at) = match subject {
        Subject::Chunk { scope, at, .. } => (CV_SUBJECT_CHUNK, scope.key(), *at),
        Subject::Record { key, .. } => (CV_SUBJECT_RECORD, &**key, [0; 3]),
        Subject::Scope { key, .. } => (CV_SUBJECT_SCOPE, &**key, [0; 3]),
        _ => return None,
    };
    let (actor, has_actor) = (commit.actor.unwrap_or_default(), commit.actor.is_some());
    Some(CvChange {
        revision: commit.revision,
        time: commit.time,
        actor,
        key: CvBytes::lend(Some(key)),
        at: at.into(),
        subject,
        has_actor,
        deleted: *deleted,
    })
}

/// Visits the changes after a cursor, oldest first. `next` becomes the text of the cursor after the
/// last one visited. A null `cursor` stands for now, which is how to get the first.
#[unsafe(no_mangle)]
pub extern "C" fn cv_changes(
    store: Option<&CvStore>,
    cursor: CvText,
    visit: CvChangeVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, visit, next);
        let snapshot = store.0.snapshot()?;
        let mut feed = snapshot
            .changes(&cursor.optional("cursor")?.map_or(Ok(snapshot.feed_cursor()), str::parse)?)?;
        while let Some(change) = feed.next().transpose()?
            && lend(&change).is_none_or(|change| visit(user, &change))
        {}
        give(next, buffer(Some(feed.cursor().to_string())))
    })
}
