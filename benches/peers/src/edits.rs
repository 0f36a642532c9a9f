//! 2,000 voxel edits a tick over 200 resident chunks, with history.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chunkvault::{Coord, HistoryFilter, Intent, Position, RuntimeId, Scope, Store, internals};

use crate::Outcome;
use crate::engines::{sqlite, vault};
use crate::workloads::timed;
use crate::world::World;

const TICKS: usize = 100;
const TICK: Duration = Duration::from_millis(50);
const STALL: Duration = Duration::from_secs(5);

type Edit = (Coord, Position, i16);

pub struct Game<'a> {
    world: &'a World,
    scope: &'static str,
    chunks: Vec<Coord>,
    ticks: Vec<Vec<Edit>>,
}

impl<'a> Game<'a> {
    pub fn new(world: &'a World, scope: &'static str, mut rng: fastrand::Rng) -> Self {
        let chunks: Vec<Coord> =
            world.in_order().iter().flat_map(|&column| world.chunks_of(column)).take(200).collect();
        let mut edit =
            || (chunks[rng.usize(..200)], [(); 3].map(|()| rng.i16(0..16)), rng.i16(0..200));
        let ticks = (0..TICKS).map(|_| (0..2000).map(|_| edit()).collect()).collect();
        Self { world, scope, chunks, ticks }
    }

    fn outcome(&self) -> HashMap<(Coord, Position), i16> {
        self.ticks.iter().flatten().map(|&(at, position, voxel)| ((at, position), voxel)).collect()
    }

    fn prepare(&self, store: &Store) -> Outcome<Scope> {
        let scope = store.scope(self.scope)?;
        store.write_as(&Intent::generated(), |tx| {
            self.chunks.iter().try_for_each(|&at| tx.put_page(&scope, at, self.world.page(at)))
        })?;
        Ok(store.flush().map(|()| scope)?)
    }

    /// Seconds a tick, with the ticks back to back and the last awaited until it is durable.
    pub fn on_chunkvault(&self, folder: &Path) -> Outcome<f64> {
        let store = vault::options().open(vault::file(folder))?;
        let scope = self.prepare(&store)?;
        let (seconds, ()) = timed(|| {
            self.ticks.iter().try_for_each(|edits| tick(&store, &scope, edits))?;
            Ok(store.flush()?)
        })?;
        store.close()?;
        let store = vault::options().open(vault::file(folder))?;
        let (scope, mut is_right) = (
            store.scope(self.scope)?,
            store.snapshot()?.commits(&HistoryFilter::new().actor(7)).count() == TICKS,
        );
        for ((at, position), voxel) in self.outcome() {
            is_right &= store.chunk(&scope, at)?.and_then(|chunk| chunk.voxel(position))
                == Some(voxel.into());
        }
        if is_right { Ok(seconds / TICKS as f64) } else { Err("an edit is wrong".into()) }
    }

