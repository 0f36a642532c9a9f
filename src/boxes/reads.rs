//! Reading a box into the caller's buffer.

use std::fmt::Debug;

use smallvec::SmallVec;

use crate::access::{Snapshot, Transaction};
use crate::channels::field::{Field, Source, check_length};
use crate::error::Result;
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::Chunk;
use crate::page::{Sample, Window};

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

    /// The chunks that only the disk knows. Only [`try_read_box`](crate::Store::try_read_box) leaves any.
    pub fn not_loaded(&self) -> &[Coord] {
        &self.not_loaded
    }
}

/// What the cache has for each chunk of a box, in the order of its buffer.
pub(crate) type Resident = SmallVec<[Option<Option<Chunk>>; USUAL_CHUNKS]>;

#[inline]
fn is_gap(source: Source<'_>, chunk: Option<&Chunk>, has_generator: bool) -> bool {
    !chunk.is_some_and(|chunk| chunk.0.is_generated(has_generator) || source.is_stored_in(chunk))
}

pub(crate) fn copy_resident<T: Sample>(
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
    /// As [`Store::read_box`](crate::Store::read_box).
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
    /// As [`Store::read_box`](crate::Store::read_box), with this transaction's writes.
    pub fn read_box<F: Field>(
        &self,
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
