//! An import keeps all of a Minecraft world, and an export gives it back.

use chunkvault::anvil;
use chunkvault::importing::ImportOptions;
use chunkvault::{Job, Layout, Options, Result, Run, Shape, Store};
use fastnbt::LongArray;
use serde_json::json;

use super::*;

fn longs(values: impl IntoIterator<Item = i64>) -> Value {
    Value::LongArray(LongArray::new(values.into_iter().collect()))
}

/// A column of stone up to y 15, with a chest at 1,2,3 and a cave in the corner, lit and lived in.
pub(super) fn full_column(x: i32) -> Value {
    let mut data = vec![0x1111_1111_1111_1111_i64; 256];
    data[0] = 0x1111_1111_1111_1110;
    data[2 * 16 + 3] = 0x1111_1111_1111_1121;
    let air = nbt!({ "palette": [{ "Name": "minecraft:air" }] });
    nbt!({
        "DataVersion": 3953, "Status": "minecraft:full", "xPos": x, "zPos": 0, "yPos": -4,
        "InhabitedTime": 1200_i64 * i64::from(x), "isLightOn": 1_i8,
        "Heightmaps": { "WORLD_SURFACE": longs([7; 37]) },
        "block_ticks": [{ "i": "minecraft:water", "x": 16 * x + 2, "y": 5, "z": 2 }],
        "structures": { "References": {} },
        "mod:extra": "kept",
        "block_entities": [{ "id": "minecraft:chest", "x": 16 * x + 1, "y": 2, "z": 3, "Lock": "é\0😀" }],
        "sections": [
            {
                "Y": 0_i8,
                "block_states": {
                    "palette": [
                        { "Name": "minecraft:cave_air" }, { "Name": "minecraft:stone" },
                        { "Name": "minecraft:chest", "Properties": { "facing": "north" } },
                    ],
                    "data": longs(data),
                },
                "biomes": { "palette": ["minecraft:desert", "mod:glade"], "data": longs([2]) },
                "SkyLight": repeated(&[0x21], 2048), "BlockLight": repeated(&[0x43], 2048),
            },
            { "Y": 1_i8, "block_states": air.clone(), "biomes": { "palette": ["minecraft:desert"] } },
            { "Y": -5_i8, "SkyLight": repeated(&[0], 2048) },
        ],
    })
}

pub(super) fn entity_chunk(x: i32, entities: Vec<Value>) -> Value {
    nbt!({ "DataVersion": 3700, "Position": IntArray::new(vec![x, 0]), "Entities": entities })
}

/// Four full columns side by side, with cows in the first and a point of interest.
pub(super) fn write_world(folder: &Folder) {
    folder.write_region("in/region/r.0.0.mca", &[0, 1, 2, 3].map(full_column));
    let cows = vec![cow(9, 1.123_456_789_012), cow(2, 2.5), cow(9, 3.5)];
    folder.write_region("in/entities/r.0.0.mca", &[entity_chunk(0, cows), entity_chunk(1, vec![])]);
    folder.write_region("in/poi/r.0.0.mca", &[nbt!({ "DataVersion": 3953, "Sections": {} })]);
    folder.write_within("in/level.dat", "level");
    folder.write_within("in/playerdata/é.dat", "player");
    folder.write_within("in/session.lock", "lock");
}

#[track_caller]
pub(super) fn assert_same_world(folder: &Folder, out: &str) {
    for file in ["region", "entities", "poi"].map(|part| format!("{part}/r.0.0.mca")) {
        let [ours, theirs] =
            [out, "in"].map(|world| folder.read_region(&format!("{world}/{file}")));
        assert_eq!(ours, theirs, "{out}/{file}");
    }
    assert_eq!(folder.read(&format!("{out}/level.dat")), b"level");
    assert_eq!(folder.read(&format!("{out}/playerdata/é.dat")), b"player");
    assert!(!folder.file(&format!("{out}/session.lock")).exists());
}

