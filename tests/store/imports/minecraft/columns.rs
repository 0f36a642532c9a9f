//! What belongs to a column: whether the game has generated it, its own data, its light.

use super::*;

/// A finished column, one that the game is still working on, and one that it has only begun.
fn edge() -> Folder {
    let unfinished = with(land(V1_20_4, 1, &[]), "Status", nbt!("minecraft:carvers"));
    let begun = with(
        with(land(V1_20_4, 2, &[]), "sections", nbt!([])),
        "Status",
        nbt!("minecraft:structure_starts"),
    );
    imported(&[land(V1_20_4, 0, &["oak_log[axis=x]"]), unfinished, begun])
}

#[test]
fn the_sky_is_part_of_a_column_and_what_is_not_generated_is_left_and_counted() {
    let folder = edge();
    let before = folder.exported("region");
    let cleared = folder.json("fill w --voxels 0,70,0:79,100,15 --type air --apply");
    assert_eq!(
        json!([cleared["changed"], cleared["skippedCount"], cleared["revisions"]]),
        json!([0, 12, []])
    );
    assert_eq!(folder.exported("region"), before);

    assert_eq!(
        folder.json("fill w --voxels 0,100,0:79,100,0 --type stone --existing --apply")["changed"],
        16
    );
    let copied = folder.json("copy w w --voxels 0,63,0:15,64,15 --to 8,200,0 --apply");
    assert_eq!(copied["skipped"], json!([[1, 12, 0]]));
    assert_eq!(folder.json("copy w w --box 0,3,0:0,4,0 --to 5,3,0 --apply")["skippedCount"], 2);
    folder.ok("export w --voxels 0,64,1:0,64,1 -o log.schem");
    assert_says(&folder.ok("import w log.schem --at 70,64,0").err, &["1 chunks", "--ungenerated"]);
    let after = folder.exported("region");
    assert!(after.len() == 3 && after[0] != before[0] && after[1..] == before[1..]);

    // Nor does it pass for air in a copy.
    assert_eq!(folder.json("copy w w --voxels 32,0,0:63,63,0 --to -16,0,0 --apply")["changed"], 0);
    folder.ok("export w --voxels 32,63,0:63,63,0 -o none.schem");
    assert_has(&folder.read_schematic("none.schem"), "Schematic/Blocks/Data", repeated(&[1], 32));
    assert_has(
        &folder.read_schematic("none.schem"),
        "Schematic/Blocks/Palette/minecraft:structure_void",
        nbt!(1),
    );
}

#[test]
fn land_that_is_not_generated_is_written_when_asked_for() {
    let folder = edge();
    folder.ok("export w --voxels 0,64,1:0,64,1 -o log.schem");
    for command in [
        "fill w --voxels 64,64,0:64,64,0 --type oak_log[axis=x] --apply",
        "copy w w --voxels 0,64,1:0,64,1 --to 80,64,0 --apply",
        "import w log.schem --at 96,64,0",
    ] {
        folder.ok(&format!("{command} --ungenerated"));
    }
    assert_eq!(folder.blocks([64, 80, 96].map(|x| [x, 64, 0])), ["oak_log[axis=x]"; 3]);
    assert_eq!(folder.json("fill w --voxels 64,100,0:64,100,0 --type stone --apply")["changed"], 1);
    assert_eq!(folder.exported("region").len(), 6);
}

#[test]
fn single_edits_keep_to_the_generated_land_and_its_height() {
    let folder = edge();
    let write = |at: [i64; 3]| {
        let line = serde_json::json!({ "edits": [{ "at": at, "voxelType": "minecraft:stone" }] });
        folder.write("edit", line.to_string());
    };
    write([0, 400, 0]);
    folder.refuses("edit w edit --new-types", &["0,400,0", "keep the blocks within"]);
    write([64, 64, 0]);
    folder.refuses("edit w edit --new-types", &["column 4,0", "--ungenerated"]);
    folder.ok("edit w edit --new-types --ungenerated");
    assert_eq!(folder.blocks([[64, 64, 0]]), ["stone"]);
}

