//! Sending a store's commits to its bucket, and keeping that bounded.

mod bases;
mod chain;
mod joining;
mod renewal;
pub(crate) mod replicator;
mod shipper;
mod trim;
