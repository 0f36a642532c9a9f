//! `Store`: the handle that opens a world, joins its parts, and passes each call on to one of them.

pub(crate) mod counters;
pub(crate) mod follow;
pub(crate) mod handle;
pub(crate) mod open;
pub(crate) mod privacy;
pub(crate) mod steps;
pub(crate) mod tidy;

pub use handle::{Run, Store};
