//! A [chunk](crate::Chunk)'s head, and reading many chunks or overrides.

pub(crate) mod adopting;
pub(crate) mod cells;
pub(crate) mod closing;
pub(crate) mod drafting;
pub(crate) mod editor;
pub(crate) mod generating;
pub(crate) mod loading;
pub(crate) mod packed;
pub(crate) mod reads;
pub(crate) mod remote;
#[cfg(feature = "luanti-server")]
mod revising;
pub(crate) mod update;
pub(crate) mod wire;
pub(crate) mod writes;

pub use crate::areas::overrides::ListedOverride;
pub use crate::areas::prefetch::Prefetch;
pub use crate::model::{Head, Origin, OverrideBudget};
pub use loading::Loaded;
pub use packed::PackedChunk;
