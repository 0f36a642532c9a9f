//! Edits of a Minecraft or Luanti world that go by the game's own rules. Needs the feature `anvil`
//! or `luanti`.
//!
//! The store knows voxels. These calls also know which way a block faces, which names a version has,
//! and which land the game is still to generate. They tell the game from the scope, and in any other
//! scope do what the store's own calls do. A refusal comes before anything is written.

#![cfg_attr(not(feature = "anvil"), allow(dead_code))]

mod chunk_copy;
mod copy;
mod entities;
mod fill;
pub(super) mod game;
pub(super) mod height;
pub(super) mod motion;
mod overwritten;
mod prune;
mod voxels;
mod whole_columns;

pub use chunk_copy::{ChunksCopied, copy};
pub use copy::copy_voxels;
pub use fill::{Block, Fill, fill};
pub use prune::{prune, prune_columns};
pub use voxels::check_voxels;

use crate::error::Result;
use crate::{Coord, Scope, Snapshot};

/// What an edit may do that it does not do by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Allow {
    pub(crate) ungenerated: bool,
    pub(crate) dropping_state: bool,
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
    pub fn dropping_state(self, dropping_state: bool) -> Self {
        Self { dropping_state, ..self }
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
    /// states and entities that it [left out](Allow::dropping_state).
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

/// Whether the scope's game has a block of this name, so that it can be a [`Block::Named`] although the
/// palette lacks it.
///
/// # Errors
/// Those of reading the scope.
pub fn knows_block(snapshot: &Snapshot, scope: &Scope, name: &str) -> Result<bool> {
    Ok(game::of(snapshot, scope)?.knows_block(name))
}
