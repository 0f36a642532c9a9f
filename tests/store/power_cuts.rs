//! The power fails at every write and sync, on a disk that drops, reorders and tears what is not synced.

use std::sync::Arc;

use chunkvault::internals::open_disk;
use chunkvault::{Area, Commit, ErrorKind, Options, Record, Result, Store};

use crate::model::dice;
use crate::support::disk::{Crash, Event, FILE, LOG, SimulatedDisk};
use crate::support::model::Model;
use crate::support::past::Past;
use crate::support::world::World;
use crate::support::*;

type State = (World, Past);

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

/// Changes nothing that the model looks at.
fn write_filler(store: &Store) -> Commit<()> {
    let revision = Some(u64::MAX / 2 - store.counters().revision);
    store
        .write(|tx| (0..40).try_for_each(|name| tx.pin_history(&format!("{name:200}"), revision)))
        .unwrap()
}

/// The world that the crash left, if it is one of those that it may leave.
fn recover(crash: &Crash, worlds: &[(u64, State)]) -> std::result::Result<State, String> {
    let open = || {
        let store = open_disk(&Options::new().worker_threads(0), crash.disk.clone())?;
        let world = (World::read(&store.snapshot()?)?, Past::read(&store.snapshot()?)?);
        let next = store.write(|tx| tx.pin_history("next", Some(1)))?.revision();
        Ok((world, next))
    };
    let (world, next) = open().map_err(|error: chunkvault::Error| error.to_string())?;
    // The commit after the last that was noted may have landed before its note.
    let last = worlds
        .iter()
        .position(|(revision, _)| *revision > crash.issued)
        .map_or(worlds.len(), |index| index + 2);
    // The durable revision may be one of the store's own, which leaves the world as it was before.
    let first = worlds.iter().rposition(|(revision, _)| *revision <= crash.durable).unwrap_or(0);
    match worlds.iter().take(last).skip(first).any(|(_, allowed)| *allowed == world) {
        false => Err(format!("a commit is torn, or revision {} is lost", crash.durable)),
        true if next <= crash.issued => Err(format!("revision {next} is handed out twice")),
        true => Ok(world),
    }
}

/// How many crash points there were, and how many of them fell into each kind of moment.
#[derive(Debug, Default)]
struct Coverage {
    points: u64,
    with_log: u64,
    appending: u64,
    checkpointing: u64,
    writing_both_files: u64,
    reusing_log: u64,
    with_save_points: u64,
    compactions: usize,
}

impl Coverage {
    fn count(&mut self, crash: &Crash) {
        let (has_log, [file, log]) = (!crash.disk.state().files[LOG].is_empty(), crash.was_writing);
        self.points += 1;
        self.with_log += u64::from(has_log);
        self.appending += u64::from(has_log && log);
        self.checkpointing += u64::from(has_log && file);
        self.writing_both_files += u64::from(file && log);
        self.reusing_log += u64::from(crash.was_reusing_log);
    }
}

/// Each run starts from a crash of the one before, so recovery itself is cut short too.
fn cut_power(
    seed: u64,
    points: u64,
    lies_about: Option<usize>,
) -> std::result::Result<Coverage, String> {
    let (mut disk, mut model, mut coverage) = (new_disk(), new_model(), Coverage::default());
    let mut past = Past::default();
    for run in seed << 32.. {
        if run % 16 == 15 {
            (disk, model, past) = (new_disk(), new_model(), Past::default());
        }
        disk.state().lies_about = lies_about;
        let (mut dice, mut worlds) =
            (dice(run, 1 << 12), vec![(0, (model.world.clone(), past.clone()))]);
        let mut note = |store: &Store, revision, model: &Model, past: &Past| {
            worlds.push((store.counters().revision, (model.world.clone(), past.clone())));
            disk.note(Event::Issued(revision));
        };
        // A small budget has a small log, which filler takes round its ring.
        let is_cramped = run % 2 == 1;
        let recording = disk.record(|| {
            let store = disk.open(&model.options().memory_budget(if is_cramped {
                1 << 20
            } else {
                1 << 28
            }));
            for _ in 0..24 {
                note(&store, model.step(&store, &mut dice).unwrap(), &model, &past);
                match dice.below(12) {
                    0 | 1 => {
                        let name = dice.pick(&["one", "two"]);
                        note(&store, past.toggle(&store, &model, name).unwrap(), &model, &past);
                    }
                    2 if run % 4 < 2 => Past::tidy_or_compact(&store, &mut dice).unwrap(),
                    _ => {}
                }
                match dice.below(12) {
                    0 if !is_cramped => {
                        store.flush().unwrap();
                        disk.note(Event::Durable(store.counters().revision));
                    }
                    0..6 => await_and_note(&disk, &store.write(|_| Ok(())).unwrap()),
                    _ => {}
                }
                if is_cramped {
                    let commit = write_filler(&store);
                    note(&store, commit.revision(), &model, &past);
                    await_and_note(&disk, &commit);
                }
            }
        });
        coverage.compactions += recording.replacements();
        let next_start = fastrand::Rng::with_seed(run).usize(..recording.len());
        for (index, crash) in recording.crashes(run, 1).enumerate() {
            coverage.count(&crash);
            let untouched = (index == next_start).then(|| crash.disk.copy());
            let world = recover(&crash, &worlds)
                .map_err(|fault| format!("run {run}, event {index}: {fault}"))?;
            coverage.with_save_points += u64::from(!world.1.0.is_empty());
            if let Some(untouched) = untouched {
                assert_sound(&crash.disk.open(&Options::new()));
                disk = untouched;
                model.resume(world.0);
                past = world.1;
            }
        }
        if coverage.points >= points {
            break;
        }
    }
    println!("no crash lost a durable commit, tore one or repeated a revision: {coverage:#?}");
    Ok(coverage)
}

#[test]
fn no_crash_point_loses_or_tears_a_commit() {
    let points = size_from_env("CHUNKVAULT_CRASH_POINTS", 700);
    let seen = cut_power(size_from_env("CHUNKVAULT_SEED", 0), points, None).unwrap();
    assert!(
        seen.with_log < seen.points
            && seen.appending.min(seen.checkpointing).min(seen.reusing_log) > 0
    );
    assert!(seen.with_save_points > 0 && seen.compactions > 0);
}

#[test]
fn canary_a_disk_that_lies_about_syncs_of_either_file_is_caught() {
    for file in [FILE, LOG] {
        assert!(cut_power(0, 400, Some(file)).is_err());
    }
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
            let stored = store.chunk(&world, at)?.map(|chunk| *chunk.bytes().unwrap());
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
    let (kept, crashed) = (store.snapshot()?.feed_cursor(), disk.copy());
    store.write(|tx| tx.set_voxel(&world, [0; 3], 2))?;
    let after = crashed.open(&Options::new());
    assert_eq!(
        kind(after.snapshot()?.changes(&store.snapshot()?.feed_cursor())),
        ErrorKind::StartAgain
    );
    assert_eq!(after.snapshot()?.changes(&kept)?.count(), 0);
    Ok(())
}
