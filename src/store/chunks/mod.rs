//! Reading and writing one chunk.

pub(super) mod cells;
pub(super) mod draft;
pub(super) mod drafting;
pub(super) mod editor;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(super) mod fresh;
mod generating;
pub(super) mod reads;
pub(super) mod remote;
pub(super) mod update;
pub(super) mod wire;
pub(super) mod writes;
