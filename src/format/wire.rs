//! The bytes of a chunk on the wire. Only pages are compressed, and those have a fixed size, so
//! decoding takes memory in proportion to the input.

use xxhash_rust::xxh3::xxh3_64;

use super::{Reader, Writer, malformed};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::model::{Lod, Voxel, WireChunk};
use crate::page::{Effort, PAGE_BYTES, Page, Samples, index_of, position_of};

const VERSION: u8 = 1;
/// That of a chunk whose page is not whole, so that an older client says what it lacks.
const SPARSE_VERSION: u8 = 2;

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

impl WireChunk {
    /// Encodes it. A page that has its encoding already is not encoded again.
    ///
    /// # Errors
    /// `OverLimit` if it has more than a stored chunk could.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let pages = Vec::from_iter(
            self.channels.iter().map(|(name, page)| (name.as_str(), page.encode(Effort::Fast))),
        );
        match &self.page {
            Some(page) => page.with_encoded(|page| self.encode_with(Some(page), &pages)),
            None => self.encode_with(None, &pages),
        }
    }

    /// With these encoded pages in place of its own. The channels are in the order of their names.
    pub(crate) fn encode_with(
        &self,
        page: Option<&[u8]>,
        channels: &[(&str, Vec<u8>)],
    ) -> Result<Vec<u8>> {
        let Self { overrides, lods, state, .. } = self;
        check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", overrides.len())?;
        check_limit!(MAX_WIRE_LODS, "the number of LODs", lods.len())?;
        check_limit!(MAX_CHANNELS, "the number of channels", channels.len())?;
        check_limit!(MAX_BLOB_BYTES, "the chunk's state", state.as_deref().map_or(0, <[u8]>::len))?;
        let mut out =
            Writer(Vec::with_capacity(32 + page.map_or(0, <[u8]>::len) + 5 * overrides.len()));
        let has =
            [overrides.len(), lods.len(), channels.len()].map(|count| (count > 0).then_some(count));
        let [has_overrides, has_lods, has_channels] = has;
        let is_sparse = page.is_some_and(Page::is_sparse);
        out.byte(if is_sparse { SPARSE_VERSION } else { VERSION }).flags([
            page.is_some(),
            has_overrides.is_some(),
            state.is_some(),
            has_lods.is_some(),
            has_channels.is_some(),
        ]);
        out.coord(self.at).number(self.revision).when(has_overrides, Writer::count);
        for (position, voxel) in overrides {
            voxel.check()?;
            let index = index_of(*position);
            out.count(index.unwrap_or(PAGE_BYTES) << 1 | usize::from(voxel.state.is_some()));
            out.when(index.is_none().then(|| position.map(i32::from)), Writer::coord);
            out.number(voxel.voxel_type).when(voxel.state(), Writer::bytes);
        }
        out.when(state.as_deref(), Writer::bytes).when(has_lods, Writer::count);
        for lod in lods {
            check_limit!(MAX_BLOB_BYTES, "the LOD", lod.data.len())?;
            out.number(lod.level).number(lod.built_from).bytes(&lod.data);
        }
        out.when(has_channels, Writer::count);
        for (name, page) in channels {
            out.text(name).bytes(page);
        }
        let sum = checksum(&out.raw(page.unwrap_or_default()).0);
        check_limit!(MAX_WIRE_BYTES, "the chunk on the wire", out.raw(&sum).0.len()).map(|()| out.0)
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
        check_limit!(MAX_WIRE_BYTES, "the chunk on the wire", bytes.len())?;
        let unsound =
            || Error::invalid("the bytes of the chunk on the wire are cut short or damaged");
        let (body, _) = bytes
            .split_last_chunk()
            .filter(|(body, sum)| checksum(body) == **sum)
            .ok_or_else(unsound)?;
        match body {
            [VERSION | SPARSE_VERSION, rest @ ..] => {
                read(&mut Reader(rest)).map_err(|error| match error.kind() {
                    ErrorKind::OverLimit => error,
                    _ => Error::invalid(format_args!(
                        "the chunk on the wire is not well formed: {error}"
                    )),
                })
            }
            [version, ..] if *version > SPARSE_VERSION => {
                let message = format_args!(
                    "the chunk on the wire has version {version}, and this build reads up to {SPARSE_VERSION}"
                );
                Err(Error::new(ErrorKind::TooNew, message))
            }
            _ => Err(unsound()),
        }
    }
}

fn read(row: &mut Reader<'_>) -> Result<WireChunk> {
    let [page, overrides, state, lods, channels] = row.flags()?;
    let mut chunk = WireChunk::new(row.coord()?);
    chunk.revision = row.number()?;
    let count = |row: &mut Reader<'_>, has_any| {
        Ok::<usize, Error>(row.when(has_any, Reader::number)?.unwrap_or(0))
    };
    let blob = |row: &mut Reader<'_>| {
        let bytes = row.bytes()?;
        check_limit!(MAX_BLOB_BYTES, "a state or a LOD", bytes.len()).map(|()| bytes.into())
    };
    let overrides = count(row, overrides)?;
    check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", overrides)?;
    for _ in 0..overrides {
        let tagged: usize = row.number()?;
        let position = match tagged >> 1 {
            index @ ..PAGE_BYTES => position_of(index),
            PAGE_BYTES => [row.signed()?, row.signed()?, row.signed()?],
            _ => return Err(malformed()),
        };
        let voxel =
            Voxel { voxel_type: row.number::<u16>()?, state: row.when(tagged & 1 == 1, blob)? };
        chunk.overrides.push(voxel.check().map(|()| (position, voxel))?);
    }
    chunk.state = row.when(state, blob)?;
    let lods = count(row, lods)?;
    check_limit!(MAX_WIRE_LODS, "the number of LODs", lods)?;
    for _ in 0..lods {
        chunk.lods.push(Lod { level: row.number()?, built_from: row.number()?, data: blob(row)? });
    }
    let channels = count(row, channels)?;
    check_limit!(MAX_CHANNELS, "the number of channels", channels)?;
    for _ in 0..channels {
        chunk.channels.insert(row.string()?, Samples::decode(row.bytes()?)?);
    }
    chunk.page = row.when(page, |row| Page::decode(row.rest()))?;
    row.is_empty().then_some(chunk).ok_or_else(malformed)
}
