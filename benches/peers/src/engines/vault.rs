//! chunkvault, with its defaults: checksums and the change feed are on.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chunkvault::chunks::PackedChunk;
use chunkvault::maintenance::{self, Packing};
use chunkvault::{Area, Chunk, Coord, Intent, Job, Options, Scope, Store, Types};

use super::{Engine, MEMORY_BYTES, RADIUS, Visit};
use crate::Outcome;
use crate::world::{Tally, World};

const LOAD_STEP_COLUMNS: usize = 64;

pub struct Vault {
    pub store: Store,
    pub scope: Scope,
    path: PathBuf,
    is_wide: bool,
}

pub fn options() -> Options {
    Options::new().memory_budget(MEMORY_BYTES).worker_threads(1)
}

pub fn without_log() -> Options {
    options().write_ahead_log(false)
}

pub fn file(folder: &Path) -> PathBuf {
    folder.join("world.vault")
}

impl Vault {
    pub fn open(options: &Options, folder: &Path, scope: &str, is_wide: bool) -> Outcome<Self> {
        let store = options.clone().open(file(folder))?;
        Ok(Self { scope: store.scope(scope)?, store, path: file(folder), is_wide })
    }

    /// As `area`, but all on the caller's thread and in order of distance.
    pub fn nearest_first(&self, centre: Coord) -> Outcome<Tally> {
        let mut tally = Tally::default();
        for chunk in self.store.snapshot()?.near(&self.scope, centre, RADIUS as u32) {
            self.count(&mut tally, &chunk?)?;
        }
        Ok(tally)
    }

    /// A wide page is spread into an array, since that is what the peers hand out.
    fn lend(&self, chunk: &Chunk, take: impl FnOnce(&[u8])) -> chunkvault::Result<()> {
        let lent = match self.is_wide {
            true => chunk.types().map(|types| take(bytemuck::bytes_of(&types.to_array()))),
            false => chunk.types().and_then(Types::as_bytes).map(|page| take(page)),
        };
        lent.ok_or_else(|| chunkvault::Error::aborted("a page is missing"))
    }

    fn count(&self, tally: &mut Tally, chunk: &Chunk) -> chunkvault::Result<()> {
        self.lend(chunk, |page| tally.add(chunk.at(), page))
    }
}

impl Engine for Vault {
    fn load(&self, world: &World) -> Outcome {
        // As for the peers, pages are encoded ahead, on another thread.
        let (sender, steps) = std::sync::mpsc::sync_channel::<Vec<(Coord, PackedChunk<'_>)>>(2);
        std::thread::scope(|threads| {
            threads.spawn(move || {
                world.in_order().chunks(LOAD_STEP_COLUMNS).try_for_each(|columns| {
                    let chunks = columns.iter().flat_map(|&column| world.chunks_of(column));
                    sender.send(
                        chunks
                            .map(|at| (at, PackedChunk::new().page(world.vault_page(at))))
                            .collect(),
                    )
                })
            });
            self.store.bulk_load(&self.scope, steps.into_iter().flatten(), &Job::new())
        })?;
        Ok(self.store.flush()?)
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        for &at in chunks {
            let chunk = self.store.chunk(&self.scope, at)?.ok_or("a chunk is missing")?;
            self.lend(&chunk, |page| visit(at, page))?;
        }
        Ok(())
    }

    fn area(&self, centre: Coord) -> Outcome<Tally> {
        let (snapshot, area) = (self.store.snapshot()?, Area::around(centre, RADIUS as u32));
        let tallies = snapshot.load(&self.scope, area, |tally, chunk| self.count(tally, chunk))?;
        Ok(tallies.into_iter().fold(Tally::default(), Tally::and))
    }

    fn scan(&self, _: &World) -> Outcome<Tally> {
        let snapshot = self.store.snapshot()?;
        let tallies =
            snapshot.scan(&self.scope, Area::ALL, |tally, chunk| self.count(tally, chunk))?;
        Ok(tallies.into_iter().fold(Tally::default(), Tally::and))
    }

    fn save(&self, world: &World, chunks: &[Coord]) -> Outcome<Duration> {
        let started = Instant::now();
        let commit = self.store.write_as(&Intent::edit().recorded(false), |tx| {
            chunks.iter().try_for_each(|&at| tx.put_page(&self.scope, at, world.vault_page(at)))
        })?;
        let on_the_caller = started.elapsed();
        Ok(commit.wait_durable().map(|()| on_the_caller)?)
    }

    fn settle(&self) -> Outcome {
        Ok(self.store.flush()?)
    }

    fn compact(self: Box<Self>) -> Outcome {
        self.store.close()?;
        Ok(maintenance::compact(self.path, Packing::Unchanged, &options(), &Job::new())
            .map(drop)?)
    }
}
