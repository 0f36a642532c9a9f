#![doc = include_str!("../docs/crate.md")]

mod access;
mod areas;
mod background;
pub mod boxes;
mod bucket;
pub mod channels;
pub mod chunks;
mod commit;
mod compaction;
mod condvar;
mod deltas;
mod error;
pub mod files;
mod format;
pub mod history;
mod interchange;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod job;
mod keys;
pub mod limits;
pub mod maintenance;
mod model;
mod modes;
mod page;
mod process;
mod pyramid;
pub mod records;
pub mod replication;
mod runtime;
pub mod save_points;
pub mod scopes;
mod shipping;
mod storage;
mod store;
mod sync;
mod views;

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
    pub use crate::access::{Cursor, Listing};
}

/// Watching a [store](Store::counters) or a [job](Job).
pub mod monitoring {
    pub use crate::job::Progress;
    pub use crate::store::counters::{Counters, TableUsage};
}

/// What [views](View) and [pyramids](Store::build_pyramid) hand out, and a client's side of it.
pub mod streaming {
    pub use crate::deltas::client::{Applied, ClientWorld};
    pub use crate::deltas::delta::Delta;
    pub use crate::model::{ChangedParts, DeltaKind, Tag};
    pub use crate::pyramid::reads::PyramidPage;
    pub use crate::views::events::{DistantPage, ViewId};
    pub use crate::views::sighting::SeenRecord;
}

pub use access::{Commit, Run, Snapshot, Transaction};
pub use boxes::writes::Leave;
pub use chunks::reads::Residence;
pub use chunks::remote::SyncState;
pub use chunks::update::ChunkUpdate;
pub use chunks::wire::WireParts;
pub use chunks::writes::Expect;
pub use error::{Error, ErrorKind, Result};
pub use format::FlagGuards;
pub use history::filter::HistoryFilter;
pub use history::revert::{OnConflict, Revert};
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
pub use records::writes::Cargo;
pub use runtime::{Channel, Options, Scope};
pub use store::{Readable, Store};
pub use views::events::ViewEvent;
pub use views::handle::View;
pub use views::plan::ViewPlan;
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
    include_str!("../docs/simulation.md"),
    include_str!("../docs/records.md"),
    include_str!("../docs/history.md"),
    include_str!("../docs/scopes.md"),
    include_str!("../docs/save-points.md"),
    include_str!("../docs/replication.md"),
)]
struct Manual;
