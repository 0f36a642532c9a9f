//! Finding, filling by name, pruning columns, the map, and values as people type them.

use std::collections::BTreeMap;

use chunkvault::maintenance::{PrunePlan, prune_columns};
use chunkvault::{
    Area, Intent, Job, Options, Page, Record, Result, Run, Scope, Store, Transaction, TypeInfo,
    Voxel, VoxelBox,
};
use serde_json::{Value, json};

use crate::support::*;

const NAMES: [&str; 7] = [
    "minecraft:air",
    "minecraft:stone",
    "minecraft:water[level=0]",
    "minecraft:netherrack",
    "minecraft:bedrock",
    "minecraft:chest[facing=east,type=single]",
    "minecraft:chest[facing=west,type=single]",
];

/// The store `w`, with the names above and what `build` generates.
fn world(build: impl FnOnce(&mut Transaction<'_>, &Scope) -> Result<()>) -> Folder {
    let folder = Folder::new();
    let store = Store::open(folder.file("w")).unwrap();
    let world = store.scope("").unwrap();
    let named = |tx: &mut Transaction<'_>| {
        for (kind, name) in (0..).zip(NAMES) {
            tx.set_type(&world, kind, Some(&TypeInfo::new(name, None)))?;
        }
        build(tx, &world)
    };
    store.write_as(&Intent::generated(), named).unwrap();
    store.close().unwrap();
    folder
}

fn places(found: &Value) -> Vec<[i64; 3]> {
    let voxels = found["voxels"].as_array().unwrap().iter();
    voxels.map(|voxel| serde_json::from_value(voxel["at"].clone()).unwrap()).collect()
}

#[test]
fn count_and_find_agree_with_reading_every_voxel() -> Result<()> {
    let (mut rng, all) = (fastrand::Rng::with_seed(3), VoxelBox::new([0; 3], [95, 15, 31]));
    let folder = world(|tx, world| {
        for (x, kinds) in (0..).zip([1, 2, 20, 250, 250, 900]) {
            for (z, rarity) in [(0, 1), (1, 60)] {
                let first = if x == 4 { 200 } else { 7 };
                let types = [(); 4096]
                    .map(|()| first + rng.u16(..kinds) * u16::from(rng.u8(..rarity) == 0));
                tx.put_page(world, [x, 0, z], Page::from_types(&types))?;
            }
        }
        (0..200).try_for_each(|_| {
            tx.set_voxel(world, [rng.i64(0..96), rng.i64(0..16), rng.i64(0..32)], rng.u16(7..12))
        })
    });
    let store = Options::new().read_only().open(folder.file("w"))?;
    for voxels in [all, VoxelBox::new([5, 0, 0], [90, 15, 20])] {
        let (mut types, mut counts) = (vec![0; voxels.volume()], BTreeMap::<String, u64>::new());
        _ = store.read_box(&store.scope("")?, voxels, &mut types)?;
        types.iter().for_each(|kind| *counts.entry(kind.to_string()).or_default() += 1);
        assert_eq!(folder.json(&format!("count w --voxels {voxels}"))["counts"], json!(counts));
        for wanted in [&[8][..], &[9, 10, 11, 12, 13, 210, 300]] {
            let flags: String = wanted.iter().map(|kind| format!(" --type {kind}")).collect();
            let found = folder.json(&format!("find w --voxels {voxels}{flags}"));
            let mut indices: Vec<_> =
                places(&found).into_iter().map(|at| voxels.index_of(at).unwrap()).collect();
            indices.sort_unstable();
            assert_eq!(
                indices,
                Vec::from_iter((0..types.len()).filter(|&at| wanted.contains(&types[at])))
            );
            assert_eq!(found["total"], indices.len());
        }
    }
    Ok(())
}

