//! Queries, rollback, undo, purge and retention.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chunkvault::history::Conflict;
use chunkvault::{
    Area, ChunkUpdate, ErrorKind, HistoryFilter, Intent, Job, Options, Result, Retention, Run,
    Store, Voxel,
};

use crate::support::disk::SimulatedDisk;
use crate::support::world::World;
use crate::support::*;

const BUILDER: u64 = 1;
const GRIEFER: u64 = 13;

fn by(actor: u64) -> Intent {
    Intent::edit().actor(actor)
}

fn with_clock() -> (Options, Arc<AtomicI64>) {
    let now = Arc::new(AtomicI64::new(0));
    let clock = now.clone();
    (Options::new().clock(move || clock.load(Ordering::Relaxed)), now)
}

#[test]
fn a_rollback_reverts_the_griefer_and_keeps_and_reports_the_builder() -> Result<()> {
    for options in [Options::new(), Options::new().fold_above(1)] {
        let store = options.open_in_memory()?;
        let (world, chest) = (store.scope("")?, Voxel::with_state(54, "diamonds"));
        store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [0; 3], &[1; 4096]))?;
        let set = |actor, x, voxel: Voxel| {
            store
                .write_as(&by(actor), |tx| tx.set_voxel(&world, [x, 0, 0], voxel))
                .unwrap()
                .revision()
        };
        set(BUILDER, 0, chest.clone());
        set(GRIEFER, 0, 0.into());
        set(GRIEFER, 1, 0.into());
        let overbuilt = set(GRIEFER, 2, 0.into());
        set(BUILDER, 2, 5.into());
        set(GRIEFER, 1, 10.into());
        set(BUILDER, 3, 6.into());
        let row = || [0, 1, 2, 3].map(|x| store.voxel(&world, [x, 0, 0]).unwrap().unwrap());
        let (griefed, filter) = (row(), HistoryFilter::new().actor(GRIEFER));

        let dry = store.rollback(&filter, &by(0), Run::Dry)?;
        assert_eq!(row(), griefed);
        let done = store.rollback(&filter, &by(0), Run::Apply)?;
        assert_eq!(row(), [chest, 1.into(), 5.into(), 6.into()]);
        assert_eq!(
            store.chunk(&world, [0; 3])?.unwrap().override_at([0; 3]).unwrap().author,
            Some(BUILDER)
        );
        for report in [&dry, &done] {
            assert!(
                matches!(report.conflicts[..], [Conflict::Voxel { revision, at: [2, 0, 0], .. }] if revision == overbuilt)
            );
            assert_eq!(report.reverted, 3);
        }
        store.undo(&[done.commit.unwrap().revision()], &by(0), Run::Apply)?;
        assert_eq!(row(), griefed);
    }
    Ok(())
}

#[test]
fn a_whole_chunk_write_shows_and_reverts_voxel_by_voxel() -> Result<()> {
    let (store, world) = in_memory();
    store.write_as(&by(BUILDER), |tx| {
        tx.put_page(&world, [0; 3], &[1; 4096]).and_then(|()| tx.set_voxel(&world, [1; 3], 300))
    })?;
    store.write_as(&by(GRIEFER), |tx| tx.put_page(&world, [0; 3], &[0; 4096]))?;
    store.write_as(&by(BUILDER), |tx| tx.set_voxel(&world, [2; 3], 7))?;
    let edits = all(store.snapshot()?.history(&HistoryFilter::new().voxel(&world, [1; 3])));
    assert_eq!(
        edits.iter().map(|edit| (edit.before.clone(), edit.after.clone())).collect::<Vec<_>>(),
        [(Some(300.into()), Some(0.into())), (None, Some(300.into()))]
    );
    let done = store.rollback(&HistoryFilter::new().actor(GRIEFER), &by(0), Run::Apply)?;
    assert_eq!((done.reverted, done.conflict_count), (4095, 1));
    assert_eq!(
        [1, 2, 3].map(|axis| store.voxel(&world, [axis; 3]).unwrap().unwrap().voxel_type()),
        [300, 7, 1]
    );
    Ok(())
}

