//! Copying a box of voxels to any position, turned or mirrored.

use super::copier::{Copier, CopyRules};
use super::type_map::{TypeAssigner, TypeMap};
use super::voxel_copy::VoxelCopy;
use crate::access::{Run, Snapshot};
use crate::boxes::Painted;
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Coord, VoxelBox};
use crate::page::{PAGE_BYTES, Window};
use crate::store::Store;

/// Copies a box of voxels with their state and their channels, [in steps](Store::write_in_steps).
/// The source may be a snapshot of the target itself, and the two boxes may overlap.
///
/// Types and channels are matched by name, and those that the target lacks are added to it. A stair
/// that faces north still does after a turn, unless the plan [turns types](VoxelCopy::turn_type).
/// For a world of Minecraft's or Luanti's, call `games::copy_voxels` instead. What the source has
/// [not generated](crate::Cell), or does not know, is left out and [reported](Painted::skipped). So is a
/// cell that the target does not know. In a source without a generator, what is not written is 0.
///
/// ```
/// use chunkvault::maintenance::{VoxelCopy, copy_voxels};
/// use chunkvault::{Axis, Job, Run, Store, VoxelBox};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let wall = VoxelBox::new([0, 0, 0], [9, 3, 0]);
/// store.write(|tx| tx.fill(&world, wall, 45))?;
/// let plan = VoxelCopy::new(&world, wall, &world, [20, 0, 0]).turned(Axis::Y, 1);
/// copy_voxels(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
/// assert_eq!(store.voxel(&world, [20, 3, 9])?, Some(45.into()));
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if a box does not fit its scope, a type without a name would take on one, or a
/// channel is declared otherwise in the target; all are found before anything is written. Else as
/// [`Store::write_in_steps`].
pub fn copy_voxels(
    source: &Snapshot,
    target: &Store,
    plan: &VoxelCopy,
    run: Run,
    job: &Job,
) -> Result<Painted> {
    let before = target.snapshot()?;
    plan.admit(&before)?;
    let mut map =
        TypeMap::new(source.palette(&plan.from)?, TypeAssigner::new(&before, &plan.into)?);
    let mut types = ByName((0..=u16::MAX).collect());
    if !map.is_identity() || plan.turn_type.is_some() {
        for kind in types_within(source, plan, job)? {
            types.0[usize::from(kind)] = map.map(&before, plan.turned_type(kind)?)?;
        }
    }
    Copier::new(source, &before, plan, &types)?.run(target, run, job, |tx| map.target.save(tx))
}

/// The target's type for each of the source's.
struct ByName(Vec<u16>);

impl CopyRules for ByName {
    fn types(&self, _: Coord, _: Coord) -> Result<&[u16]> {
        Ok(&self.0)
    }
}

/// The types that the box has, ascending.
fn types_within(source: &Snapshot, plan: &VoxelCopy, job: &Job) -> Result<Vec<u16>> {
    let (mut is_used, mut types) = (vec![false; 1 << 16], [0; PAGE_BYTES]);
    for chunk in source.chunks(&plan.from, plan.voxels.chunks()?) {
        let chunk = job.step("checking", 0, 0).and(chunk)?;
        let Some(part) = plan.voxels.intersection(VoxelBox::of_chunk(chunk.at())) else { continue };
        chunk.0.copy_types(&Window::new(part, part, chunk.at()), &mut types);
        types[..part.volume()].iter().for_each(|&kind| is_used[usize::from(kind)] = true);
    }
    Ok((0..=u16::MAX).filter(|&kind| is_used[usize::from(kind)]).collect())
}
