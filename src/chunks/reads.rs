//! Reading one chunk.

use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::cells::voxel_in;
use crate::access::Snapshot;
use crate::access::snapshot::GridReader;
use crate::error::Result;
use crate::format::chunk::{read_lod, read_override, read_part, read_state};
use crate::format::{Span, Table, key};
use crate::keys::{Coord, RuntimeId, split_voxel};
use crate::model::{Chunk, ChunkData, Head, Home, Lod, PUBLIC_GRID, Voxel};
use crate::page::Page;
use crate::runtime::Scope;
use crate::storage::Step;

/// What the store knows of a chunk without asking the disk.
#[derive(Clone, Debug)]
pub enum Residence {
    /// Here it is.
    Resident(Chunk),
    /// There is no such chunk.
    Absent,
    /// Only the disk knows. [Prefetch](crate::Store::prefetch) it, and ask again.
    NotLoaded,
}

/// A chunk as its row in `parts` gives it, before its overrides are read.
pub(crate) struct Shell {
    pub at: Coord,
    /// The grid whose row it is: the template's, for a chunk that an instance inherits.
    pub grid: u32,
    pub head: Head,
    pub page: Option<Page>,
}

impl Snapshot {
    /// The chunk at a coordinate.
    pub fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        let reader = self.reader(scope)?;
        reader.resident(scope.number(), at).map_or_else(|| reader.load_and_keep(at), Ok)
    }

    /// The chunk with a runtime id, and its scope.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let nether = store.scope("nether")?;
    /// store.write(|tx| tx.put_page(&nether, [1, 2, 3], &[87; 4096]))?;
    /// let (scope, chunk) = store.snapshot()?.chunk_by_id(nether.runtime_id([1, 2, 3])?)?.expect("it is there");
    /// assert_eq!((scope, chunk.at()), (nether, [1, 2, 3]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn chunk_by_id(&self, id: RuntimeId) -> Result<Option<(Scope, Chunk)>> {
        let Some((scope, at)) = self.locate(id)?.and_then(|found| Some((found.scope, found.at?)))
        else {
            return Ok(None);
        };
        Ok(self.chunk(&scope, at)?.map(|chunk| (scope, chunk)))
    }

    /// As [`Store::voxel`](crate::Store::voxel).
    pub fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        let (at, position) = split_voxel(at)?;
        let chunk = self.chunk(scope, at)?;
        voxel_in(chunk.as_ref(), position, || self.is_generated(scope, chunk.as_ref()))
    }

    /// A chunk's head, without decoding its page or reading its overrides.
    pub fn head(&self, scope: &Scope, at: Coord) -> Result<Option<Head>> {
        let reader = self.reader(scope)?;
        Ok(reader.head(at)?.map(|(head, home)| reader.own_head(at, head, home.grid)))
    }

    /// A chunk's state, if it has any.
    pub fn chunk_state(&self, scope: &Scope, at: Coord) -> Result<Option<Arc<[u8]>>> {
        let Some((head, home)) = self.reader(scope)?.head(at)?.filter(|(head, _)| head.has_state())
        else {
            return Ok(None);
        };
        self.state_at(&head, home).map(Some).map_err(|error| error.at_damage(scope.chunk_name(at)))
    }

    /// Those of a chunk's LODs whose levels are in `levels`, finest first. `..` asks for all.
    pub fn lods(
        &self,
        scope: &Scope,
        at: Coord,
        levels: impl RangeBounds<u32>,
    ) -> Result<Vec<Lod>> {
        let Some((head, home)) = self.reader(scope)?.head(at)? else { return Ok(Vec::new()) };
        self.lods_at(&head, home, levels).map_err(|error| error.at_damage(scope.chunk_name(at)))
    }

    pub(crate) fn state_at(&self, head: &Head, home: Home) -> Result<Arc<[u8]>> {
        if let Some(state) = head.contents.inline.state() {
            return Ok(state.into());
        }
        let state = self.tables.get(Table::Blobs, &key::home(home), read_state)?;
        state.ok_or_else(|| Table::Blobs.damage("the chunk's state is missing"))
    }

    pub(super) fn lods_at(
        &self,
        head: &Head,
        home: Home,
        levels: impl RangeBounds<u32>,
    ) -> Result<Vec<Lod>> {
        let mut lods = Vec::new();
        if head.lod_count() == 0 {
            return Ok(lods);
        }
        let bound = |bound: Bound<&u32>, unbounded| match bound {
            Bound::Included(&level) | Bound::Excluded(&level) => level,
            Bound::Unbounded => unbounded,
        };
        let (first, last) = (bound(levels.start_bound(), 0), bound(levels.end_bound(), u32::MAX));
        self.tables.scan(
            Table::Blobs,
            &Span::through(key::lod(home, first), &key::lod(home, last)),
            |key, row| {
                if let Some(level) = key::parse_blob(key)?.1.filter(|level| levels.contains(level))
                {
                    lods.push(read_lod(level, row)?);
                }
                Ok(Step::Next)
            },
        )?;
        if levels.contains(&0) && levels.contains(&u32::MAX) && lods.len() != head.lod_count() {
            return Err(Table::Blobs.damage("the chunk's LODs are not those that its head counts"));
        }
        Ok(lods)
    }
}

