//! Many single voxels at once, and scheduled ticks.

use chunkvault::chunks::Origin;
use chunkvault::maintenance::{Packing, backup};
use chunkvault::{
    Area, Channel, ChannelKind, ErrorKind, HistoryFilter, Intent, Job, Options, Result, Run, Scope,
    Store, Voxel, VoxelBox,
};

use crate::support::*;

fn overrides_in(store: &Store, world: &Scope) -> usize {
    all(store.snapshot().unwrap().heads(world, Area::ALL))
        .iter()
        .map(|(_, head)| head.override_count())
        .sum()
}

fn types_in(store: &Store, world: &Scope, voxels: VoxelBox) -> Vec<u16> {
    let mut types = vec![0; voxels.volume()];
    _ = store.read_box(world, voxels, &mut types).unwrap();
    types
}

#[test]
fn scattered_types_go_into_the_pages_and_can_be_undone() -> Result<()> {
    let (area, mut rng) = (Area::around([0; 3], 1), fastrand::Rng::with_seed(1));
    let [(store, world), (twin, twin_world)] = [in_memory(), in_memory()];
    generate(&store, &world, area);
    generate(&twin, &twin_world, area);
    let (mut earlier, mut history) = (Vec::new(), 0);
    // Few for each chunk, which history lists, and many, which it keeps as a patch.
    for (count, highest) in [(200, 9), (9000, 9), (200, 999), (70_000, 999)] {
        let voxels = Vec::from_iter(
            (0..count).map(|_| ([(); 3].map(|()| rng.i64(-16..32)), rng.u16(..highest))),
        );
        let before = types_in(&store, &world, area.into());
        let revision = store.write(|tx| tx.set_voxels(&world, voxels.clone()))?.revision();
        twin.write(|tx| {
            voxels.iter().try_for_each(|&(at, kind)| tx.set_voxel(&twin_world, at, kind))
        })?;
        let after = types_in(&store, &world, area.into());
        assert!(after == types_in(&twin, &twin_world, area.into()));
        history += before.iter().zip(&after).filter(|(old, new)| old != new).count();
        earlier.push((revision, before));
    }
    assert_eq!(overrides_in(&store, &world), 0);
    assert_eq!(store.snapshot()?.history(&HistoryFilter::new()).count(), history);
    for (revision, before) in earlier.into_iter().rev() {
        store.undo(&[revision], &Intent::edit(), Run::Apply)?;
        assert!(types_in(&store, &world, area.into()) == before);
    }
    assert_eq!(overrides_in(&store, &world), 0);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_voxel_is_an_override_only_where_a_page_will_not_do() -> Result<()> {
    let store = Options::new().allow_flags(["land"]).open_in_memory()?;
    let (world, chest) = (store.scope("")?, Voxel::with_state(54, "gold"));
    store.write(|tx| {
        tx.put_page(&world, [0; 3], &[1; 4096]).and(tx.set_voxel(&world, [0; 3], chest.clone()))
    })?;
    let voxels = [[0, 0, 0], [1, 0, 0], [2, 0, 0], [2, 0, 0], [3, 0, 0], [16, 0, 0]];
    let values = [9.into(), chest.clone(), chest.clone(), 9.into(), 300.into(), Voxel::from(9)];
    let flood = store.write(|tx| tx.set_voxels(&world, voxels.into_iter().zip(values)))?.revision();
    store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxels(&world, [([4, 0, 0], 9)]))?;
    let chunk = store.chunk(&world, [0; 3])?.unwrap();
    let overrides = Vec::from_iter(chunk.overrides().map(|(at, entry)| (at[0], entry.author)));
    assert_eq!(overrides, [(1, None), (3, None), (4, Some(7))]);
    assert_eq!([0, 2].map(|x| chunk.voxel([x, 0, 0])), [Some(9.into()), Some(9.into())]);
    assert_eq!([16, 17].map(|x| store.voxel(&world, [x, 0, 0]).unwrap()), [Some(9.into()), None]);

    assert!(!store.write(|tx| tx.set_voxels(&world, [([0; 3], 9), ([5; 3], 1)]))?.changed());
    store.undo(&[flood], &Intent::edit(), Run::Apply)?;
    assert_eq!(
        [0, 2].map(|x| store.voxel(&world, [x, 0, 0]).unwrap()),
        [Some(chest), Some(1.into())]
    );
    let beyond =
        store.write(|tx| Ok(tx.set_voxels(&world, [([0; 3], 2), ([i64::MAX, 0, 0], 2)]).is_err()));
    assert_eq!(kind(beyond), ErrorKind::InvalidInput);
    Ok(())
}

