//! Land that Luanti has not generated stays the engine's, and the engine harms none that it has.

use std::fs;

use chunkvault::chunks::PackedChunk;
use chunkvault::luanti::LiveWorld;
use chunkvault::{Area, Job, Options, Result, Retention, Store};
use serde_json::json;

use super::luanti_maps::*;
use super::*;

/// The counts of a box in an export, which has the folder `out`.
fn exported_counts(folder: &Folder, region: &str) -> serde_json::Value {
    folder.ok("export w --format luanti -o out");
    folder.ok("import back out");
    folder.json(&format!("count back {region}"))["counts"].clone()
}

fn with_overhang() -> Result<Folder> {
    Map::with([node([48, 0, 0], "default:leaves", 0)]).import()
}

#[test]
fn a_fill_leaves_missing_and_unfinished_blocks_alone() -> Result<()> {
    let folder = with_overhang()?;
    let done = folder.json("fill w --voxels 47,1,0:64,1,0 --type default:stone --apply");
    assert_eq!([&done["changed"], &done["skipped"]], [&json!(1), &json!([[3, 0, 0], [4, 0, 0]])]);
    let counts = exported_counts(&folder, "--box 3,0,0:4,0,0");
    assert_eq!(counts, json!({ "ignore": 4095, "default:leaves": 1 }));
    assert!(
        !folder.file("out/worldmods").exists() && !folder.file("out/chunkvault_edits.txt").exists()
    );
    Ok(())
}

#[test]
fn what_is_written_ahead_of_the_generator_stands_in_ignore_and_is_guarded() -> Result<()> {
    let folder = with_overhang()?;
    folder.ok("fill w --voxels 47,1,0:64,1,0 --type default:stone --ungenerated --apply");
    folder.write(
        "edits",
        json!({ "edits": [{ "at": [100, -60, 100], "voxelType": "air" }] }).to_string(),
    );
    folder.ok("edit w edits");
    folder.ok("copy w w --box 0,-1,0:0,-1,0 --to 0,-9,0");
    let counts = exported_counts(&folder, "--box 3,-4,0:6,0,6");
    let ignore = 3 * 4096 - 19;
    assert_eq!(
        counts,
        json!({ "ignore": ignore, "default:stone": 17, "default:leaves": 1, "air": 1 })
    );
    assert!([3, 4].iter().all(|x| folder.read_block("out", &format!("pos = {x}"))[0] & 8 != 0));
    let list = "generate -2 -12 -2 2 -8 2\ngenerate 3 -2 -2 7 2 2\ngenerate 3 -7 3 7 -3 7\n\
        keep 0 -9 0\nkeep 3 0 0\nkeep 4 0 0\nkeep 6 -4 6\n";
    assert_eq!(folder.read("out/chunkvault_edits.txt"), list.as_bytes());
    assert!(folder.file("out/worldmods/chunkvault_edits/init.lua").is_file());

    // An export that has not been played yet keeps its guard through another round.
    folder.ok("fill back --voxels -33,0,0:-33,0,0 --type air --ungenerated --apply");
    folder.ok("export back --format luanti -o again");
    let longer = format!("{list}generate -7 -2 -2 -3 2 2\nkeep -3 0 0\n");
    assert_eq!(folder.read("again/chunkvault_edits.txt"), longer.as_bytes());
    Ok(())
}

#[test]
fn a_live_map_guards_each_early_edit_once() -> Result<()> {
    let folder = Map::with([node([48, 0, 0], "default:leaves", 0)]).write()?;
    let list_after_a_start = || -> Result<Option<String>> {
        let mut world = LiveWorld::open(folder.file("in"), None, &Options::new(), &Job::new())?;
        world.serve()?;
        world.close()?;
        Ok(fs::read_to_string(folder.file("in/chunkvault_edits.txt")).ok())
    };
    let fill = |voxel: &str| {
        let edit = "--type default:stone --ungenerated --apply";
        folder.ok(&format!("fill in/map.vault --voxels {voxel}:{voxel} {edit}"));
    };
    assert_eq!(list_after_a_start()?, None);
    fill("0,1,0");
    assert_eq!(list_after_a_start()?, None);

    fill("49,1,0");
    let first = "generate 3 -2 -2 7 2 2\nkeep 3 0 0\n";
    assert_eq!(list_after_a_start()?.as_deref(), Some(first));
    assert!(folder.file("in/worldmods/chunkvault_edits/init.lua").is_file());
    assert_eq!(list_after_a_start()?.as_deref(), Some(first));

    // An import of anything but the engine's blocks is an edit too.
    let store = Store::open(folder.file("in/map.vault"))?;
    let chunk = ([0, 40, 0], PackedChunk::new().page(&[1; 4096]));
    store.bulk_load(&store.scope("")?, [chunk], &Job::new())?;
    store.close()?;
    assert!(list_after_a_start()?.is_some_and(|list| list.ends_with("keep 0 40 0\n")));

    // The feed no longer reaches back to the last start, so the whole map is read.
    fill("-33,0,0");
    let (store, mut nothing) = (Store::open(folder.file("in/map.vault"))?, Retention::default());
    nothing.max_bytes = Some(0);
    store.write(|tx| tx.set_retention(nothing))?;
    store.tidy(&Job::new())?;
    store.close()?;
    assert!(
        list_after_a_start()?
            .is_some_and(|list| list.starts_with(first) && list.contains("keep -3 0 0\n"))
    );
    fill("0,0,99");
    folder.ok("luanti in --leave");
    assert!(fs::read_to_string(folder.file("in/chunkvault_edits.txt"))?.contains("keep 0 0 6\n"));
    Ok(())
}

