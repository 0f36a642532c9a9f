//! The contestants, behind one interface.

mod cached;
mod fjall;
mod lmdb;
mod packing;
mod redb;
mod region;
mod rocksdb;
pub mod sqlite;
pub mod vault;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use chunkvault::{Coord, RuntimeId};

use crate::Outcome;
use crate::world::{Column, Tally, World, columns_around};
use packing::Packing;
use vault::Vault;

/// For each engine that has a cache of its own.
pub const MEMORY_BYTES: usize = 256 << 20;
pub const RADIUS: i32 = 8;
/// A bulk load goes in steps of this many columns, which is some 8,000 chunks.
const LOAD_STEP_COLUMNS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Chunkvault,
    Sqlite,
    LmdbLz4,
    LmdbRaw,
    RocksDb,
    Fjall,
    Redb,
    Region,
    LmdbOurCodec,
    LmdbCached,
    LogOff,
}

impl Kind {
    pub const ALL: [Self; 11] = [
        Self::Chunkvault,
        Self::Sqlite,
        Self::LmdbLz4,
        Self::LmdbRaw,
        Self::RocksDb,
        Self::Fjall,
        Self::Redb,
        Self::Region,
        Self::LmdbOurCodec,
        Self::LmdbCached,
        Self::LogOff,
    ];
    pub const PEERS: &[Self] = &[
        Self::Sqlite,
        Self::LmdbLz4,
        Self::LmdbRaw,
        Self::RocksDb,
        Self::Fjall,
        Self::Redb,
        Self::Region,
        Self::LmdbCached,
    ];
    pub const COMPRESSING: &[Self] =
        &[Self::Sqlite, Self::LmdbLz4, Self::RocksDb, Self::Fjall, Self::Redb, Self::Region];

    pub fn name(self) -> &'static str {
        [
            "chunkvault",
            "SQLite+zstd",
            "LMDB+LZ4",
            "LMDB raw",
            "RocksDB+LZ4",
            "fjall+LZ4",
            "redb+LZ4",
            "region+zlib",
            "LMDB+our codec",
            "LMDB+cache",
            "log off",
        ][self as usize]
    }

    pub fn open(
        self,
        folder: &Path,
        scope: &'static str,
        is_wide: bool,
    ) -> Outcome<Box<dyn Engine>> {
        let ours = if is_wide { Packing::OursWide } else { Packing::Ours };
        Ok(match self {
            Self::Chunkvault => Box::new(Vault::open(&vault::options(), folder, scope, is_wide)?),
            Self::LogOff => Box::new(Vault::open(&vault::without_log(), folder, scope, is_wide)?),
            Self::LmdbCached => Box::new(cached::Cached::open(folder, scope)?),
            Self::Sqlite => on_two_threads(sqlite::Sqlite::open(folder, scope)?),
            Self::LmdbLz4 => on_two_threads(lmdb::Lmdb::open(folder, scope, Packing::Lz4)?),
            Self::LmdbRaw => on_two_threads(lmdb::Lmdb::open(folder, scope, Packing::Raw)?),
            Self::LmdbOurCodec => on_two_threads(lmdb::Lmdb::open(folder, scope, ours)?),
            Self::RocksDb => on_two_threads(rocksdb::RocksDb::open(folder, scope)?),
            Self::Fjall => on_two_threads(fjall::Fjall::open(folder, scope)?),
            Self::Redb => on_two_threads(redb::Redb::open(folder, scope)?),
            Self::Region => on_two_threads(region::Regions::open(folder, is_wide)),
        })
    }
}

pub trait Engine: Sync {
    /// Writes the whole world, and returns when it is durable and out of any log.
    fn load(&self, world: &World) -> Outcome;
    /// Reads chunks one by one, on the calling thread, which is thread 0 or 1.
    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome;
    /// Brings the pages around a chunk into memory, in any order, and keeps them.
    fn area(&self, centre: Coord) -> Outcome<Tally>;
    fn scan(&self, world: &World) -> Outcome<Tally>;
    /// Returns when the chunks are durable, with the time for which the caller could not go on.
    fn save(&self, world: &World, chunks: &[Coord]) -> Outcome<Duration>;
    /// Finishes all that saves have put off: checkpoints and compactions.
    fn settle(&self) -> Outcome;
    /// Closes the store, and leaves its files as small as it can make them.
    fn compact(self: Box<Self>) -> Outcome;
}

pub type Visit<'a> = &'a mut dyn FnMut(Coord, &[u8]);
pub type Rows = Vec<(u64, Vec<u8>)>;

