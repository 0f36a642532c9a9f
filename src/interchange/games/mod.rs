//! Edits of a Minecraft or Luanti world that go by the game's own rules. Needs the feature `anvil`
//! or `luanti`.
//!
//! The store knows voxels. These calls also know which way a block faces, which names a version has,
//! and which land the game is still to generate. They tell the game from the scope, and in any other
//! scope do what the store's own calls do. A refusal comes before anything is written.

#![cfg_attr(not(feature = "anvil"), allow(dead_code))]

mod chunk_copy;
mod copy;
mod edited;
mod entities;
mod fill;
pub(super) mod game;
pub(super) mod height;
pub(super) mod motion;
mod overwritten;
mod prune;
pub(super) mod titles;
mod trip;
mod voxels;
mod whole_columns;

pub use chunk_copy::{ChunksCopied, copy};
pub use copy::copy_voxels;
pub use edited::{Allow, Edited};
pub use fill::{Block, Fill, fill};
pub use prune::{prune, prune_columns};
pub use voxels::check_voxels;

use crate::error::Result;
use crate::{Scope, Snapshot};

/// Whether the scope's game has a block of this name, so that it can be a [`Block::Named`] although the
/// palette lacks it.
///
/// # Errors
/// Those of reading the scope.
pub fn knows_block(snapshot: &Snapshot, scope: &Scope, name: &str) -> Result<bool> {
    Ok(titles::of(snapshot, scope)?.knows_block(name))
}
