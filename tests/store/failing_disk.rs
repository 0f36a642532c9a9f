//! A disk that is full, fails, or stalls.

use std::sync::mpsc;
use std::time::Duration;

use chunkvault::{Area, Element, ErrorKind, Intent, Options, Record, Residence, Result};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

#[test]
fn a_full_disk_is_reported_and_saving_resumes_by_itself() -> Result<()> {
    let (disk, (sender, statuses)) = (SimulatedDisk::new(), mpsc::channel());
    let store = disk.open(
        &Options::new()
            .on_save_status(move |error| sender.send(error.map(|error| error.kind())).unwrap()),
    );
    let world = store.scope("")?;
    let (mut chest, mut player) = (Record::new("chest", "Chest"), Record::new("player", "Player"));
    chest.list_mut("items").push(Element::new("sword"));
    store.write_as(&Intent::imported(), |tx| tx.put_page(&world, [0; 3], &page(1)))?;
    chest = store.write(|tx| tx.save_record(&chest))?.into_value();
    store.flush()?;

    disk.state().is_full = true;
    let moved = store.write(|tx| {
        let id = chest.list("items")[0].id().unwrap().clone();
        player.list_mut("items").push(chest.list_mut("items").remove(&id)?);
        tx.save_record(&chest).and_then(|_| tx.save_record(&player))
    })?;
    let (sender, receipts) = mpsc::channel();
    moved.on_durable(move |outcome| sender.send(outcome).unwrap())?;
    assert_eq!(kind(receipts.recv().unwrap()), ErrorKind::DiskFull);
    assert_eq!(kind(moved.wait_durable()), ErrorKind::DiskFull);
    assert_eq!(kind(moved.is_durable()), ErrorKind::DiskFull);
    assert_eq!(statuses.recv().unwrap(), Some(ErrorKind::DiskFull));
    assert_eq!(store.save_failure().unwrap().kind(), ErrorKind::DiskFull);
    assert_eq!(store.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page(1)));

    let swords = || {
        let store = disk.copy().open(&Options::new());
        ["chest", "player"].map(|key| {
            store
                .snapshot()
                .unwrap()
                .record(key)
                .unwrap()
                .map_or(0, |record| record.list("items").len())
        })
    };
    assert_eq!(swords(), [1, 0]);
    disk.state().is_full = false;
    assert_eq!(statuses.recv().unwrap(), None);
    assert!(moved.is_durable()?);
    assert_eq!(swords(), [0, 1]);
    Ok(())
}

#[test]
fn past_the_budget_writes_fail_at_once_and_a_close_names_what_is_lost() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new().memory_budget(1 << 20));
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?.wait_durable()?;
    disk.state().is_full = true;
    let refusal = (0..)
        .find_map(|x| store.write(|tx| tx.put_page(&world, [x, 0, 0], &page(1))).err())
        .unwrap();
    assert_eq!(refusal.kind(), ErrorKind::DiskFull);
    let last = store.counters().revision;
    assert!(message(store.close()).contains(&format!("revisions 2 to {last} could not be saved")));
    Ok(())
}

#[test]
fn any_one_call_may_fail_without_losing_a_commit() -> Result<()> {
    let area = Area::new([0; 3], [2; 3]);
    for call in 0.. {
        let disk = SimulatedDisk::new();
        let store = disk.open(&Options::new());
        let world = store.scope("")?;
        disk.state().fail_in = Some(call);
        for at in cells(area) {
            eventually(|| store.write(|tx| tx.put_page(&world, at, &page_at(at))).is_ok());
            match at {
                [_, 0 | 1, 2] | [2, 2, 2] => eventually(|| {
                    store
                        .write(|tx| tx.set_setting(&world, "at", Some(&at.map(|axis| axis as u8))))
                        .is_ok_and(|last| last.wait_durable().is_ok())
                }),
                [0, 2, 2] => eventually(|| store.flush().is_ok()),
                _ => {}
            }
        }
        let never_failed = disk.state().fail_in.take().is_some();
        let crashed = disk.copy().open(&Options::new());
        for at in cells(area) {
            assert_eq!(
                crashed.chunk(&crashed.scope("")?, at)?.unwrap().bytes(),
                Some(&page_at(at)),
                "call {call}"
            );
        }
        assert_sound(&crashed);
        if never_failed {
            assert!(call > 20);
            break;
        }
    }
    Ok(())
}

