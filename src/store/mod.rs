//! `Store`: the handle that opens a world, joins its parts, and passes each call on to one of them.

pub(crate) mod counters;
pub(crate) mod files;
pub(crate) mod follow;
pub(crate) mod handle;
pub(crate) mod history;
pub(crate) mod janitor;
pub(crate) mod jobs;
pub(crate) mod open;
pub(crate) mod parts;
pub(crate) mod readable;
pub(crate) mod reads;
pub(crate) mod save_points;
pub(crate) mod streaming;

pub use handle::Store;
pub use readable::Readable;
