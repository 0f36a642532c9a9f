//! Luanti's nodes and objects turn with a copy, and a replace keeps what the new node can use.

use chunkvault::games::{self, Allow};
use chunkvault::maintenance::VoxelCopy;
use chunkvault::{Axis, Job, Result, Run, Store, VoxelBox};
use serde_json::json;

use super::luanti_maps::*;
use super::*;

const LIST: &str = "own:chair 4dir mirror=x\nown:lamp colorwallmounted\nown:sign degrotate mirror=x\n\
    own:flag colordegrotate mirror=x\nown:pipe colorfacedir mirror=x=z\nown:bench color4dir mirror=z\n\
    own:panel wallmounted vertical=turns\nown:dye color\nown:screw facedir\n";

fn import_with_list(map: Map<'_>) -> Result<Folder> {
    let folder = map.write()?;
    folder.write("in/chunkvault_nodes.txt", LIST);
    folder.ok("import w in");
    Ok(folder)
}

fn door(at: [i64; 3], name: &'static str, param2: u8, state: &str) -> Node<'static> {
    Node { state: Some(metadata("state", state)), ..node(at, name, param2) }
}

#[test]
fn nodes_face_the_way_that_the_copy_does() -> Result<()> {
    // The node, its param2, and that after a turn, a mirroring along x, and one along z.
    let cases = [
        ("stairs:stair_wood", 1, [2, 3, 1]),
        ("stairs:stair_wood", 21, [20, 23, 21]),
        ("stairs:stair_inner_wood", 0, [1, 1, 3]),
        ("default:chest", 2, [3, 2, 0]),
        ("default:tree", 4, [13, 4, 10]),
        ("default:torch_wall", 2, [5, 3, 2]),
        ("default:torch", 1, [1, 1, 1]),
        ("doors:hidden", 0, [1, 3, 1]),
        ("default:water_flowing", 5, [5, 5, 5]),
        ("default:leaves", 1, [1, 1, 1]),
        ("own:chair", 0xfc + 3, [0xfc, 0xfc + 1, 0xfc + 3]),
        ("own:lamp", 0x48 + 4, [0x48 + 2, 0x48 + 4, 0x48 + 5]),
        ("own:sign", 10, [190, 230, 110]),
        ("own:flag", 0x20 + 1, [0x20 + 19, 0x20 + 23, 0x20 + 11]),
        ("own:panel", 1, [7, 1, 1]),
        ("own:dye", 2, [2, 2, 2]),
    ];
    let nodes = (0..).zip(cases).map(|(y, (name, param2, _))| node([0, y, 0], name, param2));
    let folder = import_with_list(Map::with(nodes))?;
    for (x, how) in (1..).zip(["--turn 1", "--mirror x", "--mirror z"]) {
        folder.ok(&format!("copy w w --voxels 0,0,0:0,15,0 --to {x},0,0 {how} --apply"));
        for (y, (name, _, expected)) in (0..).zip(cases) {
            let expected = format!("{name} {}", expected[x as usize - 1]);
            assert_eq!(node_at(&folder, [x, y, 0]), expected, "{how}");
        }
    }
    Ok(())
}

#[test]
fn a_mirrored_door_has_its_hinge_on_the_other_side() -> Result<()> {
    let doors =
        [door([0; 3], "doors:door_wood_a", 0, "0"), door([0, 0, 1], "doors:door_wood_c", 1, "1")];
    let folder = Map::with(doors).import()?;
    folder.ok("copy w w --voxels 0,0,0:0,0,1 --to 5,0,0 --mirror x --apply");
    assert_eq!(node_at(&folder, [5, 0, 0]), r#"doors:door_wood_b 0 {"state": "2"}"#);
    assert_eq!(node_at(&folder, [5, 0, 1]), r#"doors:door_wood_d 3 {"state": "3"}"#);
    folder.ok("copy w w --voxels 0,0,0:0,0,0 --to 6,0,0 --turn 1 --apply");
    assert_eq!(node_at(&folder, [6, 0, 0]), r#"doors:door_wood_a 1 {"state": "0"}"#);
    let upside_down = "copy w w --voxels 0,0,0:0,0,0 --to 7,0,0 --mirror y --apply";
    folder.refuses(upside_down, &["doors:door_wood_a at 0,0,0", "upright"]);
    Ok(())
}

/// Copies a box over itself, some times.
fn repeat(
    folder: &Folder,
    voxels: VoxelBox,
    times: u32,
    how: impl Fn(VoxelCopy) -> VoxelCopy,
) -> Result<()> {
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let plan = how(VoxelCopy::new(&world, voxels, &world, voxels.min()));
    for _ in 0..times {
        games::copy_voxels(
            &store.snapshot()?,
            &store,
            &plan,
            Allow::new(),
            Run::Apply,
            &Job::new(),
        )?;
    }
    store.close()
}

#[test]
fn four_turns_and_two_mirrors_give_back_every_value() -> Result<()> {
    let tipping =
        ["stairs:stair_wood", "stairs:stair_outer_wood", "own:pipe", "doors:gate_wood_open"];
    let upright = [
        "own:chair",
        "own:bench",
        "own:sign",
        "own:flag",
        "own:lamp",
        "own:panel",
        "doors:door_wood_c",
    ];
    for (names, axes) in [(&tipping[..], &[Axis::X, Axis::Y, Axis::Z][..]), (&upright, &[Axis::Y])]
    {
        let layers = (0..).zip(names).flat_map(|(y, name)| {
            (0..=255).map(move |value| {
                node([i64::from(value % 16) - 3, y, i64::from(value / 16)], name, value)
            })
        });
        let folder = import_with_list(Map::with(layers))?;
        let voxels = VoxelBox::new([-3, 0, 0], [12, 15, 15]);
        let start = nodes_in(&folder, "w", voxels)?;
        for &axis in axes {
            repeat(&folder, voxels, 1, |plan| plan.turned(axis, 1))?;
            assert!(nodes_in(&folder, "w", voxels)? != start);
            repeat(&folder, voxels, 3, |plan| plan.turned(axis, 1))?;
            assert!(nodes_in(&folder, "w", voxels)? == start, "{names:?} about {axis:?}");
        }
        for &axis in [Axis::X, Axis::Z].iter().chain(axes.iter().filter(|_| axes.len() > 1)) {
            repeat(&folder, voxels, 2, |plan| plan.mirrored(axis))?;
            assert!(nodes_in(&folder, "w", voxels)? == start, "{names:?} along {axis:?}");
        }
    }
    Ok(())
}

#[test]
fn a_node_that_is_not_known_is_not_turned_until_it_is_listed() -> Result<()> {
    let folder =
        Map::with([node([1, 2, 3], "own:chair", 1), node([9; 3], "own:screw", 0)]).import()?;
    let before = revision(&folder);
    let turn = "copy w w --voxels 0,0,0:3,3,3 --to 20,0,0 --turn 1 --apply";
    folder.refuses(turn, &["own:chair at 1,2,3", "chunkvault nodes"]);
    folder.write("list", "own:chair 4dir\nown:table facedirr\n");
    folder.refuses("nodes w list", &["line 2", "facedirr"]);
    assert_eq!(revision(&folder), before);
    folder.ok("copy w w --voxels 0,0,0:3,3,3 --to 10,0,0 --apply");
    assert_eq!(node_at(&folder, [11, 2, 3]), "own:chair 1");

    folder.write("list", LIST);
    assert_eq!(folder.json("nodes w list")["nodes"], 9);
    folder.ok(turn);
    assert_eq!(node_at(&folder, [23, 2, 2]), "own:chair 2");
    let chiral = "copy w w --voxels 9,9,9:9,9,9 --to 0,9,0 --mirror x --apply";
    folder.refuses(chiral, &["own:screw at 9,9,9", "no mirror image"]);

    // The list goes along into a new scope, which has no land of the engine's.
    folder.ok("copy w clip --voxels 1,2,3:1,2,3 --to 900,0,0");
    folder.ok("copy clip clip --voxels 900,0,0:900,0,0 --to 0,0,0 --turn 2");
    assert_eq!(nodes_in(&folder, "clip", VoxelBox::new([0; 3], [0; 3]))?[0].1, 3);

    folder.refuses("nodes --add-mod .", &["no world.mt"]);
    folder.ok("nodes --add-mod in");
    assert!(folder.file("in/worldmods/chunkvault_nodes/init.lua").is_file());
    Ok(())
}

/// A record's state, for an entity that has a velocity, a yaw and a roll in thousandths.
fn entity(
    position: [i32; 3],
    velocity: [i32; 3],
    [yaw, roll]: [i32; 2],
    guid: Option<&[u8]>,
) -> Vec<u8> {
    let numbers =
        |numbers: &[i32]| Vec::from_iter(numbers.iter().flat_map(|one| one.to_be_bytes()));
    let data = [
        b"\x01\0\x07own:cow\0\0\0\x03moo\0\x14",
        &numbers(&velocity)[..],
        &numbers(&[yaw]),
        &[1 + u8::from(guid.is_some())],
        &numbers(&[5, roll]),
        guid.unwrap_or_default(),
    ]
    .concat();
    [b"obj\x01\x07", &numbers(&position)[..], &(data.len() as u16).to_be_bytes(), &data].concat()
}

/// The states of the objects that an export has in a block.
fn exported_objects(folder: &Folder, name: &str, at: [i32; 3]) -> Result<Vec<Vec<u8>>> {
    folder.ok(&format!("export w --format luanti -o {name}"));
    folder.ok(&format!("import {name}.vault {name}"));
    let store = Store::open(folder.file(&format!("{name}.vault")))?;
    let records =
        store.snapshot()?.records_in_area(&store.scope("")?, chunkvault::Area::new(at, at));
    Ok(all(records).into_iter().map(|record| record.state).collect())
}

#[test]
fn objects_come_along_turned_and_with_ids_of_their_own() -> Result<()> {
    const GUID: [u8; 16] = [7; 16];
    let cow = entity([-4000, 5000, 12_500], [10, 20, 30], [10_000, 4], Some(&GUID));
    let old_cow = entity([30_000, 0, 0], [0; 3], [0, 0], None);
    let outside = entity([-6000, 5000, 12_500], [0; 3], [0, 0], Some(&[8; 16]));
    let objects = vec![
        ([0; 3], [-0.4, 0.5, 1.25], cow.clone()),
        ([0; 3], [3.0, 0.0, 0.0], old_cow),
        ([-1, 0, 0], [15.4, 0.5, 1.25], outside),
    ];
    let folder = Map { objects, ..Map::with([]) }.import()?;
    let guid_of = |state: &[u8]| state[state.len() - 16..].to_vec();

    let turn = "copy w w --voxels 0,0,0:3,3,1 --to 16,0,16 --turn 1 --apply";
    assert_eq!(folder.json(turn)["entities"], 2);
    folder.ok(turn);
    let mut turned = exported_objects(&folder, "turned", [1, 0, 1])?;
    turned.sort_by_key(Vec::len);
    let guid = guid_of(&turned[1]);
    let expected = [
        entity([160_000, 0, 160_000], [0; 3], [270_000, 0], None),
        entity([172_500, 5000, 194_000], [30, 20, -10], [280_000, 4], Some(&guid)),
    ];
    assert!(turned == expected && guid != GUID, "{turned:?}");

    folder.ok("copy w w --voxels 0,0,0:1,3,1 --to 32,0,0 --mirror x --apply");
    let mirrored = exported_objects(&folder, "mirrored", [2, 0, 0])?;
    let other = guid_of(&mirrored[0]);
    assert_eq!(
        mirrored,
        [entity([334_000, 5000, 12_500], [-10, 20, 30], [350_000, -4], Some(&other))]
    );

    folder.ok("copy w w --box 0,0,0:0,0,0 --to 0,2,0 --records rekey --apply");
    let copied = exported_objects(&folder, "copied", [0, 2, 0])?;
    let third = guid_of(&copied[0]);
    assert_eq!(
        copied[0],
        entity([-4000, 325_000, 12_500], [10, 20, 30], [10_000, 4], Some(&third))
    );
    assert_eq!(std::collections::BTreeSet::from([GUID.into(), guid, other, third]).len(), 4);

    // In its own place it is still the same cow.
    repeat(&folder, VoxelBox::new([0; 3], [3; 3]), 4, |plan| plan.turned(Axis::Y, 1))?;
    repeat(&folder, VoxelBox::new([0; 3], [3; 3]), 2, |plan| plan.mirrored(Axis::Z))?;
    assert_eq!(exported_objects(&folder, "back", [0; 3])?[0], cow);
    Ok(())
}

#[test]
fn a_block_that_gets_an_object_counts_as_active_so_that_the_engine_keeps_it() -> Result<()> {
    let objects = vec![([0; 3], [0.0; 3], entity([0; 3], [0; 3], [0, 0], None))];
    let folder = Map { objects, ..Map::with([]) }.write()?;
    folder.write("in/env_meta.txt", "last_clear_objects_time = 5\ngame_time = 258\nEnvArgsEnd\n");
    folder.ok("import w in");
    for to in ["16,0,0", "32,0,0"] {
        folder.ok(&format!("copy w w --voxels 0,0,0:0,0,0 --to {to} --apply"));
    }
    // This block was last active before the objects were cleared.
    let store = Store::open(folder.file("w"))?;
    let header = chunkvault::ChunkUpdate::new().state(Some(&b"L\x01\0\0\0\0\x04"[..]));
    let world = store.scope("")?;
    store.write(|tx| tx.update_chunk(&world, [2, 0, 0], header))?;
    store.close()?;
    folder.ok("export w --format luanti -o out");
    let timestamps =
        [-1, 0, 1, 2].map(|x| folder.read_block("out", &format!("pos = {x}"))[3..7].to_vec());
    assert_eq!(timestamps, [[255; 4], [0; 4], [0, 0, 1, 2], [0, 0, 1, 2]]);
    Ok(())
}

#[test]
fn a_replace_keeps_what_the_new_node_can_use() -> Result<()> {
    const KEPT: &str = r#" {"text": "hello"}"#;
    // The old node and its param2, the new node, and what that has.
    let cases = [
        ("stairs:stair_wood", 22, "stairs:stair_cobble", "22", ""),
        ("default:sign_wall_wood", 4, "default:sign_wall_steel", "4", KEPT),
        ("default:chest", 3, "default:chest_locked", "3", KEPT),
        ("default:chest", 3, "default:furnace", "3", ""),
        ("default:chest", 3, "default:stone", "0", ""),
        ("default:sapling", 0, "default:pine_sapling", "0", KEPT),
        ("default:leaves", 1, "default:jungleleaves", "1", KEPT),
        ("default:water_flowing", 7, "stairs:slab_wood", "0", ""),
        ("default:torch_wall", 5, "default:tree", "0", ""),
        ("own:pipe", 0x40 + 6, "default:tree", "6", ""),
        ("default:tree", 6, "own:chair", "2", ""),
        ("own:sign", 70, "own:flag", "7", ""),
        ("other:safe_red", 9, "other:safe_blue", "9", KEPT),
        ("other:safe_red", 9, "air", "0", ""),
    ];
    let nodes = (0..).zip(cases).flat_map(|(x, (old, param2, ..))| {
        let state = Some(metadata("text", "hello"));
        [Node { state, ..node([x, 0, 0], old, param2) }, node([x, 1, 0], "default:apple", 1)]
    });
    let folder = import_with_list(Map::with(nodes))?;
    for (x, (old, _, new, param2, state)) in (0..).zip(cases) {
        let replace =
            format!("fill w --voxels {x},0,0:{x},1,0 --replace {old} --type {new} --new-type");
        assert_eq!(
            folder.json(&replace)["statesLost"],
            json!(u8::from(state.is_empty())),
            "{replace}"
        );
        folder.ok(&format!("{replace} --apply"));
        assert_eq!(node_at(&folder, [x, 0, 0]), format!("{new} {param2}{state}"));
        assert_eq!(node_at(&folder, [x, 1, 0]), "default:apple 1");
    }
    Ok(())
}
