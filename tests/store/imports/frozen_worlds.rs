//! `tests/data/format-1-imports` holds a store into which two made-up worlds were imported. It has the
//! flag `inline-parts`, and the bytes that an import keeps for an export. It is never written anew.

use serde_json::json;

use super::anvil_whole::{assert_same_world, full_column, write_world};
use super::luanti_worlds::write_jumbled_map;
use super::*;

const FROZEN: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-imports/world.frozen");

#[test]
fn frozen_imports_still_export_as_the_worlds_that_they_were() {
    let folder = Folder::new();
    write_world(&folder);
    write_jumbled_map(&folder, 3, &[]);
    let palette =
        nbt!([{ "Name": "minecraft:air" }, { "Name": "stone" }, { "Name": "minecraft:dirt" }]);
    let data = Value::LongArray(fastnbt::LongArray::new(vec![0x1111_1111_1111_1112; 256]));
    let biomes = nbt!({ "palette": ["minecraft:nether_wastes"] });
    let sections = nbt!([{ "Y": 0_i8, "block_states": { "palette": palette, "data": data }, "biomes": biomes }]);
    let nether = [with(full_column(0), "sections", sections)];
    folder.write_region("in/DIM-1/region/r.0.0.mca", &nether);
    // As the frozen store was made.
    for command in ["import new in --whole", "import new map --scope luanti", "compact new"] {
        folder.ok(command);
    }
    std::fs::copy(FROZEN, folder.file("w")).unwrap();
    folder.ok("verify w");
    assert_eq!(folder.json("stats w")["flags"], json!(["channels", "inline-parts"]));

    assert_eq!(folder.json("export w --format anvil -o out")["editedColumns"], 0);
    assert_same_world(&folder, "out");
    assert_eq!(folder.read_region("out/DIM-1/region/r.0.0.mca"), nether);
    for store in ["w", "new"] {
        folder.ok(&format!("export {store} --scope luanti --format luanti -o {store}-map"));
    }
    for x in [-5, 2, -2] {
        let [frozen, new] =
            ["w-map", "new-map"].map(|map| folder.read_block(map, &format!("x = {x}")));
        assert_eq!(frozen, new);
    }
}

/// `blocks-only.frozen` comes from the first release's import without `--whole`. That kept nothing of
/// a column but its blocks and entities, and made overrides of the states past the first 255.
#[test]
fn a_frozen_import_of_blocks_alone_still_exports() {
    let folder = Folder::new();
    std::fs::copy(FROZEN.replace("world.frozen", "blocks-only.frozen"), folder.file("old"))
        .unwrap();
    folder.ok("verify old");
    let pruned = folder.json("prune old --inhabited-below 1h --with-records");
    assert!(pruned["chunks"] == 0 && pruned["keptColumns"]["unknown"] == 1, "{pruned}");

    let out = folder.json("export old --format anvil --data-version 3953 -o out");
    assert_eq!([&out["columns"], &out["blockEntities"], &out["entities"]], [1, 1, 1]);
    folder.ok("import w out");
    let found = folder.json("count w --box 0,4,0:0,4,0");
    assert!((1..300).all(|number| found["counts"][format!("mod:block_{number}")] == 1), "{found}");
    assert_eq!(folder.block("11,65,2"), "mod:block_299");
    folder.ok(&format!("record w {}", cow_key(1)));
}
