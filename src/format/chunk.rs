//! The rows of `parts`, `overrides`, `blobs` and `remote`.

use zerocopy::little_endian::{I64, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Reader, Table, Writer, malformed};
use crate::error::Result;
use crate::keys::{Coord, RuntimeId};
use crate::model::{Blob, Contents, Head, Inline, Lod, Origin, Override, Voxel};

/// What every head has.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct FixedHead {
    origin: u8,
    revision: U64,
    updated_at: I64,
}

/// Beside the origin, since the head's flags are all taken.
const HAS_CHANNELS: u8 = 0x80;
const HAS_INLINE: u8 = 0x40;

/// A row of `parts` that is empty: an instance has deleted the template's chunk.
pub(crate) const DELETED: &[u8] = &[];

pub(crate) struct PartRow<'a> {
    pub head: Head,
    /// Still encoded.
    pub page: Option<&'a [u8]>,
}

pub(crate) fn write_part(out: &mut Writer, at: Coord, head: &Head, page: Option<&[u8]>) {
    let Head { owner, updated_at, voxels_updated_at, uploaded_at, outside_id, contents, .. } =
        *head;
    let (inline, contents) = (contents.inline, contents.in_rows());
    let origin = match head.origin {
        Origin::Generated => 0,
        Origin::Imported => 1,
        Origin::Edited => 2,
    };
    let origin = if contents.channels == 0 { origin } else { origin | HAS_CHANNELS };
    let origin = if inline.is_empty() { origin } else { origin | HAS_INLINE };
    let fixed = FixedHead { origin, revision: head.revision.into(), updated_at: updated_at.into() };
    let id = Some(head.id).filter(|&id| Some(id) != RuntimeId::packed(at));
    let (has_overrides, has_blobs) =
        (contents.overrides > 0, contents.has_state || contents.lods > 0);
    let age = |time: i64| updated_at.wrapping_sub(time);
    out.raw(fixed.as_bytes())
        .flags([
            id.is_some(),
            owner.is_some(),
            voxels_updated_at.is_some(),
            uploaded_at.is_some(),
            outside_id.is_some(),
            has_overrides,
            has_blobs,
            contents.has_state,
        ])
        .number(head.revision.wrapping_sub(head.voxel_revision))
        .signed(age(head.created_at))
        .when(id, |out, id| out.raw(&id.0.to_le_bytes()))
        .when(owner, Writer::number)
        .when(voxels_updated_at.map(age), Writer::signed)
        .when(uploaded_at.map(age), Writer::signed)
        .when(outside_id, Writer::number);
    if has_overrides {
        out.number(contents.overrides).number(contents.order_sum);
    }
    if has_blobs {
        out.number(contents.lods).number(contents.blob_bytes);
    }
    if contents.channels != 0 {
        out.number(contents.channels);
    }
    if !inline.is_empty() {
        out.bytes(inline.as_bytes());
    }
    out.raw(page.unwrap_or_default());
}

/// `None` for [`DELETED`].
#[inline]
pub(crate) fn read_part(at: Coord, row: &[u8]) -> Result<Option<PartRow<'_>>> {
    Reader::row(Table::Parts, row, |row| {
        row.when(!row.is_empty(), |row| {
            let head = read_head(row, at)?;
            Ok(PartRow { head, page: Some(row.rest()).filter(|page| !page.is_empty()) })
        })
    })
}

