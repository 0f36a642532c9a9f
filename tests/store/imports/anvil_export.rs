//! Minecraft worlds out of scopes that were edited, or never were one.

use chunkvault::{ErrorKind, Job, Record, Result, Store, TypeInfo, Voxel, VoxelBox, anvil};

use super::anvil_whole::{assert_same_world, full_column, write_world};
use super::*;

fn imported() -> Folder {
    let folder = Folder::new();
    write_world(&folder);
    folder.ok("import w in");
    folder
}

#[test]
fn an_edit_costs_its_column_the_heightmaps_and_its_neighbours_the_light() {
    let folder = imported();
    let fill = folder.json("fill w --voxels 1,2,3:1,40,3 --type minecraft:stone --apply");
    assert_eq!(folder.json("export w --format anvil -o out")["editedColumns"], 1);
    let out = folder.read_region("out/region/r.0.0.mca");
    let has = |path| Vec::from_iter(out.iter().map(|chunk| within(chunk, path).is_some()));
    assert_eq!(has("Heightmaps"), [false, true, true, true]);
    assert_eq!(has("block_entities/0"), [false, true, true, true]);
    for path in ["isLightOn", "sections/0/SkyLight", "sections/0/BlockLight"] {
        assert_eq!(has(path), [false, false, true, true]);
    }
    assert_eq!(out[2..], [2, 3].map(full_column));
    assert_eq!(within(&out[0], "sections/0/biomes"), within(&out[3], "sections/0/biomes"));
    assert!(!folder.file("out/poi").exists());
    folder.ok("import again out");
    assert_eq!(folder.json("voxel again --at 1,40,3")["name"], "minecraft:stone");

    folder.ok(&format!("undo w {}", fill["revision"]));
    folder.ok("export w --format anvil -o undone");
    assert_same_world(&folder, "undone");
}

#[test]
fn block_entities_entities_and_ticks_follow_their_voxels() {
    let folder = imported();
    folder.ok("copy w w --voxels 1,2,3:1,2,3 --to 50,20,9 --apply");
    folder.ok("copy w w --box 0,-5,0:0,19,0 --to -1,-5,0 --records rekey --apply");
    folder.ok("export w --format anvil -o out");
    let out = folder.read_region("out/region/r.0.0.mca");
    let place = |chunk, path: &str| {
        ["x", "y", "z"]
            .map(|axis| within(chunk, &format!("{path}/{axis}")).unwrap().as_i64().unwrap())
    };
    assert_eq!(place(&out[3], "block_entities/0"), [49, 2, 3]);
    assert_eq!(place(&out[3], "block_entities/1"), [50, 20, 9]);

    let copy = &folder.read_region("out/region/r.-1.0.mca")[0];
    assert_eq!(within(copy, "xPos"), Some(&Value::Int(-1)));
    assert_eq!(
        [place(copy, "block_entities/0"), place(copy, "block_ticks/0")],
        [[-15, 2, 3], [-14, 5, 2]]
    );
    assert!(within(copy, "structures").is_none() && within(copy, "isLightOn").is_none());
    let cows = &folder.read_region("out/entities/r.-1.0.mca")[0];
    assert_eq!(within(cows, "Position"), Some(&Value::IntArray(IntArray::new(vec![-1, 0]))));
    let mut all = (0..).map_while(|index| within(cows, &format!("Entities/{index}")));
    let place = nbt!([1.123_456_789_012 - 16.0, 70.0, 1.5]);
    let copied = all.find(|cow| within(cow, "Pos") == Some(&place)).unwrap();
    assert_ne!(within(copied, "UUID"), within(&cow(9, 0.0), "UUID"));
}

#[test]
fn a_games_changes_to_poses_and_biomes_are_written() -> Result<()> {
    let folder = imported();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let biome = store.snapshot()?.channel::<u16>(&world, "biome")?;
    let glade = store.channel_page(&biome, [0; 3])?.unwrap()[4];
    store.write(|tx| {
        let mut cow = tx.record(&cow_key(2))?.unwrap();
        let (sin, cos) = (-45_f32).to_radians().sin_cos();
        (cow.place, cow.pose.rotation) = (world.place([1, 5, 0])?, [0.0, sin, 0.0, cos]);
        tx.save_record(&cow)?;
        tx.fill(&biome, VoxelBox::of_chunk([3, 0, 0]), glade)
    })?;
    anvil::export(&store.snapshot()?, &world, folder.file("out"), None, 1, &Job::new())?;
    let moved = &folder.read_region("out/entities/r.0.0.mca")[1];
    assert_eq!(within(moved, "Entities/0/Pos"), Some(&nbt!([18.5, 86.0, 1.5])));
    assert_eq!(within(moved, "Entities/0/UUID"), within(&cow(2, 0.0), "UUID"));
    assert!(
        (within(moved, "Entities/0/Rotation/0").unwrap().as_f64().unwrap() - 90.0).abs() < 0.01
    );
    let last = &folder.read_region("out/region/r.0.0.mca")[3];
    assert_eq!(within(last, "sections/0/biomes"), Some(&nbt!({ "palette": ["mod:glade"] })));
    assert!(within(last, "isLightOn").is_some());
    Ok(())
}

