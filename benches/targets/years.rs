//! A world that lives for years: what save points, a renumbering and a compaction cost.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chunkvault::chunks::Origin;
use chunkvault::maintenance::{Packing, PrunePlan, Renumbering, backup, compact, prune, renumber};
use chunkvault::{Area, Intent, Job, Options, Result, Run, Snapshot, Store};

use crate::game::{Game, World, p99};
use crate::growth::peak_mib;
use crate::terrain::Terrain;
use crate::{medians, verdict};

pub const CHILD_FLAG: &str = "--renumber-child";
const CHUNKS: usize = 50_000;
const POINTS: usize = 30;
const BUDGET_MIB: f64 = 256.0;
/// The store pauses between its looks at the file, the longer the larger that is.
const PATIENCE: Duration = Duration::from_secs(120);

fn opened(path: &Path, world: &World<'_>) -> Result<Store> {
    let store = Options::new().auto_compact(false).open(path)?;
    world.load(&store).map(|_| store)
}

/// Gives some chunks other terrain, in clusters of 20 from among the first `among`, and waits for it.
fn change(store: &Store, world: &World<'_>, count: usize, among: usize, seed: usize) -> Result<()> {
    let (scope, mut rng) = (store.scope("")?, fastrand::Rng::with_seed(seed as u64));
    let clusters = Vec::from_iter((0..count / 20).map(|_| rng.usize(..among / 20) * 20));
    let mut indices = clusters.iter().flat_map(|first| *first..first + 20);
    let commit = store.write_as(&Intent::edit().recorded(false), |tx| {
        indices.try_for_each(|index| {
            tx.put_page(&scope, World::place(index), world.page(index + 1 + seed))
        })
    })?;
    commit.wait_durable()
}

fn backup_bytes(store: &Store, path: &Path, packing: Packing) -> Result<f64> {
    let bytes = backup(&store.snapshot()?, path, packing, &Job::new())?.file_bytes;
    std::fs::remove_file(path)?;
    Ok(bytes as f64)
}

pub fn save_points() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let (world, file) = (World::new(&terrain, CHUNKS), |name| folder.path().join(name));
    let (plain, with_points) = (opened(&file("plain"), &world)?, opened(&file("points"), &world)?);
    let chunk_bytes = backup_bytes(&plain, &file("copy"), Packing::Unchanged)? / CHUNKS as f64;
    let dense_bytes = backup_bytes(&plain, &file("copy"), Packing::Dense)?;
    for point in 0..POINTS {
        with_points.create_save_point(&point.to_string())?;
        [&plain, &with_points]
            .into_iter()
            .try_for_each(|store| change(store, &world, CHUNKS / 100, CHUNKS, point))?;
    }
    let [without, with] =
        [&plain, &with_points].map(|store| backup_bytes(store, &file("copy"), Packing::Unchanged));
    let cost = with? - without?;
    println!(
        "  {POINTS} points in {CHUNKS} chunks of {} take {:.1} MB",
        terrain.description(),
        cost / 1e6
    );
    verdict(
        "that, over the bytes of the changed chunks",
        cost / (chunk_bytes * (POINTS * CHUNKS / 100) as f64),
        ..=1.5,
    );
    verdict("as many dense backups, over that", dense_bytes * POINTS as f64 / cost, 10.0..);
    reading(&file("points"), &with_points)?;

    // Each round has a point of its own before it, so that its rows are kept anew.
    let sustain = |store: &Store, round: usize| {
        (0..40)
            .try_for_each(|save| change(store, &world, 1000, 20_000, 100 + 40 * round + save))?;
        store.flush()
    };
    let keeping = &mut |round: usize| {
        with_points.create_save_point(&format!("round {round}"))?;
        sustain(&with_points, round)
    };
    let [none, first, later] = medians(
        5,
        [&mut |round| sustain(&plain, round), keeping, &mut |round| {
            sustain(&with_points, 10 + round)
        }],
    )?;
    verdict(
        "sustained saves of chunks that have changed since the last, over those with none",
        later / none,
        ..=1.3,
    );
    verdict("the same just after a new point, when each chunk must be kept", first / none, ..=1.3);
    making(&plain, &opened(&file("large"), &World::new(&terrain, 10 * CHUNKS))?)
}

/// Each read has a store of its own, so that neither finds chunks in memory.
fn reading(path: &Path, writer: &Store) -> Result<()> {
    writer.flush()?;
    let open = |is_past: bool| {
        let store = Options::new().read_only().open(path)?;
        let (now, scope) = (store.snapshot()?, store.scope("")?);
        Result::<_>::Ok((if is_past { now.as_of("0")? } else { now }, scope, store))
    };
    let area = |round: usize| Area::new([20, 0, 8 * round as i32], [36, 7, 8 * round as i32 + 16]);
    let load = |snapshot: &Snapshot, scope: &_, round| {
        snapshot.load(scope, area(round), |(): &mut (), _| Ok(())).map(drop)
    };
    let scan = |snapshot: &Snapshot, scope: &_, _| {
        snapshot.scan(scope, Area::ALL, |(): &mut (), _| Ok(())).map(drop)
    };
    for (what, read) in [("an area", &load as &dyn Fn(&_, &_, _) -> _), ("a scan", &scan)] {
        let [present, past] =
            [false, true].map(|is_past| (0..9).map(|_| open(is_past)).collect::<Result<Vec<_>>>());
        let (present, past) = (present?, past?);
        let [now, then] = medians(
            9,
            [&mut |round| read(&present[round].0, &present[round].1, round), &mut |round| {
                read(&past[round].0, &past[round].1, round)
            }],
        )?;
        verdict(&format!("{what} at the oldest, over the present"), then / now, ..=2.0);
    }
    Ok(())
}

