//! What a cell of a grid is. Every read, write, view and job goes by this.

use super::ChunkData;

/// What a store has at a chunk coordinate. Only a generated cell has a type for every voxel; in
/// the others, what nobody has written is not air, but not there yet.
///
/// ```
/// use chunkvault::{Brush, Cell, Intent, Store};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0, 0, 0], &[1; 4096]))?;
/// store.write(|tx| tx.fill(&world, Brush::sphere([14, 8, 8], 3), 0))?; // reaches next door
/// assert_eq!(store.cell(&world, [0, 0, 0])?, Cell::Generated);
/// assert_eq!(store.cell(&world, [1, 0, 0])?, Cell::Ungenerated);
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// A [partial](crate::Transaction::set_partial) scope lacks it, and the remote may have a chunk
    /// there. A write is refused with [`NotPulled`](crate::ErrorKind::NotPulled).
    Unknown,
    /// It waits for its terrain. It may have a chunk all the same, with voxels that reached in,
    /// state, light or a LOD, and the [generator](crate::Transaction::generate_page) keeps those.
    Ungenerated,
    /// It has its terrain. In a scope that has no [generator](crate::scopes::ScopeInfo::has_generator),
    /// so has any cell that a brush has touched: the rest of it is 0.
    Generated,
}

impl ChunkData {
    /// Whether its cell is [generated](Cell::Generated).
    #[inline]
    pub fn is_generated(&self, has_generator: bool) -> bool {
        self.page.as_ref().is_some_and(|page| !has_generator || page.is_whole())
    }

    pub fn has_sparse_page(&self) -> bool {
        self.page.as_ref().is_some_and(|page| !page.is_whole())
    }
}
