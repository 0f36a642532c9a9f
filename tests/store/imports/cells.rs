//! What is not generated, or not pulled, passes for air in no format and no command.

use chunkvault::{Cell, Intent, Result, Store, TypeInfo, VoxelBox};
use serde_json::json;

use super::*;

const STONE: u16 = 1;
const LOG: u16 = 2;

fn generate_stone(folder: &Folder, name: &str, at: [i32; 3]) -> Result<()> {
    let store = Store::open(folder.file(name))?;
    let world = store.scope("")?;
    store.write_as(&Intent::generated(), |tx| {
        tx.set_type(&world, STONE, Some(&TypeInfo::new("minecraft:stone", None)))?;
        tx.set_type(&world, LOG, Some(&TypeInfo::new("minecraft:oak_log", None)))?;
        tx.generate_page(&world, at, &[STONE as u8; 4096])
    })?;
    store.close()
}

/// Chunk 0,0,0 of `w` is stone. Logs have reached into half of 1,0,0, and into one voxel of 2,0,0.
fn edge_of_the_land() -> Result<Folder> {
    let folder = Folder::new();
    generate_stone(&folder, "w", [0; 3])?;
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    store.write(|tx| {
        tx.fill(&world, VoxelBox::new([16, 0, 0], [31, 7, 15]), LOG)?;
        tx.set_voxel(&world, [32, 0, 0], LOG)
    })?;
    assert_eq!(store.cell(&world, [1, 0, 0])?, Cell::Ungenerated);
    store.close().map(|()| folder)
}

#[test]
fn the_commands_see_only_what_reached_in_and_report_what_they_leave() -> Result<()> {
    let folder = edge_of_the_land()?;
    let counts = json!({ "minecraft:stone": 4096, "minecraft:oak_log": 2049 });
    assert_eq!(folder.json("count w")["counts"], counts);
    assert_eq!(folder.run("find w --type 0").status, 1);
    assert_says(&folder.run("voxel w --at 16,8,0").err, &["not generated"]);
    assert_eq!(folder.json("stats w")["scopes"][0]["hasGenerator"], true);

    let replace = "fill w --voxels 0,8,0:63,8,0 --type oak_log --replace 0 --replace stone";
    let done = folder.json(replace);
    assert_eq!(done["skipped"], json!([[1, 0, 0], [2, 0, 0], [3, 0, 0]]));
    assert!(done["changed"] == 16 && done["skippedCount"] == 3, "{done}");
    assert_says(&folder.ok(replace).out, &["3 chunks", "not generated", "1,0,0"]);
    let copied = folder.json("copy w w --voxels 0,8,0:31,8,0 --to 0,800,0");
    assert_eq!(copied["skipped"], json!([[1, 50, 0]]));

    folder.ok("fill w --voxels 48,0,0:48,0,0 --type 0 --apply");
    generate_stone(&folder, "w", [3, 0, 0])?;
    assert_eq!(
        folder.json("count w --box 3,0,0:3,0,0")["counts"],
        json!({ "minecraft:stone": 4095, "0": 1 })
    );
    Ok(())
}

#[test]
fn a_box_that_comes_back_spares_the_terrain_that_was_generated_meanwhile() -> Result<()> {
    for file in ["box.vox", "box.schem"] {
        let folder = edge_of_the_land()?;
        folder.ok(&format!("export w --box 0,0,0:3,1,0 -o {file}"));
        for at in [[1, 0, 0], [2, 0, 0], [0, 1, 0]] {
            generate_stone(&folder, "w", at)?;
        }
        let before = folder.json("count w");
        folder.ok("fill w --voxels 15,0,0:16,0,0 --type 0 --apply");
        folder.ok(&format!("import w {file}"));
        assert_eq!(folder.json("count w"), before, "{file}");
    }
    Ok(())
}

#[test]
fn a_paste_gives_the_same_before_and_after_the_land_is_generated() -> Result<()> {
    for file in ["box.vox", "box.schem"] {
        let folder = edge_of_the_land()?;
        folder.ok("fill w --voxels 0,0,0:0,0,0 --type 0 --apply");
        folder.ok("fill w --voxels 1,0,0:1,0,0 --type oak_log --apply");
        folder.ok(&format!("export w --voxels 0,0,0:1,0,0 -o {file}"));
        generate_stone(&folder, "w", [5, 0, 0])?;
        folder.ok(&format!("import w {file} --at 80,0,0"));
        folder.ok(&format!("import w {file} --at 96,0,0"));
        generate_stone(&folder, "w", [6, 0, 0])?;
        for x in [5, 6] {
            let counts = &folder.json(&format!("count w --box {x},0,0:{x},0,0"))["counts"];
            assert!(
                counts["minecraft:stone"] == 4094 && counts["minecraft:oak_log"] == 1,
                "{file}: {counts}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_games_are_left_to_generate_what_the_store_has_not() -> Result<()> {
    let folder = edge_of_the_land()?;
    let ran = folder.lacks("export w --format anvil -o out");
    assert_says(&ran.err, &["not generated yet", "them: 2"]);
    assert_eq!(folder.read_region("out/region/r.0.0.mca").len(), 1);

    folder.ok("export w --format luanti -o map");
    folder.ok("import back map");
    let counts = json!({ "minecraft:stone": 4096, "minecraft:oak_log": 2049, "ignore": 6143 });
    assert_eq!(folder.json("count back")["counts"], counts);
    let is_generated = |x| folder.read_block("map", &format!("pos = {x}"))[0] & 8 == 0;
    assert_eq!([0, 1, 2].map(is_generated), [true, false, false]);
    Ok(())
}

#[test]
fn what_was_not_pulled_is_neither_exported_nor_written() -> Result<()> {
    let folder = Folder::new();
    folder.write_region("in/region/r.0.0.mca", &vec![column(&[(0, "stone"), (1, "dirt")]); 12]);
    folder.ok("import all in");
    folder.ok("export all --voxels 0,15,0:31,15,0 -o two.vox");
    folder.ok("export all --voxels 0,15,0:31,15,0 -o two.schem");
    folder.ok(&format!("push all {}", folder.url()));
    folder.ok(&format!("pull {} w --box 0,0,0:8,0,0", folder.url()));
    let revision = folder.json("stats w")["revision"].clone();
    for (command, cell) in [
        ("export w --box 8,0,0:9,0,0 -o out.vox", "9,0,0"),
        ("export w --box 8,0,0:9,0,0 -o out.schem", "9,0,0"),
        ("export w --format anvil -o out", "0,-4,0"),
        ("import w two.vox --at 128,-1,0", "9,0,0"),
        ("import w two.schem --at 128,0,0", "9,0,0"),
        ("fill w --voxels 0,0,0:159,0,0 --type dirt --apply", "9,0,0"),
        ("voxel w --at 144,0,0", "9,0,0"),
        ("get w --at 9,0,0", "9,0,0"),
    ] {
        folder.refuses(command, &[&format!("chunk {cell}"), "pull it first"]);
    }
    assert_eq!(folder.json("stats w")["revision"], revision);
    let careful = folder.json("fill w --voxels 0,0,0:159,0,0 --type dirt --existing");
    assert!(careful["changed"] == 144 && careful["skipped"] == json!([[9, 0, 0]]), "{careful}");

    folder.ok(&format!("pull {} w --box 0,0:8,0", folder.url()));
    assert_eq!(folder.lacks("export w --format anvil -o out --json").json()["columns"], 9);
    Ok(())
}
