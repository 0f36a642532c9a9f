//! How much of the journal is kept.

use std::mem::MaybeUninit;
use std::time::Duration;

use chunkvault::Retention;

use super::filter::CvHistoryFilter;
use crate::running::job::{CvJob, job_of, run_of};
use crate::running::milliseconds;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, required};
use crate::store::CvStore;
use crate::transaction::{CvTransaction, within};

/// The bounds past which the oldest commits go. 0 is no bound. A new store keeps 1 GiB.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvRetention {
    max_age_ms: u64,
    max_bytes: u64,
}

/// The stored retention, and the size of the journal as it counts that.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_retention(
    snapshot: Option<&CvSnapshot>,
    retention: Option<&mut MaybeUninit<CvRetention>>,
    journal_bytes: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, retention, journal_bytes);
        let stored = snapshot.0.retention()?;
        let max_age_ms = stored.max_age.map_or(0, |age| milliseconds(age).max(1));
        give(
            retention,
            CvRetention { max_age_ms, max_bytes: stored.max_bytes.map_or(0, |bytes| bytes.max(1)) },
        )?;
        give(journal_bytes, snapshot.0.journal_bytes()?)
    })
}

/// Stores a retention, which is applied in the background.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_retention(
    tx: Option<&mut CvTransaction<'_, '_>>,
    retention: CvRetention,
) -> CvStatus {
    within(tx, |tx| {
        let bound = |value| (1..u64::MAX).contains(&value).then_some(value);
        let mut new = Retention::default();
        new.max_age = bound(retention.max_age_ms).map(Duration::from_millis);
        new.max_bytes = bound(retention.max_bytes);
        Ok(tx.set_retention(new)?)
    })
}

/// Strips the values from the commits that match by actor, cause and time, and counts those commits.
/// It changes no voxel. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_purge(
    store: Option<&CvStore>,
    filter: Option<&CvHistoryFilter>,
    dry_run: bool,
    job: Option<&CvJob>,
    commits: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(store, filter, commits);
        give(commits, store.0.purge(&filter.0, run_of(dry_run), &job_of(job))?.commits)
    })
}

/// Forgets the fences of the records that were deleted before a time, and counts them. The store does that
/// by itself after a week. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_purge_delete_markers(
    store: Option<&CvStore>,
    before: i64,
    dry_run: bool,
    job: Option<&CvJob>,
    markers: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    guarded(|| {
        required!(store, markers);
        give(markers, store.0.purge_delete_markers(before, run_of(dry_run), &job_of(job))?)
    })
}
