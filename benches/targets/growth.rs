//! Large transactions, rollbacks and searches of history, at one size and at ten times that. Each
//! runs in a process of its own under a cap on memory, which also gives its peak.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use chunkvault::{Area, ErrorKind, HistoryFilter, Intent, Result, Run, Scope, Store};

use crate::verdict;

pub const CHILD_FLAG: &str = "--growth-child";
const ADDRESS_SPACE_KIB: u32 = 3_000_000;

/// Gives its seconds, and a figure of its own.
type Work = fn(&Store, &Scope, i64) -> Result<[f64; 2]>;

/// Each with its smaller size, and the most that ten times that may multiply its time by.
const WORKS: [(&str, Work, i64, f64, &str); 9] = [
    ("voxels side by side, in one transaction", dense, 200_000, 20.0, "refused"),
    ("the same, to past the limit", dense, 2_000_000, 5.0, "refused"),
    ("one voxel in each chunk, in one transaction", sparse, 10_000, 25.0, "refused"),
    ("the same, to past the limit", sparse, 500_000, 3.0, "refused"),
    ("rollback of one voxel in each chunk", roll_back_voxels, 100_000, 25.0, "longest tick, s"),
    ("rollback of replaced pages", roll_back_pages, 7_000, 20.0, "longest tick, s"),
    (
        "history of a box of 128 x 16 x 128 chunks, by edits",
        in_a_box,
        200_000,
        20.0,
        "over reading the journal",
    ),
    (
        "history of a scope with one edit, by commits",
        of_a_quiet_scope,
        100_000,
        3.0,
        "over reading the journal",
    ),
    (
        "history of a large empty box, by commits",
        of_an_empty_box,
        100_000,
        3.0,
        "over reading the journal",
    ),
];

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    work().map(|value| (started.elapsed().as_secs_f64(), value))
}

fn in_one_transaction(
    store: &Store,
    world: &Scope,
    voxels: impl Iterator<Item = [i64; 3]>,
) -> Result<[f64; 2]> {
    let (time, is_refused) =
        timed(|| match store.write(|tx| tx.set_voxels(world, voxels.map(|at| (at, 300)))) {
            Err(error) if error.kind() == ErrorKind::OverLimit => Ok(true),
            outcome => outcome.map(|_| false),
        })?;
    Ok([time, u8::from(is_refused).into()])
}

fn dense(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    in_one_transaction(
        store,
        world,
        (0..count).map(|index| [index % 128, index / 128 % 128, index / 16384]),
    )
}

fn own_chunk(index: i64) -> [i64; 3] {
    [index % 1000 * 16, 0, index / 1000 * 16]
}

fn sparse(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    in_one_transaction(store, world, (0..count).map(own_chunk))
}