#[test]
fn an_undo_stack_survives_a_restart_and_a_conflict_changes_nothing() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let set = |store: &Store, x, voxel: u16| {
        store
            .write(|tx| tx.scope("").and_then(|world| tx.set_voxel(&world, [x, 0, 0], voxel)))
            .unwrap()
            .revision()
    };
    let (first, stroke) = (set(&store, 0, 1), [set(&store, 0, 2), set(&store, 1, 2)]);
    store.close()?;
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    let row =
        || [0, 1].map(|x| store.voxel(&world, [x, 0, 0]).unwrap().map(|voxel| voxel.voxel_type()));
    let undo = |revisions: &[u64]| store.undo(revisions, &by(0), Run::Apply).unwrap();
    let refusal = store.undo(&[first, stroke[1]], &by(0), Run::Apply).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Conflict && refusal.to_string().contains("voxel 0,0,0"));
    let refused = refusal.reversal().unwrap();
    assert_eq!(store.undo(&[first, stroke[1]], &by(0), Run::Dry)?.conflicts, refused.conflicts);
    assert!(refused.conflict_count == 1 && refused.commit.is_none() && row() == [Some(2), Some(2)]);
    let undone = undo(&stroke).commit.unwrap().revision();
    assert_eq!(row(), [Some(1), None]);
    let undone_again = undo(&[first]).commit.unwrap().revision();
    assert!(store.chunk(&world, [0; 3])?.is_none());
    undo(&[undone_again]);
    undo(&[undone]);
    assert_eq!(row(), [Some(2), Some(2)]);
    Ok(())
}

#[test]
fn every_filter_gives_what_a_plain_search_would_also_when_the_clock_goes_back() -> Result<()> {
    let ((options, now), mut rng, mut log) =
        (with_clock(), fastrand::Rng::with_seed(1), Vec::new());
    let store = options.open_in_memory()?;
    let world = store.scope("")?;
    for voxel in 0..1500 {
        let (time, actor, cause, x) = (
            i64::from(voxel) + rng.i64(..=0).max(-40) * rng.i64(0..2),
            rng.u64(..3),
            ["tnt", "hand"][rng.usize(..2)],
            rng.i64(-40..40),
        );
        now.store(time, Ordering::Relaxed);
        store.write_as(&by(actor).cause(cause), |tx| tx.set_voxel(&world, [x, 0, 0], voxel))?;
        log.push((voxel, time, actor, cause, x));
    }
    let snapshot = store.snapshot()?;
    for parts in 0..32 {
        let has = |bit: u32| parts >> bit & 1 == 1;
        let narrowings: [&dyn Fn(HistoryFilter) -> HistoryFilter; 5] =
            [&|f| f.actor(1), &|f| f.cause("tnt"), &|f| f.since(300), &|f| f.until(1200), &|f| {
                f.area(&world, Area::new([-1, 0, 0], [0; 3]))
            }];
        let filter = (0..)
            .zip(narrowings)
            .filter(|(bit, _)| has(*bit))
            .fold(HistoryFilter::new(), |filter, (_, narrow)| narrow(filter));
        let matching = log.iter().rev().filter(|&&(_, time, actor, cause, x)| {
            (0..)
                .zip([
                    actor == 1,
                    cause == "tnt",
                    time >= 300,
                    time <= 1200,
                    (-16..16).contains(&x),
                ])
                .all(|(bit, holds)| holds || !has(bit))
        });
        let mut first = snapshot.history(&filter);
        let mut found = all(first.by_ref().take(50));
        found.extend(all(snapshot.history(&filter).after(&first.cursor())?));
        assert!(
            found
                .iter()
                .map(|edit| edit.after.as_ref().unwrap().voxel_type())
                .eq(matching.map(|edit| edit.0)),
            "{filter:?}"
        );
    }
    Ok(())
}

#[test]
fn one_actor_hour_and_box_reads_only_rows_near_the_answer() -> Result<()> {
    let ((options, now), disk) = (with_clock(), SimulatedDisk::new());
    let store = disk.open(&options);
    let world = store.scope("")?;
    for minute in 0..3000 {
        now.store(minute * 60_000, Ordering::Relaxed);
        store.write_as(&by(minute as u64 % 20), |tx| {
            (0..50).try_for_each(|x| tx.set_voxel(&world, [x, 0, 0], minute as u16))
        })?;
    }
    store.close()?;
    let store = disk.open(&Options::new().scratch());
    let filter = HistoryFilter::new()
        .actor(7)
        .since(60_000_000)
        .until(63_599_999)
        .area(&store.scope("")?, Area::around([0; 3], 1));
    let reads = disk.reads();
    assert_eq!(all(store.snapshot()?.history(&filter)).len(), 3 * 32);
    assert!(disk.reads() - reads < 40 && disk.files()[0].len() > 400 * 4096);
    Ok(())
}

#[test]
fn purging_the_machines_edits_changes_nothing_else() -> Result<()> {
    let (store, world) = in_memory();
    for x in 0..600 {
        store.write_as(&by(1).cause(["piston", "hand"][x as usize % 2]), |tx| {
            tx.set_voxel(&world, [x, 0, 0], 1)
        })?;
    }
    let (before, machines) = (store.snapshot()?, HistoryFilter::new().cause("piston"));
    let dry = store.purge(&machines, Run::Dry, &Job::new())?;
    assert_eq!((store.purge(&machines, Run::Apply, &Job::new())?, dry.commits), (dry, 300));
    let after = store.snapshot()?;
    assert_eq!(World::read(&after)?, World::read(&before)?);
    assert_eq!(
        (
            after.history(&machines).count(),
            after.history(&HistoryFilter::new()).count(),
            after.changes_since(0)?.count()
        ),
        (0, 300, 600)
    );
    assert_eq!(
        store.rollback(&HistoryFilter::new().actor(1), &by(0), Run::Dry)?.purged_commits,
        300
    );
    assert_eq!(kind(store.undo(&[1], &by(0), Run::Dry)), ErrorKind::NotFound);
    assert_sound(&store);
    Ok(())
}

