//! Which part of the world a picture shows, and at what scale.

use std::collections::BTreeMap;

use super::{Drawn, Style};
use crate::error::{Error, Result};
use crate::interchange::{LUANTI_SCHEMA, MINECRAFT_VERSION};
use crate::{Area, Coord, PAGE_BYTES, Scope, Snapshot, VoxelBox};

/// Chunks are weighed in tiles of 16 × 16 columns.
const TILE_BITS: u32 = 4;
/// A tile is an outlier if it is this many times farther out than all that come before it.
const FAR_FACTOR: u64 = 4;

pub(super) struct Frame {
    pub shown: VoxelBox,
    pub drawn: Drawn,
    pub chunks: u64,
}

/// Some chunks: how many, and their lowest and highest x and z.
#[derive(Clone, Copy)]
struct Spread {
    chunks: u64,
    low: [i32; 2],
    high: [i32; 2],
}

impl Spread {
    fn and(self, other: Self) -> Self {
        Self {
            chunks: self.chunks + other.chunks,
            low: [0, 1].map(|axis| self.low[axis].min(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].max(other.high[axis])),
        }
    }
}

impl Frame {
    pub fn around(
        snapshot: &Snapshot,
        scope: &Scope,
        voxels: VoxelBox,
        style: &Style,
    ) -> Result<Self> {
        let area = voxels.chunks()?;
        // Around a Minecraft world's terrain lie columns that the game has begun, which hold only air.
        let mut tiles =
            tiles_of(snapshot, scope, area, snapshot.setting(scope, MINECRAFT_VERSION)?.is_some())?;
        if tiles.is_empty() {
            tiles = tiles_of(snapshot, scope, area, false)?;
        }
        let Some(all) = tiles.values().copied().reduce(Spread::and) else {
            return Err(Error::not_found(format_args!("{scope} has no chunks there to draw")));
        };
        let is_z_up = snapshot.setting(scope, LUANTI_SCHEMA)?.is_some();
        let frame = |Spread { chunks, low, high }| {
            let found = Area::new([low[0], i32::MIN, low[1]], [high[0], i32::MAX, high[1]]);
            let shown = voxels.intersection(found.into()).unwrap_or(voxels);
            let [across, _, down] = shown.size();
            let voxels_per_pixel =
                across.max(down).div_ceil(style.max_side.max(1).into()).next_power_of_two();
            let [width, height] = [across, down].map(|side| side.div_ceil(voxels_per_pixel) as u32);
            let corner = [shown.min()[0], if is_z_up { shown.max()[2] } else { shown.min()[2] }];
            let chunks_left_out = all.chunks - chunks;
            Self {
                shown,
                chunks,
                drawn: Drawn { width, height, voxels_per_pixel, corner, is_z_up, chunks_left_out },
            }
        };
        let (whole, main) = (frame(all), frame(main_part(tiles, all)));
        let is_sharper = main.drawn.voxels_per_pixel < whole.drawn.voxels_per_pixel;
        Ok(if style.drops_outliers && is_sharper { main } else { whole })
    }

    /// Across and down, for a voxel that is shown.
    pub fn place_of(&self, x: i64, z: i64) -> [u32; 2] {
        let Drawn { corner, voxels_per_pixel, .. } = self.drawn;
        [x.abs_diff(corner[0]), z.abs_diff(corner[1])]
            .map(|offset| (offset >> voxels_per_pixel.ilog2()) as u32)
    }

    pub fn pixel_of(&self, x: i64, z: i64) -> usize {
        let [across, down] = self.place_of(x, z);
        (down * self.drawn.width + across) as usize
    }
}

fn tiles_of(
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
    passes_air: bool,
) -> Result<BTreeMap<[i32; 2], Spread>> {
    let mut tiles = BTreeMap::<_, Spread>::new();
    for found in snapshot.heads(scope, area) {
        let (at @ [x, _, z], head) = found?;
        let key = [x >> TILE_BITS, z >> TILE_BITS];
        let one = Spread { chunks: 1, low: [x, z], high: [x, z] };
        let old = tiles.get(&key).copied();
        let new = old.map_or(one, |old| old.and(one));
        let is_wider = old.is_none_or(|old| (old.low, old.high) != (new.low, new.high));
        if head.has_content() && !(passes_air && is_wider && is_air(snapshot, scope, at)?) {
            tiles.insert(key, new);
        }
    }
    Ok(tiles)
}

fn is_air(snapshot: &Snapshot, scope: &Scope, at: Coord) -> Result<bool> {
    let mut types = [0; PAGE_BYTES];
    snapshot.chunk(scope, at)?.iter().for_each(|chunk| chunk.resolved_types(&mut types));
    Ok(types == [0; PAGE_BYTES])
}

/// Goes outwards from the median chunk, and stops at a wide gap once it has a fair share of all.
fn main_part(tiles: BTreeMap<[i32; 2], Spread>, all: Spread) -> Spread {
    let mut passed = 0;
    let median = tiles.iter().find(|(_, tile)| {
        passed += tile.chunks;
        2 * passed >= all.chunks
    });
    let middle = median.map_or([0; 2], |(at, _)| *at);
    let distance =
        |at: [i32; 2]| u64::from(at[0].abs_diff(middle[0]).max(at[1].abs_diff(middle[1])));
    let mut tiles: Vec<_> = tiles.into_iter().map(|(at, tile)| (distance(at), tile)).collect();
    tiles.sort_by_key(|(distance, _)| *distance);
    let (mut reach, mut main) = (0, None::<Spread>);
    for (distance, tile) in tiles {
        if distance > FAR_FACTOR * (reach + 1)
            && main.is_some_and(|main| 4 * main.chunks >= all.chunks)
        {
            break;
        }
        (reach, main) = (distance, Some(main.map_or(tile, |main| main.and(tile))));
    }
    main.unwrap_or(all)
}
