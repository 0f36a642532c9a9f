//! Distant terrain: coarser copies of a scope's types, which the store keeps up by itself.
//!
//! A commit that changes a chunk's types leaves a mark, in the same commit. A page is behind while
//! there is a mark beneath it, so no crash can make a stale page pass for current.

pub(crate) mod plans;
pub(crate) mod reads;
pub(crate) mod upkeep;
