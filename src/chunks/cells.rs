//! Which [`Cell`] a coordinate is: what a scope knows, and whether it has a generator.

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Flag;
use crate::keys::{Area, Coord, Position};
use crate::model::{Cell, Chunk, Grid, Voxel};
use crate::runtime::Scope;

/// Past this many the oldest is forgotten, which only makes its empty cells unknown again.
const MAX_KNOWN_AREAS: usize = 256;

impl Snapshot {
    /// As [`Store::cell`](crate::Store::cell).
    pub fn cell(&self, scope: &Scope, at: Coord) -> Result<Cell> {
        let chunk = self.chunk(scope, at)?;
        if self.is_generated(scope, chunk.as_ref())? {
            return Ok(Cell::Generated);
        }
        let is_unknown = !has_content(chunk.as_ref()) && self.is_unknown_if_empty(scope, at)?;
        Ok(if is_unknown { Cell::Unknown } else { Cell::Ungenerated })
    }

    pub(crate) fn is_generated(&self, scope: &Scope, chunk: Option<&Chunk>) -> Result<bool> {
        let Some(Chunk(chunk)) = chunk else { return Ok(false) };
        // The scope's row makes no difference to any other, and so is seldom read.
        Ok(chunk.is_generated(chunk.has_sparse_page() && self.has_generator(scope)?))
    }

    pub(crate) fn has_generator(&self, scope: &Scope) -> Result<bool> {
        Ok(self.grid_of(scope)?.is_some_and(|grid| grid.has_generator))
    }

    /// Whether the store may lack some of a grid. A partial scope may lack any of its hosted grids.
    pub(crate) fn is_partial(&self, scope: &Scope) -> Result<bool> {
        let is_partial =
            |scope| Ok::<_, Error>(self.grid_of(scope)?.is_some_and(|grid| grid.partial));
        Ok(is_partial(scope)? || scope.host().map_or(Ok(false), is_partial)?)
    }

    /// Whether the cell is [`Cell::Unknown`], without reading its chunk.
    pub(crate) fn is_unknown(&self, scope: &Scope, at: Coord) -> Result<bool> {
        let has_content = self.head(scope, at)?.is_some_and(|head| head.has_content());
        Ok(!has_content && self.is_unknown_if_empty(scope, at)?)
    }

