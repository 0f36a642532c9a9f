//! Blocks turn and mirror with a copy.

use std::collections::BTreeSet;

use chunkvault::games::{self, Allow};
use chunkvault::maintenance::VoxelCopy;
use chunkvault::{Area, Axis, Job, Result, Run, Scope, Store, TypeInfo, VoxelBox, anvil};

use super::*;

/// Each block, after a turn that takes east to north, and after a mirror along x.
#[rustfmt::skip]
const TURNED: [[&str; 3]; 15] = [
    ["oak_stairs[facing=north,half=top,shape=inner_left,waterlogged=false]", "facing=west", "shape=inner_right"],
    ["oak_stairs[facing=east,half=top,shape=outer_right,waterlogged=false]", "facing=north", "facing=west,shape=outer_left"],
    ["oak_door[facing=north,half=lower,hinge=left,open=false,powered=false]", "facing=west", "hinge=right"],
    ["chest[facing=north,type=left,waterlogged=false]", "facing=west", "type=right"],
    ["red_bed[facing=east,occupied=false,part=head]", "facing=north", "facing=west"],
    ["oak_log[axis=x]", "axis=z", ""],
    ["rail[shape=north_south,waterlogged=false]", "shape=east_west", ""],
    ["rail[shape=south_east,waterlogged=false]", "shape=north_east", "shape=south_west"],
    ["rail[shape=ascending_east,waterlogged=false]", "shape=ascending_north", "shape=ascending_west"],
    ["oak_sign[rotation=3,waterlogged=false]", "rotation=15", "rotation=13"],
    ["oak_fence[east=true,north=false,south=false,waterlogged=false,west=false]", "east=false,north=true", "east=false,west=true"],
    ["brick_wall[east=tall,north=low,south=none,up=true,waterlogged=false,west=none]", "east=none,north=tall,west=low", "east=none,west=tall"],
    ["redstone_wire[east=up,north=none,power=3,south=none,west=side]", "east=none,north=up,south=side,west=none", "east=side,west=up"],
    ["jigsaw[orientation=up_east]", "orientation=up_north", "orientation=up_west"],
    ["oak_slab[type=top,waterlogged=false]", "", ""],
];

fn changed(name: &str, changes: &str) -> String {
    let (block, properties) = name.trim_end_matches(']').split_once('[').unwrap();
    let key = |pair: &str| pair.split('=').next().unwrap().to_owned();
    let new = |old| changes.split(',').find(|new| key(new) == key(old)).unwrap_or(old);
    format!("{block}[{}]", properties.split(',').map(new).collect::<Vec<_>>().join(","))
}

#[test]
fn each_kind_of_property_turns_and_mirrors() {
    let folder = imported(&[land(V1_20_4, 0, &TURNED.map(|one| one[0])), land(V1_20_4, 1, &[])]);
    folder.ok("copy w w --voxels 0,64,1:14,64,1 --to 20,64,0 --turn 1 --apply");
    assert_eq!(
        folder.blocks((0..15).map(|x| [20, 64, 14 - x])),
        TURNED.map(|one| changed(one[0], one[1]))
    );
    folder.ok("copy w w --voxels 0,64,1:14,64,1 --to 16,70,0 --mirror x --apply");
    assert_eq!(
        folder.blocks((0..15).map(|x| [30 - x, 70, 0])),
        TURNED.map(|one| changed(one[0], one[2]))
    );
    assert_eq!(folder.exported("region").len(), 2);
}

#[test]
fn a_name_without_its_properties_turns_from_the_defaults() {
    let folder = imported(&[land(V1_20_4, 0, &["furnace", "oak_log"])]);
    folder.ok("copy w w --voxels 0,64,1:1,64,1 --to 5,64,5 --turn 1 --apply");
    assert_eq!(
        folder.blocks([[5, 64, 6], [5, 64, 5]]),
        ["furnace[facing=west,lit=false]", "oak_log"]
    );
}

