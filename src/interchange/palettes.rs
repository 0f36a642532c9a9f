//! The palettes that other formats have for each section, block or file.

use smallvec::SmallVec;

use crate::page::index_values;
use crate::{PAGE_BYTES, Page, Types};

/// A value for each voxel of a chunk.
pub(super) type Grid = [u16; PAGE_BYTES];
pub(super) type Palette = SmallVec<[u16; 24]>;

/// Each voxel's place in a palette, all of whose entries are in use.
pub(super) enum Indices {
    /// The palette has one entry.
    Zero,
    Bytes(Box<[u8; PAGE_BYTES]>),
    /// It has more than 256.
    Wide(Box<Grid>),
}

impl Indices {
    /// The palette has the values in the order in which they first appear.
    pub fn of(values: &Grid) -> (Palette, Self) {
        if values[1..] == values[..PAGE_BYTES - 1] {
            return (Palette::from_slice(&values[..1]), Self::Zero);
        }
        let mut bytes = Box::new([0; PAGE_BYTES]);
        if let Some(palette) = index_values(values, &mut bytes) {
            return (palette, Self::Bytes(bytes));
        }
        let mut wide = Box::new(*values);
        (index_in_first_order(&mut *wide).into(), Self::Wide(wide))
    }

    #[cfg(feature = "anvil")]
    pub fn of_bytes(mut values: Box<[u8; PAGE_BYTES]>) -> (Palette, Self) {
        let palette = crate::page::index_bytes(&mut values);
        let indices = if palette.len() == 1 { Self::Zero } else { Self::Bytes(values) };
        (palette, indices)
    }

    pub fn looked_up(&self, palette: &[u16]) -> Grid {
        match self {
            Self::Zero => [palette[0]; PAGE_BYTES],
            Self::Bytes(indices) => Types::Indexed { indices, palette }.to_array(),
            Self::Wide(indices) => indices.map(|index| palette[usize::from(index)]),
        }
    }

    /// How many voxels have this entry.
    pub fn count(&self, entry: usize) -> u64 {
        match self {
            Self::Zero => PAGE_BYTES as u64,
            Self::Bytes(indices) => count_of(indices, entry as u8),
            Self::Wide(indices) => {
                indices.iter().filter(|&&index| usize::from(index) == entry).count() as u64
            }
        }
    }

    /// A [packed](Page::packed) page of the types that the entries have.
    pub fn into_page(self, types: &[u16]) -> Page {
        match self {
            Self::Zero => Page::packed_uniform(types[0]),
            Self::Bytes(mut indices) if !has_twins(types) => {
                Page::packed_indexed(&mut indices, types)
            }
            _ => Page::from_types(&self.looked_up(types)).packed(),
        }
    }
}

/// For a palette of at most 256.
pub(super) fn has_twins(types: &[u16]) -> bool {
    (1..types.len()).any(|end| types[..end].contains(&types[end]))
}

pub(super) fn count_of(indices: &[u8; PAGE_BYTES], entry: u8) -> u64 {
    // Sums that stay within a byte are added many at a time.
    let count = |group: &[u8; 128]| group.iter().map(|&index| u8::from(index == entry)).sum::<u8>();
    indices.as_chunks().0.iter().map(|group| u64::from(count(group))).sum()
}

/// Turns values into indices that count up as they first appear, and returns the palette.
pub(super) fn index_in_first_order(values: &mut [u16]) -> Vec<u16> {
    const UNSEEN: u32 = u32::MAX;
    let highest = values.iter().fold(0, |highest, &value| highest.max(value));
    let (mut index_of, mut palette) = (vec![UNSEEN; usize::from(highest) + 1], Vec::new());
    let mut look_up = |value: u16| {
        let index = &mut index_of[usize::from(value)];
        if *index == UNSEEN {
            *index = palette.len() as u32;
            palette.push(value);
        }
        *index as u16
    };
    let (rows, rest) = values.as_chunks_mut::<16>();
    for row in rows {
        match *row == [row[0]; 16] {
            true => *row = [look_up(row[0]); 16],
            false => row.iter_mut().for_each(|value| *value = look_up(*value)),
        }
    }
    rest.iter_mut().for_each(|value| *value = look_up(*value));
    palette
}
