//! What the report of a Luanti import has besides the common counts.

use std::fmt::Debug;

/// What an [`import`](super::import()) found in a Luanti world.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ImportDetails {
    /// Nodes other than `air` and `ignore`.
    pub nodes: u64,
    /// Their distinct names.
    pub names: u64,
    /// Nodes with metadata or a timer, which are now their voxel's state.
    pub nodes_with_state: u64,
    /// The files that were kept as they are, such as `world.mt`.
    pub files: u64,
}
