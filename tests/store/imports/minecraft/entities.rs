//! Entities come along with a copy, and point into it.

use super::*;

fn id(number: i32) -> IntArray {
    IntArray::new(vec![1, 2, 3, number])
}

fn entity(kind: &str, number: i32, [x, y, z]: [f64; 3]) -> Value {
    nbt!({ "id": format!("minecraft:{kind}"), "UUID": id(number), "Pos": [x, y, z], "Rotation": [30.0_f32, 5.0_f32] })
}

fn hung(entity: Value, [x, y, z]: [i32; 3]) -> Value {
    with(with(with(entity, "TileX", nbt!(x)), "TileY", nbt!(y)), "TileZ", nbt!(z))
}

fn ints(at: [i32; 3]) -> Value {
    Value::IntArray(IntArray::new(at.into()))
}

/// Two columns. In the first stand a hive and seven entities, of which the sheep is on its roof.
fn farm() -> Folder {
    let place = |at| nbt!({ "value": { "pos": ints(at), "dimension": "minecraft:overworld" } });
    let memories =
        nbt!({ "memories": { "home": place([6, 64, 1]), "meeting_point": place([99, 64, 1]) } });
    let entities = [
        with(
            hung(entity("item_frame", 1, [12.5, 64.5, 2.03125]), [12, 64, 2]),
            "Facing",
            nbt!(3_i8),
        ),
        // Two blocks wide, on a wall to its south.
        with(hung(entity("painting", 2, [12.0, 64.5, 0.96875]), [12, 64, 0]), "facing", nbt!(2_i8)),
        with(entity("villager", 3, [8.5, 64.0, 8.5]), "Brain", memories),
        with(
            entity("boat", 4, [3.5, 64.0, 8.5]),
            "Passengers",
            nbt!([entity("pig", 5, [3.5, 64.25, 8.5])]),
        ),
        with(entity("cow", 6, [5.5, 64.0, 8.5]), "Leash", nbt!({ "X": 5, "Y": 64, "Z": 9 })),
        with(
            with(entity("wolf", 7, [4.5, 64.0, 8.5]), "Leash", nbt!({ "UUID": id(5) })),
            "Owner",
            nbt!(id(99)),
        ),
        entity("sheep", 8, [1.5, 75.0, 1.5]),
    ];
    let hive = block_entity("beehive", 0, "FlowerPos", nbt!({ "X": 2, "Y": 64, "Z": 3 }));
    let first = with(
        land(V1_20_4, 0, &["beehive[facing=north,honey_level=0]"]),
        "block_entities",
        nbt!([hive]),
    );
    let folder = Folder::new();
    folder.write_region("world/region/r.0.0.mca", &[first, land(V1_20_4, 1, &[])]);
    let file = nbt!({ "DataVersion": V1_20_4, "Position": IntArray::new(vec![0, 0]), "Entities": entities });
    folder.write_region("world/entities/r.0.0.mca", &[file]);
    folder.ok("import w world");
    folder
}

fn listed(column: &Value) -> &[Value] {
    let Some(Value::List(entities)) = within(column, "Entities") else { panic!("{column:?}") };
    entities
}

fn find<'a>(column: &'a Value, kind: &str) -> &'a Value {
    let wanted = nbt!(format!("minecraft:{kind}"));
    listed(column).iter().find(|one| within(one, "id") == Some(&wanted)).expect(kind)
}

#[track_caller]
fn assert_ids_are_new_and_linked(column: &Value) {
    let rider = within(find(column, "boat"), "Passengers/0/UUID").unwrap();
    let mut ids: Vec<_> =
        listed(column).iter().map(|one| within(one, "UUID").unwrap()).chain([rider]).collect();
    while let Some(own) = ids.pop() {
        assert!(!ids.contains(&own) && (1..9).all(|old| *own != nbt!(id(old))), "{own:?}");
    }
    assert_has(find(column, "wolf"), "Leash/UUID", rider.clone());
    assert_has(find(column, "wolf"), "Owner", nbt!(id(99)));
}

#[test]
fn entities_in_the_box_turn_with_it_and_get_new_ids() {
    let (folder, copy) =
        (farm(), "copy w w --voxels 0,64,0:15,66,15 --to 16,64,0 --turn 1 --apply");
    let before = folder.exported("entities");
    let done = folder.json(copy);
    assert_eq!(done["entities"], 6);
    assert_eq!(folder.json(copy)["revisions"], json!([]), "a second time makes no more");
    let [original, copied] = &folder.exported("entities")[..] else { panic!() };
    assert_eq!((original, listed(copied).len()), (&before[0], 6));
    assert_ids_are_new_and_linked(copied);
    let frame = find(copied, "item_frame");
    for (path, wanted) in [
        ("Pos", nbt!([18.03125, 64.5, 3.5])),
        ("TileX", nbt!(18)),
        ("TileZ", nbt!(3)),
        ("Facing", nbt!(5_i8)),
    ] {
        assert_has(frame, path, wanted);
    }
    assert_has(find(copied, "painting"), "facing", nbt!(1_i8));
    let villager = find(copied, "villager");
    assert_has(villager, "Rotation", nbt!([-60.0_f32, 5.0_f32]));
    assert_has(villager, "Brain/memories/home/value/pos", ints([17, 64, 9]));
    assert_has(villager, "Brain/memories/meeting_point/value/pos", ints([99, 64, 1]));
    assert_has(find(copied, "boat"), "Passengers/0/Pos", nbt!([24.5, 64.25, 12.5]));
    assert_has(find(copied, "cow"), "Leash", nbt!({ "X": 25, "Y": 64, "Z": 10 }));
    assert_has(
        &folder.exported("region")[1],
        "block_entities/0/FlowerPos",
        nbt!({ "X": 19, "Y": 64, "Z": 13 }),
    );

    let revisions = done["revisions"].as_array().unwrap();
    folder.ok(&format!("undo w {} --through {}", revisions[0], revisions.last().unwrap()));
    assert_eq!(folder.exported("entities"), before);
}

