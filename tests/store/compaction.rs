//! Compacting a store that is in use.

use std::sync::atomic::{AtomicBool, Ordering};

use chunkvault::maintenance::{Packing, PrunePlan, prune};
use chunkvault::{Area, ErrorKind, Intent, Job, Options, Result, Run, Scope, Store};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

fn half_pruned(store: &Store) -> Result<Scope> {
    let world = store.scope("")?;
    generate(store, &world, Area::new([0; 3], [15, 3, 15]));
    store.flush()?;
    let mut plan = PrunePlan::new(&world);
    plan.area = Area::new([8, 0, 0], [15, 3, 15]);
    prune(store, &plan, Run::Apply, &Job::new())?;
    store.flush().map(|()| world)
}

#[test]
fn commits_snapshots_readers_and_save_points_all_go_on() -> Result<()> {
    for (packing, is_exclusive) in
        [(Packing::Unchanged, false), (Packing::Dense, false), (Packing::Unchanged, cfg!(unix))]
    {
        let folder = Folder::new();
        let store = Options::new().exclusive(is_exclusive).open(folder.file("w"))?;
        let (world, is_done) = (half_pruned(&store)?, AtomicBool::new(false));
        let reader = (!is_exclusive)
            .then(|| Options::new().read_only().open(folder.file("w")))
            .transpose()?;
        let (old, cursor) = (store.snapshot()?, store.snapshot()?.feed_cursor());
        let edits = std::thread::scope(|threads| {
            let game = threads.spawn(|| {
                let mut edits = 0;
                while !is_done.load(Ordering::Relaxed) || edits < 20 {
                    edits += 1;
                    store.write(|tx| tx.set_voxel(&world, [0; 3], edits))?.wait_durable()?;
                    if edits % 8 == 0 && edits < 100 {
                        store.create_save_point(&edits.to_string())?;
                    }
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
                Ok::<_, chunkvault::Error>(edits)
            });
            let compacted = (0..2).try_for_each(|_| store.compact(packing, &Job::new()));
            is_done.store(true, Ordering::Relaxed);
            compacted.and(game.join().unwrap())
        })?;
        assert_eq!(old.chunks(&world, Area::ALL).filter(Result::is_ok).count(), 512);
        assert_eq!(store.snapshot()?.changes(&cursor)?.count(), usize::from(edits));
        assert_eq!(kind(Store::open(folder.file("w"))), ErrorKind::InUse);
        if let Some(reader) = reader {
            reader.refresh()?;
            assert_eq!(reader.voxel(&reader.scope("")?, [0; 3])?, Some(edits.into()));
        }
        assert!(store.background_failure().is_none());
        store.close()?;
        assert_eq!(
            kind(old.chunks(&world, Area::ALL).collect::<Result<Vec<_>>>()),
            ErrorKind::Closed
        );
        drop(old);

        let store = Store::open(folder.file("w"))?;
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        assert_eq!(snapshot.voxel(&world, [0; 3])?, Some(edits.into()));
        for point in snapshot.save_points()? {
            assert_eq!(
                snapshot
                    .as_of(&point.name)?
                    .voxel(&world, [0; 3])?
                    .unwrap()
                    .voxel_type()
                    .to_string(),
                point.name
            );
        }
        assert_eq!(flags(&store).contains(&"dense-pages".into()), packing == Packing::Dense);
        assert_sound(&store);
        assert_eq!(folder.names(), ["w"]);
    }
    Ok(())
}

#[test]
fn the_file_shrinks_and_keeps_its_mode() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    half_pruned(&store)?;
    #[cfg(unix)]
    use std::os::unix::fs::PermissionsExt;
    #[cfg(unix)]
    std::fs::set_permissions(folder.file("w"), PermissionsExt::from_mode(0o640))?;
    let before = store.counters().file_bytes;
    store.compact(Packing::Unchanged, &Job::new())?;
    let found = folder.file("w").metadata()?;
    assert!(
        found.len() == store.counters().file_bytes && found.len() < before * 2 / 3,
        "{found:?} of {before}"
    );
    #[cfg(unix)]
    assert_eq!(found.permissions().mode() & 0o777, 0o640);
    Ok(())
}

