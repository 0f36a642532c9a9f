use crate::keys::Area;
use crate::model::CommitHeader;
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
    pub(super) voxel: Option<[i64; 3]>,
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
        Self { scope: Some(scope.clone()), area: None, voxel: None, ..self }
    }

    /// In a box of chunks.
    pub fn area(self, scope: &Scope, area: Area) -> Self {
        Self { area: Some(area), ..self.scope(scope) }
    }

    /// Of one world voxel.
    pub fn voxel(self, scope: &Scope, at: [i64; 3]) -> Self {
        Self { voxel: Some(at), ..self.scope(scope) }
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
