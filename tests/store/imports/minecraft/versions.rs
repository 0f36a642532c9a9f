//! Nothing lands under a version that it was not written in.

use super::*;

const SIGN: &str = "oak_sign[rotation=0,waterlogged=false]";

/// A column of 1.20.4, and one of 1.19.4 in which grass, a skull and a sign have their older forms.
fn mixed() -> Folder {
    let new = land(
        V1_20_4,
        0,
        &["short_grass", "skeleton_skull[powered=true,rotation=0]", "tuff_bricks"],
    );
    let sign = block_entity("sign", 18, "Text1", nbt!("hello"));
    let old = land(V1_19_4, 1, &["grass", "skeleton_skull[rotation=2]", SIGN]);
    imported(&[new, with(old, "block_entities", nbt!([sign]))])
}

#[test]
fn a_copy_converts_plain_renames_and_refuses_the_rest_by_name() {
    let folder = mixed();
    folder.ok("copy w w --voxels 16,64,1:17,64,1 --to 5,64,5 --apply");
    assert_eq!(
        folder.blocks([[5, 64, 5], [6, 64, 5]]),
        ["short_grass", "skeleton_skull[powered=false,rotation=2]"]
    );
    folder.ok("copy w w --voxels 5,64,5:6,64,5 --to 20,64,5 --apply");
    assert_eq!(folder.blocks([[20, 64, 5], [21, 64, 5]]), ["grass", "skeleton_skull[rotation=2]"]);

    for (voxel, to, saying) in [
        ("1,64,1", "20,70,0", &["skeleton_skull", "at 1,64,1", "1.19.4", "powered=true"][..]),
        ("2,64,1", "20,70,0", &["tuff_bricks at 2,64,1", "it came with Minecraft 1.20.3"]),
        (
            "18,64,1",
            "0,70,0",
            &["at 18,64,1", "block entity minecraft:sign", "3337", "3700", "--drop-state"],
        ),
    ] {
        folder.refuses_and_changes_nothing(
            &format!("copy w w --voxels {voxel}:{voxel} --to {to} --apply"),
            saying,
        );
    }
    folder.refuses_and_changes_nothing(
        "copy w w --box 1,4,0:1,4,0 --to 0,5,0 --apply",
        &["minecraft:sign"],
    );
    let done = folder.json("copy w w --voxels 18,64,1:18,64,1 --to 0,70,0 --drop-state --apply");
    assert!(done["statesLost"] == 1 && folder.state("0,70,0").is_none());
    assert_eq!(folder.blocks([[0, 70, 0]]), [SIGN]);
    assert_eq!(folder.exported("region").len(), 2);
}

#[test]
fn a_new_store_takes_the_version_of_what_is_copied_into_it() {
    let folder = mixed();
    folder.ok("copy w new --voxels 16,64,1:18,64,1 --to 0,64,0");
    folder.ok("copy w new --voxels 0,64,1:0,64,1 --to 40,64,0 --apply");
    assert_eq!(folder.json("voxel new --at 40,64,0")["name"], "minecraft:grass");
    folder.ok("export new --format anvil -o out");
    let column = &folder.read_region("out/region/r.0.0.mca")[0];
    assert_has(column, "DataVersion", nbt!(V1_19_4));
    assert_has(column, "block_entities/0/Text1", nbt!("hello"));
}

#[test]
fn a_fill_writes_each_column_the_name_of_its_version() {
    let folder = mixed();
    folder.ok("fill w --voxels 15,70,0:16,70,0 --type short_grass --apply");
    folder.ok("fill w --voxels 15,71,0:16,71,0 --type minecraft:creeper_head[rotation=4] --apply");
    assert_eq!(
        folder.blocks([[15, 70, 0], [16, 70, 0], [15, 71, 0], [16, 71, 0]]),
        [
            "short_grass",
            "grass",
            "creeper_head[powered=false,rotation=4]",
            "creeper_head[rotation=4]"
        ]
    );
    let versions = json!([
        { "dataVersion": V1_19_4, "release": "1.19.4", "columns": 1 },
        { "dataVersion": V1_20_4, "release": "1.20.4", "columns": 1 },
    ]);
    assert_eq!(folder.json("stats w")["scopes"][0]["minecraftVersions"], versions);
    assert_says(&folder.ok("stats w").out, &["; 1 columns of DataVersion 3337 (Minecraft 1.19.4)"]);
}