#[test]
fn a_game_can_read_light_biomes_and_the_kinds_of_air() -> Result<()> {
    let folder = Folder::new();
    write_world(&folder);
    assert_eq!(folder.json("import in/w in")["files"], 2);
    std::fs::rename(folder.file("in/w"), folder.file("w"))?;
    assert_eq!(folder.block("0,0,0"), "minecraft:cave_air");
    let store = Options::new().read_only().open(folder.file("w"))?;
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let light = snapshot.channel_page(&snapshot.channel::<u8>(&world, "light")?, [0; 3])?.unwrap();
    assert_eq!(light[..2], [0x13, 0x24]);
    let biomes =
        snapshot.channel_page(&snapshot.channel::<u16>(&world, "biome")?, [0; 3])?.unwrap();
    let name = |[x, y, z]: [usize; 3]| {
        let setting = format!("minecraft/biome/{}", biomes[x + 16 * y + 256 * z]);
        String::from_utf8(snapshot.setting(&world, &setting).unwrap().unwrap().to_vec()).unwrap()
    };
    assert_eq!([[4, 0, 0], [7, 3, 3]].map(name), ["mod:glade"; 2]);
    assert_eq!([[3, 0, 0], [8, 0, 0], [4, 4, 0], [4, 0, 4]].map(name), ["minecraft:desert"; 4]);
    let info = chunkvault::anvil::column_info(&snapshot, &world, [2, 0])?.unwrap();
    assert_eq!(info.inhabited.as_secs(), 120);
    Ok(())
}

#[test]
fn the_world_comes_back_from_every_kind_of_copy() {
    let folder = Folder::new();
    write_world(&folder);
    let url = format!("file://{}/bucket", folder.path().display());
    for command in [
        "import w in --scope a",
        "export w --full --private-files -o w.jsonl",
        "import lines w.jsonl",
        &format!("push w {url} --scope a --private-files"),
        &format!("pull {url} pulled --scope a"),
        "backup w dense --dense",
        "salvage w salvaged",
    ] {
        folder.ok(command);
    }
    for store in ["w", "lines", "pulled", "dense", "salvaged"] {
        let done = folder.json(&format!("export {store} --scope a --format anvil -o {store}-out"));
        assert_eq!(
            json!([done["columns"], done["editedColumns"], done["warnings"]]),
            json!([4, 0, []])
        );
        assert_same_world(&folder, &format!("{store}-out"));
    }
    folder.ok("scope w seal a");
    folder.ok("scope w fork a b");
    folder.ok("export w --scope b --format anvil -o instance");
    assert_eq!(folder.read_region("instance/region/r.0.0.mca"), [0, 1, 2, 3].map(full_column));
}

