//! Which files of a world's folder are read.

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
fn each_dimension_is_named_and_an_only_one_is_imported() {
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
    assert_says(&folder.ok("import w world").out, &["DIM7 is another", "mining is another"]);
    assert_eq!(folder.block("0,0,0"), "minecraft:stone");
    std::fs::create_dir(folder.file("world_nether/region")).unwrap();
    assert_says(&folder.ok("import w world_nether").out, &["DIM-1 is the only dimension"]);
    assert_eq!(folder.block("0,0,0"), "minecraft:netherrack");
    folder.refuses("import w two", &["DIM-1, DIM1"]);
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
