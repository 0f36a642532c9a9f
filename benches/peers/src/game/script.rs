//! What a game does, worked out before the clock starts.

use std::collections::{BTreeSet, HashMap};

use chunkvault::{Coord, Position, Record, RuntimeId, Scope, Store};
use fastrand::Rng;

use crate::Outcome;
use crate::world::World;

const TICKS_A_SECOND: usize = 20;
const PLAYER_STATE_BYTES: usize = 200;
const MOB_STATE_BYTES: usize = 64;

pub type Edit = (Coord, Position, u16);

/// One transaction.
pub enum Change {
    /// Kept in the history, with their earlier values.
    Edits { actor: u64, edits: Vec<Edit> },
    /// Only noted in the change feed.
    Saves(Vec<Entity>),
}

#[derive(Clone)]
pub struct Entity {
    pub record: Record,
    /// The chunk that holds it, and that chunk's id.
    pub at: Coord,
    pub holder: RuntimeId,
}

pub struct Script<'a> {
    pub world: &'a World,
    pub scope: &'static str,
    /// What is stored before the game begins.
    pub setup: Change,
    pub ticks: Vec<Vec<Change>>,
}

/// What a store holds of a game.
#[derive(Default, PartialEq)]
pub struct State {
    /// Each with its type and its author.
    pub overrides: HashMap<(Coord, Position), (u16, u64)>,
    /// Each with its holder, its version and its [`body`].
    pub records: HashMap<String, (RuntimeId, u64, Vec<u8>)>,
    pub recorded_commits: usize,
}

/// The fields of a record that no index covers and the games use.
pub fn body(record: &Record) -> Vec<u8> {
    let pose = &record.pose;
    let numbers = [&pose.position[..], &pose.rotation, &pose.velocity].map(bytemuck::cast_slice);
    [numbers[0], numbers[1], numbers[2], &record.state].concat()
}

/// Makes entities and moves them about.
struct Director<'a> {
    world: &'a World,
    scope: Scope,
    rng: Rng,
    /// Only to keep `scope` usable, which names the places.
    _store: Store,
}

impl<'a> Director<'a> {
    fn new(world: &'a World, scope: &str, seed: u64) -> Outcome<Self> {
        let store = Store::in_memory()?;
        Ok(Self { world, scope: store.scope(scope)?, rng: Rng::with_seed(seed), _store: store })
    }

    /// The top chunk of a column within `reach` of `[x, _, z]`.
    fn surface_near(&mut self, [x, _, z]: Coord, reach: i32) -> Coord {
        let last = self.world.side - 1;
        loop {
            let column =
                [x, z].map(|axis| self.rng.i32((axis - reach).max(0)..=(axis + reach).min(last)));
            if let Some(at) = self.world.chunks_of(column).max() {
                return at;
            }
        }
    }

    fn spawn(&mut self, key: String, kind: &str, state_bytes: usize, at: Coord) -> Outcome<Entity> {
        let mut record = Record::new(key, kind);
        record.state = (0..state_bytes).map(|_| self.rng.u8(..)).collect();
        record.place = self.scope.place(at)?;
        Ok(Entity { record, at, holder: self.scope.runtime_id(at)? })
    }

    fn players(&mut self, count: usize) -> Outcome<Vec<Entity>> {
        let player = |number| {
            let at = self.surface_near([0; 3], self.world.side);
            self.spawn(format!("player:{number}"), "Player", PLAYER_STATE_BYTES, at)
        };
        (0..count).map(player).collect()
    }

    fn mobs(&mut self, count: usize, players: &[Entity]) -> Outcome<Vec<Entity>> {
        let mob = |number: usize| {
            let at = self.surface_near(players[number % players.len()].at, 4);
            self.spawn(format!("mob:{number}"), "Mob", MOB_STATE_BYTES, at)
        };
        (0..count).map(mob).collect()
    }

    /// Changes its pose and a little of its state. One time in five it may enter another chunk.
    fn advance(&mut self, entity: &mut Entity) -> Outcome<Entity> {
        if self.rng.u8(..5) == 0 {
            entity.at = self.surface_near(entity.at, 1);
            entity.holder = self.scope.runtime_id(entity.at)?;
            entity.record.place = self.scope.place(entity.at)?;
        }
        entity.record.pose.position = [(); 3].map(|()| 16.0 * self.rng.f32());
        self.rng.fill(&mut entity.record.state[..8]);
        Ok(entity.clone())
    }
}

