use crate::error::Result;
use crate::format::journal::read_chunk_delta;
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::{Brush, ChunkDelta, CommitHeader, Resolved, Selection};
use crate::page::{PAGE_BYTES, Within};
use crate::store::Scope;

/// Which recorded edits to list, roll back or purge. Each part that is set narrows it.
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
    except_actors: Vec<u64>,
    pub(super) types: Option<Vec<u16>>,
    pub(super) cause: Option<String>,
    pub(crate) since: Option<i64>,
    pub(super) until: Option<i64>,
    pub(crate) scope: Option<Scope>,
    pub(super) area: Option<Area>,
    pub(super) voxels: Option<VoxelBox>,
    sphere: Option<Brush>,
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
        Self { actors: Some(in_order(actors)), ..self }
    }

    /// By none of these actors. A commit that has no actor passes.
    pub fn except_actors(self, actors: impl IntoIterator<Item = u64>) -> Self {
        Self { except_actors: in_order(actors), ..self }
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
        Self { types: Some(in_order(types)), ..self }
    }

    /// With this cause.
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    /// At or after this time, in UTC milliseconds.
    pub fn since(mut self, time: i64) -> Self {
        self.since = Some(time);
        self
    }

    /// At or before this time.
    pub fn until(mut self, time: i64) -> Self {
        self.until = Some(time);
        self
    }

    /// In this scope or a grid that it hosts.
    pub fn scope(self, scope: &Scope) -> Self {
        Self { scope: Some(scope.clone()), area: None, voxels: None, sphere: None, ..self }
    }

    /// In a box of chunks.
    pub fn area(self, scope: &Scope, area: Area) -> Self {
        Self { area: Some(area), ..self.scope(scope) }
    }

    /// Of one world voxel.
    pub fn voxel(self, scope: &Scope, at: [i64; 3]) -> Self {
        self.voxels(scope, VoxelBox::new(at, at))
    }

    /// In a box of world voxels. A chunk that lies wholly in it is taken whole, with its state.
    pub fn voxels(self, scope: &Scope, voxels: VoxelBox) -> Self {
        Self { voxels: Some(voxels), ..self.scope(scope) }
    }

    /// Within `radius` voxels of a world voxel, as a [brush](Brush::sphere) has it.
    pub fn sphere(self, scope: &Scope, centre: [i64; 3], radius: u32) -> Self {
        let sphere = Brush::sphere(centre, radius);
        Self { sphere: Some(sphere), ..self.voxels(scope, sphere.frame) }
    }

    /// What it leaves of an entry about a chunk in its area, unless that is the whole chunk.
    pub(super) fn selection(&self, chunk: Coord, delta: &ChunkDelta) -> Option<Selection> {
        let by_place = match self.sphere {
            Some(sphere) => {
                let cover = sphere.cover(chunk).unwrap_or([false; PAGE_BYTES]);
                cover.contains(&false).then(|| Selection::of_mask(cover))
            }
            None => self
                .voxels
                .map(|voxels| Within::of(voxels, chunk))
                .filter(|&part| part != Within::PAGE)
                .map(Selection::of_box),
        };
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
