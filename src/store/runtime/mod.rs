//! What an open store keeps in memory, and the threads that work for it.

pub(super) mod cache;
mod follow;
pub(super) mod janitor;
mod tidy;
pub(super) mod workers;
