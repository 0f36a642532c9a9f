//! A chunk while a transaction changes it, and the steps that all chunk writes are made of.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::format::chunk::{DELETED, read_lod, write_lod, write_override, write_part, write_state};
use crate::format::journal::write_chunk_delta;
use crate::format::{Key, Table, Writer, key};
use crate::keys::{Coord, Position};
use crate::limits::check_limit;
use crate::model::{
    Blob, Chunk, ChunkData, ChunkDelta, Entry, Head, Home, Intent, Lod, Origin, Override, Part,
    Values,
};
use crate::page::{PAGE_BYTES, Page, codec, index_of};
use crate::storage::{Deferred, Layer};
use crate::store::{Scope, Snapshot, Transaction};

const USUAL_HEAD_BYTES: usize = 48;

pub(crate) struct Draft {
    scope: Scope,
    at: Coord,
    before: Option<Chunk>,
    pub now: Option<Chunk>,
    pub is_changed: bool,
    /// Whether it was marked as in sync with a remote since it was last changed.
    pub is_marked: bool,
    row_is_stale: bool,
    has_new_page: bool,
    /// Whether the template has a chunk here, which a deletion must hide.
    hides_template: bool,
    /// What the journal is to say. A fold, a mark or an eviction leaves it empty.
    notes: Option<Notes>,
}

#[derive(Default)]
struct Notes {
    touched: Vec<Position>,
    page_written: bool,
    state: Option<Values<Blob>>,
    old_lods: BTreeMap<u32, Option<Lod>>,
}

impl Draft {
    /// Returns the row if its page is still to be encoded, which the caller's thread is spared.
    pub fn flush(&mut self, rows: &mut Layer, row: &mut Writer) -> Option<Deferred> {
        self.row_is_stale = false;
        let (at, key) = (self.at, key::chunk(self.scope.number(), self.at));
        let is_new_page = std::mem::take(&mut self.has_new_page);
        match self.now.as_mut().map(|chunk| Arc::make_mut(&mut chunk.0)) {
            Some(ChunkData { head, page: Some(page), .. }) if is_new_page && !page.is_encoded() => {
                let (head, page) = (*head, page.clone());
                let deferred = Deferred::new(PAGE_BYTES + size_of::<Head>(), move || {
                    codec::with_encoded(page.voxels(), |encoded| {
                        let mut row = Writer(Vec::with_capacity(USUAL_HEAD_BYTES + encoded.len()));
                        write_part(&mut row, at, &head, Some(encoded));
                        row.0
                    })
                });
                rows.put_deferred(Table::Parts, key, deferred.clone());
                return Some(deferred);
            }
            Some(ChunkData { head, page, .. }) => {
                row.0.clear();
                write_part(row, at, head, page.as_mut().map(Page::encoded));
                rows.put(Table::Parts, key, &row.0);
            }
            None if self.hides_template => rows.put(Table::Parts, key, DELETED),
            None => rows.delete(Table::Parts, key),
        }
        None
    }
}

/// A chunk that exists and has rows of its own, open for changes.
pub(crate) struct Editor<'a> {
    pub chunk: &'a mut ChunkData,
    /// `None` for a change that the journal does not hear of.
    notes: Option<&'a mut Notes>,
    is_new: bool,
    has_new_page: &'a mut bool,
    snapshot: &'a mut Snapshot,
    row: &'a mut Writer,
    written_bytes: &'a mut usize,
    intent: &'a Intent,
    now: i64,
}

/// Whether a change moves the chunk's revision and enters the journal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Visibility {
    Noted,
    Silent,
}