#[inline]
fn read_head(row: &mut Reader<'_>, at: Coord) -> Result<Head> {
    let fixed =
        FixedHead::ref_from_bytes(row.raw(size_of::<FixedHead>())?).map_err(|_| malformed())?;
    let origins = [Origin::Generated, Origin::Imported, Origin::Edited];
    let (revision, updated_at) = (fixed.revision.get(), fixed.updated_at.get());
    let time = |row: &mut Reader<'_>| Ok(updated_at.wrapping_sub(row.signed()?));
    let [id, owner, voxels_updated, uploaded, outside_id, overrides, blobs, has_state] =
        row.flags()?;
    let mut head = Head {
        origin: *origins
            .get(usize::from(fixed.origin & !(HAS_CHANNELS | HAS_INLINE)))
            .ok_or_else(malformed)?,
        revision,
        updated_at,
        voxel_revision: revision.wrapping_sub(row.number()?),
        created_at: time(row)?,
        id: match id {
            true => RuntimeId(u64::from_le_bytes(row.array()?)),
            false => RuntimeId::packed(at).ok_or_else(malformed)?,
        },
        owner: row.when(owner, Reader::number)?,
        voxels_updated_at: row.when(voxels_updated, time)?,
        uploaded_at: row.when(uploaded, time)?,
        outside_id: row.when(outside_id, Reader::number)?,
        contents: Contents { has_state, ..Contents::default() },
    };
    let contents = &mut head.contents;
    if overrides {
        (contents.overrides, contents.order_sum) = (row.number()?, row.number()?);
    }
    if blobs {
        (contents.lods, contents.blob_bytes) = (row.number()?, row.number()?);
    }
    let channels = fixed.origin & HAS_CHANNELS != 0;
    if channels {
        contents.channels = row.number()?;
    }
    let found = [contents.overrides > 0, has_state || contents.lods > 0, contents.channels != 0];
    let announced = found == [overrides, blobs, channels];
    if fixed.origin & HAS_INLINE != 0 {
        read_inline(row, contents)?;
    }
    announced.then_some(head).ok_or_else(malformed)
}

fn read_inline(row: &mut Reader<'_>, contents: &mut Contents) -> Result<()> {
    let inline = Inline::from_bytes(row.bytes()?).ok_or_else(malformed)?;
    *contents = contents.with_inline(inline);
    (!inline.is_empty() && contents.inline == inline).then_some(()).ok_or_else(malformed)
}

pub(crate) fn write_override(out: &mut Writer, entry: &Override) {
    let Override { voxel, author, written_at, order } = entry;
    out.flags([author.is_some(), written_at.is_some(), voxel.state.is_some()])
        .signed(voxel.voxel_type.cast_signed())
        .number(*order)
        .when(*author, Writer::number)
        .when(*written_at, Writer::signed)
        .when(voxel.state(), Writer::blob);
}

pub(crate) fn read_override(row: &[u8]) -> Result<Override> {
    Reader::row(Table::Overrides, row, |row| {
        let [author, written_at, state] = row.flags()?;
        let (voxel_type, order) = (row.signed::<i16>()?.cast_unsigned(), row.number()?);
        let author = row.when(author, Reader::number)?;
        let written_at = row.when(written_at, Reader::signed)?;
        let voxel = Voxel { voxel_type, state: row.when(state, Reader::blob)? };
        voxel.check()?;
        Ok(Override { voxel, author, written_at, order })
    })
}

pub(crate) fn write_state(out: &mut Writer, state: &[u8]) {
    out.blob(state);
}

pub(crate) fn read_state(row: &[u8]) -> Result<Blob> {
    Reader::row(Table::Blobs, row, Reader::blob)
}

pub(crate) fn write_lod(out: &mut Writer, lod: &Lod) {
    out.number(lod.built_from).blob(&lod.data);
}

pub(crate) fn read_lod(level: u32, row: &[u8]) -> Result<Lod> {
    Reader::row(Table::Blobs, row, |row| lod_from(row, level))
}

pub(super) fn lod_from(row: &mut Reader<'_>, level: u32) -> Result<Lod> {
    Ok(Lod { level, built_from: row.number()?, data: row.blob()? })
}

/// That a chunk agreed with a remote world.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SyncMark {
    /// The chunk's revision then; `None` if neither side had the chunk.
    pub revision: Option<u64>,
    pub tag: Vec<u8>,
}

pub(crate) fn write_sync_mark(out: &mut Writer, mark: &SyncMark) {
    out.flags([mark.revision.is_some()]).when(mark.revision, Writer::number).raw(&mark.tag);
}

pub(crate) fn read_sync_mark(row: &[u8]) -> Result<SyncMark> {
    Reader::row(Table::Remote, row, |row| {
        let [present] = row.flags()?;
        Ok(SyncMark { revision: row.when(present, Reader::number)?, tag: row.rest().into() })
    })
}
