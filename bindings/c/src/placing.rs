//! From an id or a record to its chunk.

use std::mem::MaybeUninit;

use chunkvault::{Coord, RuntimeId, ids};

use crate::record_handle::CvRecord;
use crate::records::save_within;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, Outcome, give, guarded, required};
use crate::store::CvScope;
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBuffer, CvCoord, CvText, buffer};

fn give_coord(
    found: Option<Coord>,
    is_found: &mut MaybeUninit<bool>,
    at: &mut MaybeUninit<CvCoord>,
) -> Outcome {
    give(is_found, found.is_some()).and(give(at, found.unwrap_or_default().into()))
}

/// Searches within `radius` chunks of `hint` for the chunk that has an id, without a store.
#[unsafe(no_mangle)]
pub extern "C" fn cv_id_find_near(
    key: CvText,
    id: u64,
    hint: CvCoord,
    radius: u32,
    planar: bool,
    is_found: Option<&mut MaybeUninit<bool>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(is_found, at);
        let found = ids::find_near(key.get("key")?, RuntimeId(id), hint.into(), radius, planar)?;
        give_coord(found, is_found, at)
    })
}

/// The chunk of its scope that a record lies in, worked out from its ids without a store.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_root_chunk(
    record: Option<&CvRecord>,
    is_found: Option<&mut MaybeUninit<bool>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(record, is_found, at);
        give_coord(record.place.saved().root_chunk(), is_found, at)
    })
}

/// As `cv_record_root_chunk`, for a record in a hosted grid. `grid_key` becomes null for any other.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_hosted_chunk(
    record: Option<&CvRecord>,
    grid_key: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(record, grid_key, at);
        let (key, found) = record.place.saved().hosted_chunk().unzip();
        give(grid_key, buffer(key)).and(give(at, found.unwrap_or_default().into()))
    })
}

/// The chunk that a stored record lies in, by the store's directory. `scope` becomes null if it is in none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_record_location(
    snapshot: Option<&CvSnapshot>,
    key: CvText,
    scope: Option<&mut MaybeUninit<Option<Box<CvScope>>>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, at);
        let found = snapshot.0.record_location(key.get("key")?)?;
        let (grid, chunk) =
            found.and_then(|found| Some((CvScope(found.scope).into(), found.at?))).unzip();
        give(scope, grid).and(give(at, chunk.unwrap_or_default().into()))
    })
}

/// Searches near `hint` for the chunk of a record that was saved without a part id, and saves what it learns.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_find_record_near(
    tx: Option<&mut CvTransaction<'_, '_>>,
    key: CvText,
    grid: Option<&CvScope>,
    hint: CvCoord,
    radius: u32,
    is_found: Option<&mut MaybeUninit<bool>>,
    at: Option<&mut MaybeUninit<CvCoord>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(grid, is_found, at);
        let found = tx.find_record_near(key.get("key")?, &grid.0, hint.into(), radius)?;
        give_coord(found.and_then(|found| found.at), is_found, at)
    })
}

/// Enters a place in the directory without writing a chunk, so that `cv_locate` knows its id.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_register(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    id: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, id);
        give(id, tx.register(&scope.0, at.into())?.0)
    })
}

/// A position in a scope or hosted grid, in the units of its layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvWorldPosition {
    x: f64,
    y: f64,
    z: f64,
}

impl From<CvWorldPosition> for [f64; 3] {
    fn from(CvWorldPosition { x, y, z }: CvWorldPosition) -> Self {
        [x, y, z]
    }
}

impl From<[f64; 3]> for CvWorldPosition {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

/// Moves a stored record to a position, and changes nothing else of it. It works out the chunk, and the
/// pose within it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_set_record_position(
    tx: Option<&mut CvTransaction<'_, '_>>,
    key: CvText,
    grid: Option<&CvScope>,
    position: CvWorldPosition,
) -> CvStatus {
    within(tx, |tx| {
        required!(grid);
        Ok(tx.set_record_position(key.get("key")?, &grid.0, position.into()).map(drop)?)
    })
}

/// As `cv_tx_save_record`, at a position. A bare record from `cv_record_new` stands for the stored one, if
/// there is one. Any other new record that lacks the stored one's state or lists is a conflict.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_move_record(
    tx: Option<&mut CvTransaction<'_, '_>>,
    record: Option<&mut CvRecord>,
    grid: Option<&CvScope>,
    position: CvWorldPosition,
) -> CvStatus {
    save_within(tx, record, |tx, record| {
        required!(grid);
        Ok(tx.move_record(record, &grid.0, position.into())?)
    })
}

/// A record's grid and position, as `cv_tx_move_record` takes them. `grid` becomes null unless its
/// chunk is known.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_record_position(
    snapshot: Option<&CvSnapshot>,
    key: CvText,
    grid: Option<&mut MaybeUninit<Option<Box<CvScope>>>>,
    position: Option<&mut MaybeUninit<CvWorldPosition>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, grid, position);
        let (scope, found) = snapshot.0.record_position(key.get("key")?)?.unzip();
        give(grid, scope.map(|scope| CvScope(scope).into()))
            .and(give(position, found.unwrap_or_default().into()))
    })
}
