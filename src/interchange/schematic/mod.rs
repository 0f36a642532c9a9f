//! Sponge schematics (`.schem`), as WorldEdit saves them, in and out. Needs the feature `schematic`.

mod export;
mod file;
mod import;
mod landing;

pub use export::export;
pub use file::Version;
pub use import::{ImportDetails, import};

/// Minecraft's own block for a place that a structure leaves as it is.
const VOID: &str = "minecraft:structure_void";

/// Decodes a schematic. If it is sound, returns it as an export would write it.
#[cfg(feature = "internals")]
pub(crate) fn rewrite(bytes: &[u8], version: Version) -> crate::Result<Vec<u8>> {
    file::Schematic::decode(bytes)?.encode(version)
}