fn edit_in(at: Coord, rng: &mut Rng) -> Edit {
    (at, [(); 3].map(|()| rng.i16(0..16)), rng.u16(0..200))
}

impl<'a> Script<'a> {
    /// 100 ticks of 2,000 edits over 200 chunks.
    pub fn heavy_edits(world: &'a World, scope: &'static str, seed: u64) -> Self {
        let (chunks, mut rng) = (world.chunks_in(world.in_order()), Rng::with_seed(seed));
        let mut edit = || edit_in(chunks[rng.usize(..200)], &mut rng);
        let tick = |_| vec![Change::Edits { actor: 7, edits: (0..2000).map(|_| edit()).collect() }];
        Self { world, scope, setup: Change::Saves(Vec::new()), ticks: (0..100).map(tick).collect() }
    }

    /// 15 autosaves of the same 2,000 mobs, among 10,000.
    pub fn autosaves(world: &'a World, scope: &'static str, seed: u64) -> Outcome<Self> {
        let mut director = Director::new(world, scope, seed)?;
        let players = director.players(100)?;
        let mut mobs = director.mobs(10_000, &players)?;
        let setup = Change::Saves(mobs.clone());
        let autosave = |_| {
            let awake = mobs.iter_mut().step_by(5).map(|mob| director.advance(mob));
            Ok(vec![Change::Saves(awake.collect::<Outcome<_>>()?)])
        };
        Ok(Self { world, scope, setup, ticks: (0..15).map(autosave).collect::<Outcome<_>>()? })
    }

    /// Players all over the world each change two blocks a second, and are saved every second. The
    /// mobs around them are saved every five. Each tick takes its share of the saves.
    pub fn survival(
        world: &'a World,
        scope: &'static str,
        players: usize,
        mobs: usize,
        seconds: usize,
    ) -> Outcome<Self> {
        let mut director = Director::new(world, scope, 0)?;
        let mut players = director.players(players)?;
        let mut mobs = director.mobs(mobs, &players)?;
        let setup = Change::Saves([&players[..], &mobs].concat());
        let tick = |tick: usize| {
            let (mut changes, mut saves) = (Vec::new(), Vec::new());
            for (actor, player) in (1..).zip(&players) {
                if director.rng.usize(..TICKS_A_SECOND) < 2 {
                    let edits = vec![edit_in(player.at, &mut director.rng)];
                    changes.push(Change::Edits { actor, edits });
                }
            }
            for (entities, period) in
                [(&mut players, TICKS_A_SECOND), (&mut mobs, 5 * TICKS_A_SECOND)]
            {
                for entity in entities.iter_mut().skip(tick % period).step_by(period) {
                    saves.push(director.advance(entity)?);
                }
            }
            changes.push(Change::Saves(saves));
            Ok(changes)
        };
        let ticks = (0..seconds * TICKS_A_SECOND).map(tick).collect::<Outcome<_>>()?;
        Ok(Self { world, scope, setup, ticks })
    }

    /// The game has these in memory before it edits them.
    pub fn edited_chunks(&self) -> BTreeSet<Coord> {
        let edits = self.ticks.iter().flatten().flat_map(|change| match change {
            Change::Edits { edits, .. } => &edits[..],
            Change::Saves(_) => &[],
        });
        edits.map(|&(at, ..)| at).collect()
    }

    pub fn final_state(&self) -> State {
        let mut state = State::default();
        for change in [&self.setup].into_iter().chain(self.ticks.iter().flatten()) {
            match change {
                Change::Edits { actor, edits } => {
                    state.recorded_commits += 1;
                    for &(at, position, voxel) in edits {
                        state.overrides.insert((at, position), (voxel, *actor));
                    }
                }
                Change::Saves(entities) => {
                    for Entity { record, holder, .. } in entities {
                        let version = state.records.get(&record.key).map_or(1, |old| old.1 + 1);
                        state.records.insert(record.key.clone(), (*holder, version, body(record)));
                    }
                }
            }
        }
        state
    }
}
