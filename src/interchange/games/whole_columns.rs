//! The refusals of a copy whose chunks go as they are. Nothing is converted there, so nothing may
//! come to lie under a version that it was not written in.

use super::game::{self, Journey, Passage, refusal_at};
use super::height::check_height;
use super::trip::Trip;
use crate::error::{Error, Result};
use crate::keys::join_voxel;
use crate::maintenance::CopyPlan;
use crate::maintenance::transfer::Shift;
use crate::page::position_of;
use crate::{Coord, Job, PAGE_BYTES, Snapshot, VoxelBox};

pub(super) fn check_blocks(
    trip: &Trip<'_>,
    plan: &CopyPlan,
    shift: Shift,
    job: &Job,
) -> Result<()> {
    let Journey { source, from, .. } = trip.journey;
    let usual_height = trip.game.usual_height()?;
    for found in source.heads(from, plan.area) {
        let (at, _) = job.step("checking", 0, 0).and(found)?;
        let into = shift.apply(at);
        if check_height(usual_height, into).is_err()
            && let Some(chunk) = source.chunk(from, at)?
        {
            trip.check_height(&chunk, VoxelBox::of_chunk(at), trip.game.height(into)?, into)?;
        }
        check_version(trip, at)?;
    }
    match trip.game.names_its_imports() && !trip.origin.names_its_imports() {
        true => check_names(trip, plan, job),
        false => Ok(()),
    }
}

/// A column that the game never saved has no version to take along, and so gets the target's.
fn check_version(trip: &Trip<'_>, at: Coord) -> Result<()> {
    let versions = trip.origin.usual_version().zip(trip.game.usual_version());
    let Some((own, other)) = versions.filter(|(own, other)| own != other) else { return Ok(()) };
    if trip.origin.saved(at)?.terrain.is_some() {
        return Ok(());
    }
    let Some(chunk) = trip.journey.source.chunk(trip.journey.from, at)? else { return Ok(()) };
    let Some((place, name)) = trip.first_block(&chunk, VoxelBox::of_chunk(at))? else {
        return Ok(());
    };
    let error = Error::invalid(format_args!(
        "its column was built in DataVersion {own}, and would pass for {other} in the target; \
         copy it with --voxels, which converts"
    ));
    Err(refusal_at(error, &name, place))
}

fn check_names(trip: &Trip<'_>, plan: &CopyPlan, job: &Job) -> Result<()> {
    let source = trip.journey.source;
    let palette = source.palette(&plan.from)?;
    let mut types = [0; PAGE_BYTES];
    for chunk in source.chunks(&plan.from, plan.area) {
        let chunk = job.step("checking", 0, 0).and(chunk)?;
        chunk.resolved_types(&mut types);
        if let Some(index) = types.iter().position(|kind| *kind != 0 && !palette.contains_key(kind))
        {
            let place = join_voxel(chunk.at(), position_of(index));
            game::check_unnamed(&*trip.game, types[index], place)?;
        }
    }
    Ok(())
}

/// The target's entities stay, and the copy of a column brings the version that they are saved under.
/// `is_replaced` says which keys the copy writes itself.
pub(super) fn check_entities_that_stay(
    trip: &Trip<'_>,
    target: &Snapshot,
    plan: &CopyPlan,
    shift: Shift,
    is_replaced: impl Fn(&str) -> bool,
) -> Result<()> {
    let Journey { source, from, motion, .. } = trip.journey;
    for record in target.records_in_area(&plan.into, motion.placed.chunks()?) {
        let record = record?;
        let Some(at) = super::entities::chunk_of(target, &record)? else { continue };
        let Some(voxel) = trip.game.entity_voxel(&record, at) else { continue };
        let origin = shift.reversed().apply(at);
        if is_replaced(&record.key) || source.is_unknown(from, origin)? {
            continue;
        }
        let passage = Passage {
            from: trip.game.entity_version(at)?,
            to: trip.origin.saved(origin)?.entities.unwrap_or(trip.game.usual_version()),
        };
        if let Some((own, other)) = passage.from.zip(passage.to)
            && trip.game.check_state(&record.state, passage).is_err()
        {
            let error = Error::invalid(format_args!(
                "this entity of the target's stays, and is of DataVersion {own}, but would pass for \
                 {other} in the copied column; copy the blocks alone with --voxels, or bring both \
                 to one version in the game (a server does that with --forceUpgrade)"
            ));
            return Err(refusal_at(error, &record.kind, voxel));
        }
    }
    Ok(())
}
