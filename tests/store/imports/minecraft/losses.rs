//! A copy and a paste count the states that they write over.

use super::*;

/// A chest and a sign in the first column, and none in the second.
fn store_room() -> Folder {
    let row = [
        "chest[facing=south,type=single,waterlogged=false]",
        "oak_sign[rotation=5,waterlogged=false]",
    ];
    let states = [
        block_entity("chest", 0, "Items", diamonds()),
        block_entity("sign", 1, "front_text", nbt!("hello")),
    ];
    imported(&[with(land(V1_20_4, 0, &row), "block_entities", nbt!(states)), land(V1_20_4, 1, &[])])
}

#[test]
fn a_copy_counts_them_in_a_dry_run_and_after() {
    for from in [
        "--voxels 16,64,0:31,66,15 --to 0,64,0",
        "--box 1,4,0:1,4,0 --to 0,4,0",
        "--box 1,0:1,0 --to 0,0",
    ] {
        let folder = store_room();
        // So that the source has a chunk at that height.
        folder.ok("fill w --voxels 20,65,5:20,65,5 --type glass --apply");
        let copy = format!("copy w w {from}");
        assert_says(&folder.ok(&copy).out, &["2 voxels of the target would lose their state"]);
        assert_eq!(folder.json(&format!("{copy} --apply"))["statesLost"], 2, "{from}");
        assert!(folder.state("0,64,1").is_none());
    }
}

#[test]
fn what_is_moved_or_put_back_or_left_out_is_not_lost() {
    let folder = store_room();
    for copy in [
        "--voxels 0,64,0:15,64,15 --to 0,64,0 --turn 1",
        "--voxels 0,64,0:15,64,15 --to 16,64,0",
        "--voxels 0,64,0:15,64,15 --to 16,64,0",
        "--voxels 16,64,0:47,64,15 --to -16,64,0",
    ] {
        assert_eq!(folder.json(&format!("copy w w {copy} --apply"))["statesLost"], 0, "{copy}");
    }
    assert!(folder.state("1,64,15").is_some() && folder.state("17,64,15").is_some());
}

#[test]
fn a_paste_counts_them_and_gives_one_way_back() {
    let folder = store_room();
    folder.ok("export w --voxels 0,64,1:1,64,1 -o same.schem");
    folder.ok("export w --voxels 16,63,1:17,63,1 -o stone.schem");
    assert!(!folder.ok("import w same.schem --at 0,64,1").err.contains("their state"));
    let paste = "import w stone.schem --at 0,64,1";
    assert_says(
        &folder.ok(&format!("{paste} --dry-run")).err,
        &["2 voxels of the target would lose their state"],
    );
    let ran = folder.ok(paste);
    assert_says(&ran.err, &["2 voxels of the target lost their state"]);
    assert_eq!(format!("{}{}", ran.out, ran.err).matches("To take it back").count(), 1);
}
