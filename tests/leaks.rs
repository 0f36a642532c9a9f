//! Counts the threads, files and memory of the whole process, so it is a program of its own.

use chunkvault::{Area, Intent, Options, Result, Store};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

/// Threads and open files, where the system lists them.
fn held_by_the_process() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"]
        .map(|list| std::fs::read_dir(list).map_or(0, Iterator::count))
}

fn open_and_close_with_work_pending(path: &std::path::Path, round: i64) -> Result<()> {
    let store = Options::new().on_save_status(|_| {}).open(path)?;
    let world = store.scope("world")?;
    assert_eq!(store.voxel(&world, [0; 3])?, (round > 0).then(|| (round as u16 - 1).into()));
    store.write(|tx| tx.set_voxel(&world, [0; 3], round as u16))?.on_durable(drop)?;
    store.prefetch(&world, Area::around([0; 3], 3))?;
    if round % 2 == 0 { store.close() } else { Ok(()) }
}

/// `parking_lot` makes its table for the process when threads first sleep on a lock, which a store's
/// seldom do.
fn let_threads_sleep_on_a_lock() {
    let (lock, all_slept) = (parking_lot::Mutex::new(()), std::sync::Barrier::new(8));
    let _held = lock.lock();
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| {
                assert!(lock.try_lock_for(std::time::Duration::from_millis(20)).is_none());
                all_slept.wait();
            });
        }
    });
}

fn nothing_survives_a_thousand_closes(folder: &std::path::Path) -> Result<()> {
    let rounds = |mut rounds: std::ops::Range<i64>| {
        rounds
            .try_for_each(|round| open_and_close_with_work_pending(&folder.join("reloaded"), round))
    };
    // The first rounds fill the tables that the locks and `arc-swap` keep for the process.
    let_threads_sleep_on_a_lock();
    rounds(0..100)?;
    let (held, memory) = (held_by_the_process(), MEMORY.current_usage());
    rounds(100..1100)?;
    // A thread that has been joined can stay listed for a moment.
    std::thread::sleep(std::time::Duration::from_millis(100));
    let ([threads, files], [threads_before, files_before]) = (held_by_the_process(), held);
    assert!(
        threads <= threads_before && files <= files_before,
        "{held:?} became {threads}, {files}"
    );
    assert!(
        MEMORY.current_usage() < memory + 1000,
        "{memory} bytes became {}",
        MEMORY.current_usage()
    );
    Ok(())
}

fn memory_stays_within_the_budget(folder: &std::path::Path) -> Result<()> {
    const BUDGET: usize = 16 << 20;
    let before = MEMORY.current_usage();
    MEMORY.reset_peak_usage();
    let store: Store = Options::new().memory_budget(BUDGET).open(folder.join("large"))?;
    let world = store.scope("world")?;
    let page = std::array::from_fn(|index| u8::from(index % 41 == 0));
    for x in 0..400 {
        store.write_as(&Intent::generated(), |tx| {
            (0..100).try_for_each(|z| tx.put_page(&world, [x, 0, z], &page))
        })?;
    }
    assert_eq!(store.snapshot()?.chunks(&world, Area::ALL).count(), 40_000);
    store.prefetch(&world, Area::ALL)?.wait()?;
    assert!(
        MEMORY.peak_usage() - before < BUDGET + BUDGET / 4,
        "{} bytes",
        MEMORY.peak_usage() - before
    );
    Ok(())
}

#[test]
fn the_store_keeps_to_its_budget_and_leaves_nothing_behind() -> Result<()> {
    let folder = tempfile::tempdir()?;
    nothing_survives_a_thousand_closes(folder.path())?;
    memory_stays_within_the_budget(folder.path())
}
