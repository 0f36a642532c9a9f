//! Looking after a store: verify, backup, restore, compact, renumber, salvage, prune, copy and diff.
//!
//! Each call streams, reports to a [`Job`](crate::Job) and can be cancelled through it. Those that
//! take a path take [`Options`](crate::Options) for the format flags that the caller knows.

mod backup;
mod chunk_parts;
pub(crate) mod copier;
pub(crate) mod copy;
mod copy_files;
mod copy_voxels;
mod cross_checks;
mod damage;
mod diff;
mod prune;
mod prune_columns;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) mod prune_groups;
mod renumber;
mod restore_record;
mod restore_scope;
mod salvage;
mod target;
pub(crate) mod transfer;
pub(crate) mod type_map;
mod verify;
mod voxel_copy;

pub use crate::compaction::{Copied, Packing};
pub use backup::{backup, compact, restore};
pub use copy::{CopyPlan, CopyRecords, copy};
pub use copy_files::copy_files;
pub use copy_voxels::copy_voxels;
pub use damage::Damage;
pub use diff::{Difference, diff};
pub use prune::{PrunePlan, Pruned, prune};
pub use prune_columns::prune_columns;
pub use renumber::{Renumbered, RenumberedType, Renumbering, renumber};
pub use restore_record::restore_record;
pub use restore_scope::restore_scope;
pub use salvage::{Salvaged, salvage};
pub use transfer::Transferred;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub(crate) use type_map::TypeAssigner;
pub use verify::{Verified, verify, verify_file};
pub use voxel_copy::VoxelCopy;
#[cfg(feature = "object-storage")]
pub(crate) use {
    target::Target,
    transfer::{Shift, Transfer, Truth, with_cargo},
};

/// How many rows go by between two reports of progress.
const ROWS_PER_STEP: u64 = 1024;
