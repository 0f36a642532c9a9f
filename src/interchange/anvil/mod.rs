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
#[cfg(feature = "internals")]
pub(crate) mod probes;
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
