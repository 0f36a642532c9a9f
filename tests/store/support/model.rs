//! Random operations, done to a store and to a plain model of it. The fuzzer uses this too.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use chunkvault::history::{Reversal, Subject};
use chunkvault::internals::in_smallest_steps;
use chunkvault::scopes::Unplaced;
use chunkvault::{
    Cargo, ChunkUpdate, Element, Error, ErrorKind, HistoryFilter, Intent, Job, Lod, Options, Place,
    Position, Readable, Record, Result, Revert, Run, Snapshot, Store, Transaction, Voxel,
};

use super::bulk;
use super::dice::{Dice, page};
use super::world::{CELLS, PlainPage, PlainRecord, PlainScope, World};

const SCOPES: [&str; 4] = ["", "a", "b/1", "c"];
const RECORDS: [&str; 5] = ["chest", "cart", "ship", "player", "pig"];
const POSITIONS: [Position; 5] =
    [[0, 0, 0], [15, 15, 15], [3, 4, 5], [-1, 16, 0], [i16::MIN, i16::MAX, 7]];

#[derive(Default)]
pub struct Model {
    pub world: World,
    /// The commits that can be undone, each with its time and the world before it.
    undoable: Vec<(u64, i64, World)>,
    clock: Arc<AtomicI64>,
    /// Whether a step may make several commits.
    pub may_take_steps: bool,
    /// Whether the public scope stays the only one.
    pub keeps_to_one_scope: bool,
    /// Whether it has wide pages, channels and brushes.
    pub writes_in_bulk: bool,
    /// Whether the public scope may lack cells, and so refuse a write.
    pub is_partial: bool,
}

impl Model {
    pub fn new() -> Self {
        let mut model = Self::default();
        model.world.scopes.insert(String::new(), PlainScope::default());
        model
    }

    /// Goes on from what a crash or another job left.
    pub fn resume(&mut self, world: World) {
        (self.world, self.undoable) = (world, Vec::new());
    }

    /// What could be undone before still can.
    pub fn renumber(&mut self, new_number: impl Fn(u16) -> u16) {
        let earlier = self.undoable.iter_mut().map(|(_, _, world)| world);
        earlier.chain([&mut self.world]).for_each(|world| world.renumber(&new_number));
    }

    pub fn options(&self) -> Options {
        let clock = self.clock.clone();
        Options::new().clock(move || clock.load(Ordering::Relaxed))
    }

    /// Makes at most one commit unless it may take steps, and returns the revision that shows it.
    pub fn step(&mut self, store: &Store, dice: &mut Dice) -> Result<u64> {
        let (before, cursor) = (self.world.clone(), store.snapshot()?.feed_cursor());
        self.clock.fetch_add(1, Ordering::Relaxed);
        let revision = match dice.below(16) {
            15 | 14 if !self.undoable.is_empty() => self.undo(store, dice)?,
            13 if !self.undoable.is_empty() => self.roll_back(store, dice)?,
            12 | 11 if !self.keeps_to_one_scope => self.change_scope(store, dice)?,
            _ => self.transact(store, dice)?,
        };
        assert_feed_names_changes(
            &store.snapshot()?,
            &cursor,
            &before.as_copied(),
            &self.world.as_copied(),
        )?;
        Ok(revision)
    }

    fn transact(&mut self, store: &Store, dice: &mut Dice) -> Result<u64> {
        let (recorded, aborts) = (dice.below(16) != 15, dice.below(12) == 11);
        let actor = dice.pick(&[None, Some(0), Some(1)]);
        let intent = Intent::edit().actor(actor).recorded(recorded);
        let mut world = self.world.clone();
        let outcome = store.write_as(&intent, |tx| {
            if self.writes_in_bulk && !recorded {
                for (key, plain) in world.scopes.iter_mut().filter(|(_, plain)| !plain.sealed) {
                    let scope = tx.scope(key)?;
                    bulk::import(tx, &scope, plain)?;
                }
            }
            for _ in 0..=dice.below(6) {
                if self.writes_in_bulk && dice.below(5) < 2 {
                    let key = open_scope(&world, dice);
                    let scope = tx.scope(key)?;
                    bulk::change(
                        tx,
                        &scope,
                        world.scopes.get_mut(key).unwrap(),
                        dice,
                        actor.is_some(),
                    )
                } else if dice.below(4) == 3 {
                    change_record(tx, &mut world, dice)
                } else {
                    change_chunk(tx, &mut world, dice)
                }?;
                // A read of the transaction's own rows must not fix them for good.
                if actor == Some(1) {
                    tx.to_snapshot()?;
                }
            }
            if dice.below(8) == 7 {
                world.assert_in(&tx.snapshot())?;
            }
            if aborts { Err(Error::aborted("the game gave up")) } else { Ok(()) }
        });
        let commit = match outcome {
            Err(error)
                if error.kind() == ErrorKind::Aborted
                    || error.kind() == ErrorKind::NotPulled && self.is_partial =>
            {
                return Ok(store.counters().revision);
            }
            outcome => outcome?,
        };
        let before = std::mem::replace(&mut self.world, world);
        let (revision, now) = (commit.revision(), self.clock.load(Ordering::Relaxed));
        if !recorded {
            self.undoable.clear();
        } else if commit.changed() {
            self.undoable.push((revision, now, before));
        }
        Ok(store.counters().revision)
    }