impl Transaction<'_> {
    /// The index of the chunk's draft.
    fn draft(&mut self, scope: &Scope, at: Coord) -> Result<usize> {
        if let Some(index) = self.drafts.get_index_of(&(scope.number(), at)) {
            return Ok(index);
        }
        let reader = self.snapshot.reader(scope)?;
        let before = reader.resident(scope.number(), at).map_or_else(|| reader.load(at), Ok)?;
        let draft = Draft {
            scope: scope.clone(),
            at,
            now: before.clone(),
            before,
            is_changed: false,
            is_marked: false,
            row_is_stale: false,
            has_new_page: false,
            hides_template: false,
            notes: None,
        };
        Ok(self.drafts.insert_full((scope.number(), at), draft).0)
    }

    /// Creates the chunk if need be, lets `change` at it, and checks its limits.
    #[inline]
    pub(crate) fn edit<T>(
        &mut self,
        scope: &Scope,
        at: Coord,
        visibility: Visibility,
        change: impl FnOnce(&mut Editor<'_>) -> Result<T>,
    ) -> Result<T> {
        let planar = self.writable(scope)?.planar;
        let index = self.draft(scope, at)?;
        match &self.drafts[index].now {
            Some(chunk) if chunk.0.home.grid == scope.number() => {}
            _ if planar && at[1] != 0 => {
                return Err(Error::invalid(format_args!(
                    "{} does not exist: the grid is planar",
                    scope.chunk_name(at)
                )));
            }
            _ => self.take_possession(index, scope, at)?,
        }
        if visibility == Visibility::Noted && std::mem::take(&mut self.drafts[index].is_marked) {
            self.outdate_mark(scope, at)?;
        }
        let (revision, now) = (self.revision(), self.header.time);
        let draft = &mut self.drafts[index];
        draft.is_changed = true;
        if !std::mem::replace(&mut draft.row_is_stale, true) {
            self.stale_drafts.push((scope.number(), at));
        }
        let chunk = Arc::make_mut(&mut draft.now.as_mut().ok_or_else(|| scope.dropped())?.0);
        let notes = (visibility == Visibility::Noted).then(|| {
            (chunk.head.revision, chunk.head.updated_at) = (revision, now);
            draft.notes.get_or_insert_default()
        });
        let (snapshot, row, written_bytes) =
            (&mut self.snapshot, &mut self.row, &mut self.written_bytes);
        let is_new = draft.before.is_none();
        let mut editor = Editor {
            chunk,
            notes,
            is_new,
            has_new_page: &mut draft.has_new_page,
            snapshot,
            row,
            written_bytes,
            intent: self.intent,
            now,
        };
        let outcome = change(&mut editor).and_then(|value| editor.chunk.check().map(|()| value));
        outcome.map_err(|error| error.within(scope.chunk_name(at)))
    }

    /// Makes a chunk where there is none, or gives an inherited one rows of its own.
    fn take_possession(&mut self, index: usize, scope: &Scope, at: Coord) -> Result<()> {
        let home = Home { grid: scope.number(), id: scope.runtime_id(at)? };
        self.claim(scope, &Part::Chunk(at), home.id)?;
        let chunk = match self.drafts[index].now.clone() {
            None => {
                self.grid_mut(scope)?.chunks += 1;
                let head = Head {
                    origin: self.intent.origin,
                    ..Head::new(home.id, self.revision(), self.header.time)
                };
                ChunkData::new(at, head, home, None)
            }
            Some(inherited) => {
                let (head, from) = (inherited.head(), inherited.0.home);
                for (position, entry) in inherited.overrides() {
                    self.put(Table::Overrides, key::override_at(home, position), |out| {
                        write_override(out, entry)
                    });
                }
                if head.has_state() {
                    let state = self.snapshot.state_at(from)?;
                    self.put(Table::Blobs, key::home(home), |out| write_state(out, &state));
                }
                for lod in self.snapshot.lods_at(head, from, ..)? {
                    self.put(Table::Blobs, key::lod(home, lod.level), |out| write_lod(out, &lod));
                }
                let mut chunk = Arc::unwrap_or_clone(inherited.0);
                chunk.home = home;
                chunk
            }
        };
        self.drafts[index].now = Some(chunk.into());
        Ok(())
    }

    /// Returns whether there was a chunk.
    pub(crate) fn remove_chunk(
        &mut self,
        scope: &Scope,
        at: Coord,
        visibility: Visibility,
    ) -> Result<bool> {
        self.writable(scope)?;
        let index = self.draft(scope, at)?;
        if self.drafts[index].now.is_none() {
            return Ok(false);
        }
        let id = self.edit(scope, at, visibility, |editor| {
            editor.replace_page(None);
            editor.clear_overrides();
            editor.set_state(None)?;
            editor.clear_lods().map(|()| editor.chunk.home.id)
        })?;
        self.release(scope, at, id)?;
        let in_template =
            |template| self.snapshot.view.contains(Table::Parts, &key::chunk(template, at));
        let hides_template = scope.identity().template.map_or(Ok(false), in_template)?;
        let draft = &mut self.drafts[index];
        (draft.now, draft.hides_template) = (None, hides_template);
        let grid = self.grid_mut(scope)?;
        grid.chunks = grid.chunks.saturating_sub(1);
        Ok(true)
    }

    /// Enters each changed chunk in the journal, once.
    pub(crate) fn note_chunks(&mut self) {
        for draft in self.drafts.values_mut() {
            let Some(notes) =
                draft.notes.take().filter(|_| draft.before.is_some() || draft.now.is_some())
            else {
                continue;
            };
            self.row.0.clear();
            if self.intent.recorded {
                let [before, now] =
                    [&draft.before, &draft.now].map(|chunk| chunk.as_ref().map(|chunk| &*chunk.0));
                let mut delta = ChunkDelta {
                    state: notes.state.filter(|state| state.before != state.after),
                    old_lods: notes.old_lods.into_iter().collect(),
                    ..ChunkDelta::between(before, now, notes.touched, notes.page_written)
                };
                write_chunk_delta(&mut self.row, &mut delta);
            }
            let (grid, at, deleted) = (draft.scope.number(), draft.at, draft.now.is_none());
            self.journal.push(&Entry::Chunk { grid, at, deleted, values: &self.row.0 });
        }
    }

    /// Folding at each multiple of the threshold, not at every commit past it, keeps a chunk whose
    /// overrides cannot be folded from being searched for ever.
    pub(crate) fn fold_large_chunks(&mut self) -> Result<()> {
        let Some(threshold) = self.snapshot.core.options.fold_above else { return Ok(()) };
        let step = |chunk: &Option<Chunk>| {
            chunk.as_ref().map_or(0, |chunk| chunk.overrides().len().saturating_sub(1) / threshold)
        };
        let large = self.drafts.values().filter(|draft| step(&draft.now) > step(&draft.before));
        for (scope, at) in large.map(|draft| (draft.scope.clone(), draft.at)).collect::<Vec<_>>() {
            if !self.grid(scope.root())?.sealed {
                self.fold(&scope, at)?;
            }
        }
        Ok(())
    }
}

