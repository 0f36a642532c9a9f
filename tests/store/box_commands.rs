//! `fill`, `count` and `--voxels`.

use chunkvault::{ChannelKind, Store, TypeInfo, VoxelBox};
use serde_json::json;

use crate::support::*;

/// A floor of stone, with two kinds of log and one voxel that has no name on it.
fn world() -> Folder {
    let folder = Folder::new();
    let store = Store::open(folder.file("w")).unwrap();
    let names = [(0, "air"), (700, "mc:stone"), (701, "mc:log[axis=x]"), (702, "mc:log[axis=y]")];
    store
        .write_as(&chunkvault::Intent::generated(), |tx| {
            let world = tx.scope("")?;
            names.iter().try_for_each(|(number, name)| {
                tx.set_type(&world, *number, Some(&TypeInfo::new(*name, None)))
            })?;
            tx.fill(&world, VoxelBox::new([-16, 0, 0], [15, 0, 15]), 700)?;
            tx.set_voxels(&world, [([-1, 1, 0], 701), ([0, 1, 0], 702), ([1, 1, 0], 9)])
        })
        .unwrap();
    folder
}

#[test]
fn count_goes_by_name_or_number_over_a_scope_a_box_or_voxels() {
    let folder = world();
    let counts = |arguments: &str| folder.json(&format!("count w{arguments}"))["counts"].clone();
    assert_eq!(
        counts(""),
        json!({ "air": 7677, "mc:stone": 512, "9": 1, "mc:log[axis=x]": 1, "mc:log[axis=y]": 1 })
    );
    assert_eq!(
        counts(" --box -1,0,0:-1,0,0"),
        json!({ "air": 3839, "mc:stone": 256, "mc:log[axis=x]": 1 })
    );
    assert_eq!(
        counts(" --voxels 0,1,0:-1,-9,0"),
        json!({ "mc:stone": 2, "mc:log[axis=x]": 1, "mc:log[axis=y]": 1 })
    );
    assert!(folder.ok("count w").out.ends_with("8192 voxels of 5 types.\n"));
    folder.refuses("count w --box 0,0,0:0,0,0 --voxels 0,0,0:0,0,0", &["cannot be used with"]);
    folder.refuses("count w --voxels 0,0,0:0,0,999999999999", &["beyond the last chunk"]);
}

#[test]
fn fill_is_a_dry_run_until_applied_and_prints_its_undo() {
    let (folder, replace) =
        (world(), "fill w --voxels -5,0,0:5,20,0 --type mc:stone --replace mc:log --replace 9");
    let before = (folder.read("w"), folder.json("count w"));
    assert_eq!(
        folder.json(replace),
        json!({ "applied": false, "changed": 3, "revision": null, "revisions": [], "statesLost": 0, "skippedCount": 0, "skipped": [] })
    );
    assert!(folder.read("w") == before.0);
    let done = folder.json(&format!("{replace} --apply --as 13"));
    assert_eq!(folder.json("count w")["counts"], json!({ "air": 7677, "mc:stone": 515 }));
    assert_eq!(
        folder.json("history w --actor 13 --voxels 0,0,0:9,9,9")["edits"].as_array().unwrap().len(),
        2
    );
    folder.ok(&format!("undo w {}", done["revision"]));
    assert_eq!(folder.json("count w"), before.1);

    let printed = folder.ok("fill w --voxels -200,3,0:200,3,0 --type 65535 --apply").out;
    assert_eq!(folder.json("voxel w --at 200,3,0")["voxelType"], 65535);
    folder.ok(printed.split_once("chunkvault ").unwrap().1.trim());
    assert_eq!(folder.json("count w"), before.1);
    assert_eq!(
        folder.json("fill w --voxels -200,3,0:200,3,0 --type 65535 --existing --apply --as 7")["changed"],
        32
    );
    assert_eq!(folder.json("rollback w --actor 7 --voxels -1,3,0:1,3,0 --apply")["reverted"], 3);

    folder.refuses(
        "fill w --voxels 0,0,0:1,1,1 --type stoen",
        &["no type named \"stoen\"; the nearest are \"mc:stone\""],
    );
    folder
        .refuses("fill w --voxels 0,0,0:1,1,1 --type mc:log", &["has 2 states", "mc:log[axis=x]"]);
    folder.refuses("fill w --voxels 0,0,0:1,1,1 --type 65536", &["0 to 65535"]);
    folder.refuses(
        "fill w --voxels 0,0,0:999999,999999,999999 --type 1 --apply",
        &["MAX_STEPPED_BOX_CHUNKS"],
    );
}

