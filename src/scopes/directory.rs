//! From a runtime id back to its place, and the guard against two places with one id.

use std::fmt::{self, Debug};

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::format::grid::{read_directory, write_directory, write_place};
use crate::format::{Span, Table, key};
use crate::keys::{Coord, RuntimeId};
use crate::model::{PUBLIC_GRID, Part};
use crate::runtime::Scope;
use crate::runtime::id_filter::IdFilter;
use crate::runtime::ledger::KnownIds;
use crate::storage::Step;

/// Reading so many rows of the directory holds other writers up for a few milliseconds.
const MAX_LEARNED_ROWS: usize = 1 << 15;

/// A place that has a runtime id: a chunk, or a named part of a scope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The scope, or the hosted grid.
    pub scope: Scope,
    /// The runtime id.
    pub id: RuntimeId,
    /// A chunk's part id, or a named part's name.
    pub part_id: String,
    /// The coordinate, for a chunk.
    pub at: Option<Coord>,
}

impl Location {
    pub(crate) fn new(scope: Scope, part: Part, id: RuntimeId) -> Self {
        let (part_id, at) = match part {
            Part::Chunk(at) => (scope.part_id(at).to_string(), Some(at)),
            Part::Named(name) => (name, None),
        };
        Self { scope, id, part_id, at }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at {
            Some(at) => self.scope.chunk_name(at).fmt(f),
            None => write!(f, "part {:?} of {}", self.part_id, self.scope),
        }
    }
}

/// The public chunk that has this id, if any can.
fn public_chunk(id: RuntimeId) -> Option<Coord> {
    Some(id.unpack()).filter(|&at| RuntimeId::packed(at) == Some(id))
}

impl Snapshot {
    /// The place with this id, if it holds a chunk or was [registered](Transaction::register).
    /// Saving a record in a place registers it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let nether = store.scope("nether")?;
    /// let id = store.write(|tx| tx.register(&nether, [1, 2, 3]))?.into_value();
    /// assert_eq!(store.snapshot()?.locate(id)?.and_then(|found| found.at), Some([1, 2, 3]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn locate(&self, id: RuntimeId) -> Result<Option<Location>> {
        let find = || {
            if let Some((grid, part)) = self.directory_row(id)?
                && let Some(scope) = self.scope_by_number(grid)?
            {
                return Ok(Some(Location::new(scope, part, id)));
            }
            match public_chunk(id) {
                Some(at) if self.tables.contains(Table::Parts, &key::chunk(PUBLIC_GRID, at))? => {
                    Ok(self
                        .scope_by_number(PUBLIC_GRID)?
                        .map(|public| Location::new(public, Part::Chunk(at), id)))
                }
                _ => Ok(None),
            }
        };
        find().map_err(|error: Error| error.at_damage(id.container_id()))
    }

    /// It may be that of a grid which was dropped and is not swept yet.
    pub(crate) fn directory_row(&self, id: RuntimeId) -> Result<Option<(u32, Part)>> {
        self.tables.get(Table::Directory, &key::directory(id), read_directory)
    }
}

