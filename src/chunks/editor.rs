//! The steps that all chunk writes are made of.

use crate::access::Snapshot;
use crate::commit::draft::{Notes, Stale};
use crate::error::Result;
use crate::format::chunk::{read_lod, write_lod, write_state};
use crate::format::{Key, Table, Writer, key};
use crate::keys::Position;
use crate::limits::check_limit;
use crate::model::{
    Blob, ChangedParts, ChannelInfo, ChunkData, InlineItem, Intent, Lod, Origin, Override,
    PageWrite, Values, Voxel, channel_numbers,
};
use crate::page::{Canvas, PAGE_BYTES, Page, Samples, index_of, position_of};
use crate::runtime::Scope;

/// Up to this many, the journal lists voxels of a page in less time and room than it takes for a patch.
const MAX_LISTED_TYPES: usize = 64;

/// A chunk that exists and has rows of its own, open for changes.
pub(crate) struct Editor<'a> {
    pub chunk: &'a mut ChunkData,
    /// `None` for a change that the journal does not hear of.
    pub(super) notes: Option<&'a mut Notes>,
    pub(super) is_new: bool,
    pub(super) stale: &'a mut Stale,
    pub(super) changed: &'a mut ChangedParts,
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

    /// Notes that the page was replaced. A chunk that `keeps_work` stays whose it is.
    pub fn replaced_voxels(&mut self, keeps_work: bool) {
        match keeps_work {
            true => self.chunk.head.voxel_revision = self.chunk.head.revision,
            false => self.changed_voxels(true),
        }
        self.chunk.head.voxels_updated_at = Some(self.now);
    }

    /// Whether it has anything that a generator did not make, and that a prune must therefore spare.
    pub fn holds_work(&self, scope: &Scope) -> Result<bool> {
        let head = &self.chunk.head;
        if head.origin == Origin::Generated {
            return Ok(false);
        }
        let declared =
            if head.contents.channels == 0 { Vec::new() } else { self.snapshot.channels(scope)? };
        let authored = declared.iter().filter(|info| !info.is_derived());
        Ok(!self.chunk.is_empty(authored.fold(0, |set, info| set | info.bit())))
    }

    /// As [`changed_voxels`](Self::changed_voxels), for the calls that a generator or an importer
    /// makes a chunk with in several passes: it stays theirs.
    pub fn changed_in_bulk(&mut self) {
        self.changed_voxels(self.chunk.head.origin == self.intent.origin);
    }

    /// An override by the transaction's actor.
    pub fn written_now(&self, voxel: Voxel) -> Override {
        Override { author: self.intent.actor, written_at: Some(self.now), ..Override::new(voxel) }
    }

    pub fn now(&self) -> i64 {
        self.now
    }

    pub fn set_override(&mut self, position: Position, mut entry: Override) -> Result<()> {
        entry.voxel.check()?;
        entry.order = self.chunk.next_order();
        *self.written_bytes += entry.voxel.state_bytes();
        self.stale.state_bytes += entry.voxel.state_bytes();
        self.chunk.insert(position, entry);
        self.touch(position);
        Ok(())
    }

    pub fn remove_override(&mut self, position: Position) {
        if self.chunk.remove(position) {
            self.touch(position);
        }
    }

    pub fn clear_overrides(&mut self) {
        if self.chunk.head.contents.overrides == 0 {
            return;
        }
        let positions: Vec<Position> =
            self.chunk.overrides().map(|(position, _)| position).collect();
        positions.into_iter().for_each(|position| self.remove_override(position));
    }

    pub fn replace_page(&mut self, page: Option<Page>) {
        self.write_page(page, PageWrite::Replaced);
    }

    /// As [`replace_page`](Self::replace_page), but the journal keeps only the voxels that differ.
    pub fn patch_page(&mut self, page: Page) {
        let is_whole = page.is_whole() && self.chunk.page.as_ref().is_some_and(Page::is_whole);
        let how = if is_whole { PageWrite::Patched } else { PageWrite::Replaced };
        self.write_page(Some(page), how);
    }

    /// Writes single types into the page, by their indices.
    pub fn set_page_types(&mut self, types: &[(u16, u16)]) {
        let Some(old) = self.chunk.page.as_ref().filter(|_| !types.is_empty()) else { return };
        let page = old.with_types(types);
        if !old.is_whole() || types.len() > MAX_LISTED_TYPES {
            return self.patch_page(page);
        }
        self.write_page(Some(page), PageWrite::None);
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.touched.extend(types.iter().map(|&(index, _)| position_of(index.into())));
        }
    }

    fn write_page(&mut self, page: Option<Page>, how: PageWrite) {
        self.chunk.page = page.map(|page| self.snapshot.core.uniform_pages.share(page));
        (self.stale.has_new_page, self.stale.ticket) = (true, None);
        self.changed.types = true;
        // An import's pages are not kept in memory, and encoded ones make for fewer, larger saves.
        // Any other must be ready to read.
        *self.written_bytes += match self.chunk.page.as_mut() {
            Some(page) if self.intent.origin == Origin::Imported => page.encoded().len(),
            Some(page) => {
                page.types();
                PAGE_BYTES
            }
            None => 0,
        };
        self.notes.iter_mut().for_each(|notes| notes.page = notes.page.max(how));
    }

    /// Returns how many overrides moved into the page.
    pub fn fold(&mut self, highest: u16) -> usize {
        let (mut canvas, changed) = (Canvas::of(self.chunk.page.as_ref()), *self.changed);
        let foldable: Vec<_> = foldable(self.chunk, highest).collect();
        for &(position, index, kind) in &foldable {
            canvas.set(index, Some(kind));
            self.remove_override(position);
        }
        self.replace_page(canvas.to_page());
        // No voxel has another value.
        *self.changed = changed;
        foldable.len()
    }

    /// `None` removes the page, so that the channel reads as its default.
    pub fn set_channel(&mut self, info: &ChannelInfo, page: Option<Samples>) -> Result<()> {
        let (number, uniform) = (info.number, &self.snapshot.core.uniform_pages);
        let page = page.map(|page| {
            page.only_value().map_or(page, |only| uniform.samples_of(info.width(), only))
        });
        if let Some(notes) =
            self.notes.as_mut().filter(|_| self.intent.recorded && !info.is_derived())
        {
            let default = || uniform.samples_of(info.width(), info.default);
            let before = match (notes.rare().channels.remove(&number), self.chunk.channel(number)) {
                (Some([first, _]), _) => first,
                (None, Some(loaded)) => loaded.clone(),
                (None, None) if self.chunk.unloaded(info.bit()) == 0 => default(),
                (None, None) => self.snapshot.samples_of(self.chunk, number)?,
            };
            notes.rare().channels.insert(number, [before, page.clone().unwrap_or_else(default)]);
        }
        self.write_channel(number, page);
        Ok(())
    }

    fn write_channel(&mut self, number: u8, page: Option<Samples>) {
        self.stale.channels |= 1 << number;
        if self.intent.origin != Origin::Imported {
            *self.written_bytes += page.as_ref().map_or(0, Samples::memory_bytes);
        }
        let inline = &mut self.chunk.head.contents.inline;
        inline.retain(|item| !matches!(item, InlineItem::Fill(own, _) if own == number));
        self.chunk.set_channel(number, page);
        self.changed.channels |= 1 << number;
    }

    pub fn clear_channels(&mut self, scope: &Scope) -> Result<()> {
        let stored = self.chunk.head.contents.channels;
        let declared = if stored == 0 { Vec::new() } else { self.snapshot.channels(scope)? };
        for number in channel_numbers(stored) {
            match declared.iter().find(|info| info.number == number) {
                Some(info) => self.set_channel(info, None)?,
                None => self.write_channel(number, None),
            }
        }
        Ok(())
    }

    pub fn state(&self) -> Result<Option<Blob>> {
        self.chunk
            .head
            .has_state()
            .then(|| self.snapshot.state_at(&self.chunk.head, self.chunk.home))
            .transpose()
    }

    pub fn set_state(&mut self, state: Option<Blob>) -> Result<()> {
        let length = |state: &Option<Blob>| state.as_deref().map_or(0, <[u8]>::len);
        check_limit!(MAX_BLOB_BYTES, "the chunk's state", length(&state))?;
        let (old, key) = (self.state()?, key::home(self.chunk.home));
        match &state {
            Some(state) => self.put(Table::Blobs, key, |out| write_state(out, state)),
            None if old.is_some() => self.snapshot.tables.staged().delete(Table::Blobs, &key),
            None => return Ok(()),
        }
        self.chunk.head.contents.inline.retain(|item| !matches!(item, InlineItem::State(_)));
        self.resize_blobs(length(&old), length(&state));
        (self.chunk.head.contents.has_state, self.changed.state) = (state.is_some(), true);
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.rare().state.get_or_insert(Values { before: old, after: None }).after = state;
        }
        Ok(())
    }

    pub fn set_lod(&mut self, level: u32, lod: Option<&Lod>) -> Result<()> {
        let length = |lod: Option<&Lod>| lod.map_or(0, |lod| lod.data.len());
        check_limit!(MAX_BLOB_BYTES, "the LOD", length(lod))?;
        let key = key::lod(self.chunk.home, level);
        let old = match self.chunk.head.lod_count() {
            0 => None,
            _ => self.snapshot.tables.get(Table::Blobs, &key, |row| read_lod(level, row))?,
        };
        match lod {
            Some(lod) => self.put(Table::Blobs, key, |out| write_lod(out, lod)),
            None => self.snapshot.tables.staged().delete(Table::Blobs, &key),
        }
        self.resize_blobs(length(old.as_ref()), length(lod));
        self.changed.lods = true;
        let count = &mut self.chunk.head.contents.lods;
        *count = count.saturating_add(lod.is_some().into()).saturating_sub(old.is_some().into());
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            notes.rare().lod_bytes += length(old.as_ref());
            notes.rare().old_lods.entry(level).or_insert(old);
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
        push(&mut self.stale.overrides, position);
        self.changed.types = true;
        if let Some(notes) = self.notes.as_mut().filter(|_| self.intent.recorded) {
            push(&mut notes.touched, position);
        }
    }

    #[inline]
    fn put(&mut self, table: Table, key: Key, write: impl FnOnce(&mut Writer)) {
        self.snapshot.tables.staged().put(table, &key, self.row.only(write));
    }
}

/// The overrides up to a type that a page could hold, with their index and type there.
pub(super) fn foldable(
    chunk: &ChunkData,
    highest: u16,
) -> impl Iterator<Item = (Position, usize, u16)> {
    let overrides = chunk.overrides().filter(|_| chunk.page.is_some());
    overrides.filter_map(move |(position, Override { voxel, .. })| {
        let fits = voxel.state.is_none() && voxel.voxel_type <= highest;
        Some((position, index_of(position).filter(|_| fits)?, voxel.voxel_type))
    })
}

/// Spares a list the smallest of its sizes.
#[inline]
fn push(positions: &mut Vec<Position>, position: Position) {
    if positions.capacity() == 0 {
        positions.reserve_exact(16);
    }
    positions.push(position);
}
