//! The terrain that the benchmarks use: real where it is at hand, else the demo's.

#[path = "../../src/bin/chunkvault/terrain.rs"]
#[allow(dead_code, reason = "the demo uses the rest")]
mod generated;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chunkvault::importing::ImportOptions;
use chunkvault::{Area, Job, Result, Run, Store, anvil};

/// The natural worlds. The others are showcases, or empty.
pub const WORLDS: [&str; 6] = [
    "gomc-1.18.1",
    "minestom-1.21.11",
    "prismarine-1.8.9",
    "prismarine-1.13.2",
    "prismarine-1.16",
    "pumpkin-1.21.6-lz4",
];

pub type Voxels = [u8; 4096];

pub fn worlds_folder() -> PathBuf {
    std::env::var_os("CHUNKVAULT_WORLDS").unwrap_or("../shared/worlds".into()).into()
}

/// A page with its types spread over 0 to 19,999, as a real game's are. Air stays 0.
#[allow(dead_code, reason = "not every benchmark has wide pages")]
pub fn spread(page: &Voxels) -> [u16; 4096] {
    page.map(|kind| (u32::from(kind) * 7919 % 20_000) as u16)
}

pub struct Terrain {
    pub is_real: bool,
    /// The pages of each column, with their y, from the bottom up.
    pub columns: Vec<Vec<(i32, Voxels)>>,
}

impl Terrain {
    pub fn load() -> Result<Self> {
        let folder = worlds_folder();
        if !folder.join("anvil").is_dir() {
            let column =
                |index: i32| (0..).zip(generated::column([index / 48, 0, index % 48], 7)).collect();
            return Ok(Self { is_real: false, columns: (0..48 * 48).map(column).collect() });
        }
        let mut columns = Vec::new();
        for name in WORLDS {
            columns.extend(columns_of(&folder.join("anvil").join(name))?);
        }
        Ok(Self { is_real: true, columns })
    }

    pub fn description(&self) -> &'static str {
        if self.is_real {
            "real terrain"
        } else {
            "generated terrain (CHUNKVAULT_WORLDS was not found)"
        }
    }
}

/// A world as a game with one byte a voxel would have it, which every engine can store. The 255
/// commonest states get the bytes from 1 up, all else is 0, and a section of air has no page.
fn columns_of(source: &Path) -> Result<Vec<Vec<(i32, Voxels)>>> {
    let store = Store::in_memory()?;
    anvil::import(
        &store,
        source,
        &ImportOptions::new().without_private_files(),
        Run::Apply,
        &Job::new(),
    )?;
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let mut solid = snapshot.palette(&world)?;
    solid.retain(|_, info| !is_air(&info.name));

    let (mut counts, mut types) = (vec![0_u64; 1 << 16], [0; 4096]);
    for chunk in snapshot.chunks(&world, Area::ALL) {
        chunk?.resolved_types(&mut types);
        types.iter().for_each(|&kind| counts[usize::from(kind)] += 1);
    }
    let mut ranked =
        Vec::from_iter(solid.iter().map(|(&kind, info)| (usize::from(kind), &info.name)));
    ranked.sort_by_key(|&(kind, name)| (std::cmp::Reverse(counts[kind]), name));
    let mut bytes = vec![None; 1 << 16];
    for (rank, (kind, _)) in (1_u32..).zip(ranked) {
        bytes[kind] = Some(u8::try_from(rank).unwrap_or(0));
    }

    let mut columns = BTreeMap::<_, Vec<_>>::new();
    for chunk in snapshot.chunks(&world, Area::ALL) {
        let chunk = chunk?;
        chunk.resolved_types(&mut types);
        let page = types.map(|kind| bytes[usize::from(kind)]);
        if page.iter().any(Option::is_some) {
            let [x, y, z] = chunk.at();
            columns.entry([x, z]).or_default().push((y, page.map(Option::unwrap_or_default)));
        }
    }
    Ok(columns.into_values().collect())
}

fn is_air(name: &str) -> bool {
    ["minecraft:air", "minecraft:cave_air", "minecraft:void_air"].contains(&name)
        || name.starts_with("0:")
}