    /// The 99th percentile of the time that a tick takes, at 20 ticks a second.
    pub fn slowest_tick(&self, folder: &Path, stall: bool) -> Outcome<f64> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(folder.join("stalling.vault"))?;
        let disk = Arc::new(StallingDisk { file, stalls: false.into() });
        let store = internals::open_disk(&vault::options(), disk.clone())?;
        let (scope, mut times) = (self.prepare(&store)?, Vec::new());
        disk.stalls.store(stall, Ordering::Relaxed);
        for edits in &self.ticks {
            let started = Instant::now();
            tick(&store, &scope, edits)?;
            times.push(started.elapsed());
            std::thread::sleep(TICK.saturating_sub(started.elapsed()));
        }
        times.sort_unstable();
        Ok(store.close().map(|()| times[TICKS * 99 / 100 - 1].as_secs_f64())?)
    }

    /// The same tables and indexes. As in chunkvault, the earlier values come from memory, and the
    /// journal has one entry for each chunk of a tick.
    pub fn on_sqlite(&self, folder: &Path) -> Outcome<f64> {
        let mut connection = sqlite::connect(folder)?;
        connection.execute_batch(
            "CREATE TABLE heads (id INTEGER PRIMARY KEY, revision, updated, owner);
             CREATE TABLE overrides (id, position, type, author, time, written, PRIMARY KEY (id, position)) WITHOUT ROWID;
             CREATE TABLE commits (revision INTEGER PRIMARY KEY, time, actor);
             CREATE INDEX commits_by_actor ON commits (actor, revision);
             CREATE TABLE journal (revision, id, edits BLOB, PRIMARY KEY (revision, id)) WITHOUT ROWID;
             CREATE INDEX journal_by_chunk ON journal (id, revision);",
        )?;
        let ids: HashMap<Coord, i64> = self
            .chunks
            .iter()
            .map(|&at| Ok((at, RuntimeId::of_chunk(self.scope, at)?.0.cast_signed())))
            .collect::<Outcome<_>>()?;
        let mut resident: HashMap<i64, [i16; 4096]> =
            ids.iter().map(|(&at, &id)| (id, self.world.page(at).map(i16::from))).collect();
        let time = 1_790_000_000_000_i64;
        let (seconds, ()) = timed(|| {
            for (revision, edits) in (1_i64..).zip(&self.ticks) {
                let (transaction, mut by_chunk) =
                    (connection.transaction()?, BTreeMap::<i64, Vec<_>>::new());
                edits.iter().for_each(|&(at, [x, y, z], voxel)| {
                    by_chunk.entry(ids[&at]).or_default().push((x + 16 * y + 256 * z, voxel))
                });
                let mut set = transaction
                    .prepare_cached("INSERT OR REPLACE INTO overrides VALUES (?, ?, ?, 7, ?, ?)")?;
                for (id, edits) in by_chunk {
                    let (voxels, mut values) =
                        (resident.get_mut(&id).ok_or("a chunk is missing")?, Vec::new());
                    for (index, voxel) in edits {
                        set.execute((id, index, voxel, time, revision))?;
                        values.extend(
                            [index, std::mem::replace(&mut voxels[index as usize], voxel), voxel]
                                .map(i16::to_le_bytes)
                                .as_flattened(),
                        );
                    }
                    transaction
                        .prepare_cached("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, 7)")?
                        .execute((id, revision, time))?;
                    transaction
                        .prepare_cached("INSERT INTO journal VALUES (?, ?, ?)")?
                        .execute((revision, id, values))?;
                }
                drop(set);
                transaction
                    .prepare_cached("INSERT INTO commits VALUES (?, ?, 7)")?
                    .execute((revision, time))?;
                transaction.commit()?;
            }
            Ok(())
        })?;
        let stored: (usize, i64) =
            connection
                .query_row("SELECT count(*), sum(type) FROM overrides", [], |row| row.try_into())?;
        let expected = self.outcome();
        if stored == (expected.len(), expected.into_values().map(i64::from).sum()) {
            Ok(seconds / TICKS as f64)
        } else {
            Err("an edit is wrong".into())
        }
    }
}

fn tick(store: &Store, scope: &Scope, edits: &[Edit]) -> chunkvault::Result<()> {
    let set = |tx: &mut chunkvault::Transaction<'_>| {
        edits
            .iter()
            .try_for_each(|&(at, position, voxel)| tx.set_override(scope, at, position, voxel))
    };
    store.write_as(&Intent::edit().actor(7), set).map(drop)
}

/// A file, one of whose syncs takes five seconds.
struct StallingDisk {
    file: File,
    stalls: AtomicBool,
}

impl internals::Disk for StallingDisk {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(out, offset)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn sync(&self) -> io::Result<()> {
        if self.stalls.swap(false, Ordering::Relaxed) {
            std::thread::sleep(STALL);
        }
        self.file.sync_data()
    }
}
