//! One trait for all that can read.

use std::ops::RangeBounds;
use std::sync::Arc;

use super::handle::Store;
use crate::access::{Snapshot, Transaction};
use crate::boxes::Gaps;
use crate::channels::ChannelPage;
use crate::channels::field::Field;
use crate::error::Result;
use crate::keys::{Coord, VoxelBox};
use crate::model::{Cell, Chunk, Lod, Record, Voxel};
use crate::page::Sample;
use crate::runtime::{Channel, Scope};

/// The reads that a [`Store`], a [`Snapshot`] and a [`Transaction`] all have, for code that is to work
/// on any of them. A store reads its latest commit each time, and a transaction sees its own writes.
/// [`Snapshot`] describes each, and how it fails.
///
/// ```
/// use chunkvault::{Readable, Result, Scope, Store};
///
/// fn is_solid(world: &impl Readable, scope: &Scope, at: [i64; 3]) -> Result<bool> {
///     Ok(world.voxel(scope, at)?.is_some_and(|voxel| voxel.voxel_type() != 0))
/// }
///
/// let store = Store::in_memory()?;
/// let (scope, before) = (store.scope("")?, store.snapshot()?);
/// store.write(|tx| {
///     tx.set_voxel(&scope, [1, 2, 3], 7)?;
///     assert!(is_solid(tx, &scope, [1, 2, 3])?);
///     Ok(())
/// })?;
/// assert!(is_solid(&store, &scope, [1, 2, 3])? && !is_solid(&before, &scope, [1, 2, 3])?);
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub trait Readable {
    /// What it shows now, for all other reads, such as listings.
    fn to_snapshot(&self) -> Result<Snapshot>;

    /// The chunk at a coordinate.
    fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        self.to_snapshot()?.chunk(scope, at)
    }

    /// Whether a cell is unknown, ungenerated or generated.
    fn cell(&self, scope: &Scope, at: Coord) -> Result<Cell> {
        self.to_snapshot()?.cell(scope, at)
    }

    /// The value at a world voxel coordinate.
    fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        self.to_snapshot()?.voxel(scope, at)
    }

    /// A chunk's state.
    fn chunk_state(&self, scope: &Scope, at: Coord) -> Result<Option<Arc<[u8]>>> {
        self.to_snapshot()?.chunk_state(scope, at)
    }

    /// Those of a chunk's LODs whose levels are in `levels`.
    fn lods(&self, scope: &Scope, at: Coord, levels: impl RangeBounds<u32>) -> Result<Vec<Lod>> {
        self.to_snapshot()?.lods(scope, at, levels)
    }

    /// A chunk's page of a channel.
    fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        self.to_snapshot()?.channel_page(channel, at)
    }

    /// Reads a box of types, or of a channel, into `out`.
    fn read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        self.to_snapshot()?.read_box(field, voxels, out)
    }

    /// The record with this key.
    fn record(&self, key: &str) -> Result<Option<Record>> {
        self.to_snapshot()?.record(key)
    }

    /// One of the app's settings for a scope.
    fn setting(&self, scope: &Scope, name: &str) -> Result<Option<Arc<[u8]>>> {
        self.to_snapshot()?.setting(scope, name)
    }
}

impl Readable for Snapshot {
    fn to_snapshot(&self) -> Result<Snapshot> {
        Ok(self.clone())
    }
}

/// What is resident is read without a snapshot.
impl Readable for Store {
    fn to_snapshot(&self) -> Result<Snapshot> {
        self.snapshot()
    }

    #[inline]
    fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        Self::chunk(self, scope, at)
    }

    #[inline]
    fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        Self::voxel(self, scope, at)
    }

    #[inline]
    fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        Self::channel_page(self, channel, at)
    }

    #[inline]
    fn read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        Self::read_box(self, field, voxels, out)
    }
}

/// These read its drafts, which a snapshot would have to turn into rows.
impl Readable for Transaction<'_> {
    fn to_snapshot(&self) -> Result<Snapshot> {
        Ok(self.with_own_writes())
    }

    #[inline]
    fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        Self::chunk(self, scope, at)
    }

    #[inline]
    fn cell(&self, scope: &Scope, at: Coord) -> Result<Cell> {
        Self::cell(self, scope, at)
    }

    #[inline]
    fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        Self::voxel(self, scope, at)
    }

    #[inline]
    fn chunk_state(&self, scope: &Scope, at: Coord) -> Result<Option<Arc<[u8]>>> {
        Self::chunk_state(self, scope, at)
    }

    #[inline]
    fn lods(&self, scope: &Scope, at: Coord, levels: impl RangeBounds<u32>) -> Result<Vec<Lod>> {
        Self::lods(self, scope, at, levels)
    }

    #[inline]
    fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        Self::channel_page(self, channel, at)
    }

    #[inline]
    fn read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        Self::read_box(self, field, voxels, out)
    }

    #[inline]
    fn record(&self, key: &str) -> Result<Option<Record>> {
        Self::record(self, key)
    }

    #[inline]
    fn setting(&self, scope: &Scope, name: &str) -> Result<Option<Arc<[u8]>>> {
        Self::setting(self, scope, name)
    }
}
