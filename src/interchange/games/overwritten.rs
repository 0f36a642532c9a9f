//! Counts the target's states that a copy destroys, such as chests with their contents.

use super::game::Journey;
use super::trip::Trip;
use crate::error::Result;
use crate::maintenance::copier::voxels_with_state;
use crate::{Cell, Coord, Job, Scope, Snapshot, Voxel, VoxelBox, split_voxel};

/// For a copy that leaves out what is not generated, on either side.
pub(super) fn by_voxels(
    trip: &Trip<'_>,
    target: &Snapshot,
    into: &Scope,
    job: &Job,
) -> Result<u64> {
    let Journey { source, from, .. } = trip.journey;
    let has_generator = source.has_generator(from)?;
    count(trip, target, into, job, |origin, is_written, cell| {
        let is_there = match source.cell(from, origin)? {
            Cell::Unknown => false,
            Cell::Ungenerated => is_written || !has_generator,
            Cell::Generated => true,
        };
        Ok(is_there && trip.origin.has_terrain(origin)? && trip.land(cell)?.is_some())
    })
}

/// For a copy that makes the target's chunks equal to the source's.
pub(super) fn by_chunks(
    trip: &Trip<'_>,
    target: &Snapshot,
    into: &Scope,
    job: &Job,
) -> Result<u64> {
    let Journey { source, from, .. } = trip.journey;
    count(trip, target, into, job, |origin, _, _| Ok(!source.is_unknown(from, origin)?))
}

/// `is_copied` is given the source's cell, whether that has the voxel, and the target's cell.
fn count(
    trip: &Trip<'_>,
    target: &Snapshot,
    into: &Scope,
    job: &Job,
    is_copied: impl Fn(Coord, bool, Coord) -> Result<bool>,
) -> Result<u64> {
    let Journey { source, from, motion, .. } = trip.journey;
    // `None` if the copy leaves that voxel of the source out, and else what it has there.
    let brought = |at: [i64; 3]| -> Result<Option<Voxel>> {
        let Some(image) = motion.voxel(at) else { return Ok(None) };
        let (cell, position) = split_voxel(at)?;
        let voxel = source.chunk(from, cell)?.and_then(|chunk| chunk.voxel(position));
        let is_copied = is_copied(cell, voxel.is_some(), split_voxel(image)?.0)?;
        Ok(is_copied.then(|| voxel.unwrap_or(0.into())))
    };
    let mut lost = 0;
    for chunk in target.chunks(into, motion.placed.chunks()?) {
        let chunk = job.step("checking", 0, 0).and(chunk)?;
        for (at, old) in voxels_with_state(&chunk, motion.placed) {
            let origin = motion.origin_of(VoxelBox::new(at, at)).min();
            let Some(new) = brought(origin)? else { continue };
            let stays = trip.carried_state(&new).as_deref() == old.state();
            // As when a build is turned in place.
            let is_moved = brought(at)?.as_ref() == Some(&old);
            lost += u64::from(!stays && !is_moved);
        }
    }
    Ok(lost)
}
