//! Chunks as bytes, between a server and its clients.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::channels::Sample;
use chunkvault::{ChunkUpdate, Override, Page, WireChunk, WireParts};

use crate::arrays::{CvIn, CvOut};
use crate::chunks::CvOverrideVisitor;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, Outcome, free, give, guarded, required};
use crate::store::CvScope;
use crate::values::{CvBuffer, CvBytes, CvCoord, CvText, CvVoxel, buffer};
use crate::voxels::fields::{CvField, with_channel};
use crate::voxels::pages::CvChunkUpdate;

/// Which parts of a chunk are sent. It is not for two threads while it is changed.
pub struct CvWireParts(pub(super) WireParts);

/// A chunk that came over the wire. It needs no store, and never changes.
pub struct CvWireChunk(pub(super) WireChunk);

/// What a wire chunk has besides its voxels.
#[repr(C)]
pub struct CvWireFields {
    /// Its revision at the sender, by which a receiver can tell the later of two.
    revision: u64,
    /// May be none.
    state: CvBytes,
    at: CvCoord,
    has_page: bool,
    /// Whether it has a page with a type for each voxel. If not, the rest may still be generated.
    is_whole: bool,
}

/// The page and the overrides, and if asked the overrides' state, the chunk's state, and its LODs.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_parts_new(
    voxel_state: bool,
    state: bool,
    lods: bool,
) -> Box<CvWireParts> {
    let parts = if voxel_state { WireParts::new().voxel_state() } else { WireParts::new() };
    let parts = if state { parts.state() } else { parts };
    CvWireParts(if lods { parts.lods() } else { parts }).into()
}

/// Adds the chunk's page of a channel.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_parts_channel(
    parts: Option<&mut CvWireParts>,
    channel: Option<&CvField>,
) -> CvStatus {
    guarded(|| {
        required!(parts, channel);
        parts.0 = with_channel!(channel, |own| parts.0.clone().channel(own));
        Ok(())
    })
}

/// Frees a choice of parts.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_parts_free(parts: Option<Box<CvWireParts>>) {
    free(parts);
}

/// A chunk as bytes to send. `bytes` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_wire_bytes(
    snapshot: Option<&CvSnapshot>,
    scope: Option<&CvScope>,
    at: CvCoord,
    parts: Option<&CvWireParts>,
    bytes: Option<&mut MaybeUninit<Option<Box<CvBuffer>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope, parts, bytes);
        give(bytes, buffer(snapshot.0.wire_bytes(&scope.0, at.into(), &parts.0)?))
    })
}

/// Decodes a chunk. It is safe on anything that the other side may send.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_from_bytes(
    data: CvIn,
    bytes: usize,
    chunk: Option<&mut MaybeUninit<Box<CvWireChunk>>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk);
        give(chunk, CvWireChunk(WireChunk::from_bytes(data.get("data", bytes)?)?).into())
    })
}

/// A wire chunk's fields. Their bytes are valid until it is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_fields(
    chunk: Option<&CvWireChunk>,
    fields: Option<&mut MaybeUninit<CvWireFields>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk, fields);
        let WireChunk { at, revision, page, state, .. } = &chunk.0;
        let (at, state) = ((*at).into(), CvBytes::lend(state.as_ref()));
        let is_whole = page.as_ref().is_some_and(Page::is_whole);
        give(
            fields,
            CvWireFields { revision: *revision, state, at, has_page: page.is_some(), is_whole },
        )
    })
}

/// As `cv_chunk_resolved_types`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_resolved_types(
    chunk: Option<&CvWireChunk>,
    mut types: CvOut,
    bytes: usize,
) -> CvStatus {
    guarded(|| {
        required!(chunk);
        chunk.0.resolved_types(types.page("types", bytes)?);
        Ok(())
    })
}

/// As `cv_chunk_overrides`.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_overrides(
    chunk: Option<&CvWireChunk>,
    visit: CvOverrideVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(chunk, visit);
        chunk
            .0
            .overrides
            .iter()
            .all(|&([x, y, z], ref voxel)| visit(user, x, y, z, &CvVoxel::lend(voxel)));
        Ok(())
    })
}

/// Fills 4,096 values of any width with those of a channel, if the chunk has it in that width.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_channel(
    chunk: Option<&CvWireChunk>,
    name: CvText,
    values: CvOut,
    bytes: usize,
    is_present: Option<&mut MaybeUninit<bool>>,
) -> CvStatus {
    guarded(|| {
        required!(chunk, is_present);
        give(is_present, copy_channel(&chunk.0, name.get("name")?, values, bytes)?)
    })
}

/// Returns whether the chunk has the channel, in the width that `bytes` implies.
pub(super) fn copy_channel(
    chunk: &WireChunk,
    name: &str,
    mut values: CvOut,
    bytes: usize,
) -> Outcome<bool> {
    fn copy<T: Sample>(own: Option<&[T; 4096]>, out: &mut [T; 4096]) -> bool {
        own.map(|own| *out = *own).is_some()
    }
    Ok(match bytes / 4096 {
        4 => copy::<u32>(chunk.channel(name), values.page("values", bytes)?),
        2 => copy::<u16>(chunk.channel(name), values.page("values", bytes)?),
        _ => copy::<u8>(chunk.channel(name), values.page("values", bytes)?),
    })
}

/// The tag of its content, which changes whenever that does. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_tag(chunk: Option<&CvWireChunk>) -> u64 {
    chunk.map_or(0, |chunk| chunk.0.tag().0)
}

/// One LOD level, valid until the chunk is freed. None if it has none, and for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_lod(chunk: Option<&CvWireChunk>, level: u32) -> CvBytes {
    let lod = chunk.and_then(|chunk| chunk.0.lods.iter().find(|lod| lod.level() == level));
    CvBytes::lend(lod.map(|lod| lod.data()))
}

/// An update with the chunk's page, overrides and state, for a receiver that has a store. Null for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_update(chunk: Option<&CvWireChunk>) -> Option<Box<CvChunkUpdate>> {
    let WireChunk { page, overrides, state, .. } = &chunk?.0;
    let parts =
        page.as_ref().map_or(ChunkUpdate::new().no_page(), |page| ChunkUpdate::new().page(page));
    let overrides =
        overrides.iter().map(|(at, voxel)| (*at, Override::new(voxel.clone()))).collect();
    Some(CvChunkUpdate { parts: parts.state(state.as_deref()), overrides }.into())
}

/// Frees a wire chunk.
#[unsafe(no_mangle)]
pub extern "C" fn cv_wire_chunk_free(chunk: Option<Box<CvWireChunk>>) {
    free(chunk);
}
