use std::{array, fmt};

use super::{Area, Coord, split_voxel};
use crate::error::Result;

/// A box of world voxels, both corners included. In a buffer for it, x runs fastest, then y, then z.
///
/// ```
/// let for_meshing = chunkvault::VoxelBox::of_chunk([0, 4, 0]).grown(1);
/// assert_eq!((for_meshing.min(), for_meshing.size()), ([-1, 63, -1], [18; 3]));
/// assert_eq!(for_meshing.index_of([0, 64, -1]), Some(1 + 18));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VoxelBox {
    min: [i64; 3],
    max: [i64; 3],
}

impl VoxelBox {
    /// The box between two opposite corners, in either order.
    pub fn new(a: [i64; 3], b: [i64; 3]) -> Self {
        Self { min: array::from_fn(|i| a[i].min(b[i])), max: array::from_fn(|i| a[i].max(b[i])) }
    }

    /// The voxels of one chunk.
    ///
    /// ```
    /// # use chunkvault::*;
    /// assert_eq!(VoxelBox::of_chunk([-1, 0, 0]), VoxelBox::new([-16, 0, 0], [-1, 15, 15]));
    /// ```
    pub fn of_chunk(at: Coord) -> Self {
        Area::new(at, at).into()
    }

    /// With this many more voxels on every side.
    ///
    /// ```
    /// # use chunkvault::*;
    /// assert_eq!(VoxelBox::of_chunk([0, 0, 0]).grown(1).size(), [18; 3]);
    /// ```
    #[must_use]
    pub fn grown(self, by: u32) -> Self {
        Self {
            min: self.min.map(|axis| axis.saturating_sub(by.into())),
            max: self.max.map(|axis| axis.saturating_add(by.into())),
        }
    }

    /// The corner with the lowest x, y and z.
    pub const fn min(&self) -> [i64; 3] {
        self.min
    }

    /// The corner with the highest x, y and z.
    pub const fn max(&self) -> [i64; 3] {
        self.max
    }

    /// The voxels along x, y and z.
    #[inline]
    pub fn size(&self) -> [u64; 3] {
        array::from_fn(|axis| self.max[axis].abs_diff(self.min[axis]).saturating_add(1))
    }

    /// The length of a buffer for it, or `usize::MAX` if that would overflow.
    #[inline]
    pub fn volume(&self) -> usize {
        self.size().into_iter().fold(1, u64::saturating_mul).try_into().unwrap_or(usize::MAX)
    }

    /// Whether the voxel lies in the box.
    pub fn contains(&self, at: [i64; 3]) -> bool {
        (0..3).all(|axis| (self.min[axis]..=self.max[axis]).contains(&at[axis]))
    }

    /// Where a voxel of the box is in its buffer.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let with_border = VoxelBox::of_chunk([0, 0, 0]).grown(1);
    /// assert_eq!(with_border.index_of([0, -1, -1]), Some(1));
    /// ```
    pub fn index_of(&self, at: [i64; 3]) -> Option<usize> {
        let ([width, height, _], offset) = (self.size(), |i: usize| at[i].abs_diff(self.min[i]));
        (self.contains(at) && self.volume() < usize::MAX)
            .then(|| (offset(0) + width * (offset(1) + height * offset(2))) as usize)
    }

    /// The voxels that lie in both boxes, if any do.
    pub fn intersection(&self, other: Self) -> Option<Self> {
        let min: [i64; 3] = array::from_fn(|axis| self.min[axis].max(other.min[axis]));
        let max: [i64; 3] = array::from_fn(|axis| self.max[axis].min(other.max[axis]));
        (0..3).all(|axis| min[axis] <= max[axis]).then_some(Self { min, max })
    }

    /// The chunks that it touches.
    ///
    /// # Errors
    /// `InvalidInput` if it reaches beyond the last chunk.
    #[inline]
    pub fn chunks(&self) -> Result<Area> {
        Ok(Area::new(split_voxel(self.min)?.0, split_voxel(self.max)?.0))
    }
}

/// All the voxels of these chunks.
impl From<Area> for VoxelBox {
    fn from(area: Area) -> Self {
        let corner = |at: Coord, within: i64| at.map(|axis| i64::from(axis) * 16 + within);
        Self { min: corner(area.min(), 0), max: corner(area.max(), 15) }
    }
}

/// As the command takes it: `X,Y,Z:X,Y,Z`.
impl fmt::Display for VoxelBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([a, b, c], [x, y, z]) = (self.min, self.max);
        write!(f, "{a},{b},{c}:{x},{y},{z}")
    }
}
