//! Writing whole pages, and reading while that goes on.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chunkvault::Coord;

use super::{Contestant, check_area, read_and_check, timed};
use crate::Outcome;
use crate::engines::{Engine, RADIUS};
use crate::figures::{Samples, Work, median};
use crate::game::TICK;
use crate::world::{World, columns_around, key};

const SAVES: usize = 9;
const SAVE_CHUNKS: usize = 1000;
const CLUSTER_CHUNKS: usize = 20;
const SMALL_COMMITS: usize = 45;
/// Sustained saves draw on this many clusters, which all fit in a cache.
const ACTIVE_CLUSTERS: usize = 1000;

const BUSY_AREAS: usize = 27;
const BUSY_SAVE_CHUNKS: usize = 100;
/// The writer keeps to this many columns along one edge, so that what an area holds is known.
const WRITERS_STRIP: i32 = 5;
/// Out of step with the ticks, so that areas meet a save at every stage of it.
const BETWEEN_AREAS: Duration = Duration::from_millis(13);

/// The chunks of as many clusters as make one save, in the order of the keys.
fn one_save(mut cluster: impl FnMut() -> Vec<Coord>) -> Vec<Coord> {
    let mut chunks = BTreeSet::new();
    while chunks.len() < SAVE_CHUNKS {
        chunks.extend(cluster().into_iter().take(SAVE_CHUNKS - chunks.len()));
    }
    let mut chunks: Vec<Coord> = chunks.into_iter().collect();
    chunks.sort_by_key(|&at| key(at));
    chunks
}

impl Contestant {
    /// Starts from no files. Returns seconds a chunk.
    pub fn load(&mut self) -> Outcome<f64> {
        std::fs::remove_dir_all(&self.folder)?;
        std::fs::create_dir(&self.folder)?;
        let engine = self.open()?;
        let (seconds, ()) = timed(|| engine.load(&self.world))?;
        self.is_loaded = true;
        Ok(seconds / self.world.whole().chunks as f64)
    }

    /// With nothing left to do from earlier saves.
    fn open_settled(&self) -> Outcome<Box<dyn Engine>> {
        let engine = self.open()?;
        engine.settle().map(|()| engine)
    }

    fn cluster(&mut self) -> Vec<Coord> {
        let columns = columns_around(self.somewhere(), 2);
        self.world.chunks_in(&columns).into_iter().take(CLUSTER_CHUNKS).collect()
    }

    /// Of chunks that the game has read before it changes them.
    pub(super) fn saves(&mut self) -> Outcome<Samples> {
        self.warm_up()?;
        let (engine, mut on_the_caller, mut durable) =
            (self.open_settled()?, Vec::new(), Vec::new());
        for _ in 0..SAVES {
            let chunks = one_save(|| self.cluster());
            read_and_check(&*engine, &self.world, &chunks)?;
            self.world.change(&chunks);
            let (seconds, held_up) = timed(|| engine.save(&self.world, &chunks))?;
            on_the_caller.push(held_up.as_secs_f64());
            durable.push(seconds);
        }
        Ok(vec![
            (Work::SaveOnCaller, median(&on_the_caller)),
            (Work::SaveDurable, median(&durable)),
        ])
    }

    /// After a few saves, as in a game that has run for a while: a log that still has to grow is
    /// slower to sync than one that is being used again.
    pub(super) fn small_commits(&mut self) -> Outcome<f64> {
        let (engine, mut times, mut chunks) = (self.open_settled()?, Vec::new(), Vec::new());
        for _ in 0..SAVES {
            chunks = one_save(|| self.cluster());
            self.world.change(&chunks);
            engine.save(&self.world, &chunks)?;
        }
        read_and_check(&*engine, &self.world, &chunks)?;
        for one in chunks.chunks(1).step_by(SAVE_CHUNKS / SMALL_COMMITS) {
            self.world.change(one);
            times.push(timed(|| engine.save(&self.world, one))?.0);
        }
        Ok(median(&times))
    }

    /// Seconds a save. Each is awaited, and the clock runs on until nothing is left to do.
    pub(super) fn sustained_saves(&mut self, count: usize) -> Outcome<f64> {
        self.warm_up()?;
        let active: Vec<_> = (0..ACTIVE_CLUSTERS).map(|_| self.cluster()).collect();
        let mut any_cluster = || active[self.rng.usize(..active.len())].clone();
        let saves: Vec<_> = (0..count).map(|_| one_save(&mut any_cluster)).collect();
        let engine = self.open_settled()?;
        read_and_check(&*engine, &self.world, &active.concat())?;
        let (seconds, ()) = timed(|| {
            for chunks in &saves {
                self.world.change(chunks);
                engine.save(&self.world, chunks)?;
            }
            engine.settle()
        })?;
        Ok(seconds / count as f64)
    }

    /// The same areas with and without a writer. It takes the mean, since a median would leave out
    /// the areas that met a save.
    pub(super) fn areas_beside_a_writer(&mut self) -> Outcome<Samples> {
        self.warm_up()?;
        let (side, width) = (self.world.side, 2 * RADIUS + 1);
        let along = || (0..(side - WRITERS_STRIP) / width).map(|step| RADIUS + step * width);
        let mut centres: Vec<Coord> =
            along().flat_map(|x| along().map(move |z| [x, 2, z])).collect();
        self.rng.shuffle(&mut centres);
        centres.truncate(BUSY_AREAS);

        let (unchanged, mut alone, mut beside) = (self.world.clone(), 0.0, 0.0);
        let passes = BUSY_AREAS.div_ceil(centres.len());
        // Whichever pass came first would pay for growing the heap.
        areas_in_turn(&*self.open_settled()?, &unchanged, &centres)?;
        for _ in 0..passes {
            alone += areas_in_turn(&*self.open_settled()?, &unchanged, &centres)?;
            let (engine, is_done) = (self.open_settled()?, AtomicBool::new(false));
            beside += std::thread::scope(|threads| {
                let writer = threads.spawn(|| save_each_tick(&*engine, &mut self.world, &is_done));
                let seconds = areas_in_turn(&*engine, &unchanged, &centres);
                is_done.store(true, Ordering::Relaxed);
                writer.join().expect("the writer panicked").and(seconds)
            })?;
        }
        let passes = passes as f64;
        Ok(vec![(Work::AreaAlone, alone / passes), (Work::AreaBesideWriter, beside / passes)])
    }
}

/// Seconds a chunk.
fn areas_in_turn(engine: &dyn Engine, world: &World, centres: &[Coord]) -> Outcome<f64> {
    let (mut total, mut chunks) = (0.0, 0.0);
    // Lets the writer get going.
    std::thread::sleep(2 * TICK);
    for &centre in centres {
        std::thread::sleep(BETWEEN_AREAS);
        let (seconds, found) = timed(|| engine.area(centre))?;
        (total, chunks) = (total + seconds, chunks + check_area(found, world, centre)?);
    }
    Ok(total / chunks)
}

fn save_each_tick(engine: &dyn Engine, world: &mut World, is_done: &AtomicBool) -> Outcome {
    let mut strip = world.in_order().to_vec();
    strip.retain(|&[x, _]| x >= world.side - WRITERS_STRIP);
    let strip = world.chunks_in(&strip);
    for chunks in
        strip.chunks(BUSY_SAVE_CHUNKS).cycle().take_while(|_| !is_done.load(Ordering::Relaxed))
    {
        let started = Instant::now();
        world.change(chunks);
        engine.save(world, chunks)?;
        std::thread::sleep(TICK.saturating_sub(started.elapsed()));
    }
    Ok(())
}
