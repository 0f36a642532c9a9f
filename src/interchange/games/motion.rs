//! Where a copy takes each place.

use std::array;

use crate::VoxelBox;
use crate::keys::Orientation;

/// Less than anyone sees, and more than a pose or either game rounds away.
const HAIR: f64 = 1.0 / 1024.0;

#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub original: VoxelBox,
    pub placed: VoxelBox,
    pub turn: Orientation,
}

impl Motion {
    /// `None` for a voxel outside the box, which stays where it is.
    pub fn voxel(&self, at: [i64; 3]) -> Option<[i64; 3]> {
        self.original.contains(at).then(|| self.turn.image_of(at, self.original, self.placed))
    }

    /// A point within the box or near it, where the voxel 0 reaches from 0 to 1.
    pub fn point(&self, at: [f64; 3]) -> [f64; 3] {
        // From a voxel next to the point, since a box of every height has corners too far away
        // for the digits of a float.
        let near: [i64; 3] = array::from_fn(|axis| {
            (at[axis].floor() as i64).clamp(self.original.min()[axis], self.original.max()[axis])
        });
        let image = self.turn.image_of(near, self.original, self.placed);
        let offset = self.turn.apply(array::from_fn(|axis| at[axis] - near[axis] as f64));
        let signs = self.turn.apply([1; 3]);
        array::from_fn(|axis| (image[axis] + i64::from(signs[axis] < 0)) as f64 + offset[axis])
    }

    /// The same for the feet of an entity. It stays upright, so it keeps its height within the image
    /// of its voxel: a mirrored point on that voxel's floor would lie in the next one.
    pub fn feet(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let image = self.point([x, y, z].map(|axis| axis.floor() + 0.5)).map(f64::floor);
        let moved = self.point([x, y.floor() + 0.5, z]);
        let within = |axis: usize| match image[axis] + 1.0 {
            side if moved[axis] >= side => side - HAIR,
            _ => moved[axis],
        };
        [within(0), image[1] + (y - y.floor()), within(2)]
    }

    /// The voxels that a part of the box goes to.
    pub fn part(&self, part: VoxelBox) -> VoxelBox {
        let image = |at| self.turn.image_of(at, self.original, self.placed);
        VoxelBox::new(image(part.min()), image(part.max()))
    }

    /// The voxels that a part of the copy comes from.
    pub fn origin_of(&self, part: VoxelBox) -> VoxelBox {
        let origin = |at| self.turn.origin_of(at, self.placed, self.original);
        VoxelBox::new(origin(part.min()), origin(part.max()))
    }
}
