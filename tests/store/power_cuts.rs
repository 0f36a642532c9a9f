//! The power fails at every write and sync, on a disk that drops, reorders and tears what is not synced.

use std::sync::Arc;

use chunkvault::internals::open_disk;
use chunkvault::{Area, Commit, ErrorKind, Options, Record, Result, Store};

use crate::model::dice;
use crate::support::disk::{Crash, Event, SimulatedDisk};
use crate::support::model::Model;
use crate::support::world::World;
use crate::support::*;

fn new_model() -> Model {
    let mut model = Model::new();
    model.writes_in_bulk = true;
    model
}

fn new_disk() -> Arc<SimulatedDisk> {
    let disk = SimulatedDisk::new();
    disk.open(&Options::new()).close().unwrap();
    disk
}

fn await_and_note<T>(disk: &SimulatedDisk, commit: &Commit<T>) {
    commit.wait_durable().unwrap();
    disk.note(Event::Durable(commit.revision()));
}

/// The world that the crash left, if it is one of those that it may leave.
fn recover(crash: &Crash, worlds: &[(u64, World)]) -> std::result::Result<World, String> {
    let open = || {
        let store = open_disk(&Options::new().worker_threads(0), crash.disk.clone())?;
        let world = World::read(&store.snapshot()?)?;
        let next = store.write(|tx| tx.pin_history("next", Some(1)))?.revision();
        Ok((world, next))
    };
    let (world, next) = open().map_err(|error: chunkvault::Error| error.to_string())?;
    // The commit after the last that was noted may have landed before its note.
    let last = worlds
        .iter()
        .position(|(revision, _)| *revision > crash.issued)
        .map_or(worlds.len(), |index| index + 2);
    let mut allowed = worlds.iter().take(last).filter(|(revision, _)| *revision >= crash.durable);
    match allowed.any(|(_, allowed)| *allowed == world) {
        false => Err(format!("a commit is torn, or revision {} is lost", crash.durable)),
        true if next <= crash.issued => Err(format!("revision {next} is handed out twice")),
        true => Ok(world),
    }
}

/// Each run starts from a crash of the one before, so recovery itself is cut short too.
fn cut_power(seed: u64, points: u64, lies: bool) -> std::result::Result<(), String> {
    let (mut disk, mut model, mut checked) = (new_disk(), new_model(), 0);
    for run in seed << 32.. {
        if run % 16 == 15 {
            (disk, model) = (new_disk(), new_model());
        }
        disk.state().lies = lies;
        let (mut dice, mut worlds) = (dice(run, 1 << 12), vec![(0, model.world.clone())]);
        let recording = disk.record(|| {
            let store = disk.open(&model.options());
            for _ in 0..24 {
                let revision = model.step(&store, &mut dice).unwrap();
                worlds.push((store.counters().revision, model.world.clone()));
                disk.note(Event::Issued(revision));
                if dice.below(3) == 0 {
                    store.flush().unwrap();
                    disk.note(Event::Durable(revision));
                }
            }
        });
        let next_start = fastrand::Rng::with_seed(run).usize(..recording.len());
        for (index, crash) in recording.crashes(run, 1).enumerate() {
            let untouched = (index == next_start).then(|| SimulatedDisk::with(crash.disk.bytes()));
            let world = recover(&crash, &worlds)
                .map_err(|fault| format!("run {run}, event {index}: {fault}"))?;
            if let Some(untouched) = untouched {
                assert_sound(&crash.disk.open(&Options::new()));
                disk = untouched;
                model.resume(world);
            }
            checked += 1;
        }
        if checked >= points {
            break;
        }
    }
    println!("{checked} crash points lost no durable commit, tore none and repeated no revision");
    Ok(())
}

#[test]
fn no_crash_point_loses_or_tears_a_commit() {
    cut_power(
        size_from_env("CHUNKVAULT_SEED", 0),
        size_from_env("CHUNKVAULT_CRASH_POINTS", 400),
        false,
    )
    .unwrap();
}

#[test]
fn canary_a_disk_that_lies_about_syncs_is_caught() {
    assert!(cut_power(0, 400, true).is_err());
}

