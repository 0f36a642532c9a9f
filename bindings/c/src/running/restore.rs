//! Bringing back a scope, a box or a record from a save point or a backup.

use std::mem::MaybeUninit;

use chunkvault::Area;
use chunkvault::maintenance::{Transferred, restore_record, restore_scope};

use super::job::{CvJob, job_of, run_of};
use crate::history::CvRevisions;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, free, give, guarded, required};
use crate::store::CvStore;
use crate::values::{CvCoord, CvIntent, CvText, intent_of};

/// What a restore did, or in a dry run would do.
pub struct CvRestored(Transferred);

/// Its figures.
#[repr(C)]
pub struct CvRestoredCounts {
    /// Those that were written.
    chunks: u64,
    records: u64,
    /// Those of the store that were overwritten or deleted.
    chunks_replaced: u64,
    records_replaced: u64,
    /// Its commits, to undo together. They are valid until the report is freed.
    revisions: CvRevisions,
}

/// Puts a scope back as `source` has it, or with `has_box` only a box of chunks, with their records. It goes
/// in steps that let other commits through, and can be undone. `intent` and `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_restore_scope(
    source: Option<&CvSnapshot>,
    store: Option<&CvStore>,
    scope_key: CvText,
    has_box: bool,
    corner: CvCoord,
    opposite: CvCoord,
    intent: Option<&CvIntent>,
    dry_run: bool,
    job: Option<&CvJob>,
    restored: Option<&mut MaybeUninit<Box<CvRestored>>>,
) -> CvStatus {
    guarded(|| {
        required!(source, store, restored);
        let (key, area) = (
            scope_key.get("scope_key")?,
            has_box.then(|| Area::new(corner.into(), opposite.into())),
        );
        let done = restore_scope(
            &source.0,
            &store.0,
            key,
            area,
            &intent_of(intent)?,
            run_of(dry_run),
            &job_of(job),
        )?;
        give(restored, CvRestored(done).into())
    })
}

/// Puts one record back with all that it carried, in one commit. `intent` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_restore_record(
    source: Option<&CvSnapshot>,
    store: Option<&CvStore>,
    key: CvText,
    intent: Option<&CvIntent>,
    dry_run: bool,
    restored: Option<&mut MaybeUninit<Box<CvRestored>>>,
) -> CvStatus {
    guarded(|| {
        required!(source, store, restored);
        let done = restore_record(
            &source.0,
            &store.0,
            key.get("key")?,
            &intent_of(intent)?,
            run_of(dry_run),
        )?;
        give(restored, CvRestored(done).into())
    })
}

/// The figures of a restore.
#[unsafe(no_mangle)]
pub extern "C" fn cv_restored_counts(
    restored: Option<&CvRestored>,
    counts: Option<&mut MaybeUninit<CvRestoredCounts>>,
) -> CvStatus {
    guarded(|| {
        required!(restored, counts);
        let Transferred { chunks, records, chunks_replaced, records_replaced, .. } = restored.0;
        let revisions = CvRevisions::lend(&restored.0.revisions);
        give(
            counts,
            CvRestoredCounts { chunks, records, chunks_replaced, records_replaced, revisions },
        )
    })
}

/// Frees the report of a restore.
#[unsafe(no_mangle)]
pub extern "C" fn cv_restored_free(restored: Option<Box<CvRestored>>) {
    free(restored);
}