#[test]
fn find_and_voxel_show_names_and_state() {
    let nbt = fastnbt::to_bytes(&fastnbt::nbt!({ "Items": [{ "id": "a\"b" }] })).unwrap();
    let folder = world(|tx, world| {
        tx.set_voxels(
            world,
            [([-20, 3, 1], Voxel::with_state(5, nbt)), ([40, -3, 1], Voxel::with_state(6, "own"))],
        )
    });
    let text = r#"{Items: [{id: "a\"b"}]}"#;
    assert_eq!(folder.json("voxel w --at -20,3,1")["stateText"], text);
    assert_eq!(
        folder.ok("find w --type CHEST").out,
        format!(
            "-20,3,1  {} {text}\n40,-3,1  {} with 3 bytes of state\nFound 2 voxels.\n",
            NAMES[5], NAMES[6]
        )
    );
    assert_eq!(places(&folder.json("find w --type chest[facing=west]")), [[40, -3, 1]]);
    let limited = folder.json("find w --type minecraft:chest --limit 1");
    assert_eq!((places(&limited), &limited["total"]), (vec![[-20, 3, 1]], &json!(2)));
    assert_eq!(folder.run("find w --type stone").status, 1);
    folder.refuses("find w --type ston", &["minecraft:stone"]);
    assert_eq!(
        folder.json("stats w")["scopes"][0]["bounds"],
        json!({ "min": [-2, -1, 0], "max": [2, 0, 0] })
    );
}

#[test]
fn fill_and_edit_take_names_and_add_one_only_when_asked() {
    let folder = world(|tx, world| tx.set_voxel(world, [9, 9, 9], 7));
    let voxel = |at: &str| folder.json(&format!("voxel w --at {at}"));
    let line =
        |name: &str| format!("{{\"edits\": [{{\"at\": [1, 1, 1], \"voxelType\": \"{name}\"}}]}}\n");
    folder.write("known", line("3") + &line("Chest[type=single,facing=west]"));
    folder.write("new", line("mod:lamp[z=1,a=2]"));
    folder.ok("edit w known");
    assert_eq!(voxel("1,1,1")["name"], NAMES[6]);
    folder.refuses("edit w new", &["line 1", "no type named", "--new-types"]);
    folder.ok("edit w new --new-types");
    assert_eq!(
        json!([voxel("1,1,1")["voxelType"], voxel("1,1,1")["name"]]),
        json!([8, "mod:lamp[a=2,z=1]"])
    );

    folder.refuses("fill w --voxels 0,0,0:0,0,0 --type mod:glass", &["--new-type"]);
    folder.ok("fill w --voxels 0,0,0:0,0,0 --type mod:glass --new-type");
    assert!(folder.json("palette w")["9"].is_null());
    folder.ok("fill w --voxels 0,0,0:0,0,0 --type mod:glass --new-type --apply");
    assert_eq!(voxel("0,0,0")["name"], "mod:glass");
}

#[test]
fn values_are_taken_as_people_type_them() -> Result<()> {
    const AT_THREE: i64 = 1_798_297_200_000;
    let folder = world(|tx, world| tx.set_voxels(world, [([5, 60, 5], 1), ([-1, 900, 5], 3)]));
    let with = |start: &str, value: &str| cli::Ran::of(folder.command(start).arg(value));
    for at in ["5 60 5", "5.3,60.0,5.7", "(5, 60, 5)", "5.999 / 60.000 / 5.500"] {
        assert_eq!(with("voxel w --at", at).json()["voxelType"], 1, "{at}");
    }
    assert_eq!(folder.json("voxel --at -0.5 900 5 w")["voxelType"], 3);
    for flag in ["--box -1,0:0,0", "--voxels -1,5:5,5", "--voxels -1 0 0 9 999 9"] {
        assert_eq!(folder.json(&format!("count w {flag}"))["total"], 2, "{flag}");
    }
    folder.refuses("get w --at 5.3,60.0,5.7", &["in chunks"]);
    folder.refuses("count w --box 0,0:1,1,1", &["X,Z:X,Z"]);
    folder.ok("copy w w --box -1,0:0,0 --to 9,0,0 --records SKIP");
    assert_eq!(folder.json("voxel w --at 159,900,5")["voxelType"], 3);
    for (size, bytes) in
        [("2gb", 2_000_000_000_u64), ("1.5GiB", 3 << 29), ("500 MIB", 500 << 20), ("1G", 1 << 30)]
    {
        assert_eq!(with("retention w --apply --max-size", size).status, 0);
        assert_eq!(Store::open(folder.file("w"))?.snapshot()?.retention()?.max_bytes, Some(bytes));
    }
    folder.refuses("retention w --max-size 1,5GiB", &["1.5GiB"]);

    let now = jiff::Timestamp::now().as_millisecond();
    for (name, time) in
        [("fixed", AT_THREE), ("recent", now - 3_600_000), ("old", now - 3 * 86_400_000)]
    {
        let store = Options::new().clock(move || time).open(folder.file(name))?;
        let world = store.scope("")?;
        store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?;
    }
    for (store, since, is_listed) in [
        ("fixed", "2026-12-26 15:00", true),
        ("fixed", "2026-12-26 15:01", false),
        ("fixed", "2026-12-26t15:00:01", false),
        ("fixed", "2026-12-26T16:00+01:00", true),
        ("recent", "2H AGO", true),
        ("recent", "30 minutes ago", false),
        ("recent", "Yesterday", true),
        ("old", "yesterday", false),
    ] {
        let listed = folder.json(&format!("overrides {store} --at 0,0,0 --since {since}"));
        assert_eq!(
            listed["overrides"].as_array().unwrap().len(),
            usize::from(is_listed),
            "{since}"
        );
    }
    Ok(())
}

