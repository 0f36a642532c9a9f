//! The terrain that the benchmarks use: real where it is at hand, else the demo's.

#[path = "../../src/bin/chunkvault/terrain.rs"]
#[allow(dead_code, reason = "the demo uses the rest")]
mod generated;

use std::collections::BTreeMap;
use std::path::PathBuf;

use chunkvault::{Area, Job, Result, Store, anvil};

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
        let mut columns: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for name in WORLDS {
            let store = Store::in_memory()?;
            anvil::import(&store, folder.join("anvil").join(name), "", 2, &Job::new())?;
            for chunk in store.snapshot()?.chunks(&store.scope("")?, Area::ALL) {
                let (chunk, mut types) = (chunk?, [0; 4096]);
                chunk.resolved_types(&mut types);
                let page = chunk.types().map(|_| types.map(|kind| u8::try_from(kind).unwrap_or(0)));
                let chunk = chunk.at();
                columns
                    .entry((name, chunk[0], chunk[2]))
                    .or_default()
                    .extend(page.map(|page| (chunk[1], page)));
            }
        }
        Ok(Self { is_real: true, columns: columns.into_values().collect() })
    }

    pub fn description(&self) -> &'static str {
        if self.is_real {
            "real terrain"
        } else {
            "generated terrain (CHUNKVAULT_WORLDS was not found)"
        }
    }
}
