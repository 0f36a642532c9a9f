//! One round of the work that every engine does.

use std::path::Path;
use std::time::Instant;

use chunkvault::maintenance::{self, Packing};
use chunkvault::{Coord, Job};

use crate::Outcome;
use crate::engines::{Engine, Kind, RADIUS, vault};
use crate::figures::{Work, median};
use crate::terrain::Voxels;
use crate::world::{Tally, World, columns_around};

const AREAS: usize = 8;
const SAVES: usize = 9;
const RESIDENT_SECONDS: f64 = 0.15;

pub struct Round<'a> {
    pub kind: Kind,
    pub scope: &'static str,
    pub folder: &'a Path,
    pub world: &'a mut World,
    pub rng: fastrand::Rng,
    pub note: &'a mut dyn FnMut(Work, f64),
}

pub fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(f64, T)> {
    let started = Instant::now();
    work().map(|value| (started.elapsed().as_secs_f64(), value))
}

fn check(found: Tally, expected: Tally) -> Outcome<f64> {
    if found == expected {
        Ok(found.chunks as f64)
    } else {
        Err(format!("read {found:?}, and wrote {expected:?}").into())
    }
}

fn files(folder: &Path) -> Outcome<Vec<std::fs::File>> {
    Ok(folder
        .read_dir()?
        .map(|entry| std::fs::File::open(entry?.path()))
        .collect::<Result<_, _>>()?)
}

