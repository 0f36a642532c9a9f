//! What an edit of a game's world may do, and what it did.

use std::fmt::Debug;

use crate::Coord;

/// What an edit may do that it does not do by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Allow {
    pub(crate) ungenerated: bool,
    pub(crate) drop_state: bool,
}

impl Allow {
    /// Nothing more than the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes also where the game has not generated the land. Minecraft then never generates that column.
    pub fn ungenerated(self, ungenerated: bool) -> Self {
        Self { ungenerated, ..self }
    }

    /// Leaves out, and counts, the block entities and entities that cannot be converted to the
    /// target's version, where the default is to refuse.
    pub fn drop_state(self, drop_state: bool) -> Self {
        Self { drop_state, ..self }
    }
}

/// What an edit did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edited {
    /// The values that changed.
    pub changed: u64,
    /// The commits that it made. [Undo](crate::Store::undo) them together.
    pub revisions: Vec<u64>,
    /// The cells that it left out, wholly or in part, since they are not generated or not known.
    pub skipped: Vec<Coord>,
    /// The voxels whose state it wrote over, such as chests with their contents. A copy adds the
    /// states and entities that it [left out](Allow::drop_state).
    pub states_lost: u64,
    /// The entities that a copy took along.
    pub entities: u64,
}

impl From<crate::boxes::Painted> for Edited {
    fn from(painted: crate::boxes::Painted) -> Self {
        let crate::boxes::Painted { changed, revisions, skipped } = painted;
        Self { changed, revisions, skipped, ..Self::default() }
    }
}