#[test]
fn every_form_of_a_section_comes_back_as_it_was() {
    let name = |name: &str| nbt!({ "Name": name });
    let modern = |version: i32, palette: Vec<Value>, data: Option<Value>| {
        let states = data
            .into_iter()
            .fold(nbt!({ "palette": palette }), |all, data| with(all, "data", data));
        nbt!({ "DataVersion": version, "Status": "features", "sections": [{ "Y": 2_i8, "block_states": states }] })
    };
    let old = |section: Value| nbt!({ "Level": { "Biomes": repeated(&[4, 200], 128), "Sections": [with(section, "Y", Value::Byte(1))] } });
    let many_states = || Vec::from_iter((0..300).map(|state| name(&format!("mod:block{state}"))));
    let in_nine_bits = |index: fn(i64) -> i64| {
        let blocks = Vec::from_iter((0..4096).map(index));
        longs(blocks.chunks(7).map(|seven| seven.iter().rfold(0, |long, index| long << 9 | index)))
    };
    let (stone, dirt) = (name("minecraft:stone"), name("minecraft:dirt"));
    let chunks = [
        nbt!({ "DataVersion": 3953, "Status": "minecraft:empty", "xPos": 0, "zPos": 0 }),
        modern(3953, vec![stone.clone(), dirt.clone()], Some(longs([0x01; 256]))),
        modern(3953, vec![stone.clone(), dirt.clone()], Some(longs([0; 256]))),
        modern(3953, vec![stone.clone(), stone.clone()], Some(longs([0x10; 256]))),
        modern(3953, vec![stone.clone(), dirt.clone()], Some(longs([0x100; 512]))),
        modern(3953, vec![stone.clone()], Some(longs([0; 256]))),
        modern(3953, vec![name("stone"), name("Odd Mod:a,b")], Some(longs([0x10; 256]))),
        modern(
            5023,
            vec![
                nbt!({ "": "minecraft:oak_log" }),
                nbt!({ "id": "minecraft:oak_log", "properties": { "axis": "y" } }),
            ],
            Some(longs([0x10; 256])),
        ),
        modern(5023, vec![Value::String("minecraft:stone".into())], None),
        old(nbt!({ "Blocks": repeated(&[0, 1], 2048), "Data": repeated(&[0x35], 2048) })),
        old(
            nbt!({ "Blocks": repeated(&[7], 4096), "Data": repeated(&[0], 2048), "Add": repeated(&[0x20], 2048) }),
        ),
        old(
            nbt!({ "Blocks": repeated(&[7], 4096), "Data": repeated(&[0], 2048), "Add": repeated(&[0], 2048) }),
        ),
        old(nbt!({ "Blocks16": repeated(&[0x13, 0x88], 4096), "Data": repeated(&[0x33], 2048) })),
        old(
            nbt!({ "Blocks": repeated(&[0], 4096), "Data": repeated(&[0x10], 2048), "Palette": IntArray::new(vec![80_003, 16]) }),
        ),
        modern(
            3953,
            vec![dirt.clone(), stone.clone(), dirt.clone(), name("mod:ore")],
            Some(longs([0x1111_1111_1111_1312; 256])),
        ),
        modern(3953, many_states(), Some(in_nine_bits(|block| block % 300))),
        // A block entity in the air above, where the biome is another.
        with(
            full_column(16),
            "block_entities",
            nbt!([{ "id": "minecraft:sign", "x": 256, "y": 20, "z": 0 }]),
        ),
        modern(3953, many_states(), Some(in_nine_bits(|block| 299 - block % 280))),
    ];
    let folder = Folder::new();
    folder.write_region("in/region/r.0.0.mca", &chunks);
    folder.ok("import w in");
    assert_eq!(folder.json("export w --format anvil -o out")["editedColumns"], 0);
    let exported = folder.read_region("out/region/r.0.0.mca");
    assert_eq!(exported.len(), chunks.len());
    exported.iter().zip(&chunks).for_each(|(ours, theirs)| assert_eq!(ours, theirs));

    // Once edited, each is written anew in the way of its own time.
    folder.ok("fill w --voxels 16,32,0:95,32,0 --type minecraft:dirt --ungenerated --apply");
    folder.ok("fill w --voxels 112,32,0:143,32,0 --type minecraft:dirt --ungenerated --apply");
    folder.ok("fill w --voxels 144,16,0:223,16,0 --type 1:0 --apply");
    assert_eq!(
        folder.lacks("export w --format anvil -o edited --json").json()["editedColumns"],
        12
    );
    folder.ok("import again edited");
    assert_eq!(
        folder.json("count w --box 0,1,0:20,2,0"),
        folder.json("count again --box 0,1,0:20,2,0")
    );
    let edited = folder.read_region("edited/region/r.0.0.mca");
    assert!(within(&edited[8], "sections/0/block_states/palette/0/id").is_some());
    assert!(within(&edited[12], "Level/Sections/0/Blocks16").is_some());
    assert!(within(&edited[13], "Level/Sections/0/Palette").is_some());
}

