//! Reading and writing by box and brush.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::Leave;
use chunkvault::boxes::Gaps;

use super::fields::{CvField, narrowed, with_field};
use super::shapes::{CvBrush, CvVoxelBox};
use crate::arrays::{CvIn, CvOut};
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, give_if_asked, guarded, invalid, required};
use crate::store::CvStore;
use crate::transaction::{CvTransaction, within};
use crate::values::CvCoord;

/// A cell for which a read of a box has no values. Its voxels read as 0, or as a channel's default, but
/// for those that reached in.
#[repr(C)]
pub struct CvGap {
    at: CvCoord,
    /// Whether it is ungenerated or unknown. Otherwise only the disk knows.
    is_absent: bool,
}

/// Is given each gap of a read, and returns whether to go on. It may be null.
pub type CvGapVisitor = Option<extern "C" fn(user: *mut c_void, gap: &CvGap) -> bool>;

fn visit_gaps(gaps: &Gaps, visit: CvGapVisitor, user: *mut c_void) {
    let Some(visit) = visit else { return };
    let absent = gaps.absent().iter().map(|at| (at, true));
    absent
        .chain(gaps.not_loaded().iter().map(|at| (at, false)))
        .all(|(&at, is_absent)| visit(user, &CvGap { at: at.into(), is_absent }));
}

/// Reads a box, with the overrides applied and all from one revision. The chunks become resident.
#[unsafe(no_mangle)]
pub extern "C" fn cv_read_box(
    store: Option<&CvStore>,
    field: Option<&CvField>,
    voxels: Option<&CvVoxelBox>,
    mut values: CvOut,
    bytes: usize,
    visit: CvGapVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(store, field, voxels);
        let gaps = with_field!(field, |own| store.0.read_box(
            own,
            voxels.into(),
            values.get("values", bytes)?
        ))?;
        visit_gaps(&gaps, visit, user);
        Ok(())
    })
}

/// As `cv_read_box`, but never touches the disk. `is_loaded` is false if only the disk knows some chunk.
#[unsafe(no_mangle)]
pub extern "C" fn cv_try_read_box(
    store: Option<&CvStore>,
    field: Option<&CvField>,
    voxels: Option<&CvVoxelBox>,
    mut values: CvOut,
    bytes: usize,
    visit: CvGapVisitor,
    user: *mut c_void,
    is_loaded: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    guarded(|| {
        required!(store, field, voxels, is_loaded);
        let gaps = with_field!(field, |own| store.0.try_read_box(
            own,
            voxels.into(),
            values.get("values", bytes)?
        ))?;
        visit_gaps(&gaps, visit, user);
        give(is_loaded, gaps.not_loaded().is_empty())
    })
}

/// As `cv_read_box`, at a snapshot's revision.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_read_box(
    snapshot: Option<&CvSnapshot>,
    field: Option<&CvField>,
    voxels: Option<&CvVoxelBox>,
    mut values: CvOut,
    bytes: usize,
    visit: CvGapVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, field, voxels);
        let gaps = with_field!(field, |own| snapshot.0.read_box(
            own,
            voxels.into(),
            values.get("values", bytes)?
        ))?;
        visit_gaps(&gaps, visit, user);
        Ok(())
    })
}

/// As `cv_read_box`, with this transaction's writes. The visitor may not use the transaction.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_read_box(
    tx: Option<&mut CvTransaction<'_, '_>>,
    field: Option<&CvField>,
    voxels: Option<&CvVoxelBox>,
    mut values: CvOut,
    bytes: usize,
    visit: CvGapVisitor,
    user: *mut c_void,
) -> CvStatus {
    within(tx, |tx| {
        required!(field, voxels);
        let gaps = with_field!(field, |own| tx.read_box(
            own,
            voxels.into(),
            values.get("values", bytes)?
        ))?;
        visit_gaps(&gaps, visit, user);
        Ok(())
    })
}

/// Gives every voxel under a brush one value. Like all writes by brush, it writes into the page:
/// where a voxel's type changes, its override and state go. `changed` counts those voxels, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_fill(
    tx: Option<&mut CvTransaction<'_, '_>>,
    field: Option<&CvField>,
    brush: Option<&CvBrush>,
    value: u32,
    changed: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(field, brush);
        give_if_asked(
            changed,
            with_field!(field, |own| tx.fill(own, brush.get()?, narrowed(value)?))?,
        )
    })
}

/// As `cv_tx_fill`, but only where a voxel has one of the values in `from`. What a generator is still
/// to fill has no value yet, and is reported by `cv_commit_skipped`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_replace(
    tx: Option<&mut CvTransaction<'_, '_>>,
    field: Option<&CvField>,
    brush: Option<&CvBrush>,
    from: CvIn,
    bytes: usize,
    to: u32,
    changed: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(field, brush);
        let count = with_field!(field, |own| {
            tx.replace(own, brush.get()?, from.get("from", bytes)?, narrowed(to)?)
        })?;
        give_if_asked(changed, count)
    })
}

/// Every voxel under the brush is written. `leave` is not read.
pub const CV_LEAVE_NOTHING: u8 = 0;
/// `leave` is one value of the field's width, which is not written, such as the air around a tree.
pub const CV_LEAVE_VALUE: u8 = 1;
/// `leave` has a `bool` for each value, which is true for the voxels that stay.
pub const CV_LEAVE_MASKED: u8 = 2;

/// As `cv_tx_fill`, with a value for each voxel of the box around the brush. `leave_kind` is one of
/// the `CV_LEAVE` values, and says which voxels are left alone.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_write_box(
    tx: Option<&mut CvTransaction<'_, '_>>,
    field: Option<&CvField>,
    brush: Option<&CvBrush>,
    values: CvIn,
    bytes: usize,
    leave_kind: u8,
    leave: CvIn,
    leave_bytes: usize,
    changed: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(field, brush);
        let mask: Vec<bool>;
        let count = with_field!(field, |own| {
            let leave = match leave_kind {
                CV_LEAVE_NOTHING => Leave::Nothing,
                CV_LEAVE_VALUE => match leave.get("leave", leave_bytes)? {
                    &[value] => Leave::Value(value),
                    _ => return Err(invalid("`leave` must be one value")),
                },
                CV_LEAVE_MASKED => {
                    // Any byte but 0 is true to C, and only 1 is to Rust.
                    let flags = leave.get::<u8>("leave", leave_bytes)?;
                    mask = flags.iter().map(|&flag| flag != 0).collect();
                    Leave::Masked(&mask)
                }
                other => return Err(invalid(format!("{other} is no `CV_LEAVE` value"))),
            };
            tx.write_box(own, brush.get()?, values.get("values", bytes)?, leave)
        })?;
        give_if_asked(changed, count)
    })
}
