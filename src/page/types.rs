use std::fmt::Debug;

use super::PAGE_BYTES;

/// The types of a page, borrowed without a copy. A voxel's index is x + 16y + 256z.
///
/// Match on it to mesh straight from the stored form, or use [`get`](Self::get) and
/// [`to_array`](Self::to_array).
///
/// ```
/// use chunkvault::{Page, Types};
///
/// let page = Page::from_types(&std::array::from_fn(|index| if index < 256 { 900 } else { 0 }));
/// let Types::Indexed { indices, palette, .. } = page.types() else { unreachable!() };
/// assert_eq!(palette[usize::from(indices[17])], 900);
/// assert_eq!(page.types().get(17), 900);
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Types<'a> {
    /// Every type fits a byte.
    #[non_exhaustive]
    Bytes {
        /// The types.
        types: &'a [u8; PAGE_BYTES],
    },
    /// The page has at most 256 kinds, as nearly all do.
    #[non_exhaustive]
    Indexed {
        /// Each voxel's place in the palette.
        indices: &'a [u8; PAGE_BYTES],
        /// The types that the page has.
        palette: &'a [u16],
    },
    /// It has more kinds than that.
    #[non_exhaustive]
    Planes {
        /// The low byte of each type.
        low: &'a [u8; PAGE_BYTES],
        /// The high byte.
        high: &'a [u8; PAGE_BYTES],
    },
}

impl<'a> Types<'a> {
    /// The type at an index.
    ///
    /// # Panics
    /// If the index is 4,096 or more.
    #[inline]
    pub fn get(self, index: usize) -> u16 {
        match self {
            Self::Bytes { types } => types[index].into(),
            Self::Indexed { indices, palette } => palette[usize::from(indices[index])],
            Self::Planes { low, high } => u16::from_le_bytes([low[index], high[index]]),
        }
    }

    /// The page's 4,096 bytes without a copy, if every type in it fits a byte.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8; PAGE_BYTES]> {
        match self {
            Self::Bytes { types } => Some(types),
            _ => None,
        }
    }
}
