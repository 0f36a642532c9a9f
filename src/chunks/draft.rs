//! A chunk while a transaction changes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::format::chunk::{DELETED, write_part};
use crate::format::{Table, Writer, key};
use crate::keys::{Coord, Position};
use crate::model::{
    Blob, ChangedParts, ChannelPatch, Chunk, ChunkData, ChunkDelta, Head, Lod, PageWrite, Values,
};
use crate::page::{PAGE_BYTES, Page, Samples};
use crate::runtime::Scope;
use crate::runtime::cache::Update;
use crate::storage::{Deferred, Layer};

const USUAL_HEAD_BYTES: usize = 48;

pub(crate) struct Draft {
    pub(super) scope: Scope,
    pub(super) at: Coord,
    pub(super) before: Option<Chunk>,
    pub(super) now: Option<Chunk>,
    /// Set while a large transaction has let go of `before` and `now`: whether each exists.
    pub(super) parked: Option<[bool; 2]>,
    /// What it was last found to hold in memory.
    pub(super) held_bytes: usize,
    pub(super) is_changed: bool,
    pub changed: ChangedParts,
    /// Whether the chunk existed before, and whether it does now. To the journal, one that holds
    /// only derived values does not.
    pub(super) authored: [bool; 2],
    /// Whether it was marked as in sync with a remote since it was last changed.
    pub(super) is_marked: bool,
    pub(super) row_is_stale: bool,
    pub(super) has_new_page: bool,
    pub(super) has_derived: bool,
    /// Whether the template has a chunk here, which a deletion must hide.
    pub(super) hides_template: bool,
    /// What the journal is to say. A fold, a mark or an eviction leaves it empty.
    pub(super) notes: Option<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub touched: Vec<Position>,
    pub page: PageWrite,
    /// For each authored channel that was written, its page before and now.
    pub channels: BTreeMap<u8, [Samples; 2]>,
    pub state: Option<Values<Blob>>,
    pub old_lods: BTreeMap<u32, Option<Lod>>,
    pub lod_bytes: usize,
}

fn authored(chunk: &Option<Chunk>) -> Option<&ChunkData> {
    chunk.as_ref().map(|chunk| &*chunk.0).filter(|chunk| chunk.head.has_content())
}

impl Draft {
    pub(super) fn new(scope: &Scope, at: Coord, before: Option<Chunk>) -> Self {
        Self {
            scope: scope.clone(),
            at,
            authored: [authored(&before).is_some(); 2],
            now: before.clone(),
            before,
            parked: None,
            held_bytes: 0,
            is_changed: false,
            changed: ChangedParts::default(),
            is_marked: false,
            row_is_stale: false,
            has_new_page: false,
            has_derived: false,
            hides_template: false,
            notes: None,
        }
    }

    /// Whether there was a chunk before the transaction, and whether there is one now.
    pub fn presence(&self) -> [bool; 2] {
        self.parked.unwrap_or([self.before.is_some(), self.now.is_some()])
    }

    /// Brings `total`, which is that of all drafts, up to date with what this one holds.
    #[inline]
    pub(super) fn reweigh(&mut self, total: &mut usize) {
        let chunk =
            |chunk: &Option<Chunk>| chunk.as_ref().map_or(0, |chunk| chunk.0.memory_bytes());
        let blob = |blob: &Option<Blob>| blob.as_deref().map_or(0, <[u8]>::len);
        let mut bytes = chunk(&self.before) + chunk(&self.now);
        if let Some(notes) = &self.notes {
            bytes += notes.touched.capacity() * size_of::<Position>() + notes.lod_bytes;
            bytes += notes.channels.values().flatten().map(Samples::memory_bytes).sum::<usize>();
            bytes +=
                notes.state.as_ref().map_or(0, |state| blob(&state.before) + blob(&state.after));
        }
        *total = *total + bytes - std::mem::replace(&mut self.held_bytes, bytes);
    }

    pub(super) fn delta(&self, notes: Notes) -> ChunkDelta {
        let [before, now] = [&self.before, &self.now].map(authored);
        ChunkDelta {
            state: notes.state.filter(|state| state.before != state.after),
            old_lods: notes.old_lods.into_iter().collect(),
            channels: (notes.channels.iter())
                .filter_map(|(&number, [old, new])| ChannelPatch::between(number, old, new))
                .collect(),
            ..ChunkDelta::between(before, now, notes.touched, notes.page)
        }
    }

    /// What the commit does to the cache, if anything.
    pub fn take_update(&mut self, keep: bool) -> Option<Update> {
        let chunk = self.parked.is_none().then(|| self.now.take());
        self.is_changed.then(|| Update { address: (self.scope.number(), self.at), chunk, keep })
    }

    /// Returns the row if its page is still to be encoded, which the caller's thread is spared.
    pub fn flush(&mut self, rows: &mut Layer, row: &mut Writer) -> Option<Deferred> {
        self.row_is_stale = false;
        let (at, key) = (self.at, key::chunk(self.scope.number(), self.at));
        let is_new_page = std::mem::take(&mut self.has_new_page);
        match self.now.as_mut().map(|chunk| Arc::make_mut(&mut chunk.0)) {
            Some(ChunkData { head, page: Some(page), .. }) if is_new_page && !page.is_encoded() => {
                let (head, page) = (*head, page.clone());
                let deferred = Deferred::new(PAGE_BYTES + size_of::<Head>(), move || {
                    page.with_encoded(|encoded| {
                        let mut row = Writer(Vec::with_capacity(USUAL_HEAD_BYTES + encoded.len()));
                        write_part(&mut row, at, &head, Some(encoded));
                        row.0
                    })
                });
                rows.put_deferred(Table::Parts, &key, &deferred);
                return Some(deferred);
            }
            Some(ChunkData { head, page, .. }) => {
                row.0.clear();
                write_part(row, at, head, page.as_mut().map(Page::encoded));
                rows.put(Table::Parts, &key, &row.0);
            }
            None if self.hides_template => rows.put(Table::Parts, &key, DELETED),
            None => rows.delete(Table::Parts, &key),
        }
        None
    }
}
