//! Filling and replacing.

use std::fmt::Debug;

use foldhash::HashMap;

use super::game::{self, Game, Land, Passage, Version, refusal_at};
use super::height::check_height;
use super::{Allow, Edited, titles};
use crate::error::Result;
use crate::keys::join_voxel;
use crate::maintenance::TypeAssigner;
use crate::maintenance::copier::voxels_with_state;
use crate::page::position_of;
use crate::{
    Brush, Coord, Intent, Job, PAGE_BYTES, Run, Scope, Snapshot, Store, Transaction, TypeInfo,
    Unpaged, Voxel, VoxelBox,
};

/// What a [`Fill`] writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    /// A type of the scope, with all the properties that its name has.
    Type(u16),
    /// A name, which is added to the palette if need be. Minecraft's may lack `minecraft:` and any
    /// property. A replace takes those from the block that was there, and the rest are the defaults.
    Named(String),
}

impl From<u16> for Block {
    fn from(kind: u16) -> Self {
        Self::Type(kind)
    }
}

impl From<&str> for Block {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

/// What to fill, and with what.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fill {
    scope: Scope,
    brush: Brush,
    block: Block,
    /// Sorted.
    replaced: Option<Vec<u16>>,
    intent: Intent,
}

impl Fill {
    /// Of every voxel under the brush.
    pub fn new(scope: &Scope, brush: impl Into<Brush>, block: impl Into<Block>) -> Self {
        Self {
            scope: scope.clone(),
            brush: brush.into(),
            block: block.into(),
            replaced: None,
            intent: Intent::edit().cause("fill"),
        }
    }

    /// Only where a voxel has one of these types. It keeps what the new block can have of the old.
    pub fn replacing(self, types: &[u16]) -> Self {
        let mut types = types.to_vec();
        types.sort_unstable();
        Self { replaced: Some(types), ..self }
    }

    /// In place of the default, which is a recorded edit with the cause `fill`.
    pub fn intent(self, intent: &Intent) -> Self {
        Self { intent: intent.clone(), ..self }
    }
}

/// Fills or replaces, [in steps](Store::write_in_steps). Land that the game has not generated is left
/// out and listed, and the name is checked against the version of each column.
///
/// ```
/// use chunkvault::games::{self, Allow, Fill};
/// use chunkvault::{Job, Run, Store, VoxelBox};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let floor = Fill::new(&world, VoxelBox::new([0, 64, 0], [9, 64, 9]), "minecraft:stone");
/// assert_eq!(games::fill(&store, &floor, Allow::new(), Run::Apply, &Job::new())?.changed, 100);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` for a block that a column cannot have or that lies beyond its height, and `NotPulled` for an
/// [unknown](crate::Cell::Unknown) cell, before anything is written. Else as [`Store::write_in_steps`].
pub fn fill(store: &Store, plan: &Fill, allow: Allow, run: Run, job: &Job) -> Result<Edited> {
    let snapshot = store.snapshot()?;
    let game = titles::of(&snapshot, &plan.scope)?;
    let mut names = TypeAssigner::new(&snapshot, &plan.scope)?;
    names.are_imports_named = game.names_its_imports();
    let mut filler = Filler { plan, allow, game, names, types: HashMap::default(), states_lost: 0 };
    filler.check(&snapshot, job)?;
    drop(snapshot);
    let step = |tx: &mut Transaction<'_>, part: Brush| filler.step(tx, part);
    let painted = store.write_in_steps(&plan.scope, plan.brush, &plan.intent, run, job, step)?;
    Ok(Edited { states_lost: filler.states_lost, ..painted.into() })
}

struct Filler<'a> {
    plan: &'a Fill,
    allow: Allow,
    game: Box<dyn Game>,
    names: TypeAssigner,
    /// The type to write, by the column's version and the type that it replaces.
    types: HashMap<(Version, Option<u16>), u16>,
    states_lost: u64,
}

/// For each type that a fill writes over in one cell, or `None` for all, the type that it writes.
type Swaps = Vec<(Option<u16>, u16)>;