impl Editor<'_> {
    /// The actor becomes the owner.
    pub fn take_ownership(&mut self) {
        self.chunk.head.owner = self.intent.actor;
    }

    /// Notes that voxels or state were written. `whole` if nothing of the old voxels is left.
    pub fn changed_content(&mut self, whole: bool) {
        self.take_ownership();
        self.chunk.head.origin =
            if whole || self.is_new { self.intent.origin } else { Origin::Edited };
    }

    pub fn changed_voxels(&mut self, whole: bool) {
        self.changed_content(whole);
        self.chunk.head.voxel_revision = self.chunk.head.revision;
    }

    pub fn now(&self) -> i64 {
        self.now
    }

    pub fn set_override(&mut self, position: Position, mut entry: Override) -> Result<()> {
        entry.voxel.check()?;
        entry.order = self.chunk.next_order();
        *self.written_bytes += entry.voxel.state_bytes();
        self.put(Table::Overrides, key::override_at(self.chunk.home, position), |out| {
            write_override(out, &entry)
        });
        self.chunk.insert(position, entry);
        self.touch(position);
        Ok(())
    }

    pub fn remove_override(&mut self, position: Position) {
        if self.chunk.remove(position) {
            self.snapshot
                .view
                .staged()
                .delete(Table::Overrides, key::override_at(self.chunk.home, position));
            self.touch(position);
        }
    }

    pub fn clear_overrides(&mut self) {
        let positions: Vec<Position> =
            self.chunk.overrides().map(|(position, _)| position).collect();
        positions.into_iter().for_each(|position| self.remove_override(position));
    }

    pub fn replace_page(&mut self, page: Option<Page>) {
        *self.written_bytes += page.as_ref().map_or(0, |_| PAGE_BYTES);
        self.chunk.page = page.map(|page| self.snapshot.core.uniform_pages.share(page));
        *self.has_new_page = true;
        // An import's pages are not kept in memory, and encoded ones make for fewer, larger saves.
        if let Some(page) =
            self.chunk.page.as_mut().filter(|_| self.intent.origin == Origin::Imported)
        {
            page.encoded();
        }
        self.notes.iter_mut().for_each(|notes| notes.page_written = true);
    }

    /// Returns how many overrides moved into the page.
    pub fn fold(&mut self) -> usize {
        let Some(mut voxels) = self.chunk.page.as_ref().map(|page| *page.voxels()) else {
            return 0;
        };
        let foldable: Vec<_> = foldable(self.chunk).collect();
        for &(position, index, byte) in &foldable {
            voxels[index] = byte;
            self.remove_override(position);
        }
        self.replace_page(Some(Page::new(&voxels)));
        foldable.len()
    }

    pub fn state(&self) -> Result<Option<Blob>> {
        self.chunk.head.has_state().then(|| self.snapshot.state_at(self.chunk.home)).transpose()
    }

    pub fn set_state(&mut self, state: Option<Blob>) -> Result<()> {
        let length = |state: &Option<Blob>| state.as_deref().map_or(0, <[u8]>::len);
        check_limit!(MAX_BLOB_BYTES, "the chunk's state", length(&state))?;
        let (old, key) = (self.state()?, key::home(self.chunk.home));
        match &state {
            Some(state) => self.put(Table::Blobs, key, |out| write_state(out, state)),
            None if old.is_some() => self.snapshot.view.staged().delete(Table::Blobs, key),
            None => return Ok(()),
        }
        self.resize_blobs(length(&old), length(&state));
        self.chunk.head.contents.has_state = state.is_some();
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.state.get_or_insert(Values { before: old, after: None }).after = state;
        }
        Ok(())
    }

    pub fn set_lod(&mut self, level: u32, lod: Option<&Lod>) -> Result<()> {
        let length = |lod: Option<&Lod>| lod.map_or(0, |lod| lod.data.len());
        check_limit!(MAX_BLOB_BYTES, "the LOD", length(lod))?;
        let key = key::lod(self.chunk.home, level);
        let old = match self.chunk.head.lod_count() {
            0 => None,
            _ => self.snapshot.view.get(Table::Blobs, &key, |row| read_lod(level, row))?,
        };
        match lod {
            Some(lod) => self.put(Table::Blobs, key, |out| write_lod(out, lod)),
            None => self.snapshot.view.staged().delete(Table::Blobs, key),
        }
        self.resize_blobs(length(old.as_ref()), length(lod));
        let count = &mut self.chunk.head.contents.lods;
        *count = count.saturating_add(lod.is_some().into()).saturating_sub(old.is_some().into());
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.old_lods.entry(level).or_insert(old);
        }
        self.chunk.check()
    }

    pub fn clear_lods(&mut self) -> Result<()> {
        let lods = self.snapshot.lods_at(&self.chunk.head, self.chunk.home, ..)?;
        lods.iter().try_for_each(|lod| self.set_lod(lod.level, None))
    }

    fn resize_blobs(&mut self, old: usize, new: usize) {
        *self.written_bytes += new;
        let bytes = &mut self.chunk.head.contents.blob_bytes;
        *bytes = bytes.saturating_add(new as u32).saturating_sub(old as u32);
    }

    fn touch(&mut self, position: Position) {
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.touched.push(position);
        }
    }

    #[inline]
    fn put(&mut self, table: Table, key: Key, write: impl FnOnce(&mut Writer)) {
        self.row.0.clear();
        write(self.row);
        self.snapshot.view.staged().put(table, key, &self.row.0);
    }
}

/// The overrides that a page could hold, with their index and byte there.
pub(super) fn foldable(chunk: &ChunkData) -> impl Iterator<Item = (Position, usize, u8)> {
    let overrides = chunk.overrides().filter(|_| chunk.page.is_some());
    overrides.filter_map(|(position, entry)| {
        Some((position, index_of(position)?, entry.voxel.as_page_byte()?))
    })
}