#[test]
fn every_dimension_gets_a_scope_and_goes_back_to_its_folder() {
    let layouts: [&[(&str, &str)]; 3] = [
        &[
            ("", "s"),
            ("DIM-1/", "s/minecraft:the_nether"),
            ("DIM7/", "s/DIM7"),
            ("dimensions/mod/a/b/", "s/mod:a/b"),
        ],
        &[
            ("world/", "s"),
            ("world_nether/DIM-1/", "s/minecraft:the_nether"),
            ("world_the_end/DIM1/", "s/minecraft:the_end"),
            ("lobby/", "s/lobby"),
        ],
        &[
            ("dimensions/minecraft/overworld/", "s"),
            ("dimensions/minecraft/the_end/", "s/minecraft:the_end"),
        ],
    ];
    for (layout, level) in layouts.into_iter().zip(["level.dat", "world/level.dat", "level.dat"]) {
        let folder = Folder::new();
        let chunks = |index: usize| [column(&[(0, &format!("mod:block{index}"))])];
        for (index, (path, _)) in layout.iter().enumerate() {
            folder.write_region(&format!("in/{path}region/r.0.0.mca"), &chunks(index));
        }
        folder.write_within(&format!("in/{level}"), "level");
        folder.write_within("in/plugins/secret.yml", "password");
        assert_eq!(folder.json("import w in --scope s --dry-run")["columns"], layout.len());
        folder.ok("import w in --scope s");
        folder.ok("export w --scope s --format anvil -o out");
        for (index, (path, scope)) in layout.iter().enumerate() {
            let voxel = folder.json(&format!("voxel w --at 0,0,0 --scope {scope}"));
            assert_eq!(voxel["name"], format!("mod:block{index}"));
            assert_eq!(folder.read_region(&format!("out/{path}region/r.0.0.mca")), chunks(index));
        }
        assert_eq!(folder.read(&format!("out/{level}")), b"level");
        assert_eq!(folder.file("out/plugins").exists(), level == "level.dat");
    }
}

#[test]
fn bukkits_other_folders_come_along_with_its_world() {
    let folder = Folder::new();
    folder.write_region("world/region/r.0.0.mca", &[column(&[(0, "minecraft:stone")])]);
    folder.write_region("world_nether/DIM-1/region/r.0.0.mca", &[column(&[(0, "minecraft:lava")])]);
    assert_eq!(folder.json("import w world")["scopes"], json!(["", "minecraft:the_nether"]));
    folder.ok("export w --format anvil -o out");
    assert_eq!(
        folder.read_region("out/DIM-1/region/r.0.0.mca"),
        [column(&[(0, "minecraft:lava")])]
    );
}

#[test]
fn a_damaged_column_is_named_and_the_rest_are_taken() {
    let folder = Folder::new();
    write_world(&folder);
    let sound = |chunk| (PLAIN, fastnbt::to_bytes(&chunk).unwrap());
    folder.write("in/region/r.0.0.mca", region(&[(2, b"rubbish".into()), sound(full_column(1))]));
    folder.write(
        "in/entities/r.0.0.mca",
        region(&[sound(entity_chunk(0, vec![cow(1, 1.0)])), (PLAIN, vec![10])]),
    );
    let ran = folder.run("import w in");
    assert_eq!(ran.status, 1);
    assert_says(
        &ran.err.replace('\\', "/"),
        &["region/r.0.0.mca: chunk 0,0", "entities/r.0.0.mca: chunk 1,0"],
    );
    folder.lacks("export w --format anvil -o out");
    assert_eq!(folder.read_region("out/region/r.0.0.mca"), [full_column(1)]);
    folder.ok(&format!("record w {}", cow_key(1)));
}

