//! The store's own reads, which look in the cache before they take a snapshot.

use super::handle::Store;
use crate::boxes::reads::{Resident, copy_resident};
use crate::boxes::{Gaps, VoxelCursor};
use crate::channels::ChannelPage;
use crate::channels::field::{Field, Source, check_length};
use crate::chunks::cells::voxel_in;
use crate::chunks::reads::{Residence, check_range};
use crate::error::Result;
use crate::keys::{Area, Coord, VoxelBox, split_voxel};
use crate::model::{Cell, Chunk, Voxel};
use crate::page::Sample;
use crate::runtime::cache::LATEST;
use crate::runtime::{Channel, Scope};

impl Store {
    /// The chunk at a coordinate, as of the latest commit. A resident chunk costs no copy and no
    /// allocation; any other is read from the disk and becomes resident.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 4, 0], &[1; 4096]))?;
    /// assert!(store.chunk(&world, [0, 4, 0])?.is_some());
    /// assert!(store.chunk(&world, [0, 5, 0])?.is_none());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of a [`Snapshot`](crate::Snapshot)'s reads, and `InvalidInput` outside the public scope's range. Damage
    /// is an error, never `None`.
    #[inline]
    pub fn chunk(&self, scope: &Scope, at: Coord) -> Result<Option<Chunk>> {
        scope.admit(&self.core.scopes, LATEST)?;
        match self.core.cache.get((scope.number(), at), LATEST) {
            Some(resident) => Ok(resident),
            None => self.snapshot()?.reader(scope)?.load_and_keep(at),
        }
    }