#[test]
fn a_column_goes_whole_or_not_at_all() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::new([-20, 0, 0], [0, 2, 0]));
    store.write(|tx| {
        let mut cow = Record::new("cow", "Cow");
        cow.place = world.place([-5, 40, 0])?;
        tx.save_record(&cow)?;
        tx.set_voxel(&world, [-16 * 16, 900, 0], 1)
    })?;
    let (mut plan, mut gone) = (PrunePlan::new(&world), Vec::new());
    plan.except = Some(Area::new([0, 2, 0], [0, 2, 0]));
    let may_go = |_: &_, [x, _]: [i32; 2]| {
        // As a game's commit would, between the judging and the deleting.
        if x == -9 {
            store.write(|tx| tx.set_voxel(&world, [-9 * 16, 500, 0], 1))?;
        }
        Ok(x != -2)
    };
    let done =
        prune_columns(&store, &plan, may_go, |[x, _]| gone.push(x), Run::Apply, &Job::new())?;
    let left = [-17, -16, -15, -9, -5, -2, 0];
    assert_eq!(gone, Vec::from_iter((-20..=0).filter(|x| !left.contains(x))));
    assert_eq!(
        [done.columns, done.chunks, done.kept_for_margin, done.kept_for_records],
        [14, 42, 6, 3]
    );
    assert_eq!(store.snapshot()?.scope_info(&world)?.chunks, 3 * 7 + 2);
    store.write(|tx| tx.set_partial(&world, true))?;
    assert!(
        message(prune_columns(&store, &plan, |_, _| Ok(true), |_| {}, Run::Dry, &Job::new()))
            .contains("only a part")
    );
    Ok(())
}

pub struct Picture {
    pub width: usize,
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn read(folder: &Folder, name: &str) -> Self {
        let mut png =
            png::Decoder::new(std::io::Cursor::new(folder.read(name))).read_info().unwrap();
        let mut bytes = vec![0; png.output_buffer_size().unwrap()];
        let width = png.next_frame(&mut bytes).unwrap().width as usize;
        Self { width, pixels: bytes.as_chunks().0.into() }
    }

    pub fn at(&self, across: usize, down: usize) -> [u8; 4] {
        self.pixels[down * self.width + across]
    }
}

fn draw(folder: &Folder, flags: &str) -> Picture {
    folder.ok(format!("map w -o m.png {flags}").trim());
    Picture::read(folder, "m.png")
}

#[test]
fn water_gets_darker_with_its_depth() {
    let folder = world(|tx, world| {
        tx.fill(world, VoxelBox::new([0; 3], [47, 62, 15]), 2)?;
        for (x, floor) in [(0, 61), (16, 52), (32, 20)] {
            tx.fill(world, VoxelBox::new([x, 0, 0], [x + 15, floor, 15]), 1)?;
        }
        Ok(())
    });
    let picture = draw(&folder, "");
    let [shallow, middle, deep] = [8, 24, 40].map(|x| picture.at(x, 8));
    assert!(shallow[1] > middle[1] && middle[1] > deep[1], "{shallow:?} {middle:?} {deep:?}");
    assert!([shallow, middle, deep].iter().all(|[red, _, blue, _]| *blue > red + 50));
}

