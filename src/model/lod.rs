use super::{Blob, Head};

/// A level of detail: opaque bytes that were built from a chunk's voxels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lod {
    pub(crate) level: u32,
    pub(crate) built_from: u64,
    pub(crate) data: Blob,
}

impl Lod {
    /// `built_from` is the [voxel revision](Head::voxel_revision) of the chunk as it was read for
    /// building. Level 0 is the finest.
    pub fn new(level: u32, built_from: u64, data: impl AsRef<[u8]>) -> Self {
        Self { level, built_from, data: data.as_ref().into() }
    }

    /// The level.
    pub fn level(&self) -> u32 {
        self.level
    }

    /// The bytes.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Whether the chunk's voxels were written after this was built.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let built_from = store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?.revision();
    /// let lod = Lod::new(1, built_from, b"triangles");
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 2))?;
    /// assert!(store.chunk(&world, [0, 0, 0])?.is_some_and(|chunk| lod.is_stale(chunk.head())));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_stale(&self, head: &Head) -> bool {
        self.built_from != head.voxel_revision
    }
}
