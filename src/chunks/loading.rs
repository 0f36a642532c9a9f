//! The bulk load: whole chunks, written only where they differ from what is stored.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use super::drafting::{check_plane, flags_of_page};
use super::packed::PackedChunk;
use super::update::ChunkUpdate;
use crate::access::Transaction;
use crate::commit::draft::Notes;
use crate::error::{Error, Result};
use crate::format::chunk::{write_part, write_state};
use crate::format::{Flag, Table, key};
use crate::job::Job;
use crate::keys::Coord;
use crate::limits::check_limit;
use crate::model::{ChangedParts, Contents, Head, Home, Intent, Origin, Part};
use crate::page::PackedSamples;
use crate::runtime::{Core, Scope};

/// A step of a load ends after this many chunks or bytes.
const STEP_CHUNKS: usize = 1024;
const STEP_BYTES: usize = 2 << 20;

/// What a [bulk load](crate::Store::bulk_load) did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded {
    /// The chunks that it was given.
    pub chunks: u64,
    /// Those that took the place of different ones.
    pub replaced: u64,
    /// The commits that replaced them. [Undo](crate::Store::undo) these to get them back.
    pub revisions: Vec<u64>,
}

impl Core {
    pub fn bulk_load<'a>(
        self: &Arc<Self>,
        scope: &Scope,
        mut chunks: impl Iterator<Item = (Coord, PackedChunk<'a>)>,
        job: &Job,
    ) -> Result<Loaded> {
        let (mut loaded, mut step) = (Loaded::default(), Vec::new());
        let total = chunks.size_hint().0 as u64;
        loop {
            step.clear();
            let mut bytes = 0;
            while step.len() < STEP_CHUNKS
                && bytes < STEP_BYTES
                && let Some((at, chunk)) = chunks.next()
            {
                bytes += chunk.bytes();
                step.push((at, chunk));
            }
            if step.is_empty() {
                return Ok(loaded);
            }
            job.step("loading", loaded.chunks, total)?;
            self.load_step(scope, &step, &mut loaded)?;
            loaded.chunks += step.len() as u64;
        }
    }

