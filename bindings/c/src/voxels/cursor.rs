//! Single voxels, rays and collisions, on resident chunks.

use std::mem::MaybeUninit;

use chunkvault::boxes::{Sight, VoxelCursor};

use super::shapes::CvPoint;
use crate::arrays::CvIn;
use crate::placing::CvWorldPosition;
use crate::status::{CvStatus, free, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::CvCoord;

/// Reads voxels as of the latest commit. It never touches the disk and never allocates. It is for one
/// thread at a time. At first every type but 0 is solid.
pub struct CvCursor {
    cursor: VoxelCursor,
    is_solid: Box<[bool]>,
}

/// A ray has hit nothing, or a box is clear.
pub const CV_SIGHT_NOTHING: u8 = 0;
/// The voxel has a type.
pub const CV_SIGHT_TYPE: u8 = 1;
/// Its cell is ungenerated or unknown, and nobody has written the voxel.
pub const CV_SIGHT_ABSENT: u8 = 2;
/// Only the disk knows: no view holds its chunk, or has loaded it yet.
pub const CV_SIGHT_NOT_LOADED: u8 = 3;

/// A voxel that a cursor has found.
#[derive(Default)]
#[repr(C)]
pub struct CvHit {
    at: CvPoint,
    /// For a ray, from its start to where it enters the voxel.
    distance: f64,
    /// For a ray, it points out of the face through which it enters.
    normal: CvCoord,
    /// Counts only with `CV_SIGHT_TYPE`.
    voxel_type: u16,
    /// One of the `CV_SIGHT` values.
    sight: u8,
}

impl CvHit {
    fn new(at: [i64; 3], sight: Sight) -> Self {
        let (sight, voxel_type) = match sight {
            Sight::Type(voxel_type) => (CV_SIGHT_TYPE, voxel_type),
            Sight::Absent => (CV_SIGHT_ABSENT, 0),
            Sight::NotLoaded => (CV_SIGHT_NOT_LOADED, 0),
        };
        Self { at: at.into(), voxel_type, sight, ..Self::nothing() }
    }

    fn nothing() -> Self {
        Self { sight: CV_SIGHT_NOTHING, ..Self::default() }
    }
}

/// Makes a cursor.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    cursor: Option<&mut MaybeUninit<Box<CvCursor>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, cursor);
        let is_solid = (0..=u16::MAX).map(|voxel_type| voxel_type != 0).collect();
        give(cursor, CvCursor { cursor: store.0.cursor(&scope.0)?, is_solid }.into())
    })
}

/// Says whether the types in an array of `uint16_t` are solid to this cursor's rays and boxes.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor_set_solid(
    cursor: Option<&mut CvCursor>,
    types: CvIn,
    bytes: usize,
    is_solid: bool,
) -> CvStatus {
    guarded(|| {
        required!(cursor);
        for &voxel_type in types.get::<u16>("types", bytes)? {
            cursor.is_solid[usize::from(voxel_type)] = is_solid;
        }
        Ok(())
    })
}

/// What is at a world voxel coordinate.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor_get(
    cursor: Option<&mut CvCursor>,
    at: CvPoint,
    found: Option<&mut MaybeUninit<CvHit>>,
) -> CvStatus {
    guarded(|| {
        required!(cursor, found);
        give(found, CvHit::new(at.into(), cursor.cursor.get(at.into())))
    })
}

/// Follows a ray for at most `reach` voxels, to the first voxel that is solid or that has no type.
/// Positions are in voxels, and the direction may have any length.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor_ray(
    cursor: Option<&mut CvCursor>,
    start: CvWorldPosition,
    direction: CvWorldPosition,
    reach: f64,
    found: Option<&mut MaybeUninit<CvHit>>,
) -> CvStatus {
    guarded(|| {
        required!(cursor, found);
        let CvCursor { cursor, is_solid } = cursor;
        let hit = cursor
            .ray(start.into(), direction.into(), reach, |kind| is_solid[usize::from(kind)])?;
        let hit = hit.map(|hit| CvHit {
            distance: hit.distance,
            normal: hit.normal.map(i32::from).into(),
            ..CvHit::new(hit.at, hit.sight)
        });
        give(found, hit.unwrap_or_else(CvHit::nothing))
    })
}

/// Finds a solid voxel that the box between two corners overlaps, or failing that one that has no type.
/// To touch a face is no overlap.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor_obstacle(
    cursor: Option<&mut CvCursor>,
    corner: CvWorldPosition,
    opposite: CvWorldPosition,
    found: Option<&mut MaybeUninit<CvHit>>,
) -> CvStatus {
    guarded(|| {
        required!(cursor, found);
        let CvCursor { cursor, is_solid } = cursor;
        let obstacle =
            cursor.obstacle(corner.into(), opposite.into(), |kind| is_solid[usize::from(kind)])?;
        give(
            found,
            obstacle
                .map_or_else(CvHit::nothing, |obstacle| CvHit::new(obstacle.at, obstacle.sight)),
        )
    })
}

/// Frees a cursor.
#[unsafe(no_mangle)]
pub extern "C" fn cv_cursor_free(cursor: Option<Box<CvCursor>>) {
    free(cursor);
}
