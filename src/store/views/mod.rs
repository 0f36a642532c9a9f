//! Views: the chunks around a point, kept resident, and news of them for the tick.

pub(super) mod handle;
mod holding;
mod loader;
pub(super) mod plan;
mod reach;
pub(super) mod registry;
mod state;
