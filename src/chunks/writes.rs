//! A transaction's reads and writes of chunks.

use std::fmt::Debug;
use std::ops::RangeBounds;
use std::sync::Arc;

use super::cells::voxel_in;
use super::drafting::Visibility::{Noted, Silent};
use super::editor::foldable;
use super::update::ChunkUpdate;
use crate::access::Transaction;
use crate::error::{Error, Result};
use crate::format::{Flag, Table, key};
use crate::keys::{Coord, Position, split_voxel};
use crate::model::{Chunk, Head, Lod, Origin, Voxel};
use crate::page::Page;
use crate::runtime::Scope;

/// A condition on a chunk or a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expect {
    /// It does not exist.
    Absent,
    /// The chunk has this revision, or the record this version.
    At(u64),
}

impl Expect {
    pub(crate) fn check(
        self,
        current: Option<u64>,
        what: impl std::fmt::Display,
        unit: &str,
    ) -> Result<()> {
        let describe = |state: Option<u64>| {
            state.map_or("absent".into(), |number| format!("at {unit} {number}"))
        };
        let expected = match self {
            Self::Absent => None,
            Self::At(number) => Some(number),
        };
        if current == expected {
            return Ok(());
        }
        let message = format_args!("{what} is {}, not {}", describe(current), describe(expected));
        Err(Error::conflict(message).with_current(current))
    }
}

