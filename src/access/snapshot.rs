use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::format::{Table, key};
use crate::modes::Access;
use crate::runtime::{Core, Scope};
use crate::storage::Tables;

/// The whole store at one revision. It holds up no writer, and is cheap to take and to clone.
///
/// While a snapshot or one of its listings lives, the file cannot reuse the space of what has
/// changed since. Keep it for a job, not for good.
///
/// Any read can fail with `Damaged`, `Io` or `Closed`, and one that takes a scope with `NotFound`
/// if the scope was dropped, or `InvalidInput` if it belongs to another store.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) core: Arc<Core>,
    pub(crate) tables: Tables,
    /// False where a transaction's own changes make the cache wrong for it, or where it is not to be filled.
    pub(crate) cached: bool,
}

/// A snapshot, and a scope that has been found fit to read from it.
#[derive(Clone, Copy)]
pub(crate) struct GridReader<'a> {
    pub snapshot: &'a Snapshot,
    pub scope: &'a Scope,
    pub template: Option<u32>,
    pub cached: bool,
}

impl Snapshot {
    /// The most that a copy of this store may allow.
    pub(crate) fn access(&self) -> Access {
        self.core.engine.source().path().map_or(Access::ANY, Access::of)
    }

    /// The revision of the last commit that it shows.
    pub fn revision(&self) -> u64 {
        self.tables.revision()
    }

    pub(crate) fn reader<'a>(&'a self, scope: &'a Scope) -> Result<GridReader<'a>> {
        // A handle knows only roughly when its scope was dropped, so there the rows alone decide.
        let is_past = self.tables.is_save_point();
        scope.admit(&self.core.scopes, if is_past { 0 } else { self.revision() })?;
        let template = scope.identity().template;
        if self.cached && scope.known_from() <= self.revision() {
            return Ok(GridReader { snapshot: self, scope, template, cached: true });
        }
        // The snapshot may be older than the scope, which is then empty in it.
        let exists = self.has_grid(scope.number())?;
        if !exists && scope.known_from() <= self.revision() {
            return Err(scope.dropped());
        }
        Ok(GridReader {
            snapshot: self,
            scope,
            template: template.filter(|_| exists),
            cached: false,
        })
    }

    pub(crate) fn has_grid(&self, number: u32) -> Result<bool> {
        self.tables.contains(Table::Grids, &key::grid(number))
    }
}

impl Core {
    pub fn snapshot(self: &Arc<Self>) -> Result<Snapshot> {
        Ok(Snapshot { core: self.clone(), tables: self.engine.tables()?, cached: true })
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("revision", &self.revision()).finish_non_exhaustive()
    }
}

impl GridReader<'_> {
    /// Work with this reader, for another thread to do.
    pub fn task<T, W: FnOnce(&GridReader<'_>) -> T>(
        &self,
        work: W,
    ) -> impl FnOnce() -> T + use<T, W> {
        let (snapshot, scope, template, cached) =
            (self.snapshot.clone(), self.scope.clone(), self.template, self.cached);
        move || work(&GridReader { snapshot: &snapshot, scope: &scope, template, cached })
    }
}