#[test]
fn a_column_that_the_store_refuses_does_not_take_those_of_its_commit_along() -> Result<()> {
    let folder = Folder::new();
    let heights = [0, 1, 0].map(|y| column(&[(y, "minecraft:stone")]));
    folder.write_region("in/region/r.0.0.mca", &heights);
    let (store, flat) = (Store::in_memory()?, Layout::new(Shape::Planar, [16.0; 3]));
    store.write(|tx| tx.scope("flat").and_then(|scope| tx.set_layout(&scope, &flat)))?;
    let done = anvil::import(
        &store,
        folder.file("in"),
        &ImportOptions::new().scope("flat"),
        Run::Apply,
        &Job::new(),
    )?;
    assert_eq!((done.details.columns, done.unreadable_count), (2, 1));
    assert_says(&done.unreadable[0].to_string(), &["r.0.0.mca: chunk 1,0: "]);
    assert_eq!(store.snapshot()?.scope_info(&store.scope("flat")?)?.chunks, 2);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_second_import_replaces_the_first_and_can_be_undone() {
    let folder = Folder::new();
    write_world(&folder);
    folder.ok("import w in");
    assert_eq!(folder.json("import w in")["replaced"]["revisions"], json!([]));
    folder.write_region("later/region/r.0.0.mca", &[column(&[(3, "minecraft:dirt")])]);
    folder.write_within("later/level.dat", "newer");
    assert_eq!(folder.json("import w later --dry-run")["replaced"]["settings"], 2);
    let ran = folder.ok("import w later");
    folder.ok("export w --format anvil -o out");
    assert_eq!(folder.read_region("out/region/r.0.0.mca")[0], column(&[(3, "minecraft:dirt")]));
    assert!(folder.read("out/level.dat") == b"newer" && !folder.file("out/playerdata").exists());

    // An undo does not bring light back, so the export must not claim to have it.
    folder.take_back(&ran);
    folder.ok("export w --format anvil -o undone");
    let first = &folder.read_region("undone/region/r.0.0.mca")[0];
    assert_eq!(within(first, "block_entities"), within(&full_column(0), "block_entities"));
    assert!(within(first, "Heightmaps").is_some() && within(first, "isLightOn").is_none());
    assert_eq!(folder.read("undone/level.dat"), b"level");
}

#[test]
fn the_states_past_the_first_255_go_into_pages() {
    let folder = Folder::new();
    let chunks: Vec<_> = (0..10)
        .map(|x| {
            let names: Vec<_> = (0..30).map(|y| format!("mod:b{x}_{y}")).collect();
            column(&(0..).zip(names.iter().map(String::as_str)).collect::<Vec<_>>())
        })
        .collect();
    folder.write_region("many/region/r.0.0.mca", &chunks);
    folder.ok("import w many");
    assert_eq!(folder.block("159,479,15"), "mod:b9_29");
    assert_eq!(folder.json("overrides w --at 0,0,0 --distance 99")["overrides"], json!([]));
    assert!(folder.json("stats w")["flags"].as_array().unwrap().contains(&json!("wide-pages")));
}

#[test]
fn columns_are_pruned_by_radius_inhabited_time_and_last_save() {
    let folder = Folder::new();
    write_world(&folder);
    let mut region = folder.read("in/region/r.0.0.mca");
    for (slot, seconds) in [(1, 1_700_000_000_u32), (2, 1_500_000_000), (3, 1_500_000_000)] {
        region[4096 + 4 * slot..][..4].copy_from_slice(&seconds.to_be_bytes());
    }
    folder.write("in/region/r.0.0.mca", region);
    folder.ok("import w in");
    for (filter, columns) in [
        ("--columns", 0),
        ("--columns --origin IMPORTED", 3),
        ("--radius 1 --centre 3,0 --origin imported --with-records", 2),
        ("--inhabited-below 2m", 1),
        ("--inhabited-below 2m --with-records", 2),
        ("--saved-before 2020-01-01 --origin imported --with-records", 2),
        ("--saved-before 2020-01-01 --inhabited-below 150s", 1),
    ] {
        assert_eq!(folder.json(&format!("prune w {filter}"))["columns"], columns, "{filter}");
    }
    folder.refuses("prune w --saved-before 2020-01-01 --apply", &["--inhabited-below"]);
    folder.ok("prune w --inhabited-below 2m --map m.png");
    let picture = crate::admin_tools::Picture::read(&folder, "m.png");
    assert_eq!([8, 24, 40, 56].map(|x| picture.at(x, 15)[0] > 190), [false, true, false, false]);
    folder.ok("prune w --inhabited-below 2m --apply");
    folder.ok("export w --format anvil -o out");
    assert_eq!(folder.read_region("out/region/r.0.0.mca"), [0, 2, 3].map(full_column));
}

#[test]
fn whole_names_the_default_and_the_private_files_can_be_left_out() {
    let folder = Folder::new();
    write_world(&folder);
    folder.ok("import w in");
    folder.ok("import whole in --whole");
    folder.ok("diff w whole");
    folder.ok("export w --format anvil -o out");
    assert_same_world(&folder, "out");

    assert_eq!(folder.json("import bare in --no-private-files")["files"], 1);

    folder.lacks("export bare --format anvil -o terrain");
    assert_eq!(folder.read_region("terrain/region/r.0.0.mca"), [0, 1, 2, 3].map(full_column));
    assert!(folder.file("out/playerdata").exists() && !folder.file("terrain/playerdata").exists());
}