#[test]
fn any_scope_with_minecrafts_names_is_exported_and_the_other_names_are_listed() -> Result<()> {
    let (folder, (store, world)) = (Folder::new(), in_memory());
    let export =
        |name| anvil::export(&store.snapshot()?, &world, folder.file(name), None, 2, &Job::new());
    store.write(|tx| {
        for (kind, name) in
            [(700, "minecraft:oak_log[axis=x]"), (2, "#ff0000"), (3, "1:0"), (4, "unused")]
        {
            tx.set_type(&world, kind, Some(&TypeInfo::new(name, None)))?;
        }
        tx.set_voxel(&world, [-1, -64, -1], Voxel::with_state(700, "not NBT"))?;
        tx.set_voxels(&world, [([0, 400, 0], 700), ([0, 4000, 0], 700)])?;
        let mut record = Record::new("player", "Player");
        record.place = world.place([0; 3])?;
        tx.save_record(&record)
    })?;
    let warnings = export("out")?.warnings.join("\n");
    assert_says(
        &warnings,
        &["no block entity", "the game drops: 1", "±2,048: 1", "Records that are left out"],
    );
    let chunk = &folder.read_region("out/region/r.-1.-1.mca")[0];
    assert_eq!(within(chunk, "Status"), Some(&Value::String("full".into())));
    assert_eq!(within(chunk, "sections/23/Y"), Some(&Value::Byte(19)));
    let level = flate2::read::GzDecoder::new(std::fs::File::open(folder.file("out/level.dat"))?);
    let level: Value = fastnbt::from_reader(level).unwrap();
    assert_eq!(within(&level, "Data/version"), Some(&Value::Int(19133)));
    assert!(
        within(&level, "Data/WorldGenSettings/dimensions/minecraft:overworld/generator").is_some()
    );
    folder.ok("import w out");
    assert_eq!(folder.block("-1,-64,-1"), "minecraft:oak_log[axis=x]");

    store.write(|tx| tx.set_voxels(&world, [([0; 3], 2), ([900, 0, 0], 3), ([0, 0, 900], 9)]))?;
    let refusal = export("refused").unwrap_err().to_string();
    assert_says(&refusal, &["3 types", "\"#ff0000\"", "\"1:0\"", "9 (no name)"]);
    assert!(!folder.file("refused").exists());
    Ok(())
}

#[test]
fn chunks_in_any_corner_are_found_and_a_lost_row_does_not_pass_for_air() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let places =
        [[-33, 0, 31], [-32, -1, 32], [31, 31, 31], [32, 0, 0], [5, -40, 5], [90_000, 3, -90_000]];
    store.write(|tx| {
        tx.set_type(&world, 1, Some(&TypeInfo::new("minecraft:stone", None)))?;
        places.iter().try_for_each(|&at| tx.put_page(&world, at, &[1; 4096]))
    })?;
    store.close()?;
    assert_eq!(
        folder.lacks("export w --format anvil -o out --json").json()["columns"],
        places.len()
    );
    let mut rows = chunkvault::internals::read_rows(&folder.file("w"))?;
    rows.remove(rows.iter().position(|row| row.0 == "parts").unwrap());
    chunkvault::internals::write_rows(&folder.file("w"), &rows)?;
    let ran = folder.run("export w --format anvil -o short");
    assert_says(&ran.err, &["should have 6 chunks, and has 5"]);
    assert!(!folder.file("short").exists());
    Ok(())
}

#[test]
fn a_chunk_too_large_for_its_region_gets_a_file_of_its_own() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let noise: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(1_100_000).collect();
    folder
        .write_region("in/region/r.0.0.mca", &[with(full_column(0), "noise", repeated(&noise, 1))]);
    folder.ok("import w in");
    folder.ok("export w --format anvil -o out");
    assert!(folder.read("out/region/c.0.0.mcc").len() > noise.len());
    let deflated = folder.read("out/region/c.0.0.mcc");
    let chunk: Value = fastnbt::from_reader(flate2::read::ZlibDecoder::new(&*deflated)).unwrap();
    assert!(chunk == folder.read_region("in/region/r.0.0.mca")[0]);
    assert_eq!(folder.json("import again out")["columns"], 1);
}

#[test]
fn an_export_spares_a_folder_in_use_and_leaves_nothing_if_it_is_broken_off() -> Result<()> {
    let folder = imported();
    folder.refuses("export w --format anvil -o in", &["no empty folder"]);
    folder.refuses("export w --format anvil -o w", &["no empty folder"]);
    std::fs::create_dir(folder.file("empty"))?;
    folder.ok("export w --format ANVIL -o empty");
    assert_same_world(&folder, "empty");

    let store = Store::open(folder.file("w"))?;
    let (world, target) = (store.scope("")?, folder.file("new/out"));
    let seen = target.clone();
    let job = std::sync::Arc::new(std::sync::OnceLock::<Job>::new());
    let own = job.clone();
    let job = job.get_or_init(|| {
        Job::with_progress(move |progress| {
            assert!(!seen.exists());
            own.get().filter(|_| progress.stage == "saving").inspect(|job| job.cancel());
        })
    });
    let cancelled = anvil::export(&store.snapshot()?, &world, &target, None, 2, job);
    assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(std::fs::read_dir(folder.file("new"))?.count(), 0);

    put_file(&store, "", "minecraft/../escaped", b"x");
    let refused = anvil::export(&store.snapshot()?, &world, &target, None, 2, &Job::new());
    assert_says(&refused.unwrap_err().to_string(), &["outside the world's folder"]);
    assert_eq!(std::fs::read_dir(folder.file("new"))?.count(), 0);
    Ok(())
}
