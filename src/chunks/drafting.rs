//! How a transaction opens chunks for change, and keeps them within its memory.

use std::sync::Arc;

use super::editor::Editor;
use super::reads::check_range;
use crate::access::{Snapshot, Transaction};
use crate::commit::draft::{Draft, Stale};
use crate::commit::encoding::{BATCH_PAGES, Batch};
use crate::error::{Error, Result};
use crate::format::chunk::{write_lod, write_override, write_state};
use crate::format::{Flag, Table, key};
use crate::keys::Coord;
use crate::model::{Chunk, ChunkData, Head, Home, Origin, Part, channel_numbers};
use crate::page::{Effort, Page};
use crate::runtime::Scope;

/// A chunk with more overrides than this takes too long to read again for each edit.
const MAX_PARKED_OVERRIDES: usize = 64;

/// A transaction with this many chunks is likely a save of many more, so its table skips some sizes.
const MANY_DRAFTS: usize = 64;

/// Whether a change moves the chunk's revision and enters the journal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Visibility {
    Noted,
    /// The feed hears of it, but the revision stays.
    Derived,
    Silent,
}

pub(super) fn check_plane(is_planar: bool, scope: &Scope, at: Coord) -> Result<()> {
    if is_planar && at[1] != 0 {
        let chunk = scope.chunk_name(at);
        return Err(Error::invalid(format_args!("{chunk} does not exist: the grid is planar")));
    }
    Ok(())
}

/// The format flags that storing a page sets.
pub(super) fn flags_of_page(page: &Page) -> impl Iterator<Item = Flag> + use<> {
    let wide = page.is_wide().then_some(Flag::WidePages);
    wide.into_iter().chain((!page.is_whole()).then_some(Flag::Land))
}

