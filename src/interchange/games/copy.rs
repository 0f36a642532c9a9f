//! Copying voxels, with the blocks turned and converted.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::game::{self, Carried, ChannelRule, Journey, Land, Passage, refusal_at};
use super::height::{Height, check_height};
use super::motion::Motion;
use super::titles;
use super::trip::Trip;
use super::{Allow, Edited, entities, overwritten};
use crate::error::{ErrorKind, Result};
use crate::keys::join_voxel;
use crate::maintenance::VoxelCopy;
use crate::maintenance::copier::{Copier, CopyRules, voxels_with_state};
use crate::maintenance::type_map::{TypeAssigner, TypeMap};
use crate::page::{Within, position_of};
use crate::{
    Chunk, Coord, Job, PAGE_BYTES, Run, Scope, Snapshot, Store, Transaction, TypeInfo, Voxel,
    VoxelBox,
};

/// As [`maintenance::copy_voxels`](crate::maintenance::copy_voxels), but blocks turn with the copy and
/// are converted to the version of the column that they land in. The entities in the box come along
/// under new ids. Land that the game has not generated is left out and listed, on either side.
///
/// ```
/// use chunkvault::games::{self, Allow};
/// use chunkvault::maintenance::VoxelCopy;
/// use chunkvault::{Axis, Job, Run, Store, VoxelBox};
///
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let house = VoxelBox::new([0, 64, 0], [15, 70, 15]);
/// let plan = VoxelCopy::new(&world, house, &world, [32, 64, 0]).turned(Axis::Y, 1);
/// let done = games::copy_voxels(&store.snapshot()?, &store, &plan, Allow::new(), Run::Apply, &Job::new())?;
/// println!("{} entities came along", done.entities);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` for a block that cannot be turned so or converted, that is another game's, or that
/// lands beyond the dimension's height, before anything is written. Else as the store's own call.
pub fn copy_voxels(
    source: &Snapshot,
    target: &Store,
    plan: &VoxelCopy,
    allow: Allow,
    run: Run,
    job: &Job,
) -> Result<Edited> {
    let before = target.snapshot()?;
    plan.admit(&before)?;
    let motion = Motion { original: plan.voxels, placed: plan.placed(), turn: plan.orientation };
    let trip = Trip::new(source, &plan.from, &before, &plan.into, motion, allow)?;
    let party = entities::copies(&trip, &before, &plan.into)?;
    let mut done = trip.copy_blocks(target, &before, plan, run, job)?;
    done.entities = party.records.len() as u64;
    done.states_lost += party.left_out;
    done.revisions.extend(entities::write(source, target, party.records, &plan.intent, run, job)?);
    Ok(done)
}

impl<'a> Trip<'a> {
    pub fn new(
        source: &'a Snapshot,
        from: &'a Scope,
        target: &Snapshot,
        into: &Scope,
        motion: Motion,
        allow: Allow,
    ) -> Result<Self> {
        let origin = titles::of(source, from)?;
        let version = game::newest_in(&*origin, source, from, motion.original.chunks()?)?;
        let journey = Journey { source, from, motion, version };
        let mut game = titles::of_target(source, from, target, into)?;
        game.begin_copy(&journey)?;
        Ok(Self { journey, origin, game, allow })
    }

    /// `None` if the copy leaves that cell of the target out.
    pub fn land(&self, into: Coord) -> Result<Option<Land>> {
        let land = self.game.land(into)?;
        Ok((land != Land::Ungenerated || self.allow.ungenerated).then_some(land))
    }

    fn passage(&self, from: Coord, into: Coord) -> Result<Passage> {
        Ok(Passage { from: self.origin.version(from)?, to: self.game.version(into)? })
    }