#[test]
fn commits_of_64_chunks_are_whole_or_absent_and_in_order() -> Result<()> {
    let (disk, area) = (new_disk(), Area::new([0; 3], [3; 3]));
    let recording = disk.record(|| {
        let store = disk.open(&Options::new());
        let world = store.scope("").unwrap();
        for round in 1..=6 {
            let commit = store.write(|tx| {
                tx.set_setting(&world, "round", Some(&[round]))?;
                (0..).zip(cells(area)).try_for_each(|(index, at)| {
                    tx.put_page(&world, at, &page(u64::from(round) * 64 + index))
                })
            });
            await_and_note(&disk, &commit.unwrap());
        }
    });
    for crash in recording.crashes(1, 1) {
        let store = crash.disk.open(&Options::new());
        let world = store.scope("")?;
        let round =
            store.snapshot()?.setting(&world, "round")?.map_or(0, |round| u64::from(round[0]));
        assert!((crash.durable..=crash.durable + 1).contains(&round));
        for (index, at) in (0..).zip(cells(area)) {
            let stored = store.chunk(&world, at)?.map(|chunk| *chunk.page().unwrap());
            assert!(stored == (round > 0).then(|| page(round * 64 + index)));
        }
    }
    Ok(())
}

#[test]
fn records_that_cross_chunks_and_scopes_exist_once_after_any_crash() -> Result<()> {
    const RECORDS: i32 = 10_000;
    let disk = new_disk();
    let shift = |store: &Store, numbers: std::ops::Range<i32>, by: i32| {
        let moved =
            store.write_as(&chunkvault::Intent::edit().recorded(false), |tx| {
                numbers.into_iter().try_for_each(|number| {
                    let mut record = Record::new(format!("mob:{number}"), "Mob");
                    record.place = tx
                        .scope(["", "nether"][(number + by) as usize % 2])?
                        .place([number % 50 + by, 0, 0])?;
                    tx.save_record(&record).map(drop)
                })
            });
        await_and_note(&disk, &moved.unwrap());
    };
    shift(&disk.open(&Options::new()), 0..RECORDS, 0);
    let recording = disk.record(|| {
        let store = disk.open(&Options::new());
        (0..RECORDS).step_by(1000).for_each(|first| shift(&store, first..first + 1000, 1));
    });
    for crash in recording.crashes(5, recording.len() / 5) {
        let store = crash.disk.open(&Options::new());
        let snapshot = store.snapshot()?;
        let listed = all(snapshot.scopes())
            .into_iter()
            .flat_map(|scope| all(snapshot.records_in_area(&scope, Area::ALL)));
        let mut keys: Vec<String> = listed.map(|record| record.key).collect();
        assert_eq!(keys.len(), RECORDS as usize);
        keys.sort();
        keys.dedup();
        assert_eq!(keys.len(), RECORDS as usize);
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn a_dropped_scope_is_freed_although_the_power_fails_meanwhile() -> Result<()> {
    let disk = new_disk();
    let store = disk.open(&Options::new());
    generate(&store, &store.scope("old")?, Area::new([0; 3], [15, 7, 15]));
    store.close()?;
    let recording = disk.record(|| {
        let store = disk.open(&Options::new().memory_budget(1 << 20));
        await_and_note(
            &disk,
            &store.write(|tx| tx.scope("old").and_then(|old| tx.drop_scope(&old))).unwrap(),
        );
        store.tidy(&Default::default()).unwrap();
    });
    for crash in recording.crashes(2, recording.len() / 12).filter(|crash| crash.durable > 0) {
        let store = crash.disk.open(&Options::new());
        assert_eq!(store.snapshot()?.chunks(&store.scope("old")?, Area::ALL).count(), 0);
        store.tidy(&Default::default())?;
        store.flush()?;
        let tables = store.snapshot()?.table_usage()?;
        assert!(
            tables
                .iter()
                .all(|table| table.rows == 0 || !["parts", "directory"].contains(&table.name))
        );
    }
    Ok(())
}

#[test]
fn a_cursor_into_revisions_that_a_crash_took_back_must_start_again() -> Result<()> {
    let disk = new_disk();
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?.wait_durable()?;
    let (kept, crashed) = (store.snapshot()?.feed_cursor(), SimulatedDisk::with(disk.bytes()));
    store.write(|tx| tx.set_voxel(&world, [0; 3], 2))?;
    let after = crashed.open(&Options::new());
    assert_eq!(
        kind(after.snapshot()?.changes(&store.snapshot()?.feed_cursor())),
        ErrorKind::StartAgain
    );
    assert_eq!(after.snapshot()?.changes(&kept)?.count(), 0);
    Ok(())
}
