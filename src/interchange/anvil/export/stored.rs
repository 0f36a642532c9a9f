//! A column as the store has it now, and whether that is still as it was imported.

use std::collections::BTreeMap;

use super::source::Source;
use super::types::Section;
use crate::anvil::column::ChunkTags;
use crate::anvil::kept::{ANCHOR_Y, Kept, blocks_digest};
use crate::areas::unread::Unread;
use crate::channels::Sample;
use crate::error::Result;
use crate::interchange::refused_types::RefusedTypes;
use crate::runtime::AnyChannel;
use crate::{Chunk, PAGE_BYTES};

pub(super) struct StoredColumn<'a> {
    pub position: [i32; 2],
    pub chunks: BTreeMap<i32, Chunk>,
    /// Those that are not plain air.
    pub sections: BTreeMap<i32, Section<'a>>,
    pub kept: Option<Kept>,
}

impl<'a> StoredColumn<'a> {
    pub fn read(
        source: &'a Source<'_>,
        position: [i32; 2],
        chunks: &[Unread],
        refused: &mut RefusedTypes,
    ) -> Result<Self> {
        let (snapshot, scope) = (source.snapshot, source.scope);
        let mut column =
            Self { position, chunks: BTreeMap::new(), sections: BTreeMap::new(), kept: None };
        // Past the cache, which a running game has better uses for.
        let reader = snapshot.reader(scope)?;
        let channels = [&source.light, &source.biome].into_iter().flatten();
        let wanted = channels.fold(0, |bits, channel| bits | channel.info().bit());
        for chunk in chunks {
            let (y, chunk) = (chunk.at()[1], reader.read(chunk)?);
            if y == ANCHOR_Y && chunk.head().has_state() {
                column.kept = Kept::decode(&snapshot.state_at(chunk.head(), chunk.0.home)?)?;
            }
            let section = source.types.section(&chunk, |kind| refused.unnamed(kind));
            column.sections.extend(section.map(|section| (y, section)));
            column.chunks.insert(y, snapshot.load_channels(scope, chunk, wanted)?);
        }
        Ok(column)
    }

    pub fn kept_nbt(&self, part: usize) -> Option<&[u8]> {
        Some(&self.kept.as_ref()?.parts[part].as_ref()?.nbt)
    }

    pub fn has_terrain(&self) -> bool {
        self.kept_nbt(0).is_some()
            || !self.sections.is_empty()
            || self.chunks.values().any(|chunk| chunk.types().is_some())
    }

    /// Whether its blocks are others than the import brought, or lie elsewhere.
    pub fn is_edited(&self, terrain: Option<&ChunkTags<'_>>) -> bool {
        let (Some(kept), Some(terrain)) = (&self.kept, terrain) else { return self.has_terrain() };
        let digests = self.sections.iter().map(|(&y, section)| {
            let states = section.states.iter().map(|state| state.digest);
            blocks_digest(y, states, &section.indices)
        });
        digests.fold(0, u64::wrapping_add) != kept.blocks_digest
            || terrain.own_position().is_some_and(|own| own != self.position)
    }

    pub fn page_of<T: Sample>(
        &self,
        channel: &Option<AnyChannel>,
        y: i32,
    ) -> Option<&[T; PAGE_BYTES]> {
        channel.as_ref()?.page_in(self.chunks.get(&y)?).ok()??.values()
    }
}
