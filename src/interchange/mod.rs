//! Other formats, each behind a cargo feature. They read and write through the public API.

#[cfg(feature = "anvil")]
pub mod anvil;
#[cfg(any(feature = "map", feature = "vox"))]
mod colours;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "map")]
pub mod map;
#[cfg(feature = "object-storage")]
pub mod object_storage;
#[cfg(any(feature = "anvil", feature = "json", feature = "vox"))]
pub(crate) mod replacing;
#[cfg(feature = "vox")]
pub mod vox;
