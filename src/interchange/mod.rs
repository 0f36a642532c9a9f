//! Other formats, each behind a cargo feature. They read and write through the public API.

#[cfg(feature = "anvil")]
pub mod anvil;
#[cfg(feature = "anvil")]
mod block_names;
#[cfg(any(feature = "map", feature = "vox"))]
mod colours;
#[cfg(feature = "anvil")]
pub(crate) mod exported;
#[cfg(feature = "anvil")]
mod incoming;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "map")]
pub mod map;
#[cfg(feature = "anvil")]
mod naming;
#[cfg(feature = "anvil")]
mod nbt;
#[cfg(feature = "anvil")]
mod new_folder;
#[cfg(feature = "object-storage")]
pub mod object_storage;
#[cfg(feature = "anvil")]
mod pipeline;
#[cfg(feature = "anvil")]
mod refused_types;
#[cfg(any(feature = "anvil", feature = "json", feature = "vox"))]
pub(crate) mod replacing;
#[cfg(feature = "vox")]
pub mod vox;
#[cfg(feature = "anvil")]
mod world_files;

/// The setting that marks a scope as imported from Luanti, and names its database's columns.
#[cfg(feature = "anvil")]
const LUANTI_SCHEMA: &str = "luanti/schema";
