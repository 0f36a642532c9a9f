//! Reading. Times are in seconds a chunk, but for those of opening.

use std::time::Instant;

use chunkvault::{Coord, Options};

use super::{Contestant, check, check_area, read_and_check, timed};
use crate::Outcome;
use crate::engines::vault::{self, Vault};
use crate::engines::{Engine, Kind, RADIUS};
use crate::figures::{Samples, Work, median};
use crate::world::{Tally, columns_around};

const AREAS: usize = 8;
const OPENINGS: usize = 3;
const RESIDENT_SECONDS: f64 = 0.15;

impl Contestant {
    pub fn scan(&self) -> Outcome<f64> {
        self.warm_up()?;
        let engine = self.open()?;
        let (seconds, found) = timed(|| engine.scan(&self.world))?;
        Ok(seconds / check(found, self.world.whole())?)
    }

    /// An earlier cold read may have dropped the files from the system's cache.
    pub(super) fn warm_up(&self) -> Outcome {
        let read = |mut file| std::io::copy(&mut file, &mut std::io::sink()).map(drop);
        Ok(self.files()?.into_iter().try_for_each(read)?)
    }

    pub fn warm_areas(&mut self) -> Outcome<f64> {
        self.warm_up()?;
        self.areas(Self::open, |engine, centre| engine.area(centre))
    }

    pub(super) fn cold_areas(&mut self) -> Outcome<f64> {
        let open_cold = |this: &Self| {
            for file in this.files()? {
                file.sync_all()?;
                rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?;
            }
            this.open()
        };
        self.areas(open_cold, |engine, centre| engine.area(centre))
    }

    pub(super) fn nearest_first(&mut self) -> Outcome<f64> {
        self.warm_up()?;
        self.areas(|this| this.open_vault(&vault::options()), Vault::nearest_first)
    }

    fn open_vault(&self, options: &Options) -> Outcome<Vault> {
        Vault::open(options, &self.folder, self.scope, self.world.is_wide)
    }

    /// Each area is read by an engine that has just been opened.
    fn areas<E>(
        &mut self,
        open: impl Fn(&Self) -> Outcome<E>,
        read: impl Fn(&E, Coord) -> Outcome<Tally>,
    ) -> Outcome<f64> {
        let mut times = Vec::new();
        for _ in 0..AREAS {
            let (centre, engine) = (self.somewhere(), open(self)?);
            let (seconds, found) = timed(|| read(&engine, centre))?;
            times.push(seconds / check_area(found, &self.world, centre)?);
        }
        Ok(median(&times))
    }

    /// Until a first chunk has been read, since some engines put their work off until then.
    pub(super) fn openings(&self) -> Outcome<Samples> {
        self.warm_up()?;
        let first = &self.world.chunks_in(&self.world.in_order()[..16])[..1];
        let time = |open: &dyn Fn() -> Outcome<Box<dyn Engine>>| {
            let open_and_read = || {
                let engine = open()?;
                read_and_check(&*engine, &self.world, first).map(|()| engine)
            };
            let times = (0..OPENINGS).map(|_| Ok(timed(open_and_read)?.0));
            Outcome::Ok(median(&times.collect::<Outcome<Vec<_>>>()?))
        };
        let mut samples = vec![(Work::Open, time(&|| self.open())?)];
        if self.kind == Kind::Chunkvault {
            let checking = vault::options().full_check(true);
            samples.push((Work::OpenChecked, time(&|| Ok(Box::new(self.open_vault(&checking)?)))?));
        }
        Ok(samples)
    }

    /// Comparing whole pages would cost more than the read. They are compared in a first pass, and
    /// each timed read then compares one voxel.
    pub(super) fn resident(&mut self) -> Outcome<Samples> {
        let (engine, world) = (self.open()?, &self.world);
        let orders = [RADIUS, 3 * RADIUS + 1, RADIUS].map(|x| {
            let mut chunks = world.chunks_in(&columns_around([x, 2, RADIUS], RADIUS));
            self.rng.shuffle(&mut chunks);
            chunks
        });
        let voxel = |[x, y, z]: Coord, page: &[u8]| page[(x * 67 + y * 257 + z) as usize % 4096];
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
        let mut samples = vec![(Work::Resident, 1.0 / reader(0)?)];
        for (work, orders) in [(Work::ResidentOnTwoThreads, [0, 1]), (Work::ResidentShared, [0, 2])]
        {
            let rates = std::thread::scope(|threads| {
                orders.map(|order| threads.spawn(move || reader(order))).map(|thread| thread.join())
            });
            let rate: f64 = rates
                .into_iter()
                .map(|rate| rate.expect("a reader panicked"))
                .sum::<Outcome<_>>()?;
            samples.push((work, 1.0 / rate));
        }
        Ok(samples)
    }
}
