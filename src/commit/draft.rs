//! A chunk while a transaction changes it.

use std::collections::BTreeMap;

use super::encoding::Ticket;
use crate::keys::{Position, RuntimeId};
use crate::model::{
    Blob, ChangedParts, ChannelPatch, Chunk, ChunkData, ChunkDelta, Lod, PageWrite, Values,
};
use crate::page::{Page, Samples};

/// What the row of an override takes, with its place in a run.
pub(super) const OVERRIDE_ROW_BYTES: usize = 48;

#[derive(Default)]
pub(crate) struct Draft {
    before: Option<Chunk>,
    before_bytes: usize,
    pub now: Option<Chunk>,
    /// Whether there was a chunk before the transaction.
    pub existed: bool,
    /// Set while a large transaction has let go of `before` and `now`: whether there is one now.
    pub parked: Option<bool>,
    /// What it was last found to hold in memory.
    pub held_bytes: usize,
    pub is_changed: bool,
    pub changed: ChangedParts,
    /// Whether the chunk existed before, and whether it does now. To the journal, one that holds
    /// only derived values does not.
    pub authored: [bool; 2],
    /// Whether it was marked as in sync with a remote since it was last changed.
    pub is_marked: bool,
    pub has_derived: bool,
    /// Whether the template has a chunk here, which a deletion must hide.
    pub hides_template: bool,
    /// Whether the journal has an entry for it that history can find.
    pub is_indexed: bool,
    pub stale: Option<Stale>,
    /// What the journal is to say. A fold, a mark or an eviction leaves it empty.
    pub notes: Option<Notes>,
}

/// The rows that are behind [`Draft::now`]: its row in `parts`, and these.
pub(crate) struct Stale {
    /// The id in the keys of its overrides.
    pub id: RuntimeId,
    pub overrides: Vec<Position>,
    /// At least what the states of those take.
    pub state_bytes: usize,
    pub channels: u32,
    pub has_new_page: bool,
    /// For the page's bytes. A new page must take it away.
    pub ticket: Option<Ticket>,
}

impl Stale {
    pub fn new(id: RuntimeId) -> Self {
        Self {
            id,
            overrides: Vec::new(),
            state_bytes: 0,
            channels: 0,
            has_new_page: false,
            ticket: None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Notes {
    pub touched: Vec<Position>,
    pub page: PageWrite,
    /// Whether it stays out of history, although its transaction is recorded.
    pub is_unrecorded: bool,
    /// Few writes have any, and a draft is the quicker the smaller it is.
    pub rare: Option<Box<RareNotes>>,
}

#[derive(Default)]
pub(crate) struct RareNotes {
    /// For each authored channel that was written, its page before and now.
    pub channels: BTreeMap<u8, [Samples; 2]>,
    pub state: Option<Values<Blob>>,
    pub old_lods: BTreeMap<u32, Option<Lod>>,
    pub lod_bytes: usize,
    /// The entry's values, if a rehearsal has worked them out already.
    pub rehearsed: Option<Vec<u8>>,
}

impl Notes {
    pub fn rare(&mut self) -> &mut RareNotes {
        self.rare.get_or_insert_default()
    }
}

impl RareNotes {
    fn memory_bytes(&self) -> usize {
        let blob = |blob: &Option<Blob>| blob.as_deref().map_or(0, <[u8]>::len);
        size_of::<Self>()
            + self.lod_bytes
            + self.channels.values().flatten().map(Samples::memory_bytes).sum::<usize>()
            + self.state.as_ref().map_or(0, |state| blob(&state.before) + blob(&state.after))
            + self.rehearsed.as_ref().map_or(0, Vec::len)
    }
}

fn authored(chunk: &Option<Chunk>) -> Option<&ChunkData> {
    chunk.as_ref().map(|chunk| &*chunk.0).filter(|chunk| chunk.head.has_content())
}

#[inline]
fn memory_bytes(chunk: &Option<Chunk>) -> usize {
    chunk.as_ref().map_or(0, |chunk| chunk.0.memory_bytes())
}

impl Draft {
    #[inline]
    pub fn new(before: Option<Chunk>) -> Self {
        let mut draft = Self {
            authored: [authored(&before).is_some(); 2],
            existed: before.is_some(),
            now: before.clone(),
            ..Self::default()
        };
        draft.set_before(before);
        draft
    }

    pub fn before(&self) -> &Option<Chunk> {
        &self.before
    }

    /// Returns the one that it had.
    #[inline]
    pub fn set_before(&mut self, before: Option<Chunk>) -> Option<Chunk> {
        self.before_bytes = memory_bytes(&before);
        std::mem::replace(&mut self.before, before)
    }

    pub fn exists(&self) -> bool {
        self.parked.unwrap_or(self.now.is_some())
    }

    /// Its new page, unless that is encoded or about to be, and the place for the page's ticket.
    pub fn page_to_encode(&mut self) -> Option<(&Page, &mut Option<Ticket>)> {
        let stale =
            self.stale.as_mut().filter(|stale| stale.has_new_page && stale.ticket.is_none())?;
        let page = self.now.as_ref()?.0.page.as_ref()?;
        page.known_encoding().is_none().then_some((page, &mut stale.ticket))
    }

    /// Lets go of both chunks. Its rows must not be stale.
    pub fn park(&mut self) {
        self.parked = Some(self.exists());
        self.set_before(None);
        self.now = None;
    }

    /// Brings `total`, which is that of all drafts, up to date with what this one holds.
    #[inline]
    pub fn reweigh(&mut self, total: &mut usize) {
        let mut bytes = self.before_bytes + memory_bytes(&self.now);
        bytes += self.stale.as_ref().map_or(0, |stale| stale.overrides.len() * OVERRIDE_ROW_BYTES);
        if let Some(notes) = &self.notes {
            bytes += notes.touched.capacity() * size_of::<Position>();
            bytes += notes.rare.as_ref().map_or(0, |rare| rare.memory_bytes());
        }
        *total = *total + bytes - std::mem::replace(&mut self.held_bytes, bytes);
    }

    pub fn delta(&self, notes: Notes) -> ChunkDelta {
        let [before, now] = [&self.before, &self.now].map(authored);
        let mut delta = ChunkDelta::between(before, now, notes.touched, notes.page);
        if let Some(rare) = notes.rare {
            delta.state = rare.state.filter(|state| state.before != state.after);
            delta.old_lods = rare.old_lods.into_iter().collect();
            delta.channels = (rare.channels.iter())
                .filter_map(|(&number, [old, new])| ChannelPatch::between(number, old, new))
                .collect();
        }
        delta
    }
}