impl Transaction<'_> {
    /// The chunk at a coordinate, with this transaction's writes.
    pub fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        self.peek_grid(scope)?;
        match self.drafts.get(&(scope.number(), at)) {
            Some(draft) if draft.parked.is_none() => Ok(draft.now.clone()),
            Some(_) => self.snapshot.reader(scope)?.load(at),
            None => self.snapshot.chunk(scope, at),
        }
    }

    /// The value at a world voxel coordinate, with this transaction's writes.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| {
    ///     tx.set_voxel(&world, [0, 0, 0], 12)?;
    ///     assert_eq!(tx.voxel(&world, [0, 0, 0])?, Some(12.into()));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        let (at, position) = split_voxel(at)?;
        let chunk = self.chunk(scope, at)?;
        voxel_in(chunk.as_ref(), position, || self.is_generated(scope, chunk.as_ref()))
    }

    /// A chunk's state, with this transaction's writes.
    pub fn chunk_state(&self, scope: &Scope, at: Coord) -> Result<Option<Arc<[u8]>>> {
        let chunk = self.chunk(scope, at)?.filter(|chunk| chunk.head().has_state());
        let state =
            chunk.map(|chunk| self.snapshot.state_at(chunk.head(), chunk.0.home)).transpose();
        state.map_err(|error| error.at_damage(scope.chunk_name(at)))
    }

    /// As [`Snapshot::lods`](crate::Snapshot::lods), with this transaction's writes.
    pub fn lods(
        &self,
        scope: &Scope,
        at: Coord,
        levels: impl RangeBounds<u32>,
    ) -> Result<Vec<Lod>> {
        let Some(chunk) = self.chunk(scope, at)? else { return Ok(Vec::new()) };
        let lods = self.snapshot.lods_at(chunk.head(), chunk.0.home, levels);
        lods.map_err(|error| error.at_damage(scope.chunk_name(at)))
    }

    /// Makes the writes that follow conditional: put `?` after it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let seen = store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?.revision();
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 2))?; // somebody else
    /// let late = store.write(|tx| tx.require(&world, [0, 0, 0], Expect::At(seen)));
    /// assert_eq!(late.unwrap_err().kind(), ErrorKind::Conflict);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict`, with the chunk's [current revision](Error::current).
    pub fn require(&mut self, scope: &Scope, at: Coord, expect: Expect) -> Result<()> {
        let head = self.chunk(scope, at)?.map(|chunk| *chunk.head());
        // Derived values are never a conflict, so a chunk of those alone passes for absent.
        let head = head.filter(|head| head.has_content() || expect == Expect::At(head.revision));
        let current = head.map(|head| head.revision);
        expect.check(current, scope.chunk_name(at), "revision")?;
        self.required.insert((scope.number(), at));
        Ok(())
    }

    /// Replaces a chunk's page and removes its overrides; state, LODs and channels stay. Under
    /// [`Intent::generated`](crate::Intent::generated), a cell's first page keeps the voxels that reached in.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut types = [0; 4096];
    /// types[3 + 16 * 4 + 256 * 5] = 54;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], &types))?;
    /// assert_eq!(store.voxel(&world, [3, 4, 5])?, Some(54.into()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn put_page(&mut self, scope: &Scope, at: Coord, page: impl Into<Page>) -> Result<()> {
        let page = page.into();
        self.attempt(|tx| {
            tx.writable(scope)?;
            let index = tx.draft(scope, at)?;
            // A game's own save of a chunk that has its terrain, which needs nothing of the old page.
            let is_plain = |old: &&Chunk| {
                tx.intent.origin != Origin::Generated
                    && old.is_whole()
                    && old.0.home.grid == scope.number()
            };
            let Some(old) = tx.drafts[index].now.as_ref().filter(is_plain) else {
                return tx.update_chunk(scope, at, ChunkUpdate::new().page(page));
            };
            tx.drafts[index].now = Some(old.0.without_page().into());
            tx.edit_draft(index, scope, at, Noted, |editor| {
                editor.replaced_voxels(false);
                editor.clear_overrides();
                editor.replace_page(Some(page));
                Ok(())
            })
        })
    }

    /// Replaces the parts of a chunk that `update` names.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let update = ChunkUpdate::new().page(&[1; 4096]).state(Some(b"desert"));
    /// store.write(|tx| tx.update_chunk(&world, [0, 0, 0], update))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn update_chunk(
        &mut self,
        scope: &Scope,
        at: Coord,
        mut update: ChunkUpdate,
    ) -> Result<()> {
        self.attempt(|tx| {
            let channels = std::mem::take(&mut update.channels);
            if let Some(page) = update.new_page() {
                if tx.intent.origin == Origin::Generated {
                    tx.note_generator(scope)?;
                }
                tx.keep_terrain(scope, at, page)?;
            }
            if channels.is_empty() || !update.is_blank() {
                tx.edit(scope, at, Noted, |editor| update.apply(scope, editor))?;
            }
            for (channel, page) in channels {
                if channel.scope() != scope {
                    return Err(Error::invalid(format_args!(
                        "{scope} does not have the {channel}"
                    )));
                }
                tx.put_samples(&channel, at, page)?;
            }
            Ok(())
        })
    }

    /// Sets the override at a world voxel coordinate, and leaves the page alone. A voxel without
    /// state clears the state there. For many at once there is [`set_voxels`](Self::set_voxels).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [-7, 64, 12], Voxel::with_state(63, "Keep out")))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_voxel(
        &mut self,
        scope: &Scope,
        at: [i64; 3],
        voxel: impl Into<Voxel>,
    ) -> Result<()> {
        self.attempt(|tx| {
            split_voxel(at)
                .and_then(|(chunk, position)| tx.set_override(scope, chunk, position, voxel))
        })
    }

    /// Sets the override at a position of a chunk, which may lie outside 0 to 15.
    pub fn set_override(
        &mut self,
        scope: &Scope,
        at: Coord,
        position: Position,
        voxel: impl Into<Voxel>,
    ) -> Result<()> {
        let voxel = voxel.into();
        self.attempt(|tx| {
            tx.edit(scope, at, Noted, |editor| {
                editor.changed_voxels(false);
                editor.set_override(position, editor.written_now(voxel))
            })
        })
    }

    /// Removes an override, so that the page shows again. Returns whether there was one.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| {
    ///     tx.put_page(&world, [0, 0, 0], &[1; 4096])?;
    ///     tx.set_override(&world, [0, 0, 0], [3, 4, 5], 54)?;
    ///     tx.clear_override(&world, [0, 0, 0], [3, 4, 5])
    /// })?;
    /// assert_eq!(store.voxel(&world, [3, 4, 5])?, Some(1.into()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clear_override(&mut self, scope: &Scope, at: Coord, position: Position) -> Result<bool> {
        self.attempt(|tx| {
            if tx.chunk(scope, at)?.is_none_or(|chunk| chunk.override_at(position).is_none()) {
                return Ok(false);
            }
            tx.edit(scope, at, Noted, |editor| {
                editor.changed_voxels(false);
                editor.remove_override(position);
                Ok(true)
            })
        })
    }

    /// Sets a chunk's state, or with `None` clears it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_chunk_state(&world, [0, 0, 0], Some(b"swamp")))?;
    /// assert_eq!(store.snapshot()?.chunk_state(&world, [0, 0, 0])?.as_deref(), Some(&b"swamp"[..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_chunk_state(
        &mut self,
        scope: &Scope,
        at: Coord,
        state: Option<&[u8]>,
    ) -> Result<()> {
        self.update_chunk(scope, at, ChunkUpdate::new().state(state))
    }

    /// Sets one LOD level. The chunk keeps its owner.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]))?;
    /// let chunk = store.chunk(&world, [0, 0, 0])?.expect("it is there");
    /// let mesh = Lod::new(1, chunk.head().voxel_revision(), b"triangles");
    /// store.write(|tx| tx.set_lod(&world, [0, 0, 0], &mesh))?;
    /// assert_eq!(store.snapshot()?.lods(&world, [0, 0, 0], 1..)?, [mesh]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_lod(&mut self, scope: &Scope, at: Coord, lod: &Lod) -> Result<()> {
        self.attempt(|tx| tx.edit(scope, at, Noted, |editor| editor.set_lod(lod.level, Some(lod))))
    }

    /// Removes one LOD level, if the chunk has any.
    pub fn remove_lod(&mut self, scope: &Scope, at: Coord, level: u32) -> Result<()> {
        self.attempt(|tx| {
            match tx.chunk(scope, at)?.is_some_and(|chunk| chunk.head().lod_count() > 0) {
                true => tx.edit(scope, at, Noted, |editor| editor.set_lod(level, None)),
                false => Ok(()),
            }
        })
    }

    /// Deletes a chunk with its overrides, state, LODs and channels; records in it stay. Returns whether
    /// there was one.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]))?;
    /// assert!(store.write(|tx| tx.delete_chunk(&world, [0, 0, 0]))?.into_value());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn delete_chunk(&mut self, scope: &Scope, at: Coord) -> Result<bool> {
        self.attempt(|tx| {
            let Some(&head) = tx.chunk_to_write(scope, at)?.map(Chunk::head) else {
                return tx.admit_empty_cell(scope, at).map(|()| false);
            };
            if head.has_content() && !tx.is_bringing_in {
                tx.remember_deletion(scope, at)?;
            }
            // No undo will come back through this.
            if !tx.intent.recorded && head.origin != Origin::Generated && tx.has_flag(Flag::Land) {
                tx.delete(Table::Terrain, key::chunk(scope.number(), at));
            }
            tx.remove_chunk(scope, at, Noted)
        })
    }

    /// Moves the overrides that have no state into the page, where they lose
    /// author and time. No voxel's value changes, nor the head, and the change feed does not show it. Returns how
    /// many moved: none in a chunk without a page.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let folded = store.write(|tx| {
    ///     tx.put_page(&world, [0, 0, 0], &[1; 4096])?;
    ///     tx.set_voxel(&world, [0, 0, 0], 4)?;
    ///     tx.set_voxel(&world, [1, 0, 0], Voxel::with_state(54, "3 torches"))?;
    ///     tx.fold(&world, [0, 0, 0])
    /// })?;
    /// assert_eq!(folded.into_value(), 1); // the chest stays an override
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fold(&mut self, scope: &Scope, at: Coord) -> Result<usize> {
        self.attempt(|tx| {
            let highest = tx.highest_page_type();
            let can_fold = |chunk: Chunk| foldable(&chunk.0, highest).next().is_some();
            match tx.chunk(scope, at)?.is_some_and(can_fold) {
                true => tx.edit(scope, at, Silent, |editor| Ok(editor.fold(highest))),
                false => Ok(0),
            }
        })
    }

    /// A program that may not make pages wide keeps the types above 255 as overrides.
    pub(crate) fn highest_page_type(&self) -> u16 {
        if self.may_use(Flag::WidePages) { u16::MAX } else { u8::MAX.into() }
    }

    /// Sets a chunk's upload time to now, if it is still at the revision that was uploaded, and
    /// returns whether it was. Nothing else moves, and the change feed does not show it.
    pub fn mark_uploaded(&mut self, scope: &Scope, at: Coord, revision: u64) -> Result<bool> {
        self.attempt(|tx| {
            if tx.chunk(scope, at)?.is_none_or(|chunk| chunk.head().revision != revision) {
                return Ok(false);
            }
            tx.edit(scope, at, Silent, |editor| {
                editor.chunk.head.uploaded_at = Some(editor.now());
                Ok(true)
            })
        })
    }

    /// Changes a chunk's origin, owner, times or outside id. An import does this after its other
    /// writes, to keep what it was given.
    pub fn edit_head(
        &mut self,
        scope: &Scope,
        at: Coord,
        change: impl FnOnce(&mut Head),
    ) -> Result<()> {
        self.attempt(|tx| {
            tx.edit(scope, at, Noted, |editor| {
                let Head { id, revision, voxel_revision, contents, .. } = editor.chunk.head;
                let mut changed = editor.chunk.head;
                change(&mut changed);
                editor.chunk.head = Head { id, revision, voxel_revision, contents, ..changed };
                Ok(())
            })
        })
    }
}
