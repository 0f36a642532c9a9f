//! The bytes of a chunk on the wire. Only pages are compressed, and those have a fixed size, so
//! decoding takes memory in proportion to the input.

use xxhash_rust::xxh3::xxh3_64;

use super::{Reader, Writer, malformed};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::Position;
use crate::limits::check_limit;
use crate::model::{Blob, Lod, Voxel, WireChunk};
use crate::page::{Effort, PAGE_BYTES, Page, Samples, index_of, position_of};

const VERSION: u8 = 1;
/// That of a chunk whose page is not whole, so that an older client says what it lacks.
const SPARSE_VERSION: u8 = 2;

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

/// Ends a message with its checksum.
pub(super) fn sealed(mut out: Writer) -> Vec<u8> {
    let sum = checksum(&out.0);
    out.raw(&sum).finish()
}

/// The first byte of a message whose checksum holds, and the rest.
pub(super) fn unsealed<'a>(what: &str, bytes: &'a [u8]) -> Result<(u8, Reader<'a>)> {
    match bytes.split_last_chunk() {
        Some((body @ [first, rest @ ..], sum)) if checksum(body) == *sum => {
            Ok((*first, Reader(rest)))
        }
        _ => Err(Error::invalid(format_args!("the bytes of {what} are cut short or damaged"))),
    }
}

/// Bytes from the network are input, and no damage of the store's.
pub(crate) fn ill_formed(what: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::OverLimit => error,
        _ => Error::invalid(format_args!("{what} is not well formed: {error}")),
    }
}

fn version(page: Option<&[u8]>) -> u8 {
    if page.is_some_and(Page::is_sparse) { SPARSE_VERSION } else { VERSION }
}

impl WireChunk {
    /// Encodes it. A page that has its encoding already is not encoded again.
    ///
    /// # Errors
    /// `OverLimit` if it has more than a stored chunk could.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let is_sparse = self.page.as_ref().is_some_and(|page| !page.is_whole());
        self.encode_after(Writer(vec![if is_sparse { SPARSE_VERSION } else { VERSION }]))
    }

    /// Completes a message that has its first byte.
    pub(super) fn encode_after(&self, out: Writer) -> Result<Vec<u8>> {
        let pages = Vec::from_iter(
            self.channels.iter().map(|(name, page)| (name.as_str(), page.encode(Effort::Fast))),
        );
        match &self.page {
            Some(page) => page.with_encoded(|page| self.write_parts(out, Some(page), &pages)),
            None => self.write_parts(out, None, &pages),
        }
    }

    /// With these encoded pages in place of its own. The channels are in the order of their names.
    pub(crate) fn encode_with(
        &self,
        page: Option<&[u8]>,
        channels: &[(&str, Vec<u8>)],
    ) -> Result<Vec<u8>> {
        let mut out = Writer(Vec::with_capacity(self.likely_bytes(page)));
        out.byte(version(page));
        self.write_parts(out, page, channels)
    }

    fn likely_bytes(&self, page: Option<&[u8]>) -> usize {
        32 + page.map_or(0, <[u8]>::len) + 5 * self.overrides.len()
    }

    fn write_parts(
        &self,
        mut out: Writer,
        page: Option<&[u8]>,
        channels: &[(&str, Vec<u8>)],
    ) -> Result<Vec<u8>> {
        let Self { overrides, lods, state, .. } = self;
        check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", overrides.len())?;
        check_limit!(MAX_WIRE_LODS, "the number of LODs", lods.len())?;
        check_limit!(MAX_CHANNELS, "the number of channels", channels.len())?;
        check_limit!(MAX_BLOB_BYTES, "the chunk's state", state.as_deref().map_or(0, <[u8]>::len))?;
        lods.iter().try_for_each(|lod| check_limit!(MAX_BLOB_BYTES, "the LOD", lod.data.len()))?;
        out.0.reserve(self.likely_bytes(page) - out.0.len());
        let [has_overrides, has_channels] =
            [overrides.len(), channels.len()].map(|count| (count > 0).then_some(count));
        out.flags([
            page.is_some(),
            has_overrides.is_some(),
            state.is_some(),
            !lods.is_empty(),
            has_channels.is_some(),
        ]);
        out.coord(self.at).number(self.revision).when(has_overrides, Writer::count);
        for (position, voxel) in overrides {
            voxel.check()?;
            write_voxel(&mut out, *position, voxel);
        }
        out.when(state.as_deref(), Writer::bytes);
        out.when(Some(&**lods).filter(|lods| !lods.is_empty()), write_lods);
        out.when(has_channels, Writer::count);
        for (name, page) in channels {
            out.text(name).bytes(page);
        }
        out.raw(page.unwrap_or_default());
        let bytes = sealed(out);
        check_limit!(MAX_WIRE_BYTES, "the chunk on the wire", bytes.len()).map(|()| bytes)
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) or [`Snapshot::wire_bytes`](crate::Snapshot::wire_bytes)
    /// made. It is safe on anything that a client may send.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let from_a_client = b"not a chunk";
    /// assert_eq!(WireChunk::from_bytes(from_a_client).unwrap_err().kind(), ErrorKind::InvalidInput);
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the bytes are cut short or damaged. `TooNew` if a later release made them.
    /// `OverLimit` if they hold more than a stored chunk could.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const WHAT: &str = "the chunk on the wire";
        check_limit!(MAX_WIRE_BYTES, WHAT, bytes.len())?;
        match unsealed(WHAT, bytes)? {
            (VERSION | SPARSE_VERSION, mut row) => {
                read_parts(&mut row).map_err(|error| ill_formed(WHAT, error))
            }
            (0, _) => Err(ill_formed(WHAT, malformed())),
            (version, _) => {
                let message = format_args!(
                    "{WHAT} has version {version}, and this build reads up to {SPARSE_VERSION}"
                );
                Err(Error::new(ErrorKind::TooNew, message))
            }
        }
    }
}

