//! Minecraft Java worlds in the Anvil format, in and out. Needs the feature `anvil`.

mod biomes;
mod blocks;
mod column;
mod column_set;
mod column_write;
mod edited;
mod entities;
mod export;
pub(super) mod game;
mod height;
mod import;
mod inflate;
mod kept;
mod kept_deflate;
mod layout;
mod oversized;
mod own_palette;
mod packing;
mod prepared;
mod region;
mod remarks;
mod states;
mod versions;
mod walk;

mod writer;

pub use super::nbt::Nbt;
pub use edited::is_column_edited;
pub use export::export;
pub use game::{column_versions, release_name};
pub use import::{ImportDetails, import};
pub use kept::{ColumnInfo, column_info};

#[cfg(feature = "schematic")]
pub(super) use {
    export::newest_version,
    kept::DATA_VERSION,
    versions::{MINECRAFT_1_18_2, NEWEST_KNOWN},
};

/// The state of a block entity or an entity as text, in the form that Minecraft's commands use.
/// `None` if the bytes are not NBT.
///
/// ```
/// let state = b"\x0a\0\0\x01\0\x03Lit\x01\0";
/// assert_eq!(chunkvault::anvil::state_as_text(state).as_deref(), Some("{Lit: 1b}"));
/// ```
pub fn state_as_text(state: &[u8]) -> Option<String> {
    super::nbt::as_text(state)
}

/// Reads every chunk of a region file's bytes, and counts those that are sound.
#[cfg(feature = "internals")]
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
#[cfg(feature = "internals")]
pub(crate) fn inflate_region_bytes(bytes: &[u8]) -> crate::Result<Vec<Vec<u8>>> {
    let mut region = region::Region::read(std::io::Cursor::new(bytes), None)?;
    Ok(region.slots().into_iter().flat_map(|slot| region.payload(slot)?.inflate()).collect())
}

#[cfg(feature = "internals")]
pub(crate) fn read_column(nbt: &[u8]) -> crate::Result<()> {
    column::Column::read(&column::ChunkTags::read(nbt)?, [0; 2], Some([0; 2])).map(drop)
}