#[test]
fn a_copy_brings_neither_air_nor_ignore_from_land_that_is_not_there() -> Result<()> {
    for copy in ["--voxels 32,0,0:79,15,15 --to -16,-16,0", "--box 2,0,0:4,0,0 --to -1,-1,0"] {
        let folder = with_overhang()?;
        let done = folder.json(&format!("copy w w {copy} --apply"));
        assert_eq!(done["skipped"], json!([[0, -1, 0], [1, -1, 0]]), "{copy}");
        let counts = exported_counts(&folder, "--box -1,-1,0:1,-1,0");
        assert_eq!(counts, json!({ "default:stone": 8192, "air": 4096 }), "{copy}");
        assert!(!folder.file("out/worldmods").exists());
    }
    Ok(())
}

#[test]
fn a_world_that_never_was_luantis_gets_no_generator() -> Result<()> {
    let folder = Map::with([]).import()?;
    folder.ok("copy w own --voxels 0,-1,0:0,-1,0 --to 0,0,0");
    assert_says(&folder.ok("export own --format luanti -o new").out, &["only air around"]);
    assert_eq!(folder.read("new/map_meta.txt"), b"mg_name = singlenode\n[end_of_params]\n");
    folder.ok("export w --format luanti -o out");
    assert_eq!(folder.read("out/map_meta.txt"), folder.read("in/map_meta.txt"));
    Ok(())
}

/// Four map chunks of 125 blocks: two side by side, and one beneath each.
fn four_map_chunks() -> Result<Folder> {
    Map { generated: vec![Area::new([-2, -7, -2], [7, 2, 2])], ..Map::default() }.import()
}

#[test]
fn a_prune_takes_whole_map_chunks_or_nothing() -> Result<()> {
    let folder = four_map_chunks()?;
    for (plan, chunks, kept) in [
        ("--outside -1,-1,-1:1,1,1", 375, 98),
        ("--outside -1,-1,-1:1,1,1 --columns", 250, 223),
        ("--box 3,-2,-2:7,2,2", 125, 0),
        ("--box 3,-2,-2:7,2,1", 0, 100),
        ("--radius 2", 250, 0),
        ("--radius 3", 0, 0),
    ] {
        let done = folder.json(&format!("prune w --origin imported {plan}"));
        assert_eq!([&done["chunks"], &done["kept"]["mapChunk"]], [chunks, kept], "{plan}");
    }
    let done = folder.json("prune w --origin imported --outside -1,-1:1,1 --columns --apply");
    assert_eq!([&done["columns"], &done["columnsCut"]], [25, 0]);
    assert_eq!(folder.json("count w")["total"], 250 * 4096);
    assert_eq!(folder.json("count w --box -2,-7,-2:2,2,2")["total"], 250 * 4096);
    Ok(())
}

#[test]
fn an_edit_keeps_its_map_chunk_and_those_within_the_margin() -> Result<()> {
    let folder = four_map_chunks()?;
    folder.ok("fill w --voxels 47,0,0:47,0,0 --type default:stone --apply");
    let done = folder.json("prune w --origin imported");
    assert_eq!(
        [&done["chunks"], &done["kept"]["origin"], &done["kept"]["margin"]],
        [250, 125, 125]
    );
    assert_eq!(folder.json("prune w --origin imported --margin 0")["chunks"], 375);
    Ok(())
}

#[test]
fn a_prune_goes_by_the_worlds_own_chunk_size() -> Result<()> {
    let generated = vec![Area::new([-1; 3], [4, 1, 1])];
    let folder = Map { generated, chunk_size: Some("3"), ..Map::default() }.write()?;
    folder.ok("import w in --no-private-files");
    assert_eq!(folder.json("prune w --origin imported --outside 1,1,1:1,1,1")["chunks"], 27);
    Ok(())
}

#[test]
fn nothing_goes_beyond_the_worlds_edge() -> Result<()> {
    let folder = Map::with([]).import()?;
    let before = revision(&folder);
    for command in [
        "fill w --voxels 31007,0,0:31008,0,0 --type default:stone --ungenerated --apply",
        "copy w w --voxels 0,0,0:1,0,0 --to 31007,0,0 --ungenerated --apply",
        "copy w w --box 0,0,0:1,0,0 --to 1937,0,0",
    ] {
        folder.refuses(command, &["1938,0,0", "±1937"]);
    }
    assert_eq!(revision(&folder), before);
    let edit = |x| json!({ "at": [x, 0, 0], "voxelType": "default:stone" });
    folder.write("edits", json!({ "edits": [edit(31_007), edit(31_008)] }).to_string());
    folder.refuses("edit w edits", &["line 1", "31008,0,0", "±1937"]);
    folder.write("below", json!({ "edits": [edit(-30_993)] }).to_string());
    folder.refuses("edit w below", &["-30993,0,0"]);
    assert_eq!(revision(&folder), before);
    folder.write("edits", json!({ "edits": [edit(31_007)] }).to_string());
    folder.ok("edit w edits");

    // A transaction's own writes do just what they are told.
    let store = chunkvault::Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [31_008, 0, 0], 1))?;
    store.close()?;
    folder.refuses("export w --format luanti -o out", &["1938,0,0", "±1937", "prune"]);
    assert!(!folder.file("out").exists());
    folder.ok("prune w --outside -1937,-1937,-1937:1937,1937,1937 --origin any --apply");
    assert_eq!(folder.json("export w --format luanti -o out")["chunks"], 126);

    let map = rusqlite::Connection::open(folder.file("out/map.sqlite")).unwrap();
    map.execute("UPDATE blocks SET pos = -1938 WHERE pos = 1937", []).unwrap();
    drop(map);
    let ran = folder.run("import back out");
    assert!(ran.status == 1 && ran.err.contains("block -1938,0,0"), "{ran:?}");
    Ok(())
}
