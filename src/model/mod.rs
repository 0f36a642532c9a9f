//! Chunks, records, grids and journal entries: values and their rules. Pure.

mod brush;
mod budget;
mod cell;
mod changed;
mod channel;
mod chunk;
mod delta;
mod element;
mod file;
mod grid;
mod head;
mod inline;
mod intent;
mod journal;
mod lod;
mod overrides;
mod patch;
mod place;
mod record;
mod record_diff;
mod save_point;
mod selection;
mod shelf;
mod tag;
mod voxel;
mod wire;

pub use brush::{Brush, Unpaged};
pub use budget::OverrideBudget;
pub use cell::Cell;
pub use changed::ChangedParts;
pub(crate) use channel::channel_numbers;
pub use channel::{ChannelInfo, ChannelKind};
pub use chunk::Chunk;
pub(crate) use chunk::{ChunkData, Home};
pub(crate) use delta::{ChunkDelta, PageWrite, VoxelEdit};
pub use element::{Element, ElementId, ElementList};
pub(crate) use file::{
    Digest, FileId, FileRow, LUANTI_SETTINGS, Loose, public_luanti_settings, secrets_to_add,
};
pub use file::{FileInfo, Files};
pub(crate) use grid::{Grid, Identity, PUBLIC_GRID, Part};
pub use grid::{Layout, Shape, TypeInfo};
pub(crate) use head::Contents;
pub use head::{Head, Origin};
pub(crate) use inline::{Inline, InlineItem};
pub use intent::Intent;
pub use journal::Retention;
pub(crate) use journal::{
    CommitHeader, Entry, JournalState, RecordDelta, ScopeEvent, Spot, Values,
};
pub use lod::Lod;
pub(crate) use patch::ChannelPatch;
pub(crate) use place::Holder;
pub use place::Place;
pub(crate) use record::{DeleteMarker, Fence, Storable, record_name};
pub use record::{Pose, Record};
pub use record_diff::RecordDifference;
pub(crate) use selection::Selection;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) use shelf::census_setting;
pub(crate) use shelf::{Shelf, early_censuses, file_of_setting, setting_of_file};
pub(crate) use tag::Site;
pub use tag::{DeltaKind, Tag};
pub(crate) use voxel::Resolved;
pub use voxel::{Override, Voxel};
pub use wire::WireChunk;

/// Opaque bytes that are shared, not copied.
pub(crate) type Blob = std::sync::Arc<[u8]>;
pub use save_point::{SavePoint, Schedule};
