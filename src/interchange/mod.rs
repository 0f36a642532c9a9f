//! Other formats, each behind a cargo feature. They read and write through the public API.

#[cfg(feature = "anvil")]
pub mod anvil;
#[cfg(feature = "anvil")]
mod block_names;
#[cfg(any(feature = "anvil", feature = "vox"))]
mod cells;
#[cfg(any(feature = "map", feature = "vox"))]
mod colours;
#[cfg(any(feature = "anvil", feature = "object-storage"))]
mod dimensions;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) mod exported;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub mod games;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub(crate) mod import_options;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub(crate) mod imported;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod incoming;
#[cfg(feature = "json")]
pub mod json;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod left_out;
#[cfg(feature = "luanti")]
pub mod luanti;
#[cfg(feature = "map")]
pub mod map;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod naming;
#[cfg(feature = "anvil")]
mod nbt;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod new_folder;
#[cfg(feature = "object-storage")]
pub mod object_storage;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod palettes;
#[cfg(any(feature = "schematic", feature = "vox"))]
mod paste;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod pipeline;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod refused_types;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub(crate) mod replacing;
#[cfg(feature = "schematic")]
pub mod schematic;
#[cfg(feature = "vox")]
pub mod vox;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod world_files;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod world_folder;

/// The setting that marks a scope as imported from Luanti, and names its database's columns.
#[cfg(any(feature = "anvil", feature = "luanti", feature = "map"))]
const LUANTI_SCHEMA: &str = "luanti/schema";

/// The setting that marks a scope as Minecraft's, and has its newest DataVersion.
#[cfg(any(feature = "anvil", feature = "map"))]
const MINECRAFT_VERSION: &str = "minecraft/data-version";