    /// Looks a chunk up without touching the disk.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// match store.try_chunk(&world, [0, 4, 0])? {
    ///     Residence::Resident(chunk) => println!("at revision {}", chunk.head().revision()),
    ///     Residence::Absent => println!("there is none"),
    ///     Residence::NotLoaded => drop(store.prefetch(&world, Area::around([0, 4, 0], 1))?),
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Closed`. `NotFound` if the scope was dropped. `InvalidInput` if it belongs to another store,
    /// or outside the public scope's range.
    pub fn try_chunk(&self, scope: &Scope, at: Coord) -> Result<Residence> {
        scope.admit(&self.core.scopes, LATEST)?;
        Ok(match self.core.cache.get((scope.number(), at), LATEST) {
            Some(Some(chunk)) => Residence::Resident(chunk),
            Some(None) => Residence::Absent,
            None => {
                self.core.engine.tables()?;
                check_range(scope, at).map(|()| Residence::NotLoaded)?
            }
        })
    }

    /// The value at a world voxel coordinate: its override, else its page's type. It is `None` only
    /// in a [cell](Self::cell) that is not generated, where nothing was written.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [-1, 0, 0], &[3; 4096]))?;
    /// assert_eq!(store.voxel(&world, [-16, 0, 0])?, Some(3.into()));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`chunk`](Self::chunk).
    pub fn voxel(&self, scope: &Scope, at: [i64; 3]) -> Result<Option<Voxel>> {
        let (at, position) = split_voxel(at)?;
        let chunk = self.chunk(scope, at)?;
        voxel_in(chunk.as_ref(), position, || Ok(scope.is_generated(chunk.as_ref())))
    }

    /// Makes a [`VoxelCursor`], for single voxels, rays and collisions on the tick.
    ///
    /// # Errors
    /// `Closed`. `NotFound` if the scope was dropped. `InvalidInput` if it belongs to another store.
    pub fn cursor(&self, scope: &Scope) -> Result<VoxelCursor> {
        VoxelCursor::new(&self.core, scope)
    }

    /// Whether a cell is unknown, ungenerated or generated. It may read the disk.
    ///
    /// # Errors
    /// As [`chunk`](Self::chunk).
    pub fn cell(&self, scope: &Scope, at: Coord) -> Result<Cell> {
        self.snapshot()?.cell(scope, at)
    }

    /// A chunk's page of a channel, as of the latest commit. `None` means that every voxel has the
    /// default. A resident page costs no copy and no allocation; any other is read from the disk
    /// and stays resident with its chunk.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let light = store.write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 15_u8))?.into_value();
    /// let level = store.channel_page(&light, [0, 0, 0])?.map_or(15, |page| page[0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`chunk`](Self::chunk), and `NotFound` if the channel's declaration was never committed.
    pub fn channel_page<T: Sample>(
        &self,
        channel: &Channel<T>,
        at: Coord,
    ) -> Result<Option<ChannelPage<T>>> {
        let (scope, wanted) = (channel.scope(), channel.info().bit());
        scope.admit(&self.core.scopes, LATEST)?;
        match self.core.cache.get((scope.number(), at), LATEST) {
            Some(chunk)
                if channel.0.is_committed()
                    && chunk.as_ref().is_none_or(|chunk| chunk.0.unloaded(wanted) == 0) =>
            {
                channel.0.handle_in(chunk)
            }
            _ => self.snapshot()?.channel_page(channel, at),
        }
    }

    /// Reads a box of types, or of a channel, into `out`: x fastest, with the overrides applied, and
    /// all from one revision. The chunks become resident. If they are, and there are at most 27,
    /// nothing is allocated.
    ///
    /// ```
    /// use chunkvault::{Store, VoxelBox};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.fill(&world, VoxelBox::of_chunk([1, 0, 0]), 700))?;
    /// let (with_border, mut types) = (VoxelBox::of_chunk([0, 0, 0]).grown(1), [0; 18 * 18 * 18]);
    /// let gaps = store.read_box(&world, with_border, &mut types)?;
    /// assert_eq!((types[17 + 18 + 18 * 18], gaps.absent().len()), (700, 26));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if `out` is not as long as the box's volume, or the box reaches past the scope's
    /// range. `OverLimit` past [`MAX_BOX_CHUNKS`](crate::limits::MAX_BOX_CHUNKS). Else as
    /// [`chunk`](Self::chunk).
    pub fn read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        let source = field.source();
        let (area, resident) = self.resident(source, voxels, out.len())?;
        let is_admitted = source.channel.is_none_or(|channel| channel.is_committed());
        match is_admitted && resident.iter().all(Option::is_some) {
            true => copy_resident(source, voxels, area, &resident, out),
            false => self.snapshot()?.read_from(source, voxels, out),
        }
    }

    /// As [`read_box`](Self::read_box), without touching the disk. [Prefetch](Self::prefetch) the
    /// chunks that were [not loaded](Gaps::not_loaded), and ask again.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let (with_border, mut types) = (VoxelBox::of_chunk([0, 0, 0]).grown(1), [0; 18 * 18 * 18]);
    /// let gaps = store.try_read_box(&world, with_border, &mut types)?;
    /// let can_mesh = gaps.not_loaded().is_empty();
    /// # Ok::<(), Error>(())
    /// ```
    pub fn try_read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        let source = field.source();
        let (area, resident) = self.resident(source, voxels, out.len())?;
        if resident.iter().any(Option::is_none) {
            self.core.engine.tables()?;
        }
        copy_resident(source, voxels, area, &resident, out)
    }

    fn resident(
        &self,
        source: Source<'_>,
        voxels: VoxelBox,
        length: usize,
    ) -> Result<(Area, Resident)> {
        source.scope.admit(&self.core.scopes, LATEST)?;
        check_length("the buffer", length, voxels)?;
        let (area, grid, wanted) =
            (source.chunks_of(voxels)?, source.scope.number(), source.wanted());
        let mut resident = Resident::with_capacity(area.cell_count());
        self.core.cache.get_each(area.cells_by_row().map(|at| (grid, at)), LATEST, |found| {
            let is_whole = |chunk: &Chunk| wanted == 0 || chunk.0.unloaded(wanted) == 0;
            resident.push(found.filter(|chunk| chunk.as_ref().is_none_or(is_whole)));
        });
        Ok((area, resident))
    }
}
