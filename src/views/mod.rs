//! Views: the chunks around a point, kept resident, and news of them for the tick.

pub(crate) mod events;
pub(crate) mod handle;
pub(crate) mod holding;
pub(crate) mod loader;
pub(crate) mod plan;
pub(crate) mod polling;
pub(crate) mod reach;
pub(crate) mod record_news;
pub(crate) mod registry;
pub(crate) mod rings;
pub(crate) mod shared;
pub(crate) mod sighting;
pub(crate) mod state;
pub(crate) mod watch;
