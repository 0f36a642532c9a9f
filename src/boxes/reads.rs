//! Reading a box into the caller's buffer.

use std::fmt::Debug;

use smallvec::SmallVec;

use crate::access::{Snapshot, Transaction};
use crate::channels::field::{Field, Source, check_length};
use crate::chunks::reads::LATEST;
use crate::error::Result;
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::Chunk;
use crate::page::{Sample, Window};
use crate::store::Store;

/// A chunk and all its neighbours, which is what a mesher reads. Up to here nothing is allocated.
const USUAL_CHUNKS: usize = 27;

/// The cells for which a read of a box has no values. Their voxels read as 0, or as a channel's
/// default, but for those that reached in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "a gap reads as 0, and is not air"]
pub struct Gaps {
    absent: SmallVec<[Coord; USUAL_CHUNKS]>,
    not_loaded: SmallVec<[Coord; USUAL_CHUNKS]>,
}

impl Gaps {
    /// The [cells](crate::Cell) that are ungenerated or unknown. For a channel, those of them that have
    /// no page of it.
    pub fn absent(&self) -> &[Coord] {
        &self.absent
    }

    /// The chunks that only the disk knows. Only [`try_read_box`](Store::try_read_box) leaves any.
    pub fn not_loaded(&self) -> &[Coord] {
        &self.not_loaded
    }
}

/// What the cache has for each chunk of a box, in the order of its buffer.
type Resident = SmallVec<[Option<Option<Chunk>>; USUAL_CHUNKS]>;

impl Store {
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

#[inline]
fn is_gap(source: Source<'_>, chunk: Option<&Chunk>, has_generator: bool) -> bool {
    !chunk.is_some_and(|chunk| chunk.0.is_generated(has_generator) || source.is_stored_in(chunk))
}

fn copy_resident<T: Sample>(
    source: Source<'_>,
    voxels: VoxelBox,
    area: Area,
    resident: &Resident,
    out: &mut [T],
) -> Result<Gaps> {
    let mut gaps = Gaps::default();
    for (at, found) in area.cells_by_row().zip(resident) {
        let chunk = found.as_ref().and_then(Option::as_ref);
        if found.is_none() {
            gaps.not_loaded.push(at);
        } else if is_gap(source, chunk, source.scope.has_generator()) {
            gaps.absent.push(at);
        }
        source.copy(chunk, &Window::new(voxels, voxels, at), out)?;
    }
    Ok(gaps)
}

fn read_each<T: Sample>(
    source: Source<'_>,
    voxels: VoxelBox,
    out: &mut [T],
    has_generator: bool,
    mut chunk_at: impl FnMut(Coord) -> Result<Option<Chunk>>,
) -> Result<Gaps> {
    check_length("the buffer", out.len(), voxels)?;
    let mut gaps = Gaps::default();
    for at in source.chunks_of(voxels)?.cells_by_row() {
        let chunk = chunk_at(at)?;
        gaps.absent.extend(is_gap(source, chunk.as_ref(), has_generator).then_some(at));
        source.copy(chunk.as_ref(), &Window::new(voxels, voxels, at), out)?;
    }
    Ok(gaps)
}

impl Snapshot {
    /// As [`Store::read_box`].
    pub fn read_box<F: Field>(
        &self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        self.read_from(field.source(), voxels, out)
    }

    pub(crate) fn read_from<T: Sample>(
        &self,
        source: Source<'_>,
        voxels: VoxelBox,
        out: &mut [T],
    ) -> Result<Gaps> {
        source.admit(self)?;
        let has_generator = self.has_generator(source.scope)?;
        read_each(source, voxels, out, has_generator, |at| {
            self.chunk_with(source.scope, at, source.wanted())
        })
    }
}

impl Transaction<'_> {
    /// As [`Store::read_box`], with this transaction's writes.
    pub fn read_box<F: Field>(
        &mut self,
        field: &F,
        voxels: VoxelBox,
        out: &mut [F::Value],
    ) -> Result<Gaps> {
        let source = field.source();
        source.admit(&self.snapshot)?;
        let has_generator = self.has_generator(source.scope)?;
        read_each(source, voxels, out, has_generator, |at| {
            self.chunk_with(source.scope, at, source.wanted())
        })
    }
}
