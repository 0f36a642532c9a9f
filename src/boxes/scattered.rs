//! Writing many single voxels, a chunk at a time.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::access::Transaction;
use crate::channels::field::Sealed;
use crate::chunks::drafting::Visibility::Noted;
use crate::chunks::editor::Editor;
use crate::error::Result;
use crate::keys::{Coord, split_voxel};
use crate::limits::MAX_TRANSACTION_BYTES;
use crate::model::{Chunk, Voxel};
use crate::page::{PAGE_BYTES, Sample, Samples, Window, position_of};
use crate::runtime::{Channel, Scope};

/// So many are sorted into their chunks at a time, which bounds the memory that it takes.
const BATCH_VOXELS: usize = 1 << 16;
/// Fewer overrides than this take less than a page.
const FEW_VOXELS: usize = 64;
/// Past this, a transaction spends no page on a few voxels, so that as many fit it as by `set_voxel`.
const ROOM_FOR_PAGES: usize = MAX_TRANSACTION_BYTES / 8;

/// Calls `write` with each chunk's voxels, by their index in its page and in the order given.
fn by_chunk<V>(
    voxels: impl IntoIterator<Item = ([i64; 3], V)>,
    mut write: impl FnMut(Coord, &[(u16, V)]) -> Result<()>,
) -> Result<()> {
    let mut voxels = voxels.into_iter().fuse();
    let mut chunks = IndexMap::<Coord, Vec<(u16, V)>, RandomState>::default();
    loop {
        for (at, value) in voxels.by_ref().take(BATCH_VOXELS) {
            let (chunk, [x, y, z]) = split_voxel(at)?;
            let index = (x + 16 * y + 256 * z).cast_unsigned();
            chunks.entry(chunk).or_insert_with(|| Vec::with_capacity(16)).push((index, value));
        }
        if chunks.is_empty() {
            return Ok(());
        }
        chunks.drain(..).try_for_each(|(at, voxels)| write(at, &voxels))?;
    }
}

impl Transaction<'_> {
    /// Sets many voxels, in order. It is the call for water, sand and fire, and is several times as
    /// quick as [`set_voxel`](Self::set_voxel) for each.
    ///
    /// A type goes straight into its chunk's page, and clears the state there. A voxel becomes an
    /// override only where a page will not do: if it has state, if the transaction has an
    /// [actor](crate::Intent::actor) to be its author, or if the chunk has no page yet. So do a
    /// chunk's few voxels, once the transaction has written about 8,000 pages.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.put_page(&world, [0, 4, 0], &[0; 4096]))?;
    /// let flow = (0..10).map(|x| ([x, 64, 0], 9));
    /// store.write_as(&Intent::edit().recorded(false), |tx| tx.set_voxels(&world, flow))?;
    /// assert_eq!(store.chunk(&world, [0, 4, 0])?.map(|chunk| chunk.overrides().len()), Some(0));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a voxel beyond the scope's range.
    pub fn set_voxels<V: Into<Voxel>>(
        &mut self,
        scope: &Scope,
        voxels: impl IntoIterator<Item = ([i64; 3], V)>,
    ) -> Result<()> {
        if self.intent.actor.is_some() {
            return voxels.into_iter().try_for_each(|(at, voxel)| self.set_voxel(scope, at, voxel));
        }
        let voxels = voxels.into_iter().map(|(at, voxel)| (at, voxel.into()));
        self.attempt(|tx| {
            by_chunk(voxels, |at, voxels| tx.attempt(|tx| tx.scatter(scope, at, voxels)))
        })
    }

    fn scatter(&mut self, scope: &Scope, at: Coord, voxels: &[(u16, Voxel)]) -> Result<()> {
        let highest = self.highest_page_type();
        let has_room = voxels.len() >= FEW_VOXELS || self.size().written_bytes < ROOM_FOR_PAGES;
        let chunk = self.chunk_to_write(scope, at)?;
        let has_page = chunk.is_some_and(|chunk| chunk.0.page.is_some());
        if has_page && chunk.is_some_and(|chunk| has_all(chunk, voxels)) {
            return Ok(());
        }
        let fits = |voxel: &Voxel| {
            has_page && has_room && voxel.state.is_none() && voxel.voxel_type <= highest
        };
        self.edit(scope, at, Noted, |editor| scatter_in(editor, voxels, fits))
    }

    /// As [`set_voxels`](Self::set_voxels), for the values of a channel, such as a water level.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let level = store.write(|tx| tx.declare_channel(&world, "level", ChannelKind::Authored, 0_u8))?.into_value();
    /// store.write(|tx| tx.set_values(&level, [([0, 64, 0], 7), ([1, 64, 0], 6)]))?;
    /// assert_eq!(store.channel_page(&level, [0, 4, 0])?.map(|page| page[1]), Some(6));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Also those of [`put_channel`](Self::put_channel).
    pub fn set_values<T: Sample>(
        &mut self,
        channel: &Channel<T>,
        values: impl IntoIterator<Item = ([i64; 3], T)>,
    ) -> Result<()> {
        self.merge_values(channel, values, |_, new| new)
    }

    /// Gives each voxel what `merge` makes of its old value and the given one.
    pub(super) fn merge_values<T: Sample>(
        &mut self,
        channel: &Channel<T>,
        values: impl IntoIterator<Item = ([i64; 3], T)>,
        merge: impl Fn(T, T) -> T,
    ) -> Result<()> {
        let source = channel.source();
        self.attempt(|tx| {
            source.admit(&tx.snapshot)?;
            let mut page = [T::cut(0); PAGE_BYTES];
            by_chunk(values, |at, values| {
                let chunk = tx.chunk_with(source.scope, at, source.wanted())?;
                source.copy(chunk.as_ref(), &Window::PAGE, &mut page)?;
                let mut has_changed = false;
                for &(index, given) in values {
                    let value = &mut page[usize::from(index)];
                    let old = std::mem::replace(value, merge(*value, given));
                    has_changed |= old != *value;
                }
                match has_changed {
                    true => tx.put_samples(&channel.0, at, Some(Samples::new(&page))),
                    // Where a write is refused, so is one that would change nothing.
                    false if chunk.is_none() => tx.admit_empty_cell(source.scope, at),
                    false => Ok(()),
                }
            })
        })
    }
}

/// Whether writing these would change nothing.
fn has_all(chunk: &Chunk, voxels: &[(u16, Voxel)]) -> bool {
    voxels
        .iter()
        .all(|(index, voxel)| chunk.voxel(position_of((*index).into())).as_ref() == Some(voxel))
}

fn scatter_in(
    editor: &mut Editor<'_>,
    voxels: &[(u16, Voxel)],
    fits_page: impl Fn(&Voxel) -> bool,
) -> Result<()> {
    editor.changed_voxels(false);
    let mut types = Vec::with_capacity(voxels.len());
    for (index, voxel) in voxels {
        let position = position_of((*index).into());
        if fits_page(voxel) {
            editor.remove_override(position);
            types.push((*index, voxel.voxel_type));
        } else {
            editor.set_override(position, editor.written_now(voxel.clone()))?;
        }
    }
    editor.set_page_types(&types);
    Ok(())
}
