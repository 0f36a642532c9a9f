//! What long work does to a game that runs beside it: how long it holds the tick, and what memory it takes.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chunkvault::chunks::PackedChunk;
use chunkvault::{
    Brush, Coord, ErrorKind, HistoryFilter, Intent, Job, Options, Record, Result, Retention, Run,
    Scope, Store, Transaction,
};

use crate::growth::peak_mib;
use crate::terrain::Terrain;
use crate::verdict;

pub const CHILD_FLAG: &str = "--undo-child";
const CHUNKS: usize = 300_000;
const BLASTS: usize = 2000;
const BLAST_RADIUS: u32 = 8;
const GRIEFER: u64 = 13;
const BUDGET_MIB: usize = 256;

fn placed(terrain: &Terrain, shift: usize) -> impl Iterator<Item = (Coord, &[u8; 4096])> {
    let pages = Vec::from_iter(terrain.columns.iter().flatten().map(|(_, page)| page));
    let place = |index: i32| [index / 8 % 128, index % 8, index / 1024];
    (0..CHUNKS).map(move |index| (place(index as i32), pages[(index + shift) % pages.len()]))
}

fn load(store: &Store, scope: &Scope, terrain: &Terrain, shift: usize) -> Result<Vec<u64>> {
    let chunks = placed(terrain, shift).map(|(at, page)| (at, PackedChunk::new().page(page)));
    Ok(store.bulk_load(scope, chunks, &Job::new())?.revisions)
}

/// The seconds that `work` takes, and those of the longest write of a game that edits the same land
/// every millisecond.
fn beside_a_game(store: &Store, work: impl FnOnce() -> Result<()>) -> Result<[f64; 2]> {
    let (world, is_done) = (store.scope("")?, AtomicBool::new(false));
    let play = || {
        let (mut longest, mut rng) = (Duration::ZERO, fastrand::Rng::with_seed(2));
        while !is_done.load(Ordering::Relaxed) {
            let at = [rng.i64(0..256), rng.i64(0..128), rng.i64(0..256)];
            // A game edits what it has read.
            store.voxel(&world, at)?;
            let started = Instant::now();
            store.write(|tx| tx.set_voxel(&world, at, 7))?;
            longest = longest.max(started.elapsed());
            std::thread::sleep(Duration::from_millis(1));
        }
        Result::<f64>::Ok(longest.as_secs_f64())
    };
    store.flush()?;
    std::thread::scope(|threads| {
        let (game, started) = (threads.spawn(play), Instant::now());
        let outcome = work().map(|()| started.elapsed().as_secs_f64());
        is_done.store(true, Ordering::Relaxed);
        Ok([outcome?, game.join().expect("the game panicked")?])
    })
}

pub fn run() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let store = Store::open(folder.path().join("world"))?;
    let (world, other, job) = (store.scope("")?, store.scope("other")?, Job::new());
    load(&store, &world, &terrain, 0)?;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..BLASTS {
        let blast =
            Brush::sphere([rng.i64(16..1008), rng.i64(16..112), rng.i64(16..1008)], BLAST_RADIUS);
        store.write_as(&Intent::edit().actor(GRIEFER), |tx| tx.fill(&world, blast, 255))?;
    }
    let [rollback, longest] = beside_a_game(&store, || {
        let report =
            store.rollback(&HistoryFilter::new().actor(GRIEFER), &Intent::edit(), Run::Apply)?;
        assert!(report.reverted > 0 && report.revisions.len() == 1);
        Ok(())
    })?;
    println!(
        "  a rollback of {BLASTS} blasts in {} takes {:.0} ms",
        terrain.description(),
        rollback * 1e3
    );
    let judge = |what: &str, longest: f64| {
        let what = format!("the longest write beside {what}, {:.1} ms, over that", longest * 1e3);
        verdict(&what, longest / rollback, ..=0.05);
    };
    judge("it", longest);
    judge("a bulk load", beside_a_game(&store, || load(&store, &other, &terrain, 0).map(drop))?[1]);
    let drop_it = || store.write(|tx| tx.drop_scope(&other)).and_then(|_| store.tidy(&job));
    judge("a scope's drop", beside_a_game(&store, drop_it)?[1]);
    let mut little = Retention::default();
    little.max_bytes = Some(1 << 16);
    let trim = || store.write(|tx| tx.set_retention(little)).and_then(|_| store.tidy(&job));
    judge("retention", beside_a_game(&store, trim)?[1]);
    store.close()?;
    stepped_undo(&folder.path().join("replaced"), &terrain)
}

