//! Import of Minecraft Java worlds in the Anvil format. Needs the feature `anvil`.

mod blocks;
mod column;
mod entities;
mod import;
mod layout;
mod prepared;
mod region;
mod remarks;
mod skim;
mod walk;
mod writer;

pub use import::{Imported, Unreadable, import, rehearse};

/// Reads every chunk of a region file's bytes, and counts those that are sound.
#[cfg(feature = "internals")]
pub(crate) fn read_region_bytes(bytes: &[u8]) -> crate::Result<usize> {
    let mut region = region::Region::read(std::io::Cursor::new(bytes), None)?;
    let mut sound = 0;
    for slot in region.slots() {
        let column = region
            .payload(slot)
            .and_then(|payload| column::Column::parse(&payload.inflate()?, slot, None));
        sound += usize::from(column.is_ok());
    }
    Ok(sound)
}

/// The NBT of each chunk of a region file that inflates.
#[cfg(feature = "internals")]
pub(crate) fn inflate_region_bytes(bytes: &[u8]) -> crate::Result<Vec<Vec<u8>>> {
    let mut region = region::Region::read(std::io::Cursor::new(bytes), None)?;
    Ok(region.slots().into_iter().flat_map(|slot| region.payload(slot)?.inflate()).collect())
}
