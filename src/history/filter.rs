use std::fmt::Debug;

use crate::error::Result;
use crate::format::journal::read_chunk_delta;
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::{Brush, ChunkDelta, CommitHeader, Resolved, Selection};
use crate::page::{PAGE_BYTES, Within};
use crate::runtime::Scope;

/// Which recorded edits to list, roll back or purge. Each part narrows it, in any order, also one
/// that is given twice.
///
/// ```
/// # use chunkvault::{Area, HistoryFilter, Store};
/// # let world = Store::in_memory()?.scope("")?;
/// let griefing = HistoryFilter::new().actor(13).area(&world, Area::around([0, 4, 0], 3));
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HistoryFilter {
    /// In order, as are the other lists.
    pub(super) actors: Option<Vec<u64>>,
    pub(super) except_actors: Vec<u64>,
    pub(super) types: Option<Vec<u16>>,
    pub(super) cause: Option<String>,
    pub(crate) since: Option<i64>,
    pub(super) until: Option<i64>,
    pub(crate) scope: Option<Scope>,
    pub(super) area: Option<Area>,
    /// Where the boxes, and the frames of the spheres, overlap.
    pub(super) voxels: Option<VoxelBox>,
    pub(super) spheres: Vec<([i64; 3], u32)>,
    /// Whether two of its parts exclude each other.
    pub(super) is_void: bool,
}

impl HistoryFilter {
    /// Everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// By this actor.
    pub fn actor(self, actor: u64) -> Self {
        self.actors([actor])
    }

    /// By any of these actors.
    pub fn actors(self, actors: impl IntoIterator<Item = u64>) -> Self {
        Self { actors: Some(also_in(self.actors.as_deref(), actors)), ..self }
    }

    /// By none of these actors. A commit that has no actor passes.
    pub fn except_actors(self, actors: impl IntoIterator<Item = u64>) -> Self {
        Self { except_actors: in_order(actors.into_iter().chain(self.except_actors)), ..self }
    }

