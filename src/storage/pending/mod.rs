//! Row changes that are in memory alone.

pub(super) mod change;
pub(super) mod layer;
pub(super) mod merge;