/// What differs between the peers. `thread` is 0 or 1.
trait Peer: Sync {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows;
    /// Commits durably. `is_load` if the rows are new, and above all that are stored.
    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome;
    /// Empties the log, if there is one.
    fn checkpoint(&self) -> Outcome {
        Ok(())
    }
    fn await_compactions(&self) -> Outcome {
        Ok(())
    }
    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome;
    fn read_columns(
        &self,
        thread: usize,
        columns: &[Column],
        heights: RangeInclusive<i32>,
        visit: Visit<'_>,
    ) -> Outcome;
    /// These columns follow one another in the order of the keys.
    fn scan(&self, thread: usize, columns: &[Column], visit: Visit<'_>) -> Outcome;
    fn compact(self) -> Outcome;
}

/// In a hashed scope the peers keep what chunkvault does: a table from a chunk's id to its place.
fn directory_rows(scope: &str, rows: &[Rows]) -> Outcome<Vec<(u64, u64)>> {
    let keys = rows.iter().flatten().filter(|_| !scope.is_empty());
    let mut ids = keys
        .map(|(key, _)| Ok((RuntimeId::of_chunk(scope, crate::world::coordinate(*key))?.0, *key)))
        .collect::<Outcome<Vec<_>>>()?;
    ids.sort_unstable();
    Ok(ids)
}

/// Gives a peer the second thread that chunkvault has.
struct OnTwoThreads<P> {
    peer: P,
    /// The pages of the areas that were loaded, which chunkvault keeps in its cache.
    kept: Mutex<Vec<Vec<Box<[u8]>>>>,
}

fn on_two_threads(peer: impl Peer + 'static) -> Box<dyn Engine> {
    Box::new(OnTwoThreads { peer, kept: Mutex::default() })
}

fn in_halves<I: Sync, T: Send>(items: &[I], work: impl Fn(usize, &[I]) -> T + Sync) -> [T; 2] {
    let (first, second) = items.split_at(items.len() / 2);
    std::thread::scope(|threads| {
        let second = threads.spawn(|| work(1, second));
        [work(0, first), second.join().expect("the second thread panicked")]
    })
}

impl<P: Peer> Engine for OnTwoThreads<P> {
    fn load(&self, world: &World) -> Outcome {
        let (sender, steps) = mpsc::sync_channel(1);
        std::thread::scope(|threads| {
            threads.spawn(move || {
                world.in_order().chunks(LOAD_STEP_COLUMNS).try_for_each(|columns| {
                    let encode =
                        |_, columns: &[Column]| self.peer.encode(world, &world.chunks_in(columns));
                    sender.send(in_halves(columns, encode))
                })
            });
            steps.into_iter().try_for_each(|rows| self.peer.commit(&rows, true))
        })?;
        self.peer.checkpoint()
    }

    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        self.peer.read(thread, chunks, visit)
    }

    fn area(&self, centre: Coord) -> Outcome<Tally> {
        let [first, second] = in_halves(&columns_around(centre, RADIUS), |thread, columns| {
            let (mut tally, mut kept) = (Tally::default(), Vec::new());
            let mut keep = |at, page: &[u8]| {
                tally.add(at, page);
                kept.push(Box::<[u8]>::from(page));
            };
            self.peer
                .read_columns(thread, columns, centre[1] - RADIUS..=centre[1] + RADIUS, &mut keep)
                .map(|()| (tally, kept))
        });
        let ((first, a), (second, b)) = (first?, second?);
        self.kept.lock().expect("no thread has panicked").extend([a, b]);
        Ok(first.and(second))
    }

    fn scan(&self, world: &World) -> Outcome<Tally> {
        let [first, second] = in_halves(world.in_order(), |thread, columns| {
            let mut tally = Tally::default();
            self.peer.scan(thread, columns, &mut |at, page| tally.add(at, page)).map(|()| tally)
        });
        Ok(first?.and(second?))
    }

    fn save(&self, world: &World, chunks: &[Coord]) -> Outcome<Duration> {
        let started = Instant::now();
        match chunks.len() {
            1 => self.peer.commit(&[self.peer.encode(world, chunks)], false)?,
            _ => self
                .peer
                .commit(&in_halves(chunks, |_, chunks| self.peer.encode(world, chunks)), false)?,
        }
        Ok(started.elapsed())
    }

    fn settle(&self) -> Outcome {
        self.peer.checkpoint()?;
        self.peer.await_compactions()
    }

    fn compact(self: Box<Self>) -> Outcome {
        self.peer.compact()
    }
}

/// The first and the last place of some columns that are in the order of the keys.
fn span(columns: &[Column]) -> [Coord; 2] {
    let ([x, z], [last_x, last_z]) = (columns[0], columns[columns.len() - 1]);
    [[x, -128, z], [last_x, 127, last_z]]
}

fn column_spans(
    columns: &[Column],
    heights: RangeInclusive<i32>,
) -> impl Iterator<Item = [Coord; 2]> {
    columns.iter().map(move |&[x, z]| [[x, *heights.start(), z], [x, *heights.end(), z]])
}
