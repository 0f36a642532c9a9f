//! A world of real terrain, and a game of 100 players in it.

use std::time::{Duration, Instant};

use chunkvault::chunks::PackedChunk;
use chunkvault::{Commit, Coord, Intent, Job, Record, Result, Scope, Store};

use crate::terrain::{Terrain, Voxels};

pub const TICK: Duration = Duration::from_millis(50);
const PLAYERS: usize = 100;
const MOBS: usize = 2000;
const TICKS_A_SECOND: usize = 20;

/// 8 chunks high, 64 wide, and as long as it takes.
pub struct World<'a> {
    pages: Vec<&'a Voxels>,
    pub chunks: usize,
}

impl<'a> World<'a> {
    pub fn new(terrain: &'a Terrain, chunks: usize) -> Self {
        Self { pages: terrain.columns.iter().flatten().map(|(_, page)| page).collect(), chunks }
    }

    pub fn place(index: usize) -> Coord {
        [index / 8 % 64, index % 8, index / 512].map(|axis| axis as i32)
    }

    pub fn page(&self, index: usize) -> &'a Voxels {
        self.pages[index % self.pages.len()]
    }

    pub fn load(&self, store: &Store) -> Result<Scope> {
        let chunk = |index| (Self::place(index), PackedChunk::new().page(self.page(index)));
        let scope = store.scope("")?;
        store.bulk_load(&scope, (0..self.chunks).map(chunk), &Job::new())?;
        store.flush().map(|()| scope)
    }
}

/// Each player changes two blocks a second, and is saved once a second. Each mob is saved every five.
pub struct Game {
    store: Store,
    scope: Scope,
    homes: Vec<Coord>,
    rng: fastrand::Rng,
    ticks: usize,
}

impl Game {
    pub fn new(store: &Store, world: &World<'_>) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(3);
        let homes = (0..PLAYERS).map(|_| World::place(rng.usize(..world.chunks))).collect();
        Ok(Self { store: store.clone(), scope: store.scope("")?, homes, rng, ticks: 0 })
    }

    /// Returns its last commit.
    pub fn tick(&mut self) -> Result<Commit> {
        let Self { store, scope, homes, rng, ticks } = self;
        *ticks += 1;
        let due = |count: usize, period: usize| (*ticks % period..count).step_by(period);
        for player in due(PLAYERS, TICKS_A_SECOND / 2) {
            let (at, kind) =
                (homes[player].map(|axis| i64::from(axis) * 16 + rng.i64(0..32)), rng.u16(..256));
            store.write_as(&Intent::edit().actor(player as u64), |tx| {
                tx.set_voxel(scope, at, kind)
            })?;
        }
        let players = due(PLAYERS, TICKS_A_SECOND).map(|number| ("Player", number, 200));
        let mobs = due(MOBS, 5 * TICKS_A_SECOND).map(|number| ("Mob", number, 64));
        store.write_as(&Intent::edit().recorded(false), |tx| {
            for (kind, number, bytes) in players.chain(mobs) {
                let ([x, y, z], mut record) =
                    (homes[number % PLAYERS], Record::new(format!("{kind}:{number}"), kind));
                record.place = scope.place([x + i32::from(rng.u8(..12) == 0), y, z])?;
                record.state = (0..bytes).map(|_| rng.u8(..)).collect();
                tx.save_record(&record)?;
            }
            Ok(())
        })
    }

    /// Plays in real time. Returns the seconds of each tick.
    pub fn play(&mut self, mut goes_on: impl FnMut(usize) -> bool) -> Result<Vec<f64>> {
        let mut times = Vec::new();
        while goes_on(times.len()) {
            let started = Instant::now();
            self.tick()?;
            times.push(started.elapsed().as_secs_f64());
            std::thread::sleep(TICK.saturating_sub(started.elapsed()));
        }
        Ok(times)
    }
}

pub fn p99(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * 99 / 100]
}