#[test]
fn a_columns_data_moves_only_with_the_whole_column() {
    let structures = nbt!({ "References": { "minecraft:fortress": LongArray::new(vec![1]) } });
    let old = with(
        with(land(V1_19_4, 1, &["grass"]), "InhabitedTime", nbt!(720_000_i64)),
        "structures",
        structures.clone(),
    );
    let new = with(land(V1_20_4, 0, &["short_grass"]), "InhabitedTime", nbt!(5_i64));
    for copy in [
        "0,3,0:0,3,0 --to 1,0,0",
        "0,3,0:0,4,0 --to 1,-1,0",
        "1,0,0:1,0,0 --to 0,0,0",
        "1,-4,0:1,19,0 --to 0,-3,0",
    ] {
        let folder = imported(&[new.clone(), old.clone()]);
        folder.ok(&format!("copy w w --box {copy} --apply"));
        let columns = folder.exported("region");
        assert_has(&columns[0], "DataVersion", nbt!(V1_20_4));
        assert_has(&columns[0], "InhabitedTime", nbt!(5_i64));
        assert_has(&columns[1], "DataVersion", nbt!(V1_19_4));
        assert_has(&columns[1], "InhabitedTime", nbt!(720_000_i64));
        assert_has(&columns[1], "structures", structures.clone());
    }
    let folder = imported(&[new, old]);
    folder.ok("copy w w --box 0,3,0:0,4,0 --to 1,-1,0 --apply");
    assert_eq!(folder.blocks([[16, 0, 1]]), ["grass"]);
    folder.ok("copy w w --box 1,-4,0:1,19,0 --to 0,-4,0 --apply");
    let moved = &folder.exported("region")[0];
    assert_has(moved, "DataVersion", nbt!(V1_19_4));
    assert_has(moved, "InhabitedTime", nbt!(720_000_i64));
}

fn in_biome(biome: &str) -> Value {
    let section = nbt!({ "Y": 0_i8, "block_states": { "palette": [palette_entry("stone")] }, "biomes": { "palette": [biome] } });
    with(land(V1_20_4, 0, &[]), "sections", nbt!([section]))
}

#[test]
fn a_biome_brings_its_name_into_a_scope_that_lacks_it() {
    for copy in ["--box 0,-4,0:0,19,0 --to 0,-4,0", "--voxels 0,0,0:15,15,15 --to 0,0,0"] {
        let folder = imported(&[in_biome("minecraft:swamp")]);
        folder.write_region("other/region/r.0.0.mca", &[in_biome("minecraft:desert")]);
        folder.ok("import other.vault other");
        folder.ok(&format!("copy other.vault w {copy} --apply"));
        assert_has(
            &folder.exported("region")[0],
            "sections/0/biomes/palette",
            nbt!(["minecraft:desert"]),
        );
    }
}

