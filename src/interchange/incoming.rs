//! Writing an imported chunk over the one that is there, and only where they differ.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::replacing::{Commits, Tally};
use crate::channels::Sample;
use crate::channels::handle::AnyChannel;
use crate::chunks::fresh::FreshChunk;
use crate::error::Result;
use crate::page::PackedSamples;
use crate::{
    ChannelKind, Chunk, ChunkUpdate, Coord, Override, Page, Position, Record, Scope, Transaction,
};

/// A chunk as an import wants it.
#[derive(Clone, Default)]
pub(super) struct Incoming<'a> {
    /// `None` leaves the voxels alone.
    pub page: Option<Page>,
    /// Where a position comes twice, the later one wins.
    pub overrides: Vec<(Position, Override)>,
    /// `None` leaves the state alone.
    pub state: Option<Vec<u8>>,
    /// A page of `None` is the channel's default.
    pub channels: SmallVec<[(&'a AnyChannel, Option<PackedSamples>); 2]>,
}

impl Incoming<'_> {
    /// As [`write`](Self::write), where the caller knows that there is no chunk.
    pub fn create(
        &self,
        tx: &mut Transaction<'_>,
        scope: &Scope,
        at: Coord,
        tally: &mut Tally,
    ) -> Result<()> {
        if !tx.can_create_chunks() {
            return self.write(tx, scope, at, None, tally);
        }
        let Self { page, overrides, state, channels } = self;
        let chunk = FreshChunk { page: page.as_ref(), state: state.as_deref(), channels };
        tx.create_chunk(scope, at, &chunk)?;
        if overrides.is_empty() {
            return Ok(());
        }
        tx.update_chunk(scope, at, ChunkUpdate::new().overrides(overrides.iter().cloned()))
    }

    /// Writes what differs from `old`, and counts the chunk if that replaces anything.
    pub fn write(
        &self,
        tx: &mut Transaction<'_>,
        scope: &Scope,
        at: Coord,
        old: Option<&Chunk>,
        tally: &mut Tally,
    ) -> Result<()> {
        let (mut update, mut is_replaced) = (ChunkUpdate::new(), false);
        let authored = old.filter(|old| old.head().has_content());
        let loaded = match old.filter(|_| !self.channels.is_empty()) {
            Some(_) => tx.chunk_with(scope, at, u32::MAX)?,
            None => None,
        };
        for (channel, page) in &self.channels {
            let stored = loaded.as_ref().map(|old| channel.page_in(old)).transpose()?.flatten();
            let page = page.as_ref().map(PackedSamples::unpack).transpose()?;
            let page = page.filter(|page| !channel.info().is_default(page));
            if stored != page.as_ref() {
                is_replaced |= !channel.info().is_derived();
                update.channels.push(((*channel).clone(), page));
            }
        }
        is_replaced |= authored.is_none_or(|old| !self.has_voxels_of(old));
        if let (Some(state), Some(_)) = (&self.state, authored) {
            is_replaced |= tx.snapshot().chunk_state(scope, at)?.as_deref() != Some(state);
        }
        let has_content = self.page.is_some() || self.state.is_some();
        if is_replaced && has_content {
            tally.replaced.chunks += u64::from(authored.is_some());
            if let Some(page) = &self.page {
                update = update.page(page).overrides(self.overrides.iter().cloned());
            }
            if self.state.is_some() {
                update = update.state(self.state.as_deref());
            }
        } else if update.channels.is_empty() {
            return Ok(());
        }
        tx.update_chunk(scope, at, update)
    }

    fn has_voxels_of(&self, chunk: &Chunk) -> bool {
        let Some(page) = &self.page else { return true };
        let mut given = BTreeMap::new();
        given.extend(self.overrides.iter().map(|(position, entry)| (*position, &entry.voxel)));
        chunk.is_whole()
            && chunk.types() == Some(page.types())
            && chunk.overrides().len() == given.len()
            && chunk
                .overrides()
                .all(|(position, entry)| given.get(&position) == Some(&&entry.voxel))
    }
}

/// `None` in a dry run, if the scope does not have the channel yet.
pub(super) fn declare_channel<T: Sample>(
    commits: &mut Commits<'_>,
    scope: &Scope,
    name: &str,
    kind: ChannelKind,
    default: T,
) -> Result<Option<AnyChannel>> {
    commits.write(|_, tx, _| tx.declare_channel(scope, name, kind, default))?;
    let declared = commits.store.snapshot()?.any_channels(scope)?;
    Ok(declared.into_iter().find(|channel| channel.info().name == name))
}

pub(super) fn write_record(
    tx: &mut Transaction<'_>,
    record: &Record,
    tally: &mut Tally,
) -> Result<()> {
    let Some(old) = tx.record(&record.key)? else { return tx.import_record(record).map(drop) };
    let record = Record { epoch: old.epoch, ..record.clone() };
    tally.replaced.records += u64::from(!old.same_content(&record));
    tx.overwrite_record(&record)
}
