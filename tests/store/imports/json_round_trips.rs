//! What the borrowed chunk JSON cannot hold goes beside it, and comes back.

use chunkvault::{Brush, ChannelKind, Intent, Page, Result, Store, TypeInfo, Voxel};
use serde_json::{Value, json};

use super::assert_says;
use crate::support::*;

/// One chunk of the types 7 and 40000, with a chest over a high type and a channel.
fn wide_world() -> Result<Folder> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let types = std::array::from_fn(|index| if index % 2 == 0 { 40000 } else { 7 });
    store.write(|tx| {
        tx.set_type(&world, 7, Some(&TypeInfo::new("slate", None)))?;
        tx.set_type(&world, 40000, Some(&TypeInfo::new("marble", Some([9; 4]))))?;
        tx.put_page(&world, [0; 3], Page::from_types(&types))?;
        tx.set_voxel(&world, [2, 0, 0], Voxel::with_state(54, "gold"))?;
        let distance = tx.declare_channel(&world, "distance", ChannelKind::Authored, u16::MAX)?;
        tx.fill(&distance, Brush::sphere([8; 3], 3), 500)
    })?;
    store.close().map(|()| folder)
}

fn type_at(folder: &Folder, store: &str, at: &str) -> Value {
    folder.json(&format!("voxel {store} --at {at}"))["voxelType"].clone()
}

#[test]
fn a_plain_export_brings_back_a_wide_page_its_names_and_its_channels() -> Result<()> {
    let folder = wide_world()?;
    for (name, command) in
        [("a", "export w"), ("b", "export w --canonical"), ("c", "get w --at 0,0,0")]
    {
        let ran = folder.ok(command);
        folder.write("line", &ran.out);
        assert_eq!(ran.err + &folder.ok(&format!("import {name} line")).err, "");
        folder.ok(&format!("diff w {name}"));
        assert_eq!(folder.json(&format!("import {name} line"))["unchanged"], 1);

        let copy = Store::open(folder.file(name))?;
        let (world, snapshot) = (copy.scope("")?, copy.snapshot()?);
        let chunk = copy.chunk(&world, [0; 3])?.unwrap();
        assert_eq!((chunk.overrides().len(), chunk.types().unwrap().get(2)), (1, 40000));
        let distance = snapshot.channel::<u16>(&world, "distance")?;
        let page = copy.channel_page(&distance, [0; 3])?.unwrap();
        assert_eq!([page[0], page[8 + 16 * 8 + 256 * 8]], [u16::MAX, 500]);
    }
    Ok(())
}

#[test]
fn a_script_that_knows_only_the_borrowed_fields_has_its_way() -> Result<()> {
    let folder = wide_world()?;
    let mut line = folder.ok("export w").json();
    let listed = line["voxelStates"].as_array_mut().unwrap();
    assert_eq!((listed.len(), &listed[0]["voxelType"]), (2048, &json!(-25536)));
    listed[0]["voxelType"] = 9.into();
    assert_eq!(listed.remove(1)["voxelCoord"]["x"], 4);
    folder.write("line", line.to_string());
    folder.ok("import v line");
    assert_eq!(["0,0,0", "4,0,0", "6,0,0"].map(|at| type_at(&folder, "v", at)), [9, 0, 40000]);
    Ok(())
}

#[test]
fn a_chunk_takes_the_types_that_its_names_have_in_the_target_and_leaves_other_channels()
-> Result<()> {
    let folder = wide_world()?;
    let store = Store::open(folder.file("v"))?;
    let world = store.scope("")?;
    store.write(|tx| {
        tx.set_type(&world, 7, Some(&TypeInfo::new("lava", None)))?;
        tx.set_type(&world, 3, Some(&TypeInfo::new("marble", None)))?;
        let heat = tx.declare_channel(&world, "heat", ChannelKind::Authored, 0_u8)?;
        tx.put_channel(&heat, [0; 3], &[5; 4096])
    })?;
    store.close()?;
    folder.ok("export w -o line");
    let before = folder.read("v");
    assert_eq!(folder.json("import v line --dry-run")["replaced"]["chunks"], 1);
    assert!(folder.read("v") == before);
    folder.ok("import v line");
    assert_eq!(folder.json("import v line")["unchanged"], 1);
    assert_eq!(folder.json("count v")["counts"], json!({ "slate": 2048, "marble": 2047, "54": 1 }));
    assert_eq!(type_at(&folder, "v", "0,0,0"), 3);
    assert!(folder.ok("export v").json()["channels"]["heat"].is_string());
    Ok(())
}

#[test]
fn a_full_export_keeps_the_names_of_actors() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let town = store.scope("town")?;
    store.write_as(&Intent::edit().actor(13), |tx| {
        tx.name_actor(13, Some("red_fox"))?;
        tx.name_actor(u64::MAX, Some("owl"))?;
        tx.set_voxel(&town, [0; 3], 1)
    })?;
    store.close()?;
    for (name, flags, owl) in [("all", "", Some(u64::MAX)), ("town", " --scope town", None)] {
        folder.ok(&format!("export w --full -o {name}.jsonl{flags}"));
        folder.ok(&format!("import {name} {name}.jsonl"));
        let store = Store::open(folder.file(name))?;
        let copy = store.snapshot()?;
        assert_eq!([copy.find_actor("red_fox")?, copy.find_actor("owl")?], [Some(13), owl]);
    }
    folder
        .write("rival", json!({ "entry": "actor", "actor": "14", "name": "red_fox" }).to_string());
    folder.refuses("import all rival", &["line 1", "actor 13 has the name"]);
    Ok(())
}

#[test]
fn a_type_has_one_range_in_every_command() {
    let folder = Folder::new();
    Store::open(folder.file("w")).unwrap();
    let edit = |kind: i32| json!({ "edits": [{ "at": [1, 0, 0], "voxelType": kind }] }).to_string();
    folder.write("edit", edit(40000));
    folder.ok("fill w --voxels 0,0,0:0,0,0 --type 40000 --apply");
    folder.ok("edit w edit");
    for (store, export) in [
        ("plain", "-o lines"),
        ("full", "--full -o lines"),
        ("vox", "--box 0,0,0:0,0,0 -o lines.vox"),
    ] {
        folder.ok(&format!("export w {export}"));
        folder.ok(&format!("import {store} {}", export.rsplit(' ').next().unwrap()));
    }
    for store in ["w", "plain", "full", "vox"] {
        assert_eq!(["0,0,0", "1,0,0"].map(|at| type_at(&folder, store, at)), [40000; 2], "{store}");
        assert_eq!(
            folder.json(&format!("find {store} --type 40000"))["voxels"][0]["voxelType"],
            40000
        );
        assert_eq!(folder.json(&format!("count {store}"))["counts"]["40000"], 2);
    }
    for command in ["overrides w --at 0,0,0", "history w --type 40000"] {
        for shown in [folder.ok(command).out, folder.json(command).to_string()] {
            assert_says(&shown, &["40000"]);
            assert!(!shown.contains("-25536"), "{shown}");
        }
    }
    for kind in [-25536, 65536] {
        folder.write("edit", edit(kind));
        folder.refuses("edit w edit", &["0 to 65535"]);
        folder.refuses(&format!("fill w --voxels 0,0,0:0,0,0 --type {kind}"), &["0 to 65535"]);
        folder.refuses(&format!("find w --type {kind}"), &["0 to 65535"]);
    }
}
