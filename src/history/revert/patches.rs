//! Putting back a patch, a whole page of voxels at a time.

use crate::boxes::paint::{keep_changes, overlay};
use crate::model::{ChunkData, ChunkDelta, Resolved, Selection, VoxelEdit};
use crate::page::{PAGE_BYTES, Sample, index_of, position_of};

/// What became of a patch's voxels.
#[derive(Default)]
pub(super) struct Unpatched {
    pub count: usize,
    /// The indices of those that have changed since.
    pub conflicts: Vec<usize>,
}

/// Gives the voxels that are `open` their values from before, where they still have those from after,
/// or with `force` everywhere.
pub(super) fn unpatch<T: Sample>(
    now: &mut [T; PAGE_BYTES],
    [before, after]: [&[T; PAGE_BYTES]; 2],
    mut open: [bool; PAGE_BYTES],
    force: bool,
) -> Unpatched {
    let count = usize::from(keep_changes(&mut open, before, after));
    let (mut changed, mut conflicts) = (open, Vec::new());
    if keep_changes(&mut changed, now, after) > 0 {
        conflicts.extend((0..PAGE_BYTES).filter(|&index| changed[index]));
        conflicts.iter().for_each(|&index| open[index] = force);
    }
    overlay(now, before, &open);
    Unpatched { count: if force { count } else { count - conflicts.len() }, conflicts }
}

/// A patch of types, put back as far as the chunk's page alone decides.
pub(super) struct UnpatchedPage {
    pub types: [u16; PAGE_BYTES],
    pub voxels: Unpatched,
    /// Those in which an override has or had a part. They are put back one by one.
    pub edits: Vec<VoxelEdit>,
}

impl UnpatchedPage {
    /// `None` unless the delta is a patch, and the chunk still has a whole page.
    pub fn new(
        chunk: &ChunkData,
        delta: &ChunkDelta,
        only: Option<&Selection>,
        force: bool,
    ) -> Option<Self> {
        let [before, after] = delta.patch()?.map(|page| page.types().to_array());
        let mut types = chunk.page.as_ref().filter(|page| page.is_whole())?.types().to_array();
        let mut edits: Vec<_> = delta.listed_edits(only).cloned().collect();
        let mut open = only.map_or([true; PAGE_BYTES], Selection::cover);
        for index in delta.edits.iter().filter_map(|edit| index_of(edit.position)) {
            open[index] = false;
        }
        for index in chunk.overridden(&open).into_iter().filter_map(index_of) {
            open[index] = false;
            if before[index] != after[index] {
                let [before, after] =
                    [before[index], after[index]].map(|kind| Some(Resolved::of_page(kind)));
                edits.push(VoxelEdit { position: position_of(index), before, after });
            }
        }
        let voxels = unpatch(&mut types, [&before, &after], open, force);
        Some(Self { types, voxels, edits })
    }
}
