//! Failures on the store's own threads, and readers that hold the file's space.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chunkvault::ids::Geometry;
use chunkvault::limits::MAX_WAITING_PREFETCHES;
use chunkvault::maintenance::verify;
use chunkvault::{
    Area, Coord, ErrorKind, Intent, Job, Layout, Options, Residence, Result, RuntimeId, Scope,
    Shape, Store,
};

use crate::logging::Log;
use crate::support::*;

fn is_on(thread: &str) -> bool {
    std::thread::current().name() == Some(thread)
}

fn part_rows(store: &Store) -> u64 {
    store.flush().unwrap();
    let usage = store.snapshot().unwrap().table_usage().unwrap();
    usage.iter().find(|table| table.name == "parts").unwrap().rows
}

#[test]
fn tidying_reports_a_clock_that_panics_and_outlives_it() -> Result<()> {
    static IS_BROKEN: AtomicBool = AtomicBool::new(true);
    let clock = || {
        if IS_BROKEN.load(SeqCst) && is_on("chunkvault-janitor") { panic!("no time") } else { 0 }
    };
    let folder = Folder::new();
    let (log, store) = (Log::of(&folder), Options::new().clock(clock).open(folder.file("w"))?);
    eventually(|| {
        store.counters().background_failures > 0 && log.has("ERROR", "panicked: no time")
    });
    assert_eq!(store.background_failure().unwrap().kind(), ErrorKind::Panicked);

    IS_BROKEN.store(false, SeqCst);
    let town = store.scope("town")?;
    generate(&store, &town, Area::around([0; 3], 1));
    store.write(|tx| tx.drop_scope(&town))?;
    eventually(|| part_rows(&store) == 0);
    Ok(())
}

#[test]
fn damage_in_one_dropped_scope_stops_neither_the_others_nor_retention() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    for key in ["first", "second"] {
        generate(&store, &store.scope(key)?, Area::new([0; 3], [0, 0, 4]));
    }
    store.close()?;
    let mut rows = chunkvault::internals::read_rows(&folder.file("w"))?;
    rows.iter_mut().filter(|row| row.0 == "parts").nth(2).unwrap().2 = vec![9];
    chunkvault::internals::write_rows(&folder.file("w"), &rows)?;

    let (store, mut retention) = (Store::open(folder.file("w"))?, chunkvault::Retention::default());
    retention.max_bytes = Some(0);
    store.write(|tx| {
        for key in ["first", "second"] {
            tx.scope(key).and_then(|scope| tx.drop_scope(&scope))?;
        }
        tx.set_retention(retention)
    })?;
    eventually(|| {
        store.background_failure().is_some_and(|error| error.kind() == ErrorKind::Damaged)
    });
    eventually(|| {
        part_rows(&store) == 5 && store.snapshot().unwrap().journal_bytes().unwrap() == 0
    });
    assert_eq!(kind(store.tidy(&Job::new())), ErrorKind::Damaged);
    Ok(())
}

/// On a worker it waits for the gate, and panics if that says so.
struct Gated(Arc<Mutex<bool>>);

impl Geometry for Gated {
    fn normalize(&self, cell: Coord) -> Coord {
        let panics = is_on("chunkvault-worker") && *self.0.lock().unwrap();
        assert!(!panics, "a bad geometry");
        cell
    }

    fn id_of(&self, key: &str, cell: Coord) -> RuntimeId {
        RuntimeId::of_chunk(key, cell).unwrap()
    }
}

/// Reading an instance works out ids, and so runs the geometry.
fn instance_behind(gate: &Arc<Mutex<bool>>) -> Result<(Store, Scope)> {
    let store =
        Options::new().worker_threads(1).geometry("gated", Gated(gate.clone())).open_in_memory()?;
    let made = store.write_as(&Intent::imported(), |tx| {
        let template =
            tx.create_scope("template", &Layout::new(Shape::Custom("gated".into()), [1.0; 3]))?;
        tx.put_page(&template, [0; 3], &page(1))?;
        tx.seal(&template)?;
        tx.fork(&template, "instance")
    })?;
    Ok((store, made.into_value()))
}

#[test]
fn a_panic_on_a_worker_fails_its_prefetch_and_no_later_one() -> Result<()> {
    let gate = Arc::new(Mutex::new(true));
    let (store, instance) = instance_behind(&gate)?;
    assert_eq!(kind(store.prefetch(&instance, Area::ALL)?.wait()), ErrorKind::Panicked);
    assert_eq!(store.counters().background_failures, 1);
    *gate.lock().unwrap() = false;
    store.prefetch(&instance, Area::ALL)?.wait()?;
    assert!(matches!(store.try_chunk(&instance, [0; 3])?, Residence::Resident(_)));
    Ok(())
}

#[test]
fn the_oldest_prefetches_give_way_when_too_many_wait() -> Result<()> {
    let gate = Arc::new(Mutex::new(false));
    let (store, instance) = instance_behind(&gate)?;
    let closed = gate.lock().unwrap();
    let ask = |_| store.prefetch(&instance, Area::ALL);
    let asked = all((0..MAX_WAITING_PREFETCHES + 10).map(ask));
    // The worker may have taken one before it came to the gate.
    let ended: Vec<_> = asked.iter().filter(|prefetch| prefetch.is_done()).collect();
    assert!((9..=10).contains(&ended.len()) && !asked[10].is_done());
    assert_eq!(kind(ended[0].wait()), ErrorKind::Busy);
    asked[..MAX_WAITING_PREFETCHES].iter().for_each(chunkvault::chunks::Prefetch::cancel);
    drop(closed);
    asked.last().unwrap().wait()
}

