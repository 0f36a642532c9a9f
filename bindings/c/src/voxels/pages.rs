//! Pages of types, folding, and replacing several parts of a chunk at once.

use std::mem::MaybeUninit;

use chunkvault::{ChunkUpdate, Override, PAGE_BYTES, Page, Position, Types};

use super::fields::{CvField, with_channel};
use crate::arrays::{CvIn, CvOut};
use crate::chunks::CvChunk;
use crate::status::{CvStatus, free, give, give_if_asked, guarded, invalid, required};
use crate::store::CvScope;
use crate::transaction::{CvTransaction, within};
use crate::values::{CvBytes, CvCoord, CvVoxel};

/// A page as it lies in memory, without the overrides. With a `palette`, the type at an index is
/// `palette[bytes[index]]`. With `high`, it is `bytes[index] + 256 * high[index]`. With neither, it is
/// `bytes[index]`. All are null for a chunk without a page.
#[repr(C)]
pub struct CvTypes {
    bytes: *const u8,
    high: *const u8,
    palette: *const u16,
    palette_length: usize,
    /// Whether each voxel has a type. If not, the others show as 0, and `cv_chunk_written` tells which.
    is_whole: bool,
}

/// Borrows a chunk's page without a copy, for as long as the chunk is valid.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_types(
    chunk: Option<&CvChunk>,
    types: Option<&mut MaybeUninit<CvTypes>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk, types);
        let null = std::ptr::null();
        let none = CvTypes {
            bytes: null,
            high: null,
            palette: null.cast(),
            palette_length: 0,
            is_whole: chunk.0.is_whole(),
        };
        let lent = match chunk.0.types() {
            None => none,
            Some(Types::Bytes { types, .. }) => CvTypes { bytes: types.as_ptr(), ..none },
            Some(Types::Indexed { indices, palette, .. }) => CvTypes {
                bytes: indices.as_ptr(),
                palette: palette.as_ptr(),
                palette_length: palette.len(),
                ..none
            },
            Some(Types::Planes { low, high, .. }) => {
                CvTypes { bytes: low.as_ptr(), high: high.as_ptr(), ..none }
            }
            Some(_) => return Err(invalid("this page cannot be borrowed; resolve it")),
        };
        give(types, lent)
    })
}

/// Fills 4,096 `uint16_t` with what a player sees: the page, or zeros, with the overrides applied.
/// `cv_cell` tells whether the terrain is there yet.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_resolved_types(
    chunk: Option<&CvChunk>,
    mut types: CvOut,
    bytes: usize,
) -> CvStatus {
    guarded(|| {
        required!(chunk);
        chunk.0.resolved_types(types.page("types", bytes)?);
        Ok(())
    })
}

/// Replaces a chunk's page, and removes its overrides. `page` has the 4,096 types at index
/// x + 16y + 256z: 8,192 bytes of `uint16_t`, or 4,096 bytes where each type fits one.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_put_page(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    page: CvBytes,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        let bytes = page.get()?.unwrap_or_default();
        let page = if let Ok(narrow) = <&[u8; PAGE_BYTES]>::try_from(bytes) {
            Page::from(narrow)
        } else if let Ok(wide) = bytemuck::try_pod_read_unaligned(bytes) {
            Page::from_types(&wide)
        } else {
            let length = bytes.len();
            return Err(invalid(format!("`page` has {length} bytes, not 4,096 or 8,192")));
        };
        Ok(tx.put_page(&scope.0, at.into(), page)?)
    })
}

/// Gives a chunk that is not generated yet its 4,096 `uint16_t`, and keeps what reached in from next
/// door. `is_put` says whether it did, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_generate_page(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    types: CvIn,
    bytes: usize,
    is_put: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        let page = Page::from_types(types.page("types", bytes)?);
        give_if_asked(is_put, tx.generate_page(&scope.0, at.into(), page)?)
    })
}

/// Moves the overrides that have no state into the page.
/// No voxel's value changes. `moved` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_fold(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    moved: Option<&mut MaybeUninit<u64>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope);
        let count = tx.fold(&scope.0, at.into())?;
        give_if_asked(moved, count as u64)
    })
}

/// The parts of a chunk to replace. What it does not name stays as it is. It is not for two threads at once.
#[derive(Default)]
pub struct CvChunkUpdate {
    pub(crate) parts: ChunkUpdate,
    pub(crate) overrides: Vec<(Position, Override)>,
}

impl CvChunkUpdate {
    pub(crate) fn get(&self) -> ChunkUpdate {
        match self.overrides.is_empty() {
            true => self.parts.clone(),
            false => self.parts.clone().overrides(self.overrides.iter().cloned()),
        }
    }

    fn change(&mut self, change: impl FnOnce(ChunkUpdate) -> ChunkUpdate) {
        self.parts = change(std::mem::take(&mut self.parts));
    }
}

/// Makes an update that names nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_new() -> Box<CvChunkUpdate> {
    Box::default()
}

/// Replaces the page with 4,096 `uint16_t`. The earlier overrides go, unless `keep_overrides`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_types(
    update: Option<&mut CvChunkUpdate>,
    types: CvIn,
    bytes: usize,
    keep_overrides: bool,
) -> CvStatus {
    guarded(|| {
        required!(update);
        let page = Page::from_types(types.page("types", bytes)?);
        update
            .change(|parts| if keep_overrides { parts.keep_overrides() } else { parts }.page(page));
        Ok(())
    })
}

/// Adds one to the overrides that replace the chunk's.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_override(
    update: Option<&mut CvChunkUpdate>,
    x: i16,
    y: i16,
    z: i16,
    voxel: Option<&CvVoxel>,
) -> CvStatus {
    guarded(|| {
        required!(update, voxel);
        update.overrides.push(([x, y, z], Override::new(voxel.get()?)));
        Ok(())
    })
}

/// Sets the chunk's state, or with none clears it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_state(
    update: Option<&mut CvChunkUpdate>,
    state: CvBytes,
) -> CvStatus {
    guarded(|| {
        required!(update);
        let state = state.get()?;
        update.change(|parts| parts.state(state));
        Ok(())
    })
}

/// Replaces the chunk's 4,096 values of a channel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_channel(
    update: Option<&mut CvChunkUpdate>,
    channel: Option<&CvField>,
    values: CvIn,
    bytes: usize,
) -> CvStatus {
    guarded(|| {
        required!(update, channel);
        with_channel!(channel, |own| {
            let values = values.page("values", bytes)?;
            update.change(|parts| parts.channel(own, values));
        });
        Ok(())
    })
}

/// Frees an update.
#[unsafe(no_mangle)]
pub extern "C" fn cv_chunk_update_free(update: Option<Box<CvChunkUpdate>>) {
    free(update);
}

/// Applies an update to a chunk, which is made if need be.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_update_chunk(
    tx: Option<&mut CvTransaction<'_, '_>>,
    scope: Option<&CvScope>,
    at: CvCoord,
    update: Option<&CvChunkUpdate>,
) -> CvStatus {
    within(tx, |tx| {
        required!(scope, update);
        Ok(tx.update_chunk(&scope.0, at.into(), update.get())?)
    })
}