#[test]
fn upside_down_swaps_halves_and_what_cannot_lie_on_its_side_is_refused() -> Result<()> {
    let row = ["oak_log[axis=y]", "piston[extended=false,facing=up]", TURNED[0][0]];
    let folder = imported(&[land(V1_20_4, 0, &row)]);
    folder.ok("copy w w --voxels 0,64,1:2,64,1 --to 0,64,5 --mirror y --apply");
    let flipped = [changed(row[1], "facing=down"), changed(row[2], "half=bottom")];
    assert_eq!(folder.blocks([[1, 64, 5], [2, 64, 5]]), flipped);

    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let tilt = |last_x| {
        let plan =
            VoxelCopy::new(&world, VoxelBox::new([0, 64, 1], [last_x, 64, 1]), &world, [0, 64, 9]);
        let plan = plan.turned(Axis::X, 1);
        games::copy_voxels(&store.snapshot()?, &store, &plan, Allow::new(), Run::Apply, &Job::new())
    };
    let revision = store.counters().revision;
    assert_says(&message(tilt(2)), &["oak_stairs", "at 2,64,1", "about y"]);
    assert_eq!(store.counters().revision, revision);
    tilt(1)?;
    store.close()?;
    assert_eq!(
        folder.blocks([[0, 64, 9], [1, 64, 9]]),
        ["oak_log[axis=z]".into(), changed(row[1], "facing=south")]
    );
    Ok(())
}

#[test]
fn numbered_blocks_turn_too_and_those_of_mods_are_refused() {
    // Stairs, a torch, a chest, a log, a door's two halves, a curved rail, a sign, a vine and wool.
    let row =
        [(53, 4), (50, 1), (54, 2), (17, 5), (64, 0), (64, 8), (66, 6), (63, 3), (106, 9), (35, 2)];
    let folder = imported(&[old_land(0, &row)]);
    folder.ok("copy w w --voxels 0,2,0:9,2,0 --to 15,5,0 --turn 1 --apply");
    let turned =
        ["53:7", "50:4", "54:4", "17:9", "64:3", "64:8", "66:9", "63:15", "106:12", "35:2"];
    assert_eq!(folder.blocks((0..10).map(|x| [15, 5, 9 - x])), turned);
    folder.ok("copy w w --voxels 0,2,0:9,2,0 --to 0,8,0 --mirror x --apply");
    let mirrored =
        ["53:5", "50:2", "54:2", "17:5", "64:2", "64:9", "66:7", "63:13", "106:3", "35:2"];
    assert_eq!(folder.blocks((0..10).map(|x| [9 - x, 8, 0])), mirrored);

    folder.ok("fill w --voxels 3,2,0:3,2,0 --type 700:2 --apply");
    let copy = "copy w w --voxels 0,2,0:9,2,0 --to 0,12,0 --apply";
    folder.refuses_and_changes_nothing(
        &format!("{copy} --turn 2"),
        &["700:2 at 3,2,0", "a mod's block"],
    );
    folder.ok(copy);
}

/// The names in a box, x fastest.
fn names_in(store: &Store, scope: &Scope, voxels: VoxelBox) -> Result<Vec<String>> {
    let (palette, mut types) = (store.snapshot()?.palette(scope)?, vec![0; voxels.volume()]);
    _ = store.read_box(scope, voxels, &mut types)?;
    Ok(types.iter().map(|kind| palette[kind].name.clone()).collect())
}

/// Lays the names side by side in a scope of their own, and turns that about. Returns how many a turn changes.
fn assert_turns_come_round(names: &BTreeSet<String>, data_version: i32) -> Result<usize> {
    let store = Store::in_memory()?;
    let world = store.scope("")?;
    let side = names.len().isqrt() as i64;
    let square = VoxelBox::new([0; 3], [side, 0, side]);
    let types: Vec<u16> =
        (0..square.volume()).map(|index| (index % names.len()) as u16 + 1).collect();
    store.write(|tx| {
        tx.set_setting(
            &world,
            "minecraft/data-version",
            Some(data_version.to_string().as_bytes()),
        )?;
        for (kind, name) in (0..).zip(["minecraft:air".into()].iter().chain(names)) {
            tx.set_type(&world, kind, Some(&TypeInfo::new(name, None)))?;
        }
        tx.write_box(&world, square, &types, chunkvault::Leave::Nothing)
    })?;
    let start = names_in(&store, &world, square)?;
    let apply = |turn: &dyn Fn(VoxelCopy) -> VoxelCopy| {
        let plan = turn(VoxelCopy::new(&world, square, &world, [0; 3]));
        games::copy_voxels(
            &store.snapshot()?,
            &store,
            &plan,
            Allow::new(),
            Run::Apply,
            &Job::new(),
        )?;
        names_in(&store, &world, square)
    };
    let once = apply(&|plan| plan.turned(Axis::Y, 1))?;
    let twice = apply(&|plan| plan.turned(Axis::Y, 1))?;
    apply(&|plan| plan.turned(Axis::Y, 1))?;
    assert!(apply(&|plan| plan.turned(Axis::Y, 1))? == start);
    for along in [Axis::X, Axis::Z] {
        assert!(apply(&|plan| plan.mirrored(along))? != start);
        assert!(apply(&|plan| plan.mirrored(along))? == start);
    }
    apply(&|plan| plan.mirrored(Axis::X))?;
    assert!(apply(&|plan| plan.mirrored(Axis::Z))? == twice, "two mirrors are half a turn");
    // The export checks every name against the version.
    let out = tempfile::tempdir()?;
    anvil::export(&store.snapshot()?, &world, out.path().join("out"), None, 1, &Job::new())?;
    let side = side as usize + 1;
    Ok((0..names.len())
        .filter(|index| start[*index] != once[index / side + (side - 1 - index % side) * side])
        .count())
}