fn stepped_undo(path: &Path, terrain: &Terrain) -> Result<()> {
    let store = Store::open(path)?;
    let world = store.scope("")?;
    load(&store, &world, terrain, 0)?;
    let revisions = load(&store, &world, terrain, 977)?;
    store.close()?;
    let mut child = Command::new(std::env::current_exe()?);
    let ran =
        child.arg(CHILD_FLAG).arg(path).args(revisions.iter().map(u64::to_string)).output()?;
    let peak: f64 = match String::from_utf8_lossy(&ran.stdout).trim().parse() {
        Ok(peak) => peak,
        Err(_) => panic!("{}", String::from_utf8_lossy(&ran.stderr)),
    };
    verdict(
        &format!("peak memory in an undo of {CHUNKS} pages, over the budget"),
        peak / BUDGET_MIB as f64,
        ..=1.25,
    );
    Ok(())
}

/// Undoes the revisions, and prints the process's peak in MiB.
pub fn child(path: &str, revisions: &[u64]) -> Result<()> {
    let store = Options::new().memory_budget(BUDGET_MIB << 20).open(path)?;
    assert!(store.undo(revisions, &Intent::edit(), Run::Apply)?.revisions.len() > 1);
    store.close()?;
    println!("{}", peak_mib()?);
    Ok(())
}

/// One write of a transaction that grows without end.
type Growth = fn(&mut Transaction<'_>, &Scope, i64) -> Result<()>;

const GROWTHS: [(&str, Growth); 4] = [
    ("voxels side by side", |tx, world, n| {
        tx.set_voxel(world, [n % 128, n / 128 % 128, n / 16384], 300)
    }),
    ("one voxel in each chunk", |tx, world, n| {
        tx.set_voxel(world, [n % 1000 * 16, 0, n / 1000 * 16], 300)
    }),
    ("pages", |tx, world, n| {
        let page = std::array::from_fn(|index| (index as i64 / 300 + n) as u8);
        tx.put_page(world, [n as i32 % 1000, 0, n as i32 / 1000], &page)
    }),
    ("records", |tx, _, n| {
        let mut record = Record::new(format!("mob:{n}"), "Mob");
        record.state = vec![n as u8; 100];
        tx.save_record(&record).map(drop)
    }),
];

pub fn refusals() -> Result<()> {
    for (name, grow) in GROWTHS {
        // Its seconds, how many writes were taken, and whether it was committed.
        let attempt = |writes: i64| {
            let folder = tempfile::tempdir()?;
            let store = Store::open(folder.path().join("world"))?;
            let (world, started, mut taken) = (store.scope("")?, Instant::now(), 0);
            let outcome = store
                .write(|tx| (0..writes).try_for_each(|n| grow(tx, &world, n).map(|()| taken += 1)));
            match outcome {
                Err(error) if error.kind() != ErrorKind::OverLimit => Err(error),
                outcome => Ok((started.elapsed().as_secs_f64(), taken, outcome.is_ok())),
            }
        };
        let (refusing, mut writes, _) = attempt(i64::MAX)?;
        let passing = loop {
            writes -= writes / 20;
            if let (seconds, _, true) = attempt(writes)? {
                break seconds;
            }
        };
        println!(
            "  {name}: {writes} pass in {passing:.2} s, and no end of them is refused in {refusing:.2} s"
        );
        verdict("  the refusal, over the largest that passes", refusing / passing, ..=2.0);
    }
    Ok(())
}
