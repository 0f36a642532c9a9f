//! The work on whole pages, which every engine can do.

mod reads;
mod writes;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use chunkvault::maintenance::{self, Packing};
use chunkvault::{Coord, Job};

use crate::Outcome;
use crate::engines::{Engine, Kind, RADIUS, vault};
use crate::figures::{Samples, Work};
use crate::plan::{Plan, Task};
use crate::world::{Tally, World, columns_around};

/// An engine, its files, and what they should hold.
pub struct Contestant {
    pub kind: Kind,
    pub rng: fastrand::Rng,
    scope: &'static str,
    folder: PathBuf,
    world: World,
    is_loaded: bool,
}

pub fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(f64, T)> {
    let started = Instant::now();
    work().map(|value| (started.elapsed().as_secs_f64(), value))
}

/// Returns the number of chunks.
fn check(found: Tally, expected: Tally) -> Outcome<f64> {
    if found == expected {
        Ok(found.chunks as f64)
    } else {
        Err(format!("read {found:?}, and wrote {expected:?}").into())
    }
}

fn check_area(found: Tally, world: &World, centre @ [_, y, _]: Coord) -> Outcome<f64> {
    check(found, world.expected(&columns_around(centre, RADIUS), y - RADIUS..=y + RADIUS))
}

fn read_and_check(engine: &dyn Engine, world: &World, chunks: &[Coord]) -> Outcome {
    let mut right = 0;
    engine.read(0, chunks, &mut |at, page| right += usize::from(page == world.page(at)))?;
    if right == chunks.len() { Ok(()) } else { Err("a read is wrong".into()) }
}

impl Contestant {
    pub fn new(kind: Kind, scope: &'static str, folder: &Path, world: &World) -> Self {
        let (rng, world) = (fastrand::Rng::with_seed(0), world.clone());
        Self { kind, rng, scope, folder: folder.into(), world, is_loaded: false }
    }

    pub fn run(&mut self, task: Task, plan: &Plan) -> Outcome<Samples> {
        Ok(match task {
            Task::Load => vec![(Work::Load, self.load()?)],
            Task::Scan => vec![(Work::Scan, self.scan()?)],
            Task::Area => vec![(Work::AreaWarm, self.warm_areas()?)],
            Task::Cold => vec![(Work::AreaCold, self.cold_areas()?)],
            Task::Nearest => vec![(Work::AreaNearestFirst, self.nearest_first()?)],
            Task::Open => self.openings()?,
            Task::Resident => self.resident()?,
            Task::Save => self.saves()?,
            Task::Commit => vec![(Work::OneCommit, self.small_commits()?)],
            Task::Busy => self.areas_beside_a_writer()?,
            Task::Sustained => vec![(Work::Sustained, self.sustained_saves(plan.sustained_saves)?)],
            _ => return Err("that task needs files of its own".into()),
        })
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    fn open(&self) -> Outcome<Box<dyn Engine>> {
        self.kind.open(&self.folder, self.scope, self.world.is_wide)
    }

    fn files(&self) -> Outcome<Vec<File>> {
        let (mut folders, mut files) = (vec![self.folder.clone()], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir()? {
                match entry?.path() {
                    path if path.is_dir() => folders.push(path),
                    path => files.push(File::open(path)?),
                }
            }
        }
        Ok(files)
    }

    fn somewhere(&mut self) -> Coord {
        let mut axis = || self.rng.i32(RADIUS..self.world.side - RADIUS);
        [axis(), 2, axis()]
    }

    pub fn check_whole(&self) -> Outcome<f64> {
        check(self.open()?.scan(&self.world)?, self.world.whole())
    }

    pub fn sizes(&mut self) -> Outcome<Samples> {
        self.load()?;
        self.open()?.compact()?;
        let size = self.bytes_a_chunk()?;
        if self.kind == Kind::Chunkvault && !self.world.is_wide {
            let file = vault::file(&self.folder);
            maintenance::compact(file, Packing::Dense, &vault::options(), &Job::new())?;
            return Ok(vec![(Work::Size, size), (Work::DenseSize, self.bytes_a_chunk()?)]);
        }
        Ok(vec![(Work::Size, size), (Work::DenseSize, size)])
    }

    fn bytes_a_chunk(&self) -> Outcome<f64> {
        let length = |file: &File| Ok(file.metadata()?.len() as f64);
        Ok(self.files()?.iter().map(length).sum::<Outcome<f64>>()? / self.check_whole()?)
    }
}
