//! A client's copy of what a view shows.

use std::mem::MaybeUninit;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use chunkvault::streaming::{Applied, ClientWorld, DeltaKind};

use super::wire::{CvWireChunk, copy_channel};
use crate::arrays::{CvIn, CvOut};
use crate::status::{CvStatus, free, give, give_if_asked, guarded, required};
use crate::values::{CvBuffer, CvCoord, CvText, buffer};
use crate::voxels::shapes::CvPoint;

/// What a client knows of a world. It needs no store: give it each of a view's deltas, in order.
pub struct CvClientWorld(RwLock<ClientWorld>);

impl CvClientWorld {
    fn read(&self) -> RwLockReadGuard<'_, ClientWorld> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All that the client has is out of sight, until a later delta vouches for it.
pub const CV_DELTA_START: u8 = 1;
/// The delta brings the whole chunk.
pub const CV_DELTA_WHOLE: u8 = 2;
/// It brings what has changed.
pub const CV_DELTA_PATCH: u8 = 3;
/// The chunk that the client has kept is still right, and is in sight again.
pub const CV_DELTA_SAME: u8 = 4;
/// The chunk is out of sight. The client keeps it, in case it comes back.
pub const CV_DELTA_LEFT: u8 = 5;
/// The client forgets the chunk: it was deleted, or left long ago.
pub const CV_DELTA_GONE: u8 = 6;

pub(super) fn delta_kind(kind: DeltaKind) -> u8 {
    match kind {
        DeltaKind::Start => CV_DELTA_START,
        DeltaKind::Whole => CV_DELTA_WHOLE,
        DeltaKind::Patch => CV_DELTA_PATCH,
        DeltaKind::Same => CV_DELTA_SAME,
        DeltaKind::Left => CV_DELTA_LEFT,
        DeltaKind::Gone => CV_DELTA_GONE,
        _ => 0,
    }
}

/// What a delta has done, so that the game knows what to mesh or to unload.
#[repr(C)]
pub struct CvApplied {
    at: CvCoord,
    /// One of the `CV_DELTA` values.
    kind: u8,
    /// 0 for a chunk, else the level of a distant page.
    level: u8,
}

/// Makes a client's world: an empty one for 0 bytes, or else the one that `cv_client_to_bytes` saved.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_new(
    saved: CvIn,
    bytes: usize,
    client: Option<&mut MaybeUninit<Box<CvClientWorld>>>,
) -> CvStatus {
    guarded(|| {
        required!(client);
        let world = match saved.get("saved", bytes)? {
            [] => ClientWorld::new(),
            saved => ClientWorld::from_bytes(saved)?,
        };
        give(client, CvClientWorld(world.into()).into())
    })
}

/// Takes in one delta. It is safe on anything that a server may send. One that builds on another chunk
/// is `CV_STATUS_CONFLICT`. After any failure, send the server the holdings. `applied` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_apply(
    client: Option<&CvClientWorld>,
    delta: CvIn,
    bytes: usize,
    applied: Option<&mut MaybeUninit<CvApplied>>,
) -> CvStatus {
    guarded(|| {
        required!(client);
        let mut world = client.0.write().unwrap_or_else(PoisonError::into_inner);
        let Applied { kind, level, at, .. } = world.apply(delta.get("delta", bytes)?)?;
        give_if_asked(applied, CvApplied { at: at.into(), kind: delta_kind(kind), level })
    })
}

/// The tags of all that it has, for `cv_view_client_has`. Send them first on each connection.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_holdings(
    client: Option<&CvClientWorld>,
    holdings: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(client, holdings);
        give(holdings, buffer(Some(client.read().holdings())))
    })
}

/// All that it has, to keep in a file until the game is next started.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_to_bytes(
    client: Option<&CvClientWorld>,
    saved: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(client, saved);
        give(saved, buffer(Some(client.read().to_bytes()?)))
    })
}

/// Fills 4,096 `uint16_t` with a chunk's types, or with a `level` above 0 a distant page's, if that is in sight.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_types(
    client: Option<&CvClientWorld>,
    level: u8,
    at: CvCoord,
    mut types: CvOut,
    bytes: usize,
    is_in_sight: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    guarded(|| {
        required!(client, is_in_sight);
        let (world, types) = (client.read(), types.page("types", bytes)?);
        let page = match level {
            0 => world.chunk(at.into()).and_then(|chunk| chunk.page.as_ref()),
            _ => world.distant(level, at.into()),
        };
        give(is_in_sight, page.map(|page| *types = page.types().to_array()).is_some())
    })
}

/// The type at a world voxel coordinate, if its chunk is in sight.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_voxel(
    client: Option<&CvClientWorld>,
    at: CvPoint,
    is_in_sight: Option<&mut MaybeUninit<bool>>,
    voxel_type: Option<&mut MaybeUninit<u16>>,
) -> CvStatus {
    guarded(|| {
        required!(client, is_in_sight, voxel_type);
        let found = client.read().voxel(at.into());
        give(is_in_sight, found.is_some()).and(give(voxel_type, found.unwrap_or(0)))
    })
}

/// As `cv_wire_chunk_channel`, for a chunk in sight.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_channel(
    client: Option<&CvClientWorld>,
    at: CvCoord,
    name: CvText,
    values: CvOut,
    bytes: usize,
    is_present: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    guarded(|| {
        required!(client, is_present);
        let (world, name) = (client.read(), name.get("name")?);
        let copied = world.chunk(at.into()).map(|chunk| copy_channel(chunk, name, values, bytes));
        give(is_present, copied.unwrap_or(Ok(false))?)
    })
}

/// A handle of your own to a chunk in sight, for its state, its LODs and the state of its voxels. Otherwise null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_chunk(
    client: Option<&CvClientWorld>,
    at: CvCoord,
) -> Option<Box<CvWireChunk>> {
    client?.read().chunk(at.into()).map(|chunk| CvWireChunk(chunk.clone()).into())
}

/// Frees a client's world.
#[unsafe(no_mangle)]
pub extern "C" fn cv_client_free(client: Option<Box<CvClientWorld>>) {
    free(client);
}