impl Round<'_> {
    fn open(&self) -> Outcome<Box<dyn Engine>> {
        self.kind.open(self.folder, self.scope)
    }

    fn somewhere(&mut self) -> Coord {
        [
            self.rng.i32(RADIUS..self.world.side - RADIUS),
            2,
            self.rng.i32(RADIUS..self.world.side - RADIUS),
        ]
    }

    pub fn run(&mut self) -> Outcome {
        self.load_and_read()?;
        self.resident()?;
        self.saves()
    }

    pub fn load_and_read(&mut self) -> Outcome {
        let (engine, whole) =
            (self.open()?, self.world.expected(self.world.in_order(), -128..=127));
        let (seconds, ()) = timed(|| engine.load(self.world))?;
        (self.note)(Work::Load, seconds / whole.chunks as f64);
        drop(engine);

        let engine = self.open()?;
        let (seconds, found) = timed(|| engine.scan(self.world))?;
        (self.note)(Work::Scan, seconds / check(found, whole)?);
        drop(engine);
        self.areas(Work::AreaWarm)?;
        self.areas(Work::AreaCold)
    }

    /// Each area is read by an engine that has just been opened.
    fn areas(&mut self, work: Work) -> Outcome {
        let mut times = Vec::new();
        for _ in 0..AREAS {
            let centre = self.somewhere();
            for file in files(self.folder)?.iter().filter(|_| work == Work::AreaCold) {
                file.sync_all()?;
                rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?;
            }
            let engine = self.open()?;
            let (seconds, found) = timed(|| engine.area(centre))?;
            times.push(
                seconds
                    / check(
                        found,
                        self.world.expected(
                            &columns_around(centre, RADIUS),
                            centre[1] - RADIUS..=centre[1] + RADIUS,
                        ),
                    )?,
            );
        }
        (self.note)(work, median(&times));
        Ok(())
    }

    /// Comparing whole pages would cost more than the read. They are compared in a first pass, and
    /// each timed read then compares one voxel.
    fn resident(&mut self) -> Outcome {
        let (engine, world) = (self.open()?, &*self.world);
        let orders = [RADIUS, 3 * RADIUS + 1, RADIUS].map(|x| {
            let mut chunks: Vec<Coord> = columns_around([x, 2, RADIUS], RADIUS)
                .into_iter()
                .flat_map(|column| world.chunks_of(column))
                .collect();
            self.rng.shuffle(&mut chunks);
            chunks
        });
        let voxel = |[x, y, z]: Coord, page: &Voxels| page[(x * 67 + y * 257 + z) as usize % 4096];
        let reader = |order: usize| {
            let (thread, chunks, mut is_right) = (order.min(1), &orders[order], true);
            let expected: Vec<u8> = chunks.iter().map(|&at| voxel(at, world.page(at))).collect();
            engine.read(thread, chunks, &mut |at, page| is_right &= page == world.page(at))?;
            let (started, mut reads) = (Instant::now(), 0);
            while started.elapsed().as_secs_f64() < RESIDENT_SECONDS {
                let mut expected = expected.iter();
                engine.read(thread, chunks, &mut |at, page| {
                    is_right &= expected.next() == Some(&voxel(at, page))
                })?;
                reads += chunks.len();
            }
            if is_right {
                Outcome::Ok(reads as f64 / started.elapsed().as_secs_f64())
            } else {
                Err("a resident read is wrong".into())
            }
        };
        (self.note)(Work::Resident, 1.0 / reader(0)?);
        for (work, orders) in [(Work::ResidentOnTwoThreads, [0, 1]), (Work::ResidentShared, [0, 2])]
        {
            let rates = std::thread::scope(|threads| {
                orders.map(|order| threads.spawn(move || reader(order))).map(|thread| thread.join())
            });
            let rate: f64 = rates
                .into_iter()
                .map(|rate| rate.expect("a reader panicked"))
                .sum::<Outcome<_>>()?;
            (self.note)(work, 1.0 / rate);
        }
        Ok(())
    }

    /// 1,000 chunks in 50 clusters, which the game has read before it changes them.
    fn saves(&mut self) -> Outcome {
        let (engine, mut times) = (self.open()?, [const { Vec::new() }; 3]);
        for _ in 0..SAVES {
            let mut chunks = std::collections::BTreeSet::new();
            while chunks.len() < 1000 {
                let cluster = columns_around(self.somewhere(), 2)
                    .into_iter()
                    .flat_map(|column| self.world.chunks_of(column));
                chunks.extend(cluster.take(20.min(1000 - chunks.len())));
            }
            let mut chunks: Vec<Coord> = chunks.into_iter().collect();
            chunks.sort_by_key(|&at| crate::world::key(at));
            engine.read(0, &chunks, &mut |_, _| {})?;
            self.world.change(&chunks);
            let (seconds, on_the_caller) = timed(|| engine.save(self.world, &chunks))?;
            times[0].push(on_the_caller.as_secs_f64());
            times[1].push(seconds);
            for one in chunks.chunks(1).step_by(200) {
                self.world.change(one);
                times[2].push(timed(|| engine.save(self.world, one))?.0);
            }
        }
        for (work, times) in
            [Work::SaveOnCaller, Work::SaveDurable, Work::OneCommit].into_iter().zip(times)
        {
            (self.note)(work, median(&times));
        }
        drop(engine);
        self.check_whole().map(drop)
    }

    fn check_whole(&self) -> Outcome<f64> {
        check(
            self.open()?.scan(self.world)?,
            self.world.expected(self.world.in_order(), -128..=127),
        )
    }

    pub fn sizes(&mut self) -> Outcome {
        self.open()?.load(self.world)?;
        let bytes = |folder| {
            files(folder)?
                .iter()
                .map(|file| Ok(file.metadata()?.len() as f64))
                .sum::<Outcome<f64>>()
        };
        self.open()?.compact()?;
        let size = bytes(self.folder)? / self.check_whole()?;
        (self.note)(Work::Size, size);
        if self.kind != Kind::Chunkvault {
            (self.note)(Work::DenseSize, size);
            return Ok(());
        }
        maintenance::compact(
            vault::file(self.folder),
            Packing::Dense,
            &vault::options(),
            &Job::new(),
        )?;
        let size = bytes(self.folder)? / self.check_whole()?;
        (self.note)(Work::DenseSize, size);
        Ok(())
    }
}
