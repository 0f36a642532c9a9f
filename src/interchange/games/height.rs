//! How far up and down a world reaches.

use crate::error::{Error, Result};
use crate::{Coord, VoxelBox};

/// The y of its lowest cell and of its highest.
#[derive(Clone, Copy)]
pub(crate) struct Height {
    pub bottom: i32,
    pub top: i32,
}

impl Height {
    pub fn contains(self, y: i32) -> bool {
        (self.bottom..=self.top).contains(&y)
    }
}

/// Refuses a block other than air in a cell beyond the height, if that is known.
pub(crate) fn check_height(height: Option<Height>, at: Coord) -> Result<()> {
    let Some(Height { bottom, top }) = height.filter(|height| !height.contains(at[1])) else {
        return Ok(());
    };
    Err(Error::invalid(format_args!(
        "the dimension reaches from y {} to {} there, and the game drops what lies beyond; \
         keep the blocks within those heights",
        VoxelBox::of_chunk([0, bottom, 0]).min()[1],
        VoxelBox::of_chunk([0, top, 0]).max()[1]
    )))
}