    /// Only a step that replaces something is recorded, so that a load into empty land stays fast.
    fn load_step(
        self: &Arc<Self>,
        scope: &Scope,
        step: &[(Coord, PackedChunk<'_>)],
        loaded: &mut Loaded,
    ) -> Result<()> {
        let mut tx = self.begin(Cow::Owned(Intent::imported()), Duration::MAX)?;
        let mut replacing = step.iter().map(|(at, chunk)| tx.load_chunk(scope, *at, chunk));
        if replacing.find(|replaces| !matches!(replaces, Ok(false))).transpose()?.is_none() {
            return tx.commit().map(drop);
        }
        drop(tx);
        let commit = self.write(&Intent::imported().recorded(true).cause("import"), |tx| {
            step.iter()
                .map(|(at, chunk)| tx.load_chunk(scope, *at, chunk).map(u64::from))
                .sum::<Result<u64>>()
        })?;
        loaded.replaced += commit.value();
        loaded.revisions.extend(commit.changed().then(|| commit.revision()));
        Ok(())
    }
}

impl Transaction<'_> {
    /// One chunk of a [bulk load](crate::Store::bulk_load), for an importer that also writes records
    /// or palettes. It writes only what differs, and returns whether that replaced anything but derived
    /// values. It is fastest in empty land, as [`Intent::imported`].
    ///
    /// # Errors
    /// `InvalidInput` for a channel of another scope.
    pub fn load_chunk(
        &mut self,
        scope: &Scope,
        at: Coord,
        chunk: &PackedChunk<'_>,
    ) -> Result<bool> {
        self.attempt(|tx| {
            if let Some((channel, _)) =
                chunk.channels.iter().find(|(channel, _)| channel.scope() != scope)
            {
                return Err(Error::invalid(format_args!("{scope} does not have the {channel}")));
            }
            let is_planar = tx.writable(scope)?.planar;
            let index = tx.draft(scope, at)?;
            let draft = &tx.drafts[index];
            let is_untouched_land = !draft.existed && !draft.is_changed;
            // The journal and the views need the chunk in memory.
            let is_unobserved =
                !tx.intent.recorded && (tx.has_loaded || !tx.snapshot.core.cache.has_pins());
            if !is_untouched_land || !is_unobserved || tx.intent.origin != Origin::Imported {
                return tx.load_over(scope, at, index, chunk);
            }
            check_plane(is_planar, scope, at)?;
            tx.load_new(scope, at, index, chunk)?;
            if !chunk.overrides.is_empty() {
                tx.update_chunk(
                    scope,
                    at,
                    ChunkUpdate::new().overrides(chunk.overrides.iter().cloned()),
                )?;
            }
            Ok(false)
        })
    }

    fn load_over(
        &mut self,
        scope: &Scope,
        at: Coord,
        index: usize,
        chunk: &PackedChunk<'_>,
    ) -> Result<bool> {
        let mut old = self.drafts[index].now.clone();
        if let Some(stored) = old.take_if(|_| !chunk.channels.is_empty()) {
            old = Some(self.snapshot.load_channels(scope, stored, u32::MAX)?);
        }
        let mut update = ChunkUpdate::new();
        for (channel, page) in &chunk.channels {
            let stored = old.as_ref().map(|old| channel.page_in(old)).transpose()?.flatten();
            let page = page.as_ref().map(PackedSamples::unpack).transpose()?;
            let page = page.filter(|page| !channel.info().is_default(page));
            if stored != page.as_ref() {
                update.channels.push(((*channel).clone(), page));
            }
        }
        let authored = old.filter(|old| old.head().has_content());
        let differs = match &authored {
            None => true,
            Some(old) => {
                update.channels.iter().any(|(channel, _)| !channel.info().is_derived())
                    || !chunk.has_voxels_of(old)
                    || chunk.state.is_some()
                        && self.chunk_state(scope, at)?.as_deref() != chunk.state.as_deref()
            }
        };
        if differs {
            if let Some(page) = &chunk.page {
                update = update.page(page);
            }
            if chunk.names_voxels() {
                update = update.overrides(chunk.overrides.iter().cloned());
            }
            if chunk.state.is_some() {
                update = update.state(chunk.state.as_deref());
            }
        }
        if !update.is_blank() || !update.channels.is_empty() {
            self.update_chunk(scope, at, update)?;
        }
        Ok(differs && authored.is_some())
    }

    /// Writes the rows at once, so that the chunk is never in memory.
    fn load_new(
        &mut self,
        scope: &Scope,
        at: Coord,
        index: usize,
        chunk: &PackedChunk<'_>,
    ) -> Result<()> {
        let is_authored = chunk.names_voxels()
            || chunk.state.is_some()
            || chunk.stored_channels().any(|(channel, _)| !channel.info().is_derived());
        if !is_authored && chunk.stored_channels().next().is_none() {
            return Ok(());
        }
        self.admit_empty_cell(scope, at)?;
        let home = Home { grid: scope.number(), id: scope.runtime_id(at)? };
        self.learn_directory();
        self.claim(scope, &Part::Chunk(at), home.id)?;
        self.ledger.note_chunk((home.grid, at));
        self.grid_mut(scope)?.chunks += 1;
        let contents = self.put_contents(home, at, chunk);
        let contents = contents.map_err(|error| error.within(scope.chunk_name(at)))?;
        let now = self.header.time;
        let head = match is_authored {
            true => Head {
                origin: self.intent.origin,
                owner: self.intent.actor,
                voxels_updated_at: chunk.page.as_ref().map(|_| now),
                contents,
                ..Head::new(home.id, self.revision(), now)
            },
            false => Head {
                origin: Origin::Generated,
                contents,
                ..Head::new(home.id, Head::NO_CONTENT, now)
            },
        };
        self.put(Table::Parts, key::chunk(home.grid, at), |out| match &chunk.page {
            Some(page) => page.with_encoded(|page| write_part(out, at, &head, Some(page))),
            None => write_part(out, at, &head, None),
        });
        self.has_loaded = true;
        let draft = &mut self.drafts[index];
        draft.parked = Some(true);
        draft.authored = [false, is_authored];
        draft.is_changed = true;
        draft.has_derived = !is_authored;
        draft.notes = is_authored.then(Notes::default);
        draft.changed = ChangedParts {
            types: chunk.page.is_some(),
            state: contents.has_state,
            channels: contents.channels,
            ..ChangedParts::default()
        };
        Ok(())
    }

    /// Writes all but the head and the page.
    fn put_contents(&mut self, home: Home, at: Coord, chunk: &PackedChunk<'_>) -> Result<Contents> {
        chunk.page.iter().flat_map(flags_of_page).try_for_each(|flag| self.set_flag(flag))?;
        let (mut contents, inline) = (Contents::default(), chunk.inline());
        // Where the flag is not allowed, each part has its row.
        if !inline.is_empty() && self.set_flag(Flag::InlineParts).is_ok() {
            contents = contents.with_inline(inline);
        }
        for (channel, page) in chunk.stored_channels() {
            let info = self.snapshot.admit_channel(channel).map(|()| channel.info())?;
            if contents.channels & info.bit() == 0 {
                let key = key::channel_page(home.grid, info.number, at);
                self.snapshot.tables.staged().put(Table::Channels, &key, page.bytes());
                contents.channels |= info.bit();
            }
        }
        if let Some(state) = chunk.state.as_ref().filter(|_| !contents.has_state) {
            check_limit!(MAX_BLOB_BYTES, "the chunk's state", state.len())?;
            self.put(Table::Blobs, key::home(home), |out| write_state(out, state));
            (contents.has_state, contents.blob_bytes) = (true, state.len() as u32);
        }
        Ok(contents)
    }
}