#[test]
fn a_callback_that_panics_is_reported_and_silences_no_other() -> Result<()> {
    let (store, world) = in_memory();
    let (sender, called) = std::sync::mpsc::channel();
    let commit = store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?;
    commit.on_durable(|_| panic!("a bad callback"))?;
    commit.on_durable(move |outcome| sender.send(outcome).unwrap())?;
    called.recv().unwrap()?;
    assert!(store.background_failure().unwrap().to_string().contains("a bad callback"));
    Ok(())
}

#[test]
fn closing_under_a_lock_that_a_callback_takes_is_logged_and_no_deadlock() -> Result<()> {
    let (folder, game) = (Folder::new(), Arc::new(Mutex::new(false)));
    let (log, store) = (Log::of(&folder), Store::open(folder.file("w"))?);
    let (world, held, shared) = (store.scope("")?, game.lock().unwrap(), game.clone());
    let commit = store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?;
    commit.on_durable(move |outcome| *shared.lock().unwrap() = outcome.is_ok())?;
    store.close()?;
    assert!(log.has("ERROR", "hold a lock that a callback needs"));
    Store::open(folder.file("w"))?;
    drop(held);
    eventually(|| *game.lock().unwrap());
    Ok(())
}

#[test]
fn a_panic_in_the_hosts_observer_is_the_hosts_and_no_damage() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::around([0; 3], 2));
    store.flush()?;
    for stage in ["checking rows", "checking the file"] {
        let job =
            Job::with_progress(move |progress| assert!(progress.stage != stage, "a bad observer"));
        let panic = catch_unwind(AssertUnwindSafe(|| verify(&store, &job))).unwrap_err();
        assert_eq!(panic.downcast_ref::<&str>(), Some(&"a bad observer"));
    }
    assert_sound(&store);
    Ok(())
}

#[test]
fn an_old_snapshot_shows_in_the_counters_and_the_log_from_any_handle() -> Result<()> {
    let folder = Folder::new();
    let (log, store) = (Log::of(&folder), Store::open(folder.file("w"))?);
    let world = store.scope("")?;
    let save = || store.write(|tx| tx.set_voxel(&world, [0; 3], 1)).and_then(|_| store.flush());
    let is_held = || store.counters().oldest_snapshot.is_some();
    save()?;
    eventually(|| !is_held());

    let own = store.snapshot()?;
    save()?;
    std::thread::sleep(Duration::from_millis(20));
    assert!(store.counters().oldest_snapshot >= Some(Duration::from_millis(20)));
    drop(own);
    eventually(|| !is_held());

    // A handle of its own shares nothing with the writer but the file, as in another process.
    let reader = Options::new().scratch().open(folder.file("w"))?;
    eventually(|| save().is_ok() && log.has("WARN", "cannot reuse space"));
    eventually(|| store.counters().oldest_snapshot > Some(Duration::from_millis(500)));
    reader.close()?;
    eventually(|| !is_held());
    Ok(())
}

#[test]
fn a_reader_keeps_in_its_cache_all_that_the_writer_left_alone() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let (world, area) = (store.scope("")?, Area::new([0; 3], [5, 0, 0]));
    generate(&store, &world, Area::new([0; 3], [4, 0, 0]));
    store
        .write(|tx| tx.set_voxel(&world, [16, 0, 0], 9).and(tx.set_voxel(&world, [32, 0, 0], 9)))?
        .wait_durable()?;
    let reader = Options::new().read_only().open(folder.file("w"))?;
    let seen = reader.scope("")?;
    let gone_after = |change: &dyn Fn(&mut chunkvault::Transaction<'_>) -> Result<()>| {
        reader.prefetch(&seen, area)?.wait()?;
        store.write(change)?.wait_durable()?;
        reader.refresh()?;
        let is_gone = |at: &Coord| matches!(reader.try_chunk(&seen, *at), Ok(Residence::NotLoaded));
        Result::<Vec<i32>>::Ok(cells(area).filter(is_gone).map(|at| at[0]).collect())
    };
    assert_eq!(gone_after(&|tx| tx.set_voxel(&world, [0; 3], 1))?, [0]);
    assert_eq!(gone_after(&|tx| tx.fold(&world, [1, 0, 0]).map(drop))?, [1]);
    assert_eq!(
        gone_after(&|tx| tx
            .fold(&world, [2, 0, 0])
            .and(tx.delete_chunk(&world, [3, 0, 0]))
            .map(drop))?,
        [2, 3]
    );
    assert_eq!(gone_after(&|tx| tx.set_voxel(&world, [80, 0, 0], 1))?, [5]);
    assert_eq!(gone_after(&|tx| tx.pin_history("undo", Some(1)))?, [0; 0]);
    assert_same(&store, &reader);
    Ok(())
}