/// Rolls back actor 13 while a game commits every millisecond.
fn roll_back_beside_a_game(store: &Store, world: &Scope) -> Result<[f64; 2]> {
    let is_done = AtomicBool::new(false);
    store.flush()?;
    std::thread::scope(|threads| {
        let game = threads.spawn(|| {
            let mut longest = 0.0_f64;
            while !is_done.load(Ordering::Relaxed) {
                longest =
                    longest.max(timed(|| store.write(|tx| tx.set_voxel(world, [0, -99, 0], 1)))?.0);
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            Result::<f64>::Ok(longest)
        });
        let done =
            timed(|| store.rollback(&HistoryFilter::new().actor(13), &Intent::edit(), Run::Apply));
        is_done.store(true, Ordering::Relaxed);
        let (time, report) = done?;
        assert!(report.reverted > 0 && report.conflict_count == 0);
        Ok([time, game.join().expect("the game panicked")?])
    })
}

fn roll_back_voxels(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    for first in (0..count).step_by(1000) {
        let voxels = (first..first + 1000).map(|index| (own_chunk(index), 300));
        store.write_as(&Intent::edit().actor(13), |tx| tx.set_voxels(world, voxels))?;
    }
    roll_back_beside_a_game(store, world)
}

fn roll_back_pages(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    for (intent, every) in [(Intent::generated(), 41), (Intent::edit().actor(13), 67)] {
        let page = std::array::from_fn(|index| u8::from(index % every == 0));
        for z in 0..count as i32 / 1000 {
            store.write_as(&intent, |tx| {
                (0..1000).try_for_each(|x| tx.put_page(world, [x, 0, z], &page))
            })?;
        }
    }
    roll_back_beside_a_game(store, world)
}

/// Commits of one edit each in the box, and then the search against a listing of all history.
fn search(
    store: &Store,
    world: &Scope,
    commits: i64,
    filter: &HistoryFilter,
    answer: i64,
) -> Result<[f64; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..commits {
        let at = [rng.i64(0..2048), rng.i64(0..256), rng.i64(0..2048)];
        store.write(|tx| tx.set_voxel(world, at, rng.u16(..)))?;
    }
    store.flush()?;
    let snapshot = store.snapshot()?;
    let list = |filter: &HistoryFilter| {
        snapshot.history(filter).try_fold(0, |count, edit| edit.map(|_| count + 1))
    };
    assert_eq!(list(filter)?, answer);
    let [time, whole] = crate::medians(
        3,
        [&mut |_| list(filter).map(drop), &mut |_| list(&HistoryFilter::new()).map(drop)],
    )?;
    Ok([time, time / whole])
}

fn in_a_box(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    search(
        store,
        world,
        count,
        &HistoryFilter::new().area(world, Area::new([0; 3], [127, 15, 127])),
        count,
    )
}

fn of_a_quiet_scope(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    let quiet = store.scope("quiet")?;
    store.write(|tx| tx.set_voxel(&quiet, [0; 3], 1))?;
    search(store, world, count, &HistoryFilter::new().scope(&quiet), 1)
}

fn of_an_empty_box(store: &Store, world: &Scope, count: i64) -> Result<[f64; 2]> {
    search(
        store,
        world,
        count,
        &HistoryFilter::new().area(world, Area::around([9000, 0, 0], 500)),
        0,
    )
}

/// Prints the work's two figures, and the process's peak in MiB.
pub fn child(work: usize, size: i64) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path().join("world"))?;
    let [time, own] = WORKS[work].1(&store, &store.scope("")?, size)?;
    store.close()?;
    println!("{time} {own} {}", peak_mib()?);
    Ok(())
}

/// The most memory that this process has had.
pub fn peak_mib() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    Ok(peak.and_then(|kib| kib.parse::<f64>().ok()).expect("no peak is reported") / 1024.0)
}

pub fn run() -> Result<()> {
    let mut highest = 0.0_f64;
    for (work, (name, _, size, most, own_name)) in WORKS.into_iter().enumerate() {
        println!("  {name}");
        let mut times = Vec::new();
        for size in [size, 10 * size] {
            let script =
                format!("ulimit -v {ADDRESS_SPACE_KIB}; exec \"$0\" {CHILD_FLAG} {work} {size}");
            let ran =
                Command::new("sh").args(["-c", &script]).arg(std::env::current_exe()?).output()?;
            let figures: Vec<f64> = String::from_utf8_lossy(&ran.stdout)
                .split_whitespace()
                .flat_map(str::parse)
                .collect();
            let [time, own, peak] = figures[..] else {
                panic!("{}", String::from_utf8_lossy(&ran.stderr))
            };
            println!("    {size}: {time:.5} s, {peak:.0} MiB at the peak; {own_name}: {own:.3}");
            times.push(time);
            highest = highest.max(peak);
        }
        verdict("  time at ten times the size", times[1] / times[0], ..=most);
    }
    verdict("the highest peak of a whole process, MiB", highest, ..=1024.0);
    Ok(())
}