    /// Whether a state comes along. If not, and it may not be dropped, that is a refusal.
    pub fn admits(&self, state: &[u8], passage: Passage) -> Result<bool> {
        match self.game.check_state(state, passage) {
            Err(error) if self.allow.drop_state && error.kind() == ErrorKind::InvalidInput => {
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// The state that a voxel of the source has in the copy.
    pub fn carried_state(&self, voxel: &Voxel) -> Option<Vec<u8>> {
        let carried = |state| self.game.carried_state(state, &self.journey.motion);
        voxel.state().map(|state| self.game.turned_state(voxel).unwrap_or_else(|| carried(state)))
    }

    /// Refuses the first block of a part of the source's chunk, if that lands beyond a height.
    pub fn check_height(
        &self,
        chunk: &Chunk,
        part: VoxelBox,
        height: Option<Height>,
        into: Coord,
    ) -> Result<()> {
        let Err(error) = check_height(height, into) else { return Ok(()) };
        let Some((at, name)) = self.first_block(chunk, part)? else { return Ok(()) };
        Err(refusal_at(error, &name, self.journey.motion.voxel(at).unwrap_or(at)))
    }

    /// The place and the name of a voxel other than air in a part of the source's chunk.
    pub fn first_block(&self, chunk: &Chunk, part: VoxelBox) -> Result<Option<([i64; 3], String)>> {
        let mut types = [0; PAGE_BYTES];
        chunk.resolved_types(&mut types);
        let found = Within::of(part, chunk.at()).indices().find(|&index| types[index] != 0);
        let Some(index) = found else { return Ok(None) };
        let info = self.journey.source.type_info(self.journey.from, types[index])?;
        let name = info.map_or_else(|| format!("type {}", types[index]), |info| info.name);
        Ok(Some((join_voxel(chunk.at(), position_of(index)), name)))
    }

    pub fn copy_blocks(
        &self,
        target: &Store,
        before: &Snapshot,
        plan: &VoxelCopy,
        run: Run,
        job: &Job,
    ) -> Result<Edited> {
        let source = self.journey.source;
        let palette = source.palette(&plan.from)?;
        let mut map = TypeMap::new(palette.clone(), TypeAssigner::new(before, &plan.into)?);
        map.target.are_imports_named = self.game.names_its_imports();
        let mut survey = Survey { plan, before, palette, map, rules: Rules::new(self) };
        for chunk in source.chunks(&plan.from, plan.voxels.chunks()?) {
            survey.check(&job.step("checking", 0, 0).and(chunk)?)?;
        }
        let Survey { mut map, rules, .. } = survey;
        let overwritten = overwritten::by_voxels(self, before, &plan.into, job)?;
        let prepare =
            |tx: &mut Transaction<'_>| map.target.save(tx).and(self.game.prepare_copy(tx));
        let painted = Copier::new(source, before, plan, &rules)?.run(target, run, job, prepare)?;
        Ok(Edited { states_lost: overwritten + rules.dropped.len() as u64, ..painted.into() })
    }
}

/// The target's type for each of the source's, where it has been worked out.
struct Table {
    types: Vec<u16>,
    is_known: Vec<bool>,
}

struct Rules<'a> {
    trip: &'a Trip<'a>,
    tables: HashMap<Passage, Table>,
    /// The source's voxels whose state stays behind.
    dropped: HashSet<[i64; 3]>,
}

impl<'a> Rules<'a> {
    fn new(trip: &'a Trip<'a>) -> Self {
        Self { trip, tables: HashMap::default(), dropped: HashSet::default() }
    }
}

impl CopyRules for Rules<'_> {
    fn types(&self, from: Coord, into: Coord) -> Result<&[u16]> {
        let table = self.tables.get(&self.trip.passage(from, into)?);
        let unchecked = || crate::Error::damaged("a chunk can be read, but is not listed");
        Ok(&table.ok_or_else(unchecked)?.types)
    }

    fn takes(&self, from: Coord) -> Result<bool> {
        self.trip.origin.has_terrain(from)
    }

    fn enter(&self, tx: &mut Transaction<'_>, into: Coord) -> Result<Option<Land>> {
        let land = self.trip.land(into)?;
        if land == Some(Land::Ungenerated) {
            self.trip.game.open_land(tx, into)?;
        }
        Ok(land)
    }

    fn state(&self, at: [i64; 3], voxel: &Voxel) -> Result<Option<Vec<u8>>> {
        Ok(self.trip.carried_state(voxel).filter(|_| !self.dropped.contains(&at)))
    }

    fn channel_rule(&self, name: &str) -> ChannelRule {
        self.trip.game.channel_rule(name)
    }

    fn carry_channel(&self, carried: Carried<'_>) -> Result<()> {
        self.trip.game.carry_channel(carried)
    }
}

/// The pass over the source that makes the rules, and finds every refusal.
struct Survey<'a> {
    plan: &'a VoxelCopy,
    before: &'a Snapshot,
    /// The source's.
    palette: BTreeMap<u16, TypeInfo>,
    map: TypeMap,
    rules: Rules<'a>,
}