#[test]
fn four_turns_and_two_mirrors_give_back_every_numbered_block() -> Result<()> {
    let names = (16..4096).map(|state| format!("{}:{}", state / 16, state % 16)).collect();
    assert!(assert_turns_come_round(&names, 1343)? > 1000);
    Ok(())
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn real_states_come_back_after_four_turns_and_two_mirrors() -> Result<()> {
    for (name, least) in [("mcaselector-1.15-debug", 11_000), ("chunker-1.20.5-built", 1000)] {
        let (store, job) = (Store::in_memory()?, Job::new());
        anvil::import(
            &store,
            worlds().join("anvil").join(name),
            &Default::default(),
            Run::Apply,
            &job,
        )?;
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        let names: BTreeSet<_> =
            snapshot.palette(&world)?.into_values().map(|info| info.name).collect();
        let version = anvil::column_versions(&snapshot, &world, &job)?.into_keys().max().unwrap();
        let changed = assert_turns_come_round(&names, version)?;
        assert!(names.len() > least && changed > names.len() / 3, "{changed} of {}", names.len());
    }
    Ok(())
}

/// Coming round does not show that a turn goes the right way. A bed's head and a chest's other half do.
#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn real_beds_and_chests_keep_their_other_halves() -> Result<()> {
    let (store, job) = (Store::in_memory()?, Job::new());
    let source = worlds().join("anvil/chunker-1.20.5-built");
    anvil::import(&store, source, &Default::default(), Run::Apply, &job)?;
    let world = store.scope("")?;
    let pairs = |scope: &Scope| {
        let (snapshot, mut whole) = (store.snapshot()?, 0);
        let palette = snapshot.palette(scope)?;
        for chunk in snapshot.chunks(scope, Area::ALL) {
            let chunk = chunk?;
            for (position, entry) in chunk.overrides() {
                let name = &palette[&entry.voxel.voxel_type()].name;
                let ways =
                    [("north", [0, -1]), ("east", [1, 0]), ("south", [0, 1]), ("west", [-1, 0])];
                let Some(way) =
                    ways.iter().position(|way| name.contains(&format!("facing={}", way.0)))
                else {
                    continue;
                };
                let (way, other) = match (name.contains("part=foot"), name.contains("type=left")) {
                    (true, _) => (way, name.replace("foot", "head")),
                    (_, true) => ((way + 1) % 4, name.replace("left", "right")),
                    _ => continue,
                };
                let [x, y, z] = [0, 1, 2]
                    .map(|axis| i64::from(chunk.at()[axis]) * 16 + i64::from(position[axis]));
                let beside = snapshot.voxel(scope, [x + ways[way].1[0], y, z + ways[way].1[1]])?;
                whole += usize::from(
                    beside.is_some_and(|voxel| palette[&voxel.voxel_type()].name == other),
                );
            }
        }
        Ok::<_, chunkvault::Error>(whole)
    };
    let copy = |key: &str, turn: &dyn Fn(VoxelCopy) -> VoxelCopy| {
        let (into, voxels) = (store.scope(key)?, VoxelBox::new([-256, -64, -256], [255, -33, 255]));
        let plan = turn(VoxelCopy::new(&world, voxels, &into, [3, 0, 5]));
        games::copy_voxels(&store.snapshot()?, &store, &plan, Allow::new(), Run::Apply, &job)?;
        pairs(&into)
    };
    let straight = copy("straight", &|plan| plan)?;
    assert!(straight > 10, "{straight}");
    assert_eq!(copy("turned", &|plan| plan.mirrored(Axis::Z).turned(Axis::Y, 1))?, straight);
    Ok(())
}