impl Transaction<'_> {
    /// Makes a chunk's id [resolve](Snapshot::locate) until its scope is dropped, whether or not
    /// the chunk exists.
    pub fn register(&mut self, scope: &Scope, at: Coord) -> Result<RuntimeId> {
        self.attempt(|tx| {
            if tx.grid(scope)?.planar && at[1] != 0 {
                return Err(Error::invalid(format_args!(
                    "{} does not exist: the grid is planar",
                    scope.chunk_name(at)
                )));
            }
            let id = scope.runtime_id(at)?;
            tx.register_place(scope, &Part::Chunk(at), id).map(|()| id)
        })
    }

    /// As [`register`](Self::register), for a named part such as `interior`.
    pub fn register_part(&mut self, scope: &Scope, name: &str) -> Result<RuntimeId> {
        self.attempt(|tx| {
            tx.grid(scope)?;
            let id = scope.id_of_part(name)?;
            tx.register_place(scope, &Part::Named(name.into()), id).map(|()| id)
        })
    }

    pub(crate) fn register_place(
        &mut self,
        scope: &Scope,
        part: &Part,
        id: RuntimeId,
    ) -> Result<()> {
        let key = key::place(scope.number(), part);
        if self.snapshot.tables.contains(Table::Places, &key)? {
            return Ok(());
        }
        self.put(Table::Places, key, |out| write_place(out, id));
        self.claim(scope, part, id)?;
        self.enter_in_directory(scope, part, id);
        Ok(())
    }

    fn enter_in_directory(&mut self, scope: &Scope, part: &Part, id: RuntimeId) {
        let key = key::directory(id);
        if let KnownIds::All(filter) = &mut self.ledger.ids {
            filter.insert(&key);
        }
        self.put(Table::Directory, key, |out| write_directory(out, scope.number(), part));
    }

    /// Before many new chunks: from now on most ids are known to be free without a read.
    pub(crate) fn learn_directory(&mut self) {
        if !matches!(self.ledger.ids, KnownIds::NotAsked) {
            return;
        }
        let mut filter = IdFilter::new(self.snapshot.core.options.id_filter_bytes());
        // The transaction may have deleted a row, and may yet fail.
        let is_read =
            [&self.snapshot.tables.without_staged(), &self.snapshot.tables].iter().all(|tables| {
                let mut rows = 0;
                let scanned = tables.scan(Table::Directory, &Span::all(), |key, _| {
                    filter.insert(key);
                    rows += 1;
                    Ok(if rows < MAX_LEARNED_ROWS { Step::Next } else { Step::Stop })
                });
                // Damage is for the lookups to report.
                scanned.is_ok() && rows < MAX_LEARNED_ROWS
            });
        self.ledger.ids = if is_read { KnownIds::All(filter) } else { KnownIds::Nothing };
    }

    /// The place in a live grid that the directory has for this id.
    pub(crate) fn claimant(&mut self, id: RuntimeId) -> Result<Option<(u32, Part)>> {
        if matches!(&self.ledger.ids, KnownIds::All(filter) if !filter.may_have(&key::directory(id)))
        {
            return Ok(None);
        }
        match self.snapshot.directory_row(id)? {
            Some((grid, part)) => Ok(self.grid_by_number(grid)?.map(|_| (grid, part))),
            None => Ok(None),
        }
    }

    /// Takes an id for a place, unless another place has it.
    pub(crate) fn claim(&mut self, scope: &Scope, part: &Part, id: RuntimeId) -> Result<()> {
        let is_public = scope.number() == PUBLIC_GRID;
        let mut holder = self.claimant(id)?;
        if let Some(at) = public_chunk(id).filter(|_| holder.is_none() && !is_public)
            && self.has_public_chunk(at)?
        {
            holder = Some((PUBLIC_GRID, Part::Chunk(at)));
        }
        match holder {
            Some((grid, held)) if grid == scope.number() && held == *part => Ok(()),
            Some((grid, held)) => {
                let other = self.snapshot.scope_by_number(grid)?.ok_or_else(|| scope.dropped())?;
                let (ours, theirs) = (
                    Location::new(scope.clone(), part.clone(), id),
                    Location::new(other, held, id),
                );
                Err(Error::new(
                    ErrorKind::IdClash,
                    format_args!("{ours} would have the id {id}, which {theirs} has"),
                ))
            }
            None if is_public => Ok(()),
            None => {
                self.enter_in_directory(scope, part, id);
                self.adopt_records(scope, part, id)
            }
        }
    }

    fn has_public_chunk(&mut self, at: Coord) -> Result<bool> {
        if let Some(draft) = self.drafts.get(&(PUBLIC_GRID, at)) {
            return Ok(draft.exists());
        }
        let has_any = self.grid_by_number(PUBLIC_GRID)?.is_some_and(|public| public.chunks > 0);
        Ok(has_any && self.snapshot.tables.contains(Table::Parts, &key::chunk(PUBLIC_GRID, at))?)
    }

    /// Gives a deleted chunk's id back, unless its place is registered.
    pub(crate) fn release(&mut self, scope: &Scope, at: Coord, id: RuntimeId) -> Result<()> {
        let place = key::place(scope.number(), &Part::Chunk(at));
        if scope.number() != PUBLIC_GRID && !self.snapshot.tables.contains(Table::Places, &place)? {
            self.delete(Table::Directory, key::directory(id));
        }
        Ok(())
    }
}
