//! No block goes beyond the dimension's height.

use super::*;

/// A column that lists every section, as the game writes it. The lowest is of stone.
fn listing(sections: std::ops::RangeInclusive<i8>) -> Value {
    let bottom = *sections.start();
    let section = |y: i8| {
        let block = palette_entry(if y == bottom { "stone" } else { "air" });
        nbt!({ "Y": y, "block_states": { "palette": [block] } })
    };
    with(land(V1_20_4, 0, &[]), "sections", Value::List(sections.map(section).collect()))
}

#[test]
fn a_fill_a_copy_and_a_paste_are_refused_beyond_it() {
    let folder = imported(&[land(V1_20_4, 0, &[])]);
    folder.ok("export w --voxels 0,63,0:0,70,0 -o post.schem");
    for (edit, place) in [
        ("fill w --voxels 0,318,0:0,325,0 --type stone --apply", "0,320,0"),
        ("fill w --voxels 0,318,0:0,325,0 --replace air --type stone --apply", "0,320,0"),
        ("fill w --voxels 99,320,0:99,320,0 --type stone --ungenerated --apply", "99,320,0"),
        ("copy w w --voxels 0,63,0:0,70,0 --to 1,-70,0 --apply", "1,-70,0"),
        ("copy w w --box 0,3,0:0,3,0 --to 0,20,0 --apply", "0,320,0"),
        ("import w post.schem --at 2,-65,0", "2,-65,0"),
    ] {
        let block = format!("minecraft:stone at {place}");
        folder.refuses_and_changes_nothing(edit, &[&block, "y -64 to 319", "within those heights"]);
    }
    // Air may reach beyond it.
    folder.ok("copy w w --voxels 0,63,0:0,70,0 --to 1,319,0 --apply");
    folder.ok("import w post.schem --at 2,319,0");
    assert_eq!(folder.json("fill w --voxels 0,300,0:1,400,0 --type air --apply")["changed"], 1);
    assert_eq!(folder.blocks([[1, 319, 0], [2, 319, 0]]), ["air", "stone"]);
    assert_eq!(folder.exported("region").len(), 1);
}

#[test]
fn the_nether_and_an_old_column_have_their_own() {
    let folder = Folder::new();
    folder.write_region("world/region/r.0.0.mca", &[listing(-4..=19), old_land(1, &[])]);
    folder.write_region("world/DIM-1/region/r.0.0.mca", &[land(V1_20_4, 0, &[])]);
    folder.ok("import w world");
    for edit in [
        "fill w --scope minecraft:the_nether --voxels 0,-10,0:0,-10,0 --type stone --apply",
        "fill w --voxels 16,256,0:16,256,0 --type 1:0 --apply",
        "copy w w --box 0,0:0,0 --to 0,0 --to-scope minecraft:the_nether --apply",
    ] {
        folder.refuses_and_changes_nothing(edit, &["y 0 to 255"]);
    }
    // A whole column brings its height along, as an upgrade does.
    folder.ok("copy w w --box 0,0:0,0 --to 1,0 --apply");
    assert_eq!(folder.blocks([[16, -64, 0]]), ["stone"]);
}

#[test]
fn a_columns_own_sections_tell_of_a_data_pack() {
    let folder = imported(&[listing(-8..=31)]);
    for x in [0, 99] {
        let fill =
            |y| format!("fill w --voxels {x},{y},0:{x},{y},0 --type glass --ungenerated --apply");
        assert_eq!(folder.json(&fill(511))["changed"], 1);
        folder.refuses_and_changes_nothing(&fill(512), &["y -128 to 511"]);
    }
}

#[test]
fn a_box_of_every_height_is_asked_for_its_heights() {
    let folder = imported(&[land(V1_20_4, 0, &[])]);
    folder.ok("copy w clip --voxels 0,63,0:0,63,0 --to 0,63,0");
    for command in [
        "fill w --box 0,0:0,0 --type stone --apply",
        "fill w --voxels 0,0:1,1 --type stone --apply",
        "export w --voxels 0,0:15,15 -o a.schem",
        "export w --box 0,0:0,0 -o a.vox",
        "copy w w --voxels 0,0:1,1 --to 5,0,5 --apply",
        "copy clip w --box 0,0:0,0 --to 0,0 --apply",
    ] {
        folder.refuses_and_changes_nothing(command, &["its heights, as X,Y,Z:X,Y,Z"]);
    }
    folder.refuses("copy w w --box 0,3,0:0,3,0 --to 1,0", &["--to as X,Y,Z"]);
}
