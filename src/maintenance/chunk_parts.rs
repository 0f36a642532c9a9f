//! A chunk's voxels and channels, as another scope is to have them.

use crate::access::Transaction;
use crate::chunks::update::ChunkUpdate;
use crate::error::Result;
use crate::keys::Coord;
use crate::model::{Chunk, Override};
use crate::page::{Canvas, position_of};
use crate::runtime::{AnyChannel, Scope};

/// What a copy makes of the voxels of a page that are not written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unwritten {
    Kept,
    /// They are 0 in the source, and the target would take them for land to generate.
    Zero,
}

/// A chunk's page and overrides under other types. Unless the page is wide already, or the target
/// `is_wide`, a new type that does not fit a byte becomes an override.
pub(super) fn mapped_voxels(
    chunk: &Chunk,
    is_wide: bool,
    unwritten: Unwritten,
    mut map: impl FnMut(u16) -> Result<u16>,
) -> Result<ChunkUpdate> {
    let (mut update, mut overrides) = (ChunkUpdate::new().no_page(), Vec::new());
    if let Some(source) = &chunk.0.page {
        let (mut page, mut known) = (Canvas::of(Some(source)), [None; 256]);
        for (index, kind) in
            page.types.iter_mut().enumerate().filter(|(index, _)| page.written[*index])
        {
            let mapped = match &mut known[usize::from(*kind as u8)] {
                Some((given, mapped)) if given == kind => *mapped,
                slot => slot.insert((*kind, map(*kind)?)).1,
            };
            *kind = mapped;
            if *kind > 255 && !is_wide && !source.is_wide() {
                overrides.push((position_of(index), Override::new(mapped)));
                *kind = 0;
            }
        }
        if unwritten == Unwritten::Zero {
            page.complete_with(&[0; _]);
        }
        update = page.to_page().into_iter().fold(update, ChunkUpdate::page);
    }
    for (position, entry) in chunk.overrides_as_written() {
        let mut entry = entry.clone();
        entry.voxel.voxel_type = map(entry.voxel.voxel_type)?;
        overrides.push((position, entry));
    }
    Ok(update.overrides(overrides))
}

/// Gives a chunk the pages of another, which has them loaded, by the names of that one's `channels`.
/// The others go back to their defaults; but if the source only holds derived values, it says nothing
/// of authored ones.
pub(super) fn copy_channels(
    tx: &mut Transaction<'_>,
    source: &Chunk,
    channels: &[AnyChannel],
    into: &Scope,
    at: Coord,
) -> Result<()> {
    let stored = tx.chunk(into, at)?.map_or(0, |old| old.head().contents.channels);
    let is_authored = source.head().has_content();
    // A dry run keeps no declaration from one step to the next.
    for own in tx.declare_all_like(into, channels)? {
        let info = own.info();
        let theirs = channels.iter().find(|theirs| theirs.info().name == info.name);
        let page = theirs.map(|theirs| theirs.page_in(source)).transpose()?.flatten();
        if page.is_some() || stored & info.bit() != 0 && (is_authored || info.is_derived()) {
            tx.put_samples(&own, at, page.cloned())?;
        }
    }
    Ok(())
}