    pub(crate) fn is_unknown_if_empty(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.is_partial(scope)?
            && !self.known_areas(scope)?.iter().any(|area| area.contains(at))
            && !self.has_sync_mark(scope, at)?)
    }

    /// The boxes of which a partial scope has everything.
    pub(crate) fn known_areas(&self, scope: &Scope) -> Result<Vec<Area>> {
        Ok(self.grid_of(scope)?.map(|grid| grid.known).unwrap_or_default())
    }

    pub(crate) fn knows_all(&self, scope: &Scope, area: Area) -> Result<bool> {
        for at in area.cells() {
            if self.is_unknown(scope, at)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` in a snapshot that is older than the scope.
    fn grid_of(&self, scope: &Scope) -> Result<Option<Grid>> {
        self.grid(scope.number()).map_err(|error| error.at_damage(scope))
    }

    /// The one refusal of all writes to an unknown cell.
    pub(crate) fn refuse_unknown(&self, scope: &Scope, at: Coord) -> Result<()> {
        if self.is_unknown(scope, at)? { Err(not_pulled(scope, at)) } else { Ok(()) }
    }
}

impl Transaction<'_> {
    /// As [`Store::cell`](crate::Store::cell), with this transaction's writes.
    pub fn cell(&self, scope: &Scope, at: Coord) -> Result<Cell> {
        let chunk = self.chunk(scope, at)?;
        self.cell_of(scope, at, chunk.as_ref())
    }

    pub(crate) fn cell_of(&self, scope: &Scope, at: Coord, chunk: Option<&Chunk>) -> Result<Cell> {
        if self.is_generated(scope, chunk)? {
            return Ok(Cell::Generated);
        }
        let is_unknown = !has_content(chunk) && self.is_unknown_if_empty(scope, at)?;
        Ok(if is_unknown { Cell::Unknown } else { Cell::Ungenerated })
    }

    pub(crate) fn is_generated(&self, scope: &Scope, chunk: Option<&Chunk>) -> Result<bool> {
        let has_generator = self.has_generator(scope)?;
        Ok(chunk.is_some_and(|chunk| chunk.0.is_generated(has_generator)))
    }

    /// Notes whether the store holds only some of what a remote holds of this scope. In a partial
    /// scope a cell without a chunk is [unknown](Cell::Unknown) until it is pulled or
    /// [marked in sync](Self::mark_in_sync), and a push removes nothing but what was deleted here.
    ///
    /// The grids that a partial scope hosts count as partial too, until you say otherwise of each.
    pub fn set_partial(&mut self, scope: &Scope, partial: bool) -> Result<()> {
        self.attempt(|tx| {
            let grid = tx.grid(scope)?;
            if grid.partial != partial || !grid.known.is_empty() {
                let grid = tx.grid_mut(scope)?;
                grid.partial = partial;
                grid.known.clear();
            }
            if partial { Ok(()) } else { tx.know_area(scope, Area::ALL) }
        })
    }

    /// Notes that a partial scope has all that there is in a box. A program that may not store
    /// this leaves the box's empty cells unknown.
    pub(crate) fn know_area(&mut self, scope: &Scope, area: Area) -> Result<()> {
        if !self.is_partial(scope)? || !self.may_use(Flag::Land) {
            return Ok(());
        }
        let covers = |outer: Area, inner: Area| outer.intersection(inner) == Some(inner);
        if self.grid(scope)?.known.iter().any(|&known| covers(known, area)) {
            return Ok(());
        }
        let known = &mut self.grid_mut(scope)?.known;
        known.retain(|&known| !covers(area, known));
        known.push(area);
        known.drain(..known.len().saturating_sub(MAX_KNOWN_AREAS));
        self.set_flag(Flag::Land)
    }

    /// Says whether a generator will fill the scope's empty land. The first
    /// [`generate_page`](Self::generate_page) says so by itself, so call this only to say it
    /// earlier, or to make a finished map of the scope, in which what is not written is 0.
    ///
    /// # Errors
    /// `FlagNotAllowed` for the flag `land`.
    pub fn set_has_generator(&mut self, scope: &Scope, has_generator: bool) -> Result<()> {
        self.attempt(|tx| {
            if tx.grid(scope)?.has_generator != has_generator {
                tx.writable(scope)?;
                tx.grid_mut(scope)?.has_generator = has_generator;
                tx.set_flag(Flag::Land)?;
            }
            Ok(())
        })
    }

    /// A generator has shown itself. Where that may not be stored, the handle remembers it.
    pub(crate) fn note_generator(&mut self, scope: &Scope) -> Result<()> {
        if self.may_use(Flag::Land) {
            return self.set_has_generator(scope, true);
        }
        scope.note_generator(true);
        Ok(())
    }

    pub(crate) fn has_generator(&self, scope: &Scope) -> Result<bool> {
        let is_stored = self.peek_grid(scope)?.has_generator;
        Ok(is_stored || scope.has_generator() && !self.may_use(Flag::Land))
    }

    /// An instance knows what its template knows, and has its generator.
    pub(crate) fn inherit_cells(&mut self, template: &Scope, instance: &Scope) -> Result<()> {
        let template = self.grid(template)?.clone();
        let own = self.grid_mut(instance)?;
        own.partial = template.partial;
        own.known = template.known;
        own.has_generator = template.has_generator;
        Ok(())
    }

    /// Runs writes that bring whole chunks from where they are known, such as a pull's. Those alone
    /// may go into unknown cells.
    pub(crate) fn bringing_in<T>(
        &mut self,
        writes: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let earlier = std::mem::replace(&mut self.is_bringing_in, true);
        let outcome = writes(self);
        self.is_bringing_in = earlier;
        outcome
    }

    /// The check that every write passes before it makes a chunk, or content in one that has none.
    pub(crate) fn admit_empty_cell(&mut self, scope: &Scope, at: Coord) -> Result<()> {
        if !self.is_bringing_in && self.is_unknown_if_empty(scope, at)? {
            return Err(not_pulled(scope, at));
        }
        Ok(())
    }

    /// As the snapshot's, which does not have this transaction's changes to the grids yet.
    pub(super) fn is_unknown_if_empty(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.is_partial(scope)?
            && !self.peek_grid(scope)?.known.iter().any(|area| area.contains(at))
            && !self.snapshot.has_sync_mark(scope, at)?)
    }

    fn is_partial(&self, scope: &Scope) -> Result<bool> {
        Ok(self.peek_grid(scope)?.partial
            || scope.host().is_some() && self.peek_grid(scope.root())?.partial)
    }
}

pub(crate) fn has_content(chunk: Option<&Chunk>) -> bool {
    chunk.is_some_and(|chunk| chunk.head().has_content())
}

/// A voxel's value in its cell: in a generated one, what nobody has written is 0.
pub(crate) fn voxel_in(
    chunk: Option<&Chunk>,
    position: Position,
    is_generated: impl FnOnce() -> Result<bool>,
) -> Result<Option<Voxel>> {
    match chunk.and_then(|chunk| chunk.voxel(position)) {
        None if is_generated()? => Ok(Some(0.into())),
        found => Ok(found),
    }
}

fn not_pulled(scope: &Scope, at: Coord) -> Error {
    let message = format_args!(
        "{} is not here, and a write would replace what the remote has there; pull it first, or mark {scope} as whole if there is no more of it",
        scope.chunk_name(at)
    );
    Error::new(ErrorKind::NotPulled, message)
}
