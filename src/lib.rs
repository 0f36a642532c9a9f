#![doc = include_str!("../docs/crate.md")]

mod background;
mod condvar;
mod error;
mod format;
mod interchange;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod job;
mod keys;
pub mod limits;
pub mod maintenance;
mod model;
mod page;
mod process;
mod storage;
mod store;

/// What reading and writing [by box and brush](Store::read_box) takes and returns.
pub mod boxes {
    pub use crate::keys::Orientation;
    pub use crate::store::{Field, Gaps, Painted};
}

/// The declarations and the pages of [channels](Channel).
pub mod channels {
    pub use crate::model::ChannelInfo;
    pub use crate::page::Sample;
    pub use crate::store::ChannelPage;
}

/// A [chunk](Chunk)'s head, and reading many chunks or overrides.
pub mod chunks {
    pub use crate::model::{Head, Origin, OverrideBudget};
    pub use crate::store::{ListedOverride, Prefetch};
}

/// The [files](Snapshot::files) of an imported world.
pub mod files {
    pub use crate::model::{FileInfo, Files};
    pub use crate::store::FileReader;
}

/// What [history](Snapshot::history) and the [change feed](Snapshot::changes) list, and what an
/// [undo](Store::undo) reports.
pub mod history {
    pub use crate::store::{
        Change, ChannelEdit, CommitInfo, Conflict, Edit, Purged, RecordEdit, Reversal, Subject,
        Subscription,
    };
}

/// Part ids, geometries, and placing a saved record without a store.
pub mod ids {
    pub use crate::keys::{
        Geometry, Lattice, PACKABLE, PartId, PlanarLattice, SavedPlace, find_near,
        parse_hosted_part_id, parse_part_id,
    };
}

/// What the imports and exports of all formats share.
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub mod importing {
    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub use crate::interchange::exported::Exported;
    pub use crate::interchange::import_options::ImportOptions;
    pub use crate::interchange::imported::Imported;
    pub use crate::interchange::replacing::Replaced;
}

/// The iterator that every read of many things returns.
pub mod listing {
    pub use crate::store::{Cursor, Listing};
}

/// Watching a [store](Store::counters) or a [job](Job).
pub mod monitoring {
    pub use crate::job::Progress;
    pub use crate::store::{Counters, TableUsage};
}

/// The parts of a [record](Record).
pub mod records {
    pub use crate::model::{ElementList, Pose, RecordDifference};
}

/// What a store knows about its [scopes](Scope) and their places.
pub mod scopes {
    pub use crate::store::{Location, ScopeInfo, Unplaced};
}

/// What [views](View) and [pyramids](Store::build_pyramid) hand out.
pub mod streaming {
    pub use crate::model::ChangedParts;
    pub use crate::store::PyramidPage;
}

pub use error::{Error, ErrorKind, Result};
pub use format::FlagGuards;
#[cfg(feature = "anvil")]
pub use interchange::anvil;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub use interchange::games;
#[cfg(feature = "json")]
pub use interchange::json;
#[cfg(feature = "luanti")]
pub use interchange::luanti;
#[cfg(feature = "map")]
pub use interchange::map;
#[cfg(feature = "object-storage")]
pub use interchange::object_storage;
#[cfg(feature = "schematic")]
pub use interchange::schematic;
#[cfg(feature = "vox")]
pub use interchange::vox;
pub use job::Job;
pub use keys::{Area, Axis, Coord, Position, RuntimeId, VoxelBox, split_voxel};
pub use model::{
    Brush, Cell, ChannelKind, Chunk, Element, ElementId, Intent, Layout, Lod, Override, Place,
    Record, Retention, Shape, TypeInfo, Unpaged, Voxel, WireChunk,
};
pub use page::{PAGE_BYTES, Page, Types};
pub use store::{
    Cargo, Channel, ChunkUpdate, Commit, Expect, HistoryFilter, Leave, OnConflict, Options,
    Residence, Revert, Run, Scope, Snapshot, Store, SyncState, Transaction, View, ViewEvent,
    ViewPlan, WireParts,
};

#[cfg(all(doc, not(doctest)))]
include!(concat!(env!("OUT_DIR"), "/manual.rs"));

/// The manual's examples run as tests.
#[cfg(doctest)]
#[doc = concat!(
    include_str!("../README.md"),
    include_str!("../docs/cookbook.md"),
    include_str!("../docs/ids.md"),
    include_str!("../docs/chunks.md"),
    include_str!("../docs/boxes.md"),
    include_str!("../docs/channels.md"),
    include_str!("../docs/streaming.md"),
    include_str!("../docs/records.md"),
    include_str!("../docs/history.md"),
    include_str!("../docs/scopes.md"),
)]
struct Manual;