#[test]
fn a_cancelled_one_leaves_nothing_and_the_next_open_clears_what_a_crash_left() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    half_pruned(&store)?;
    for steps in 0.. {
        let Err(error) = store.compact(Packing::Unchanged, &cancelled_after(steps)) else { break };
        assert_eq!((error.kind(), folder.names()), (ErrorKind::Cancelled, vec!["w".into()]));
    }
    let reader = Options::new().read_only().open(folder.file("w"))?;
    assert_eq!(kind(reader.compact(Packing::Unchanged, &Job::new())), ErrorKind::ReadOnly);
    store.close()?;
    folder.write("w.compacting.partial", "half a copy");
    assert_sound(&Store::open(folder.file("w"))?);
    assert_eq!(folder.names(), ["w"]);
    Ok(())
}

#[test]
fn whichever_call_of_the_disk_fails_the_store_goes_on_with_every_commit() -> Result<()> {
    let start = SimulatedDisk::new();
    let store = start.open(&Options::new());
    generate(&store, &store.scope("")?, Area::new([0; 3], [3, 0, 3]));
    store.close()?;
    let mut failures = 0;
    for calls in (0..).step_by(3) {
        let disk = start.copy();
        let store = disk.open(&Options::new());
        let world = store.scope("")?;
        store.write(|tx| tx.set_voxel(&world, [0; 3], 300))?;
        disk.state().fail_in = Some(calls);
        failures += u32::from(store.compact(Packing::Unchanged, &Job::new()).is_err());
        let has_failed = disk.state().fail_in.take().is_none();
        eventually(|| {
            store.flush().is_ok() && store.write(|tx| tx.set_voxel(&world, [1, 0, 0], 301)).is_ok()
        });
        eventually(|| store.flush().is_ok());
        let after = disk.copy().open(&Options::new());
        let world = after.scope("")?;
        assert_eq!(
            [after.voxel(&world, [0; 3])?, after.voxel(&world, [1, 0, 0])?],
            [Some(300.into()), Some(301.into())]
        );
        if !has_failed {
            break;
        }
    }
    assert!(failures > 10);
    Ok(())
}

/// 24 MiB, of which all but one blob is then deleted.
fn mostly_waste(store: &Store) -> Result<u64> {
    let (world, quiet, mut rng) =
        (store.scope("")?, Intent::edit().recorded(false), fastrand::Rng::with_seed(1));
    for name in 0..400 {
        let blob = Vec::from_iter((0..60_000).map(|_| rng.u8(..)));
        store.write_as(&quiet, |tx| tx.set_setting(&world, &name.to_string(), Some(&blob)))?;
    }
    store.flush()?;
    store.tidy(&Job::new())?;
    let full = store.counters().file_bytes;
    store.write_as(&quiet, |tx| {
        // A few stay all over the file, so that cutting off its end gives little back.
        let mut gone = (0..400).filter(|name| name % 50 != 49);
        gone.try_for_each(|name| tx.set_setting(&world, &name.to_string(), None))
    })?;
    store.tidy(&Job::new()).map(|()| full)
}

#[test]
fn it_gives_space_back_by_itself_unless_told_not_to() -> Result<()> {
    for is_on in [true, false] {
        let folder = Folder::new();
        let store = Options::new().auto_compact(is_on).open(folder.file("w"))?;
        let full = mostly_waste(&store)?;
        assert_eq!(store.counters().file_bytes < full / 10, is_on);
        assert!(
            store.snapshot()?.setting(&store.scope("")?, "399")?.is_some()
                && store.background_failure().is_none()
        );
    }
    Ok(())
}

#[test]
fn where_it_cannot_give_space_back_it_says_so_and_goes_on() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    std::fs::create_dir(folder.file("w.compacting.partial"))?;
    let full = mostly_waste(&store)?;
    assert!(store.background_failure().unwrap().to_string().contains("giving space back"));
    assert!(store.counters().file_bytes > full / 2);
    store.write(|tx| tx.scope("later").map(drop))?.wait_durable()
}