    /// Of voxels that had or got one of these types. Chunk state and channels are then left out.
    ///
    /// ```
    /// # use chunkvault::{HistoryFilter, Store};
    /// # let (world, tnt, lava, admin) = (Store::in_memory()?.scope("")?, 46, 10, 1);
    /// let near_spawn = HistoryFilter::new().sphere(&world, [0, 64, 0], 50);
    /// let mischief = near_spawn.types([tnt, lava]).except_actors([admin]);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn types(self, types: impl IntoIterator<Item = u16>) -> Self {
        Self { types: Some(also_in(self.types.as_deref(), types)), ..self }
    }

    /// With this cause.
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        self.is_void |= self.cause.as_ref().is_some_and(|other| *other != cause);
        self.cause = Some(cause);
        self
    }

    /// At or after this time, in UTC milliseconds.
    pub fn since(mut self, time: i64) -> Self {
        self.since = self.since.max(Some(time));
        self
    }

    /// At or before this time.
    pub fn until(mut self, time: i64) -> Self {
        self.until = Some(self.until.map_or(time, |other| other.min(time)));
        self
    }

    /// In this scope or a grid that it hosts.
    pub fn scope(self, scope: &Scope) -> Self {
        let is_within = self.scope.as_ref().is_some_and(|own| own.host() == Some(scope));
        if is_within { self } else { self.grid(scope) }
    }

    /// In this grid, which a box is measured in.
    fn grid(mut self, grid: &Scope) -> Self {
        let has_box = self.area.is_some() || self.voxels.is_some();
        let covers = |own: &Scope| own == grid || !has_box && grid.host() == Some(own);
        self.is_void |= !self.scope.as_ref().is_none_or(covers);
        Self { scope: Some(grid.clone()), ..self }
    }

    /// In a box of chunks.
    pub fn area(self, scope: &Scope, area: Area) -> Self {
        let shared = self.area.map_or(Some(area), |own| own.intersection(area));
        let mut filter = self.grid(scope);
        filter.is_void |= shared.is_none();
        Self { area: shared.or(Some(area)), ..filter }
    }

    /// Of one world voxel.
    pub fn voxel(self, scope: &Scope, at: [i64; 3]) -> Self {
        self.voxels(scope, VoxelBox::new(at, at))
    }

    /// In a box of world voxels. A chunk that lies wholly in it is taken whole, with its state.
    pub fn voxels(self, scope: &Scope, voxels: VoxelBox) -> Self {
        let shared = self.voxels.map_or(Some(voxels), |own| own.intersection(voxels));
        let mut filter = self.grid(scope);
        filter.is_void |= shared.is_none();
        Self { voxels: shared.or(Some(voxels)), ..filter }
    }

    /// Within `radius` voxels of a world voxel, as a [brush](Brush::sphere) has it.
    pub fn sphere(mut self, scope: &Scope, centre: [i64; 3], radius: u32) -> Self {
        self.spheres = in_order(self.spheres.into_iter().chain([(centre, radius)]));
        self.voxels(scope, VoxelBox::new(centre, centre).grown(radius))
    }

    /// The voxels of a chunk in its area that its boxes and spheres leave, unless that is all of them.
    pub(super) fn selection_by_place(&self, chunk: Coord) -> Option<Selection> {
        let part = Within::of(self.voxels?, chunk);
        if self.spheres.is_empty() {
            return (part != Within::PAGE).then(|| Selection::of_box(part));
        }
        let mut cover = part.cover();
        for &(centre, radius) in &self.spheres {
            let inside = Brush::sphere(centre, radius).cover(chunk).unwrap_or([false; PAGE_BYTES]);
            cover
                .iter_mut()
                .zip(inside)
                .for_each(|(is_covered, is_inside)| *is_covered &= is_inside);
        }
        cover.contains(&false).then(|| Selection::of_mask(cover))
    }

    /// What it leaves of an entry about a chunk in its area, unless that is the whole chunk.
    pub(super) fn selection(&self, chunk: Coord, delta: &ChunkDelta) -> Option<Selection> {
        let by_place = self.selection_by_place(chunk);
        let Some(types) = &self.types else { return by_place };
        let is_wanted = |value: &Resolved| types.binary_search(&value.voxel.voxel_type()).is_ok();
        let edits = delta.voxel_edits(by_place.as_ref()).into_iter();
        let wanted = edits.filter(|edit| edit.before.iter().chain(&edit.after).any(is_wanted));
        Some(Selection::of_positions(wanted.map(|edit| edit.position)))
    }

    /// Whether it leaves anything of an entry about a chunk in its area.
    pub(super) fn takes_any(&self, chunk: Coord, values: &[u8]) -> Result<bool> {
        if self.voxels.is_none() && self.types.is_none() || values.is_empty() {
            return Ok(true);
        }
        let delta = read_chunk_delta(values)?;
        let Some(only) = self.selection(chunk, &delta) else { return Ok(true) };
        let mut channels = delta.channels.iter().filter(|_| self.types.is_none());
        Ok(!delta.voxel_edits(Some(&only)).is_empty()
            || channels.any(|patch| {
                only.indices().any(|index| patch.before.get(index) != patch.after.get(index))
            }))
    }

    /// Whether the commit is recorded, and has the actor, the cause and the time.
    pub(super) fn matches(&self, header: &CommitHeader) -> bool {
        let is_among =
            |actors: &[u64]| header.actor.is_some_and(|actor| actors.binary_search(&actor).is_ok());
        header.recorded
            && self.actors.as_deref().is_none_or(is_among)
            && !is_among(&self.except_actors)
            && (self.cause.is_none() || self.cause == header.cause)
            && self.since.is_none_or(|since| header.time >= since)
            && self.until.is_none_or(|until| header.time <= until)
    }
}

fn in_order<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    std::collections::BTreeSet::from_iter(items).into_iter().collect()
}

/// The items that are also among the earlier ones, if there are any.
fn also_in<T: Ord>(earlier: Option<&[T]>, items: impl IntoIterator<Item = T>) -> Vec<T> {
    in_order(
        items
            .into_iter()
            .filter(|item| earlier.is_none_or(|earlier| earlier.binary_search(item).is_ok())),
    )
}