impl GridReader<'_> {
    pub fn resident(&self, grid: u32, at: Coord) -> Option<Option<Chunk>> {
        self.cached.then(|| self.snapshot.core.cache.get((grid, at), self.snapshot.revision()))?
    }

    pub fn keep(&self, grid: u32, at: Coord, chunk: &Option<Chunk>) {
        if self.cached {
            self.snapshot.core.cache.fill([((grid, at), chunk.clone())], self.snapshot.revision());
        }
    }

    pub fn load_and_keep(&self, at: Coord) -> Result<Option<Chunk>> {
        self.load(at).inspect(|chunk| self.keep(self.scope.number(), at, chunk))
    }

    pub fn load(&self, at: Coord) -> Result<Option<Chunk>> {
        check_range(self.scope, at)?;
        let load = || match (self.stored(self.scope.number(), at)?, self.template) {
            (Some(own), _) => Ok(own),
            (None, None) => Ok(None),
            (None, Some(template)) => {
                // Going through the template's entry is what shares its pages among instances.
                let chunk = match self.resident(template, at) {
                    Some(resident) => resident,
                    None => self
                        .stored(template, at)
                        .map(Option::flatten)
                        .inspect(|c| self.keep(template, at, c))?,
                };
                Ok(chunk.map(|chunk| self.own(chunk)))
            }
        };
        load().map_err(|error: crate::Error| error.at_damage(self.scope.chunk_name(at)))
    }

    /// `Some(None)` where an instance has deleted the chunk.
    fn stored(&self, grid: u32, at: Coord) -> Result<Option<Option<Chunk>>> {
        let shell = self
            .snapshot
            .tables
            .get(Table::Parts, &key::chunk(grid, at), |row| self.shell(grid, at, row))?;
        shell.map(|shell| shell.map(|shell| self.complete(shell)).transpose()).transpose()
    }

    /// The head as it is stored, and where the chunk's other rows are.
    pub fn head(&self, at: Coord) -> Result<Option<(Head, Home)>> {
        check_range(self.scope, at)?;
        let Snapshot { core, tables, .. } = self.snapshot;
        if self.cached
            && !tables.has_staged()
            && let Some(resident) = core.cache.peek((self.scope.number(), at), tables.revision())
        {
            return Ok(
                resident.map(|chunk| (Head { id: chunk.0.home.id, ..chunk.0.head }, chunk.0.home))
            );
        }
        for grid in [Some(self.scope.number()), self.template].into_iter().flatten() {
            let read = |row: &[u8]| {
                Ok(read_part(at, row)?.map(|part| (part.head, Home { grid, id: part.head.id })))
            };
            let found = self.snapshot.tables.get(Table::Parts, &key::chunk(grid, at), read);
            if let Some(head) = found.map_err(|error| error.at_damage(self.scope.chunk_name(at)))? {
                return Ok(head);
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn shell(&self, grid: u32, at: Coord, row: &[u8]) -> Result<Option<Shell>> {
        let Some(part) = read_part(at, row)? else { return Ok(None) };
        let page =
            part.page.map(|encoded| self.snapshot.core.uniform_pages.decode(encoded)).transpose();
        Ok(Some(Shell {
            at,
            grid,
            head: part.head,
            page: page.map_err(|error| Table::Parts.damage(error))?,
        }))
    }

    /// Reads the overrides. The result is still the template's chunk if the shell is.
    #[inline]
    pub fn complete(&self, Shell { at, grid, head, page }: Shell) -> Result<Chunk> {
        let mut chunk = ChunkData::new(at, head, Home { grid, id: head.id }, page);
        if head.contents.overrides > 0 {
            // A damaged row may be a neighbour's. The head says whether all of ours were found.
            let mut damage = None;
            let span = Span::prefix(&key::home(chunk.home));
            self.snapshot.tables.scan_past_damage(Table::Overrides, &span, |key, row| {
                match row {
                    Ok(row) => chunk.insert(key::parse_override(key)?.1, read_override(row)?),
                    Err(error) => damage = Some(error),
                }
                chunk.check().map(|()| Step::Next).map_err(|error| Table::Overrides.damage(error))
            })?;
            if chunk.head != head {
                let mismatch = || {
                    Table::Overrides
                        .damage("the chunk's overrides are not those that its head counts")
                };
                return Err(damage.unwrap_or_else(mismatch));
            }
        }
        Ok(chunk.into())
    }

    /// The chunk under the id that it has in this scope.
    pub fn own(&self, mut chunk: Chunk) -> Chunk {
        if chunk.0.home.grid != self.scope.number() {
            let data = Arc::make_mut(&mut chunk.0);
            data.head = self.own_head(data.at, data.head, data.home.grid);
        }
        chunk
    }

    pub fn own_head(&self, at: Coord, mut head: Head, grid: u32) -> Head {
        if grid != self.scope.number() {
            // A tool that lacks the game's geometry can only guess, and is never allowed to store it.
            head.id = self
                .scope
                .runtime_id(at)
                .unwrap_or_else(|_| RuntimeId::hashed(self.scope.key(), at));
        }
        head
    }
}

pub(crate) fn check_range(scope: &Scope, at: Coord) -> Result<()> {
    if scope.number() == PUBLIC_GRID { RuntimeId::of_chunk("", at).map(drop) } else { Ok(()) }
}
