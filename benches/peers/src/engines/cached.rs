//! LMDB with LZ4 as a careful studio would use it: behind a cache of decoded pages, and with a
//! thread that encodes and commits behind the tick.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use chunkvault::Coord;
use foldhash::HashMap;
use parking_lot::RwLock;

use super::lmdb::Lmdb;
use super::{Engine, MEMORY_BYTES, OnTwoThreads, Packing, Peer, Visit, in_halves};
use crate::Outcome;
use crate::world::{Tally, World};

const SHARDS: usize = 64;

type Pages = Vec<(Coord, Arc<[u8]>)>;

/// Aligned so that no two locks share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard(RwLock<HashMap<Coord, Entry>>);

struct Entry {
    page: Arc<[u8]>,
    used: AtomicBool,
}

pub struct Cached {
    shards: [Shard; SHARDS],
    disk: Arc<OnTwoThreads<Lmdb>>,
    saves: mpsc::Sender<(Pages, mpsc::Sender<Outcome>)>,
    /// After `saves`, whose end is what stops the thread.
    _writer: Joined,
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        drop(self.0.take().map(JoinHandle::join));
    }
}

fn write(lmdb: &Lmdb, pages: &Pages) -> Outcome {
    let encode = |_, pages: &[(Coord, Arc<[u8]>)]| {
        Packing::Lz4.rows_of(pages.iter().map(|(at, page)| (*at, &**page)))
    };
    match pages.len() {
        1 => lmdb.commit(&[encode(0, pages)], false),
        _ => lmdb.commit(&in_halves(pages, encode), false),
    }
}

impl Cached {
    pub fn open(folder: &Path, scope: &'static str) -> Outcome<Self> {
        let peer = Lmdb::open(folder, scope, Packing::Lz4)?;
        let disk = Arc::new(OnTwoThreads { peer, kept: Default::default() });
        let (saves, queue) = mpsc::channel::<(Pages, mpsc::Sender<Outcome>)>();
        let writers_disk = disk.clone();
        let writer = std::thread::spawn(move || {
            for (pages, reply) in queue {
                drop(reply.send(write(&writers_disk.peer, &pages)));
            }
        });
        let shards = std::array::from_fn(|_| Shard::default());
        Ok(Self { shards, disk, saves, _writer: Joined(Some(writer)) })
    }

    fn shard(&self, [x, y, z]: Coord) -> &RwLock<HashMap<Coord, Entry>> {
        &self.shards[(x + 9 * z + 23 * y) as usize % SHARDS].0
    }

    /// A handle that outlives the lock, as chunkvault's does.
    fn resident(&self, at: Coord) -> Option<Arc<[u8]>> {
        self.shard(at).read().get(&at).map(|entry| {
            if !entry.used.load(Ordering::Relaxed) {
                entry.used.store(true, Ordering::Relaxed);
            }
            entry.page.clone()
        })
    }

    fn keep(&self, at: Coord, page: Arc<[u8]>) {
        let mut shard = self.shard(at).write();
        if shard.len() * page.len() >= MEMORY_BYTES / SHARDS {
            // A page that the writer still holds is not on the disk yet.
            shard.retain(|_, entry| {
                std::mem::take(entry.used.get_mut()) || Arc::strong_count(&entry.page) > 1
            });
        }
        shard.insert(at, Entry { page, used: true.into() });
    }
}

impl Engine for Cached {
    fn load(&self, world: &World) -> Outcome {
        self.disk.load(world)
    }

    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        for &at in chunks {
            match self.resident(at) {
                Some(page) => visit(at, &page),
                None => self.disk.read(thread, &[at], &mut |at, page| {
                    self.keep(at, page.into());
                    visit(at, page);
                })?,
            }
        }
        Ok(())
    }

    fn area(&self, centre: Coord) -> Outcome<Tally> {
        self.disk.area(centre)
    }

    fn scan(&self, world: &World) -> Outcome<Tally> {
        self.disk.scan(world)
    }

    fn save(&self, world: &World, chunks: &[Coord]) -> Outcome<Duration> {
        let (started, (reply, outcome)) = (Instant::now(), mpsc::channel());
        let copy = |&at: &Coord| {
            let page = Arc::<[u8]>::from(world.page(at));
            self.keep(at, page.clone());
            (at, page)
        };
        self.saves.send((chunks.iter().map(copy).collect(), reply))?;
        let on_the_caller = started.elapsed();
        outcome.recv()?.map(|()| on_the_caller)
    }

    fn settle(&self) -> Outcome {
        self.disk.settle()
    }

    fn compact(self: Box<Self>) -> Outcome {
        let disk = self.disk.clone();
        drop(self);
        Arc::into_inner(disk).ok_or("the writer is still running")?.peer.compact()
    }
}
