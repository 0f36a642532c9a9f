//! Edits of a Minecraft world give the world that was meant. Here are the worlds that these tests make.

mod columns;
mod entities;
mod files;
mod heights;
mod losses;
mod other_games;
mod replaces;
mod reports;
mod turns;
mod versions;

use fastnbt::LongArray;
use serde_json::json;

use super::*;

const V1_19_4: i32 = 3337;
const V1_20_4: i32 = 3700;

fn palette_entry(name: &str) -> Value {
    let (block, properties) = name.split_once('[').unwrap_or((name, "]"));
    let entry = nbt!({ "Name": format!("minecraft:{block}") });
    let pairs = properties.trim_end_matches(']').split(',').filter_map(|pair| pair.split_once('='));
    let pairs: std::collections::HashMap<_, _> =
        pairs.map(|(key, value)| (key.into(), nbt!(value))).collect();
    if pairs.is_empty() { entry } else { with(entry, "Properties", Value::Compound(pairs)) }
}

/// A finished column at the chunk `x`, 0, of stone from y 48 to 63. On that stands a row of up to 15
/// blocks along x, at z 1.
fn land(version: i32, x: i32, row: &[&str]) -> Value {
    let mut sections =
        vec![nbt!({ "Y": 3_i8, "block_states": { "palette": [palette_entry("stone")] } })];
    if !row.is_empty() {
        let mut indices = vec![0; 256];
        indices[1] = (0..row.len() as i64).map(|x| (x + 1) << (4 * x)).sum();
        let palette: Vec<_> = ["air"].iter().chain(row).map(|name| palette_entry(name)).collect();
        sections.push(nbt!({ "Y": 4_i8, "block_states": { "palette": palette, "data": LongArray::new(indices) } }));
    }
    nbt!({ "DataVersion": version, "xPos": x, "zPos": 0, "Status": "minecraft:full", "sections": sections })
}

/// A column of Minecraft 1.12.2 at the chunk `x`, 0, of stone up to y 1. On that stands a row of blocks
/// along x, at z 0. Its light is dim all over.
fn old_land(x: i32, row: &[(u8, u8)]) -> Value {
    let (mut ids, mut data) = ([0; 4096], [0; 2048]);
    ids[..512].fill(1);
    for (index, &(id, own)) in (512..).zip(row) {
        ids[index] = id;
        data[index / 2] |= own << (index % 2 * 4);
    }
    let section = nbt!({
        "Y": 0_i8, "Blocks": repeated(&ids, 1), "Data": repeated(&data, 1),
        "SkyLight": repeated(&[0x33], 2048), "BlockLight": repeated(&[0x55], 2048),
    });
    let level = nbt!({
        "xPos": x, "zPos": 0, "TerrainPopulated": 1_i8, "LightPopulated": 1_i8,
        "HeightMap": IntArray::new(vec![2; 256]), "Sections": [section],
    });
    nbt!({ "DataVersion": 1343, "Level": level })
}

/// For the block at `x` in the row of [`land`].
fn block_entity(id: &str, x: i32, field: &str, value: Value) -> Value {
    with(nbt!({ "id": format!("minecraft:{id}"), "x": x, "y": 64, "z": 1 }), field, value)
}

fn diamonds() -> Value {
    nbt!([{ "Slot": 0_i8, "id": "minecraft:diamond", "Count": 9_i8 }])
}

/// The store `w`, with the import of these columns.
fn imported(columns: &[Value]) -> Folder {
    let folder = Folder::new();
    folder.write_region("world/region/r.0.0.mca", columns);
    folder.ok("import w world");
    folder
}

impl Folder {
    /// The names of some voxels, without `minecraft:`.
    fn blocks(&self, places: impl IntoIterator<Item = [i64; 3]>) -> Vec<String> {
        let store = chunkvault::Options::new().read_only().open(self.file("w")).unwrap();
        let world = store.scope("").unwrap();
        let palette = store.snapshot().unwrap().palette(&world).unwrap();
        let name = |at| {
            let kind = store.voxel(&world, at).unwrap().map_or(0, |voxel| voxel.voxel_type());
            palette[&kind].name.replace("minecraft:", "")
        };
        places.into_iter().map(name).collect()
    }

    /// The columns of the first region's file of terrain, or of entities.
    fn exported(&self, part: &str) -> Vec<Value> {
        _ = std::fs::remove_dir_all(self.file("out"));
        self.ok("export w --format anvil -o out");
        self.read_region(&format!("out/{part}/r.0.0.mca"))
    }

    #[track_caller]
    fn refuses_and_changes_nothing(&self, arguments: &str, saying: &[&str]) {
        let all = || self.ok("export w --full").out;
        let before = all();
        self.refuses(arguments, saying);
        assert!(all() == before, "{arguments} has changed the store");
    }
}

#[track_caller]
fn assert_has(value: &Value, path: &str, wanted: Value) {
    assert_eq!(within(value, path), Some(&wanted), "{path}");
}