#[test]
fn a_job_that_fills_the_budget_waits_for_the_disk_and_the_game_does_not() -> Result<()> {
    const BUDGET: usize = 8 << 20;
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new().memory_budget(BUDGET));
    let (world, _held) = (store.scope("")?, disk.hold());
    let until_busy = |intent: Intent, y: i32| {
        let put = |x: &i32| {
            store.try_write_as(&intent, |tx| tx.put_page(&world, [*x, y, 0], &page(*x as u64)))
        };
        let taken = (0..).take_while(|x| put(x).is_ok()).count();
        assert_eq!(kind(put(&-1)), ErrorKind::Busy);
        taken
    };
    assert!(until_busy(Intent::imported(), 0) > 100);
    assert!(until_busy(Intent::edit(), 1) > 5);
    assert!(store.counters().pending_bytes < BUDGET / 7);
    Ok(())
}

#[test]
fn a_stalled_sync_holds_up_no_tick_and_memory_stays_bounded() -> Result<()> {
    const BUDGET: usize = 8 << 20;
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new().memory_budget(BUDGET));
    let (world, area) = (store.scope("")?, Area::around([0; 3], 1));
    generate(&store, &world, area);
    store.flush()?;

    let held = disk.hold();
    let first = store.write(|tx| tx.set_voxel(&world, [0; 3], 9))?;
    assert_eq!(kind(first.wait_durable_for(Duration::from_millis(1))), ErrorKind::TimedOut);
    eventually(|| disk.state().waiting_syncs == 1);
    let mut ticks = 0;
    let full = loop {
        let at = [ticks % 16, ticks / 16 % 16, ticks / 256 % 16];
        match store.try_write_as(&Intent::edit(), |tx| tx.set_voxel(&world, at, 5)) {
            Ok(_) => assert_eq!(store.voxel(&world, at)?, Some(5.into())),
            Err(error) => break error,
        }
        ticks += 1;
    };
    assert!(full.kind() == ErrorKind::Busy && ticks > 500);
    assert!(matches!(store.try_chunk(&world, [1, 1, 1])?, Residence::Resident(_)));
    let counters = store.counters();
    assert!(
        counters.pending_bytes < BUDGET / 4
            && counters.oldest_unsaved.is_some()
            && !first.is_durable()?
    );

    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| store.write(|tx| tx.set_voxel(&world, [0; 3], 6)));
        drop(held);
        waiting.join().unwrap()?.wait_durable()
    })?;
    store.flush()?;
    assert_eq!(store.counters().pending_bytes, 0);
    Ok(())
}

#[test]
fn with_the_writer_held_up_point_area_and_id_reads_show_every_commit() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let scope = store.scope("dungeon")?;
    generate(&store, &scope, Area::new([0; 3], [3, 0, 0]));
    store.flush()?;
    let _held = disk.hold();
    for (x, seed) in (0..8).zip(100..) {
        // An import is not made resident, so these reads go through the pending rows.
        store
            .write_as(&Intent::imported(), |tx| tx.put_page(&scope, [x, 0, 0], &page(seed)))?
            .wait_durable_for(Duration::ZERO)
            .ok();
        let snapshot = store.snapshot()?;
        let by_area = all(snapshot.chunks(&scope, Area::ALL))
            .pop_if(|_| x > 2)
            .unwrap_or_else(|| all(snapshot.near(&scope, [x, 0, 0], 0)).remove(0));
        let by_id = snapshot.chunk_by_id(scope.runtime_id([x, 0, 0])?)?.unwrap().1;
        for chunk in [by_area, by_id, store.chunk(&scope, [x, 0, 0])?.unwrap()] {
            assert_eq!(chunk.bytes(), Some(&page(seed)));
        }
    }
    Ok(())
}