pub(super) fn write_position(out: &mut Writer, position: Position, has_state: bool) -> &mut Writer {
    let index = index_of(position);
    out.count(index.unwrap_or(PAGE_BYTES) << 1 | usize::from(has_state));
    out.when(index.is_none().then(|| position.map(i32::from)), Writer::coord)
}

/// With whether the voxel there has state.
pub(super) fn read_position(row: &mut Reader<'_>) -> Result<(Position, bool)> {
    let tagged: usize = row.number()?;
    let position = match tagged >> 1 {
        index @ ..PAGE_BYTES => position_of(index),
        PAGE_BYTES => [row.signed()?, row.signed()?, row.signed()?],
        _ => return Err(malformed()),
    };
    Ok((position, tagged & 1 == 1))
}

pub(super) fn write_voxel<'a>(
    out: &'a mut Writer,
    position: Position,
    voxel: &Voxel,
) -> &'a mut Writer {
    write_position(out, position, voxel.state.is_some());
    out.number(voxel.voxel_type).when(voxel.state(), Writer::bytes)
}

pub(super) fn read_voxel(row: &mut Reader<'_>) -> Result<(Position, Voxel)> {
    let (position, has_state) = read_position(row)?;
    let voxel = Voxel { voxel_type: row.number()?, state: row.when(has_state, read_blob)? };
    voxel.check().map(|()| (position, voxel))
}

pub(super) fn read_blob(row: &mut Reader<'_>) -> Result<Blob> {
    let bytes = row.bytes()?;
    check_limit!(MAX_BLOB_BYTES, "a state or a LOD", bytes.len()).map(|()| bytes.into())
}

pub(super) fn write_lods<'a>(out: &'a mut Writer, lods: &[Lod]) -> &'a mut Writer {
    lods.iter().fold(out.count(lods.len()), |out, lod| {
        out.number(lod.level).number(lod.built_from).bytes(&lod.data)
    })
}

pub(super) fn read_lods(row: &mut Reader<'_>) -> Result<Vec<Lod>> {
    let count = row.number()?;
    check_limit!(MAX_WIRE_LODS, "the number of LODs", count)?;
    (0..count)
        .map(|_| Ok(Lod { level: row.number()?, built_from: row.number()?, data: read_blob(row)? }))
        .collect()
}

pub(super) fn read_parts(row: &mut Reader<'_>) -> Result<WireChunk> {
    let [page, overrides, state, lods, channels] = row.flags()?;
    let mut chunk = WireChunk::new(row.coord()?);
    chunk.revision = row.number()?;
    let overrides = row.when(overrides, Reader::number)?.unwrap_or(0);
    check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", overrides)?;
    for _ in 0..overrides {
        chunk.overrides.push(read_voxel(row)?);
    }
    chunk.state = row.when(state, read_blob)?;
    chunk.lods = row.when(lods, read_lods)?.unwrap_or_default();
    let channels = row.when(channels, Reader::number)?.unwrap_or(0);
    check_limit!(MAX_CHANNELS, "the number of channels", channels)?;
    for _ in 0..channels {
        chunk.channels.insert(row.string()?, Samples::decode(row.bytes()?)?);
    }
    chunk.page = row.when(page, |row| Page::decode(row.rest()))?;
    row.is_empty().then_some(chunk).ok_or_else(malformed)
}