fn making(usual: &Store, large: &Store) -> Result<()> {
    let point = |store: &Store, round: usize| {
        store.create_save_point(&format!("timed {round}"))?.wait_durable()
    };
    let scope = large.scope("")?;
    let edit =
        &mut |round| large.write(|tx| tx.set_voxel(&scope, [0; 3], round as u16))?.wait_durable();
    let [in_usual, in_large, small] =
        medians(31, [&mut |round| point(usual, round), &mut |round| point(large, round), edit])?;
    verdict(
        "making one until durable in ten times the world, over the usual one",
        in_large / in_usual,
        ..=1.25,
    );
    verdict("the same, over a small durable commit", in_large / small, ..=2.0);
    Ok(())
}

/// Changes nearly every page.
fn renumber_all(path: impl AsRef<Path>) -> Result<()> {
    let reversed = (1..=255).fold(Renumbering::new(), |table, kind| table.number(kind, 256 - kind));
    renumber(path, &reversed, &Options::new(), Run::Apply, &Job::new()).map(drop)
}

pub fn renumbering() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let path = folder.path().join("world");
    opened(&path, &World::new(&terrain, 6 * CHUNKS))?.close()?;
    let compacting =
        &mut |_| compact(&path, Packing::Unchanged, &Options::new(), &Job::new()).map(drop);
    let [compaction, renumbering] = medians(3, [compacting, &mut |_| renumber_all(&path)])?;
    println!(
        "  {} chunks of {} are renumbered in {renumbering:.1} s",
        6 * CHUNKS,
        terrain.description()
    );
    verdict("that, over a compaction", renumbering / compaction, ..=3.0);
    let ran = Command::new(std::env::current_exe()?).arg(CHILD_FLAG).arg(&path).output()?;
    let peak: f64 =
        String::from_utf8_lossy(&ran.stdout).trim().parse().expect("the child prints its peak");
    verdict("its peak memory, over the budget", peak / BUDGET_MIB, ..=1.0);
    Ok(())
}

pub fn child(path: &str) -> Result<()> {
    renumber_all(path)?;
    peak_mib().map(|peak| println!("{peak}"))
}

pub fn compaction() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let world = World::new(&terrain, 6 * CHUNKS);
    let store = opened(&folder.path().join("busy"), &world)?;
    let (mut game, mut usual, mut during) = (Game::new(&store, &world)?, Vec::new(), Vec::new());
    (0..400).try_for_each(|_| game.tick().map(drop))?;
    while during.len() < 300 {
        let is_done = AtomicBool::new(false);
        let ticks = std::thread::scope(|threads| {
            let playing = threads.spawn(|| game.play(|_| !is_done.load(Ordering::Relaxed)));
            let outcome = store.compact(Packing::Unchanged, &Job::new());
            is_done.store(true, Ordering::Relaxed);
            outcome.and(playing.join().expect("the game panicked"))
        })?;
        usual.extend(game.play(|played| played < ticks.len())?);
        during.extend(ticks);
    }
    let (usual, during) = (p99(usual), p99(during));
    verdict(
        &format!("the p99 of a tick during one, {:.2} ms, over its usual value", during * 1e3),
        during / usual,
        ..=2.0,
    );
    store.close()?;
    left_alone(&folder.path().join("alone"), &World::new(&terrain, 2 * CHUNKS))
}

fn left_alone(path: &Path, world: &World<'_>) -> Result<()> {
    let store = Store::open(path)?;
    let (scope, mut game) = (world.load(&store)?, Game::new(&store, world)?);
    (0..12_000).try_for_each(|_| game.tick().map(drop))?;
    let mut plan = PrunePlan::new(&scope);
    (plan.area, plan.origins, plan.margin) =
        (Area::new([0, 0, 0], [31, 7, 1 << 16]), vec![Origin::Imported], 0);
    prune(&store, &plan, Run::Apply, &Job::new())?;
    let before = store.counters().file_bytes;
    let started = Instant::now();
    game.play(|_| store.counters().file_bytes >= before && started.elapsed() < PATIENCE)?;
    let waited = started.elapsed().as_secs();
    let (after, compacted) = (
        store.counters().file_bytes as f64,
        backup_bytes(&store, &path.with_extension("copy"), Packing::Unchanged)?,
    );
    println!(
        "  after ten minutes' worth of play and a prune of half: {:.0} MB, and {waited} s later {:.0} MB",
        before as f64 / 1e6,
        after / 1e6
    );
    verdict("that, over its compacted size", after / compacted, ..=2.0);
    Ok(())
}