#[test]
fn before_1_14_light_is_kept_and_the_heightmap_is_worked_out() {
    let folder = imported(&[old_land(0, &[]), old_land(1, &[])]);
    let before = folder.exported("region");
    for (at, block) in [("5,5,5", "1:0"), ("6,40,5", "18:0"), ("7,9,5", "20:0"), ("8,1,5", "air")] {
        folder.ok(&format!("fill w --voxels {at}:{at} --type {block} --apply"));
    }
    folder.ok("copy w w --voxels 0,40,0:1,60,1 --to 0,10,0 --apply");
    let after = folder.exported("region");
    assert_eq!(after[1], before[1]);
    let mut heights = vec![2; 256];
    heights[5 * 16 + 5..][..4].copy_from_slice(&[6, 41, 2, 1]);
    assert_has(&after[0], "Level/HeightMap", nbt!(IntArray::new(heights)));
    assert_has(&after[0], "Level/Sections/0/SkyLight", repeated(&[0x33], 2048));
    assert_has(&after[0], "Level/Sections/0/BlockLight", repeated(&[0x55], 2048));
    assert_has(&after[0], "Level/Sections/1/SkyLight", repeated(&[0xff], 2048));
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn real_heightmaps_are_as_the_game_works_them_out() {
    let (folder, source) = (Folder::new(), worlds().join("anvil/prismarine-1.8.9"));
    folder.ok(&format!("import w {}", source.display()));
    let bounds = &folder.json("stats w")["scopes"][0]["bounds"];
    let corner = |end: &str| format!("{},0,{}", bounds[end][0], bounds[end][2]);
    folder.ok(&format!(
        "fill w --box {}:{} --replace 7:0 --type 1:0 --apply",
        corner("min"),
        corner("max")
    ));
    folder.ok("export w --format anvil -o out");
    let (mut edited, mut equal) = (0, 0);
    for file in folder.file("out/region").read_dir().unwrap().flatten() {
        let originals = read_region(&source.join("region").join(file.file_name()));
        for (old, new) in
            originals.iter().zip(read_region(&file.path())).filter(|(old, new)| *old != new)
        {
            edited += 1;
            equal += usize::from(within(old, "Level/HeightMap") == within(&new, "Level/HeightMap"));
        }
    }
    assert!(edited > 100 && equal == edited, "{equal} of {edited}");
}

#[test]
fn a_column_of_26_4_is_finished_and_has_its_biomes_and_no_new_one_has_its_version() {
    let mut by_block = vec![0; 64];
    by_block[0] = 0b10;
    let biomes = nbt!({ "palette": ["minecraft:desert", "minecraft:swamp"], "data": LongArray::new(by_block) });
    let section = nbt!({
        "Y": 0_i8, "block_states": { "palette": [{ "id": "minecraft:stone" }] },
        "noise_biomes": { "palette": ["minecraft:desert"] },
    });
    let column = |x: i32, section: Value| nbt!({ "DataVersion": 5126, "xPos": x, "zPos": 0, "status": "minecraft:full", "sections": [section] });
    let columns = [column(0, with(section.clone(), "biomes", biomes)), column(1, section)];
    let folder = Folder::new();
    folder.write_region("world/region/r.0.0.mca", &columns);
    let ran = folder.ok("import w world");
    assert!(!ran.out.contains("unfinished") && ran.err.is_empty(), "{ran:?}");
    assert_eq!(folder.exported("region")[0], columns[0]);

    let store = chunkvault::Store::open(folder.file("w")).unwrap();
    let channel =
        store.snapshot().unwrap().channel::<u16>(&store.scope("").unwrap(), "biome").unwrap();
    let mut row = [0; 17];
    _ = store.read_box(&channel, chunkvault::VoxelBox::new([0; 3], [16, 0, 0]), &mut row).unwrap();
    let [desert, swamp] = [row[0], row[1]];
    assert!(desert != 0 && swamp != desert && [row[2], row[16]] == [desert; 2], "{row:?}");
    store.write(|tx| tx.fill(&channel, chunkvault::VoxelBox::of_chunk([0; 3]), swamp)).unwrap();
    store.close().unwrap();
    assert_eq!(folder.json("fill w --voxels 31,20,0:32,20,0 --type stone --apply")["changed"], 1);
    folder.ok("fill w --voxels 32,20,0:32,20,0 --type stone --ungenerated --apply");
    let after = folder.exported("region");
    for name in ["biomes", "noise_biomes"] {
        assert_has(
            &after[0],
            &format!("sections/0/{name}"),
            nbt!({ "palette": ["minecraft:swamp"] }),
        );
    }
    assert_has(&after[1], "DataVersion", nbt!(5126));
    assert_has(&after[2], "DataVersion", nbt!(5023));
    folder.refuses("export w --format anvil --data-version 5126 -o no", &["5023 at most"]);
}

#[test]
fn columns_of_air_do_not_set_a_maps_size() {
    let drawn = edge().json("map w -o map.png");
    assert_eq!([&drawn["width"], &drawn["height"]], [32, 16]);
}
