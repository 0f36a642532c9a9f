//! Views: the chunks around a point, kept resident, and news of them for the tick.

pub(crate) mod handle;
pub(crate) mod holding;
pub(crate) mod loader;
pub(crate) mod plan;
pub(crate) mod reach;
pub(crate) mod registry;
pub(crate) mod shared;
pub(crate) mod state;
