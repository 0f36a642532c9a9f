//! Writing the voxels of a schematic or a model, and no others.

use crate::error::Result;
use crate::{Coord, Leave, PAGE_BYTES, Scope, Snapshot, Transaction, VoxelBox};

/// For each voxel of a chunk, the type that a paste gives it.
pub(super) type Given = [Option<u16>; PAGE_BYTES];

/// A paste takes several commits, so an unknown cell must stop it before the first.
pub(super) fn admit(
    snapshot: &Snapshot,
    scope: &Scope,
    cells: impl IntoIterator<Item = Coord>,
) -> Result<()> {
    if !snapshot.is_partial(scope)? {
        return Ok(());
    }
    cells.into_iter().try_for_each(|at| snapshot.refuse_unknown(scope, at))
}

/// Returns how many voxels changed.
pub(super) fn write_types(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    given: &Given,
) -> Result<u64> {
    let mut left = given.map(|kind| kind.is_none());
    // Where no terrain is to come, what is not written is air already.
    if !tx.has_generator(scope)? {
        let mut current = [0; PAGE_BYTES];
        tx.chunk(scope, at)?.iter().for_each(|chunk| chunk.resolved_types(&mut current));
        left = std::array::from_fn(|index| given[index].is_none_or(|new| new == current[index]));
    }
    let types = given.map(Option::unwrap_or_default);
    tx.write_box(scope, VoxelBox::of_chunk(at), &types, Leave::Masked(&left))
}
