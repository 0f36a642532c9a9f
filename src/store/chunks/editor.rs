//! The steps that all chunk writes are made of.

use super::draft::Notes;
use crate::error::Result;
use crate::format::chunk::{read_lod, write_lod, write_override, write_state};
use crate::format::{Key, Table, Writer, key};
use crate::keys::Position;
use crate::limits::check_limit;
use crate::model::{Blob, ChunkData, Intent, Lod, Origin, Override, Values};
use crate::page::{PAGE_BYTES, Page, index_of};
use crate::store::Snapshot;

/// A chunk that exists and has rows of its own, open for changes.
pub(crate) struct Editor<'a> {
    pub chunk: &'a mut ChunkData,
    /// `None` for a change that the journal does not hear of.
    pub(super) notes: Option<&'a mut Notes>,
    pub(super) is_new: bool,
    pub(super) has_new_page: &'a mut bool,
    pub(super) snapshot: &'a mut Snapshot,
    pub(super) row: &'a mut Writer,
    pub(super) written_bytes: &'a mut usize,
    pub(super) intent: &'a Intent,
    pub(super) now: i64,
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
            notes.lod_bytes += length(old.as_ref());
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
