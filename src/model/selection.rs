use crate::keys::Position;
use crate::page::{PAGE_BYTES, Within, index_of};

/// Some of a chunk's voxels.
#[derive(Clone)]
pub(crate) struct Selection {
    within: Within,
    /// Which of the voxels in the box, if not all.
    mask: Option<Box<[bool; PAGE_BYTES]>>,
    /// Those that lie outside the page, in order.
    outside: Vec<Position>,
}

impl Selection {
    pub const PAGE: &Self = &Self::of_box(Within::PAGE);

    pub const fn of_box(within: Within) -> Self {
        Self { within, mask: None, outside: Vec::new() }
    }

    pub fn of_mask(mask: [bool; PAGE_BYTES]) -> Self {
        Self { within: Within::PAGE, mask: Some(mask.into()), outside: Vec::new() }
    }

    /// `positions` are in order.
    pub fn of_positions(positions: impl Iterator<Item = Position>) -> Self {
        let (mut mask, mut outside) = ([false; PAGE_BYTES], Vec::new());
        for position in positions {
            match index_of(position) {
                Some(index) => mask[index] = true,
                None => outside.push(position),
            }
        }
        Self { outside, ..Self::of_mask(mask) }
    }

    pub fn contains(&self, position: Position) -> bool {
        match index_of(position) {
            Some(index) => self.within.contains(position) && self.is_unmasked(index),
            None => self.outside.binary_search(&position).is_ok(),
        }
    }

    fn is_unmasked(&self, index: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[index])
    }

    /// A flag for each voxel of the page.
    pub fn cover(&self) -> [bool; PAGE_BYTES] {
        self.mask.as_deref().copied().unwrap_or_else(|| self.within.cover())
    }

    /// The index of each voxel in the page, in the order of positions.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.within.indices().filter(|&index| self.is_unmasked(index))
    }
}
