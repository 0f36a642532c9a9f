//! Reading chunks and records at one revision.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::{Area, Place, Snapshot};

use crate::chunks::{CvChunk, CvChunkVisitor, visit_all};
use crate::record_handle::CvRecord;
use crate::records::CvRecordVisitor;
use crate::status::{CvStatus, free, give, guarded, invalid, required};
use crate::store::{CvScope, CvStore};
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBuffer, CvCoord, CvText, buffer};

/// The whole store at one revision. Free it soon: the file cannot reuse the space that it reads.
pub struct CvSnapshot(pub(crate) Snapshot);

/// Takes a snapshot of the latest commit. It copies nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot(
    store: Option<&CvStore>,
    snapshot: Option<&mut MaybeUninit<Box<CvSnapshot>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, snapshot);
        give(snapshot, CvSnapshot(store.0.snapshot()?).into())
    })
}

/// The store with this transaction's writes so far, for the reads that a transaction does not have.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_snapshot(
    tx: Option<&mut CvTransaction<'_, '_>>,
    snapshot: Option<&mut MaybeUninit<Box<CvSnapshot>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(snapshot);
        give(snapshot, CvSnapshot(tx.snapshot()).into())
    })
}

/// The snapshot's revision. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_revision(snapshot: Option<&CvSnapshot>) -> u64 {
    snapshot.map_or(0, |snapshot| snapshot.0.revision())
}

/// The text of the cursor from which `cv_changes` lists all that comes after the snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_feed_cursor(
    snapshot: Option<&CvSnapshot>,
    cursor: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, cursor);
        give(cursor, buffer(Some(snapshot.0.feed_cursor().to_string())))
    })
}

/// Frees a snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_free(snapshot: Option<Box<CvSnapshot>>) {
    free(snapshot);
}

/// As `cv_chunk`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_chunk(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    chunk: Option<&mut MaybeUninit<Option<Box<CvChunk>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, chunk);
        give(chunk, snapshot.0.chunk(&scope.0, at.into())?.map(|found| CvChunk(found).into()))
    })
}

/// Visits the chunks in a box, in storage order, without making them resident.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_chunks_in_box(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    corner: CvCoord,
    opposite: CvCoord,
    visit: CvChunkVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        let chunks = snapshot.0.chunks(&scope.0, Area::new(corner.into(), opposite.into()));
        visit_all(chunks, |chunk| visit(user, &CvChunk(chunk)))
    })
}

/// As `cv_chunk_state`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_chunk_state(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    state: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, state);
        give(state, buffer(snapshot.0.chunk_state(&scope.0, at.into())?))
    })
}

/// Reads one LOD level. `data` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_lod(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    level: u32,
    is_stale: Option<&mut MaybeUninit<bool>>,
    data: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, is_stale, data);
        let lod = snapshot.0.lods(&scope.0, at.into(), level..=level)?.pop();
        let head = snapshot.0.head(&scope.0, at.into())?;
        give(is_stale, lod.as_ref().zip(head).is_some_and(|(lod, head)| lod.is_stale(&head)))?;
        give(data, buffer(lod.as_ref().map(|lod| lod.data())))
    })
}

/// As `cv_record`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_record(
    snapshot: Option<&CvSnapshot>,
    key: CvText,
    record: Option<&mut MaybeUninit<Option<Box<CvRecord>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, record);
        give(record, snapshot.0.record(key.get("key")?)?.map(|found| CvRecord::new(found).into()))
    })
}

/// Visits the records in a box of chunks. Their cargo is not among them.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_records_in_box(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    corner: CvCoord,
    opposite: CvCoord,
    visit: CvRecordVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, visit);
        let records =
            snapshot.0.records_in_area(&scope.0, Area::new(corner.into(), opposite.into()));
        visit_all(records, |record| visit(user, &CvRecord::new(record)))
    })
}

/// Visits the records in a container of a scope, or those that a carrier carries. One of
/// `container_id` and `carrier_key` is null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_records_in(
    snapshot: Option<&CvSnapshot>,
    scope_key: CvText,
    container_id: CvText,
    carrier_key: CvText,
    visit: CvRecordVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let scope_key = scope_key.get("scope_key")?;
        let place =
            match (container_id.optional("container_id")?, carrier_key.optional("carrier_key")?) {
                (Some(container), None) => Place::container(scope_key, container),
                (None, Some(carrier)) => Place::carried(scope_key, carrier),
                _ => return Err(invalid("give either `container_id` or `carrier_key`")),
            };
        visit_all(snapshot.0.records_in(&[place]), |record| visit(user, &CvRecord::new(record)))
    })
}

/// Visits the records of a scope, or with a null `scope` those of the whole store. `after` and `next`
/// are as for `cv_snapshot_history`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_records(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    after: CvText,
    visit: CvRecordVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let records =
            scope.map_or_else(|| snapshot.0.all_records(), |scope| snapshot.0.records(&scope.0));
        crate::history::visit_from(records, after, next, |record| {
            visit(user, &CvRecord::new(record))
        })
    })
}

/// Visits the records whose keys begin with a prefix, ordered by key. `after` and `next` are as for
/// `cv_snapshot_history`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_records_with_prefix(
    snapshot: Option<&CvSnapshot>,
    prefix: CvText,
    after: CvText,
    visit: CvRecordVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let records = snapshot.0.records_with_prefix(prefix.get("prefix")?);
        crate::history::visit_from(records, after, next, |record| {
            visit(user, &CvRecord::new(record))
        })
    })
}

/// Visits the records of one kind, ordered by key. `after` and `next` are as for
/// `cv_snapshot_history`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_records_of_kind(
    snapshot: Option<&CvSnapshot>,
    kind: CvText,
    after: CvText,
    visit: CvRecordVisitor,
    user: *mut c_void,
    next: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let records = snapshot.0.records_of_kind(kind.get("kind")?);
        crate::history::visit_from(records, after, next, |record| {
            visit(user, &CvRecord::new(record))
        })
    })
}
