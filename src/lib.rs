#![doc = include_str!("../docs/crate.md")]

mod background;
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
mod storage;
mod store;

/// Part ids, geometries, and placing a saved record without a store.
pub mod ids {
    pub use crate::keys::{
        Geometry, Lattice, PACKABLE, PartId, PlanarLattice, SavedPlace, find_near,
        parse_hosted_part_id, parse_part_id,
    };
}

pub use error::{Error, ErrorKind, Result};
pub use format::FlagGuards;
#[cfg(feature = "anvil")]
pub use interchange::anvil;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub use interchange::exported::Exported;
#[cfg(feature = "json")]
pub use interchange::json;
#[cfg(feature = "luanti")]
pub use interchange::luanti;
#[cfg(feature = "map")]
pub use interchange::map;
#[cfg(feature = "object-storage")]
pub use interchange::object_storage;
#[cfg(any(feature = "anvil", feature = "json", feature = "luanti", feature = "vox"))]
pub use interchange::replacing::Replaced;
#[cfg(feature = "schematic")]
pub use interchange::schematic;
#[cfg(feature = "vox")]
pub use interchange::vox;
pub use job::{Job, Progress};
pub use keys::{Area, Axis, Coord, Position, RuntimeId, VoxelBox, split_voxel};
pub use model::{
    Brush, ChangedParts, ChannelInfo, ChannelKind, Chunk, Element, ElementId, ElementList, Head,
    Intent, Layout, Lod, Origin, Override, OverrideBudget, Place, Pose, Record, RecordDifference,
    Retention, Shape, TypeInfo, Unpaged, Voxel, WireChunk,
};
pub use page::{PAGE_BYTES, Page, Sample, Types};
pub use store::{
    Cargo, Change, Channel, ChannelEdit, ChannelPage, ChunkUpdate, Commit, CommitInfo, Conflict,
    Counters, Cursor, Edit, Expect, Field, Gaps, HistoryFilter, Leave, ListedOverride, Listing,
    Location, OnConflict, Options, Painted, Prefetch, Purged, PyramidPage, Residence, Reversal,
    Revert, Run, Scope, ScopeInfo, Snapshot, Store, Subject, Subscription, SyncState, TableUsage,
    Transaction, View, ViewEvent, ViewPlan, WireParts,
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