impl Transaction<'_> {
    /// The index of the chunk's draft.
    #[inline]
    pub(super) fn draft(&mut self, scope: &Scope, at: Coord) -> Result<usize> {
        let address = (scope.number(), at);
        match self.drafts.get_index_of(&address) {
            Some(index) => self.wake(index).map(|()| index),
            None => self.open_draft(scope, at),
        }
    }

    fn open_draft(&mut self, scope: &Scope, at: Coord) -> Result<usize> {
        let address @ (grid, _) = (scope.number(), at);
        let reader = self.snapshot.reader(scope)?;
        let before = match self.ledger.is_new_land(address) {
            true => check_range(scope, at).map(|()| None)?,
            false => reader.resident(grid, at).map_or_else(|| reader.load(at), Ok)?,
        };
        self.scopes.entry(grid).or_insert_with(|| scope.clone());
        self.encode_ahead();
        if self.drafts.len() == MANY_DRAFTS {
            self.drafts.reserve(15 * MANY_DRAFTS);
        }
        Ok(self.drafts.insert_full(address, Draft::new(before)).0)
    }

    /// A save goes from chunk to chunk, so a worker encodes the pages that it has left behind.
    fn encode_ahead(&mut self) {
        let count = self.drafts.len();
        if count == 0 || !count.is_multiple_of(BATCH_PAGES) {
            return;
        }
        let behind = self.drafts[count - BATCH_PAGES..].values_mut();
        if let Some(batch) = Batch::of(behind.filter_map(Draft::page_to_encode)) {
            let batch = Arc::downgrade(&batch);
            self.snapshot.core.workers.offer_piece(move || {
                if let Some(batch) = batch.upgrade() {
                    batch.encode();
                }
            });
        }
    }

    /// The chunk that is about to be written. Unlike a read, this leaves the cache alone.
    pub(crate) fn chunk_to_write(&mut self, scope: &Scope, at: Coord) -> Result<Option<&Chunk>> {
        self.writable(scope)?;
        let index = self.draft(scope, at)?;
        Ok(self.drafts[index].now.as_ref())
    }

    /// Lets go of the chunks that are quick to read again, from the store and from our own rows.
    pub(crate) fn park_drafts(&mut self) {
        self.flush();
        let fold_above = self.snapshot.core.options.fold_above;
        let most = fold_above.map_or(MAX_PARKED_OVERRIDES, |above| above.min(MAX_PARKED_OVERRIDES));
        let is_small =
            |chunk: &Option<Chunk>| chunk.iter().all(|chunk| chunk.overrides().len() <= most);
        for ((grid, _), draft) in self.drafts.iter_mut().filter(|(_, draft)| draft.parked.is_none())
        {
            // What a new instance inherited cannot be read from the store as we found it.
            let scope = &self.scopes[grid];
            let is_new_instance = scope.identity().template.is_some()
                && scope.known_from() > self.snapshot.revision();
            if is_small(draft.before()) && is_small(&draft.now) && !is_new_instance {
                draft.park();
                draft.reweigh(&mut self.draft_bytes);
            }
        }
    }

    /// The store as the transaction found it.
    pub(crate) fn found_snapshot(&self) -> Snapshot {
        let (core, tables) = (self.snapshot.core.clone(), self.snapshot.tables.without_staged());
        Snapshot { core, tables, cached: true }
    }

    #[inline]
    pub(super) fn wake(&mut self, index: usize) -> Result<()> {
        self.drafts[index].parked.map_or(Ok(()), |exists| self.load_parked(index, exists))
    }

    #[cold]
    fn load_parked(&mut self, index: usize, exists: bool) -> Result<()> {
        let found = self.found_snapshot();
        let Some((&(grid, at), draft)) = self.drafts.get_index_mut(index) else { return Ok(()) };
        let load = |is_there: bool, from: &Snapshot| match is_there {
            true => from.reader(&self.scopes[&grid])?.load(at),
            false => Ok(None),
        };
        draft.set_before(load(draft.existed, &found)?);
        draft.now = load(exists, &self.snapshot)?;
        draft.parked = None;
        draft.reweigh(&mut self.draft_bytes);
        Ok(())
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
        if !self.drafts[index].authored[1] {
            self.admit_empty_cell(scope, at)?;
        }
        match &self.drafts[index].now {
            Some(chunk) if chunk.0.home.grid == scope.number() => {}
            _ => {
                check_plane(planar, scope, at)?;
                self.take_possession(index, scope, at, visibility)?;
            }
        }
        self.edit_draft(index, scope, at, visibility, change)
    }

    /// As [`edit`](Self::edit), for a chunk that exists and has rows of its own.
    #[inline]
    pub(super) fn edit_draft<T>(
        &mut self,
        index: usize,
        scope: &Scope,
        at: Coord,
        visibility: Visibility,
        change: impl FnOnce(&mut Editor<'_>) -> Result<T>,
    ) -> Result<T> {
        if visibility == Visibility::Noted && std::mem::take(&mut self.drafts[index].is_marked) {
            self.outdate_mark(scope, at)?;
        }
        let (revision, now) = (self.revision(), self.header.time);
        let draft = &mut self.drafts[index];
        draft.is_changed = true;
        draft.has_derived |= visibility == Visibility::Derived;
        let chunk = Arc::make_mut(&mut draft.now.as_mut().ok_or_else(|| scope.dropped())?.0);
        let stale = draft.stale.get_or_insert_with(|| {
            self.stale_drafts.push((scope.number(), at));
            Stale::new(chunk.home.id)
        });
        let notes = (visibility == Visibility::Noted).then(|| {
            (chunk.head.revision, chunk.head.updated_at) = (revision, now);
            draft.notes.get_or_insert_default()
        });
        let (snapshot, row, written_bytes) =
            (&mut self.snapshot, &mut self.row, &mut self.written_bytes);
        draft.authored[1] = chunk.head.has_content();
        let is_new = !draft.authored[0];
        let mut editor = Editor {
            chunk,
            notes,
            is_new,
            stale,
            changed: &mut draft.changed,
            snapshot,
            row,
            written_bytes,
            intent: &self.intent,
            now,
        };
        let outcome = change(&mut editor).and_then(|value| editor.chunk.check().map(|()| value));
        let Editor { chunk, stale, .. } = editor;
        let needed = chunk.page.as_ref().filter(|_| stale.has_new_page).map(flags_of_page);
        if !stale.has_new_page && !stale.overrides.is_empty() {
            // More edits are likely, and each commit of them writes the page again.
            chunk.page.as_mut().map(Page::encoded);
        }
        draft.reweigh(&mut self.draft_bytes);
        let flagged = needed.into_iter().flatten().try_for_each(|flag| self.set_flag(flag));
        flagged.and(outcome).map_err(|error| error.within(scope.chunk_name(at)))
    }

    /// Makes a chunk where there is none, or gives an inherited one rows of its own.
    fn take_possession(
        &mut self,
        index: usize,
        scope: &Scope,
        at: Coord,
        visibility: Visibility,
    ) -> Result<()> {
        let home = Home { grid: scope.number(), id: scope.runtime_id(at)? };
        self.claim(scope, &Part::Chunk(at), home.id)?;
        self.ledger.note_chunk((home.grid, at));
        let chunk = match self.drafts[index].now.clone() {
            None => {
                self.grid_mut(scope)?.chunks += 1;
                let (origin, revision) = match visibility {
                    Visibility::Derived => (Origin::Generated, Head::NO_CONTENT),
                    _ => (self.intent.origin, self.revision()),
                };
                let head = Head { origin, ..Head::new(home.id, revision, self.header.time) };
                ChunkData::new(at, head, home, None)
            }
            Some(inherited) => {
                let (head, from) = (inherited.head(), inherited.0.home);
                for (position, entry) in inherited.overrides() {
                    self.put(Table::Overrides, key::override_at(home, position), |out| {
                        write_override(out, entry)
                    });
                }
                let in_rows = head.contents.in_rows();
                if in_rows.has_state {
                    let state = self.snapshot.state_at(head, from)?;
                    self.put(Table::Blobs, key::home(home), |out| write_state(out, &state));
                }
                for lod in self.snapshot.lods_at(head, from, ..)? {
                    self.put(Table::Blobs, key::lod(home, lod.level), |out| write_lod(out, &lod));
                }
                for number in channel_numbers(in_rows.channels) {
                    let loaded = inherited.0.channel(number).cloned();
                    let page = loaded
                        .map_or_else(|| self.snapshot.samples_of(&inherited.0, number), Ok)?
                        .encode(Effort::Fast);
                    self.put(Table::Channels, key::channel_page(home.grid, number, at), |out| {
                        _ = out.raw(&page)
                    });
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
        let empty = |editor: &mut Editor<'_>| {
            editor.replace_page(None);
            editor.clear_overrides();
            editor.set_state(None)?;
            editor.clear_channels(scope)?;
            editor.clear_lods().map(|()| editor.chunk.home.id)
        };
        // Light may go even from a cell that is not known.
        let id = self.bringing_in(|tx| tx.edit(scope, at, visibility, empty))?;
        self.release(scope, at, id)?;
        let in_template =
            |template| self.snapshot.tables.contains(Table::Parts, &key::chunk(template, at));
        let hides_template = scope.identity().template.map_or(Ok(false), in_template)?;
        let draft = &mut self.drafts[index];
        (draft.now, draft.authored[1], draft.hides_template) = (None, false, hides_template);
        let grid = self.grid_mut(scope)?;
        grid.chunks = grid.chunks.saturating_sub(1);
        Ok(true)
    }
}
