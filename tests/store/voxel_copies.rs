//! Copying a box of voxels, turned and mirrored.

use chunkvault::boxes::Painted;
use chunkvault::maintenance::{VoxelCopy, copy_voxels};
use chunkvault::{
    Area, Axis, ChannelKind, ErrorKind, Intent, Job, Leave, Result, Run, Store, TypeInfo, Voxel,
    VoxelBox,
};

use crate::support::*;

fn copy(store: &Store, plan: &VoxelCopy) -> Result<Painted> {
    copy_voxels(&store.snapshot()?, store, plan, Run::Apply, &Job::new())
}

#[test]
fn every_voxel_goes_to_its_turned_place_with_its_state_and_channels() -> Result<()> {
    let ((store, world), original) = (in_memory(), VoxelBox::new([-3, 14, 5], [16, 18, 7]));
    let numbers: Vec<u16> = (1..=300).collect();
    let sdf = store
        .write(|tx| {
            tx.write_box(&world, original, &numbers, Leave::Nothing)?;
            tx.set_voxel(&world, [0, 15, 5], Voxel::with_state(54, "diamonds"))?;
            let sdf = tx.declare_channel(&world, "sdf", ChannelKind::Authored, 0)?;
            tx.write_box(&sdf, original, &numbers, Leave::Nothing).map(|_| sdf)
        })?
        .into_value();
    type Turn = (fn(VoxelCopy) -> VoxelCopy, fn([i64; 3]) -> [i64; 3]);
    let turns: [Turn; 7] = [
        (|plan| plan, |at| at),
        (|plan| plan.turned(Axis::Y, 1), |[x, y, z]| [z, y, 19 - x]),
        (|plan| plan.turned(Axis::Y, -2), |[x, y, z]| [19 - x, y, 2 - z]),
        (|plan| plan.turned(Axis::X, 5), |[x, y, z]| [x, 2 - z, y]),
        (|plan| plan.turned(Axis::Z, 1), |[x, y, z]| [4 - y, x, z]),
        (|plan| plan.mirrored(Axis::Y), |[x, y, z]| [x, 4 - y, z]),
        (|plan| plan.mirrored(Axis::X).turned(Axis::Y, 1), |[x, y, z]| [z, y, x]),
    ];
    // The copy overlaps the original.
    let (before, corner) = (store.snapshot()?, [-2, 13, 6]);
    for (turn, image) in turns {
        let done = copy(&store, &turn(VoxelCopy::new(&world, original, &world, corner)))?;
        for (at, number) in voxels_of(original).zip(&numbers) {
            let offset = image([0, 1, 2].map(|axis| at[axis] - original.min()[axis]));
            let (to, mut value) = ([0, 1, 2].map(|axis| corner[axis] + offset[axis]), [0]);
            _ = store.read_box(&sdf, VoxelBox::new(to, to), &mut value)?;
            assert_eq!((store.voxel(&world, to)?, value[0]), (before.voxel(&world, at)?, *number));
        }
        assert_eq!(store.undo(&done.revisions, &Intent::edit(), Run::Apply)?.conflicts, []);
        chunkvault::maintenance::diff(&before, &store.snapshot()?, &Job::new(), |found| {
            assert!(["owner", "authors"].contains(&found.what), "{found:?}");
            Ok(())
        })?;
    }
    assert_sound(&store);
    Ok(())
}