impl Filler<'_> {
    /// Finds every refusal, so that none comes after the first step.
    fn check(&mut self, snapshot: &Snapshot, job: &Job) -> Result<()> {
        let Fill { scope, brush, .. } = self.plan;
        let Some(bounds) = brush.bounds() else { return Ok(()) };
        let area = snapshot.admit_stepped(scope, bounds)?;
        let may_be_unknown = brush.unpaged != Unpaged::Skip && snapshot.is_partial(scope)?;
        if !may_be_unknown && !self.game.can_refuse() {
            return Ok(());
        }
        for (done, at) in (0..).zip(area.cells_by_row()) {
            job.step("checking", done, area.cell_count() as u64)?;
            if may_be_unknown && brush.cover(at).is_some() {
                snapshot.refuse_unknown(scope, at)?;
            }
            if self.land(at)?.is_some() {
                self.game.check_cell(at)?;
                let swaps = self.swaps(snapshot, at)?;
                self.check_height(at, &swaps)?;
            }
        }
        Ok(())
    }

    /// Air may go beyond the height, so that a generous box can be cleared.
    fn check_height(&self, at: Coord, swaps: &Swaps) -> Result<()> {
        let Some(&(_, kind)) = swaps.iter().find(|&&(_, new)| new != 0) else { return Ok(()) };
        let Err(error) = check_height(self.game.height(at)?, at) else { return Ok(()) };
        let cover = self.plan.brush.cover(at);
        let Some(index) = cover.and_then(|cover| cover.iter().position(|&is_in| is_in)) else {
            return Ok(());
        };
        let place = join_voxel(at, position_of(index));
        Err(refusal_at(error, self.name(kind).unwrap_or_default(), place))
    }

    /// `None` if the cell is left out. A replace has nothing to look for in land that is not there.
    fn land(&self, at: Coord) -> Result<Option<Land>> {
        let land = self.game.land(at)?;
        let is_asked_for = self.allow.ungenerated
            && (self.plan.replaced.is_none() || self.game.has_terrain(at)?);
        Ok((land != Land::Ungenerated || is_asked_for).then_some(land))
    }

    fn swaps(&mut self, snapshot: &Snapshot, at: Coord) -> Result<Swaps> {
        let Fill { scope, brush, replaced, .. } = self.plan;
        let version = self.game.version(at)?;
        if let (None, Some(&kind)) = (replaced, self.types.get(&(version, None))) {
            return Ok(vec![(None, kind)]);
        }
        let Some(cover) = brush.cover(at) else { return Ok(Vec::new()) };
        let mut types = [0; PAGE_BYTES];
        if replaced.is_some() {
            snapshot.chunk(scope, at)?.iter().for_each(|chunk| chunk.resolved_types(&mut types));
        }
        let mut swaps = Swaps::new();
        let mut last = None;
        for index in (0..PAGE_BYTES).filter(|&index| cover[index]) {
            let kind = types[index];
            let old = replaced.is_some().then_some(kind);
            let is_new = last.replace(kind) != Some(kind)
                && replaced.as_ref().is_none_or(|types| types.binary_search(&kind).is_ok())
                && swaps.iter().all(|(known, _)| *known != old);
            if is_new {
                let place = join_voxel(at, position_of(index));
                swaps.push((old, self.type_for(snapshot, version, old, place)?));
            }
        }
        Ok(swaps)
    }

    fn name(&self, kind: u16) -> Option<&str> {
        self.names.palette().get(&kind).map(|info| info.name.as_str())
    }

    fn type_for(
        &mut self,
        snapshot: &Snapshot,
        version: Version,
        old: Option<u16>,
        place: [i64; 3],
    ) -> Result<u16> {
        if let Some(&kind) = self.types.get(&(version, old)) {
            return Ok(kind);
        }
        let (given, name, preferred) = match &self.plan.block {
            Block::Named(text) => {
                let old = old.and_then(|kind| self.name(kind));
                (text.as_str(), self.game.name_for(text, old, version), None)
            }
            &Block::Type(kind) => {
                let Some(given) = self.name(kind) else {
                    game::check_unnamed(&*self.game, kind, place)?;
                    return Ok(*self.types.entry((version, old)).or_insert(kind));
                };
                (given, self.game.converted(given, Passage { from: None, to: version }), Some(kind))
            }
        };
        let name = name.map_err(|error| refusal_at(error, given, place))?;
        let kind = self.names.assign(snapshot, &TypeInfo::new(name, None), preferred)?;
        Ok(*self.types.entry((version, old)).or_insert(kind))
    }

    fn step(&mut self, tx: &mut Transaction<'_>, part: Brush) -> Result<u64> {
        let Some(bounds) = part.bounds() else { return Ok(0) };
        // The cells of a step do not depend on each other.
        let found = tx.snapshot();
        let mut changed = 0;
        for at in bounds.chunks()?.cells_by_row() {
            let brush = part.within(VoxelBox::of_chunk(at));
            let Some(land) = self.land(at)? else {
                tx.skipped.extend(brush.cover(at).map(|_| (self.plan.scope.clone(), at)));
                continue;
            };
            let swaps = self.swaps(&found, at)?;
            let is_sky = land == Land::Generated && brush.unpaged == Unpaged::Skip;
            let brush = if is_sky { brush.unpaged(Unpaged::Keep) } else { brush };
            changed += self.write(tx, at, brush, land, &swaps)?;
        }
        self.names.save(tx).map(|()| changed)
    }

    fn write(
        &mut self,
        tx: &mut Transaction<'_>,
        at: Coord,
        brush: Brush,
        land: Land,
        swaps: &Swaps,
    ) -> Result<u64> {
        let scope = &self.plan.scope;
        let chunk = tx.chunk(scope, at)?;
        let states = chunk.map(|chunk| voxels_with_state(&chunk, VoxelBox::of_chunk(at)));
        if land == Land::Ungenerated && !swaps.is_empty() {
            self.game.open_land(tx, at)?;
        }
        for &(old, new) in swaps {
            let Some(old) = old else { continue };
            if let Some(names) = self.name(old).zip(self.name(new)) {
                self.game.before_replace(tx, brush, old, names.into())?;
            }
        }
        let changed = match swaps[..] {
            [(None, kind)] => {
                self.game.before_fill(tx, brush)?;
                match land {
                    // Air in the sky is no news.
                    Land::Generated => tx.edit_box(scope, brush, |_, types| types.fill(kind))?,
                    _ => tx.fill(scope, brush, kind)?,
                }
            }
            // Also without a swap, since it lists the cells that cannot be looked through.
            _ => tx.edit_box(scope, brush, |_, types| swap(types, swaps))?,
        };
        for (place, old) in states.into_iter().flatten().filter(|_| changed > 0) {
            self.keep_state(tx, place, &old)?;
        }
        Ok(changed)
    }

    /// The store has removed the state if the type changed.
    fn keep_state(&mut self, tx: &mut Transaction<'_>, place: [i64; 3], old: &Voxel) -> Result<()> {
        let scope = &self.plan.scope;
        let Some(new) = tx.voxel(scope, place)?.filter(|new| new.state().is_none()) else {
            return Ok(());
        };
        let names = self.name(old.voxel_type()).zip(self.name(new.voxel_type()));
        let kept = names
            .zip(old.state())
            .filter(|_| self.plan.replaced.is_some())
            .and_then(|((old, new), state)| self.game.state_after_replace(state, old, new));
        match kept {
            Some(state) => {
                tx.set_voxel(scope, place, Voxel::with_state(new.voxel_type(), state))?
            }
            None => self.states_lost += 1,
        }
        Ok(())
    }
}

fn swap(types: &mut [u16], swaps: &Swaps) {
    if swaps.is_empty() {
        return;
    }
    let old = types.to_vec();
    for &(from, to) in swaps {
        for (kind, &old) in types.iter_mut().zip(&old) {
            *kind = if Some(old) == from { to } else { *kind };
        }
    }
}
