//! Compacting a store, and backing up a snapshot.

use chunkvault::maintenance::{Packing, backup};

use super::job::{CvJob, job_of};
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, guarded, required};
use crate::store::CvStore;
use crate::values::CvText;

/// Gives the file's free space back while commits go on. Call it on a thread that can wait. With `dense`
/// the file is about half the size, and slower to read. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_compact(
    store: Option<&CvStore>,
    dense: bool,
    job: Option<&CvJob>,
) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.compact(packing(dense), &job_of(job))?)
    })
}

/// As `cv_backup`, of any snapshot, such as a save point. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_backup(
    snapshot: Option<&CvSnapshot>,
    path: CvText,
    dense: bool,
    job: Option<&CvJob>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot);
        Ok(backup(&snapshot.0, path.get("path")?, packing(dense), &job_of(job)).map(drop)?)
    })
}

fn packing(dense: bool) -> Packing {
    if dense { Packing::Dense } else { Packing::Unchanged }
}
