//! How an export cuts its box into models.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::{Area, Coord, VoxelBox};

/// A model is at most 256 voxels on a side.
const MODEL_SIDE: usize = 256;

pub(super) struct Tile {
    pub voxels: VoxelBox,
    /// Whether its empty voxels are air. If not, they are not generated yet.
    pub is_box: bool,
}

/// As few tiles as fit, but where one has `awaited` cells it falls into upright runs of cells.
pub(super) fn of(voxels: VoxelBox, awaited: &BTreeSet<Coord>) -> Result<Vec<Tile>> {
    let (min, max, mut tiles) = (voxels.min(), voxels.max(), Vec::new());
    let starts = |axis: usize| (min[axis]..=max[axis]).step_by(MODEL_SIDE);
    for low in
        starts(0).flat_map(|x| starts(1).flat_map(move |y| starts(2).map(move |z| [x, y, z])))
    {
        let high = [0, 1, 2].map(|axis| max[axis].min(low[axis] + MODEL_SIDE as i64 - 1));
        let tile = VoxelBox::new(low, high);
        let mut cells = Vec::from_iter(tile.chunks()?.cells_by_row());
        if !cells.iter().any(|at| awaited.contains(at)) {
            tiles.push(Tile { voxels: tile, is_box: true });
            continue;
        }
        cells.sort_unstable_by_key(|&[x, y, z]| [x, z, y]);
        let kind = |at: &Coord| (at[0], at[2], awaited.contains(at));
        for run in cells.chunk_by(|below, above| kind(below) == kind(above)) {
            let part = tile.intersection(Area::new(run[0], run[run.len() - 1]).into());
            tiles.extend(part.map(|voxels| Tile { voxels, is_box: !awaited.contains(&run[0]) }));
        }
    }
    Ok(tiles)
}
