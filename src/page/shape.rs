//! What all pages have in common.

use crate::keys::Position;

/// The size of a page: one byte for each voxel of a 16³ chunk, at index x + 16y + 256z.
pub const PAGE_BYTES: usize = 4096;

pub(crate) type Voxels = [u8; PAGE_BYTES];

pub(crate) type WideVoxels = [u16; PAGE_BYTES];

/// Where a position lies in a page, if it lies in one.
#[inline]
pub(crate) fn index_of([x, y, z]: Position) -> Option<usize> {
    ((x | y | z) & !15 == 0).then(|| (x + 16 * y + 256 * z) as usize)
}

pub(crate) fn position_of(index: usize) -> Position {
    [index % 16, index / 16 % 16, index / 256].map(|axis| axis as i16)
}

/// Which of its encodings a page is to take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    Fast,
    /// The smallest, which is tens of times slower.
    Dense,
}