#[test]
fn a_ceiling_shows_the_floor_of_a_cave() {
    let folder = world(|tx, world| {
        tx.fill(world, VoxelBox::new([0; 3], [47, 127, 15]), 4)?;
        // One floor lies within a chunk, and one at its very top.
        for (x, floor) in [(0, 40), (16, 47)] {
            tx.fill(world, VoxelBox::new([x, floor, 0], [x + 15, floor, 15]), 3)?;
            tx.fill(world, VoxelBox::new([x, floor + 1, 0], [x + 15, 60, 15]), 0)?;
        }
        Ok(())
    });
    let colours = |flags| {
        let picture = draw(&folder, flags);
        [8, 24, 40].map(|x| picture.at(x, 8))
    };
    let [bedrock, netherrack, dark] = [[66, 66, 66, 255], [104, 42, 42, 255], [22, 20, 22, 255]];
    assert_eq!(colours(""), [bedrock; 3]);
    assert_eq!(colours("--ceiling 100"), [netherrack, netherrack, dark]);
    assert_eq!(colours("--ceiling 47"), [netherrack, dark, dark]);
}

#[test]
fn old_ids_and_luantis_nodes_look_like_their_blocks() {
    let alike = [
        ["87:0", "minecraft:netherrack"],
        ["121:0", "minecraft:end_stone"],
        ["35:14", "minecraft:red_wool"],
        ["wool:red", "minecraft:red_concrete"],
        ["default:dirt_with_grass", "minecraft:grass_block[snowy=false]"],
        ["default:river_water_source", "9:0"],
        ["ignore", "166:0"],
    ];
    let folder = world(|tx, world| {
        for (kind, name) in (10..).zip(alike.as_flattened()) {
            tx.set_type(world, kind, Some(&TypeInfo::new(*name, None)))?;
            tx.set_voxel(world, [i64::from(kind), 0, 0], kind)?;
        }
        Ok(())
    });
    let picture = draw(&folder, "");
    let pairs =
        Vec::from_iter((0..alike.len()).map(|pair| [10, 11].map(|x| picture.at(x + 2 * pair, 0))));
    assert!(pairs.iter().all(|[a, b]| a == b), "{pairs:?}");
    assert_eq!(std::collections::BTreeSet::from_iter(pairs).len(), alike.len() - 1);
}

#[test]
fn a_far_outlier_does_not_shrink_the_map_and_a_grid_has_numbers() {
    let folder = world(|tx, world| {
        tx.fill(world, VoxelBox::new([-80, 0, -16], [79, 0, 95]), 1)?;
        tx.set_voxel(world, [9_000_000, 0, -400_000], 1)
    });
    let ran = folder.ok("map w -o m.png --grid --json");
    let drawn = ran.json();
    assert_eq!(
        json!([drawn["width"], drawn["voxelsPerPixel"], drawn["chunksLeftOut"]]),
        json!([160, 1, 1])
    );
    assert!(ran.err.contains("far from the rest"));
    let picture = Picture::read(&folder, "m.png");
    let [stone, on_x_0, on_z_64] = [[70, 50], [80, 50], [70, 80]].map(|[x, z]| picture.at(x, z));
    assert!(on_x_0 == on_z_64 && on_x_0[0] < stone[0]);
    let dots =
        |row: usize| {
            String::from_iter((0..11).map(|dot| {
                if picture.at(19 + 2 * dot, 2 + 2 * row) == [255; 4] { '#' } else { ' ' }
            }))
        };
    assert_eq!(
        [0, 1, 2, 3, 4].map(dots),
        ["    ### # #", "    #   # #", "### ### ###", "    # #   #", "    ###   #"]
    );
    assert_eq!(folder.json("map w -o m.png --box -9,-30000:600000,9")["voxelsPerPixel"], 8192);
}

#[test]
fn a_small_map_comes_from_the_pyramid_but_for_what_is_behind() -> Result<()> {
    let folder =
        world(|tx, world| tx.fill(world, VoxelBox::new([16, 0, 0], [271, 15, 63]), 1).map(drop));
    let (stone, file) = (draw(&folder, "").at(9, 9), folder.file("w"));
    // This rule turns everything into netherrack, which shows where a pixel came from.
    let store =
        Options::new().pyramid_rule("red", |cells| u16::from(cells != [0; 8]) * 3).open(&file)?;
    store.build_pyramid(&store.scope("")?, 2, Some("red"), &Job::new())?;
    store.close()?;
    let small = draw(&folder, "--size 32");
    let netherrack = small.at(0, 0);
    assert!(netherrack != stone && small.pixels == [netherrack; 32 * 8]);
    for flags in ["", "--size 32 --ceiling 99", "--size 32 --voxels 0,0,0:999,9,999"] {
        assert_eq!(draw(&folder, flags).at(5, 5), stone, "{flags}");
    }
    // The command lacks the rule, so the page that it changes stays behind.
    folder.ok("fill w --voxels 200,0,0:200,0,0 --type 4 --apply");
    let mixed = draw(&folder, "--size 32");
    assert_eq!([mixed.at(2, 2), mixed.at(25, 2)], [netherrack, stone]);
    Ok(())
}