#[test]
fn types_are_matched_by_name_and_a_chest_in_the_way_loses_its_contents() -> Result<()> {
    let ((store, world), line) = (in_memory(), VoxelBox::new([0; 3], [2, 0, 0]));
    let town = store.scope("town")?;
    store.write(|tx| {
        tx.set_type(&world, 5, Some(&TypeInfo::new("chest[facing=north]", None)))?;
        tx.set_type(&town, 900, Some(&TypeInfo::new("chest[facing=north]", None)))?;
        tx.set_type(&town, 6, Some(&TypeInfo::new("lava", None)))?;
        tx.fill(&world, line, 5).and_then(|_| tx.set_voxel(&world, [3, 0, 0], 6))?;
        tx.set_voxels(&town, [0, 3].map(|z| ([0, 0, z], Voxel::with_state(900, "mine"))))
    })?;
    copy(&store, &VoxelCopy::new(&world, line, &town, [0; 3]).turned(Axis::Y, 1))?;
    let shown = [0, 2, 3].map(|z| store.voxel(&town, [0, 0, z]).unwrap().unwrap());
    assert_eq!(shown, [900.into(), 900.into(), Voxel::with_state(900, "mine")]);

    let revision = store.counters().revision;
    assert!(
        message(copy(&store, &VoxelCopy::new(&world, line.grown(1), &town, [0; 3])))
            .contains("type 6 has no name")
    );
    assert_eq!(
        kind(copy(&store, &VoxelCopy::new(&world, line, &world, [i64::MAX; 3]))),
        ErrorKind::InvalidInput
    );
    assert_eq!(store.counters().revision, revision);
    Ok(())
}

#[test]
fn an_absent_chunk_is_copied_as_air_unless_the_source_does_not_know_it() -> Result<()> {
    for (is_partial, expected) in [(false, 0), (true, 9)] {
        let (store, world) = in_memory();
        store.write(|tx| {
            tx.put_page(&world, [5, 0, 0], &[9; 4096])?;
            tx.set_partial(&world, is_partial)
        })?;
        copy(
            &store,
            &VoxelCopy::new(&world, Area::new([0; 3], [1, 0, 0]).into(), &world, [88, 0, 0]),
        )?;
        assert_eq!(
            [87, 88].map(|x| store.voxel(&world, [x, 0, 0]).unwrap()),
            [Some(9.into()), Some(expected.into())]
        );
        assert_eq!(store.snapshot()?.scope_info(&world)?.chunks, 1);
    }
    Ok(())
}

#[test]
fn a_partial_target_gets_no_page_where_only_the_remote_knows_the_chunk() -> Result<()> {
    let ((store, world), line) = (in_memory(), VoxelBox::new([0; 3], [1, 0, 0]));
    store.write(|tx| tx.fill(&world, line, 5).and_then(|_| tx.set_partial(&world, true)))?;
    assert_eq!(copy(&store, &VoxelCopy::new(&world, line, &world, [15, 0, 0]))?.changed, 1);
    assert_eq!([15, 16].map(|x| store.voxel(&world, [x, 0, 0]).unwrap()), [Some(5.into()), None]);
    Ok(())
}

#[test]
fn a_games_own_function_turns_its_types_before_anything_is_written() -> Result<()> {
    let store = Store::in_memory()?;
    let world = store.scope("")?;
    store.write(|tx| {
        tx.set_voxels(&world, [([0, 0, 0], Voxel::with_state(40, b"lit")), ([1, 0, 0], 7.into())])
    })?;
    let plan = VoxelCopy::new(&world, VoxelBox::new([0; 3], [1, 0, 0]), &world, [8, 0, 0]);
    let plan =
        plan.turn_type(|kind, turn| match (kind, turn.apply([1, 0, 0]), turn.is_mirrored()) {
            (40, [0, 0, -1], false) => Ok(41),
            (40, [-1, 0, 0], true) => Ok(42),
            (40, ..) => Err(chunkvault::Error::aborted("no such stair")),
            _ => Ok(kind),
        });
    for (plan, at, kind) in [
        (plan.clone(), [8, 0, 0], 40),
        (plan.clone().turned(Axis::Y, 1), [8, 0, 1], 41),
        (plan.clone().mirrored(Axis::X), [9, 0, 0], 42),
    ] {
        copy(&store, &plan)?;
        assert_eq!(store.voxel(&world, at)?, Some(Voxel::with_state(kind, b"lit")));
    }
    let revision = store.counters().revision;
    assert_eq!(message(copy(&store, &plan.turned(Axis::Z, 1))), "no such stair");
    assert_eq!(store.counters().revision, revision);
    Ok(())
}
