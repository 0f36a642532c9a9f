//! What the commands say of an edit is what happened.

use super::*;

#[test]
fn an_edit_of_land_that_is_not_generated_says_so_and_names_the_flag() {
    let folder = imported(&[land(V1_20_4, 0, &[])]);
    folder.ok("export w --voxels 0,63,0:1,63,0 -o stone.schem");
    let pasted = folder.ok("import w stone.schem --at 99,64,0");
    assert!(
        pasted.out.starts_with("Imported nothing") && !pasted.out.contains("2 blocks"),
        "{pasted:?}"
    );
    assert_says(
        &folder.ok("fill w --voxels 99,64,0:99,64,0 --type stone").out,
        &["Left out", "--ungenerated"],
    );
}

#[test]
fn a_copy_says_what_it_counts_and_its_new_scope_shows_its_version() {
    let folder = imported(&[land(V1_20_4, 0, &[])]);
    let copied = folder.ok("copy w clip --voxels 0,63,0:1,63,0 --to 0,0,0");
    assert_says(&copied.out, &["each voxel's type, state and channels"]);
    assert_says(&folder.ok("stats clip").out, &["; of DataVersion 3700 (Minecraft 1.20.4)"]);
    let versions = json!([{ "dataVersion": V1_20_4, "release": "1.20.4", "columns": 0 }]);
    assert_eq!(folder.json("stats clip")["scopes"][0]["minecraftVersions"], versions);
}