/// Three actors have been at work: a fox broke a chest, an owl built near it, and 9 far away.
fn griefed_world() -> Result<Folder> {
    let folder = world(|tx, world| {
        tx.put_page(world, [0; 3], &[1; 4096])?;
        tx.set_voxel(
            world,
            [1; 3],
            Voxel::with_state(5, &b"\x0a\0\0\x08\0\x02id\0\x05chest\0"[..]),
        )?;
        tx.name_actor(7, Some("fox"))?;
        tx.name_actor(8, Some("owl"))?;
        tx.save_record(&Record::new("loot", "Inventory")).map(drop)
    });
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    store.write_as(&Intent::edit().actor(7), |tx| {
        tx.set_voxel(&world, [1; 3], 0)?;
        tx.delete_record("loot", 0, chunkvault::Cargo::Refuse).map(drop)
    })?;
    store.write_as(&Intent::edit().actor(8), |tx| tx.set_voxel(&world, [3, 1, 1], 3))?;
    store.write_as(&Intent::edit().actor(9), |tx| tx.set_voxel(&world, [4, 4, 4], 4))?;
    store.close().map(|()| folder)
}

#[test]
fn history_shows_names_and_takes_the_finer_filters() -> Result<()> {
    let folder = griefed_world()?;
    let actors = |flags: &str| {
        let edits = folder.json(&format!("history w {flags}"));
        let edits = edits["edits"].as_array().unwrap().iter();
        edits.map(|edit| edit["actor"].as_str().unwrap()).collect::<String>()
    };
    assert_eq!(actors("--actor fox --actor 9"), "977");
    assert_eq!(actors("--except-actor owl --except-actor 9"), "77");
    assert_eq!(actors("--type CHEST --type bedrock"), "97");
    assert_eq!(actors("--at 1,1,1 --radius 3 --voxels-only"), "87");
    let edit = &folder.json("history w --actor fox")["edits"][0];
    assert_eq!(edit["actorName"], "fox");
    assert_eq!([&edit["before"]["name"], &edit["after"]["name"]], [NAMES[5], NAMES[0]]);
    assert_eq!(edit["before"]["stateText"], r#"{id: "chest"}"#);
    let line = folder.ok("history w --actor fox").out;
    let change = format!(r#"{} {{id: "chest"}} -> minecraft:air"#, NAMES[5]);
    assert!(line.contains(r#"actor 7 "fox""#) && line.contains(&change), "{line}");
    folder.refuses("rollback w --actor wolf --apply", &[r#"no actor is named "wolf""#]);
    Ok(())
}

#[test]
fn rollback_and_undo_choose_their_records_and_conflicts() -> Result<()> {
    let folder = griefed_world()?;
    let broken = folder.json("history w --actor fox")["edits"][0]["revision"].clone();
    assert_eq!(folder.json("rollback w --actor fox")["recordsLeft"], json!(["loot"]));
    assert!(folder.ok("rollback w --actor fox").out.contains(r#"stay as they are: "loot""#));
    assert_eq!(folder.json(&format!("undo w {broken} --voxels-only --dry-run"))["reverted"], 1);

    folder.ok("fill w --voxels 1,1,1:1,1,1 --type water --as owl --apply");
    assert_eq!(folder.run("rollback w --actor fox --on-conflict refuse --apply").status, 1);
    let skipped = folder.json(&format!("undo w {broken} --on-conflict skip --dry-run"));
    assert_eq!([&skipped["reverted"], &skipped["conflictCount"]], [1, 1]);
    let forced =
        folder.json("rollback w --actor fox --with-records --on-conflict force --as owl --apply");
    assert_eq!([&forced["forced"], &forced["recordsLeftCount"]], [1, 0]);
    assert_eq!(folder.json("voxel w --at 1,1,1")["name"], NAMES[5]);
    folder.ok("record w loot");
    assert_eq!(folder.json("history w --limit 1")["edits"][0]["actorName"], "owl");
    Ok(())
}
