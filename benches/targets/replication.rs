//! What replication costs the game of 100 players, and how soon a lost machine is replaced.
//! The bucket is a folder, whose every request is made to take as long as one to S3 nearby.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use chunkvault::internals::intercepted;
use chunkvault::maintenance::{Packing, backup, restore};
use chunkvault::replication::{Bucket, Moment, Standby, recover};
use chunkvault::{Job, Options, Result, Store};

use crate::game::{Game, TICK, World, p99};
use crate::terrain::Terrain;
use crate::{medians, verdict};

const CHUNKS: usize = 300_000;
const CHUNKS_TO_RECOVER: usize = 1_000_000;
const LATENCY: Duration = Duration::from_millis(20);
const TICKS_A_TURN: usize = 100;
const TURNS: usize = 8;

#[derive(Default)]
struct Line {
    is_down: AtomicBool,
    puts: AtomicU64,
    lists: AtomicU64,
    all: AtomicU64,
}

fn distant(folder: &Path) -> (Bucket, Arc<Line>) {
    let line = Arc::<Line>::default();
    let own = line.clone();
    let pass = move |kind: &str, _: &str, request: &mut dyn FnMut() -> Result<()>| {
        std::thread::sleep(LATENCY);
        own.all.fetch_add(1, Relaxed);
        own.puts.fetch_add(matches!(kind, "create" | "put").into(), Relaxed);
        own.lists.fetch_add((kind == "list").into(), Relaxed);
        if own.is_down.load(Relaxed) {
            Err(std::io::Error::other("it is down").into())
        } else {
            request()
        }
    };
    (intercepted(&Bucket::folder(folder), Arc::new(pass)), line)
}

fn catch_up(store: &Store) -> Result<()> {
    let all = store.write(|_| Ok(()))?;
    all.wait_replicated().or_else(|_| all.wait_replicated())
}

fn started(path: &Path, world: &World<'_>, options: &Options) -> Result<(Store, Game)> {
    let store = Store::open(path)?;
    world.load(&store)?;
    let mut game = Game::new(&store, world)?;
    (0..400).try_for_each(|_| game.tick().map(drop))?;
    store.close()?;
    let store = options.open(path)?;
    let mut game = Game::new(&store, world)?;
    (0..400).try_for_each(|_| game.tick().map(drop))?;
    Ok((store, game))
}

fn written_bytes() -> Result<f64> {
    let io = std::fs::read_to_string("/proc/self/io")?;
    Ok(io
        .lines()
        .find_map(|line| line.strip_prefix("write_bytes: ")?.parse().ok())
        .expect("Linux counts them"))
}

