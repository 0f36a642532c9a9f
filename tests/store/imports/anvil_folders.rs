//! Which files of a world's folder are read.

use serde_json::json;

use super::*;

#[test]
fn a_file_that_the_game_would_not_read_is_left_out_and_named() {
    let folder = Folder::new();
    let at_origin = |block| with(with(column(&[(0, block)]), "xPos", nbt!(0)), "zPos", nbt!(0));
    folder.write_region("world/region/r.0.0.mca", &[at_origin("diamond_block")]);
    let strays = ["r.0.0_old.mca", "r.00.0.mca", "r.0.0.mca.bak", "r.1.0.linear"];
    for name in strays {
        folder.write_region(&format!("world/region/{name}"), &[at_origin("dirt")]);
    }
    assert_says(&folder.ok("import w world").err, &strays);
    assert_eq!(folder.block("0,0,0"), "minecraft:diamond_block");

    folder.write_region("renamed/spawn.mca", &[at_origin("dirt")]);
    assert_says(&folder.ok("import w renamed").out, &["placed by their own data"]);
    assert_eq!(folder.block("0,0,0"), "minecraft:dirt");
}

#[test]
fn each_dimension_gets_a_scope_and_an_only_one_the_one_that_was_asked_for() {
    let folder = Folder::new();
    for (dimension, block) in [
        ("world", "stone"),
        ("world/DIM7", "dirt"),
        ("world/dimensions/example/mining", "dirt"),
        ("world_nether/DIM-1", "netherrack"),
        ("two/DIM-1", "netherrack"),
        ("two/DIM1", "end_stone"),
    ] {
        folder.write_region(&format!("{dimension}/region/r.0.0.mca"), &[column(&[(0, block)])]);
    }
    let scopes = |source| folder.json(&format!("import w {source}"))["scopes"].clone();
    assert_eq!(scopes("world"), json!(["", "DIM7", "example:mining", "minecraft:the_nether"]));
    assert_eq!(folder.block("0,0,0"), "minecraft:stone");
    std::fs::create_dir(folder.file("world_nether/region")).unwrap();
    assert_eq!(scopes("world_nether"), json!([""]));
    assert_eq!(folder.block("0,0,0"), "minecraft:netherrack");
    assert_eq!(scopes("two"), json!(["minecraft:the_end", "minecraft:the_nether"]));
}

#[test]
fn a_world_in_another_format_is_refused_by_the_formats_name() {
    for (file, saying) in [
        ("region/r.0.0.linear", "Linear"),
        ("region/r.0.0.mcr", "McRegion"),
        ("region3d/0.0.0.3dr", "Cubic Chunks"),
        ("map.sqlite", "Luanti"),
        ("db/CURRENT", "Bedrock"),
        ("notes.txt", "no region files"),
    ] {
        let folder = Folder::new();
        folder.write_within(&format!("world/{file}"), "x");
        folder.refuses("import w world", &[saying]);
        assert_eq!(folder.names(), ["world"]);
    }
}