fn ticks_of(store: &Store, world: &Scope) -> Result<Channel<u32>> {
    Ok(store.write(|tx| tx.declare_channel(world, "ticks", ChannelKind::Derived, 0))?.into_value())
}

fn take(store: &Store, world: &Scope, now: u32, most: usize) -> Result<Vec<(u32, i64)>> {
    let ticks = ticks_of(store, world)?;
    let due = store.write(|tx| tx.take_due_ticks(&ticks, Area::around([0; 3], 1), now, most))?;
    Ok(due.into_value().iter().map(|tick| (tick.due, tick.at[0])).collect())
}

#[test]
fn ticks_come_in_order_and_leave_no_trace() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::around([0; 3], 0));
    let (ticks, head) = (ticks_of(&store, &world)?, *store.chunk(&world, [0; 3])?.unwrap().head());
    let scheduled = [(1, 30), (2, 20), (1, 25), (2, 99), (-3, 0), (20, 22), (4, u32::MAX), (40, 1)];
    store.write(|tx| tx.schedule_ticks(&ticks, scheduled.map(|(x, due)| ([x, 0, 0], due))))?;
    assert_eq!(take(&store, &world, 0, 9)?, []);
    assert_eq!(take(&store, &world, 25, 1)?, [(1, -3)]);
    let aborted = store.write::<()>(|tx| {
        tx.take_due_ticks(&ticks, Area::around([0; 3], 1), 25, 9)?;
        Err(chunkvault::Error::aborted("the game gave up"))
    });
    assert_eq!(kind(aborted), ErrorKind::Aborted);
    assert_eq!(take(&store, &world, 25, usize::MAX)?, [(20, 2), (22, 20), (25, 1)]);
    assert_eq!(take(&store, &world, u32::MAX, 9)?, [(u32::MAX, 4)]);

    let snapshot = store.snapshot()?;
    assert_eq!(
        (*snapshot.chunk(&world, [0; 3])?.unwrap().head(), head.origin),
        (head, Origin::Generated)
    );
    assert_eq!(snapshot.heads(&world, Area::around([0; 3], 1)).count(), 1);
    assert_eq!(
        snapshot.deleted_records().count() + snapshot.history(&HistoryFilter::new()).count(),
        0
    );
    let authored = store
        .write(|tx| tx.declare_channel(&world, "colour", ChannelKind::Authored, 0_u32))?
        .into_value();
    assert_eq!(kind(store.write(|tx| tx.schedule_ticks(&authored, []))), ErrorKind::InvalidInput);
    assert_eq!(
        kind(store.write(|tx| tx.take_due_ticks(&ticks, Area::ALL, 1, 1))),
        ErrorKind::OverLimit
    );
    Ok(())
}

#[test]
fn ticks_go_with_their_chunk() -> Result<()> {
    let ((store, _), folder, job) = (in_memory(), Folder::new(), Job::new());
    let crypt = store.scope("crypt")?;
    generate(&store, &crypt, Area::new([0; 3], [1, 0, 0]));
    let ticks = ticks_of(&store, &crypt)?;
    let instance = store.write(|tx| {
        tx.schedule_ticks(&ticks, [([1, 0, 0], 5), ([17, 0, 0], 6)])?;
        tx.seal(&crypt)?;
        tx.fork(&crypt, "crypt/1")
    })?;
    let (instance, mut lines) = (instance.into_value(), Vec::new());
    store.write(|tx| tx.delete_chunk(&instance, [1, 0, 0]))?;
    backup(&store.snapshot()?, folder.file("copy"), Packing::Dense, &job)?;
    chunkvault::json::export_store(
        &mut lines,
        &store.snapshot()?,
        None,
        chunkvault::json::Detail::All,
        &job,
    )?;
    let imported = Store::in_memory()?;
    chunkvault::json::import(&imported, &*lines, &Default::default(), Run::Apply, &job)?;
    for store in [store, imported, Store::open(folder.file("copy"))?] {
        assert_eq!(take(&store, &store.scope("crypt/1")?, 9, 9)?, [(5, 1)]);
        assert_eq!(take(&store, &store.scope("crypt/1")?, 9, 9)?, []);
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn unknown_land_takes_neither_voxels_nor_ticks() -> Result<()> {
    let (store, world) = in_memory();
    let ticks = ticks_of(&store, &world)?;
    store.write(|tx| tx.set_partial(&world, true))?;
    assert_eq!(kind(store.write(|tx| tx.set_voxels(&world, [([0; 3], 9)]))), ErrorKind::NotPulled);
    assert_eq!(
        kind(store.write(|tx| tx.schedule_ticks(&ticks, [([0; 3], 9)]))),
        ErrorKind::NotPulled
    );
    Ok(())
}