impl Survey<'_> {
    fn check(&mut self, chunk: &Chunk) -> Result<()> {
        let trip = self.rules.trip;
        let motion = &trip.journey.motion;
        let Some(part) = motion.original.intersection(VoxelBox::of_chunk(chunk.at())) else {
            return Ok(());
        };
        if !trip.origin.has_terrain(chunk.at())? {
            return Ok(());
        }
        let mut types = [0; PAGE_BYTES];
        chunk.resolved_types(&mut types);
        let placed = motion.part(part);
        for into in placed.chunks()?.cells_by_row() {
            let Some(landing) = placed.intersection(VoxelBox::of_chunk(into)) else { continue };
            if trip.land(into)?.is_none() {
                continue;
            }
            let part = motion.origin_of(landing);
            let passage = trip.passage(chunk.at(), into)?;
            trip.check_height(chunk, part, trip.game.height(into)?, into)?;
            self.check_types(chunk.at(), &types, part, passage)?;
            trip.game.check_copy(&trip.journey, chunk, part)?;
            for (at, voxel) in voxels_with_state(chunk, part) {
                let is_admitted = trip.admits(voxel.state().unwrap_or_default(), passage);
                if !is_admitted.map_err(|error| self.refusal(error, voxel.voxel_type(), at))? {
                    self.rules.dropped.insert(at);
                }
            }
        }
        Ok(())
    }

    fn check_types(
        &mut self,
        at: Coord,
        types: &[u16; PAGE_BYTES],
        part: VoxelBox,
        passage: Passage,
    ) -> Result<()> {
        let mut table = self.rules.tables.remove(&passage).unwrap_or_else(|| Table {
            types: (0..=u16::MAX).collect(),
            is_known: vec![false; 1 << 16],
        });
        for index in Within::of(part, at).indices() {
            let kind = types[index];
            if !std::mem::replace(&mut table.is_known[usize::from(kind)], true) {
                table.types[usize::from(kind)] =
                    self.type_for(kind, passage, join_voxel(at, position_of(index)))?;
            }
        }
        self.rules.tables.insert(passage, table);
        Ok(())
    }

    fn type_for(&mut self, given: u16, passage: Passage, at: [i64; 3]) -> Result<u16> {
        let game = &self.rules.trip.game;
        let kind = self.plan.turned_type(given)?;
        let Some(info) = self.palette.get(&kind) else {
            game::check_unnamed(&**game, kind, at)?;
            return self.map.map(self.before, kind);
        };
        // What the host's own function has turned is not turned again.
        let turned = match self.plan.is_turned() && kind == given {
            true => game.turned(&info.name, self.plan.orientation),
            false => Ok(info.name.clone()),
        };
        let name = turned.and_then(|name| game.converted(&name, passage));
        let name = name.map_err(|error| self.refusal(error, given, at))?;
        if name == info.name {
            return self.map.map(self.before, kind);
        }
        self.map.target.assign(self.before, &TypeInfo { name, ..info.clone() }, None)
    }

    fn refusal(&self, error: crate::Error, kind: u16, at: [i64; 3]) -> crate::Error {
        match self.palette.get(&kind) {
            Some(info) => refusal_at(error, &info.name, at),
            None => refusal_at(error, &format!("type {kind}"), at),
        }
    }
}