#[test]
fn retention_runs_by_itself_and_respects_a_pin() -> Result<()> {
    let (options, now) = with_clock();
    let store = options.open_in_memory()?;
    let world = store.scope("")?;
    assert_eq!(store.snapshot()?.retention()?.max_bytes, Some(1 << 30));
    for x in 1..=100 {
        now.store(x * 1000, Ordering::Relaxed);
        store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 1))?;
    }
    let kept = || store.snapshot().unwrap().commits(&HistoryFilter::new()).count();
    let mut retention = Retention::default();
    retention.max_age = Some(Duration::from_secs(49));
    store.write(|tx| {
        tx.pin_history("editor", Some(21)).and_then(|()| tx.set_retention(retention))
    })?;
    eventually(|| kept() == 80);
    store.write(|tx| tx.pin_history("editor", None))?;
    store.tidy(&Job::new())?;
    assert_eq!(kept(), 50);
    assert_eq!(kind(store.snapshot()?.changes_since(49)), ErrorKind::StartAgain);
    assert_eq!(store.snapshot()?.changes_since(50)?.count(), 50);
    assert!(store.rollback(&HistoryFilter::new(), &by(0), Run::Dry)?.reaches_past_journal);

    retention.max_bytes = Some(1000);
    store.write(|tx| tx.set_retention(retention))?;
    eventually(|| store.snapshot().unwrap().journal_bytes().unwrap() <= 1000);
    assert_sound(&store);
    Ok(())
}

#[test]
fn undoing_a_new_page_keeps_an_older_override_that_was_folded_into_it() -> Result<()> {
    for (old_page, new_type) in [(None, 1), (Some([2; 4096]), 5)] {
        let (store, world) = in_memory();
        store.write(|tx| {
            old_page
                .iter()
                .try_for_each(|page| tx.put_page(&world, [0; 3], page))
                .and(tx.set_voxel(&world, [1; 3], 5))
        })?;
        let paged = store.write(|tx| {
            tx.update_chunk(
                &world,
                [0; 3],
                ChunkUpdate::new().page(&[new_type; 4096]).keep_overrides(),
            )
        })?;
        store.write(|tx| tx.fold(&world, [0; 3]))?;
        store.undo(&[paged.revision()], &by(0), Run::Apply)?;
        assert_eq!(
            [store.voxel(&world, [1; 3])?, store.voxel(&world, [0; 3])?],
            [Some(5.into()), old_page.map(|_| 2.into())]
        );
    }
    Ok(())
}

#[test]
fn undoing_a_deletion_brings_back_the_outside_id_and_time_of_creation() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| {
        tx.edit_head(&world, [0; 3], |head| (head.created_at, head.outside_id) = (5, Some(777)))
    })?;
    let deleted = store.write(|tx| tx.delete_chunk(&world, [0; 3]))?;
    assert!(deleted.changed() && !store.write(|tx| tx.delete_chunk(&world, [0; 3]))?.changed());
    store.undo(&[deleted.revision()], &by(0), Run::Apply)?;
    assert_eq!(
        store.snapshot()?.head(&world, [0; 3])?.map(|head| (head.created_at, head.outside_id)),
        Some((5, Some(777)))
    );
    Ok(())
}

#[test]
fn a_commit_that_is_dated_in_the_future_does_not_stop_retention() -> Result<()> {
    let ((options, now), mut retention) = (with_clock(), Retention::default());
    let store = options.open_in_memory()?;
    let world = store.scope("")?;
    for (x, time) in (0..).zip([1 << 40, 1000, 2000, 1 << 40, 9000]) {
        now.store(time, Ordering::Relaxed);
        store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 1))?;
    }
    retention.max_age = Some(Duration::from_secs(5));
    store.write(|tx| tx.set_retention(retention)).and_then(|_| store.tidy(&Job::new()))?;
    assert_eq!(store.snapshot()?.commits(&HistoryFilter::new()).count(), 2);
    Ok(())
}

