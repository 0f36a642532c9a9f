use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::keys::{Area, PACKABLE, VoxelBox};
use crate::limits::check_limit;
use crate::model::{Chunk, PUBLIC_GRID};
use crate::page::{Sample, Window};
use crate::runtime::{AnyChannel, Channel, Scope};

/// What a box is read from or written to. A [`Scope`] stands for its voxel types, as `u16`, and a
/// [`Channel`] for its values.
pub trait Field: Sealed {
    /// The value of one voxel.
    type Value: Sample;
}

pub trait Sealed {
    fn source(&self) -> Source<'_>;
}

/// A [`Field`], whatever its width.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub(crate) scope: &'a Scope,
    /// `None` for the types.
    pub(crate) channel: Option<&'a AnyChannel>,
}

impl Field for Scope {
    type Value = u16;
}

impl Sealed for Scope {
    #[inline]
    fn source(&self) -> Source<'_> {
        Source { scope: self, channel: None }
    }
}

impl<T: Sample> Field for Channel<T> {
    type Value = T;
}

impl<T> Sealed for Channel<T> {
    #[inline]
    fn source(&self) -> Source<'_> {
        self.0.source()
    }
}

impl Sealed for AnyChannel {
    #[inline]
    fn source(&self) -> Source<'_> {
        Source { scope: self.scope(), channel: Some(self) }
    }
}

impl Source<'_> {
    /// The set of channels that a chunk must have loaded.
    #[inline]
    pub(crate) fn wanted(&self) -> u32 {
        self.channel.map_or(0, |channel| channel.info().bit())
    }

    /// Whether it is a channel of which the chunk has a page.
    #[inline]
    pub(crate) fn is_stored_in(&self, chunk: &Chunk) -> bool {
        chunk.head().contents.channels & self.wanted() != 0
    }

    pub(crate) fn admit(&self, snapshot: &Snapshot) -> Result<()> {
        self.channel.map_or(Ok(()), |channel| snapshot.admit_channel(channel))
    }

    /// The chunks of a box that one call may take.
    #[inline]
    pub(crate) fn chunks_of(&self, voxels: VoxelBox) -> Result<Area> {
        let area = self.scope.chunks_of(voxels)?;
        check_limit!(MAX_BOX_CHUNKS, "the number of chunks in the box", area.cell_count())?;
        Ok(area)
    }

    /// Copies a part of a chunk, or the default, to its place in a box's buffer.
    #[inline]
    pub(crate) fn copy<T: Sample>(
        &self,
        chunk: Option<&Chunk>,
        window: &Window,
        out: &mut [T],
    ) -> Result<()> {
        match (self.channel, chunk) {
            (None, Some(chunk)) => chunk.0.copy_types(window, bytemuck::cast_slice_mut(out)),
            (None, None) => window.fill(out, T::cut(0)),
            (Some(channel), _) => {
                let page = chunk.map(|chunk| channel.page_in(chunk)).transpose()?.flatten();
                match page.and_then(|page| page.values()) {
                    Some(values) => window.copy_out(values, out),
                    None => window.fill(out, T::cut(channel.info().default)),
                }
            }
        }
        Ok(())
    }
}

impl Scope {
    /// The chunks that a box touches, if the scope's range takes them all.
    #[inline]
    pub(crate) fn chunks_of(&self, voxels: VoxelBox) -> Result<Area> {
        let area = voxels.chunks()?;
        let is_packable = PACKABLE.contains(area.min()) && PACKABLE.contains(area.max());
        if self.number() == PUBLIC_GRID && !is_packable {
            return Err(Error::invalid(format_args!(
                "the box {voxels} reaches past the range of {self}, which is {}",
                VoxelBox::from(PACKABLE)
            )));
        }
        Ok(area)
    }
}

pub(crate) fn check_length(what: &str, length: usize, voxels: VoxelBox) -> Result<()> {
    match voxels.volume() {
        volume if volume == length => Ok(()),
        usize::MAX => Err(Error::invalid(format_args!("the volume of the box {voxels} overflows"))),
        volume => Err(Error::invalid(format_args!(
            "{what} has {length} values, and the box {voxels} has {volume} voxels"
        ))),
    }
}
