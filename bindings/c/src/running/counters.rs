//! What a server should graph.

use std::mem::MaybeUninit;

use super::milliseconds;
use crate::status::{CvStatus, give, guarded, required};
use crate::store::CvStore;

/// Figures for a server to graph. Totals run from when the store was opened.
#[repr(C)]
pub struct CvCounters {
    revision: u64,
    /// The latest commit that is on the disk.
    durable_revision: u64,
    /// Memory held by commits that are not saved yet, or only in the log.
    pending_bytes: u64,
    /// The age of the oldest such commit, or 0.
    oldest_unsaved_ms: u64,
    /// For how long the oldest snapshot has kept the file from reusing space, or 0.
    oldest_snapshot_ms: u64,
    saves: u64,
    background_failures: u64,
    cache_hits: u64,
    cache_misses: u64,
    cache_entries: u64,
    cache_bytes: u64,
    file_bytes: u64,
    /// The latest commit that is in the bucket, or 0.
    replicated_revision: u64,
    /// For how long the bucket has been behind, or 0.
    replication_lag_ms: u64,
    replicated_bytes: u64,
}

/// The figures as they are now. It reads no row.
#[unsafe(no_mangle)]
pub extern "C" fn cv_counters(
    store: Option<&CvStore>,
    counters: Option<&mut MaybeUninit<CvCounters>>,
) -> CvStatus {
    guarded(|| {
        required!(store, counters);
        let now = store.0.counters();
        let plain = CvCounters {
            revision: now.revision,
            durable_revision: now.durable_revision,
            pending_bytes: now.pending_bytes as u64,
            oldest_unsaved_ms: now.oldest_unsaved.map_or(0, milliseconds),
            oldest_snapshot_ms: now.oldest_snapshot.map_or(0, milliseconds),
            saves: now.saves,
            background_failures: now.background_failures,
            cache_hits: now.cache_hits,
            cache_misses: now.cache_misses,
            cache_entries: now.cache_entries as u64,
            cache_bytes: now.cache_bytes as u64,
            file_bytes: now.file_bytes,
            replicated_revision: now.replicated_revision.unwrap_or(0),
            replication_lag_ms: now.replication_lag.map_or(0, milliseconds),
            replicated_bytes: now.replicated_bytes,
        };
        give(counters, plain)
    })
}

/// Fails with the latest failure of background work other than saving, if there has been one.
#[unsafe(no_mangle)]
pub extern "C" fn cv_background_status(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.background_failure().map_or(Ok(()), Err)?)
    })
}

/// Makes a read-only store look for new commits now.
#[unsafe(no_mangle)]
pub extern "C" fn cv_refresh(store: Option<&CvStore>) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.refresh()?)
    })
}