#[test]
fn undoing_a_commit_that_changed_nothing_undoes_nothing() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let (world, held) = (store.scope("")?, disk.hold());
    let built = store.write_as(&by(BUILDER), |tx| tx.set_voxel(&world, [0; 3], 1))?;
    let idle = store.write(|tx| tx.delete_chunk(&world, [9; 3]))?;
    let done = store.undo(&[idle.revision()], &by(0), Run::Apply)?;
    assert_eq!(
        (done.reverted, done.revisions, store.voxel(&world, [0; 3])?),
        (0, vec![], Some(1.into()))
    );
    assert!(!idle.is_durable()?, "what it read is not saved yet");
    drop(held);
    idle.wait_durable()?;
    assert!(built.is_durable()?);
    Ok(())
}

#[test]
fn each_part_of_a_filter_narrows_it_in_any_order() -> Result<()> {
    let ((options, now), mut log) = (with_clock(), Vec::new());
    let store = options.open_in_memory()?;
    let sea = store.scope("sea")?;
    let ship = store.write(|tx| tx.host_grid(&sea, "ship", &Default::default()))?.into_value();
    for (scope, x) in
        [&sea, &ship].into_iter().flat_map(|scope| [0, 3, 6, 20, 9000].map(|x| (scope, x)))
    {
        for actor in 0..3 {
            let time = now.fetch_add(1, Ordering::Relaxed) + 1;
            let commit =
                store.write_as(&by(actor), |tx| tx.set_voxel(scope, [x, 0, 0], time as u16))?;
            log.push((commit.revision(), (*scope == ship, x, actor, time)));
        }
    }
    type Part<'a> = (&'a dyn Fn(HistoryFilter) -> HistoryFilter, fn((bool, i64, u64, i64)) -> bool);
    let parts: [Part<'_>; 15] = [
        (&|f| f.scope(&sea), |_| true),
        (&|f| f.scope(&ship), |(on_ship, ..)| on_ship),
        (&|f| f.sphere(&sea, [0; 3], 6), |(on_ship, x, ..)| !on_ship && x <= 6),
        (&|f| f.sphere(&sea, [12, 0, 0], 9), |(on_ship, x, ..)| !on_ship && (3..=21).contains(&x)),
        (&|f| f.sphere(&ship, [0; 3], 4), |(on_ship, x, ..)| on_ship && x <= 4),
        (&|f| f.voxel(&sea, [6, 0, 0]), |(on_ship, x, ..)| !on_ship && x == 6),
        (&|f| f.area(&sea, Area::around([1, 0, 0], 0)), |(on_ship, x, ..)| !on_ship && x == 20),
        (&|f| f.area(&sea, Area::around([0; 3], 1)), |(on_ship, x, ..)| !on_ship && x <= 20),
        (&|f| f.actors([0, 1]), |(.., actor, _)| actor < 2),
        (&|f| f.actors([1, 2]), |(.., actor, _)| actor > 0),
        (&|f| f.except_actors([0]), |(.., actor, _)| actor != 0),
        (&|f| f.except_actors([1]), |(.., actor, _)| actor != 1),
        (&|f| f.since(3).until(25), |(.., time)| (3..=25).contains(&time)),
        (&|f| f.since(5).until(28), |(.., time)| (5..=28).contains(&time)),
        (&|f| f, |_| true),
    ];
    let snapshot = store.snapshot()?;
    for number in 0..15 * 15 * 15 {
        let chosen = [number % 15, number / 15 % 15, number / 225].map(|index| parts[index]);
        let filter = chosen.iter().fold(HistoryFilter::new(), |filter, (narrow, _)| narrow(filter));
        let wanted =
            log.iter().rev().filter(|(_, edit)| chosen.iter().all(|(_, holds)| holds(*edit)));
        let found = all(snapshot.history(&filter));
        assert!(
            found.iter().map(|edit| edit.commit.revision).eq(wanted.map(|edit| edit.0)),
            "{filter:?}"
        );
    }
    let near = HistoryFilter::new().sphere(&sea, [0; 3], 1).scope(&sea);
    assert_eq!(store.rollback(&near, &by(0), Run::Apply)?.reverted, 3);
    assert!(store.voxel(&sea, [9000, 0, 0])?.is_some());
    Ok(())
}

#[test]
fn the_name_of_a_type_stays_while_it_may_be_in_use() -> Result<()> {
    for other_use in [None, Some(by(2)), Some(Intent::generated())] {
        let (store, world) = in_memory();
        let first = store.write(|tx| {
            tx.set_type(&world, 700, Some(&chunkvault::TypeInfo::new("glass", None)))?;
            tx.set_voxel(&world, [0; 3], 700)
        })?;
        if let Some(intent) = &other_use {
            store.write_as(intent, |tx| tx.set_voxel(&world, [99; 3], 700))?;
        }
        store.undo(&[first.revision()], &by(0), Run::Apply)?;
        assert_eq!(store.voxel(&world, [0; 3])?, None);
        assert_eq!(store.snapshot()?.palette(&world)?.contains_key(&700), other_use.is_some());
    }
    Ok(())
}
