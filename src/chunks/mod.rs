//! A [chunk](crate::Chunk)'s head, and reading many chunks or overrides.

pub(crate) mod cells;
pub(crate) mod draft;
pub(crate) mod drafting;
pub(crate) mod editor;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) mod fresh;
pub(crate) mod generating;
pub(crate) mod reads;
pub(crate) mod remote;
pub(crate) mod update;
pub(crate) mod wire;
pub(crate) mod writes;

pub use crate::areas::overrides::ListedOverride;
pub use crate::areas::prefetch::Prefetch;
pub use crate::model::{Head, Origin, OverrideBudget};
