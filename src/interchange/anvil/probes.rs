//! Single steps of an import, for the fuzzers and the benchmarks.

use super::{column, region};

/// Reads every chunk of a region file's bytes, and counts those that are sound.
pub(crate) fn read_region_bytes(bytes: &[u8]) -> crate::Result<usize> {
    let mut region = region::Region::read(std::io::Cursor::new(bytes), None)?;
    let mut sound = 0;
    for slot in region.slots() {
        let column = region.payload(slot).and_then(|payload| {
            column::Column::read(&column::ChunkTags::read(&payload.inflate()?)?, slot, None)
        });
        sound += usize::from(column.is_ok());
    }
    Ok(sound)
}

/// The NBT of each chunk of a region file that inflates.
pub(crate) fn inflate_region_bytes(bytes: &[u8]) -> crate::Result<Vec<Vec<u8>>> {
    let mut region = region::Region::read(std::io::Cursor::new(bytes), None)?;
    Ok(region.slots().into_iter().flat_map(|slot| region.payload(slot)?.inflate()).collect())
}

pub(crate) fn read_column(nbt: &[u8]) -> crate::Result<()> {
    column::Column::read(&column::ChunkTags::read(nbt)?, [0; 2], Some([0; 2])).map(drop)
}