#[test]
fn a_copy_a_map_and_a_vox_file_are_exact_to_a_voxel() {
    let (folder, copy) = (world(), "copy w w --voxels -1,1,0:1,1,0 --to 5,1,5 --turn 1");
    assert_eq!(folder.json(copy)["applied"], false);
    assert_eq!(folder.json(&format!("{copy} --apply"))["max"], json!([5, 1, 7]));
    assert_eq!(
        [5, 6, 7].map(|z| folder.json(&format!("voxel w --at 5,1,{z}"))["voxelType"].clone()),
        [9, 702, 701]
    );
    assert_eq!(
        folder.json("copy w new --voxels -1,1,0:1,1,0 --to 0,0,0 --mirror x")["applied"],
        true
    );
    assert_eq!(folder.json("voxel new --at 2,0,0")["name"], "mc:log[axis=x]");

    let drawn = folder.json("map w -o m.png --voxels -3,0,2:1,0,99");
    assert_eq!(
        drawn,
        json!({ "width": 5, "height": 14, "voxelsPerPixel": 1, "corner": { "x": -3, "z": 2 }, "zUp": false, "chunksLeftOut": 0 })
    );
    assert_eq!(folder.json("export w -o part.vox --voxels -1,0,0:1,2,0")["voxels"], 6);
    let before = folder.json("count w");
    folder.ok("fill w --voxels -1,0,0:1,2,0 --type 9 --apply");
    folder.ok("import w part.vox --yes");
    assert_eq!(folder.json("count w"), before);
    folder.refuses("export w --voxels 0,0,0:1,1,1", &["JSON holds whole chunks"]);
}

#[test]
fn the_commands_show_channels_and_say_when_they_leave_them_out() {
    let folder = world();
    let store = Store::open(folder.file("w")).unwrap();
    for kind in [ChannelKind::Authored, ChannelKind::Derived] {
        store
            .write(|tx| {
                let channel = tx.scope("").and_then(|world| {
                    tx.declare_channel(&world, &format!("{kind:?}"), kind, 1_u8)
                })?;
                tx.fill(&channel, VoxelBox::new([2; 3], [2; 3]), 5)
            })
            .unwrap();
    }
    store.close().unwrap();
    assert_eq!(
        folder.json("history w")["edits"][0]["channel"],
        json!({ "name": "Authored", "before": 1, "after": 5 })
    );
    assert!(folder.ok("changes w").out.contains("wrote derived channels of chunk 0,0,0"));
    assert_eq!(
        folder.json("stats w")["scopes"][0]["channels"][1],
        json!({ "name": "Derived", "bits": 8, "derived": true, "default": 1 })
    );
    assert!(folder.ok("export w --box 0,0,0:0,0,0 -o box.vox").err.contains("has channels"));
    assert_eq!(folder.ok("export w --full -o full.jsonl").err, "");
    folder.ok("import copy full.jsonl --dry-run");
    folder.ok("import copy full.jsonl");
    folder.ok("diff w copy");
}

/// A store with nothing but light.
fn light_up(folder: &Folder, name: &str, voxels: VoxelBox) {
    let store = Store::open(folder.file(name)).unwrap();
    let world = store.scope("").unwrap();
    let lit = store.write(|tx| {
        let light = tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8)?;
        tx.fill(&light, voxels, 15)
    });
    lit.and(store.close()).unwrap();
}

#[test]
fn light_is_no_conflict_to_a_first_pull() {
    let folder = world();
    light_up(&folder, "lit", VoxelBox::of_chunk([0; 3]));
    folder.ok(&format!("push w {}", folder.url()));
    folder.ok(&format!("pull {} lit", folder.url()));
    assert_eq!(folder.json("count lit"), folder.json("count w"));
}

#[test]
fn no_undo_is_promised_that_the_history_cannot_keep() {
    let folder = world();
    folder.ok("retention w --max-size 1 --apply");
    for command in [
        "fill w --voxels 0,0,0:9,9,9 --type 9 --apply",
        "copy w w --voxels 0,0,0:9,9,9 --to -12,0,0 --apply",
    ] {
        let ran = folder.ok(command);
        assert!(ran.err.contains("cannot be undone") && !ran.out.contains("undo"), "{}", ran.out);
    }
}

#[test]
fn a_channel_that_was_declared_before_a_pull_goes_with_the_next_push() {
    let (folder, lamp) = (world(), VoxelBox::of_chunk([0; 3]));
    light_up(&folder, "lit", VoxelBox::of_chunk([9; 3]));
    folder.ok(&format!("push w {}", folder.url()));
    folder.ok(&format!("pull {} lit --apply", folder.url()));
    light_up(&folder, "lit", lamp);
    folder.ok(&format!("push lit {}", folder.url()));
    folder.ok(&format!("pull {} fresh", folder.url()));
    folder.ok("diff lit fresh");
}

#[test]
fn a_partial_store_cannot_take_over_with_a_channel_that_is_declared_otherwise() {
    let folder = Folder::new();
    light_up(&folder, "lit", VoxelBox::of_chunk([0; 3]));
    folder.ok(&format!("push lit {}", folder.url()));
    let store = Store::open(folder.file("part")).unwrap();
    let world = store.scope("").unwrap();
    let declared = store.write(|tx| {
        tx.set_partial(&world, true)?;
        tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u16).map(drop)
    });
    declared.and(store.close()).unwrap();
    let ran = folder.run(&format!("push part {} --take-over", folder.url()));
    assert!(ran.err.contains("\"light\" is derived, of 8 bits"), "{}", ran.err);
}
