//! Hills, lakes, forests and ore for the demo, the same on every machine.

use chunkvault::{Coord, PAGE_BYTES};

pub const NAMES: [&str; 12] = [
    "air", "stone", "dirt", "grass", "sand", "water", "snow", "log", "leaves", "ore", "planks",
    "chest",
];
const STONE: u8 = 1;
const DIRT: u8 = 2;
const GRASS: u8 = 3;
const SAND: u8 = 4;
const WATER: u8 = 5;
const SNOW: u8 = 6;
const LOG: u8 = 7;
const LEAVES: u8 = 8;
const ORE: u8 = 9;
const PLANKS: u8 = 10;
const CHEST: u8 = 11;

pub const FULL_LIGHT: u8 = 15;

const SEA_LEVEL: i64 = 36;
const TREE_LINE: i64 = 58;
const SNOW_LINE: i64 = 70;
/// At most one tree grows in each square of this side, and stays within it.
const TREE_PLOT: i64 = 8;

/// A real game's ids are spread far past a byte, so the demo's are too. Air stays 0.
pub const fn type_of(material: u8) -> u16 {
    material as u16 * 101
}

pub const PATH: u16 = type_of(PLANKS);
pub const STORAGE: u16 = type_of(CHEST);

pub fn scatter(numbers: [i64; 3]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(numbers.map(i64::to_le_bytes).as_flattened())
}

/// Smooth noise from 0 to 1, with features about `size` across.
fn noise(x: i64, z: i64, size: i64) -> f64 {
    let corner = |dx: i64, dz: i64| {
        (scatter([x.div_euclid(size) + dx, z.div_euclid(size) + dz, size]) >> 40) as f64
            / f64::from(1 << 24)
    };
    let blend = |from: f64, to: f64, along: i64| {
        let share = along.rem_euclid(size) as f64 / size as f64;
        from + (to - from) * share * share * (3.0 - 2.0 * share)
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), z)
}

/// The y of the ground's top voxel.
pub fn height(x: i64, z: i64) -> i64 {
    let rough = 0.55 * noise(x, z, 140)
        + 0.27 * noise(x, z, 61)
        + 0.13 * noise(x, z, 23)
        + 0.05 * noise(x, z, 9);
    (18.0 + 20.0 * rough + 64.0 * rough * rough) as i64
}

/// The foot of the tree in a column's plot, if one grows there.
fn tree(x: i64, z: i64) -> Option<[i64; 3]> {
    let [plot_x, plot_z] = [x, z].map(|axis| axis.div_euclid(TREE_PLOT) * TREE_PLOT);
    let luck = scatter([plot_x, plot_z, 0]);
    let (x, z) = (plot_x + 2 + (luck & 3) as i64, plot_z + 2 + (luck >> 2 & 3) as i64);
    let is_forest = noise(x, z, 47) * 256.0 > (luck >> 8 & 127) as f64 + 64.0;
    is_forest
        .then(|| [x, height(x, z), z])
        .filter(|[_, y, _]| (SEA_LEVEL + 3..TREE_LINE).contains(y))
}

/// The daylight in a column's pages: full under the open sky, and fading in water and leaves.
pub fn daylight(pages: &[[u8; PAGE_BYTES]]) -> Vec<[u8; PAGE_BYTES]> {
    let mut light = vec![[0; PAGE_BYTES]; pages.len()];
    for column in (0..16).flat_map(|x| (0..16).map(move |z| x + 256 * z)) {
        let mut level = FULL_LIGHT;
        for y in (0..16 * pages.len()).rev() {
            let (page, index) = (y / 16, column + 16 * (y % 16));
            level = match pages[page][index] {
                0 => level,
                WATER | LEAVES => level.saturating_sub(2),
                _ => break,
            };
            light[page][index] = level;
        }
    }
    light
}

/// The pages of one column of chunks, from y = 0 up.
pub fn column([chunk_x, _, chunk_z]: Coord, chunks: usize) -> Vec<[u8; PAGE_BYTES]> {
    let mut pages = vec![[0; PAGE_BYTES]; chunks];
    for (local_x, local_z) in (0..16).flat_map(|x| (0..16).map(move |z| (x, z))) {
        let (x, z) = (i64::from(chunk_x) * 16 + local_x, i64::from(chunk_z) * 16 + local_z);
        let (ground, tree) = (height(x, z), tree(x, z));
        for y in 0..(chunks as i64 * 16).min(ground.max(SEA_LEVEL) + 12) {
            let voxel = match ground - y {
                ..0 if y <= SEA_LEVEL => WATER,
                ..0 => tree.map_or(0, |[foot_x, foot_y, foot_z]| {
                    match [x - foot_x, y - foot_y - 5, z - foot_z] {
                        [0, ..=0, 0] => LOG,
                        crown if crown.iter().map(|axis| axis * axis).sum::<i64>() <= 6 => LEAVES,
                        _ => 0,
                    }
                }),
                0..=2 if ground <= SEA_LEVEL + 1 => SAND,
                0 if ground >= SNOW_LINE => SNOW,
                0 if ground < TREE_LINE + 4 => GRASS,
                1..=3 if ground < TREE_LINE + 4 => DIRT,
                4.. if scatter([x >> 1, y >> 1, z >> 1]).is_multiple_of(80) => ORE,
                _ => STONE,
            };
            pages[y as usize / 16][(local_x + 16 * (y % 16) + 256 * local_z) as usize] = voxel;
        }
    }
    pages
}
