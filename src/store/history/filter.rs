use crate::keys::{Area, Coord, VoxelBox};
use crate::model::CommitHeader;
use crate::page::Within;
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
    pub(super) actor: Option<u64>,
    pub(super) cause: Option<String>,
    pub(crate) since: Option<i64>,
    pub(super) until: Option<i64>,
    pub(crate) scope: Option<Scope>,
    pub(super) area: Option<Area>,
    pub(super) voxels: Option<VoxelBox>,
}

impl HistoryFilter {
    /// Everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// By this actor.
    pub fn actor(mut self, actor: u64) -> Self {
        self.actor = Some(actor);
        self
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
        Self { scope: Some(scope.clone()), area: None, voxels: None, ..self }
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

    /// Whether the commit is recorded, and has the actor, the cause and the time.
    pub(super) fn matches(&self, header: &CommitHeader) -> bool {
        header.recorded
            && (self.actor.is_none() || self.actor == header.actor)
            && (self.cause.is_none() || self.cause == header.cause)
            && self.since.is_none_or(|since| header.time >= since)
            && self.until.is_none_or(|until| header.time <= until)
    }
}

/// The part of a chunk that a filter's box of voxels leaves, unless that is the whole chunk.
pub(super) fn part_wanted(voxels: Option<VoxelBox>, chunk: Coord) -> Option<Within> {
    voxels.map(|voxels| Within::of(voxels, chunk)).filter(|&part| part != Within::PAGE)
}
