//! How a transaction opens chunks for change, keeps them within its memory, and journals them.

use std::sync::Arc;

use super::draft::Draft;
use super::editor::Editor;
use crate::access::{Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::chunk::{write_lod, write_override, write_state};
use crate::format::journal::write_chunk_delta;
use crate::format::{Flag, Table, key};
use crate::keys::Coord;
use crate::model::{Chunk, ChunkData, Entry, Head, Home, Origin, PageWrite, Part, channel_numbers};
use crate::page::{Effort, Page};
use crate::runtime::Scope;

/// A chunk with more overrides than this takes too long to read again for each edit.
const MAX_PARKED_OVERRIDES: usize = 64;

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
    pub(super) fn draft(&mut self, scope: &Scope, at: Coord) -> Result<usize> {
        if let Some(index) = self.drafts.get_index_of(&(scope.number(), at)) {
            return self.wake(index).map(|()| index);
        }
        let reader = self.snapshot.reader(scope)?;
        let before = reader.resident(scope.number(), at).map_or_else(|| reader.load(at), Ok)?;
        Ok(self.drafts.insert_full((scope.number(), at), Draft::new(scope, at, before)).0)
    }

    /// The chunk that is about to be written. Unlike a read, this leaves the cache alone.
    pub(super) fn chunk_to_write(&mut self, scope: &Scope, at: Coord) -> Result<Option<&Chunk>> {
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
        for draft in self.drafts.values_mut().filter(|draft| draft.parked.is_none()) {
            // What a new instance inherited cannot be read from the store as we found it.
            let is_new_instance = draft.scope.identity().template.is_some()
                && draft.scope.known_from() > self.snapshot.revision();
            if is_small(&draft.before) && is_small(&draft.now) && !is_new_instance {
                draft.parked = Some([draft.before.take().is_some(), draft.now.take().is_some()]);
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
    fn wake(&mut self, index: usize) -> Result<()> {
        if let Some([existed, exists]) = self.drafts[index].parked {
            let found = self.found_snapshot();
            let draft = &mut self.drafts[index];
            let load = |is_there: bool, from: &Snapshot| match is_there {
                true => from.reader(&draft.scope)?.load(draft.at),
                false => Ok(None),
            };
            (draft.before, draft.now) = (load(existed, &found)?, load(exists, &self.snapshot)?);
            draft.parked = None;
            draft.reweigh(&mut self.draft_bytes);
        }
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
        if visibility == Visibility::Noted && std::mem::take(&mut self.drafts[index].is_marked) {
            self.outdate_mark(scope, at)?;
        }
        let (revision, now) = (self.revision(), self.header.time);
        let draft = &mut self.drafts[index];
        draft.is_changed = true;
        draft.has_derived |= visibility == Visibility::Derived;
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
        draft.authored[1] = chunk.head.has_content();
        let is_new = !draft.authored[0];
        let mut editor = Editor {
            chunk,
            notes,
            is_new,
            has_new_page: &mut draft.has_new_page,
            changed: &mut draft.changed,
            snapshot,
            row,
            written_bytes,
            intent: &self.intent,
            now,
        };
        let outcome = change(&mut editor).and_then(|value| editor.chunk.check().map(|()| value));
        let new_page = editor.chunk.page.as_ref().filter(|_| *editor.has_new_page);
        let needed = new_page.map(flags_of_page);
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

    /// Enters each changed chunk in the journal, once.
    pub(crate) fn note_chunks(&mut self) -> Result<()> {
        for index in 0..self.drafts.len() {
            let draft = &mut self.drafts[index];
            let ([existed, exists], parked) = (draft.presence(), draft.parked);
            let (grid, at) = (draft.scope.number(), draft.at);
            let (is_noted, deleted) = (draft.notes.is_some(), !draft.authored[1]);
            let Some(mut notes) = draft.notes.take().filter(|_| draft.authored != [false; 2])
            else {
                if (draft.has_derived || is_noted) && (existed || exists) {
                    let (deleted, derived) = (!exists, true);
                    self.journal.push(&Entry::Chunk { grid, at, deleted, derived, values: &[] });
                } else if draft.is_changed && existed {
                    self.journal.leave_unnamed();
                }
                continue;
            };
            // Two whole pages say the same as a patch, and older builds can read them.
            if self.intent.recorded
                && notes.page == PageWrite::Patched
                && self.set_flag(Flag::BoxEdits).is_err()
            {
                notes.page = PageWrite::Replaced;
            }
            self.row.0.clear();
            if self.intent.recorded {
                self.wake(index)?;
                let draft = &mut self.drafts[index];
                write_chunk_delta(&mut self.row, &draft.delta(notes));
                if parked.is_some() {
                    (draft.before, draft.now, draft.parked) = (None, None, parked);
                }
                draft.reweigh(&mut self.draft_bytes);
            }
            self.journal.push(&Entry::Chunk {
                grid,
                at,
                deleted,
                derived: false,
                values: &self.row.0,
            });
            self.check_row_bytes()?;
        }
        Ok(())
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