#[test]
fn a_mirror_in_place_moves_entities_and_keeps_a_wide_painting_on_its_blocks() {
    let (folder, mirror) =
        (farm(), "copy w w --voxels 0,64,0:15,66,15 --to 0,64,0 --mirror x --apply");
    let before = folder.exported("entities");
    folder.ok(mirror);
    let mirrored = &folder.exported("entities")[0];
    assert_eq!(listed(mirrored).len(), 7);
    // It covered x 11 and 12, and so now 3 and 4. It hangs in the eastern of the two.
    let painting = find(mirrored, "painting");
    for (path, wanted) in [
        ("Pos/0", nbt!(4.0)),
        ("TileX", nbt!(4)),
        ("UUID", nbt!(id(2))),
        ("Rotation/0", nbt!(-30.0_f32)),
    ] {
        assert_has(painting, path, wanted);
    }
    folder.ok(mirror);
    assert_eq!(folder.exported("entities"), before);
}

#[test]
fn the_entities_of_a_copied_column_point_into_the_copy() {
    for heights in ["--box 0,-4,0:0,19,0 --to 4,-4,0", "--box 0,0:0,0 --to 4,0,0"] {
        let folder = farm();
        folder.ok(&format!("copy w w {heights} --records rekey --apply"));
        let copied = &folder.exported("entities")[1];
        assert_ids_are_new_and_linked(copied);
        assert_has(find(copied, "villager"), "Pos", nbt!([72.5, 64.0, 8.5]));
        assert_has(find(copied, "villager"), "Brain/memories/home/value/pos", ints([70, 64, 1]));
        assert_has(find(copied, "cow"), "Leash/X", nbt!(69));
        assert_has(find(copied, "item_frame"), "TileX", nbt!(76));
        assert_has(&folder.exported("region")[2], "block_entities/0/FlowerPos/X", nbt!(66));
    }
}

#[test]
fn an_entity_of_another_version_is_refused_or_left_out() {
    let folder = farm();
    folder.write_region("world/region/r.1.0.mca", &[land(3953, 32, &[])]);
    folder.ok("import w world");
    let copy = "copy w w --voxels 1,75,1:1,75,1 --to 512,70,0 --apply";
    folder.refuses_and_changes_nothing(
        copy,
        &["minecraft:sheep at 1,75,1", "1.20.4", "1.21", "--drop-state"],
    );
    let done = folder.json(&format!("{copy} --drop-state"));
    assert_eq!([&done["entities"], &done["statesLost"]], [0, 1]);
}

#[test]
fn an_item_turns_within_a_frame_that_lies_flat() {
    let frame = |number: i32, facing: i8, item: &str| {
        let frame =
            hung(entity("item_frame", number, [f64::from(number), 64.0, 0.5]), [number, 64, 0]);
        with(
            with(with(frame, "Facing", nbt!(facing)), "Item", nbt!({ "id": item })),
            "ItemRotation",
            nbt!(1_i8),
        )
    };
    let frames = [
        frame(0, 1, "arrow"),
        frame(1, 1, "filled_map"),
        frame(2, 0, "arrow"),
        frame(3, 2, "arrow"),
    ];
    let folder = imported(&[with(land(V1_20_4, 0, &[]), "entities", nbt!(frames))]);
    folder.ok("copy w w --voxels 0,63,0:3,64,3 --to 0,63,0 --turn -1 --apply");
    let turned = &folder.exported("entities")[0];
    for (number, rotation) in [(0, 3_i8), (1, 2), (2, 7), (3, 1)] {
        let own = listed(turned).iter().find(|one| within(one, "UUID") == Some(&nbt!(id(number))));
        assert_has(own.unwrap(), "ItemRotation", nbt!(rotation));
    }
}

#[test]
fn a_standing_entity_stays_in_the_image_of_its_voxel() {
    let folder = farm();
    folder.ok("copy w w --voxels 0,63,0:15,66,15 --to 16,70,0 --mirror y --apply");
    assert_eq!(folder.blocks([[24, 72, 8], [24, 73, 8]]), ["air", "stone"]);
    let copied = &folder.exported("entities")[1];
    assert_has(find(copied, "villager"), "Pos", nbt!([24.5, 72.0, 8.5]));
    assert_has(find(copied, "boat"), "Passengers/0/Pos", nbt!([19.5, 72.25, 8.5]));
    assert_has(find(copied, "item_frame"), "Pos/1", nbt!(72.5));

    let on_the_side = nbt!([entity("cow", 1, [0.0, 64.0, 0.5])]);
    let folder = imported(&[with(land(V1_20_4, 0, &[]), "entities", on_the_side)]);
    folder.ok("copy w w --voxels 0,63,0:15,64,0 --to 0,63,0 --mirror x --apply");
    assert_has(&folder.exported("entities")[0], "Entities/0/Pos/0", nbt!(16.0 - 1.0 / 1024.0));
}
