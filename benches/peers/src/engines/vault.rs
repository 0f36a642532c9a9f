//! chunkvault, with its defaults: checksums and the change feed are on.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chunkvault::maintenance::{self, Packing};
use chunkvault::{Area, Chunk, Coord, Intent, Job, Options, Page, Result, Scope, Store};

use super::{Engine, MEMORY_BYTES, RADIUS, Visit};
use crate::Outcome;
use crate::world::{Tally, World};

const LOAD_STEP_COLUMNS: usize = 64;

pub struct Vault {
    pub store: Store,
    pub scope: Scope,
    path: PathBuf,
}

pub fn options() -> Options {
    // The full check would warm the system's cache for the rows that need it cold.
    Options::new().memory_budget(MEMORY_BYTES).worker_threads(1).full_check(false)
}

pub fn file(folder: &Path) -> PathBuf {
    folder.join("world.vault")
}

impl Vault {
    pub fn open(folder: &Path, scope: &str) -> Outcome<Self> {
        let store = options().open(file(folder))?;
        Ok(Self { scope: store.scope(scope)?, store, path: file(folder) })
    }
}

fn tally(chunks: impl Iterator<Item = Result<Chunk>>) -> Outcome<Tally> {
    let mut tally = Tally::default();
    for chunk in chunks {
        let chunk = chunk?;
        tally.add(chunk.at(), chunk.page().ok_or("a page is missing")?);
    }
    Ok(tally)
}

impl Engine for Vault {
    fn load(&self, world: &World) -> Outcome {
        // As for the peers, pages are encoded ahead, on another thread.
        let (sender, steps) = std::sync::mpsc::sync_channel::<Vec<(Coord, Page)>>(2);
        std::thread::scope(|threads| {
            threads.spawn(move || {
                world.in_order().chunks(LOAD_STEP_COLUMNS).try_for_each(|columns| {
                    let chunks = columns.iter().flat_map(|&column| world.chunks_of(column));
                    sender.send(chunks.map(|at| (at, Page::new(world.page(at)))).collect())
                })
            });
            steps.into_iter().try_for_each(|pages| {
                self.store
                    .write_as(&Intent::imported(), |tx| {
                        pages
                            .into_iter()
                            .try_for_each(|(at, page)| tx.put_page(&self.scope, at, page))
                    })
                    .map(drop)
            })
        })?;
        Ok(self.store.flush()?)
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        for &at in chunks {
            let chunk = self.store.chunk(&self.scope, at)?.ok_or("a chunk is missing")?;
            visit(at, chunk.page().ok_or("a page is missing")?);
        }
        Ok(())
    }

    fn area(&self, centre: Coord) -> Outcome<Tally> {
        tally(self.store.snapshot()?.near(&self.scope, centre, RADIUS as u32))
    }

    fn scan(&self, _: &World) -> Outcome<Tally> {
        let tallies =
            self.store.snapshot()?.scan(&self.scope, Area::ALL, |tally: &mut Tally, chunk| {
                chunk.page().into_iter().for_each(|page| tally.add(chunk.at(), page));
                Ok(())
            })?;
        Ok(tallies.into_iter().fold(Tally::default(), Tally::and))
    }

    fn save(&self, world: &World, chunks: &[Coord]) -> Outcome<Duration> {
        let started = Instant::now();
        let commit = self.store.write_as(&Intent::edit().recorded(false), |tx| {
            chunks.iter().try_for_each(|&at| tx.put_page(&self.scope, at, world.page(at)))
        })?;
        let on_the_caller = started.elapsed();
        Ok(commit.wait_durable().map(|()| on_the_caller)?)
    }

    fn compact(self: Box<Self>) -> Outcome {
        self.store.close()?;
        Ok(maintenance::compact(self.path, Packing::Unchanged, &options(), &Job::new())
            .map(drop)?)
    }
}
