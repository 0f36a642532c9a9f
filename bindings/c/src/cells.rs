//! What a cell is, and the cells that a brush has left out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::{Cell, Coord, Scope};

use crate::arrays::CvOut;
use crate::changes::CvCommit;
use crate::chunks::CvChunk;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBytes, CvCoord};

/// A partial scope lacks it, and the remote may have a chunk there. A write fails with
/// `CV_STATUS_NOT_PULLED`.
pub const CV_CELL_UNKNOWN: u8 = 0;
/// It waits for `cv_tx_generate_page`. It may have a chunk all the same, with voxels that reached in.
pub const CV_CELL_UNGENERATED: u8 = 1;
/// It has its terrain. In a scope without a generator, so has any cell that a brush has touched.
pub const CV_CELL_GENERATED: u8 = 2;

fn code_of(cell: Cell) -> u8 {
    match cell {
        Cell::Unknown => CV_CELL_UNKNOWN,
        Cell::Ungenerated => CV_CELL_UNGENERATED,
        Cell::Generated => CV_CELL_GENERATED,
    }
}

/// What there is at a chunk coordinate: `cell` becomes one of the `CV_CELL` values. It may read the disk.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cell(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    at: CvCoord,
    cell: Option<&mut MaybeUninit<u8>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, cell);
        give(cell, code_of(store.0.cell(&scope.0, at.into())?))
    })
}

/// As `cv_cell`, at a snapshot's revision.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_cell(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    cell: Option<&mut MaybeUninit<u8>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, cell);
        give(cell, code_of(snapshot.0.cell(&scope.0, at.into())?))
    })
}

/// As `cv_cell`, with this transaction's writes.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_cell(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    cell: Option<&mut MaybeUninit<u8>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, cell);
        give(cell, code_of(tx.cell(&scope.0, at.into())?))
    })
}

/// Says whether a generator will fill the scope's empty land. The first `cv_tx_generate_page` says so by
/// itself, so call this only to say it earlier, or to make a finished map, in which the rest is 0.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_has_generator(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    has_generator: bool,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        Ok(tx.set_has_generator(&scope.0, has_generator)?)
    })
}

/// Fills 4,096 `bool` with whether the page or an override has a type for each voxel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_written(
    chunk: Option<&CvChunk>,
    mut written: CvOut,
    bytes: usize,
) -> CvStatus {
    guarded(|| {
        required!(chunk);
        for (index, flag) in (0..).zip(written.page::<u8>("written", bytes)?) {
            *flag = chunk.0.voxel([index % 16, index / 16 % 16, index / 256]).is_some().into();
        }
        Ok(())
    })
}

/// A cell that a brush has left out, wholly or in part: for `CV_UNPAGED_SKIP`, or because
/// `cv_tx_replace` cannot know what is not generated.
#[repr(C)]
pub struct CvSkipped {
    scope_key: CvBytes,
    at: CvCoord,
}

/// Is given each cell that was left out, and returns whether to go on.
pub type CvSkippedVisitor = Option<extern "C" fn(user: *mut c_void, cell: &CvSkipped) -> bool>;

fn lend(scope: &Scope, at: Coord) -> CvSkipped {
    CvSkipped { scope_key: CvBytes::lend(Some(scope.key())), at: at.into() }
}

/// Visits the cells that the transaction's brushes have left out so far. The visitor may not use the
/// transaction.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_skipped(
    tx: Option<&mut CvTransaction<'_, '_>>,
    visit: CvSkippedVisitor,
    user: *mut c_void,
) -> CvStatus {
    within(tx, |tx| {
        required!(visit);
        tx.skipped().all(|(scope, at)| visit(user, &lend(scope, at)));
        Ok(())
    })
}

/// Visits the cells that a commit's brushes left out.
#[unsafe(no_mangle)]
pub extern "C" fn cv_commit_skipped(
    commit: Option<&CvCommit>,
    visit: CvSkippedVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(commit, visit);
        commit.0.skipped().iter().all(|(scope, at)| visit(user, &lend(scope, *at)));
        Ok(())
    })
}