    fn undo(&mut self, store: &Store, dice: &mut Dice) -> Result<u64> {
        let (revision, _, before) = self.undoable.pop().unwrap();
        let outcome = self.revert(store, Revert::undo(&[revision], &Intent::edit()), dice);
        let undone = outcome.or_else(|error| error.reversal().cloned().ok_or(error))?;
        // Cargo that lost its carrier with a dropped scope counts as loaded onto a new one of that key.
        let is_new =
            |key: &str| self.world.records.contains_key(key) && !before.records.contains_key(key);
        let strands_cargo =
            !before.keys_where(|record| is_new(record.place.saved().carrier_key)).is_empty();
        if strands_cargo
            && matches!(undone.conflicts[..], [chunkvault::history::Conflict::Record { .. }, ..])
        {
            self.undoable.clear();
            return Ok(store.counters().revision);
        }
        assert_eq!(undone.conflicts, []);
        self.world = World::read(&store.snapshot()?)?;
        assert_eq!(self.world.by_value(), before.by_value());
        Ok(store.counters().revision)
    }

    fn revert(&self, store: &Store, request: Revert, dice: &mut Dice) -> Result<Reversal> {
        if !self.may_take_steps || dice.below(2) == 0 {
            return store.revert(&request, Run::Apply, &Job::new());
        }
        // It is broken off after some steps, and then taken up again.
        let (request, last, slot) =
            (in_smallest_steps(request), dice.below(4) as u64, Arc::new(OnceLock::<Job>::new()));
        let own = Arc::downgrade(&slot);
        let job = slot.get_or_init(|| {
            Job::with_progress(move |progress| {
                if progress.stage == "reverting" && progress.done > last {
                    own.upgrade().unwrap().get().unwrap().cancel();
                }
            })
        });
        match store.revert(&request, Run::Apply, job) {
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                store.revert(&request, Run::Apply, &Job::new())
            }
            outcome => outcome,
        }
    }

    fn roll_back(&mut self, store: &Store, dice: &mut Dice) -> Result<u64> {
        let (_, time, before) = self.undoable.swap_remove(dice.below(self.undoable.len()));
        self.undoable.clear();
        let done = self.revert(
            store,
            Revert::rollback(&HistoryFilter::new().since(time), &Intent::edit()),
            dice,
        )?;
        assert_eq!(done.conflicts, []);
        self.world = World::read(&store.snapshot()?)?;
        let chunks = |world: &World| {
            world.by_value().scopes.into_values().map(|scope| scope.chunks).collect::<Vec<_>>()
        };
        assert_eq!(chunks(&self.world), chunks(&before));
        Ok(store.counters().revision)
    }

    fn change_scope(&mut self, store: &Store, dice: &mut Dice) -> Result<u64> {
        let (key, other, action) =
            (dice.pick(&SCOPES[1..]), dice.pick(&SCOPES[1..]), dice.below(4));
        let world = &mut self.world;
        let has_instances =
            world.scopes.values().any(|scope| scope.template.as_deref() == Some(key));
        self.undoable.clear();
        store.write(|tx| {
            let Some(scope) = tx.find_scope(key)? else {
                match world.scopes.get(other).filter(|template| template.sealed).cloned() {
                    Some(template) => {
                        let instance =
                            PlainScope { sealed: false, template: Some(other.into()), ..template };
                        world.scopes.insert(key.into(), instance);
                        return tx
                            .scope(other)
                            .and_then(|template| tx.fork(&template, key))
                            .map(drop);
                    }
                    None => world.scopes.insert(key.into(), PlainScope::default()),
                };
                return tx.scope(key).map(drop);
            };
            let plain = world.scopes.get_mut(key).unwrap();
            match action {
                _ if has_instances => {
                    assert_eq!(tx.drop_scope(&scope).unwrap_err().kind(), ErrorKind::Conflict)
                }
                0 => drop_scope(tx, world, key)?,
                1 => tx.unseal(&scope).map(|()| plain.sealed = false)?,
                _ if plain.template.is_none() && plain.chunks.len() > 1 => {
                    tx.seal(&scope).map(|()| plain.sealed = true)?
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(store.counters().revision)
    }
}

fn drop_scope(tx: &mut Transaction<'_>, world: &mut World, key: &str) -> Result<()> {
    let (scope, stored) = (tx.scope(key)?, world.records.clone());
    let is_in_it = |record: &PlainRecord| record.place.saved().scope_key == key;
    if stored.values().any(|record| record.place == Place::nowhere(key)) {
        assert_eq!(tx.drop_scope(&scope).unwrap_err().kind(), ErrorKind::Conflict);
    }
    for (name, record) in stored.iter().filter(|(_, record)| is_in_it(record)) {
        let carriers = std::iter::successors(Some(record), |record| {
            stored.get(record.place.saved().carrier_key)
        });
        let home = carriers.last().unwrap().place.saved().scope_key;
        let is_sealed = world.scopes[key].sealed || world.scopes[home].sealed;
        if home == key || is_sealed {
            world.records.remove(name);
            world.markers.insert(name.clone(), record.epoch);
        } else {
            world.records.get_mut(name).unwrap().place =
                Place::carried(home, record.place.saved().carrier_key);
        }
    }
    // What was carried in goes too, unless a template has it.
    let mut gone = Vec::from_iter(stored.keys().filter(|name| !world.records.contains_key(*name)));
    while let Some(carrier) = gone.pop() {
        for (name, record) in &stored {
            let place = record.place.saved();
            let goes_along = place.carrier_key == carrier
                && !is_in_it(record)
                && !world.scopes[place.scope_key].sealed;
            if goes_along && world.records.remove(name).is_some() {
                world.markers.insert(name.clone(), record.epoch);
                gone.push(name);
            }
        }
    }
    world.scopes.remove(key);
    tx.drop_scope_with(&scope, Unplaced::Delete)
}

fn open_scope(world: &World, dice: &mut Dice) -> &'static str {
    let is_open = |key: &&str| world.scopes.get(*key).is_some_and(|scope| !scope.sealed);
    dice.pick(&SCOPES.into_iter().filter(is_open).collect::<Vec<_>>())
}

fn change_chunk(tx: &mut Transaction<'_>, world: &mut World, dice: &mut Dice) -> Result<()> {
    let (key, at, position) = (open_scope(world, dice), dice.pick(&CELLS), dice.pick(&POSITIONS));
    let (scope, plain, bytes) = (tx.scope(key)?, world.scopes.get_mut(key).unwrap(), dice.bytes());
    let chunks = &mut plain.chunks;
    match dice.below(14) {
        action @ 0..=2 => {
            let voxels = (dice.below(6) != 5).then(|| page(dice.below(256) as u64));
            let update = voxels
                .as_ref()
                .map_or(ChunkUpdate::new().no_page(), |page| ChunkUpdate::new().page(page));
            let chunk = chunks.entry(at).or_default();
            chunk.page = voxels.map(|page| PlainPage(page.map(u16::from).into()));
            chunk.unwritten = Default::default();
            chunk.overrides.retain(|_, _| action == 2);
            tx.update_chunk(
                &scope,
                at,
                if action == 2 { update.keep_overrides() } else { update },
            )?;
        }
        3 => {
            let existed =
                chunks.get_mut(&at).and_then(|chunk| chunk.overrides.remove(&position)).is_some();
            assert_eq!(tx.clear_override(&scope, at, position)?, existed);
        }
        4 => tx
            .set_chunk_state(&scope, at, bytes.as_deref())
            .map(|()| chunks.entry(at).or_default().state = bytes)?,
        5 => match (dice.pick(&[0, 1, u32::MAX]), bytes) {
            (level, Some(data)) => {
                tx.set_lod(&scope, at, &Lod::new(level, 0, &data))?;
                chunks.entry(at).or_default().lods.insert(level, data);
            }
            (level, None) => {
                tx.remove_lod(&scope, at, level)?;
                chunks.entry(at).and_modify(|chunk| drop(chunk.lods.remove(&level)));
            }
        },
        6 => assert_eq!(
            tx.delete_chunk(&scope, at)?,
            chunks.remove(&at).is_some() | plain.light.remove(&at).is_some()
        ),
        7 => tx
            .fold(&scope, at)
            .map(|_| chunks.get_mut(&at).into_iter().for_each(|chunk| chunk.fold()))?,
        8 => tx.set_setting(&scope, "seed", bytes.as_deref()).map(|()| plain.setting = bytes)?,
        _ => {
            let voxel_type = dice.pick(&[0, 1, 2, 255, 256, u16::MAX]);
            let voxel = bytes
                .filter(|state| state.len() != 3)
                .map_or(voxel_type.into(), |state| Voxel::with_state(voxel_type, state));
            chunks.entry(at).or_default().overrides.insert(position, voxel.clone());
            tx.set_override(&scope, at, position, voxel)?;
        }
    }
    Ok(())
}

fn change_record(tx: &mut Transaction<'_>, world: &mut World, dice: &mut Dice) -> Result<()> {
    let (index, scope_key) = (dice.below(RECORDS.len()), open_scope(world, dice));
    let (key, old) = (RECORDS[index], world.records.get(RECORDS[index]));
    if old.is_some_and(|old| world.scopes[old.place.saved().scope_key].sealed) {
        return Ok(());
    }
    // A game that never raised the epoch may use the key again as it is.
    let past_marker = world.markers.get(key).map(|&epoch| epoch + u32::from(epoch > 0));
    let fence = old.map(|old| old.epoch).or(past_marker).unwrap_or(0);
    let epoch = fence.saturating_add_signed(dice.pick(&[0, 0, 0, 1, -1]));
    let outcome = if old.is_some() && dice.below(4) == 3 {
        let has_cargo =
            !world.keys_where(|record| record.place.saved().carrier_key == key).is_empty();
        let deleted = tx.delete_record(key, epoch, Cargo::Refuse).map(|existed| assert!(existed));
        if has_cargo && epoch >= fence {
            assert_eq!(deleted.unwrap_err().kind(), ErrorKind::Conflict);
            return Ok(());
        }
        deleted.map(|()| {
            world.records.remove(key);
            world.markers.insert(key.into(), epoch);
        })
    } else {
        let mut record = Record::new(key, "Thing");
        record.epoch = epoch;
        record.place = match dice.below(6) {
            // A carrier comes later in the list than its cargo, so there is no cycle.
            4 if RECORDS
                .get(index + 1)
                .is_some_and(|carrier| world.records.contains_key(*carrier)) =>
            {
                Place::carried(scope_key, RECORDS[index + 1])
            }
            5 => Place::container(scope_key, dice.pick(&["", "plaza"])),
            _ => tx.scope(scope_key)?.place(dice.pick(&CELLS))?,
        };
        let items: Vec<Vec<u8>> = std::iter::from_fn(|| dice.bytes()).take(4).collect();
        items.iter().for_each(|item| record.list_mut("items").push(Element::new(item.clone())));
        tx.save_record(&record).map(|saved| {
            world.markers.remove(key);
            world.records.insert(key.into(), PlainRecord { place: saved.place, epoch, items });
        })
    };
    assert_eq!(
        outcome.err().map(|error| error.kind()),
        (epoch < fence).then_some(ErrorKind::Fenced)
    );
    Ok(())
}

fn assert_feed_names_changes(
    snapshot: &Snapshot,
    since: &chunkvault::listing::Cursor,
    before: &World,
    after: &World,
) -> Result<()> {
    let mut mirror = before.clone();
    for change in snapshot.changes(since)? {
        match change?.subject {
            Subject::Chunk { scope, at, derived_only, .. } => {
                let (known, now) =
                    (mirror.scopes.get_mut(scope.key()).unwrap(), &after.scopes[scope.key()]);
                known.light.remove(&at);
                known.light.extend(now.light.get(&at).map(|light| (at, light.clone())));
                if !derived_only {
                    known.chunks.remove(&at);
                    known.chunks.extend(now.chunks.get(&at).map(|chunk| (at, chunk.clone())));
                }
            }
            Subject::Record { key, .. } => {
                mirror.records.remove(&key);
                mirror.records.extend(after.records.get(&key).map(|record| (key, record.clone())));
            }
            Subject::Scope { key, .. } => match after.scopes.get(&key) {
                Some(now) => {
                    let known = mirror.scopes.entry(key).or_insert_with(|| now.clone());
                    (known.sealed, known.setting) = (now.sealed, now.setting.clone());
                }
                None => {
                    mirror.scopes.remove(&key);
                    mirror.records.retain(|_, record| record.place.saved().scope_key != key);
                }
            },
            other => panic!("{other:?}"),
        }
    }
    for (key, scope) in &mut mirror.scopes {
        scope.has_generator = after.scopes[key].has_generator;
    }
    assert_eq!(mirror, *after, "the feed leaves out a change");
    Ok(())
}