#[test]
fn a_name_that_the_version_lacks_is_refused_with_its_column() {
    let folder = mixed();
    for (name, saying) in [
        ("minecraft:stoen", "no such block"),
        ("Minecraft:Stoen", "no capitals"),
        ("minecraft:oak_stairs[facing=up]", "one of north, east, south, west"),
        ("minecraft:oak_stairs[colour=red]", "it has facing, half"),
        ("minecraft:pale_oak_log", "it came with Minecraft 1.21"),
        ("5:2", "has named blocks"),
    ] {
        let fill = format!("fill w --voxels 3,70,0:20,70,0 --type {name} --new-type --apply");
        folder.refuses_and_changes_nothing(&fill, &[name, "column 0,0", saying]);
    }
    folder.refuses_and_changes_nothing(
        "fill w --voxels 3,70,0:20,70,0 --type tuff_bricks --apply",
        &["column 1,0"],
    );
    folder.ok("fill w --voxels 3,70,0:20,70,0 --type Create:Cog[size=big] --new-type --apply");
    assert_eq!(folder.exported("region").len(), 2);

    // An edit writes just what it is given, so the export looks again.
    folder
        .write("edit", r#"{"edits": [{"at": [20, 70, 0], "voxelType": "minecraft:tuff_bricks"}]}"#);
    folder.ok("edit w edit");
    folder.refuses(
        "export w --format anvil -o bad",
        &["minecraft:tuff_bricks", "column 1,0", "1.19.4"],
    );
}

#[test]
fn numbers_and_names_do_not_mix_and_a_bare_number_is_ambiguous() {
    let folder = imported(&[land(V1_20_4, 0, &[]), old_land(1, &[(54, 2), (54, 3), (53, 2)])]);
    let fill = "fill w --voxels 10,70,0:20,70,0 --type stone --apply";
    folder.refuses_and_changes_nothing(fill, &["column 1,0", "id:data"]);
    folder.refuses_and_changes_nothing(
        "copy w w --voxels 16,2,0:16,2,0 --to 0,70,0 --apply",
        &["54:2 at 16,2,0"],
    );
    for command in ["find w --type 54", "fill w --voxels 20,5,5:20,5,5 --type 54 --apply"] {
        folder.refuses_and_changes_nothing(command, &["54:0", "54:*"]);
    }
    folder.refuses("fill w --voxels 20,5,5:20,5,5 --type 0 --replace 1", &["1:0", "1:*"]);
    assert_eq!(folder.json("find w --type 54:*")["total"], 2);
    folder.ok("fill w --voxels 16,2,0:20,2,0 --replace 53:* --type 134:* --apply");
    folder.ok("fill w --voxels 19,2,0:19,2,0 --type 35:14 --apply");
    assert_eq!(folder.blocks([[18, 2, 0], [19, 2, 0]]), ["134:2", "35:14"]);
}

#[test]
fn a_schematic_has_the_version_of_its_columns_and_is_converted_when_pasted() {
    let folder = mixed();
    folder.ok("export w --voxels 16,64,1:18,64,1 -o old.schem");
    assert_has(&folder.read_schematic("old.schem"), "Schematic/DataVersion", nbt!(V1_19_4));
    folder.ok("export w --voxels 15,64,1:16,64,1 -o both.schem");
    let both = folder.read_schematic("both.schem");
    assert_has(&both, "Schematic/DataVersion", nbt!(V1_20_4));
    assert_has(
        &both,
        "Schematic/Blocks/Palette",
        nbt!({ "minecraft:air": 0, "minecraft:short_grass": 1 }),
    );
    folder.refuses(
        "export w --voxels 15,64,1:18,64,1 -o no.schem",
        &["oak_sign", "at 18,64,1", "--data-version 3337"],
    );

    folder.refuses_and_changes_nothing(
        "import w old.schem --at 0,70,0",
        &["at 2,70,0", "minecraft:sign", "--drop-state"],
    );
    assert_says(
        &folder.ok("import w old.schem --at 0,70,0 --drop-state").err,
        &["1 block entities"],
    );
    folder.ok("import w old.schem --at 16,70,0");
    assert_eq!(folder.blocks([[0, 70, 0], [16, 70, 0]]), ["short_grass", "grass"]);
    assert!(folder.state("2,70,0").is_none() && folder.state("18,70,0").is_some());
}

#[test]
fn a_schematic_of_the_first_version_is_of_1_13_2() {
    let folder = mixed();
    let wall =
        "cobblestone_wall[east=true,north=false,south=false,up=true,waterlogged=false,west=false]";
    let palette = with(
        nbt!({ "stone_slab[type=top]": 0, "grass_path": 1, "cauldron[level=2]": 2 }),
        wall,
        nbt!(3),
    );
    let first = nbt!({
        "Version": 1, "Width": 4_i16, "Height": 1_i16, "Length": 1_i16, "Palette": palette,
        "BlockData": repeated(&[0, 1, 2, 3], 1),
    });
    folder.write_schematic("first.schem", &first);
    folder.ok("import w first.schem --at 0,70,0");
    let wall =
        "cobblestone_wall[east=low,north=none,south=none,up=true,waterlogged=false,west=none]";
    assert_eq!(
        folder.blocks((0..4).map(|x| [x, 70, 0])),
        [
            "smooth_stone_slab[type=top,waterlogged=false]",
            "dirt_path",
            "water_cauldron[level=2]",
            wall
        ]
    );
    folder.ok("import new first.schem");
    folder.ok("export new --voxels 0,0,0:3,0,0 -o again.schem");
    assert_has(&folder.read_schematic("again.schem"), "Schematic/DataVersion", nbt!(1631));
}

#[test]
fn a_new_column_keeps_the_version_that_it_was_built_in() {
    let sign = nbt!([block_entity("sign", 0, "Text1", nbt!("hello"))]);
    let folder = imported(&[with(land(V1_19_4, 0, &[SIGN]), "block_entities", sign)]);
    folder.ok("copy w w --voxels 0,64,1:0,64,1 --to 32,64,1 --ungenerated --apply");
    folder.refuses(
        "export w --format anvil --data-version 3700 -o no",
        &["column 2,0", "3337", "3700"],
    );
    folder.write_region("world/region/r.0.0.mca", &[land(V1_20_4, 0, &[])]);
    folder.ok("import w world");
    let columns = folder.exported("region");
    assert_has(&columns[0], "DataVersion", nbt!(V1_20_4));
    assert_has(&columns[1], "DataVersion", nbt!(V1_19_4));
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn real_names_pass_the_check_of_their_own_version() {
    for source in worlds().join("anvil").read_dir().unwrap().flatten() {
        let folder = Folder::new();
        folder.ok(&format!("import w {}", source.path().display()));
        let scope = &folder.json("stats w")["scopes"][0];
        let corner =
            |end: &str| format!("{},15,{}", scope["bounds"][end][0], scope["bounds"][end][2]);
        let is_numbered = scope["minecraftVersions"][0]["dataVersion"] == 0;
        let block = if is_numbered { "53:0" } else { "oak_stairs" };
        let done = folder.json(&format!(
            "fill w --box {}:{} --type {block} --apply",
            corner("min"),
            corner("max")
        ));
        let edited =
            folder.json("export w --format anvil -o out")["editedColumns"].as_u64().unwrap();
        assert_eq!(done["changed"], edited * 4096, "{source:?}");
    }
}

#[test]
fn a_whole_column_does_not_give_its_version_to_the_entities_that_stay() {
    for (own, other) in [(V1_20_4, 3955), (3955, V1_20_4)] {
        let folder = Folder::new();
        folder.write_region(
            "world/region/r.0.0.mca",
            &[land(own, 0, &[]), land(other, 1, &[]), land(own, 2, &["glass"])],
        );
        let file = nbt!({ "DataVersion": own, "Position": IntArray::new(vec![0, 0]), "Entities": [cow(1, 3.5)] });
        folder.write_region("world/entities/r.0.0.mca", &[file]);
        folder.ok("import w world");
        for records in ["skip", "rekey", "move"] {
            folder.refuses_and_changes_nothing(
                &format!("copy w w --box 1,0:1,0 --to 0,0,0 --records {records} --apply"),
                &["minecraft:cow at 3,70,1", "3700", "3955", "--voxels"],
            );
        }
        folder.ok("copy w w --voxels 16,0,0:31,99,15 --to 0,0,0 --apply");
        folder.ok("copy w w --box 2,0:2,0 --to 0,0 --apply");
        assert_eq!(folder.blocks([[0, 64, 1]]), ["glass"]);
        let entities = &folder.exported("entities")[0];
        assert_has(entities, "DataVersion", nbt!(own));
        assert_has(entities, "Entities/0/id", nbt!("minecraft:cow"));
    }
}

#[test]
fn a_column_that_was_built_here_does_not_take_another_worlds_version() {
    let folder = imported(&[land(V1_20_4, 0, &[])]);
    folder.write_region("old/region/r.0.0.mca", &[land(V1_19_4, 0, &[])]);
    folder.ok("import old.vault old");
    folder.ok("fill old.vault --voxels 16,64,0:16,64,0 --type grass --ungenerated --apply");
    folder.refuses_and_changes_nothing(
        "copy old.vault w --box 1,0:1,0 --to 0,0 --apply",
        &["minecraft:grass at 16,64,0", "3337", "3700", "--voxels"],
    );
}

#[test]
fn a_type_without_a_name_is_refused_at_the_edit() {
    let folder = mixed();
    folder.refuses_and_changes_nothing(
        "fill w --voxels 1,70,0:2,70,0 --type 500 --apply",
        &["type 500 at 1,70,0", "no name"],
    );
    folder.write("edit", r#"{"edits": [{"at": [0, 0, 0], "voxelType": 500}]}"#);
    folder.ok("edit w edit --scope own");
    folder.refuses_and_changes_nothing(
        "copy w w --scope own --to-scope= --voxels 0,0,0:0,0,0 --to 0,70,0 --apply",
        &["type 500 at 0,0,0", "no name"],
    );
    assert_eq!(folder.json("fill w --voxels 0,64,1:0,64,1 --type 0 --apply")["changed"], 1);
}