pub fn sending() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let (world, file) = (World::new(&terrain, CHUNKS), |name| folder.path().join(name));
    let (bucket, line) = distant(&file("bucket"));
    let (plain, mut plain_game) = started(&file("plain"), &world, &Options::new())?;
    let (store, mut game) =
        started(&file("replicated"), &world, &Options::new().replicate(&bucket))?;
    plain.flush().and(store.flush()).and(catch_up(&store))?;

    // The games take turns, so that a slow spell hits all alike.
    let [mut without, mut with, mut down] = [const { Vec::new() }; 3];
    let (mut sent, mut puts, mut lag) = (0, 0, Duration::ZERO);
    for _ in 0..TURNS {
        without.extend(plain_game.play(|played| played < TICKS_A_TURN)?);

        let (before, mut made) =
            ((store.counters().replicated_bytes, line.puts.load(Relaxed)), Vec::new());
        with.extend(game.play(|played| {
            let counters = store.counters();
            made.push((counters.revision, Instant::now()));
            let oldest_unsent =
                made.iter().find(|(revision, _)| Some(*revision) > counters.replicated_revision);
            lag = lag.max(oldest_unsent.map_or(Duration::ZERO, |(_, seen)| seen.elapsed() + TICK));
            played < TICKS_A_TURN
        })?);
        puts += line.puts.load(Relaxed) - before.1;
        catch_up(&store)?;
        sent += store.counters().replicated_bytes - before.0;

        line.is_down.store(true, Relaxed);
        down.extend(game.play(|played| played < TICKS_A_TURN)?);
        line.is_down.store(false, Relaxed);
        catch_up(&store)?;
    }
    // In one stretch, since each pause costs a checkpoint, which would flatter the bytes sent.
    plain.flush().and(store.flush())?;
    let before = written_bytes()?;
    plain_game.play(|played| played < TURNS * TICKS_A_TURN)?;
    let local = written_bytes()? - before;

    let (usual, seconds) = (p99(without), TICK.as_secs_f64() * (TURNS * TICKS_A_TURN) as f64);
    verdict(
        "the most seconds of commits that a lost machine would have cost",
        lag.as_secs_f64(),
        ..=2.0,
    );
    verdict(
        &format!("the p99 of a tick, over the {:.2} ms without replication", usual * 1e3),
        p99(with) / usual,
        ..=1.1,
    );
    verdict("the same while the bucket is down", p99(down) / usual, ..=1.1);
    verdict(
        &format!(
            "the {:.0} kB sent a second, over those written to the disk",
            sent as f64 / seconds / 1e3
        ),
        sent as f64 / local,
        ..=0.5,
    );
    verdict("PUTs a second", puts as f64 / seconds, 0.8..=1.2);

    let (followed, standby_line) = distant(&file("bucket"));
    let standby = Standby::follow(&followed, file("standby"), &Options::new())?;
    standby_line.lists.store(0, Relaxed);
    game.play(|played| played < TICKS_A_TURN)?;
    catch_up(&store)?;
    let before = line.all.load(Relaxed);
    std::thread::sleep(Duration::from_secs(12));
    verdict("requests of an idle writer", (line.all.load(Relaxed) - before) as f64, ..=0.0);
    verdict("listings of a standby", standby_line.lists.load(Relaxed) as f64, ..=0.0);
    drop(standby);
    store.close()
}

/// The median seconds of a take-over, and of a cold recovery and a restore.
fn replace_a_machine(world: &World<'_>) -> Result<[f64; 3]> {
    let (folder, options, job) = (tempfile::tempdir()?, Options::new(), Job::new());
    let file = |name: &str, round: usize| folder.path().join(format!("{name}{round}"));
    let (bucket, _) = distant(&file("bucket", 0));
    let (mut store, mut game) =
        started(&file("first", 0), world, &options.clone().replicate(&bucket))?;
    catch_up(&store)?;
    game.play(|played| played < TICKS_A_TURN)?;
    catch_up(&store)?;
    backup(&store.snapshot()?, file("backup", 0), Packing::Dense, &job)?;
    let recovering = &mut |round| {
        recover(&bucket, file("standby", round), Moment::Latest, &options, &job).map(drop)
    };
    let restoring =
        &mut |_| restore(file("backup", 0), file("restored", 0), true, &options, &job).map(drop);
    let [recovery, restoration] = medians(3, [recovering, restoring])?;
    let mut take_overs = Vec::new();
    for round in 0..3 {
        let standby = Standby::follow(&bucket, file("standby", round), &options)?;
        Game::new(&store, world)?.play(|played| played < 40)?;
        catch_up(&store)?;
        let started = Instant::now();
        let next = standby.take_over()?;
        Game::new(&next, world)?.tick()?.wait_durable()?;
        take_overs.push(started.elapsed().as_secs_f64());
        catch_up(&next)?;
        store = next;
    }
    take_overs.sort_by(f64::total_cmp);
    Ok([take_overs[1], recovery, restoration])
}

pub fn recovery() -> Result<()> {
    let terrain = Terrain::load()?;
    let [usual, ..] = replace_a_machine(&World::new(&terrain, CHUNKS_TO_RECOVER / 10))?;
    let [large, recovery, restoration] =
        replace_a_machine(&World::new(&terrain, CHUNKS_TO_RECOVER))?;
    println!(
        "  with {CHUNKS_TO_RECOVER} chunks, a take-over takes {large:.2} s to its first durable tick, and a cold recovery {recovery:.1} s"
    );
    verdict("that take-over, over one in a tenth of the world", large / usual, ..=1.5);
    verdict("the same, over the cold recovery", large / recovery, ..=0.05);
    verdict("the cold recovery, over a restore of a dense backup", recovery / restoration, ..=2.0);
    Ok(())
}
