//! Deltas: the bytes that keep a client's copy of a world up to date.

pub(crate) mod client;
pub(crate) mod delta;
pub(crate) mod sender;
pub(crate) mod spare;
pub(crate) mod versions;
